"""The random operators, made of the standard draws."""

from collections.abc import Sequence
from typing import Any

from ...library.sampling import RULES
from ...primitives.scalar import primitives as p
from ..gpus import BAD_PARAMETER
from ..layouts import Ref
from ..recipe import NoKernel
from .checks import require
from .language import cuda
from .loops import map_elements
from .offsets import gather, items, rows
from .ordering import sorted_lines
from .printing import working_type
from .random import draw_integers, draw_log_gamma, draw_normal, draw_poisson, draw_uniform
from .recipe import FLOAT64, INT64, Recipe, implements
from .scans import scan


def _shape_draws(
    recipe: Recipe, body: Any, draws: Ref, parameters: Sequence[Any], out: Ref
) -> None:
    """`out = body(draws, *parameters)`, whose parameters are all arrays or all numbers."""
    arrays = [each for each in parameters if isinstance(each, Ref)]
    map_elements(recipe, body, [draws, *arrays], [out], () if arrays else parameters)


_FROM_ONE_DRAW = {
    "uniform": (draw_uniform, lambda x, low, high: low + (high - low) * x),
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


_NAMES = (*_FROM_ONE_DRAW, *_FROM_GAMMA, "poisson")


@implements(*(f"_random_{name}{end}" for name in _NAMES for end in ("", "_like")), any_type=True)
def from_numbers(recipe: Recipe, op: Any, *refs: Ref) -> None:
    _draw(recipe, op.draw.__name__, [float(each) for each in op.numbers()], refs[-1])


@implements(*(f"_sample_{name}" for name in _NAMES), any_type=True)
def from_arrays(recipe: Recipe, op: Any, *refs: Ref) -> None:
    *parameters, out = refs
    for values, rule in zip(parameters, op.rules.values(), strict=True):
        require(recipe, RULES[rule], values, BAD_PARAMETER)
    count = parameters[0].size
    columns = [each.reshape(count, 1) for each in parameters]
    _draw(recipe, op.draw.__name__, columns, out.reshape(count, out.size // count))


# The methods of NumPy's generator that `np.random` asks for, by their uniform or gamma draws.
_OF_UNIFORM = {
    "random": lambda x: x,
    "gumbel": lambda x: -p.log(-p.log(p.maximum(x, 2.0**-54))),
    "logistic": lambda x: p.log(p.maximum(x, 2.0**-54)) - p.log1p(-x),
}
_OF_LOG_GAMMAS = {"standard_gamma": p.exp, "beta": lambda a, b: p.sigmoid(a - b)}


@implements("_numpy_draw", any_type=True)
def as_numpy_draws(recipe: Recipe, op: Any, *refs: Ref) -> None:
    (*parameters, out), method = refs, dict(op.options).get("method")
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


@implements("_random_randint", any_type=True)
def integers(recipe: Recipe, op: Any, out: Ref) -> None:
    draw_integers(recipe, op.low, op.high, out)


def _choose(count: int, edges: Any, size: int, per_row: int, spots: Any, chosen: Any) -> None:
    """The first edge above each spot."""
    for i in range(cuda.grid(1), count, cuda.gridsize(1)):
        row, low, high = i // per_row * size, 0, size - 1
        spot = spots[i] * edges[row + high]
        while low < high:
            middle = (low + high) // 2
            low, high = (low, middle) if edges[row + middle] > spot else (middle + 1, high)
        chosen[i] = low


@implements("_sample_multinomial", any_type=True)
def multinomial(recipe: Recipe, op: Any, data: Ref, out: Ref, *logarithms: Ref) -> None:
    size = data.shape[-1]
    count = data.size // size
    data, out = data.reshape(count, size, 1), out.reshape(count, out.size // count, 1)
    edges, totals = (recipe.scratch_of(FLOAT64, count, each, 1) for each in (size, 1))
    map_elements(recipe, lambda x: x, [data], [edges])
    recipe.sum(edges, totals)
    require(recipe, RULES["at least 0"], edges, BAD_PARAMETER)
    require(recipe, RULES["positive"], totals, BAD_PARAMETER)
    scan(recipe, edges, edges)
    spots, chosen = (recipe.scratch_of(dtype, *out.shape) for dtype in (FLOAT64, INT64))
    draw_uniform(recipe, spots)
    recipe.launch(_choose, out.size, out.size, edges, size, out.shape[1], spots, chosen)
    map_elements(recipe, lambda x: x, [chosen], [out])
    for each in logarithms:
        items(recipe, gather, data, 1, "clip", chosen, each)
        map_elements(recipe, p.log, [each], [each])


@implements("_shuffle", any_type=True)
def shuffle(recipe: Recipe, op: Any, data: Ref, out: Ref) -> None:
    keys = recipe.scratch_of(FLOAT64, 1, data.shape[0], 1)
    draw_uniform(recipe, keys)
    _, order = sorted_lines(recipe, keys, True, keys.size)
    rows(recipe, gather, data, 0, "clip", order.start, out)
