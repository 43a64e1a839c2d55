"""Learning rates that change as training goes on. Call one with the number of updates so far."""

import bisect
import itertools
import logging
import math
from collections.abc import Sequence

from ._core import ArgumentError


def _require(condition: bool, message: str) -> None:
    if not condition:
        raise ArgumentError(message)


class LRScheduler:
    """A rate for each update. A subclass writes `__call__(num_update)`.

    Over the first `warmup_steps` the rate climbs from `warmup_begin_lr` to `base_lr`, or stays at
    the former if `warmup_mode` is `'constant'`. Left out, `base_lr` is the rate of the optimizer
    that gets the scheduler, and until then 0.01.
    """

    base_lr: float = 0.01  # an instance has its own only once someone has chosen one

    def __init__(
        self,
        base_lr: float | None = None,
        warmup_steps: int = 0,
        warmup_begin_lr: float = 0,
        warmup_mode: str = "linear",
    ) -> None:
        _require(warmup_steps >= 0, "warmup_steps cannot be negative.")
        _require(warmup_mode in ("linear", "constant"), "warmup_mode is 'linear' or 'constant'.")
        self.warmup_steps, self.warmup_mode = warmup_steps, warmup_mode
        self.warmup_begin_lr = warmup_begin_lr
        if base_lr is not None:
            self.base_lr = base_lr
            self._check_warmup()

    def _check_warmup(self) -> None:
        _require(
            self.warmup_begin_lr <= self.base_lr,
            f"warmup_begin_lr={self.warmup_begin_lr:g} cannot be above base_lr={self.base_lr:g}.",
        )

    @property
    def warmup_final_lr(self) -> float:
        """Where the warm-up ends: at `base_lr`, unless this is set."""
        return vars(self).get("_warmup_final_lr", self.base_lr)

    @warmup_final_lr.setter
    def warmup_final_lr(self, rate: float) -> None:
        self._warmup_final_lr = rate

    def get_warmup_lr(self, num_update: int) -> float:
        """The rate at an update before `warmup_steps`."""
        _require(num_update < self.warmup_steps, f"Update {num_update} is past the warm-up.")
        done = num_update / self.warmup_steps if self.warmup_mode == "linear" else 0
        return self.warmup_begin_lr + done * (self.warmup_final_lr - self.warmup_begin_lr)

    def __call__(self, num_update: int) -> float:
        raise NotImplementedError(f"{type(self).__name__} must define __call__(num_update).")


class _Curve(LRScheduler):
    """A rate that follows from the number of the update alone, whatever was asked before."""

    def _after_warmup(self, num_update: int) -> float:
        raise NotImplementedError

    def __call__(self, num_update: int) -> float:
        self._check_warmup()
        if num_update < self.warmup_steps:
            return self.get_warmup_lr(num_update)
        return self._after_warmup(num_update)


class _Stairs(_Curve):
    """Logs each step down."""

    _drops_logged = 0

    def _logged(self, rate: float, drops: int, num_update: int) -> float:
        if drops > self._drops_logged:
            logging.info("From update %d the learning rate is %.5e", num_update, rate)
        self._drops_logged = drops
        return rate


class FactorScheduler(_Stairs):
    """Multiplies the rate by `factor` after every `step` updates, down to `stop_factor_lr`."""

    def __init__(
        self,
        step: int,
        factor: float = 1,
        stop_factor_lr: float = 1e-8,
        base_lr: float | None = None,
        warmup_steps: int = 0,
        warmup_begin_lr: float = 0,
        warmup_mode: str = "linear",
    ) -> None:
        super().__init__(base_lr, warmup_steps, warmup_begin_lr, warmup_mode)
        _require(step >= 1, "step must be at least 1.")
        _require(factor <= 1, "factor cannot be above 1, since it lowers the rate.")
        self.step, self.factor, self.stop_factor_lr = step, factor, stop_factor_lr

    def _after_warmup(self, num_update: int) -> float:
        drops = max(math.ceil(num_update / self.step) - 1, 0)
        rate = max(self.base_lr * self.factor**drops, min(self.stop_factor_lr, self.base_lr))
        return self._logged(rate, drops, num_update)


class MultiFactorScheduler(_Stairs):
    """Multiplies the rate by `factor` after each update listed in `step`."""

    def __init__(
        self,
        step: Sequence[int],
        factor: float = 1,
        base_lr: float | None = None,
        warmup_steps: int = 0,
        warmup_begin_lr: float = 0,
        warmup_mode: str = "linear",
    ) -> None:
        super().__init__(base_lr, warmup_steps, warmup_begin_lr, warmup_mode)
        rising = len(step) > 0 and all(a < b for a, b in itertools.pairwise([0, *step]))
        _require(rising, "step must be a rising list of update numbers, from 1 on.")
        _require(factor <= 1, "factor cannot be above 1, since it lowers the rate.")
        self.step, self.factor = list(step), factor

    def _after_warmup(self, num_update: int) -> float:
        drops = bisect.bisect_left(self.step, num_update)
        return self._logged(self.base_lr * self.factor**drops, drops, num_update)


class _Annealing(_Curve):
    """Falls from `base_lr` to `final_lr`, which it reaches at `max_update`."""

    def _fall(self, max_update: int, final_lr: float) -> None:
        _require(max_update > self.warmup_steps, "max_update must come after the warm-up.")
        self.max_update, self.final_lr = max_update, final_lr

    def _height(self, progress: float) -> float:
        """From 1 down to 0, as `progress` goes from 0 to 1."""
        raise NotImplementedError

    def _after_warmup(self, num_update: int) -> float:
        progress = (num_update - self.warmup_steps) / (self.max_update - self.warmup_steps)
        return self.final_lr + (self.base_lr - self.final_lr) * self._height(min(progress, 1))


class PolyScheduler(_Annealing):
    """Falls to `final_lr` at `max_update`, in proportion to `(1 - progress) ** pwr`."""

    def __init__(
        self,
        max_update: int,
        base_lr: float | None = None,
        pwr: float = 2,
        final_lr: float = 0,
        warmup_steps: int = 0,
        warmup_begin_lr: float = 0,
        warmup_mode: str = "linear",
    ) -> None:
        super().__init__(base_lr, warmup_steps, warmup_begin_lr, warmup_mode)
        self._fall(max_update, final_lr)
        self.power = pwr

    def _height(self, progress: float) -> float:
        return (1 - progress) ** self.power


class CosineScheduler(_Annealing):
    """Falls to `final_lr` at `max_update`, along half a period of a cosine."""

    def __init__(
        self,
        max_update: int,
        base_lr: float | None = None,
        final_lr: float = 0,
        warmup_steps: int = 0,
        warmup_begin_lr: float = 0,
        warmup_mode: str = "linear",
    ) -> None:
        super().__init__(base_lr, warmup_steps, warmup_begin_lr, warmup_mode)
        self._fall(max_update, final_lr)

    def _height(self, progress: float) -> float:
        return (1 + math.cos(math.pi * progress)) / 2
