"""Rearranging, joining, cutting and padding."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

from ... import numpy as np
from ...numpy._call import Tensor, apply
from ._registry import along, rule

Sizes = Sequence[Any]
_OPEN_END = 2**62  # PyTorch writes the largest int64 for a slice without an end


@rule("view", "_unsafe_view", "reshape")
def view(x: Tensor, shape: Sizes) -> Tensor:
    """A size may be "same", for that of the same axis of `x`."""
    if any(isinstance(size, str) for size in shape):
        return apply("Reshape", x, shape=tuple(0 if isinstance(n, str) else n for n in shape))
    return np.reshape(x, shape)


@rule("sym_size.int")
def size(x: Tensor, axis: int) -> Any:
    return x.shape[axis]


@rule("sym_numel")
def count(x: Tensor) -> Any:
    return math.prod(x.shape)


@rule("as_strided")
def strided(x: Tensor, shape: Sizes, strides: Sizes, start: int | None) -> Tensor:
    """Of an array whose elements PyTorch keeps in order, as nbnet does."""
    places = np.full((), start or 0, "int64")
    for size, stride in zip(shape, strides, strict=True):
        places = np.expand_dims(places, -1) + np.arange(size, dtype="int64") * stride
    return np.take(np.ravel(x), places)


@rule("permute")
def permute(x: Tensor, axes: Sizes) -> Tensor:
    return np.transpose(x, tuple(axis % x.ndim for axis in axes)) if axes else x


@rule("unsqueeze")
def unsqueeze(x: Tensor, axis: int) -> Tensor:
    return np.expand_dims(x, axis)


@rule("squeeze.dims")
def squeeze(x: Tensor, axes: Sizes) -> Tensor:
    ones = tuple(axis for axis in axes if x.ndim and x.shape[axis] == 1)
    return np.squeeze(x, ones) if ones else x


@rule("expand")
def expand(x: Tensor, shape: Sizes) -> Tensor:
    return np.broadcast_to(x, tuple(-2 if type(n) is int and n == -1 else n for n in shape))


@rule("repeat")
def repeat(x: Tensor, counts: Sizes) -> Tensor:
    return np.tile(x, counts)


@rule("repeat_interleave.self_int")
def repeat_each(x: Tensor, count: int, axis: int | None, *, output_size: Any) -> Tensor:
    return np.repeat(x, count, axis)


@rule("flip")
def flip(x: Tensor, axes: Sizes) -> Tensor:
    return np.flip(x, axes)


@rule("roll")
def roll(x: Tensor, shifts: Sizes, axes: Sizes) -> Tensor:
    return np.roll(x, shifts, axes) if axes else np.roll(x, shifts[0])


@rule("cat")
def cat(arrays: Sequence[Tensor], axis: int) -> Tensor:
    arrays = [x for x in arrays if x.ndim != 1 or x.shape[0] != 0] or arrays[:1]
    return np.concatenate(arrays, axis) if len(arrays) > 1 else arrays[0]


@rule("stack")
def stack(arrays: Sequence[Tensor], axis: int) -> Tensor:
    return np.stack(arrays, axis)


def span(start: Any, end: Any, step: Any) -> slice:
    is_open = end is None or (type(end) is int and end >= _OPEN_END)
    return slice(start, None if is_open else end, None if step == 1 else step)


@rule("slice")
def sliced(x: Tensor, axis: int, start: Any, end: Any, step: Any) -> Tensor:
    return along(x, axis, span(start, end, step))


@rule("select")
def select(x: Tensor, axis: int, index: int) -> Tensor:
    return np.squeeze(along(x, axis, slice(index, index + 1 or None)), axis)


@rule("split_with_sizes")
def split(x: Tensor, sizes: Sizes, axis: int) -> list[Tensor]:
    ends = list(itertools.accumulate(sizes))
    return [along(x, axis, slice(end - size, end)) for size, end in zip(sizes, ends, strict=True)]


@rule("diagonal")
def diagonal(x: Tensor, offset: int, first: int, second: int) -> Tensor:
    return np.diagonal(x, offset, first, second)


@rule("tril")
def tril(x: Tensor, offset: int) -> Tensor:
    return np.tril(x, offset)


@rule("triu")
def triu(x: Tensor, offset: int) -> Tensor:
    return np.triu(x, offset)


@rule("unfold")
def unfold(x: Tensor, axis: int, size: int, step: int) -> Tensor:
    axis %= x.ndim
    starts = np.arange(0, x.shape[axis] - size + 1, step, dtype="int64")
    places = np.expand_dims(starts, 1) + np.arange(size, dtype="int64")
    return np.moveaxis(np.take(x, places, axis), axis + 1, -1)


@rule("pad")
def pad(x: Tensor, widths: Sizes, mode: str = "constant", value: Any = None) -> Tensor:
    """`widths` has a pair for each axis from the last backwards. A negative one cuts."""
    pairs = [(0, 0)] * (x.ndim - len(widths) // 2) + [
        *zip(widths[-2::-2], widths[::-2], strict=True)
    ]
    for axis, (before, after) in enumerate(pairs):
        if before < 0 or after < 0:
            x = along(x, axis, slice(max(-before, 0), after if after < 0 else None))
    grown = tuple((max(before, 0), max(after, 0)) for before, after in pairs)
    if not any(before or after for before, after in grown):
        return x
    if mode == "constant":
        return np.pad(x, grown, constant_values=value or 0)
    return np.pad(x, grown, {"reflect": "reflect", "replicate": "edge", "circular": "wrap"}[mode])


@rule("constant_pad_nd")
def pad_with(x: Tensor, widths: Sizes, value: Any) -> Tensor:
    return pad(x, widths, "constant", value)


@rule("reflection_pad1d", "reflection_pad2d", "reflection_pad3d")
def reflect(x: Tensor, widths: Sizes) -> Tensor:
    return pad(x, widths, "reflect")


@rule("replication_pad1d", "replication_pad2d", "replication_pad3d")
def replicate(x: Tensor, widths: Sizes) -> Tensor:
    return pad(x, widths, "replicate")
