"""Functions that reduce an array over `axis`, which is one axis, several, or None for all."""

import math
from typing import Any

from ._call import (
    Axes,
    Tensor,
    apply,
    exact,
    is_number,
    makes_symbol,
    written,
)
from ._elementwise import isclose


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


def alltrue(a: Tensor, axis: Axes = None, out: Any = None, keepdims: bool = False) -> Tensor:
    """`all`, with NumPy's order of arguments."""
    return all(a, axis, keepdims, out)


def ptp(a: Tensor, axis: Axes = None, out: Any = None, keepdims: bool = False) -> Tensor:
    """The largest value less the smallest."""
    return written(max(a, axis, keepdims) - min(a, axis, keepdims), out)


def _answer(truth: Tensor) -> Any:
    return truth if makes_symbol(truth) else bool(truth)


def allclose(
    a: Tensor, b: Tensor, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> Any:
    """Whether `isclose` holds everywhere. For arrays it is a Python bool."""
    return _answer(all(isclose(a, b, rtol, atol, equal_nan)))


def array_equal(a1: Tensor, a2: Tensor, equal_nan: bool = False) -> Any:
    """Whether the shapes and all elements are equal. For arrays it is a Python bool."""
    return _answer(apply("_npx_array_equal", exact(a1), exact(a2), equal_nan=equal_nan))


def array_equiv(a1: Tensor, a2: Tensor) -> Any:
    """As `array_equal`, for shapes that broadcast."""
    return _answer(apply("_npx_array_equal", exact(a1), exact(a2), broadcast=True))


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


def cumsum(a: Tensor, axis: int | None = None, dtype: Any = None, out: Any = None) -> Tensor:
    """Running totals along one axis, or along the flattened array."""
    return apply("_np_cumsum", a, axis=axis, dtype=dtype, out=out)


def cumprod(a: Tensor, axis: int | None = None, dtype: Any = None, out: Any = None) -> Tensor:
    """Running products along one axis, or along the flattened array."""
    return apply("_npx_cumprod", a, axis=axis, dtype=dtype, out=out)


def trapezoid(y: Tensor, x: Tensor = None, dx: float = 1.0, axis: int = -1) -> Tensor:
    """The area under straight lines through `y`, at the places `x` or else `dx` apart."""
    return apply("_npx_trapezoid", y, x, dx=dx, axis=axis)


trapz = trapezoid


def unwrap(
    p: Tensor, discont: float | None = None, axis: int = -1, *, period: float = math.tau
) -> Tensor:
    """Angles, with periods added so that no step is more than `discont`, or than half a period."""
    return apply("_npx_unwrap", p, discont=discont, axis=axis, period=period)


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
