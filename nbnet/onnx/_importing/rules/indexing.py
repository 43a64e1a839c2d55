"""Gathering and scattering."""

from typing import Any

import numpy

from .... import numpy as np
from ....numpy._call import apply
from ..registry import chosen, rule
from ..values import Either, Number, Tensor, as_host, as_tensor, cast, is_host, type_of
from .arranging import along, axis_of, on_axis


def positions(size: int, axis: int = 0, ndim: int = 1) -> Any:
    return on_axis(np.arange(size, dtype="int64"), axis, ndim)


@rule("Gather")
def gather(x: Either, indices: Either, *, axis: int = 0) -> Any:
    if is_host(x) and is_host(indices):
        return numpy.take(x, indices.astype("int64"), axis)
    if is_host(indices) and not indices.ndim:
        return along(as_tensor(x), axis, indices.item())
    return apply("take", as_tensor(x), as_tensor(indices), axis=axis)


def _element_key(indices: Any, axis: int) -> tuple[Any, ...]:
    key = [positions(size, each, indices.ndim) for each, size in enumerate(indices.shape)]
    key[axis] = cast(indices, "int64")
    return tuple(key)


@rule("GatherElements")
def gather_elements(x: Tensor, indices: Tensor, *, axis: int = 0) -> Any:
    return x[_element_key(indices, axis)]


def _tuple_key(indices: Any, batch_dims: int = 0) -> tuple[Any, ...]:
    batches = [positions(indices.shape[axis], axis, indices.ndim - 1) for axis in range(batch_dims)]
    return (*batches, *(along(indices, -1, index) for index in range(indices.shape[-1])))


@rule("GatherND")
def gather_nd(x: Tensor, indices: Tensor, *, batch_dims: int = 0) -> Any:
    return x[_tuple_key(indices, batch_dims)]


@rule("Scatter", "ScatterElements")
def scatter_elements(
    x: Tensor, indices: Tensor, updates: Tensor, *, axis: int = 0, reduction: str = "none"
) -> Any:
    return scattered(x, _element_key(indices, axis), updates, reduction)


@rule("ScatterND")
def scatter_nd(x: Tensor, indices: Tensor, updates: Tensor, *, reduction: str = "none") -> Any:
    return scattered(x, _tuple_key(indices), updates, reduction)


def scattered(x: Any, key: tuple[Any, ...], updates: Any, reduction: str = "none") -> Any:
    result = x.copy()
    if reduction == "none":
        result[key] = updates
        return result
    combine = chosen(
        {"add": np.add, "mul": np.multiply, "max": np.maximum, "min": np.minimum}, reduction
    )
    places, updates = positions(x.size).reshape(x.shape)[key].reshape(-1), updates.reshape(-1)
    if reduction == "add":
        return x + summed_at(updates, places, x.size).reshape(x.shape)
    places, result = as_host(places), result.reshape(-1)
    left = numpy.arange(len(places))
    while left.size:  # in rounds, of which each takes a place at most once
        at, firsts = numpy.unique(places[left], return_index=True)
        result[at] = combine(result[at], updates[left[firsts]])
        left = numpy.delete(left, firsts)
    return result.reshape(x.shape)


def summed_at(x: Any, places: Any, size: int) -> Any:
    """`size` zeros on the last axis, with `x` added at `places`, a vector."""
    return apply("_backward_take", x, places, axis=x.ndim - 1, shape=(*x.shape[:-1], size))


@rule("TensorScatter")
def write_to_cache(
    cache: Tensor, update: Tensor, starts: Tensor = None, *, axis: int = -2, mode: str = "linear"
) -> Any:
    places = positions(update.shape[axis], axis, cache.ndim)
    places = places if starts is None else places + on_axis(starts, 0, cache.ndim)
    if chosen({"linear": False, "circular": True}, mode):
        places = places % cache.shape[axis]
    return scatter_elements(cache, np.broadcast_to(places, update.shape), update, axis=axis)


@rule("OneHot")
def one_hot(indices: Tensor, depth: Number, values: Tensor, *, axis: int = -1) -> Any:
    depth, indices = int(depth), np.expand_dims(cast(indices, "int64"), axis)
    classes = positions(depth, axis, indices.ndim)
    return np.where((indices == classes) | (indices == classes - depth), values[1], values[0])


@rule("ReverseSequence")
def reverse_sequences(
    x: Tensor, lengths: Tensor, *, batch_axis: int = 1, time_axis: int = 0
) -> Any:
    steps, ends = (
        positions(x.shape[time_axis], time_axis, x.ndim),
        on_axis(lengths, batch_axis, x.ndim),
    )
    sources = np.where(steps < ends, ends - 1 - steps, steps)
    return np.take_along_axis(x, np.broadcast_to(sources, x.shape), time_axis)


@rule("TopK")
def top_k(x: Tensor, k: Number, *, axis: int = -1, largest: int = 1, sorted: int = 1) -> Any:
    """Always sorted, which `sorted=0` allows too. Of equal values the first comes first."""
    if k > x.shape[axis_of(x, axis)]:
        raise ValueError(f"k is {k}, and there are {x.shape[axis]} to choose from")
    keys = x if not largest else np.invert(x) if type_of(x).kind in "iu" else -x
    indices = along(np.argsort(keys, axis, kind="stable"), axis, slice(k))
    return np.take_along_axis(x, indices, axis), indices
