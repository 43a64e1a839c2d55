"""Generated kernels that map or reduce a formula over arrays with any strides."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...ir.dtype import DType
from ...primitives.scalar.formula import Formula
from ..layouts import Ref, Strided, broadcast, collapse, whole
from ..recipe import Body, as_formula
from .language import THREADS
from .printing import converted, element, fill_in, function_from, lines_of, working_type
from .recipe import Recipe, Typed

# Loops with a step are `while`, since `range` divides to count its turns.
_MAP = """\
    item = cuda.grid(1)
    while item < count:
        {walk}
        {body}
        {stores}
        item += cuda.gridsize(1)
"""

# A block makes `THREADS // width` results at a time, each with `width` of its threads, which stand
# `apart`. That is chosen so that neighbouring threads read neighbouring elements.
_REDUCE = """\
    {shared}
    me, together = cuda.threadIdx.x, THREADS // width
    lane = me // apart % width
    own = me // width if apart == 1 else me % together
    first = cuda.blockIdx.x * together
    while first < count * pieces:
        piece, item = (first + own) // count, (first + own) % count
        {start}
        {walk}
        end = length * (piece + 1) // pieces if piece < pieces else 0
        step = length * piece // pieces + lane
        while step < end:
            {walk_folded}
            {body}
            {gather}
            step += width
        {share}
        half = width // 2
        while half > 0:
            cuda.syncthreads()
            if lane < half:
                {fold}
            half //= 2
        if lane == 0 and piece < pieces:
            {stores}
        cuda.syncthreads()
        first += cuda.gridDim.x * together
"""

_COMBINERS = {
    "sum": ("0", "{0} + {1}"),
    "prod": ("1", "{0} * {1}"),
    "max": ("{lowest}", "{0} if {0} >= {1} or {0} != {0} else {1}"),
    "min": ("{highest}", "{0} if {0} <= {1} or {0} != {0} else {1}"),
}
_STEPS_PER_THREAD = 32  # beyond this a few results are made in pieces, for speed and for accuracy

Levels = list[tuple[int, list[int]]]


def _table(levels: Levels) -> tuple[int, ...]:
    """As `moved` reads it."""
    inside_out = [*reversed(levels[1:]), (0, levels[0][1])]
    return tuple(word for size, steps in inside_out for word in (size, *steps))


def _offsets(arrays: int) -> str:
    return "".join(f"offset{n}, " for n in range(arrays))


def _store(n: int, place: str, value: str, given: DType, dtype: DType) -> str:
    total = f"({element(n, place, dtype)} + T({value}) if add else T({value}))"
    return f"array{n}[{place}] = {converted(total, given, dtype)}"


def _type_of(refs: Sequence[Ref]) -> DType:
    return working_type(refs[0].dtype)


def map_strided(
    recipe: Recipe,
    formula: Formula,
    inputs: Sequence[Strided],
    outputs: Sequence[Strided],
    scalars: Sequence[Any] = (),
    accumulate: bool = False,
    dtype: DType | None = None,
) -> None:
    """All have one shape. It computes in `dtype`, or else as the first array's type asks."""
    arrays = [*inputs, *outputs]
    numbers, dtype = range(len(arrays)), dtype or _type_of([arrays[0].start])
    stores = [
        _store(n, f"offset{n}", f"v{step}", dtype, arrays[n].start.dtype)
        for n, step in enumerate(formula.results, len(inputs))
    ]
    names = [*(f"array{n}" for n in numbers), *(f"scalar{n}" for n in range(len(scalars)))]
    source = fill_in(
        _MAP,
        ["count", "levels", "add", *names],
        walk=[f"{_offsets(len(arrays))}= moved(levels, item, {(0,) * len(arrays)})"],
        body=lines_of(formula, dtype, [x.start.dtype for x in inputs]),
        stores=stores,
    )
    count, levels = (
        math.prod(arrays[-1].shape),
        collapse(arrays[-1].shape, [x.strides for x in arrays]),
    )
    pointers = (x.start for x in arrays)
    typed = (Typed(each, dtype) for each in scalars)
    header = (count, _table(levels), accumulate)
    recipe.launch(function_from(source, dtype), count, *header, *pointers, *typed)


def map_elements(
    recipe: Any,
    body: Body,
    inputs: Sequence[Ref],
    outputs: Sequence[Ref],
    scalars: Sequence[Any] = (),
    accumulate: bool = False,
    dtype: DType | None = None,
) -> None:
    formula, shape = as_formula(body, len(inputs), len(scalars)), outputs[0].shape
    sides = ([broadcast(ref, shape) for ref in refs] for refs in (inputs, outputs))
    map_strided(recipe, formula, next(sides), next(sides), scalars, accumulate, dtype)


def columns_of(x: Ref) -> list[Strided]:
    """Its slices along the last axis, which each keeps."""
    return [whole(x).part(len(x.shape) - 1, n, n + 1) for n in range(x.shape[-1])]


