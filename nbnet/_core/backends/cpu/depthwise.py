"""Convolution with one filter for each channel. It is no matrix product: channels are the lanes."""

from ..layouts import Axis, Ref
from .native.axis import fill_offsets, offset_of
from .native.compile import task
from .native.machine import LANES, THREADS
from .native.raw import Floats, Ints, address_of, at, call, stack_ints
from .native.vector import deliver, fill, load, store, times_plus
from .recipe import Recipe

RUN = 64  # pixels whose offsets are worked out at a time

# Images are channels-last and the weight is (taps, channels). `starts` are the corners of the
# windows in the padded input, one for each output pixel, and `taps` the offsets within a window.


@task
def _convolve(
    lo: int, hi: int, x: Floats, starts: Ints, taps: Ints, tap_count: int,
    w: Floats, bias: Floats, y: Floats, channels: int, epilogue: Ints,
) -> None:  # fmt: skip
    corners = stack_ints(RUN)
    for top in range(lo, hi, RUN):
        count = min(RUN, hi - top)
        fill_offsets(starts, top, count, corners)
        for i in range(0, count, 4):  # four sums hide each other's latency
            j, k, m = min(i + 1, count - 1), min(i + 2, count - 1), min(i + 3, count - 1)
            for c in range(0, channels, LANES):
                left = channels - c
                first = second = third = fourth = (
                    load(bias, c, left) if address_of(bias) else fill(0)
                )
                for tap in range(tap_count):
                    weight, source = load(w, tap * channels + c, left), at(x, taps[tap] + c)
                    first = times_plus(load(source, corners[i], left), weight, first)
                    second = times_plus(load(source, corners[j], left), weight, second)
                    third = times_plus(load(source, corners[k], left), weight, third)
                    fourth = times_plus(load(source, corners[m], left), weight, fourth)
                store(y, (top + i) * channels + c, left, first)
                store(y, (top + j) * channels + c, left, second)
                store(y, (top + k) * channels + c, left, third)
                store(y, (top + m) * channels + c, left, fourth)
        if address_of(epilogue):
            call(epilogue[0], (epilogue, top, count, 0, channels))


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
    recipe: Recipe, x: Ref, starts: Axis, taps: Axis, w: Ref, bias: Ref | None, y: Ref
) -> None:
    channels = w.size // taps.size
    work = starts.size * w.size // 4
    arguments = (x, *_window(starts, taps), w, bias, y, channels, None)
    recipe.launch(_convolve, starts.size, work, *arguments)
    recipe.offer_epilogue(y, Axis((starts.size * channels, 1)), channels)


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
