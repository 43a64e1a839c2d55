"""Reading an array of any type as indices, which are whole numbers within a range."""

from typing import Literal

import numpy as np

from ..ir.errors import IndexRangeError
from ..ir.op import Op
from ..ir.spec import Shape

# What an index outside its axis does. With no mode, a negative one counts from the end.
Mode = Literal["clip", "wrap", "raise"] | None

_FAR = 2**62  # beyond the end of any array, and still within int64
_least, _most = np.minimum.reduce, np.maximum.reduce


def as_indices(values: np.ndarray, who: str = "Indexing", noun: str = "index") -> np.ndarray:
    """`values` as int64. What that type cannot hold is out of range for any array."""
    if values.dtype.kind != "f":
        near = np.minimum(values, _FAR) if values.dtype == np.uint64 else values
        return near.astype(np.int64, copy=False)
    if (broken := np.trunc(values) != values).any():
        raise IndexRangeError(
            f"{who}: {noun} {values[broken][0]!s} is not a whole number. If the fraction is to be "
            "dropped, use floor or astype('int32') first."
        )
    return np.minimum(np.maximum(values, np.float64(-_FAR)), _FAR).astype(np.int64)


def checked_indices(
    op: Op, values: np.ndarray, size: int, lowest: int = 0, noun: str = "index", advice: str = ""
) -> np.ndarray:
    """`values` as int64, which must be from `lowest` up to `size`."""
    # Every training step comes this way, so good values take as few calls as can be.
    if values.size and lowest <= float(_least(values, None)) <= float(_most(values, None)) < size:
        indices = values.astype(np.int64, copy=False)
        if values.dtype.kind == "i" or not np.count_nonzero(indices != values):
            return indices
    indices = as_indices(values, op.name, noun)
    if indices.size and (indices.min() < lowest or indices.max() >= size):
        wrong = values[(indices < lowest) | (indices >= size)][0]
        raise IndexRangeError(
            f"{op.name}: {noun} {wrong:.0f} is out of range for size {size}. {advice}".strip()
        )
    return indices


def checked_labels(op: Op, values: np.ndarray, classes: int, advice: str = "") -> np.ndarray:
    advice = f"With {classes} classes, labels go from 0 to {classes - 1}. {advice}"
    return checked_indices(op, values, classes, noun="label", advice=advice)


def checked_lengths(op: Op, values: np.ndarray, least: int = 0, most: int = _FAR) -> np.ndarray:
    lengths = as_indices(values, op.name, "length")
    if (wrong := values[(lengths < least) | (lengths > most)]).size:
        allowed = f"at least {least}" if most == _FAR else f"{least} to {most}"
        raise IndexRangeError(f"{op.name}: lengths must be {allowed}, not {wrong[0]:g}.")
    return lengths


def positions(op: Op, values: np.ndarray, size: int, mode: Mode) -> np.ndarray:
    """`values` as int64 from 0 up to `size`."""
    if mode == "wrap":
        return as_indices(values, op.name) % size
    if mode == "clip":
        return np.minimum(np.maximum(as_indices(values, op.name), 0), size - 1)
    if mode == "raise":
        return checked_indices(op, values, size)
    advice = "To take the nearest item instead, pass mode='clip'." * ("mode" in op.attributes)
    return checked_indices(op, values, size, -size, advice=advice) % max(size, 1)


def coordinates(op: Op, values: np.ndarray, shape: Shape) -> tuple[np.ndarray, ...]:
    """A NumPy key for an array of `shape`, from a row of indices for each of its leading axes."""
    return tuple(checked_indices(op, row, n, -n) for row, n in zip(values, shape, strict=False))
