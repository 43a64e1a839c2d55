"""Generated tasks that map or reduce a formula over arrays that broadcast.

Sizes, strides and the request are run-time arguments. So a formula is compiled once for each
choice of the inputs that stay the same along the innermost axis.
"""

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...ir.spec import Shape
from ...primitives.scalar.formula import Formula
from ..layouts import Ref, broadcast, collapse
from ..recipe import Body, NoKernel, as_formula
from .native.formulas import COSTLY, can_print
from .native.loops import STRIPE, ColumnReduction, Map, RowReduction
from .native.machine import THREADS
from .native.stored import STORED
from .recipe import Recipe

_BLOCK = 2048  # elements of a long row that make one item


def map_elements(
    recipe: Recipe,
    body: Body,
    inputs: Sequence[Ref],
    outputs: Sequence[Ref],
    scalars: Sequence[Any] = (),
    accumulate: bool = False,
) -> None:
    formula, refs = as_formula(body, len(inputs), len(scalars)), [*inputs, *outputs]
    *outer, (length, steps) = _collapse(outputs[0].shape, refs)
    if len(outer) > 3:
        raise NoKernel
    outer = [(1, [0] * len(refs))] * (3 - len(outer)) + outer
    task = _task(Map, formula, _types(refs), tuple(steps[: len(inputs)]), len(scalars))
    pieces = -(-length // _BLOCK)
    header = (outer[1][0], outer[2][0], length, pieces, _BLOCK, accumulate)
    items = math.prod(size for size, _ in outer) * pieces
    operands = _operand_words(refs, [strides for _, strides in outer])
    recipe.launch(task, items, outputs[0].size * _cost(formula), *header, *operands, *scalars)


def reduce_elements(
    recipe: Recipe,
    body: Body,
    inputs: Sequence[Ref],
    outputs: Sequence[Ref],
    scalars: Sequence[Any] = (),
    how: str = "sum",
    accumulate: bool = False,
) -> None:
    formula, arity = as_formula(body, len(inputs), len(scalars)), len(inputs)
    shape, kept = np.broadcast_shapes(*(ref.shape for ref in inputs)), outputs[0].size
    if kept == math.prod(shape):
        return recipe.map(formula, inputs, outputs, scalars, accumulate)
    refs = [*inputs, *outputs]
    *outer, (length, steps) = _collapse(shape, refs)
    by_rows, absent = steps[-1] == 0, (1, [0] * len(refs))
    held = [level for level in outer if level[1][-1]]
    folded = [level for level in outer if not level[1][-1]] or [absent]
    if len(folded) > 1 or len(held) > 1 + by_rows:
        raise NoKernel
    levels = [*held, absent, absent][:2] + folded
    across = levels[1][0] if by_rows else -(-length // STRIPE)
    items, work = levels[0][0] * across, math.prod(shape) * _cost(formula)
    # With few results, each is made in pieces, both for the other cores' sake and for accuracy.
    reach = max(folded[0][0], length // _BLOCK) if by_rows else folded[0][0] // 32
    wanted = max(-(-4 * THREADS // items), 0 if by_rows else reach // 128)
    pieces = max(1, min(wanted, reach, work >> 15))
    partial = [recipe.scratch(pieces, kept) for _ in outputs] if pieces > 1 else outputs
    kind = RowReduction if by_rows else ColumnReduction
    task = _task(kind, formula, _types(refs), tuple(steps[:arity]), len(scalars), how)
    header = (across, folded[0][0], length, pieces, kept, accumulate and pieces == 1)
    operands = _operand_words([*inputs, *partial], [strides for _, strides in levels])
    recipe.launch(task, items * pieces, work, *header, *operands, *scalars)
    for parts, out in zip(partial, outputs, strict=True) if pieces > 1 else ():
        recipe.reduce(lambda x: x, [parts], [out.reshape(1, kept)], (), how, accumulate)
    return None


@functools.lru_cache(4096)
def _task(kind: Any, formula: Formula, types: tuple[str, ...], *settings: Any) -> int:
    if not (can_print(formula) and set(types) <= set(STORED)):
        raise NoKernel
    return kind(formula, types, *settings).address


def _types(refs: Sequence[Ref]) -> tuple[str, ...]:
    return tuple([ref.dtype.name for ref in refs])


@functools.lru_cache(4096)
def _cost(formula: Formula) -> int:
    arrays = len(formula.uses("input")) + len(formula.results)
    return max(arrays // 3, 1) + sum(step[0] in COSTLY for step in formula.steps)


def _collapse(shape: Shape, refs: Sequence[Ref]) -> list[tuple[int, list[int]]]:
    return collapse(shape, [broadcast(ref, shape).strides for ref in refs])


def _operand_words(refs: Sequence[Ref], strides: Sequence[Sequence[int]]) -> list[Any]:
    return [word for n, ref in enumerate(refs) for word in (ref, *(each[n] for each in strides))]
