"""The summary of an array that is kept even when its values are not."""

import array
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

_CHUNK = 1 << 15  # widened to float64 while it stays in the cache
_HISTOGRAM_SAMPLE = 1 << 14
_BINS = 33


class Statistics(NamedTuple):
    """Of the finite elements, and NaN if there are none. `nans` and `infs` count the others."""

    min: float
    max: float
    mean: float
    std: float
    norm: float
    nans: int
    infs: int


class Histogram(NamedTuple):
    low: float
    high: float
    counts: Sequence[int]


class Summary(NamedTuple):
    statistics: Statistics
    histogram: Histogram | None
    below: int  # how many of the infinities are negative


def summarise(values: np.ndarray) -> Summary:
    flat, nans, infs, below = values.reshape(-1), 0, 0, 0
    with np.errstate(all="ignore"):
        low, high = _extremes(flat)
        if flat.size and not (math.isfinite(low) and math.isfinite(high)):
            nans, infs = int(np.isnan(flat).sum()), int(np.isinf(flat).sum())
            below = int(np.isneginf(flat).sum())
            flat = flat[np.isfinite(flat)]
            low, high = _extremes(flat)
        if not flat.size:
            nothing = Statistics(low, high, math.nan, math.nan, math.nan, nans, infs)
            return Summary(nothing, None, below)
        # Scaled, so that squares neither overflow nor vanish; centred, so that they do not cancel.
        scale = max(-low, high) or 1.0
        centre, total, squares = float(flat[0]) / scale, 0.0, 0.0
        for start in range(0, flat.size, _CHUNK):
            chunk = np.divide(flat[start : start + _CHUNK], scale, dtype=np.float64)
            chunk -= centre
            total += float(chunk.sum())
            squares += float(np.einsum("i,i", chunk, chunk))
        offset = total / flat.size
        variance = max(squares / flat.size - offset**2, 0.0)
        mean = centre + offset
        norm = math.sqrt(flat.size * (variance + mean**2))
        std = math.sqrt(variance)
        statistics = Statistics(low, high, mean * scale, std * scale, norm * scale, nans, infs)
        return Summary(statistics, _histogram(flat, low, high, scale), below)


def _extremes(flat: np.ndarray) -> tuple[float, float]:
    return (float(flat.min()), float(flat.max())) if flat.size else (math.nan, math.nan)


def _histogram(flat: np.ndarray, low: float, high: float, scale: float) -> Histogram | None:
    if low == high:
        return None
    if low < 0 < high:  # so that zero is in the middle
        low, high = -scale, scale
    if flat.size > _HISTOGRAM_SAMPLE:  # a stride would fall in step with the shape
        flat = flat[np.random.default_rng(0).integers(flat.size, size=_HISTOGRAM_SAMPLE)]
    unit = np.divide(flat, scale, dtype=np.float64)
    position = (unit - low / scale) / (high / scale - low / scale) * _BINS
    bins = np.nan_to_num(position).clip(0, _BINS - 1).astype(np.intp)
    return Histogram(low, high, array.array("H", np.bincount(bins, minlength=_BINS).tolist()))
