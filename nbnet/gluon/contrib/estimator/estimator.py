"""Estimator: a model, its loss and its Trainer, with the loops that train and evaluate them."""

import contextlib
import copy
import logging
import sys
from collections.abc import Sequence
from typing import Any

from .... import metric
from ...._core import ArgumentError
from ...._frontend.warnings import warn
from ....context import Context, current_context
from ...data import DataLoader
from ...loss import Loss, SoftmaxCrossEntropyLoss
from ...parameter._parameter import as_contexts
from ...trainer import Trainer
from . import event_handler as events
from ._events import metric_list
from ._place import Place, batches_after
from .batch_processor import BatchProcessor

__all__ = ["Estimator"]

_LISTENERS = {
    "train_begin": events.TrainBegin,
    "epoch_begin": events.EpochBegin,
    "batch_begin": events.BatchBegin,
    "batch_end": events.BatchEnd,
    "epoch_end": events.EpochEnd,
    "train_end": events.TrainEnd,
}


class Estimator:
    """Trains `net` to lower `loss`. Progress goes to `logger`, which prints it.

    Args:
        train_metrics: by default accuracy, if the loss is softmax cross-entropy, and the loss.
        val_metrics: by default copies of those.
        initializer: for the parameters that have no values yet.
        trainer: by default SGD at a rate of 0.001.
        context: one context, or a list among which each batch is divided.
        val_net, val_loss: what `evaluate` uses in place of `net` and `loss`.
        batch_processor: what is done with each batch.
    """

    logger: Any = None

    def __init__(
        self,
        net: Any,
        loss: Any,
        train_metrics: Any = None,
        val_metrics: Any = None,
        initializer: Any = None,
        trainer: Trainer | None = None,
        context: Any = None,
        val_net: Any = None,
        val_loss: Any = None,
        batch_processor: BatchProcessor | None = None,
    ) -> None:
        self.net, self.val_net = net, net if val_net is None else val_net
        self.loss = _checked("loss", loss, Loss)
        self.val_loss = _checked("val_loss", val_loss or loss, Loss)
        processor = batch_processor or BatchProcessor()
        self.batch_processor = _checked("batch_processor", processor, BatchProcessor)
        contexts = context if isinstance(context, list | tuple) else [context or current_context()]
        self.context = as_contexts([_checked("context", each, Context) for each in contexts])
        self._choose_metrics(metric_list(train_metrics), metric_list(val_metrics))
        self.logger = logging.Logger("Estimator", logging.INFO)
        self.logger.addHandler(logging.StreamHandler(sys.stdout))
        parameters = net.collect_params()
        is_ready = all(each._arrays or each._deferred_init for each in parameters.values())
        if initializer is not None or not is_ready:
            parameters.initialize(initializer, self.context)
        if trainer is None:
            warn("No trainer specified, so the Estimator uses SGD at a rate of 0.001.")
            trainer = Trainer(net.collect_params(), "sgd", {"learning_rate": 0.001})
        self.trainer = _checked("trainer", trainer, Trainer)
        self.max_epoch: int | None = None
        self.max_batch: int | None = None
        self.batch_axis = 0
        self._place, self._epoch_length = Place(), 0

    def _choose_metrics(self, training: list[Any], validation: list[Any]) -> None:
        if not training:
            loss = self.loss
            training = [metric.Loss(loss.name.rstrip("0123456789"))]
            if isinstance(loss, SoftmaxCrossEntropyLoss) and loss._sparse_label:
                training.insert(0, metric.Accuracy(loss._axis, ignore_label=loss._ignore_label))
        self._train_metrics, self._val_metrics = training, validation or copy.deepcopy(training)
        for role, metrics in (("training", training), ("validation", self._val_metrics)):
            for each in metrics:
                each.name = (
                    f"{role} {each.name.removeprefix('training ').removeprefix('validation ')}"
                )

    @property
    def train_metrics(self) -> list[Any]:
        return self._train_metrics

    @property
    def val_metrics(self) -> list[Any]:
        return self._val_metrics

    def fit(
        self,
        train_data: DataLoader,
        val_data: DataLoader | None = None,
        epochs: int | None = None,
        event_handlers: Any = None,
        batches: int | None = None,
        batch_axis: int = 0,
    ) -> None:
        """Train for `epochs`, or for `batches`. `val_data` is evaluated after each epoch.

        Handlers that step, measure, validate, log and stop are added, unless they are among
        `event_handlers`.
        """
        _checked("train_data", train_data, DataLoader)
        if bool(epochs) == bool(batches) or (epochs or batches or 0) < 0:
            raise ArgumentError("fit needs a positive number of either epochs or batches.")
        self.max_epoch, self.max_batch, self.batch_axis = epochs, batches, batch_axis
        handlers = self._prepare_default_handlers(val_data, event_handlers)
        self._place, self._epoch_length, self._train_data = Place(), 0, train_data
        with contextlib.suppress(TypeError):  # a sampler need not have a length
            self._epoch_length = len(train_data)
        self._announce(handlers, "train_begin")
        while not self._train_epoch(handlers, train_data):
            pass
        self._announce(handlers, "train_end")

    def evaluate(
        self, val_data: DataLoader, batch_axis: int = 0, event_handlers: Any = None
    ) -> None:
        """Set `val_metrics` from one pass over `val_data`."""
        _checked("val_data", val_data, DataLoader)
        measuring = events.MetricHandler(self.val_metrics)
        handlers = _with_defaults(
            event_handlers, [measuring, events.LoggingHandler("epoch", self.val_metrics)]
        )
        self._announce(handlers, "epoch_begin")
        batch = None
        for batch in val_data:
            if self._process(handlers, batch, self.batch_processor.evaluate_batch, batch_axis):
                break
        if batch is None:
            raise ArgumentError("The DataLoader gives no batches.")
        self._announce(handlers, "epoch_end")

    def _prepare_default_handlers(self, val_data: Any, event_handlers: Any) -> list[Any]:
        validating = [] if val_data is None else [events.ValidationHandler(val_data, self.evaluate)]
        handlers = _with_defaults(
            event_handlers,
            [
                events.StoppingHandler(self.max_epoch, self.max_batch),
                events.GradientUpdateHandler(),
                events.MetricHandler(self.train_metrics),
                *validating,
                events.LoggingHandler(metrics=self.train_metrics),
            ],
        )
        ours = self.train_metrics + self.val_metrics
        measured = [m for h in handlers if isinstance(h, events.MetricHandler) for m in h.metrics]
        for handler in handlers:
            for each in [getattr(handler, "monitor", None), *getattr(handler, "metrics", ())]:
                if isinstance(each, metric.EvalMetric) and each not in ours + measured:
                    raise ArgumentError(
                        f"Nothing updates the metric `{each.name}` of {type(handler).__name__}. "
                        "Give it one of the Estimator's train_metrics or val_metrics."
                    )
        if not any(map(_may_validate, handlers)):
            for handler in handlers:
                if getattr(handler, "monitor", None) in self.val_metrics:
                    raise ArgumentError(
                        f"Nothing updates `{handler.monitor.name}`. Give fit val_data."
                    )
        return handlers

    def _announce(self, handlers: Sequence[Any], event: str, **facts: Any) -> bool:
        """Call every handler of `event`, and return whether any wants to stop."""
        listeners = [each for each in handlers if isinstance(each, _LISTENERS[event])]
        answers = [getattr(each, event)(self, **facts) for each in listeners]
        return any(answers)

    def _train_epoch(self, handlers: Sequence[Any], data: DataLoader) -> bool:
        self._announce(handlers, "epoch_begin")
        is_cut_short = False
        for place, batch in batches_after(self._place, data):
            self._place = place
            if self._process(handlers, batch, self.batch_processor.fit_batch, self.batch_axis):
                is_cut_short = any(getattr(each, "stop_training", False) for each in handlers)
                break
        if not self._place.batches:
            raise ArgumentError("The DataLoader gives no batches.")
        if not is_cut_short:
            self._place = Place()
        stops = self._announce(handlers, "epoch_end")
        self._place = Place()
        return stops

    def _process(self, handlers: Sequence[Any], batch: Any, step: Any, axis: int) -> bool:
        self._announce(handlers, "batch_begin", batch=batch)
        _, label, pred, loss = step(self, batch, axis)
        return self._announce(handlers, "batch_end", batch=batch, pred=pred, label=label, loss=loss)


def _may_validate(handler: Any) -> bool:
    is_built_in = type(handler).__module__.startswith(__package__)
    return isinstance(handler, events.ValidationHandler) or not is_built_in


def _checked(name: str, value: Any, kind: type) -> Any:
    if not isinstance(value, kind):
        raise ArgumentError(f"{name} must be a {kind.__name__}, not {type(value).__name__}.")
    return value


def _with_defaults(given: Any, defaults: Sequence[Any]) -> list[Any]:
    handlers = list(given) if isinstance(given, list | tuple) else [given] if given else []
    for each in handlers:
        _checked("Each of event_handlers", each, events.EventHandler)
    handlers += [each for each in defaults if not any(isinstance(x, type(each)) for x in handlers)]
    # Stopping comes after its equals, since a checkpoint may change how much is left to do.
    return sorted(
        handlers,
        key=lambda each: (getattr(each, "priority", 0), isinstance(each, events.StoppingHandler)),
    )
