"""Callbacks for `Module.fit`. They report through `logging`, at level INFO.

The lines have MXNet's layout, which scripts that plot training logs rely on.
"""

import logging
import math
import time
from collections.abc import Callable
from typing import Any

from .model import BatchEndParam, save_checkpoint

__all__ = [
    "LogValidationMetricsCallback",
    "ProgressBar",
    "Speedometer",
    "do_checkpoint",
    "log_train_metric",
    "module_checkpoint",
]


def _ends_period(epoch: int, period: int) -> bool:
    return (epoch + 1) % max(int(period), 1) == 0


def _scores(param: BatchEndParam) -> list[tuple[str, Any]]:
    return [] if param.eval_metric is None else param.eval_metric.get_name_value()


def do_checkpoint(prefix: Any, period: int = 1) -> Callable[..., None]:
    """An `epoch_end_callback` that saves a checkpoint, numbered by the epochs done."""

    def save(epoch: int, symbol: Any, arg_params: Any, aux_params: Any) -> None:
        if _ends_period(epoch, period):
            save_checkpoint(prefix, epoch + 1, symbol, arg_params, aux_params)

    return save


def module_checkpoint(
    mod: Any, prefix: Any, period: int = 1, save_optimizer_states: bool = False
) -> Callable[..., None]:
    """As `do_checkpoint`, through `mod.save_checkpoint`, which can save the optimizer too."""

    def save(epoch: int, *_: Any) -> None:
        if _ends_period(epoch, period):
            mod.save_checkpoint(prefix, epoch + 1, save_optimizer_states=save_optimizer_states)

    return save


def log_train_metric(period: int, auto_reset: bool = False) -> Callable[[BatchEndParam], None]:
    """A `batch_end_callback` that logs the metric, and with `auto_reset` starts it afresh."""

    def log(param: BatchEndParam) -> None:
        if param.nbatch % period == 0 and param.eval_metric is not None:
            for name, value in _scores(param):
                logging.info("Iter[%d] Batch[%d] Train-%s=%f", *param[:2], name, value)
            if auto_reset:
                param.eval_metric.reset_local()

    return log


class Speedometer:
    """A `batch_end_callback` that logs the speed and the metric every `frequent` batches.

    With `auto_reset`, the metric is that of the batches since the last line.
    """

    def __init__(self, batch_size: int, frequent: int = 50, auto_reset: bool = True) -> None:
        self.batch_size, self.frequent, self.auto_reset = batch_size, frequent, auto_reset
        self._latest: float = math.inf  # the number of the last batch seen
        self._since = (0, 0.0)  # the batch and the time that the next line counts from

    def __call__(self, param: BatchEndParam) -> None:
        is_new_epoch, self._latest = param.nbatch <= self._latest, param.nbatch
        if not is_new_epoch and param.nbatch % self.frequent:
            return
        (first, then), now = self._since, time.perf_counter()
        self._since = (param.nbatch, now)
        if is_new_epoch:
            return
        speed = (param.nbatch - first) * self.batch_size / (now - then) if now > then else math.inf
        if param.eval_metric is None:
            where = f"Iter[{param.epoch}] Batch [{param.nbatch}]"
        else:
            where = f"Epoch[{param.epoch}] Batch [{first if self.auto_reset else 0}-{param.nbatch}]"
        scores = "".join(f"\t{name}={value:f}" for name, value in _scores(param))
        logging.info("%s\tSpeed: %.2f samples/sec%s", where, speed, scores)
        if self.auto_reset and param.eval_metric is not None:
            param.eval_metric.reset_local()


class ProgressBar:
    """A `batch_end_callback` that logs a bar of `length` characters, for `total` batches."""

    def __init__(self, total: int, length: int = 80) -> None:
        self.total, self.bar_len = total, length

    def __call__(self, param: BatchEndParam) -> None:
        done = param.nbatch / self.total
        bar = ("=" * round(done * self.bar_len)).ljust(self.bar_len, "-")
        logging.info("[%s] %d%%\r", bar, math.ceil(100 * done))


class LogValidationMetricsCallback:
    """An `eval_end_callback` that logs the metric."""

    def __call__(self, param: BatchEndParam) -> None:
        for name, value in _scores(param):
            logging.info("Epoch[%d] Validation-%s=%f", param.epoch, name, value)
