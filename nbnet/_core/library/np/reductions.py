"""`np` operators that reduce along axes, or run along one."""

import math

from ...ir.attributes import Scalar
from ...ir.dtype import FLOAT32, DType
from ...ir.promotion import summing
from ...ir.scalars import kind_of
from ...ir.spec import Shape
from ...primitives.scalar import primitives as p
from ...primitives.scalar.formula import Expr
from ...primitives.terms import Builder, Term
from ..defined import operator
from .common import (
    BOOL,
    FLOAT64,
    along,
    as_asked,
    axes_of,
    axis_of,
    count_of,
    filled,
    floating,
    holds,
    joined,
    line,
    padded,
    part,
    reduced,
    require,
    resized,
    shape_without,
    with_one_float_type,
)


def _total(name: str, with_initial: str) -> None:
    @operator(f"_np_{name}")
    def expand(
        F: Builder,
        a: Term,
        *,
        axis: Shape | None = None,
        dtype: DType | None = None,
        keepdims: bool = False,
        initial: Scalar | None = None,
    ) -> Term:
        total = reduced(as_asked(a, dtype, name), name, axes_of(a, axis), keepdims)
        total = total.astype(summing([total.dtype]).result)
        if initial is not None:
            total = getattr(F, with_initial)(total, scalar=initial)
        return total.exactly_as(dtype, name) if dtype else total


_total("sum", "_plus_scalar")
_total("prod", "_mul_scalar")


def position_of_extreme(a: Term, smallest: bool, axis: int | None, keepdims: bool) -> Term:
    flat, at = along(a, axis)
    require(flat.shape[at], "has no value for an empty axis")
    kept = (1,) * (a.ndim if axis is None else 1) * keepdims
    return a.F._argmax(flat, axis=at, smallest=smallest).reshape(resized(flat.shape, at, *kept))


def _extreme(name: str) -> None:
    @operator(f"_np_{name}")
    def value(F: Builder, a: Term, *, axis: Shape | None = None, keepdims: bool = False) -> Term:
        return reduced(a, name, axes_of(a, axis), keepdims)

    @operator(f"_npi_arg{name}")
    def position(F: Builder, a: Term, *, axis: int | None = None, keepdims: bool = False) -> Term:
        return position_of_extreme(a, name == "min", axis, keepdims)


_extreme("max")
_extreme("min")


def _truth(a: Term, how: str, axis: Shape | None, keepdims: bool) -> Term:
    axes = axes_of(a, axis)
    if not count_of(a, axes):
        return filled(a.F, shape_without(a.shape, axes, keepdims), BOOL, int(how == "min"))
    return reduced(a.astype(BOOL), how, axes, keepdims)


@operator("_np_all")
def every(F: Builder, a: Term, *, axis: Shape | None = None, keepdims: bool = False) -> Term:
    return _truth(a, "min", axis, keepdims)


@operator("_np_any")
def some(F: Builder, a: Term, *, axis: Shape | None = None, keepdims: bool = False) -> Term:
    return _truth(a, "max", axis, keepdims)


@operator("_npx_array_equal")
def array_equal(
    F: Builder, a: Term, b: Term, *, equal_nan: bool = False, broadcast: bool = False
) -> Term:
    pairs = zip(a.shape[::-1], b.shape[::-1], strict=False)
    if not (all(m == n or 1 in (m, n) for m, n in pairs) if broadcast else a.shape == b.shape):
        return F._after(filled(F, (), BOOL, 0), a, b)
    if equal_nan:
        return every(F, holds(lambda a, b: (a == b) | ((a != a) & (b != b)), a, b))
    return every(F, holds(lambda a, b: a == b, a, b))


@operator("_npx_cumprod")
def cumprod(F: Builder, a: Term, *, axis: int | None = None, dtype: DType | None = None) -> Term:
    a, axis = along(as_asked(a, dtype, "cumprod"), axis)
    products = F._scan(a, how="prod", axis=axis)
    return products.exactly_as(dtype, "cumprod") if dtype else products


@operator("_npi_diff")
def diff(F: Builder, a: Term, *, n: int = 1, axis: int = -1) -> Term:
    require(n >= 0, f"cannot take {n} differences")
    axis = axis_of(a, axis)
    for _ in range(n):
        a = part(a, axis, 1, None) - part(a, axis, None, -1)
    return a


@operator("_npi_ediff1d")
def ediff1d(
    F: Builder,
    a: Term,
    first: Term | None = None,
    second: Term | None = None,
    *,
    to_begin_arr_given: bool = False,
    to_end_arr_given: bool = False,
    to_begin_scalar: Scalar | None = None,
    to_end_scalar: Scalar | None = None,
) -> Term:
    arrays = [each for each in (first, second) if each is not None]
    require(len(arrays) == to_begin_arr_given + to_end_arr_given, "lacks an array for an end")

    def end(is_array: bool, number: Scalar | None) -> list[Term]:
        if is_array:
            return [arrays.pop(0).reshape((-1,)).exactly_as(a.dtype, "ediff1d")]
        return [] if number is None else [filled(F, (1,), a.dtype, number)]

    before, after = end(to_begin_arr_given, to_begin_scalar), end(to_end_arr_given, to_end_scalar)
    return joined([*before, diff(F, a.reshape((a.size,))), *after], 0)


@operator("_npx_trapezoid")
def trapezoid(F: Builder, y: Term, x: Term | None = None, *, dx: float = 1, axis: int = -1) -> Term:
    y, at = floating(y), axis_of(y, axis)
    heights = part(y, at, 1, None) / 2 + part(y, at, None, -1) / 2
    if x is None:
        return reduced(heights * dx, "sum", (at,))
    widths = line(diff(F, x), at, y.ndim) if x.ndim == 1 else diff(F, x, axis=at - y.ndim)
    heights, widths = with_one_float_type(heights, widths)
    areas = heights * widths
    return reduced(areas, "sum", (at + areas.ndim - y.ndim,))


@operator("_npx_unwrap")
def unwrap(
    F: Builder, a: Term, *, discont: float | None = None, axis: int = -1, period: Scalar = math.tau
) -> Term:
    def correction(step: Expr, period: Expr, least: Expr) -> Expr:
        turns = p.where(step > 0, p.ceil(step / period - 0.5), p.floor(step / period + 0.5))
        return p.where(abs(step) < least, 0, -turns * period)

    axis, keeps_type = axis_of(a, axis), a.dtype.kind == "f" or kind_of(period) is int
    least = period / 2 if discont is None else discont
    wide = a.astype(FLOAT64)
    steps = F.pointwise(correction, diff(F, wide, axis=axis), period=period, least=least)
    totals = padded(F._scan(steps, how="sum", axis=axis), axis, min(a.shape[axis], 1), 0)
    return as_asked(wide + totals, a.dtype if keeps_type else FLOAT32, "unwrap")
