"""What a step of generating text needs beside products: a cache of keys, and rotary positions."""

import functools
import math

import numpy as np

from ...library.dot_attention import CachedAttention, checked_room, heads_first
from ...library.transformer import Rotary
from ..layouts import Ref
from ..recipe import NoKernel, require_float32
from .attention import row_strides
from .native.compile import helper, task
from .native.machine import LANES
from .native.raw import Floats, Ints, address_of, at, float_from_bits, stack_floats
from .native.vector import (
    exp,
    fill,
    first,
    load,
    maximum,
    maximum_of,
    store,
    sum_of,
    times_plus,
    where,
)
from .recipe import Recipe, implements

KEYS = 256  # whose scores are held at a time
PAIRS = 512


@helper
def _row_at(x: Floats, strides: Ints, item: int, heads: int, length: int) -> Floats:
    sample, head, row = item // length // heads, item // length % heads, item % length
    return at(x, sample * strides[0] + head * strides[1] + row * strides[2])


@task
def _append(
    lo: int, hi: int, new: Floats, strides: Ints, heads: int, length: int, width: int,
    cache: Floats, capacity: int, filled: Ints,
) -> None:  # fmt: skip
    for item in range(lo, hi):
        row = _row_at(new, strides, item, heads, length)
        goal = at(cache, (item // length * capacity + filled[0] + item % length) * width)
        for j in range(0, width, LANES):
            store(goal, j, width - j, load(row, j, width - j))


@task
def _attend_to_cache(
    lo: int, hi: int, queries: Floats, strides: Ints, out: Floats, out_strides: Ints,
    keys: Floats, values: Floats, filled: Ints, sizes: Ints, scale: float,
) -> None:  # fmt: skip
    heads, length, sharing, capacity = sizes[0], sizes[1], sizes[2], sizes[3]
    width, value_width, scores = sizes[4], sizes[5], stack_floats(KEYS)
    for item in range(lo, hi):
        q, y = (
            _row_at(queries, strides, item, heads, length),
            _row_at(out, out_strides, item, heads, length),
        )
        start, seen = item // length // sharing * capacity, filled[0] + item % length + 1
        best, total = fill(-math.inf), fill(0)
        for left in range(0, seen, KEYS):
            n, before = min(KEYS, seen - left), best
            for k in range(n):
                key, score = at(keys, (start + left + k) * width), fill(0)
                for j in range(0, width, LANES):
                    score = times_plus(load(q, j, width - j), load(key, j, width - j), score)
                scores[k] = sum_of(score) * scale
            for k in range(0, n, LANES):
                best = maximum(best, where(first(n - k), load(scores, k, n - k), -math.inf))
            best = fill(maximum_of(best))
            correction = exp(before - best)
            total *= correction
            for k in range(0, n, LANES):
                powers = where(first(n - k), exp(load(scores, k, n - k) - best), 0)
                store(scores, k, LANES, powers)
                total += powers
            for j in range(0, value_width, LANES):
                count, value = value_width - j, at(values, (start + left) * value_width + j)
                mixed = load(y, j, count) * correction if left else fill(0)
                for k in range(n):
                    mixed = times_plus(load(value, k * value_width, count), scores[k], mixed)
                store(y, j, count, mixed / sum_of(total) if left + n == seen else mixed)


@task
def _advance(lo: int, hi: int, filled: Ints, count: int) -> None:
    filled[0] += count


@implements("cached_attention", any_type=True)
def cached_attention(recipe: Recipe, op: CachedAttention, query: Ref, *refs: Ref) -> None:
    key, value, keys, values, filled, out = refs
    require_float32(query, keys)
    batch, heads, length, width = heads_first(op.layout, query.shape)
    _, groups, capacity, value_width = values.shape
    recipe.check(filled, functools.partial(checked_room, count=length, capacity=capacity))
    for new, cache in (key, keys), (value, values):
        source = (new, row_strides(op, new), groups, length, new.shape[3])
        recipe.launch(_append, batch * groups * length, new.size, *source, cache, capacity, filled)
    sizes = (heads, length, heads // groups, capacity, width, value_width)
    arrays = (query, row_strides(op, query), out, row_strides(op, out), keys, values, filled)
    rows = batch * heads * length
    recipe.launch(_attend_to_cache, rows, recipe.task.work, *arrays, sizes, float(op.factor(width)))
    recipe.launch(_advance, 1, 1, filled, length)


@task
def _rotate(
    lo: int, hi: int, xs: Floats, ys: Floats, strides: Ints, heads: int, length: int, width: int,
    start: Ints, rates: Ints, half: int,
) -> None:  # fmt: skip
    cosines, sines = stack_floats(PAIRS), stack_floats(PAIRS)
    for item in range(lo, hi):
        position = item % length + (start[0] if address_of(start) else 0)
        for j in range(half):
            angle = np.float32(position) * np.float32(float_from_bits(rates[j]))
            cosines[j], sines[j] = math.cos(angle), math.sin(angle)
        for head in range(heads):
            offset = item // length * strides[0] + head * strides[1] + item % length * strides[2]
            x, y = at(xs, offset), at(ys, offset)
            for j in range(0, half, LANES):
                cos, sin = load(cosines, j, half - j), load(sines, j, half - j)
                a, b = load(x, j, half - j), load(x, half + j, half - j)
                store(y, j, half - j, a * cos - b * sin)
                store(y, half + j, half - j, b * cos + a * sin)
            for j in range(2 * half, width):
                y[j] = x[j]


@implements("rotary_embedding", any_type=True)
def rotary(recipe: Recipe, op: Rotary, data: Ref, *refs: Ref) -> None:
    batch, heads, length, width = heads_first(op.layout, data.shape)
    require_float32(data)
    if len(rates := op.rates(width)) > PAIRS:
        raise NoKernel
    bits = tuple(rates.astype(np.float64).view(np.int64).tolist())
    arrays = (data, refs[-1], row_strides(op, data), heads, length, width)
    start = refs[0] if op.use_start else None
    recipe.launch(_rotate, batch * length, 4 * data.size, *arrays, start, bits, len(bits))
