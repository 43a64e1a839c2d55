"""How every `np` function reaches its operator, be it for arrays or for Symbols."""

import contextlib
import numbers
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._core import (
    ArgumentError,
    Array,
    BoundedCache,
    Device,
    UnsupportedError,
    as_indices,
    changed,
    invoke,
    kind_of_values,
    thread,
)
from .._core.graphs import Size, example_of
from .._core.operators import Op, lookup
from .._frontend.nesting import leaves, mapped
from .._frontend.numpy_face import numpy_face
from ..context import Context, _device_of
from ..ndarray import NDArray
from ..ndarray._conversion import default_type_for, real_values, typed_values
from ..ndarray._destinations import check_context
from ..symbol import Symbol, _nodes

Tensor = Any  # an array or a Symbol; as an argument, also a list or a number
Axes = int | Sequence[int] | None

_NUMBERS = (float, int, numbers.Real, np.bool_)  # the quick tests first
_operators: BoundedCache[tuple, Op] = BoundedCache(1024)


def is_number(value: Any) -> bool:
    return type(value) is not numpy_face.array and isinstance(value, _NUMBERS)


def is_tensor(value: Any) -> bool:
    return isinstance(value, NDArray | Symbol)


def makes_symbol(*values: Any) -> bool:
    return thread.scopes.np_symbols or any(isinstance(value, Symbol) for value in values)


def host_values(source: Any, dtype: Any = None) -> np.ndarray:
    """`source` in NumPy. It is float32 unless it has a type already, or one is given."""
    if dtype is None and isinstance(source, np.ndarray) and kind_of_values(source) in "biuf":
        dtype = source.dtype
    return typed_values(source, dtype)


def positions(value: Any) -> Tensor:
    """Indices or a mask, with the type that NumPy would give them rather than float32."""
    if is_tensor(values := exact(value)):
        return values
    return values if values.dtype == bool else as_indices(values)


def exact(value: Any) -> Tensor:
    """With the type that NumPy would give it, for numbers that are compared and must not round."""
    if is_tensor(value):
        return value
    if leaves(value, Size):
        return of_sizes(value, real_values)
    return value if leaves(value, NDArray) else real_values(value)


def of_sizes(value: Any, convert: Callable[[Any], np.ndarray]) -> Tensor:
    """As `constant(convert(value))`, for a number or a list with symbolic sizes."""
    for size in leaves(value, Size):
        default_type_for(size)  # notes the sizes for which the example's type is right
    example = convert(mapped(example_of, value))
    with changed(np_symbols=True):
        flat = tuple(leaves(value))
        return apply("_npx_constant", values=flat, shape=example.shape, dtype=example.dtype)


def tensors(*values: Any) -> list[Tensor]:
    """As `apply` would take them: all Symbols, or all arrays."""
    if makes_symbol(*values):
        return [_as_symbol(each).as_np_ndarray() for each in values]
    first = next((each for each in values if isinstance(each, NDArray)), None)
    device = _device_of(None) if first is None else first._device
    return [as_array(each, device).as_np_ndarray() for each in values]


def from_host(values: np.ndarray, device: Device) -> Tensor:
    return numpy_face.array._wrap(Array.copy_of(values, values.dtype, device))


def constant(values: np.ndarray) -> Tensor:
    """A Symbol that holds `values`."""
    flat = tuple((values.astype(int) if values.dtype == bool else values).ravel().tolist())
    with changed(np_symbols=True):
        if np.isfinite(values).all():
            return apply("_npx_constant", values=flat, shape=values.shape, dtype=values.dtype)
        if not values.ndim:
            return apply("_npi_full", shape=(), value=values.item(), dtype=values.dtype)
    raise ArgumentError("A list in a graph cannot hold inf or NaN. Use np.full, or a Constant.")


