"""Stacking arrays, and cutting one into several."""

import itertools
from collections.abc import Sequence

import numpy as np

from ..ir.dim import Dim, Extent
from ..ir.equations import Equations, Operand
from ..ir.op import Op, register
from ..ir.spec import Shape
from ..primitives.join import Concat, Join
from ..primitives.outputs import MAX_OUTPUTS, numbered_outputs
from ..primitives.terms import Builder, Term


@register("_rnn_param_concat")
class JoinWeights(Concat):
    """`concat` for the parameters of `RNN`, whose two directions have input weights of one size."""

    def _can_share(self, unknown: Sequence[Dim]) -> bool:
        return len(unknown) in (1, 2)

    def define(self, F: Builder, *data: Term) -> Term:
        return F.Concat(*data, dim=self.dim)


@register("stack")
class Stack(Join):
    """Arrays of one shape, side by side along a new axis at position `axis`."""

    axis: int = 0

    def infer(self, s: Equations, *data: Operand) -> tuple[Extent, ...]:
        if s.out.has_rank and s.out.ndim > 0:
            s.rank(data[0], s.out.ndim - 1)
        shape = s.same(*data)
        axis = s.axis(data[0], self.axis, extra=1)
        return (*shape[:axis], len(data), *shape[axis:])

    def numpy(self, *data: np.ndarray) -> np.ndarray:
        return np.stack(data, self.axis)

    def define(self, F: Builder, *data: Term) -> Term:
        shape, axis = data[0].shape, self.axis % (data[0].ndim + 1)
        return F.Concat(*(x.reshape((*shape[:axis], 1, *shape[axis:])) for x in data), dim=axis)


class Splitting(Op):
    """Parts of `data` along one axis. A subclass says in `cut` where they start."""

    def cut(self) -> tuple[int, Shape | int, bool]:
        """The axis; where each part starts, or how many equal ones; whether the axis goes."""
        raise NotImplementedError

    def output_names(self) -> tuple[str, ...]:
        parts = self.cut()[1]
        return numbered_outputs(parts if isinstance(parts, int) else len(parts))

    def infer(self, s: Equations, data: Operand) -> list[tuple[Extent, ...]]:
        axis, parts, squeeze = self.cut()
        known = next((out for out in s.outs if out.has_rank), None)
        if known is not None and not data.has_rank:
            s.rank(data, known.ndim + squeeze)
        axis = s.axis(data, axis)
        lengths = self._lengths(s, data[axis], axis, parts, squeeze)
        before, after = data[:axis], data[axis + 1 :]
        if squeeze:
            return [(*before, *after) or (1,)] * len(lengths)
        return [(*before, length, *after) for length in lengths]

    def _lengths(
        self, s: Equations, size: Dim, axis: int, parts: Shape | int, squeeze: bool
    ) -> Sequence[Extent]:
        if squeeze:
            rule = f"can drop axis {axis} only if each of its {len(s.outs)} parts has size 1"
            s.equal(size, len(s.outs), rule)
            s.require(isinstance(parts, int) or parts == tuple(range(len(parts))), rule)
        if not isinstance(parts, int):
            fits = size.value is None or parts[-1] <= size
            s.require(fits, f"cannot cut at {parts[-1]} along axis {axis}, of size {size}", size)
            ends: list[Extent] = [*parts[1:], size]
            return [end - start for start, end in zip(parts, ends, strict=True)]
        rule = f"cannot cut axis {axis}, of size {size}, into {parts} equal parts"
        if size.value is None:
            known = [out[axis] for out in s.outs if out.has_rank and out[axis].value is not None]
            if known:
                s.equal(size, known[0] * parts, rule)
        s.require(size.value is None or size % parts == 0, rule, size)
        return [size // parts] * parts

    def _keys(self, shape: Shape) -> list[tuple[slice, ...]]:
        axis, parts, _ = self.cut()
        size, before = shape[axis], (slice(None),) * (axis % len(shape))
        starts = [size // parts * i for i in range(parts)] if isinstance(parts, int) else parts
        return [(*before, slice(*ends)) for ends in itertools.pairwise([*starts, size])]

    def define(self, F: Builder, data: Term) -> list[Term]:
        return [data[key] for key in self._keys(data.shape)]

    def numpy(self, data: np.ndarray) -> tuple[np.ndarray, ...]:
        return tuple(data[key] for key in self._keys(data.shape))

    def grad(self, F: Builder, g: Term | list[Term], data: Term) -> Term:
        axis, _, squeeze = self.cut()
        shares = g if isinstance(g, list) else [g]
        if squeeze:
            shape = [1 if a == axis % data.ndim else n for a, n in enumerate(data.shape)]
            shares = [share.reshape(shape) for share in shares]
        return F.Concat(*shares, dim=axis)


@register("SliceChannel", "split")
class Split(Splitting):
    """`num_outputs` equal parts along `axis`, which is 1 unless given.

    `squeeze_axis` drops that axis from parts of size 1.
    """

    num_outputs: int
    axis: int = 1
    squeeze_axis: bool = False

    def check(self) -> None:
        self.require(
            0 < self.num_outputs <= MAX_OUTPUTS, f"num_outputs must be 1 to {MAX_OUTPUTS:,}"
        )

    def cut(self) -> tuple[int, int, bool]:
        return self.axis, self.num_outputs, self.squeeze_axis


@register("_split_v2")
class SplitAt(Splitting):
    """`sections` equal parts along `axis`, or else parts that start at `indices`."""

    indices: Shape
    axis: int = 1
    squeeze_axis: bool = False
    sections: int = 0

    def check(self) -> None:
        self.require(
            0 <= self.sections <= MAX_OUTPUTS, f"there can be 1 to {MAX_OUTPUTS:,} sections"
        )
        rising = self.indices[:1] == (0,) and sorted(self.indices) == list(self.indices)
        self.require(self.sections > 0 or rising, "the places to cut at must rise from 0")

    def cut(self) -> tuple[int, Shape | int, bool]:
        return self.axis, self.sections or self.indices, self.squeeze_axis
