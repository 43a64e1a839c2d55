"""Operators that choose elements by the values of another array.

Indices may be of any type, but must be whole numbers.
"""

import math
from typing import Any

import numpy as np

from ..ir.attributes import Scalar
from ..ir.dim import Dim, Extent
from ..ir.equations import Equations, Operand
from ..ir.op import Op, no_gradient, register
from ..ir.promotion import choosing
from ..ir.spec import FLOAT32, Shape
from ..primitives.exact import as_type, cast_scalar
from ..primitives.indices import Mode, as_indices, checked_indices, coordinates, positions
from ..primitives.scalar import primitives as p
from ..primitives.terms import Builder, Term


def _require_items(s: Equations, size: Dim, indices: Operand) -> None:
    s.require(size.value != 0 or indices.size == 0, "cannot take from an empty axis", size)


@register("take")
class Take(Op):
    """The slices of `a` along `axis` at `indices`, whose shape replaces that axis.

    A negative index counts from the end, and one outside the axis is an error, unless `mode` says
    to `clip` or `wrap` it. Under `raise`, a negative index is an error too.
    """

    axis: int = 0
    mode: Mode = None
    any_type = ("indices",)

    def infer(self, s: Equations, a: Operand, indices: Operand) -> tuple[Extent, ...]:
        axis = s.axis(a, self.axis)
        _require_items(s, a[axis], indices)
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


@register("batch_take")
class BatchTake(Op):
    """`a[i, indices[i]]` for each row i. `pick` does this along any axis."""

    any_type = ("indices",)

    def infer(self, s: Equations, a: Operand, indices: Operand) -> tuple[Dim, ...]:
        s.require(a.ndim >= 2, "needs an `a` with at least two axes")
        _require_items(s, a[-1], indices)
        s.equal(math.prod(a.sizes[:-1]), indices.size, "needs one index for each row of `a`")
        return indices.shape

    def numpy(self, a: np.ndarray, indices: np.ndarray) -> np.ndarray:
        rows = a.reshape(indices.size, a.shape[-1])
        return rows[np.arange(indices.size), positions(self, indices, a.shape[-1], None).ravel()]

    def grad(self, F: Builder, g: Term, a: Term, indices: Term) -> Term:
        rows = {"axis": 1, "shape": (g.size, a.shape[-1])}
        return F._pick_backward(g.reshape((-1,)), indices.reshape((-1,)), **rows).reshape(a.shape)


@register("fill_element_0index")
class FillRows(Op):
    """`lhs` with `mhs[i]` in place of `lhs[i, rhs[i]]`, for each row i."""

    any_type = ("rhs",)

    def infer(self, s: Equations, lhs: Operand, mhs: Operand, rhs: Operand) -> tuple[Dim, ...]:
        rows, _ = s.axes(lhs, "rows", "columns")
        s.match(mhs, rows=rows)
        s.match(rhs, rows=rows)
        return lhs.shape

    def numpy(self, lhs: np.ndarray, mhs: np.ndarray, rhs: np.ndarray) -> np.ndarray:
        result = lhs.copy()
        result[np.arange(len(lhs)), checked_indices(self, rhs, lhs.shape[1])] = mhs
        return result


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


def _indexed_axes(s: Equations, indices: Operand, ndim: int) -> int:
    s.require(indices.ndim >= 2, "needs indices with at least two axes, the first for coordinates")
    rule = f"has {indices[0]} coordinates in its indices, for an array with {ndim} axes"
    s.require(0 < int(indices[0]) <= ndim, rule, indices[0])
    return int(indices[0])


@register("gather_nd")
class GatherNd(Op):
    """`data[indices[0], indices[1], ...]`: the first axis of `indices` runs over coordinates."""

    any_type = ("indices",)

    def infer(self, s: Equations, data: Operand, indices: Operand) -> tuple[Extent, ...]:
        return (*indices[1:], *data[_indexed_axes(s, indices, data.ndim) :])

    def numpy(self, data: np.ndarray, indices: np.ndarray) -> np.ndarray:
        return data[coordinates(self, indices, data.shape)]

    def grad(self, F: Builder, g: Term, data: Term, indices: Term) -> Term:
        return F._backward_gather_nd(g, indices, shape=data.shape)


@register("scatter_nd")
class ScatterNd(Op):
    """Zeros of `shape`, with `data` where `gather_nd` would find it. Of repeats, the last wins."""

    shape: Shape
    any_type = ("indices",)

    def check(self) -> None:
        self.require(min(self.shape, default=0) >= 0, f"{self.shape} has a negative size")

    def infer(self, s: Equations, data: Operand, indices: Operand) -> Shape:
        count = _indexed_axes(s, indices, len(self.shape))
        s.match(data, *indices[1:], *self.shape[count:])
        return self.shape

    def numpy(self, data: np.ndarray, indices: np.ndarray) -> np.ndarray:
        result = np.zeros(self.shape, data.dtype)
        result[coordinates(self, indices, self.shape)] = data
        return result

    def grad(self, F: Builder, g: Term, data: Term, indices: Term) -> Term:
        return F.gather_nd(g, indices)


