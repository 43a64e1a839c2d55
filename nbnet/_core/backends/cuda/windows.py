"""Convolution, as products of copied windows, and pooling. A thread makes one element."""

import math
from collections.abc import Sequence
from typing import Any

from ...library.convolution import Filters
from ...library.pooling import Pool, Pooling, PoolingBackward
from ...primitives.window import Window
from ..composed.convolution import register_convolutions
from ..composed.images import groups_of, positions_of, taps_of
from ..layouts import Axis, Ref, Strided, as_image, whole
from .gemm import Matrices, add_bias, product
from .language import F, cuda, helper, library
from .loops import copy
from .recipe import Recipe, implements

# `geometry` has these words for each of depth, height and width. An image's `steps` are its
# strides for batch, channels and those three.
SIZE, OUTPUTS, KERNEL, STRIDE, DILATE, PAD, WORDS = range(7)
MAX, SUM, POWER, AVERAGE_WITH_PADDING, AVERAGE = range(5)
LOWEST, INFINITY = -3.4028234663852886e38, math.inf
power = library("pow")


def _geometry(window: Window, inputs: Sequence[int], outputs: Sequence[int]) -> tuple[int, ...]:
    axes = list(zip(inputs, outputs, *window[:4], strict=True))
    return tuple(word for axis in [(1, 1, 1, 1, 1, 0)] * (3 - len(axes)) + axes for word in axis)


def _steps(image: Strided) -> tuple[int, ...]:
    return *image.strides[:2], *[0] * (5 - len(image.shape)), *image.strides[2:]


@helper
def _split(item: int, geometry: Any, side: int, channels: int) -> tuple[int, int, int, int, int]:
    """The sample, channel and position of an element of the input (SIZE) or the OUTPUTS."""
    rest, w = item // geometry[2 * WORDS + side], item % geometry[2 * WORDS + side]
    rest, h = rest // geometry[WORDS + side], rest % geometry[WORDS + side]
    rest, d = rest // geometry[side], rest % geometry[side]
    return rest // channels, rest % channels, d, h, w


@helper
def _place(steps: Any, n: int, c: int, d: int, h: int, w: int) -> int:
    return n * steps[0] + c * steps[1] + d * steps[2] + h * steps[3] + w * steps[4]


@helper
def _output_of(geometry: Any, axis: int, position: int, tap: int) -> int:
    """The window that has `position` at `tap`, or -1."""
    at = WORDS * axis
    start = position + geometry[at + PAD] - tap * geometry[at + DILATE]
    output = start // geometry[at + STRIDE]
    exists = start >= 0 and output * geometry[at + STRIDE] == start
    return output if exists and output < geometry[at + OUTPUTS] else -1


# ---- Convolution


def _windows(recipe: Recipe, filters: Filters, x: Strided, sizes: Sequence[int]) -> Matrices:
    """For each group, a row for each output pixel, in the order of the weight's elements."""
    window = filters.window
    extents = window.padded_sizes(x.shape[2:], sizes)
    if extents != tuple(x.shape[2:]):
        inner = padded = whole(recipe.scratch(*x.shape[:2], *extents))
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
    result = _pixels(filters, y)
    product(recipe, _windows(recipe, filters, x, y.shape[2:]), _weights(filters, w), result)
    if bias is not None:
        add_bias(recipe, result, bias)


def weight_gradient(recipe: Recipe, filters: Filters, dy: Strided, x: Strided, dw: Strided) -> None:
    windows = _windows(recipe, filters, x, dy.shape[2:])
    product(recipe, windows.transposed(), _pixels(filters, dy), _weights(filters, dw))


def _gather_taps(
    count: int, geometry: Any, channels: int, per_group: int, shares: Any, share_steps: Any,
    dx: Any, dx_steps: Any, add: int,
) -> None:  # fmt: skip
    """`shares` has an image of the output for each group, channel and tap."""
    group_step, channel_step, tap_step = share_steps[5], share_steps[6], share_steps[7]
    for item in range(cuda.grid(1), count, cuda.gridsize(1)):
        n, c, d, h, w = _split(item, geometry, SIZE, channels)
        start, total = c // per_group * group_step + c % per_group * channel_step, F(0)
        for i in range(geometry[KERNEL]):
            od = _output_of(geometry, 0, d, i)
            for j in range(geometry[WORDS + KERNEL]):
                oh = _output_of(geometry, 1, h, j)
                for k in range(geometry[2 * WORDS + KERNEL]):
                    ow = _output_of(geometry, 2, w, k)
                    if od >= 0 and oh >= 0 and ow >= 0:
                        total += shares[start + _place(share_steps, n, 0, od, oh, ow)]
                    start += tap_step
        place = _place(dx_steps, n, c, d, h, w)
        dx[place] = dx[place] + total if add else total


