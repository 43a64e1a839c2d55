"""Convolution, as products of copied windows, a tile of the output at a time."""

import contextlib
import functools
import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any

from ...primitives.convolution import Filters
from ..composed.convolution import register_convolutions
from ..composed.images import groups_of, positions_of, taps_of
from ..layouts import Axis, Ref, Strided, whole
from .gemm import Matrices, product
from .language import F, cuda, helper
from .loops import copy
from .recipe import Recipe, implements
from .windows import (
    DILATE,
    KERNEL,
    OUTPUTS,
    PAD,
    SIZE,
    STRIDE,
    WORDS,
    geometry_of,
    place_in,
    split_item,
    steps_of,
)

MOST_SCRATCH = 1 << 28  # about the bytes that one tile may take


def _tiles(
    recipe: Recipe, filters: Filters, x: Strided, y: Strided
) -> Iterator[tuple[Filters, Strided, Strided]]:
    """Convolutions that together are this one: of some samples, or else of a part of one."""
    window = filters.window
    per_pixel = x.shape[1] * (math.prod(window.kernel) + math.prod(window.stride)) + y.shape[1]
    room, spans = max(1, MOST_SCRATCH // (per_pixel * recipe.floats.itemsize)), []
    for size in reversed((y.shape[0], *y.shape[2:])):
        step = min(size, room)
        spans.append([(start, min(start + step, size)) for start in range(0, size, step)])
        room //= step
    for samples, *spatial in itertools.product(*reversed(spans)):
        x_part, y_part, pad = x.part(0, *samples), y.part(0, *samples), list(window.pad)
        for axis, (start, stop) in enumerate(spatial):
            if stop - start < y.shape[2 + axis]:
                first, last = (each * window.stride[axis] - pad[axis] for each in (start, stop - 1))
                low, high = (
                    min(max(n, 0), x.shape[2 + axis]) for n in (first, last + window.reach[axis])
                )
                x_part, y_part = (
                    x_part.part(2 + axis, low, high),
                    y_part.part(2 + axis, start, stop),
                )
                pad[axis] = low - first if low < high else 0
        with recipe.temporarily():
            yield filters._replace(window=window._replace(pad=tuple(pad))), x_part, y_part


def _windows(recipe: Recipe, filters: Filters, x: Strided, sizes: Sequence[int]) -> Matrices:
    """For each group, a row for each output pixel, in the order of the weight's elements."""
    window = filters.window
    extents = window.padded_sizes(x.shape[2:], sizes)
    if extents != tuple(x.shape[2:]):
        inner = padded = whole(recipe.scratch_of(x.start.dtype, *x.shape[:2], *extents))
        for axis, (before, size) in enumerate(zip(window.pad, x.shape[2:], strict=True), 2):
            inner = inner.part(axis, before, before + size)
        copy(recipe, None, padded)
        copy(recipe, x, inner)
        x = padded
    channels, taps = [(x.shape[1] // filters.groups, x.strides[1])], taps_of(x, window)
    depth = Axis(*(taps + channels if filters.weight_channels_last else channels + taps))
    return Matrices(x.start, groups_of(x, filters.groups), positions_of(x, sizes, window), depth)


def _pixels(filters: Filters, y: Strided) -> Matrices:
    channels = Axis((y.shape[1] // filters.groups, y.strides[1]))
    return Matrices(y.start, groups_of(y, filters.groups), positions_of(y, y.shape[2:]), channels)


def _weights(filters: Filters, w: Strided) -> Matrices:
    count, depth = w.shape[0] // filters.groups, math.prod(w.shape[1:])
    return Matrices(
        w.start, Axis((filters.groups, count * depth)), Axis((depth, 1)), Axis((count, depth))
    )


def forward(
    recipe: Recipe, filters: Filters, x: Strided, w: Strided, y: Strided, bias: Ref | None
) -> None:
    for tile, x_part, y_part in _tiles(recipe, filters, x, y):
        windows = _windows(recipe, tile, x_part, y_part.shape[2:])
        product(recipe, windows, _weights(tile, w), _pixels(tile, y_part), bias=bias)


@contextlib.contextmanager
def _summing_for(recipe: Recipe, out: Strided) -> Iterator[Strided]:
    """Where the tiles' shares of `out` meet, so that a half type is rounded only once."""
    if not out.start.dtype.is_half:
        yield out
        return
    totals = out._replace(start=recipe.scratch(*out.shape))
    if recipe.accumulate:
        copy(recipe, out, totals)
    yield totals
    copy(recipe, totals, out)


def weight_gradient(recipe: Recipe, filters: Filters, dy: Strided, x: Strided, dw: Strided) -> None:
    with _summing_for(recipe, dw) as totals:
        for number, (tile, x_part, dy_part) in enumerate(_tiles(recipe, filters, x, dy)):
            windows = _windows(recipe, tile, x_part, dy_part.shape[2:]).transposed()
            product(recipe, windows, _pixels(tile, dy_part), _weights(tile, totals), number > 0)


@helper
def _output_of(geometry: Any, axis: int, position: int, tap: int) -> int:
    """The window that has `position` at `tap`, or -1."""
    at = WORDS * axis
    start = position + geometry[at + PAD] - tap * geometry[at + DILATE]
    output = start // geometry[at + STRIDE]
    exists = start >= 0 and output * geometry[at + STRIDE] == start
    return output if exists and output < geometry[at + OUTPUTS] else -1


def _gather_taps(
    count: int, geometry: Any, channels: int, per_group: int, shares: Any, share_steps: Any,
    dx: Any, dx_steps: Any, add: int,
) -> None:  # fmt: skip
    """`shares` has an image of the output for each group, channel and tap."""
    group_step, channel_step, tap_step = share_steps[5], share_steps[6], share_steps[7]
    for item in range(cuda.grid(1), count, cuda.gridsize(1)):
        n, c, d, h, w = split_item(item, geometry, SIZE, channels)
        start, total = c // per_group * group_step + c % per_group * channel_step, F(0)
        for i in range(geometry[KERNEL]):
            od = _output_of(geometry, 0, d, i)
            for j in range(geometry[WORDS + KERNEL]):
                oh = _output_of(geometry, 1, h, j)
                for k in range(geometry[2 * WORDS + KERNEL]):
                    ow = _output_of(geometry, 2, w, k)
                    if od >= 0 and oh >= 0 and ow >= 0:
                        total += shares[start + place_in(share_steps, n, 0, od, oh, ow)]
                    start += tap_step
        place = place_in(dx_steps, n, c, d, h, w)
        dx[place] = dx[place] + total if add else total


def data_gradient(recipe: Recipe, filters: Filters, dy: Strided, w: Strided, dx: Strided) -> None:
    adds = recipe.accumulate
    with _summing_for(recipe, dx) as totals:
        for tile, dx_part, dy_part in _tiles(recipe, filters, totals, dy):
            if not adds and tuple(dy_part.shape[2:]) != tuple(dy.shape[2:]):  # such tiles overlap
                copy(recipe, None, totals)
                adds = True
            _spread(recipe, tile, dy_part, w, dx_part, adds)


def _spread(
    recipe: Recipe, filters: Filters, dy: Strided, w: Strided, dx: Strided, adds: bool
) -> None:
    head, weights = _pixels(filters, dy), _weights(filters, w)
    pixels, depth, channels = head.rows.size, weights.rows.size, w.shape[1]
    room = recipe.scratch(filters.groups, depth, pixels)
    shares = Matrices(
        room, Axis((filters.groups, depth * pixels)), Axis((pixels, 1)), Axis((depth, pixels))
    )
    product(recipe, head, weights.transposed(), shares)
    one = steps_of(whole(room.reshape(dy.shape[0], 1, *dy.shape[2:])))
    channel, tap = (1, channels) if filters.weight_channels_last else (depth // channels, 1)
    source = (room, (*one, depth * pixels, channel * pixels, tap * pixels))
    count, geometry = math.prod(dx.shape), geometry_of(filters.window, dx.shape[2:], dy.shape[2:])
    target = (dx.start, steps_of(dx), adds)
    recipe.launch(_gather_taps, count, count, geometry, dx.shape[1], channels, *source, *target)


register_convolutions(
    functools.partial(implements, halves=True), forward, data_gradient, weight_gradient
)
