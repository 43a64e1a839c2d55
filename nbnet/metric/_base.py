"""EvalMetric, the ways of combining and making metrics, and what the built-in ones share."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from .. import registry
from .._core import ArgumentError, ShapeError
from .._core.operators import pairs_up
from ..ndarray import NDArray

Names = Sequence[str] | None

_SPOILED = "updates in which a prediction was NaN"


def as_list(value: Any) -> list[Any]:
    return [value] if isinstance(value, NDArray | np.ndarray) else list(value)


def check_label_shapes(labels: Any, preds: Any, wrap: bool = False, shape: bool = False) -> Any:
    """Check that the two have one length, or one `shape`. `wrap` puts a lone array in a list."""
    sizes = (labels.shape, preds.shape) if shape else (len(labels), len(preds))
    if sizes[0] != sizes[1]:
        raise ShapeError("The labels ({}) and the predictions ({}) do not pair up.".format(*sizes))
    return (as_list(labels), as_list(preds)) if wrap else (labels, preds)


class EvalMetric:
    """A running mean. A subclass writes `update`, which adds to `sum_metric` and `num_inst`.

    `output_names` and `label_names` choose among a Module's outputs and labels.

    Built-in metrics also keep a global total, which `reset_local` leaves alone. A subclass that
    adds to `global_sum_metric` and `global_num_inst` too says so with `has_global_stats=True`.
    """

    def __init__(
        self, name: Any, output_names: Names = None, label_names: Names = None, **kwargs: Any
    ) -> None:
        self.name: Any = str(name)
        self.output_names, self.label_names = output_names, label_names
        self._has_global_stats = kwargs.pop("has_global_stats", False)
        self._kwargs = kwargs
        self.reset()

    def __repr__(self) -> str:
        return f"EvalMetric: {dict(self.get_name_value())}"

    def get_config(self) -> dict[str, Any]:
        """The arguments with which `create` makes an equal metric."""
        names = {"output_names": self.output_names, "label_names": self.label_names}
        return {**self._kwargs, "metric": type(self).__name__, "name": self.name, **names}

    def update(self, labels: Any, preds: Any) -> None:
        """Take in a batch. Each argument is an array, or a list with one for each output."""
        raise NotImplementedError(f"{type(self).__name__} must define update(labels, preds).")

    def update_dict(self, label: Mapping[str, Any], pred: Mapping[str, Any]) -> None:
        """`update`, with the arrays that `label_names` and `output_names` choose."""
        self.update(
            list(_chosen(label, self.label_names).values()),
            list(_chosen(pred, self.output_names).values()),
        )

    def reset(self) -> None:
        """Forget every batch."""
        self.num_inst: Any = 0
        self.sum_metric: Any = 0.0
        self.global_num_inst, self.global_sum_metric = 0, 0.0

    def reset_local(self) -> None:
        """Start `get` afresh, but not `get_global`."""
        self.num_inst, self.sum_metric = 0, 0.0

    def _value(self, total: Any, count: Any) -> float:
        return total / count if count else math.nan

    def get(self) -> tuple[Any, Any]:
        """The name and the value, which is NaN before any update."""
        return self.name, self._value(self.sum_metric, self.num_inst)

    def get_global(self) -> tuple[Any, Any]:
        """As `get`, over everything since `reset`."""
        if not self._has_global_stats:
            return self.get()
        return self.name, self._value(self.global_sum_metric, self.global_num_inst)

    def get_name_value(self) -> list[tuple[str, Any]]:
        """`get` as a list of pairs."""
        return _pairs(*self.get())

    def get_global_name_value(self) -> list[tuple[str, Any]]:
        """`get_global` as a list of pairs."""
        return _pairs(*self.get_global())


def _pairs(names: Any, values: Any) -> list[tuple[str, Any]]:
    names, values = (each if isinstance(each, list) else [each] for each in (names, values))
    return list(zip(names, values, strict=False))


def _chosen(arrays: Mapping[str, Any], names: Names) -> Mapping[str, Any]:
    for name in names or ():
        if name not in arrays:
            raise ArgumentError(f"A metric wants `{name}`, but there is only {list(arrays)}.")
    return arrays if names is None else {name: arrays[name] for name in names}


register = registry.get_register_func(EvalMetric, "metric")
alias = registry.get_alias_func(EvalMetric, "metric")
_create = registry.get_create_func(EvalMetric, "metric")


def create(metric: Any, *args: Any, **kwargs: Any) -> Any:
    """A metric from a name such as `'acc'`, a function `f(label, pred)`, or a list of these."""
    if isinstance(metric, list | tuple):
        return CompositeEvalMetric([create(each, *args, **kwargs) for each in metric])
    if callable(metric) and not isinstance(metric, type | EvalMetric):
        return CustomMetric(metric, *args, **kwargs)
    return _create(metric, *args, **kwargs)


class Summed(EvalMetric):
    """A metric given by `_measure(label, pred)`, the total and the count for two NumPy arrays."""

    def __init__(self, name: str, output_names: Names, label_names: Names, **kwargs: Any) -> None:
        super().__init__(name, output_names, label_names, **{**kwargs, "has_global_stats": True})

    def _measure(self, label: np.ndarray, pred: np.ndarray) -> tuple[Any, Any]:
        raise NotImplementedError

    def _numpy_pairs(self, labels: Any, preds: Any) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        labels, preds = as_list(labels), as_list(preds)
        if len(labels) != len(preds):
            raise ShapeError(
                f"{type(self).__name__} got {len(labels)} array(s) of labels for {len(preds)} of "
                "predictions. With a Module, choose among them with output_names and label_names."
            )
        return zip(map(np.asarray, labels), map(np.asarray, preds), strict=True)

    def _misfit(self, label: np.ndarray, pred: np.ndarray, advice: str = "") -> ShapeError:
        swapped = " They go in the order (labels, preds)." * (label.size > pred.size)
        return ShapeError(
            f"{type(self).__name__} cannot compare labels of shape {label.shape} with predictions "
            f"of shape {pred.shape}.{swapped}{advice}"
        )

    def _paired(self, label: np.ndarray, pred: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Two vectors of float64, with a prediction for each label."""
        if not pairs_up(label.shape, pred.shape):
            raise self._misfit(label, pred)
        return label.astype(np.float64).ravel(), pred.astype(np.float64).ravel()

    def _add(self, total: Any, count: Any) -> None:
        self.sum_metric += float(total)
        self.global_sum_metric += float(total)
        self.num_inst += count
        self.global_num_inst += count

    def update(self, labels: Any, preds: Any) -> None:
        for total, count in [self._measure(*pair) for pair in self._numpy_pairs(labels, preds)]:
            self._add(total, count)


