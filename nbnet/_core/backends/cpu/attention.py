"""Attention in tiles, so that no matrix of scores is ever in memory (Dao et al., 2022).

A block of queries goes through the keys a block at a time, and its softmax is corrected whenever a
larger score turns up. Backward works each tile's weights out again from the sums' logarithms.
"""

import math
from collections.abc import Sequence
from typing import Any

from ...library.dot_attention import Attention, AttentionBackward, heads_first
from ..layouts import Axis, Ref, Right, broadcast, strides_of
from ..recipe import NoKernel, require_float32
from .native.compile import helper, task
from .native.exponentials import attention_slopes, exponentials
from .native.machine import LANES
from .native.random import drop_some, threshold_for
from .native.raw import Floats, Ints, address_of, at, call, stack_floats, stack_ints
from .native.tiles import TILES, Tile
from .native.vector import (
    exp_below_zero,
    fill,
    first,
    first_of,
    load,
    load_int8,
    maximum_of,
    raised,
    store,
    sum_of,
    times_plus,
    where,
)
from .panels import best_tile, packed_once
from .recipe import Recipe, implements

QUERIES, KEYS = 24, 384  # of a tile: multiples of every register tile's height and width
PITCH = KEYS + 16  # an odd number of cache lines, or a column of the tile would evict itself
TILE, WIDEST = QUERIES * PITCH, 1024
_SCORING = TILES[0]

# The words of `sizes`, of an array's strides, and of a packed factor.
HEADS, GROUPS, LENGTH, KEY_LENGTH, WIDTH, VALUE_WIDTH, CAUSAL, THRESHOLD = range(8)
BY_SAMPLE, BY_HEAD, BY_ROW = range(3)
MULTIPLY, PANEL_WIDTH, PANEL, MATRIX = range(4)


@helper
def _count_by(table: Ints, count: int, step: int) -> None:
    for i in range(count):
        table[i] = i * step


@helper
def _in_vectors(count: int) -> int:
    return (count + LANES - 1) // LANES * LANES


@helper
def _rows_of(x: Floats, strides: Ints, sample: int, head: int, row: int) -> Any:
    return at(x, sample * strides[BY_SAMPLE] + head * strides[BY_HEAD] + row * strides[BY_ROW])


@helper
def _product(
    packed: Ints, a: Floats, a_rows: Ints, m: int, a_steps: Ints, depth: int, b: Floats,
    c: Floats, c_rows: Ints, n: int, add: int,
) -> None:  # fmt: skip
    """See `Tile.emit`. `packed` has the words that describe `b`."""
    factors = (a, a_rows, m, a_steps, depth, b, packed[PANEL])
    call(packed[MULTIPLY], factors + (c, c_rows, n, 0, add, 0, 0, 0, 0))


@helper
def _scale_row(x: Floats, count: int, factor: float) -> None:
    for j in range(0, count, LANES):
        store(x, j, count - j, load(x, j, count - j) * factor if factor != 0 else fill(0))


@helper
def _hides_all(mask: Floats, step: int, m: int, n: int) -> bool:
    for i in range(m if step else 1):
        for j in range(0, n, LANES):
            seen = where(first(n - j), load(mask, i * step + j, n - j), -math.inf)
            if maximum_of(seen) != -math.inf:
                return False
    return True


@helper
def _mask_row(
    scores: Floats, count: int, seen: int, scale: float, mask: Floats, has_mask: bool
) -> Any:
    """Scale and mask the scores of a query that sees the first `seen` keys. Gives their peaks."""
    whole, best, other = max(seen, 0) // LANES * LANES, fill(-math.inf), fill(-math.inf)
    for j in range(0, 0 if has_mask else whole, LANES):
        x = load(scores, j, LANES) * scale
        store(scores, j, LANES, x)
        best, other = other, raised(best, x)
    for j in range(0 if has_mask else whole, count, LANES):
        x = load(scores, j, LANES) * scale
        if has_mask:
            added = load(mask, j, max(seen - j, 0))
            x = where(added == -math.inf, added, x + added)
        if j >= whole:
            x = where(first(max(seen - j, 0)), x, -math.inf)
        store(scores, j, LANES, x)
        best = raised(best, x)
    return raised(best, other)


