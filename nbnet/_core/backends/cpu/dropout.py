"""Dropout, with the same mask as its NumPy version."""

from typing import Any

from ..layouts import Ref
from .native.compile import task
from .native.random import drop_some, threshold_for
from .native.raw import Floats, Ints, at, float_from_bits
from .recipe import Recipe

BLOCK = 4096


@task
def _keep_seed(lo: int, hi: int, bits: int, seed: Ints) -> None:
    seed[0] = int(float_from_bits(bits))


@task
def _drop(
    lo: int, hi: int, x: Floats, y: Floats, size: int, seed: Ints, skip: int, threshold: int,
    scale: float,
) -> None:  # fmt: skip
    start, count = lo * BLOCK, min(size, hi * BLOCK) - lo * BLOCK
    drop_some(at(x, start), at(y, start), count, seed[0], skip + start, threshold, scale)


def keep_seed(recipe: Recipe, value: Any, seed: Ref) -> None:
    recipe.launch(_keep_seed, 1, 1, value, seed)


def drop(recipe: Recipe, p: float, data: Ref, seed: Ref, out: Ref, skip: int = 0) -> None:
    arguments = (data, out, data.size, seed, skip, threshold_for(p), 1 / (1 - p))
    recipe.launch(_drop, -(-data.size // BLOCK), 4 * data.size, *arguments)
