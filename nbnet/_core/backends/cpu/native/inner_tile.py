"""A tile for factors that both run along the depth, so that neither has to be packed.

Its lanes go along the depth and are summed at the end. That beats packing when there are few rows
to share the cost of it, as in a Dense layer on a small batch.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from .code import Code, Numbers, Word
from .jit import Routine
from .lanes import Lanes
from .tiles import zero_sums


@dataclass(frozen=True)
class InnerTile(Routine):
    """Its sums and three factors fill 15 registers."""

    rows, low, width = 3, 3, 4

    def emit(
        self, code: Code, a: Word, a_rows: Word, m: Word, a_steps: Word, depth: Word,
        b: Word, panel: Word, c: Word, c_rows: Word, n: Word, bias: Word, add: Word,
    ) -> None:  # fmt: skip
        """As `Tile.emit`, but `b` is read in place, with its columns `panel / width` apart."""
        first, stride = a.numbers() + a_steps[0], panel // self.width
        for left in code.range(0, n, self.width):
            count, done = code.least(n - left, self.width), code.word(0)
            # The last column stands in for those that do not exist.
            numbers = [code.least(left + j, n - 1) for j in range(self.width)]
            columns = [b.numbers() + number * stride for number in numbers]
            term = (bias.numbers() + left).load(code.choose(bias != 0, count, 0))
            for height in self.rows, 1:
                end = m - (m - done) % height
                for top in code.range(done, end, height):
                    starts = [first + a_rows[top + i] for i in range(height)]
                    # Each tile fetches another of the next columns.
                    ahead = columns[0] + ((top & (self.width - 1)) + self.width) * stride
                    for i, total in enumerate(_products(code, starts, columns, ahead, depth)):
                        place = c.numbers() + c_rows[top + i] + left
                        value = total + term + place.load(code.choose(add != 0, count, 0))
                        place.store(value.shuffle(value, [*range(self.width)]), count)
                done = end


def _products(
    code: Code, rows: Sequence[Numbers], columns: Sequence[Numbers], ahead: Numbers, depth: Word
) -> list[Lanes]:
    """For each row, its products with the columns, in the first lanes of a vector."""
    sums = zero_sums(code, len(rows), len(columns))
    for k, count in code.vectors(0, depth):
        (ahead + k).prefetch()
        for half in 0, 2:
            rights = [(column + k).load(count) for column in columns[half : half + 2]]
            for row, totals in zip(rows, sums, strict=True):
                left = (row + k).load(count)
                for right, total in zip(rights, totals[half:], strict=False):
                    total.now = left.times_plus(right, total.now)
            # No instruction. It has the rows read again, or LLVM would keep a sum in memory.
            code.builder.fence("seq_cst", "singlethread")
    return [_sums_of(*(each.now for each in row)) for row in sums]


def _sums_of(a: Lanes, b: Lanes, c: Lanes, d: Lanes) -> Lanes:
    """The sums of four vectors, in the first four lanes."""
    lanes = width = a.width
    evens = [i // 4 * 4 + i % 2 * 2 + i // 2 % 2 * lanes for i in range(lanes)]

    def halved(x: Lanes, y: Lanes) -> Lanes:
        """In each four lanes: the two pairs of `x`, and then the two pairs of `y`."""
        return x.shuffle(y, evens) + x.shuffle(y, [i + 1 for i in evens])

    total = halved(halved(a, b), halved(c, d))
    while (width := width // 2) >= 4:
        total += total.shuffle(total, [i ^ width for i in range(lanes)])
    return total
