"""Comparing arrays. A tolerance that is not given follows from the less precise type."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

__all__ = [
    "almost_equal",
    "almost_equal_ignore_nan",
    "assert_allclose",
    "assert_almost_equal",
    "assert_almost_equal_ignore_nan",
    "assert_almost_equal_with_err",
    "assert_exception",
    "collapse_sum_like",
    "compare_ndarray_tuple",
    "default_atols",
    "default_dtype",
    "default_numeric_eps",
    "default_rtols",
    "effective_dtype",
    "get_atol",
    "get_etol",
    "get_rtol",
    "get_tolerance",
    "get_tols",
    "np_reduce",
    "same",
    "same_array",
    "same_symbol_structure",
]

_FLOATS = ("float16", "float32", "float64")
_EXACT = ("bool", "int8", "uint8", "int32", "uint32", "int64", "uint64")


def _by_type(*for_floats: float, exact: Sequence[str] = _EXACT) -> dict[np.dtype, float]:
    table = dict(zip(_FLOATS, for_floats, strict=True)) | dict.fromkeys(exact, 0)
    return {np.dtype(name): value for name, value in table.items()}


def default_dtype() -> type:
    """The type of random test arrays: float32."""
    return np.float32


def default_rtols() -> dict[np.dtype, float]:
    """The relative tolerance for each type."""
    return _by_type(1e-2, 1e-4, 1e-5)


def default_atols() -> dict[np.dtype, float]:
    """The absolute tolerance for each type."""
    return _by_type(1e-1, 1e-3, 1e-20)


def default_numeric_eps() -> dict[np.dtype, float]:
    """The step of finite differences for each type. Powers of two add without rounding."""
    return _by_type(2**-6, 2**-9, 2**-14, exact=())


def effective_dtype(dat: Any) -> np.dtype:
    """The type whose precision the values of `dat` have."""
    return np.dtype(dat.dtype) if hasattr(dat, "dtype") else np.asarray(dat).dtype


def get_tolerance(dat: Any, tol: Any, default_tol: dict[np.dtype, float]) -> float:
    """`tol` if it is a number; otherwise the entry of `tol` or `default_tol` for `dat`'s type."""
    if tol is not None and not isinstance(tol, dict):
        return tol
    table = default_tol | {np.dtype(key): value for key, value in (tol or {}).items()}
    return table.get(effective_dtype(dat), 0)


def get_tols(x: Any, y: Any, rtol: Any, atol: Any) -> tuple[float, float]:
    """The relative and the absolute tolerance for comparing `x` with `y`."""
    return (
        max(get_tolerance(each, rtol, default_rtols()) for each in (x, y)),
        max(get_tolerance(each, atol, default_atols()) for each in (x, y)),
    )


def get_rtol(rtol: float | None = None, dtype: Any = np.float64) -> float:
    """`rtol`, or the default for `dtype`."""
    return default_rtols()[np.dtype(dtype)] if rtol is None else rtol


def get_atol(atol: float | None = None, dtype: Any = np.float64) -> float:
    """`atol`, or the default for `dtype`."""
    return default_atols()[np.dtype(dtype)] if atol is None else atol


def get_etol(etol: float | None = None) -> float:
    """The share of items that may differ: `etol`, or 0."""
    return etol or 0


def as_numpy(value: Any) -> np.ndarray:
    return value.asnumpy() if hasattr(value, "asnumpy") else np.asarray(value)


def same(a: Any, b: Any) -> bool:
    """Whether two arrays have one shape and equal values."""
    return np.array_equal(as_numpy(a), as_numpy(b))


def same_array(array1: Any, array2: Any) -> bool:
    """Whether two NDArrays are the same memory."""
    a, b = array1._array, array2._array
    return a.storage is b.storage and a.offset == b.offset and a.spec == b.spec


def same_symbol_structure(sym1: Any, sym2: Any) -> bool:
    """Whether two Symbols have the same operators in the same order."""
    from .._core.graphs import ancestors

    first, second = ([node.op_name for node in ancestors(s._outputs)] for s in (sym1, sym2))
    return first == second


def _mismatch(
    a: Any, b: Any, rtol: Any, atol: Any, equal_nan: bool, names: Sequence[str], shown: int
) -> tuple[float, str]:
    """The share of elements that are too far apart, and a report on the worst."""
    rtol, atol = get_tols(a, b, rtol, atol)
    a, b = as_numpy(a), as_numpy(b)
    sizes = a.size, b.size
    try:
        a, b = np.broadcast_arrays(a, b)
    except ValueError:
        raise AssertionError(_shapes_differ(a, b, names)) from None
    if 0 in sizes and max(sizes) > 1:  # nothing would be compared
        raise AssertionError(f"Only one of {names[0]} and {names[1]} is empty.")
    if a.dtype == np.float16 or b.dtype == np.float16:  # in which small tolerances vanish
        a, b = a.astype(np.float64), b.astype(np.float64)
    wrong = ~np.isclose(a, b, rtol, atol, equal_nan)
    if not wrong.any():
        return 0, ""
    x, y = a[wrong].astype(np.float64), b[wrong].astype(np.float64)
    with np.errstate(all="ignore"):
        excess = np.nan_to_num(abs(x - y) / (atol + rtol * abs(y)), nan=np.inf)
    places = np.argwhere(wrong)
    lines = [
        f"  at {tuple(places[i].tolist())}: {names[0]}={x[i]:.8g}, {names[1]}={y[i]:.8g}"
        for i in np.argsort(-excess, stable=True)[:shown]
    ]
    heading = f"{len(x)} of {wrong.size} items differ (rtol={rtol:g}, atol={atol:g}). The worst:"
    return len(x) / wrong.size, "\n".join([heading, *lines])


