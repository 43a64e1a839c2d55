"""Elementwise operators of two arrays, or of an array and a number."""

import functools
import operator
from typing import Any

from ..ir.op import register
from ..primitives.pointwise import Pointwise, binary
from ..primitives.scalar import primitives as p
from ..primitives.scalar.formula import Expr


@binary(
    ["elemwise_add", "_plus", "_add"],
    ["broadcast_add", "broadcast_plus"],
    "_plus_scalar",
    keeps_masks=True,
)
def add(lhs: Expr, rhs: Expr) -> Expr:
    """`lhs + rhs`."""
    return lhs + rhs


@binary(
    ["elemwise_sub", "_minus", "_sub"],
    ["broadcast_sub", "broadcast_minus"],
    "_minus_scalar",
    "_rminus_scalar",
    keeps_masks=True,
)
def subtract(lhs: Expr, rhs: Expr) -> Expr:
    """`lhs - rhs`."""
    return lhs - rhs


@binary(["elemwise_mul", "_mul"], ["broadcast_mul"], "_mul_scalar", keeps_masks=True)
def multiply(lhs: Expr, rhs: Expr) -> Expr:
    """`lhs * rhs`."""
    return lhs * rhs


@binary(["elemwise_div", "_div"], ["broadcast_div"], "_div_scalar", "_rdiv_scalar")
def divide(lhs: Expr, rhs: Expr) -> Expr:
    """`lhs / rhs`. Integers give float32."""
    return lhs / rhs


@binary(
    ["_floordiv"],
    ["_broadcast_floordiv"],
    "_floordiv_scalar",
    "_rfloordiv_scalar",
    gives_integers=True,
)
def floor_divide(lhs: Expr, rhs: Expr) -> Expr:
    """`lhs // rhs`."""
    quotient = (lhs - lhs % rhs) / rhs  # whole, but for a float's rounding
    return p.floor(quotient + (quotient - p.floor(quotient)))


@binary(["_mod"], ["broadcast_mod"], "_mod_scalar", "_rmod_scalar")
def modulo(lhs: Expr, rhs: Expr) -> Expr:
    """`lhs % rhs`, with the sign of `rhs`."""
    return lhs % rhs


@binary(["_power"], ["broadcast_power"], "_power_scalar", "_rpower_scalar")
def power(lhs: Expr, rhs: Expr) -> Expr:
    """`lhs ** rhs`."""
    return lhs**rhs


def _family(name: str, **members: Any) -> Any:
    return binary([f"_{name}"], [f"broadcast_{name}"], f"_{name}_scalar", **members)


@_family("maximum", keeps_masks=True)
def maximum(lhs: Expr, rhs: Expr) -> Expr:
    """The larger of `lhs` and `rhs`. In a tie, each gets half of the gradient."""
    return p.maximum(lhs, rhs)


@_family("minimum", keeps_masks=True)
def minimum(lhs: Expr, rhs: Expr) -> Expr:
    """The smaller of `lhs` and `rhs`. In a tie, each gets half of the gradient."""
    return p.minimum(lhs, rhs)


@_family("hypot")
def hypot(lhs: Expr, rhs: Expr) -> Expr:
    """`sqrt(lhs**2 + rhs**2)`, without overflow on the way."""
    return p.hypot(lhs, rhs)


def _test(name: str, words: str, holds: Any) -> None:
    def body(lhs: Expr, rhs: Expr) -> Expr:
        return holds(lhs, rhs)

    body.__doc__ = f"1 where {words} and 0 elsewhere, in the inputs' type."
    _family(name)(body)


_test("equal", "`lhs == rhs`", operator.eq)
_test("not_equal", "`lhs != rhs`", operator.ne)
_test("greater", "`lhs > rhs`", operator.gt)
_test("greater_equal", "`lhs >= rhs`", operator.ge)
_test("lesser", "`lhs < rhs`", operator.lt)
_test("lesser_equal", "`lhs <= rhs`", operator.le)
_test("logical_and", "neither is zero", operator.and_)
_test("logical_or", "either is not zero", operator.or_)
_test("logical_xor", "exactly one is zero", lambda a, b: (a != 0) != (b != 0))


@register("add_n", "ElementWiseSum")
class AddN(Pointwise):
    """The sum of any number of arrays of one shape."""

    num_args: int

    def check(self) -> None:
        self.require(self.num_args > 0, "it needs at least one array")

    def body(self, *args: Expr) -> Expr:
        return functools.reduce(operator.add, args)