@register("_backward_gather_nd")
class ScatterAdd(ScatterNd):
    """As `scatter_nd`, but repeats add up."""

    def numpy(self, data: np.ndarray, indices: np.ndarray) -> np.ndarray:
        total = np.zeros(self.shape, data.dtype)
        np.add.at(total, coordinates(self, indices, self.shape), data)
        return total


@register("one_hot")
class OneHot(Op):
    """A new last axis of size `depth`, with `on_value` at each index and `off_value` elsewhere.

    An index of -1 gives a row of `off_value`.
    """

    depth: int
    on_value: Scalar = 1
    off_value: Scalar = 0
    dtype: np.dtype = FLOAT32
    grad = no_gradient

    def check(self) -> None:
        self.require(self.depth >= 0, "depth cannot be negative")

    def infer(self, s: Equations, indices: Operand) -> tuple[Extent, ...]:
        return (*indices, self.depth)

    def infer_type(self, s: Equations, *inputs: Operand) -> None:
        s.set_type(s.out, self.dtype)

    def numpy(self, indices: np.ndarray) -> np.ndarray:
        on, off = (cast_scalar(value, self.dtype) for value in (self.on_value, self.off_value))
        advice = "depth must be above every index, and only -1 stands for none."
        chosen = checked_indices(self, indices, self.depth, lowest=-1, advice=advice)
        return np.where(chosen[..., None] == np.arange(self.depth), on, off)


@register("where")
class Where(Op):
    """`x` where `condition` is not zero, and `y` elsewhere. A 1-d condition chooses whole rows."""

    any_type = ("condition",)
    promotion = staticmethod(choosing)

    def infer(self, s: Equations, condition: Operand, x: Operand, y: Operand) -> tuple[Dim, ...]:
        advice = "where does not broadcast; use broadcast_like first."
        if condition.has_rank and condition.ndim > 1:
            return s.same(condition, x, y, s.out, advice=advice)
        shape = s.same(x, y, s.out, advice=advice)
        if condition.has_rank and condition.ndim == 1 and shape:
            s.equal(condition[0], shape[0], "needs one condition for each row of x")
        else:
            s.same(condition, x, advice=advice)
        return shape

    def numpy(self, condition: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        return np.where(condition.reshape(_padded(condition.shape, x.ndim)), x, y)

    def grad(self, F: Builder, g: Term, condition: Term, x: Term, y: Term) -> list[Term | None]:
        if condition.dtype != g.dtype:
            condition = F._not_equal_scalar(condition, scalar=0).astype(g.dtype)
        chosen = condition.reshape(_padded(condition.shape, g.ndim))
        return [
            None,
            F.pointwise(lambda g, chosen: p.where(chosen, g, 0), g, chosen),
            F.pointwise(lambda g, chosen: p.where(chosen, 0, g), g, chosen),
        ]


def _padded(shape: Shape, ndim: int) -> Shape:
    return shape + (1,) * (ndim - len(shape))


class _FlatIndices(Op):
    shape: Shape
    grad = no_gradient

    def check(self) -> None:
        valid = len(self.shape) > 0 and min(self.shape[1:], default=1) > 0
        self.require(valid, "shape needs positive sizes, though the first may be -1")

    def sizes(self) -> Shape:
        """A first size that is left open allows any index."""
        return (self.shape[0] if self.shape[0] > 0 else 2**62, *self.shape[1:])

    def strides(self) -> np.ndarray:
        return np.array([math.prod(self.shape[i + 1 :]) for i in range(len(self.shape))])


@register("_ravel_multi_index", "ravel_multi_index")
class Ravel(_FlatIndices):
    """For each column of coordinates, its position in a flattened array of `shape`."""

    def infer(self, s: Equations, data: Operand) -> tuple[Dim, ...]:
        return s.match(data, coordinates=len(self.shape), points=None)[1:]

    def numpy(self, data: np.ndarray) -> np.ndarray:
        rows = [checked_indices(self, *each) for each in zip(data, self.sizes(), strict=True)]
        return as_type(self.name, self.strides() @ np.array(rows), data.dtype)


@register("_unravel_index", "unravel_index")
class Unravel(_FlatIndices):
    """For each position in a flattened array of `shape`, its coordinates along a new first axis."""

    def infer(self, s: Equations, data: Operand) -> tuple[Extent, ...]:
        return (len(self.shape), *data)

    def numpy(self, data: np.ndarray) -> np.ndarray:
        flat = checked_indices(self, data, min(math.prod(self.sizes()), 2**62))
        return np.stack(
            [flat // step % n for step, n in zip(self.strides(), self.sizes(), strict=True)]
        )
