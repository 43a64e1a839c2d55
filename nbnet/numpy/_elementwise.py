"""Functions of each element. Given only numbers, they give a number."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._core import ArgumentError
from ..ndarray._conversion import default_type_for
from ._call import Tensor, apply, exact, is_number, makes_symbol, tensors, written
from ._counting import nonzero

Function = Callable[..., Tensor]


def _named(function: Function, name: str, doc: str) -> Function:
    function.__name__ = function.__qualname__ = name
    function.__doc__ = doc
    return function


def _unary(name: str, doc: str, op: str = "") -> Function:
    def function(x: Tensor, out: Any = None) -> Tensor:
        if is_number(x) and out is None:
            return getattr(np, name)(x)
        return apply(op or f"_npi_{name}", x, out=out)

    return _named(function, name, doc)


def _binary(name: str, doc: str, swapped: str = "", prefix: str = "_npi_") -> Function:
    """`swapped` is the operator that takes a number on the left, if that is another."""

    def function(x1: Tensor, x2: Tensor, out: Any = None) -> Tensor:
        if prefix == "_npi_":  # those that MXNet has
            _refuse_numpy_arrays(x1, x2)
        if is_number(x2):
            if is_number(x1) and out is None:
                return getattr(np, name)(x1, x2)
            return apply(f"{prefix}{name}_scalar", x1, scalar=x2, out=out)
        if is_number(x1):
            return apply(f"{prefix}{swapped or name}_scalar", x2, scalar=x1, out=out)
        return apply(f"{prefix}{name}", x1, x2, out=out)

    return _named(function, name, doc)


def _further(name: str, doc: str, commutes: bool = True) -> Function:
    return _binary(name, doc, "" if commutes else f"r{name}", "_npx_")


def _refuse_numpy_arrays(*operands: Any) -> None:
    if any(isinstance(each, np.ndarray) for each in operands):
        raise ArgumentError(
            "An mx.np array cannot be combined with a NumPy array, as in MXNet. Convert one of "
            "them, with np.array(a) or x.asnumpy()."
        )


absolute = _unary("absolute", "Absolute value.")
arccos = _unary("arccos", "Inverse cosine, in radians.")
arccosh = _unary("arccosh", "Inverse hyperbolic cosine.")
arcsin = _unary("arcsin", "Inverse sine, in radians.")
arcsinh = _unary("arcsinh", "Inverse hyperbolic sine.")
arctan = _unary("arctan", "Inverse tangent, in radians.")
arctanh = _unary("arctanh", "Inverse hyperbolic tangent.")
cbrt = _unary("cbrt", "Cube root.")
ceil = _unary("ceil", "Round up.")
cos = _unary("cos", "Cosine of an angle in radians.")
cosh = _unary("cosh", "Hyperbolic cosine.")
degrees = rad2deg = _unary("degrees", "Radians to degrees.")
exp = _unary("exp", "`e ** x`.")
exp2 = _unary("exp2", "`2 ** x`.", "_npx_exp2")
expm1 = _unary("expm1", "`exp(x) - 1`, accurate near 0.")
fix = _unary("fix", "Round towards zero.")
floor = _unary("floor", "Round down.")
invert = bitwise_not = _unary("invert", "Flip every bit; for bools, `not`.", "_npi_bitwise_not")
isfinite = _unary("isfinite", "True where `x` is neither infinite nor NaN.")
isinf = _unary("isinf", "True where `x` is infinite.")
isnan = _unary("isnan", "True where `x` is NaN.")
isneginf = _unary("isneginf", "True where `x` is `-inf`.")
isposinf = _unary("isposinf", "True where `x` is `inf`.")
log = _unary("log", "Natural logarithm.")
log10 = _unary("log10", "Logarithm to base 10.")
log1p = _unary("log1p", "`log(1 + x)`, accurate near 0.")
log2 = _unary("log2", "Logarithm to base 2.")
logical_not = _unary("logical_not", "True where `x` is 0.")
negative = _unary("negative", "`-x`.")
positive = _unary("positive", "`+x`, which is a copy.", "_np_copy")
radians = deg2rad = _unary("radians", "Degrees to radians.")
reciprocal = _unary("reciprocal", "`1 / x`; float32 for integers.")
rint = _unary("rint", "Round to the nearest integer, halves to the even one.")
sign = _unary("sign", "-1, 0 or 1.")
signbit = _unary("signbit", "True where `x` is below 0, or is -0.0.", "_npx_signbit")
sin = _unary("sin", "Sine of an angle in radians.")
sinc = _unary("sinc", "`sin(pi * x) / (pi * x)`, and 1 at 0.", "_npx_sinc")
sinh = _unary("sinh", "Hyperbolic sine.")
spacing = _unary("spacing", "The distance to the next float, away from 0.", "_npx_spacing")
sqrt = _unary("sqrt", "Square root.")
square = _unary("square", "`x * x`.")
tan = _unary("tan", "Tangent of an angle in radians.")
tanh = _unary("tanh", "Hyperbolic tangent.")
trunc = _unary("trunc", "Round towards zero.")

add = _binary("add", "`x1 + x2`.")
subtract = _binary("subtract", "`x1 - x2`.", "rsubtract")
multiply = _binary("multiply", "`x1 * x2`.")
true_divide = divide = _binary("true_divide", "`x1 / x2`; float32 for integers.", "rtrue_divide")
mod = remainder = _binary("mod", "`x1 % x2`, with the sign of `x2`; 0 where `x2` is 0.", "rmod")
power = _binary("power", "`x1 ** x2`.", "rpower")
maximum = _binary("maximum", "The larger of the two.")
minimum = _binary("minimum", "The smaller of the two.")
hypot = _binary("hypot", "`sqrt(x1**2 + x2**2)`, without overflow on the way.")
arctan2 = _binary("arctan2", "The angle of the point with y = `x1` and x = `x2`.", "rarctan2")
copysign = _binary("copysign", "The size of `x1` with the sign of `x2`.", "rcopysign")
ldexp = _binary("ldexp", "`x1 * 2**x2`.", "rldexp")
lcm = _binary("lcm", "The least common multiple of two integers.")
bitwise_and = _binary("bitwise_and", "`x1 & x2`, of integers or bools.")
bitwise_or = _binary("bitwise_or", "`x1 | x2`, of integers or bools.")
bitwise_xor = _binary("bitwise_xor", "`x1 ^ x2`, of integers or bools.")
equal = _binary("equal", "True where `x1 == x2`.")
not_equal = _binary("not_equal", "True where `x1 != x2`.")
greater = _binary("greater", "True where `x1 > x2`.", "less")
greater_equal = _binary("greater_equal", "True where `x1 >= x2`.", "less_equal")
less = _binary("less", "True where `x1 < x2`.", "greater")
less_equal = _binary("less_equal", "True where `x1 <= x2`.", "greater_equal")
floor_divide = _further("floor_divide", "`x1 // x2`.", commutes=False)
fmod = _further("fmod", "What is left of `x1 / x2`, with the sign of `x1`.", commutes=False)
fmax = _further("fmax", "The larger of the two, or the one that is not NaN.")
fmin = _further("fmin", "The smaller of the two, or the one that is not NaN.")
gcd = _further("gcd", "The greatest common divisor of two integers.")
heaviside = _further(
    "heaviside", "0 where `x1` is below 0, 1 above, and `x2` at 0.", commutes=False
)
left_shift = _further("left_shift", "`x1 << x2`. Overflow raises.", commutes=False)
right_shift = _further("right_shift", "`x1 >> x2`.", commutes=False)
logaddexp = _further("logaddexp", "`log(exp(x1) + exp(x2))`, without overflow on the way.")
logaddexp2 = _further("logaddexp2", "`log2(2**x1 + 2**x2)`, without overflow on the way.")
logical_and = _further("logical_and", "True where neither is 0.")
logical_or = _further("logical_or", "True where either is not 0.")
logical_xor = _further("logical_xor", "True where exactly one is 0.")


def divmod(x1: Tensor, x2: Tensor) -> tuple[Tensor, Tensor]:
    """`x1 // x2` and `x1 % x2`."""
    x1, x2 = (tensors(x, x1, x2)[0] if isinstance(x, np.ndarray) else x for x in (x1, x2))
    return floor_divide(x1, x2), mod(x1, x2)


def float_power(x1: Tensor, x2: Tensor, out: Any = None) -> Tensor:
    """`x1 ** x2`, in float64."""
    base, exponent = tensors(exact(x1), exact(x2))
    return power(base.astype("float64"), exponent, out)


def modf(x: Tensor) -> tuple[Tensor, Tensor]:
    """The fraction and the whole part, both with the sign of `x`."""
    x = tensors(x)[0] * 1.0
    whole = trunc(x)
    return copysign(where(isinf(whole), 0.0, x - whole), x), whole


def frexp(x: Tensor) -> tuple[Tensor, Tensor]:
    """A fraction from a half up to 1, and the int32 exponent, for which `ldexp` gives `x`."""
    return tuple(apply("_npx_frexp", x))


def isclose(
    a: Tensor, b: Tensor, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> Tensor:
    """True where `a` is within `atol + rtol * abs(b)` of `b`."""
    return apply("_npx_isclose", exact(a), exact(b), rtol=rtol, atol=atol, equal_nan=equal_nan)


def around(x: Tensor, decimals: int = 0, out: Any = None) -> Tensor:
    """Round to a number of decimals, halves to the even digit."""
    if is_number(x) and out is None:
        return np.round(x, decimals)
    return apply("_npi_around", x, decimals=decimals, out=out)


round = round_ = around


def clip(a: Tensor, a_min: Any, a_max: Any, out: Any = None) -> Tensor:
    """`a` held between the bounds, which are numbers or arrays. One of them may be None."""
    if a_min is None and a_max is None:
        raise ArgumentError("clip needs at least one bound.")
    low, high = -np.inf if a_min is None else a_min, np.inf if a_max is None else a_max
    if is_number(low) and is_number(high):
        return apply("_npi_clip", a, a_min=low, a_max=high, out=out)
    a = a if a_min is None else maximum(a, a_min)
    return written(a if a_max is None else minimum(a, a_max), out)


def nan_to_num(
    x: Tensor, copy: bool = True, nan: float = 0.0, posinf: Any = None, neginf: Any = None
) -> Tensor:
    """Numbers in place of NaN and infinities, by default 0 and the largest that the type holds.

    Without `copy`, an array is changed in place.
    """
    out = None if copy or is_number(x) or makes_symbol(x) else x
    return apply("_npi_nan_to_num", x, nan=nan, posinf=posinf, neginf=neginf, out=out)


def where(condition: Tensor, x: Tensor = None, y: Tensor = None) -> Tensor:
    """`x` where `condition` is true and `y` elsewhere, all broadcast. Alone, it is `nonzero`."""
    if x is None and y is None:
        return nonzero(condition)
    if x is None or y is None:
        raise ArgumentError("where needs both x and y, or neither.")
    if is_number(x) and is_number(y):
        if type(x) is type(y) is int and any(default_type_for(n).kind != "f" for n in (x, y)):
            return apply("_npi_where_rscalar", condition, exact(x), scalar=y)
        return apply("_npi_where_scalar2", condition, x=x, y=y)
    if is_number(x):
        return apply("_npi_where_lscalar", condition, y, scalar=x)
    if is_number(y):
        return apply("_npi_where_rscalar", condition, x, scalar=y)
    return apply("_npi_where", condition, x, y)


def select(condlist: Sequence[Tensor], choicelist: Sequence[Tensor], default: Tensor = 0) -> Tensor:
    """Each element from the choice whose condition is the first to hold there, or `default`."""
    if not 0 < len(condlist) == len(choicelist):
        raise ArgumentError("select needs one choice for each condition, and at least one.")
    for condition, choice in reversed(list(zip(condlist, choicelist, strict=True))):
        default = where(condition, choice, default)
    return default
