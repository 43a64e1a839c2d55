"""Reading an array of any type as indices. Floats are truncated."""

import numpy as np

from ..ir.errors import IndexRangeError
from ..ir.op import Op
from ..ir.spec import Shape

_FAR = 2**62  # beyond the end of any array, and still within int64


def as_indices(values: np.ndarray) -> np.ndarray:
    """`values` as int64. NaN and what that type cannot hold are out of range for any array."""
    if values.dtype.kind == "f":
        values = np.minimum(np.fmax(values, np.float64(-_FAR)), _FAR)
    elif values.dtype == np.uint64:
        values = np.minimum(values, _FAR)
    return values.astype(np.int64, copy=False)


def checked_indices(op: Op, values: np.ndarray, size: int, lowest: int = 0) -> np.ndarray:
    """`values` as int64, which must be from `lowest` up to `size`."""
    indices = as_indices(values)
    wrong = values[(indices < lowest) | (indices >= size)]
    if wrong.size:
        raise IndexRangeError(f"{op.name}: index {wrong[0]:g} is out of range for size {size}.")
    return indices


def positions(values: np.ndarray, size: int, mode: str = "clip") -> np.ndarray:
    """`values` as int64, brought below `size` as `mode` says: `clip` or `wrap`. NaN counts as 0."""
    if mode == "wrap":
        return as_indices(np.where(values == values, values, values.dtype.type(0))) % size
    return np.minimum(np.maximum(as_indices(values), 0), size - 1)


def coordinates(op: Op, values: np.ndarray, shape: Shape) -> tuple[np.ndarray, ...]:
    """A NumPy key for an array of `shape`, from a row of indices for each of its leading axes."""
    return tuple(checked_indices(op, row, n, -n) for row, n in zip(values, shape, strict=False))
