"""Reductions of every kind and type."""

from typing import Any

from ...ir.op import make
from ...primitives.scalar import primitives as p
from ..composed import elementwise as composed
from ..layouts import Ref
from ..recipe import NoKernel
from .printing import working_type
from .recipe import INT64, Recipe, implements


def _wide(recipe: Recipe, data: Ref) -> Ref:
    """Narrow integers are summed as int64."""
    if data.dtype.kind == "f" or data.dtype == INT64:
        return data
    wide = recipe.scratch_of(INT64, *data.shape)
    recipe.map(lambda x: x, [data], [wide])
    return wide


@implements("_reduce", accumulates=True, any_type=True)
def reduction(recipe: Recipe, op: Any, data: Ref, out: Ref) -> None:
    if recipe.accumulate and op.how != "sum":
        raise NoKernel
    recipe.reduce(lambda x: x, [_wide(recipe, data)], [out], (), op.how, recipe.accumulate)


def _finished(recipe: Recipe, body: Any, finish: Any, data: Ref, out: Ref) -> None:
    """`finish(sum(body(x)), count)`, rounded to the type of `out` only at the end."""
    data = _wide(recipe, data)
    totals = recipe.scratch_of(working_type(data.dtype), *out.shape)
    recipe.reduce(body, [data], [totals])
    recipe.map(finish, [totals], [out], [data.size // out.size])


@implements("mean", any_type=True)
def mean(recipe: Recipe, op: Any, data: Ref, out: Ref) -> None:
    _finished(recipe, lambda x: x, lambda x, n: x / n, data, composed.kept(op, data, out))


@implements("norm", any_type=True)
def norm(recipe: Recipe, op: Any, data: Ref, out: Ref) -> None:
    out = composed.kept(make("sum", axis=op.axis), data, out)
    if op.ord == 1:
        _finished(recipe, abs, lambda x, _: x, data, out)
    else:
        _finished(recipe, lambda x: x * x, lambda x, _: p.sqrt(x), data, out)
