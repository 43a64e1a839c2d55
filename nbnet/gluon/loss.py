"""Losses. Each is called as `loss(pred, label)`, and gives one value for each sample.

Unless it says otherwise, that value is the mean over all axes but `batch_axis`, times `weight`.
A further argument `sample_weight` multiplies it element by element: it has the shape of the labels,
or one weight for each sample, or broadcasts. Where it is 0, the label may be anything.
"""

import math
import numbers
from typing import Any

from .._core import ArgumentError, as_dtype
from ..ndarray import NDArray
from ..symbol import Symbol, _tracing
from ._loss_terms import narrowed, paired, spread, times, usable, weighted, widened, zeroed
from .block import HybridBlock
from .nn._layer import call

_reshape_like = paired  # with the next, for the losses of libraries


def _apply_weighting(F: Any, loss: Any, weight: Any = None, sample_weight: Any = None) -> Any:
    return weighted(F, loss, weight, spread(F, sample_weight, loss, "sample_weight", 0))


def _softplus(F: Any, x: Any) -> Any:
    """`log(1 + exp(x))`, which does not overflow."""
    return F.Activation(x, act_type="softrelu")


def _log(F: Any, chance: Any) -> Any:
    """The logarithm, which is finite at 0. In float16, the little that is added vanishes."""
    chance = chance + 1e-12
    is_zero = chance == 0
    return F.log(chance + is_zero) + is_zero * math.log(1e-12)


def _is_half(value: Any) -> bool:
    return isinstance(value, NDArray) and as_dtype(value.dtype).is_half


class Loss(HybridBlock):
    """The base of losses. A subclass writes `hybrid_forward(F, pred, label, ...)`."""

    def __init__(self, weight: float | None, batch_axis: int, **kwargs: Any) -> None:
        if weight is not None and not isinstance(weight, numbers.Real):
            raise ArgumentError(
                f"The `weight` of {type(self).__name__} must be a number. Make the loss first, and "
                f"then call it: {type(self).__name__}()(pred, label)."
            )
        super().__init__(**kwargs)
        self._weight, self._batch_axis = weight, batch_axis

    def __repr__(self) -> str:
        return f"{type(self).__name__}(batch_axis={self._batch_axis}, w={self._weight})"


class _StandardLoss(Loss):
    _labels: str | None = None  # the kind of value that a label must be

    def forward(self, x: Any, *args: Any) -> Any:
        """Terms may overflow a half type where their mean does not, so they are float32."""
        if self._reg_params or self._children:
            return super().forward(x, *args)
        if isinstance(x, Symbol) and _tracing.current():
            return narrowed(super().forward(*map(widened, (x, *args))), like=x)
        if not _is_half(x):
            return super().forward(x, *args)
        wide = (each.astype("float32") if _is_half(each) else each for each in (x, *args))
        return super().forward(*wide).astype(x.dtype)

    def _spread(self, F: Any, sample_weight: Any, like: Any) -> Any:
        return spread(F, sample_weight, like, "sample_weight", self._batch_axis)

    def _targets(self, F: Any, pred: Any, label: Any, sample_weight: Any) -> tuple[Any, Any]:
        """A label for each prediction, and likewise a weight unless there are none."""
        weights = self._spread(F, sample_weight, pred)
        label = usable(F, paired(F, label, pred), weights, self._labels, type(self).__name__)
        return label, weights

    def _batch_first(self, F: Any, x: Any) -> Any:
        """Doing it twice changes nothing."""
        return F.swapaxes(x, dim1=0, dim2=self._batch_axis) if self._batch_axis else x

    def _per_sample(self, F: Any, loss: Any, weights: Any, reduction: str = "mean") -> Any:
        loss = weighted(F, loss, self._weight, weights)
        return call(F, reduction, {"axis": self._batch_axis, "exclude": True}, loss, name=None)


