"""Reductions and matrix products."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._core import make
from ._registry import converts
from ._writer import INT64, Size, Tensor, Writer, fixed, where


def _summed(data: Tensor, axes: Sequence[int], keepdims: bool = True) -> Tensor:
    if data.dtype.kind == "f" or 0 in data.shape:
        return data.widened().reduce("Sum", axes, keepdims)
    total = data.cast(INT64)
    for axis in axes:  # a runtime's own sum goes through floats and loses digits
        total = total.apply("CumSum", np.int64(axis), reverse=1).apply("Slice", [0], [1], [axis])
    return total if keepdims or not axes else total.apply("Squeeze", list(axes))


def _whole_product(data: Tensor, axes: Sequence[int], keepdims: bool) -> Tensor:
    """By halves, for the same reason."""
    total = data
    for axis in axes:
        after = [int(each == axis) for each in range(data.ndim)]
        size = fixed(data.shape[axis])
        while size != 1:
            if size % 2 or not size:
                total, size = total.apply("Pad", [0] * data.ndim + after, total.typed(1)), size + 1
            if size > 1:
                first, second = total.writer.node_with_outputs(
                    "Split", [None] * 2, total, axis=axis
                )
                total, size = first * second, size // 2
    return total if keepdims or not axes else total.apply("Squeeze", list(axes))


@converts("sum", "mean", "max", "min", "prod")
def reduction(w: Writer, op: Any, data: Tensor) -> Tensor:
    axes, wide = op.axes(data.ndim), data.widened()

    def reduced(x: Tensor) -> Tensor:
        return x.reduce(op.name.title(), axes, op.keepdims)

    if op.name == "prod" and data.dtype.kind != "f":
        return _whole_product(wide, axes, op.keepdims)
    if op.name in ("max", "min"):
        return wide.keeping_nan(reduced, 1 if op.name == "max" else -1)
    return _summed(data, axes, op.keepdims) if op.name == "sum" else reduced(wide)


@converts("_reduce")
def reduce_to(w: Writer, op: Any, data: Tensor) -> Tensor:
    if not (axes := op.axes(data.shape)):
        return data.reshape(op.shape)
    return reduction(w, make(op.how, axis=axes, keepdims=True), data).reshape(op.shape)


@converts("norm")
def norm(w: Writer, op: Any, data: Tensor) -> Tensor:
    axes, sizes = op._sum().axes(data.ndim), data.widened().apply("Abs")
    if op.ord == 1:
        return _summed(sizes, axes, op.keepdims)
    peak = sizes.reduce("Max", axes)  # the squares themselves may overflow or vanish
    scale = where((peak > 0).apply("And", peak < np.inf), peak, peak.typed(1))
    length = (sizes / scale).reduce("L2", axes) * scale
    return length if op.keepdims or not axes else length.apply("Squeeze", list(axes))


@converts("moments")
def moments(w: Writer, op: Any, data: Tensor) -> list[Tensor]:
    axes, data = op._mean().axes(data.ndim), data.widened()
    centred = data - data.reduce("Mean", axes)
    return [each.reduce("Mean", axes, op.keepdims) for each in (data, centred * centred)]


@converts("cumsum")
def cumsum(w: Writer, op: Any, data: Tensor) -> Tensor:
    lines = data.reshape([-1]) if op.axis is None else data
    lines = lines.cast(w.results[0].dtype).widened()
    return lines.apply("CumSum", np.int64(op.axis or 0))


@converts("dot")
def dot(w: Writer, op: Any, lhs: Tensor, rhs: Tensor) -> Tensor:
    def matrix(x: Tensor, sums_first: bool, transposed: bool) -> tuple[Tensor, list[Size]]:
        flat = x.apply("Flatten", axis=1 if sums_first else x.ndim - 1)
        return _swapped(flat, 2, transposed), x.sizes()[1:] if sums_first else x.sizes()[:-1]

    left, rows = matrix(lhs, op.transpose_a, op.transpose_a)
    right, columns = matrix(rhs, not op.transpose_b, op.transpose_b)
    return (left @ right).reshape([*rows, *columns])


def _swapped(x: Tensor, ndim: int, wanted: bool = True) -> Tensor:
    return x.transpose([*range(ndim - 2), ndim - 1, ndim - 2]) if wanted else x


@converts("batch_dot", "_matmul")
def batch_dot(w: Writer, op: Any, lhs: Tensor, rhs: Tensor) -> Tensor:
    return _swapped(lhs, lhs.ndim, op.transpose_a) @ _swapped(rhs, rhs.ndim, op.transpose_b)


@converts("_linalg_gemm2", "_linalg_gemm")
def gemm(w: Writer, op: Any, a: Tensor, b: Tensor, c: Tensor | None = None) -> Tensor:
    order = list(range(a.ndim))
    order[op.axis], order[-2] = order[-2], order[op.axis]
    left = _swapped(a.transpose(order), a.ndim, op.transpose_a)
    right = _swapped(b.transpose(order), a.ndim, op.transpose_b)
    product = (left @ right).transpose(order) * op.alpha
    return product if c is None else product + c * op.beta


def _heads(op: Any, projection: Tensor, parts: int, part: int) -> Tensor:
    """One part of an interleaved projection, as `(batch * heads, length, features)`."""
    length, batch, width = projection.sizes()
    split = projection.reshape([length, batch * op.heads, parts, width // (parts * op.heads)])
    return split.apply("Gather", np.int64(part), axis=2).transpose([1, 0, 2])


@converts("_contrib_interleaved_matmul_selfatt_qk", "_contrib_interleaved_matmul_encdec_qk")
def attention_scores(w: Writer, op: Any, first: Tensor, memory: Tensor | None = None) -> Tensor:
    parts = 3 if memory is None else 1
    keys = _heads(op, first, 3, 1) if memory is None else _heads(op, memory, 2, 0)
    features = w.number(first.size(2) // (parts * op.heads), first.dtype)
    return _heads(op, first, parts, 0) @ _swapped(keys, 3) / features.apply("Sqrt")


@converts("_contrib_interleaved_matmul_selfatt_valatt", "_contrib_interleaved_matmul_encdec_valatt")
def attention_mix(w: Writer, op: Any, projection: Tensor, attention: Tensor) -> Tensor:
    parts = 3 if "selfatt" in op.name else 2
    mixed = (attention @ _heads(op, projection, parts, parts - 1)).transpose([1, 0, 2])
    return mixed.reshape([attention.size(1), projection.size(1), projection.size(2) // parts])
