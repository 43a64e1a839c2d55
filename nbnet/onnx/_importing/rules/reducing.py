"""Reductions, running totals and products of matrices."""

from collections.abc import Callable
from typing import Any

from .... import numpy as np
from ....numpy._call import apply
from ..registry import rule
from ..values import (
    Number,
    Numbers,
    Tensor,
    cast,
    highest,
    host_result,
    is_float,
    lowest,
    type_of,
)
from .arranging import along, axis_of, padded


def _extreme(name: str, of_nothing: Callable[[Any], float]) -> Callable[..., Any]:
    def reduce(xp: Any, x: Any, **over: Any) -> Any:
        if all(x.shape[axis] for axis in over["axis"]):
            return getattr(xp, name)(x, **over)
        return xp.full_like(xp.sum(x, **over), of_nothing(x), type_of(x))

    return reduce


_max = _extreme("max", lowest)


def _log_sum_exp(xp: Any, x: Any, axis: tuple[int, ...], keepdims: bool) -> Any:
    x = x if is_float(x) else x.astype("float64")
    top = _max(xp, x, axis=axis, keepdims=True)
    top = xp.where(xp.isfinite(top), top, 0)
    result = xp.log(xp.sum(xp.exp(x - top), axis=axis, keepdims=True)) + top
    return result if keepdims else xp.squeeze(result, axis)


_REDUCTIONS: dict[str, Callable[..., Any]] = {
    "Sum": lambda xp, x, **over: xp.sum(x, **over),
    "Mean": lambda xp, x, **over: xp.mean(x if is_float(x) else x.astype("float64"), **over),
    "Prod": lambda xp, x, **over: xp.prod(x, **over),
    "Max": _max,
    "Min": _extreme("min", highest),
    "L1": lambda xp, x, **over: xp.sum(xp.abs(x), **over),
    "L2": lambda xp, x, **over: xp.sum(x * x, **over) ** 0.5,
    "SumSquare": lambda xp, x, **over: xp.sum(x * x, **over),
    "LogSum": lambda xp, x, **over: xp.log(xp.sum(x, **over)),
    "LogSumExp": _log_sum_exp,
}


def _reduction(reduce: Callable[..., Any]) -> Callable[..., Any]:
    def compute(
        xp: Any,
        x: Tensor,
        axes: Numbers = None,
        *,
        keepdims: int = 1,
        noop_with_empty_axes: int = 0,
    ) -> Any:
        over = tuple(axes or (() if noop_with_empty_axes else range(x.ndim)))
        if not over:
            result = reduce(xp, xp.expand_dims(x, 0), axis=(0,), keepdims=False)
        else:
            result = reduce(xp, x, axis=over, keepdims=bool(keepdims))
        return cast(host_result(result), type_of(x))

    return compute


def _position(name: str) -> Callable[..., Any]:
    def compute(x: Tensor, *, axis: int = 0, keepdims: int = 1, select_last_index: int = 0) -> Any:
        find = getattr(np, name)
        found = (
            x.shape[axis] - 1 - find(np.flip(x, axis), axis) if select_last_index else find(x, axis)
        )
        return np.expand_dims(found, axis) if keepdims else found

    return compute


def _running(name: str, neutral: int) -> Callable[..., Any]:
    def compute(x: Tensor, axis: Number, *, exclusive: int = 0, reverse: int = 0) -> Any:
        axis = axis_of(x, axis)
        x = np.flip(x, axis) if reverse else x
        if exclusive:
            x = along(
                padded(x, [(1, 0), *[(0, 0)] * (x.ndim - axis - 1)], neutral), axis, slice(-1)
            )
        totals = cast(getattr(np, name)(x, axis), x.dtype)
        return np.flip(totals, axis) if reverse else totals

    return compute


for _kind, _reduce in _REDUCTIONS.items():
    rule(f"Reduce{_kind}")(_reduction(_reduce))
rule("ArgMax")(_position("argmax"))
rule("ArgMin")(_position("argmin"))
rule("CumSum")(_running("cumsum", 0))
rule("CumProd")(_running("cumprod", 1))


@rule("MatMul")
def matmul(a: Tensor, b: Tensor) -> Any:
    return cast(np.matmul(a, b), a.dtype)


@rule("Gemm")
def gemm(
    a: Tensor,
    b: Tensor,
    c: Tensor = None,
    *,
    alpha: float = 1,
    beta: float = 1,
    trans_a: int = 0,
    trans_b: int = 0,
) -> Any:
    a = a.swapaxes(-1, -2) if trans_a and a.ndim > 1 else a
    is_layer = trans_b and alpha == beta == 1 and is_float(a) and a.ndim > 1
    if is_layer and (c is None or c.shape == b.shape[:1]):
        settings = {"num_hidden": b.shape[0], "no_bias": c is None, "flatten": a.ndim == 2}
        return apply("FullyConnected", a, b, c, **settings)
    product = np.matmul(a, b.T if trans_b else b)
    product = product if alpha == 1 else product * alpha
    if c is not None and beta:
        product = product + (c if beta == 1 else c * beta)
    return cast(product, a.dtype)


@rule("Einsum")
def einsum(*inputs: Tensor, equation: str) -> Any:
    return cast(np.einsum(equation.replace(" ", ""), *inputs), inputs[0].dtype)


@rule("Det")
def determinant(x: Tensor) -> Any:
    return np.linalg.det(x)
