"""Elementwise `np` operators: formulas, on operands that have been given one type."""

import math
from collections.abc import Callable
from typing import Any

from ...ir.attributes import Scalar
from ...ir.dtype import FLOAT32, INT32
from ...ir.scalars import kind_of
from ...primitives.scalar import primitives as p
from ...primitives.scalar.formula import Expr
from ...primitives.terms import Builder, Term
from ..defined import operator
from .common import (
    BOOL,
    FLOAT64,
    INT64,
    as_wide_floats,
    beside,
    checked,
    choose,
    counting,
    filled,
    floating,
    holds,
    number,
    promoted,
    with_one_float_type,
)
from .families import Binary, Unary, WithNumber, family, numbers_as_arrays, unary
from .reductions import every

_INTEGER_BOUNDS = (-(2**63), 2**63 - 1)

# ---- Of one array


def _named(name: str, convert: Callable[[Term], Term] = lambda x: x) -> Unary:
    return lambda F, x: getattr(F, name)(convert(x))


def _rounding(name: str) -> Unary:
    return lambda F, x: getattr(F, name)(x) if x.dtype.kind == "f" else x


def _test(condition: Callable[[Expr], Expr]) -> Unary:
    return lambda F, x: holds(condition, floating(x))


def _is_negative(x: Expr) -> Expr:
    return (x < 0) | (1 / x < 0)  # the latter for -0.0


def _sinc(x: Expr) -> Expr:
    angle = math.pi * x
    return p.where(x == 0, 1 - angle * angle / 6, p.sin(angle) / angle)  # with its curvature at 0


_OF_FLOATS = """
    arccos arccosh arcsin arcsinh arctan arctanh cbrt cos cosh degrees exp expm1 log log10 log1p
    log2 radians sin sinh sqrt tan tanh
"""
for _name in _OF_FLOATS.split():
    unary(f"_npi_{_name}", _named(_name))
for _name in ("negative", "reciprocal", "sign", "square"):
    unary(f"_npi_{_name}", _named(_name, counting))
for _name in ("ceil", "fix", "floor", "trunc"):
    unary(f"_npi_{_name}", _rounding(_name))
unary("_npi_absolute", _named("abs"))
unary("_np_copy", _named("_copy"))
unary("_npx_relu", _named("relu"))
unary("_npx_sigmoid", _named("sigmoid"))
unary("_npx_exp2", lambda F, x: F.pointwise(lambda x: 2**x, floating(x)))
unary("_npx_sinc", lambda F, x: F.pointwise(_sinc, floating(x)))
unary("_npi_isfinite", _test(lambda x: abs(x) < math.inf))
unary("_npi_isinf", _test(lambda x: abs(x) == math.inf))
unary("_npi_isnan", _test(lambda x: x != x))
unary("_npi_isneginf", _test(lambda x: x == -math.inf))
unary("_npi_isposinf", _test(lambda x: x == math.inf))
unary("_npi_logical_not", _test(lambda x: x == 0))
unary("_npx_signbit", _test(_is_negative))


@operator("_npi_around", broadcasts=True)
def around(F: Builder, x: Term, *, decimals: int = 0) -> Term:
    if x.dtype.kind != "f":
        return x if decimals >= 0 or x.dtype == BOOL else _to_multiple(F, x, -decimals)
    if not decimals:
        return F._round_even(x)
    wide, scale = x.widened(), 10.0 ** min(abs(decimals), 38 if x.dtype.itemsize < 8 else 308)
    if decimals < 0:
        return (F._round_even(wide / scale) * scale).astype(x.dtype)
    rounded = F._round_even(wide * scale) / scale
    # A number that overflows on the way has no such digits to lose.
    kept = F.pointwise(lambda y, x: p.where(abs(y) < math.inf, y, x), rounded, wide)
    return kept.astype(x.dtype)


def _to_multiple(F: Builder, x: Term, zeros: int) -> Term:
    """Of a power of ten, with no float on the way."""
    if zeros > 18:
        return filled(F, x.shape, x.dtype, 0)
    wide, step = x.astype(INT64), 10**zeros
    below = F._floordiv_scalar(wide, scalar=step)
    rest = F._mod_scalar(wide, scalar=step)
    is_up = holds(
        lambda r, odd, half: (r > half) | ((r == half) & odd),
        rest,
        F._mod_scalar(below, scalar=2),
        half=step // 2,
    )
    return ((below + is_up) * step).exactly_as(x.dtype, "round")


unary("_npi_rint", around)


