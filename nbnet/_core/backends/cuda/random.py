"""Dropout and random numbers. A value depends only on the seed and on its index."""

import math
from typing import Any

import numpy as np

from ...library.dropout import FIRST_MULTIPLIER, INCREMENT, RANDOM_BITS, SECOND_MULTIPLIER
from ..layouts import Ref
from ..recipe import NoKernel
from .language import F, cuda, helper, library
from .recipe import INT64, Recipe, Typed, implements

U = np.uint64
STEP, TURN = 2.0**-RANDOM_BITS, 2 * math.pi
log, sqrt, cos = map(library, ("log", "sqrt", "cos"))


@helper
def _bits(seed: int, index: int) -> Any:
    """As `random_bits`, but all 64."""
    z = U(seed) + U(index) * INCREMENT
    z = (z ^ (z >> U(30))) * FIRST_MULTIPLIER
    return (z ^ (z >> U(27))) * SECOND_MULTIPLIER


@helper
def _fraction(seed: int, index: int) -> Any:
    """From 0 up to 1."""
    return F(_bits(seed, index) >> U(64 - RANDOM_BITS)) * F(STEP)


def _keep(value: int, seed: Any) -> None:
    if cuda.grid(1) == 0:
        seed[0] = value


def _drop(count: int, x: Any, y: Any, seed: Any, skip: int, threshold: Any, scale: Any) -> None:
    for i in range(cuda.grid(1), count, cuda.gridsize(1)):
        y[i] = x[i] * (scale if _fraction(seed[0], skip + i) >= threshold else F(0))


def keep_seed(recipe: Any, value: Any, seed: Ref) -> None:
    recipe.launch(_keep, 1, Typed(value, INT64), seed)


def drop(recipe: Any, p: float, data: Ref, seed: Ref, out: Ref, skip: int = 0) -> None:
    threshold = int(p * 2**RANDOM_BITS) * STEP
    recipe.launch(_drop, data.size, data.size, data, out, seed, skip, threshold, 1 / (1 - p))


def _draw(count: int, seed: int, is_normal: int, out: Any) -> None:
    """The normal numbers are Box and Muller's."""
    for i in range(cuda.grid(1), count, cuda.gridsize(1)):
        if is_normal:
            radius = sqrt(F(-2) * log(F(1) - _fraction(seed, 2 * i)))
            out[i] = radius * cos(F(TURN) * _fraction(seed, 2 * i + 1))
        else:
            out[i] = _fraction(seed, i)


def _draw_integers(count: int, seed: int, low: int, span: int, out: Any) -> None:
    for i in range(cuda.grid(1), count, cuda.gridsize(1)):
        z = _bits(seed, i)
        out[i] = low + np.int64((z ^ (z >> U(31))) % U(span))


_FORMS = ("_random_{}", "_random_{}_like")


@implements(
    *(form.format(name) for form in _FORMS for name in ("uniform", "normal")), any_type=True
)
def sample(recipe: Recipe, op: Any, *refs: Ref) -> None:
    out, is_normal = refs[-1], "normal" in op.name
    if out.dtype.itemsize > 4:  # float64 needs more bits than these have
        raise NoKernel
    first, second = map(float, op.numbers())
    draw(recipe, out, first, second if is_normal else second - first, is_normal)


def draw(recipe: Recipe, out: Ref, start: float, scale: float, is_normal: bool = False) -> None:
    unit = recipe.scratch(*out.shape)
    recipe.launch(_draw, out.size, out.size, Typed(recipe.scalars[-1], INT64), is_normal, unit)
    recipe.map(lambda x, start, scale: start + scale * x, [unit], [out], [start, scale])


@implements("_random_randint", any_type=True)
def integers(recipe: Recipe, op: Any, out: Ref) -> None:
    if op.high - op.low > 1 << 40:  # a remainder would favour the low numbers
        raise NoKernel
    seed = Typed(recipe.scalars[-1], INT64)
    recipe.launch(_draw_integers, out.size, out.size, seed, op.low, op.high - op.low, out)
