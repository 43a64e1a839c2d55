"""Matrix products over any layouts, which convolutions are too."""

import math
from typing import NamedTuple

from ...primitives.matmul import PRODUCT_SPEEDUP
from ..layouts import ONCE, Axis, Left, Ref, Result, Right
from . import paired
from .native.axis import fill_offsets, offset_of, share
from .native.compile import native, task
from .native.inner_tile import InnerTile
from .native.machine import LANES, THREADS
from .native.raw import Floats, Ints, Rest, address_of, at, call, prefetch, stack_floats, stack_ints
from .native.tiles import Tile
from .native.vector import load, store
from .panels import best_tile, pack_panels, packed_weight
from .recipe import Recipe

# A block of B is packed into panels, which stay in the second cache. A tile's rows of A stay in the
# first while those go past.
DEPTH, COLUMNS = 256, 256
DEEPEST = 1024  # where nothing is packed, since each layer of the depth reads the result again
_KEPT_BLOCK = 1 << 15  # floats. The next block is on its way into the same cache
ROWS, MOST_ROWS = 96, 104  # whose offsets are worked out at a time; more rather than leave a few
_KEEPING_ROWS = range(16, 4096)  # fewer read a weight as it is, and more can afford to pack it
_PACKING = 12  # packing a panel costs about as much as multiplying it by this many rows
PANELS, STRIPS = (DEPTH + 1) * COLUMNS, (MOST_ROWS + 16) * (DEPTH + LANES)


@native
def _pack_strips(
    a: Floats, table: Ints, rows: int, steps: Ints, depth: int, strips: Floats, height: int
) -> None:
    """Interleave each `height` rows of a transposed A, and make the tables point at the copy."""
    size = height * depth + 2 * LANES  # a store may run a vector past the end
    for front in range(0, depth, 8):  # few enough cache lines to last for all the strips
        back, strip = min(depth, front + 8), strips
        for k in range(back, min(depth, back + 8)):
            for top in range(0, rows + 15, 16):
                prefetch(a, table[min(top, rows - 1)] + steps[k])
        for top in range(0, rows, height):
            count, source = min(height, rows - top), at(a, table[top])
            if (
                top + LANES <= rows
                and table[top + LANES - 1] - table[top] == LANES - 1 >= count - 1
            ):
                for k in range(front, back):
                    store(strip, k * height, LANES, load(source, steps[k], LANES))
            else:
                for k in range(front, back):
                    for i in range(count):
                        strip[k * height + i] = a[table[top + i] + steps[k]]
            strip = at(strip, size)
    for top in range(0, rows, height):
        start = top // height * size
        for i in range(min(height, rows - top)):
            table[top + i] = start + i
    for k in range(depth):
        steps[k] = k * height


