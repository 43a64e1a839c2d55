"""Making `np` arrays. They are float32 unless the source is an array of another type."""

from typing import Any

import numpy as np

from .. import ndarray as nd
from .._core.ir.errors import UnsupportedError
from ..context import Context
from ._ndarray import ndarray


def array(object: Any, dtype: Any = None, ctx: Context | None = None) -> ndarray:
    """A copy of anything array-like."""
    if dtype is None and isinstance(object, np.ndarray):
        dtype = object.dtype
    return nd.array(object, ctx, dtype).as_np_ndarray()


def full(
    shape: Any,
    fill_value: float,
    dtype: Any = None,
    order: str = "C",
    ctx: Context | None = None,
    out: ndarray | None = None,
) -> ndarray:
    """An array with `fill_value` in every element."""
    if order != "C":
        raise UnsupportedError(f"Arrays are always in C order, not {order!r}.")
    result = nd.full(shape, fill_value, ctx, dtype, out)
    return result.as_np_ndarray() if out is None else out


def zeros(shape: Any, dtype: Any = None, order: str = "C", ctx: Context | None = None) -> ndarray:
    """An array of zeros."""
    return full(shape, 0, dtype, order, ctx)


def ones(shape: Any, dtype: Any = None, order: str = "C", ctx: Context | None = None) -> ndarray:
    """An array of ones."""
    return full(shape, 1, dtype, order, ctx)


def arange(
    start: float,
    stop: float | None = None,
    step: float = 1,
    dtype: Any = None,
    ctx: Context | None = None,
) -> ndarray:
    """From `start` up to `stop` in steps, or from 0 up to `start`."""
    return nd.arange(start, stop, step, ctx=ctx, dtype=dtype).as_np_ndarray()
