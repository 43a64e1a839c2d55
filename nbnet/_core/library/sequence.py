"""Operators on batches of sequences that are padded to one length."""

from typing import Any, Literal

import numpy as np

from ..ir.attributes import Scalar
from ..ir.dim import Dim
from ..ir.equations import Equations, Operand
from ..ir.op import Op, register
from ..ir.spec import Shape
from ..primitives.exact import cast_scalar
from ..primitives.indices import checked_lengths
from ..primitives.terms import Builder, Term
from .derived import HandDerived


def reversed_within(data: np.ndarray, lengths: np.ndarray | None) -> np.ndarray:
    """Each sequence of a time-major batch backwards, with its padding left at the end."""
    if lengths is None:
        return data[::-1]
    step = np.arange(len(data))[:, None]
    return data[np.where(step < lengths, lengths - 1 - step, step), np.arange(len(lengths))]


class _OnSequences(Op):
    """A subclass has the attribute `axis`, which is time; the other of the first two is batch."""

    use_sequence_length: bool = False
    any_type = ("sequence_length",)

    def input_names(self) -> tuple[str, ...]:
        return ("data", "sequence_length")[: 1 + self.use_sequence_length]

    def time_axis(self) -> int:
        return getattr(self, "axis")  # noqa: B009

    def infer(self, s: Equations, data: Operand, sequence_length: Operand | None = None) -> Any:
        s.same(data, s.out)
        self.batch(s, data, sequence_length)

    def batch(self, s: Equations, data: Operand, lengths: Operand | None) -> Dim:
        s.require(data.ndim >= 2, "needs an input with a time axis and a batch axis")
        s.match(lengths, sequences=data[1 - self.time_axis()])
        return data[1 - self.time_axis()]


@register("SequenceMask")
class SequenceMask(_OnSequences):
    """`data` with `value` at every step past each sequence's length. `axis` is time.

    Without `use_sequence_length` it takes no lengths, and changes nothing.
    """

    value: Scalar = 0
    axis: Literal[0, 1] = 0

    def numpy(self, data: np.ndarray, lengths: np.ndarray | None = None) -> np.ndarray:
        if lengths is None:
            return data
        result = data.copy()
        padding = np.arange(data.shape[self.axis])[:, None] >= checked_lengths(self, lengths)
        result.swapaxes(0, self.axis)[padding] = cast_scalar(self.value, data.dtype)
        return result

    def grad(self, F: Builder, g: Term, data: Term, *lengths: Term) -> Term:
        return F.apply(self.replace(value=0), g, *lengths)[0]


@register("SequenceLast")
class SequenceLast(_OnSequences, HandDerived):
    """The last step of each sequence, going by its length if `use_sequence_length`."""

    axis: Literal[0, 1] = 0

    def infer(self, s: Equations, data: Operand, sequence_length: Operand | None = None) -> Any:
        batch = self.batch(s, data, sequence_length)
        s.require(data[self.axis].value != 0, "finds no last step of none", data[self.axis])
        return (batch, *data[2:])

    def _key(self, shape: Shape, lengths: np.ndarray | None) -> tuple[Any, ...]:
        last = -1 if lengths is None else checked_lengths(self, lengths, 1, shape[self.axis]) - 1
        return (last, np.arange(shape[1 - self.axis]))[:: -1 if self.axis else 1]

    def numpy(self, data: np.ndarray, sequence_length: np.ndarray | None = None) -> np.ndarray:
        return data[self._key(data.shape, sequence_length)]

    def numpy_grad(self, g: np.ndarray, shapes: Any, sequence_length: Any = None) -> np.ndarray:
        total = np.zeros(shapes[0], g.dtype)
        total[self._key(shapes[0], sequence_length)] = g
        return total


@register("SequenceReverse")
class SequenceReverse(_OnSequences):
    """Each sequence backwards. With `use_sequence_length`, the padding stays at the end."""

    axis: Literal[0, 1] = 0

    def numpy(self, data: np.ndarray, lengths: np.ndarray | None = None) -> np.ndarray:
        if lengths is not None:
            lengths = checked_lengths(self, lengths, 0, data.shape[self.axis])
        return reversed_within(data.swapaxes(0, self.axis), lengths).swapaxes(0, self.axis)

    def grad(self, F: Builder, g: Term, data: Term, *lengths: Term) -> Term:
        return F.apply(self, g, *lengths)[0]
