"""Optimizers that scale each element's step by the history of its gradient."""

import functools
import math
from typing import Any, ClassVar

from .. import ndarray as nd
from .._core import make
from ..ndarray import NDArray
from ._base import Optimizer, _only_launches, _rule, lazy_and_not, register, zeros_like

_ADAM, _SPARSE_ADAGRAD = lazy_and_not("adam_update"), make("_sparse_adagrad_update", lr=0)
_ADAMW = make("_decoupled_adam_update", lr=0)
_RMSPROP, _RMSPROP_CENTRED = make("rmsprop_update", lr=0), make("rmspropalex_update", lr=0)
_FTRL, _FTML = make("ftrl_update", lr=0), make("ftml_update", lr=0, t=1)


def _blend(average: NDArray, new: NDArray, decay: float) -> None:
    average[:] = decay * average + (1 - decay) * new


class _WithArrays(Optimizer):
    """Its state is a tuple of arrays like the weight, which start at zero."""

    _state_count: ClassVar[int] = 2
    lazy_update = False

    def create_state(self, index: Any, weight: NDArray) -> Any:
        return zeros_like(weight, self._state_count, self.lazy_update)


@register
class Adam(_WithArrays):
    """Steps along `mean / (sqrt(var) + epsilon)`: running means of the gradient and its square.

    `beta1` and `beta2` are their decays. The correction for their start at zero goes into the
    rate, and weight decay is added to the gradient. See SGD for `lazy_update`.
    """

    _usual_rate = 0.001

    def __init__(
        self,
        learning_rate: float | None = None,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-8,
        lazy_update: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(learning_rate=learning_rate, **kwargs)
        self.beta1, self.beta2, self.epsilon, self.lazy_update = beta1, beta2, epsilon, lazy_update

    @_only_launches
    def update(self, index: Any, weight: NDArray, grad: NDArray, state: Any) -> None:
        lr, wd, t = self._begin(index)
        lr *= math.sqrt(1 - self.beta2**t) / (1 - self.beta1**t)
        scalars = (lr, self.beta1, self.beta2, self.epsilon, wd)
        self._launch(_ADAM[bool(self.lazy_update)], scalars, (weight, grad, *state))


@register
class AdamW(_WithArrays):
    """Adam, but each step takes `learning_rate * wd` of the weight off, past the running means.

    As in PyTorch, `epsilon` is added after the correction for their start at zero.
    """

    _usual_rate = 0.001

    def __init__(
        self,
        learning_rate: float | None = None,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-8,
        **kwargs: Any,
    ) -> None:
        super().__init__(learning_rate=learning_rate, **kwargs)
        self.beta1, self.beta2, self.epsilon = beta1, beta2, epsilon

    @_only_launches
    def update(self, index: Any, weight: NDArray, grad: NDArray, state: Any) -> None:
        lr, wd, t = self._begin(index)
        spread = math.sqrt(1 - self.beta2**t)
        rate, epsilon = lr * spread / (1 - self.beta1**t), self.epsilon * spread
        self._launch(
            _ADAMW, (rate, self.beta1, self.beta2, epsilon, lr * wd), (weight, grad, *state)
        )


@register
class Adamax(_WithArrays):
    """Adam, but dividing by a slowly decaying maximum of the gradient's magnitude."""

    _usual_rate = 0.002

    def __init__(
        self,
        learning_rate: float | None = None,
        beta1: float = 0.9,
        beta2: float = 0.999,
        **kwargs: Any,
    ) -> None:
        super().__init__(learning_rate=learning_rate, **kwargs)
        self.beta1, self.beta2 = beta1, beta2

    @_rule
    def update(self, index: Any, weight: NDArray, grad: NDArray, state: Any) -> None:
        lr, wd, t = self._begin(index)
        grad, (mean, peak) = self._rescaled(grad, wd * weight), state
        _blend(mean, grad, self.beta1)
        peak[:] = nd.maximum(self.beta2 * peak, abs(grad))
        # An element that has had no gradient yet stays where it is, instead of becoming 0 / 0.
        weight -= lr / (1 - self.beta1**t) * mean / (peak + (peak == 0))


def _momentum(limit: float, pace: float, update: int) -> float:
    return limit * (1 - 0.96 ** (update * pace) / 2)


@functools.lru_cache(maxsize=16)
def _momenta(limit: float, pace: float, updates: int) -> float:
    """The product of the momenta so far, until it is too small to matter beside 1."""
    product = 1.0
    for update in range(1, updates + 1):
        if (product := product * _momentum(limit, pace, update)) < 1e-17:
            break
    return product


@register
class Nadam(_WithArrays):
    """Adam with Nesterov's momentum, which rises towards `beta1` at the pace `schedule_decay`."""

    _usual_rate = 0.001

    def __init__(
        self,
        learning_rate: float | None = None,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-8,
        schedule_decay: float = 0.004,
        **kwargs: Any,
    ) -> None:
        super().__init__(learning_rate=learning_rate, **kwargs)
        self.beta1, self.beta2, self.epsilon = beta1, beta2, epsilon
        self.schedule_decay = schedule_decay

    @_rule
    def update(self, index: Any, weight: NDArray, grad: NDArray, state: Any) -> None:
        lr, wd, t = self._begin(index)
        grad, (mean, var) = self._rescaled(grad, wd * weight), state
        now, then = (_momentum(self.beta1, self.schedule_decay, n) for n in (t, t + 1))
        so_far = _momenta(self.beta1, self.schedule_decay, t)
        _blend(mean, grad, self.beta1)
        _blend(var, grad * grad, self.beta2)
        ahead = (1 - now) / (1 - so_far) * grad + then / (1 - so_far * then) * mean
        weight -= lr * ahead / (nd.sqrt(var / (1 - self.beta2**t)) + self.epsilon)


@register
class LAMB(_WithArrays):
    """Adam's direction, with each step's length in proportion to that of the whole weight.

    The weight's length is first held between `lower_bound` and `upper_bound`.
    """

    _usual_rate = 0.001

    def __init__(
        self,
        learning_rate: float | None = None,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-6,
        lower_bound: float | None = None,
        upper_bound: float | None = None,
        bias_correction: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(learning_rate=learning_rate, **kwargs)
        self.beta1, self.beta2, self.epsilon = beta1, beta2, epsilon
        self.lower_bound, self.upper_bound = lower_bound, upper_bound
        self.bias_correction = bias_correction

    @_rule
    def update(self, index: Any, weight: NDArray, grad: NDArray, state: Any) -> None:
        lr, wd, t = self._begin(index)
        grad, (mean, var) = self._rescaled(grad), state
        _blend(mean, grad, self.beta1)
        _blend(var, grad * grad, self.beta2)
        if self.bias_correction:
            mean, var = mean / (1 - self.beta1**t), var / (1 - self.beta2**t)
        direction = mean / (nd.sqrt(var) + self.epsilon) + wd * weight
        wanted = nd.clip(weight.norm(), self.lower_bound or 0, self.upper_bound or math.inf)
        found = direction.norm()
        trust = nd.where((wanted > 0) * (found > 0), wanted / found, nd.ones_like(found))
        weight -= lr * trust * direction


@register
class AdaGrad(Optimizer):
    """Divides the gradient by `sqrt(eps + the sum of all its squares so far)`."""

    def __init__(self, eps: float = 1e-7, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.float_stable_eps = eps

    def create_state(self, index: Any, weight: NDArray) -> Any:
        return zeros_like(weight, 1, lazy=True)[0]

    @_rule
    def update(self, index: Any, weight: NDArray, grad: NDArray, state: Any) -> None:
        lr, wd, _ = self._begin(index)
        if grad.stype == "row_sparse" and not wd:  # the other rows would not change
            self._launch(_SPARSE_ADAGRAD, (lr, self.float_stable_eps, wd), (weight, grad, state))
            return
        grad = self._rescaled(grad)
        state += grad * grad
        weight -= lr * (grad / nd.sqrt(state + self.float_stable_eps) + wd * weight)


@register
class AdaDelta(_WithArrays):
    """Scales the gradient by the size of recent steps over that of recent gradients.

    `rho` is the decay of both. The learning rate, 1 by default, is a factor on the whole step.
    """

    _usual_rate = 1.0

    def __init__(self, rho: float = 0.9, epsilon: float = 1e-5, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.rho, self.epsilon = rho, epsilon

    @_rule
    def update(self, index: Any, weight: NDArray, grad: NDArray, state: Any) -> None:
        lr, wd, _ = self._begin(index)
        grad, (gradients, steps) = self._rescaled(grad), state
        _blend(gradients, grad * grad, self.rho)
        step = grad * nd.sqrt((steps + self.epsilon) / (gradients + self.epsilon))
        _blend(steps, step * step, self.rho)
        weight -= lr * (step + wd * weight)


@register
class RMSProp(Optimizer):
    """Divides the gradient by the root of the running mean of its square, which decays by `gamma1`.

    If `centered`, it divides by the standard deviation instead, and has momentum `gamma2`.
    Weights are held within `clip_weights`.
    """

    _usual_rate = 0.001

    def __init__(
        self,
        learning_rate: float | None = None,
        gamma1: float = 0.9,
        gamma2: float = 0.9,
        epsilon: float = 1e-8,
        centered: bool = False,
        clip_weights: float | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(learning_rate=learning_rate, **kwargs)
        self.gamma1, self.gamma2, self.epsilon = gamma1, gamma2, epsilon
        self.centered, self.clip_weights = centered, clip_weights

    def create_state(self, index: Any, weight: NDArray) -> Any:
        return zeros_like(weight, 3 if self.centered else 1)

    @_only_launches
    def update(self, index: Any, weight: NDArray, grad: NDArray, state: Any) -> None:
        lr, wd, _ = self._begin(index)
        op = _RMSPROP_CENTRED if self.centered else _RMSPROP
        decays = (self.gamma1, self.gamma2) if self.centered else (self.gamma1,)
        scalars = (lr, *decays, self.epsilon, wd)
        self._launch(op, scalars, (weight, grad, *state), self.clip_weights or -1.0)


@register
class Ftrl(_WithArrays):
    """Follow the regularised leader, whose L1 penalty `lamda1` makes weights exactly zero."""

    lazy_update = True  # for a row_sparse weight

    _usual_rate = 0.1

    def __init__(
        self,
        lamda1: float = 0.01,
        learning_rate: float | None = None,
        beta: float = 1,
        **kwargs: Any,
    ) -> None:
        super().__init__(learning_rate=learning_rate, **kwargs)
        self.lamda1, self.beta = lamda1, beta

    @_only_launches
    def update(self, index: Any, weight: NDArray, grad: NDArray, state: Any) -> None:
        lr, wd, _ = self._begin(index)
        if lr:  # the rule divides by it
            self._launch(_FTRL, (lr, self.lamda1, self.beta, wd), (weight, grad, *state))


@register
class FTML(_WithArrays):
    """Follow the moving leader: like Ftrl, but recent gradients count for more."""

    _state_count = 3

    def __init__(
        self, beta1: float = 0.6, beta2: float = 0.999, epsilon: float = 1e-8, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.beta1, self.beta2, self.epsilon = beta1, beta2, epsilon

    @_only_launches
    def update(self, index: Any, weight: NDArray, grad: NDArray, state: Any) -> None:
        lr, wd, t = self._begin(index)
        scalars = (lr, self.beta1, self.beta2, self.epsilon, t, wd)
        if lr:  # the rule divides by it
            self._launch(_FTML, scalars, (weight, grad, *state))
