"""Operators that follow indices: these become offsets, and elements move by way of those."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...ir.spec import FLOAT32
from ...library.normalization import around
from ...primitives.indices import Mode
from ...primitives.scalar.primitives import where
from ...primitives.subscript import ARRAY
from ..layouts import Axis, Ref, Strided, broadcast, strides_of, whole
from ..recipe import NoKernel
from .checks import as_integers, require_within
from .language import atomic_add, cuda, offset_of
from .loops import copy
from .recipe import INT64, Recipe, implements


def _locate(
    count: int, indices: Any, size: int, stride: int, clips: int, offsets: Any, add: int
) -> None:
    for i in range(cuda.grid(1), count, cuda.gridsize(1)):
        index = max(0, min(size - 1, indices[i])) if clips else indices[i] % size
        offsets[i] = index * stride + (offsets[i] if add else 0)


def _gather(count: int, data: Any, bases: Any, offsets: Any, which: Any, out: Any, at: Any) -> None:
    for i in range(cuda.grid(1), count, cuda.gridsize(1)):
        out[offset_of(at, i)] = data[offset_of(bases, i) + offsets[offset_of(which, i)]]


def _put(count: int, data: Any, bases: Any, offsets: Any, which: Any, values: Any, at: Any) -> None:
    for i in range(cuda.grid(1), count, cuda.gridsize(1)):
        data[offset_of(bases, i) + offsets[offset_of(which, i)]] = values[offset_of(at, i)]


def _add(count: int, data: Any, bases: Any, offsets: Any, which: Any, values: Any, at: Any) -> None:
    for i in range(cuda.grid(1), count, cuda.gridsize(1)):
        place = offset_of(bases, i) + offsets[offset_of(which, i)]
        atomic_add(data, place, values[offset_of(at, i)])


def _offsets(recipe: Recipe, mode: Mode, *axes: tuple[Ref, int, int]) -> Ref:
    """Where indices point, given each with the size and the stride of its axis."""
    shape = np.broadcast_shapes(*(indices.shape for indices, _, _ in axes))
    offsets = recipe.scratch_of(INT64, *shape)
    for number, (indices, size, stride) in enumerate(axes):
        whole_numbers = as_integers(recipe, indices, shape)
        bounds = {None: (-size, size - 1), "raise": (0, size - 1)}.get(mode, ())
        require_within(recipe, whole_numbers, *bounds)
        source = (whole_numbers, size, stride, mode == "clip")
        recipe.launch(_locate, offsets.size, offsets.size, *source, offsets, number > 0)
    return offsets


def _move(recipe: Recipe, how: Any, data: Strided, offsets: Strided, dense: Strided) -> None:
    """All are of one shape. `data` has a stride of 0 along the axes that `offsets` decide."""
    if min(data.strides, default=0) < 0:
        raise NoKernel
    if how is _add:
        recipe.require_floats(data.start)
    words = [each for x in (data, offsets, dense) for each in (x.start, Axis.of(*x[1:]))]
    recipe.launch(how, math.prod(dense.shape), math.prod(dense.shape), *words)


def _cleared(recipe: Recipe, out: Ref) -> Ref:
    if not recipe.accumulate:
        recipe.fill(out, 0.0)
    return out


def _rows(
    recipe: Recipe, how: Any, data: Ref, axis: int, mode: Mode, index: Ref, dense: Ref
) -> None:
    """Each index names a whole slice across `axis`."""
    before, size, after = around(data.shape, axis)
    shape, offsets = (before, index.size, after), _offsets(recipe, mode, (index, size, after))
    places = Strided(data, shape, (size * after, 0, 1)), Strided(offsets, shape, (0, 1, 0))
    _move(recipe, how, *places, whole(dense.reshape(*shape)))


def items(
    recipe: Recipe, how: Any, data: Ref, axis: int, mode: Mode, index: Ref, dense: Ref
) -> None:
    """Each index names one item of its own line along `axis`."""
    before, size, after = around(data.shape, axis)
    shape = (before, index.size // (before * after), after)
    offsets = whole(_offsets(recipe, mode, (index, size, after)).reshape(*shape))
    _move(
        recipe,
        how,
        Strided(data, shape, (size * after, 0, 1)),
        offsets,
        whole(dense.reshape(*shape)),
    )


def pick_into(recipe: Recipe, data: Ref, mode: Mode, index: Ref, out: Ref) -> None:
    items(recipe, _gather, data, -1, mode, index, out)


@implements("Embedding", any_type=True)
def embedding(recipe: Recipe, op: Any, data: Ref, weight: Ref, out: Ref) -> None:
    _rows(recipe, _gather, weight, 0, "raise", data, out)


@implements("_embedding_backward", accumulates=True, any_type=True)
def embedding_backward(recipe: Recipe, op: Any, head: Ref, index: Ref, out: Ref) -> None:
    _rows(recipe, _add, _cleared(recipe, out), 0, "raise", index, head)


@implements("take", any_type=True)
def take(recipe: Recipe, op: Any, data: Ref, index: Ref, out: Ref) -> None:
    _rows(recipe, _gather, data, op.axis, op.mode, index, out)


@implements("_backward_take", accumulates=True, any_type=True)
def take_backward(recipe: Recipe, op: Any, head: Ref, index: Ref, out: Ref) -> None:
    _rows(recipe, _add, _cleared(recipe, out), op.axis, op.mode, index, head)


def _line(op: Any) -> tuple[int, Mode]:
    return getattr(op, "axis", -1), getattr(op, "mode", None)


@implements("pick", "batch_take", "_take_along", any_type=True)
def pick(recipe: Recipe, op: Any, data: Ref, index: Ref, out: Ref) -> None:
    items(recipe, _gather, data, *_line(op), index, out)


@implements("_pick_backward", "_add_along", accumulates=True, any_type=True)
def pick_backward(recipe: Recipe, op: Any, head: Ref, index: Ref, out: Ref) -> None:
    items(recipe, _add, _cleared(recipe, out), *_line(op), index, head)


def _points(recipe: Recipe, how: Any, data: Ref, indices: Ref, dense: Ref) -> None:
    """Each row of `indices` is for one of the leading axes."""
    count, strides = indices.size // indices.shape[0], strides_of(data.shape)
    rows = [indices.at(row * count).reshape(count) for row in range(indices.shape[0])]
    offsets = _offsets(recipe, None, *zip(rows, data.shape, strides, strict=False))
    shape = (count, dense.size // count)
    places = Strided(data, shape, (0, 1)), Strided(offsets, shape, (1, 0))
    _move(recipe, how, *places, whole(dense.reshape(*shape)))


@implements("gather_nd", any_type=True)
def gather_nd(recipe: Recipe, op: Any, data: Ref, indices: Ref, out: Ref) -> None:
    _points(recipe, _gather, data, indices, out)


@implements("scatter_nd", "_backward_gather_nd", any_type=True)
def scatter_nd(recipe: Recipe, op: Any, data: Ref, indices: Ref, out: Ref) -> None:
    _points(recipe, _put if op.name == "scatter_nd" else _add, _cleared(recipe, out), indices, data)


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
    recipe: Recipe, key: Any, data: Ref, indices: Sequence[Ref]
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
    offsets = _offsets(recipe, None, *indexed)
    at = places[0][1] if places[-1][0] - places[0][0] == len(places) - 1 else 0
    after = len(levels) - at
    levels[at:at] = [(size, 0) for size in offsets.shape]
    shape = [size for size, _ in levels]
    lined_up = broadcast(offsets.reshape(*offsets.shape, *[1] * after), shape)
    return Strided(data, shape, [step for _, step in levels]), lined_up


@implements("_getitem", any_type=True)
def get_item(recipe: Recipe, op: Any, data: Ref, *others: Ref) -> None:
    selected, offsets = _subscripted(recipe, op.selection, data, others[:-1])
    out = whole(others[-1].reshape(*selected.shape))
    if offsets is None:
        copy(recipe, selected, out)
    else:
        _move(recipe, _gather, selected, offsets, out)


@implements("_getitem_backward", accumulates=True, any_type=True)
def get_item_backward(recipe: Recipe, op: Any, head: Ref, *others: Ref) -> None:
    selected, offsets = _subscripted(
        recipe, op.selection, _cleared(recipe, others[-1]), others[:-1]
    )
    shares = whole(head.reshape(*selected.shape))
    if offsets is None:
        copy(recipe, shares, selected, accumulate=True)
    else:
        _move(recipe, _add, selected, offsets, shares)


@implements("_setitem", any_type=True)
def set_item(recipe: Recipe, op: Any, data: Ref, value: Ref, *indices: Ref) -> None:
    selected, offsets = _subscripted(recipe, op.selection, data, indices)
    # The value may be part of the array itself.
    own = recipe.scratch_of(data.dtype, *value.shape)
    recipe.map(lambda x: x, [value], [own])
    extra = max(0, len(own.shape) - len(selected.shape))
    values = broadcast(own.reshape(*own.shape[extra:]), selected.shape)
    if offsets is None:
        copy(recipe, values, selected)
    else:
        _move(recipe, _put, selected, offsets, values)
