"""3x3 convolution with a quarter of the multiplications: Winograd's F(4x4, 3x3).

The image is cut into 6x6 patches, 4 pixels apart. Transformed, they are 36 planes of (patches,
channels), each to be multiplied by a matrix of its own. The other factor is transformed a panel at
a time where it is used, since all of it would not fit the cache, unless it can be kept from call to
call. Patches with a NaN or a huge pixel are left to `outliers.py`.
"""

import os
from collections.abc import Iterator, Sequence

from ...ir.errors import ArgumentError
from ...primitives.convolution import Filters
from ...primitives.matmul import PRODUCT_SPEEDUP
from ..kernel import WEIGHT
from ..layouts import Axis, Ref, Right, Strided
from . import outliers
from .native.compile import helper, native, task
from .native.machine import LANES, THREADS
from .native.patches import ACROSS, BREADTH, CHANNELS, DOWN, locate
from .native.raw import Floats, Ints, address_of, at, call, stack_floats, stack_ints
from .native.square import transpose_square
from .native.tiles import DENSE_TILE, dense_rows
from .native.transforms import evaluate_3x3, evaluate_4x4, gather_3x3, gather_4x4, spread_6x6
from .native.vector import deliver, fill, load, store, sum_of
from .panels import packed_weight
from .recipe import Recipe

PLANES, TAPS = 36, 9
WIDTH = DENSE_TILE.width  # of a panel
DEPTH, ROWS = 128, 96  # of the part of a product that is at hand
LINE = 16  # floats in a cache line. Planes are an odd number apart, or they would evict each other.
PANEL_PLANE, RESULT_PLANE = DEPTH * WIDTH + LINE, ROWS * WIDTH + LINE
PANELS, RESULTS = PLANES * PANEL_PLANE, PLANES * RESULT_PLANE
PATCH, RAW_WEIGHTS = PLANES * LANES, LANES * TAPS * WIDTH
_MOST_TRANSFORMED = 1 << 16  # pairs of channels, since it takes four times the room
_SLAB_FLOATS = 1 << 20  # of transformed patches at a time

SETTING = os.environ.get("NBNET_WINOGRAD") or "auto"
if SETTING not in ("auto", "always", "never"):
    raise ArgumentError(f"NBNET_WINOGRAD must be auto, always or never, not {SETTING!r}.")


@task
def _spread_patches(
    lo: int, hi: int, x: Floats, layout: Ints, first: int, planes: Floats, plane: int, pitch: int,
    marks: Floats, mark: int,
) -> None:  # fmt: skip
    """Each pixel goes into one of the four corner planes, so those show an outlier cheaply."""
    limit = stack_floats(1)
    limit[0] = 0
    edge, channels = stack_floats(PATCH), layout[CHANNELS]
    line = layout[BREADTH] * channels
    for patch in range(lo, hi):
        corner, top, bottom, left, right = locate(layout, first + patch, 6)
        whole = (bottom - top) * (right - left) == PLANES
        for i in range(0, 0 if whole else PATCH, LANES):
            store(edge, i, LANES, fill(0))
        corners = fill(0)
        for c in range(0, channels, LANES):
            source, row_step, step = at(x, corner + c), line, channels
            if not whole or c + LANES > channels:
                for i in range(top, bottom):
                    for j in range(left, right):
                        value = load(source, i * line + j * channels, channels - c)
                        store(edge, (6 * i + j) * LANES, LANES, value)
                source, row_step, step = edge, 6 * LANES, LANES
            corners += spread_6x6(source, row_step, step, at(planes, patch * pitch + c), plane)
        marks[patch] = sum_of(corners)
        if marks[patch] <= limit[0]:
            marks[patch] = 0
        else:
            call(mark, (x, layout, first + patch, at(marks, patch), limit))
            for p in range(PLANES if marks[patch] else 0):
                for c in range(0, channels, LANES):
                    store(planes, p * plane + patch * pitch + c, LANES, fill(0))


