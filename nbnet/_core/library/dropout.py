"""Dropout. Its mask is a function of a seed and an index, so only the seed is kept."""

import math
from typing import Literal, Self

import numpy as np

from ..ir.dim import Dim
from ..ir.equations import Equations, Operand
from ..ir.op import Op, register
from ..ir.spec import Shape
from ..primitives.terms import Builder, Term

# The constants of the SplitMix64 generator (Steele, Lea and Flood, 2014).
INCREMENT, FIRST_MULTIPLIER, SECOND_MULTIPLIER = (
    np.uint64(0x9E3779B97F4A7C15),
    np.uint64(0xBF58476D1CE4E5B9),
    np.uint64(0x94D049BB133111EB),
)
RANDOM_BITS = 24


def random_bits(seed: int, count: int, skip: int = 0) -> np.ndarray:
    """`count` numbers below `2 ** RANDOM_BITS`, starting `skip` into the seed's sequence."""
    z = np.uint64(seed) + np.arange(skip, skip + count, dtype=np.uint64) * INCREMENT
    z = (z ^ (z >> np.uint64(30))) * FIRST_MULTIPLIER
    z = (z ^ (z >> np.uint64(27))) * SECOND_MULTIPLIER
    return z >> np.uint64(64 - RANDOM_BITS)


def _drop(data: np.ndarray, seed: int, p: float, axes: Shape) -> np.ndarray:
    shared = {axis % data.ndim for axis in axes}
    shape = [1 if axis in shared else size for axis, size in enumerate(data.shape)]
    kept = random_bits(seed, math.prod(shape)).reshape(shape) >= int(p * 2**RANDOM_BITS)
    return data * (kept * data.dtype.type(1 / (1 - p) if p < 1 else 0))


@register("Dropout")
class Dropout(Op):
    """In training, zeroes each element with probability `p` and scales the rest by `1 / (1 - p)`.

    Otherwise it changes nothing, unless `mode` is `always`. The mask is the same along `axes`.
    """

    p: float = 0.5
    mode: Literal["training", "always"] = "training"
    axes: Shape = ()
    hints = ("cudnn_off",)
    mode_dependent = True

    def check(self) -> None:
        self.require(0 <= self.p <= 1, f"p must be between 0 and 1, not {self.p}")

    def is_seeded(self) -> bool:
        return self.p > 0 and (self.training or self.mode == "always")

    def pinned(self, training: bool) -> Self:
        return self.replace(mode="always") if training else super().pinned(training)

    def is_view(self) -> bool:
        return not self.is_seeded()

    def output_names(self) -> tuple[str, ...]:
        return ("output", "seed") if self.is_seeded() else ("output",)

    def visible_outputs(self) -> int:
        return 1

    def infer(self, s: Equations, data: Operand) -> None:
        for seed in s.outs[1:]:
            s.match(seed, 1)
        s.same(data, s.out)
        for axis in self.axes:
            s.axis(data, axis)

    def infer_type(self, s: Equations, *inputs: Operand) -> None:
        s.same_type(*inputs, s.out)
        for seed in s.outs[1:]:
            s.set_type(seed, np.int64)
            s.floating(inputs[0])

    def numpy(self, data: np.ndarray, seed: int | None = None) -> tuple:
        return (data,) if seed is None else (_drop(data, seed, self.p, self.axes), seed)

    def recompute(self, F: Builder, seed: list[Term], data: Term) -> Term:
        return F._dropout_again(data, *seed, p=self.p, axes=self.axes) if seed else F._copy(data)

    def grad(self, F: Builder, g: Term, data: Term) -> Term:
        return (
            F._dropout_again(g, F.outputs[1], p=self.p, axes=self.axes) if self.is_seeded() else g
        )


@register("_dropout_again")
class DropoutAgain(Op):
    """Dropout with the mask of an earlier one, given its seed."""

    p: float
    axes: Shape
    any_type = ("seed",)

    def infer(self, s: Equations, data: Operand, seed: Operand) -> tuple[Dim, ...]:
        s.match(seed, 1)
        return s.same(data, s.out)

    def numpy(self, data: np.ndarray, seed: np.ndarray) -> np.ndarray:
        return _drop(data, int(seed[0]), self.p, self.axes)

    def grad(self, F: Builder, g: Term, data: Term, seed: Term) -> Term:
        return F._dropout_again(g, seed, p=self.p, axes=self.axes)
