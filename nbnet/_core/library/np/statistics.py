"""Means and spreads in `np`."""

from typing import Any

from ...ir.dtype import FLOAT32, DType
from ...ir.promotion import common_type
from ...ir.spec import Shape
from ...primitives.terms import Builder, Term
from ..defined import operator
from .common import (
    as_asked,
    as_wide_floats,
    axes_of,
    checked,
    count_of,
    filled,
    floating,
    joined,
    line,
    mean_over,
    number,
    promoted,
    reduced,
    require,
    root_of_sum,
    with_rank,
)
from .diagonals import diagonal


@operator("_npi_mean")
def mean(
    F: Builder,
    a: Term,
    *,
    axis: Shape | None = None,
    dtype: DType | None = None,
    keepdims: bool = False,
) -> Term:
    a = as_asked(a, dtype, "mean")
    result = mean_over(a, axes_of(a, axis), keepdims)
    return result.exactly_as(dtype, "mean") if dtype else result.astype(floating(a).dtype)


def _spread(name: str, is_root: bool) -> None:
    @operator(f"_npi_{name}")
    def expand(
        F: Builder,
        a: Term,
        *,
        axis: Shape | None = None,
        dtype: DType | None = None,
        ddof: int = 0,
        keepdims: bool = False,
    ) -> Term:
        x, axes = as_wide_floats(as_asked(a, dtype, name)), axes_of(a, axis)
        squares = reduced(F.square(x - mean_over(x, axes, True)), "sum", axes, keepdims)
        spread = squares / max(count_of(a, axes) - ddof, 0)
        result = root_of_sum(spread, 2) if is_root else spread
        return result.exactly_as(dtype or floating(a).dtype, name)


_spread("var", is_root=False)
_spread("std", is_root=True)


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
        count = count_of(a, axes)
        return [result, filled(F, result.shape, result.dtype, count)] if returned else [result]
    if weights.shape != a.shape:
        fits = axis is not None and len(axes) == 1 and weights.shape == (a.shape[axes[0]],)
        require(fits, "needs weights of its input's shape, or one for each index of a given axis")
        weights = line(weights, axes[0], a.ndim)
    dtype = common_type(a.dtype, weights.dtype)
    dtype = dtype if dtype.kind == "f" else FLOAT32
    a, weights = promoted(as_wide_floats(a), as_wide_floats(weights))
    total = reduced(weights.broadcast_to(a.shape), "sum", axes)
    results = [reduced(a * weights, "sum", axes) / total, total]
    return [each.astype(dtype) for each in results[: 1 + returned]]


def _is_count(x: Any) -> Any:
    return (x >= 0) & (x % 1 == 0)


def _is_weight(x: Any) -> Any:
    return x >= 0


@operator("_npx_cov")
def cov(
    F: Builder,
    *inputs: Term,
    rowvar: bool = True,
    ddof: int = 1,
    fweights: bool = False,
    aweights: bool = False,
    normed: bool = False,
    dtype: DType | None = None,
) -> Term:
    """The arrays of variables, and then the weights that the flags announce."""
    arrays = inputs[: len(inputs) - fweights - aweights]
    require(arrays and all(x.ndim <= 2 for x in arrays), "needs vectors or matrices")
    rows = [with_rank(x, 2) if rowvar or x.ndim < 2 else x.mT for x in arrays]
    x = joined(rows, 0)
    x = as_asked(x, dtype, "cov")
    dtype, count, x = dtype or floating(x).dtype, x.shape[1], as_wide_floats(x)
    given = [each.astype(x.dtype) for each in inputs[len(arrays) :]]
    require(all(each.shape == (count,) for each in given), "needs one weight for each observation")
    if not given:
        centred = x - x.mean(1)
        result = F._matmul(centred, centred, transpose_b=True) / max(count - ddof, 0)
    else:
        f, a = number(x, 1), number(x, 1)
        if fweights:
            f = checked(given[0], _is_count, "cov needs whole fweights of at least 0, not {}.")
        if aweights:
            a = checked(given[-1], _is_weight, "cov needs aweights of at least 0, not {}.")
        total = (weights := f * a).sum(0)
        centred = x - (x * weights).sum(1) / total
        freedom = F.relu(total - (weights * a).sum(0) * ddof / total)
        result = F._matmul(centred * weights, centred, transpose_b=True) / freedom
    if normed:
        spread = F.sqrt(diagonal(F, result))
        result = F.clip(result / spread / spread[:, None], a_min=-1, a_max=1)
    return (result.reshape(()) if result.shape[0] == 1 else result).astype(dtype)
