"""Optimizer steps that read whole arrays: AdamW, LAMB and LARS, and steps for many weights at once.

An `mp` variant works on `weight32`, a float32 copy that keeps what rounding would lose.
"""

import inspect
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar

import numpy as np

from ..ir.dim import Dim
from ..ir.equations import Equations, Operand
from ..ir.op import Op, register
from ..primitives.outputs import numbered_outputs
from .updates import refuse_half_squares

Floats = tuple[float, ...]


def _scaled(grad: np.ndarray, like: np.ndarray, factor: Any, bound: float) -> np.ndarray:
    grad = grad.astype(like.dtype) * factor
    return grad.clip(-bound, bound) if bound >= 0 else grad


def _track(op: Any, grad: np.ndarray, mean: np.ndarray, var: np.ndarray) -> None:
    mean[...] = op.beta1 * mean + (1 - op.beta1) * grad
    var[...] = op.beta2 * var + (1 - op.beta2) * grad * grad


def _adamw(op: Any, arrays: Sequence[np.ndarray], factor: np.ndarray, *rates: float) -> np.ndarray:
    weight, grad, mean, var, *masters = arrays
    (lr, wd, eta), master, scale = rates, [weight, *masters][-1], float(factor.item())
    if scale == 0 or not np.isfinite(scale):
        return weight
    _track(op, _scaled(grad, master, scale, op.clip_gradient), mean, var)
    return _kept(master - eta * (lr * mean / (np.sqrt(var) + op.epsilon) + wd * master), masters)


def _lamb_direction(op: Any, arrays: Sequence[np.ndarray], wd: float, count: int) -> np.ndarray:
    weight, grad, mean, var, *masters = arrays
    master = [weight, *masters][-1]
    _track(op, _scaled(grad, master, op.rescale_grad, op.clip_gradient), mean, var)
    if op.bias_correction:
        mean, var = mean / (1 - op.beta1**count), var / (1 - op.beta2**count)
    return mean / (np.sqrt(var) + op.epsilon) + wd * master


def _trust(op: Any, weight_norm: float, step_norm: float) -> float:
    weight_norm = max(weight_norm, op.lower_bound)
    weight_norm = min(weight_norm, op.upper_bound) if op.upper_bound >= 0 else weight_norm
    return weight_norm / step_norm if weight_norm and step_norm else 1.0


def _kept(weight: np.ndarray, masters: Sequence[np.ndarray]) -> np.ndarray:
    for master in masters:
        master[...] = weight
    return weight


def _set_types(s: Equations, arrays: Sequence[Operand], out: Operand, mixed: bool) -> None:
    s.same_type(*arrays[: 2 if mixed else None], out)
    for state in arrays[2:] if mixed else ():
        s.set_type(state, np.float32)
    for squares in (each for each in arrays if each.name.startswith("var")):
        refuse_half_squares(s, squares)


class _Single(Op):
    """A step for one weight. `roles` name the inputs, and `numbers` those that hold one number."""

    roles: ClassVar[tuple[str, ...]]
    numbers: ClassVar[tuple[str, ...]] = ()

    @classmethod
    def input_parameters(cls) -> list[inspect.Parameter]:
        return [inspect.Parameter(n, inspect.Parameter.POSITIONAL_OR_KEYWORD) for n in cls.roles]

    def infer(self, s: Equations, *inputs: Operand) -> tuple[Dim, ...]:
        for number in (x for x in inputs if x.name in self.numbers):
            s.match(number, 1)
        return s.same(*(x for x in inputs if x.name not in self.numbers), s.out)

    def infer_type(self, s: Equations, *inputs: Operand) -> None:
        arrays = [x for x in inputs if x.name not in self.numbers]
        _set_types(s, arrays, s.out, "weight32" in self.roles)


@register("_adamw_update")
class AdamW(_Single):
    """Adam with decay apart: `weight - eta * (lr * mean / (sqrt(var) + epsilon) + wd * weight)`.

    Nothing changes if the array `rescale_grad` holds 0, NaN or infinity.
    """

    lr: float
    beta1: float = 0.9
    beta2: float = 0.999
    epsilon: float = 1e-8
    wd: float = 0.0
    eta: float
    clip_gradient: float = -1.0
    roles: ClassVar[tuple[str, ...]] = ("weight", "grad", "mean", "var", "rescale_grad")
    numbers = ("rescale_grad",)
    states = ("mean", "var", "weight32")
    scalar_names = ("lr", "wd", "eta")

    def numpy(self, *inputs: np.ndarray) -> np.ndarray:
        return _adamw(self, inputs[:-1], inputs[-1], self.lr, self.wd, self.eta)


