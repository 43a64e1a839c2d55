"""Conversions that nobody asked for, and which therefore may not change a value."""

from typing import Any

import numpy as np

from ..ir.dtype import DType, as_dtype, kind_of_values
from ..ir.errors import ValueRangeError


@np.errstate(all="ignore")
def keeps_values(values: np.ndarray, dtype: Any) -> np.ndarray:
    """For each of `values`, whether `dtype` holds it. A float may be rounded to another float."""
    given, wanted = kind_of_values(values), kind_of_values(np.empty(0, dtype))
    if wanted == "b" or wanted == given == "f":
        return np.ones(values.shape, bool)
    if wanted == "f":
        rounded = values.astype(dtype)
        return keeps_values(rounded, values.dtype) & (rounded.astype(values.dtype) == values)
    limits = np.iinfo(dtype)
    if given != "f":
        return (values >= limits.min) & (values <= limits.max)
    wide = values.astype(np.float64)
    return (wide >= limits.min) & (wide < limits.max + 1.0) & (np.trunc(wide) == wide)


def as_type(who: str, values: np.ndarray, dtype: Any) -> np.ndarray:
    """`values` in `dtype`, or an error if that would change one of them."""
    if not (kept := keeps_values(values, dtype)).all():
        raise ValueRangeError(f"{who}: {_problem(values[~kept][0].item(), as_dtype(dtype))}")
    with np.errstate(all="ignore"):
        return values.astype(dtype, copy=False)


def _problem(value: float, dtype: DType) -> str:
    if dtype.kind == "f":
        return (
            f"{dtype} cannot hold the integer {value} exactly. Keep it in int64, or if it may be "
            f"rounded, convert it with astype('{dtype}') or float()."
        )
    if not np.isfinite(value):
        return f"{dtype} cannot hold {value}, as comes of a division by zero. Work in float32."
    if value != int(value):
        return (
            f"{dtype} cannot hold the fraction {value:g}. Work in float32, or if the fraction is "
            f"to be dropped, use // or astype('{dtype}')."
        )
    wider = "float64" if dtype == np.int64 else "int64"
    return f"{value:.0f} overflows {dtype}. Use a wider type, as in x.astype('{wider}')."


def cast_scalar(value: int | float, dtype: Any) -> Any:
    """`value` in an array's type. A float type may round it, but an integer type must hold it."""
    if dtype.kind not in "iu":
        return dtype.type(value)
    number = np.array(value if abs(value) < 2**63 or value == -(2**63) else float(value))
    return as_type("A number for an array of integers", number, dtype)[()]
