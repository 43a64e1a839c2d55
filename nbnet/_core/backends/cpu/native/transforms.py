"""The three transforms of Winograd's F(4x4, 3x3), on squares of vectors.

Filtering is the transpose of multiplying polynomials: evaluate both at six points, multiply the
values, interpolate. The points are 0, infinity and two symmetric pairs.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from .lanes import I64, Lanes, vector_at
from .machine import LANES
from .vector import FLOATS, VECTOR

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
    """An intrinsic that applies `line` down and across a square of `size` vectors a side.

    It takes `(source, row_step, step, target, target_step)`, and writes row after row. It
    returns the sum of the squares of the result's four corners, which is free if it goes unused.
    """

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        source, row_step, step, target, target_step = values

        def read(i: int, j: int) -> Lanes:
            offset = builder.add(builder.mul(row_step, I64(i)), builder.mul(step, I64(j)))
            return Lanes(builder, builder.load(vector_at(builder, source, offset, LANES), align=4))

        columns = [line([read(i, j) for i in range(size)]) for j in range(size)]
        last, energy = len(columns[0]) - 1, None
        for i, row in enumerate(zip(*columns, strict=True)):
            for j, each in enumerate(line(row)):
                offset = builder.mul(target_step, I64(i * (last + 1) + j))
                builder.store(each.value, vector_at(builder, target, offset, LANES), align=4)
                if i in (0, last) and j in (0, last):
                    energy = each * each if energy is None else each.times_plus(each, energy)
        assert energy is not None
        return energy.value

    signature = VECTOR(FLOATS, types.int64, types.int64, FLOATS, types.int64)
    return intrinsic(lambda _, source, row_step, step, target, target_step: (signature, lower))


spread_6x6 = _two_sided(POINTS, _spread)
evaluate_3x3, evaluate_4x4 = (_two_sided(size, _evaluate) for size in (3, 4))
gather_3x3, gather_4x4 = (_two_sided(POINTS, functools.partial(_power_sums, n)) for n in (3, 4))
