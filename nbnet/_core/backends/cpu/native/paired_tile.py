"""A tile that trades a quarter of its multiplications for additions (Winograd, 1968).

    a0 b0 + a1 b1 = (a0 + b1) (a1 + b0) - a0 a1 - b0 b1

The last two products belong to one row and to one column, and are summed beforehand. The tile's
two vectors take turns at this, since its registers and loads allow no more. Every second turn
subtracts where this adds, so that the sums stay small even if all values are positive.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from llvmlite import ir

from .code import Code, Numbers, Variable, Word
from .lanes import Lanes
from .machine import HAS_ADDERS, LANES, REGISTERS
from .tiles import Factors, Sums, Tile, Totals, add_products
from .vector import generated

PERIOD = 8  # steps of the depth: each vector's turn to add, and then each one's to subtract
# A row and a column are scaled to values of about 1. Their own products come with the sign that
# cancels them, for each of the tile's vectors.
ROW_PRODUCTS, ROW_SCALE = -3, -1  # floats before a row
COLUMN_SCALES, COLUMN_PRODUCTS, IS_PAIRED, HEADER = 0, 2, 4, 6  # vectors at the start of a panel


@dataclass(frozen=True)
class PairedTile(Tile):
    """Its rows are contiguous, and in the place of their steps comes whether to pair them."""

    is_cramped: bool = False  # it has AVX2's registers

    @property
    def low(self) -> int:
        return self.rows  # a lower one would only wait for its sums

    def totals(self, code: Code, factors: Factors, terms: Sequence[Lanes]) -> Totals:
        starts, pairs_rows, depth, header, coming = factors
        right = header + HEADER * self.lanes
        sums = [[Variable(code.fill(0)) for _ in terms] for _ in starts]
        pairs_panel = (header + IS_PAIRED * self.lanes).address[0] != 0
        for is_paired in code.both_ways(code.builder.and_(pairs_rows != 0, pairs_panel)):
            if is_paired:
                for j, totals in enumerate(zip(*sums, strict=True)):
                    of_columns = (header + (COLUMN_PRODUCTS + j) * self.lanes).load()
                    for start, total in zip(starts, totals, strict=True):
                        total.now = (start + (ROW_PRODUCTS + j)).repeated() + of_columns
                for k in code.range(0, depth, PERIOD):
                    coming.fetch(k)
                    for turn in range(PERIOD // 2):
                        lefts = [start + (k + 2 * turn) for start in starts]
                        self._add_pair(sums, lefts, right + (k + 2 * turn) * self.width, turn)
            else:
                for k in code.range(0, depth):
                    coming.fetch(k)
                    add_products(sums, [start + k for start in starts], right + k * self.width)
        scales = [(header + (COLUMN_SCALES + j) * self.lanes).load() for j in range(2)]
        return [
            [
                (total.now * scale).times_plus((start + ROW_SCALE).repeated(), term)
                for total, scale, term in zip(row, scales, terms, strict=True)
            ]
            for start, row in zip(starts, sums, strict=True)
        ]

    def _add_pair(self, sums: Sums, lefts: Sequence[Numbers], right: Numbers, turn: int) -> None:
        subtracts, own = divmod(turn, 2)
        b0, c0, b1, c1 = ((right + (i ^ own) * self.lanes).load() for i in range(4))
        step = _step_in_place if self.is_cramped else _step
        for place, row in zip(lefts, sums, strict=True):
            paired, plain, a = row[own], row[1 - own], (place.repeated(), (place + 1).repeated())
            paired.now, plain.now = step((paired.now, plain.now, *a, b0, b1, c0, c1), subtracts)


def _step(vectors: Sequence[Lanes], subtracts: int) -> Sequence[Lanes]:
    paired, plain, a0, a1, b0, b1, c0, c1 = vectors
    first, second = (b1 - a0, a1 - b0) if subtracts else (a0 + b1, a1 + b0)
    return first.times_plus(second, paired), a1.times_plus(c1, a0.times_plus(c0, plain))


def _step_in_place(vectors: Sequence[Lanes], subtracts: int) -> Sequence[Lanes]:
    """`_step` in assembly. It takes every register, and LLVM would put sums in memory."""
    paired, plain, a0, a1, b0, b1, c0, c1 = (f"${n}" for n in (0, 1, 2, 3, 8, 9, 10, 11))
    either, model = "vsubps" if subtracts else "vaddps", vectors[0]
    lines = (
        f"vfmadd231ps {a0}, {c0}, {plain}",
        f"vfmadd231ps {a1}, {c1}, {plain}",
        f"{either} {a0}, {b1}, {a0}",
        f"{either} {b0}, {a1}, {a1}",
        f"vfmadd231ps {a0}, {a1}, {paired}",
    )
    kind = ir.FunctionType(ir.LiteralStructType([model.value.type] * 4), [model.value.type] * 8)
    registers, values = "=x,=x,=x,=x,0,1,2,3,x,x,x,x", [each.value for each in vectors]
    changed = model.builder.asm(kind, "\n".join(lines), registers, values, side_effect=True)
    return [model.wrap(model.builder.extract_value(changed, i)) for i in range(2)]


PAIRED_TILE = PairedTile(
    min(8, (REGISTERS - 6) // 2), 2, is_cramped=HAS_ADDERS and (LANES, REGISTERS) == (8, 16)
)


@generated
def scale_for(code: Code, mean_square: Lanes) -> Lanes:
    """The power of two that is nearest to the root, within limits that leave room for products."""
    root = (mean_square * 2).call("sqrt").call("minnum", 2.0**60).call("maxnum", 2.0**-60)
    return root.from_bits(code.builder.and_(root.bits(), root.integers(0xFF << 23)))


@generated
def measure_row(
    code: Code, row: Numbers, depth: Word, strengths: Numbers, ahead: Numbers, sums: Numbers
) -> None:
    """Sum its squares, those times `strengths`, and its pairs' products, each into two vectors."""
    squares, overlap, products = ([Variable(code.fill(0)) for _ in range(2)] for _ in range(3))
    for k, count in code.vectors(0, depth, 2):
        (ahead + k).prefetch()
        values, weights = ((each + k).load(count).split(LANES) for each in (row, strengths))
        for i, (x, strength) in enumerate(zip(values, weights, strict=True)):
            partners = x.shuffle(x, [lane ^ 1 for lane in range(LANES)])
            squares[i].now += x * x
            overlap[i].now = (x * x).times_plus(strength, overlap[i].now)
            products[i].now = x.times_plus(partners, products[i].now)
    for i, total in enumerate(squares + overlap + products):
        (sums + i * LANES).store(total.now)
