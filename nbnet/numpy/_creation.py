"""Making `np` arrays. They are float32 unless the source is an array of another type."""

from typing import Any

import numpy as np

from .._core import ArgumentError, AutogradError, invoke, live_links, make, thread
from .._core.graphs import Size
from .._frontend.nesting import leaves
from .._frontend.numpy_face import numpy_face
from ..context import Context, _device_of
from ..ndarray import NDArray
from ..ndarray._conversion import default_type_for, range_type
from ..symbol import Symbol
from ._call import (
    Tensor,
    apply,
    as_array,
    constant,
    from_host,
    host_values,
    is_number,
    is_tensor,
    of_sizes,
    only_c_order,
    several,
)

Ctx = Context | None


def array(object: Any, dtype: Any = None, ctx: Ctx = None) -> Tensor:
    """A copy of anything array-like."""
    if isinstance(object, Symbol):
        return object.as_np_ndarray().astype(dtype) if dtype else copy(object)
    if isinstance(object, NDArray):
        cast = make("Cast", dtype=object.dtype if dtype is None else dtype)
        return invoke(cast, [object], numpy_face.array, device=_device_of(ctx))[0]
    if thread.scopes.recording and leaves(object, NDArray):  # NumPy would drop their gradients
        return array(as_array(object, _device_of(ctx)), dtype or np.float32, ctx)
    if thread.scopes.tracing is not None and leaves(object, Size):
        return of_sizes(object, lambda example: host_values(example, dtype))
    values = host_values(object, dtype)
    return constant(values) if thread.scopes.np_symbols else from_host(values, _device_of(ctx))


def asarray(a: Any, dtype: Any = None) -> Tensor:
    """As `array`, but an array or a Symbol that has that type already is not copied."""
    if not is_tensor(a):
        return array(a, dtype)
    return a.as_np_ndarray() if dtype is None else a.as_np_ndarray().astype(dtype, copy=False)


def copy(a: Tensor, out: Any = None) -> Tensor:
    """A new array with the same values."""
    return apply("_np_copy", a, out=out)


def zeros(shape: Any, dtype: Any = None, order: str = "C", ctx: Ctx = None) -> Tensor:
    """An array of zeros."""
    only_c_order(order)
    return apply("_npi_zeros", shape=shape, dtype=dtype, ctx=ctx)


def ones(shape: Any, dtype: Any = None, order: str = "C", ctx: Ctx = None) -> Tensor:
    """An array of ones."""
    only_c_order(order)
    return apply("_npi_ones", shape=shape, dtype=dtype, ctx=ctx)


def empty(shape: Any, dtype: Any = None, order: str = "C", ctx: Ctx = None) -> Tensor:
    """An array whose values are yet to be written."""
    return zeros(shape, dtype, order, ctx)


def full(
    shape: Any,
    fill_value: Any,
    dtype: Any = None,
    order: str = "C",
    ctx: Ctx = None,
    out: Any = None,
) -> Tensor:
    """An array with `fill_value`, a number or an array that broadcasts, in every element."""
    only_c_order(order)
    if not is_number(fill_value):
        source = fill_value if is_tensor(fill_value) else array(fill_value, dtype, ctx)
        source = source.astype(dtype) if dtype else source
        return apply("_npi_broadcast_to", source, shape=shape, ctx=ctx, out=out)
    if dtype is None:
        dtype = bool if isinstance(fill_value, bool | np.bool_) else getattr(out, "dtype", None)
    if dtype is None and (own := default_type_for(fill_value)).kind != "f":
        dtype = own
    return apply("_npi_full", shape=shape, value=fill_value, dtype=dtype, ctx=ctx, out=out)


def full_like(
    a: Tensor,
    fill_value: float,
    dtype: Any = None,
    order: str = "C",
    ctx: Ctx = None,
    out: Any = None,
) -> Tensor:
    """`fill_value` in the shape of `a`, and by default in its type."""
    only_c_order(order)
    return apply("_npi_full_like", a, fill_value=fill_value, dtype=dtype, ctx=ctx, out=out)


def zeros_like(
    a: Tensor, dtype: Any = None, order: str = "C", ctx: Ctx = None, out: Any = None
) -> Tensor:
    """Zeros in the shape of `a`, and by default in its type."""
    return full_like(a, 0, dtype, order, ctx, out)


def ones_like(
    a: Tensor, dtype: Any = None, order: str = "C", ctx: Ctx = None, out: Any = None
) -> Tensor:
    """Ones in the shape of `a`, and by default in its type."""
    return full_like(a, 1, dtype, order, ctx, out)


def empty_like(
    prototype: Tensor, dtype: Any = None, order: str = "C", subok: bool = False, shape: Any = None
) -> Tensor:
    """As `empty`, in the shape and type of `prototype` unless others are given.

    Arrays have no subclasses, so the result is the same for either `subok`.
    """
    if shape is None:
        return zeros_like(prototype, dtype, order)
    return zeros_like(apply("_npx_resize", prototype, new_shape=shape), dtype, order)


