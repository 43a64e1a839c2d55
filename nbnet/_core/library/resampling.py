"""Resizing images as OpenCV does, since models trained with MXNet saw its pixels.

Pillow's filters widen when they shrink, and so give other values.
"""

import functools
import math
from typing import Any

import numpy as np

NEAREST, LINEAR, CUBIC, AREA, LANCZOS = range(5)
METHODS = "0 (nearest), 1 (bilinear), 2 (bicubic), 3 (area) or 4 (Lanczos)"


def resize(images: np.ndarray, width: int, height: int, method: int) -> np.ndarray:
    """`(..., height, width, channels)` in the type of `images`."""
    before = images.shape[-3:-1]
    if before == (height, width):
        return images
    shrinks = height <= before[0] and width <= before[1]
    result = images
    for axis, old, new in ((-3, before[0], height), (-2, before[1], width)):
        places, weights = taps_of(old, new, method, shrinks)
        weights = weights.astype(np.promote_types(images.dtype, np.float32))
        weights = weights.reshape(weights.shape + (1,) * (-axis - 1))
        taps = zip(places, weights, strict=True)
        result = functools.reduce(np.add, (result.take(at, axis) * weight for at, weight in taps))
    return saturated(result if images.dtype.kind == "f" else np.floor(result + 0.5), images.dtype)


def saturated(values: np.ndarray, dtype: Any) -> np.ndarray:
    """`values` in a type of pixel, held within its range instead of wrapping around."""
    if dtype.kind in "iu":
        values = values.clip(np.iinfo(dtype).min, np.iinfo(dtype).max)
    return values.astype(dtype, copy=False)


@functools.lru_cache(maxsize=256)
def taps_of(old: int, new: int, method: int, shrinks: bool) -> tuple[np.ndarray, np.ndarray]:
    """For each tap and each new pixel: which old pixel it reads, and with what weight."""
    scale, pixel = old / new, np.arange(new)
    start = np.floor(pixel * (1 / (new / old))).astype(int)
    if method == NEAREST:
        places, weights = start[None], np.ones((1, new))
    elif method == AREA and shrinks:  # how much of each old pixel the new one covers
        places = start + np.arange(math.ceil(scale) + 1)[:, None]
        covered = np.minimum(places + 1, (pixel + 1) * scale) - np.maximum(places, pixel * scale)
        weights = covered.clip(min=0)
    elif method == AREA:
        beyond = ((pixel + 1) - (start + 1) * (new / old)).clip(min=0) % 1
        places, weights = np.stack([start, start + 1]), np.stack([1 - beyond, beyond])
    else:
        reach = {LINEAR: 1, CUBIC: 2, LANCZOS: 4}[method]
        centre = (pixel + 0.5) * scale - 0.5
        places = np.floor(centre).astype(int) + np.arange(1 - reach, reach + 1)[:, None]
        weights = _kernel(method, abs(places - centre))
    return places.clip(0, old - 1), weights / weights.sum(0)


def _kernel(method: int, distance: np.ndarray) -> np.ndarray:
    if method == LINEAR:
        return 1 - distance
    if method == LANCZOS:
        return np.sinc(distance) * np.sinc(distance / 4)
    # Keys's cubic, with the slope -0.75 at distance 1.
    near = (1.25 * distance - 2.25) * distance**2 + 1
    return np.where(distance <= 1, near, -0.75 * (distance - 1) * (distance - 2) ** 2)
