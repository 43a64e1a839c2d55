"""The types that an array can have."""

from typing import Any

import numpy as np

from .errors import ArgumentError

try:
    from ml_dtypes import bfloat16, finfo
except ImportError:  # then bfloat16 is a type that no array can have
    bfloat16, finfo = "V2", np.finfo  # type: ignore[assignment, misc]


class DType:
    """One of the nine types below. NumPy takes it as a dtype, and it equals NumPy's own.

    NumPy does not know that bfloat16 is a float, so ask this class and not an `np.dtype`.
    """

    __slots__ = ("__hash__", "code", "dtype", "is_half", "itemsize", "kind", "name", "type")

    def __init__(self, scalar: Any, kind: str, code: int) -> None:
        self.dtype: np.dtype = np.dtype(scalar)  # the name under which NumPy looks for it
        self.type, self.name, self.itemsize = self.dtype.type, self.dtype.name, self.dtype.itemsize
        self.kind = kind  # "f" for floats, "i" and "u" for integers, "b" for bool
        self.code = code  # its number in MXNet's files
        self.is_half = kind == "f" and self.itemsize == 2
        # Every call hashes its types, and a method in Python would slow that down.
        self.__hash__ = self.dtype.__hash__  # type: ignore[method-assign]

    def __eq__(self, other: object) -> bool:
        return self is other if type(other) is DType else bool(self.dtype == other)

    def __repr__(self) -> str:
        return self.name

    def __format__(self, layout: str) -> str:
        return format(self.name, layout)

    def __reduce__(self) -> tuple[Any, ...]:
        return as_dtype, (self.name,)

    @property
    def limits(self) -> Any:
        """As `np.finfo` or `np.iinfo`."""
        return finfo(self.dtype) if self.kind == "f" else np.iinfo(self.dtype)


FLOAT32, FLOAT64 = DType(np.float32, "f", 0), DType(np.float64, "f", 1)
FLOAT16, BFLOAT16 = DType(np.float16, "f", 2), DType(bfloat16, "f", 12)
BYTE, INT8, BOOL = DType(np.uint8, "u", 3), DType(np.int8, "i", 5), DType(np.bool_, "b", 7)
INT32, INT64 = DType(np.int32, "i", 4), DType(np.int64, "i", 6)

_ALL: tuple[DType, ...] = (FLOAT32, FLOAT64, FLOAT16, BFLOAT16, BYTE, INT32, INT8, INT64, BOOL)
_ALL = tuple(each for each in _ALL if each.type is not np.void)
TYPES_BY_CODE = {each.code: each for each in _ALL}
# Under all that usually stands for one.
TYPES: dict[Any, DType] = {key: each for each in _ALL for key in (each, each.type, each.name)}


def as_dtype(value: Any) -> DType:
    """The supported type that `value` names."""
    if isinstance(value, str) and value.startswith("<class '"):  # as a type was put into JSON
        value = value.removesuffix("'>").rpartition(".")[2].removeprefix("<class '")
    try:
        found = TYPES.get(value) or (None if value is None else TYPES.get(np.dtype(value)))
    except (TypeError, SyntaxError):
        found = None
    if found is None and str(value) == "bfloat16":
        raise ArgumentError("bfloat16 needs the package ml_dtypes, which is not installed.")
    if found is None:
        names = ", ".join(each.name for each in _ALL)
        raise ArgumentError(f"{value!r} is not an array type; use one of {names}")
    return found


def kind_of_values(values: np.ndarray | np.generic) -> str:
    """The `kind` of a NumPy array, which may be of a type that nbnet lacks."""
    return "f" if values.dtype == BFLOAT16.dtype else values.dtype.kind
