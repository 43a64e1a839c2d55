"""Optimizer steps that read whole arrays: AdamW, LAMB and LARS, and steps for many weights at once.

An `mp` variant works on `weight32`, a float32 copy that keeps what rounding would lose.
"""

import inspect
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar, Self

import numpy as np

from ..ir.dim import Dim
from ..ir.equations import Equations, Operand
from ..ir.op import Op, register, underived
from ..primitives.outputs import numbered_outputs
from ..primitives.scalar import primitives as p
from ..primitives.scalar.formula import Expr
from ..primitives.terms import Builder, Term
from .updates import bounded, refuse_half_squares

Floats = tuple[float, ...]


def _master(weight: Term, masters: Sequence[Term]) -> Term:
    return masters[0] if masters else weight.widened()


def _number(x: Term, like: Term) -> Term:
    return x.reshape(()).astype(like.dtype)


def _scaled(grad: Term, like: Term, factor: Any, bound: float) -> Term:
    grad = grad.astype(like.dtype) * factor
    return grad.F.pointwise(bounded, grad, bound=bound) if bound >= 0 else grad


def _tracked(op: Any, grad: Term, mean: Term, var: Term) -> list[Term]:
    moments = (mean, grad, op.beta1), (var, grad * grad, op.beta2)
    return [old * decay + new * (1 - decay) for old, new, decay in moments]


def _adamw(F: Builder, op: Any, arrays: Sequence[Term], factor: Term, *rates: Any) -> list[Term]:
    """The weight, and then the states."""
    weight, grad, mean, var, *masters = arrays
    (lr, wd, eta), master = rates, _master(weight, masters)
    scale = _number(factor, master)
    new_mean, new_var = _tracked(op, _scaled(grad, master, scale, op.clip_gradient), mean, var)
    new = master - (new_mean * lr / (F.sqrt(new_var) + op.epsilon) + master * wd) * eta
    new, mean, var = (
        F.pointwise(_unless_overflowed, scale, *pair)
        for pair in ((new, master), (new_mean, mean), (new_var, var))
    )
    if masters:
        kept = F.pointwise(_unless_overflowed, scale, new, weight.astype(new.dtype))
        return [kept, mean, var, new]
    return [new, mean, var]


def _unless_overflowed(scale: Expr, new: Expr, old: Expr) -> Expr:
    return p.where((scale != 0) & (abs(scale) < math.inf), new, old)


def _lamb_direction(F: Builder, op: Any, arrays: Sequence[Term], wd: Any, count: Any) -> list[Term]:
    """The direction, and then the two moments."""
    weight, grad, mean, var, *masters = arrays
    master = _master(weight, masters)
    mean, var = moments = _tracked(
        op, _scaled(grad, master, op.rescale_grad, op.clip_gradient), mean, var
    )
    if op.bias_correction:
        mean, var = mean / (1 - op.beta1**count), var / (1 - op.beta2**count)
    return [mean / (F.sqrt(var) + op.epsilon) + master * wd, *moments]


def _lamb_step(F: Builder, op: Any, master: Term, direction: Term, lr: Any, *norms: Term) -> Term:
    def trust(of_weight: Expr, of_step: Expr, least: Expr, most: Expr) -> Expr:
        held = p.maximum(of_weight, least)
        held = p.where(most >= 0, p.minimum(held, most), held)
        return p.where((held != 0) & (of_step != 0), held / of_step, 1)

    numbers = (_number(x, master) for x in norms)
    ratio = F.pointwise(trust, *numbers, least=op.lower_bound, most=op.upper_bound)
    return master - ratio * lr * direction.astype(master.dtype)


def _set_types(s: Equations, arrays: Sequence[Operand], out: Operand, mixed: bool) -> None:
    s.same_type(*arrays[: 2 if mixed else None], out)
    s.floating(arrays[0])
    for state in arrays[2:] if mixed else ():
        s.set_type(state, np.float32)
    for squares in (each for each in arrays if each.name.startswith("var")):
        refuse_half_squares(s, squares)


class _Single(Op):
    """A step for one weight. `roles` name the inputs, and `numbers` those that hold one number."""

    roles: ClassVar[tuple[str, ...]]
    numbers: ClassVar[tuple[str, ...]] = ()
    grad = underived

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

    def define(self, F: Builder, *inputs: Term) -> list[Term]:
        return _adamw(F, self, inputs[:-1], inputs[-1], self.lr, self.wd, self.eta)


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

    def define(self, F: Builder, *inputs: Term) -> list[Term]:
        return _lamb_direction(F, self, inputs, self.wd, self.t)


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

    def define(self, F: Builder, weight: Term, g: Term, r1: Term, r2: Term, *masters: Term) -> Any:
        new = _lamb_step(F, self, _master(weight, masters), g, self.lr, r1, r2)
        return [new] * (1 + len(masters))


