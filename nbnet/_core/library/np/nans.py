"""Reductions that pass over NaN."""

import math
from typing import Any

from ...ir.spec import Shape
from ...primitives.scalar import primitives as p
from ...primitives.scalar.formula import Expr
from ...primitives.terms import Builder, Term
from ..defined import operator
from .common import (
    as_wide_floats,
    axes_of,
    checked,
    choose,
    floating,
    holds,
    is_nan,
    number,
    reduced,
    root_of_sum,
    shape_without,
)
from .reductions import every, position_of_extreme


def _with(a: Term, value: float) -> Term:
    """`value` in place of each NaN."""
    if a.dtype.kind != "f":
        return a
    return a.F.pointwise(lambda x, value: p.where(x == x, x, value), a, value=value)


def _numbers_in(a: Term, axes: Shape) -> Term:
    """How many there are, in the type of `a`."""
    return a.F.pointwise(lambda x: x == x, a).sum(*axes)


@operator("_npx_without_nan", broadcasts=True)
def without_nan(F: Builder, a: Term, *, value: float) -> Term:
    return _with(a, value)


def _is_number(x: Any) -> Any:
    return x == x


def _extreme(name: str, neutral: float) -> None:
    def best(a: Term, axes: Shape) -> Term:
        found = reduced(_with(a, neutral), name, axes, True)
        if a.dtype.kind != "f":
            return found
        return choose(every(a.F, is_nan(a), axis=axes, keepdims=True), number(a, math.nan), found)

    @operator(f"_npx_nan{name}")
    def value(F: Builder, a: Term, *, axis: Shape | None = None, keepdims: bool = False) -> Term:
        axes = axes_of(a, axis)
        return best(a, axes).reshape(shape_without(a.shape, axes, keepdims))

    @operator(f"_npx_nanarg{name}")
    def position(F: Builder, a: Term, *, axis: int | None = None, keepdims: bool = False) -> Term:
        found = best(a, axes_of(a, None if axis is None else (axis,)))
        found = checked(found, _is_number, f"nanarg{name} has no answer where all are NaN.")
        return position_of_extreme(holds(lambda x, y: x == y, a, found), False, axis, keepdims)


_extreme("max", -math.inf)
_extreme("min", math.inf)


@operator("_npx_nanmean")
def nanmean(F: Builder, a: Term, *, axis: Shape | None = None, keepdims: bool = False) -> Term:
    x, axes = as_wide_floats(a), axes_of(a, axis)
    mean = _with(x, 0).sum(*axes) / _numbers_in(x, axes)
    return mean.reshape(shape_without(a.shape, axes, keepdims)).astype(floating(a).dtype)


@operator("_npx_nanvar")
def nanvar(
    F: Builder,
    a: Term,
    *,
    axis: Shape | None = None,
    ddof: int = 0,
    keepdims: bool = False,
    root: bool = False,
) -> Term:
    def share(total: Expr, count: Expr) -> Expr:
        return p.where(count > 0, total / count, math.nan)

    x, axes = as_wide_floats(a), axes_of(a, axis)
    mean = nanmean(F, x, axis=axes, keepdims=True)
    gaps = F.pointwise(lambda x, mean: p.where(x == x, x - mean, 0), x, mean)
    spread = F.pointwise(share, F.square(gaps).sum(*axes), _numbers_in(x, axes) - ddof)
    result = root_of_sum(spread, 2) if root else spread
    return result.reshape(shape_without(a.shape, axes, keepdims)).astype(floating(a).dtype)
