"""One step of each optimizer. Each gives the new weight, and changes its states in place.

A negative `clip_gradient` or `clip_weights` turns that clipping off.
"""

from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from ..ir.attributes import declare
from ..ir.dim import Dim
from ..ir.dtype import FLOAT32
from ..ir.equations import Equations, Operand
from ..ir.op import Op, register, underived
from ..primitives.pointwise import Body, Pointwise, define
from ..primitives.scalar.formula import Expr, Number
from ..primitives.scalar.primitives import clip, sign, sqrt, where
from ..primitives.terms import Builder, Term

_UPDATES: dict[str, type[Pointwise]] = {}


def update(
    *states: str, name: str | None = None, lazy: bool = False, squares: bool = False
) -> Callable[[Body], Body]:
    """Make an operator of a body that returns the new weight, and then each of `states`.

    A `lazy` one passes over the rows that a row_sparse gradient leaves out, unless it is given
    `lazy_update=False`. One that keeps the gradient's `squares` refuses half types.
    """

    def add(body: Body) -> Body:
        kind = _UPDATES[body.__name__] = define([name or body.__name__], body, states=states)
        kind.grad = None  # type: ignore[assignment]
        if lazy:
            kind.attributes["lazy_update"] = declare(bool, True)
        if squares:
            kind.infer_type = _wider_than_half  # type: ignore[method-assign,assignment]
        return body

    return add


def _wider_than_half(op: Op, s: Equations, *inputs: Operand) -> None:
    Op.infer_type(op, s, *inputs)
    refuse_half_squares(s, inputs[0])


def refuse_half_squares(s: Equations, state: Operand) -> None:
    if state.dtype.is_half:
        rule = f"keeps squares of the gradient, which {state.dtype} is too coarse for"
        s.fail_type(f"{rule}. Update a float32 copy, as the classes of `optimizer` do", state)


def bounded(x: Expr, bound: Any) -> Expr:
    return where(bound >= 0, clip(x, -bound, bound), x)


def average(old: Expr, new: Expr, decay: Number) -> Expr:
    return decay * old + (1 - decay) * new


@update(lazy=True)
def sgd_update(
    weight: Expr,
    grad: Expr,
    *,
    lr: Number,
    wd: Number = 0.0,
    rescale_grad: Number = 1.0,
    clip_gradient: Number = -1.0,
) -> Expr:
    """Gradient descent: `weight - lr * (grad + wd * weight)`."""
    return weight - lr * (bounded(rescale_grad * grad, clip_gradient) + wd * weight)


@update("mom", lazy=True)
def sgd_mom_update(
    weight: Expr,
    grad: Expr,
    mom: Expr,
    *,
    lr: Number,
    momentum: Number = 0.0,
    wd: Number = 0.0,
    rescale_grad: Number = 1.0,
    clip_gradient: Number = -1.0,
) -> tuple[Expr, ...]:
    """Gradient descent with momentum. `mom` is the last step taken, so it includes the rate."""
    mom = momentum * mom - lr * (bounded(rescale_grad * grad, clip_gradient) + wd * weight)
    return weight + mom, mom


@update("mom")
def nag_mom_update(
    weight: Expr,
    grad: Expr,
    mom: Expr,
    *,
    lr: Number,
    momentum: Number = 0.0,
    wd: Number = 0.0,
    rescale_grad: Number = 1.0,
    clip_gradient: Number = -1.0,
) -> tuple[Expr, ...]:
    """Nesterov's momentum: the step looks one application of `momentum` ahead."""
    grad = bounded(rescale_grad * grad, clip_gradient)
    weight = weight + momentum * momentum * mom - (1 + momentum) * lr * (grad + wd * weight)
    # The momentum takes the decay of the new weight, as in MXNet.
    return weight, momentum * mom - lr * (grad + wd * weight)


@update("mean", "var", lazy=True, squares=True)
def adam_update(
    weight: Expr,
    grad: Expr,
    mean: Expr,
    var: Expr,
    *,
    lr: Number,
    beta1: Number = 0.9,
    beta2: Number = 0.999,
    epsilon: Number = 1e-8,
    wd: Number = 0.0,
    rescale_grad: Number = 1.0,
    clip_gradient: Number = -1.0,
) -> tuple[Expr, ...]:
    """Adam: `weight - lr * mean / (sqrt(var) + epsilon)`. Any bias correction is part of `lr`."""
    grad = bounded(rescale_grad * grad + wd * weight, clip_gradient)
    mean, var = average(mean, grad, beta1), average(var, grad * grad, beta2)
    return weight - lr * mean / (sqrt(var) + epsilon), mean, var


