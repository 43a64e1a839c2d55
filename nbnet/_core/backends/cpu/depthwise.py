"""Convolution with one filter for each channel. It is no matrix product: channels are the lanes."""

import itertools
import math
from typing import Any

from ...primitives.window import Window
from ..layouts import Axis, Ref, Strided
from ..recipe import NoKernel
from .expansion import Expansion, parts_of
from .native.axis import fill_offsets, offset_of
from .native.compile import helper, task
from .native.depthwise_row import (
    MOST_TAPS,
    ROW,
    SHIFT,
    SPAN_WORDS,
    WEIGHTS,
    WIDEST_SPAN,
    DepthwiseRow,
)
from .native.machine import LANES, THREADS
from .native.raw import Floats, Ints, Rest, address_of, at, call, stack_floats, stack_ints
from .native.vector import deliver, fill, load, times_plus
from .recipe import Recipe

RUN = 64  # pixels whose offsets are worked out at a time
SPANS = MOST_TAPS * SPAN_WORDS
RING, LONGEST = 1 << 16, 512  # floats in the rows that are held, and pixels or channels in one

# Images are channels-last and the weight is (taps, channels). A `geometry` has these words for each
# of three spatial axes.
INPUT, OUTPUT, KERNEL, STRIDE, DILATE, PAD, AXIS = range(7)


@helper
def _add_spans(
    spans: Ints, count: int, across: Ints, row: Floats, w: Floats, channels: int, span: int
) -> int:
    """Those that read one `row` of the input, with one row `w` of the kernel. Gives their count."""
    for k in range(0, across[KERNEL], span):
        words = at(spans, count * SPAN_WORDS)
        words[ROW], words[WEIGHTS] = address_of(row), address_of(at(w, k * channels))
        words[SHIFT] = k * across[DILATE] - across[PAD]
        count += 1
    return count


