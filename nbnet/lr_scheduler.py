"""Learning rates that change as training goes on. Call one with the number of updates so far."""

import itertools
import logging
import math
from collections.abc import Sequence

from ._core.ir.errors import ArgumentError


def _require(condition: bool, message: str) -> None:
    if not condition:
        raise ArgumentError(message)


class LRScheduler:
    """A rate for each update. A subclass writes `__call__(num_update)`.

    Over the first `warmup_steps` the rate climbs from `warmup_begin_lr` to `base_lr`, or stays at
    the former if `warmup_mode` is `'constant'`. An optimizer that has a `learning_rate` puts it
    in `base_lr`, but the warm-up, PolyScheduler and CosineScheduler keep the one given here.
    """

    def __init__(
        self,
        base_lr: float = 0.01,
        warmup_steps: int = 0,
        warmup_begin_lr: float = 0,
        warmup_mode: str = "linear",
    ) -> None:
        _require(warmup_steps >= 0, "warmup_steps cannot be negative.")
        _require(warmup_begin_lr <= base_lr, "warmup_begin_lr cannot be above base_lr.")
        _require(warmup_mode in ("linear", "constant"), "warmup_mode is 'linear' or 'constant'.")
        self.base_lr = self.warmup_final_lr = base_lr
        self.warmup_steps, self.warmup_mode = warmup_steps, warmup_mode
        self.warmup_begin_lr = warmup_begin_lr

    def get_warmup_lr(self, num_update: int) -> float:
        """The rate at an update before `warmup_steps`."""
        _require(num_update < self.warmup_steps, f"Update {num_update} is past the warm-up.")
        done = num_update / self.warmup_steps if self.warmup_mode == "linear" else 0
        return self.warmup_begin_lr + done * (self.warmup_final_lr - self.warmup_begin_lr)

    def __call__(self, num_update: int) -> float:
        raise NotImplementedError(f"{type(self).__name__} must define __call__(num_update).")

    def _drop_to(self, rate: float, num_update: int) -> None:
        if rate != self.base_lr:
            logging.info("From update %d the learning rate is %.5e", num_update, rate)
        self.base_lr = rate


class FactorScheduler(LRScheduler):
    """Multiplies the rate by `factor` after every `step` updates, down to `stop_factor_lr`.

    It only moves forwards: asking about an earlier update gives the latest rate.
    """

    def __init__(
        self,
        step: int,
        factor: float = 1,
        stop_factor_lr: float = 1e-8,
        base_lr: float = 0.01,
        warmup_steps: int = 0,
        warmup_begin_lr: float = 0,
        warmup_mode: str = "linear",
    ) -> None:
        super().__init__(base_lr, warmup_steps, warmup_begin_lr, warmup_mode)
        _require(step >= 1, "step must be at least 1.")
        _require(factor <= 1, "factor cannot be above 1, since it lowers the rate.")
        self.step, self.factor, self.stop_factor_lr = step, factor, stop_factor_lr
        self.count = 0  # the updates that earlier rates have covered

    def __call__(self, num_update: int) -> float:
        if num_update < self.warmup_steps:
            return self.get_warmup_lr(num_update)
        if (drops := math.ceil((num_update - self.count) / self.step) - 1) > 0:
            self.count += drops * self.step
            self._drop_to(max(self.base_lr * self.factor**drops, self.stop_factor_lr), num_update)
        return self.base_lr


class MultiFactorScheduler(LRScheduler):
    """Multiplies the rate by `factor` after each update listed in `step`, and never goes back."""

    def __init__(
        self,
        step: Sequence[int],
        factor: float = 1,
        base_lr: float = 0.01,
        warmup_steps: int = 0,
        warmup_begin_lr: float = 0,
        warmup_mode: str = "linear",
    ) -> None:
        super().__init__(base_lr, warmup_steps, warmup_begin_lr, warmup_mode)
        rising = len(step) > 0 and all(a < b for a, b in itertools.pairwise([0, *step]))
        _require(rising, "step must be a rising list of update numbers, from 1 on.")
        _require(factor <= 1, "factor cannot be above 1, since it lowers the rate.")
        self.step, self.factor = list(step), factor
        self.cur_step_ind = 0  # how many of them have passed

    def __call__(self, num_update: int) -> float:
        if num_update < self.warmup_steps:
            return self.get_warmup_lr(num_update)
        if drops := sum(num_update > each for each in self.step[self.cur_step_ind :]):
            self.cur_step_ind += drops
            self._drop_to(self.base_lr * self.factor**drops, num_update)
        return self.base_lr


class _Annealing(LRScheduler):
    """Falls from the rate that it was made with to `final_lr`, which it reaches at `max_update`."""

    def _fall(self, max_update: int, final_lr: float) -> None:
        _require(max_update > self.warmup_steps, "max_update must come after the warm-up.")
        self.max_update, self.final_lr, self.base_lr_orig = max_update, final_lr, self.base_lr

    def _height(self, progress: float) -> float:
        """From 1 down to 0, as `progress` goes from 0 to 1."""
        raise NotImplementedError

    def __call__(self, num_update: int) -> float:
        if num_update < self.warmup_steps:
            return self.get_warmup_lr(num_update)
        progress = (num_update - self.warmup_steps) / (self.max_update - self.warmup_steps)
        span = self.base_lr_orig - self.final_lr
        self.base_lr = self.final_lr + span * self._height(min(progress, 1))
        return self.base_lr


class PolyScheduler(_Annealing):
    """Falls to `final_lr` at `max_update`, in proportion to `(1 - progress) ** pwr`."""

    def __init__(
        self,
        max_update: int,
        base_lr: float = 0.01,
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
        base_lr: float = 0.01,
        final_lr: float = 0,
        warmup_steps: int = 0,
        warmup_begin_lr: float = 0,
        warmup_mode: str = "linear",
    ) -> None:
        super().__init__(base_lr, warmup_steps, warmup_begin_lr, warmup_mode)
        self._fall(max_update, final_lr)

    def _height(self, progress: float) -> float:
        return (1 + math.cos(math.pi * progress)) / 2
