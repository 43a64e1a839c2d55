"""Counting values into bins, of which the last includes its upper edge."""

import math
from typing import Any

from ...ir.dtype import FLOAT32, FLOAT64, INT64
from ...primitives.scalar import primitives as p
from ..layouts import Ref
from ..recipe import NoKernel
from .calls import itself, stands_for
from .checks import require, require_within
from .language import atomic_add, cuda
from .layers import count_up
from .loops import map_elements
from .recipe import Recipe


def _count(count: int, values: Any, edges: Any, bins: int, counts: Any) -> None:
    for i in range(cuda.grid(1), count, cuda.gridsize(1)):
        if edges[0] <= values[i] <= edges[bins]:
            low, high = 0, bins - 1
            while low < high:
                middle = (low + high + 1) // 2
                low, high = (middle, high) if edges[middle] <= values[i] else (low, middle - 1)
            atomic_add(counts, low, 1)


def _span(low: Any, high: Any) -> tuple[Any, Any]:
    margin = p.where(low == high, 0.5, 0)
    return low - margin, high + margin


def _rise(low: Any, high: Any, number: Any, bins: Any) -> Any:
    return number * ((high - low) / bins)


def _edge(low: Any, high: Any, number: Any, rise: Any, bins: Any) -> Any:
    return p.where(number == bins, high, low + rise)


def _in_float64(recipe: Recipe, x: Ref) -> Ref:
    recipe.map(lambda x: x, [x.reshape(x.size)], [wide := recipe.scratch_of(FLOAT64, x.size)])
    return wide


def _even_edges(recipe: Recipe, data: Ref, values: Ref, span: Any, bins: int) -> Ref:
    ends = [recipe.scratch_of(FLOAT64, 1) for _ in range(2)]
    if span is None:
        require(recipe, lambda x: abs(x) < math.inf, data, itself(recipe))
        for end, how in zip(ends, ("min", "max"), strict=True):
            recipe.reduce(lambda x: x, [values], [end], (), how)
    elif -math.inf < span[0] <= span[1] < math.inf:
        for end, value in zip(ends, span, strict=True):
            recipe.fill(end, float(value))
    else:
        raise NoKernel  # NumPy says what is wrong
    numbers, edges = recipe.scratch_of(INT64, bins + 1), recipe.scratch_of(FLOAT64, bins + 1)
    count_up(recipe, numbers)
    recipe.map(_span, ends, ends)
    # In one kernel these would be a fused multiply-add, and a value on an edge could change bins.
    recipe.map(_rise, [*ends, numbers], [edges], [bins])
    recipe.map(_edge, [*ends, numbers, edges], [edges], [bins])
    return edges


def _histogram(recipe: Recipe, span: Any, keeps_type: bool, data: Ref, *refs: Ref) -> None:
    """If it `keeps_type`, even edges are rounded as the data is, before they are compared."""
    *given, counts, out = refs
    values = _in_float64(recipe, data)
    if given:
        edges, falls = _in_float64(recipe, given[0]), recipe.scratch_of(INT64, counts.size)
        neighbours = [edges.at(n).reshape(counts.size) for n in (0, 1)]
        map_elements(recipe, lambda a, b: ~(a <= b), neighbours, [falls])
        require_within(recipe, falls, 0, 0, given[0], itself(recipe))
    else:
        edges = _even_edges(recipe, data, values, span, counts.size)
        if keeps_type and data.dtype.kind == "f" and data.dtype != FLOAT64:
            recipe.map(lambda x: x, [edges], [rounded := recipe.scratch_of(FLOAT32, edges.size)])
            edges = _in_float64(recipe, rounded)
    recipe.fill(counts, 0)
    recipe.launch(_count, values.size, values.size, values, edges, counts.size, counts)
    recipe.map(lambda x: x, [edges], [out])


@stands_for("ordering._histogram")
def histogram(recipe: Recipe, *refs: Ref, op: Any) -> None:
    _histogram(recipe, op.range, True, *refs)


@stands_for("np.counting._histogram")
def histogram_as_numpy(recipe: Recipe, *refs: Ref, bins: Any, range: Any) -> None:
    _histogram(recipe, range, False, *refs)
