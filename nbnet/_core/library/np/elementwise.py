"""Elementwise `np` operators: the classic ones, after their operands have been given one type."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ...ir.attributes import Scalar
from ...ir.errors import ArgumentError, Misfit
from ...ir.scalars import kind_of
from ...ir.shapes import broadcast_shapes
from ...ir.spec import Spec
from ...primitives.scalar import primitives as p
from ...primitives.scalar.formula import Expr
from ...primitives.terms import Builder, Term
from ..defined import operator
from .common import (
    BOOL,
    FLOAT64,
    counting,
    filled,
    floating,
    promoted,
    require_integers,
    with_one_float_type,
)

Convert = Callable[[Term], Term]
Unary = Callable[[Builder, Term], Term]
Binary = Callable[[Builder, Term, Term], Term]
WithNumber = Callable[[Builder, Term, Scalar], Term]
_INTEGER_BOUNDS = (-(2**63), 2**63 - 1)


def _unchanged(term: Term) -> Term:
    return term


# ---- Of one array


def _unary(name: str, rule: Unary) -> None:
    operator(name, broadcasts=True)(lambda F, x: rule(F, x))


def _classic(name: str, convert: Convert) -> Unary:
    return lambda F, x: getattr(F, name)(convert(x))


def _rounding(name: str) -> Unary:
    return lambda F, x: getattr(F, name)(x) if x.dtype.kind == "f" else x


def _test(function: Callable[..., Any]) -> Unary:
    return lambda F, x: F.call(function, [x], Spec(x.shape, BOOL))


def _inverted(F: Builder, x: Term) -> Term:
    require_integers(x)
    return F.call(np.invert, [x], x.spec)


_OF_FLOATS = """
    arccos arccosh arcsin arcsinh arctan arctanh cbrt cos cosh degrees exp expm1 log log10 log1p
    log2 radians sin sinh sqrt tan tanh
