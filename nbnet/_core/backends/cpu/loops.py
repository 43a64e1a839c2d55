"""Generated tasks that map or reduce a formula over arrays that broadcast.

Sizes, strides and the request are run-time arguments. So a formula is compiled once for each
choice of the inputs that stay the same along the innermost axis.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ...ir.spec import Shape
from ...primitives.scalar.formula import LEAVES, Formula
from ..layouts import Ref, broadcast, collapse
from ..recipe import Body, NoKernel, as_formula
from ..templates import filled
from .native.compile import compiler
from .native.machine import THREADS
from .native.vector import FUNCTIONS
from .recipe import Recipe

_BLOCK = 2048  # elements of a long row that make one item
_INFIX = {"add": "+", "sub": "-", "mul": "*", "div": "/", "eq": "==", "ne": "!="}
_INFIX |= {"lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_CALLS = {"neg": "negate", "and": "both", "or": "either", "not": "invert", "where": "where"}
_CALLS |= {name: f"{name}_" for name in FUNCTIONS}
_COSTLY = {"exp", "expm1", "tanh", "sigmoid", "log", "log1p", "erf", "pow"}

_HEADER = f"""\
from math import inf, nan
from numba import float32
from {__package__}.native.machine import LANES
from {__package__}.native.raw import float_from_bits, floats, ints
from {__package__}.native.vector import *
globals().update({{name + "_": function for name, function in FUNCTIONS.items()}})

def entry(block, lo, hi):
    p = ints(block)
    size1, size2, length, pieces, piece, add = p[0], p[1], p[2], p[3], p[4], p[5]
"""

# An item is a piece of the innermost axis, at one index of three outer levels.
_MAP = """\
    rows = lo // pieces
    part, i2, i1, i0 = lo % pieces, rows % size2, rows // size2 % size1, rows // size2 // size1
    for _ in range(hi - lo):
        {row}
        lane, end = part * piece, min(length, part * piece + piece)
        while lane + LANES <= end:
            {whole_body}
            {whole_stores}
            lane += LANES
        if lane < end:
            count = end - lane
            {body}
            {stores}
        part += 1
        if part == pieces:
            part, i2 = 0, i2 + 1
            if i2 == size2:
                i2, i1 = 0, i1 + 1
                if i1 == size1:
                    i1, i0 = 0, i0 + 1
"""

# Levels 0 and 1 are kept and level 2 is reduced. So is the innermost axis, in float64 every few
# hundred vectors. Each piece is a share of both, and has its own place in the outputs.
_REDUCE_ROWS = """\
    for item in range(lo, hi):
        part, i1, i0 = item % pieces, item // pieces % size1, item // pieces // size1
        start, end, first2, last2 = 0, length, 0, size2
        if size2 >= pieces:
            first2, last2 = size2 * part // pieces, size2 * (part + 1) // pieces
        else:
            start, end = length * part // pieces, length * (part + 1) // pieces
        {clear}
        {clear_totals}
        pending = 0
        for i2 in range(first2, last2):
            {row}
            lane = start
            while lane < end:
                stop = min(end, lane + 256 * LANES)
                pending += stop - lane + LANES
                while lane + LANES <= stop:
                    {whole_body}
                    {whole_gather}
                    lane += LANES
                if lane < stop:
                    count = stop - lane
                    {body}
                    {gather}
                    lane = stop
                if pending >= 256 * LANES:
                    pending = 0
                    {flush}
                    {clear}
        {flush}
        {finish}
"""

# As above, but the innermost axis is kept. Rows are taken 32 at a time, to stay in the cache.
_REDUCE_COLUMNS = """\
    for item in range(lo, hi):
        part, stripe, i0 = item % pieces, item // pieces % size1, item // pieces // size1
        i1, first2, last2 = 0, size2 * part // pieces, size2 * (part + 1) // pieces
        for top in range(first2, last2, 32):
            lane, end = stripe * {stripe}, min(length, stripe * {stripe} + {stripe})
            while lane < end:
                count = end - lane
                {clear}
                for i2 in range(top, min(last2, top + 32) if count >= LANES else top):
                    {row}
                    {whole_body}
                    {gather}
                for i2 in range(top, top if count >= LANES else min(last2, top + 32)):
                    {row}
                    {body}
                    {gather}
                {finish}
                lane += LANES