@task
def _multiply(
    lo: int, hi: int,
    a: Floats, a_batch: Ints, a_rows: Ints, a_depth: Ints,
    b: Floats, b_batch: Ints, b_depth: Ints, b_column: int, b_pass: Ints,
    c: Floats, c_batch: Ints, c_rows: Ints, c_pass: Ints, c_slice: int,
    bias: Floats, add: int, rows: int, depth: int, columns: int, passes: int,
    cuts: Ints, height: int, width: int, packing: int, pack_strips: int,
    tile: int, last_tile: int, epilogue: Rest,
) -> None:  # fmt: skip
    row_unit, row_parts, column_parts, slices, deepest = cuts[0], cuts[1], cuts[2], cuts[3], cuts[4]
    tabled, room = cuts[5], cuts[6]  # the most steps that a tile looks up, and floats in a block
    panels, strips = stack_floats(PANELS), stack_floats(STRIPS)
    a_steps, b_steps = stack_ints(DEEPEST), stack_ints(DEPTH)
    a_table, c_table = stack_ints(MOST_ROWS), stack_ints(MOST_ROWS)
    for item in range(lo, hi):
        first, breadth = share(columns, item % column_parts, column_parts, width)
        rest = item // column_parts
        top, tall = share(rows, rest % row_parts, row_parts, row_unit)
        batch, part = divmod(rest // row_parts, slices)
        front, reach = share(depth, part, slices, 1)
        layers = (reach + deepest - 1) // deepest
        most = max(1, room // (min(reach, tabled) + 1) // width) * width
        blocks = (breadth + most - 1) // most
        for job in range(passes * blocks * layers):
            turn, block = divmod(job // layers, blocks)
            j, n = share(breadth, block, blocks, width)
            k, deep = share(reach, job % layers, layers, LANES)
            j, k, adds = first + j, front + k, add or k > 0
            fill_offsets(a_depth, k, min(deep, tabled), a_steps)
            fill_offsets(b_depth, k, deep if packing else 1, b_steps)
            right = at(b, offset_of(b_batch, batch) + offset_of(b_pass, turn) + j * b_column)
            if packing:
                size = (deep | 1) * width  # an odd count of lines spreads them over the cache
                call(packing, (right, b_steps, deep, b_column, n, panels, width, size))
                right = panels
            else:
                right, size = at(right, b_steps[0]), b_column * width
            out = at(c, offset_of(c_batch, batch) + offset_of(c_pass, turn) + part * c_slice + j)
            term = address_of(at(bias, batch * columns + j)) if address_of(bias) and k == 0 else 0
            # The next block of a packed B is further down its panels, or in the following ones.
            is_last = job % layers == layers - 1
            ahead = 4 * (n // width * size - k * width if is_last else deep * width)
            pace = 4 * width // ((tall + height - 1) // height) + 1
            i, end = top, top + tall
            while i < end:
                m = end - i if end - i <= MOST_ROWS else ROWS
                left = at(a, offset_of(a_batch, batch))
                fill_offsets(a_rows, i, m, a_table)
                fill_offsets(c_rows, i, m, c_table)
                if pack_strips:
                    fill_offsets(a_depth, k, deep, a_steps)
                    call(pack_strips, (left, a_table, m, a_steps, deep, strips, height))
                    left = strips
                factors = (left, a_table, m, a_steps, deep, right, size)
                fetching = (ahead + (i - top) // height * deep * pace, pace)
                result = (out, c_table, n, term, adds)
                finishing = (epilogue, batch * columns + j)
                call(last_tile if is_last else tile, factors + result + fetching + finishing)
                i += m


class Overlap(NamedTuple):
    """For a result that several products, or several rows of one, add to."""

    right: Axis  # where each pass finds its right factor
    result: Axis  # and where it adds
    rows: int  # only rows that are in different runs of this many never meet
    columns: bool  # whether different columns can meet


def multiply(
    recipe: Recipe,
    a: Left,
    b: Right,
    c: Result,
    bias: Ref | None = None,
    accumulate: bool = False,
    overlap: Overlap | None = None,
) -> None:
    """`c = a @ b + bias` for each index of the batch. `bias` is (batch, columns)."""
    batch, rows, depth, columns = c.batch.size, a.rows.size, a.depth.size, b.columns
    if overlap is None and not accumulate and paired.suits(recipe, a, b):
        paired.multiply(recipe, a, b, c, bias)
        return
    tile: Tile | InnerTile
    if is_kept := overlap is None and rows in _KEEPING_ROWS and recipe.can_keep(b):
        tile = best_tile(columns).fetching()
        b = recipe.keep(packed_weight, b, tile)
    else:
        tile = _tile_for(a, b) if overlap is None else best_tile(columns)
    in_place = isinstance(tile, InnerTile)
    passes = overlap or Overlap(ONCE, ONCE, math.gcd(tile.rows, tile.low), False)
    right = batch * depth * max(columns, LANES) * passes.right.size
    work = max(rows, _PACKING) * right // PRODUCT_SPEEDUP  # for few rows, reading it takes longer
    # Cut by rows alone, an image stays in the same core's cache from layer to layer.
    by_rows = passes.columns or (is_kept and rows >= ROWS * THREADS)
    panels = 1 if by_rows else -(-columns // tile.width)
    is_transposed = a.rows.levels[-1][1] == 1 and rows > 1
    slices = 1 if overlap else _slices(c, depth, columns, is_transposed)
    target = recipe.scratch(slices, batch * rows * columns) if slices > 1 else c.start
    row_parts, column_parts = _divide(batch * slices, rows, passes.rows, panels, is_transposed)
    # Read in place, a transposed A evicts itself if its lines are a large power of two apart.
    reuse, evicts = -(-columns // tile.width) // column_parts, a.depth.levels[-1][1] % 256 == 0
    in_strips = (
        is_transposed and a.rows.levels[-1][0] >= 2 * LANES and reuse >= (4 if evicts else 10)
    )
    in_strips &= not is_kept  # whose layers are too deep for them
    strips = is_transposed and _pack_strips.address  # now, or another batch size might compile it
    deepest = DEEPEST if in_place or is_kept else DEPTH
    block = (DEEPEST, _KEPT_BLOCK + DEPTH) if is_kept else (DEPTH, PANELS)
    recipe.launch(
        _multiply,
        batch * slices * row_parts * column_parts,
        work,
        *(a.start, a.batch, a.rows, a.depth),
        *(b.start, b.batch, b.depth, b.column_stride if columns > 1 else 1, passes.right),
        *(target, c.batch, c.rows, passes.result, batch * rows * columns),
        *(bias, accumulate and slices == 1, rows, depth, columns, passes.right.size),
        (passes.rows, row_parts, column_parts, slices, deepest, *block),
        *(tile.rows, tile.width, 0 if b.is_packed or in_place else pack_panels.address),
        *(strips if in_strips else 0, tile if depth > deepest else None, tile),
    )
    if slices == 1 and overlap is None and not (accumulate or in_place):
        # Groups of a convolution lie side by side. For other batches it is not contiguous.
        elements = Axis(*c.rows.levels, *c.batch.levels, (columns, 1))
        recipe.offer_epilogue(c.start, elements, batch * columns)
    if slices > 1:
        recipe.sum(target, c.start.reshape(1, batch * rows * columns), accumulate)


def _tile_for(a: Left, b: Right) -> Tile | InnerTile:
    packing, inner, rows, depth = best_tile(b.columns), InnerTile(), a.rows.size, a.depth.size
    if b.is_packed or not (a.depth.is_contiguous and b.depth.is_contiguous) or depth < 8 * LANES:
        return packing
    # The choice goes by the batch size, and a new batch size should not wait for the compiler.
    _ = packing.address, inner.address, pack_panels.address
    packed = (rows + _PACKING) * depth * -(-b.columns // packing.width) * packing.width
    # Its rows come from the second cache, and its lanes have to be summed.
    unpacked = rows * 1.15 * (depth + 8 * LANES) * -(-b.columns // inner.width) * inner.width
    return inner if unpacked < packed else packing


def _slices(c: Result, depth: int, columns: int, is_transposed: bool) -> int:
    """A small result of long sums is made in slices of the depth, to be added up afterwards.

    No two threads then pack the same data, which counts most in a weight's gradient.
    """
    is_dense = Axis(*c.batch.levels, *c.rows.levels, (columns, 1)).is_contiguous
    least = max(DEPTH, c.rows.size, columns) * (2 if is_transposed and THREADS > 1 else 8)
    if not is_dense or c.batch.size >= 2 * THREADS or depth < least:
        return 1
    count = min(depth // DEPTH, 4 * THREADS)
    return count - count % THREADS if count > THREADS else count


def _divide(
    batch: int, rows: int, row_unit: int, panels: int, is_transposed: bool
) -> tuple[int, int]:
    """Into how many parts to cut the rows and the columns, for the soonest finish."""
    units = -(-rows // row_unit)

    def time(parts: tuple[int, int]) -> float:
        items = batch * math.prod(parts)
        fetching = 1.2 if is_transposed else 0.5  # a row, in panels multiplied by it
        each = (-(-units // parts[0]) * row_unit + _PACKING) * (-(-panels // parts[1]) + fetching)
        # Small items let a free thread make up for one that was held up.
        return each * (-(-items // THREADS) + 0.15 * (THREADS > 1))

    counts = range(1, 4 * THREADS + 1)
    options = [(r, c) for r in counts[:units] for c in counts[:panels] if r * c <= counts[-1]]
    return min(options, key=time)
