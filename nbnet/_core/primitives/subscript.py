"""The operators behind `x[key]` and `x[key] = value`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..ir.equations import Equations, Operand
from ..ir.op import Op, register
from ..ir.shapes import subscripted
from ..ir.spec import Shape, format_shape
from .terms import Builder, Term

# A hashable NumPy key: integers, None, (start, stop, step) for a slice, and ARRAY for an input.
Key = tuple[Any, ...]


def numpy_key(key: Key, arrays: Sequence[np.ndarray]) -> tuple[Any, ...]:
    rest = iter(arrays)
    return tuple(
        slice(*item) if type(item) is tuple else next(rest) if type(item) is str else item
        for item in key
    )


class _Subscript(Op):
    selection: object  # a Key
    arrays: int = 0

    @classmethod
    def is_variadic(cls) -> bool:
        return False

    def _indices(self) -> tuple[str, ...]:
        return tuple(f"index{i}" for i in range(self.arrays))

    def _key(self, arrays: Sequence[Any]) -> tuple[Any, ...]:
        assert isinstance(self.selection, tuple)
        return numpy_key(self.selection, arrays)

    def _selected(self, s: Equations, shape: Shape, indices: Sequence[Operand]) -> Shape:
        if indices:
            s.broadcast(*indices)
        return subscripted(shape, self._key([index.sizes for index in indices]))

    def infer_type(self, s: Equations, *inputs: Operand) -> None:
        s.same_type(*inputs[: len(inputs) - self.arrays], *s.outs)

    def _applied(self, name: str, F: Builder, *inputs: Term, **more: Any) -> Term:
        return getattr(F, name)(*inputs, selection=self.selection, arrays=self.arrays, **more)


@register("_getitem")
class GetItem(_Subscript):
    """`data[selection]`, with at least `ndmin` axes."""

    only_moves = True
    ndmin: int = 0

    def input_names(self) -> tuple[str, ...]:
        return ("data", *self._indices())

    def infer(self, s: Equations, data: Operand, *indices: Operand) -> Shape:
        return self._selected(s, data.sizes, indices) or (1,) * self.ndmin

    def gives_mask(self, masks: Sequence[bool]) -> bool:
        return masks[0]

    def numpy(self, data: np.ndarray, *indices: np.ndarray) -> np.ndarray:
        return data[self._key(indices)]

    def grad(self, F: Builder, g: Term, data: Term, *indices: Term) -> Term:
        return self._applied("_getitem_backward", F, g, *indices, shape=data.shape)


@register("_getitem_backward")
class GetItemBackward(GetItem):
    """Zeros of `shape`, with `data` added at `selection`."""

    only_moves = False
    shape: Shape

    def infer(self, s: Equations, data: Operand, *indices: Operand) -> Shape:
        return self.shape

    def numpy(self, data: np.ndarray, *indices: np.ndarray) -> np.ndarray:
        total, key = np.zeros(self.shape, data.dtype), self._key(indices)
        share = data.reshape(np.shape(total[key]))
        if indices:
            np.add.at(total, key, share)  # an index may repeat
        else:
            total[key] = share
        return total

    def grad(self, F: Builder, g: Term, data: Term, *indices: Term) -> Term:
        return self._applied("_getitem", F, g, *indices).reshape(data.shape)


@register("_setitem")
class SetItem(_Subscript):
    """`data[selection] = value`, in place."""

    only_moves = True

    def input_names(self) -> tuple[str, ...]:
        return ("data", "value", *self._indices())

    def output_names(self) -> tuple[str, ...]:
        return ()

    def mutated_inputs(self) -> tuple[int, ...]:
        return (0,)

    def infer(self, s: Equations, data: Operand, value: Operand, *indices: Operand) -> None:
        target = self._selected(s, data.sizes, indices)
        rule = f"cannot assign shape {format_shape(value.sizes)} to shape {format_shape(target)}"
        s.require(is_assignable(value.sizes, target), rule)

    def numpy(self, data: np.ndarray, value: np.ndarray, *indices: np.ndarray) -> tuple[()]:
        data[self._key(indices)] = value.reshape(_without_leading_ones(value.shape))
        return ()


def _without_leading_ones(shape: Shape) -> Shape:
    return next((shape[axis:] for axis, size in enumerate(shape) if size != 1), ())


def is_assignable(value: Shape, target: Shape) -> bool:
    value = _without_leading_ones(value)
    pairs = zip(value[::-1], target[::-1], strict=False)
    return len(value) <= len(target) and all(a in (1, b) for a, b in pairs)
