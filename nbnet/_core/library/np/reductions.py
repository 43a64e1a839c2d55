"""`np` operators that reduce, order or count along axes."""

import itertools
import math
from typing import Any, Literal

import numpy as np

from ...ir.attributes import Scalar
from ...ir.errors import ArgumentError
from ...ir.promotion import summing
from ...ir.spec import FLOAT32, Shape, Spec
from ...primitives.scalar import primitives as p
from ...primitives.terms import Builder, Term
from ..defined import operator
from .common import (
    BOOL,
    FLOAT64,
    INT64,
    along,
    axes_of,
    axis_of,
    filled,
    floating,
    joined,
    part,
    permuted,
    reduced,
    require,
    require_integers,
    resized,
    root_of_sum,
    with_one_float_type,
)
from .elementwise import around


def _total(name: str, with_initial: str) -> None:
    @operator(f"_np_{name}")
    def expand(
        F: Builder,
        a: Term,
        *,
        axis: Shape | None = None,
        dtype: np.dtype | None = None,
        keepdims: bool = False,
        initial: Scalar | None = None,
    ) -> Term:
        total = reduced(F, name, a.astype(dtype or a.dtype), axes_of(a, axis), keepdims)
        total = total.astype(summing([total.dtype]).result)
        if initial is not None:
            total = getattr(F, with_initial)(total, scalar=initial)
        return total.exactly_as(dtype, name) if dtype else total


_total("sum", "_plus_scalar")
_total("prod", "_mul_scalar")


def _extreme(name: str) -> None:
    @operator(f"_np_{name}")
    def value(F: Builder, a: Term, *, axis: Shape | None = None, keepdims: bool = False) -> Term:
        return reduced(F, name, a, axes_of(a, axis), keepdims)

    @operator(f"_npi_arg{name}")
    def position(F: Builder, a: Term, *, axis: int | None = None, keepdims: bool = False) -> Term:
        flat, at = along(a, axis)
        require(flat.shape[at], "has no value for an empty axis")
        kept = (1,) * (a.ndim if axis is None else 1) * keepdims
        spec = Spec(resized(flat.shape, at, *kept), INT64)
        return F.call(getattr(np, f"arg{name}"), [flat], spec, axis=at)


_extreme("max")
_extreme("min")


def _truth(function: Any) -> None:
    @operator(f"_np_{function.__name__}")
    def expand(F: Builder, a: Term, *, axis: Shape | None = None, keepdims: bool = False) -> Term:
        axes = axes_of(a, axis)
        shape = [1 if i in axes else n for i, n in enumerate(a.shape) if keepdims or i not in axes]
        return F.call(function, [a], Spec(tuple(shape), BOOL), axis=axes)


_truth(np.all)
_truth(np.any)


@operator("_npi_mean")
def mean(
    F: Builder,
    a: Term,
    *,
    axis: Shape | None = None,
    dtype: np.dtype | None = None,
    keepdims: bool = False,
) -> Term:
    result = floating(reduced(F, "mean", a.astype(dtype or a.dtype), axes_of(a, axis), keepdims))
    return result.exactly_as(dtype, "mean") if dtype else result


def _spread(name: str, is_root: bool) -> None:
    @operator(name)
    def expand(
        F: Builder,
        a: Term,
        *,
        axis: Shape | None = None,
        dtype: np.dtype | None = None,
        ddof: int = 0,
        keepdims: bool = False,
    ) -> Term:
        x, axes = a.astype(dtype or a.dtype), axes_of(a, axis)
        # Squares overflow float16, and float32 would round large integers.
        x = x.astype(np.result_type(x.dtype, FLOAT32))
        squares = F.square(x - reduced(F, "mean", x, axes, True))
        spread = reduced(F, "mean", squares, axes, keepdims)
        if ddof:
            count = math.prod(a.shape[each] for each in axes)
            spread = spread * (count / (count - ddof) if count > ddof else math.inf)
        result = root_of_sum(F, spread, 2) if is_root else spread
        return result.exactly_as(dtype or floating(a).dtype, name.removeprefix("_npi_"))


_spread("_npi_var", is_root=False)
_spread("_npi_std", is_root=True)


@operator("_npi_average", outputs=lambda op: 1 + op.returned, hints=("weighted",))
def average(
    F: Builder,
    a: Term,
    weights: Term | None = None,
    *,
    axis: Shape | None = None,
    returned: bool = False,
) -> list[Term]:
    axes = axes_of(a, axis)
    if weights is None:
        result = mean(F, a, axis=axis)
        count = math.prod(a.shape[each] for each in axes)
        return [result, filled(F, result.shape, result.dtype, count)] if returned else [result]
    if weights.shape != a.shape:
        fits = axis is not None and len(axes) == 1 and weights.shape == (a.shape[axes[0]],)
        require(fits, "needs weights of its input's shape, or one for each index of a given axis")
        weights = weights.reshape(resized((1,) * a.ndim, axes[0], weights.size))
    a, weights = map(floating, with_one_float_type(a, weights))
    total = reduced(F, "sum", weights.broadcast_to(a.shape), axes, False)
    return [reduced(F, "sum", a * weights, axes, False) / total, total][: 1 + returned]