class Pooled(Summed):
    """A score of counts that add up: that of them all, or if `'macro'` the mean over updates."""

    def __init__(self, name: str, output_names: Names, label_names: Names, average: str) -> None:
        if average not in ("macro", "micro"):
            raise ArgumentError(f"average is 'macro' or 'micro', not {average!r}.")
        self.average = average
        super().__init__(name, output_names, label_names, average=average)

    def _tally(self, label: np.ndarray, pred: np.ndarray) -> Mapping[Any, Any]:
        raise NotImplementedError

    def _score(self, tally: Any) -> float:
        raise NotImplementedError

    def reset(self) -> None:
        super().reset()
        self._local: Counter[Any] = Counter()
        self._global: Counter[Any] = Counter()

    def reset_local(self) -> None:
        super().reset_local()
        self._local = Counter()

    def update(self, labels: Any, preds: Any) -> None:
        tally, count = Counter[Any](), 0
        for label, pred in self._numpy_pairs(labels, preds):
            if np.isnan(pred).any():
                tally[_SPOILED] += 1
            elif label.size or pred.size:
                tally.update(self._tally(label, pred))
            count += label.size
        if self.average == "macro":
            return self._add(self._score_or_nan(tally), 1)
        self._add(0, count)
        self._local.update(tally)
        self._global.update(tally)
        self.sum_metric = self._score_or_nan(self._local) * self.num_inst
        self.global_sum_metric = self._score_or_nan(self._global) * self.global_num_inst
        return None

    def _score_or_nan(self, tally: Counter[Any]) -> float:
        return math.nan if _SPOILED in tally else self._score(tally)


