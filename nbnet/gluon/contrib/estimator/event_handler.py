"""Handlers: what an Estimator calls as training goes on."""

import math
import time
from collections.abc import Callable
from typing import Any

from ...._core import ArgumentError
from ....metric import Loss
from ._checkpoints import CheckpointHandler
from ._events import (
    BatchBegin,
    BatchEnd,
    EpochBegin,
    EpochEnd,
    EventHandler,
    Record,
    TrainBegin,
    TrainEnd,
    metric_list,
)

__all__ = [
    "BatchBegin",
    "BatchEnd",
    "CheckpointHandler",
    "EarlyStoppingHandler",
    "EpochBegin",
    "EpochEnd",
    "EventHandler",
    "GradientUpdateHandler",
    "LoggingHandler",
    "MetricHandler",
    "StoppingHandler",
    "TrainBegin",
    "TrainEnd",
    "ValidationHandler",
]


class GradientUpdateHandler(BatchEnd):
    """Steps the Trainer after each batch."""

    def __init__(self, priority: float = -2000) -> None:
        self.priority = priority

    def batch_end(self, estimator: Any, *args: Any, **kwargs: Any) -> None:
        losses = kwargs["loss"] if isinstance(kwargs["loss"], list) else [kwargs["loss"]]
        estimator.trainer.step(sum(each.shape[0] for each in losses))


class MetricHandler(EpochBegin, BatchEnd):
    """Updates `metrics` after each batch, and resets them before each epoch."""

    def __init__(self, metrics: Any, priority: float = -1000) -> None:
        self.metrics, self.priority = metric_list(metrics), priority

    def epoch_begin(self, estimator: Any, *args: Any, **kwargs: Any) -> None:
        for metric in self.metrics:
            metric.reset()

    def batch_end(self, estimator: Any, *args: Any, **kwargs: Any) -> None:
        for metric in self.metrics:
            metric.update(kwargs["label"], kwargs["loss" if isinstance(metric, Loss) else "pred"])


class _Counting(TrainBegin, BatchEnd, EpochEnd):
    current_batch = current_epoch = 0

    def train_begin(self, estimator: Any, *args: Any, **kwargs: Any) -> None:
        self.current_batch = self.current_epoch = 0


class StoppingHandler(_Counting):
    """Stops after `max_epoch` epochs or `max_batch` batches. `fit` sets those."""

    def __init__(self, max_epoch: int | None = None, max_batch: int | None = None) -> None:
        self.max_epoch, self.max_batch, self.stop_training = max_epoch, max_batch, False

    def train_begin(self, estimator: Any, *args: Any, **kwargs: Any) -> None:
        super().train_begin(estimator)
        self.max_epoch, self.max_batch = estimator.max_epoch, estimator.max_batch
        self.stop_training = False

    def batch_end(self, estimator: Any, *args: Any, **kwargs: Any) -> bool:
        self.current_batch += 1
        self.stop_training |= self.current_batch == self.max_batch
        return self.stop_training

    def epoch_end(self, estimator: Any, *args: Any, **kwargs: Any) -> bool:
        self.current_epoch += 1
        self.stop_training |= self.current_epoch == self.max_epoch
        return self.stop_training


class ValidationHandler(_Counting):
    """Calls `eval_fn`, usually the Estimator's `evaluate`, every so many epochs or batches."""

    def __init__(
        self,
        val_data: Any,
        eval_fn: Callable[..., Any],
        epoch_period: int | None = 1,
        batch_period: int | None = None,
        priority: float = -1000,
        event_handlers: Any = None,
    ) -> None:
        self.val_data, self.eval_fn, self.event_handlers = val_data, eval_fn, event_handlers
        self.epoch_period, self.batch_period, self.priority = epoch_period, batch_period, priority

    def batch_end(self, estimator: Any, *args: Any, **kwargs: Any) -> None:
        self.current_batch += 1
        self._validate(estimator, self.current_batch, self.batch_period)

    def epoch_end(self, estimator: Any, *args: Any, **kwargs: Any) -> None:
        self.current_epoch += 1
        self._validate(estimator, self.current_epoch, self.epoch_period)

    def _validate(self, estimator: Any, count: int, period: int | None) -> None:
        if period and count % period == 0:
            options = {"batch_axis": estimator.batch_axis, "event_handlers": self.event_handlers}
            self.eval_fn(val_data=self.val_data, **options)


