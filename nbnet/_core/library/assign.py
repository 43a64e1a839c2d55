"""Operators that give an array with a part of it replaced."""

from typing import Any

import numpy as np

from ..ir.attributes import Scalar
from ..ir.dim import Dim
from ..ir.equations import Equations, Operand
from ..ir.op import Op, register, underived
from ..ir.shapes import span
from ..ir.spec import Shape, Spec
from ..primitives.indices import coordinates
from ..primitives.scalar.primitives import where
from ..primitives.terms import Builder, Term
from .slicing import Bounds, Slice


class _Assigning(Op):
    only_moves = True

    @property
    def bounds(self: Any) -> dict[str, Bounds]:
        return {"begin": self.begin, "end": self.end, "step": self.step}

    def check(self) -> None:
        self._part = Slice.create(self.bounds)

    def _mask(self, F: Builder, data: Term) -> Term:
        """1 in the part. It broadcasts along the axes that are taken whole."""
        key = [*self._part.slices(), *[slice(None)] * (data.ndim - len(self.bounds["begin"]))]
        parts = zip(data.shape, key, strict=True)
        cuts = [(1, slice(None)) if span(x, n)[1] == n else (n, x) for n, x in parts]
        ones = F.full(Spec(tuple(span(x, n)[1] for n, x in cuts), data.dtype), 1)
        return ones.placed(tuple(n for n, _ in cuts), tuple(x for _, x in cuts))


@register("_slice_assign", "_crop_assign")
class SliceAssign(_Assigning):
    """`lhs` with `rhs` in place of the part that `slice` would take."""

    begin: Bounds
    end: Bounds
    step: Bounds = ()

    def infer(self, s: Equations, lhs: Operand, rhs: Operand) -> tuple[Dim, ...]:
        s.same(lhs, s.out)
        s.match(rhs, *self._part.infer(s, lhs))
        return lhs.shape

    def define(self, F: Builder, lhs: Term, rhs: Term) -> Term:
        key = tuple(self._part.slices())
        return F.pointwise(where, self._mask(F, lhs), rhs.placed(lhs.shape, key), lhs)


@register("_slice_assign_scalar", "_crop_assign_scalar")
class SliceAssignScalar(_Assigning):
    """`data` with `scalar` all over the part that `slice` would take."""

    scalar: Scalar = 0
    begin: Bounds
    end: Bounds
    step: Bounds = ()

    def infer(self, s: Equations, data: Operand) -> tuple[Dim, ...]:
        s.same(data, s.out)
        self._part.infer(s, data)
        return data.shape

    def define(self, F: Builder, data: Term) -> Term:
        value = F.full(Spec((), data.dtype), self.scalar)
        return F.pointwise(where, self._mask(F, data), value, data)


def with_points(F: Builder, old: Term, points: Term, new: Term) -> Term:
    """`old` with `new` in place of what `gather_nd` would take. Of repeats, the last wins."""
    count = points.shape[0]
    ones = F.full(Spec(points.shape[1:], old.dtype), 1)
    is_new = F.scatter_nd(ones, points, shape=old.shape[:count])
    is_new = is_new.reshape(is_new.shape + (1,) * (old.ndim - count))
    return F.pointwise(where, is_new, F.scatter_nd(new, points, shape=old.shape), old)


@register("_scatter_set_nd")
class ScatterSet(Op):
    """`lhs`, of `shape`, with `rhs` in place of what `gather_nd` would take at `indices`."""

    shape: Shape
    any_type = ("indices",)

    def infer(self, s: Equations, lhs: Operand, rhs: Operand, indices: Operand) -> Shape:
        s.match(lhs, *self.shape)
        count = int(indices[s.axis(indices, 0)])
        s.require(count <= len(self.shape), f"has {count} coordinates for shape {self.shape}")
        s.match(rhs, *indices[1:], *self.shape[count:])
        return self.shape

    def define(self, F: Builder, lhs: Term, rhs: Term, indices: Term) -> Term:
        if indices.ndim == 1:
            indices, rhs = indices[:, None], rhs[None]
        return with_points(F, lhs, indices, rhs)

    def numpy(self, lhs: np.ndarray, rhs: np.ndarray, indices: np.ndarray) -> np.ndarray:
        result = lhs.copy()
        result[coordinates(self, indices, self.shape)] = rhs
        return result


@register("reset_arrays")
class ResetArrays(Op):
    """Sets every element of each of the arrays to zero, in place."""

    num_arrays: int
    grad = underived

    def input_names(self) -> tuple[str, ...]:
        return tuple(f"array_{index}" for index in range(self.num_arrays))

    def output_names(self) -> tuple[str, ...]:
        return ()

    def mutated_inputs(self) -> tuple[int, ...]:
        return tuple(range(self.num_arrays))

    def infer(self, s: Equations, *data: Operand) -> None:
        """Any shapes will do."""

    def infer_type(self, s: Equations, *inputs: Operand) -> None:
        """And any types."""

    def define(self, F: Builder, *data: Term) -> list[Term]:
        return [F.full(x.spec, 0) for x in data]