@task
def _attend(
    lo: int, hi: int, sizes: Ints, scale: float, kept: float, seed: Ints,
    q: Floats, q_strides: Ints, keys: Floats, scoring: Ints, values: Floats, mixing: Ints,
    masks: Floats, mask_strides: Ints, out: Floats, out_strides: Ints, log_sums: Floats,
) -> None:  # fmt: skip
    heads, length, key_length = sizes[HEADS], sizes[LENGTH], sizes[KEY_LENGTH]
    width, value_width, has_mask = sizes[WIDTH], sizes[VALUE_WIDTH], address_of(masks) != 0
    scores, peaks, totals = stack_floats(TILE), stack_floats(QUERIES), stack_floats(QUERIES)
    q_rows, out_rows, tile_rows = stack_ints(QUERIES), stack_ints(QUERIES), stack_ints(QUERIES)
    steps, blocks = stack_ints(WIDEST), (length + QUERIES - 1) // QUERIES
    _count_by(q_rows, QUERIES, q_strides[BY_ROW])
    _count_by(out_rows, QUERIES, out_strides[BY_ROW])
    _count_by(tile_rows, QUERIES, PITCH)
    _count_by(steps, max(KEYS, width), 1)
    for item in range(lo, hi):
        number, top = item // blocks, item % blocks * QUERIES
        sample, head, m = number // heads, number % heads, min(QUERIES, length - top)
        matrix = number // (heads // sizes[GROUPS])
        rows, y = (
            _rows_of(q, q_strides, sample, head, top),
            _rows_of(out, out_strides, sample, head, top),
        )
        reach = top + 1 + key_length - length if sizes[CAUSAL] else key_length  # of the first row
        for i in range(m):
            peaks[i], totals[i] = -math.inf, 0
        adds = False
        for left in range(0, min(key_length, reach + m - 1), KEYS):
            n = min(KEYS, key_length - left, reach + m - 1 - left)
            mask = at(_rows_of(masks, mask_strides, sample, head, top), left)
            if has_mask and _hides_all(mask, mask_strides[BY_ROW], m, n):
                continue
            right = at(keys, matrix * scoring[MATRIX] + left * width)
            _product(scoring, rows, q_rows, m, steps, width, right, scores, tile_rows, n, 0)
            for i in range(m):
                row, seen = at(scores, i * PITCH), min(n, reach + i - left)
                best = _mask_row(row, n, seen, scale, at(mask, i * mask_strides[BY_ROW]), has_mask)
                peak = max(peaks[i], maximum_of(best))
                shift = fill(0 if peak == -math.inf else peak)
                total = exponentials(row, row, _in_vectors(n), shift, 1)
                if peak != peaks[i] and totals[i] != 0:
                    correction = first_of(exp_below_zero(peaks[i] - shift))
                    totals[i] *= correction
                    _scale_row(at(y, out_rows[i]), value_width, correction)
                peaks[i], totals[i] = peak, totals[i] + sum_of(total)
                if sizes[THRESHOLD]:
                    skip = (number * length + top + i) * key_length + left
                    drop_some(row, row, n, seed[0], skip, sizes[THRESHOLD], kept)
            right = at(values, matrix * mixing[MATRIX] + left * mixing[PANEL_WIDTH])
            _product(mixing, scores, tile_rows, m, steps, n, right, y, out_rows, value_width, adds)
            adds = True
        for i in range(m):
            is_blind = totals[i] == 0
            _scale_row(at(y, out_rows[i]), value_width, 0.0 if is_blind else 1 / totals[i])
            log_sums[number * length + top + i] = (
                math.inf if is_blind else peaks[i] + math.log(totals[i])
            )


