"""Dropout, with the same mask as its NumPy version."""

from typing import Any

import numpy as np

from ...primitives.random_bits import FIRST_MULTIPLIER, INCREMENT, RANDOM_BITS, SECOND_MULTIPLIER
from ..layouts import Ref
from .native.compile import task
from .native.raw import Floats, Ints, float_from_bits
from .recipe import Recipe

BLOCK = 4096


@task
def _keep_seed(lo: int, hi: int, bits: int, seed: Ints) -> None:
    seed[0] = int(float_from_bits(bits))


@task
def _drop(
    lo: int,
    hi: int,
    x: Floats,
    y: Floats,
    size: int,
    seed: Ints,
    skip: int,
    threshold: int,
    scale: float,
    increment: int,
    first: int,
    second: int,
) -> None:
    start = np.uint64(seed[0])
    for i in range(lo * BLOCK, min(size, hi * BLOCK)):
        z = start + np.uint64(skip + i) * np.uint64(increment)
        z = (z ^ (z >> np.uint64(30))) * np.uint64(first)
        z = (z ^ (z >> np.uint64(27))) * np.uint64(second)
        y[i] = x[i] * (scale if z >= np.uint64(threshold) else np.float32(0))


def keep_seed(recipe: Recipe, value: Any, seed: Ref) -> None:
    recipe.launch(_keep_seed, 1, 1, value, seed)


def drop(recipe: Recipe, p: float, data: Ref, seed: Ref, out: Ref, skip: int = 0) -> None:
    threshold = np.uint64(int(p * 2**RANDOM_BITS) << (64 - RANDOM_BITS))
    words = [
        each.view(np.int64) for each in (threshold, INCREMENT, FIRST_MULTIPLIER, SECOND_MULTIPLIER)
    ]
    arguments = (data, out, data.size, seed, skip, words[0], 1 / (1 - p), *words[1:])
    recipe.launch(_drop, -(-data.size // BLOCK), 4 * data.size, *arguments)
