"""The part of a matrix product that lives in registers."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from llvmlite import ir

from .code import Code, Numbers, Variable, Word
from .formulas import Epilogue, Finisher, Piece
from .jit import Routine
from .lanes import I1, Lanes
from .machine import LANES, REGISTERS
from .vector import generated

Sums = list[list[Variable]]  # for each vector of each row
Totals = list[list[Lanes]]
Counts = Sequence[Word | None]  # the lanes of each vector of a row, where it is not whole


class Stream(NamedTuple):
    """Memory that is wanted later: its address, and the bytes for each step of the depth."""

    start: Word
    pace: Word

    def fetch(self, step: Word) -> None:
        (self.start + step * self.pace).numbers().prefetch(nearest=False)


class Factors(NamedTuple):
    """Those of one tile."""

    starts: Sequence[Numbers]  # of the left one's rows
    steps: Word
    depth: Word
    right: Numbers  # a panel
    coming: Stream


@dataclass(frozen=True)
class Tile(Routine):
    """A product that is summed `rows` rows and `vectors` vectors at a time."""

    rows: int
    vectors: int
    fetches: bool = False  # for a `b` that comes from memory, and not from a cache
    epilogue: Epilogue | None = None

    @property
    def width(self) -> int:
        return self.vectors * self.lanes

    @property
    def low(self) -> int:
        """The height of the tile for the rows that are left over."""
        return min(4, self.rows // 2 + 1)

    def fetching(self) -> "Tile":
        """One that `fetches`, unless its rows leave no register for that."""
        return replace(self, fetches=self.rows <= 6)

    def emit(
        self, code: Code, a: Word, a_rows: Word, m: Word, a_steps: Word, depth: Word,
        b: Word, panel: Word, c: Word, c_rows: Word, n: Word, bias: Word, add: Word,
        ahead: Word, pace: Word, table: Word, column: Word,
    ) -> None:  # fmt: skip
        """For i < m and j < n, set or add to `c[c_rows[i] + j]`.

        The value is `bias[j]`, unless that is null, plus the sum over k < depth of
        `a[a_rows[i] + a_steps[k]] * b[k, j]`, where `b` is cut into panels of `width` columns,
        which start `panel` apart. The tables make one loop a product, a transposed product or a
        convolution. Rows of `c` may overlap when adding.

        If it `fetches`, it brings memory into the cache from `ahead` bytes after each panel's
        start, `pace` bytes for each step of the depth. An epilogue has its `table`, and `c` starts
        in that `column` of the layer's result.
        """
        finisher = Finisher(code, self.epilogue, table)
        offsets = range(0, self.width, self.lanes)
        panels = (n + (self.width - 1)) // self.width

        def multiply(height: int, top: Word) -> None:
            # Rows that do not exist repeat the first, and are not stored.
            rows = [code.choose(top + i < m, top + i, top) for i in range(height)]
            starts = [a.numbers() + a_rows[row] for row in rows]
            for number in code.range(0, panels):
                left, right = number * self.width, b.numbers() + number * panel
                terms = [Variable(code.fill(0)) for _ in offsets]
                with code.when(bias != 0):
                    for counts in edges(left):
                        for j, count, term in zip(offsets, counts, terms, strict=True):
                            term.now = (bias.numbers() + left + j).load(count)
                coming = Stream(right.address + ahead + top // self.rows * depth * pace, pace)
                factors = Factors(starts, a_steps, depth, right, coming)
                totals = self.totals(code, factors, [term.now for term in terms])
                (finish if self.epilogue else deliver)(totals, top, left)

        def edges(left: Word) -> Iterator[Counts]:
            """The counts of a whole panel's vectors, and of a narrower one's."""
            for is_whole in code.both_ways(n - left >= self.width, likely=True):
                yield [None if is_whole else n - left - j for j in offsets]

        def pieces(
            row: Sequence[Lanes], number: Word, left: Word, counts: Counts, adds: ir.Value
        ) -> list[Piece]:
            start, values = c.numbers() + c_rows[number] + left, [*map(Variable, row)]
            with code.when(adds):
                for j, count, value in zip(offsets, counts, values, strict=True):
                    value.now += (start + j).load(count)
            found = zip(offsets, counts, values, strict=True)
            return [
                Piece(value.now, start + j, column + left + j, count) for j, count, value in found
            ]

        def deliver(totals: Totals, top: Word, left: Word) -> None:
            for counts in edges(left):
                for adds in code.both_ways(add != 0):
                    for i, row in code.first_rows(totals, m - top):
                        finisher.store(pieces(row, top + i, left, counts, I1(adds)))

        def finish(totals: Totals, top: Word, left: Word) -> None:
            """Only a whole tile gets a formula for each of its vectors."""
            is_inside = code.builder.and_(n - left >= self.width, m - top >= len(totals))
            for is_whole in code.both_ways(is_inside, likely=True):
                counts = [None if is_whole else n - left - j for j in offsets]
                if is_whole:
                    rows = (
                        pieces(x, top + i, left, counts, add != 0) for i, x in enumerate(totals)
                    )
                    finisher.store([*itertools.chain(*rows)])
                else:
                    for i, row in code.first_rows(totals, m - top, in_a_loop=True):
                        finisher.store(pieces(row, top + i, left, counts, add != 0))

        for height, top in self._strips(code, m):
            multiply(height, top)

    def totals(self, code: Code, factors: Factors, terms: Sequence[Lanes]) -> Totals:
        """One tile's sums of products, with a term for each vector of a row."""
        starts, steps, depth, right, coming = factors
        sums = [[*map(Variable, terms)] for _ in starts]
        for k in code.range(0, depth):
            if self.fetches:
                coming.fetch(k)
            add_products(sums, [x + steps[k] for x in starts], right + k * self.width)
        return [[each.now for each in row] for row in sums]

    def _strips(self, code: Code, m: Word) -> Iterator[tuple[int, Word]]:
        """Heights and tops: whole tiles while the rows last, and then one or two lower ones."""
        low = self.low
        count = (m + (self.rows - low - 1)) // self.rows
        over = m - count * self.rows
        # Two low tiles may waste less than a whole one and a low one.
        is_few = code.builder.and_(code.least(over, count) > 0, over <= 2 * low - self.rows)
        done = code.choose(is_few, count - 1, count) * self.rows
        for top in code.range(0, done if low < self.rows else m, self.rows):
            yield self.rows, top
        for top in code.range(done, m, low) if low < self.rows else ():
            yield low, top


