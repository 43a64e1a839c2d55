"""Softmax along the last axis, where a row stays in the cache for all of its passes."""

import math

from ...library.cross_entropy import PickedLogSoftmax, PickedLogSoftmaxBackward
from ...library.normalization import around
from ...library.softmax import Softmax, SoftmaxBackward
from ...primitives.scalar import primitives as p
from ..layouts import Ref
from ..recipe import NoKernel
from .lookup import move_picked
from .native.compile import helper, task
from .native.exponentials import exponentials, log_softmax_slopes
from .native.machine import LANES
from .native.raw import Floats, address_of, at, floats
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


@helper
def _peak(x: Floats, size: int, sign: float) -> float:
    """It passes over a NaN, which reaches the whole row through the total."""
    whole, rest = size - size % LANES, size % LANES
    peaks = raised(fill(-math.inf), where(first(rest), load(x, whole, rest) * sign, -math.inf))
    for i in range(0, whole, LANES):
        peaks = raised(peaks, load(x, i, LANES) * sign)
    return maximum_of(peaks) * sign


@helper
def _total(x: Floats, powers: Floats, size: int, peak: float, scale: float) -> float:
    total = 0.0
    for i in range(0, size, RUN):
        kept = at(powers, i) if address_of(powers) else powers
        total += sum_of(exponentials(at(x, i), kept, min(RUN, size - i), peak, scale))
    return total


@task
def _moments(lo: int, hi: int, xs: Floats, peaks: Floats, log_totals: Floats, size: int) -> None:
    for row in range(lo, hi):
        x = at(xs, row * size)
        peaks[row] = _peak(x, size, 1.0)
        log_totals[row] = math.log(_total(x, floats(0), size, peaks[row], 1.0))


@task
def _rows(lo: int, hi: int, xs: Floats, ys: Floats, size: int, scale: float, log: int) -> None:
    for row in range(lo, hi):
        x, y = at(xs, row * size), at(ys, row * size)
        peak = _peak(x, size, math.copysign(1, scale))
        total = _total(x, floats(0) if log else y, size, peak, scale)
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


@implements("_picked_log_softmax", any_type=True)
def picked_log_softmax(
    recipe: Recipe, op: PickedLogSoftmax, data: Ref, index: Ref, *_: Ref
) -> None:
    out, *moments = recipe.outputs
    classes, column = data.shape[-1], out.reshape(*moments[0].shape)
    recipe.check(index, lambda values: op.pick.positions(values, classes))
    move_picked(recipe, op.pick, index, data, out, backward=False)
    recipe.launch(_moments, out.size, recipe.task.work, data, *moments, classes)
    recipe.map(lambda x, peak, log_total: x - peak - log_total, [column, *moments], [column])


@implements("_picked_log_softmax_backward", accumulates=True, any_type=True)
def picked_log_softmax_backward(recipe: Recipe, op: PickedLogSoftmaxBackward, *refs: Ref) -> None:
    data, index, head, *moments, out = refs
    recipe.require_floats(data)
    inputs = [head.reshape(*moments[0].shape), data, *moments]
    recipe.map(lambda g, x, a, b: -g * p.exp(x - a - b), inputs, [out], (), recipe.accumulate)
    move_picked(recipe, op.pick, index, out, head, backward=True)
