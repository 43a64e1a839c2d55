"""Changes of hue, and the random jitter that has one among its four changes."""

import functools
import math
from typing import Any

from ...library.colours import LUMA
from ...primitives.scalar import primitives as p
from ..layouts import Ref, Strided, whole
from .calls import stands_for
from .loops import columns_of, map_columns
from .ordering import sorted_lines
from .random import draw_uniform
from .recipe import Recipe


def _with_hue(*values: Any) -> tuple[Any, ...]:
    red, green, blue, turns = values
    low, high = (functools.reduce(pick, (red, green, blue)) for pick in (p.minimum, p.maximum))
    spread = p.where(high > low, high - low, 1)
    others = p.where(high == green, 2 + (blue - red) / spread, 4 + (red - green) / spread)
    sixths = p.where(high == red, (green - blue) / spread, others) + 6 * turns
    aways = (abs((sixths - primary + 3) % 6 - 3) for primary in (0, 2, 4))
    return tuple(low + (high - low) * p.clip(2 - away, 0, 1) for away in aways)


@stands_for("colours.with_hue")
def turn_hue(recipe: Recipe, image: Ref, turns: Ref, out: Ref) -> None:
    if image.shape[-1] != 3:
        return recipe.map(lambda x: x, [image], [out])
    return map_columns(recipe, _with_hue, [*columns_of(image), turns], columns_of(out))


def _grey(*channels: Any) -> Any:
    return sum(x * float(share) for x, share in zip(channels, LUMA, strict=True))


def _changed(*values: Any) -> tuple[Any, ...]:
    """By brightness, contrast, saturation or hue, as `which` says. Integers drop their fraction."""
    channels, (mean, which, draw), amounts = values[:3], values[3:6], values[6:10]
    lowest, highest, is_whole = values[10:]
    most = functools.reduce(lambda x, n: p.where(which == n, amounts[n], x), (1, 2, 3), amounts[0])
    change = (2 * draw - 1) * most
    centre = p.where(which == 0, 0, p.where(which == 1, mean, _grey(*channels)))
    results = []
    for x, turned in zip(channels, _with_hue(*channels, change), strict=True):
        y = p.clip(p.where(which == 3, turned, x + (x - centre) * change), lowest, highest)
        results.append(p.where(most > 0, p.where(is_whole != 0, p.trunc(y), y), x))
    return tuple(results)


@stands_for("augmentation.RandomColourJitter._jittered")
def jitter(recipe: Recipe, op: Any, data: Ref, out: Ref) -> None:
    count, channels = math.prod(data.shape[:-3]), data.shape[-1]
    shape, limits = (count, data.size // count // channels), (-math.inf, math.inf)
    if data.dtype.kind in "iu":
        limits = float(data.dtype.limits.min), float(data.dtype.limits.max)
    amounts = map(float, (op.brightness, op.contrast, op.saturation, op.hue))
    scalars = [*amounts, *limits, float(data.dtype.kind != "f")]
    image, grey, mean = (
        recipe.scratch(*shape, 3),
        recipe.scratch(*shape, 1),
        recipe.scratch(count, 1, 1),
    )
    recipe.map(lambda x: x, [data.reshape(*shape, channels)], [image])
    draw_uniform(recipe, draws := recipe.scratch(2, count, 4))
    order = sorted_lines(recipe, draws.reshape(count, 4, 1), True, 4)[1].start
    for turn in range(4):
        map_columns(recipe, _grey, columns_of(image), [grey])
        recipe.reduce(lambda x, share: x * share, [grey], [mean], [1 / shape[1]])
        own = (Strided(x.at(turn), grey.shape, (4, 0, 0)) for x in (order, draws.at(4 * count)))
        map_columns(recipe, _changed, [*columns_of(image), mean, *own], columns_of(image), scalars)
    recipe.copy(whole(image).part(2, 0, channels), whole(out.reshape(*shape, channels)))
