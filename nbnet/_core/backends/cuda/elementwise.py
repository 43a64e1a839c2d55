"""Elementwise operators, copies and fills, for every type."""

from typing import Any

import numpy as np

from ...library.expand import Broadcasting
from ...primitives.pointwise import Pointwise
from ...primitives.scalar.primitives import where
from ..composed import elementwise as composed
from ..layouts import Ref, Strided, strides_of, whole
from ..recipe import NoKernel
from .loops import copy, map_elements
from .recipe import Recipe, implements

implements(Pointwise, accumulates=True, any_type=True)(composed.pointwise)
implements("_fill", accumulates=True, any_type=True)(composed.fill)
implements("_broadcast", Broadcasting, accumulates=True, any_type=True)(composed.broadcast)


@implements("_copy", "Cast", "amp_cast", accumulates=True, any_type=True)
def convert(recipe: Recipe, op: Any, data: Ref, *others: Ref) -> None:
    out = recipe.outputs[0]
    if recipe.accumulate and data.dtype != out.dtype:
        raise NoKernel
    copy(recipe, whole(data.reshape(data.size)), whole(out.reshape(out.size)), recipe.accumulate)


@implements("_zeros", "_ones", "_full", any_type=True)
def constant(recipe: Recipe, op: Any, out: Ref) -> None:
    recipe.fill(out, recipe.scalars[0] if recipe.scalars else np.asarray(op.numpy()).item())


@implements("where", any_type=True)
def choose(recipe: Recipe, op: Any, condition: Ref, x: Ref, y: Ref, out: Ref) -> None:
    chosen = recipe.scratch_of(
        x.dtype, *condition.shape, *[1] * (len(x.shape) - len(condition.shape))
    )
    recipe.map(lambda value: value != 0, [condition], [chosen.reshape(*condition.shape)])
    map_elements(recipe, where, [chosen, x, y], [out])


@implements("mp_sgd_update", "mp_sgd_mom_update", "mp_nag_mom_update", any_type=True)
def mixed_precision(recipe: Recipe, op: Any, weight: Ref, grad: Ref, *refs: Ref) -> None:
    *states, master, out = refs
    formula = op.plain.create(dict(zip(op.scalar_names, op.scalars, strict=True))).formula
    formula = formula._replace(results=(*formula.results, formula.results[0]))
    map_elements(recipe, formula, [master, grad, *states], [master, *states, out], recipe.scalars)


@implements("tile", any_type=True)
def tile(recipe: Recipe, op: Any, data: Ref, out: Ref) -> None:
    sizes = (1,) * (len(out.shape) - len(data.shape)) + data.shape
    shape, strides = list[int](), list[int]()
    for total, size, stride in zip(out.shape, sizes, strides_of(sizes), strict=True):
        shape += [total // size, size]
        strides += [0, stride]
    copy(recipe, Strided(data, shape, strides), whole(out.reshape(*shape)))


@implements("repeat", any_type=True)
def repeat(recipe: Recipe, op: Any, data: Ref, out: Ref) -> None:
    inner = 1 if op.axis is None else strides_of(data.shape)[op.axis]
    lines = data.size // inner
    recipe.map(
        lambda x: x, [data.reshape(lines, 1, inner)], [out.reshape(lines, op.repeats, inner)]
    )
