"""Reductions over axes."""

import math
from typing import Any, ClassVar

import numpy as np

from ..ir.dim import Size
from ..ir.equations import Equations, Operand
from ..ir.op import Op, register
from ..ir.spec import Shape
from .terms import Builder, Term


class Reduction(Op):
    """Reduces the axes in `axis`, or the others if `exclude`; all of them if `axis` is empty.

    The result keeps the input's type, and has shape `(1,)` if no axis is left.
    """

    axis: Shape | None = None
    keepdims: bool = False
    exclude: bool = False
    needs_elements: ClassVar[bool] = False  # it has no value for an empty selection

    def axes(self, ndim: int) -> tuple[int, ...]:
        named = {axis % ndim for axis in self.axis or ()}
        return tuple(a for a in range(ndim) if not named or (a in named) != self.exclude)

    def infer(self, s: Equations, data: Operand) -> tuple[Size, ...]:
        named = [s.axis(data, axis) for axis in self.axis or ()]
        s.require(len(set(named)) == len(named), f"was given an axis twice in {self.axis}")
        axes = self.axes(data.ndim)
        for size in (data[axis] for axis in axes if self.needs_elements):
            s.require(size.value != 0, "has no value for an empty axis", size)
        if self.keepdims:
            return tuple(1 if axis in axes else size for axis, size in enumerate(data))
        return tuple(size for axis, size in enumerate(data) if axis not in axes) or (1,)

    def unreduced(self, result: Term, data: Term) -> Term:
        """`result`, or its gradient, reshaped so that it broadcasts against `data`."""
        axes = self.axes(data.ndim)
        return result.reshape(1 if axis in axes else n for axis, n in enumerate(data.shape))


def accumulator(data: np.ndarray) -> Any:
    """The type in which to sum `data`."""
    return np.float64 if data.dtype.kind == "f" else np.int64


@register("sum", "sum_axis")
class Sum(Reduction):
    """The sum over `axis`, or over the other axes if `exclude`; over everything by default."""

    def numpy(self, data: np.ndarray) -> np.ndarray:
        return data.sum(self.axes(data.ndim), accumulator(data))

    def grad(self, F: Builder, g: Term, data: Term) -> Term:
        return self.unreduced(g, data).broadcast_to(data.shape)


@register("mean")
class Mean(Reduction):
    """The mean over `axis`, or over the other axes if `exclude`; over everything by default."""

    def count(self, shape: Shape) -> int:
        return math.prod(shape[axis] for axis in self.axes(len(shape)))

    def numpy(self, data: np.ndarray) -> np.ndarray:
        return data.sum(self.axes(data.ndim), accumulator(data)) / self.count(data.shape)

    def grad(self, F: Builder, g: Term, data: Term) -> Term:
        return self.unreduced(g / self.count(data.shape), data).broadcast_to(data.shape)


@register("max", "max_axis")
class Max(Reduction):
    """The largest value over `axis`. Every element that ties for it gets the whole gradient."""

    needs_elements = True

    def numpy(self, data: np.ndarray) -> np.ndarray:
        return data.max(self.axes(data.ndim))

    def grad(self, F: Builder, g: Term, data: Term) -> Term:
        g, best = self.unreduced(g, data), self.unreduced(F.output, data)
        return F.pointwise(lambda g, x, best: g * (x == best), g, data, best)


@register("min", "min_axis")
class Min(Max):
    """The smallest value over `axis`. Every element that ties for it gets the whole gradient."""

    def numpy(self, data: np.ndarray) -> np.ndarray:
        return data.min(self.axes(data.ndim))