class L2Loss(_StandardLoss):
    """`(label - pred) ** 2 / 2`."""

    def __init__(self, weight: float = 1.0, batch_axis: int = 0, **kwargs: Any) -> None:
        super().__init__(weight, batch_axis, **kwargs)

    def hybrid_forward(self, F: Any, pred: Any, label: Any, sample_weight: Any = None) -> Any:
        label, weights = self._targets(F, pred, label, sample_weight)
        half = 0.5 if self._weight is None else self._weight / 2
        loss = weighted(F, F.square(label - pred), half, weights)
        return F.mean(loss, axis=self._batch_axis, exclude=True)


class L1Loss(_StandardLoss):
    """`abs(label - pred)`."""

    def __init__(self, weight: float | None = None, batch_axis: int = 0, **kwargs: Any) -> None:
        super().__init__(weight, batch_axis, **kwargs)

    def hybrid_forward(self, F: Any, pred: Any, label: Any, sample_weight: Any = None) -> Any:
        label, weights = self._targets(F, pred, label, sample_weight)
        return self._per_sample(F, F.abs(label - pred), weights)


class HuberLoss(_StandardLoss):
    """`error ** 2 / (2 * rho)` up to an error of `rho`, and `abs(error) - rho / 2` beyond."""

    def __init__(
        self, rho: float = 1, weight: float | None = None, batch_axis: int = 0, **kwargs: Any
    ) -> None:
        if not rho > 0:
            raise ArgumentError(f"HuberLoss: rho must be positive, not {rho}. For 0, use L1Loss.")
        super().__init__(weight, batch_axis, **kwargs)
        self._rho = rho

    def hybrid_forward(self, F: Any, pred: Any, label: Any, sample_weight: Any = None) -> Any:
        label, weights = self._targets(F, pred, label, sample_weight)
        error, rho = F.abs(label - pred), self._rho
        loss = F.where(error > rho, error - rho / 2, F.square(error) / (2 * rho))
        return self._per_sample(F, loss, weights)


class SoftmaxCrossEntropyLoss(_StandardLoss):
    """`-log(softmax(pred)[label])`, with the classes along `axis`.

    Args:
        sparse_label: labels are class numbers. Otherwise they are probabilities, shaped as `pred`.
        from_logits: `pred` is already log-probabilities, so no softmax is taken.
        ignore_label: the class number that marks padding, such as -100. A sample's loss is the
            mean over its other labels, and 0 if it has none.
        label_smoothing: this share of each label is spread evenly over all classes.
    """

    def __init__(
        self,
        axis: int = -1,
        sparse_label: bool = True,
        from_logits: bool = False,
        weight: float | None = None,
        batch_axis: int = 0,
        ignore_label: int | None = None,
        label_smoothing: float = 0.0,
        **kwargs: Any,
    ) -> None:
        if not 0 <= label_smoothing <= 1:
            raise ArgumentError(f"label_smoothing must be from 0 to 1, not {label_smoothing}.")
        if ignore_label is not None and not sparse_label:
            raise ArgumentError("ignore_label is a class number, so it needs sparse_label=True.")
        super().__init__(weight, batch_axis, **kwargs)
        self._axis, self._sparse_label, self._from_logits = axis, sparse_label, from_logits
        self._ignore_label, self._label_smoothing = ignore_label, label_smoothing

    def hybrid_forward(self, F: Any, pred: Any, label: Any, sample_weight: Any = None) -> Any:
        log_chances = pred  # as long as only `pick` reads them, a graph need not compute them all
        if not self._from_logits:
            log_chances = call(F, "log_softmax", {"axis": self._axis}, pred, name=None)
        if not self._sparse_label:
            return self._of_probabilities(F, log_chances, paired(F, label, pred), sample_weight)
        if sample_weight is None and self._ignore_label is None:
            return self._per_sample(F, self._surprise(F, log_chances, label), None)
        rows = F.ones_like(F.slice_axis(pred, axis=self._axis, begin=0, end=1))
        label, weights = paired(F, label, rows), self._spread(F, sample_weight, rows)
        if self._ignore_label is None:
            label = F.where(weights, label, self._classes_only(F, pred, label))
            return self._per_sample(F, self._surprise(F, log_chances, label), weights)
        padding = F.cast(label, "float64") == self._ignore_label
        if weights is not None:
            label = F.where(weights, label, self._classes_only(F, pred, label))
        loss = zeroed(F, self._surprise(F, log_chances, zeroed(F, label, padding)), padding)
        counted = F.mean(zeroed(F, rows, padding), axis=self._batch_axis, exclude=True)
        return self._per_sample(F, loss, weights) / (counted + (counted == 0))

    def _surprise(self, F: Any, log_chances: Any, label: Any) -> Any:
        picked = F.pick(log_chances, label, axis=self._axis, keepdims=True, mode="raise")
        return self._smoothed(F, -picked, log_chances)

    def _smoothed(self, F: Any, loss: Any, log_chances: Any) -> Any:
        if not (share := self._label_smoothing):
            return loss
        return (1 - share) * loss - share * F.mean(log_chances, axis=self._axis, keepdims=True)

    def _classes_only(self, F: Any, pred: Any, label: Any) -> Any:
        """`label`, with 0 for whatever is no class."""
        sample = F.ones_like(F.slice_axis(pred, axis=self._batch_axis, begin=0, end=1))
        classes = F.sum(F.cast(sample, "float32"), axis=self._axis, keepdims=True)
        number = F.cast(label, "float32")
        is_class = F.broadcast_lesser(number, classes) * (number == F.abs(F.floor(number)))
        return F.where(is_class, label, F.zeros_like(label))

    def _of_probabilities(self, F: Any, log_chances: Any, label: Any, sample_weight: Any) -> Any:
        loss = -F.sum(times(F, label, log_chances), axis=self._axis, keepdims=True)
        loss = self._smoothed(F, loss, log_chances)
        return self._per_sample(F, loss, self._spread(F, sample_weight, loss))


