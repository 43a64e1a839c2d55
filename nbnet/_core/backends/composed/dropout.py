"""Dropout, which keeps its seed rather than its mask."""

from typing import Any

from ...library.dropout import Dropout
from ..layouts import Ref
from ..recipe import Recipe, implements


@implements("_dropout_again", any_type=True)
def dropout_again(recipe: Recipe, op: Any, data: Ref, seed: Ref, out: Ref) -> None:
    recipe.require_floats(data)
    if op.p == 1:
        recipe.map(lambda x, zero: x * zero, [data], [out], [0.0])
    elif op.axes:
        shared = {axis % len(data.shape) for axis in op.axes}
        mask = recipe.scratch(*(1 if axis in shared else n for axis, n in enumerate(data.shape)))
        recipe.fill(mask, 1.0)
        recipe.drop(op.p, mask, seed, mask)
        recipe.map(lambda x, kept: x * kept, [data, mask], [out])
    else:
        recipe.drop(op.p, data, seed, out)


@implements("Dropout", any_type=True)
def dropout(recipe: Recipe, op: Dropout, data: Ref, out: Ref, seed: Ref) -> None:
    recipe.keep_seed(recipe.scalars[-1], seed)
    dropout_again(recipe, op, data, seed, out)
