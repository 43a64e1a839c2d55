"""The three transforms of Winograd's F(4x4, 3x3), on squares of vectors.

Filtering is the transpose of multiplying polynomials: evaluate both at six points, multiply the
values, interpolate. The points are 0, infinity and two symmetric pairs.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

from .code import Code, Numbers, Word
from .lanes import Lanes
from .vector import generated

POINTS = 6
_PAIRS = (0.625, 1.5)  # these round about four times better than the usual 1 and 2


def _combine(*terms: tuple[float, Lanes]) -> Lanes:
    (weight, total), *others = terms
    total = total if weight == 1 else total * weight
    for weight, value in others:
        total = value.times_plus(weight, total)
    return total


def _spread(d: Sequence[Lanes]) -> list[Lanes]:
    """The transpose of interpolation."""
    a, b = (point * point for point in _PAIRS)
    values = [_combine((1, d[0]), (-(a + b) / (a * b), d[2]), (1 / (a * b), d[4]))]
    for point, own, other in zip(_PAIRS, (a, b), (b, a), strict=True):
        scale = 1 / (2 * own * (own - other))
        even = _combine((scale, d[4]), (-scale * other, d[2]))
        odd = d[1].times_plus(-other, d[3])
        values += [odd.times_plus(sign * point * scale, even) for sign in (1, -1)]
    return [*values, _combine((1, d[5]), (-(a + b), d[3]), (a * b, d[1]))]


def _evaluate(c: Sequence[Lanes]) -> list[Lanes]:
    """The values of the polynomial with these coefficients."""
    values = [c[0]]
    for point in _PAIRS:
        even, odd = (
            _combine(*((point**i, c[i + s]) for i in range(0, len(c) - s, 2))) for s in (0, 1)
        )
        values += [odd.times_plus(sign * point, even) for sign in (1, -1)]
    return [*values, c[-1]]


def _power_sums(count: int, m: Sequence[Lanes]) -> list[Lanes]:
    """The transpose of evaluation."""
    halves = [m[1] + m[2], m[3] + m[4]], [m[1] - m[2], m[3] - m[4]]
    sums = []
    for power in range(count):
        ends = [(1, m[0])] * (power == 0) + [(1, m[5])] * (power == count - 1)
        weights = (point**power for point in _PAIRS)
        sums.append(_combine(*ends, *zip(weights, halves[power % 2], strict=True)))
    return sums


def _two_sided(size: int, line: Callable[[Sequence[Lanes]], list[Lanes]]) -> Any:
    """A function that applies `line` down and across a square of `size` vectors a side.

    It writes row after row, and returns the sum of the squares of the result's four corners, which
    is free if it goes unused.
    """

    @generated
    def transform(
        code: Code, source: Numbers, row_step: Word, step: Word, target: Numbers, target_step: Word
    ) -> Lanes:
        rows = [source + row_step * i for i in range(size)]
        columns = [line([(row + step * j).load() for row in rows]) for j in range(size)]
        last, energy = len(columns[0]) - 1, code.fill(0)
        for i, row in enumerate(zip(*columns, strict=True)):
            for j, each in enumerate(line(row)):
                (target + target_step * (i * (last + 1) + j)).store(each)
                if i in (0, last) and j in (0, last):
                    energy = each.times_plus(each, energy)
        return energy

    return transform


spread_6x6 = _two_sided(POINTS, _spread)
evaluate_3x3, evaluate_4x4 = (_two_sided(size, _evaluate) for size in (3, 4))
gather_3x3, gather_4x4 = (_two_sided(POINTS, functools.partial(_power_sums, n)) for n in (3, 4))
