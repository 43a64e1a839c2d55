"""A layer's epilogue, applied to each block of its result while that is still in the cache."""

import functools
from collections.abc import Sequence

from ...primitives.epilogue import WithEpilogue
from ..layouts import Ref
from .loop_source import epilogue_function
from .native.compile import compiler
from .native.pool import MOST_ARGUMENTS
from .recipe import Launch, Recipe, implements


@functools.cache
def _note_words() -> int:
    """A task that copies its other arguments to the first, since addresses are known only then."""
    source = (
        f"from {__package__}.native.raw import ints\n"
        "def entry(block, lo, hi):\n"
        "    for i in range(ints(block)[1]):\n"
        "        ints(ints(block)[0])[i] = ints(block)[2 + i]\n"
    )
    return compiler.address(source, 3)


def _strides(ref: Ref, out: Ref) -> tuple[int, int] | None:
    """From column to column and from row to row."""
    if ref.size == out.size:
        return 1, out.shape[-1]
    return (0, 0) if ref.size == 1 else (1, 0) if ref.shape[-1] == ref.size else None


@implements("_with_epilogue")
def with_epilogue(recipe: Recipe, op: WithEpilogue, *refs: Ref) -> None:
    count, inputs, out = len(op.layer.input_names()), recipe.inputs, refs[-1]
    arrays = [out, *inputs[count:], out]
    length = 6 + 4 * len(arrays) + len(recipe.scalars)
    words, recipe.inputs = recipe.scratch(2 * length), inputs[:count]
    implements.write(recipe, op.layer)
    recipe.inputs = inputs
    strides: Sequence = [_strides(each, out) for each in arrays]
    is_short = 2 + length <= MOST_ARGUMENTS
    if recipe.takes_epilogue != len(recipe.launches) - 1 or None in strides or not is_short:
        recipe.map(op.expression, arrays[:-1], [out], recipe.scalars)
        return
    steps = tuple(step for step, _ in strides)
    function = epilogue_function(op.expression, steps, len(recipe.scalars))
    places = [x for ref, (_, row) in zip(arrays, strides, strict=True) for x in (ref, 0, 0, row)]
    noted = (function, 0, 0, 0, 0, 0, *places, *recipe.scalars)
    last = recipe.launches.pop()
    recipe.launches.append(Launch(_note_words(), 1, 1, (words, length, *noted)))
    recipe.launches.append(last._replace(arguments=(*last.arguments[:-1], words)))
