"""Softmax along the last axis, where a row stays in the cache for all of its passes."""

import math

from ...library.normalization import around
from ...library.softmax import Softmax, SoftmaxBackward
from ..layouts import Ref
from ..recipe import NoKernel
from .native.compile import task
from .native.machine import LANES
from .native.raw import Floats, at
from .native.vector import (
    deliver,
    exp_below_zero,
    fill,
    first,
    load,
    maximum_of,
    raised,
    store,
    sum_of,
    where,
)
from .recipe import Recipe, implements

RUN = 256 * LANES  # summed in float32, before going into a float64 total


@task
def _rows(lo: int, hi: int, xs: Floats, ys: Floats, size: int, scale: float, log: int) -> None:
    """A NaN is passed over by the peak, and reaches the whole row through the total."""
    sign, whole = fill(math.copysign(1, scale)), size - size % LANES
    rest = size - whole
    for row in range(lo, hi):
        x, y, total = at(xs, row * size), at(ys, row * size), 0.0
        peaks = raised(fill(-math.inf), where(first(rest), load(x, whole, rest) * sign, -math.inf))
        for i in range(0, whole, LANES):
            peaks = raised(peaks, load(x, i, LANES) * sign)
        peak = maximum_of(peaks) * sign
        for start in range(0, whole, RUN):
            sums = fill(0)
            for i in range(start, min(whole, start + RUN), LANES):
                power = exp_below_zero((load(x, i, LANES) - peak) * scale)
                if not log:
                    store(y, i, LANES, power)
                sums += power
            total += sum_of(sums)
        last = (load(x, whole, rest) - peak) * scale
        power = where(first(rest), exp_below_zero(last), 0)
        total += sum_of(power)
        if log:
            term = fill(math.log(total))
            for i in range(0, whole, LANES):
                store(y, i, LANES, (load(x, i, LANES) - peak) * scale - term)
            store(y, whole, rest, last - term)
        else:
            for i in range(0, whole, LANES):
                store(y, i, LANES, load(y, i, LANES) / total)
            store(y, whole, rest, power / total)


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
            slope = head - exp_below_zero(value) * total if log else value * (head - total)
            deliver(dx, row * size + i, size - i, slope * scale, add)


@implements("softmax", "log_softmax", "softmin")
def softmax(recipe: Recipe, op: Softmax, x: Ref, *others: Ref) -> None:
    rows, size, after = around(x.shape, op.axis)
    if op.use_length or after > 1:
        raise NoKernel
    recipe.launch(_rows, rows, recipe.task.work, x, *others, size, float(op.scale), op.log)


@implements("_softmax_backward", accumulates=True)
def softmax_backward(recipe: Recipe, op: SoftmaxBackward, *refs: Ref) -> None:
    rows, size, after = around(refs[0].shape, op.axis)
    if after > 1:
        raise NoKernel
    settings = (float(op.scale), op.log, recipe.accumulate)
    recipe.launch(_row_gradients, rows, recipe.task.work, *refs, size, *settings)
