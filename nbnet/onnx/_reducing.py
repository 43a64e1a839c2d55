"""Reductions and matrix products."""

from typing import Any

import numpy as np

from ._registry import converts
from ._writer import Size, Tensor, Writer


@converts("sum", "mean", "max", "min", "prod")
def reduction(w: Writer, op: Any, data: Tensor) -> Tensor:
    wide = data if data.dtype.kind == "f" else data.cast(np.promote_types(data.dtype, np.int32))
    return wide.reduce(op.name.title(), op.axes(data.ndim), op.keepdims)


@converts("_sum_to")
def sum_to(w: Writer, op: Any, data: Tensor) -> Tensor:
    return data.reduce("Sum", op.summed_axes(data.shape)).reshape(op.shape)


@converts("norm")
def norm(w: Writer, op: Any, data: Tensor) -> Tensor:
    return data.reduce(f"L{op.ord}", op._sum().axes(data.ndim), op.keepdims)


@converts("moments")
def moments(w: Writer, op: Any, data: Tensor) -> list[Tensor]:
    axes = op._mean().axes(data.ndim)
    centred = data - data.reduce("Mean", axes)
    return [each.reduce("Mean", axes, op.keepdims) for each in (data, centred * centred)]


@converts("cumsum")
def cumsum(w: Writer, op: Any, data: Tensor) -> Tensor:
    lines = data.reshape([-1]) if op.axis is None else data
    return lines.cast(w.results[0].dtype).apply("CumSum", np.int64(op.axis or 0))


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


@converts("batch_dot")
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
