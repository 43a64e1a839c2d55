"""Metrics for labels that are class numbers."""

import math
from collections import Counter
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from .._core.ir.errors import ArgumentError
from ._base import Names, Pooled, Summed, alias, register

Confusion = Mapping[tuple[int, int], int]  # how often each true class got each prediction


@register
@alias("acc")
class Accuracy(Summed):
    """The share of predictions that are right.

    Predictions are scores along `axis`, or if they have the labels' shape, class numbers. Those
    are truncated and not rounded: 0.9 is class 0.
    """

    def __init__(
        self,
        axis: int = 1,
        name: str = "accuracy",
        output_names: Names = None,
        label_names: Names = None,
    ) -> None:
        super().__init__(name, output_names, label_names, axis=axis)
        self.axis = axis

    def _measure(self, label: np.ndarray, pred: np.ndarray) -> tuple[Any, Any]:
        has_scores = pred.shape != label.shape and -pred.ndim <= self.axis < pred.ndim
        classes = pred.argmax(self.axis) if has_scores else pred
        if classes.size != label.size:
            advice = " For scores along the last axis, pass axis=-1."
            raise self._misfit(label, pred, advice * (pred.shape[:-1] == label.shape))
        return np.count_nonzero(_integers(classes) == _integers(label)), label.size


def _integers(values: np.ndarray) -> np.ndarray:
    with np.errstate(invalid="ignore"):
        return values.astype(np.int64).ravel()


@register
@alias("top_k_accuracy", "top_k_acc")
class TopKAccuracy(Summed):
    """The share of samples whose label is among their `top_k` highest scores."""

    def __init__(
        self,
        top_k: int = 1,
        name: str = "top_k_accuracy",
        output_names: Names = None,
        label_names: Names = None,
    ) -> None:
        if top_k < 1:
            raise ArgumentError(f"top_k must be at least 1, not {top_k}.")
        name = f"{name.removesuffix(f'_{top_k}')}_{top_k}"
        super().__init__(name, output_names, label_names, top_k=top_k)
        self.top_k = top_k

    def _measure(self, label: np.ndarray, pred: np.ndarray) -> tuple[Any, Any]:
        if pred.ndim != 2 or len(pred) != label.size:
            raise self._misfit(label, pred)
        best = np.argsort(pred, axis=1, kind="stable")[:, -self.top_k :]
        return np.count_nonzero(best == _integers(label)[:, None]), label.size


class _OfProbabilities(Summed):
    def _chances(self, label: np.ndarray, pred: np.ndarray, axis: int = -1) -> np.ndarray:
        """The probability that each sample gave to its label."""
        rows = np.moveaxis(pred, axis, -1).reshape(-1, pred.shape[axis])
        if len(rows) != label.size:
            raise self._misfit(label, pred)
        classes, count = _integers(label), rows.shape[1]
        if (outside := classes[(classes < -count) | (classes >= count)]).size:
            raise ArgumentError(f"There are {count} classes, but a label is {outside[0]}.")
        return rows[np.arange(len(rows)), classes].astype(np.float64)


@register
@alias("ce")
class CrossEntropy(_OfProbabilities):
    """The mean of `-log(p + eps)`, where `p` is the probability given to the label."""

    def __init__(
        self,
        eps: float = 1e-12,
        name: str = "cross-entropy",
        output_names: Names = None,
        label_names: Names = None,
    ) -> None:
        super().__init__(name, output_names, label_names, eps=eps)
        self.eps = eps

    def _measure(self, label: np.ndarray, pred: np.ndarray) -> tuple[Any, Any]:
        return -np.log(self._chances(label, pred) + self.eps).sum(), label.size


@register
@alias("nll_loss")
class NegativeLogLikelihood(CrossEntropy):
    """CrossEntropy under another name."""

    def __init__(
        self,
        eps: float = 1e-12,
        name: str = "nll-loss",
        output_names: Names = None,
        label_names: Names = None,
    ) -> None:
        super().__init__(eps, name, output_names, label_names)


