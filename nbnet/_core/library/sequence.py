"""Operators on batches of sequences that are padded to one length."""

from typing import Any, Literal

import numpy as np

from ..ir.attributes import Scalar
from ..ir.dim import Dim
from ..ir.equations import Equations, Operand
from ..ir.op import Op, register
from ..ir.spec import Spec
from ..primitives import checks
from ..primitives.scalar.primitives import where
from ..primitives.terms import Builder, Term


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

    def lined_up(self, steps: Term, lengths: Term) -> tuple[Term, Term]:
        """Two vectors as a column and a row, in the order of the first two axes."""
        return (
            (steps[None], lengths[:, None]) if self.time_axis() else (steps[:, None], lengths[None])
        )

    def at(self, data: Term, steps: Term, sequences: Term) -> Term:
        return data[sequences, steps] if self.time_axis() else data[steps, sequences]


@register("SequenceMask")
class SequenceMask(_OnSequences):
    """`data` with `value` at every step past each sequence's length. `axis` is time.

    Without `use_sequence_length` it takes no lengths, and changes nothing.
    """

    value: Scalar = 0
    axis: Literal[0, 1] = 0

    def define(self, F: Builder, data: Term, lengths: Term | None = None) -> Term:
        if lengths is None:
            return data
        steps, lengths = self.lined_up(F.iota(data.shape[self.axis]), checks.lengths(self, lengths))
        is_real = F.broadcast_lesser(steps, lengths).astype(data.dtype)
        is_real = is_real.reshape(is_real.shape + (1,) * (data.ndim - 2))
        return F.pointwise(where, is_real, data, F.full(Spec((), data.dtype), self.value))


@register("SequenceLast")
class SequenceLast(_OnSequences):
    """The last step of each sequence, going by its length if `use_sequence_length`."""

    axis: Literal[0, 1] = 0

    def infer(self, s: Equations, data: Operand, sequence_length: Operand | None = None) -> Any:
        batch = self.batch(s, data, sequence_length)
        s.require(data[self.axis].value != 0, "finds no last step of none", data[self.axis])
        return (batch, *data[2:])

    def define(self, F: Builder, data: Term, lengths: Term | None = None) -> Term:
        if lengths is None:
            return data[:, -1] if self.axis else data[-1]
        last = checks.lengths(self, lengths, 1, data.shape[self.axis]) - 1
        return self.at(data, last, F.iota(last.size))


@register("SequenceReverse")
class SequenceReverse(_OnSequences):
    """Each sequence backwards. With `use_sequence_length`, the padding stays at the end."""

    axis: Literal[0, 1] = 0

    def define(self, F: Builder, data: Term, lengths: Term | None = None) -> Term:
        if lengths is None:
            return data[:, ::-1] if self.axis else data[::-1]
        count = data.shape[self.axis]
        steps, sequences = self.lined_up(F.iota(count), F.iota(lengths.size))
        ends = checks.lengths(self, lengths, 0, count).reshape(sequences.shape)
        turned = F.pointwise(lambda step, n: where(step < n, n - 1 - step, step), steps, ends)
        return self.at(data, turned, sequences)

    def grad(self, F: Builder, g: Term, data: Term, *lengths: Term) -> Term:
        """It undoes itself, which is quicker than scattering."""
        return F.apply(self, g, *lengths)[0]