@update("mean", "var", name="_decoupled_adam_update", squares=True)
def decoupled_adam_update(
    weight: Expr,
    grad: Expr,
    mean: Expr,
    var: Expr,
    *,
    lr: Number,
    beta1: Number = 0.9,
    beta2: Number = 0.999,
    epsilon: Number = 1e-8,
    decay: Number = 0.0,
    rescale_grad: Number = 1.0,
    clip_gradient: Number = -1.0,
) -> tuple[Expr, ...]:
    """As `adam_update`, but the weight loses the share `decay` of itself directly."""
    grad = bounded(rescale_grad * grad, clip_gradient)
    mean, var = average(mean, grad, beta1), average(var, grad * grad, beta2)
    return weight - decay * weight - lr * mean / (sqrt(var) + epsilon), mean, var


@update()
def signsgd_update(
    weight: Expr,
    grad: Expr,
    *,
    lr: Number,
    wd: Number = 0.0,
    rescale_grad: Number = 1.0,
    clip_gradient: Number = -1.0,
) -> Expr:
    """Descent along the sign of the gradient."""
    return weight - lr * (sign(bounded(rescale_grad * grad, clip_gradient)) + wd * weight)


@update("mom")
def signum_update(
    weight: Expr,
    grad: Expr,
    mom: Expr,
    *,
    lr: Number,
    momentum: Number = 0.0,
    wd: Number = 0.0,
    rescale_grad: Number = 1.0,
    clip_gradient: Number = -1.0,
    wd_lh: Number = 0.0,
) -> tuple[Expr, ...]:
    """Descent along the sign of the momentum. `wd_lh` is decay that bypasses the momentum."""
    mom = average(mom, -(bounded(rescale_grad * grad, clip_gradient) + wd * weight), momentum)
    return weight + lr * (sign(mom) - wd_lh * weight), mom


@update("n", squares=True)
def rmsprop_update(
    weight: Expr,
    grad: Expr,
    n: Expr,
    *,
    lr: Number,
    gamma1: Number = 0.95,
    epsilon: Number = 1e-8,
    wd: Number = 0.0,
    rescale_grad: Number = 1.0,
    clip_gradient: Number = -1.0,
    clip_weights: Number = -1.0,
) -> tuple[Expr, ...]:
    """RMSProp: the gradient is divided by the root of `n`, the running mean of its square."""
    grad = bounded(rescale_grad * grad + wd * weight, clip_gradient)
    n = average(n, grad * grad, gamma1)
    return bounded(weight - lr * grad / sqrt(n + epsilon), clip_weights), n


@update("n", "g", "delta", squares=True)
def rmspropalex_update(
    weight: Expr,
    grad: Expr,
    n: Expr,
    g: Expr,
    delta: Expr,
    *,
    lr: Number,
    gamma1: Number = 0.95,
    gamma2: Number = 0.9,
    epsilon: Number = 1e-8,
    wd: Number = 0.0,
    rescale_grad: Number = 1.0,
    clip_gradient: Number = -1.0,
    clip_weights: Number = -1.0,
) -> tuple[Expr, ...]:
    """Centred RMSProp: it divides by the gradient's standard deviation, and has momentum."""
    grad = bounded(rescale_grad * grad + wd * weight, clip_gradient)
    n, g = average(n, grad * grad, gamma1), average(g, grad, gamma1)
    delta = gamma2 * delta - lr * grad / sqrt(where(n < g * g, 0, n - g * g) + epsilon)  # rounding
    return bounded(weight + delta, clip_weights), n, g, delta


@update("z", "n", squares=True)
def ftrl_update(
    weight: Expr,
    grad: Expr,
    z: Expr,
    n: Expr,
    *,
    lr: Number,
    lamda1: Number = 0.01,
    beta: Number = 1.0,
    wd: Number = 0.0,
    rescale_grad: Number = 1.0,
    clip_gradient: Number = -1.0,
) -> tuple[Expr, ...]:
    """Follow the regularised leader. A weight is exactly 0 while `|z|` is within `lamda1`."""
    grad = bounded(rescale_grad * grad, clip_gradient)
    total = n + grad * grad
    z = z + grad - (sqrt(total) - sqrt(n)) * weight / lr
    leader = (sign(z) * lamda1 - z) / ((beta + sqrt(total)) / lr + wd)
    return where(abs(z) <= lamda1, 0, leader), z, total


