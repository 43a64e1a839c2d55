"""Printing a Formula as the vector loop of a map or a reduction, and compiling it."""

import functools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from ...primitives.scalar.formula import LEAVES, Formula
from ..recipe import NoKernel
from ..templates import filled
from .native.compile import compiler
from .native.vector import FUNCTIONS

_INFIX = {"add": "+", "sub": "-", "mul": "*", "div": "/", "eq": "==", "ne": "!="}
_INFIX |= {"lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_CALLS = {"neg": "negate", "and": "both", "or": "either", "not": "invert", "where": "where"}
_CALLS |= {name: f"{name}_" for name in FUNCTIONS}

STRIPE = 512  # columns of a reduction that are one item

_HEADER = f"""\
from math import inf, nan
from numba import float32
from {__package__}.native.machine import LANES
from {__package__}.native.raw import float_from_bits, floats, ints
from {__package__}.native.stored import *
from {__package__}.native.vector import *
globals().update({{name + "_": function for name, function in FUNCTIONS.items()}})
STRIPE = {STRIPE}
"""

_TASK = """\
def entry(block, lo, hi):
    p = ints(block)
    size1, size2, length, pieces, piece, add = p[0], p[1], p[2], p[3], p[4], p[5]
    {setup}
"""

_ALONG_A_ROW = """\
        while lane + LANES <= end:
            {whole_body}
            {whole_stores}
            lane += LANES
        if lane < end:
            count = end - lane
            {body}
            {stores}
"""

# A map over one block of a matrix. Its words are a task's, of which it skips the first six.
_EPILOGUE = f"""\
def entry(block, top, rows, left, columns):
    p, i0, i1, add = ints(block), 0, 0, 0
    {{setup}}
    for i2 in range(top, top + rows):
        {{row}}
        lane, end = left, left + columns
{_ALONG_A_ROW}"""

# An item is a piece of the innermost axis, at one index of three outer levels.
_MAP = f"""{_TASK}\
    rows = lo // pieces
    part, i2, i1, i0 = lo % pieces, rows % size2, rows // size2 % size1, rows // size2 // size1
    for _ in range(hi - lo):
        {{row}}
        lane, end = part * piece, min(length, part * piece + piece)
{_ALONG_A_ROW}\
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
            lane, end = stripe * STRIPE, min(length, stripe * STRIPE + STRIPE)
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


class _Combiner(NamedTuple):
    start: str
    pair: str  # a format for two vectors
    flush: str  # a format for a number and all the lanes of a vector


_COMBINERS = {
    "sum": _Combiner("0.0", "{} + {}", "{} + sum_of({})"),
    "max": _Combiner("-inf", "maximum({}, {})", "maximum_of(maximum({}, {}))"),
    "min": _Combiner("inf", "minimum({}, {})", "minimum_of(minimum({}, {}))"),
}


@functools.lru_cache(4096)
def map_task(formula: Formula, types: tuple[str, ...], steps: tuple[int, ...], scalars: int) -> int:
    """`types` are those in which the inputs and the results are stored."""
    return compiler.address(
        _source(_MAP, formula, types, steps, scalars, _stores(formula, types)), 3
    )


@functools.lru_cache(4096)
def epilogue_function(formula: Formula, steps: tuple[int, ...], scalars: int) -> int:
    types = ["float32"] * len(steps)
    source = _source(_EPILOGUE, formula, types, steps, scalars, _stores(formula, types))
    return compiler.address(source, 5)


def _stores(formula: Formula, types: Sequence[str]) -> dict[str, list[str]]:
    def lines(lanes: str) -> Iterator[str]:
        for n, step in enumerate(formula.results, len(types) - len(formula.results)):
            place = f"array{n}, offset{n} + lane, {lanes}"
            if (kind := types[n]) == "float32":
                yield f"deliver({place}, v{step}, add)"
            else:
                yield f"store_{kind}({place}, load_{kind}({place}) + v{step} if add else v{step})"

    return {"stores": [*lines("count")], "whole_stores": [*lines("LANES")]}


@functools.lru_cache(4096)
def reduction_task(
    formula: Formula, steps: tuple[int, ...], scalars: int, kind: str, by_rows: bool
) -> int:
    arity, how = len(steps), _COMBINERS[kind]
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
    template = _TASK + (_REDUCE_ROWS if by_rows else _REDUCE_COLUMNS)
    types = ["float32"] * (arity + len(results))
    return compiler.address(_source(template, formula, types, steps, scalars, lines), 3)


def _source(
    template: str,
    formula: Formula,
    types: Sequence[str],
    steps: Sequence[int],
    scalars: int,
    lines: dict[str, list[str]],
) -> str:
    """`template` filled in. The first arrays move from row to row, and by `steps` along a row."""
    setup, arrays = [], len(types)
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
    lines["body"], lines["whole_body"] = [], []
    for i, (kind, *arguments) in enumerate(formula.steps):
        if kind != "input":
            for body in lines["body"], lines["whole_body"]:
                body.append(f"v{i} = {_print(kind, arguments)}")
            continue
        n = arguments[0]
        read = ("load" if types[n] == "float32" else f"load_{types[n]}") + f"(array{n}, offset{n}"
        if steps[n]:
            lines["body"].append(f"v{i} = {read} + lane, count)")
            lines["whole_body"].append(f"v{i} = {read} + lane, LANES)")
        else:
            one = f"array{n}[offset{n}]" if types[n] == "float32" else f"first_of({read}, 1))"
            lines["row"].append(f"v{i} = fill({one})")
    return _HEADER + filled(template, setup=setup, **lines)


def can_print(formula: Formula) -> bool:
    return all(kind in LEAVES or kind in _INFIX or kind in _CALLS for kind, *_ in formula.steps)


def _print(kind: str, arguments: Sequence[Any]) -> str:
    if kind in ("scalar", "const"):
        return f"scalar{arguments[0]}" if kind == "scalar" else f"fill({arguments[0]})"
    if kind in _INFIX:
        return f"v{arguments[0]} {_INFIX[kind]} v{arguments[1]}"
    if kind not in _CALLS:
        raise NoKernel
    return f"{_CALLS[kind]}({', '.join(f'v{i}' for i in arguments)})"
