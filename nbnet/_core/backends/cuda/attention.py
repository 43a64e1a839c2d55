"""Attention, as products and a softmax over a tile of the scores at a time.

A tile has whole rows of scores, so backward works the weights out again just as forward did.
"""

import functools
import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from ...library.dot_attention import (
    Attention,
    AttentionBackward,
    CachedAttention,
    checked_room,
    heads_first,
)
from ...primitives.scalar import primitives as p
from ..layouts import Axis, Ref, Strided, broadcast, strides_of, whole
from ..recipe import as_formula
from .checks import require_within
from .gemm import Matrices, product
from .language import F, cuda
from .loops import copy, map_strided
from .random import drop
from .recipe import INT64, Recipe, implements

MOST_SCRATCH = 1 << 28  # about the bytes that one tile may take

# Here an array has five axes. A group is the heads that share their keys.
SAMPLES, GROUPS, HEADS, ROWS, COLUMNS = range(5)
Span = tuple[int, int]


def _grouped(x: Strided, groups: int) -> Strided:
    """From `(batch, heads, rows, columns)`."""
    (batch, heads, *sizes), (by_sample, by_head, *steps) = x.shape, x.strides
    shape = (batch, groups, heads // groups, *sizes)
    return Strided(x.start, shape, (by_sample, by_head * (heads // groups), by_head, *steps))


def _in_groups(op: Any, groups: int, *refs: Ref) -> list[Strided]:
    layouts = ((heads_first(op.layout, each) for each in whole(x)[1:]) for x in refs)
    return [_grouped(Strided(x, *own), groups) for x, own in zip(refs, layouts, strict=True)]


def _matrices(x: Strided) -> Matrices:
    return Matrices(x.start, x.axis([SAMPLES, GROUPS]), x.axis([HEADS, ROWS]), x.axis([COLUMNS]))


class _Tile(NamedTuple):
    samples: Span
    groups: Span
    rows: Span
    keys: int  # how many any of its rows may see

    def of_groups(self, x: Strided) -> Strided:
        return x.part(SAMPLES, *self.samples).part(GROUPS, *self.groups)

    def of_queries(self, x: Strided) -> Strided:
        return self.of_groups(x).part(ROWS, *self.rows)

    def of_keys(self, x: Strided) -> Strided:
        return self.of_groups(x).part(ROWS, 0, self.keys)

    def of_scores(self, x: Strided) -> Strided:
        return self.of_queries(x).part(COLUMNS, 0, self.keys)


def _hide(count: int, scores: Any, rows: int, keys: int, top: int, first: Any) -> None:
    for i in range(cuda.grid(1), count, cuda.gridsize(1)):
        if i % keys > first[0] + top + i // keys % rows:
            scores[i] = F(-math.inf)


def _added(x: Any, mask: Any, scale: Any) -> Any:
    return p.where(mask == -math.inf, mask, x * scale + mask)


def _flagged(x: Any, mask: Any, scale: Any) -> Any:
    return p.where(mask != 0, x * scale, -math.inf)


def _power(x: Any, peak: Any) -> Any:
    return p.exp(x - p.where(peak == -math.inf, 0, peak))


def _log_sum(peak: Any, total: Any) -> Any:
    return p.where(total == 0, math.inf, peak + p.log(total))


class _Pattern(NamedTuple):
    """All that decides the weights."""

    recipe: Recipe
    query: Strided
    key: Strided
    value: Strided
    scale: float
    first: Ref | None = None  # if it is causal, the last key that the first query sees
    lead: int | None = None  # the same, if it is known beforehand
    mask: Strided | None = None
    dropout: tuple[float, Ref] | None = None  # the share and the seed

    def tiles(self) -> Iterator[_Tile]:
        """The rows of the same groups come one after another."""
        batch, groups, heads, queries, width = self.query.shape
        keys, widths = self.key.shape[ROWS], width + self.value.shape[COLUMNS]
        room, per_row = MOST_SCRATCH // self.recipe.floats.itemsize, heads * 2 * (keys + widths)
        rows = min(queries, max(1, room // per_row))
        together = max(1, room // (rows * per_row + 2 * keys * widths))
        steps = (batch, max(1, together // groups)), (groups, together), (queries, rows)
        spans = ([(at, min(at + step, n)) for at in range(0, n, step)] for n, step in steps)
        for samples, some, own in itertools.product(*spans):
            seen = keys if self.lead is None else max(1, own[1] + self.lead)
            with self.recipe.temporarily():
                yield _Tile(samples, some, own, seen)

    def paired(self, tile: _Tile, of_queries: Strided, of_keys: Strided) -> Ref:
        """The product of each row of the one with each of the other."""
        rows = tile.of_queries(of_queries)
        pairs = self.recipe.scratch(*rows.shape[:COLUMNS], tile.keys)
        columns = _matrices(tile.of_keys(of_keys)).transposed()
        product(self.recipe, _matrices(rows), columns, _matrices(whole(pairs)))
        return pairs

    def weights(self, tile: _Tile, log_sums: Strided | None = None) -> Ref:
        recipe, x = self.recipe, self.paired(tile, self.query, self.key)
        if self.mask is None:
            recipe.map(lambda x, scale: x * scale, [x], [x], [self.scale])
        else:
            masked = as_formula(_added if self.mask.start.dtype.kind == "f" else _flagged, 2, 1)
            inputs = [whole(x), tile.of_scores(self.mask)]
            map_strided(recipe, masked, inputs, [whole(x)], [self.scale])
        if self.first is not None:
            recipe.launch(_hide, x.size, x.size, x, *x.shape[ROWS:], tile.rows[0], self.first)
        peak, total = (recipe.scratch(*x.shape[:COLUMNS], 1) for _ in range(2))
        recipe.reduce(lambda x: x, [x], [peak], (), "max")
        recipe.map(_power, [x, peak], [x])
        recipe.sum(x, total)
        recipe.map(p.over_norm, [x, total], [x])
        if log_sums is not None:
            sums, goal = [whole(peak), whole(total)], tile.of_queries(log_sums)
            map_strided(recipe, as_formula(_log_sum, 2, 0), sums, [goal])
        return x

    def drop(self, tile: _Tile, x: Ref) -> None:
        """With the mask that the whole of the weights would get."""
        if self.dropout is not None:
            shape = (*self.query.shape[:COLUMNS], self.key.shape[ROWS])
            strides, corner = strides_of(shape), (tile.samples[0], tile.groups[0], 0, tile.rows[0])
            skip = sum(at * stride for at, stride in zip(corner, strides, strict=False))
            share, seed = self.dropout
            drop(self.recipe, share, x, seed, x, skip, Axis.of(x.shape, strides))

    def mix(self, tile: _Tile, shares: Ref, of_keys: Strided, out: Strided) -> None:
        a, b, c = map(_matrices, (whole(shares), tile.of_keys(of_keys), tile.of_queries(out)))
        product(self.recipe, a, b, c)

    def attend(self, out: Strided, log_sums: Strided | None = None) -> None:
        for tile in self.tiles():
            weights = self.weights(tile, log_sums)
            self.drop(tile, weights)
            self.mix(tile, weights, self.value, out)


def _pattern(recipe: Recipe, op: Attention, inputs: Sequence[Ref], seed: Sequence[Ref]) -> _Pattern:
    batch, heads, queries, width = heads_first(op.layout, inputs[0].shape)
    _, groups, keys, _ = heads_first(op.layout, inputs[1].shape)
    query, key, value = _in_groups(op, groups, *inputs[:3])
    found = _Pattern(recipe, query, key, value, float(op.factor(width)))
    if op.causal:
        recipe.fill(first := recipe.scratch_of(INT64, 1), keys - queries)
        found = found._replace(first=first, lead=keys - queries)
    if op.use_mask:
        mask = broadcast(inputs[3], (batch, heads, queries, keys))
        found = found._replace(mask=_grouped(mask, groups))
    return found._replace(dropout=(op.p, seed[0])) if seed else found


@implements("scaled_dot_product_attention", any_type=True)
def attention(recipe: Recipe, op: Attention, *_: Ref) -> None:
    out, log_sums, *seed = recipe.outputs
    for each in seed:
        recipe.keep_seed(recipe.scalars[-1], each)
    pattern = _pattern(recipe, op, recipe.inputs, seed)
    groups = pattern.key.shape[GROUPS]
    column = _grouped(whole(log_sums.reshape(*log_sums.shape, 1)), groups)
    pattern.attend(_in_groups(op, groups, out)[0], column)


def _slope(share: Any, head: Any, along: Any, scale: Any) -> Any:
    return p.where(share == 0, 0, share * (head - along) * scale)


@implements("_attention_backward", any_type=True)
def attention_backward(recipe: Recipe, backward: AttentionBackward, *_: Ref) -> None:
    op, (given, inputs, (_, _, *seed)) = backward.forward, backward.apart(recipe.inputs)
    pattern, (of_query, *shared) = _pattern(recipe, op, inputs, seed), recipe.outputs
    totals = [recipe.scratch(*x.shape) if x.dtype.is_half else x for x in shared]
    head, dq, dk, dv = _in_groups(op, pattern.key.shape[GROUPS], given, of_query, *totals)

    def spread(tile: _Tile, shares: Ref, of_queries: Strided, total: Strided) -> None:
        right, goal = _matrices(tile.of_queries(of_queries)), _matrices(tile.of_keys(total))
        product(recipe, _matrices(whole(shares)).transposed(), right, goal, accumulate=True)

    for each in totals:
        recipe.fill(each, 0.0)
    for tile in pattern.tiles():
        weights, slopes = pattern.weights(tile), pattern.paired(tile, head, pattern.value)
        along = recipe.scratch(*weights.shape[:COLUMNS], 1)
        pattern.drop(tile, slopes)
        recipe.reduce(lambda a, b: a * b, [weights, slopes], [along])
        recipe.map(_slope, [weights, slopes, along], [slopes], [pattern.scale])
        pattern.mix(tile, slopes, pattern.key, dq)
        spread(tile, slopes, pattern.query, dk)
        pattern.drop(tile, weights)
        spread(tile, weights, head, dv)
    for total, out in zip(totals, shared, strict=True):
        if total is not out:
            recipe.map(lambda x: x, [total], [out])


def _append(
    count: int, cache: Any, capacity: int, width: int, new: Any, rows: int, filled: Any
) -> None:
    """What lies beyond the new rows becomes 0, since the products read it."""
    for i in range(cuda.grid(1), count, cuda.gridsize(1)):
        row = i // width % capacity - filled[0]
        if row >= rows:
            cache[i] = 0
        elif row >= 0:
            cache[i] = new[(i // (width * capacity) * rows + row) * width + i % width]


@implements("cached_attention", any_type=True)
def cached_attention(recipe: Recipe, op: CachedAttention, query: Ref, *refs: Ref) -> None:
    *news, keys, values, filled, out = refs
    (_, groups, capacity, width), count = keys.shape, heads_first(op.layout, query.shape)[2]
    judge = functools.partial(checked_room, count=count, capacity=capacity)
    require_within(recipe, filled, 0, capacity - count, filled, judge)
    for new, cache in zip(_in_groups(op, groups, *news), (keys, values), strict=True):
        copy(recipe, new, whole(rows := recipe.scratch_of(cache.dtype, *new.shape)))
        recipe.launch(_append, cache.size, cache.size, cache, *cache.shape[2:], rows, count, filled)
    queries, results = _in_groups(op, groups, query, out)
    stored = [_grouped(whole(each), groups) for each in (keys, values)]
    _Pattern(recipe, queries, stored[0], stored[1], float(op.factor(width)), filled).attend(results)
    recipe.map(lambda x, count: x + count, [filled], [filled], [count])