@register("_mp_adamw_update")
class MixedAdamW(AdamW):
    """`adamw_update` on `weight32`."""

    roles = ("weight", "grad", "mean", "var", "weight32", "rescale_grad")


@register("lamb_update_phase1")
class LambDirection(_Single):
    """LAMB's direction at update `t`: Adam's, plus `wd * weight`."""

    beta1: float = 0.9
    beta2: float = 0.999
    epsilon: float = 1e-6
    t: int
    bias_correction: bool = True
    wd: float
    rescale_grad: float = 1.0
    clip_gradient: float = -1.0
    roles: ClassVar[tuple[str, ...]] = ("weight", "grad", "mean", "var")
    states = ("mean", "var")
    scalar_names = ("t", "wd", "rescale_grad")

    def numpy(self, *inputs: np.ndarray) -> np.ndarray:
        return _lamb_direction(self, inputs, self.wd, self.t)


@register("mp_lamb_update_phase1")
class MixedLambDirection(LambDirection):
    """`lamb_update_phase1` on `weight32`. The direction is float32."""

    roles = (*LambDirection.roles, "weight32")

    def infer_type(self, s: Equations, *inputs: Operand) -> None:
        s.same_type(*inputs[:2])
        for each in (*inputs[2:], s.out):
            s.set_type(each, np.float32)


@register("lamb_update_phase2")
class LambStep(_Single):
    """`weight - lr * r1 / r2 * g`, where `r1` (held within bounds) and `r2` are their norms."""

    lr: float
    lower_bound: float = -1.0
    upper_bound: float = -1.0
    roles: ClassVar[tuple[str, ...]] = ("weight", "g", "r1", "r2")
    numbers = ("r1", "r2")
    scalar_names = ("lr",)

    def numpy(self, weight: Any, g: Any, r1: Any, r2: Any, *masters: np.ndarray) -> np.ndarray:
        return [weight, *masters][-1] - self.lr * _trust(self, r1.item(), r2.item()) * g


@register("mp_lamb_update_phase2")
class MixedLambStep(LambStep):
    """`lamb_update_phase2` on `weight32`."""

    roles = (*LambStep.roles, "weight32")
    states = ("weight32",)

    def infer_type(self, s: Equations, *inputs: Operand) -> None:
        s.same_type(inputs[0], s.out)
        for each in inputs[1:]:
            s.set_type(each, np.float32)

    def numpy(self, weight: Any, g: Any, r1: Any, r2: Any, *masters: np.ndarray) -> np.ndarray:
        return _kept(super().numpy(weight, g, r1, r2, *masters), masters)


@register("multi_lars")
class LarsRates(_Single):
    """LARS's rate for each weight: `lr * eta * |weight| / (|grad| + wd * |weight| + eps)`."""

    eta: float
    eps: float
    rescale_grad: float = 1.0
    roles = ("lrs", "weights_sum_sq", "grads_sum_sq", "wds")

    def numpy(self, lrs: Any, weights_sum_sq: Any, grads_sum_sq: Any, wds: Any) -> np.ndarray:
        weights, grads = np.sqrt(weights_sum_sq), np.sqrt(grads_sum_sq) * self.rescale_grad
        scaled = lrs * self.eta * weights / (grads + wds * weights + self.eps)
        return np.where((weights_sum_sq > 0) & (grads_sum_sq > 0), scaled, lrs)


class _Many(Op):
    """A step for each of several weights. Each has a run of inputs; `shared` ones come last."""

    run: ClassVar[tuple[str, ...]]
    shared: ClassVar[tuple[str, ...]] = ()
    counter: ClassVar[str] = "num_weights"

    @property
    def count(self) -> int:
        return getattr(self, self.counter)

    def check(self) -> None:
        self.require(self.count > 0, "it needs at least one weight")
        for name, value in self.given().items():
            fits = not isinstance(value, tuple) or len(value) == self.count
            self.require(fits, f"{name} needs one number for each of {self.count} weights")

    def input_names(self) -> tuple[str, ...]:
        return (*(f"{role}_{i}" for i in range(self.count) for role in self.run), *self.shared)

    def output_names(self) -> tuple[str, ...]:
        return numbered_outputs(self.count)

    def mutated_inputs(self) -> tuple[int, ...]:
        return tuple(i for i in range(self.count * len(self.run)) if i % len(self.run) > 1)

    def runs(self, inputs: Sequence[Any]) -> Iterator[Sequence[Any]]:
        size = len(self.run)
        return (inputs[start : start + size] for start in range(0, self.count * size, size))

    def infer(self, s: Equations, *data: Operand) -> list[tuple[Dim, ...]]:
        for each in data[self.count * len(self.run) :]:
            s.match(each, 1 if each.name == "rescale_grad" else self.count)
        return [s.same(*run, out) for run, out in zip(self.runs(data), s.outs, strict=True)]

    def infer_type(self, s: Equations, *inputs: Operand) -> None:
        for run, out in zip(self.runs(inputs), s.outs, strict=True):
            _set_types(s, run, out, "weight32" in self.run)