@operator("_npi_diff")
def diff(F: Builder, a: Term, *, n: int = 1, axis: int = -1) -> Term:
    require(n >= 0, f"cannot take {n} differences")
    axis = axis_of(a, axis)
    for _ in range(n):
        a = part(F, a, axis, 1, None) - part(F, a, axis, None, -1)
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
            return [arrays.pop(0).reshape((-1,)).astype(a.dtype)]
        return [] if number is None else [filled(F, (1,), a.dtype, number)]

    before, after = end(to_begin_arr_given, to_begin_scalar), end(to_end_arr_given, to_end_scalar)
    return joined(F, [*before, diff(F, a.reshape((a.size,))), *after], 0)


# ---- Ordering


@operator("_npi_sort")
def sort(F: Builder, a: Term, *, axis: int | None = -1, is_ascend: bool = True) -> Term:
    a, axis = along(a, axis)
    return F.sort(a, axis=axis, is_ascend=is_ascend) if a.size else a


@operator("_npi_argsort")
def argsort(
    F: Builder, a: Term, *, axis: int | None = -1, is_ascend: bool = True, dtype: np.dtype = INT64
) -> Term:
    a, axis = along(a, axis)
    return F.argsort(a, axis=axis, is_ascend=is_ascend, dtype=dtype) if a.size else a.astype(dtype)


def _percent(q: np.ndarray) -> np.ndarray:
    if not ((q >= 0) & (q <= 100)).all():
        raise ArgumentError("Percentiles lie between 0 and 100, and quantiles between 0 and 1.")
    return q


@operator("_npi_percentile")
def percentile(
    F: Builder,
    a: Term,
    q: Term | None = None,
    *,
    axis: Shape | None = None,
    interpolation: Literal["linear", "lower", "higher", "midpoint", "nearest"] = "linear",
    keepdims: bool = False,
    q_scalar: float | None = None,
) -> Term:
    if q is None:
        require(q_scalar is not None, "needs a percentile")
        q = filled(F, (), FLOAT64, float(_percent(np.array(q_scalar))))
    else:
        q = F._after(q, F.call(_percent, [q], q.spec)).astype(FLOAT64)
    axes = axes_of(a, axis)
    others = [each for each in range(a.ndim) if each not in axes]
    count, rest = math.prod(a.shape[i] for i in axes), [a.shape[i] for i in others]
    require(count, "has no value for an empty axis")
    rows = permuted(F, floating(a), (*axes, *others)).reshape((count, *rest))
    ordered, place = sort(F, rows, axis=0), q * (count - 1) / 100
    below, above = F.floor(place), F.ceil(place)
    choices = {"lower": below, "higher": above, "nearest": around(F, place)}
    if interpolation in choices:
        result = F.take(ordered, choices[interpolation])
    else:
        share = place - below if interpolation == "linear" else (above - below) / 2
        low, high = F.take(ordered, below), F.take(ordered, above)
        result = low + (high - low) * share.astype(low.dtype).reshape(q.shape + (1,) * len(rest))
    # Sorting puts NaN last, where it would go unnoticed.
    last = F._getitem(ordered, selection=(-1,))
    result = F.pointwise(lambda x, last: p.where(last == last, x, last), result, last)
    kept = [1 if i in axes else size for i, size in enumerate(a.shape)] if keepdims else rest
    return result.reshape((*q.shape, *kept))


# ---- Counting


def _histogram(a: np.ndarray, edges: Any = None, *, bins: Any, range: Any) -> Any:
    return np.histogram(a.astype(FLOAT64), bins if edges is None else edges, range)


@operator("_npi_histogram", outputs=lambda op: 2)
def histogram(
    F: Builder,
    a: Term,
    bins: Term | None = None,
    *,
    bin_cnt: int | None = None,
    range: tuple[float, ...] | None = None,
) -> list[Term]:
    count = (bin_cnt or 0) if bins is None else bins.size - 1
    require(count > 0 and (bins is None or bins.ndim == 1), "needs at least one bin")
    edges = a.dtype if a.dtype.kind == "f" else FLOAT32
    specs = Spec((count,), INT64), Spec((count + 1,), bins.dtype if bins else edges)
    return F.call(_histogram, [a, bins] if bins else [a], *specs, bins=bin_cnt, range=range)


@operator("_npi_bincount", dynamic_shape=True, hints=("has_weights",))
def bincount(F: Builder, x: Term, weights: Term | None = None, *, minlength: int = 0) -> Term:
    require_integers(x)
    counts = F.unsized(np.bincount, x, minlength=minlength)
    if weights is None:
        return counts.astype(x.dtype) if x.dtype.itemsize >= 4 else counts
    if weights.shape != x.shape:
        raise ArgumentError(f"bincount needs weights of shape {x.shape}, not {weights.shape}.")
    return F._backward_take(weights, x, shape=counts.shape)


def _unique(a: np.ndarray, *, axis: int) -> tuple[np.ndarray, ...]:
    _, first, inverse, counts = np.unique(a, True, True, True, axis if a.ndim > 1 else None)
    return first, inverse.ravel(), counts


@operator(
    "_npi_unique",
    dynamic_shape=True,
    outputs=lambda op: 1 + op.return_index + op.return_inverse + op.return_counts,
)
def unique(
    F: Builder,
    a: Term,
    *,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
) -> list[Term]:
    a, axis = along(a, axis)
    found = F.unsized(_unique, a, count=3, axis=axis)
    wanted = (return_index, return_inverse, return_counts)
    return [F.take(a, found[0], axis=axis), *itertools.compress(found, wanted)]


@operator("_npx_nonzero", "_npi_nonzero", dynamic_shape=True)
def nonzero(F: Builder, a: Term) -> Term:
    return F.unsized(np.argwhere, a if a.ndim else a.reshape((1,)))
