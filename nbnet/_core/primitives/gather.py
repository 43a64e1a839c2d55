"""Choosing by indices, and adding back to where they point. Indices may be of any type."""

from typing import Any

import numpy as np

from ..ir.dim import Dim, Extent
from ..ir.equations import Equations, Operand
from ..ir.op import Op, register
from ..ir.spec import Shape
from .indices import Mode, as_indices, positions
from .terms import Builder, Term


def require_items(s: Equations, size: Dim, indices: Operand) -> None:
    s.require(size.value != 0 or indices.size == 0, "cannot take from an empty axis", size)


@register("take")
class Take(Op):
    """The slices of `a` along `axis` at `indices`, whose shape replaces that axis.

    A negative index counts from the end, and one outside the axis is an error, unless `mode` says
    to `clip` or `wrap` it. Under `raise`, a negative index is an error too.
    """

    only_moves = True
    axis: int = 0
    mode: Mode = None
    any_type = ("indices",)

    def infer(self, s: Equations, a: Operand, indices: Operand) -> tuple[Extent, ...]:
        axis = s.axis(a, self.axis)
        require_items(s, a[axis], indices)
        return (*a[:axis], *indices, *a[axis + 1 :])

    def positions(self, indices: np.ndarray, size: int) -> np.ndarray:
        return positions(self, indices, size, self.mode)

    def numpy(self, a: np.ndarray, indices: np.ndarray) -> np.ndarray:
        return a.take(self.positions(indices, a.shape[self.axis]), self.axis)

    def grad(self, F: Builder, g: Term, a: Term, indices: Term) -> Term:
        return F._backward_take(g, indices, shape=a.shape, **self.given())


@register("_backward_take")
class TakeBackward(Take):
    """Zeros of `shape`, with each slice of `a` added where `take` would have found it."""

    only_moves = False
    shape: Shape

    def infer(self, s: Equations, a: Operand, indices: Operand) -> Shape:
        return self.shape

    def numpy(self, a: np.ndarray, indices: np.ndarray) -> np.ndarray:
        total, axis = np.zeros(self.shape, a.dtype), self.axis % len(self.shape)
        key: Any = (*[slice(None)] * axis, self.positions(indices, self.shape[axis]))
        np.add.at(total, key, a)
        return total

    def grad(self, F: Builder, g: Term, a: Term, indices: Term) -> Term:
        return F.take(g, indices, axis=self.axis, mode=self.mode)


@register("_take_along")
class TakeAlong(Op):
    """For each line of `data` along `axis`, the items at that line of `indices`."""

    axis: int
    any_type = ("indices",)

    def infer(self, s: Equations, data: Operand, indices: Operand) -> tuple[Dim, ...]:
        return indices.shape

    def numpy(self, data: np.ndarray, indices: np.ndarray) -> np.ndarray:
        return np.take_along_axis(data, as_indices(indices, self.name), self.axis)

    def grad(self, F: Builder, g: Term, data: Term, indices: Term) -> Term:
        return F._add_along(g, indices, axis=self.axis, size=data.shape[self.axis])


@register("_add_along")
class AddAlong(TakeAlong):
    """Lines of `size` zeros along `axis`, with `data` added at `indices`."""

    size: int

    def infer(self, s: Equations, data: Operand, indices: Operand) -> tuple[Any, ...]:
        axis = s.axis(data, self.axis)
        return (*data[:axis], self.size, *data[axis + 1 :])

    def numpy(self, data: np.ndarray, indices: np.ndarray) -> np.ndarray:
        shape, key = list(data.shape), list[Any](np.indices(data.shape, sparse=True))
        shape[self.axis], key[self.axis] = self.size, as_indices(indices, self.name)
        total = np.zeros(shape, data.dtype)
        np.add.at(total, tuple(key), data)
        return total

    def grad(self, F: Builder, g: Term, data: Term, indices: Term) -> Term:
        return F._take_along(g, indices, axis=self.axis)


def checked(F: Builder, indices: Term, size: int, mode: Mode = None) -> Term:
    """`indices` as int64 from 0 up to `size`, under the rules of `take`."""
    return F.take(F.iota(size), indices, mode=mode)
