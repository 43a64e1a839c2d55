"""Matrix products over any layouts, which convolutions are too, and the operators that are one."""

import math
from typing import NamedTuple

from ...ops.dense import PRODUCT_SPEEDUP, BatchDot, Dot, FullyConnected
from .elementwise import sum_into
from .native.axis import Axis, fill_offsets, offset_of
from .native.compile import task
from .native.machine import LANES, THREADS
from .native.raw import Floats, Ints, address_of, at, call, stack_floats, stack_ints
from .native.tiles import TILES, Tile, transpose_square
from .native.vector import load, store
from .recipe import Recipe, Ref, implements

DEPTH = 256  # of one packed panel of B, which stays in the cache while all the rows go past
PANEL = DEPTH * TILES[0].width
ROWS = 96  # whose offsets are worked out at a time; a multiple of every tile's height
ONCE = Axis()


@task
def _multiply(
    lo: int, hi: int,
    a: Floats, a_batch: Ints, a_rows: Ints, a_depth: Ints,
    b: Floats, b_batch: Ints, b_depth: Ints, b_column: int, b_pass: Ints,
    c: Floats, c_batch: Ints, c_rows: Ints, c_pass: Ints, c_slice: int,
    bias: Floats, add: int, rows: int, depth: int, columns: int, passes: int,
    row_unit: int, row_parts: int, column_parts: int, slices: int,
    tile: int, height: int, width: int,
) -> None:  # fmt: skip
    panel, a_steps, b_steps = stack_floats(PANEL), stack_ints(DEPTH), stack_ints(DEPTH)
    a_table, c_table, square = stack_ints(ROWS), stack_ints(ROWS), stack_ints(DEPTH)
    for i in range(LANES):
        square[i], square[LANES + i] = i * b_column, i * width
    units, panels = (rows + row_unit - 1) // row_unit, (columns + width - 1) // width
    for item in range(lo, hi):
        column_part, rest = item % column_parts, item // column_parts
        row_part, rest = rest % row_parts, rest // row_parts
        part, batch = rest % slices, rest // slices
        top = units * row_part // row_parts * row_unit
        bottom = min(rows, units * (row_part + 1) // row_parts * row_unit)
        front, back = depth * part // slices, depth * (part + 1) // slices
        layers = (back - front + DEPTH - 1) // DEPTH
        first, last = (
            panels * column_part // column_parts,
            panels * (column_part + 1) // column_parts,
        )
        left = at(a, offset_of(a_batch, batch))
        for job in range(passes * (last - first) * layers):
            layer, rest = job % layers, job // layers
            j, turn = (first + rest % (last - first)) * width, rest // (last - first)
            k = front + (back - front) * layer // layers
            deep, n = front + (back - front) * (layer + 1) // layers - k, min(width, columns - j)
            fill_offsets(a_depth, k, deep, a_steps)
            fill_offsets(b_depth, k, deep, b_steps)
            right = at(b, offset_of(b_batch, batch) + offset_of(b_pass, turn) + j * b_column)
            if b_column == 1 or n < width:  # the loads beyond n give zeros
                for d in range(deep):
                    for x in range(0 if b_column == 1 else n // LANES * LANES, width, LANES):
                        value = load(right, b_steps[d] + x, n - x if b_column == 1 else 0)
                        store(panel, d * width + x, LANES, value)
            for x in range(0, 0 if b_column == 1 else n, LANES):
                for d in range(0, deep, LANES):
                    source, target = at(right, x * b_column + b_steps[d]), at(panel, d * width + x)
                    transpose_square(source, square, n - x, target, at(square, LANES), deep - d)
            out = at(c, offset_of(c_batch, batch) + offset_of(c_pass, turn) + part * c_slice + j)
            start = (
                address_of(bias) + 4 * (batch * columns + j) if address_of(bias) and k == 0 else 0
            )
            adding = add or layer > 0
            for block in range(top, bottom, ROWS):
                count = min(ROWS, bottom - block)
                fill_offsets(a_rows, block, count, a_table)
                fill_offsets(c_rows, block, count, c_table)
                for i in range(0, count, height):
                    reads, writes = at(a_table, i), at(c_table, i)
                    call(
                        tile,
                        (
                            left,
                            reads,
                            count - i,
                            a_steps,
                            deep,
                            panel,
                            width,
                            out,
                            writes,
                            n,
                            start,
                            adding,
                        ),
                    )


class Left(NamedTuple):
    """Read one element at a time, so its axes may be anything."""

    start: Ref
    rows: Axis
    depth: Axis
    batch: Axis = ONCE


class Right(NamedTuple):
    """Packed panel by panel. Either `column_stride` is 1 or `depth` is contiguous."""

    start: Ref
    depth: Axis
    columns: int
    column_stride: int
    batch: Axis = ONCE


class Result(NamedTuple):
    """Its columns are contiguous."""

    start: Ref
    rows: Axis
    batch: Axis = ONCE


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
    tile = best_tile(columns)
    passes = overlap or Overlap(ONCE, ONCE, tile.rows, False)
    work = batch * rows * depth * max(columns, LANES) * passes.right.size // PRODUCT_SPEEDUP
    panels = 1 if passes.columns else -(-columns // tile.width)
    row_parts, column_parts = _divide(batch, rows, passes.rows, panels)
    # A small result of long sums is made in slices of the depth, to be added up afterwards.
    slices, target = 1, c.start
    packed = Axis(*c.batch.levels, *c.rows.levels, (columns, 1)).is_contiguous
    if packed and not overlap and depth >= 8 * max(DEPTH, rows) and panels * batch < 2 * THREADS:
        slices, row_parts, column_parts = min(depth // DEPTH, 4 * THREADS), 1, 1
        target = recipe.scratch(slices, batch * rows * columns)
    recipe.launch(
        _multiply,
        batch * slices * row_parts * column_parts,
        work,
        *(a.start, a.batch, a.rows, a.depth),
        *(b.start, b.batch, b.depth, b.column_stride if columns > 1 else 1, passes.right),
        *(target, c.batch, c.rows, passes.result, batch * rows * columns),
        *(bias, accumulate and slices == 1, rows, depth, columns, passes.right.size),
        *(passes.rows, row_parts, column_parts, slices),
        *(tile.address, tile.rows, tile.width),
    )
    if slices > 1:
        sum_into(recipe, target, c.start.reshape(1, batch * rows * columns), accumulate)


def best_tile(columns: int) -> Tile:
    # A narrower tile wastes fewer lanes, but loads more for each multiplication.
    return min(TILES, key=lambda tile: -(-columns // tile.width) * (tile.vectors + 0.35))


def _divide(batch: int, rows: int, row_unit: int, panels: int) -> tuple[int, int]:
    """Into how many parts to cut the rows and the columns, for the soonest finish."""
    units = -(-rows // row_unit)

    def time(parts: tuple[int, int]) -> float:
        items = batch * math.prod(parts)
        # Packing a panel costs about as much as multiplying it by a dozen rows.
        each = (-(-units // parts[0]) * row_unit + 12) * -(-panels // parts[1])
        # Small items let a free thread make up for one that was held up.
        return each * (-(-items // THREADS) + 0.15 * (THREADS > 1))

    counts = range(1, 4 * THREADS + 1)
    options = [(r, c) for r in counts[:units] for c in counts[:panels] if r * c <= counts[-1]]
    return min(options, key=time)


def _matrices(
    recipe: Recipe,
    op: FullyConnected | Dot | BatchDot,
    refs: tuple[Ref, Ref, Ref],
    ta: bool,
    tb: bool,
    bias: Ref | None = None,
) -> None:
    a, b, c = refs
    batch, m, k, n = op.extents(recipe.task.inputs)
    left = Left(a, Axis((m, 1 if ta else k)), Axis((k, m if ta else 1)), Axis((batch, m * k)))
    right = Right(b, Axis((k, 1 if tb else n)), n, k if tb else 1, Axis((batch, k * n)))
    result = Result(c, Axis((m, n)), Axis((batch, m * n)))
    multiply(recipe, left, right, result, bias, recipe.accumulate)


@implements("dot", "batch_dot", accumulates=True)
def dot(recipe: Recipe, op: Dot | BatchDot, lhs: Ref, rhs: Ref, out: Ref) -> None:
    _matrices(recipe, op, (lhs, rhs, out), op.transpose_a, op.transpose_b)


@implements("FullyConnected", accumulates=True)
def fully_connected(recipe: Recipe, op: FullyConnected, data: Ref, weight: Ref, *rest: Ref) -> None:
    _matrices(recipe, op, (data, weight, rest[-1]), False, True, None if op.no_bias else rest[0])