@register
@alias("composite")
class CompositeEvalMetric(EvalMetric):
    """Several metrics as one. `get` gives a list of names and a list of values."""

    def __init__(
        self,
        metrics: Sequence[Any] | None = None,
        name: str = "composite",
        output_names: Names = None,
        label_names: Names = None,
    ) -> None:
        self.metrics: list[EvalMetric] = []
        super().__init__(name, output_names, label_names, has_global_stats=True)
        self.metrics = [create(each) for each in metrics or ()]

    def add(self, metric: Any) -> None:
        self.metrics.append(create(metric))

    def get_metric(self, index: int) -> EvalMetric:
        return self.metrics[index]

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "metrics": [each.get_config() for each in self.metrics]}

    def update(self, labels: Any, preds: Any) -> None:
        for metric in self.metrics:
            metric.update(labels, preds)

    def update_dict(self, labels: Mapping[str, Any], preds: Mapping[str, Any]) -> None:
        for metric in self.metrics:
            metric.update_dict(_chosen(labels, self.label_names), _chosen(preds, self.output_names))

    def reset(self) -> None:
        for metric in getattr(self, "metrics", ()):
            metric.reset()

    def reset_local(self) -> None:
        for metric in self.metrics:
            metric.reset_local()

    def get(self) -> tuple[Any, Any]:
        return _columns([pair for each in self.metrics for pair in each.get_name_value()])

    def get_global(self) -> tuple[Any, Any]:
        return _columns([pair for each in self.metrics for pair in each.get_global_name_value()])


def _columns(pairs: Sequence[tuple[str, Any]]) -> tuple[list[str], list[Any]]:
    return [name for name, _ in pairs], [value for _, value in pairs]


@register
class CustomMetric(Summed):
    """The mean of `feval(label, pred)`, which takes NumPy arrays.

    It returns a total and a count, or a batch's mean, which counts once for each label. With
    `allow_extra_outputs`, predictions that have no label are left out.
    """

    def __init__(
        self,
        feval: Callable[[np.ndarray, np.ndarray], Any],
        name: str | None = None,
        allow_extra_outputs: bool = False,
        output_names: Names = None,
        label_names: Names = None,
    ) -> None:
        if name is None:
            name = getattr(feval, "__name__", type(feval).__name__)
            name = name if name.isidentifier() else f"custom({name})"
        settings = {"feval": feval, "allow_extra_outputs": allow_extra_outputs}
        super().__init__(name, output_names, label_names, **settings)
        self._feval, self._allow_extra_outputs = feval, allow_extra_outputs

    def update(self, labels: Any, preds: Any) -> None:
        labels, preds = as_list(labels), as_list(preds)
        if self._allow_extra_outputs:
            labels, preds = labels[: len(preds)], preds[: len(labels)]
        super().update(labels, preds)

    def _measure(self, label: np.ndarray, pred: np.ndarray) -> tuple[Any, Any]:
        found = self._feval(label, pred)
        if isinstance(found, tuple):
            total, count = found
            return np.asarray(total).item(), count
        return np.asarray(found).item() * label.size, label.size


def from_numpy(
    numpy_feval: Callable[..., Any], name: str | None = None, allow_extra_outputs: bool = False
) -> CustomMetric:
    """The CustomMetric of a function of two NumPy arrays."""
    return CustomMetric(numpy_feval, name, allow_extra_outputs)
