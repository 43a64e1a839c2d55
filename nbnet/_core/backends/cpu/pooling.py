"""Pooling and its gradient, with channels across the lanes."""

import math
from typing import Any

from ...library.pooling import Pool, Pooling, PoolingBackward
from ..composed.images import channels_last, has_channels_last, scratch_image
from ..layouts import Ref, Strided, as_image
from ..recipe import NoKernel
from .native.compile import helper, task
from .native.machine import LANES
from .native.raw import Floats, Ints, address_of, at, stack_ints
from .native.vector import deliver, either, fill, load, maximum, store, where
from .recipe import Recipe, implements

LOWEST = -3.4028234663852886e38
MOST_TAPS = 1 << 14
MAX, SUM, AVERAGE_WITH_PADDING, AVERAGE = range(4)
# `geometry` has these five words for each of depth, height and width.
SIZE, OUTPUTS, KERNEL, STRIDE, PAD, WORDS = range(6)


@helper
def _span(geometry: Ints, axis: int, output: int, kind: int) -> tuple[int, int, int]:
    """Where a window starts and ends in the data, and what that counts for in an average."""
    size, pad = geometry[WORDS * axis + SIZE], geometry[WORDS * axis + PAD]
    start = output * geometry[WORDS * axis + STRIDE] - pad
    end = start + geometry[WORDS * axis + KERNEL]
    low, high = max(start, 0), min(end, size)
    count = high - low if kind == AVERAGE else min(end, size + pad) - start
    return low, high, max(count, 1) if kind >= AVERAGE_WITH_PADDING else 1


@helper
def _list_taps(geometry: Ints, channels: int, deep: int, tall: int, wide: int, taps: Ints) -> int:
    """The offsets within a window of that extent, and how many they are."""
    height, width, count = geometry[WORDS + SIZE], geometry[2 * WORDS + SIZE], 0
    for d in range(deep):
        for h in range(tall):
            for w in range(wide):
                taps[count] = ((d * height + h) * width + w) * channels
                count += 1
    return count


@helper
def _pool_window(
    x: Floats, taps: Ints, count: int, y: Floats, channels: int, kind: int, divisor: int
) -> None:
    for c in range(0, channels, LANES):
        total = fill(0.0 if kind != MAX else -math.inf if count else LOWEST)
        for tap in range(count):
            value = load(x, taps[tap] + c, channels - c)
            total = maximum(total, value) if kind == MAX else total + value
        store(y, c, channels - c, total if kind == MAX else total / divisor)


@helper
def _spread_window(
    dy: Floats, x: Floats, y: Floats, dx: Floats, taps: Ints, count: int, channels: int,
    kind: int, divisor: int, add: int,
) -> None:  # fmt: skip
    for c in range(0, channels, LANES):
        left, share = channels - c, load(dy, c, channels - c)
        if kind == MAX:
            best = load(y, c, left)
            for tap in range(count):
                value = load(x, taps[tap] + c, left)
                wins = either(value == best, value != value)
                deliver(dx, taps[tap] + c, left, where(wins, share, 0), add)
                share = where(wins, 0, share)  # only the first gets it
        else:
            share /= divisor
            for tap in range(count):
                deliver(dx, taps[tap] + c, left, share, add)