def _shapes_differ(a: Any, b: Any, names: Sequence[str]) -> str:
    return f"{names[0]} has shape {as_numpy(a).shape}, but {names[1]} has {as_numpy(b).shape}."


def _check_shapes(a: Any, b: Any, names: Sequence[str]) -> None:
    if as_numpy(a).shape != as_numpy(b).shape:
        raise AssertionError(_shapes_differ(a, b, names))


def almost_equal(
    a: Any,
    b: Any,
    rtol: Any = None,
    atol: Any = None,
    equal_nan: bool = False,
    use_broadcast: bool = True,
) -> bool:
    """Whether `abs(a - b) <= atol + rtol * abs(b)` everywhere."""
    if not use_broadcast:
        _check_shapes(a, b, "ab")
    return not _mismatch(a, b, rtol, atol, equal_nan, "ab", 0)[0]


def assert_almost_equal(
    a: Any,
    b: Any,
    rtol: Any = None,
    atol: Any = None,
    names: Sequence[str] = ("a", "b"),
    equal_nan: bool = False,
    use_broadcast: bool = True,
    mismatches: Sequence[int] = (10, 10),
) -> None:
    """Raise AssertionError unless `almost_equal`, listing the `mismatches[0]` worst items."""
    if not use_broadcast:
        _check_shapes(a, b, names)
    assert_almost_equal_with_err(a, b, rtol, atol, 0, names, equal_nan, mismatches)


def assert_almost_equal_with_err(
    a: Any,
    b: Any,
    rtol: Any = None,
    atol: Any = None,
    etol: float | None = None,
    names: Sequence[str] = ("a", "b"),
    equal_nan: bool = False,
    mismatches: Sequence[int] = (10, 10),
) -> None:
    """As `assert_almost_equal`, but a share `etol` of the items may differ."""
    share, report = _mismatch(a, b, rtol, atol, equal_nan, names, mismatches[0])
    if share > get_etol(etol):
        raise AssertionError(report)


def _without_nan(a: Any, b: Any) -> list[np.ndarray]:
    a, b = as_numpy(a), as_numpy(b)
    return [np.where(np.isnan(a) | np.isnan(b), 0, each) for each in (a, b)]


def almost_equal_ignore_nan(a: Any, b: Any, rtol: Any = None, atol: Any = None) -> bool:
    """As `almost_equal`, passing over the places where either holds NaN."""
    a, b = _without_nan(a, b)
    return almost_equal(a, b, rtol, atol)


def assert_almost_equal_ignore_nan(
    a: Any, b: Any, rtol: Any = None, atol: Any = None, names: Sequence[str] = ("a", "b")
) -> None:
    """As `assert_almost_equal`, passing over the places where either holds NaN."""
    a, b = _without_nan(a, b)
    assert_almost_equal(a, b, rtol, atol, names)


def assert_allclose(
    a: Any, b: Any, rtol: float = 1e-7, atol: float = 0, equal_nan: bool = True
) -> None:
    """`assert_almost_equal` with the defaults of NumPy's function of this name."""
    assert_almost_equal(a, b, rtol, atol, equal_nan=equal_nan)


def compare_ndarray_tuple(t1: Any, t2: Any, rtol: Any = None, atol: Any = None) -> None:
    """`assert_almost_equal` on arrays in nested tuples. None matches anything."""
    if t1 is None or t2 is None:
        return
    if not isinstance(t1, tuple | list):
        assert_almost_equal(t1, t2, rtol, atol)
        return
    if len(t1) != len(t2):
        raise AssertionError(f"One has {len(t1)} items, but the other has {len(t2)}.")
    for first, second in zip(t1, t2, strict=True):
        compare_ndarray_tuple(first, second, rtol, atol)


def assert_exception(f: Callable[..., Any], exception_type: Any, *args: Any, **kwargs: Any) -> None:
    """Raise AssertionError unless `f(*args, **kwargs)` raises `exception_type`."""
    try:
        f(*args, **kwargs)
    except exception_type:
        return
    raise AssertionError(f"{getattr(f, '__name__', f)} did not raise {exception_type}.")


def np_reduce(
    dat: np.ndarray, axis: Any, keepdims: bool, numpy_reduce_func: Callable[..., Any]
) -> Any:
    """A NumPy reduction applied to one axis after another; to all of them if `axis` is None."""
    axes = range(dat.ndim) if axis is None else np.atleast_1d(axis).astype(int) % max(dat.ndim, 1)
    result = dat
    for each in sorted(axes, reverse=True):
        result = numpy_reduce_func(result, axis=each)
    return np.expand_dims(result, tuple(axes)) if keepdims else result


def collapse_sum_like(a: np.ndarray, shape: Sequence[int]) -> np.ndarray:
    """Undo a broadcast from `shape` by summing, as a gradient does."""
    padded = (1,) * (a.ndim - len(shape)) + tuple(shape)
    if a.size == 0:
        return np.zeros(shape, a.dtype)
    axes = tuple(axis for axis, size in enumerate(padded) if size != a.shape[axis])
    return np.asarray(a.sum(axes)).reshape(shape)
