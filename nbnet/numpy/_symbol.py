"""The Symbol that stands for an `np` array."""

import numbers
from collections.abc import Sequence
from typing import Any

from .._core import FLOAT32, IndexRangeError, as_whole
from .._core.graphs import Size, Value, infer
from .._core.operators import ARRAY
from ..symbol import Symbol
from ..symbol.symbol import _in_place
from . import _call
from . import _functions as np
from ._methods import Methods


class _Symbol(Methods, Symbol):  # type: ignore[misc]
    """A Symbol whose operators broadcast, and whose indexing takes part of the array."""

    _part_of: "tuple[_Symbol, Any] | None" = None  # where NumPy would have given a view

    def as_np_ndarray(self) -> "_Symbol":
        """This Symbol itself."""
        return self

    def astype(self, dtype: Any, copy: bool = True) -> "_Symbol":  # type: ignore[override]
        """Converted to another type. A graph copies only where it has to, whatever `copy` says."""
        return _Symbol(super().astype(dtype)._outputs)

    def copy(self, order: str = "C") -> "_Symbol":  # type: ignore[override]
        """See `np.copy`."""
        _call.only_c_order(order)
        return np.copy(self)

    __ifloordiv__, __iand__ = _in_place("__floordiv__"), _in_place("__and__")
    __ipow__ = _in_place("__pow__")
    __ior__, __ixor__ = _in_place("__or__"), _in_place("__xor__")
    __ilshift__, __irshift__ = _in_place("__lshift__"), _in_place("__rshift__")

    def __pos__(self) -> "_Symbol":
        return self

    def __getitem__(self, key: Any) -> Any:
        """As in NumPy. Of a group, it chooses outputs instead."""
        if len(self._outputs) != 1 or isinstance(key, str):
            return _Symbol(self._outputs_at(key)._outputs)
        items = key if isinstance(key, tuple) else (key,)
        part = self._indexed(items, ndmin=0)
        if all(
            each is None or each is ... or isinstance(each, numbers.Integral | slice)
            for each in items
        ):
            self._view(part)
            part._part_of = self, key
        return part

    def __setitem__(self, key: Any, value: Any) -> None:
        """From here on it stands for the array with `value` at `key`."""
        items = [_converted(item) for item in (key if isinstance(key, tuple) else (key,))]
        selection, arrays, masked = _selection(items)
        # One number under one mask needs no count of its places.
        is_dynamic = masked and not (len(items) == 1 and _call.is_number(value))
        name = "_npx_masked_assign" if is_dynamic else "_npx_assign"
        self._become(_call.apply(name, self, _call.exact(value), *arrays, selection=selection))

    def _become(self, new: Symbol) -> None:
        if self._part_of is not None:
            whole, key = self._part_of
            whole[key] = new
            self._outputs = whole[key]._outputs
        else:
            super()._become(new)

    def _indexed(self, key: Sequence[Any], ndmin: int) -> "_Symbol":
        items = [_converted(item) for item in key]
        if not ndmin and all(item is None or type(item) in (int, Size, tuple) for item in items):
            return _by_slices(self, items)
        selection, arrays, masked = _selection(items)
        name = "_npx_masked_index" if masked else "_npx_index"
        return _call.apply(name, self, *arrays, selection=selection, ndmin=ndmin)


def _converted(item: Any) -> Any:
    """An int, None, `...`, a Symbol, or the three parts of a slice."""
    if item is None or item is ... or isinstance(item, Symbol):
        return item
    if isinstance(item, numbers.Integral) and not isinstance(item, bool):
        return as_whole(item)
    if isinstance(item, slice):
        parts = (item.start, item.stop, item.step)
        return tuple(None if each is None else as_whole(each) for each in parts)
    if isinstance(item, str | numbers.Real):
        raise IndexRangeError(f"An index is an integer, a slice or an array of them, not {item!r}.")
    return _call._as_symbol(_call.positions(item))


def _selection(items: list[Any]) -> tuple[tuple[Any, ...], list[Symbol], bool]:
    """The key with ARRAY for each Symbol, those Symbols, and whether one of them is a mask."""
    arrays = [item for item in items if isinstance(item, Symbol)]
    selection = tuple(ARRAY if isinstance(item, Symbol) else item for item in items)
    return selection, arrays, any(_is_mask(each._only_output()) for each in arrays)


def _is_mask(value: Value) -> bool:
    if value.node.op_name == "Cast" or value.node.op_name.endswith("_constant"):
        return value.node.operator.given()["dtype"].kind == "b"
    dtype = infer(Symbol([value])._graph(), {}, FLOAT32)[value].dtype
    return dtype is not None and dtype.kind == "b"


def _by_slices(x: _Symbol, items: list[Any]) -> _Symbol:
    """In operators that MXNet has too, so that it can load the graph."""
    taken = [item for item in items if item is not None]
    spans = [(i, i + 1 or None, None) if type(i) is not tuple else i for i in taken]
    if spans:
        begin, end, step = zip(*spans, strict=True)
        x = _call.apply("_npi_slice", x, begin=begin, end=end, step=step)
    if single := tuple(axis for axis, item in enumerate(taken) if type(item) is not tuple):
        x = np.squeeze(x, single)
    for axis, item in enumerate(item for item in items if type(item) not in (int, Size)):
        x = np.expand_dims(x, axis) if item is None else x
    return x
