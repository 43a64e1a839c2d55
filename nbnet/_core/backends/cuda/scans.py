"""Running sums, products and extremes. A thread takes a stretch, once all have their totals."""

from typing import Any

import numpy as np

from ...library.normalization import around
from ...primitives.scalar import primitives as p
from ..layouts import Ref
from .language import cuda, helper
from .loops import map_elements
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


@implements("cumsum", any_type=True)
def running_sum(recipe: Recipe, op: Any, data: Ref, out: Ref) -> None:
    shape = (1, data.size, 1) if op.axis is None else around(data.shape, op.axis)
    data, out = data.reshape(*shape), out.reshape(*shape)
    dtype = np.result_type(working_type(data.dtype), working_type(out.dtype))
    dtype = dtype if dtype.kind == "f" else INT64
    totals = out if out.dtype == dtype else recipe.scratch_of(dtype, *shape)
    truncates = op.dtype is not None and op.dtype.kind != "f"
    if truncates or data.dtype != dtype:
        map_elements(recipe, p.trunc if truncates else lambda x: x, [data], [totals])
        data = totals
    scan(recipe, data, totals)
    if totals is not out:
        map_elements(recipe, lambda x: x, [totals], [out])
