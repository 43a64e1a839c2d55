"""Reductions that pass over NaN, which gets no gradient. Where all are NaN, so is a mean."""

from typing import Any

from ._call import Axes, Tensor, apply, tensors
from ._reductions import cumprod, cumsum, prod, sum
from ._statistics import fractions, percentile_by


def _with(a: Tensor, value: int) -> Tensor:
    return apply("_npx_without_nan", a, value=value)


def _in_type(a: Tensor, dtype: Any) -> Tensor:
    return a if dtype is None else tensors(a)[0].astype(dtype)


def nansum(
    a: Tensor, axis: Axes = None, dtype: Any = None, out: Any = None, keepdims: bool = False
) -> Tensor:
    """`sum`, with 0 for NaN."""
    return sum(_with(a, 0), axis, dtype, keepdims, out=out)


def nanprod(
    a: Tensor, axis: Axes = None, dtype: Any = None, out: Any = None, keepdims: bool = False
) -> Tensor:
    """`prod`, with 1 for NaN."""
    return prod(_with(a, 1), axis, dtype, out, keepdims)


def nancumsum(a: Tensor, axis: int | None = None, dtype: Any = None, out: Any = None) -> Tensor:
    """`cumsum`, with 0 for NaN."""
    return cumsum(_with(a, 0), axis, dtype, out)


def nancumprod(a: Tensor, axis: int | None = None, dtype: Any = None, out: Any = None) -> Tensor:
    """`cumprod`, with 1 for NaN."""
    return cumprod(_with(a, 1), axis, dtype, out)


def nanmax(a: Tensor, axis: Axes = None, out: Any = None, keepdims: bool = False) -> Tensor:
    """The largest value that is not NaN."""
    return apply("_npx_nanmax", a, axis=axis, keepdims=keepdims, out=out)


def nanargmax(
    a: Tensor, axis: int | None = None, out: Any = None, *, keepdims: bool = False
) -> Tensor:
    """Where `nanmax` first is. It raises where all are NaN."""
    return apply("_npx_nanargmax", a, axis=axis, keepdims=keepdims, out=out)


def nanmin(a: Tensor, axis: Axes = None, out: Any = None, keepdims: bool = False) -> Tensor:
    """The smallest value that is not NaN."""
    return apply("_npx_nanmin", a, axis=axis, keepdims=keepdims, out=out)


def nanargmin(
    a: Tensor, axis: int | None = None, out: Any = None, *, keepdims: bool = False
) -> Tensor:
    """Where `nanmin` first is. It raises where all are NaN."""
    return apply("_npx_nanargmin", a, axis=axis, keepdims=keepdims, out=out)


def nanmean(
    a: Tensor, axis: Axes = None, dtype: Any = None, out: Any = None, keepdims: bool = False
) -> Tensor:
    """The mean of what is not NaN."""
    return apply("_npx_nanmean", _in_type(a, dtype), axis=axis, keepdims=keepdims, out=out)


def nanvar(
    a: Tensor,
    axis: Axes = None,
    dtype: Any = None,
    out: Any = None,
    ddof: int = 0,
    keepdims: bool = False,
) -> Tensor:
    """The variance of what is not NaN."""
    return apply(
        "_npx_nanvar", _in_type(a, dtype), axis=axis, ddof=ddof, keepdims=keepdims, out=out
    )


def nanstd(
    a: Tensor,
    axis: Axes = None,
    dtype: Any = None,
    out: Any = None,
    ddof: int = 0,
    keepdims: bool = False,
) -> Tensor:
    """The square root of `nanvar`."""
    return apply(
        "_npx_nanvar",
        _in_type(a, dtype),
        axis=axis,
        ddof=ddof,
        keepdims=keepdims,
        root=True,
        out=out,
    )


def nanpercentile(
    a: Tensor,
    q: Tensor,
    axis: Axes = None,
    out: Any = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
) -> Tensor:
    """`percentile` of what is not NaN, with `method` for its `interpolation`."""
    return percentile_by("_npx_nanpercentile", a, q, axis, out, method, keepdims)


def nanquantile(
    a: Tensor,
    q: Tensor,
    axis: Axes = None,
    out: Any = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
) -> Tensor:
    """As `nanpercentile`, for `q` between 0 and 1."""
    return nanpercentile(a, fractions(q) * 100, axis, out, overwrite_input, method, keepdims)


def nanmedian(
    a: Tensor,
    axis: Axes = None,
    out: Any = None,
    overwrite_input: bool = False,
    keepdims: bool = False,
) -> Tensor:
    """The median of what is not NaN."""
    return nanpercentile(a, 50, axis, out, overwrite_input, "midpoint", keepdims)