"""
for _name in _OF_FLOATS.split():
    _unary(f"_npi_{_name}", _classic(_name, _unchanged))
for _name in ("negative", "reciprocal", "sign", "square"):
    _unary(f"_npi_{_name}", _classic(_name, counting))
for _name in ("ceil", "fix", "floor", "trunc"):
    _unary(f"_npi_{_name}", _rounding(_name))
for _name in ("isfinite", "isinf", "isnan", "isneginf", "isposinf", "logical_not"):
    _unary(f"_npi_{_name}", _test(getattr(np, _name)))
_unary("_npi_absolute", _classic("abs", _unchanged))
_unary("_npi_bitwise_not", _inverted)
_unary("_np_copy", lambda F, x: F._copy(x))
_unary("_npx_relu", _classic("relu", _unchanged))
_unary("_npx_sigmoid", _classic("sigmoid", _unchanged))


@operator("_npi_around", broadcasts=True)
def around(F: Builder, x: Term, *, decimals: int = 0) -> Term:
    if x.dtype.kind != "f" or decimals:
        return F.call(np.round, [x], x.spec, decimals=decimals) if x.dtype != BOOL else x
    return F._round_even(x)


_unary("_npi_rint", around)


@operator("_npi_clip", broadcasts=True)
def clip(F: Builder, a: Term, *, a_min: Scalar, a_max: Scalar) -> Term:
    if a.dtype.kind != "f":  # a bound that is left out is infinite, and is no fraction
        a_min, a_max = (x if math.isfinite(x) else _INTEGER_BOUNDS[x > 0] for x in (a_min, a_max))
    return F.clip(a, a_min=min(a_min, a_max), a_max=a_max)


@operator("_npi_nan_to_num", broadcasts=True, hints=("copy",))
def nan_to_num(
    F: Builder,
    x: Term,
    *,
    nan: float = 0,
    posinf: float | None = None,
    neginf: float | None = None,
) -> Term:
    if x.dtype.kind != "f":
        return x
    largest = float(np.finfo(x.dtype).max)

    def finite(x: Expr, nan: Expr, high: Expr, low: Expr) -> Expr:
        return p.where(x != x, nan, p.where(x == math.inf, high, p.where(x == -math.inf, low, x)))

    high, low = largest if posinf is None else posinf, -largest if neginf is None else neginf
    return F.pointwise(finite, x, nan=nan, high=high, low=low)


# ---- Of two arrays, or of an array and a number


def _family(
    name: str, both: Binary, right: WithNumber | None = None, left: WithNumber | None = None
) -> None:
    """`_npi_name`, and the two in which the right or the left operand is a number."""
    operator(f"_npi_{name}", broadcasts=True)(lambda F, lhs, rhs: both(F, lhs, rhs))

    def add(title: str, rule: WithNumber) -> None:
        @operator(title, broadcasts=True, scalar_names=("scalar",), hints=("is_int",))
        def expand(F: Builder, data: Term, *, scalar: Scalar) -> Term:
            return rule(F, data, scalar)

    if right:
        add(f"_npi_{name}_scalar", right)
    if left:
        add(f"_npi_r{name}_scalar", left)


def _arithmetic(name: str, classic: str, *with_numbers: str) -> None:
    def both(F: Builder, lhs: Term, rhs: Term) -> Term:
        return getattr(F, f"broadcast_{classic}")(*with_one_float_type(lhs, rhs))

    def with_number(op: str) -> WithNumber:
        return lambda F, x, scalar: getattr(F, f"_{op}_scalar")(x, scalar=scalar)

    _family(name, both, *map(with_number, with_numbers))


_arithmetic("add", "add", "plus")
_arithmetic("subtract", "sub", "minus", "rminus")
_arithmetic("multiply", "mul", "mul")
_arithmetic("true_divide", "div", "div", "rdiv")
_arithmetic("mod", "mod", "mod", "rmod")
_arithmetic("power", "power", "power", "rpower")
_arithmetic("maximum", "maximum", "maximum")
_arithmetic("minimum", "minimum", "minimum")
_arithmetic("hypot", "hypot", "hypot")


def _comparison(name: str, classic: str) -> None:
    def both(F: Builder, lhs: Term, rhs: Term) -> Term:
        return getattr(F, f"broadcast_{classic}")(*with_one_float_type(lhs, rhs)).astype(BOOL)

    def right(F: Builder, x: Term, scalar: Scalar) -> Term:
        return getattr(F, f"_{classic}_scalar")(x, scalar=scalar).astype(BOOL)

    _family(name, both, right)


for _name in ("equal", "not_equal", "greater", "greater_equal", "less", "less_equal"):
    _comparison(_name, _name.replace("less", "lesser"))


def _of_integers(function: np.ufunc) -> None:
    def both(F: Builder, lhs: Term, rhs: Term) -> Term:
        require_integers(lhs, rhs)
        lhs, rhs = promoted(lhs, rhs)
        spec = Spec(broadcast_shapes(lhs.shape, rhs.shape), lhs.dtype)
        return F.call(function, [lhs, rhs], spec)

    def right(F: Builder, x: Term, scalar: Scalar) -> Term:
        if kind_of(scalar) is float:
            return both(F, x, filled(F, (), FLOAT64, scalar).exactly_as(x.dtype, function.__name__))
        return both(F, x, filled(F, (), x.dtype, scalar))

    _family(function.__name__, both, right)


for _function in (np.bitwise_and, np.bitwise_or, np.bitwise_xor, np.lcm):
    _of_integers(_function)


def _of_floats(name: str, rule: Binary) -> None:
    def both(F: Builder, lhs: Term, rhs: Term) -> Term:
        return rule(F, *map(floating, promoted(lhs, rhs)))

    def number(F: Builder, x: Term, scalar: Scalar) -> Term:
        return filled(F, (), floating(x).dtype, scalar)

    _family(
        name,
        both,
        lambda F, x, scalar: both(F, x, number(F, x, scalar)),
        lambda F, x, scalar: both(F, number(F, x, scalar), x),
    )


def _signs(values: np.ndarray) -> np.ndarray:
    return np.copysign(1, values)


_of_floats("arctan2", lambda F, y, x: F._arctan2(y, x))
_of_floats("copysign", lambda F, x, y: F.abs(x) * F.call(_signs, [y], y.spec))
_of_floats("ldexp", lambda F, x, y: x * F._rpower_scalar(y, scalar=2))


# ---- Choosing


@operator("_npi_where", broadcasts=True)
def where(F: Builder, condition: Term, x: Term, y: Term) -> Term:
    x, y = promoted(x, y)
    if condition.dtype not in (BOOL, x.dtype):
        condition = condition.astype(BOOL)
    return F._where(condition.astype(x.dtype), x, y)


def _beside(F: Builder, x: Term, number: Scalar) -> Term:
    """`number` in the type that it and `x` have together."""
    return filled(F, (), (floating(x) if kind_of(number) is float else counting(x)).dtype, number)


@operator("_npi_where_lscalar", broadcasts=True)
def where_left(F: Builder, condition: Term, y: Term, *, scalar: Scalar) -> Term:
    return where(F, condition, _beside(F, y, scalar), y)


@operator("_npi_where_rscalar", broadcasts=True)
def where_right(F: Builder, condition: Term, x: Term, *, scalar: Scalar) -> Term:
    return where(F, condition, x, _beside(F, x, scalar))


@operator("_npi_where_scalar2", broadcasts=True)
def where_numbers(F: Builder, condition: Term, *, x: Scalar, y: Scalar) -> Term:
    return where_right(F, condition, filled(F, (), np.dtype(np.float32), x), scalar=y)


@operator("_npi_polyval")
def polyval(F: Builder, p: Term, x: Term) -> Term:
    if p.ndim != 1:
        raise Misfit("needs a vector of coefficients")
    p, x = promoted(p, x)
    total = F.zeros_like(x)
    for index in range(p.size):
        total = total * x + F._getitem(p, selection=(index,))
    return total


def _checked(condition: np.ndarray, *, message: str) -> bool:
    if not condition.all():
        raise ArgumentError(message)
    return True


@operator("_npx_constraint_check")
def constraint_check(F: Builder, condition: Term, *, msg: str = "A constraint was broken.") -> Term:
    return F.call(_checked, [condition], Spec((), BOOL), message=msg)