def tiles_for(lanes: int, registers: int) -> list[Tile]:
    """Those that fit in the registers, the usual one first. x86 can address only so many rows."""
    widths = (4, 3, 2, 1) if registers >= 32 else (2, 3, 1)
    return [Tile(min(8, (registers - n - 1) // n), n, lanes=lanes) for n in widths]


TILES = tiles_for(LANES, REGISTERS)
DENSE_TILE = next(tile for tile in TILES if tile.vectors == 2)


def zero_sums(code: Code, rows: int, vectors: int) -> Sums:
    return [[Variable(code.fill(0)) for _ in range(vectors)] for _ in range(rows)]


def add_products(sums: Sums, lefts: Sequence[Numbers], b_row: Numbers) -> None:
    """One step of depth: an element of each row, times a row of `b`."""
    rights = [(b_row + j * b_row.code.lanes).load() for j in range(len(sums[0]))]
    for place, totals in zip(lefts, sums, strict=True):
        left = place.repeated()
        for right, total in zip(rights, totals, strict=True):
            total.now = left.times_plus(right, total.now)


@generated
def dense_rows(
    code: Code, a: Numbers, row_step: Word, step: Word, m: Word, depth: Word, b: Numbers,
    c: Numbers, add: Word, ahead: Numbers, pace: Word,
) -> None:  # fmt: skip
    """A product for short sums, where a tile's tables and masks would cost too much.

    `a` has any strides. The rows of `b` and `c` are as wide as DENSE_TILE and follow each other.
    If `m` is odd, one more row of `c` is overwritten. Meanwhile it brings `pace` floats for each
    step of the depth into the cache, from `ahead` on.
    """
    width, even, done = DENSE_TILE.width, (m + 1) & -2, code.word(0)
    fetched, pace = Variable(ahead.address), (pace * 4 - 1) // ((m - 1) // DENSE_TILE.rows + 1) + 1
    for height in range(DENSE_TILE.rows, 0, -2):
        end = even - (even - done) % height
        for top in code.range(done, end, height):
            rows = [*(top + i for i in range(height - 1)), code.least(top + (height - 1), m - 1)]
            starts, sums = [a + row * row_step for row in rows], zero_sums(code, height, 2)
            for k in code.range(0, depth):
                fetched.now.numbers().prefetch(nearest=False)
                fetched.now += pace
                add_products(sums, [each + k * step for each in starts], b + k * width)
            totals = [total for row in sums for total in row]
            places = [c + top * width + i * LANES for i in range(len(totals))]
            with code.when(add != 0):
                for total, place in zip(totals, places, strict=True):
                    total.now += place.load()
            for total, place in zip(totals, places, strict=True):
                place.store(total.now)
        done = end
