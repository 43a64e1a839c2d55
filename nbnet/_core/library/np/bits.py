"""`np` operators on the bits and the divisors of integers."""

from collections.abc import Callable
from typing import Any, Literal

import numpy as np

from ...ir.attributes import Scalar
from ...ir.dtype import BYTE
from ...ir.errors import Misfit
from ...ir.scalars import kind_of
from ...primitives.scalar import primitives as p
from ...primitives.scalar.formula import Expr
from ...primitives.terms import Builder, Term
from ..defined import operator
from .common import (
    BOOL,
    FLOAT64,
    along,
    checked,
    counting,
    filled,
    holds,
    line,
    number,
    padded,
    part,
    promoted,
    reduced,
    require_integers,
    resized,
)
from .families import Binary, numbers_as_arrays, unary


def _inverted(F: Builder, x: Term) -> Term:
    require_integers(x)
    if x.dtype == BOOL:
        return holds(lambda x: x == 0, x)
    return F.pointwise(p.bit_xor, x, number(x, -1 if x.dtype.kind == "i" else 255))


unary("_npi_bitwise_not", _inverted)


def _whole(x: Term, value: Scalar) -> Term:
    require_integers(x)
    if kind_of(value) is float:
        return filled(x.F, (), FLOAT64, value).exactly_as(x.dtype, "A number for integers")
    return number(x, value)


def _of_integers(name: str, body: Callable[..., Expr], of_bools: Callable[..., Expr]) -> None:
    def both(F: Builder, lhs: Term, rhs: Term) -> Term:
        require_integers(lhs, rhs)
        lhs, rhs = promoted(lhs, rhs)
        return F.pointwise(of_bools if lhs.dtype == BOOL else body, lhs, rhs)

    numbers_as_arrays(name, both, _whole, commutes=True)


_of_integers("_npi_bitwise_and", p.bit_and, lambda a, b: a & b)
_of_integers("_npi_bitwise_or", p.bit_or, lambda a, b: a | b)
_of_integers("_npi_bitwise_xor", p.bit_xor, lambda a, b: a != b)
_of_integers("_npx_gcd", p.gcd, lambda a, b: a | b)


def _lcm(F: Builder, lhs: Term, rhs: Term) -> Term:
    require_integers(lhs, rhs)
    lhs, rhs = promoted(counting(lhs), counting(rhs))
    divisor = F.pointwise(lambda a, b: p.maximum(p.gcd(a, b), 1), lhs, rhs)
    return F.pointwise(lambda a, b: abs(a * b), F._broadcast_floordiv(lhs, divisor), rhs)


def _shift(body: Callable[..., Expr]) -> Binary:
    def both(F: Builder, x: Term, places: Term) -> Term:
        require_integers(x, places)
        places = checked(places, _is_natural, "A shift is by 0 places or more, not by {}.")
        return F.pointwise(body, *promoted(counting(x), counting(places)))

    return both


def _is_natural(x: Any) -> Any:
    return x >= 0


def _count(x: Term, value: Scalar) -> Term:
    return _whole(counting(x), value)


numbers_as_arrays("_npi_lcm", _lcm, _count, commutes=True)
numbers_as_arrays("_npx_left_shift", _shift(lambda x, n: x * 2 ** p.minimum(n, 64)), _count)
numbers_as_arrays("_npx_right_shift", _shift(p.shift_right), _count)

Order = Literal["big", "little"]


def _places(F: Builder, order: Order) -> Term:
    return F.iota(8) if order == "little" else 7 - F.iota(8)


@operator("_npx_packbits")
def packbits(F: Builder, a: Term, *, axis: int | None = None, bitorder: Order = "big") -> Term:
    require_integers(a)
    a, axis = along(a, axis)
    size = (a.shape[axis] + 7) // 8
    bits = padded(a.astype(BOOL), axis, 0, 8 * size - a.shape[axis])
    bits = bits.reshape(resized(a.shape, axis, size, 8))
    worth = F.pointwise(
        lambda bit, n: bit * 2**n, bits, line(_places(F, bitorder), axis + 1, bits.ndim)
    )
    return reduced(worth, "sum", (axis + 1,)).astype(BYTE)


@operator("_npx_unpackbits")
def unpackbits(
    F: Builder,
    a: Term,
    *,
    axis: int | None = None,
    bits_wanted: int | None = None,
    bitorder: Order = "big",
) -> Term:
    if a.dtype != np.uint8:
        raise Misfit(f"needs uint8, not {a.dtype}", kind="type")
    a, axis = along(a, axis)
    size, spread = 8 * a.shape[axis], a.reshape(resized(a.shape, axis, a.shape[axis], 1))
    places = line(_places(F, bitorder), axis + 1, spread.ndim).astype(a.dtype)
    bits = F.pointwise(lambda x, n: p.bit_and(p.shift_right(x, n), 1), spread, places)
    bits = part(bits.reshape(resized(a.shape, axis, size)), axis, 0, bits_wanted)
    return padded(bits, axis, 0, max((bits_wanted or 0) - size, 0))