class _ManyDescents(_Many):
    def numpy(self: Any, *inputs: np.ndarray) -> tuple[np.ndarray, ...]:
        lrs, wds = inputs[-2:] if self.shared else (self.lrs, self.wds)
        results = []
        for (weight, grad, *states), lr, wd in zip(self.runs(inputs), lrs, wds, strict=True):
            masters = [states.pop()] if "weight32" in self.run else []
            master = [weight, *masters][-1]
            step = -lr * (
                _scaled(grad, master, self.rescale_grad, self.clip_gradient) + wd * master
            )
            for mom in states:
                step = mom[...] = self.momentum * mom + step
            results.append(_kept(master + step, masters))
        return tuple(results)


def _define_descents(preloaded: bool, mixed: bool, momentum: bool) -> None:
    single = f"{'mp_' * mixed}sgd_{'mom_' * momentum}update"
    name = f"{'preloaded_' * preloaded}multi_{single}"
    run = ("weight", "grad", *["mom"] * momentum, *["weight32"] * mixed)
    defaults = {"momentum": 0.0} if momentum else {}
    defaults |= {"rescale_grad": 1.0, "clip_gradient": -1.0, "num_weights": 1}
    rates = {} if preloaded else {"lrs": Floats, "wds": Floats}
    then = ", then the arrays `lrs` and `wds`" * preloaded
    members = {
        "__doc__": f"`{single}` for several weights, given {', '.join(run)} for each{then}.",
        "__annotations__": rates | {key: type(value) for key, value in defaults.items()},
        "run": run,
        "shared": ("lrs", "wds") * preloaded,
        **defaults,
    }
    register(name)(type(name, (_ManyDescents,), members))


for _options in np.ndindex(2, 2, 2):
    _define_descents(*map(bool, _options))


@register("_multi_adamw_update")
class ManyAdamW(_Many):
    """`adamw_update` for several weights, given weight, grad, mean, var for each, then a scale."""

    lrs: Floats
    beta1: float = 0.9
    beta2: float = 0.999
    epsilon: float = 1e-8
    wds: Floats
    etas: Floats
    clip_gradient: float = -1.0
    num_weights: int = 1
    run: ClassVar[tuple[str, ...]] = LambDirection.roles
    shared = ("rescale_grad",)

    def numpy(self, *inputs: np.ndarray) -> tuple[np.ndarray, ...]:
        steps = zip(self.runs(inputs), self.lrs, self.wds, self.etas, strict=True)
        return tuple(_adamw(self, run, inputs[-1], *rates) for run, *rates in steps)


@register("_multi_mp_adamw_update")
class ManyMixedAdamW(ManyAdamW):
    """`multi_adamw_update` with a `weight32` for each weight."""

    run = MixedLambDirection.roles


@register("_multi_lamb_update")
class ManyLamb(_Many):
    """Both phases of LAMB for several weights, given weight, grad, mean, var for each."""

    learning_rates: Floats
    beta1: float = 0.9
    beta2: float = 0.999
    epsilon: float = 1e-6
    wds: Floats
    rescale_grad: float = 1.0
    lower_bound: float = -1.0
    upper_bound: float = -1.0
    clip_gradient: float = -1.0
    bias_correction: bool = True
    step_count: tuple[int, ...]
    num_tensors: int = 1
    run: ClassVar[tuple[str, ...]] = LambDirection.roles
    counter = "num_tensors"

    def numpy(self, *inputs: np.ndarray) -> tuple[np.ndarray, ...]:
        results = []
        settings = self.learning_rates, self.wds, self.step_count
        for run, lr, wd, count in zip(self.runs(inputs), *settings, strict=True):
            master, direction = [run[0], *run[4:]][-1], _lamb_direction(self, run, wd, count)
            norms = (float(np.linalg.norm(x.astype(np.float64))) for x in (master, direction))
            results.append(_kept(master - lr * _trust(self, *norms) * direction, run[4:]))
        return tuple(results)


@register("_multi_mp_lamb_update")
class ManyMixedLamb(ManyLamb):
    """`multi_lamb_update` with a `weight32` for each weight."""

    run = MixedLambDirection.roles
