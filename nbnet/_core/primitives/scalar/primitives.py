"""The functions that scalar bodies are made of, each with its NumPy version and derivative."""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ...ir.errors import ValueRangeError
from .formula import Expr, Number, apply


class Primitive(NamedTuple):
    numpy: Callable[..., Any]
    # (g, y, *arguments) -> a gradient for each argument, where y is the result. None if flat.
    derivative: Callable[..., Any] | None


Function = Callable[..., Expr]
PRIMITIVES: dict[str, Primitive] = {}


def _define(
    name: str, numpy: Callable[..., Any], derivative: Callable[..., Any] | None = None
) -> Function:
    PRIMITIVES[name] = Primitive(numpy, derivative)
    return functools.partial(apply, name)


def _special(name: str, *leading: int) -> Callable[..., Any]:
    def evaluate(x: Any) -> Any:
        import scipy.special  # slow to import, and seldom needed

        return getattr(scipy.special, name)(*leading, x).astype(x.dtype)

    return evaluate


def _divide(a: Any, b: Any) -> Any:
    return a / b if a.dtype.kind == "f" else a // b  # integers come here only if it is exact


def _power(a: Any, b: Any) -> Any:
    if a.dtype.kind != "i" or not (b < 0).any():
        return np.power(a, b)
    if ((b < 0) & (np.abs(a) != 1)).any():
        raise ValueRangeError(
            f"{a.dtype} cannot hold an integer to a negative power. Make one of the two a float, "
            "as in x ** -1.0 or x.astype('float32')."
        )
    return np.power(a, np.where(b < 0, b % 2, b))


def _sigmoid(x: Any) -> Any:
    return 1 / (1 + np.exp(-x))


def _power_slopes(g: Expr, y: Expr, a: Expr, b: Expr) -> tuple[Expr, Expr]:
    """`a ** 0` is flat in `a`, and `0 ** b` in `b`."""
    return g * b * a ** where((a == 0) & (b == 0), 1, b - 1), g * y * log(where(a == 0, 1, a))


def _shared(g: Expr, first_wins: Expr, is_tie: Expr) -> tuple[Expr, Expr]:
    half = 0.5 * g
    return where(is_tie, half, where(first_wins, g, 0)), where(
        is_tie, half, where(first_wins, 0, g)
    )


def over_norm(x: Number, norm: Expr) -> Expr:
    """`x / norm`, for an `x` that is 0 where its norm is."""
    return x / where(norm == 0, 1, norm)


def _no_derivative(name: str) -> Callable[..., Any]:
    def refuse(*arguments: Expr) -> None:
        raise NotImplementedError(f"{name} has no derivative")

    return refuse


_define("add", np.add, lambda g, y, a, b: (g, g))
_define("sub", np.subtract, lambda g, y, a, b: (g, -g))
_define("mul", np.multiply, lambda g, y, a, b: (g * b, g * a))
_define("div", _divide, lambda g, y, a, b: (g / b, -(g / b) * (a / b)))
_define("mod", np.mod, lambda g, y, a, b: (g, -g * floor(a / b)))
_define("pow", _power, _power_slopes)
_define("neg", np.negative, lambda g, y, x: -g)
_define("abs", np.abs, lambda g, y, x: g * sign(x))

_define("lt", np.less)
_define("le", np.less_equal)
_define("gt", np.greater)
_define("ge", np.greater_equal)
_define("eq", np.equal)
_define("ne", np.not_equal)
_define("and", np.logical_and)
_define("or", np.logical_or)
_define("not", np.logical_not)
where: Function = _define(
    "where", np.where, lambda g, y, c, a, b: (None, where(c, g, 0), where(c, 0, g))
)

# Both pass a NaN on.
maximum = _define("maximum", np.maximum, lambda g, y, a, b: _shared(g, a > b, a == b))
minimum = _define("minimum", np.minimum, lambda g, y, a, b: _shared(g, a < b, a == b))
hypot = _define("hypot", np.hypot, lambda g, y, a, b: (g * over_norm(a, y), g * over_norm(b, y)))

