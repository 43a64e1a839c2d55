"""Dropout and the standard random draws. A value depends only on the seed and on its index."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ...ir.dtype import DType
from ...primitives.random_bits import FIRST_MULTIPLIER, INCREMENT, RANDOM_BITS, SECOND_MULTIPLIER
from ..layouts import Axis, Ref
from .language import F, cuda, helper, offset_of
from .recipe import INT64, Recipe, Typed, implements

U = np.uint64
STEP, TURN = 2.0**-RANDOM_BITS, 2 * math.pi
FEW = 128.0  # the rate up to which a Poisson count is found one event at a time


@helper
def _bits(seed: int, index: int) -> Any:
    """64 bits, of which `random_bits` gives the highest. They can seed a sequence in turn."""
    z = U(seed) + U(index) * INCREMENT
    z = (z ^ (z >> U(30))) * FIRST_MULTIPLIER
    z = (z ^ (z >> U(27))) * SECOND_MULTIPLIER
    return z ^ (z >> U(31))


@helper
def _single(seed: int, index: int) -> Any:
    """A float32 from 0 up to 1."""
    return F(_bits(seed, index) >> U(64 - RANDOM_BITS)) * F(STEP)


@helper
def _double(seed: int, index: int) -> Any:
    return np.float64(_bits(seed, index) >> U(11)) * 2.0**-53


def _seed(recipe: Recipe) -> Typed:
    return Typed(recipe.scalars[-1], INT64)


# ---- Dropout


def _keep(value: int, seed: Any) -> None:
    if cuda.grid(1) == 0:
        seed[0] = value


def _drop(
    count: int, x: Any, y: Any, seed: Any, skip: int, order: Any, threshold: Any, scale: Any
) -> None:
    for i in range(cuda.grid(1), count, cuda.gridsize(1)):
        y[i] = x[i] * (scale if _single(seed[0], skip + offset_of(order, i)) >= threshold else F(0))


def keep_seed(recipe: Any, value: Any, seed: Ref) -> None:
    recipe.launch(_keep, 1, Typed(value, INT64), seed)


def drop(
    recipe: Any, p: float, data: Ref, seed: Ref, out: Ref, skip: int = 0, order: Axis | None = None
) -> None:
    """`order` says where in the seed's sequence each element is, if they are not in a row."""
    mask = (seed, skip, order or Axis((data.size, 1)), int(p * 2**RANDOM_BITS) * STEP)
    recipe.launch(_drop, data.size, data.size, data, out, *mask, 1 / (1 - p))


# ---- Uniform and normal numbers


@functools.cache
def _drawing(dtype: DType) -> Callable[..., None]:
    real, fraction = dtype.type, _single if dtype == F else _double

    def _draw(count: int, seed: int, is_normal: int, out: Any) -> None:
        """The normal numbers are Box and Muller's."""
        for i in range(cuda.grid(1), count, cuda.gridsize(1)):
            if is_normal:
                radius = math.sqrt(real(-2) * math.log(real(1) - fraction(seed, 2 * i)))
                out[i] = radius * math.cos(real(TURN) * fraction(seed, 2 * i + 1))
            else:
                out[i] = fraction(seed, i)

    return _draw


def draw_uniform(recipe: Recipe, out: Ref) -> None:
    """From 0 up to 1, in float32 or float64."""
    recipe.launch(_drawing(out.dtype), out.size, out.size, _seed(recipe), False, out)


def draw_normal(recipe: Recipe, out: Ref) -> None:
    recipe.launch(_drawing(out.dtype), out.size, out.size, _seed(recipe), True, out)


def _draw_integers(count: int, seed: int, low: int, span: int, mask: int, out: Any) -> None:
    """Drawing again, rather than taking a remainder, favours no number."""
    for i in range(cuda.grid(1), count, cuda.gridsize(1)):
        own, turn = _bits(seed, i), 0
        while _bits(own, turn) & U(mask) > U(span):
            turn += 1
        out[i] = low + np.int64(_bits(own, turn) & U(mask))


def draw_integers(recipe: Recipe, low: int, high: int, out: Ref) -> None:
    span = high - 1 - low
    words = (int(U(each).view(INT64)) for each in (span, 2 ** span.bit_length() - 1))
    drawn = recipe.scratch_of(INT64, *out.shape)
    recipe.launch(_draw_integers, out.size, out.size, _seed(recipe), low, *words, drawn)
    recipe.map(lambda x: x, [drawn], [out])


# ---- Draws by trial. Each element has a sequence of its own, and a bad parameter ends no less.


