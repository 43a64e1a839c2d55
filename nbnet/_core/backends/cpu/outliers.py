"""The patches that Winograd's convolution must leave to the plain one.

It mixes all 36 pixels of a patch into each of 16 outputs. So a NaN, an infinity, or the rounding
error of a huge pixel would reach outputs whose windows do not hold it. Such a patch is marked, goes
into the fast way as zeros, and is added afterwards from here.
"""

import math

from .native.compile import helper, native
from .native.machine import LANES
from .native.patches import BREADTH, CHANNELS, locate, outputs_of
from .native.raw import Floats, Ints, at, stack_floats
from .native.tiles import DENSE_TILE, dense_rows
from .native.vector import deliver, fill, load, store, sum_of, times_plus

TAPS, WIDTH = 9, DENSE_TILE.width
DEEP = 32  # channels at a time
PIXELS, WEIGHTS, SUMS = 36 * DEEP, TAPS * DEEP * WIDTH, 24 * WIDTH

# An energy is a sum of squares. A patch is marked if it has LOUD times that of one of its windows,
# where values count as at least 0.1, so that the edge of a blank background is no outlier. For data
# that is tiny all over, it is also marked at DEAFENING times that of a window that is not blank.
LOUD, QUIET, DEAFENING = 2.0**16, TAPS * 0.1**2, 2.0**26
SUSPICIOUS = LOUD / 4  # the same for the corner planes, which may show less than there is


@helper
def _energy(x: Floats, layout: Ints, corner: int, i: int, j: int) -> float:
    channels, squares = layout[CHANNELS], fill(0)
    pixel = at(x, corner + (i * layout[BREADTH] + j) * channels)
    for c in range(0, channels, LANES):
        value = load(pixel, c, channels - c)
        squares = times_plus(value, value, squares)
    return sum_of(squares)


@native
def mark(x: Floats, layout: Ints, patch: int, marked: Floats, limit: Floats) -> None:
    """`marked` comes with the energy of the patch's corner planes, and leaves as 1 or 0.

    `limit` becomes the energy up to which the following patches need not be looked at.
    """
    energies, channels = stack_floats(36), layout[CHANNELS]
    corner, top, bottom, left, right = locate(layout, patch, 6)
    corners, least = marked[0], 0.0
    marked[0] = 0
    if top < bottom and left < right:  # each window holds one of the four middle pixels
        least = math.inf
        for pixel in range(4):
            i = max(min(2 + pixel // 2, bottom - 1), top)
            j = max(min(2 + pixel % 2, right - 1), left)
            least = min(least, _energy(x, layout, corner, i, j))
    if corners - SUSPICIOUS * least <= 0:
        limit[0] = SUSPICIOUS * min(least, QUIET * channels)
        return
    total = 0.0
    for pixel in range(36):
        i, j = pixel // 6, pixel % 6
        is_inside = top <= i < bottom and left <= j < right
        energies[pixel] = _energy(x, layout, corner, i, j) if is_inside else 0
        total += energies[pixel]
    rows, columns = outputs_of(layout, patch)
    for i in range(rows):
        for j in range(columns):
            window = 0.0
            for tap in range(TAPS):
                window += energies[6 * (i + tap // 3) + j + tap % 3]
            is_calm = total - LOUD * max(window, QUIET * channels) <= 0  # which NaN never is
            if not is_calm or total > DEAFENING * window > 0:
                marked[0] = 1


@helper
def _copy_patch(x: Floats, layout: Ints, patch: int, deep: int, pixels: Floats) -> None:
    corner, top, bottom, left, right = locate(layout, patch, 6)
    for pixel in range(36):
        i, j = pixel // 6, pixel % 6
        count = deep if top <= i < bottom and left <= j < right else 0
        source = at(x, corner + (i * layout[BREADTH] + j) * layout[CHANNELS])
        for c in range(0, DEEP, LANES):
            store(pixels, pixel * DEEP + c, LANES, load(source, c, max(count - c, 0)))


@native
def convolve(
    x: Floats, layout: Ints, first: int, patches: int, marks: Floats,
    w: Floats, column_step: int, depth_step: int, tap_step: int, columns: int,
    y: Floats, y_layout: Ints,
) -> None:  # fmt: skip
    """Add the marked patches' part to one panel of the result's channels."""
    pixels, weights, sums = stack_floats(PIXELS), stack_floats(WEIGHTS), stack_floats(SUMS)
    for k in range(0, layout[CHANNELS], DEEP):
        deep = min(DEEP, layout[CHANNELS] - k)
        for tap in range(TAPS):
            source = at(w, k * depth_step + (tap * tap_step if tap_step > 0 else TAPS - 1 - tap))
            for d in range(deep):
                for c in range(WIDTH):
                    weight = source[d * depth_step + c * column_step] if c < columns else 0
                    weights[(tap * DEEP + d) * WIDTH + c] = weight
        for patch in range(patches):
            if not marks[patch]:
                continue
            _copy_patch(at(x, k), layout, first + patch, deep, pixels)
            for tap in range(TAPS):  # rows are pixels in order, and two of each six go unused
                a, b = at(pixels, (tap // 3 * 6 + tap % 3) * DEEP), at(weights, tap * DEEP * WIDTH)
                dense_rows(a, DEEP, 1, 22, deep, b, sums, tap, b, 0)
            corner, _, bottom, _, right = locate(y_layout, first + patch, 4)
            for i in range(bottom):
                for j in range(right):
                    place = corner + (i * y_layout[BREADTH] + j) * y_layout[CHANNELS]
                    for c in range(0, columns, LANES):
                        value = load(sums, (6 * i + j) * WIDTH + c, LANES)
                        deliver(y, place + c, columns - c, value, 1)


@native
def correlate(
    x: Floats, layout: Ints, first: int, patches: int, marks: Floats,
    channels: int, dy: Floats, dy_layout: Ints, columns: int, dw: Floats,
) -> None:  # fmt: skip
    """Add the marked patches' part to the gradient of one panel of filters, for some channels."""
    pixels, sums, heads = stack_floats(PIXELS), stack_floats(WEIGHTS), stack_floats(SUMS)
    for k in range(0, channels, DEEP):
        deep = min(DEEP, channels - k)
        for e in range(0, WEIGHTS, LANES):
            store(sums, e, LANES, fill(0))
        for patch in range(patches):
            if not marks[patch]:
                continue
            _copy_patch(at(x, k), layout, first + patch, deep, pixels)
            corner, _, bottom, _, right = locate(dy_layout, first + patch, 4)
            for i in range(bottom):
                for j in range(right):
                    head = at(dy, corner + (i * dy_layout[BREADTH] + j) * dy_layout[CHANNELS])
                    for c in range(0, WIDTH, LANES):
                        store(heads, j * WIDTH + c, LANES, load(head, c, max(columns - c, 0)))
                for tap in range(TAPS):
                    a = at(pixels, ((i + tap // 3) * 6 + tap % 3) * DEEP)
                    own = at(sums, tap * DEEP * WIDTH)
                    dense_rows(a, 1, DEEP, deep, right, heads, own, 1, a, 0)
        for c in range(columns):
            for d in range(deep):
                target = at(dw, (c * layout[CHANNELS] + k + d) * TAPS)
                for tap in range(TAPS):
                    target[tap] += sums[(tap * DEEP + d) * WIDTH + c]