@helper
def _any(marks: Floats, count: int) -> bool:
    total = fill(0)
    for i in range(0, count, LANES):
        total += load(marks, i, count - i)
    return sum_of(total) > 0


@native
def _multiply_planes(
    a: Floats, plane: int, row_step: int, step: int, rows: int, depth: int,
    panels: Floats, panel_plane: int, results: Floats, add: int, wanted_next: Floats, pace: int,
) -> None:  # fmt: skip
    for p in range(PLANES):
        b, c = at(panels, p * panel_plane), at(results, p * RESULT_PLANE)
        ahead = at(wanted_next, p * depth * pace)
        dense_rows(at(a, p * plane), row_step, step, rows, depth, b, c, add, ahead, pace)


@helper
def _transpose(
    source: Floats, source_rows: Ints, height: int, target: Floats, target_rows: Ints, width: int
) -> None:
    if 4 * width > LANES:
        transpose_square(source, source_rows, height, target, target_rows, width)
        return
    for j in range(width):
        for i in range(min(height, LANES)):
            target[target_rows[j] + i] = source[source_rows[i] + j]


@native
def _weight_panels(
    w: Floats, column_step: int, depth_step: int, columns: int, depth: int, panels: Floats
) -> None:
    """If columns are the weight's channels rather than its filters, it is turned half round."""
    raw, reads, writes = stack_floats(RAW_WEIGHTS), stack_ints(LANES), stack_ints(LANES)
    for i in range(LANES):
        reads[i], writes[i] = i * column_step, i * WIDTH
    for i in range(0, RAW_WEIGHTS if columns < WIDTH else 0, LANES):
        store(raw, i, LANES, fill(0))
    turned = depth_step != TAPS
    for d in range(0, depth, LANES):
        count = min(LANES, depth - d)
        runs, run = (count, TAPS) if turned else (1, count * TAPS)
        for r in range(runs):
            for x in range(0, columns, LANES):
                for e in range(0, run, LANES):
                    source = at(w, (d + r) * depth_step + x * column_step + e)
                    target = at(raw, (r * TAPS + e) * WIDTH + x)
                    _transpose(source, reads, columns - x, target, writes, run - e)
        start, step = (8 * WIDTH, -WIDTH) if turned else (0, WIDTH)
        for r in range(count):
            for x in range(0, WIDTH, LANES):
                source = at(raw, start + r * TAPS * WIDTH + x)
                evaluate_3x3(source, 3 * step, step, at(panels, (d + r) * WIDTH + x), PANEL_PLANE)


@native
def _kept_panels(
    w: Floats, column_step: int, depth_step: int, columns: int, depth: int, panels: Floats
) -> None:
    """As `_weight_panels`, of a weight that is packed already."""
    for d in range(depth):
        for x in range(0, WIDTH, LANES):
            source, target = at(w, d * depth_step + x), at(panels, d * WIDTH + x)
            evaluate_3x3(source, 3 * WIDTH, WIDTH, target, PANEL_PLANE)


@task
def _transform_all(lo: int, hi: int, w: Floats, depth: int, transformed: Floats) -> None:
    """An item is a packed panel. Its planes follow each other for each layer of the depth."""
    for row in range(lo * depth, hi * depth):
        within = row % depth % DEPTH
        plane = min(DEPTH, depth - row % depth + within) * WIDTH
        target = at(transformed, ((row - within) * PLANES + within) * WIDTH)
        for x in range(0, WIDTH, LANES):
            evaluate_3x3(at(w, row * TAPS * WIDTH + x), 3 * WIDTH, WIDTH, at(target, x), plane)


