"""Constants, shapes, ranges and random numbers."""

import math
from typing import Any

import numpy

from .... import numpy as np
from ...._core import UnsupportedError
from ..registry import rule
from ..values import (
    Either,
    Host,
    Number,
    Tensor,
    is_float,
    is_host,
    sizes_array,
    type_of,
    type_with_code,
)

_LARGEST_ON_HOST = 64  # enough for anything that describes axes


def fits_host(shape: numpy.ndarray) -> bool:
    """Sizes that come of a tensor's shape may be symbolic, and NumPy would fix them."""
    return shape.dtype != object and math.prod(shape.tolist()) <= _LARGEST_ON_HOST


@rule("Constant")
def constant(**one: Any) -> Any:
    [(name, value)] = one.items()
    if name.startswith("value_string"):
        raise UnsupportedError("nbnet has no arrays of strings.")
    return value if is_host(value) else numpy.array(value, "int64" if "int" in name else "float32")


@rule("Shape")
def shape_of(x: Either, *, start: int = 0, end: int | None = None) -> Any:
    sizes = x.shape[start:end]
    return numpy.array(sizes, "int64") if is_host(x) else sizes_array(sizes)


@rule("Size")
def size_of(x: Either) -> Any:
    return numpy.int64(x.size) if is_host(x) else math.prod(x.shape)


@rule("ConstantOfShape")
def full(shape: Host, *, value: numpy.ndarray | None = None) -> Any:
    value = numpy.zeros(1, "float32") if value is None else value
    xp: Any = numpy if fits_host(shape) else np
    return xp.full(tuple(shape.tolist()), value.item(), value.dtype)


@rule("Range")
def arange(start: Host, limit: Host, delta: Host, *, stash_type: int = 1) -> Any:
    """`stash_type` asks for half types to be computed in float32, as they always are."""
    first, last, step, dtype = start.item(), limit.item(), delta.item(), type_of(start)
    if is_float(start):
        count = max(math.ceil((last - first) / step), 0)
        return np.arange(count, dtype=dtype) * step + first
    is_plain = object not in (start.dtype, limit.dtype, delta.dtype)
    xp: Any = numpy if is_plain and (last - first) // step <= _LARGEST_ON_HOST else np
    return xp.arange(first, last, step, dtype=dtype)


@rule("EyeLike")
def eye_like(x: Either, *, dtype: int = 0, k: int = 0) -> Any:
    rows, columns = x.shape
    return np.eye(rows, columns, k, type_with_code(dtype) if dtype else type_of(x))


@rule("MelWeightMatrix")
def mel_weights(
    bins: Number,
    length: Number,
    rate: Number,
    low: Number,
    high: Number,
    *,
    output_datatype: int = 1,
) -> Any:
    first, last = (2595 * math.log10(1 + hertz / 700) for hertz in (low, high))
    mels = first + numpy.arange(bins + 2) * (last - first) / (bins + 2)
    edges = (length + 1) * 700 * (10 ** (mels / 2595) - 1) // rate
    left, peak, right, rows = edges[:-2], edges[1:-1], edges[2:], numpy.c_[: length // 2 + 1]
    slopes = numpy.where(
        rows < peak, (rows - left) / (peak - left), (right - rows) / (right - peak)
    )
    weights = numpy.where(rows == peak, 1, slopes.clip(0))
    return weights.astype(type_with_code(output_datatype))


# ONNX fixes no generator, so `seed` could not give the same numbers. `mx.random.seed` rules these.


@rule("RandomNormal")
def normal(
    *, shape: list[int], dtype: int = 1, mean: float = 0, scale: float = 1, seed: float = 0
) -> Any:
    return np.random.normal(mean, scale, tuple(shape), dtype=type_with_code(dtype))


@rule("RandomUniform")
def uniform(
    *, shape: list[int], dtype: int = 1, low: float = 0, high: float = 1, seed: float = 0
) -> Any:
    return np.random.uniform(low, high, tuple(shape), dtype=type_with_code(dtype))


@rule("RandomNormalLike")
def normal_like(
    x: Tensor, *, dtype: int = 0, mean: float = 0, scale: float = 1, seed: float = 0
) -> Any:
    return np.random.normal(mean, scale, x.shape, dtype=type_with_code(dtype) if dtype else x.dtype)


@rule("RandomUniformLike")
def uniform_like(
    x: Tensor, *, dtype: int = 0, low: float = 0, high: float = 1, seed: float = 0
) -> Any:
    return np.random.uniform(low, high, x.shape, dtype=type_with_code(dtype) if dtype else x.dtype)