@register("mp_lamb_update_phase2")
class MixedLambStep(LambStep):
    """`lamb_update_phase2` on `weight32`."""

    roles = (*LambStep.roles, "weight32")
    states = ("weight32",)

    def infer_type(self, s: Equations, *inputs: Operand) -> None:
        s.same_type(inputs[0], s.out)
        for each in inputs[1:]:
            s.set_type(each, np.float32)


@register("multi_lars")
class LarsRates(_Single):
    """LARS's rate for each weight: `lr * eta * |weight| / (|grad| + wd * |weight| + eps)`."""

    eta: float
    eps: float
    rescale_grad: float = 1.0
    roles = ("lrs", "weights_sum_sq", "grads_sum_sq", "wds")

    def define(self, F: Builder, *inputs: Term) -> Term:
        def rate(lr: Expr, weights: Expr, grads: Expr, wd: Expr, **given: Expr) -> Expr:
            length, pull = p.sqrt(weights), p.sqrt(grads) * given["scale"]
            scaled = lr * given["eta"] * length / (pull + wd * length + given["eps"])
            return p.where((weights > 0) & (grads > 0), scaled, lr)

        return F.pointwise(rate, *inputs, eta=self.eta, eps=self.eps, scale=self.rescale_grad)


class _Many(Op):
    """A step for each of several weights. Each has a run of inputs; `shared` ones come last."""

    run: ClassVar[tuple[str, ...]]
    shared: ClassVar[tuple[str, ...]] = ()
    counter: ClassVar[str] = "num_weights"
    rates: ClassVar[tuple[str, ...]] = ()  # attributes with a scalar for each weight
    grad = underived

    def __init__(self, **given: Any) -> None:
        super().__init__(**given)
        self.scalars = tuple(each for name in self.rates for each in getattr(self, name))

    @classmethod
    def create(cls, given: Mapping[str, Any]) -> Self:
        """A new rate needs no new plan."""
        lists = {n: cls._parse(n, given[n]) for n in cls.rates if given.get(n) is not None}
        op = super().create({**given, **{name: (1,) * len(x) for name, x in lists.items()}})
        return op.with_scalars([each for values in lists.values() for each in values])

    def with_scalars(self, values: Sequence[Any]) -> Self:
        op = super().with_scalars(values)
        for index, name in enumerate(self.rates):
            setattr(op, name, tuple(values[index * self.count : (index + 1) * self.count]))
        return op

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

    def step(self, F: Builder, index: int, run: Sequence[Term], *shared: Term) -> list[Term]:
        """The new weight, and then the new states."""
        raise NotImplementedError

    def define(self, F: Builder, *inputs: Term) -> list[Term]:
        shared = inputs[self.count * len(self.run) :]
        steps = [self.step(F, i, run, *shared) for i, run in enumerate(self.runs(inputs))]
        return [step[0] for step in steps] + [state for step in steps for state in step[1:]]


class _ManyDescents(_Many):
    def step(self: Any, F: Builder, index: int, run: Sequence[Term], *shared: Term) -> list[Term]:
        weight, grad, *states = run
        masters = [states.pop()] if "weight32" in self.run else []
        master = _master(weight, masters)
        lr, wd = [_number(x[index], master) for x in shared] or (self.lrs[index], self.wds[index])
        step = (_scaled(grad, master, self.rescale_grad, self.clip_gradient) + master * wd) * -lr
        for mom in states:
            step += mom.widened() * self.momentum
        new = master + step
        return [new, *(step for _ in states), *(new for _ in masters)]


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
        "rates": tuple(rates),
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
    rates = ("lrs", "wds", "etas")

    def step(self, F: Builder, index: int, run: Sequence[Term], *shared: Term) -> list[Term]:
        return _adamw(F, self, run, shared[0], self.lrs[index], self.wds[index], self.etas[index])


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
    rates = ("learning_rates", "wds", "step_count")

    def step(self, F: Builder, index: int, run: Sequence[Term], *shared: Term) -> list[Term]:
        direction, *moments = _lamb_direction(F, self, run, self.wds[index], self.step_count[index])
        master = _master(run[0], run[4:])
        norms = (F.sqrt((x * x).sum_to(())) for x in (master, direction))
        new = _lamb_step(F, self, master, direction, self.learning_rates[index], *norms)
        return [new, *moments, *(new for _ in run[4:])]


@register("_multi_mp_lamb_update")
class ManyMixedLamb(ManyLamb):
    """`multi_lamb_update` with a `weight32` for each weight."""

    run = MixedLambDirection.roles