# Of integers.
bit_and = _define("bit_and", np.bitwise_and)
bit_or = _define("bit_or", np.bitwise_or)
bit_xor = _define("bit_xor", np.bitwise_xor)
shift_right = _define("shift_right", np.right_shift)
gcd = _define("gcd", np.gcd)

floor: Function = _define("floor", np.floor)
ceil = _define("ceil", np.ceil)
trunc = _define("trunc", np.trunc)

sqrt = _define("sqrt", np.sqrt, lambda g, y, x: g * 0.5 / y)
cbrt = _define("cbrt", np.cbrt, lambda g, y, x: g / (3 * y * y))
exp = _define("exp", np.exp, lambda g, y, x: g * y)
expm1 = _define("expm1", np.expm1, lambda g, y, x: g * exp(x))
log: Function = _define("log", np.log, lambda g, y, x: g / x)
log2 = _define("log2", np.log2, lambda g, y, x: g / (x * math.log(2)))
log10 = _define("log10", np.log10, lambda g, y, x: g / (x * math.log(10)))
log1p = _define("log1p", np.log1p, lambda g, y, x: g / (1 + x))
sigmoid = _define("sigmoid", _sigmoid, lambda g, y, x: g * y * (1 - y))

sin = _define("sin", np.sin, lambda g, y, x: g * cos(x))
cos: Function = _define("cos", np.cos, lambda g, y, x: -g * sin(x))
tan = _define("tan", np.tan, lambda g, y, x: g * (1 + y * y))
arcsin = _define("arcsin", np.arcsin, lambda g, y, x: g / sqrt(1 - x * x))
arccos = _define("arccos", np.arccos, lambda g, y, x: -g / sqrt(1 - x * x))
arctan = _define("arctan", np.arctan, lambda g, y, x: g / (1 + x * x))
sinh = _define("sinh", np.sinh, lambda g, y, x: g * cosh(x))
cosh: Function = _define("cosh", np.cosh, lambda g, y, x: g * sinh(x))
tanh = _define("tanh", np.tanh, lambda g, y, x: g * (1 - y * y))
arcsinh = _define("arcsinh", np.arcsinh, lambda g, y, x: g / hypot(x, 1))
arccosh = _define("arccosh", np.arccosh, lambda g, y, x: g / sqrt(x * x - 1))
arctanh = _define("arctanh", np.arctanh, lambda g, y, x: g / (1 - x * x))

_ERF_SLOPE = 2 / math.sqrt(math.pi)
erf = _define("erf", _special("erf"), lambda g, y, x: g * _ERF_SLOPE * exp(-x * x))
erfinv = _define("erfinv", _special("erfinv"), lambda g, y, x: g * exp(y * y) / _ERF_SLOPE)
gamma = _define("gamma", _special("gamma"), lambda g, y, x: g * y * digamma(x))
gammaln = _define("gammaln", _special("gammaln"), lambda g, y, x: g * digamma(x))
digamma: Function = _define("digamma", _special("digamma"), lambda g, y, x: g * trigamma(x))
trigamma: Function = _define("trigamma", _special("polygamma", 1), _no_derivative("trigamma"))

# Their slopes are infinite or undefined somewhere, which is where people mask them out.
SINGULAR = frozenset(
    "div pow sqrt cbrt exp expm1 log log2 log10 log1p arcsin arccos arccosh arctanh".split()  # noqa: SIM905
)


def sign(x: Expr) -> Expr:
    return where(x > 0, 1, where(x < 0, -1, where(x == 0, 0, x)))


def clip(x: Expr, low: Number, high: Number) -> Expr:
    """`x` held within the bounds. The gradient passes at the bounds themselves."""
    return where(x > high, high, where(x < low, low, x))
