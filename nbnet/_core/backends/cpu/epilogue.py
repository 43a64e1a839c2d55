"""A layer's epilogue, applied to each piece of its result while that is still in the registers."""

import dataclasses

from ...primitives.epilogue import WithEpilogue
from ..layouts import Ref
from ..recipe import NoKernel
from .native.formulas import Epilogue, can_print
from .native.pool import MOST_ARGUMENTS
from .recipe import Recipe, implements


def _lined_up(ref: Ref, out: Ref) -> str:
    """See `Epilogue.others`. It is empty if `ref` broadcasts in another way."""
    if ref.size == out.size:
        return "all"
    return "one" if ref.size == 1 else "row" if ref.shape[-1] == ref.size else ""


@implements("_with_epilogue")
def with_epilogue(recipe: Recipe, op: WithEpilogue, *refs: Ref) -> None:
    count, inputs, out = len(op.layer.input_names()), recipe.inputs, refs[-1]
    if not can_print(op.expression):
        raise NoKernel
    recipe.inputs, others = inputs[:count], inputs[count:]
    implements.write(recipe, op.layer)
    recipe.inputs, last = inputs, recipe.launches[-1]
    kinds, table = tuple(_lined_up(each, out) for each in others), (out, *others, *recipe.scalars)
    is_short = len(last.arguments) + len(table) <= MOST_ARGUMENTS
    if recipe.takes_epilogue != len(recipe.launches) - 1 or not all(kinds) or not is_short:
        recipe.map(op.expression, [out, *others], [out], recipe.scalars)
        return
    *arguments, tile = last.arguments
    tile = dataclasses.replace(tile, epilogue=Epilogue(op.expression, kinds, len(recipe.scalars)))
    recipe.launches[-1] = last._replace(arguments=(*arguments, tile, *table))
