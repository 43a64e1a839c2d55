"""Reshaping, joining, splitting, slicing and padding."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy

from .... import numpy as np
from ...._core import FormatError
from ....numpy._call import apply
from ..registry import chosen, rule
from ..values import Either, Host, Numbers, Tensor, as_tensor, cast, is_host
from .creation import fits_host

_ENDLESS = 2**31 - 1  # exporters write this or more for "up to the end"
_KEEP_AXIS = -2  # in `npx.reshape`


def axis_of(x: Any, axis: int) -> int:
    if not -x.ndim <= axis < x.ndim:
        raise FormatError(f"An array of the shape {x.shape} has no axis {axis}.")
    return axis % x.ndim


def along(x: Any, axis: int, key: Any) -> Any:
    return x[(*[slice(None)] * axis_of(x, axis), key)]


def on_axis(vector: Any, axis: int, ndim: int) -> Any:
    """Shaped to broadcast along `axis`."""
    return vector.reshape([-1 if each == axis % ndim else 1 for each in range(ndim)])


@rule("Identity")
def identity(x: Either) -> Any:
    return x


@rule("Reshape")
def reshape(xp: Any, x: Tensor, shape: Numbers, *, allowzero: int = 0) -> Any:
    sizes = [x.shape[axis] if not allowzero and n == 0 else n for axis, n in enumerate(shape)]
    # A code for the batch and other leading axes keeps their sizes out of the graph.
    pairs = zip(sizes, x.shape, strict=False)
    kept = len(list(itertools.takewhile(lambda pair: pair[0] == pair[1], pairs)))
    if xp is numpy or not kept or 0 in sizes:
        return x.reshape(tuple(sizes))
    return apply("_npx_reshape", x, newshape=(*[_KEEP_AXIS] * kept, *sizes[kept:]))


@rule("Flatten")
def flatten(x: Tensor, *, axis: int = 1) -> Any:
    if axis == 1 and x.ndim > 1:
        return apply("Flatten", x)
    return x.reshape((math.prod(x.shape[:axis]), math.prod(x.shape[axis:])))


@rule("Squeeze")
def squeeze(xp: Any, x: Tensor, axes: Numbers = None) -> Any:
    return xp.squeeze(x, tuple(axes) if axes else None)


@rule("Unsqueeze")
def unsqueeze(xp: Any, x: Tensor, axes: Numbers) -> Any:
    for axis in sorted(axis + (x.ndim + len(axes)) * (axis < 0) for axis in axes):
        x = xp.expand_dims(x, axis)
    return x


@rule("Transpose")
def transpose(xp: Any, x: Tensor, *, perm: list[int] | None = None) -> Any:
    return xp.transpose(x, tuple(perm) if perm else None)


@rule("Concat")
def concatenate(xp: Any, *inputs: Tensor, axis: int) -> Any:
    return xp.concatenate(list(inputs), axis)


@rule("Split")
def split_up(
    xp: Any, x: Tensor, split: Numbers = None, *, axis: int = 0, num_outputs: int = 0, outputs: int
) -> Any:
    size, count = x.shape[axis], num_outputs or outputs
    if split and sum(split) != size:
        raise FormatError(f"Parts of {split} do not add up to {size}.")
    return tuple(parts(x, axis, split or [-(-size // count)] * count))


def parts(x: Any, axis: int, sizes: Sequence[int]) -> list[Any]:
    edges = itertools.pairwise(itertools.accumulate(sizes, initial=0))
    return [along(x, axis, slice(*pair)) for pair in edges]


@rule("Slice")
def sliced(
    xp: Any, x: Tensor, starts: Numbers, ends: Numbers, axes: Numbers = None, steps: Numbers = None
) -> Any:
    key, count = [slice(None)] * x.ndim, len(starts)
    for start, end, axis, step in zip(
        starts, ends, axes or range(count), steps or [1] * count, strict=True
    ):
        if step < 0 and start < -x.shape[axis]:  # where Python would give nothing
            start = 0
        start, end = (max(-_ENDLESS, min(each, _ENDLESS)) for each in (start, end))
        key[axis] = slice(start, None if step > 0 and end == _ENDLESS else end, step)
    return x[tuple(key)]


@rule("Expand")
def expand(x: Either, shape: Host) -> Any:
    pairs = itertools.zip_longest(x.shape[::-1], shape.tolist()[::-1], fillvalue=1)
    sizes = tuple(own if wanted == 1 else wanted for own, wanted in pairs)[::-1]
    if is_host(x) and fits_host(shape):
        return numpy.broadcast_to(x, sizes)
    return np.broadcast_to(as_tensor(x), sizes)


@rule("Tile")
def tile(x: Tensor, repeats: Numbers) -> Any:
    return np.tile(x, tuple(repeats))


@rule("Pad")
def pad(
    x: Tensor, pads: Numbers, value: Either = 0, axes: Numbers = None, *, mode: str = "constant"
) -> Any:
    widths, kept, count = [(0, 0)] * x.ndim, [slice(None)] * x.ndim, len(pads) // 2
    for axis, before, after in zip(axes or range(x.ndim), pads[:count], pads[count:], strict=True):
        widths[axis] = max(before, 0), max(after, 0)
        kept[axis] = slice(-before if before < 0 else None, after if after < 0 else None)
    is_cropped = min(pads, default=0) < 0
    if mode != "constant":
        known = chosen({each: each for each in ("reflect", "edge", "wrap")}, mode)
        return np.pad(x[tuple(kept)] if is_cropped else x, tuple(widths), known)
    if is_host(value) or isinstance(value, int | float):
        y = padded(x, widths, numpy.asarray(value).item())
    else:
        y = np.where(padded(np.ones(x.shape, bool), widths), padded(x, widths), value.reshape(()))
    return y[tuple(kept)] if is_cropped else y


def padded(x: Any, widths: Sequence[tuple[int, int]], value: float = 0) -> Any:
    """`widths` are those of the last axes."""
    if not any(map(any, widths)):
        return x
    every = (*[(0, 0)] * (x.ndim - len(widths)), *widths)
    return cast(np.pad(x, every, "constant", constant_values=value), x.dtype)


@rule("Trilu")
def triangle(x: Tensor, k: Tensor = 0, *, upper: int = 1) -> Any:
    rows, columns = (np.arange(size, dtype="int64") for size in x.shape[-2:])
    diagonals = columns - np.expand_dims(rows, 1)
    return np.where(diagonals >= k if upper else diagonals <= k, x, np.zeros((), x.dtype))


@rule("DepthToSpace")
def depth_to_space(x: Tensor, *, blocksize: int, mode: str = "DCR") -> Any:
    if chosen({"DCR": True, "CRD": False}, mode):
        return apply("depth_to_space", x, block_size=blocksize)
    split = apply("Reshape", x, shape=(0, -4, -1, blocksize**2, -2))
    blocks = apply("Reshape", split, shape=(0, 0, -4, blocksize, blocksize, -2))
    return apply("Reshape", blocks.transpose(0, 1, 4, 2, 5, 3), shape=(0, 0, -3, -3))


@rule("SpaceToDepth")
def space_to_depth(x: Tensor, *, blocksize: int, mode: str = "DCR") -> Any:
    return apply("space_to_depth", x, block_size=blocksize) if mode == "DCR" else NotImplemented