@update("d", "v", "z", squares=True)
def ftml_update(
    weight: Expr,
    grad: Expr,
    d: Expr,
    v: Expr,
    z: Expr,
    *,
    lr: Number,
    beta1: Number = 0.6,
    beta2: Number = 0.999,
    epsilon: Number = 1e-8,
    t: Number,
    wd: Number = 0.0,
    rescale_grad: Number = 1.0,
    clip_grad: Number = -1.0,
) -> tuple[Expr, ...]:
    """Follow the moving leader. `t` counts updates from 1."""
    grad = bounded(rescale_grad * grad + wd * weight, clip_grad)
    v = average(v, grad * grad, beta2)
    scale = (1 - beta1**t) / lr * (sqrt(v / (1 - beta2**t)) + epsilon)
    z = average(z, grad, beta1) - (scale - beta1 * d) * weight
    return -z / scale, scale, v, z


@update("history", name="_sparse_adagrad_update", squares=True)
def adagrad_update(
    weight: Expr,
    grad: Expr,
    history: Expr,
    *,
    lr: Number,
    epsilon: Number = 1e-7,
    wd: Number = 0.0,
    rescale_grad: Number = 1.0,
    clip_gradient: Number = -1.0,
) -> tuple[Expr, ...]:
    """AdaGrad: the gradient is divided by the root of `history`, the sum of its squares so far."""
    grad = bounded(rescale_grad * grad, clip_gradient)
    history = history + grad * grad
    return weight - lr * (grad / sqrt(history + epsilon) + wd * weight), history


@register("_contrib_group_adagrad_update")
class GroupAdaGrad(Op):
    """AdaGrad with one `history` for each row, to which its mean squared gradient is added."""

    lr: float
    rescale_grad: float = 1.0
    clip_gradient: float = -1.0
    epsilon: float = 1e-5
    scalar_names = ("lr", "rescale_grad", "clip_gradient", "epsilon")
    states = ("history",)
    infer_type = _wider_than_half
    grad = underived

    def infer(self, s: Equations, weight: Operand, grad: Operand, history: Operand) -> Any:
        s.require(len(s.same(weight, grad, s.out)) > 0, "needs a weight with at least one axis")
        s.equal(history.size, weight[0], "needs one number in its history for each row")
        return weight.shape

    def define(self, F: Builder, weight: Term, grad: Term, history: Term) -> list[Term]:
        grad = F.pointwise(bounded, grad * self.rescale_grad, bound=self.clip_gradient)
        squares = (grad * grad).mean(*range(1, grad.ndim))
        history = history.reshape(squares.shape) + squares
        return [weight - grad * self.lr / F.sqrt(history + self.epsilon), history]

    def numpy(self, weight: np.ndarray, grad: np.ndarray, history: np.ndarray) -> np.ndarray:
        """For `_update_rows`."""
        grad = grad * self.rescale_grad
        if self.clip_gradient >= 0:
            grad = grad.clip(-self.clip_gradient, self.clip_gradient)
        squares = np.square(grad).mean(tuple(range(1, grad.ndim)), keepdims=True)
        history += squares.reshape(history.shape)
        return weight - self.lr * grad / np.sqrt(history.reshape(squares.shape) + self.epsilon)


class _MixedPrecision(Op):
    """The update `plain`, applied to `weight32`, a float32 copy of a weight of any type."""

    plain: ClassVar[type[Pointwise]]
    grad = underived

    @classmethod
    def input_parameters(cls) -> list:
        inputs = cls.plain.input_parameters()
        return [*inputs, inputs[0].replace(name="weight32")]

    def infer(self, s: Equations, *inputs: Operand) -> tuple[Dim, ...]:
        return s.same(*inputs, s.out)

    def infer_type(self, s: Equations, *inputs: Operand) -> None:
        s.same_type(*inputs[:2], s.out)
        for state in inputs[2:]:
            s.set_type(state, np.float32)

    def define(self, F: Builder, weight: Term, grad: Term, *states: Term) -> list[Term | None]:
        *others, master = states
        plain = self.plain.create(dict(zip(self.scalar_names, self.scalars, strict=True)))
        [master] = F.apply(plain, master, grad.astype(FLOAT32), *others)
        return [master, *(None for _ in others), master]


for _name in ("sgd_update", "sgd_mom_update", "nag_mom_update"):
    _plain = _UPDATES[_name]
    _members = {
        "__doc__": f"`{_name}` on `weight32`, a float32 copy that keeps what rounding would lose.",
        "plain": _plain,
        "attributes": _plain.attributes,
        "scalar_names": _plain.scalar_names,
        "states": (*_plain.states, "weight32"),
        **{name: getattr(_plain, name) for name in _plain.scalar_names if hasattr(_plain, name)},
    }
    register(f"mp_{_name}")(type(f"mp_{_name}", (_MixedPrecision,), _members))
