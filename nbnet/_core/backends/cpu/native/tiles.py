"""The two pieces that live in registers: a tile of a matrix product, and a transposed square."""

import functools
from collections.abc import Iterator
from typing import Any, NamedTuple

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from .compile import compiler
from .lanes import F32, I64, Lanes, first_lanes, load_masked, splat, vector_at
from .machine import LANES, REGISTERS
from .raw import emit_prefetch
from .vector import FLOATS, emit_load, emit_store

TILE_ARITY = 12
Sums = list[list[ir.Value]]  # a variable for each vector of each row


class Tile(NamedTuple):
    """The shape of the part of a product that is summed in registers."""

    rows: int
    vectors: int
    lanes: int = LANES
    fetches: bool = False  # for a `b` that comes from memory, and not from a cache

    @property
    def width(self) -> int:
        return self.vectors * self.lanes

    @property
    def address(self) -> int:
        """That of `tile(a, a_rows, m, a_steps, depth, b, panel, c, c_rows, n, bias, add)`.

        For i < m and j < n it sets, or adds to, `c[c_rows[i] + j]`: `bias[j]`, unless that is
        null, plus the sum over k < depth of `a[a_rows[i] + a_steps[k]] * b[k, j]`, where `b` is
        cut into panels of `width` columns, which start `panel` apart.
        The tables make one loop a product, a transposed product or a convolution.
        Rows of `c` may overlap when adding.

        One that `fetches` takes `ahead` and `pace` too. From `ahead` bytes after each panel's start
        it brings memory into the cache, `pace` bytes for each step of the depth.
        """
        return tile_address(self)

    def emit(self, builder: ir.IRBuilder, words: list[ir.Value]) -> None:
        _emit_tile(builder, self, words)


@functools.lru_cache(None, typed=True)
def tile_address(tile: Any) -> int:
    """Compile what `tile.emit` writes."""
    arity = TILE_ARITY + 2 * tile.fetches
    words, kind = ", ".join(f"word{i}" for i in range(arity)), type(tile)
    source = (
        f"from {__name__} import tile_intrinsic\n"
        f"from {kind.__module__} import {kind.__name__}\n"
        f"tile = tile_intrinsic({tile!r})\n"
        f"def entry({words}):\n"
        f"    tile(({words}))\n"
    )
    return compiler.address(source, arity)


