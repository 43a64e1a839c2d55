"""`x[key]` and `x[key] = value`: a view where the selection is contiguous, else an operator."""

import numbers
import operator
from typing import Any, NamedTuple

import numpy as np

from .._core import (
    ArgumentError,
    Array,
    AutogradError,
    H,
    Handle,
    IndexRangeError,
    Shape,
    ShapeError,
    Spec,
    as_indices,
    as_type,
    check_overwrite,
    here,
    invoke,
    kind_of_values,
    live_links,
    make,
    note_unrecorded_write,
    thread,
)
from .._core.graphs import has_values, next_serial, remember
from .._core.operators import ARRAY, Key, is_assignable
from .._frontend.nesting import leaves
from ._conversion import lossless, real_values

_INDEX = np.dtype("int64")
_WHO = "Assignment"
_ALWAYS_EXACT = 256  # in bfloat16 too


class _Selection(NamedTuple):
    key: Key
    arrays: list[Handle]
    run: tuple[int, Shape] | None  # its first element and its shape, if it is contiguous


def get(x: H, key: Any, ndmin: int) -> H:
    """`x[key]`, with at least `ndmin` axes."""
    scopes, array = thread.scopes, x._array
    selection = select(array, key)
    offset = None
    if selection.run is not None:
        offset = selection.run[0] * array.spec.dtype.itemsize
        if not (scopes.recording or scopes.observer):
            # Rows of a dataset come this way, and should not each need a plan.
            view = _view(array, selection.run[0], selection.run[1] or (1,) * ndmin)
            if array.origin is not None or array.label is not None:  # a shape error can tell more
                op = make("_getitem", selection=selection.key, arrays=0, ndmin=ndmin)
                remember(next_serial(), op, here(), [array], [view])
            return x._wrap(view)
    op = make("_getitem", selection=selection.key, arrays=len(selection.arrays), ndmin=ndmin)
    return invoke(op, [x, *selection.arrays], type(x), view_at=offset)[0]


def put(x: Handle, key: Any, value: Any) -> None:
    """`x[key] = value`."""
    array = x._array
    dtype, device = array.spec.dtype, array.storage.device
    selection = select(array, key)
    if thread.scopes.recording:
        check_overwrite(x)
    target = None
    if selection.run is not None:
        whole = selection.run[1] == array.spec.shape
        target = x if whole else Handle._wrap(_view(array, *selection.run))
    if target is not None and isinstance(value, numbers.Real | np.bool_):
        if isinstance(value, numbers.Integral) and abs(int(value)) > _ALWAYS_EXACT:
            as_type(_WHO, real_values(value), dtype)
        fill = make("_fill", shape=target._array.spec.shape, dtype=dtype, value=value)
        invoke(fill, [], Handle, [target], device)
    else:
        source = _as_handle(value, array)
        is_recorded = thread.scopes.recording and live_links([source])[0]
        if is_recorded and (target is None or target._array.spec.size != array.spec.size):
            raise AutogradError(
                "A recorded value cannot be written into part of another array, where its "
                "gradient would be lost. Join the parts with concat or stack, or use where."
            )
        if is_recorded and target is not None and target is not x:  # such as the only row
            _copy_into(target, source)
            whole_again = make("_reshape", shape=array.spec.shape)
            x._link = invoke(whole_again, [target], Handle, view_at=0)[0]._link
            return
        if target is not None:
            _copy_into(target, source)
        else:
            op = make("_setitem", selection=selection.key, arrays=len(selection.arrays))
            invoke(op, [x, source, *selection.arrays], Handle)
    if target is not x:
        note_unrecorded_write(x)


def _view(array: Array, first: int, shape: Shape) -> Array:
    dtype = array.spec.dtype
    return Array(array.storage, array.offset + first * dtype.itemsize, Spec(shape, dtype))


def _as_handle(value: Any, like: Array) -> Handle:
    dtype = like.spec.dtype
    if isinstance(value, Handle):
        given = value._array.spec.dtype
        return value if given == dtype else invoke(lossless(_WHO, given, dtype), [value], Handle)[0]
    if thread.scopes.recording and any(live_links(leaves(value, Handle))):
        raise AutogradError(
            "A list of recorded arrays cannot be assigned, as their gradients would be lost. "
            "Join them with stack or concat."
        )
    values = np.asarray(value)
    if kind_of_values(values) not in "biuf":
        raise ArgumentError(f"Only numbers can be assigned to an array, not {value!r:.60}.")
    return Handle._wrap(Array.copy_of(as_type(_WHO, values, dtype), dtype, like.storage.device))


def _copy_into(target: Handle, source: Handle) -> None:
    wanted, given = target._array.spec, source._array.spec
    if not is_assignable(given.shape, wanted.shape):
        raise ShapeError(f"Cannot assign shape {given.shape} to shape {wanted.shape}.")
    if given.shape == wanted.shape:
        op = make("_copy")
    elif given.size == wanted.size:
        op = make("_reshape", shape=wanted.shape)
    else:
        op = make("_broadcast", shape=wanted.shape)
        if (surplus := len(given.shape) - len(wanted.shape)) > 0:
            trimmed = make("_reshape", shape=given.shape[surplus:])
            [source] = invoke(trimmed, [source], Handle, view_at=0)
    invoke(op, [source], Handle, [target], target._array.storage.device)


