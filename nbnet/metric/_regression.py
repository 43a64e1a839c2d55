"""Metrics for labels that are real numbers."""

import math
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from ._base import Names, Pooled, Summed, alias, as_list, register


class _OfErrors(Summed):
    """A mean over all elements, however they came in batches."""

    _default_name: ClassVar[str]

    def __init__(
        self, name: str | None = None, output_names: Names = None, label_names: Names = None
    ) -> None:
        super().__init__(name or self._default_name, output_names, label_names)

    def _errors(self, label: np.ndarray, pred: np.ndarray) -> np.ndarray:
        return np.subtract(*self._paired(label, pred))


@register
class MAE(_OfErrors):
    """The mean absolute error."""

    _default_name = "mae"

    def _measure(self, label: np.ndarray, pred: np.ndarray) -> tuple[Any, Any]:
        return np.abs(self._errors(label, pred)).sum(), label.size


@register
class MSE(_OfErrors):
    """The mean squared error."""

    _default_name = "mse"

    def _measure(self, label: np.ndarray, pred: np.ndarray) -> tuple[Any, Any]:
        return np.square(self._errors(label, pred)).sum(), label.size


@register
class RMSE(_OfErrors):
    """The root of the mean squared error."""

    _default_name = "rmse"

    def _measure(self, label: np.ndarray, pred: np.ndarray) -> tuple[Any, Any]:
        return np.square(self._errors(label, pred)).sum(), label.size

    def _value(self, total: Any, count: Any) -> float:
        return math.sqrt(super()._value(total, count))


@register
class Loss(_OfErrors):
    """The mean of the predictions, which are losses already. It ignores the labels."""

    _default_name = "loss"

    def update(self, labels: Any, preds: Any) -> None:
        for losses in map(np.asarray, as_list(preds)):
            self._add(losses.sum(dtype=np.float64), losses.size)


@register
class Torch(Loss):
    """Loss under another name."""

    _default_name = "torch"


@register
class Caffe(Loss):
    """Loss under another name."""

    _default_name = "caffe"


@register
@alias("pearsonr")
class PearsonCorrelation(Pooled):
    """Pearson's correlation of all pairs, or with `average='macro'` its mean over updates."""

    def __init__(
        self,
        name: str = "pearsonr",
        output_names: Names = None,
        label_names: Names = None,
        average: str = "micro",
    ) -> None:
        super().__init__(name, output_names, label_names, average)

    def reset(self) -> None:
        super().reset()
        self._centre: list[float] | None = None  # sums about it lose no digits to a large mean

    def _tally(self, label: np.ndarray, pred: np.ndarray) -> Mapping[str, Any]:
        both = self._paired(label, pred)
        self._centre = self._centre or [np.nan_to_num(each.mean()) for each in both]
        x, y = (each - centre for each, centre in zip(both, self._centre, strict=True))
        return {"n": x.size, "x": x.sum(), "y": y.sum(), "xx": x @ x, "yy": y @ y, "xy": x @ y}

    def _score(self, tally: Mapping[str, Any]) -> float:
        xx, yy, xy = (
            tally["n"] * tally[a + b] - tally[a] * tally[b] for a, b in ("xx", "yy", "xy")
        )
        return float(xy / math.sqrt(xx * yy)) if xx > 0 and yy > 0 else math.nan
