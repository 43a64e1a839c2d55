"""Operators that follow indices."""

from collections.abc import Sequence
from typing import Any

from ...ir.dtype import FLOAT32
from ...primitives.indices import Mode
from ...primitives.scalar.primitives import where
from ...primitives.terms import ARRAY
from ..layouts import Ref, Strided, broadcast, strides_of, whole
from .checks import as_integers, require_within
from .language import cuda
from .loops import copy
from .offsets import add, gather, items, move, offsets_for, points, put, rows
from .recipe import Recipe, implements


def _cleared(recipe: Recipe, out: Ref) -> Ref:
    if not recipe.accumulate:
        recipe.fill(out, 0.0)
    return out


def _copied(recipe: Recipe, data: Ref, out: Ref) -> Ref:
    recipe.map(lambda x: x, [data], [out])
    return out


@implements("Embedding", any_type=True)
def embedding(recipe: Recipe, op: Any, data: Ref, weight: Ref, out: Ref) -> None:
    rows(recipe, gather, weight, 0, "raise", data, out)


@implements("_embedding_backward", accumulates=True, any_type=True)
def embedding_backward(recipe: Recipe, op: Any, head: Ref, index: Ref, out: Ref) -> None:
    rows(recipe, add, _cleared(recipe, out), 0, "raise", index, head)


@implements("take", any_type=True)
def take(recipe: Recipe, op: Any, data: Ref, index: Ref, out: Ref) -> None:
    rows(recipe, gather, data, op.axis, op.mode, index, out)


@implements("_backward_take", accumulates=True, any_type=True)
def take_backward(recipe: Recipe, op: Any, head: Ref, index: Ref, out: Ref) -> None:
    rows(recipe, add, _cleared(recipe, out), op.axis, op.mode, index, head)


def _line(op: Any) -> tuple[int, Mode]:
    return getattr(op, "axis", -1), getattr(op, "mode", None)


@implements("pick", "batch_take", "_take_along", any_type=True)
def pick(recipe: Recipe, op: Any, data: Ref, index: Ref, out: Ref) -> None:
    items(recipe, gather, data, *_line(op), index, out)


@implements("_pick_backward", "_add_along", accumulates=True, any_type=True)
def pick_backward(recipe: Recipe, op: Any, head: Ref, index: Ref, out: Ref) -> None:
    items(recipe, add, _cleared(recipe, out), *_line(op), index, head)


@implements("gather_nd", any_type=True)
def gather_nd(recipe: Recipe, op: Any, data: Ref, indices: Ref, out: Ref) -> None:
    points(recipe, gather, data, indices, out)


@implements("scatter_nd", "_backward_gather_nd", any_type=True)
def scatter_nd(recipe: Recipe, op: Any, data: Ref, indices: Ref, out: Ref) -> None:
    points(recipe, put if op.name == "scatter_nd" else add, _cleared(recipe, out), indices, data)


@implements("_scatter_set_nd", any_type=True)
def replace_points(recipe: Recipe, op: Any, lhs: Ref, rhs: Ref, indices: Ref, out: Ref) -> None:
    points(recipe, put, _copied(recipe, lhs, out), indices, rhs)


@implements("_contrib_index_copy", any_type=True)
def replace_rows(recipe: Recipe, op: Any, old: Ref, index: Ref, new: Ref, out: Ref) -> None:
    rows(recipe, put, _copied(recipe, old, out), 0, "raise", index, new)


@implements("fill_element_0index", any_type=True)
def replace_items(recipe: Recipe, op: Any, old: Ref, new: Ref, index: Ref, out: Ref) -> None:
    items(recipe, put, _copied(recipe, old, out), 1, "raise", index, new)


def _one_hot(count: int, indices: Any, depth: int, out: Any) -> None:
    for i in range(cuda.grid(1), count, cuda.gridsize(1)):
        out[i] = 1 if indices[i // depth] == i % depth else 0


@implements("one_hot", any_type=True)
def one_hot(recipe: Recipe, op: Any, indices: Ref, out: Ref) -> None:
    hits = recipe.scratch_of(FLOAT32 if out.dtype.itemsize == 2 else out.dtype, *out.shape)
    chosen = as_integers(recipe, indices, indices.shape)
    require_within(recipe, chosen, -1, op.depth - 1)
    recipe.launch(_one_hot, out.size, out.size, chosen, op.depth, hits)
    recipe.map(where, [hits], [out], [op.on_value, op.off_value])


# ---- x[key]


def _subscripted(
    recipe: Recipe, how: Any, key: Any, data: Ref, indices: Sequence[Ref]
) -> tuple[Strided, Any]:
    """What `key` selects, and the offsets that its arrays add, as NumPy orders the axes."""
    sizes = iter(zip(data.shape, strides_of(data.shape), strict=True))
    levels, indexed, places, arrays = list[tuple[int, int]](), [], [], iter(indices)
    for position, item in enumerate(key):
        size, stride = (1, 0) if item is None else next(sizes)
        if item is None or type(item) is tuple:
            taken = range(size)[slice(*(item or (None,)))]
            data = data.at(taken.start * stride)
            levels.append((len(taken), taken.step * stride))
            continue
        places.append((position, len(levels)))
        if item == ARRAY:
            indexed.append((next(arrays), size, stride))
        else:
            data = data.at(item % size * stride)
    levels += sizes
    if not indexed:
        return Strided(data, [n for n, _ in levels], [step for _, step in levels]), None
    offsets = offsets_for(recipe, how, None, *indexed)
    at = places[0][1] if places[-1][0] - places[0][0] == len(places) - 1 else 0
    after = len(levels) - at
    levels[at:at] = [(size, 0) for size in offsets.shape]
    shape = [size for size, _ in levels]
    lined_up = broadcast(offsets.reshape(*offsets.shape, *[1] * after), shape)
    return Strided(data, shape, [step for _, step in levels]), lined_up


@implements("_getitem", any_type=True)
def get_item(recipe: Recipe, op: Any, data: Ref, *others: Ref) -> None:
    selected, offsets = _subscripted(recipe, gather, op.selection, data, others[:-1])
    out = whole(others[-1].reshape(*selected.shape))
    if offsets is None:
        copy(recipe, selected, out)
    else:
        move(recipe, gather, selected, offsets, out)


@implements("_getitem_backward", accumulates=True, any_type=True)
def get_item_backward(recipe: Recipe, op: Any, head: Ref, *others: Ref) -> None:
    selected, offsets = _subscripted(
        recipe, add, op.selection, _cleared(recipe, others[-1]), others[:-1]
    )
    shares = whole(head.reshape(*selected.shape))
    if offsets is None:
        copy(recipe, shares, selected, accumulate=True)
    else:
        move(recipe, add, selected, offsets, shares)


@implements("_setitem", any_type=True)
def set_item(recipe: Recipe, op: Any, data: Ref, value: Ref, *indices: Ref) -> None:
    selected, offsets = _subscripted(recipe, put, op.selection, data, indices)
    # The value may be part of the array itself.
    own = recipe.scratch_of(data.dtype, *value.shape)
    recipe.map(lambda x: x, [value], [own])
    extra = max(0, len(own.shape) - len(selected.shape))
    values = broadcast(own.reshape(*own.shape[extra:]), selected.shape)
    if offsets is None:
        copy(recipe, values, selected)
    else:
        move(recipe, put, selected, offsets, values)
