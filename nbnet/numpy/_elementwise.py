"""Functions of each element. Given only numbers, they give a number."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._core import ArgumentError
from ._call import Tensor, apply, is_number, makes_symbol, written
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
        return apply(f"_npi_{op or name}", x, out=out)

    return _named(function, name, doc)


def _binary(name: str, doc: str, swapped: str = "") -> Function:
    """`swapped` is the operator that takes a number on the left, if that is another."""

    def function(x1: Tensor, x2: Tensor, out: Any = None) -> Tensor:
        _refuse_numpy_arrays(x1, x2)
        if is_number(x2):
            if is_number(x1) and out is None:
                return getattr(np, name)(x1, x2)
            return apply(f"_npi_{name}_scalar", x1, scalar=x2, out=out)
        if is_number(x1):
            return apply(f"_npi_{swapped or name}_scalar", x2, scalar=x1, out=out)
        return apply(f"_npi_{name}", x1, x2, out=out)

    return _named(function, name, doc)


def _refuse_numpy_arrays(*operands: Any) -> None:
    if any(isinstance(each, np.ndarray) for each in operands):
        raise ArgumentError(
            "An mx.np array cannot be combined with a NumPy array, as in MXNet. Convert one of "
            "them, with np.array(a) or x.asnumpy()."
        )


absolute = abs = fabs = _unary("absolute", "Absolute value.")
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
expm1 = _unary("expm1", "`exp(x) - 1`, accurate near 0.")
fix = _unary("fix", "Round towards zero.")
floor = _unary("floor", "Round down.")
invert = bitwise_not = _unary("invert", "Flip every bit; for bools, `not`.", "bitwise_not")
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
radians = deg2rad = _unary("radians", "Degrees to radians.")
reciprocal = _unary("reciprocal", "`1 / x`, in the type of `x`.")
rint = _unary("rint", "Round to the nearest integer, halves to the even one.")
sign = _unary("sign", "-1, 0 or 1.")
sin = _unary("sin", "Sine of an angle in radians.")
sinh = _unary("sinh", "Hyperbolic sine.")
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
        return apply("_npi_where_scalar2", condition, x=x, y=y)
    if is_number(x):
        return apply("_npi_where_lscalar", condition, y, scalar=x)
    if is_number(y):
        return apply("_npi_where_rscalar", condition, x, scalar=y)
    return apply("_npi_where", condition, x, y)


def polyval(p: Tensor, x: Tensor) -> Tensor:
    """At `x`, the polynomial with the coefficients `p`, highest power first."""
    return apply("_npi_polyval", p, x)