@helper
def _gamma(seed: int, shape: Any) -> Any:
    """For a shape of at least 1, by Marsaglia and Tsang's method (2000)."""
    centre, turn = shape - 1 / 3, 0
    while True:
        radius = math.sqrt(-2 * math.log(1 - _double(seed, turn)))
        normal = radius * math.cos(TURN * _double(seed, turn + 1))
        root = 1 + normal / math.sqrt(9 * centre)
        cube = root * root * root
        bound = normal * normal / 2 + centre * (1 - cube + math.log(cube))
        if cube > 0 and math.log(1 - _double(seed, turn + 2)) <= bound:
            return centre * cube
        turn += 3


def _draw_log_gamma(count: int, seed: int, sequence: int, values: Any) -> None:
    for i in range(cuda.grid(1), count, cuda.gridsize(1)):
        own, shape, result = _bits(seed + sequence, i), values[i], -math.inf
        if 0 < shape < math.inf:
            result = math.log(_gamma(own, shape + 1 if shape < 1 else shape))
            if shape < 1:
                result += math.log(1 - _double(own, -1)) / shape
        values[i] = result


def draw_log_gamma(recipe: Recipe, shapes: Ref, sequence: int = 1) -> None:
    """Replace each float64 by the logarithm of a gamma draw, which itself might underflow."""
    recipe.launch(_draw_log_gamma, shapes.size, shapes.size, _seed(recipe), sequence, shapes)


def _draw_poisson(count: int, seed: int, values: Any) -> None:
    """It counts events until the time is up, and leaps over many with a gamma draw.

    A leap stops 8 standard deviations short, so that fewer than 1 in 10**15 goes too far.
    """
    for i in range(cuda.grid(1), count, cuda.gridsize(1)):
        own, time, events, turn = _bits(seed, i), values[i], 0.0, 0
        while FEW < time < math.inf:
            leap = time - 8 * math.sqrt(time)
            leap -= leap % 1
            time -= _gamma(_bits(own, turn), leap)
            events, turn = events + leap, turn + 1
        chance, least = _double(own, turn), math.exp(-time) if time <= FEW else 1.0
        while chance > least:
            events, turn = events + 1, turn + 1
            chance *= _double(own, turn)
        values[i] = events


def draw_poisson(recipe: Recipe, rates: Ref) -> None:
    """Replace each float64 by a count with that mean."""
    recipe.launch(_draw_poisson, rates.size, rates.size, _seed(recipe), rates)


def _draw_multinomial(
    count: int, seed: int, trials: int, size: int, chances: Any, out: Any
) -> None:
    """Trials are uniform numbers. The middle one has a beta law, and settles half of the rest."""
    for i in range(cuda.grid(1), count, cuda.gridsize(1)):
        own, turn, left, room = _bits(seed, i), 0, trials, 1.0
        for outcome in range(size - 1):
            edge, unsettled, hits = chances[outcome] / room if room > 0 else 1.0, left, 0
            while unsettled > 0:
                rank, below, whole = (unsettled + 1) // 2, 0.0, 0.0
                for side in range(2):
                    shape = np.float64(unsettled + 1 - rank if side else rank)
                    below, whole = whole, whole + _gamma(_bits(own, turn), shape)
                    turn += 1
                middle = below / whole
                if middle < edge:
                    hits, unsettled = hits + rank, unsettled - rank
                    edge = (edge - middle) / (1 - middle)
                else:
                    unsettled, edge = rank - 1, edge / middle
            out[i * size + outcome], left, room = hits, left - hits, room - chances[outcome]
        out[i * size + size - 1] = left


def draw_multinomial(recipe: Recipe, trials: int, chances: Ref, out: Ref) -> None:
    """Rows of counts in int64, for `chances` in float64."""
    count = out.size // chances.size
    recipe.launch(
        _draw_multinomial, count, count, _seed(recipe), trials, chances.size, chances, out
    )


@implements("_seed", any_type=True)
def new_seed(recipe: Recipe, op: Any, out: Ref) -> None:
    keep_seed(recipe, recipe.scalars[-1], out)


def _whole_numbers(count: int, seed: Any, skip: int, out: Any) -> None:
    for i in range(cuda.grid(1), count, cuda.gridsize(1)):
        out[i] = _single(seed[0], skip + i) * 2**RANDOM_BITS


@implements("_random_bits", any_type=True)
def random_bits(recipe: Recipe, op: Any, seed: Ref, out: Ref) -> None:
    recipe.launch(_whole_numbers, out.size, out.size, seed, op.skip, out)
