"""Sorting, and finding extremes. Equal items keep their order, and NaN counts as NumPy has it."""

from typing import Any

from ...ir.dtype import INT32, DType
from ...library.normalization import around
from ..layouts import Ref, Strided, whole
from .language import cuda, helper
from .loops import copy
from .printing import working_type
from .recipe import INT64, Recipe, implements

RUN = 32  # how many items one thread looks through


def _key_type(dtype: DType) -> DType:
    """One that holds every value, and that kernels compare directly."""
    return INT32 if dtype.itemsize == 1 else working_type(dtype)


@helper
def _precedes(a: Any, b: Any, ascending: int) -> bool:
    low, high = (a, b) if ascending else (b, a)
    return low < high or (high != high and low == low)


def _sort_runs(count: int, size: int, ascending: int, data: Any, keys: Any, order: Any) -> None:
    """Each item counts those of its run that come before it."""
    for i in range(cuda.grid(1), count, cuda.gridsize(1)):
        line, own, key = i - i % size, i % size, data[i]
        rank = start = own - own % RUN
        for k in range(start, min(start + RUN, size)):
            if k < own:
                rank += not _precedes(key, data[line + k], ascending)
            else:
                rank += _precedes(data[line + k], key, ascending)
        keys[line + rank], order[line + rank] = key, own


def _merge_runs(
    count: int, size: int, ascending: int, run: int, wanted: int,
    keys: Any, order: Any, new_keys: Any, new_order: Any,
) -> None:  # fmt: skip
    """Each item finds its place in the neighbouring run. Those past the `wanted` drop out."""
    for i in range(cuda.grid(1), count, cuda.gridsize(1)):
        line, own, within = i - i % size, i % size // run, i % size % run
        if within < wanted:
            other, key = (own ^ 1) * run, keys[i]
            low, high = 0, min(size - other, run, wanted)
            while low < high:
                middle = (low + high) // 2
                met = keys[line + other + middle]
                if own % 2:
                    is_before = not _precedes(key, met, ascending)
                else:
                    is_before = _precedes(met, key, ascending)
                low, high = (middle + 1, high) if is_before else (low, middle)
            place = line + own // 2 * 2 * run + within + low
            new_keys[place], new_order[place] = key, order[i]


def sorted_lines(recipe: Recipe, data: Ref, ascending: bool, wanted: int) -> list[Strided]:
    """The first `wanted` values along the middle one of three axes, and where each was."""
    before, size, after = data.shape
    types = _key_type(data.dtype), INT64
    done, spare = ([recipe.scratch_of(each, data.size) for each in types] for _ in range(2))
    strides = (size * after, 1, size)
    copy(recipe, whole(data), Strided(spare[0], data.shape, strides))
    recipe.launch(_sort_runs, data.size, data.size, size, ascending, spare[0], *done)
    run = RUN
    while run < size:
        lines = (data.size, size, ascending, run, wanted)
        recipe.launch(_merge_runs, data.size, *lines, *done, *spare)
        done, spare, run = spare, done, 2 * run
    return [Strided(each, (before, wanted, after), strides) for each in done]


def _lines(data: Ref, axis: int) -> Ref:
    return data.reshape(*around(data.shape, axis))


def _deliver(recipe: Recipe, found: Strided, out: Ref) -> None:
    copy(recipe, found, whole(out.reshape(*found.shape)))


@implements("_argsort", any_type=True)
def sort(recipe: Recipe, op: Any, data: Ref, out: Ref) -> None:
    lines = _lines(data, op.axis)
    _deliver(recipe, sorted_lines(recipe, lines, op.ascending, lines.shape[1])[1], out)


def _shortlist(
    count: int, data: Any, size: int, after: int, largest: int,
    candidates: Any, given: int, winners: Any, kept: int,
) -> None:  # fmt: skip
    """Of the `given` positions in each line, `kept` go on. The first NaN wins, as in NumPy."""
    for i in range(cuda.grid(1), count, cuda.gridsize(1)):
        outer, inner = i // (after * kept), i % after
        line, found = outer * size * after + inner, -1
        best = data[line]
        for k in range(i // after % kept, given, kept):
            position = k if given == size else candidates[(outer * given + k) * after + inner]
            value = data[line + position * after]
            if value == best or (value != value and best != best):
                wins = position < found
            else:
                wins = value != value or (value > best if largest else value < best)
            if wins or found < 0:
                found, best = position, value
        winners[i] = found


@implements("_argmax", any_type=True)
def find_extreme(recipe: Recipe, op: Any, data: Ref, out: Ref) -> None:
    keys = lines = _lines(data, op.axis)
    if data.dtype != _key_type(data.dtype):
        keys = recipe.scratch_of(_key_type(data.dtype), *lines.shape)
        copy(recipe, whole(lines), whole(keys))
    before, size, after = lines.shape
    candidates, given = recipe.scratch_of(INT64, 1), size  # at first, every position is one
    while True:
        kept = -(-given // RUN)
        winners = recipe.scratch_of(INT64, before, kept, after)
        source = (keys, size, after, not op.smallest, candidates, given)
        recipe.launch(_shortlist, winners.size, winners.size, *source, winners, kept)
        if kept == 1:
            return _deliver(recipe, whole(winners), out)
        candidates, given = winners, kept
