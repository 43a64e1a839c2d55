"""A two-dimensional view of a snapshot, reduced until it is small enough to send to a heat map."""

import base64
from collections.abc import Sequence
from typing import Any

import numpy as np

from ._ledger import Tensor
from ._transcript import Transcript

_SIDE = 64
Slice = dict[str, Any]


def slices_of(tensors: Sequence[Tensor], view: dict[str, Any] | None = None) -> list[Slice]:
    """Of one tensor. Or of two, before and after an `add`, with their difference between them.

    `view` has an `index` into the leading axes, with None for all of an axis, and the `ranges` of
    the last two. Where a cell stands for several elements, it is the one furthest from zero.
    """
    arrays = [np.atleast_2d(tensor.values()) for tensor in tensors]
    arrays = [each.reshape(arrays[-1].shape) for each in arrays]
    if len(arrays) == 2:
        with np.errstate(all="ignore"):
            wide = np.result_type(arrays[1], np.float32)
            arrays.insert(1, np.subtract(arrays[1], arrays[0], dtype=wide))
    if not arrays[0].size:
        return [{"index": [], "ranges": [], "rows": 0, "columns": 0, "float32": ""}] * len(arrays)
    *leading, rows, columns = arrays[0].shape
    view = view or {"index": _telling_index(arrays[len(arrays) // 2])}
    index = [_within(at, size) for at, size in zip(view["index"], leading, strict=True)]
    wanted = view.get("ranges") or [(0, rows), (0, columns)]
    ranges = [range_within(each, size) for each, size in zip(wanted, (rows, columns), strict=True)]
    return [_slice(array, index, ranges) for array in arrays]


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


def _slice(values: np.ndarray, index: list[int | None], ranges: list[tuple[int, int]]) -> Slice:
    chosen = [slice(None) if at is None else at for at in index]
    piece = values[(*chosen, *(slice(*each) for each in ranges))]
    piece = piece.reshape(-1, *piece.shape[-2:])
    rows, columns = piece.shape[1:]
    strides = -(-rows // _SIDE), -(-columns // (_SIDE * 4 if rows == 1 else _SIDE))
    with np.errstate(all="ignore"):
        high, low = (blocks_of(each, piece, strides) for each in (np.maximum, np.minimum))
        reduced = np.where(-low > high, low, high)
    return {
        "index": index,
        "ranges": ranges,
        "strides": strides,
        "rows": reduced.shape[0],
        "columns": reduced.shape[1],
        "float32": base64.b64encode(reduced.tobytes()).decode(),
    }


def blocks_of(extreme: np.ufunc, piece: np.ndarray, strides: tuple[int, int]) -> np.ndarray:
    piece = extreme.reduce(piece, axis=0)
    for axis, stride in enumerate(strides):
        piece = extreme.reduceat(piece, np.arange(0, piece.shape[axis], stride), axis)
    return piece.astype("<f4")
