"""The random operators, made of the standard draws."""

import functools
from collections.abc import Sequence
from typing import Any

from ...primitives.scalar import primitives as p
from ..layouts import Ref
from ..recipe import NoKernel
from .calls import itself, stands_for
from .checks import require, require_within
from .language import cuda
from .loops import map_elements
from .ordering import sorted_lines
from .printing import working_type
from .random import (
    draw_integers,
    draw_log_gamma,
    draw_multinomial,
    draw_normal,
    draw_poisson,
    draw_uniform,
)
from .recipe import FLOAT64, INT64, Recipe, implements
from .scans import scan


def _shape_draws(
    recipe: Recipe, body: Any, draws: Ref, parameters: Sequence[Any], out: Ref
) -> None:
    """`out = body(draws, *parameters)`, whose parameters are all arrays or all numbers."""
    arrays = [each for each in parameters if isinstance(each, Ref)]
    map_elements(recipe, body, [draws, *arrays], [out], () if arrays else parameters)


def _spread(x: Any, low: Any, high: Any, gap: float) -> Any:
    """It keeps `gap` times `high` away from that, so as not to be rounded to it."""
    drawn, last = low + (high - low) * x, p.maximum(high - abs(high) * gap, low)
    return p.where((drawn > last) & (high > low), last, drawn)


_FROM_ONE_DRAW: dict[str, tuple[Any, Any]] = {
    "uniform": (draw_uniform, _spread),
    "normal": (draw_normal, lambda x, mean, scale: mean + scale * x),
    "exponential": (draw_uniform, lambda x, rate: -p.log1p(-x) / rate),
}

# The shape of a gamma draw, and what becomes of that draw. For counts, it becomes their rate.
_FROM_GAMMA = {
    "gamma": (lambda alpha, beta: alpha, lambda x, alpha, beta: x * beta),
    "negative_binomial": (lambda k, chance: k, lambda x, k, chance: x * (1 - chance) / chance),
    "generalized_negative_binomial": (
        lambda mu, alpha: 1 / alpha,
        lambda x, mu, alpha: p.where(1 / alpha < float("inf"), x * alpha * mu, mu),
    ),
}


def _draw(recipe: Recipe, name: str, parameters: Sequence[Any], out: Ref) -> None:
    if name in _FROM_ONE_DRAW:
        draw, body = _FROM_ONE_DRAW[name]
        if body is _spread:
            gap = 0.51 * float(out.dtype.limits.eps) if out.dtype.kind == "f" else 0
            body = functools.partial(_spread, gap=gap)
        standard = recipe.scratch_of(working_type(out.dtype), *out.shape)
        draw(recipe, standard)
        return _shape_draws(recipe, body, standard, parameters, out)
    values = recipe.scratch_of(FLOAT64, *out.shape)
    if name == "poisson":
        _shape_draws(recipe, lambda _, rate: rate, values, parameters, values)
    else:
        shape, scaled = _FROM_GAMMA[name]
        _shape_draws(recipe, lambda _, *own: shape(*own), values, parameters, values)
        draw_log_gamma(recipe, values)
        _shape_draws(recipe, lambda x, *own: scaled(p.exp(x), *own), values, parameters, values)
    if name != "gamma":
        draw_poisson(recipe, values)
    return map_elements(recipe, lambda x: x, [values], [out])


@implements("_draw", any_type=True)
def draw(recipe: Recipe, op: Any, *refs: Ref) -> None:
    *arrays, out = refs
    if op.law == "integers":
        draw_integers(recipe, op.bounds[0], op.bounds[1], out)
    elif op.law == "permutation":
        _permutation(recipe, out)
    elif op.law == "choice":
        _choice(recipe, arrays[0], out)
    else:
        _draw(recipe, op.law, arrays or recipe.scalars[: op.count], out)


# The methods of NumPy's generator that `np.random` asks for, by their uniform or gamma draws.
_OF_UNIFORM = {
    "random": lambda x: x,
    "gumbel": lambda x: -p.log(-p.log(p.maximum(x, 2.0**-54))),
    "logistic": lambda x: p.log(p.maximum(x, 2.0**-54)) - p.log1p(-x),
}
_OF_LOG_GAMMAS = {"standard_gamma": p.exp, "beta": lambda a, b: p.sigmoid(a - b)}


