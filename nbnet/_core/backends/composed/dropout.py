"""Dropout, which keeps its seed rather than its mask."""

from typing import Any

from ...library.dropout import Dropout
from ..layouts import Ref
from ..recipe import NoKernel, Recipe, implements


@implements("_dropout_again", any_type=True)
def dropout_again(recipe: Recipe, op: Any, data: Ref, seed: Ref, out: Ref) -> None:
    recipe.require_floats(data)
    if op.axes or op.p == 1:
        raise NoKernel
    recipe.drop(op.p, data, seed, out)


@implements("Dropout", any_type=True)
def dropout(recipe: Recipe, op: Dropout, data: Ref, out: Ref, seed: Ref) -> None:
    recipe.keep_seed(recipe.scalars[-1], seed)
    dropout_again(recipe, op, data, seed, out)
