"""How values come into an array's type: only a float is ever rounded without being asked."""

import numbers
from typing import Any

import numpy as np

from .._core import (
    FLOAT32,
    INT64,
    TYPES,
    ArgumentError,
    DType,
    Handle,
    as_dtype,
    as_type,
    keeps_values,
    kind_of_values,
    make,
)
from .._core.graphs import Size
from .._core.operators import Op

_FLOAT32_EXACT = 2**24


def real_values(source: Any) -> np.ndarray:
    """`source` in NumPy, in a type that holds it."""
    try:
        values = np.asarray(source)
        if kind_of_values(values) in "biuf":
            return values
        if kind_of_values(values) == "c" or None in values.flat:
            raise TypeError("it holds something other than real numbers")
        return np.asarray(source, np.float64)
    except (ValueError, TypeError, OverflowError) as error:
        raise ArgumentError(f"Cannot make an array of {source!r:.60}: {error}") from None


def typed_values(source: Any, dtype: Any) -> np.ndarray:
    """`source` in NumPy, in the type of the array that is made of it."""
    values = real_values(source)
    return (
        _with_default_type(values) if dtype is None else _with_chosen_type(values, as_dtype(dtype))
    )


def _with_default_type(values: np.ndarray) -> np.ndarray:
    """As float32, unless they are integers that only int64 holds."""
    if kind_of_values(values) in "iu" and not keeps_values(values, FLOAT32).all():
        return as_type("array", values, INT64)
    return _with_chosen_type(values, FLOAT32)


def _with_chosen_type(values: np.ndarray, dtype: DType) -> np.ndarray:
    """In a type that the user named, which may round them or drop fractions, but not overflow."""
    if dtype.kind in "iu":
        return as_type(
            "array", np.trunc(values) if kind_of_values(values) == "f" else values, dtype
        )
    with np.errstate(all="ignore"):
        return values.astype(dtype, copy=False)


def default_type_for(value: Any) -> DType:
    """The type of a new array that is to hold `value`."""
    if type(value) in (int, Size) and abs(value) <= _FLOAT32_EXACT:
        return FLOAT32
    return as_dtype(typed_values(value, None).dtype)


def range_type(*bounds: Any) -> DType | None:
    """int64 for a range of whole numbers beyond those of float32, and otherwise no preference."""
    given: list[Any] = [each for each in bounds if isinstance(each, numbers.Real)]
    is_whole = all(isinstance(x, numbers.Integral) or float(x).is_integer() for x in given)
    return INT64 if is_whole and max(map(abs, given), default=0) > _FLOAT32_EXACT + 1 else None


def operand_type(values: np.ndarray, partner: DType) -> DType:
    """The type in which a NumPy array meets an array of type `partner`."""
    if kind_of_values(values) == "f":
        return partner if partner.kind == "f" else FLOAT32
    if keeps_values(values, partner).all() and partner.kind == "f":
        return partner
    return TYPES.get(values.dtype, INT64)


def lossless(who: str, given: DType, wanted: DType) -> Op:
    """The operator that converts between two types, and fails on a value that would change."""
    if given == wanted:
        return make("_copy")
    if np.can_cast(given, wanted) or wanted.kind == "b" or given.kind == wanted.kind == "f":
        return make("Cast", dtype=wanted)
    return make("_exact_cast", dtype=wanted, who=who)


def is_integer(value: Any) -> bool:
    if isinstance(value, Handle):
        return value._array.spec.dtype.kind != "f"
    return isinstance(value, numbers.Integral) or (
        isinstance(value, np.ndarray) and kind_of_values(value) != "f"
    )