@stands_for("np.sampling._drawn")
def as_numpy_draws(recipe: Recipe, *refs: Ref, method: str, shape: Any) -> None:
    *parameters, out = refs
    draws = [recipe.scratch_of(FLOAT64, *out.shape) for _ in range(max(len(parameters), 1))]
    if method in _OF_UNIFORM:
        draw_uniform(recipe, draws[0])
        map_elements(recipe, _OF_UNIFORM[method], draws, [out])
    elif method in _OF_LOG_GAMMAS:
        for sequence, (shapes, values) in enumerate(zip(parameters, draws, strict=True)):
            map_elements(recipe, lambda x: x, [shapes], [values])
            draw_log_gamma(recipe, values, sequence)
        map_elements(recipe, _OF_LOG_GAMMAS[method], draws, [out])
    else:
        raise NoKernel


def _choose(count: int, edges: Any, size: int, per_row: int, spots: Any, chosen: Any) -> None:
    """The first edge above each spot."""
    for i in range(cuda.grid(1), count, cuda.gridsize(1)):
        row, low, high = i // per_row * size, 0, size - 1
        spot = spots[i] * edges[row + high]
        while low < high:
            middle = (low + high) // 2
            low, high = (low, middle) if edges[row + middle] > spot else (middle + 1, high)
        chosen[i] = low


def _choice(recipe: Recipe, weights: Ref, out: Ref) -> None:
    edges = recipe.scratch_of(FLOAT64, *weights.shape, 1)
    map_elements(recipe, lambda x: x, [weights.reshape(*edges.shape)], [edges])
    scan(recipe, edges, edges)
    spots, chosen = (recipe.scratch_of(dtype, *out.shape) for dtype in (FLOAT64, INT64))
    draw_uniform(recipe, spots)
    sizes = weights.shape[1], out.shape[1]
    recipe.launch(_choose, out.size, out.size, edges, *sizes, spots, chosen)
    map_elements(recipe, lambda x: x, [chosen], [out])


def _permutation(recipe: Recipe, out: Ref) -> None:
    keys = recipe.scratch_of(FLOAT64, 1, out.size, 1)
    draw_uniform(recipe, keys)
    _, order = sorted_lines(recipe, keys, True, keys.size)
    map_elements(recipe, lambda x: x, [order.start.reshape(out.size)], [out])


@stands_for("np.sampling._choice")
def choose_as_numpy(recipe: Recipe, *refs: Ref, count: int, shape: Any, replace: bool) -> None:
    *given, out = refs
    if not given and replace:
        return draw_integers(recipe, 0, count, out)
    recipe.fill(weights := recipe.scratch_of(FLOAT64, 1, count), 1.0)
    if given:
        recipe.map(lambda x: x, given, [weights])
        _require_chances(recipe, weights, given[0], 1 - 1e-3, 1 + 1e-3, 0 if replace else out.size)
    if replace:
        return _choice(recipe, weights, out.reshape(1, out.size))
    # Each waits for an exponential time at its own rate, and the first to arrive are taken.
    draw_uniform(recipe, times := recipe.scratch_of(FLOAT64, 1, count))
    recipe.map(lambda x, rate: -p.log1p(-x) / rate, [times, weights], [times])
    order = sorted_lines(recipe, times.reshape(1, count, 1), True, out.size)[1].start
    return recipe.map(lambda x: x, [order.reshape(*out.shape)], [out])


def _require_chances(
    recipe: Recipe, chances: Ref, given: Ref, least: float, most: float, needed: int
) -> None:
    """None is negative, their sum is from `least` to `most`, and `needed` of them are not 0."""
    require(recipe, lambda x: x >= 0, given, itself(recipe))
    totals, verdict = (
        [recipe.scratch_of(FLOAT64, 1, 1) for _ in range(2)],
        recipe.scratch_of(INT64, 1, 1),
    )
    recipe.reduce(lambda x: (x, p.where(x > 0, 1, 0)), [chances], totals)

    def is_right(total: Any, possible: Any, least: Any, most: Any, needed: Any) -> Any:
        return (total >= least) & (total <= most) & (possible >= needed)

    recipe.map(is_right, totals, [verdict], [least, most, needed])
    require_within(recipe, verdict, 1, 1, given, itself(recipe))


@stands_for("np.sampling._multinomial")
def multinomial(recipe: Recipe, given: Ref, out: Ref, *, n: int, shape: Any) -> None:
    """The last outcome takes what the others leave."""
    recipe.map(lambda x: x, [given], [chances := recipe.scratch_of(FLOAT64, 1, given.size)])
    recipe.fill(chances.at(given.size - 1).reshape(1), 0.0)
    _require_chances(recipe, chances, given, 0.0, 1 + 1e-5, 0)
    draw_multinomial(recipe, n, chances, out)