def apply(
    name: str, /, *inputs: Tensor, out: Any = None, ctx: Context | None = None, **attributes: Any
) -> Any:
    """The operator's output, or a list of them. Optional inputs that are None are left out."""
    results: Sequence[Any]
    if (
        set(map(type, inputs)) == {numpy_face.array}
        and ctx is None
        and not thread.scopes.np_symbols
    ):
        op = _operator(name, len(inputs), attributes)
        results = invoke(op, inputs, numpy_face.array)
    else:
        given = [each for each in inputs if each is not None]
        if len(given) < len(inputs) and not _may_lack(lookup(name), inputs):
            raise ArgumentError(f"{_title(name)} needs an array, not None.")
        op = _operator(name, len(given), attributes)
        if makes_symbol(*given):
            values = [_as_symbol(each)._only_output() for each in given]
            results = [
                numpy_face.symbol([value]) for value in _nodes.apply(op, values, _title(name))
            ]
        else:
            results = _run_on_anything(op, given, out, ctx)
    if out is not None:
        return written(results[0], out)
    return results[0] if len(results) == 1 else list(results)


def _may_lack(kind: type[Op], inputs: Sequence[Any]) -> bool:
    """Whether each input that is None is one that the operator can do without."""
    optional = [each.default is None for each in kind.input_parameters()]
    missing = (index for index, each in enumerate(inputs) if each is None)
    return all(index < len(optional) and optional[index] for index in missing)


def _operator(name: str, count: int, attributes: dict[str, Any]) -> Op:
    key: Any = (name, count, *attributes.items())
    try:
        return _operators[key]
    except (KeyError, TypeError):  # the latter for a list among the attributes
        kind = lookup(name)
    # None is spelt out, since MXNet's default may be another.
    settings = {k: "None" if v is None and k != "dtype" else v for k, v in attributes.items()}
    op = kind.create(settings | {"num_args": count} if kind.is_variadic() else settings)
    if not op.scalars:  # as keys, 0.0 and -0.0 would be the same
        with contextlib.suppress(TypeError):
            _operators.keep(key, op)
    return op


def _run_on_anything(op: Op, given: Sequence[Any], out: Any, ctx: Context | None) -> Sequence[Any]:
    check_context(_title(op.name), ctx, out)
    first = next((each for each in (*given, out) if isinstance(each, NDArray)), None)
    device = first._device if first is not None and ctx is None else _device_of(ctx)
    arrays = [as_array(each, device) for each in given]
    results = invoke(op, arrays, numpy_face.array, None, device)
    return results if ctx is None else [each.as_in_context(ctx) for each in results]


def as_array(value: Any, device: Device) -> NDArray:
    """`value` as an array. One made of a list of arrays is recorded, as `stack` is."""
    if isinstance(value, NDArray):
        return value
    if isinstance(value, list | tuple) and leaves(value, NDArray):
        return apply("_npi_stack", *(as_array(each, device) for each in value))
    return from_host(host_values(value), device)


def several(results: Any) -> list[Tensor]:
    """What `apply` gave, as a list even if it is one."""
    return results if isinstance(results, list) else [results]


def written(result: Tensor, out: Any) -> Tensor:
    """`out` once it holds `result`, or `result` itself if there is no `out`."""
    if out is None:
        return result
    if isinstance(out, tuple) and len(out) == 1:
        [out] = out
    if isinstance(result, Symbol):
        raise UnsupportedError("A Symbol cannot be written into `out`. Use what is returned.")
    if not isinstance(out, NDArray):
        raise ArgumentError(f"`out` must be an np array, not {out!r:.60}.")
    check_castable(result, out)
    return result.copyto(out)


def check_castable(result: NDArray, out: NDArray) -> None:
    if not np.can_cast(result.dtype, out.dtype, "same_kind"):
        raise ArgumentError(
            f"The result is {result.dtype}, which an array of {np.dtype(out.dtype)} cannot hold. "
            "Convert one of them with astype."
        )


def _title(name: str) -> str:
    return name.split("_", 2)[-1]


def _as_symbol(value: Any) -> Symbol:
    if isinstance(value, NDArray):
        raise ArgumentError(
            "A Symbol cannot be combined with an array. In a hybridized block, make arrays with "
            "F.np, pass them in as inputs, or make them Constants with self.params.get_constant."
        )
    if isinstance(value, Symbol):
        return value
    return of_sizes(value, host_values) if leaves(value, Size) else constant(host_values(value))


def only_c_order(order: str) -> None:
    if order not in ("C", "K", "A"):
        raise UnsupportedError(f"Arrays are always in C order, not {order!r}.")
