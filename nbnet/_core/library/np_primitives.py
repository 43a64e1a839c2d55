"""The few differentiable operators that `np` needs and no classic one gives."""

import math
from typing import Any

import numpy as np

from ..ir.dim import Dim
from ..ir.equations import Equations, Operand
from ..ir.op import Op, register
from ..primitives.floats import OnFloats
from ..primitives.pointwise import elementwise
from ..primitives.scalar import primitives as p
from ..primitives.scalar.formula import Expr
from ..primitives.terms import Builder, Term


@elementwise("_where", broadcasts=True)
def where(condition: Expr, x: Expr, y: Expr) -> Expr:
    """`x` where `condition` is not zero, and `y` elsewhere. The shapes broadcast."""
    return p.where(condition, x, y)


@elementwise("_round_even", grad=lambda g, x, y: None)
def round_even(data: Expr) -> Expr:
    """Round to the nearest integer, halves to the even one."""
    below = p.floor(data)
    return below + ((data - below > 0.5) | ((data - below == 0.5) & (below % 2 == 1)))


def _angle(y: Expr, x: Expr) -> Expr:
    """From that in the first eighth of the circle. `1 / x` tells the sign of a zero."""
    up, along = abs(y), abs(x)
    ratio = p.where(up > along, along / up, up / along)
    angle = p.arctan(p.where((up == along) & (ratio != ratio), up != 0, ratio))
    angle = p.where(up > along, math.pi / 2 - angle, angle)
    angle = p.where((x < 0) | (1 / x < 0), math.pi - angle, angle)
    return p.where((y < 0) | (1 / y < 0), -angle, angle)


@register("_arctan2")
class Arctan2(OnFloats):
    """The angle of the point (`x`, `y`). The shapes broadcast."""

    def infer(self, s: Equations, y: Operand, x: Operand) -> tuple[Dim, ...]:
        return s.broadcast(y, x)

    def define(self, F: Builder, y: Term, x: Term) -> Term:
        return F.pointwise(_angle, y, x)

    def numpy(self, y: np.ndarray, x: np.ndarray) -> np.ndarray:
        return np.arctan2(y, x)

    def grad(self, F: Builder, g: Term, y: Term, x: Term) -> list[Term]:
        scaled = F.pointwise(lambda g, y, x: p.over_norm(g, x * x + y * y), g, y, x)
        return [(scaled * x).sum_to(y.shape), (-scaled * y).sum_to(x.shape)]


@register("_after")
class After(Op):
    """A copy of the first input, which counts as computed from the others too."""

    num_args: int
    has_kernel = True  # unfolding it would drop the others

    def infer(self, s: Equations, *inputs: Operand) -> Any:
        return inputs[0].shape

    def infer_type(self, s: Equations, *inputs: Operand) -> None:
        s.same_type(inputs[0], s.out)

    def define(self, F: Builder, first: Term, *others: Term) -> Term:
        return first
