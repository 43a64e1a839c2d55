"""A tile for factors that both run along the depth, so that neither has to be packed.

Its lanes go along the depth and are summed at the end. That beats packing when there are few rows
to share the cost of it, as in a Dense layer on a small batch.
"""

from dataclasses import dataclass

from llvmlite import ir
from numba.core import cgutils

from .lanes import F32, I64, Lanes, first_lanes, load_masked, vector_at
from .machine import LANES
from .raw import emit_prefetch
from .tiles import table_entry, tile_address, zero_sums
from .vector import emit_store


@dataclass(frozen=True)
class InnerTile:
    """Its sums and factors fill 16 registers."""

    lanes: int = LANES
    rows, width, fetches = 3, 4, False

    @property
    def address(self) -> int:
        """As `Tile.address`, but `b` is read in place, with its columns `panel / width` apart."""
        return tile_address(self)

    def emit(self, builder: ir.IRBuilder, words: list[ir.Value]) -> None:
        a, a_rows, m, a_steps, depth, b, panel, c, c_rows, n, bias, add = words
        has_bias, adds = (builder.icmp_signed("!=", word, I64(0)) for word in (bias, add))
        a, b, c, bias = (builder.inttoptr(word, F32.as_pointer()) for word in (a, b, c, bias))
        a = builder.gep(a, [table_entry(builder, a_steps, I64(0))])
        stride, lanes = builder.sdiv(panel, I64(self.width)), self.lanes

        def partly(base: ir.Value, index: ir.Value, count: ir.Value) -> Lanes:
            mask = first_lanes(builder, count, lanes)
            return Lanes(
                builder, load_masked(builder, vector_at(builder, base, index, lanes), mask)
            )

        with cgutils.for_range_slice(builder, I64(0), n, I64(self.width)) as (left, _):
            count = _least(builder, builder.sub(n, left), I64(self.width))
            last = builder.sub(n, I64(1))  # which stands in for columns that do not exist
            columns = [
                builder.gep(
                    b, [builder.mul(_least(builder, builder.add(left, I64(j)), last), stride)]
                )
                for j in range(self.width)
            ]
            term, done = partly(bias, left, builder.select(has_bias, count, I64(0))), I64(0)
            for height in self.rows, 1:
                end = builder.sub(m, builder.srem(builder.sub(m, done), I64(height)))
                with cgutils.for_range_slice(builder, done, end, I64(height)) as (top, _):
                    rows = [builder.add(top, I64(i)) for i in range(height)]
                    starts = [builder.gep(a, [table_entry(builder, a_rows, i)]) for i in rows]
                    # Each tile fetches another of the next columns.
                    turn = builder.add(builder.and_(top, I64(self.width - 1)), I64(self.width))
                    ahead = builder.gep(columns[0], [builder.mul(turn, stride)])
                    totals = self._products(builder, starts, columns, ahead, depth)
                    for row, total in zip(rows, totals, strict=True):
                        place = builder.add(table_entry(builder, c_rows, row), left)
                        before = partly(c, place, builder.select(adds, count, I64(0)))
                        value = (total + term + before).shuffle(total, [*range(self.width)])
                        emit_store(builder, c, place, count, value.value)
                done = end

    def _products(
        self,
        builder: ir.IRBuilder,
        rows: list[ir.Value],
        columns: list[ir.Value],
        ahead: ir.Value,
        depth: ir.Value,
    ) -> list[Lanes]:
        """For each row, its products with the columns, in the first lanes of a vector."""
        sums = zero_sums(builder, len(rows), len(columns), self.lanes)

        def add_products(k: ir.Value, mask: ir.Value | None) -> None:
            def read(start: ir.Value) -> Lanes:
                place = vector_at(builder, start, k, self.lanes)
                if mask is None:
                    return Lanes(builder, builder.load(place, align=4))
                return Lanes(builder, load_masked(builder, place, mask))

            lefts = list(map(read, rows))
            for j, right in enumerate(map(read, columns)):
                for left, totals in zip(lefts, sums, strict=True):
                    total = left.times_plus(right, left.wrap(builder.load(totals[j])))
                    builder.store(total.value, totals[j])

        whole = builder.and_(depth, I64(-self.lanes))
        with cgutils.for_range_slice(builder, I64(0), whole, I64(self.lanes)) as (k, _):
            emit_prefetch(builder, builder.gep(ahead, [k]))
            add_products(k, None)
        with builder.if_then(builder.icmp_signed("<", whole, depth)):
            add_products(whole, first_lanes(builder, builder.sub(depth, whole), self.lanes))
        return [_sums_of(*(Lanes(builder, builder.load(each)) for each in row)) for row in sums]


def _least(builder: ir.IRBuilder, a: ir.Value, b: ir.Value) -> ir.Value:
    return builder.select(builder.icmp_signed("<", a, b), a, b)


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
