"""Operators that give an array with a part of it replaced."""

from typing import Any

import numpy as np

from ..ir.attributes import Scalar
from ..ir.dim import Dim
from ..ir.equations import Equations, Operand
from ..ir.op import Op, register
from ..ir.spec import Shape
from ..primitives.exact import cast_scalar
from ..primitives.indices import coordinates
from ..primitives.terms import Builder, Term
from .slicing import Bounds, Slice


class _Assigning(Op):
    @property
    def bounds(self: Any) -> dict[str, Bounds]:
        return {"begin": self.begin, "end": self.end, "step": self.step}

    def check(self) -> None:
        self._part = Slice.create(self.bounds)

    def _replaced(self, data: np.ndarray, value: Any) -> np.ndarray:
        result = data.copy()
        result[tuple(self._part.slices())] = value
        return result

    def _rest(self, F: Builder, g: Term) -> Term:
        return F._slice_assign_scalar(g, **self.bounds)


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

    def numpy(self, lhs: np.ndarray, rhs: np.ndarray) -> np.ndarray:
        return self._replaced(lhs, rhs)

    def grad(self, F: Builder, g: Term, lhs: Term, rhs: Term) -> list[Term]:
        return [self._rest(F, g), F.slice(g, **self.bounds)]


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

    def numpy(self, data: np.ndarray) -> np.ndarray:
        return self._replaced(data, cast_scalar(self.scalar, data.dtype))

    def grad(self, F: Builder, g: Term, data: Term) -> Term:
        return self._rest(F, g)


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

    def numpy(self, lhs: np.ndarray, rhs: np.ndarray, indices: np.ndarray) -> np.ndarray:
        result = lhs.copy()
        result[coordinates(self, indices, self.shape)] = rhs
        return result


@register("reset_arrays")
class ResetArrays(Op):
    """Sets every element of each of the arrays to zero, in place."""

    num_arrays: int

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

    def numpy(self, *data: np.ndarray) -> tuple[()]:
        for array in data:
            array[...] = 0
        return ()