@operator("_npi_clip", broadcasts=True)
def clip(F: Builder, a: Term, *, a_min: Scalar, a_max: Scalar) -> Term:
    if a.dtype.kind != "f":  # a bound that is left out is infinite, and is no fraction
        a_min, a_max = (
            x if kind_of(x) is int or math.isfinite(x) else _INTEGER_BOUNDS[x > 0]
            for x in (a_min, a_max)
        )
    return F.clip(a, a_min=a_min, a_max=a_max)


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
    largest = float(x.dtype.limits.max)

    def finite(x: Expr, nan: Expr, high: Expr, low: Expr) -> Expr:
        return p.where(x != x, nan, p.where(x == math.inf, high, p.where(x == -math.inf, low, x)))

    high, low = largest if posinf is None else posinf, -largest if neginf is None else neginf
    return F.pointwise(finite, x, nan=nan, high=high, low=low)


def _exponent(F: Builder, x: Term) -> Term:
    """As float64, the e for which `x / 2**e` is from a half up to 1. For 0, inf and NaN it is 0."""

    def exponent(x: Expr) -> Expr:
        near = p.minimum(p.floor(p.log2(x)), 1023)  # the logarithm may be rounded up
        exact = near + 1 - (2**near > x) + (2 ** (near + 1) <= x)
        return p.where((x > 0) & (x < math.inf), exact, 0)

    return F.pointwise(exponent, F.BlockGrad(F.abs(x.astype(FLOAT64))))


@operator("_npx_frexp", outputs=lambda op: 2)
def frexp(F: Builder, x: Term) -> list[Term]:
    def scaled(x: Expr, e: Expr) -> Expr:
        return x / 2 ** p.floor(e / 2) / 2 ** p.ceil(e / 2)  # `2**e` itself may overflow

    exponent = _exponent(F, x)
    fraction = F.pointwise(scaled, x.astype(FLOAT64), exponent)
    return [fraction.astype(floating(x).dtype), exponent.astype(INT32)]


@operator("_npx_spacing", broadcasts=True)
def spacing(F: Builder, x: Term) -> Term:
    def gap(x: Expr, e: Expr, least: Expr, digits: Expr) -> Expr:
        size = 2 ** (p.where(x == 0, least, p.maximum(e - 1, least)) - digits)
        return p.where(abs(x) < math.inf, p.where(x < 0, -size, size), math.nan)

    x = floating(x)
    limits = {"least": x.dtype.limits.minexp, "digits": x.dtype.limits.nmant}
    return F.pointwise(gap, x.astype(FLOAT64), _exponent(F, x), **limits).astype(x.dtype)


# ---- Of two arrays, or of an array and a number


def _arithmetic(name: str, of_arrays: str, *with_numbers: str) -> None:
    def both(F: Builder, lhs: Term, rhs: Term) -> Term:
        return getattr(F, of_arrays)(*with_one_float_type(lhs, rhs))

    def with_number(op: str) -> WithNumber:
        return lambda F, x, scalar: getattr(F, f"_{op}_scalar")(x, scalar=scalar)

    family(name, both, *map(with_number, with_numbers))


_arithmetic("_npi_add", "broadcast_add", "plus")
_arithmetic("_npi_subtract", "broadcast_sub", "minus", "rminus")
_arithmetic("_npi_multiply", "broadcast_mul", "mul")
_arithmetic("_npi_true_divide", "broadcast_div", "div", "rdiv")
_arithmetic("_npi_mod", "broadcast_mod", "mod", "rmod")
_arithmetic("_npi_power", "broadcast_power", "power", "rpower")
_arithmetic("_npi_maximum", "broadcast_maximum", "maximum")
_arithmetic("_npi_minimum", "broadcast_minimum", "minimum")
_arithmetic("_npi_hypot", "broadcast_hypot", "hypot")


def _floor_divide(F: Builder, lhs: Term, rhs: Term) -> Term:
    def at_the_ends(whole: Expr, a: Expr, b: Expr) -> Expr:
        """`whole` comes of `a % b`, which is of no use where `b` or the quotient is infinite."""
        edge = p.where(abs(b) == math.inf, -1, p.floor(a / b))
        return p.where((whole != whole) & ((abs(a) < math.inf) | (b == 0)), edge, whole)

    lhs, rhs = with_one_float_type(lhs, rhs)
    whole = F._broadcast_floordiv(lhs, rhs)
    return F.pointwise(at_the_ends, whole, lhs, rhs) if whole.dtype.kind == "f" else whole


numbers_as_arrays("_npx_floor_divide", _floor_divide, beside)


def _comparison(name: str, formula: str) -> None:
    def both(F: Builder, lhs: Term, rhs: Term) -> Term:
        return getattr(F, f"broadcast_{formula}")(*with_one_float_type(lhs, rhs)).astype(BOOL)

    def right(F: Builder, x: Term, scalar: Scalar) -> Term:
        return getattr(F, f"_{formula}_scalar")(x, scalar=scalar).astype(BOOL)

    family(f"_npi_{name}", both, right)


