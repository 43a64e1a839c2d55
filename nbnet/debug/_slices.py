"""A two-dimensional piece of a snapshot, small enough to send to a heat map."""

import base64
from collections.abc import Sequence
from typing import Any

import numpy as np

from ._ledger import Tensor

_SIDE = 64


def slice_of(tensor: Tensor, index: Sequence[int] | None = None) -> dict[str, Any]:
    """The last two axes at `index` of the others, cut to their first rows and columns."""
    values = tensor.values()
    leading = values.shape[:-2]
    position = [0] * len(leading) if index is None else [int(each) for each in index]
    position = [min(max(at, 0), size - 1) for at, size in zip(position, leading, strict=True)]
    if values.size == 0:
        piece = np.zeros((0, 0))
    elif values.ndim < 2:
        piece = values.reshape(1, -1)[:, : _SIDE * 4]
    else:
        piece = values[tuple(position)][:_SIDE, :_SIDE]
    with np.errstate(over="ignore"):
        packed = base64.b64encode(piece.astype("<f4").tobytes()).decode()
    return {"index": position, "rows": piece.shape[0], "columns": piece.shape[1], "float32": packed}
