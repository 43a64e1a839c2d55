"""`np` operators that sort, and that search in what is sorted. NaN comes last."""

import math
from typing import Any, Literal

from ...ir.dtype import DType
from ...ir.errors import ArgumentError
from ...ir.spec import Shape
from ...primitives.scalar import primitives as p
from ...primitives.scalar.formula import Expr
from ...primitives.terms import Builder, Term
from ..defined import operator
from .common import (
    BOOL,
    FLOAT64,
    INT64,
    along,
    axes_of,
    axis_of,
    checked,
    choose,
    count_of,
    filled,
    floating,
    holds,
    is_nan,
    joined,
    number,
    require,
    shape_without,
    with_one_float_type,
)


@operator("_npi_sort")
def sort(F: Builder, a: Term, *, axis: int | None = -1, is_ascend: bool = True) -> Term:
    a, axis = along(a, axis)
    if not a.size:
        return a
    return F._take_along(a, F._argsort(a, axis=axis, ascending=is_ascend), axis=axis)


@operator("_npi_argsort")
def argsort(
    F: Builder, a: Term, *, axis: int | None = -1, is_ascend: bool = True, dtype: DType = INT64
) -> Term:
    a, axis = along(a, axis)
    if not a.size:
        return a.astype(dtype)
    return F._argsort(a, axis=axis, ascending=is_ascend).exactly_as(dtype, "argsort")


@operator("_npx_partition")
def partition(
    F: Builder, a: Term, *, kth: Shape, axis: int | None = -1, positions: bool = False
) -> Term:
    """A whole sort, which is a partition for every `kth`."""
    a, axis = along(a, axis)
    size = a.shape[axis]
    require(all(-size <= k < size for k in kth), f"has no place {kth} among {size}", (a, axis))
    return (argsort if positions else sort)(F, a, axis=axis)


@operator("_npx_lexsort")
def lexsort(F: Builder, *keys: Term, axis: int = -1) -> Term:
    require(keys and all(x.shape == keys[0].shape for x in keys), "needs keys of one shape")
    axis = axis_of(keys[0], axis)
    order = F._argsort(keys[0], axis=axis)
    for key in keys[1:]:
        change = F._argsort(F._take_along(key, order, axis=axis), axis=axis)
        order = F._take_along(order, change, axis=axis)
    return order


# ---- Percentiles

Method = Literal["linear", "lower", "higher", "midpoint", "nearest"]
_PERCENT = "Percentiles lie between 0 and 100, and quantiles between 0 and 1."


def _is_percent(q: Any) -> Any:
    return (q >= 0) & (q <= 100)


def _between(low: Expr, high: Expr, share: Expr) -> Expr:
    is_endless = (low == high) & (abs(low) == math.inf)
    return p.where(is_endless, low, low + (high - low) * share)


def _percentile(name: str, skips_nan: bool) -> None:
    @operator(name)
    def expand(
        F: Builder,
        a: Term,
        q: Term | None = None,
        *,
        axis: Shape | None = None,
        interpolation: Method = "linear",
        keepdims: bool = False,
        q_scalar: float | None = None,
    ) -> Term:
        if q is not None:
            q = checked(q, _is_percent, _PERCENT).astype(FLOAT64)
        elif q_scalar is not None and _is_percent(q_scalar):
            q = filled(F, (), FLOAT64, q_scalar)
        else:
            raise ArgumentError(_PERCENT)
        axes = axes_of(a, axis)
        others = [each for each in range(a.ndim) if each not in axes]
        count, width = count_of(a, axes), count_of(a, others)
        require(count, "has no value for an empty axis")
        rows = floating(a).transpose(*axes, *others).reshape((count, width))
        ordered, last = sort(F, rows, axis=0), filled(F, (), FLOAT64, count - 1)
        if skips_nan:
            last = F.relu(last - is_nan(rows).sum(0).astype(FLOAT64))
        result = _at(F, ordered, q.reshape((q.size, 1)) * last / 100, interpolation)
        if not skips_nan:  # sorting puts it last, where it would go unnoticed
            result = F.pointwise(lambda x, top: p.where(top == top, x, top), result, ordered[-1])
        return result.reshape((*q.shape, *shape_without(a.shape, axes, keepdims)))


