"""Softmax along the last axis, where a row stays in the cache for all of its passes."""

import math

from ...library.normalization import around
from ...library.softmax import Softmax, SoftmaxBackward
from ..layouts import Ref
from ..recipe import NoKernel
from .native.compile import task
from .native.exponentials import exponentials, log_softmax_slopes
from .native.machine import LANES
from .native.raw import Floats, at, floats
from .native.vector import (
    deliver,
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
        for i in range(0, size, RUN):
            powers = floats(0) if log else at(y, i)
            total += sum_of(exponentials(at(x, i), powers, min(RUN, size - i), peak, scale))
        if log:
            term = fill(math.log(total))
            for i in range(0, size, LANES):
                store(y, i, size - i, (load(x, i, size - i) - peak) * scale - term)
        else:
            for i in range(0, size, LANES):
                store(y, i, size - i, load(y, i, size - i) / total)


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
        if log:
            log_softmax_slopes(g, y, at(dx, row * size), size, total, scale, add)
        else:
            for i in range(0, size, LANES):
                slope = load(y, i, size - i) * (load(g, i, size - i) - total)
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
