"""Pooling in one to three dimensions, and its gradient."""

import math
from typing import Any

import numpy as np

from ...library.pooling import Pool, Pooling, PoolingBackward
from ..layouts import Ref, Strided, as_image
from .language import F, cuda, helper
from .recipe import Recipe, implements
from .windows import (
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

MAX, SUM, POWER, AVERAGE_WITH_PADDING, AVERAGE = range(5)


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
    count: int, geometry: Any, channels: int, kind: int, exponent: Any, lowest: Any,
    x: Any, x_steps: Any, y: Any, y_steps: Any,
) -> None:  # fmt: skip
    for item in range(cuda.grid(1), count, cuda.gridsize(1)):
        n, c, od, oh, ow = split_item(item, geometry, OUTPUTS, channels)
        front, back, deep = _span(geometry, 0, od, kind)
        top, bottom, tall = _span(geometry, 1, oh, kind)
        left, right, wide = _span(geometry, 2, ow, kind)
        empty = front >= back or top >= bottom or left >= right
        total = F(0) if kind != MAX else lowest if empty else F(-math.inf)
        for d in range(front, back):
            for h in range(top, bottom):
                for w in range(left, right):
                    value = x[place_in(x_steps, n, c, d, h, w)]
                    if kind != MAX:
                        total += math.pow(value, exponent) if kind == POWER else value
                    elif value > total or value != value:
                        total = value
        if kind == POWER:
            root = math.pow(abs(total), F(1) / exponent)
            total = -root if total < F(0) else root
        y[place_in(y_steps, n, c, od, oh, ow)] = total / F(deep * tall * wide)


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
                place = place_in(steps, n, c, d, h, w)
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
        n, c, d, h, w = split_item(item, geometry, SIZE, channels)
        own, total = place_in(x_steps, n, c, d, h, w), F(0)
        front, back = _windows_over(geometry, 0, d)
        top, bottom = _windows_over(geometry, 1, h)
        left, right = _windows_over(geometry, 2, w)
        for od in range(front, back):
            for oh in range(top, bottom):
                for ow in range(left, right):
                    at = place_in(y_steps, n, c, od, oh, ow)
                    if kind == POWER:
                        flat = F(1) if exponent == F(1) else F(0)
                        ratio = x[own] / y[at]
                        total += dy[at] * (
                            flat if y[at] == F(0) else math.pow(ratio, exponent - F(1))
                        )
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
    return (
        geometry_of(pool.window, x.shape[2:], pool.sizes),
        x.shape[1],
        kind,
        float(pool.power or 1),
    )


@implements("Pooling")
def pooling(recipe: Recipe, op: Pooling, data: Ref, out: Ref) -> None:
    pool = op.pool(data.shape)
    x, y = (as_image(ref, pool.window.channels_last) for ref in (data, out))
    arrays = (float(np.finfo(data.dtype).min), data, steps_of(x), out, steps_of(y))
    recipe.launch(_pool, out.size, out.size, *_described(pool, x), *arrays)


@implements("_pooling_backward")
def pooling_backward(recipe: Recipe, op: PoolingBackward, *refs: Ref) -> None:
    *inputs, out = refs
    dy, dx = (as_image(ref, op.pool.window.channels_last) for ref in (inputs[0], out))
    arrays = (*(inputs * 3)[:3], steps_of(dy), out, steps_of(dx))  # only some kinds read all three
    recipe.launch(_unpool, out.size, out.size, *_described(op.pool, dx), *arrays)