"""
_STRIPE = 512


class _Combiner(NamedTuple):
    start: str
    pair: str  # a format for two vectors
    flush: str  # a format for a number and all the lanes of a vector


_COMBINERS = {
    "sum": _Combiner("0.0", "{} + {}", "{} + sum_of({})"),
    "max": _Combiner("-inf", "maximum({}, {})", "maximum_of(maximum({}, {}))"),
    "min": _Combiner("inf", "minimum({}, {})", "minimum_of(minimum({}, {}))"),
}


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
    stores = [
        f"deliver(array{n}, offset{n} + lane, count, v{step}, add)"
        for n, step in enumerate(formula.results, len(inputs))
    ]
    whole = [line.replace("count", "LANES") for line in stores]
    task = _generate(
        _MAP, formula, len(refs), steps, len(scalars), stores=stores, whole_stores=whole
    )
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
    across = levels[1][0] if by_rows else -(-length // _STRIPE)
    items, work = levels[0][0] * across, math.prod(shape) * _cost(formula)
    # With few results, each is made in pieces, both for the other cores' sake and for accuracy.
    reach = max(folded[0][0], length // _BLOCK) if by_rows else folded[0][0] // 32
    wanted = max(-(-4 * THREADS // items), 0 if by_rows else reach // 128)
    pieces = max(1, min(wanted, reach, work >> 15))
    partial = [recipe.scratch(pieces, kept) for _ in outputs] if pieces > 1 else outputs
    task = _reduction_task(formula, steps[:arity], len(scalars), _COMBINERS[how], by_rows)
    header = (across, folded[0][0], length, pieces, kept, accumulate and pieces == 1)
    operands = _operand_words([*inputs, *partial], [strides for _, strides in levels])
    recipe.launch(task, items * pieces, work, *header, *operands, *scalars)
    for parts, out in zip(partial, outputs, strict=True) if pieces > 1 else ():
        recipe.reduce(lambda x: x, [parts], [out.reshape(1, kept)], (), how, accumulate)
    return None


def _reduction_task(
    formula: Formula, steps: Sequence[int], scalars: int, how: _Combiner, by_rows: bool
) -> int:
    arity = len(steps)
    results = list(enumerate(formula.results, arity))
    place = "i0 * stride{0}_0 + i1 * stride{0}_1 + part * piece"
    lines = {"clear": [f"run{n} = fill({how.start})" for n, _ in results], "finish": []}
    if by_rows:
        value = f"where(first(count), v{{}}, {how.start})"
        lines["clear_totals"] = [f"total{n} = {how.start}" for n, _ in results]
        lines["flush"] = [
            f"total{n} = {how.flush.format(f'total{n}', f'run{n}')}" for n, _ in results
        ]
        for n, _ in results:
            target = f"array{n}[{place.format(n)}]"
            lines["finish"] += [f"{target} = total{n} + {target} if add else total{n}"]
    else:
        value = "v{}"
        for n, _ in results:
            target = f"array{n}, {place.format(n)} + lane, count"
            merged = how.pair.format(f"load({target})", f"run{n}")
            lines["finish"] += [f"store({target}, {merged} if add or top > first2 else run{n})"]
    for name, form in ("gather", value), ("whole_gather", "v{}"):
        lines[name] = [
            f"run{n} = " + how.pair.format(f"run{n}", form.format(v)) for n, v in results
        ]
    template = _REDUCE_ROWS if by_rows else _REDUCE_COLUMNS.replace("{stripe}", str(_STRIPE))
    return _generate(template, formula, arity + len(results), steps, scalars, **lines)


def _cost(formula: Formula) -> int:
    arrays = len(formula.uses("input")) + len(formula.results)
    return max(arrays // 3, 1) + sum(step[0] in _COSTLY for step in formula.steps)


def _collapse(shape: Shape, refs: Sequence[Ref]) -> list[tuple[int, list[int]]]:
    return collapse(shape, [broadcast(ref, shape).strides for ref in refs])


def _operand_words(refs: Sequence[Ref], strides: Sequence[Sequence[int]]) -> list[Any]:
    return [word for n, ref in enumerate(refs) for word in (ref, *(each[n] for each in strides))]


def _generate(
    template: str,
    formula: Formula,
    arrays: int,
    steps: Sequence[int],
    scalars: int,
    **lines: list[str],
) -> int:
    """Compile `template`. The first arrays move from row to row, and by `steps` along a row."""
    setup = []
    for n in range(arrays):
        names = f"array{n}, stride{n}_0, stride{n}_1, stride{n}_2"
        words = ", ".join(f"p[{7 + 4 * n + k}]" for k in range(3))
        setup.append(f"{names} = floats(p[{6 + 4 * n}]), {words}")
    for n in range(scalars):
        setup.append(f"scalar{n} = fill(float_from_bits(p[{6 + 4 * arrays + n}]))")
    lines["row"] = [
        f"offset{n} = i0 * stride{n}_0 + i1 * stride{n}_1 + i2 * stride{n}_2"
        for n in range(len(steps))
    ]
    lines["body"] = []
    for i, (kind, *arguments) in enumerate(formula.steps):
        if kind == "input" and not steps[n := arguments[0]]:
            lines["row"].append(f"v{i} = fill(array{n}[offset{n}])")
        else:
            lines["body"].append(f"v{i} = {_print(kind, *arguments)}")
    lines["whole_body"] = [line.replace("count", "LANES") for line in lines["body"]]
    return compiler.address(_HEADER + filled("    {setup}\n" + template, setup=setup, **lines), 3)


def can_print(formula: Formula) -> bool:
    return all(kind in LEAVES or kind in _INFIX or kind in _CALLS for kind, *_ in formula.steps)


def _print(kind: str, *arguments: Any) -> str:
    if kind == "input":
        return "load(array{0}, offset{0} + lane, count)".format(*arguments)
    if kind in ("scalar", "const"):
        return f"scalar{arguments[0]}" if kind == "scalar" else f"fill({arguments[0]})"
    if kind in _INFIX:
        return f"v{arguments[0]} {_INFIX[kind]} v{arguments[1]}"
    if kind not in _CALLS:
        raise NoKernel
    return f"{_CALLS[kind]}({', '.join(f'v{i}' for i in arguments)})"
