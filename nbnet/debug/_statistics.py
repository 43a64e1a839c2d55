"""The summary of an array that is kept even when its values are not."""

import array
import functools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

_CHUNK = 1 << 16  # worked on while it stays in the cache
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
        scale = max(-low, high) or 1.0
        mean, variance = (low / scale, 0.0) if low == high else _moments(flat, scale)
        norm, std = math.sqrt(flat.size * (variance + mean**2)), math.sqrt(variance)
        statistics = Statistics(low, high, mean * scale, std * scale, norm * scale, nans, infs)
        return Summary(statistics, _histogram(flat, low, high, scale), below)


def _extremes(flat: np.ndarray) -> tuple[float, float]:
    if not flat.size:
        return math.nan, math.nan
    ends = np.array([(chunk.min(), chunk.max()) for chunk in _chunks(flat)], np.float64)
    return float(ends.min()), float(ends.max())


def _chunks(flat: np.ndarray) -> Iterator[np.ndarray]:
    for start in range(0, flat.size, _CHUNK):
        chunk = flat[start : start + _CHUNK]
        yield chunk.astype(np.float32) if chunk.itemsize == 2 else chunk  # halves are slow


def _moments(flat: np.ndarray, scale: float) -> tuple[float, float]:
    """The mean and variance in units of `scale`, in which squares neither overflow nor vanish."""
    # Widening a model's weights would take most of the time, and float32 gives six digits.
    stays_narrow = flat.size > _CHUNK and flat.itemsize <= 4 and flat.dtype.kind not in "iub"
    unit = scale if stays_narrow and 1e-12 < scale < 1e12 else None
    parts = []
    for chunk in _chunks(flat):
        chunk = chunk if unit else np.divide(chunk, scale, dtype=np.float64)
        centre = np.einsum("i->", chunk) / chunk.size
        apart = chunk - centre  # so that squares do not cancel
        parts.append((chunk.size, centre, np.einsum("i->", apart), np.einsum("i,i", apart, apart)))
    sizes, centres, sums, squares = np.array(parts, np.float64).T
    means = centres + sums / sizes
    mean = (sizes * means).sum() / flat.size
    variance = (squares - sums**2 / sizes + sizes * (means - mean) ** 2).sum() / flat.size
    return float(mean) / (unit or 1), max(float(variance), 0.0) / (unit or 1) ** 2


@functools.cache
def _sampled_places() -> np.ndarray:
    """From 0 to 1, at random, since a stride would fall in step with the shape."""
    return np.sort(np.random.default_rng(0).random(_HISTOGRAM_SAMPLE))


def _histogram(flat: np.ndarray, low: float, high: float, scale: float) -> Histogram | None:
    if low == high:
        return None
    if low < 0 < high:  # so that zero is in the middle
        low, high = -scale, scale
    if flat.size > _HISTOGRAM_SAMPLE:
        flat = flat[(_sampled_places() * flat.size).astype(np.intp)]
    unit = np.divide(flat, scale, dtype=np.float64)
    position = (unit - low / scale) / (high / scale - low / scale) * _BINS
    bins = np.nan_to_num(position).clip(0, _BINS - 1).astype(np.intp)
    return Histogram(low, high, array.array("H", np.bincount(bins, minlength=_BINS).tolist()))
