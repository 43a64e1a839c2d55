"""Softmax and its gradient. Along the last axis, a row stays in the cache for all of its passes."""

import math
from typing import Any

from ...ops.scalar import primitives as p
from ...ops.softmax import Softmax, SoftmaxBackward
from .elementwise import sum_into
from .loops import map_elements, reduce_elements
from .native.compile import task
from .native.machine import LANES
from .native.raw import Floats, at
from .native.vector import (
    FUNCTIONS,
    deliver,
    fill,
    first,
    load,
    maximum,
    maximum_of,
    store,
    sum_of,
    where,
)
from .normalization import three_axes
from .recipe import NoKernel, Recipe, Ref, implements

exp = FUNCTIONS["exp"]
RUN = 256 * LANES  # summed in float32, before going into a float64 total


@task
def _rows(lo: int, hi: int, xs: Floats, ys: Floats, size: int, scale: float, log: int) -> None:
    sign = math.copysign(1, scale)
    for row in range(lo, hi):
        x, y, peaks, total = at(xs, row * size), at(ys, row * size), fill(-math.inf), 0.0
        for i in range(0, size, LANES):
            peaks = maximum(peaks, where(first(size - i), load(x, i, size - i) * sign, -math.inf))
        peak = maximum_of(peaks) * sign
        for start in range(0, size, RUN):
            sums = fill(0)
            for i in range(start, min(size, start + RUN), LANES):
                shifted = (load(x, i, size - i) - peak) * scale
                power = exp(shifted)
                store(y, i, size - i, shifted if log else power)
                sums += where(first(size - i), power, 0)
            total += sum_of(sums)
        term = math.log(total) if log else 0.0
        for i in range(0, size, LANES):
            value = load(y, i, size - i)
            store(y, i, size - i, value - term if log else value / total)


@task
def _row_gradients(
    lo: int,
    hi: int,
    gs: Floats,
    ys: Floats,
    dx: Floats,
    size: int,
    scale: float,
    log: int,
    add: int,
) -> None:
    for row in range(lo, hi):
        g, y, total = at(gs, row * size), at(ys, row * size), 0.0
        for start in range(0, size, RUN):
            sums = fill(0)
            for i in range(start, min(size, start + RUN), LANES):
                head = load(g, i, size - i)
                sums += head if log else head * load(y, i, size - i)
            total += sum_of(sums)
        for i in range(0, size, LANES):
            head, value = load(g, i, size - i), load(y, i, size - i)
            slope = head - exp(value) * total if log else value * (head - total)
            deliver(dx, row * size + i, size - i, slope * scale, add)


@implements("softmax", "log_softmax", "softmin")
def softmax(recipe: Recipe, op: Softmax, *refs: Ref) -> None:
    if op.use_length:
        raise NoKernel
    x, y = three_axes(op.axis, *refs)
    if x.shape[2] == 1:
        recipe.launch(
            _rows, x.shape[0], recipe.task.work, x, y, x.shape[1], float(op.scale), op.log
        )
        return
    peak, total = (recipe.scratch(x.shape[0], 1, x.shape[2]) for _ in range(2))
    reduce_elements(recipe, lambda x: x, [x], [peak], (), "max" if op.scale > 0 else "min")

    def shifted(x: Any, peak: Any, scale: Any) -> Any:
        return (x - peak) * scale

    if op.log:
        reduce_elements(recipe, lambda *a: p.exp(shifted(*a)), [x, peak], [total], [op.scale])
        map_elements(recipe, p.log, [total], [total])
        map_elements(recipe, lambda t, *a: shifted(*a) - t, [total, x, peak], [y], [op.scale])
    else:
        map_elements(recipe, lambda *a: p.exp(shifted(*a)), [x, peak], [y], [op.scale])
        sum_into(recipe, y, total)
        map_elements(recipe, lambda a, b: a / b, [y, total], [y])


@implements("_softmax_backward", accumulates=True)
def softmax_backward(recipe: Recipe, op: SoftmaxBackward, *refs: Ref) -> None:
    g, y, dx = three_axes(op.axis, *refs)
    if g.shape[2] == 1:
        arguments = (g, y, dx, g.shape[1], float(op.scale), op.log, recipe.accumulate)
        recipe.launch(_row_gradients, g.shape[0], recipe.task.work, *arguments)
        return
    total = recipe.scratch(g.shape[0], 1, g.shape[2])

    def slope(g: Any, y: Any, total: Any, scale: Any) -> Any:
        return scale * (g - p.exp(y) * total if op.log else y * (g - total))

    if op.log:
        sum_into(recipe, g, total)
    else:
        reduce_elements(recipe, lambda a, b: a * b, [g, y], [total])
    map_elements(recipe, slope, [g, y, total], [dx], [op.scale], recipe.accumulate)
