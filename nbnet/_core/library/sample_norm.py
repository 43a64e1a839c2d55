"""Normalizations that look at one sample at a time, other than LayerNorm."""

import math
from collections.abc import Sequence
from typing import Any, Literal

from ..ir.dim import Dim
from ..ir.equations import Equations, Operand
from ..ir.op import register
from ..ir.spec import Shape, Spec
from ..primitives.floats import OnFloats
from ..primitives.terms import Builder, Term
from .normalization import NORMALIZING_PASSES, columns, standardized, through_standardizing


def _in_groups(x: Term, groups: int) -> Term:
    return x.widened().reshape((x.shape[0], groups, math.prod(x.shape[1:]) // max(groups, 1)))


class _ByGroups(OnFloats):
    """Standardizes each group of channels, then scales and shifts it by its gamma and beta."""

    def define(self: Any, F: Builder, data: Term, gamma: Term, beta: Term) -> list[Term]:
        unit, *moments = standardized(F, _in_groups(data, gamma.size), (2,), self.eps)
        scale, shift = columns(gamma, beta)
        return [unit * scale + shift, *moments][: len(F.results)]

    def grad(self: Any, F: Builder, g: Any, data: Term, gamma: Term, beta: Term) -> Any:
        if isinstance(g, list):
            return NotImplemented
        return F._group_norm_backward(g, data, gamma, eps=self.eps)

    def work(self, inputs: Sequence[Spec], outputs: Sequence[Spec]) -> int:
        return NORMALIZING_PASSES * inputs[0].size


@register("_group_norm_backward")
class GroupsGradient(OnFloats):
    """The gradients of the data, gamma and beta of InstanceNorm or GroupNorm."""

    eps: float
    has_kernel = True

    def output_names(self) -> tuple[str, ...]:
        return ("data_grad", "gamma_grad", "beta_grad")

    def infer(self, s: Equations, head: Operand, data: Operand, gamma: Operand) -> list[Any]:
        return [s.same(head, data), gamma.shape, gamma.shape]

    def define(self, F: Builder, head: Term, data: Term, gamma: Term) -> list[Term]:
        g, x = _in_groups(head, gamma.size), _in_groups(data, gamma.size)
        unit, _, std = standardized(F, x, (2,), self.eps)
        slope = through_standardizing(g, unit, std, (2,)) * columns(gamma)[0]
        return [slope, (g * unit).sum(0, 2), g.sum(0, 2)]

    def work(self, inputs: Sequence[Spec], outputs: Sequence[Spec]) -> int:
        return NORMALIZING_PASSES * inputs[0].size


@register("InstanceNorm")
class InstanceNorm(_ByGroups):
    """`gamma * (data - mean) / sqrt(variance + eps) + beta`, for each channel of each sample."""

    eps: float = 1e-3

    def infer(self, s: Equations, data: Operand, gamma: Operand, beta: Operand) -> tuple[Dim, ...]:
        shape = s.same(data, s.out)
        s.require(data.ndim >= 3, "needs an input with samples, channels and positions")
        s.match(gamma, channels=shape[1])
        s.match(beta, channels=shape[1])
        return shape


@register("GroupNorm")
class GroupNorm(_ByGroups):
    """`gamma * (data - mean) / sqrt(variance + eps) + beta`, for each group of a sample's channels.

    There is one gamma and beta to a group. `output_mean_var` adds two outputs: the mean and
    `sqrt(variance + eps)`.
    """

    num_groups: int = 1
    eps: float = 1e-5
    output_mean_var: bool = False

    def check(self) -> None:
        self.require(self.num_groups > 0, "num_groups must be positive")

    def output_names(self) -> tuple[str, ...]:
        return ("output", "mean", "std") if self.output_mean_var else ("output",)

    def infer(self, s: Equations, data: Operand, gamma: Operand, beta: Operand) -> list[Any]:
        s.match(gamma, groups=self.num_groups)
        s.match(beta, groups=self.num_groups)
        shape = s.same(data, s.out)
        s.require(data.ndim >= 2, "needs an input with samples and channels")
        rule = f"cannot divide {shape[1]} channels into {self.num_groups} groups"
        s.require(shape[1] % self.num_groups == 0, rule, shape[1])
        return [shape, *[(shape[0], self.num_groups)] * (len(s.outs) - 1)]


@register("L2Normalization")
class L2Normalization(OnFloats):
    """`data / sqrt(sum(data**2) + eps)`.

    The sum is over each whole sample, over the channels at each position, or (for `spatial`) over
    the positions of each channel.
    """

    eps: float = 1e-10
    mode: Literal["instance", "channel", "spatial"] = "instance"

    def infer(self, s: Equations, data: Operand) -> tuple[Dim, ...]:
        least = {"instance": 1, "channel": 2, "spatial": 3}[self.mode]
        shape = s.same(data, s.out)
        s.require(data.ndim >= least, f"needs at least {least} axes in mode '{self.mode}'")
        return shape

    def _axes(self, ndim: int) -> Shape:
        return (1,) if self.mode == "channel" else tuple(range(1 + (self.mode == "spatial"), ndim))

    def define(self, F: Builder, data: Term) -> Term:
        x = data.widened()
        return x / F.sqrt(F.square(x).sum(*self._axes(x.ndim)) + self.eps)


@register("LRN")
class LocalResponseNorm(OnFloats):
    """`data / (knorm + alpha / nsize * sum(data**2))**beta`, summing over `nsize` near channels.

    The window is centred, so an even `nsize` sums one channel less.
    """

    alpha: float = 1e-4
    beta: float = 0.75
    knorm: float = 2
    nsize: int

    def check(self) -> None:
        self.require(self.nsize > 0, "nsize must be positive")

    def infer(self, s: Equations, data: Operand) -> tuple[Dim, ...]:
        shape = s.same(data, s.out)
        s.require(data.ndim >= 2, "needs an input with samples and channels")
        return shape

    def define(self, F: Builder, data: Term) -> Term:
        x, channels, reach = data.widened(), data.shape[1], (self.nsize - 1) // 2
        border = F.full(Spec((x.shape[0], reach, *x.shape[2:]), x.dtype), 0)
        squares = F.Concat(border, F.square(x), border, dim=1)
        nearby: Any = sum(squares[:, start : start + channels] for start in range(2 * reach + 1))
        return x * (nearby * (self.alpha / self.nsize) + self.knorm) ** -self.beta
