"""Operators that choose elements by the values of another array.

Indices may be of any type, but must be whole numbers.
"""

import math

import numpy as np

from ..ir.attributes import Scalar
from ..ir.dim import Dim, Extent
from ..ir.dtype import FLOAT32, INT64, DType
from ..ir.equations import Equations, Operand
from ..ir.op import Op, no_gradient, register
from ..ir.promotion import choosing
from ..ir.spec import Shape, Spec
from ..primitives.exact import as_type, cast_scalar
from ..primitives.gather import checked, require_items
from ..primitives.indices import checked_indices, coordinates, positions
from ..primitives.scalar import primitives as p
from ..primitives.terms import ARRAY, Builder, Term


@register("batch_take")
class BatchTake(Op):
    """`a[i, indices[i]]` for each row i. `pick` does this along any axis."""

    any_type = ("indices",)

    def infer(self, s: Equations, a: Operand, indices: Operand) -> tuple[Dim, ...]:
        s.require(a.ndim >= 2, "needs an `a` with at least two axes")
        require_items(s, a[-1], indices)
        s.equal(math.prod(a.sizes[:-1]), indices.size, "needs one index for each row of `a`")
        return indices.shape

    def numpy(self, a: np.ndarray, indices: np.ndarray) -> np.ndarray:
        rows = a.reshape(indices.size, a.shape[-1])
        return rows[np.arange(indices.size), positions(self, indices, a.shape[-1], None).ravel()]

    def define(self, F: Builder, a: Term, indices: Term) -> Term:
        return F.pick(a.reshape((indices.size, a.shape[-1])), indices.reshape((-1,)), axis=1)


@register("fill_element_0index")
class FillRows(Op):
    """`lhs` with `mhs[i]` in place of `lhs[i, rhs[i]]`, for each row i."""

    any_type = ("rhs",)

    def infer(self, s: Equations, lhs: Operand, mhs: Operand, rhs: Operand) -> tuple[Dim, ...]:
        rows, _ = s.axes(lhs, "rows", "columns")
        s.match(mhs, rows=rows)
        s.match(rhs, rows=rows)
        return lhs.shape

    def define(self, F: Builder, lhs: Term, mhs: Term, rhs: Term) -> Term:
        columns = checked(F, rhs, lhs.shape[1], "raise").reshape((-1, 1))
        is_chosen = F.broadcast_equal(columns, F.iota(lhs.shape[1])).astype(lhs.dtype)
        return F.pointwise(p.where, is_chosen, mhs.reshape((-1, 1)), lhs)

    def numpy(self, lhs: np.ndarray, mhs: np.ndarray, rhs: np.ndarray) -> np.ndarray:
        result = lhs.copy()
        result[np.arange(len(lhs)), checked_indices(self, rhs, lhs.shape[1])] = mhs
        return result


def _indexed_axes(s: Equations, indices: Operand, ndim: int) -> int:
    s.require(indices.ndim >= 2, "needs indices with at least two axes, the first for coordinates")
    rule = f"has {indices[0]} coordinates in its indices, for an array with {ndim} axes"
    s.require(0 < int(indices[0]) <= ndim, rule, indices[0])
    return int(indices[0])


def _key_of(F: Builder, indices: Term, shape: Shape) -> list[Term]:
    return [checked(F, indices[axis], shape[axis]) for axis in range(indices.shape[0])]


def _added_at(F: Builder, data: Term, key: list[Term], shape: Shape) -> Term:
    return F._getitem_backward(
        data, *key, selection=(ARRAY,) * len(key), arrays=len(key), shape=shape
    )


@register("gather_nd")
class GatherNd(Op):
    """`data[indices[0], indices[1], ...]`: the first axis of `indices` runs over coordinates."""

    any_type = ("indices",)

    def infer(self, s: Equations, data: Operand, indices: Operand) -> tuple[Extent, ...]:
        return (*indices[1:], *data[_indexed_axes(s, indices, data.ndim) :])

    def define(self, F: Builder, data: Term, indices: Term) -> Term:
        return data[*_key_of(F, indices, data.shape)]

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

    def define(self, F: Builder, data: Term, indices: Term) -> Term:
        key = _key_of(F, indices, self.shape)
        # Sorted by place, with equals in order, the last for each place is before a change.
        places = sum(x * math.prod(self.shape[i + 1 : len(key)]) for i, x in enumerate(key))
        flat = places.reshape((-1,))  # type: ignore[union-attr]
        order = F._argsort(flat, axis=0)
        ranked = flat[order]
        following = F.Concat(ranked[1:], F.full(Spec((min(flat.size, 1),), flat.dtype), -1), dim=0)
        is_last = F._add_along(
            F.broadcast_not_equal(ranked, following), order, axis=0, size=flat.size
        )
        is_last = is_last.astype(data.dtype).reshape(_padded(key[0].shape, data.ndim))
        return _added_at(
            F, F.pointwise(lambda x, kept: p.where(kept, x, 0), data, is_last), key, self.shape
        )


@register("_backward_gather_nd")
class ScatterAdd(ScatterNd):
    """As `scatter_nd`, but repeats add up."""

    def define(self, F: Builder, data: Term, indices: Term) -> Term:
        return _added_at(F, data, _key_of(F, indices, self.shape), self.shape)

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
    dtype: DType = FLOAT32
    grad = no_gradient

    def check(self) -> None:
        self.require(self.depth >= 0, "depth cannot be negative")

    def infer(self, s: Equations, indices: Operand) -> tuple[Extent, ...]:
        return (*indices, self.depth)

    def infer_type(self, s: Equations, *inputs: Operand) -> None:
        s.set_type(s.out, self.dtype)

    def define(self, F: Builder, indices: Term) -> Term:
        chosen = checked(F, indices.exactly_as(INT64, self.name) + 1, self.depth + 1, "raise")
        is_on = F.broadcast_equal(chosen.reshape((*indices.shape, 1)), F.iota(self.depth) + 1)
        on, off = (F.full(Spec((), self.dtype), x) for x in (self.on_value, self.off_value))
        return F.pointwise(p.where, is_on.astype(self.dtype), on, off)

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

    def define(self, F: Builder, condition: Term, x: Term, y: Term) -> Term:
        if condition.dtype != x.dtype:
            condition = F._not_equal_scalar(condition, scalar=0).astype(x.dtype)
        return F.pointwise(p.where, condition.reshape(_padded(condition.shape, x.ndim)), x, y)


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

    def define(self, F: Builder, data: Term) -> Term:
        return F.call(_ravelled, [data], *F.results, op=self)


@register("_unravel_index", "unravel_index")
class Unravel(_FlatIndices):
    """For each position in a flattened array of `shape`, its coordinates along a new first axis."""

    def infer(self, s: Equations, data: Operand) -> tuple[Extent, ...]:
        return (len(self.shape), *data)

    def define(self, F: Builder, data: Term) -> Term:
        return F.call(_unravelled, [data], *F.results, op=self)


def _ravelled(data: np.ndarray, *, op: Ravel) -> np.ndarray:
    rows = [checked_indices(op, *each) for each in zip(data, op.sizes(), strict=True)]
    return as_type(op.name, op.strides() @ np.array(rows), data.dtype)


def _unravelled(data: np.ndarray, *, op: Unravel) -> np.ndarray:
    flat = checked_indices(op, data, min(math.prod(op.sizes()), 2**62))
    return np.stack([flat // step % n for step, n in zip(op.strides(), op.sizes(), strict=True)])