def _at(F: Builder, ordered: Term, place: Term, method: Method) -> Term:
    """The values of each column at places that may have a fraction."""

    def taken(whole: Term) -> Term:
        rows = whole.astype(INT64).broadcast_to((place.shape[0], ordered.shape[1]))
        return F._take_along(ordered, rows, axis=0)

    below, above = F.floor(place), F.ceil(place)
    if method == "linear":
        share = (place - below).astype(ordered.dtype)
        return F.pointwise(_between, taken(below), taken(above), share)
    if method == "midpoint":
        return taken(below) / 2 + taken(above) / 2
    return taken({"lower": below, "higher": above, "nearest": F._round_even(place)}[method])


_percentile("_npi_percentile", skips_nan=False)
_percentile("_npx_nanpercentile", skips_nan=True)


# ---- Searching


@operator("_npx_searchsorted")
def searchsorted(F: Builder, a: Term, v: Term, *, side: Literal["left", "right"] = "left") -> Term:
    """A binary search for all of `v` at once."""

    def comes_before(item: Expr, x: Expr) -> Expr:
        if side == "right":
            return (item <= x) | (x != x)
        return (item < x) | ((x != x) & (item == item))

    require(a.ndim == 1, "needs a vector to search in")
    found, step = F._after(filled(F, v.shape, INT64, 0), a, v), 1
    while 2 * step <= a.size:
        step *= 2
    while step and a.size:
        further = F._minimum_scalar(found + step, scalar=a.size)
        found = choose(holds(comes_before, F.take(a, further - 1), v), further, found)
        step //= 2
    return found


def _is_zero(x: Any) -> Any:
    return x == 0


@operator("_npx_digitize")
def digitize(F: Builder, x: Term, bins: Term, *, right: bool = False) -> Term:
    require(bins.ndim == 1, "needs a vector of edges")
    side: Any = "left" if right else "right"
    if bins.size < 2:
        return searchsorted(F, bins, x, side=side)
    is_falling = holds(lambda first, last: first > last, bins[0], bins[-1])
    rising = choose(is_falling, bins[::-1], bins)
    turns = holds(lambda a, b: a > b, rising[:-1], rising[1:])
    turns = checked(turns, _is_zero, "digitize needs edges that only rise or only fall.")
    found = searchsorted(F, F._after(rising, turns), x, side=side)
    return choose(is_falling, bins.size - found, found)


@operator("_npx_isin")
def isin(F: Builder, a: Term, among: Term) -> Term:
    if not among.size:
        return F._after(filled(F, a.shape, BOOL, 0), a, among)
    ordered = sort(F, among, axis=None)
    nearest = F.take(ordered, searchsorted(F, ordered, a), mode="clip")
    return holds(lambda x, y: x == y, a, nearest)


@operator("_npx_interp")
def interp(
    F: Builder,
    x: Term,
    xp: Term,
    fp: Term,
    *,
    left: float | None = None,
    right: float | None = None,
    period: float | None = None,
) -> Term:
    def on_line(x: Expr, x0: Expr, x1: Expr, y0: Expr, y1: Expr) -> Expr:
        share = p.where(x0 == x1, 0, x - x0) / p.where(x0 == x1, 1, x1 - x0)
        return p.where(share == 0, y0, _between(y0, y1, share))

    require(xp.ndim == 1 and xp.size and xp.shape == fp.shape, "needs one value for each point")
    require(period != 0, "needs a period other than 0")
    dtype = with_one_float_type(floating(fp), x, xp)[0].dtype
    x, xp, fp = (each.astype(FLOAT64) for each in (x, xp, fp))
    if period is not None:
        x, xp = (F._mod_scalar(each, scalar=abs(period)) for each in (x, xp))
        order = F._argsort(xp, axis=0)
        xp, fp, left, right = F.take(xp, order), F.take(fp, order), None, None
        xp = joined([xp[-1:] - abs(period), xp, xp[:1] + abs(period)], 0)
        fp = joined([fp[-1:], fp, fp[:1]], 0)
    above = searchsorted(F, xp, x, side="right")
    ends = [F.take(each, at, mode="clip") for each in (xp, fp) for at in (above - 1, above)]
    y = F.pointwise(on_line, x, *ends)
    if left is not None:
        y = choose(holds(lambda x, first: x < first, x, xp[0]), number(y, left), y)
    if right is not None:
        y = choose(holds(lambda x, last: x > last, x, xp[-1]), number(y, right), y)
    return choose(is_nan(x), x, y).astype(dtype)