class SigmoidBinaryCrossEntropyLoss(_StandardLoss):
    """`-(label * log(p) + (1 - label) * log(1 - p))`, where `p` is `sigmoid(pred)`.

    With `from_sigmoid`, `pred` is `p` itself, which is less accurate near 0 and 1. A fourth
    argument `pos_weight` multiplies the first term.
    """

    _labels = "probability"

    def __init__(
        self,
        from_sigmoid: bool = False,
        weight: float | None = None,
        batch_axis: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(weight, batch_axis, **kwargs)
        self._from_sigmoid = from_sigmoid

    def hybrid_forward(
        self, F: Any, pred: Any, label: Any, sample_weight: Any = None, pos_weight: Any = None
    ) -> Any:
        label, weights = self._targets(F, pred, label, sample_weight)
        if self._from_sigmoid:
            if_true, if_false = -_log(F, pred), -_log(F, 1 - pred)
        else:
            if_true, if_false = _softplus(F, -pred), _softplus(F, pred)
        positive = label
        if pos_weight is not None:
            positive = label * spread(F, pos_weight, pred, "pos_weight")
        loss = times(F, positive, if_true) + times(F, 1 - label, if_false)
        return self._per_sample(F, loss, weights)


SoftmaxCELoss = SoftmaxCrossEntropyLoss
SigmoidBCELoss = SigmoidBinaryCrossEntropyLoss


class KLDivLoss(_StandardLoss):
    """The sum of `label * (log(label) - pred)`.

    `pred` is log-probabilities, or without `from_logits` scores to take the softmax of. One
    `label` may serve all samples.
    """

    _labels = "count"

    def __init__(
        self,
        from_logits: bool = True,
        axis: int = -1,
        weight: float | None = None,
        batch_axis: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(weight, batch_axis, **kwargs)
        self._from_logits, self._axis = from_logits, axis

    def hybrid_forward(self, F: Any, pred: Any, label: Any, sample_weight: Any = None) -> Any:
        log_probability = pred if self._from_logits else F.log_softmax(pred, axis=self._axis)
        label, weights = self._targets(F, pred, spread(F, label, pred, "label"), sample_weight)
        loss = times(F, label, _log(F, label) - log_probability)
        return self._per_sample(F, loss, weights, "sum")


class HingeLoss(_StandardLoss):
    """`max(0, margin - pred * label)`, for labels of -1 and 1."""

    _labels = "sign"

    def __init__(
        self, margin: float = 1, weight: float | None = None, batch_axis: int = 0, **kwargs: Any
    ) -> None:
        super().__init__(weight, batch_axis, **kwargs)
        self._margin = margin

    def _shortfall(self, F: Any, pred: Any, label: Any) -> Any:
        return F.relu(self._margin - pred * label)

    def hybrid_forward(self, F: Any, pred: Any, label: Any, sample_weight: Any = None) -> Any:
        label, weights = self._targets(F, pred, label, sample_weight)
        return self._per_sample(F, self._shortfall(F, pred, label), weights)


class SquaredHingeLoss(HingeLoss):
    """`max(0, margin - pred * label) ** 2`, for labels of -1 and 1."""

    def _shortfall(self, F: Any, pred: Any, label: Any) -> Any:
        return F.square(super()._shortfall(F, pred, label))


class LogisticLoss(_StandardLoss):
    """`log(1 + exp(-pred * label))`, for labels of -1 and 1, or 0 and 1 if `'binary'`."""

    def __init__(
        self,
        weight: float | None = None,
        batch_axis: int = 0,
        label_format: str = "signed",
        **kwargs: Any,
    ) -> None:
        if label_format not in ("signed", "binary"):
            raise ArgumentError(f"label_format is 'signed' or 'binary', not {label_format!r}.")
        super().__init__(weight, batch_axis, **kwargs)
        self._label_format = label_format
        self._labels = "leaning" if label_format == "signed" else "probability"

    def hybrid_forward(self, F: Any, pred: Any, label: Any, sample_weight: Any = None) -> Any:
        label, weights = self._targets(F, pred, label, sample_weight)
        chance = (label + 1) / 2 if self._label_format == "signed" else label
        loss = times(F, chance, _softplus(F, -pred)) + times(F, 1 - chance, _softplus(F, pred))
        return self._per_sample(F, loss, weights)


class TripletLoss(_StandardLoss):
    """`max(0, margin + d(pred, positive) - d(pred, negative))`, where `d` is squared distance."""

    def __init__(
        self, margin: float = 1, weight: float | None = None, batch_axis: int = 0, **kwargs: Any
    ) -> None:
        super().__init__(weight, batch_axis, **kwargs)
        self._margin = margin

    def hybrid_forward(self, F: Any, pred: Any, positive: Any, negative: Any) -> Any:
        near, far = (F.square(paired(F, each, pred) - pred) for each in (positive, negative))
        excess = F.sum(near - far, axis=self._batch_axis, exclude=True)
        return weighted(F, F.relu(excess + self._margin), self._weight, None)


class PoissonNLLLoss(_StandardLoss):
    """`rate - target * log(rate)`.

    `pred` is the log of the rate, or without `from_logits` the rate. `compute_full` adds
    Stirling's approximation of `log(target!)` where the target is above 1.
    """

    _labels = "count"

    def __init__(
        self,
        weight: float | None = None,
        from_logits: bool = True,
        batch_axis: int = 0,
        compute_full: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(weight, batch_axis, **kwargs)
        self._from_logits, self._compute_full = from_logits, compute_full

    def hybrid_forward(
        self, F: Any, pred: Any, target: Any, sample_weight: Any = None, epsilon: float = 1e-8
    ) -> Any:
        target, weights = self._targets(F, pred, target, sample_weight)
        rate, log_rate = (F.exp(pred), pred) if self._from_logits else (pred, F.log(pred + epsilon))
        loss = rate - times(F, target, log_rate)
        if self._compute_full:
            n = F.maximum(target, 1)  # keeps the logarithm of a zero count out
            loss = loss + (target > 1) * (n * F.log(n) - n + F.log(2 * math.pi * n) / 2)
        return self._per_sample(F, loss, weights)


class CosineEmbeddingLoss(_StandardLoss):
    """`1 - cos` between two inputs where the label is 1, and `max(0, cos - margin)` where -1.

    The vectors lie along the last axis, or along the first if the last is `batch_axis`. The result
    has shape `(batch, 1)`.
    """

    _labels = "sign"

    def __init__(
        self, weight: float | None = None, batch_axis: int = 0, margin: float = 0, **kwargs: Any
    ) -> None:
        super().__init__(weight, batch_axis, **kwargs)
        self._margin = margin

    def hybrid_forward(
        self, F: Any, input1: Any, input2: Any, label: Any, sample_weight: Any = None
    ) -> Any:
        products = self._unit(F, paired(F, input1, input2)) * self._unit(F, input2)
        cosine = self._batch_first(F, F.sum(products, axis=-1, keepdims=True))
        label, weights = self._targets(F, cosine, label, sample_weight)
        loss = F.where(label == 1, 1 - cosine, F.relu(cosine - self._margin))
        return weighted(F, loss, self._weight, weights).reshape((-1, 1))

    def _unit(self, F: Any, vectors: Any) -> Any:
        vectors = self._batch_first(F, vectors)
        length = F.norm(vectors, axis=-1, keepdims=True)
        return F.broadcast_div(vectors, length + (length == 0))


class SDMLLoss(_StandardLoss):
    """Smoothed deep metric learning: row i of one batch is to be nearest to row i of the other.

    It is the KL divergence of the softmax of minus the squared distances, from a target that
    spreads `smoothing_parameter` over the other rows.
    """

    def __init__(
        self,
        smoothing_parameter: float = 0.3,
        weight: float = 1.0,
        batch_axis: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(weight, batch_axis, **kwargs)
        self.smoothing_parameter = smoothing_parameter

    def hybrid_forward(self, F: Any, x1: Any, x2: Any) -> Any:
        x1, x2 = self._batch_first(F, x1), self._batch_first(F, paired(F, x2, x1))
        gaps = F.broadcast_sub(F.expand_dims(x1, axis=1), F.expand_dims(x2, axis=0))
        log_probability = F.log_softmax(-F.sum(F.square(gaps), axis=2), axis=1)
        same = F.diag(F.diag(F.ones_like(log_probability)))
        others = F.broadcast_div(1 - same, F.maximum(F.sum(1 - same, axis=1, keepdims=True), 1))
        others = others * self.smoothing_parameter
        target = others + F.broadcast_mul(same, 1 - F.sum(others, axis=1, keepdims=True))
        loss = F.sum(times(F, target, _log(F, target) - log_probability), axis=1)
        return weighted(F, loss, self._weight, None)


class CTCLoss(_StandardLoss):
    """Connectionist temporal classification: the loss of sequences that are not aligned.

    `pred` holds scores, and its last class is the blank. Labels shorter than their array are
    padded with -1, or have their lengths given. In the layouts, N is batch, T time and C class.
    A label that is too long for its sequence has an infinite loss, and no gradient.
    """

    def __init__(
        self,
        layout: str = "NTC",
        label_layout: str = "NT",
        weight: float | None = None,
        **kwargs: Any,
    ) -> None:
        if layout not in ("NTC", "TNC") or label_layout not in ("NT", "TN"):
            raise ArgumentError("layout is 'NTC' or 'TNC', and label_layout 'NT' or 'TN'.")
        super().__init__(weight, label_layout.index("N"), **kwargs)
        self._layout, self._label_layout = layout, label_layout

    def hybrid_forward(
        self,
        F: Any,
        pred: Any,
        label: Any,
        pred_lengths: Any = None,
        label_lengths: Any = None,
        sample_weight: Any = None,
    ) -> Any:
        loss = F.CTCLoss(
            pred if self._layout == "TNC" else F.swapaxes(pred, dim1=0, dim2=1),
            label if self._label_layout == "NT" else F.swapaxes(label, dim1=0, dim2=1),
            pred_lengths,
            label_lengths,
            use_data_lengths=pred_lengths is not None,
            use_label_lengths=label_lengths is not None,
            blank_label="last",
        )
        return _apply_weighting(F, loss, self._weight, sample_weight)
