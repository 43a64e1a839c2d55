"""A layer's epilogue, applied to each block of its result while that is still in the cache."""

import functools
from collections.abc import Sequence

from ...primitives.epilogue import WithEpilogue
from ..layouts import Ref
from .loop_source import map_task
from .native.compile import compiler, native
from .native.raw import Ints, call, stack_ints
from .recipe import Launch, Recipe, implements

_MOST_WORDS = 160


@native
def _apply(words: Ints, top: int, rows: int, left: int, columns: int) -> None:
    """`words` are this function, a map's task, its count of arrays, and that task's arguments."""
    block = stack_ints(_MOST_WORDS)
    for i in range(words[3]):
        block[i] = words[4 + i]
    block[1], block[2], block[4] = rows, columns, columns
    for start in range(6, 6 + 4 * words[2], 4):
        block[start] += 4 * (top * block[start + 3] + left * block[start + 1])
    call(words[1], (block, 0, rows))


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
    words, arrays = recipe.scratch(2 * (4 + _MOST_WORDS)), [out, *inputs[count:], out]
    recipe.inputs = inputs[:count]
    implements.write(recipe, op.layer)
    recipe.inputs = inputs
    strides: Sequence = [_strides(each, out) for each in arrays]
    is_short = 6 + 4 * len(arrays) + len(recipe.scalars) <= _MOST_WORDS
    if recipe.takes_epilogue != len(recipe.launches) - 1 or None in strides or not is_short:
        recipe.map(op.expression, arrays[:-1], [out], recipe.scalars)
        return
    steps = tuple(step for step, _ in strides)
    task = map_task(op.expression, ("float32",) * len(arrays), steps, len(recipe.scalars))
    places = [
        x for ref, (step, row) in zip(arrays, strides, strict=True) for x in (ref, step, 0, row)
    ]
    block = [1, 0, 0, 1, 0, 0, *places, *recipe.scalars]
    noted = [_apply.address, task, len(arrays), len(block), *block]
    last = recipe.launches.pop()
    recipe.launches.append(Launch(_note_words(), 1, 1, (words, len(noted), *noted)))
    recipe.launches.append(last._replace(arguments=(*last.arguments[:-1], words)))
