"""Operators that reorder axes."""

from collections.abc import Sequence

import numpy as np

from ..ir.dim import Dim
from ..ir.equations import Equations, Operand
from ..ir.op import Op, register
from ..ir.spec import Shape
from .terms import Builder, Term


class Permutation(Op):
    only_moves = True

    def order(self, ndim: int) -> Shape:
        """For each axis of the output, which axis of the input it is."""
        raise NotImplementedError

    def named_axes(self) -> Shape:
        raise NotImplementedError

    def infer(self, s: Equations, data: Operand) -> tuple[Dim, ...]:
        if not data.has_rank:
            s.rank(data, s.out.ndim)
        for axis in self.named_axes():
            s.axis(data, axis)
        order = self.order(data.ndim)
        rule = f"needs each of its input's {data.ndim} axes once, but was given {self.named_axes()}"
        s.require(sorted(order) == list(range(data.ndim)), rule)
        return tuple(data[axis] for axis in order)

    def gives_mask(self, masks: Sequence[bool]) -> bool:
        return masks[0]

    def numpy(self, data: np.ndarray) -> np.ndarray:
        return data.transpose(self.order(data.ndim))

    def grad(self, F: Builder, g: Term, data: Term) -> Term:
        return F.transpose(g, axes=tuple(np.argsort(self.order(data.ndim)).tolist()))


@register("transpose")
class Transpose(Permutation):
    """`data` with its axes in the order `axes`, or reversed."""

    axes: Shape = ()

    def named_axes(self) -> Shape:
        return self.axes

    def order(self, ndim: int) -> Shape:
        return tuple(axis % ndim for axis in self.axes or reversed(range(ndim)))
