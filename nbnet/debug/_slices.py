"""A two-dimensional view of a snapshot, reduced until it is small enough to send to a heat map."""

import base64
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._core import Shape
from ._ledger import Tensor
from ._transcript import Transcript

_SIDE = 64
_BAND = 1 << 20  # elements at a time, so that looking at an embedding table takes little memory
Slice = dict[str, Any]


def slices_of(tensors: Sequence[Tensor], view: dict[str, Any] | None = None) -> list[Slice]:
    """Of one tensor. Or of two, before and after an `add`, with their difference between them.

    `view` has an `index` into the leading axes, with None for all of an axis, and the `ranges` of
    the last two. Where a cell stands for several elements, it is the one furthest from zero.
    """
    *leading, rows, columns = shape = (1, 1)[len(tensors[-1].spec.shape) :] + tensors[-1].spec.shape
    if 0 in shape:
        blank = {"index": [], "ranges": [], "rows": 0, "columns": 0, "float32": ""}
        return [blank] * (2 * len(tensors) - 1)
    if not view:
        whole = _parts(tensors, shape, ...) if leading else []
        view = {"index": _telling_index(whole[len(whole) // 2]) if whole else []}
    index = [_within(at, size) for at, size in zip(view["index"], leading, strict=True)]
    wanted = view.get("ranges") or [(0, rows), (0, columns)]
    ranges = [range_within(each, size) for each, size in zip(wanted, (rows, columns), strict=True)]
    (top, bottom), (left, right) = ranges
    widest = _SIDE * 4 if bottom - top == 1 else _SIDE
    strides = math.ceil((bottom - top) / _SIDE), math.ceil((right - left) / widest)
    chosen = [slice(None) if at is None else at for at in index]
    height, bands = strides[0] * math.ceil(_BAND / (strides[0] * (right - left))), []
    for start in range(top, bottom, height):
        key = (*chosen, slice(start, min(start + height, bottom)), slice(left, right))
        bands.append([_furthest(each, strides) for each in _parts(tensors, shape, key)])
    return [
        {
            "index": index,
            "ranges": ranges,
            "strides": strides,
            "rows": reduced.shape[0],
            "columns": reduced.shape[1],
            "float32": base64.b64encode(reduced.tobytes()).decode(),
        }
        for reduced in map(np.vstack, zip(*bands, strict=True))
    ]


def _parts(tensors: Sequence[Tensor], shape: Shape, key: Any) -> list[np.ndarray]:
    arrays = [each.values(lambda values: values.reshape(shape)[key]) for each in tensors]
    if len(arrays) == 2:
        with np.errstate(all="ignore"):
            wide = np.result_type(arrays[1], np.float32)
            arrays.insert(1, np.subtract(arrays[1], arrays[0], dtype=wide))
    return arrays


def first_slices(transcript: Transcript) -> list[list[Slice] | None]:
    """For each tensor, what the inspector would first ask for."""
    writes = (write for step in transcript.steps for write in step.writes)
    before = {write._tensor: write.before._tensor for write in writes if write.before}
    found: list[list[Slice] | None] = []
    for tensor in transcript.ledger.tensors:
        pair = [each for each in (before.get(tensor), tensor) if each and not each.missing]
        found.append(None if tensor.missing else slices_of(pair))
    return found


def _telling_index(values: np.ndarray) -> list[int]:
    """The first slice with a NaN, or else with an infinity, or else that is not blank."""
    for tells in (np.isnan, np.isinf, lambda each: each != 0):
        if (found := tells(values).any(axis=(-2, -1))).any():
            return [int(at) for at in np.unravel_index(found.argmax(), found.shape)]
    return [0] * (values.ndim - 2)


def _within(at: int | None, size: int) -> int | None:
    return None if at is None else min(max(int(at), 0), size - 1)


def range_within(wanted: Sequence[int], size: int) -> tuple[int, int]:
    start, stop = wanted
    start = min(max(int(start), 0), size - 1)
    return start, min(max(int(stop), start + 1), size)


def _furthest(piece: np.ndarray, strides: tuple[int, int]) -> np.ndarray:
    piece = piece.reshape(-1, *piece.shape[-2:])
    with np.errstate(all="ignore"):
        high, low = (blocks_of(each, piece, strides) for each in (np.maximum, np.minimum))
        return np.where(-low > high, low, high)


def blocks_of(extreme: np.ufunc, piece: np.ndarray, strides: tuple[int, int]) -> np.ndarray:
    """The extreme of each block of `strides` in the last two axes, over all of the first."""
    runs = (piece[:, top : top + strides[0]] for top in range(0, piece.shape[1], strides[0]))
    rows = np.stack([extreme.reduce(each, axis=(0, 1)) for each in runs])
    return extreme.reduceat(rows, np.arange(0, rows.shape[1], strides[1]), 1).astype("<f4")
