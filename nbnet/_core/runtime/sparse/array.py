"""The core's sparse array, and conversions between storage types."""

from typing import Any, NoReturn

import numpy as np

from ...ir.errors import ShapeError, UnsupportedError
from ...ir.spec import Device, Spec
from ..array import Array, Handle
from ..engine import engine
from ..storage import Storage
from ..tape import Link
from .pattern import DENSE, Pattern


class SparseSpec(Spec):
    """Equal to no dense spec. So no cached plan fits it, and dense calls need not look for it."""

    __slots__ = ()

    def __eq__(self, other: object) -> bool:
        return type(other) is SparseSpec and tuple.__eq__(self, other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = tuple.__hash__


class SparseArray(Array):
    """A pattern, and a dense array of the values in it. Its own storage holds no bytes."""

    __slots__ = ("pattern", "values")
    is_sparse = True

    def __init__(self, pattern: Pattern, values: Array) -> None:
        spec = SparseSpec(pattern.shape, values.spec.dtype)
        super().__init__(Storage(0, values.storage.device), 0, spec)
        self.hold(pattern, values)

    def hold(self, pattern: Pattern, values: Array) -> None:
        """Replace its contents."""
        if values.spec.shape != pattern.values_shape:
            raise ShapeError(
                f"A {pattern.stype} array of shape {pattern.shape} with {len(pattern.indices)} "
                f"indices needs values of shape {pattern.values_shape}, not {values.spec.shape}."
            )
        self.pattern, self.values = pattern, values
        self.storage.version += 1

    @staticmethod
    def of(pattern: Pattern, values: np.ndarray, dtype: Any, device: Device) -> "SparseArray":
        return SparseArray(pattern, Array.copy_of(values, dtype, device))

    @staticmethod
    def zeros(stype: str, spec: Spec, device: Device) -> "SparseArray":
        pattern = Pattern.of_keys(stype, spec.shape, ())
        return SparseArray.of(pattern, np.zeros(pattern.values_shape), spec.dtype, device)

    @property
    def address(self) -> NoReturn:
        raise UnsupportedError("This needs a dense array. Convert it with tostype('default').")

    def view(self) -> np.ndarray:
        """A dense copy, which cannot be written to."""
        dense = np.zeros(*self.spec)
        as_slots(dense, self.pattern)[self.pattern.keys] = read(self.values)
        dense.flags.writeable = False
        return dense

    def values_at(self, keys: np.ndarray) -> np.ndarray:
        """The slots with these keys, stored or not."""
        positions = self.pattern.find(keys)
        found = np.zeros((len(keys), *self.pattern.slot_shape), self.spec.dtype)
        found[positions >= 0] = read(self.values)[positions[positions >= 0]]
        return found

    def values_in(self, pattern: Pattern) -> Array:
        """What its values would be under another pattern."""
        if pattern is self.pattern:
            return self.values
        return Array.copy_of(self.values_at(pattern.keys), self.spec.dtype, self.storage.device)


def read(array: Array) -> np.ndarray:
    """The values, once they are ready. The result must not outlive `array`."""
    engine.wait_to_read(array.storage)
    return array.view()


def as_slots(dense: np.ndarray, pattern: Pattern) -> np.ndarray:
    return dense.reshape(pattern.slots, *pattern.slot_shape)


def storage_type(array: Array) -> str:
    return array.pattern.stype if isinstance(array, SparseArray) else DENSE


def wrapped(kind: type[Handle], array: Array, link: Link | None = None) -> Any:
    """A handle of the class that the front end of `kind` has for the storage type of `array`."""
    return kind._stored_as(storage_type(array))._wrap(array, link)


def converted(array: Array, stype: str) -> Array:
    """`array` itself if it is stored so, and otherwise a copy that leaves out slots of zeros."""
    if storage_type(array) == stype:
        return array
    (shape, dtype), device, dense = array.spec, array.storage.device, read(array)
    if stype == DENSE:
        return Array.copy_of(dense, dtype, device)
    slots = as_slots(dense, Pattern.of_keys(stype, shape, ()))
    keys = np.flatnonzero(slots.any(tuple(range(1, slots.ndim))))
    return SparseArray.of(Pattern.of_keys(stype, shape, keys), slots[keys], dtype, device)
