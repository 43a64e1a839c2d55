"""Weighted means, percentiles and covariances."""

from typing import Any

from ._call import Axes, Tensor, apply, host_values, is_number, is_tensor, written


def average(
    a: Tensor, axis: Axes = None, weights: Tensor = None, returned: bool = False, out: Any = None
) -> Tensor:
    """The weighted mean, and with `returned` also the sum of the weights."""
    weighted = weights is not None
    result = apply("_npi_average", a, weights, axis=axis, returned=returned, weighted=weighted)
    return (written(result[0], out), result[1]) if returned else written(result, out)


def percentile(
    a: Tensor,
    q: Tensor,
    axis: Axes = None,
    out: Any = None,
    overwrite_input: bool | None = None,
    interpolation: str = "linear",
    keepdims: bool = False,
) -> Tensor:
    """The value below which `q` percent lie. The axes of `q` come first in the result.

    `interpolation` is `'linear'`, `'lower'`, `'higher'`, `'midpoint'` or `'nearest'`.
    `overwrite_input` allows `a` to be changed, which is never needed.
    """
    return percentile_by("_npi_percentile", a, q, axis, out, interpolation, keepdims)


def percentile_by(
    name: str, a: Tensor, q: Tensor, axis: Axes, out: Any, method: str, keepdims: bool
) -> Tensor:
    array, number = (None, q) if is_number(q) else (fractions(q), None)
    settings = {"axis": axis, "interpolation": method, "keepdims": keepdims}
    return apply(name, a, array, q_scalar=number, out=out, **settings)  # type: ignore[arg-type]


def fractions(q: Tensor) -> Tensor:
    return q if is_number(q) or is_tensor(q) else host_values(q, float)


def quantile(
    a: Tensor,
    q: Tensor,
    axis: Axes = None,
    out: Any = None,
    overwrite_input: bool | None = None,
    interpolation: str = "linear",
    keepdims: bool = False,
) -> Tensor:
    """As `percentile`, for `q` between 0 and 1."""
    return percentile(a, fractions(q) * 100, axis, out, overwrite_input, interpolation, keepdims)


def median(
    a: Tensor,
    axis: Axes = None,
    out: Any = None,
    overwrite_input: bool = False,
    keepdims: bool = False,
) -> Tensor:
    """The middle value, or the mean of the two in the middle."""
    return percentile(a, 50, axis, out, overwrite_input, "midpoint", keepdims)


def cov(
    m: Tensor,
    y: Tensor = None,
    rowvar: bool = True,
    bias: bool = False,
    ddof: int | None = None,
    fweights: Tensor = None,
    aweights: Tensor = None,
    *,
    dtype: Any = None,
) -> Tensor:
    """The covariances of the rows of `m` and `y`, or without `rowvar` of their columns.

    It divides by the number of observations less `ddof`, which is 1, or 0 with `bias`. `fweights`
    say how often each observation occurred, and `aweights` how much it counts.
    """
    inputs = [m, *(each for each in (y, fweights, aweights) if each is not None)]
    weights: Any = {"fweights": fweights is not None, "aweights": aweights is not None}
    ddof = int(not bias) if ddof is None else ddof
    return apply("_npx_cov", *inputs, rowvar=rowvar, ddof=ddof, dtype=dtype, **weights)


def corrcoef(x: Tensor, y: Tensor = None, rowvar: bool = True, *, dtype: Any = None) -> Tensor:
    """`cov`, divided by the standard deviations."""
    inputs = [x] if y is None else [x, y]
    return apply("_npx_cov", *inputs, rowvar=rowvar, normed=True, dtype=dtype)
