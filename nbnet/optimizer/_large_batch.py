"""SGD for very large batches, in which each weight or each stage of training has its own rate."""

import math
from typing import Any, ClassVar

from .._core import ArgumentError
from ..ndarray import NDArray
from ._base import _rule, register
from ._descent import SGD

_WARMUP_POWERS = {"linear": 1, "power2": 2, "sqrt": 0.5, "lars": None}


def _length(array: NDArray) -> float:
    return float(array.astype("float64").norm())


@register
class LARS(SGD):
    """SGD whose rate is scaled, for each weight, by `eta * |w| / (|g| + wd * |w| + eps)`.

    Names that end in gamma, beta or bias are not scaled, and only those that end in `_weight`
    decay. With `momentum_correction`, the momentum follows changes of the rate.
    """

    _decaying: ClassVar[tuple[str, ...]] = ("_weight",)
    _PROGRESS = (*SGD._PROGRESS, "_rates")

    def __init__(
        self,
        momentum: float = 0.0,
        lazy_update: bool = True,
        eta: float = 0.001,
        eps: float = 0,
        momentum_correction: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(momentum, lazy_update, **kwargs)
        self.eta, self.eps, self.momentum_correction = eta, eps, momentum_correction

    def _start_counting(self) -> None:
        super()._start_counting()
        self._rates: dict[int, float] = {}  # of this update and the one before, by number

    @_rule
    def update(self, index: Any, weight: NDArray, grad: NDArray, state: Any) -> None:
        lr, wd, t = self._begin(index)
        self._rates = {t - 1: self._rates.get(t - 1, 0.0), t: self.learning_rate}
        momentum = self.momentum
        if self.momentum_correction and self._rates[t - 1]:
            momentum *= self._rates[t] / self._rates[t - 1]
        if not self._name_of(index).endswith(("gamma", "beta", "bias")):
            size, pull = _length(weight), _length(grad) * abs(self.rescale_grad)
            lr *= self.eta * size / (pull + wd * size + self.eps) if size and pull else 1
        self._descend(weight, grad, state, lr, wd, momentum)


@register
class LBSGD(SGD):
    """SGD that steps once for every `batch_scale` gradients, with their mean.

    Over `warmup_epochs` of `updates_per_epoch` gradients the rate grows to `batch_scale` times its
    value, as `warmup_strategy` says: `'linear'`, `'power2'` or `'sqrt'`. With `'lars'` it is
    instead scaled by the length of each weight over that of its gradient.
    """

    _PROGRESS = (*SGD._PROGRESS, "_sums")

    def __init__(
        self,
        momentum: float = 0.0,
        multi_precision: bool = True,
        warmup_strategy: str = "linear",
        warmup_epochs: int = 5,
        batch_scale: int = 1,
        updates_per_epoch: int = 32,
        begin_epoch: int = 0,
        num_epochs: int = 60,
        **kwargs: Any,
    ) -> None:
        if warmup_strategy not in _WARMUP_POWERS:
            raise ArgumentError(f"warmup_strategy is one of {list(_WARMUP_POWERS)}.")
        super().__init__(momentum, multi_precision=multi_precision, **kwargs)
        self.warmup_strategy, self.warmup_epochs = warmup_strategy, warmup_epochs
        self.batch_scale, self.updates_per_epoch = batch_scale, updates_per_epoch
        self.init_updates, self.num_epochs = begin_epoch * updates_per_epoch, num_epochs

    def _start_counting(self) -> None:
        super()._start_counting()
        self._sums: dict[Any, NDArray] = {}  # of the gradients since the last step

    @_rule
    def update(self, index: Any, weight: NDArray, grad: NDArray, state: Any) -> None:
        lr, wd, t = self._begin(index)
        key, seen = (index, str(weight.context)), self.init_updates + t - self.begin_num_update
        total = self._sums.pop(key) + grad if key in self._sums else grad.copy()
        if seen % self.batch_scale:
            self._sums[key] = total
            return
        grad, power = total / self.batch_scale, _WARMUP_POWERS[self.warmup_strategy]
        if power is None:
            size, pull = _length(weight) ** 2, _length(grad) ** 2
            lr *= min(max(math.sqrt(size / (pull + wd * size + 1e-18)), 0.01), 100)
        else:
            done = min(seen / max(self.warmup_epochs * self.updates_per_epoch, 1), 1)
            lr *= 1 + (self.batch_scale - 1) * done**power
        self._descend(weight, grad, state, lr, wd, self.momentum)

    @staticmethod
    def _paired(master: Any, state: Any) -> tuple[Any, Any]:
        return master, state
