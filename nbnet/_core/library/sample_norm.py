"""Normalizations that look at one sample at a time, other than LayerNorm."""

import math
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from ..ir.dim import Dim
from ..ir.equations import Equations, Operand
from ..ir.op import register
from ..ir.spec import Shape, Spec
from ..primitives.floats import OnFloats
from ..primitives.terms import Builder, Term
from .derived import HandDerived, NumpyGradient
from .normalization import NORMALIZING_PASSES


class _ByGroups(HandDerived, OnFloats):
    """Standardizes each group of channels, then scales and shifts it by its gamma and beta."""

    differentiable = ("data", "gamma", "beta")

    def gradient_kind(self) -> type[NumpyGradient]:
        return GroupsGradient

    def work(self, inputs: Sequence[Spec], outputs: Sequence[Spec]) -> int:
        return NORMALIZING_PASSES * inputs[0].size

    def _statistics(self, data: np.ndarray, groups: int) -> tuple[np.ndarray, ...]:
        """The standardized values as (sample, group, rest), their mean and their spread."""
        x = data.reshape(len(data), groups, math.prod(data.shape[1:]) // max(groups, 1))
        x = x.astype(np.promote_types(x.dtype, np.float32), copy=False)
        mean = _mean(x)
        std = np.sqrt(_mean(np.square(x - mean)) + getattr(self, "eps"))  # noqa: B009
        return (x - mean) / std, mean, std

    def numpy(self, data: np.ndarray, gamma: np.ndarray, beta: np.ndarray) -> tuple:
        unit, mean, std = self._statistics(data, len(gamma))
        return unit * gamma[:, None] + beta[:, None], mean, std

    def numpy_grad(self, g: Any, data: np.ndarray, gamma: np.ndarray) -> tuple:
        unit, _, std = self._statistics(data, len(gamma))
        g = (g[0] if isinstance(g, list) else g).reshape(unit.shape).astype(unit.dtype, copy=False)
        centred = g - _mean(g) - unit * _mean(g * unit)
        return centred * (gamma[:, None] / std), (g * unit).sum((0, 2)), g.sum((0, 2))


@register("_group_norm_backward")
class GroupsGradient(NumpyGradient):
    """The gradients of the data, gamma and beta of InstanceNorm or GroupNorm."""

    def work(self, inputs: Sequence[Spec], outputs: Sequence[Spec]) -> int:
        return NORMALIZING_PASSES * inputs[0].size


def _mean(x: np.ndarray) -> np.ndarray:
    return x.sum(2, keepdims=True) / x.shape[2]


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

    def numpy(self, data: np.ndarray) -> np.ndarray:
        squares = np.square(data, dtype=np.promote_types(data.dtype, np.float32))
        return data / np.sqrt(squares.sum(self._axes(data.ndim), keepdims=True) + self.eps)

    def grad(self, F: Builder, g: Term, data: Term) -> Term:
        axes, unit = self._axes(data.ndim), F.output
        kept = tuple(1 if axis in axes else size for axis, size in enumerate(data.shape))
        length = F.sqrt(F.square(data).sum_to(kept) + self.eps)
        return (g - unit * (g * unit).sum_to(kept)) / length


@register("LRN")
class LocalResponseNorm(HandDerived, OnFloats):
    """`data / (knorm + alpha / nsize * sum(data**2))**beta`, summing over `nsize` near channels."""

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

    def _nearby(self, x: np.ndarray) -> np.ndarray:
        total = x.copy()
        for distance in range(1, min((self.nsize + 1) // 2, x.shape[1])):
            total[:, distance:] += x[:, :-distance]
            total[:, :-distance] += x[:, distance:]
        return total * (self.alpha / self.nsize)

    def numpy(self, data: np.ndarray) -> np.ndarray:
        return data * (self.knorm + self._nearby(data * data)) ** -self.beta

    def numpy_grad(self, g: np.ndarray, data: np.ndarray) -> np.ndarray:
        base = self.knorm + self._nearby(data * data)
        direct = g * base**-self.beta
        return direct - 2 * self.beta * data * self._nearby(direct * data / base)
