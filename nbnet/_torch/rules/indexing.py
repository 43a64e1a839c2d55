"""Reading and writing by index. A write gives a new array."""

import math
from collections.abc import Sequence
from typing import Any

from ... import numpy as np
from ..._core import UnsupportedError
from ...numpy._call import Tensor, apply, is_tensor
from ._registry import along, cast, like, rule
from .shapes import span


def _key(indices: Sequence[Tensor]) -> tuple[Any, ...]:
    return tuple(slice(None) if each is None else each for each in indices)


def _places(shape: Sequence[Any]) -> Tensor:
    """The flat position of each element."""
    return np.reshape(np.arange(math.prod(shape), dtype="int64"), shape)


def _assigned(x: Tensor, key: Any, values: Tensor) -> Tensor:
    x = np.copy(x)
    x[key] = values
    return x


def _sums(x: Tensor, places: Tensor, values: Tensor) -> Tensor:
    """For each element of `x`, the sum of the values whose flat place is its own."""
    flat = np.ravel(np.broadcast_to(values, places.shape))
    sums = apply("_backward_take", flat, np.ravel(places), shape=(math.prod(x.shape),))
    return np.reshape(sums, x.shape)


@rule("index", "_unsafe_index")
def index(x: Tensor, indices: Sequence[Tensor]) -> Tensor:
    return x[_key(indices)]


@rule("index_select")
def index_select(x: Tensor, axis: int, positions: Tensor) -> Tensor:
    return np.take(x, positions if positions.ndim else np.ravel(positions), axis)


@rule("gather")
def gather(x: Tensor, axis: int, positions: Tensor, *, sparse_grad: bool = False) -> Tensor:
    for other, size in enumerate(positions.shape):
        if other != axis % x.ndim and size != x.shape[other]:
            x = along(x, other, slice(size))
    return np.take_along_axis(x, positions, axis)


@rule("index_put", "_unsafe_index_put")
def index_put(x: Tensor, indices: Sequence[Tensor], values: Tensor, accumulate: bool) -> Tensor:
    values = cast(values, x.dtype)
    if accumulate:
        return x + _sums(x, index(_places(x.shape), indices), values)
    if len(indices) == 1 and indices[0].dtype == bool and not values.ndim:
        mask = indices[0]
        return np.where(np.reshape(mask, mask.shape + (1,) * (x.ndim - mask.ndim)), values, x)
    return _assigned(x, _key(indices), values)


def _scattered(x: Tensor, axis: int, positions: Tensor, source: Any) -> tuple[Tensor, Tensor]:
    """The flat places that a scatter writes, and the value for each."""
    if is_tensor(source) and source.shape != positions.shape:
        source = source[tuple(slice(size) for size in positions.shape)]
    return gather(_places(x.shape), axis, positions), like(source, x)


@rule("scatter")
def scatter(x: Tensor, axis: int, positions: Tensor, source: Any) -> Tensor:
    return np.reshape(_assigned(np.ravel(x), *_scattered(x, axis, positions, source)), x.shape)


@rule("scatter_add")
def scatter_add(x: Tensor, axis: int, positions: Tensor, source: Tensor) -> Tensor:
    return x + _sums(x, *_scattered(x, axis, positions, source))


@rule("scatter_reduce")
def scatter_reduce(
    x: Tensor, axis: int, positions: Tensor, source: Tensor, reduce: str, *, include_self: bool
) -> Tensor:
    places, values = _scattered(x, axis, positions, source)
    counts = _sums(x, places, like(1, x))
    if reduce in ("sum", "mean"):
        result = _sums(x, places, values) + (x if include_self else 0)
        if reduce == "mean":
            divide = np.floor_divide if x.dtype.kind in "iu" else np.true_divide
            result = divide(result, np.maximum(counts + int(include_self), 1))
    elif reduce in ("amax", "amin"):
        result = _extremes(x, np.ravel(places), np.ravel(values), reduce == "amax")
        if include_self:
            result = (np.maximum if reduce == "amax" else np.minimum)(result, x)
    else:
        raise UnsupportedError(f"from_torch has no translation for scatter_reduce by {reduce!r}.")
    return np.where(counts > 0, result, x)


def _extremes(x: Tensor, places: Tensor, values: Tensor, largest: bool) -> Tensor:
    order = np.argsort(values) if largest else np.flip(np.argsort(values))  # the last one stays
    return np.reshape(_assigned(np.ravel(x), places[order], values[order]), x.shape)


@rule("slice_scatter")
def slice_scatter(x: Tensor, source: Tensor, axis: int, start: Any, end: Any, step: Any) -> Tensor:
    if source.shape == x.shape:
        return source
    return _assigned(x, (*[slice(None)] * (axis % x.ndim), span(start, end, step)), source)


@rule("select_scatter")
def select_scatter(x: Tensor, source: Tensor, axis: int, index: int) -> Tensor:
    return _assigned(x, (*[slice(None)] * (axis % x.ndim), index), source)


@rule("diagonal_scatter")
def diagonal_scatter(x: Tensor, source: Tensor, offset: int, first: int, second: int) -> Tensor:
    places = np.diagonal(_places(x.shape), offset, first, second)
    return np.reshape(_assigned(np.ravel(x), places, source), x.shape)


@rule("masked_scatter")
def masked_scatter(x: Tensor, mask: Tensor, source: Tensor) -> Tensor:
    mask = np.broadcast_to(mask, x.shape)
    turns = np.maximum(np.cumsum(np.ravel(mask).astype("int64")) - 1, 0)
    return np.where(mask, np.reshape(np.take(np.ravel(source), turns), x.shape), x)


@rule("one_hot")
def one_hot(x: Tensor, classes: int) -> Tensor:
    count = classes if classes >= 0 else int(np.max(x)) + 1
    return apply("one_hot", x, depth=count, dtype="int64")


@rule("nonzero")
def nonzero(x: Tensor) -> Tensor:
    return np.argwhere(x)


@rule("masked_select")
def masked_select(x: Tensor, mask: Tensor) -> Tensor:
    x, mask = np.broadcast_arrays(x, mask)
    return x[mask]


@rule("_local_scalar_dense")
def item(x: Tensor) -> Any:
    return x.item()


@rule("bucketize.Tensor")
def bucketize(x: Tensor, edges: Tensor, *, out_int32: bool, right: bool) -> Tensor:
    return np.searchsorted(edges, x, "right" if right else "left")
