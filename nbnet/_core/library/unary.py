"""Elementwise functions of one array."""

import math

from ..ir.dtype import DType
from ..ir.equations import Equations, Operand
from ..ir.op import register
from ..primitives.pointwise import Pointwise, define, elementwise
from ..primitives.scalar import primitives as p
from ..primitives.scalar.formula import Expr, apply


def _primitive(name: str, doc: str) -> None:
    def body(data: Expr) -> Expr:
        return apply(name, data)

    define([name], body, __doc__=doc)


_primitive("abs", "Absolute value. Its gradient at 0 is 0.")
_primitive("floor", "Round down.")
_primitive("ceil", "Round up.")
_primitive("trunc", "Round towards zero.")
_primitive("sqrt", "Square root.")
_primitive("cbrt", "Cube root.")
_primitive("exp", "`e ** data`.")
_primitive("expm1", "`exp(data) - 1`, accurate near 0.")
_primitive("log", "Natural logarithm.")
_primitive("log2", "Logarithm to base 2.")
_primitive("log10", "Logarithm to base 10.")
_primitive("log1p", "`log(1 + data)`, accurate near 0.")
_primitive("sigmoid", "Logistic function, `1 / (1 + exp(-data))`.")
_primitive("sin", "Sine of an angle in radians.")
_primitive("cos", "Cosine of an angle in radians.")
_primitive("tan", "Tangent of an angle in radians.")
_primitive("arcsin", "Inverse sine, in radians.")
_primitive("arccos", "Inverse cosine, in radians.")
_primitive("arctan", "Inverse tangent, in radians.")
_primitive("sinh", "Hyperbolic sine.")
_primitive("cosh", "Hyperbolic cosine.")
_primitive("tanh", "Hyperbolic tangent.")
_primitive("arcsinh", "Inverse hyperbolic sine.")
_primitive("arccosh", "Inverse hyperbolic cosine.")
_primitive("arctanh", "Inverse hyperbolic tangent.")
_primitive("erf", "Gauss's error function.")
_primitive("erfinv", "Inverse of `erf`.")
_primitive("gamma", "The gamma function; `gamma(n + 1)` is the factorial of n.")
_primitive("gammaln", "`log(abs(gamma(data)))`, without overflow.")


@elementwise()
def negative(data: Expr) -> Expr:
    """`-data`."""
    return -data


@elementwise(grad=lambda g, x, y: None)
def sign(data: Expr) -> Expr:
    """-1, 0 or 1."""
    return p.sign(data)


@elementwise(grad=lambda g, x, y: g * 2 * x)
def square(data: Expr) -> Expr:
    """`data ** 2`."""
    return data * data


@elementwise()
def reciprocal(data: Expr) -> Expr:
    """`1 / data`."""
    return 1 / data


@elementwise()
def rsqrt(data: Expr) -> Expr:
    """`1 / sqrt(data)`."""
    return 1 / p.sqrt(data)


@elementwise()
def rcbrt(data: Expr) -> Expr:
    """`1 / cbrt(data)`."""
    return 1 / p.cbrt(data)


@elementwise()
def degrees(data: Expr) -> Expr:
    """Radians to degrees."""
    return data * (180 / math.pi)


@elementwise()
def radians(data: Expr) -> Expr:
    """Degrees to radians."""
    return data * (math.pi / 180)


@elementwise()
def fix(data: Expr) -> Expr:
    """Round towards zero."""
    return p.trunc(data)


@elementwise("round", grad=lambda g, x, y: None)
def round_half_away(data: Expr) -> Expr:
    """Round to the nearest integer, halves away from zero."""
    whole = p.trunc(data)
    return p.where(abs(data - whole) >= 0.5, whole + p.sign(data), whole)


@elementwise()
def rint(data: Expr) -> Expr:
    """Round to the nearest integer, halves down."""
    below = p.floor(data)
    return p.where(data - below > 0.5, below + 1, below)


@elementwise()
def logical_not(data: Expr) -> Expr:
    """1 where `data` is 0, and 0 elsewhere."""
    return data == 0


@elementwise()
def clip(data: Expr, *, a_min: Expr, a_max: Expr) -> Expr:
    """`data` held between `a_min` and `a_max`. The gradient passes at the bounds themselves."""
    raised = p.where(data < a_min, a_min, data)  # first, so that a_max wins if they cross
    return p.where(raised > a_max, a_max, raised)


@register("zeros_like")
class ZerosLike(Pointwise):
    """Zeros of the shape of `data`, and of its type unless `dtype` is given.

    `nd` makes them on `ctx`, if that is given. A graph has one context, that of its executor.
    """

    dtype: DType | None = None
    hints = ("ctx",)
    promotion = None  # type: ignore[assignment]

    def infer_type(self, s: Equations, *inputs: Operand) -> None:
        if self.dtype is None:
            s.same_type(*inputs, s.out)
        else:
            s.set_type(s.out, self.dtype)

    def body(self, data: Expr) -> int:
        return 0


@register("ones_like")
class OnesLike(ZerosLike):
    """Ones, as `zeros_like` gives zeros."""

    def body(self, data: Expr) -> int:
        return 1