def tiles_for(lanes: int, registers: int) -> list[Tile]:
    """Those that fit in the registers, the usual one first. x86 can address only so many rows."""
    widths = (4, 3, 2, 1) if registers >= 32 else (2, 3, 1)
    return [Tile(min(8, (registers - n - 1) // n), n, lanes) for n in widths]


TILES = tiles_for(LANES, REGISTERS)


def tile_intrinsic(tile: Any) -> Any:
    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> None:
        tile.emit(builder, cgutils.unpack_tuple(builder, values[0]))

    return intrinsic(lambda _, words: (types.void(words), lower))


def table_entry(builder: ir.IRBuilder, table: ir.Value, index: ir.Value) -> ir.Value:
    return builder.load(builder.gep(builder.inttoptr(table, I64.as_pointer()), [index]))


def _emit_tile(builder: ir.IRBuilder, tile: Tile, words: list[ir.Value]) -> None:
    """Whole tiles for as long as the rows last, and then one or two lower ones."""
    a, a_rows, m, a_steps, depth, b, panel, c, c_rows, n, bias, add, *fetching = words
    has_bias = builder.icmp_signed("!=", bias, I64(0))
    a, b, c, bias = (builder.inttoptr(word, F32.as_pointer()) for word in (a, b, c, bias))
    lanes, columns = tile.lanes, range(tile.vectors)

    entry = functools.partial(table_entry, builder)

    def vector(base: ir.Value, left: ir.Value, j: int) -> ir.Value:
        return vector_at(builder, base, builder.add(left, I64(j * lanes)), lanes)

    def mask(left: ir.Value, j: int) -> ir.Value:
        return first_lanes(builder, builder.sub(builder.sub(n, left), I64(j * lanes)), lanes)

    def deliver(sums: Sums, top: ir.Value, left: ir.Value, masked: bool, adding: bool) -> None:
        for i, row_sums in enumerate(sums):
            index = builder.add(top, I64(i))
            with builder.if_then(builder.icmp_signed("<", index, m), likely=True):
                row = builder.gep(c, [entry(c_rows, index)])
                for j, total in enumerate(row_sums):
                    value, place = builder.load(total), vector(row, left, j)
                    if adding and masked:
                        value = builder.fadd(value, load_masked(builder, place, mask(left, j)))
                    elif adding:
                        value = builder.fadd(value, builder.load(place, align=4))
                    count = builder.sub(n, builder.add(left, I64(j * lanes)))
                    emit_store(builder, place, I64(0), count if masked else I64(lanes), value)

    def multiply(part: Tile, top: ir.Value) -> None:
        # Rows that do not exist repeat the first, and are not stored.
        rows = [builder.add(top, I64(i)) for i in range(part.rows)]
        rows = [builder.select(builder.icmp_signed("<", row, m), row, top) for row in rows]
        starts = [builder.gep(a, [entry(a_rows, row)]) for row in rows]
        panels = builder.sdiv(builder.add(n, I64(tile.width - 1)), I64(tile.width))
        with cgutils.for_range(builder, panels) as across:
            left = builder.mul(across.index, I64(tile.width))
            sums = zero_sums(builder, *part[:3])
            with builder.if_then(has_bias):
                for j in columns:
                    start = load_masked(builder, vector(bias, left, j), mask(left, j))
                    for row_sums in sums:
                        builder.store(start, row_sums[j])
            right = builder.gep(b, [builder.mul(across.index, panel)])
            with cgutils.for_range(builder, depth) as loop:
                b_row = builder.gep(right, [builder.mul(loop.index, I64(tile.width))])
                if fetching:
                    ahead, pace = fetching
                    before = builder.mul(builder.sdiv(top, I64(tile.rows)), depth)
                    gone = builder.add(ahead, builder.mul(builder.add(before, loop.index), pace))
                    place = builder.add(builder.ptrtoint(right, I64), gone)
                    emit_prefetch(builder, builder.inttoptr(place, b.type), nearest=False)
                _add_products(builder, part, sums, starts, entry(a_steps, loop.index), b_row)
            is_narrow = builder.icmp_signed("<", builder.sub(n, left), I64(tile.width))
            for masked in _both_ways(builder, is_narrow):
                for adding in _both_ways(builder, builder.icmp_signed("!=", add, I64(0))):
                    deliver(sums, top, left, masked, adding)

    low = tile._replace(rows=min(4, tile.rows // 2 + 1))
    count = builder.sdiv(builder.add(m, I64(tile.rows - low.rows - 1)), I64(tile.rows))
    over = builder.sub(m, builder.mul(count, I64(tile.rows)))
    # Two low tiles may waste less than a whole one and a low one.
    is_few = builder.icmp_unsigned("<", builder.sub(over, I64(1)), I64(2 * low.rows - tile.rows))
    is_few = builder.and_(is_few, builder.icmp_signed(">", count, I64(0)))
    count = builder.sub(count, builder.zext(is_few, I64))
    with cgutils.for_range(builder, count) as loop:
        multiply(tile, builder.mul(loop.index, I64(tile.rows)))
    done = builder.mul(count, I64(tile.rows))
    with cgutils.for_range_slice(builder, done, m, I64(low.rows)) as (top, _):
        multiply(low, top)


def _both_ways(builder: ir.IRBuilder, condition: ir.Value) -> Iterator[bool]:
    """Gives True while the builder is in one branch, and then False while it is in the other."""
    with builder.if_else(condition) as branches:
        for holds, branch in zip((True, False), branches, strict=True):
            with branch:
                yield holds


DENSE_TILE = next(tile for tile in TILES if tile.vectors == 2)


@intrinsic
def dense_rows(
    _: Any, a: Any, row_step: Any, step: Any, m: Any, depth: Any, b: Any, c: Any, add: Any,
    ahead: Any,
) -> Any:  # fmt: skip
    """A product for short sums, where a tile's tables and masks would cost too much.

    `a` has any strides. The rows of `b` and `c` are as wide as DENSE_TILE and follow each other.
    If `m` is odd, one more row of `c` is overwritten. Meanwhile it brings a quarter as much as
    `b` holds into the cache, from `ahead` on.
    """

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> None:
        a, row_step, step, m, depth, b, c, add, ahead = values
        last, done = builder.sub(m, I64(1)), I64(0)
        even = builder.and_(builder.add(m, I64(1)), I64(-2))
        for height in range(DENSE_TILE.rows, 0, -2):
            count = builder.sdiv(builder.sub(even, done), I64(height))
            with cgutils.for_range(builder, count) as loop:
                top = builder.add(done, builder.mul(loop.index, I64(height)))
                rows = [builder.add(top, I64(i)) for i in range(height)]
                rows[-1] = builder.select(builder.icmp_signed("<", rows[-1], m), rows[-1], last)
                starts = [builder.gep(a, [builder.mul(row, row_step)]) for row in rows]
                out = builder.gep(c, [builder.mul(top, I64(DENSE_TILE.width))])
                _emit_dense_tile(builder, starts, step, depth, b, out, add, ahead)
            done = builder.add(done, builder.mul(count, I64(height)))

    return types.void(FLOATS, *[types.int64] * 4, FLOATS, FLOATS, types.int64, FLOATS), lower


def _emit_dense_tile(builder: ir.IRBuilder, starts: list[ir.Value], *words: ir.Value) -> None:
    step, depth, b, c, add, ahead = words
    tile = DENSE_TILE._replace(rows=len(starts))
    sums = zero_sums(builder, *tile[:3])
    with cgutils.for_range(builder, depth) as loop:
        b_row = builder.gep(b, [builder.mul(loop.index, I64(tile.width))])
        fetched = builder.gep(ahead, [builder.mul(loop.index, I64(tile.width // 4))])
        emit_prefetch(builder, fetched, nearest=False)
        _add_products(builder, tile, sums, starts, builder.mul(loop.index, step), b_row)
    flat = [total for row in sums for total in row]
    places = [vector_at(builder, c, I64(i * LANES), LANES) for i in range(len(flat))]
    with builder.if_then(builder.icmp_signed("!=", add, I64(0))):
        for total, place in zip(flat, places, strict=True):
            builder.store(builder.fadd(builder.load(total), builder.load(place, align=4)), total)
    for total, place in zip(flat, places, strict=True):
        builder.store(builder.load(total), place, align=4)


def zero_sums(builder: ir.IRBuilder, rows: int, vectors: int, lanes: int) -> Sums:
    zero = ir.VectorType(F32, lanes)(None)
    return [[cgutils.alloca_once_value(builder, zero) for _ in range(vectors)] for _ in range(rows)]


def _add_products(
    builder: ir.IRBuilder,
    tile: Tile,
    sums: Sums,
    row_starts: list[ir.Value],
    offset: ir.Value,
    b_row: ir.Value,
) -> None:
    """One step of depth: each row's element at `offset`, times a row of `b`."""
    places = (
        vector_at(builder, b_row, I64(j), tile.lanes) for j in range(0, tile.width, tile.lanes)
    )
    right = [Lanes(builder, builder.load(place, align=4)) for place in places]
    for start, row_sums in zip(row_starts, sums, strict=True):
        left = Lanes(
            builder, splat(builder, builder.load(builder.gep(start, [offset])), tile.lanes)
        )
        for factor, total in zip(right, row_sums, strict=True):
            builder.store(left.times_plus(factor, left.wrap(builder.load(total))).value, total)


def _transposed(rows: list[Lanes]) -> list[Lanes]:
    """Swap ever larger off-diagonal blocks."""
    size, block = len(rows), 1
    while block < size:
        low = [size + k - block if k & block else k for k in range(size)]
        high = [size + k if k & block else k + block for k in range(size)]
        rows = [
            rows[i - block].shuffle(row, high) if i & block else row.shuffle(rows[i + block], low)
            for i, row in enumerate(rows)
        ]
        block *= 2
    return rows


@intrinsic
def transpose_square(
    _: Any, source: Any, source_rows: Any, height: Any, target: Any, target_rows: Any, width: Any
) -> Any:
    """`target[target_rows[j] + i] = source[source_rows[i] + j]`, for up to LANES of each."""

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> None:
        source, source_rows, height, target, target_rows, width = values

        def move(height: ir.Value, width: ir.Value) -> None:
            rows = []
            for i in range(LANES):
                row = builder.select(builder.icmp_signed("<", I64(i), height), I64(i), I64(0))
                offset = builder.load(builder.gep(source_rows, [row]))
                rows.append(Lanes(builder, emit_load(builder, source, offset, width)))
            for j, column in enumerate(_transposed(rows)):
                with builder.if_then(builder.icmp_signed("<", I64(j), width)):
                    offset = builder.load(builder.gep(target_rows, [I64(j)]))
                    emit_store(builder, target, offset, height, column.value)

        full = builder.and_(*(builder.icmp_signed(">=", n, I64(LANES)) for n in (height, width)))
        with builder.if_else(full) as (whole, edge):
            with whole:
                move(I64(LANES), I64(LANES))
            with edge:
                move(height, width)

    side = (FLOATS, types.CPointer(types.int64), types.int64)
    return types.void(*side, *side), lower
