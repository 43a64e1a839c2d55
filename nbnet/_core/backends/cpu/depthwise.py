"""Convolution with one filter for each channel. It is no matrix product: channels are the lanes."""

import math

from ...primitives.window import Window
from ..layouts import Axis, Ref, Strided
from ..recipe import NoKernel
from .native.axis import fill_offsets, offset_of
from .native.compile import task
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
from .native.raw import Floats, Ints, Rest, address_of, at, call, stack_ints
from .native.vector import deliver, fill, load, times_plus
from .recipe import Recipe

RUN = 64  # pixels whose offsets are worked out at a time
SPANS = MOST_TAPS * SPAN_WORDS

# Images are channels-last and the weight is (taps, channels). A `geometry` has these words for each
# of three spatial axes.
INPUT, OUTPUT, KERNEL, STRIDE, DILATE, PAD, AXIS = range(7)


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
                if not (0 <= layer < deep[INPUT] and 0 <= line < down[INPUT]):
                    continue
                pixel = ((image * deep[INPUT] + layer) * down[INPUT] + line) * across[INPUT]
                for k in range(0, across[KERNEL], span):
                    words = at(spans, count * SPAN_WORDS)
                    tap = (i * down[KERNEL] + j) * across[KERNEL] + k
                    words[ROW] = address_of(at(x, pixel * channels))
                    words[WEIGHTS] = address_of(at(w, tap * channels))
                    words[SHIFT] = k * across[DILATE] - across[PAD]
                    count += 1
        result = (at(y, row * across[OUTPUT] * channels), across[OUTPUT], epilogue)
        call(one_row, (spans, count, across[INPUT], channels, bias, zeros) + result)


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


def convolve(
    recipe: Recipe, x: Strided, window: Window, w: Ref, bias: Ref | None, y: Strided
) -> None:
    taps, channels = math.prod(window.kernel), y.shape[1]
    if taps > MOST_TAPS:
        raise NoKernel
    settings = window.kernel, window.stride, window.dilate, window.pad
    axes = [*zip(x.shape[2:], y.shape[2:], *settings, strict=True)]
    geometry = tuple(
        word for axis in [(1, 1, 1, 1, 1, 0)] * (3 - len(axes)) + axes for word in axis
    )
    size = math.prod(y.shape)
    span = max(n for n in range(1, WIDEST_SPAN + 1) if window.kernel[-1] % n == 0)
    one_row = DepthwiseRow(span, window.stride[-1], window.dilate[-1])
    recipe.fill(zeros := recipe.scratch(channels), 0.0)
    arguments = (x.start, geometry, w, bias, zeros, y.start, channels, span, one_row)
    recipe.launch(_convolve, size // channels // y.shape[-1], size * taps // 4, *arguments)
    recipe.offer_epilogue(y.start, Axis((size, 1)), channels)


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
