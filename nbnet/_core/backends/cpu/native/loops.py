"""The tasks that map and reduce a Formula.

Their words are a header, then an address and three strides for each array, then the scalars. The
strides are for three outer levels of loops, around the innermost axis.
"""

import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from llvmlite import ir
from numba.core import cgutils

from ....primitives.scalar.formula import Formula
from . import functions
from .code import Code, Numbers, Variable, Whole, Word
from .formulas import evaluate, vectors_together
from .jit import Routine
from .lanes import F32, Lanes

STRIPE = 512  # columns of a reduction that are one item
_RUN = 256  # vectors that are summed in float32, before going into a float64 total
_BAND = 32  # rows of a stripe, which stay in the cache
_COMBINERS: dict[str, tuple[float, Callable[[Lanes, Lanes], Lanes]]] = {
    "sum": (0.0, operator.add),
    "max": (-math.inf, functions.maximum),
    "min": (math.inf, functions.minimum),
}


class _Header(NamedTuple):
    size1: Word
    size2: Word
    length: Word  # of the innermost axis
    pieces: Word  # into which that is cut, or else what is reduced
    piece: Word  # how far those are apart
    add: Word


class _Operand(NamedTuple):
    start: Numbers
    strides: Sequence[Word]

    def row(self, *indices: Whole) -> Numbers:
        place = self.start
        for stride, index in zip(self.strides, indices, strict=False):
            place += stride * index
        return place


@dataclass(frozen=True)
class _Loop(Routine):
    formula: Formula
    types: tuple[str, ...]  # in which the inputs and the results are stored
    steps: tuple[int, ...]  # 1 for an input that moves along the innermost axis, and else 0
    scalars: int

    def _unpack(self, block: Word) -> tuple[_Header, list[_Operand], list[_Operand], list[Lanes]]:
        words = (block[i] for i in range(6 + 4 * len(self.types) + self.scalars))
        header = _Header(*(next(words) for _ in _Header._fields))
        arrays = [
            _Operand(next(words).numbers(kind), [next(words) for _ in range(3)])
            for kind in self.types
        ]
        inputs, outputs = arrays[: len(self.steps)], arrays[len(self.steps) :]
        return header, inputs, outputs, [each.scalar() for each in words]

    def _along(
        self, code: Code, rows: Sequence[Numbers], scalars: Sequence[Lanes]
    ) -> Callable[[Word, Word | None], list[Lanes]]:
        """The results at each place along one row of the inputs."""
        same = {n: rows[n].repeated() for n in self.formula.uses("input") if not self.steps[n]}

        def results(lane: Word, count: Word | None) -> list[Lanes]:
            def read(n: int) -> Lanes:
                return same[n] if n in same else (rows[n] + lane).load(count)

            return evaluate(code, self.formula, read, scalars)

        return results


@dataclass(frozen=True)
class Map(_Loop):
    """An item is a piece of the innermost axis, at one index of the outer levels."""

    def emit(self, code: Code, block: Word, lo: Word, hi: Word) -> None:
        (size1, size2, length, pieces, piece, add), inputs, outputs, scalars = self._unpack(block)
        row = lo // pieces
        firsts = row // size2 // size1, row // size2 % size1, row % size2, lo % pieces
        counters = [Variable(each) for each in firsts]
        for _ in code.range(lo, hi):
            *indices, part = (each.now for each in counters)
            results = self._along(code, [each.row(*indices) for each in inputs], scalars)
            targets = [each.row(*indices) for each in outputs]
            start, end = part * piece, code.least(length, (part + 1) * piece)
            for lane, count in code.vectors(start, end, vectors_together(self.formula)):
                for target, result in zip(targets, results(lane, count), strict=True):
                    total = Variable(result)
                    with code.when(add != 0):
                        total.now += (target + lane).load(count)
                    (target + lane).store(total.now, count)
            _count_on(code, counters, [size1, size2, pieces])


def _count_on(code: Code, counters: Sequence[Variable], sizes: Sequence[Word]) -> None:
    """As an odometer does, since dividing would cost more than a short row."""
    counters[-1].now += 1
    if sizes:
        with code.when(counters[-1].now == sizes[-1]):
            counters[-1].now = 0
            _count_on(code, counters[:-1], sizes[:-1])


