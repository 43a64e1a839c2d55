"""The reduction: sums, products and extremes over axes."""

import math
from typing import Any, Literal

import numpy as np

from ..ir.dtype import FLOAT32
from ..ir.equations import Equations, Operand
from ..ir.op import Op, register
from ..ir.promotion import Promotion, Types, choosing, multiplying, summing
from ..ir.spec import Shape, Spec
from .plumbing import check_broadcast
from .scalar import primitives as p
from .terms import Builder, Term

_UFUNCS = {"sum": np.add, "prod": np.multiply, "max": np.maximum, "min": np.minimum}
_PROMOTIONS = {"sum": summing, "prod": multiplying, "max": choosing, "min": choosing}


def accumulator(data: np.ndarray) -> Any:
    """The type in which to sum `data`."""
    return np.float64 if data.dtype.kind == "f" else np.int64


@register("_reduce")
class Reduce(Op):
    """`data` combined over the axes along which `shape` broadcasts to it.

    Elements that tie for an extreme share its gradient.
    """

    how: Literal["sum", "prod", "max", "min"]
    shape: Shape

    def promotion(self, types: Types) -> Promotion:
        return _PROMOTIONS[self.how](types)

    def infer(self, s: Equations, data: Operand) -> Shape:
        check_broadcast(s, self.shape, data.shape)
        for axis in self.axes(data.sizes) if self.how in ("max", "min") else ():
            s.require(data[axis] != 0, "has no value for an empty axis", data[axis])
        return self.shape

    def axes(self, shape: Shape) -> Shape:
        padded = (1,) * (len(shape) - len(self.shape)) + self.shape
        return tuple(axis for axis, size in enumerate(padded) if size != shape[axis])

    def numpy(self, data: np.ndarray) -> np.ndarray:
        wide = accumulator(data) if self.how in ("sum", "prod") else None
        return _UFUNCS[self.how].reduce(data, self.axes(data.shape), wide)

    def grad(self, F: Builder, g: Term, data: Term) -> Term:
        if self.how == "sum":
            return g.broadcast_to(data.shape)
        if self.how == "prod":
            return g * _product_of_others(F, data, self.axes(data.shape)).astype(g.dtype)
        wins = F.pointwise(lambda x, best: (x == best) | (x != x), data, F.output)
        counted = wins.astype(FLOAT32) if data.dtype.itemsize < 4 else wins
        share = (g.astype(counted.dtype) / counted.sum_to(self.shape)).astype(data.dtype)
        return F.pointwise(lambda wins, share: p.where(wins, share, 0), wins, share)


def _product_of_others(F: Builder, data: Term, axes: Shape) -> Term:
    """That of the elements before times that of those after, since dividing fails at a zero."""
    order = [*(axis for axis in range(data.ndim) if axis not in axes), *axes]
    moved = data.widened().transpose(*order)
    rows = moved.reshape((-1, math.prod(data.shape[axis] for axis in axes)))
    if not rows.size:
        return data
    ones = F.full(Spec((rows.shape[0], 1), rows.dtype), 1)
    before = F._scan(F.Concat(ones, rows[:, :-1], dim=1), how="prod", axis=1)
    after = F._scan(F.Concat(rows[:, 1:], ones, dim=1), how="prod", axis=1, reverse=True)
    return (before * after).reshape(moved.shape).transpose(*np.argsort(order).tolist())
