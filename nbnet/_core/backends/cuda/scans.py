"""Running sums, products and extremes. A thread takes a stretch, once all have their totals."""

from typing import Any

from ...ir.dtype import DType
from ...library.normalization import around
from ..layouts import Ref, whole
from .language import cuda, helper
from .loops import copy
from .printing import working_type
from .recipe import INT64, Recipe, implements

STRETCH = 32
SUM, PROD, MAX, MIN = range(4)
_KINDS = {"sum": SUM, "prod": PROD, "max": MAX, "min": MIN}


@helper
def _combined(kind: int, total: Any, value: Any) -> Any:
    if kind < MAX:
        return total + value if kind == SUM else total * value
    stays = total >= value if kind == MAX else total <= value
    return total if stays or total != total else value


def _scan(
    count: int, kind: int, size: int, after: int, data: Any, totals: Any, out: Any, is_last: int
) -> None:
    """It finds each stretch's total; or, if it `is_last`, goes on from those, once scanned."""
    stretches = (size + STRETCH - 1) // STRETCH
    for i in range(cuda.grid(1), count, cuda.gridsize(1)):
        start = i // after % stretches * STRETCH
        line = i // (after * stretches) * size * after + i % after
        total = data[line + start * after]
        if is_last and start:
            total = _combined(kind, totals[i - after], total)
        for k in range(start, min(start + STRETCH, size)):
            if k > start:
                total = _combined(kind, total, data[line + k * after])
            if is_last:
                out[line + k * after] = total
        if not is_last:
            totals[i] = total


def scan(recipe: Recipe, data: Ref, out: Ref, how: str = "sum") -> None:
    """Along the middle one of three axes. Both are float32, float64 or int64, and may be one."""
    before, size, after = data.shape
    totals = recipe.scratch_of(data.dtype, before, -(-size // STRETCH), after)
    arguments = (totals.size, _KINDS[how], size, after, data, totals, out)
    if size > STRETCH:
        recipe.launch(_scan, totals.size, *arguments, False)
        scan(recipe, totals, totals, how)
    recipe.launch(_scan, totals.size, *arguments, True)


def _summing_type(x: Ref) -> DType:
    return working_type(x.dtype) if x.dtype.kind == "f" else INT64


@implements("_scan", any_type=True)
def running(recipe: Recipe, op: Any, data: Ref, out: Ref) -> None:
    shape = around(data.shape, op.axis)
    totals = recipe.scratch_of(_summing_type(out), *shape)
    in_order = slice(None, None, -1 if op.reverse else 1)
    copy(recipe, whole(data.reshape(*shape)).sliced(1, in_order), whole(totals))
    scan(recipe, totals, totals, op.how)
    copy(recipe, whole(totals).sliced(1, in_order), whole(out.reshape(*shape)))


def _recur(count: int, size: int, after: int, reverse: int, factors: Any, terms: Any) -> None:
    for i in range(cuda.grid(1), count, cuda.gridsize(1)):
        step = -after if reverse else after
        at = i // after * size * after + i % after + (size - 1) * after * reverse
        for _ in range(size - 1):
            at += step
            terms[at] += factors[at] * terms[at - step]


@implements("_recurrence", any_type=True)
def recurrence(recipe: Recipe, op: Any, factors: Ref, terms: Ref, out: Ref) -> None:
    """A thread takes a whole line, which will do for the gradient of a running product."""
    before, size, after = around(out.shape, op.axis)
    wide = [recipe.scratch_of(_summing_type(out), *out.shape) for _ in range(2)]
    for given, own in zip((factors, terms), wide, strict=True):
        recipe.map(lambda x: x, [given], [own])
    recipe.launch(_recur, before * after, before * after, size, after, op.reverse, *wide)
    recipe.map(lambda x: x, [wide[1]], [out])
