"""Losses. Each is called as `loss(pred, label)`, and gives one value for each sample.

Unless it says otherwise, that value is the mean over all axes but `batch_axis`, times `weight`.
A further argument `sample_weight` multiplies it element by element, with broadcasting: use shape
`(batch, 1)` to weight whole samples.
"""

import math
import numbers
from typing import Any

from .. import ndarray as nd
from .._core.ir.errors import ArgumentError
from .block import HybridBlock
from .nn._layer import call


def _apply_weighting(F: Any, loss: Any, weight: Any = None, sample_weight: Any = None) -> Any:
    if sample_weight is not None:
        loss = F.broadcast_mul(loss, sample_weight)
    return loss if weight is None else loss * weight


def _reshape_like(F: Any, x: Any, y: Any) -> Any:
    """`x` in the shape of `y`, so that labels `(n,)` do not broadcast against `(n, 1)`."""
    if getattr(x, "shape", None) == getattr(y, "shape", ()):
        return x
    if F is nd and x.size == y.size > 0:  # the tape would take `x` to depend on `y`
        return x.reshape(y.shape)
    return F.reshape_like(x, y)


def _softplus(F: Any, x: Any) -> Any:
    """`log(1 + exp(x))`, which does not overflow."""
    return F.Activation(x, act_type="softrelu")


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

    def _per_sample(self, F: Any, loss: Any, sample_weight: Any, reduction: str = "mean") -> Any:
        loss = _apply_weighting(F, loss, self._weight, sample_weight)
        return call(F, reduction, {"axis": self._batch_axis, "exclude": True}, loss, name=None)


class L2Loss(Loss):
    """`(label - pred) ** 2 / 2`."""

    def __init__(self, weight: float = 1.0, batch_axis: int = 0, **kwargs: Any) -> None:
        super().__init__(weight, batch_axis, **kwargs)

    def hybrid_forward(self, F: Any, pred: Any, label: Any, sample_weight: Any = None) -> Any:
        squares = F.square(_reshape_like(F, label, pred) - pred)
        half = 0.5 if self._weight is None else self._weight / 2
        loss = _apply_weighting(F, squares, half, sample_weight)
        return F.mean(loss, axis=self._batch_axis, exclude=True)


class L1Loss(Loss):
    """`abs(label - pred)`."""

    def __init__(self, weight: float | None = None, batch_axis: int = 0, **kwargs: Any) -> None:
        super().__init__(weight, batch_axis, **kwargs)

    def hybrid_forward(self, F: Any, pred: Any, label: Any, sample_weight: Any = None) -> Any:
        return self._per_sample(F, F.abs(_reshape_like(F, label, pred) - pred), sample_weight)


class HuberLoss(Loss):
    """`error ** 2 / (2 * rho)` up to an error of `rho`, and `abs(error) - rho / 2` beyond."""

    def __init__(
        self, rho: float = 1, weight: float | None = None, batch_axis: int = 0, **kwargs: Any
    ) -> None:
        if not rho > 0:
            raise ArgumentError(f"HuberLoss: rho must be positive, not {rho}. For 0, use L1Loss.")
        super().__init__(weight, batch_axis, **kwargs)
        self._rho = rho

    def hybrid_forward(self, F: Any, pred: Any, label: Any, sample_weight: Any = None) -> Any:
        error, rho = F.abs(_reshape_like(F, label, pred) - pred), self._rho
        loss = F.where(error > rho, error - rho / 2, F.square(error) / (2 * rho))
        return self._per_sample(F, loss, sample_weight)