@register
class Perplexity(_OfProbabilities):
    """The exponential of the mean cross-entropy, over the labels other than `ignore_label`."""

    def __init__(
        self,
        ignore_label: int | None,
        axis: int = -1,
        name: str = "perplexity",
        output_names: Names = None,
        label_names: Names = None,
    ) -> None:
        super().__init__(name, output_names, label_names, ignore_label=ignore_label, axis=axis)
        self.ignore_label, self.axis = ignore_label, axis

    def _measure(self, label: np.ndarray, pred: np.ndarray) -> tuple[Any, Any]:
        counted = label != self.ignore_label
        chances = self._chances(np.where(counted, label, 0), pred, self.axis)[counted.ravel()]
        return -np.log(np.maximum(chances, 1e-10)).sum(), chances.size

    def _value(self, total: Any, count: Any) -> float:
        return math.exp(super()._value(total, count))


class _OfConfusion(Pooled):
    def _tally(self, label: np.ndarray, pred: np.ndarray) -> Confusion:
        classes = pred.argmax(1) if pred.shape != label.shape and pred.ndim > 1 else pred
        if classes.size != label.size:
            raise self._misfit(label, pred)
        return Counter(zip(_integers(label).tolist(), _integers(classes).tolist(), strict=True))


class BinaryCounts(NamedTuple):
    true_positives: int
    false_positives: int
    false_negatives: int
    true_negatives: int

    @property
    def precision(self) -> float:
        return self.true_positives / max(self.true_positives + self.false_positives, 1)

    @property
    def recall(self) -> float:
        return self.true_positives / max(self.true_positives + self.false_negatives, 1)


class _Binary(_OfConfusion):
    @property
    def metrics(self) -> BinaryCounts:
        """With `average='micro'`, the counts behind the score, and their precision and recall."""
        return BinaryCounts(*(self._local[pair] for pair in ((1, 1), (0, 1), (1, 0), (0, 0))))

    def _tally(self, label: np.ndarray, pred: np.ndarray) -> Confusion:
        confusion = super()._tally(label, pred)
        if len({true for true, _ in confusion}) > 2:
            raise ArgumentError(f"{type(self).__name__} is for two classes, but got more.")
        binary = Counter[tuple[int, int]]()
        for (true, predicted), count in confusion.items():
            binary[true == 1, predicted == 1] += count
        return binary


def _correlation(confusion: Confusion) -> float:
    """Matthews' correlation, for any number of classes. NaN if either side is constant."""
    true, predicted = Counter[int](), Counter[int]()
    for (a, b), count in confusion.items():
        true[a] += count
        predicted[b] += count
    total, right = true.total(), sum(count for (a, b), count in confusion.items() if a == b)
    spread = math.prod(total**2 - sum(n * n for n in side.values()) for side in (true, predicted))
    by_chance = sum(count * predicted[each] for each, count in true.items())
    return (right * total - by_chance) / math.sqrt(spread) if spread else math.nan


@register
class F1(_Binary):
    """The harmonic mean of precision and recall, where class 1 is the positive one.

    With `average='macro'` it is the mean over updates, and with `'micro'` the score of all samples.
    """

    def __init__(
        self,
        name: str = "f1",
        output_names: Names = None,
        label_names: Names = None,
        average: str = "macro",
    ) -> None:
        super().__init__(name, output_names, label_names, average)

    def _score(self, tally: Confusion) -> float:
        found = 2 * tally[1, 1]
        return found / (found + tally[0, 1] + tally[1, 0]) if found else 0.0


@register
class MCC(_Binary):
    """Matthews' correlation for two classes, from -1 to 1. See F1 for `average`."""

    def __init__(
        self,
        name: str = "mcc",
        output_names: Names = None,
        label_names: Names = None,
        average: str = "macro",
    ) -> None:
        super().__init__(name, output_names, label_names, average)

    def _score(self, tally: Confusion) -> float:
        return 0.0 if math.isnan(score := _correlation(tally)) else score


@register
class PCC(_OfConfusion):
    """Matthews' correlation for any number of classes, over all samples."""

    def __init__(
        self,
        name: str = "pcc",
        output_names: Names = None,
        label_names: Names = None,
        has_global_stats: bool = True,
    ) -> None:
        super().__init__(name, output_names, label_names, "micro")
        self._kwargs, self._has_global_stats = {}, has_global_stats

    def _score(self, tally: Confusion) -> float:
        return _correlation(tally)
