"""Metrics for labels that are class numbers."""

import math
from collections import Counter
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from .._core import ArgumentError
from .._core.operators import ROUNDING, pairs_up
from ._base import Names, Pooled, Summed, alias, register

Confusion = Mapping[tuple[int, int], int]  # how often each true class got each prediction


class _OfClasses(Summed):
    """Reads labels and predictions, and refuses those that name no class."""

    ignore_label: float | None = None

    def _ignoring(self, ignore_label: float | None) -> None:
        if ignore_label is not None:
            self.ignore_label = self._kwargs["ignore_label"] = ignore_label

    def _labels(self, label: np.ndarray, classes: int | None) -> tuple[np.ndarray, np.ndarray]:
        """The labels that count, and a mask that picks them out."""
        counted = label.ravel() != self.ignore_label
        kept, who = label.ravel()[counted], type(self).__name__
        if (wrong := kept[~_is_whole(kept)]).size:
            raise ArgumentError(
                f"{who} needs labels that are whole class numbers, but one is {wrong[0]:g}. For "
                "labels that are quantities, use a metric such as 'mse'."
            )
        if classes is not None and (wrong := kept[(kept < 0) | (kept >= classes)]).size:
            raise ArgumentError(
                f"{who}: there are {classes} classes, numbered from 0, but a label is "
                f"{wrong[0]:g}. If that marks padding, give the metric ignore_label={wrong[0]:g}."
            )
        return kept.astype(np.int64), counted

    def _rows(self, label: np.ndarray, pred: np.ndarray, axis: int) -> np.ndarray:
        """A row of scores for each label, from classes along `axis`."""
        has_axis = -pred.ndim <= axis < pred.ndim
        scores = np.moveaxis(pred, axis, -1) if has_axis else pred
        if not (has_axis and pairs_up(label.shape, scores.shape[:-1])):
            advice = " For scores along the last axis, pass axis=-1."
            raise self._misfit(label, pred, advice * (pred.shape[:-1] == label.shape))
        return scores.reshape(label.size, scores.shape[-1])

    def _predicted(self, label: np.ndarray, pred: np.ndarray, axis: int) -> tuple[Any, int | None]:
        """The class predicted for each label, and how many classes there are if that is known."""
        if not pairs_up(label.shape, pred.shape):
            rows = self._rows(label, pred, axis)
            return rows.argmax(1), rows.shape[1]
        if _is_whole(pred).all():
            return pred.astype(np.int64).ravel(), None
        if sum(size > 1 for size in pred.shape) > 1 and pred.shape[axis % pred.ndim] > 1:
            advice = "If the labels are one-hot, give their argmax. If not, round the predictions."
        elif pred.min() < 0 or pred.max() > 1:
            advice = (
                "Give the probability of class 1, or for quantities use a metric such as 'mse'."
            )
        else:
            return (pred > 0.5).astype(np.int64).ravel(), 2
        raise ArgumentError(
            f"{type(self).__name__} got a prediction for each label, but they have fractions, so "
            f"they are not class numbers. {advice}"
        )


def _is_whole(values: np.ndarray) -> np.ndarray:
    return np.isfinite(values) & (values == np.trunc(values.astype(np.float64)))


@register
@alias("acc")
class Accuracy(_OfClasses):
    """The share of predictions that are right, among the labels other than `ignore_label`.

    Predictions are scores along `axis`. If there is just one for each label, it is a class number,
    or the probability of class 1 of two.
    """

    def __init__(
        self,
        axis: int = 1,
        name: str = "accuracy",
        output_names: Names = None,
        label_names: Names = None,
        ignore_label: float | None = None,
    ) -> None:
        super().__init__(name, output_names, label_names, axis=axis)
        self.axis = axis
        self._ignoring(ignore_label)

    def _measure(self, label: np.ndarray, pred: np.ndarray) -> tuple[Any, Any]:
        if np.isnan(pred).any():
            return math.nan, label.size
        predicted, classes = self._predicted(label, pred, self.axis)
        true, counted = self._labels(label, classes)
        return np.count_nonzero(predicted[counted] == true), true.size


