"""Positions by size: those of a sort, and that of an extreme. Equal elements keep their order."""

import numpy as np

from ..ir.dim import Dim, Extent
from ..ir.dtype import INT64
from ..ir.equations import Equations, Operand
from ..ir.op import Op, no_gradient, register


def sorted_order(data: np.ndarray, axis: int, ascending: bool) -> np.ndarray:
    if ascending:
        return data.argsort(axis, stable=True)
    # Negating would be simpler, but fails for unsigned types.
    backwards = np.flip(data, axis).argsort(axis, stable=True)
    return data.shape[axis] - 1 - np.flip(backwards, axis)


class _Positions(Op):
    axis: int
    grad = no_gradient

    def infer_type(self, s: Equations, *inputs: Operand) -> None:
        s.set_type(s.out, INT64)


@register("_argsort")
class Order(_Positions):
    """The positions that put each line along `axis` in order."""

    ascending: bool = True

    def infer(self, s: Equations, data: Operand) -> tuple[Dim, ...]:
        s.axis(data, self.axis)
        return data.shape

    def numpy(self, data: np.ndarray) -> np.ndarray:
        return sorted_order(data, self.axis, self.ascending)


@register("_argmax")
class Extreme(_Positions):
    """The position of the first largest item along `axis`, which stays with size 1."""

    smallest: bool = False

    def infer(self, s: Equations, data: Operand) -> tuple[Extent, ...]:
        axis = s.axis(data, self.axis)
        s.require(data[axis].value != 0, "has no value for an empty axis", data[axis])
        return (*data[:axis], 1, *data[axis + 1 :])

    def numpy(self, data: np.ndarray) -> np.ndarray:
        return (np.argmin if self.smallest else np.argmax)(data, self.axis)
