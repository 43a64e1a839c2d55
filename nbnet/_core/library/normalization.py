"""BatchNorm and LayerNorm, and their gradients."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..ir.dim import Dim
from ..ir.dtype import FLOAT32
from ..ir.equations import Equations, Operand
from ..ir.op import Op, register
from ..ir.spec import Shape, Spec
from ..primitives.terms import Builder, Term

NORMALIZING_PASSES = 3  # over the data, as a measure of the work


def around(shape: Shape, axis: int) -> tuple[int, int, int]:
    """The sizes before, on and after `axis`."""
    axis %= len(shape)
    return math.prod(shape[:axis]), shape[axis], math.prod(shape[axis + 1 :])


def as_three_axes(data: np.ndarray, axis: int) -> np.ndarray:
    """`data` in float64, with `axis` in the middle."""
    return data.reshape(around(data.shape, axis)).astype(np.float64)


def _mean(data: np.ndarray, axes: tuple[int, ...]) -> np.ndarray:
    return data.sum(axes, keepdims=True) / math.prod(data.shape[axis] for axis in axes)


def normalize(x: Any, mean: Any, inverse: Any, gamma: Any, beta: Any) -> Any:
    """As a scalar body."""
    return rescale(x, mean, inverse * gamma, beta)


def rescale(x: Any, centre: Any, scale: Any, shift: Any) -> Any:
    return (x - centre) * scale + shift


def standardized(F: Builder, x: Term, axes: Shape, eps: float) -> tuple[Term, Term, Term]:
    """`x` with mean 0 and variance 1 over `axes`; the mean; and `sqrt(variance + eps)`."""
    mean = x.mean(*axes)
    std = F.sqrt(F.square(x - mean).mean(*axes) + eps)
    return (x - mean) / std, mean, std


def through_standardizing(g: Term, unit: Term, std: Term, axes: Shape) -> Term:
    """The gradient of `x`, from that of what `standardized` made of it."""
    return (g - g.mean(*axes) - unit * (g * unit).mean(*axes)) / std


def in_three_axes(x: Term, axis: int) -> Term:
    return x.widened().reshape(around(x.shape, axis))


def columns(*vectors: Term) -> list[Term]:
    return [each.widened().reshape((each.size, 1)) for each in vectors]


@register("BatchNorm", "CuDNNBatchNorm")
class BatchNorm(Op):
    """`gamma * (data - mean) / sqrt(variance + eps) + beta`, for each index of `axis`.

    In training it uses the batch's mean and biased variance, and moves the two states towards
    them: `state = momentum * state + (1 - momentum) * batch`. In prediction, or with
    `use_global_stats`, it uses the states. `fix_gamma` sets gamma to 1, and gives it no
    gradient. `output_mean_var` adds two outputs: the mean and `1 / sqrt(variance + eps)`.
    """

    eps: float = 1e-3
    momentum: float = 0.9
    fix_gamma: bool = True
    use_global_stats: bool = False
    output_mean_var: bool = False
    axis: int = 1
    _unbiased: bool = False  # the state moves towards the unbiased variance, as in PyTorch
    states = ("moving_mean", "moving_var")
    scalar_names = ("eps", "momentum")
    hints = ("cudnn_off",)
    mode_dependent = True

    @property
    def uses_batch(self) -> bool:
        return self.training and not self.use_global_stats

    def correction(self, count: int) -> float:
        """What the variance of `count` values is multiplied by, on its way into the state."""
        return count / max(count - 1, 1) if self._unbiased else 1.0

    def output_names(self) -> tuple[str, ...]:
        return ("output", "mean", "var")

    def visible_outputs(self) -> int:
        return 3 if self.output_mean_var else 1

    def mutated_inputs(self) -> tuple[int, ...]:
        return (1,) * self.fix_gamma + (3, 4) * self.uses_batch

    def infer(
        self,
        s: Equations,
        data: Operand,
        gamma: Operand,
        beta: Operand,
        moving_mean: Operand,
        moving_var: Operand,
    ) -> None:
        channels = s.same(data, s.out)[s.axis(data, self.axis)]
        for each in (gamma, beta, moving_mean, moving_var, *s.outs[1:]):
            s.match(each, channels=channels)

    def infer_type(self, s: Equations, *inputs: Operand) -> None:
        data, *per_channel = inputs
        s.same_type(data, s.out)
        s.floating(data)
        if data.dtype.is_half:  # too coarse for statistics
            s.set_type(s.outs[1], FLOAT32)
            s.same_type(*s.outs[1:], *per_channel)
        else:
            s.same_type(data, *per_channel, *s.outs[1:])

    def _statistics(self, F: Builder, data: Term, *per_channel: Term) -> list[Term]:
        """Mean, inverse deviation and scale, and then the new values of the mutated inputs."""
        x, (gamma, _, *states) = in_three_axes(data, self.axis), columns(*per_channel)
        mean, variance = states
        if self.uses_batch:
            mean = x.mean(0, 2)
            variance = F.square(x - mean).mean(0, 2)
            tracked = variance * self.correction(x.shape[0] * x.shape[2])
            moved = zip(states, (mean, tracked), strict=True)
            if x.size:
                states = [old * self.momentum + new * (1 - self.momentum) for old, new in moved]
        gamma = F.full(gamma.spec, 1) if self.fix_gamma else gamma
        inverse = F.rsqrt(variance + self.eps)
        return [
            mean,
            inverse,
            inverse * gamma,
            *[gamma] * self.fix_gamma,
            *states * self.uses_batch,
        ]

    def define(self, F: Builder, data: Term, gamma: Term, beta: Term, *states: Term) -> list[Term]:
        mean, inverse, scale, *changed = self._statistics(F, data, gamma, beta, *states)
        y = F.pointwise(rescale, in_three_axes(data, self.axis), mean, scale, *columns(beta))
        return [y, mean, inverse, *changed]

    def numpy(self, data: np.ndarray, gamma: np.ndarray, beta: np.ndarray, *states: Any) -> tuple:
        x = as_three_axes(data, self.axis)
        mean, variance = (state.astype(np.float64)[:, None] for state in states)
        if self.uses_batch:
            mean = _mean(x, (0, 2))
            variance = _mean((x - mean) ** 2, (0, 2))
            tracked = variance * self.correction(x.shape[0] * x.shape[2])
            for state, batch in zip(states, (mean, tracked), strict=True) if x.size else ():
                state[:] = self.momentum * state + (1 - self.momentum) * batch.ravel()
        if self.fix_gamma:
            gamma[:] = 1
        inverse = 1 / np.sqrt(variance + self.eps)
        return (x - mean) * inverse * gamma[:, None] + beta[:, None], mean, inverse

    def recompute(self, F: Builder, statistics: list[Term], data: Term, *others: Term) -> Term:
        channel = self.axis % data.ndim
        shape = [size if axis == channel else 1 for axis, size in enumerate(data.shape)]
        per_channel = (term.reshape(shape) for term in (*statistics, *others[:2]))
        wide = data.astype(statistics[0].dtype)
        return F.pointwise(normalize, wide, *per_channel).astype(data.dtype)

    def grad(self, F: Builder, g: Any, data: Term, gamma: Term, *others: Term) -> Any:
        if self.output_mean_var:
            return NotImplemented
        settings = {"axis": self.axis, "fix_gamma": self.fix_gamma, "uses_batch": self.uses_batch}
        return F._batch_norm_backward(g, data, gamma, *F.outputs[1:], eps=self.eps, **settings)

    def work(self, inputs: Sequence[Spec], outputs: Sequence[Spec]) -> int:
        return NORMALIZING_PASSES * inputs[0].size


@register("_batch_statistics")
class BatchStatistics(BatchNorm):
    """BatchNorm up to its last step: the hidden outputs, and the rest of what `rescale` takes."""

    grad = recompute = None  # type: ignore[assignment]

    def output_names(self) -> tuple[str, ...]:
        return ("mean", "var", "centre", "scale", "shift")

    def visible_outputs(self) -> int:
        return 5

    def infer(  # type: ignore[override]
        self,
        s: Equations,
        data: Operand,
        gamma: Operand,
        beta: Any,
        moving_mean: Any,
        moving_var: Any,
    ) -> list[tuple]:
        lined_up = (*gamma.shape, *[1] * (data.ndim - 1 - self.axis % data.ndim))
        return [gamma.shape] * 2 + [lined_up] * 3

    def infer_type(self, s: Equations, *inputs: Operand) -> None:
        s.same_type(*inputs, *s.outs)

    def define(self, F: Builder, data: Term, gamma: Term, beta: Term, *states: Term) -> list[Term]:
        mean, inverse, scale, *changed = self._statistics(F, data, gamma, beta, *states)
        return [mean, inverse, mean, scale, beta, *changed]

    numpy = None  # type: ignore[assignment]


class _NormBackward(Op):
    """The gradients of the data, of gamma and of beta.

    Their definitions work the statistics out again, so as to have gradients in turn.
    """

    axis: int
    eps: float
    scalar_names = ("eps",)

    def output_names(self) -> tuple[str, ...]:
        return ("data_grad", "gamma_grad", "beta_grad")

    def infer(
        self, s: Equations, head: Operand, data: Operand, gamma: Operand, mean: Any, spread: Any
    ) -> list[tuple[Dim, ...]]:
        return [s.same(head, data), gamma.shape, gamma.shape]

    def infer_type(self, s: Equations, *inputs: Operand) -> None:
        s.same_type(inputs[1], s.outs[0])
        s.same_type(inputs[2], *s.outs[1:])

    def work(self, inputs: Sequence[Spec], outputs: Sequence[Spec]) -> int:
        return NORMALIZING_PASSES * inputs[0].size


@register("_batch_norm_backward")
class BatchNormBackward(_NormBackward):
    """The gradients of BatchNorm. `spread` is the inverse of the standard deviation."""

    fix_gamma: bool
    uses_batch: bool

    def define(self, F: Builder, head: Term, data: Term, *per_channel: Term) -> list[Term]:
        g, x = in_three_axes(head, self.axis), in_three_axes(data, self.axis)
        gamma, mean, inverse = columns(*per_channel)
        if self.uses_batch:
            unit, _, std = standardized(F, x, (0, 2), self.eps)
            slope = through_standardizing(g, unit, std, (0, 2))
        else:
            unit, slope = (x - mean) * inverse, g * inverse
        if self.fix_gamma:
            return [slope, F.full(gamma.spec, 0), g.sum(0, 2)]
        return [slope * gamma, (g * unit).sum(0, 2), g.sum(0, 2)]

    def numpy(self, head: np.ndarray, data: np.ndarray, *per_channel: np.ndarray) -> tuple:
        g, x = as_three_axes(head, self.axis), as_three_axes(data, self.axis)
        gamma, mean, inverse = (each.astype(np.float64)[:, None] for each in per_channel)
        unit = (x - mean) * inverse
        centred = g - _mean(g, (0, 2)) - unit * _mean(g * unit, (0, 2)) if self.uses_batch else g
        gamma_grad = 0 if self.fix_gamma else (g * unit).sum((0, 2))
        return centred * inverse * gamma, gamma_grad, g.sum((0, 2))


@register("LayerNorm")
class LayerNorm(Op):
    """`gamma * (data - mean) / sqrt(variance + eps) + beta`, with statistics taken along `axis`.

    `output_mean_var` adds two outputs: the mean and `sqrt(variance + eps)`.
    """

    axis: int = -1
    eps: float = 1e-5
    output_mean_var: bool = False
    scalar_names = ("eps",)

    def output_names(self) -> tuple[str, ...]:
        return ("output", "mean", "std")

    def visible_outputs(self) -> int:
        return 3 if self.output_mean_var else 1

    def infer(self, s: Equations, data: Operand, gamma: Operand, beta: Operand) -> list[tuple]:
        shape = s.same(data, s.out)
        axis = s.axis(data, self.axis)
        s.match(gamma, features=shape[axis])
        s.match(beta, features=shape[axis])
        reduced = (*shape[:axis], 1, *shape[axis + 1 :])
        return [shape, reduced, reduced]

    def infer_type(self, s: Equations, *inputs: Operand) -> None:
        s.same_type(*inputs, *s.outs)
        s.floating(inputs[0])

    def numpy(self, data: np.ndarray, gamma: np.ndarray, beta: np.ndarray) -> tuple:
        x = as_three_axes(data, self.axis)
        mean = _mean(x, (1,))
        std = np.sqrt(_mean((x - mean) ** 2, (1,)) + self.eps)
        return (x - mean) / std * gamma[:, None] + beta[:, None], mean, std

    def define(self, F: Builder, data: Term, gamma: Term, beta: Term) -> list[Term]:
        unit, mean, std = standardized(F, in_three_axes(data, self.axis), (1,), self.eps)
        scale, shift = columns(gamma, beta)
        return [unit * scale + shift, mean, std]

    def grad(self, F: Builder, g: Any, data: Term, gamma: Term, beta: Term) -> Any:
        if self.output_mean_var:
            return NotImplemented
        return F._layer_norm_backward(g, data, gamma, *F.outputs[1:], axis=self.axis, eps=self.eps)

    def work(self, inputs: Sequence[Spec], outputs: Sequence[Spec]) -> int:
        return NORMALIZING_PASSES * inputs[0].size


@register("_layer_norm_backward")
class LayerNormBackward(_NormBackward):
    """The gradients of LayerNorm. `spread` is the standard deviation."""

    def define(self, F: Builder, head: Term, data: Term, gamma: Term, *moments: Term) -> list[Term]:
        g, x = in_three_axes(head, self.axis), in_three_axes(data, self.axis)
        unit, _, std = standardized(F, x, (1,), self.eps)
        slope = through_standardizing(g * columns(gamma)[0], unit, std, (1,))
        return [slope, (g * unit).sum(0, 2), g.sum(0, 2)]

    def numpy(self, head: np.ndarray, data: np.ndarray, gamma: np.ndarray, *moments: Any) -> tuple:
        g, x, mean, std = (as_three_axes(each, self.axis) for each in (head, data, *moments))
        unit, scaled = (x - mean) / std, g * gamma[:, None]
        centred = scaled - _mean(scaled, (1,)) - unit * _mean(scaled * unit, (1,))
        return centred / std, (g * unit).sum((0, 2)), g.sum((0, 2))
