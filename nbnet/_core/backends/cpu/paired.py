"""A product with a kept weight on `PairedTile`, for processors whose adders would otherwise idle.

That tile adds inputs to weights, so each rounds the other. This does no harm if they are of one
size, and all meet in the result. So rows and columns are scaled, and these take the plain way:

- a panel with a zero, or with many tiny weights, since that may be meant to keep an input out;
- a row whose large values meet only small weights;
- whatever is not finite, or so uneven that its own products would outweigh the result.

The choice for a row goes by its own values, so one row never changes a bit of another.
"""

import math

from ...primitives.matmul import PRODUCT_SPEEDUP
from ..kernel import WEIGHT
from ..layouts import Axis, Left, Ref, Result, Right
from . import winograd
from .native.axis import fill_offsets, share
from .native.compile import helper, task
from .native.machine import HAS_ADDERS, LANES, THREADS
from .native.paired_tile import (
    COLUMN_PRODUCTS,
    COLUMN_SCALES,
    HEADER,
    IS_PAIRED,
    PAIRED_TILE,
    PERIOD,
    ROW_PRODUCTS,
    ROW_SCALE,
    measure_row,
    scale_for,
)
from .native.raw import Floats, Ints, Rest, address_of, at, call, prefetch, stack_floats, stack_ints
from .native.vector import fill, first_of, load, maximum_of, store, sum_of, where
from .panels import pack_panels
from .recipe import Recipe

HEIGHT, WIDTH, LINE = PAIRED_TILE.rows, PAIRED_TILE.width, 16
DEPTH, ROWS = 512, 120  # the most of the left factor that is scaled at a time
STRIPS, SUMS = ROWS * (DEPTH + 2 * LINE), 6 * LANES
BLOCK = 13_000  # floats of a weight that go past all those rows before the next do
_SCALING, _FETCHING = 3.5, 8  # what a row costs in panels multiplied by it, and a panel in rows

TINY = 2.0**-12  # the square of a scaled weight, of which an eighth may be smaller
UNEVEN = 36  # the most that own products may come to, squared, over the depth. 1 is usual
OVERLAP = 1 / 32  # the least mean of `strengths` that a row's squares may meet
FAINT, HUGE = 1e-30, 1e30  # sums of squares

# A weight is kept in layers of the depth. Each has its `strengths`, and then its panels. A strength
# is the mean square of the scaled weights that one input meets, in the panel where that is least.


@helper
def _scale_panel(header: Floats, deep: int) -> bool:
    """Fill in its header. Gives whether it may be paired."""
    is_even = True
    for j in range(2):
        column, squares = at(header, (HEADER + j) * LANES), fill(0)
        for k in range(deep):
            weight = load(column, k * WIDTH, LANES)
            squares += weight * weight
        scale = scale_for(squares / deep)
        inverse, tiny, products = 1 / scale, fill(0), fill(0)
        for k in range(deep):
            weight = load(column, k * WIDTH, LANES) * inverse
            store(column, k * WIDTH, LANES, weight)
            tiny += where(weight == 0, deep, where(weight * weight < TINY, 1, 0))
        for k in range(2 * j, deep, PERIOD):
            b = at(column, k * WIDTH)
            products -= load(b, 0, LANES) * load(b, WIDTH, LANES)
            products += load(b, 4 * WIDTH, LANES) * load(b, 5 * WIDTH, LANES)
        store(header, (COLUMN_SCALES + j) * LANES, LANES, scale)
        store(header, (COLUMN_PRODUCTS + j) * LANES, LANES, products)
        is_even &= maximum_of(squares) < HUGE and maximum_of(0 - squares) < -FAINT
        is_even &= maximum_of(tiny) <= deep / 8 and maximum_of(products * products) < UNEVEN * deep
    store(header, IS_PAIRED * LANES, LANES, fill(1 if is_even else 0))
    return is_even


