"""Convolution with one filter for each channel. It is no matrix product: channels are the lanes."""

import math
from typing import Any

from ...primitives.window import Window
from ..layouts import Axis, Ref, Strided
from ..recipe import NoKernel
from .native.axis import fill_offsets, offset_of
from .native.compile import helper, task
from .native.machine import LANES, THREADS
from .native.raw import Floats, Ints, address_of, at, call, stack_ints
from .native.vector import deliver, fill, load, store, times_plus
from .recipe import Recipe

RUN = 64  # pixels whose offsets are worked out at a time
MOST_TAPS, PAIR = 1024, 2 * LANES

# Images are channels-last and the weight is (taps, channels). A `geometry` has these words for each
# of three spatial axes.
INPUT, OUTPUT, KERNEL, STRIDE, DILATE, PAD, AXIS = range(7)


@helper
def _taps_inside(axis: Ints, position: int) -> tuple[int, int, int]:
    """Where an output's window starts, and the range of its taps that are not on the padding."""
    start, first, last = position * axis[STRIDE] - axis[PAD], 0, axis[KERNEL]
    while first < last and start + first * axis[DILATE] < 0:
        first += 1
    while last > first and start + (last - 1) * axis[DILATE] >= axis[INPUT]:
        last -= 1
    return start, first, last


@helper
def _four_pixels(
    x: Floats, step: int, reads: Ints, w: Floats, taps: Ints, count: int,
    bias: Floats, y: Floats, channels: int,
) -> None:  # fmt: skip
    """All the whole pairs of vectors. Eight sums hide each other's latency."""
    for c in range(0, channels - PAIR + 1, PAIR):
        a0 = a1 = a2 = a3 = load(bias, c, LANES) if address_of(bias) else fill(0)
        b0 = b1 = b2 = b3 = load(bias, c + LANES, LANES) if address_of(bias) else fill(0)
        for tap in range(count):
            weight, source = load(w, taps[tap] + c, LANES), at(x, reads[tap] + c)
            a0 = times_plus(load(source, 0, LANES), weight, a0)
            a1 = times_plus(load(source, step, LANES), weight, a1)
            a2 = times_plus(load(source, 2 * step, LANES), weight, a2)
            a3 = times_plus(load(source, 3 * step, LANES), weight, a3)
            weight, source = load(w, taps[tap] + c + LANES, LANES), at(source, LANES)
            b0 = times_plus(load(source, 0, LANES), weight, b0)
            b1 = times_plus(load(source, step, LANES), weight, b1)
            b2 = times_plus(load(source, 2 * step, LANES), weight, b2)
            b3 = times_plus(load(source, 3 * step, LANES), weight, b3)
        _store_pair(at(y, c), a0, b0)
        _store_pair(at(y, channels + c), a1, b1)
        _store_pair(at(y, 2 * channels + c), a2, b2)
        _store_pair(at(y, 3 * channels + c), a3, b3)


@helper
def _store_pair(y: Floats, a: Any, b: Any) -> None:
    store(y, 0, LANES, a)
    store(y, LANES, LANES, b)


@helper
def _one_pixel(
    x: Floats, reads: Ints, w: Floats, taps: Ints, count: int,
    bias: Floats, y: Floats, c: int, channels: int,
) -> None:  # fmt: skip
    """The channels from `c` on."""
    while c + 2 * PAIR <= channels:
        a = b = d = e = fill(0)
        if address_of(bias):
            a, b = load(bias, c, LANES), load(bias, c + LANES, LANES)
            d, e = load(bias, c + PAIR, LANES), load(bias, c + PAIR + LANES, LANES)
        for tap in range(count):
            source, weights = at(x, reads[tap] + c), at(w, taps[tap] + c)
            a = times_plus(load(source, 0, LANES), load(weights, 0, LANES), a)
            b = times_plus(load(source, LANES, LANES), load(weights, LANES, LANES), b)
            d = times_plus(load(source, PAIR, LANES), load(weights, PAIR, LANES), d)
            e = times_plus(load(source, 3 * LANES, LANES), load(weights, 3 * LANES, LANES), e)
        _store_pair(at(y, c), a, b)
        _store_pair(at(y, c + PAIR), d, e)
        c += 2 * PAIR
    while c < channels:
        left = channels - c
        a = load(bias, c, left) if address_of(bias) else fill(0)
        for tap in range(count):
            a = times_plus(load(x, reads[tap] + c, left), load(w, taps[tap] + c, left), a)
        store(y, c, left, a)
        c += LANES


@task
def _convolve(
    lo: int, hi: int, x: Floats, geometry: Ints, w: Floats, bias: Floats, y: Floats,
    channels: int, epilogue: Ints,
) -> None:  # fmt: skip
    """An item is a row of the output. Taps that fall on the padding are left out."""
    reads, taps = stack_ints(MOST_TAPS), stack_ints(MOST_TAPS)
    deep, down, across = geometry, at(geometry, AXIS), at(geometry, 2 * AXIS)
    width, step, paired = across[OUTPUT], across[STRIDE] * channels, channels // PAIR * PAIR
    reach = (across[KERNEL] - 1) * across[DILATE]
    inner_end = min(width, (across[INPUT] + across[PAD] - reach - 1) // across[STRIDE] + 1)
    for row in range(lo, hi):
        image, plane = divmod(row // down[OUTPUT], deep[OUTPUT])
        front, first_plane, last_plane = _taps_inside(deep, plane)
        top, first_line, last_line = _taps_inside(down, row % down[OUTPUT])
        start, out = 0, at(y, row * width * channels)
        while start < width:  # a run of pixels with the same taps
            left, first, last = _taps_inside(across, start)
            end, count = inner_end if last - first == across[KERNEL] else start + 1, 0
            for i in range(first_plane, last_plane):
                for j in range(first_line, last_line):
                    line = (image * deep[INPUT] + front + i * deep[DILATE]) * down[INPUT]
                    pixel = (line + top + j * down[DILATE]) * across[INPUT] + left
                    for k in range(first, last):
                        reads[count] = (pixel + k * across[DILATE]) * channels - start * step
                        taps[count] = ((i * down[KERNEL] + j) * across[KERNEL] + k) * channels
                        count += 1
            fours = end - start if end - start >= 4 else 0
            fours -= fours % 4 == 1
            for i in range(start, start + fours, 4):
                i = min(i, end - 4)  # the last four may overlap those before
                source, target = at(x, i * step), at(out, i * channels)
                _four_pixels(source, step, reads, w, taps, count, bias, target, channels)
            for i in range(start + fours if paired == channels else start, end):
                source, target = at(x, i * step), at(out, i * channels)
                done = paired if i < start + fours else 0
                _one_pixel(source, reads, w, taps, count, bias, target, done, channels)
            start = end
        if address_of(epilogue):
            call(epilogue[0], (epilogue, row * width, width, 0, channels))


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
    arguments = (x.start, geometry, w, bias, y.start, channels, None)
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