class LoggingHandler(TrainBegin, TrainEnd, EpochBegin, EpochEnd, BatchBegin, BatchEnd):
    """Logs `metrics` after each epoch, and every `log_interval` batches if that is a number."""

    def __init__(
        self, log_interval: int | str = "epoch", metrics: Any = None, priority: float = math.inf
    ) -> None:
        if log_interval != "epoch" and not (isinstance(log_interval, int) and log_interval > 0):
            raise ArgumentError(f"log_interval is 'epoch' or a count, not {log_interval!r}.")
        self.log_interval, self.metrics, self.priority = (
            log_interval,
            metric_list(metrics),
            priority,
        )
        self.current_epoch = self.batch_index = self.processed_samples = 0
        self._began = self._epoch_began = self._batch_began = self._in_batches = 0.0

    def _scores(self) -> str:
        pairs = (pair for metric in self.metrics for pair in metric.get_name_value())
        return ", ".join(f"{name}: {value:.4f}" for name, value in pairs)

    def train_begin(self, estimator: Any, *args: Any, **kwargs: Any) -> None:
        self.current_epoch = self.batch_index = self.processed_samples = 0
        self._began, self._in_batches = time.perf_counter(), 0.0
        trainer, epochs = estimator.trainer, estimator.max_epoch
        estimator.logger.info(
            "Training for %s with %s at a rate of %g",
            f"{epochs} epochs" if epochs else f"{estimator.max_batch} batches",
            *(type(trainer.optimizer).__name__, trainer.learning_rate),
        )

    def train_end(self, estimator: Any, *args: Any, **kwargs: Any) -> None:
        seconds = time.perf_counter() - self._began
        estimator.logger.info("Trained in %.1fs. %s", seconds, self._scores())

    def epoch_begin(self, estimator: Any, *args: Any, **kwargs: Any) -> None:
        self._epoch_began, self.batch_index = time.perf_counter(), 0

    def epoch_end(self, estimator: Any, *args: Any, **kwargs: Any) -> None:
        seconds, epoch = time.perf_counter() - self._epoch_began, self.current_epoch
        estimator.logger.info("[Epoch %d] Finished in %.3fs, %s", epoch, seconds, self._scores())
        self.current_epoch += 1

    def batch_begin(self, estimator: Any, *args: Any, **kwargs: Any) -> None:
        self._batch_began = time.perf_counter()

    def batch_end(self, estimator: Any, *args: Any, **kwargs: Any) -> None:
        if isinstance(self.log_interval, int):
            self._in_batches += time.perf_counter() - self._batch_began
            self.processed_samples += kwargs["batch"][0].shape[estimator.batch_axis]
            if self.batch_index % self.log_interval == 0:
                estimator.logger.info(
                    "[Epoch %d][Batch %d][Samples %d] time/interval: %.3fs %s",
                    *(self.current_epoch, self.batch_index, self.processed_samples),
                    *(self._in_batches, self._scores()),
                )
                self._in_batches = 0.0
        self.batch_index += 1


class EarlyStoppingHandler(TrainBegin, EpochEnd, TrainEnd):
    """Stops once the metric `monitor` has gone `patience` epochs without a new best.

    A best must beat the last one, or at first `baseline`, by more than `min_delta`. `mode` says
    whether that is a higher value (`'max'`) or a lower (`'min'`).
    """

    def __init__(
        self,
        monitor: Any,
        min_delta: float = 0,
        patience: int = 0,
        mode: str = "auto",
        baseline: float | None = None,
    ) -> None:
        self._record, self.monitor = Record(monitor, mode), monitor
        self.min_delta, self.patience, self.baseline = min_delta, patience, baseline
        self.train_begin(None)

    @property
    def best(self) -> float:
        return self._record.best

    def train_begin(self, estimator: Any, *args: Any, **kwargs: Any) -> None:
        self.wait = self.stopped_epoch = self.current_epoch = 0
        self.stop_training = False
        self._record.reset(self.baseline)

    def epoch_end(self, estimator: Any, *args: Any, **kwargs: Any) -> bool:
        if (is_better := self._record.is_beaten(self.min_delta)) is not None:
            self.wait = 0 if is_better else self.wait + 1
            if self.wait >= max(self.patience, 1):
                self.stopped_epoch, self.stop_training = self.current_epoch, True
        self.current_epoch += 1
        return self.stop_training

    def train_end(self, estimator: Any, *args: Any, **kwargs: Any) -> None:
        if self.stop_training:
            message = "Stopped after epoch %d, since %s no longer improves."
            estimator.logger.info(message, self.stopped_epoch, self.monitor.name)