@task
def _convolve_patches(
    lo: int, hi: int, image: Floats, image_layout: Ints, marks: Floats,
    planes: Floats, plane: int, pitch: int, first: int, patches: int, depth: int,
    w: Floats, transformed: Floats, steps: Ints, bias: Floats, y: Floats, layout: Ints, add: int,
    parts: int, run: int, weight_panels: int, multiply_planes: int, directly: int,
) -> None:  # fmt: skip
    """An item is one panel of the result's channels, for one part of the patches.

    A `run` of parts goes through all the panels, and so stays with the thread that spread it.
    """
    panels, results, pixels = stack_floats(PANELS), stack_floats(RESULTS), stack_floats(PATCH)
    channels, layers = layout[CHANNELS], (depth + DEPTH - 1) // DEPTH
    panel_step, column_step, depth_step, tap_step = steps[0], steps[1], steps[2], steps[3]
    for item in range(lo, hi):
        group, number = divmod(item // run, (channels + WIDTH - 1) // WIDTH)
        j, part = number * WIDTH, group * run + item % run
        columns, start = min(WIDTH, channels - j), patches * part // parts
        rows = patches * (part + 1) // parts - start
        panel = at(w, number * panel_step)
        for layer in range(layers):
            k, b, b_plane, ahead, pace = layer * DEPTH, panels, PANEL_PLANE, panels, 0
            deep, a = min(DEPTH, depth - k), at(planes, start * pitch + k)
            if address_of(transformed):
                b, b_plane = at(transformed, (number * depth + k) * PLANES * WIDTH), deep * WIDTH
                ahead, pace = at(b, 2 * b_plane), WIDTH
            elif layers > 1 or item % run == 0 or item == lo:
                weights = at(panel, k * depth_step)
                call(weight_panels, (weights, column_step, depth_step, columns, deep, panels))
                if column_step == 1:
                    ahead, pace = at(weights, deep * depth_step), TAPS * WIDTH // PLANES
            factors = (a, plane, pitch, 1, rows, deep, b, b_plane)
            call(multiply_planes, factors + (results, layer, ahead, pace))
        for row in range(rows):
            corner, _, bottom, _, right = locate(layout, first + start + row, 4)
            for x in range(0, columns, LANES):
                source = at(results, row * WIDTH + x)
                gather_4x4(source, 6 * RESULT_PLANE, RESULT_PLANE, pixels, LANES)
                term = load(bias, j + x, columns - x) if address_of(bias) else fill(0)
                for r in range(bottom):
                    for s in range(right):
                        place = corner + (r * layout[BREADTH] + s) * channels + j + x
                        value = load(pixels, (4 * r + s) * LANES, LANES) + term
                        deliver(y, place, columns - x, value, add)
        if _any(at(marks, start), rows):
            marked = (image, image_layout, first + start, rows, at(marks, start))
            filters = (panel, column_step, depth_step, tap_step, columns)
            call(directly, marked + filters + (at(y, j), layout))


@native
def _head_panels(
    dy: Floats, layout: Ints, columns: int, first: int, patches: int, panels: Floats
) -> None:
    edge, channels = stack_floats(PATCH), layout[CHANNELS]
    line = layout[BREADTH] * channels
    for patch in range(patches):
        corner, _, bottom, _, right = locate(layout, first + patch, 4)
        for x in range(0, WIDTH, LANES):
            source, row_step, step = at(dy, corner + x), line, channels
            if bottom * right < 16 or x + LANES > columns:
                for i in range(16):
                    inside = columns - x if i // 4 < bottom and i % 4 < right else 0
                    value = load(source, i // 4 * line + i % 4 * channels, max(inside, 0))
                    store(edge, i * LANES, LANES, value)
                source, row_step, step = edge, 4 * LANES, LANES
            evaluate_4x4(source, row_step, step, at(panels, patch * WIDTH + x), PANEL_PLANE)


@task
def _correlate_patches(
    lo: int, hi: int, image: Floats, image_layout: Ints, marks: Floats,
    planes: Floats, plane: int, pitch: int, first: int, patches: int,
    channels: int, dy: Floats, layout: Ints, dw: Floats, add: int,
    parts: int, head_panels: int, multiply_planes: int, directly: int,
) -> None:  # fmt: skip
    """An item is one panel of the filters, for one part of the channels."""
    panels, results = stack_floats(PANELS), stack_floats(RESULTS)
    raw, turned = stack_floats(RAW_WEIGHTS), stack_floats(RAW_WEIGHTS)
    reads, writes = stack_ints(LANES), stack_ints(LANES)
    for i in range(LANES):
        reads[i], writes[i] = i * LANES, i * TAPS * (LANES if add else channels)
    layers = (patches + DEPTH - 1) // DEPTH
    for item in range(lo, hi):
        j, part = item // parts * WIDTH, item % parts
        columns, start = min(WIDTH, layout[CHANNELS] - j), channels * part // parts
        rows = channels * (part + 1) // parts - start
        for layer in range(layers):
            k = layer * DEPTH
            deep, a = min(DEPTH, patches - k), at(planes, k * pitch + start)
            if layers > 1 or part == 0 or item == lo:
                call(head_panels, (at(dy, j), layout, columns, first + k, deep, panels))
            factors = (a, plane, 1, pitch, rows, deep, panels, PANEL_PLANE)
            call(multiply_planes, factors + (results, layer, panels, 0))
        for x in range(0, columns, LANES):
            for top in range(0, rows, LANES):
                run = min(LANES, rows - top) * TAPS
                for row in range(min(LANES, rows - top)):
                    source, target = (
                        at(results, (top + row) * WIDTH + x),
                        at(raw, row * TAPS * LANES),
                    )
                    gather_3x3(source, 6 * RESULT_PLANE, RESULT_PLANE, target, LANES)
                out = at(dw, ((j + x) * channels + start + top) * TAPS)
                for e in range(0, run, LANES):
                    target = at(turned if add else out, e)
                    transpose_square(
                        at(raw, e * LANES), reads, run - e, target, writes, columns - x
                    )
                for f in range(min(LANES, columns - x) if add else 0):
                    for e in range(0, run, LANES):
                        value = load(turned, f * TAPS * LANES + e, run - e)
                        deliver(out, f * TAPS * channels + e, run - e, value, 1)
        if _any(marks, patches):
            marked = (at(image, start), image_layout, first, patches, marks, rows)
            out = at(dw, (j * channels + start) * TAPS)
            call(directly, marked + (at(dy, j), layout, columns, out))


def suits(filters: Filters, x: Strided, y: Strided) -> bool:
    """Whether the convolution from `x` to `y`, and its gradients, are quicker this way."""
    window = filters.window
    plain = filters.groups == 1 and set(window.stride + window.dilate) == {1}
    if SETTING == "never" or not plain or window.kernel != (3, 3) or x.shape[1] == 1:
        return False
    (batch, outs, *sizes), ins = y.shape, x.shape[1]
    patches = batch * _cover(sizes[0]) * _cover(sizes[1])
    # Both in multiply-adds for one pair of channels; the constants are the transforms' costs.
    direct = TAPS * batch * sizes[0] * sizes[1] + 50
    return SETTING == "always" or patches * (42 + 350 / ins + 350 / outs) + 280 < direct


def _cover(size: int) -> int:
    return -(-size // 4)


def _layout(image: Strided, pad: Sequence[int], covered: Strided) -> tuple[int, ...]:
    return (*image.shape[2:], image.shape[1], *pad, *map(_cover, covered.shape[2:]))


def _odd_lines(floats: int) -> int:
    return (-(-floats // LINE) | 1) * LINE


def _slabs(recipe: Recipe, x: Strided, pad: Sequence[int], y: Strided) -> Iterator[tuple]:
    """Transform the patches of `x` that make `y`, as many at a time as stay in the cache."""
    layout, pitch = _layout(x, pad, y), _odd_lines(x.shape[1])
    total = x.shape[0] * layout[DOWN] * layout[ACROSS]
    count = -(-total // max(_SLAB_FLOATS // (PLANES * pitch), 2 * ROWS, THREADS * ROWS // 2))
    plane = _odd_lines(-(-total // count) * pitch)
    planes, marks = recipe.scratch(PLANES, plane), recipe.scratch(-(-total // count))
    for slab in range(count):
        first, patches = total * slab // count, total * (slab + 1) // count - total * slab // count
        work = 2 * PLANES * patches * x.shape[1]
        results = (planes, plane, pitch, marks, outliers.mark.address)
        recipe.launch(_spread_patches, patches, work, x.start, layout, first, *results)
        yield x.start, layout, marks, planes, plane, pitch, first, patches, x.shape[1]


def _items(rows: int, depth: int, columns: int) -> tuple[int, int, int]:
    """The items and the work of 36 products, and into how many parts their rows are cut."""
    panels = -(-columns // WIDTH)
    parts = max(-(-rows // ROWS), min(-(-2 * THREADS // panels), rows // 24))
    parts += -parts % THREADS if parts > THREADS else 0
    return panels * parts, PLANES * (rows + 8) * depth * columns // PRODUCT_SPEEDUP, parts


def _packed_and_transformed(recipe: Recipe, weight: Right) -> Ref:
    """For `Recipe.keep`. The packed weight comes first, since outliers still need it."""
    packed_weight(recipe, weight, DENSE_TILE)
    panels, depth = -(-weight.columns // WIDTH), weight.depth.size // TAPS
    made = recipe.scratch(panels, depth, PLANES, WIDTH)
    recipe.launch(_transform_all, panels, made.size, made._replace(offset=0), depth, made)
    return made._replace(operand=WEIGHT)


def convolve(
    recipe: Recipe,
    x: Strided,
    w: Strided,
    y: Strided,
    pad: Sequence[int],
    bias: Ref | None,
    accumulate: bool,
) -> None:
    """The images are channels-last, and the weight's taps are contiguous.

    With the weight's first two axes swapped, it computes a data gradient.
    """
    depth, transform, transformed = x.shape[1], _weight_panels, None
    # From panel to panel, column to column, channel to channel and tap to tap.
    steps = (WIDTH * w.strides[0], *w.strides[:2], 1 if w.strides[1] == TAPS else -1)
    as_factor = Right(w.start, Axis((depth * TAPS, 1)), y.shape[1], depth * TAPS)
    if w.strides[1] == TAPS and recipe.can_keep(as_factor, same_bits=True):
        # With very few patches, reading the transform takes longer than making it.
        is_worth_it = y.shape[0] * _cover(y.shape[2]) * _cover(y.shape[3]) >= 8
        _ = _transform_all.address  # now, or another batch size might compile it
        if is_worth_it and depth * y.shape[1] <= _MOST_TRANSFORMED:
            transformed = recipe.keep(_packed_and_transformed, as_factor)
        else:
            recipe.keep(packed_weight, as_factor, DENSE_TILE)
        steps, transform = (depth * TAPS * WIDTH, 1, TAPS * WIDTH, WIDTH), _kept_panels
    for slab in _slabs(recipe, x, pad, y):
        items, work, parts = _items(slab[-2], depth, y.shape[1])
        result = (bias, y.start, _layout(y, (0, 0), y), accumulate)
        run = parts if parts % THREADS else parts // THREADS
        helpers = (transform.address, _multiply_planes.address, outliers.convolve.address)
        weight = (w.start, transformed, steps)
        recipe.launch(_convolve_patches, items, work, *slab, *weight, *result, parts, run, *helpers)


def correlate(recipe: Recipe, x: Strided, dy: Strided, dw: Ref, pad: Sequence[int]) -> None:
    """The weight gradient, channels-first, from channels-last images."""
    for index, slab in enumerate(_slabs(recipe, x, pad, dy)):
        items, work, parts = _items(x.shape[1], slab[-2], dy.shape[1])
        head, add = (dy.start, _layout(dy, (0, 0), dy)), index > 0
        steps = (parts, _head_panels.address, _multiply_planes.address, outliers.correlate.address)
        recipe.launch(_correlate_patches, items, work, *slab, *head, dw, add, *steps)