@register
@alias("top_k_accuracy", "top_k_acc")
class TopKAccuracy(_OfClasses):
    """The share of labels that are among the `top_k` highest scores, along the last axis.

    Of equal scores the first comes first, as in Accuracy.
    """

    def __init__(
        self,
        top_k: int = 1,
        name: str = "top_k_accuracy",
        output_names: Names = None,
        label_names: Names = None,
        ignore_label: float | None = None,
    ) -> None:
        if top_k < 1:
            raise ArgumentError(f"top_k must be at least 1, not {top_k}.")
        name = f"{name.removesuffix(f'_{top_k}')}_{top_k}"
        super().__init__(name, output_names, label_names, top_k=top_k)
        self.top_k = top_k
        self._ignoring(ignore_label)

    def _measure(self, label: np.ndarray, pred: np.ndarray) -> tuple[Any, Any]:
        if pred.size == label.size > 0:
            raise self._misfit(label, pred, " It needs a score for each class.")
        rows = self._rows(label, pred, -1)
        true, counted = self._labels(label, rows.shape[1])
        rows, true = rows[counted], true[:, None]
        own = np.take_along_axis(rows, true, 1)
        ahead = (rows > own) | ((rows == own) & (np.arange(rows.shape[1]) < true))
        right = np.count_nonzero(ahead.sum(1) < self.top_k)
        return math.nan if np.isnan(rows).any() else right, true.size


class _OfProbabilities(_OfClasses):
    def _chances(self, label: np.ndarray, pred: np.ndarray, axis: int = -1) -> np.ndarray:
        """The probability that each sample gave to its label. A lone one is that of class 1."""
        if pred.size and (pred.min() < 0 or pred.max() > 1 + ROUNDING):
            raise ArgumentError(
                f"{type(self).__name__} needs probabilities, but the predictions range from "
                f"{pred.min():g} to {pred.max():g}. Take their softmax first."
            )
        if pairs_up(label.shape, pred.shape):
            chance = np.minimum(pred.astype(np.float64).ravel(), 1)
            rows = np.stack([1 - chance, chance], axis=1)
        else:
            rows = self._rows(label, pred, axis)
        true, counted = self._labels(label, rows.shape[1])
        return rows[np.flatnonzero(counted), true].astype(np.float64)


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
        ignore_label: float | None = None,
    ) -> None:
        super().__init__(name, output_names, label_names, eps=eps)
        self.eps = eps
        self._ignoring(ignore_label)

    def _measure(self, label: np.ndarray, pred: np.ndarray) -> tuple[Any, Any]:
        chances = self._chances(label, pred)
        return -np.log(chances + self.eps).sum(), chances.size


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
        ignore_label: float | None = None,
    ) -> None:
        super().__init__(eps, name, output_names, label_names, ignore_label)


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
        chances = self._chances(label, pred, self.axis)
        with np.errstate(divide="ignore"):
            return -np.log(chances).sum(), chances.size

    def _value(self, total: Any, count: Any) -> float:
        with np.errstate(over="ignore"):
            return float(np.exp(super()._value(total, count)))


class _OfConfusion(Pooled, _OfClasses):
    def _tally(self, label: np.ndarray, pred: np.ndarray) -> Confusion:
        predicted, classes = self._predicted(label, pred, 1)
        true, counted = self._labels(label, classes)
        return Counter(zip(true.tolist(), predicted[counted].tolist(), strict=True))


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
        """The counts behind a `'micro'` score, and their precision and recall."""
        return BinaryCounts(*(self._local[pair] for pair in ((1, 1), (0, 1), (1, 0), (0, 0))))

    def reset(self) -> None:
        super().reset()
        self._seen: set[int] = set()  # the labels, since one batch may not show that they are three

    def _labels(self, label: np.ndarray, classes: int | None) -> tuple[np.ndarray, np.ndarray]:
        return super()._labels(label, None)  # the negative class may be -1

    def _tally(self, label: np.ndarray, pred: np.ndarray) -> Confusion:
        confusion = super()._tally(label, pred)
        labels, guesses = (set(side) for side in zip(*confusion or [(1, 1)], strict=True))
        for found in (labels | self._seen, guesses):
            if not (found <= {0, 1} or found <= {-1, 1}):
                raise ArgumentError(
                    f"{type(self).__name__} is for two classes, 1 and either 0 or -1, but got "
                    f"{sorted(found)!s:.60}. For more, use PCC; for padding, ignore_label."
                )
        self._seen |= labels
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

    It is the score of all samples, or with `average='macro'` the mean of each update's score.
    """

    def __init__(
        self,
        name: str = "f1",
        output_names: Names = None,
        label_names: Names = None,
        average: str = "micro",
        ignore_label: float | None = None,
    ) -> None:
        super().__init__(name, output_names, label_names, average)
        self._ignoring(ignore_label)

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
        average: str = "micro",
        ignore_label: float | None = None,
    ) -> None:
        super().__init__(name, output_names, label_names, average)
        self._ignoring(ignore_label)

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
        ignore_label: float | None = None,
    ) -> None:
        super().__init__(name, output_names, label_names, "micro")
        self._kwargs, self._has_global_stats = {}, has_global_stats
        self._ignoring(ignore_label)

    def _score(self, tally: Confusion) -> float:
        return _correlation(tally)