def map_columns(
    recipe: Recipe,
    body: Body,
    inputs: Sequence[Strided | Ref],
    outputs: Sequence[Strided | Ref],
    scalars: Sequence[Any] = (),
) -> None:
    """As `map_elements`, where some arrays are parts of others."""
    shape = outputs[0].shape
    sides = [
        [broadcast(x, shape) if isinstance(x, Ref) else x for x in xs] for xs in (inputs, outputs)
    ]
    map_strided(recipe, as_formula(body, len(inputs), len(scalars)), sides[0], sides[1], scalars)


def copy(recipe: Any, source: Strided | None, target: Strided, accumulate: bool = False) -> None:
    """Neighbouring threads write neighbouring elements."""
    order = sorted(range(len(target.shape)), key=lambda axis: -target.strides[axis])

    def ordered(x: Strided) -> Strided:
        return Strided(x.start, [x.shape[a] for a in order], [x.strides[a] for a in order])

    formula = as_formula(lambda x: x, 1, 0) if source else as_formula(lambda: 0, 0, 0)
    inputs = [ordered(source)] if source else []
    map_strided(recipe, formula, inputs, [ordered(target)], (), accumulate)


def reduce_elements(
    recipe: Any,
    body: Body,
    inputs: Sequence[Ref],
    outputs: Sequence[Ref],
    scalars: Sequence[Any] = (),
    how: str = "sum",
    accumulate: bool = False,
) -> None:
    formula = as_formula(body, len(inputs), len(scalars))
    shape, count = np.broadcast_shapes(*(ref.shape for ref in inputs)), outputs[0].size
    length, dtype = math.prod(shape) // count, _type_of(inputs)
    if length == 1:
        return map_elements(recipe, formula, inputs, outputs, scalars, accumulate)
    levels = collapse(shape, [broadcast(ref, shape).strides for ref in (*inputs, outputs[0])])
    kept = [(size, steps[:-1]) for size, steps in levels if steps[-1]] or [(1, [0] * len(inputs))]
    folded = [(size, steps[:-1]) for size, steps in levels if not steps[-1]]
    by_rows = not levels[-1][1][-1]
    across = 1 if by_rows else min(_power_of_two(levels[-1][0]), THREADS // 8)
    width = min(THREADS // across, _power_of_two(length))
    pieces = max(1, min(length // (width * _STEPS_PER_THREAD), (1 << 18) // (count * width)))
    partial = [recipe.scratch_of(dtype, pieces, count) for _ in outputs] if pieces > 1 else outputs
    source = _reduction(formula, how, dtype, [x.dtype for x in inputs], len(scalars), partial)
    layout = (count, length, pieces, width, 1 if by_rows else THREADS // width)
    arguments = (
        *layout,
        _table(kept),
        _table(folded),
        accumulate and pieces == 1,
        *inputs,
        *partial,
    )
    typed = (Typed(each, dtype) for each in scalars)
    recipe.launch(function_from(source, dtype), count * pieces * width, *arguments, *typed)
    for parts, out in zip(partial, outputs, strict=True) if pieces > 1 else ():
        reduce_elements(recipe, lambda x: x, [parts], [out.reshape(1, count)], (), how, accumulate)
    return None


def _power_of_two(least: int) -> int:
    return 1 << (least - 1).bit_length()


def _reduction(
    formula: Formula,
    how: str,
    dtype: DType,
    stored: Sequence[DType],
    scalars: int,
    outputs: Sequence[Ref],
) -> str:
    arity, limits = len(stored), np.iinfo(dtype) if dtype.kind != "f" else None
    start, pair = _COMBINERS[how]
    start = start.format(
        lowest=limits.min if limits else "-inf", highest=limits.max if limits else "inf"
    )
    results = list(enumerate(formula.results, arity))
    names = [f"array{n}" for n in range(arity + len(results))] + [
        f"scalar{n}" for n in range(scalars)
    ]
    return fill_in(
        _REDUCE,
        ["count", "length", "pieces", "width", "apart", "kept", "folded", "add", *names],
        shared=[f"shared{n} = cuda.shared.array(THREADS, T)" for n, _ in results],
        start=[f"total{n} = T({start})" for n, _ in results],
        walk=[f"bases = moved(kept, item, {(0,) * arity})"],
        walk_folded=[f"{_offsets(arity)}= moved(folded, step, bases)"],
        body=lines_of(formula, dtype, stored),
        gather=[f"total{n} = T({pair.format(f'total{n}', f'v{v}')})" for n, v in results],
        share=[f"shared{n}[me] = total{n}" for n, _ in results],
        fold=[
            f"shared{n}[me] = " + pair.format(f"shared{n}[me]", f"shared{n}[me + half * apart]")
            for n, _ in results
        ],
        stores=[
            _store(n, "first + own", f"shared{n}[me]", dtype, outputs[n - arity].dtype)
            for n, _ in results
        ],
    )
