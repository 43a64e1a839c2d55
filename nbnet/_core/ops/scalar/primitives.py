"""The functions that scalar bodies are made of, each with its NumPy version and derivative."""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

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

        function = getattr(scipy.special, name)
        if x.dtype.kind != "f":  # for which SciPy's versions choose different precisions
            return function(*leading, x.astype(np.float64))
        return function(*leading, x).astype(x.dtype)

    return evaluate


def _divide(a: Any, b: Any) -> Any:
    if a.dtype.kind == "f" or b.dtype.kind == "f":
        return a / b
    return (a - np.fmod(a, b)) // b  # integers truncate towards zero


def _modulo(a: Any, b: Any) -> Any:
    return np.where(b == 0, b, np.mod(a, b))


def _power(a: Any, b: Any) -> Any:
    return np.power(a, b) if a.dtype.kind == "f" else np.float_power(a, b)


def _sigmoid(x: Any) -> Any:
    return 1 / (1 + np.exp(-x if x.dtype.kind == "f" else -1.0 * x))


def _no_derivative(name: str) -> Callable[..., Any]:
    def refuse(*arguments: Expr) -> None:
        raise NotImplementedError(f"{name} has no derivative")

    return refuse


_define("add", np.add, lambda g, y, a, b: (g, g))
_define("sub", np.subtract, lambda g, y, a, b: (g, -g))
_define("mul", np.multiply, lambda g, y, a, b: (g * b, g * a))
_define("div", _divide, lambda g, y, a, b: (g / b, -g * a / (b * b)))
_define("mod", _modulo, lambda g, y, a, b: (g, -g * floor(a / b)))
_define("pow", _power, lambda g, y, a, b: (g * b * a ** (b - 1), g * y * log(a)))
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

# Both pass a NaN on, and give the gradient of a tie to the first argument.
maximum = _define("maximum", np.maximum, lambda g, y, a, b: (g * (a >= b), g * (a < b)))
minimum = _define("minimum", np.minimum, lambda g, y, a, b: (g * (a <= b), g * (a > b)))
hypot = _define("hypot", np.hypot, lambda g, y, a, b: (g * a / y, g * b / y))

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


def sign(x: Expr) -> Expr:
    return where(x > 0, 1, where(x < 0, -1, where(x == 0, 0, x)))


def clip(x: Expr, low: Number, high: Number) -> Expr:
    """`x` held within the bounds. The gradient passes at the bounds themselves."""
    return where(x > high, high, where(x < low, low, x))
