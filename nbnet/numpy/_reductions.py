"""Functions that reduce an array over `axis`, which is one axis, several, or None for all."""

from typing import Any

from ._call import Axes, Tensor, apply, host_values, is_number, is_tensor, written


def sum(
    a: Tensor,
    axis: Axes = None,
    dtype: Any = None,
    keepdims: bool = False,
    initial: float | None = None,
    out: Any = None,
) -> Tensor:
    """The sum. It keeps the array's type, but bools are counted in int64."""
    start = {} if initial is None else {"initial": initial}
    return apply("_np_sum", a, axis=axis, dtype=dtype, keepdims=keepdims, out=out, **start)  # type: ignore[arg-type]


def prod(
    a: Tensor, axis: Axes = None, dtype: Any = None, out: Any = None, keepdims: bool = False
) -> Tensor:
    """The product."""
    return apply("_np_prod", a, axis=axis, dtype=dtype, keepdims=keepdims, out=out)


def mean(
    a: Tensor, axis: Axes = None, dtype: Any = None, out: Any = None, keepdims: bool = False
) -> Tensor:
    """The mean. That of integers is float32."""
    return apply("_npi_mean", a, axis=axis, dtype=dtype, keepdims=keepdims, out=out)


def var(
    a: Tensor,
    axis: Axes = None,
    dtype: Any = None,
    out: Any = None,
    ddof: int = 0,
    keepdims: bool = False,
) -> Tensor:
    """The variance: squared deviations, summed and divided by their number less `ddof`."""
    return apply("_npi_var", a, axis=axis, dtype=dtype, ddof=ddof, keepdims=keepdims, out=out)


def std(
    a: Tensor,
    axis: Axes = None,
    dtype: Any = None,
    out: Any = None,
    ddof: int = 0,
    keepdims: bool = False,
) -> Tensor:
    """The square root of `var`."""
    return apply("_npi_std", a, axis=axis, dtype=dtype, ddof=ddof, keepdims=keepdims, out=out)


def max(a: Tensor, axis: Axes = None, keepdims: bool = False, out: Any = None) -> Tensor:
    """The largest value."""
    return apply("_np_max", a, axis=axis, keepdims=keepdims, out=out)


def min(a: Tensor, axis: Axes = None, keepdims: bool = False, out: Any = None) -> Tensor:
    """The smallest value."""
    return apply("_np_min", a, axis=axis, keepdims=keepdims, out=out)


def all(a: Tensor, axis: Axes = None, keepdims: bool = False, out: Any = None) -> Tensor:
    """Whether no element is 0."""
    return apply("_np_all", a, axis=axis, keepdims=keepdims, out=out)


def any(a: Tensor, axis: Axes = None, keepdims: bool = False, out: Any = None) -> Tensor:
    """Whether some element is not 0."""
    return apply("_np_any", a, axis=axis, keepdims=keepdims, out=out)


amax, amin, product, sometrue = max, min, prod, any


def argmax(
    a: Tensor, axis: int | None = None, out: Any = None, *, keepdims: bool = False
) -> Tensor:
    """Where the largest value first is, along one axis or in the flattened array."""
    return apply("_npi_argmax", a, axis=axis, keepdims=keepdims, out=out)


def argmin(
    a: Tensor, axis: int | None = None, out: Any = None, *, keepdims: bool = False
) -> Tensor:
    """Where the smallest value first is, along one axis or in the flattened array."""
    return apply("_npi_argmin", a, axis=axis, keepdims=keepdims, out=out)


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
    array, number = (
        (None, q) if is_number(q) else (q if is_tensor(q) else host_values(q, float), None)
    )
    settings = {"axis": axis, "interpolation": interpolation, "keepdims": keepdims}
    return apply("_npi_percentile", a, array, q_scalar=number, out=out, **settings)  # type: ignore[arg-type]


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
    share = q if is_number(q) or is_tensor(q) else host_values(q, float)
    return percentile(a, share * 100, axis, out, overwrite_input, interpolation, keepdims)


def cumsum(a: Tensor, axis: int | None = None, dtype: Any = None, out: Any = None) -> Tensor:
    """Running totals along one axis, or along the flattened array."""
    return apply("_np_cumsum", a, axis=axis, dtype=dtype, out=out)


def diff(
    a: Tensor, n: int = 1, axis: int = -1, prepend: Tensor = None, append: Tensor = None
) -> Tensor:
    """Each element less the one before it, `n` times over, after extending `a` at either end."""
    if prepend is not None or append is not None:
        parts = (_as_edge(a, prepend, axis), a, _as_edge(a, append, axis))
        a = apply("_npi_concatenate", *(x for x in parts if x is not None), axis=axis)
    return apply("_npi_diff", a, n=n, axis=axis)


def _as_edge(a: Tensor, end: Tensor, axis: int) -> Tensor:
    if not is_number(end):
        return end
    return apply("_npi_full_like", sum(a, axis, keepdims=True), fill_value=end)


def ediff1d(ary: Tensor, to_end: Tensor = None, to_begin: Tensor = None) -> Tensor:
    """`diff` of the flattened array, with `to_begin` and `to_end` around the result."""
    arrays, settings = [], dict[str, Any]()
    for name, end in (("to_begin", to_begin), ("to_end", to_end)):
        is_array = end is not None and not is_number(end)
        arrays += [end] * is_array
        settings |= {f"{name}_arr_given": is_array, f"{name}_scalar": None if is_array else end}
    return apply("_npi_ediff1d", ary, *arrays, **settings)
