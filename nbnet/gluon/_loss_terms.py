"""The steps that losses share: pairing labels with predictions, and weighting the result."""

import math
from typing import Any

from .. import ndarray as nd
from .. import symbol as sym
from .._core.operators import pairs_up


def paired(F: Any, label: Any, pred: Any) -> Any:
    """`label` in the shape of `pred`, so that labels `(n,)` do not broadcast against `(n, 1)`."""
    if F is nd and label.shape == pred.shape:
        return label
    if F is nd and label.size and pairs_up(label.shape, pred.shape):
        return label.reshape(pred.shape)  # the tape would take the other way to depend on `pred`
    return F._internal._paired_like(label, pred)


def spread(F: Any, values: Any, like: Any, role: str, batch_axis: int | None = None) -> Any:
    """One of `values` for each element of `like`. With `batch_axis`, they may be by sample."""
    if values is None or (F is nd and values.shape == like.shape):
        return values
    ones = F.ones_like(like)
    aligned = F._internal._aligned_like(values, ones, role=role, batch_axis=batch_axis)
    return F.broadcast_mul(ones, aligned)


def zeroed(F: Any, values: Any, where: Any) -> Any:
    return F.where(where, F.zeros_like(values), values)


def times(F: Any, share: Any, cost: Any) -> Any:
    """Their product, in which a share of 0 beats a cost that is infinite or NaN."""
    return share * F.where(share, cost, F.where(F.abs(cost) < math.inf, cost, F.zeros_like(cost)))


def weighted(F: Any, loss: Any, factor: float | None, weights: Any) -> Any:
    """`weights` must have been spread already."""
    loss = loss if weights is None else times(F, weights, loss)
    return loss if factor is None else loss * factor


def usable(F: Any, label: Any, weights: Any, kind: str | None, loss: str) -> Any:
    """`label`, checked to be of that `kind` except where its weight is 0."""
    if weights is not None:  # NaN would reach the gradient even so
        is_finite = F.abs(label) < math.inf
        label = F.where(weights, label, F.where(is_finite, label, F.zeros_like(label)))
    if kind is None:
        return label
    if weights is None:
        return F._internal._checked_labels(label, kind=kind, loss=loss)
    counted = F.where(weights, label, F.ones_like(label))
    return F.where(weights, F._internal._checked_labels(counted, kind=kind, loss=loss), label)


def widened(value: Any) -> Any:
    """A Symbol as float32 if it turns out to be of a half type. Anything else is left as it is."""
    if not isinstance(value, sym.Symbol):
        return value
    wide, _ = sym.amp_multicast(value, sym.zeros((1,)), num_outputs=2)._outputs
    return type(value)([wide])


def narrowed(loss: Any, like: sym.Symbol) -> Any:
    """The Symbol `loss`, in a float type that is no wider than that of `like`."""
    if not isinstance(loss, sym.Symbol) or len(loss._outputs) != 1:
        return loss
    typed = sym.sum(sym.stop_gradient(like))  # small, since it is converted too
    narrow, _ = sym.amp_multicast(loss, typed, num_outputs=2, cast_narrow=True)._outputs
    return type(loss)([narrow])
