"""The moments of training at which a handler can be called."""

import math
import re
from typing import Any

from ...._core import ArgumentError
from ...._frontend.warnings import warn
from ....metric import CompositeEvalMetric, EvalMetric

_SCORES = "acc|f1|mcc|pcc|pearson|precision|recall|auc|iou"
_COSTS = "loss|err|entropy|likelihood|perplexity|mae|mse"


class EventHandler:
    """The base of handlers. Those with a lower `priority`, which is 0 if unset, come first."""


class TrainBegin(EventHandler):
    def train_begin(self, estimator: Any, *args: Any, **kwargs: Any) -> Any:
        """Before the first epoch."""


class TrainEnd(EventHandler):
    def train_end(self, estimator: Any, *args: Any, **kwargs: Any) -> Any:
        """After the last epoch."""


class EpochBegin(EventHandler):
    def epoch_begin(self, estimator: Any, *args: Any, **kwargs: Any) -> Any:
        """Before each epoch."""


class EpochEnd(EventHandler):
    def epoch_end(self, estimator: Any, *args: Any, **kwargs: Any) -> Any:
        """After each epoch. Return True to stop training."""


class BatchBegin(EventHandler):
    def batch_begin(self, estimator: Any, *args: Any, **kwargs: Any) -> Any:
        """Before each `batch`."""


class BatchEnd(EventHandler):
    def batch_end(self, estimator: Any, *args: Any, **kwargs: Any) -> Any:
        """After each `batch`, with its `pred`, `label` and `loss`. Return True to end the epoch."""


def metric_list(metrics: Any) -> list[Any]:
    """None, a metric or a list of them, as a list without composites."""
    given = metrics if isinstance(metrics, list | tuple) else [] if metrics is None else [metrics]
    found: list[Any] = []
    for each in given:
        if not isinstance(each, EvalMetric):
            raise ArgumentError(
                f"A metric is an object such as metric.Accuracy(), not {each!r:.40}."
            )
        found += metric_list(each.metrics) if isinstance(each, CompositeEvalMetric) else [each]
    return found


def _is_score(monitor: EvalMetric) -> bool:
    """Whether higher is better."""
    for name in (type(monitor).__name__.lower(), monitor.name.lower()):
        is_score, is_cost = (bool(re.search(words, name)) for words in (_SCORES, _COSTS))
        if is_score != is_cost:
            return is_score
    raise ArgumentError(f"Is a higher `{monitor.name}` better? Pass mode='max', or else 'min'.")


class Record:
    """The best value that a metric has had. `'auto'` goes by its class, or else its name."""

    def __init__(self, monitor: Any, mode: str) -> None:
        if not isinstance(monitor, EvalMetric):
            raise ArgumentError(
                "monitor must be one of an Estimator's train_metrics or val_metrics."
            )
        if mode not in ("auto", "min", "max"):
            raise ArgumentError(f"mode is 'auto', 'min' or 'max', not {mode!r}.")
        self.monitor = monitor
        self.sign = 1 if mode == "max" or (mode == "auto" and _is_score(monitor)) else -1
        self.reset()

    def reset(self, baseline: float | None = None) -> None:
        self.best = -self.sign * math.inf if baseline is None else baseline

    def is_beaten(self, margin: float = 0) -> bool | None:
        """Whether the metric is now better by more than `margin`. None if it has no value."""
        name, value = self.monitor.get()
        if math.isnan(value) and not self.monitor.num_inst:
            warn(f"`{name}` has no value. Monitor one of the Estimator's own metrics.")
            return None
        if is_better := self.sign * (value - self.best) > abs(margin):
            self.best = value
        return bool(is_better)