@task
def _attend_back(
    lo: int, hi: int, sizes: Ints, scale: float, kept: float, seed: Ints,
    q: Floats, dq: Floats, q_strides: Ints, g: Floats, out: Floats, out_strides: Ints,
    dk: Floats, key_strides: Ints, dv: Floats, value_strides: Ints, copies: Ints,
    keys_across: Floats, scoring: Ints, values_across: Floats, pairing: Ints,
    keys_down: Floats, of_keys: Ints, q_down: Floats, of_q: Ints, g_down: Floats, of_g: Ints,
    masks: Floats, mask_strides: Ints, log_sums: Floats,
) -> None:  # fmt: skip
    heads, length, key_length = sizes[HEADS], sizes[LENGTH], sizes[KEY_LENGTH]
    width, value_width, has_mask = sizes[WIDTH], sizes[VALUE_WIDTH], address_of(masks) != 0
    weights, slopes, along = stack_floats(TILE), stack_floats(TILE), stack_floats(QUERIES)
    q_rows, out_rows, tile_rows = stack_ints(QUERIES), stack_ints(QUERIES), stack_ints(QUERIES)
    key_rows, value_rows, steps = stack_ints(KEYS), stack_ints(KEYS), stack_ints(WIDEST)
    ones, factors, sharing = stack_floats(KEYS), stack_floats(KEYS), heads // sizes[GROUPS]
    _count_by(q_rows, QUERIES, q_strides[BY_ROW])
    _count_by(out_rows, QUERIES, out_strides[BY_ROW])
    _count_by(tile_rows, QUERIES, PITCH)
    _count_by(key_rows, KEYS, key_strides[BY_ROW])
    _count_by(value_rows, KEYS, value_strides[BY_ROW])
    _count_by(steps, max(KEYS, width, value_width), 1)
    for j in range(KEYS):
        ones[j] = factors[j] = 1
    for number in range(lo, hi):
        sample, head, matrix = number // heads, number % heads, number // sharing
        # Heads that share their keys each add to a copy of their own.
        of_k = _rows_of(at(dk, head % sharing * copies[0]), key_strides, sample, head // sharing, 0)
        of_v = _rows_of(
            at(dv, head % sharing * copies[1]), value_strides, sample, head // sharing, 0
        )
        for j in range(key_length):
            _scale_row(at(of_k, j * key_strides[BY_ROW]), width, 0.0)
            _scale_row(at(of_v, j * value_strides[BY_ROW]), value_width, 0.0)
        for top in range(0, length, QUERIES):
            m, y = min(QUERIES, length - top), _rows_of(out, out_strides, sample, head, top)
            rows, heads_in = (
                _rows_of(q, q_strides, sample, head, top),
                _rows_of(g, out_strides, sample, head, top),
            )
            of_rows = _rows_of(dq, q_strides, sample, head, top)
            reach = top + 1 + key_length - length if sizes[CAUSAL] else key_length
            for i in range(m):
                total = fill(0)
                for j in range(out_rows[i], out_rows[i] + value_width, LANES):
                    count = out_rows[i] + value_width - j
                    total = times_plus(load(heads_in, j, count), load(y, j, count), total)
                along[i] = sum_of(total)
                _scale_row(at(of_rows, q_rows[i]), width, 0.0)
            for left in range(0, min(key_length, reach + m - 1), KEYS):
                n = min(KEYS, key_length - left, reach + m - 1 - left)
                mask = at(_rows_of(masks, mask_strides, sample, head, top), left)
                if has_mask and _hides_all(mask, mask_strides[BY_ROW], m, n):
                    continue
                right = at(keys_across, matrix * scoring[MATRIX] + left * width)
                _product(scoring, rows, q_rows, m, steps, width, right, weights, tile_rows, n, 0)
                right = at(values_across, matrix * pairing[MATRIX] + left * value_width)
                _product(
                    pairing,
                    heads_in,
                    out_rows,
                    m,
                    steps,
                    value_width,
                    right,
                    slopes,
                    tile_rows,
                    n,
                    0,
                )
                for i in range(m):
                    w, s, seen = (
                        at(weights, i * PITCH),
                        at(slopes, i * PITCH),
                        min(n, reach + i - left),
                    )
                    if sizes[THRESHOLD]:
                        skip = (number * length + top + i) * key_length + left
                        drop_some(ones, factors, n, seed[0], skip, sizes[THRESHOLD], kept)
                    _mask_row(w, n, seen, scale, at(mask, i * mask_strides[BY_ROW]), has_mask)
                    log_sum = log_sums[number * length + top + i]
                    attention_slopes(w, s, factors, _in_vectors(n), log_sum, along[i], scale)
                right = at(keys_down, matrix * of_keys[MATRIX] + left * of_keys[PANEL_WIDTH])
                _product(of_keys, slopes, tile_rows, m, steps, n, right, of_rows, q_rows, width, 1)
                right, goal = (
                    at(q_down, number * of_q[MATRIX] + top * of_q[PANEL_WIDTH]),
                    at(of_k, left * key_strides[BY_ROW]),
                )
                _product(of_q, slopes, steps, n, tile_rows, m, right, goal, key_rows, width, 1)
                right, goal = (
                    at(g_down, number * of_g[MATRIX] + top * of_g[PANEL_WIDTH]),
                    at(of_v, left * value_strides[BY_ROW]),
                )
                _product(
                    of_g, weights, steps, n, tile_rows, m, right, goal, value_rows, value_width, 1
                )


@task
def _as_addends(lo: int, hi: int, flags: Floats, addends: Floats, size: int) -> None:
    for i in range(lo * WIDEST, min(size, hi * WIDEST), LANES):
        store(addends, i, size - i, where(load_int8(flags, i, size - i) == 0, -math.inf, 0))


def row_strides(op: Any, ref: Ref) -> tuple[int, ...]:
    return heads_first(op.layout, strides_of(ref.shape))[:3]


def _packed(recipe: Recipe, op: Attention, ref: Ref, tile: Tile, across: bool) -> tuple[Ref, tuple]:
    """Each head's matrix as a right factor, with its positions `across` or down."""
    (batch, heads, length, width), strides = heads_first(op.layout, ref.shape), row_strides(op, ref)
    matrices = Axis.of((batch, heads), strides[:2])
    if across:
        right = Right(ref, Axis((width, 1)), length, strides[2], matrices)
    else:
        right = Right(ref, Axis((length, strides[2])), width, 1, matrices)
    panels = packed_once(recipe, right, tile).start
    panel = right.depth.size * tile.width
    return panels, (tile.address, tile.width, panel, -(-right.columns // tile.width) * panel)


def _across(recipe: Recipe, op: Attention, ref: Ref) -> tuple[Ref, tuple]:
    return _packed(recipe, op, ref, _SCORING, across=True)


def _down(recipe: Recipe, op: Attention, ref: Ref) -> tuple[Ref, tuple]:
    return _packed(recipe, op, ref, best_tile(ref.shape[3]), across=False)


def _settings(op: Attention, inputs: Sequence[Ref], seed: Sequence[Ref]) -> tuple[Any, ...]:
    query, key, value = inputs[:3]
    require_float32(query, key, value)
    _, heads, length, width = heads_first(op.layout, query.shape)
    _, groups, key_length, value_width = heads_first(op.layout, value.shape)
    if max(width, value_width) > WIDEST:
        raise NoKernel
    threshold = threshold_for(op.p) if seed else 0
    sizes = (heads, groups, length, key_length, width, value_width, op.causal, threshold)
    return sizes, float(op.factor(width)), 1 / (1 - op.p), seed[0] if seed else None


def _mask(recipe: Recipe, op: Attention, inputs: Sequence[Ref]) -> tuple[Ref | None, tuple]:
    """As floats to add, with one for each key."""
    if not op.use_mask:
        return None, (0, 0, 0)
    mask, keys = inputs[3], heads_first(op.layout, inputs[1].shape)[2]
    if mask.dtype.itemsize == 1:
        flags, mask = mask, recipe.scratch(*mask.shape)
        recipe.launch(_as_addends, -(-mask.size // WIDEST), mask.size, flags, mask, mask.size)
    require_float32(mask)
    if mask.shape[-1:] != (keys,):
        narrow, mask = mask, recipe.scratch(*mask.shape[:-1], keys)
        recipe.map(lambda x: x, [narrow], [mask])
    return mask, tuple(broadcast(mask, (1, 1, 1, 1)).strides[:3])


@implements("scaled_dot_product_attention", any_type=True)
def attention(recipe: Recipe, op: Attention, query: Ref, key: Ref, value: Ref, *_: Ref) -> None:
    out, log_sums, *seed = recipe.outputs
    settings = _settings(op, recipe.inputs, seed)
    for each in seed:
        recipe.keep_seed(recipe.scalars[-1], each)
    batch, heads, length = log_sums.shape
    recipe.launch(
        _attend,
        batch * heads * -(-length // QUERIES),
        recipe.task.work,
        *settings,
        *(query, row_strides(op, query), *_across(recipe, op, key), *_down(recipe, op, value)),
        *(*_mask(recipe, op, recipe.inputs), out, row_strides(op, out), log_sums),
    )


@implements("_attention_backward", any_type=True)
def attention_backward(recipe: Recipe, backward: AttentionBackward, *_: Ref) -> None:
    op, (head, inputs, (out, log_sums, *seed)) = backward.forward, backward.apart(recipe.inputs)
    (query, key, value), (of_query, *shared) = inputs[:3], recipe.outputs
    settings, (batch, heads, _) = _settings(op, inputs, seed), log_sums.shape
    sharing = heads // heads_first(op.layout, key.shape)[1]
    dk, dv = (recipe.scratch(sharing, x.size) if sharing > 1 else x for x in shared)
    recipe.launch(
        _attend_back,
        batch * heads,
        recipe.task.work,
        *settings,
        *(query, of_query, row_strides(op, query), head, out, row_strides(op, out)),
        *(dk, row_strides(op, key), dv, row_strides(op, value), (key.size, value.size)),
        *(*_across(recipe, op, key), *_across(recipe, op, value)),
        *(*_down(recipe, op, key), *_down(recipe, op, query), *_down(recipe, op, head)),
        *(*_mask(recipe, op, inputs), log_sums),
    )
    for copies, total in zip((dk, dv), shared, strict=True) if sharing > 1 else ():
        recipe.sum(copies, total.reshape(1, total.size))
