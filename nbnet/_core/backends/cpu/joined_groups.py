"""Mending a convolution whose small groups were computed as one, with zeros between them.

Zero times a NaN or an infinity is NaN, so such a pixel spoils the outputs of the groups beside its
own. Each output that is NaN is computed again from its own group alone.
"""

import math

from ...primitives.convolution import Filters
from ..layouts import Ref, Strided
from ..recipe import NoKernel
from .native.compile import helper, task
from .native.machine import LANES
from .native.raw import Floats, Ints, address_of, at, stack_ints
from .native.vector import fill, load, sum_of
from .recipe import Recipe

# `axes` has these for each of three axes. Tap `k` of output `p` reads the source at
# `(p * SCALE + SHIFT + k * SPACING) / DIVISOR`, if that is whole and inside it.
SIZE, STEP, SOURCE_SIZE, SOURCE_STEP, TAPS, TAP_STEP, SCALE, SHIFT, SPACING, DIVISOR = range(10)
WORDS = 10
# And `channels` has these, where the counts are those of one group.
OUTS, OUT_STEP, INS, IN_STEP, GROUP_STEP, WEIGHT_OUT_STEP, WEIGHT_IN_STEP = range(7)


@helper
def _is_spoiled(image: Floats, size: int, step: int, length: int) -> bool:
    """By runs of `length` values, one at each `step` and one at the end."""
    first = second = fill(0)
    for start in range(0, size - length + step, step):
        run = at(image, min(start, size - length))
        for i in range(0, length, 2 * LANES):
            first += load(run, i, length - i)
            second += load(run, i + LANES, max(length - i - LANES, 0))
    return not math.isfinite(sum_of(first + second))


@helper
def _window_sum(source: Floats, w: Floats, axes: Ints, place: Ints, channels: Ints) -> float:
    total = 0.0
    for tap in range(axes[TAPS] * axes[WORDS + TAPS] * axes[2 * WORDS + TAPS]):
        rest, pixel, weight, is_inside = tap, 0, 0, True
        for number in range(3):
            axis = at(axes, number * WORDS)
            rest, k = rest // axis[TAPS], rest % axis[TAPS]
            scaled = place[number] * axis[SCALE] + axis[SHIFT] + k * axis[SPACING]
            index = scaled // axis[DIVISOR]
            is_inside &= scaled % axis[DIVISOR] == 0 and 0 <= index < axis[SOURCE_SIZE]
            pixel, weight = pixel + index * axis[SOURCE_STEP], weight + k * axis[TAP_STEP]
        for c in range(channels[INS] if is_inside else 0):
            total += (
                source[pixel + c * channels[IN_STEP]] * w[weight + c * channels[WEIGHT_IN_STEP]]
            )
    return total


@task
def _mend(
    lo: int, hi: int, source: Floats, source_size: int, w: Floats, bias: Floats,
    target: Floats, size: int, step: int, length: int, axes: Ints, channels: Ints,
) -> None:  # fmt: skip
    """An item is an image."""
    place, pixels = stack_ints(3), axes[SIZE] * axes[WORDS + SIZE] * axes[2 * WORDS + SIZE]
    for image in range(lo, hi):
        if not _is_spoiled(at(target, image * size), size, step, length):
            continue
        for element in range(size):
            channel, rest = element // pixels, element % pixels
            offset = image * size + channel * channels[OUT_STEP]
            for number in range(3):
                axis = at(axes, number * WORDS)
                rest, place[number] = rest // axis[SIZE], rest % axis[SIZE]
                offset += place[number] * axis[STEP]
            if math.isnan(target[offset]):
                group, member = channel // channels[OUTS], channel % channels[OUTS]
                own = at(source, image * source_size + group * channels[INS] * channels[IN_STEP])
                weights = at(w, group * channels[GROUP_STEP] + member * channels[WEIGHT_OUT_STEP])
                term = bias[channel] if address_of(bias) else 0
                target[offset] = term + _window_sum(own, weights, axes, place, channels)


def _launch(
    recipe: Recipe,
    groups: int,
    arrays: tuple[Strided, Strided, Strided],
    bias: Ref | None,
    reading: list[tuple[int, int, int, int]],
    weight_steps: tuple[int, int],
    rows_reached: int,
) -> None:
    """A bad pixel spoils `rows_reached` rows at least, in each channel of two groups at least."""
    source, w, target = arrays
    if len(reading) > 3:
        raise NoKernel
    axes = [1, 0, 1, 0, 1, 0, 0, 0, 0, 1] * (3 - len(reading))
    for axis, rule in enumerate(reading, 2):
        for each in (target, source, w):
            axes += each.shape[axis], each.strides[axis]
        axes += rule
    channels = [n for x in (target, source) for n in (x.shape[1] // groups, x.strides[1])]
    channels += w.shape[0] // groups * w.strides[0], *weight_steps
    images = target.shape[0]
    source_size, size = (math.prod(x.shape[1:]) for x in (source, target))
    if target.strides[1] == 1:
        runs = rows_reached * (length := size // target.shape[2]), length
    else:
        runs = target.shape[1] // groups * 2 * target.strides[1], target.strides[1]
    operands = source.start, source_size, w.start, bias, target.start, size, *runs
    recipe.launch(_mend, images, images * size // 4, *operands, tuple(axes), tuple(channels))


def mend_output(
    recipe: Recipe, filters: Filters, x: Strided, w: Strided, y: Strided, bias: Ref | None
) -> None:
    window = filters.window
    axes = zip(window.stride, window.pad, window.dilate, strict=True)
    reading = [(stride, -pad, dilate, 1) for stride, pad, dilate in axes]
    rows = max(window.kernel[0] // window.stride[0], 1) if window.dilate[0] == 1 else 1
    _launch(recipe, filters.groups, (x, w, y), bias, reading, (w.strides[0], w.strides[1]), rows)


def mend_data_gradient(
    recipe: Recipe, filters: Filters, dy: Strided, w: Strided, dx: Strided
) -> None:
    window = filters.window
    axes = zip(window.stride, window.pad, window.dilate, strict=True)
    reading = [(1, pad, -dilate, stride) for stride, pad, dilate in axes]
    rows = window.kernel[0] if window.dilate[0] == 1 else 1
    _launch(recipe, filters.groups, (dy, w, dx), None, reading, (w.strides[1], w.strides[0]), rows)