class SoftmaxCrossEntropyLoss(Loss):
    """`-log(softmax(pred)[label])`, with the classes along `axis`.

    Args:
        sparse_label: labels are class numbers. Otherwise they are probabilities, shaped as `pred`.
        from_logits: `pred` is already log-probabilities, so no softmax is taken.
    """

    def __init__(
        self,
        axis: int = -1,
        sparse_label: bool = True,
        from_logits: bool = False,
        weight: float | None = None,
        batch_axis: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(weight, batch_axis, **kwargs)
        self._axis, self._sparse_label, self._from_logits = axis, sparse_label, from_logits

    def hybrid_forward(self, F: Any, pred: Any, label: Any, sample_weight: Any = None) -> Any:
        if not self._from_logits:
            pred = call(F, "log_softmax", {"axis": self._axis}, pred, name=None)
        along = {"axis": self._axis, "keepdims": True}
        if self._sparse_label:
            likelihood = F.pick(pred, label, **along)
        else:
            likelihood = F.sum(pred * _reshape_like(F, label, pred), **along)
        return self._per_sample(F, -likelihood, sample_weight)


class SigmoidBinaryCrossEntropyLoss(Loss):
    """`-(label * log(p) + (1 - label) * log(1 - p))`, where `p` is `sigmoid(pred)`.

    With `from_sigmoid`, `pred` is `p` itself, which is less accurate near 0 and 1. A fourth
    argument `pos_weight` multiplies the first term.
    """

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
        label = _reshape_like(F, label, pred)
        if self._from_sigmoid:
            if_true, if_false = -F.log(pred + 1e-12), -F.log(1 - pred + 1e-12)
        else:
            if_true, if_false = _softplus(F, -pred), _softplus(F, pred)
        positive = _apply_weighting(F, label * if_true, None, pos_weight)
        return self._per_sample(F, positive + (1 - label) * if_false, sample_weight)


SoftmaxCELoss = SoftmaxCrossEntropyLoss
SigmoidBCELoss = SigmoidBinaryCrossEntropyLoss


class KLDivLoss(Loss):
    """The sum of `label * (log(label) - pred)`.

    `pred` is log-probabilities, or without `from_logits` scores to take the softmax of.
    """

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
        surprise = F.log(label + 1e-12) - log_probability
        return self._per_sample(F, label * surprise, sample_weight, "sum")


class HingeLoss(Loss):
    """`max(0, margin - pred * label)`, for labels of -1 and 1."""

    def __init__(
        self, margin: float = 1, weight: float | None = None, batch_axis: int = 0, **kwargs: Any
    ) -> None:
        super().__init__(weight, batch_axis, **kwargs)
        self._margin = margin

    def _shortfall(self, F: Any, pred: Any, label: Any) -> Any:
        return F.relu(self._margin - pred * _reshape_like(F, label, pred))

    def hybrid_forward(self, F: Any, pred: Any, label: Any, sample_weight: Any = None) -> Any:
        return self._per_sample(F, self._shortfall(F, pred, label), sample_weight)


class SquaredHingeLoss(HingeLoss):
    """`max(0, margin - pred * label) ** 2`, for labels of -1 and 1."""

    def _shortfall(self, F: Any, pred: Any, label: Any) -> Any:
        return F.square(super()._shortfall(F, pred, label))


class LogisticLoss(Loss):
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

    def hybrid_forward(self, F: Any, pred: Any, label: Any, sample_weight: Any = None) -> Any:
        label = _reshape_like(F, label, pred)
        chance = (label + 1) / 2 if self._label_format == "signed" else label
        loss = chance * _softplus(F, -pred) + (1 - chance) * _softplus(F, pred)
        return self._per_sample(F, loss, sample_weight)


class TripletLoss(Loss):
    """`max(0, margin + d(pred, positive) - d(pred, negative))`, where `d` is squared distance."""

    def __init__(
        self, margin: float = 1, weight: float | None = None, batch_axis: int = 0, **kwargs: Any
    ) -> None:
        super().__init__(weight, batch_axis, **kwargs)
        self._margin = margin

    def hybrid_forward(self, F: Any, pred: Any, positive: Any, negative: Any) -> Any:
        near, far = (F.square(_reshape_like(F, each, pred) - pred) for each in (positive, negative))
        excess = F.sum(near - far, axis=self._batch_axis, exclude=True)
        return _apply_weighting(F, F.relu(excess + self._margin), self._weight)


class PoissonNLLLoss(Loss):
    """`rate - target * log(rate)`, averaged over everything into a single value.

    `pred` is the log of the rate, or without `from_logits` the rate. `compute_full` adds
    Stirling's approximation of `log(target!)` where the target is above 1.
    """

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
        target = _reshape_like(F, target, pred)
        rate, log_rate = (F.exp(pred), pred) if self._from_logits else (pred, F.log(pred + epsilon))
        loss = rate - target * log_rate
        if self._compute_full:
            n = F.maximum(target, 1)  # keeps the logarithm of a zero count out
            loss = loss + (target > 1) * (n * F.log(n) - n + F.log(2 * math.pi * n) / 2)
        return F.mean(_apply_weighting(F, loss, self._weight, sample_weight))


class CosineEmbeddingLoss(Loss):
    """`1 - cos` between two inputs where the label is 1, and `max(0, cos - margin)` where -1.

    The result has shape `(batch, 1)`.
    """

    def __init__(
        self, weight: float | None = None, batch_axis: int = 0, margin: float = 0, **kwargs: Any
    ) -> None:
        super().__init__(weight, batch_axis, **kwargs)
        self._margin = margin

    def hybrid_forward(
        self, F: Any, input1: Any, input2: Any, label: Any, sample_weight: Any = None
    ) -> Any:
        input1 = _reshape_like(F, input1, input2)
        lengths = F.maximum(F.norm(input1, axis=-1) * F.norm(input2, axis=-1), 1e-12)
        cosine = (F.sum(input1 * input2, axis=-1) / lengths).reshape((-1, 1))
        label = label.reshape((-1, 1))
        loss = (label == 1) * (1 - cosine) + (label == -1) * F.relu(cosine - self._margin)
        return _apply_weighting(F, loss, self._weight, sample_weight)


class SDMLLoss(Loss):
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
        gaps = F.broadcast_sub(F.expand_dims(x1, axis=1), F.expand_dims(x2, axis=0))
        log_probability = F.log_softmax(-F.sum(F.square(gaps), axis=2), axis=1)
        same = F.diag(F.diag(F.ones_like(log_probability)))
        others = F.broadcast_div(1 - same, F.maximum(F.sum(1 - same, axis=1, keepdims=True), 1))
        target = (1 - self.smoothing_parameter) * same + self.smoothing_parameter * others
        return self._per_sample(F, target * (F.log(target + 1e-12) - log_probability), None, "sum")


class CTCLoss(Loss):
    """Connectionist temporal classification: the loss of sequences that are not aligned.

    `pred` holds scores, and its last class is the blank. Labels shorter than their array are
    padded with -1, or have their lengths given. In the layouts, N is batch, T time and C class.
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
