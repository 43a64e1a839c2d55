"""Pooling and its gradient, with channels across the lanes."""

import math
from typing import Any

from ...library.pooling import Pool, Pooling, PoolingBackward
from ..composed.images import channels_last, has_channels_last, scratch_image
from ..layouts import Ref, Strided, as_image
from ..recipe import NoKernel
from .native.compile import helper, task
from .native.machine import LANES
from .native.raw import Floats, Ints
from .native.vector import both, deliver, either, fill, first, invert, load, maximum, store, where
from .recipe import Recipe, implements

LOWEST = -3.4028234663852886e38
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


@task
def _pool_rows(
    lo: int, hi: int, x: Floats, y: Floats, geometry: Ints, channels: int, kind: int
) -> None:
    depth, height, width = geometry[SIZE], geometry[WORDS + SIZE], geometry[2 * WORDS + SIZE]
    planes, rows, columns = (
        geometry[OUTPUTS],
        geometry[WORDS + OUTPUTS],
        geometry[2 * WORDS + OUTPUTS],
    )
    for item in range(lo, hi):
        image = item // (planes * rows)
        front, back, deep = _span(geometry, 0, item // rows % planes, kind)
        top, bottom, tall = _span(geometry, 1, item % rows, kind)
        for column in range(columns):
            left, right, wide = _span(geometry, 2, column, kind)
            empty = front >= back or top >= bottom or left >= right
            for c in range(0, channels, LANES):
                total = fill(0.0 if kind != MAX else LOWEST if empty else -math.inf)
                for d in range(front, back):
                    for h in range(top, bottom):
                        row = ((image * depth + d) * height + h) * width
                        for w in range(left, right):
                            value = load(x, (row + w) * channels + c, channels - c)
                            total = maximum(total, value) if kind == MAX else total + value
                if kind >= AVERAGE_WITH_PADDING:
                    total /= deep * tall * wide
                store(y, (item * columns + column) * channels + c, channels - c, total)


@task
def _spread_images(
    lo: int, hi: int, dy: Floats, x: Floats, y: Floats, dx: Floats, geometry: Ints,
    channels: int, kind: int, overlaps: int,
) -> None:  # fmt: skip
    depth, height, width = geometry[SIZE], geometry[WORDS + SIZE], geometry[2 * WORDS + SIZE]
    planes, rows, columns = (
        geometry[OUTPUTS],
        geometry[WORDS + OUTPUTS],
        geometry[2 * WORDS + OUTPUTS],
    )
    size = depth * height * width * channels
    for image in range(lo, hi):
        for i in range(0, size, LANES):
            store(dx, image * size + i, size - i, fill(0))
        for line in range(planes * rows):
            front, back, deep = _span(geometry, 0, line // rows, kind)
            top, bottom, tall = _span(geometry, 1, line % rows, kind)
            for column in range(columns):
                left, right, wide = _span(geometry, 2, column, kind)
                for c in range(0, channels, LANES):
                    at = ((image * planes * rows + line) * columns + column) * channels + c
                    count = channels - c
                    share = load(dy, at, count) / (deep * tall * wide)
                    best, unclaimed = load(y, at, count if kind == MAX else 0), first(LANES)
                    for d in range(front, back):
                        for h in range(top, bottom):
                            row = ((image * depth + d) * height + h) * width
                            for w in range(left, right):
                                place, wins = (row + w) * channels + c, unclaimed
                                if kind == MAX:
                                    value = load(x, place, count)
                                    wins = both(wins, either(value == best, value != value))
                                    unclaimed = both(unclaimed, invert(wins))
                                deliver(dx, place, count, where(wins, share, 0), overlaps)


def _geometry(pool: Pool, x: Strided) -> tuple[tuple[int, ...], int]:
    """The words of the window, and the kind of pooling."""
    if pool.kind == "lp":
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
    recipe.launch(
        _pool_rows, rows, recipe.task.work, source, result.start, geometry, x.shape[1], kind
    )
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
    arrays = (*(sources * 3)[:3], result.start)  # only max pooling has, and reads, all three
    window = op.pool.window
    overlaps = any(size > step for size, step in zip(window.kernel, window.stride, strict=True))
    settings = (geometry, dx.shape[1], kind, overlaps)
    recipe.launch(_spread_images, dx.shape[0], 2 * refs[-1].size, *arrays, *settings)
    if result is not dx:
        recipe.copy(result, dx)
