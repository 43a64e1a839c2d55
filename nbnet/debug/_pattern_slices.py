"""All heads of one sample's attention pattern, reduced until they are small enough to draw."""

import base64
import json
import math
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._core import MXNetError
from ._attention import pattern_of
from ._slices import blocks_of, range_within
from ._step import Step
from ._tokens import Tokens

_SIDE = 64
_FULL, _NAN = 254, 255  # a cell is a byte, on a square-root scale up to its head's largest weight
_SAVED_WEIGHTS = 1 << 23  # about a quarter of a second's work, as saving must not hold up a cell
PatternSlice = dict[str, Any]


def pattern_slice(
    step: Step, tokens: Tokens | None, view: dict[str, Any] | None = None
) -> PatternSlice:
    """`view` has a `sample`, and the `ranges` of the queries and keys."""
    pattern, view = pattern_of(step), view or {}
    if 0 in (sizes := pattern.sizes):
        raise MXNetError("It has no elements.")
    sample = min(max(int(view.get("sample", 0)), 0), sizes.samples - 1)
    wanted = view.get("ranges") or [(0, size) for size in sizes[2:]]
    ranges = [range_within(each, size) for each, size in zip(wanted, sizes[2:], strict=True)]
    rows, columns = (slice(*each) for each in ranges)
    down, across = (math.ceil((stop - start) / _SIDE) for start, stop in ranges)
    pieces = (head[None, rows, columns] for head in pattern.heads(sample))
    cells = np.stack([blocks_of(np.maximum, each, (down, across)) for each in pieces])
    limits = np.nan_to_num(cells).max(axis=(1, 2), keepdims=True)
    levels = np.rint(_FULL * np.sqrt(cells / np.where(limits > 0, limits, 1)))
    queries, keys = tokens.labels(pattern, sample) if tokens else (None, None)
    return {
        "sizes": sizes,
        "sample": sample,
        "ranges": ranges,
        "strides": (down, across),
        "rows": cells.shape[1],
        "columns": cells.shape[2],
        "limits": [float(f"{each:.3g}") for each in limits.flat],
        "levels": base64.b64encode(np.nan_to_num(levels, nan=_NAN).astype("u1").tobytes()).decode(),
        "firstQuery": max(sizes.keys - sizes.queries, 0) if pattern.is_causal else 0,
        "tokens": [queries and queries[rows], keys and keys[columns]],
        "wereGiven": tokens is not None,
    }


def saved_slices(
    attentions: Sequence[tuple[Step, Tokens | None]], room: int
) -> dict[int, PatternSlice]:
    """By step index, what the inspector first shows of as many as fit in `room` bytes."""
    saved, weights = {}, _SAVED_WEIGHTS
    for step, tokens in attentions:
        try:
            weights -= math.prod(pattern_of(step).sizes[1:])
            if weights < 0:
                break
            found = pattern_slice(step, tokens)
        except MXNetError:  # its inputs were not kept
            continue
        room -= len(base64.b64encode(zlib.compress(json.dumps(found).encode(), 4)))
        if room < 0:
            break
        saved[step._index] = found
    return saved
