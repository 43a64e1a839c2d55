"""The types that an array can have."""

from typing import Any

import numpy as np

from .errors import ArgumentError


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
        return self is other if isinstance(other, DType) else bool(self.dtype == other)

    def __repr__(self) -> str:
        return self.name

    def __format__(self, layout: str) -> str:
        return format(self.name, layout)

    def __reduce__(self) -> tuple[Any, ...]:
        return as_dtype, (self.name,)

    @property
    def limits(self) -> Any:
        """As `np.finfo` or `np.iinfo`."""
        return np.finfo(self.dtype) if self.kind == "f" else np.iinfo(self.dtype)


class _BFloat16(DType):
    """NumPy learns this type from ml_dtypes, which is imported late since that takes long."""

    __slots__ = ()

    def __init__(self) -> None:
        self.name, self.itemsize, self.kind, self.code, self.is_half = "bfloat16", 2, "f", 12, True

    def __getattr__(self, name: str) -> Any:
        if name not in ("dtype", "type"):
            raise AttributeError(name)
        self.type = _ml_dtypes().bfloat16
        self.dtype = np.dtype(self.type)
        return getattr(self, name)

    def __eq__(self, other: object) -> bool:
        return self is (other if isinstance(other, DType) else type_named(other))

    def __hash__(self) -> int:
        return self.code

    @property
    def limits(self) -> Any:
        return _ml_dtypes().finfo(self.dtype)


def _ml_dtypes() -> Any:
    try:
        import ml_dtypes
    except ImportError:
        raise ArgumentError("bfloat16 needs the package ml_dtypes.") from None
    return ml_dtypes


FLOAT32, FLOAT64 = DType(np.float32, "f", 0), DType(np.float64, "f", 1)
FLOAT16, BFLOAT16 = DType(np.float16, "f", 2), _BFloat16()
BYTE, INT8, BOOL = DType(np.uint8, "u", 3), DType(np.int8, "i", 5), DType(np.bool_, "b", 7)
INT32, INT64 = DType(np.int32, "i", 4), DType(np.int64, "i", 6)

_ALL = (FLOAT32, FLOAT64, FLOAT16, BFLOAT16, BYTE, INT32, INT8, INT64, BOOL)
TYPES_BY_CODE = {each.code: each for each in _ALL}
_TYPES: dict[Any, DType] = {key: each for each in _ALL for key in (each, each.name)}
_TYPES |= {each.type: each for each in _ALL if each is not BFLOAT16}


def type_named(value: Any) -> DType | None:
    """The supported type that `value` stands for, if any."""
    try:
        if (found := _TYPES.get(value)) is not None or value is None:
            return found
        dtype = np.dtype(value)
    except (TypeError, SyntaxError):
        return None
    is_bfloat16 = dtype.kind == "V" and dtype.type.__name__ == BFLOAT16.name
    return BFLOAT16 if is_bfloat16 else _TYPES.get(dtype)


def as_dtype(value: Any) -> DType:
    """As `type_named`, but there has to be one."""
    if isinstance(value, str) and value.startswith("<class '"):  # as a type was put into JSON
        value = value.removesuffix("'>").rpartition(".")[2].removeprefix("<class '")
    if (found := type_named(value)) is None:
        names = ", ".join(each.name for each in _ALL)
        raise ArgumentError(f"{value!r} is not an array type; use one of {names}")
    if found is BFLOAT16:
        _ml_dtypes()  # so that NumPy too knows the name from here on
    return found


def kind_of_values(values: np.ndarray | np.generic) -> str:
    """The `kind` of a NumPy array, which may be of a type that nbnet lacks."""
    kind = values.dtype.kind
    return "f" if kind == "V" and type_named(values.dtype) is BFLOAT16 else kind
