"""Joining arrays along an axis."""

import itertools
from collections.abc import Sequence

import numpy as np

from ..ir.dim import Dim, Extent
from ..ir.equations import Equations, Operand
from ..ir.op import Op, register
from ..ir.promotion import choosing
from .terms import Builder, Term


class Join(Op):
    only_moves = True
    num_args: int
    promotion = staticmethod(choosing)

    def check(self) -> None:
        self.require(self.num_args > 0, "it needs at least one array")


@register("Concat", "concat")
class Concat(Join):
    """The arrays end to end along the axis `dim`, which is 1 unless given."""

    dim: int = 1

    def infer(self, s: Equations, *data: Operand) -> tuple[Extent, ...]:
        first = next((x for x in (*data, s.out) if x.has_rank), s.out)
        axis = s.axis(first, self.dim)
        rule = f"needs its inputs to agree on every axis but {axis}"
        for x in data:
            s.rank(x, first.ndim)
        others = [index for index in range(first.ndim) if index != axis]
        s.agree([((first, index), (x, index)) for x in data for index in others], rule)
        lengths = [x[axis] for x in data]
        unknown = [length for length in lengths if length.value is None]
        if self._can_share(unknown) and s.out.has_rank and s.out[axis].value is not None:
            rest = s.out[axis].known - sum(length.value or 0 for length in lengths)
            for length in unknown if rest >= 0 else ():
                s.equal(length, rest // len(unknown), rule)
        return (*first[:axis], _total(lengths), *first[axis + 1 :])

    def _can_share(self, unknown: Sequence[Dim]) -> bool:
        """Whether these lengths may divide equally what the output has left."""
        return len(unknown) == 1

    def numpy(self, *data: np.ndarray) -> np.ndarray:
        return np.concatenate(data, self.dim)

    def grad(self, F: Builder, g: Term, *data: Term) -> list[Term]:
        edges = [0, *itertools.accumulate(x.shape[self.dim] for x in data)]
        before = [slice(None)] * (self.dim % g.ndim)
        return [g[*before, begin:end] for begin, end in itertools.pairwise(edges)]


def _total(lengths: Sequence[Dim]) -> Extent:
    # A message shows the sum's terms, which helps only while they are few.
    return sum(lengths) if len(lengths) <= 8 else sum(length.known for length in lengths)