def select(array: Array, key: Any) -> _Selection:
    shape = array.spec.shape
    items = _expand(key if type(key) is tuple else (key,), array)
    parts: list[Any] = []
    arrays: list[Handle] = []
    spans: list[range] = []  # what is taken along each axis
    kept: list[int] = []
    for item in items:
        axis = len(spans)
        if item is None:
            parts.append(None)
            kept.append(1)
        elif isinstance(item, slice):
            parts.append(tuple(map(_bound, (item.start, item.stop, item.step))))
            spans.append(range(shape[axis])[slice(*parts[-1])])
            kept.append(len(spans[-1]))
        elif isinstance(item, np.ndarray):
            for extreme in (item.min(), item.max()) if item.size else ():
                _check_range(int(extreme), axis, shape[axis])
            parts.append(ARRAY)
            arrays.append(Handle._wrap(Array.copy_of(item, _INDEX, array.storage.device)))
            spans.append(range(0))
        elif isinstance(item, Handle):
            parts.append(ARRAY)
            arrays.append(_checked_copy(item, shape[axis]))
            spans.append(range(0))
        else:
            _check_range(item, axis, shape[axis])
            parts.append(item % shape[axis])
            spans.append(range(parts[-1], parts[-1] + 1))
    first = None if arrays else _start_if_contiguous(spans, shape)
    return _Selection(tuple(parts), arrays, None if first is None else (first, tuple(kept)))


def _checked_copy(indices: Handle, size: int) -> Handle:
    """As int64, and off the tape."""
    op = make("_indices", owner=make("_getitem", selection=()), least=-size, size=size)
    return invoke(op, [Handle._wrap(indices._array)], Handle)[0]


def _can_stay(item: Any, indexed: Array) -> bool:
    """Positions on the array's own GPU are not read back. A mask is, as it decides a shape."""
    if not (indexed.storage.on_gpu and isinstance(item, Handle)) or item._array.is_sparse:
        return False
    array = item._array
    is_mask = array.is_mask or array.spec.dtype == bool
    return array.storage.device == indexed.storage.device and has_values(array) and not is_mask


def _expand(key: tuple[Any, ...], array: Array) -> list[Any]:
    """One integer, slice or integer array for each axis, and None for each new axis."""
    shape = array.spec.shape
    items = [item if _can_stay(item, array) else _convert(item) for item in key]
    if key and _is_comparison(key[0]) and shape[:1] == (2,):
        items[0] = _for_two_rows(items[0], shape)
    if not shape and len(items) == 1 and type(items[0]) is slice and items[0] == slice(None):
        return []  # `x[:]` is how initializers and optimizers say "all of it"
    ellipses = [position for position, item in enumerate(items) if item is ...]
    used = sum(_axes_taken(item) for item in items)
    if used > len(shape) or len(ellipses) > 1:
        problem = "more than one ..." if len(ellipses) > 1 else f"{used} indices"
        raise IndexRangeError(f"An array of shape {shape} cannot take {problem}.")
    at = ellipses[0] if ellipses else len(items)
    items[at : at + 1] = [slice(None)] * (len(shape) - used)
    expanded, axis = list[Any](), 0
    for item in items:
        if isinstance(item, np.ndarray) and item.dtype == bool:
            if item.shape != shape[axis : axis + item.ndim] or not item.ndim:
                raise IndexRangeError(
                    f"A mask of shape {item.shape} does not fit shape {shape}. If its 0s and 1s "
                    "are positions, convert it with astype('int32')."
                )
            expanded += item.nonzero()
        else:
            expanded.append(item)
        axis += _axes_taken(item)
    return expanded


def _axes_taken(item: Any) -> int:
    if isinstance(item, np.ndarray) and item.dtype == bool:
        return item.ndim
    return 0 if item is None or item is ... else 1


def _convert(item: Any) -> Any:
    if type(item) is int or item is None or item is ... or isinstance(item, slice):
        return item
    if isinstance(item, numbers.Integral):
        return int(item)
    if isinstance(item, Handle) and not has_values(item._array):
        return np.zeros(item._array.spec.shape, _INDEX)
    if isinstance(item, Handle | np.ndarray | list | tuple | range):
        values = np.asarray(item)
        if _is_comparison(item) and np.isin(values, (0, 1)).all():
            return values.astype(bool)
        if kind_of_values(values) in "biuf":
            return values if values.dtype == bool else as_indices(values)
    raise IndexRangeError(f"An index is an integer, a slice or an array of them, not {item!r:.60}.")


def _is_comparison(item: Any) -> bool:
    """A classic comparison gives 0s and 1s in its inputs' type, which as an index are a mask."""
    return isinstance(item, Handle) and item._array.is_mask and item._array.spec.dtype != bool


def _for_two_rows(mask: np.ndarray, shape: Shape) -> np.ndarray:
    """With two rows, the 0s and 1s may be meant as positions, as in `colours[score > 0.5]`."""
    if mask.dtype != bool or mask.shape != shape[: mask.ndim]:
        return as_indices(mask)
    raise IndexRangeError(
        f"A comparison as an index into shape {shape} could be a mask, or the positions 0 and 1. "
        "Say which, with astype('bool') or astype('int32')."
    )


def _bound(value: Any) -> int | None:
    if value is None:
        return None
    if isinstance(value, Handle):
        return as_indices(np.asarray(value), "Slicing", "bound").item()
    return operator.index(value)


def _check_range(index: int, axis: int, size: int) -> None:
    if not -size <= index < size:
        raise IndexRangeError(f"Index {index} is out of range for axis {axis}, of size {size}.")


def _start_if_contiguous(spans: list[range], shape: Shape) -> int | None:
    if any(len(span) == 0 for span in spans):
        return 0
    first, inside = 0, False  # inside an axis of which several items are taken
    for span, size in zip(spans, shape, strict=True):
        if (len(span) > 1 and span.step != 1) or (inside and len(span) != size):
            return None
        inside |= len(span) > 1
        first = first * size + span.start
    return first
