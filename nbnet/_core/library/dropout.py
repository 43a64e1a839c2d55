"""Dropout. Its mask is a function of a seed and an index, so only the seed is kept."""

from typing import Literal, Self

import numpy as np

from ..ir.dim import Dim
from ..ir.equations import Equations, Operand
from ..ir.op import Op, register
from ..ir.spec import Shape
from ..primitives.random_bits import RANDOM_BITS
from ..primitives.terms import Builder, Term


def _mask_shape(shape: Shape, axes: Shape) -> Shape:
    shared = {axis % len(shape) for axis in axes}
    return tuple(1 if axis in shared else size for axis, size in enumerate(shape))


def dropped(F: Builder, data: Term, seed: Term, p: float, axes: Shape = (), skip: int = 0) -> Term:
    bits = F._random_bits(seed, shape=_mask_shape(data.shape, axes), skip=skip)
    wide = data.widened()  # in a half type the factor would be rounded, and so shift the mean
    kept = F._greater_equal_scalar(bits, scalar=int(p * 2**RANDOM_BITS)).astype(wide.dtype)
    return (wide * (kept * (1 / (1 - p) if p < 1 else 0.0))).astype(data.dtype)


@register("Dropout")
class Dropout(Op):
    """In training, zeroes each element with probability `p` and scales the rest by `1 / (1 - p)`.

    Otherwise it changes nothing, unless `mode` is `always`. The mask is the same along `axes`.
    """

    p: float = 0.5
    mode: Literal["training", "always"] = "training"
    axes: Shape = ()
    hints = ("cudnn_off",)
    mode_dependent = has_kernel = True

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

    def define(self, F: Builder, data: Term) -> list[Term]:
        if not self.is_seeded():
            return [data]
        seed = F._seed()
        return [F._dropout_again(data, seed, p=self.p, axes=self.axes), seed]

    def recompute(self, F: Builder, seed: list[Term], data: Term) -> Term:
        return F._dropout_again(data, *seed, p=self.p, axes=self.axes) if seed else F._copy(data)


@register("_dropout_again")
class DropoutAgain(Op):
    """Dropout with the mask of an earlier one, given its seed."""

    p: float
    axes: Shape
    any_type = ("seed",)

    def infer(self, s: Equations, data: Operand, seed: Operand) -> tuple[Dim, ...]:
        s.match(seed, 1)
        return s.same(data, s.out)

    def define(self, F: Builder, data: Term, seed: Term) -> Term:
        return dropped(F, data, seed, self.p, self.axes)

    def grad(self, F: Builder, g: Term, data: Term, seed: Term) -> Term:
        return F._dropout_again(g, seed, p=self.p, axes=self.axes)