@task
def _windows(
    lo: int, hi: int, x: Floats, y: Floats, dy: Floats, dx: Floats, geometry: Ints,
    channels: int, kind: int, lines: int, adds: int,
) -> None:  # fmt: skip
    """Forward, or with `dy` backward. An item is that many `lines` of the output.

    If it `adds` to zeros, since windows overlap or leave gaps, an item is a whole image.
    """
    depth, height, width = geometry[SIZE], geometry[WORDS + SIZE], geometry[2 * WORDS + SIZE]
    planes, rows = geometry[OUTPUTS], geometry[WORDS + OUTPUTS]
    columns, taps = geometry[2 * WORDS + OUTPUTS], stack_ints(MOST_TAPS)
    size = depth * height * width * channels
    for line in range(lo * lines, hi * lines):
        image, listed, count = line // (planes * rows), -1, 0
        for i in range(0, size if adds and line % lines == 0 else 0, LANES):
            store(dx, image * size + i, size - i, fill(0))
        front, back, deep = _span(geometry, 0, line // rows % planes, kind)
        top, bottom, tall = _span(geometry, 1, line % rows, kind)
        for column in range(columns):
            left, right, wide = _span(geometry, 2, column, kind)
            if max(right - left, 0) != listed:
                listed = max(right - left, 0)
                count = _list_taps(geometry, channels, back - front, bottom - top, listed, taps)
            corner = (((image * depth + front) * height + top) * width + left) * channels
            out, divisor = (line * columns + column) * channels, deep * tall * wide
            if address_of(dy):
                g, source, best, goal = at(dy, out), at(x, corner), at(y, out), at(dx, corner)
                _spread_window(g, source, best, goal, taps, count, channels, kind, divisor, adds)
            elif kind == MAX:
                _pool_window(at(x, corner), taps, count, at(y, out), channels, MAX, 1)
            else:
                _pool_window(at(x, corner), taps, count, at(y, out), channels, SUM, divisor)


def _geometry(pool: Pool, x: Strided) -> tuple[tuple[int, ...], int]:
    """The words of the window, and the kind of pooling."""
    if pool.kind == "lp" or math.prod(pool.window.kernel) > MOST_TAPS:
        raise NoKernel
    window = pool.window
    axes = list(zip(x.shape[2:], pool.sizes, window.kernel, window.stride, window.pad, strict=True))
    words = tuple(word for axis in [(1, 1, 1, 1, 0)] * (3 - len(axes)) + axes for word in axis)
    average = AVERAGE_WITH_PADDING if pool.count_padding else AVERAGE
    return words, {"max": MAX, "sum": SUM, "avg": average}[pool.kind]


def _images(pool: Pool, *refs: Ref) -> list[Strided]:
    """Channels-first images are regrouped so that their channels fill the lanes."""
    if not pool.window.channels_last:
        batch, channels = refs[0].shape[:2]
        joined = max(n for n in range(1, batch + 1) if batch % n == 0 and (n - 1) * channels < 48)
        refs = tuple(
            ref.reshape(batch // joined, channels * joined, *ref.shape[2:]) for ref in refs
        )
    return [as_image(ref, pool.window.channels_last) for ref in refs]


def _sums_everything(pool: Pool, x: Strided) -> bool:
    whole = tuple(x.shape[2:]) == pool.window.kernel and not any(pool.window.pad)
    return whole and math.prod(pool.sizes) == 1 and pool.kind in ("avg", "sum")


def _scale(recipe: Recipe, pool: Pool, source: Ref, target: Ref) -> None:
    count: Any = float(math.prod(pool.window.kernel) if pool.kind == "avg" else 1)
    recipe.map(lambda x, count: x / count, [source], [target], [count])


@implements("Pooling")
def pooling(recipe: Recipe, op: Pooling, data: Ref, out: Ref) -> None:
    pool = op.pool(data.shape)
    x, y = _images(pool, data, out)
    if _sums_everything(pool, x):
        recipe.sum(data, out)
        _scale(recipe, pool, out, out)
        return
    geometry, kind = _geometry(pool, x)
    source = channels_last(recipe, x).start
    result = y if has_channels_last(y) else scratch_image(recipe, y.shape)
    rows = y.shape[0] * math.prod(pool.sizes[:-1])
    arguments = (source, result.start, None, None, geometry, x.shape[1], kind, 1, False)
    recipe.launch(_windows, rows, recipe.task.work, *arguments)
    if result is not y:
        recipe.copy(result, y)


@implements("_pooling_backward")
def pooling_backward(recipe: Recipe, op: PoolingBackward, *refs: Ref) -> None:
    *inputs, dx = _images(op.pool, *refs)
    if _sums_everything(op.pool, dx):
        _scale(recipe, op.pool, refs[0], refs[-1])
        return
    geometry, kind = _geometry(op.pool, dx)
    sources = [channels_last(recipe, each).start for each in inputs]
    result = dx if has_channels_last(dx) else scratch_image(recipe, dx.shape)
    head, data, out = (sources * 3)[:3]  # only max pooling has, and reads, all three
    window, lines = op.pool.window, math.prod(op.pool.sizes[:-1])
    covered = tuple(n * size for n, size in zip(op.pool.sizes, window.kernel, strict=True))
    adds = window.kernel != window.stride or any(window.pad) or covered != tuple(dx.shape[2:])
    items, each = (dx.shape[0], lines) if adds else (dx.shape[0] * lines, 1)
    arguments = (data, out, head, result.start, geometry, dx.shape[1], kind, each, adds)
    recipe.launch(_windows, items, 2 * refs[-1].size, *arguments)
    if result is not dx:
        recipe.copy(result, dx)
