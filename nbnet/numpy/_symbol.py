"""The Symbol that stands for an `np` array."""

import numbers
from collections.abc import Sequence
from typing import Any

from .._core import FLOAT32, IndexRangeError, as_whole
from .._core.graphs import Size, Value, infer
from .._core.operators import ARRAY
from ..symbol import Symbol
from . import _call
from . import _functions as np
from ._methods import Methods


class _Symbol(Methods, Symbol):  # type: ignore[misc]
    """A Symbol whose operators broadcast, and whose indexing takes part of the array."""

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

    def __pos__(self) -> "_Symbol":
        return self

    def __getitem__(self, key: Any) -> Any:
        """As in NumPy. Of a group, it chooses outputs instead."""
        if len(self._outputs) != 1 or isinstance(key, str):
            return _Symbol(self._outputs_at(key)._outputs)
        return self._view(self._indexed(key if isinstance(key, tuple) else (key,), ndmin=0))

    def _indexed(self, key: Sequence[Any], ndmin: int) -> "_Symbol":
        items = [_converted(item) for item in key]
        if not ndmin and all(item is None or type(item) in (int, Size, tuple) for item in items):
            return _by_slices(self, items)
        arrays = [item for item in items if isinstance(item, Symbol)]
        selection = tuple(ARRAY if isinstance(item, Symbol) else _plain(item) for item in items)
        masked = any(_is_mask(each._only_output()) for each in arrays)
        name = "_npx_masked_index" if masked else "_npx_index"
        return _call.apply(name, self, *arrays, selection=repr(selection), ndmin=ndmin)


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


def _plain(item: Any) -> Any:
    """Without symbolic sizes, since a key with arrays is stored as text."""
    if type(item) is tuple:
        return tuple(map(_plain, item))
    return int(item) if type(item) is Size else item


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