def data_gradient(recipe: Recipe, filters: Filters, dy: Strided, w: Strided, dx: Strided) -> None:
    head, weights = _pixels(filters, dy), _weights(filters, w)
    pixels, depth, channels = head.rows.size, weights.rows.size, w.shape[1]
    room = recipe.scratch(filters.groups, depth, pixels)
    shares = Matrices(
        room, Axis((filters.groups, depth * pixels)), Axis((pixels, 1)), Axis((depth, pixels))
    )
    product(recipe, head, weights.transposed(), shares)
    one = _steps(whole(room.reshape(dy.shape[0], 1, *dy.shape[2:])))
    channel, tap = (1, channels) if filters.weight_channels_last else (depth // channels, 1)
    source = (room, (*one, depth * pixels, channel * pixels, tap * pixels))
    count, geometry = math.prod(dx.shape), _geometry(filters.window, dx.shape[2:], dy.shape[2:])
    target = (dx.start, _steps(dx), recipe.accumulate)
    recipe.launch(_gather_taps, count, count, geometry, dx.shape[1], channels, *source, *target)


register_convolutions(implements, forward, data_gradient, weight_gradient)


# ---- Pooling


@helper
def _span(geometry: Any, axis: int, output: int, kind: int) -> tuple[int, int, int]:
    """Where a window starts and ends in the data, and what that counts for in an average."""
    size, pad = geometry[WORDS * axis + SIZE], geometry[WORDS * axis + PAD]
    start = output * geometry[WORDS * axis + STRIDE] - pad
    end = start + geometry[WORDS * axis + KERNEL]
    low, high = max(start, 0), min(end, size)
    count = high - low if kind == AVERAGE else min(end, size + pad) - start
    return low, high, max(count, 1) if kind >= AVERAGE_WITH_PADDING else 1


def _pool(
    count: int, geometry: Any, channels: int, kind: int, exponent: Any,
    x: Any, x_steps: Any, y: Any, y_steps: Any,
) -> None:  # fmt: skip
    for item in range(cuda.grid(1), count, cuda.gridsize(1)):
        n, c, od, oh, ow = _split(item, geometry, OUTPUTS, channels)
        front, back, deep = _span(geometry, 0, od, kind)
        top, bottom, tall = _span(geometry, 1, oh, kind)
        left, right, wide = _span(geometry, 2, ow, kind)
        empty = front >= back or top >= bottom or left >= right
        total = F(0) if kind != MAX else F(LOWEST) if empty else F(-INFINITY)
        for d in range(front, back):
            for h in range(top, bottom):
                for w in range(left, right):
                    value = x[_place(x_steps, n, c, d, h, w)]
                    if kind != MAX:
                        total += power(value, exponent) if kind == POWER else value
                    elif value > total or value != value:
                        total = value
        if kind == POWER:
            root = power(abs(total), F(1) / exponent)
            total = -root if total < F(0) else root
        y[_place(y_steps, n, c, od, oh, ow)] = total / F(deep * tall * wide)


@helper
def _first_maximum(
    x: Any, steps: Any, geometry: Any, n: int, c: int, od: int, oh: int, ow: int, best: Any
) -> int:
    front, back, _ = _span(geometry, 0, od, MAX)
    top, bottom, _ = _span(geometry, 1, oh, MAX)
    left, right, _ = _span(geometry, 2, ow, MAX)
    for d in range(front, back):
        for h in range(top, bottom):
            for w in range(left, right):
                place = _place(steps, n, c, d, h, w)
                if x[place] == best or x[place] != x[place]:
                    return place
    return -1


@helper
def _windows_over(geometry: Any, axis: int, position: int) -> tuple[int, int]:
    at = WORDS * axis
    padded, stride = position + geometry[at + PAD], geometry[at + STRIDE]
    first = max(0, (padded - geometry[at + KERNEL]) // stride + 1)
    return first, min(geometry[at + OUTPUTS], padded // stride + 1)


def _unpool(
    count: int, geometry: Any, channels: int, kind: int, exponent: Any,
    dy: Any, x: Any, y: Any, y_steps: Any, dx: Any, x_steps: Any,
) -> None:  # fmt: skip
    for item in range(cuda.grid(1), count, cuda.gridsize(1)):
        n, c, d, h, w = _split(item, geometry, SIZE, channels)
        own, total = _place(x_steps, n, c, d, h, w), F(0)
        front, back = _windows_over(geometry, 0, d)
        top, bottom = _windows_over(geometry, 1, h)
        left, right = _windows_over(geometry, 2, w)
        for od in range(front, back):
            for oh in range(top, bottom):
                for ow in range(left, right):
                    at = _place(y_steps, n, c, od, oh, ow)
                    if kind == POWER:
                        flat = F(1) if exponent == F(1) else F(0)
                        ratio = x[own] / y[at]
                        total += dy[at] * (flat if y[at] == F(0) else power(ratio, exponent - F(1)))
                    elif kind != MAX:
                        area = _span(geometry, 0, od, kind)[2] * _span(geometry, 1, oh, kind)[2]
                        total += dy[at] / F(area * _span(geometry, 2, ow, kind)[2])
                    elif x[own] == y[at] or x[own] != x[own]:
                        winner = _first_maximum(x, x_steps, geometry, n, c, od, oh, ow, y[at])
                        total += dy[at] if winner == own else F(0)
        dx[own] = total


def _described(pool: Pool, x: Strided) -> tuple[Any, ...]:
    average = AVERAGE_WITH_PADDING if pool.count_padding else AVERAGE
    kind = {"max": MAX, "sum": SUM, "lp": POWER, "avg": average}[pool.kind]
    return _geometry(pool.window, x.shape[2:], pool.sizes), x.shape[1], kind, float(pool.power or 1)


@implements("Pooling")
def pooling(recipe: Recipe, op: Pooling, data: Ref, out: Ref) -> None:
    pool = op.pool(data.shape)
    x, y = (as_image(ref, pool.window.channels_last) for ref in (data, out))
    recipe.launch(_pool, out.size, out.size, *_described(pool, x), data, _steps(x), out, _steps(y))


@implements("_pooling_backward")
def pooling_backward(recipe: Recipe, op: PoolingBackward, *refs: Ref) -> None:
    *inputs, out = refs
    dy, dx = (as_image(ref, op.pool.window.channels_last) for ref in (inputs[0], out))
    arrays = (*(inputs * 3)[:3], _steps(dy), out, _steps(dx))  # only some kinds read all three
    recipe.launch(_unpool, out.size, out.size, *_described(op.pool, dx), *arrays)