@task
def _convolve(
    lo: int, hi: int, x: Floats, geometry: Ints, w: Floats, bias: Floats, zeros: Floats, y: Floats,
    channels: int, span: int, one_row: int, epilogue: Rest,
) -> None:  # fmt: skip
    """An item is a row of the output. Rows of the input that fall on the padding are left out."""
    deep, down, across = geometry, at(geometry, AXIS), at(geometry, 2 * AXIS)
    spans = stack_ints(SPANS)
    for row in range(lo, hi):
        image, plane = divmod(row // down[OUTPUT], deep[OUTPUT])
        front, top = plane * deep[STRIDE] - deep[PAD], row % down[OUTPUT] * down[STRIDE] - down[PAD]
        count = 0
        for i in range(deep[KERNEL]):
            for j in range(down[KERNEL]):
                layer, line = front + i * deep[DILATE], top + j * down[DILATE]
                if 0 <= layer < deep[INPUT] and 0 <= line < down[INPUT]:
                    pixel = ((image * deep[INPUT] + layer) * down[INPUT] + line) * across[INPUT]
                    source = at(x, pixel * channels)
                    weights = at(w, (i * down[KERNEL] + j) * across[KERNEL] * channels)
                    count = _add_spans(spans, count, across, source, weights, channels, span)
        result = (at(y, row * across[OUTPUT] * channels), across[OUTPUT], epilogue)
        call(one_row, (spans, count, across[INPUT], channels, bias, zeros) + result)


@task
def _expand_and_convolve(
    lo: int, hi: int, x: Floats, geometry: Ints, w: Floats, bias: Floats, zeros: Floats, y: Floats,
    channels: int, span: int, rows: int, parts: int,
    depth: int, panels: Floats, panel: int, first_bias: Floats, tile: int, words: int, rest: Rest,
) -> None:  # fmt: skip
    """As `_convolve`, of a product whose rows are made as they are needed. An item is a part.

    `rest` has the `words` of the tile's epilogue, and then `one_row` and the words of its own.
    """
    down, across, spans = at(geometry, AXIS), at(geometry, 2 * AXIS), stack_ints(SPANS)
    ring, held = stack_floats(RING), stack_ints(MOST_TAPS)
    a_rows, c_rows, steps = stack_ints(LONGEST), stack_ints(LONGEST), stack_ints(LONGEST)
    reach, breadth = (down[KERNEL] - 1) * down[DILATE] + 1, across[INPUT]
    for i in range(max(breadth, depth)):
        a_rows[i], c_rows[i], steps[i] = i * depth, i * channels, i
    for slot in range(reach):
        held[slot] = -1
    for row in range(rows * lo // parts, rows * hi // parts):
        count, top = 0, row % down[OUTPUT] * down[STRIDE] - down[PAD]
        for j in range(down[KERNEL]):
            line = top + j * down[DILATE]
            if 0 <= line < down[INPUT]:
                number, slot = row // down[OUTPUT] * down[INPUT] + line, line % reach
                made = at(ring, slot * breadth * channels)
                if held[slot] != number:
                    held[slot], left = number, at(x, number * breadth * depth)
                    factors = (left, a_rows, breadth, steps, depth, panels, panel)
                    call(tile, factors + (made, c_rows, channels, first_bias, 0, 0, 0, rest, 0))
                weights = at(w, j * across[KERNEL] * channels)
                count = _add_spans(spans, count, across, made, weights, channels, span)
        result = (at(y, row * across[OUTPUT] * channels), across[OUTPUT], at(rest, words + 1))
        call(rest[words], (spans, count, breadth, channels, bias, zeros) + result)


# In the gradients, `starts` are the corners of the windows in a padded input, one for each output
# pixel, and `taps` the offsets within a window.


@task
def _scatter(
    lo: int, hi: int, dx: Floats, starts: Ints, taps: Ints, tap_count: int,
    w: Floats, dy: Floats, channels: int, pixels: int,
) -> None:  # fmt: skip
    """An item is an image."""
    for pixel in range(lo * pixels, hi * pixels):
        window = at(dx, offset_of(starts, pixel))
        for c in range(0, channels, LANES):
            left = channels - c
            head = load(dy, pixel * channels + c, left)
            for tap in range(tap_count):
                deliver(window, taps[tap] + c, left, head * load(w, tap * channels + c, left), 1)


@task
def _correlate(
    lo: int, hi: int, x: Floats, starts: Ints, taps: Ints, tap_count: int,
    dy: Floats, sums: Floats, channels: int, pixels: int, parts: int,
) -> None:  # fmt: skip
    """An item is a part of the pixels, which has sums of its own."""
    corners, run = stack_ints(RUN), max(4, min(RUN, 1024 // channels))
    for part in range(lo, hi):
        start, end = pixels * part // parts, pixels * (part + 1) // parts
        for top in range(start, end, run):
            count = min(run, end - top)
            fill_offsets(starts, top, count, corners)
            for c in range(0, channels, LANES):
                left, head = channels - c, at(dy, top * channels + c)
                for tap in range(tap_count):
                    total, source = fill(0), at(x, taps[tap] + c)
                    for i in range(count):
                        value = load(source, corners[i], left)
                        total = times_plus(value, load(head, i * channels, left), total)
                    deliver(sums, (part * tap_count + tap) * channels + c, left, total, top > start)


def _window(starts: Axis, taps: Axis) -> tuple[Axis, tuple[int, ...], int]:
    return starts, tuple(taps.offsets()), taps.size


def _arguments(
    recipe: Recipe, x: Strided, window: Window, w: Ref, bias: Ref | None, y: Strided
) -> tuple[tuple[Any, ...], DepthwiseRow]:
    if math.prod(window.kernel) > MOST_TAPS:
        raise NoKernel
    settings = window.kernel, window.stride, window.dilate, window.pad
    axes = [*zip(x.shape[2:], y.shape[2:], *settings, strict=True)]
    geometry = tuple(itertools.chain(*[(1, 1, 1, 1, 1, 0)] * (3 - len(axes)), *axes))
    span = max(n for n in range(1, WIDEST_SPAN + 1) if window.kernel[-1] % n == 0)
    recipe.fill(zeros := recipe.scratch(y.shape[1]), 0.0)
    one_row = DepthwiseRow(span, window.stride[-1], window.dilate[-1])
    return (x.start, geometry, w, bias, zeros, y.start, y.shape[1], span), one_row


def convolve(
    recipe: Recipe, x: Strided, window: Window, w: Ref, bias: Ref | None, y: Strided,
    first: Expansion | None = None,
) -> None:  # fmt: skip
    """`x` goes through `first`, if that is given. See `fits_ring`."""
    arguments, one_row = _arguments(recipe, x, window, w, bias, y)
    size, channels = math.prod(y.shape), y.shape[1]
    rows, work = size // channels // y.shape[-1], size * math.prod(window.kernel) // 4
    if first is None:
        recipe.launch(_convolve, rows, work, *arguments, one_row)
    elif not fits_ring(x.shape[1], x.shape[-1], channels, window):
        raise NoKernel
    else:
        parts, product = parts_of(rows), first.arguments(recipe)
        recipe.launch(_expand_and_convolve, parts, work, *arguments, rows, parts, *product, one_row)
    recipe.offer_epilogue(y.start, Axis((size, 1)), channels)


def fits_ring(depth: int, breadth: int, channels: int, window: Window) -> bool:
    lines = window.reach[0]
    return max(depth, breadth, lines) <= LONGEST and lines * breadth * channels <= RING


def scatter(recipe: Recipe, dx: Ref, starts: Axis, taps: Axis, w: Ref, dy: Ref, batch: int) -> None:
    """Add the data gradient to `dx`."""
    sizes = (w.size // taps.size, starts.size // batch)
    recipe.launch(
        _scatter, batch, starts.size * w.size // 2, dx, *_window(starts, taps), w, dy, *sizes
    )


def correlate(recipe: Recipe, x: Ref, starts: Axis, taps: Axis, dy: Ref, dw: Ref) -> None:
    parts = min(starts.size, max(4 * THREADS, starts.size // 4096))
    sums, work = recipe.scratch(parts, dw.size), starts.size * dw.size // 4
    sizes = (dw.size // taps.size, starts.size, parts)
    recipe.launch(_correlate, parts, work, x, *_window(starts, taps), dy, sums, *sizes)
    recipe.sum(sums, dw.reshape(1, dw.size))
