"""Making NDArrays."""

from typing import Any

import numpy as np

from .._core import (
    DENSE,
    FLOAT32,
    ArgumentError,
    Array,
    Shape,
    SparseArray,
    Spec,
    as_dtype,
    as_storage_type,
    invoke,
    live_links,
    make,
    thread,
    wrapped,
)
from .._core.operators import declare
from .._frontend.nesting import leaves
from ..context import Context, _device_of
from . import _internal
from ._conversion import default_type_for, range_type, typed_values
from ._destinations import check_context
from .ndarray import NDArray

_SHAPE = declare(Shape)


def dense_array(source_array: Any, ctx: Context | None = None, dtype: Any = None) -> NDArray:
    """`nd.array`, of a source that is not sparse."""
    device = _device_of(ctx)
    if isinstance(source_array, NDArray):
        cast = make("Cast", dtype=source_array.dtype if dtype is None else dtype)
        return invoke(cast, [source_array], NDArray, device=device)[0]
    if thread.scopes.recording and any(live_links(leaves(source_array, NDArray))):
        rows = [dense_array(each, ctx, dtype) for each in source_array]
        return _internal.stack(*rows)  # a copy by NumPy would drop their gradients
    values = typed_values(source_array, dtype)
    return NDArray._wrap(Array.copy_of(values, values.dtype, device))


def empty(
    shape: Any, ctx: Context | None = None, dtype: Any = None, stype: str | None = None
) -> NDArray:
    """An array whose values are whatever its memory held. A sparse one holds zeros."""
    if as_storage_type(stype) != DENSE:
        return zeros(shape, ctx, dtype, stype)
    result = Array.empty(_spec(shape, dtype), _device_of(ctx))
    result.storage.address()  # now, since several readers might otherwise race to do it
    return NDArray._wrap(result)


def full(
    shape: Any, val: Any, ctx: Context | None = None, dtype: Any = None, out: NDArray | None = None
) -> NDArray:
    """An array with `val` in every element."""
    check_context("full", ctx, out)
    if dtype is None and out is not None:
        dtype = out.dtype
    elif dtype is None and type(val) is not float and not isinstance(val, NDArray):
        dtype = default_type_for(val)
    shape, dtype = _spec(shape, dtype)
    if isinstance(val, NDArray | np.ndarray):
        result = empty(shape, ctx, dtype) if out is None else out
        result[...] = dense_array(val, ctx, dtype)
        return result
    fill = make("_fill", shape=shape, dtype=dtype, value=val)
    if out is not None:
        return invoke(fill, [], NDArray, [out], out._device)[0]
    return invoke(fill, [], NDArray, device=_device_of(ctx))[0]


def zeros(
    shape: Any,
    ctx: Context | None = None,
    dtype: Any = None,
    stype: str | None = None,
    *,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """An array of zeros. `name` is for code that also runs on Symbols."""
    check_context("zeros", ctx, out)
    if as_storage_type(stype) == DENSE:
        return full(shape, 0, ctx, dtype, out)
    nothing = SparseArray.zeros(as_storage_type(stype), _spec(shape, dtype), _device_of(ctx))
    return wrapped(NDArray, nothing) if out is None else wrapped(NDArray, nothing).copyto(out)


def ones(
    shape: Any,
    ctx: Context | None = None,
    dtype: Any = None,
    *,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """An array of ones. `name` is for code that also runs on Symbols."""
    return full(shape, 1, ctx, dtype, out)


def arange(
    start: float,
    stop: float | None = None,
    step: float = 1.0,
    repeat: int = 1,
    infer_range: bool | None = None,
    ctx: Context | None = None,
    dtype: Any = None,
    *,
    name: str | None = None,
) -> NDArray:
    """From `start` up to `stop` in steps, each value `repeat` times. It is float32 by default."""
    if infer_range:
        raise ArgumentError("infer_range needs a graph to infer from; give `stop` instead.")
    dtype = dtype or range_type(start, stop, step)
    return _internal._arange(start, stop, step, repeat, dtype=dtype, ctx=ctx)


def linspace(
    start: float,
    stop: float,
    num: int,
    endpoint: bool = True,
    ctx: Context | None = None,
    dtype: Any = None,
    *,
    name: str | None = None,
) -> NDArray:
    """`num` evenly spaced values from `start` to `stop`, which is left out unless `endpoint`."""
    return _internal._linspace(start, stop, num, endpoint, dtype, ctx=ctx)


def eye(
    N: int, M: int = 0, k: int = 0, ctx: Context | None = None, dtype: Any = None, **kwargs: Any
) -> NDArray:
    """An `N` by `M` matrix (square if `M` is 0) with ones on diagonal `k`, and zeros elsewhere."""
    return _internal._eye(N, M, k, dtype, ctx=ctx, **kwargs)


def as_shape(shape: Any) -> Shape:
    """A user's shape, in which every size is known."""
    try:
        sizes = _SHAPE.parse(shape)
    except (ValueError, TypeError):
        sizes = (-1,)
    if min(sizes, default=0) < 0:
        raise ArgumentError(f"A shape is a tuple of sizes, none of them negative, not {shape!r}.")
    return sizes


def _spec(shape: Any, dtype: Any) -> Spec:
    return Spec(as_shape(shape), FLOAT32 if dtype is None else as_dtype(dtype))