def arange(
    start: Any, stop: Any = None, step: Any = 1, dtype: Any = None, ctx: Ctx = None
) -> Tensor:
    """From `start` up to `stop` in steps, or from 0 up to `start`."""
    given = (0, start, step) if stop is None else (start, stop, step)
    start, stop, step = _as_numbers("arange", *given)
    return apply(
        "_npi_arange",
        start=start,
        stop=stop,
        step=1 if step is None else step,
        dtype=dtype or range_type(start, stop, step),
        ctx=ctx,
    )


def _as_numbers(who: str, *bounds: Any) -> list[Any]:
    if thread.scopes.recording and any(live_links(leaves(bounds, NDArray))):
        raise AutogradError(
            f"{who} reads its bounds as numbers, so no gradient would reach them. Scale and shift "
            "its result instead, or pass x.detach()."
        )
    return [x.item() if isinstance(x, NDArray) else x for x in bounds]


def _only_first_axis(axis: int) -> None:
    if axis not in (0, -1):
        raise ArgumentError(f"The result has one axis, so no axis {axis}.")


def linspace(
    start: float,
    stop: float,
    num: int = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: Any = None,
    axis: int = 0,
    ctx: Ctx = None,
) -> Tensor:
    """`num` evenly spaced values, and with `retstep` also the space between them."""
    _only_first_axis(axis)
    start, stop = _as_numbers("linspace", start, stop)
    settings = {"num": num, "endpoint": endpoint, "dtype": dtype}
    values = apply("_npi_linspace", start=start, stop=stop, ctx=ctx, **settings)
    gaps = num - bool(endpoint)
    return (values, (stop - start) / gaps if gaps > 0 else np.nan) if retstep else values


def logspace(
    start: float,
    stop: float,
    num: int = 50,
    endpoint: bool = True,
    base: float = 10.0,
    dtype: Any = None,
    axis: int = 0,
    ctx: Ctx = None,
) -> Tensor:
    """`base` to the power of each value of `linspace`."""
    _only_first_axis(axis)
    start, stop = _as_numbers("logspace", start, stop)
    settings = {"num": num, "endpoint": endpoint, "base": base, "dtype": dtype}
    return apply("_npi_logspace", start=start, stop=stop, ctx=ctx, **settings)


def eye(N: int, M: int | None = None, k: int = 0, dtype: Any = None, ctx: Ctx = None) -> Tensor:
    """An `N` by `M` matrix with ones on diagonal `k`, and zeros elsewhere."""
    return apply("_npi_eye", N=N, M=M, k=k, dtype=dtype, ctx=ctx)


def identity(n: int, dtype: Any = None, ctx: Ctx = None) -> Tensor:
    """The `n` by `n` identity matrix."""
    return apply("_npi_identity", shape=(n, n), dtype=dtype, ctx=ctx)


def tri(N: int, M: int | None = None, k: int = 0, dtype: Any = None, ctx: Ctx = None) -> Tensor:
    """An `N` by `M` matrix with ones up to diagonal `k`, and zeros above it."""
    return apply("_npx_tri", N=N, M=M, k=k, dtype=dtype, ctx=ctx)


def indices(dimensions: Any, dtype: Any = np.int32, ctx: Ctx = None) -> Tensor:
    """For each axis of a grid, every cell's index along it."""
    return apply("_npi_indices", dimensions=dimensions, dtype=dtype, ctx=ctx)


def meshgrid(
    *xi: Tensor, indexing: str = "xy", sparse: bool = False, copy: bool = True
) -> list[Tensor]:
    """Each vector spread over the grid that they span. `'xy'` swaps the first two axes.

    With `sparse` they keep a size of 1 on the other axes. They are copies, whatever `copy` says.
    """
    if indexing not in ("xy", "ij"):
        raise ArgumentError(f"indexing must be 'xy' or 'ij', not {indexing!r}.")
    axes = list(range(len(xi)))
    if indexing == "xy":
        axes[:2] = reversed(axes[:2])
    lines = [
        apply("_np_reshape", x, newshape=[-1 if other == axis else 1 for other in range(len(xi))])
        for x, axis in zip(xi, axes, strict=True)
    ]
    return lines if sparse or not lines else several(apply("_npx_broadcast_arrays", *lines))


def blackman(M: int, dtype: Any = None, ctx: Ctx = None) -> Tensor:
    """Blackman's window of `M` points."""
    return apply("_npi_blackman", M=M, dtype=dtype, ctx=ctx)


def hamming(M: int, dtype: Any = None, ctx: Ctx = None) -> Tensor:
    """Hamming's window of `M` points."""
    return apply("_npi_hamming", M=M, dtype=dtype, ctx=ctx)


def hanning(M: int, dtype: Any = None, ctx: Ctx = None) -> Tensor:
    """Hann's window of `M` points."""
    return apply("_npi_hanning", M=M, dtype=dtype, ctx=ctx)
