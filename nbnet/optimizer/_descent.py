"""Gradient descent and its close relatives, which use one rate for all elements."""

import math
from typing import Any

from .. import ndarray as nd
from .._core import make
from ..ndarray import NDArray
from ._base import (
    Optimizer,
    _only_launches,
    _rule,
    lazy_and_not,
    register,
    state_type,
    zeros_like,
)

_SGD, _SGD_MOMENTUM = lazy_and_not("sgd_update"), lazy_and_not("sgd_mom_update")
_NESTEROV = dict.fromkeys((False, True), make("nag_mom_update", lr=0))
_SIGN, _SIGN_MOMENTUM = make("signsgd_update", lr=0), make("signum_update", lr=0)


@register
class SGD(Optimizer):
    """Stochastic gradient descent.

    Each step is `momentum * last_step - learning_rate * (grad + wd * weight)`. With `lazy_update`,
    the rows that a row_sparse gradient leaves out get neither decay nor momentum.
    """

    _with_momentum = _SGD_MOMENTUM

    def __init__(self, momentum: float = 0.0, lazy_update: bool = True, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.momentum, self.lazy_update = momentum, lazy_update

    def create_state(self, index: Any, weight: NDArray) -> Any:
        return zeros_like(weight, 1, self.lazy_update)[0] if self.momentum else None

    @_only_launches
    def update(self, index: Any, weight: NDArray, grad: NDArray, state: Any) -> None:
        lr, wd, _ = self._begin(index)
        self._descend(weight, grad, state, lr, wd, self.momentum)

    def _descend(
        self, weight: NDArray, grad: NDArray, state: Any, lr: float, wd: float, momentum: float
    ) -> None:
        lazy = bool(self.lazy_update)
        if state is None:
            self._launch(_SGD[lazy], (lr, wd), (weight, grad))
        else:
            self._launch(self._with_momentum[lazy], (lr, momentum, wd), (weight, grad, state))

    @staticmethod
    def _paired(master: Any, state: Any) -> tuple[Any, Any]:
        return state, master


@register
class ccSGD(SGD):  # noqa: N801
    """An older name of SGD."""


@register
class NAG(SGD):
    """SGD with Nesterov's momentum, which looks one step ahead."""

    _with_momentum = _NESTEROV

    def __init__(self, momentum: float = 0.0, **kwargs: Any) -> None:
        super().__init__(momentum, **kwargs)

    def create_state(self, index: Any, weight: NDArray) -> Any:
        return zeros_like(weight, 1)[0] if self.momentum else None


@register
class Signum(Optimizer):
    """Moves each element by the rate, against the sign of its running mean gradient.

    `wd_lh` is weight decay that is applied directly, rather than through that mean.
    """

    def __init__(
        self,
        learning_rate: float | None = None,
        momentum: float = 0.9,
        wd_lh: float = 0.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(learning_rate=learning_rate, **kwargs)
        self.momentum, self.wd_lh = momentum, wd_lh

    def create_state(self, index: Any, weight: NDArray) -> Any:
        return zeros_like(weight, 1)[0] if self.momentum else None

    @_only_launches
    def update(self, index: Any, weight: NDArray, grad: NDArray, state: Any) -> None:
        lr, wd, _ = self._begin(index)
        if state is None:
            self._launch(_SIGN, (lr, wd + self.wd_lh), (weight, grad))
        else:
            self._launch(_SIGN_MOMENTUM, (lr, self.momentum, wd), (weight, grad, state), self.wd_lh)


@register
class SGLD(Optimizer):
    """Langevin dynamics: half a step of descent, plus normal noise whose variance is the rate."""

    @_rule
    def update(self, index: Any, weight: NDArray, grad: NDArray, state: Any) -> None:
        lr, wd, _ = self._begin(index)
        noise = nd.random.normal(0, math.sqrt(lr), weight.shape, weight.dtype, weight.context)
        weight += noise - lr / 2 * (self._rescaled(grad) + wd * weight)


@register
class DCASGD(Optimizer):
    """SGD that corrects for a gradient being one update old, with strength `lamda`."""

    def __init__(self, momentum: float = 0.0, lamda: float = 0.04, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.momentum, self.lamda = momentum, lamda

    def create_state(self, index: Any, weight: NDArray) -> Any:
        return zeros_like(weight, 1)[0] if self.momentum else None, weight.astype(
            state_type(weight)
        )

    @_rule
    def update(self, index: Any, weight: NDArray, grad: NDArray, state: Any) -> None:
        lr, wd, _ = self._begin(index)
        last_step, earlier = state
        grad = self._rescaled(grad)
        step = -lr * (grad + wd * weight + self.lamda * grad * grad * (weight - earlier))
        if last_step is not None:
            step = last_step[:] = self.momentum * last_step + step
        earlier[:] = weight
        weight += step


@register
class Test(Optimizer):
    """Adds the rescaled gradient to the weight, which makes results easy to check by hand."""

    __test__ = False  # for pytest, which goes by the name

    def create_state(self, index: Any, weight: NDArray) -> Any:
        return zeros_like(weight, 1)[0]

    @_rule
    def update(self, index: Any, weight: NDArray, grad: NDArray, state: Any) -> None:
        weight += grad * self.rescale_grad
        state[:] = weight
