"""Reductions, scans, sorting and products."""

import math
from collections.abc import Callable
from typing import Any

import numpy

from ... import numpy as np
from ...numpy._call import Tensor, apply
from ._registry import RULES, along, cast, like, rule
from .creation import known


def _axes(x: Tensor, axes: Any) -> Any:
    return None if not x.ndim or axes is None or axes == () else axes


def _reduction(function: Callable[..., Tensor], widens: bool = False) -> Callable[..., Tensor]:
    def reduce(x: Tensor, axes: Any = None, keep: bool = False, *, dtype: Any = None) -> Tensor:
        x = cast(x, dtype or ("int64" if widens and x.dtype.kind in "biu" else None))
        return function(x, axis=_axes(x, axes), keepdims=keep)

    return reduce


RULES.update({name: _reduction(getattr(np, name), widens=True) for name in ("sum", "prod")})
RULES.update({name: _reduction(getattr(np, name)) for name in ("mean", "any", "all")})
RULES.update({"amax": _reduction(np.max), "amin": _reduction(np.min)})


def _position(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def find(x: Tensor, axis: int | None, keep: bool) -> Tensor:
        found = cast(function(x, axis=axis), "int64")
        if not keep:
            return found
        return np.reshape(found, (1,) * x.ndim) if axis is None else np.expand_dims(found, axis)

    return find


def _with_position(find: Callable[..., Tensor]) -> Callable[..., Any]:
    def both(x: Tensor, axis: int, keep: bool) -> list[Tensor]:
        positions = find(x, axis, True)
        results = [np.take_along_axis(x, positions, axis), positions]
        return results if keep else [np.squeeze(each, axis) for each in results]

    return both


RULES.update({"argmax": _position(np.argmax), "argmin": _position(np.argmin)})
RULES.update({f"{x}.dim": _with_position(RULES[f"arg{x}"]) for x in ("max", "min")})
RULES.update({"max.": lambda x: np.max(x), "min.": lambda x: np.min(x)})


@rule("var.correction")
def variance(x: Tensor, axes: Any, *, correction: Any, keepdim: bool) -> Tensor:
    ddof = 1 if correction is None else correction
    return np.var(x, axis=_axes(x, axes), ddof=ddof, keepdims=keepdim)


@rule("var_mean.correction")
def variance_and_mean(x: Tensor, axes: Any, *, correction: Any, keepdim: bool) -> list[Tensor]:
    return [
        variance(x, axes, correction=correction, keepdim=keepdim),
        RULES["mean"](x, axes, keepdim),
    ]


@rule("linalg_vector_norm")
def norm(x: Tensor, order: float, axes: Any, keep: bool, *, dtype: Any = None) -> Tensor:
    x = cast(x, dtype)
    if math.isinf(order):
        return RULES["amax" if order > 0 else "amin"](np.abs(x), axes, keep)
    if order in (0, 1):
        return RULES["sum"](np.abs(x) if order else x != 0, axes, keep)
    total = RULES["sum"](x * x if order == 2 else np.abs(x) ** order, axes, keep)
    is_zero = total == 0  # where the root has no slope, PyTorch gives a gradient of 0
    return np.where(is_zero, like(0, x), np.where(is_zero, like(1, x), total) ** (1 / order))


@rule("_cdist_forward")
def distances(x: Tensor, y: Tensor, order: float, method: Any) -> Tensor:
    return norm(np.expand_dims(x, -2) - np.expand_dims(y, -3), order, (-1,), False)


@rule("_pdist_forward")
def pair_distances(x: Tensor, order: float) -> Tensor:
    first, second = map(known, numpy.triu_indices(int(x.shape[0]), 1))
    return norm(x[first] - x[second], order, (-1,), False)


@rule("cumsum")
def cumsum(x: Tensor, axis: int, *, dtype: Any) -> Tensor:
    return np.cumsum(cast(x, dtype or ("int64" if x.dtype.kind in "biu" else None)), axis)


@rule("cumprod")
def cumprod(x: Tensor, axis: int, *, dtype: Any) -> Tensor:
    return np.cumprod(cast(x, dtype or ("int64" if x.dtype.kind in "biu" else None)), axis)


@rule("_softmax")
def softmax(x: Tensor, axis: int, half_to_float: bool) -> Tensor:
    return apply("softmax", x, axis=axis)


@rule("_log_softmax")
def log_softmax(x: Tensor, axis: int, half_to_float: bool) -> Tensor:
    return apply("log_softmax", x, axis=axis)


def _order(x: Tensor, axis: int, descending: bool) -> Tensor:
    """Equal values stay in their order."""
    if not descending:
        return cast(np.argsort(x, axis), "int64")
    return x.shape[axis] - 1 - np.flip(_order(np.flip(x, axis), axis, False), axis)


@rule("sort")
def sort(x: Tensor, axis: int = -1, descending: bool = False) -> list[Tensor]:
    order = _order(x, axis, descending)
    return [np.take_along_axis(x, order, axis), order]


@rule("sort.stable")
def stable_sort(x: Tensor, *, stable: Any, dim: int, descending: bool) -> list[Tensor]:
    return sort(x, dim, descending)


@rule("topk")
def topk(x: Tensor, count: int, axis: int, largest: bool, is_sorted: bool) -> list[Tensor]:
    order = along(_order(x, axis, largest), axis, slice(count))
    return [np.take_along_axis(x, order, axis), order]


@rule("matmul", "mm", "bmm")
def matmul(x: Tensor, y: Tensor) -> Tensor:
    return np.matmul(x, y)


@rule("addmm", "baddbmm")
def add_product(bias: Tensor, x: Tensor, y: Tensor, *, beta: Any, alpha: Any) -> Tensor:
    product = np.matmul(x, y) if alpha == 1 else np.matmul(x, y) * alpha
    return product if beta == 0 else product + (bias if beta == 1 else bias * beta)