@task
def _prepare_layers(
    lo: int, hi: int, b: Floats, b_depth: Ints, b_column: int, depth: int, columns: int,
    layers: int, kept: Floats, layer_size: int, packing: int,
) -> None:  # fmt: skip
    steps = stack_ints(DEPTH)
    for layer in range(lo, hi):
        front, deep = share(depth, layer, layers, LINE)
        strengths, panel = at(kept, layer * layer_size), HEADER * LANES + deep * WIDTH
        fill_offsets(b_depth, front, deep, steps)
        for k in range(deep):
            strengths[k] = 1
        for j in range(0, columns, WIDTH):
            header = at(strengths, DEPTH + j // WIDTH * panel)
            weights, n = at(header, HEADER * LANES), min(WIDTH, columns - j)
            call(packing, (at(b, j * b_column), steps, deep, b_column, n, weights, WIDTH, 0))
            for k in range(deep if _scale_panel(header, deep) else 0):
                left, right = (
                    load(weights, k * WIDTH, LANES),
                    load(weights, k * WIDTH + LANES, LANES),
                )
                strengths[k] = min(strengths[k], sum_of(left * left + right * right) / WIDTH)


@helper
def _scale_row(row: Floats, deep: int, strengths: Floats, ahead: Floats, copy: Floats) -> bool:
    """Gives whether it may be paired."""
    sums = stack_floats(SUMS)
    measure_row(row, deep, strengths, ahead, sums)
    squares = sum_of(load(sums, 0, LANES) + load(sums, LANES, LANES))
    overlap = sum_of(load(sums, 2 * LANES, LANES) + load(sums, 3 * LANES, LANES))
    scale = scale_for(fill(squares) / deep)
    inverse, uneven = first_of(1 / scale), 0.0
    for k in range(0, deep, LANES):
        store(copy, k, LANES, load(row, k, deep - k) * inverse)
    copy[ROW_SCALE] = first_of(scale)
    for j in range(2):
        products = 0.0
        for lane in range(4 * LANES + 2 * j, SUMS, PERIOD):
            products += sums[lane + 4] - sums[lane]
        copy[ROW_PRODUCTS + j] = products = products * inverse * inverse
        uneven = max(uneven, products * products)
    # With no products of its own it is blank, constant or one-hot, and should come out exactly.
    return 0 < uneven < UNEVEN * deep and FAINT < squares < HUGE and overlap > OVERLAP * squares


@task
def _multiply_in_pairs(
    lo: int, hi: int, a: Floats, a_rows: Ints, kept: Floats, layer_size: int,
    c: Floats, c_rows: Ints, bias: Floats, rows: int, depth: int, columns: int,
    layers: int, row_parts: int, column_parts: int, tile: int, last_tile: int, epilogue: Rest,
) -> None:  # fmt: skip
    strips, sources, targets = stack_floats(STRIPS), stack_ints(ROWS), stack_ints(ROWS)
    a_table, c_table = stack_ints(ROWS), stack_ints(ROWS)
    for item in range(lo, hi):
        first, breadth = share(columns, item % column_parts, column_parts, WIDTH)
        top, m = share(rows, item // column_parts, row_parts, HEIGHT)
        fill_offsets(a_rows, top, m, sources)
        fill_offsets(c_rows, top, m, targets)
        share_of_block = min(BLOCK // m, 16 * LINE)  # to fetch while each row is scaled
        for layer in range(layers):
            front, deep = share(depth, layer, layers, LINE)
            strengths, panel = at(kept, layer * layer_size), HEADER * LANES + deep * WIDTH
            pitch, paired = ((deep + 2 * LINE - 1) // LINE | 1) * LINE, 0
            for i in range(m):  # the paired rows from the tables' start, the others from their end
                row, ahead = at(a, front + sources[i]), at(a, front + sources[min(i + 2, m - 1)])
                is_paired = _scale_row(row, deep, strengths, ahead, at(strips, i * pitch + LINE))
                place = paired if is_paired else m - 1 - (i - paired)
                a_table[place], c_table[place] = i * pitch + LINE, targets[i]
                paired += is_paired
                for k in range(i * share_of_block, (i + 1) * share_of_block, LINE):
                    prefetch(strengths, DEPTH + first // WIDTH * panel + k)
            routine, most = last_tile if layer == layers - 1 else tile, max(2, BLOCK // panel)
            for j in range(first, first + breadth, most * WIDTH):
                n, right = min(most * WIDTH, first + breadth - j), DEPTH + j // WIDTH * panel
                term = address_of(at(bias, j)) if address_of(bias) and layer == 0 else 0
                fetching = (4 * panel * (n // WIDTH), 4 * WIDTH * HEIGHT // m + 1)
                for start, end in (0, paired), (paired, m):
                    left = (strips, at(a_table, start), end - start, start < paired)
                    factors = left + (deep, at(strengths, right), panel)
                    result = (at(c, j), at(c_table, start), n, term, layer)
                    call(routine, factors + result + fetching + (epilogue, j))


def suits(recipe: Recipe, a: Left, b: Right) -> bool:
    """Whether the product can be done this way, and the time that it saves pays for scaling."""
    depth, is_one = a.depth.size, a.batch.size == b.batch.size == 1
    if depth % PERIOD or not (is_one and a.depth.is_contiguous and recipe.can_keep(b)):
        return False
    deep = depth / _layers(depth)
    saves = b.columns // WIDTH * (0.11 * deep - 4) > 0.35 * deep + 100  # cycles for a row
    is_quicker = HAS_ADDERS and saves and a.rows.size >= 16
    return winograd.SETTING == "always" or (winograd.SETTING == "auto" and is_quicker)


def _layers(depth: int) -> int:
    return -(-depth // DEPTH)


def _prepared(recipe: Recipe, b: Right) -> tuple[Ref, int]:
    """For `Recipe.keep`. Gives where it is, and how far apart its layers are."""
    depth, layers = b.depth.size, _layers(b.depth.size)
    deepest = -(-depth // (LINE * layers)) * LINE
    size = DEPTH + -(-b.columns // WIDTH) * (HEADER * LANES + deepest * WIDTH)
    kept = recipe.scratch(layers, size)
    source = (recipe.inputs[0], b.depth, b.column_stride if b.columns > 1 else 1, depth, b.columns)
    recipe.launch(
        _prepare_layers, layers, kept.size, *source, layers, kept, size, pack_panels.address
    )
    return kept._replace(operand=WEIGHT), size


def _divide(rows: int, columns: int) -> tuple[int, int]:
    """Into how many parts to cut the rows and the columns, for the soonest finish."""
    strips, panels = -(-rows // HEIGHT), -(-columns // WIDTH)
    least = -(-strips // (ROWS // HEIGHT))

    def time(parts: tuple[int, int]) -> float:
        tall, broad = -(-strips // parts[0]) * HEIGHT, -(-panels // parts[1])
        return -(-math.prod(parts) // THREADS) * (tall + _FETCHING) * (broad + _SCALING)

    down, across = (
        range(least, min(least + THREADS, strips + 1)),
        range(1, min(THREADS, panels) + 1),
    )
    return min(((r, c) for r in down for c in across), key=time)


def multiply(recipe: Recipe, a: Left, b: Right, c: Result, bias: Ref | None) -> None:
    rows, depth, columns = a.rows.size, a.depth.size, b.columns
    layers, parts = _layers(depth), _divide(rows, columns)
    recipe.launch(
        _multiply_in_pairs,
        math.prod(parts),
        rows * depth * columns // PRODUCT_SPEEDUP,
        *(a.start, a.rows, *recipe.keep(_prepared, b), c.start, c.rows, bias, rows, depth, columns),
        *(layers, *parts, PAIRED_TILE if layers > 1 else None, PAIRED_TILE),
    )
    recipe.offer_epilogue(c.start, Axis(*c.rows.levels, (columns, 1)), columns)