@dataclass(frozen=True)
class RowReduction(_Loop):
    """Levels 0 and 1 are kept, and level 2 and the innermost axis are reduced.

    Each piece is a share of one of those two, and has its own place in the outputs.
    """

    how: str

    def emit(self, code: Code, block: Word, lo: Word, hi: Word) -> None:
        (size1, size2, length, pieces, piece, add), inputs, outputs, scalars = self._unpack(block)
        neutral, combine = _COMBINERS[self.how]
        for item in code.range(lo, hi):
            part, i1, i0 = item % pieces, item // pieces % size1, item // pieces // size1
            by_rows = size2 >= pieces
            cut = code.choose(by_rows, size2, length)
            front, back = cut * part // pieces, cut * (part + 1) // pieces
            start, end = code.choose(by_rows, 0, front), code.choose(by_rows, length, back)
            totals, pending = [_Total(code, self.how) for _ in outputs], Variable(code.word(0))
            for i2 in code.range(code.choose(by_rows, front, 0), code.choose(by_rows, back, size2)):
                results = self._along(code, [each.row(i0, i1, i2) for each in inputs], scalars)
                for left in code.range(start, end, _RUN * code.lanes):
                    right = code.least(end, left + _RUN * code.lanes)
                    for lane, count in code.vectors(left, right):
                        for total, x in zip(totals, results(lane, count), strict=True):
                            x = x if count is None else x.choose(code.first(count), x, neutral)
                            total.run.now = combine(total.run.now, x)
                    pending.now += right - left + code.lanes
                    with code.when(pending.now >= _RUN * code.lanes):
                        pending.now = 0
                        for total in totals:
                            total.flush()
            for total, output in zip(totals, outputs, strict=True):
                total.deliver((output.row(i0, i1) + part * piece).pointer, add != 0)


class _Total:
    """A vector that is being combined. A sum moves from there into a float64 now and then."""

    def __init__(self, code: Code, how: str) -> None:
        self.code, self.how = code, how
        self.run = Variable(code.fill(_COMBINERS[how][0]))
        self._wide = cgutils.alloca_once_value(code.builder, ir.DoubleType()(0))

    def _widened(self) -> ir.Value:
        builder, number = self.code.builder, self.run.now.across(_COMBINERS[self.how][1])
        number = builder.fpext(number, ir.DoubleType())
        return builder.fadd(builder.load(self._wide), number) if self.how == "sum" else number

    def flush(self) -> None:
        if self.how == "sum":
            self.code.builder.store(self._widened(), self._wide)
            self.run.now = self.code.fill(0)

    def deliver(self, place: ir.Value, adds: ir.Value) -> None:
        builder, total = self.code.builder, self._widened()
        added = builder.fadd(total, builder.fpext(builder.load(place), ir.DoubleType()))
        builder.store(builder.fptrunc(builder.select(adds, added, total), F32), place)


@dataclass(frozen=True)
class ColumnReduction(_Loop):
    """Level 2 is reduced, in pieces. Level 0 is kept, and so is the innermost axis, in stripes."""

    how: str

    def emit(self, code: Code, block: Word, lo: Word, hi: Word) -> None:
        (stripes, size2, length, pieces, piece, add), inputs, outputs, scalars = self._unpack(block)
        neutral, combine = _COMBINERS[self.how]
        for item in code.range(lo, hi):
            part, i0 = item % pieces, item // pieces // stripes
            left = item // pieces % stripes * STRIPE
            front, back = size2 * part // pieces, size2 * (part + 1) // pieces
            for top in code.range(front, back, _BAND):
                for lane, count in code.vectors(left, code.least(length, left + STRIPE)):
                    runs = [Variable(code.fill(neutral)) for _ in outputs]
                    for i2 in code.range(top, code.least(back, top + _BAND)):
                        results = self._along(code, [x.row(i0, 0, i2) for x in inputs], scalars)
                        for run, result in zip(runs, results(lane, count), strict=True):
                            run.now = combine(run.now, result)
                    for run, output in zip(runs, outputs, strict=True):
                        place = output.row(i0) + part * piece + lane
                        with code.when(code.builder.or_(add != 0, top > front)):
                            run.now = combine(place.load(count), run.now)
                        place.store(run.now, count)
