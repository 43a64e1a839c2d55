"""Transposing a square of numbers in the registers."""

from .code import Code, Numbers, Word
from .lanes import Lanes
from .machine import LANES
from .vector import generated

COLOURS = 3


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


@generated
def transpose_square(
    code: Code, source: Numbers, reads: Word, height: Word, target: Numbers, writes: Word,
    width: Word,
) -> None:  # fmt: skip
    """`target[writes[j] + i] = source[reads[i] + j]`, for up to LANES of each."""
    for is_whole in code.both_ways(code.least(height, width) >= LANES):
        if is_whole:
            rows = [(source + reads[i]).load() for i in range(LANES)]
            for j, column in enumerate(_transposed(rows)):
                (target + writes[j]).store(column)
        else:
            offsets = [reads[code.choose(height > i, i, 0)] for i in range(LANES)]
            columns = _transposed([(source + each).load(width) for each in offsets])
            for turn, [column] in code.first_rows([[x] for x in columns], width, in_a_loop=True):
                (target + writes[turn]).store(column, height)


@generated
def interleave_colours(code: Code, source: Numbers, reads: Word, target: Numbers) -> None:
    """`target[COLOURS * j + i] = source[reads[i] + j]`, for LANES pixels."""
    red, green, blue = ((source + reads[i]).load() for i in range(COLOURS))
    both = [*range(2 * LANES)]
    order = [i * LANES + j for j in range(LANES) for i in range(COLOURS)]
    target.store(red.shuffle(green, both).shuffle(blue.shuffle(blue, both), order))
