"""Operators that follow indices."""

from collections.abc import Callable, Sequence
from typing import Any

from ...ir.dtype import FLOAT32
from ...primitives.indices import Mode
from ...primitives.scalar.primitives import where
from ...primitives.terms import ARRAY
from ..layouts import Ref, Strided, broadcast, strides_of, whole
from ..recipe import NoKernel
from .checks import indices_below
from .language import cuda
from .loops import copy
from .offsets import Route, add, gather, items, move, offsets_for, points, put, rows, summable
from .recipe import Recipe, implements

Way = Callable[..., Route]  # such as `rows`


def _add_up(recipe: Recipe, way: Way, out: Ref, shares: Ref, *where: Any) -> None:
    totals, terms = summable(recipe, out), summable(recipe, shares)
    route = way(recipe, add, totals, terms, *where)
    if terms is not shares:
        recipe.map(lambda x: x, [shares], [terms])
    if totals is not out or not recipe.accumulate:
        recipe.fill(totals, 0)
    move(recipe, route)
    if totals is not out:
        recipe.map(lambda x: x, [totals], [out], (), recipe.accumulate)


def _replace(recipe: Recipe, way: Way, out: Ref, old: Ref | None, new: Ref, *where: Any) -> None:
    """Without `old`, the other elements are 0."""
    route = way(recipe, put, out, new, *where)
    copy(recipe, old and whole(old), whole(out))
    move(recipe, route)


@implements("Embedding", any_type=True)
def embedding(recipe: Recipe, op: Any, data: Ref, weight: Ref, out: Ref) -> None:
    move(recipe, rows(recipe, gather, weight, out, data, 0, "raise"))


@implements("_embedding_backward", accumulates=True, any_type=True)
def embedding_backward(recipe: Recipe, op: Any, head: Ref, index: Ref, out: Ref) -> None:
    _add_up(recipe, rows, out, head, index, 0, "raise")


@implements("take", any_type=True)
def take(recipe: Recipe, op: Any, data: Ref, index: Ref, out: Ref) -> None:
    move(recipe, rows(recipe, gather, data, out, index, op.axis, op.mode))


@implements("_backward_take", accumulates=True, any_type=True)
def take_backward(recipe: Recipe, op: Any, head: Ref, index: Ref, out: Ref) -> None:
    _add_up(recipe, rows, out, head, index, op.axis, op.mode)


def _line(op: Any) -> tuple[int, Mode]:
    return getattr(op, "axis", -1), getattr(op, "mode", None)


@implements("pick", "batch_take", "_take_along", any_type=True)
def pick(recipe: Recipe, op: Any, data: Ref, index: Ref, out: Ref) -> None:
    move(recipe, items(recipe, gather, data, out, index, *_line(op)))


@implements("_pick_backward", "_add_along", accumulates=True, any_type=True)
def pick_backward(recipe: Recipe, op: Any, head: Ref, index: Ref, out: Ref) -> None:
    _add_up(recipe, items, out, head, index, *_line(op))


@implements("gather_nd", any_type=True)
def gather_nd(recipe: Recipe, op: Any, data: Ref, indices: Ref, out: Ref) -> None:
    move(recipe, points(recipe, gather, data, out, indices))


@implements("_backward_gather_nd", any_type=True)
def gather_nd_backward(recipe: Recipe, op: Any, data: Ref, indices: Ref, out: Ref) -> None:
    _add_up(recipe, points, out, data, indices)


@implements("scatter_nd", any_type=True)
def scatter_nd(recipe: Recipe, op: Any, data: Ref, indices: Ref, out: Ref) -> None:
    _replace(recipe, points, out, None, data, indices)


@implements("_scatter_set_nd", any_type=True)
def replace_points(recipe: Recipe, op: Any, lhs: Ref, rhs: Ref, indices: Ref, out: Ref) -> None:
    _replace(recipe, points, out, lhs, rhs, indices)


@implements("_contrib_index_copy", any_type=True)
def replace_rows(recipe: Recipe, op: Any, old: Ref, index: Ref, new: Ref, out: Ref) -> None:
    _replace(recipe, rows, out, old, new, index, 0, "raise")


@implements("fill_element_0index", any_type=True)
def replace_items(recipe: Recipe, op: Any, old: Ref, new: Ref, index: Ref, out: Ref) -> None:
    _replace(recipe, items, out, old, new, index, 1, "raise")


def _one_hot(count: int, indices: Any, depth: int, out: Any) -> None:
    for i in range(cuda.grid(1), count, cuda.gridsize(1)):
        out[i] = 1 if indices[i // depth] == i % depth else 0


@implements("one_hot", any_type=True)
def one_hot(recipe: Recipe, op: Any, indices: Ref, out: Ref) -> None:
    hits = recipe.scratch_of(FLOAT32 if out.dtype.itemsize == 2 else out.dtype, *out.shape)
    chosen = indices_below(recipe, indices, op.depth, -1)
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


def _selection(
    recipe: Recipe, how: Any, data: Ref, dense: Ref, key: Any, indices: Sequence[Ref]
) -> Route:
    selected, offsets = _subscripted(recipe, how, key, data, indices)
    return Route(how, selected, offsets, whole(dense.reshape(*selected.shape)))


@implements("_getitem", any_type=True)
def get_item(recipe: Recipe, op: Any, data: Ref, *others: Ref) -> None:
    if not op.arrays:
        raise NoKernel  # it is a plain copy, as on any backend
    move(recipe, _selection(recipe, gather, data, others[-1], op.selection, others[:-1]))


@implements("_getitem_backward", accumulates=True, any_type=True)
def get_item_backward(recipe: Recipe, op: Any, head: Ref, *others: Ref) -> None:
    *indices, out = others
    if indices:
        return _add_up(recipe, _selection, out, head, op.selection, indices)
    if not recipe.accumulate:
        recipe.fill(out, 0)
    selected, _ = _subscripted(recipe, add, op.selection, out, ())
    return copy(recipe, whole(head.reshape(*selected.shape)), selected, accumulate=True)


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
        move(recipe, Route(put, selected, offsets, values))
