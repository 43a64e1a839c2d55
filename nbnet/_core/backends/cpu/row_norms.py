"""Norms over the last axis, where a row stays in the cache for all of its passes."""

import math
from typing import Any

from ...library.normalization import LayerNorm, around
from ..layouts import Ref
from ..recipe import NoKernel
from .native.compile import helper, task
from .native.machine import LANES, THREADS
from .native.raw import Floats, address_of, at
from .native.vector import deliver, fill, first, load, store, sum_of, times_plus, where
from .recipe import Recipe, implements

_LONGEST = 1024 * LANES  # beyond which sums in float32 lose too much


@helper
def _moments(x: Floats, size: int, centre: float) -> tuple[float, float]:
    """The means of `x - centre` and of its square."""
    sums = squares = fill(0)
    for i in range(0, size, LANES):
        value = where(first(size - i), load(x, i, size - i) - centre, 0)
        sums, squares = sums + value, times_plus(value, value, squares)
    return sum_of(sums) / size, sum_of(squares) / size


@task
def _normalize(
    lo: int, hi: int, xs: Floats, gamma: Floats, beta: Floats, ys: Floats,
    means: Floats, stds: Floats, size: int, eps: float,
) -> None:  # fmt: skip
    """Without `beta` it subtracts no mean, and gives none."""
    for row in range(lo, hi):
        x, y, mean = at(xs, row * size), at(ys, row * size), 0.0
        shift, variance = _moments(x, size, 0.0)
        if address_of(beta):
            means[row] = shift  # a first guess, from which the second pass is exact
            shift, variance = _moments(x, size, means[row])
            mean, variance = means[row] + shift, variance - shift * shift
            variance = 0 if variance < 0 else variance
            means[row], stds[row] = mean, math.sqrt(variance + eps)
        inverse = 1 / math.sqrt(variance + eps)
        for i in range(0, size, LANES):
            value = (load(x, i, size - i) - mean) * inverse * load(gamma, i, size - i)
            store(y, i, size - i, value + load(beta, i, size - i) if address_of(beta) else value)


@task
def _gradients(
    lo: int, hi: int, gs: Floats, xs: Floats, gamma: Floats, means: Floats, stds: Floats,
    dx: Floats, of_gamma: Floats, of_beta: Floats, size: int, rows: int, parts: int,
) -> None:  # fmt: skip
    """An item is a part of the rows, which has sums of its own for `gamma` and `beta`."""
    for part in range(lo, hi):
        top = rows * part // parts
        for row in range(top, rows * (part + 1) // parts):
            g, x, mean, inverse = at(gs, row * size), at(xs, row * size), means[row], 1 / stds[row]
            along = total = fill(0)
            for i in range(0, size, LANES):
                count, head = size - i, load(g, i, size - i)
                share = where(first(count), head * (load(x, i, count) - mean) * inverse, 0)
                deliver(of_gamma, part * size + i, count, share, row > top)
                deliver(of_beta, part * size + i, count, head, row > top)
                factor = load(gamma, i, count)
                along, total = times_plus(share, factor, along), times_plus(head, factor, total)
            slope, level = sum_of(along) / size * inverse, sum_of(total) / size
            for i in range(0, size, LANES):
                count = size - i
                value = load(g, i, count) * load(gamma, i, count) - level
                store(
                    dx,
                    row * size + i,
                    count,
                    (value - (load(x, i, count) - mean) * slope) * inverse,
                )


def _rows_of(data: Ref, axis: int) -> tuple[int, int]:
    rows, size, after = around(data.shape, axis)
    if after > 1 or not LANES <= size <= _LONGEST:
        raise NoKernel
    return rows, size


@implements("LayerNorm")
def layer_norm(recipe: Recipe, op: LayerNorm, *refs: Ref) -> None:
    rows, size = _rows_of(refs[0], op.axis)
    recipe.launch(_normalize, rows, refs[0].size, *refs, size, *recipe.scalars)


@implements("_layer_norm_backward")
def layer_norm_backward(recipe: Recipe, op: Any, *refs: Ref) -> None:
    rows, size = _rows_of(refs[0], op.axis)
    parts = min(rows, max(4 * THREADS, rows // 128))
    sums = [recipe.scratch(parts, size) for _ in range(2)]
    recipe.launch(_gradients, parts, 2 * refs[0].size, *refs[:6], *sums, size, rows, parts)
    for partial, total in zip(sums, refs[6:], strict=True):
        recipe.sum(partial, total.reshape(1, size))


@implements("rms_norm")
def rms_norm(recipe: Recipe, op: Any, data: Ref, gamma: Ref, out: Ref) -> None:
    rows, size = _rows_of(data, -1)
    if gamma.shape != (size,):
        raise NoKernel
    arrays = (data, gamma, None, out, None, None)
    recipe.launch(_normalize, rows, data.size, *arrays, size, *recipe.scalars)
