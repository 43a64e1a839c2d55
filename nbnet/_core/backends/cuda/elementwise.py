"""Elementwise operators, copies and fills, for every type."""

from typing import Any

from ...primitives.pointwise import Pointwise
from ..composed import elementwise as composed
from ..layouts import Ref, whole
from ..recipe import NoKernel
from .loops import copy, map_elements
from .recipe import Recipe, implements

implements(Pointwise, accumulates=True, any_type=True)(composed.pointwise)
implements("_accumulate", any_type=True)(composed.accumulate)
implements("_fill", accumulates=True, any_type=True)(composed.fill)
implements("_broadcast", accumulates=True, any_type=True)(composed.broadcast)


@implements("_copy", "Cast", "amp_cast", accumulates=True, any_type=True)
def convert(recipe: Recipe, op: Any, data: Ref, *others: Ref) -> None:
    out = recipe.outputs[0]
    if recipe.accumulate and data.dtype != out.dtype:
        raise NoKernel
    copy(recipe, whole(data.reshape(data.size)), whole(out.reshape(out.size)), recipe.accumulate)


@implements("mp_sgd_update", "mp_sgd_mom_update", "mp_nag_mom_update", any_type=True)
def mixed_precision(recipe: Recipe, op: Any, weight: Ref, grad: Ref, *refs: Ref) -> None:
    *states, master, out = refs
    formula = op.plain.create(dict(zip(op.scalar_names, op.scalars, strict=True))).formula
    formula = formula._replace(results=(*formula.results, formula.results[0]))
    map_elements(recipe, formula, [master, grad, *states], [master, *states, out], recipe.scalars)