for _name in ("equal", "not_equal", "greater", "greater_equal", "less", "less_equal"):
    _comparison(_name, _name.replace("less", "lesser"))


def _logical(name: str, condition: Callable[[Expr, Expr], Expr]) -> None:
    def both(F: Builder, lhs: Term, rhs: Term) -> Term:
        return holds(condition, lhs.astype(BOOL), rhs.astype(BOOL))

    numbers_as_arrays(name, both, lambda x, value: filled(x.F, (), BOOL, value), commutes=True)


_logical("_npx_logical_and", lambda a, b: a & b)
_logical("_npx_logical_or", lambda a, b: a | b)
_logical("_npx_logical_xor", lambda a, b: a != b)


def _of_floats(name: str, rule: Binary, commutes: bool = False) -> None:
    def both(F: Builder, lhs: Term, rhs: Term) -> Term:
        return rule(F, *map(floating, promoted(lhs, rhs)))

    numbers_as_arrays(name, both, lambda x, value: number(floating(x), value), commutes)


def _formula(body: Callable[[Expr, Expr], Expr]) -> Binary:
    return lambda F, lhs, rhs: F.pointwise(body, *promoted(lhs, rhs))


def _log_of_sum(a: Expr, b: Expr) -> Expr:
    """Around the larger. One `where` chooses both, which keeps it smooth where they are equal."""
    larger, gap = p.where(a < b, b, a), p.where(a < b, a - b, b - a)
    return larger + p.log1p(p.exp(p.where((a == b) & (abs(a) == math.inf), 0, gap)))


def _step(x: Expr, at_zero: Expr) -> Expr:
    return p.where(x == 0, at_zero, p.where(x == x, x > 0, math.nan))


def _truncated_rest(a: Expr, b: Expr) -> Expr:
    return p.where(a < 0, -(-a % abs(b)), a % abs(b))


def _skipping_nan(extreme: Callable[..., Expr]) -> Binary:
    return _formula(lambda a, b: p.where(a != a, b, p.where(b != b, a, extreme(a, b))))


_LN2 = math.log(2)
_of_floats("_npi_arctan2", lambda F, y, x: F._arctan2(y, x))
_of_floats("_npi_copysign", _formula(lambda x, y: abs(x) * p.where(_is_negative(y), -1, 1)))
_of_floats("_npi_ldexp", _formula(lambda x, y: x * 2**y))
_of_floats("_npx_heaviside", _formula(_step))
_of_floats("_npx_logaddexp", _formula(_log_of_sum), commutes=True)
_of_floats(
    "_npx_logaddexp2", _formula(lambda a, b: _log_of_sum(a * _LN2, b * _LN2) / _LN2), commutes=True
)
numbers_as_arrays("_npx_fmod", lambda F, a, b: _formula(_truncated_rest)(F, counting(a), b), beside)
numbers_as_arrays("_npx_fmax", _skipping_nan(p.maximum), beside, commutes=True)
numbers_as_arrays("_npx_fmin", _skipping_nan(p.minimum), beside, commutes=True)


@operator("_npx_isclose", broadcasts=True)
def isclose(
    F: Builder, a: Term, b: Term, *, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> Term:
    def is_close(a: Expr, b: Expr, rtol: Expr, atol: Expr) -> Expr:
        close = (a == b) | ((abs(a - b) <= atol + rtol * abs(b)) & (abs(b) < math.inf))
        return close | ((a != a) & (b != b)) if equal_nan else close

    a, b = map(as_wide_floats, (a, b))
    return holds(is_close, a, b, rtol=rtol, atol=atol)


# ---- Choosing


@operator("_npi_where", broadcasts=True)
def where(F: Builder, condition: Term, x: Term, y: Term) -> Term:
    return choose(condition, x, y)


@operator("_npi_where_lscalar", broadcasts=True, scalar_names=("scalar",))
def where_left(F: Builder, condition: Term, y: Term, *, scalar: Scalar) -> Term:
    return choose(condition, beside(y, scalar), y)


@operator("_npi_where_rscalar", broadcasts=True, scalar_names=("scalar",))
def where_right(F: Builder, condition: Term, x: Term, *, scalar: Scalar) -> Term:
    return choose(condition, x, beside(x, scalar))


@operator("_npi_where_scalar2", broadcasts=True, scalar_names=("x", "y"))
def where_numbers(F: Builder, condition: Term, *, x: Scalar, y: Scalar) -> Term:
    return choose(condition, filled(F, (), FLOAT32, x), filled(F, (), FLOAT32, y))


def _is_true(x: Any) -> Any:
    return x != 0


@operator("_npx_constraint_check")
def constraint_check(F: Builder, condition: Term, *, msg: str = "A constraint was broken.") -> Term:
    return checked(every(F, condition), _is_true, msg)
