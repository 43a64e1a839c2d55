"""A convolution in groups, row by row.

Each group reads only a little of each pixel. So all groups go through a few rows while those are
in the cache, and the rows are padded as they are fetched.
"""

import math
from collections.abc import Sequence

from ...primitives.convolution import Filters
from ...primitives.window import Window
from ..layouts import Axis, Ref, Right, Strided
from ..recipe import NoKernel
from .expansion import Expansion, parts_of
from .native.compile import helper, task
from .native.machine import LANES
from .native.raw import Floats, Ints, Rest, address_of, at, call, stack_floats, stack_ints
from .native.vector import fill, load, store
from .panels import best_tile, packed
from .recipe import Recipe

RING, LONGEST = 3 << 15, 1024  # floats in the rows that are held, and entries of a table
LINE = 16
_CACHED_WEIGHT = 40_000  # floats. All are read for each row

# The words of the geometry down the image, and across it.
INPUT, OUTPUT, KERNEL, STRIDE, DILATE, PAD, TAP_STEP = range(7)


@helper
def _clear_borders(ring: Floats, reach: int, breadth: int, pitch: int, across: Ints) -> None:
    for slot in range(reach + 1):
        for i in range(breadth):
            if slot == reach or not 0 <= i - across[PAD] < across[INPUT]:
                for c in range(0, pitch, LANES):
                    store(ring, (slot * breadth + i) * pitch + c, LANES, fill(0))


@task
def _convolve_groups(
    lo: int, hi: int, x: Floats, down: Ints, across: Ints, groups: int, ins: int, outs: int,
    pitch: int, breadth: int, panels: Floats, group_step: int, panel: int, channel_step: int,
    bias: Floats, y: Floats, rows: int, parts: int,
    narrow: int, first_panels: Floats, first_panel: int, first_bias: Floats, first_tile: int,
    words: int, rest: Rest,
) -> None:  # fmt: skip
    """An item is a part of the output's rows. `x` has `narrow` channels.

    The ring has a row for each that a window spans, and one of zeros. `rest` has the `words` of an
    Expansion's table, if there is one, and then the groups' tile and the words of its epilogue.
    """
    ring, held = stack_floats(RING), stack_ints(LONGEST)
    a_rows, c_rows, steps = stack_ints(LONGEST), stack_ints(LONGEST), stack_ints(LONGEST)
    pixels, places, counting = stack_ints(LONGEST), stack_ints(LONGEST), stack_ints(LONGEST)
    reach, depth = (down[KERNEL] - 1) * down[DILATE] + 1, ins * down[KERNEL] * across[KERNEL]
    width, size = across[OUTPUT], breadth * pitch
    for i in range(min(LONGEST, max(width, across[INPUT], narrow, reach))):
        a_rows[i], c_rows[i], held[i] = i * across[STRIDE] * pitch, i * groups * outs, -1
        pixels[i], places[i], counting[i] = i * narrow, (across[PAD] + i) * pitch, i
    _clear_borders(ring, reach, breadth, pitch, across)
    for row in range(rows * lo // parts, rows * hi // parts):
        image, top = row // down[OUTPUT], row % down[OUTPUT] * down[STRIDE] - down[PAD]
        for j in range(down[KERNEL]):
            line = top + j * down[DILATE]
            number = image * down[INPUT] + line
            slot = line % reach if 0 <= line < down[INPUT] else reach
            if slot < reach and held[slot] != number:
                held[slot] = number
                source, made = at(x, number * across[INPUT] * narrow), at(ring, slot * size)
                if first_tile:
                    left = (source, pixels, across[INPUT], counting, narrow)
                    wide = (made, places, groups * ins, first_bias, 0, 0, 0, rest, 0)
                    call(first_tile, left + (first_panels, first_panel) + wide)
                for i in range(0 if first_tile else across[INPUT]):
                    for c in range(0, narrow, LANES):
                        store(made, places[i] + c, LANES, load(source, pixels[i] + c, narrow - c))
            for i in range(across[KERNEL]):
                tap = j * down[TAP_STEP] + i * across[TAP_STEP]
                for c in range(ins):
                    steps[tap + c * channel_step] = slot * size + i * across[DILATE] * pitch + c
        for group in range(groups):
            first, weights = group * outs, at(panels, group * group_step)
            factors = (at(ring, group * ins), a_rows, width, steps, depth, weights, panel)
            term = address_of(at(bias, first)) if address_of(bias) else 0
            result = (at(y, row * width * groups * outs + first), c_rows, outs, term, 0)
            call(rest[words], factors + result + (0, 0, at(rest, words + 1), first))


def _padded_row(window: Window, channels: int, breadth: int) -> tuple[int, int]:
    """Its floats for a pixel, an odd number of cache lines, and the most pixels that it takes."""
    return (-(-channels // LINE) | 1) * LINE, breadth + 2 * window.pad[1] + window.stride[1]


def suits(filters: Filters, channels: int, sizes: Sequence[int], count: int) -> bool:
    """Given the input's channels and spatial sizes, and the count of filters."""
    window, groups = filters.window, filters.groups
    if groups == 1 or len(sizes) != 2:
        return False
    lines, depth = window.reach[0] + 1, channels // groups * math.prod(window.kernel)
    pitch, breadth = _padded_row(window, channels, sizes[1])
    fits = lines * pitch * breadth <= RING and max(lines, breadth, depth) <= LONGEST
    return fits and depth * count <= _CACHED_WEIGHT and sizes[1] >= 12 * window.stride[1]


def convolve(
    recipe: Recipe, filters: Filters, x: Strided, w: Strided, y: Strided, bias: Ref | None,
    first: Expansion | None = None,
) -> None:  # fmt: skip
    """The images are channels-last. `x` goes through `first`, if that is given."""
    window, groups, rows = filters.window, filters.groups, y.shape[0] * y.shape[2]
    ins, outs, depth = w.shape[1], w.shape[0] // groups, math.prod(w.shape[1:])
    pitch, _ = _padded_row(window, groups * ins, x.shape[3])
    breadth, tile = window.padded_sizes(x.shape[2:], y.shape[2:])[1], best_tile(outs)
    is_too_deep = first is not None and x.shape[1] > LONGEST
    if (window.reach[0] + 1) * breadth * pitch > RING or breadth > LONGEST or is_too_deep:
        raise NoKernel
    weight = Right(w.start, Axis((depth, 1)), outs, depth, Axis((groups, outs * depth)))
    panels, parts = packed(recipe, weight, tile), parts_of(rows)
    settings = window.kernel, window.stride, window.dilate, window.pad, w.strides[2:]
    product = first.arguments(recipe) if first else (x.shape[1], None, 0, None, None, 0)
    recipe.launch(
        _convolve_groups,
        parts,
        recipe.task.work,
        *(x.start, *zip(x.shape[2:], y.shape[2:], *settings, strict=True), groups, ins, outs),
        *(pitch, breadth, panels.start, panels.batch.levels[0][1], depth * tile.width),
        *(w.strides[1], bias, y.start, rows, parts, *product, tile),
    )
    recipe.offer_epilogue(y.start, Axis((math.prod(y.shape), 1)), y.shape[1])
