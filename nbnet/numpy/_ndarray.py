"""`np.ndarray`: an NDArray with NumPy's shapes, comparisons and mixing of types."""

import weakref
from collections.abc import Callable
from typing import Any, Self

import numpy as np

from .._core import FLOAT32, ArgumentError, make, thread
from ..context import Context
from ..ndarray import NDArray, _indexing, _lost_writes
from . import _recorded_writes
from ._call import check_castable, only_c_order, written
from ._methods import Methods
from ._protocols import call_function, call_ufunc


def _is_plain(array: NDArray, other: Any) -> bool:
    """Whether the classic rules give the same, as they do for floats of one type."""
    dtype = array._array.spec.dtype
    if type(other) is ndarray:
        return dtype.kind == "f" and other._array.spec.dtype == dtype
    return dtype.kind == "f" and (type(other) is float or type(other) is int)


def _arithmetic(name: str) -> Callable[..., Any]:
    quick, general = getattr(NDArray, name), getattr(Methods, name)
    return lambda self, other: (quick if _is_plain(self, other) else general)(self, other)


def _in_place(name: str) -> Callable[..., Any]:
    quick, general = getattr(NDArray, name.replace("__", "__i", 1), None), getattr(Methods, name)

    def method(self: "ndarray", other: Any) -> Any:
        if hasattr(self, "_copy_of") and _lost_writes.has_a_name(self):
            self._check_writable()  # without one it is `x[:, 1] += 1`, which is written back
        if thread.scopes.recording and _recorded_writes.is_needed(self, ..., other):
            return _assigned(self, general(self, other))
        if quick and _is_plain(self, other):
            return quick(self, other)
        result = general(self, other)
        return result if result is NotImplemented else written(result, self)

    return method


def _assigned(array: "ndarray", result: Any) -> Any:
    if result is NotImplemented:
        return result
    check_castable(result, array)
    _recorded_writes.write(array, ..., result)
    return array


class ndarray(Methods, NDArray):  # type: ignore[misc]  # noqa: N801
    """An n-dimensional array, as in NumPy. Make one with `np.array`, `np.zeros` and the like."""

    __slots__ = ("_base", "_copy_of", "_views")
    __module__ = "nbnet.numpy"
    _makers = "np.array, np.zeros or another function"
    _copy_of: "weakref.ref[ndarray]"  # set where NumPy would have given a view of that array

    @property
    def dtype(self) -> np.dtype:
        """The element type."""
        return self._array.spec.dtype.dtype

    def __repr__(self) -> str:
        values = self.asnumpy()
        text = np.array2string(values, separator=", ", prefix="array(")
        if values.size == 0 and values.ndim > 1:
            text += f", shape={values.shape}"
        if self.dtype not in (FLOAT32, np.bool_):
            text += f", dtype={self.dtype}"
        return f"array({text}{f', ctx={self._device}' * (self._device.kind != 'cpu')})"

    def __str__(self) -> str:
        return str(self.asnumpy())

    def as_in_ctx(self, ctx: Context) -> NDArray:
        """This array if it is on `ctx`, and otherwise a copy there."""
        return self.as_in_context(ctx)

    def as_np_ndarray(self) -> Self:
        """This array itself."""
        return self

    def item(self, *index: Any) -> int | float | bool:
        """One element as a Python number: the only one, or that at a flat or full `index`."""
        return self.asnumpy().item(*index) if index else super().item()

    def tolist(self) -> Any:
        """The values as nested lists of Python numbers."""
        return self.asnumpy().tolist()

    def reshape_view(self, *shape: Any) -> Self:
        """As `reshape`, but on the same memory."""
        sizes = np.broadcast_to(False, self.shape).reshape(*shape).shape
        view = self._apply(make("_reshape", shape=sizes), view_at=0)
        _recorded_writes.note_view(view, self)
        return view

    def __getitem__(self, key: Any) -> Self:
        """As in NumPy, but a view only if the selection is contiguous."""
        if _is_truth_value(key):
            return self[None][: int(bool(key))].copy()
        part = _indexing.get(self, key, ndmin=0)
        is_copy = part._array.storage is not self._array.storage
        if not is_copy:
            _recorded_writes.note_view(part, self)
        if source := getattr(self, "_copy_of", None):
            if not is_copy or _is_basic(key):
                part._copy_of = source
        elif is_copy and _is_basic(key):
            part._copy_of = weakref.ref(self)
        return part

    def __setitem__(self, key: Any, value: Any) -> None:
        _lost_writes.check_reachable(self)
        self._check_writable()
        if _is_truth_value(key):
            if not key:
                return
            key = ...
        if thread.scopes.recording and _recorded_writes.is_needed(self, key, value):
            _recorded_writes.write(self, key, value)
        else:
            _indexing.put(self, key, value)

    def _check_writable(self) -> None:
        if (source := getattr(self, "_copy_of", None)) and source() is not None:
            raise ArgumentError(
                "This array is a copy of a strided part or a transpose, where NumPy has a view, so "
                "a write to it would not reach the array that it came from. Write to that array, "
                "as in x[:, 1] = ..., or take a copy() to change only this one."
            )

    def transpose(self, *axes: Any) -> Self:  # type: ignore[override]
        """A copy with the axes in the given order, or reversed."""
        result = super().transpose(*axes)
        result._copy_of = weakref.ref(self)
        return result

    def copy(self, order: str = "C") -> Self:
        """A new array with the same values."""
        only_c_order(order)
        return super().copy()

    def __index__(self) -> int:
        if self.ndim or self.dtype.kind not in "iu":
            raise TypeError("Only an integer array without axes can stand for an index.")
        return int(self)

    def __contains__(self, value: Any) -> bool:
        return bool((self == value).any())

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **kwargs: Any) -> Any:
        return call_ufunc(ufunc, method, inputs, kwargs)

    def __array_function__(self, func: Any, types: Any, args: Any, kwargs: Any) -> Any:
        return call_function(func, args, kwargs)

    __add__, __radd__ = _arithmetic("__add__"), _arithmetic("__radd__")
    __sub__, __rsub__ = _arithmetic("__sub__"), _arithmetic("__rsub__")
    __mul__, __rmul__ = _arithmetic("__mul__"), _arithmetic("__rmul__")
    __truediv__, __rtruediv__ = _arithmetic("__truediv__"), _arithmetic("__rtruediv__")
    __pow__ = _arithmetic("__pow__")
    __iadd__, __isub__, __imul__ = map(_in_place, ("__add__", "__sub__", "__mul__"))
    __itruediv__, __imod__ = map(_in_place, ("__truediv__", "__mod__"))
    __iand__, __ior__, __ixor__ = map(_in_place, ("__and__", "__or__", "__xor__"))
    __ifloordiv__, __ipow__ = map(_in_place, ("__floordiv__", "__pow__"))
    __ilshift__, __irshift__ = map(_in_place, ("__lshift__", "__rshift__"))
    __hash__ = NDArray.__hash__


def _is_truth_value(key: Any) -> bool:
    if isinstance(key, ndarray | np.ndarray):
        return key.dtype == bool and not key.ndim
    return isinstance(key, bool | np.bool_)


def _is_basic(key: Any) -> bool:
    items = key if type(key) is tuple else (key,)
    return all(
        each is None or each is ... or isinstance(each, int | np.integer | slice) for each in items
    )
