"""The random bits of a seed and an index, as their NumPy version gives them."""

import numpy as np

from ....primitives.random_bits import FIRST_MULTIPLIER, INCREMENT, RANDOM_BITS, SECOND_MULTIPLIER
from .compile import helper
from .raw import Floats


def threshold_for(p: float) -> int:
    return int(p * 2**RANDOM_BITS)


@helper
def drop_some(
    x: Floats, y: Floats, count: int, seed: int, skip: int, threshold: int, scale: float
) -> None:
    """Dropout of `count` elements, whose mask starts `skip` into the seed's sequence."""
    for i in range(count):
        z = np.uint64(seed) + np.uint64(skip + i) * INCREMENT
        z = (z ^ (z >> np.uint64(30))) * FIRST_MULTIPLIER
        z = (z ^ (z >> np.uint64(27))) * SECOND_MULTIPLIER
        is_kept = z >> np.uint64(64 - RANDOM_BITS) >= np.uint64(threshold)
        y[i] = x[i] * (scale if is_kept else np.float32(0))
