"""Gathering and scattering: indices become offsets, and elements move by way of those."""

import functools
import math
from typing import Any, NamedTuple

import numpy as np

from ...ir.dtype import BYTE, FLOAT16, FLOAT32, FLOAT64, INT32, INT64
from ...library.normalization import around
from ...primitives.indices import Mode, positions
from ..layouts import Axis, Ref, Strided, strides_of, whole
from .checks import FAR, as_integers, require_within
from .language import atomic_add, atomic_max, cuda, offset_of
from .recipe import Judge, Recipe

_OF_SIZE = {each.itemsize: each for each in (BYTE, FLOAT16, FLOAT32, FLOAT64)}
CLEAR, CLAIM, YIELD = range(3)

# The three ways to move. Each is `how` to the functions below.


def gather(count: int, data: Any, bases: Any, offsets: Any, which: Any, out: Any, at: Any) -> None:
    for i in range(cuda.grid(1), count, cuda.gridsize(1)):
        out[offset_of(at, i)] = data[offset_of(bases, i) + offsets[offset_of(which, i)]]


def put(count: int, data: Any, bases: Any, offsets: Any, which: Any, values: Any, at: Any) -> None:
    for i in range(cuda.grid(1), count, cuda.gridsize(1)):
        offset = offsets[offset_of(which, i)]
        if offset >= 0:
            data[offset_of(bases, i) + offset] = values[offset_of(at, i)]


def add(count: int, data: Any, bases: Any, offsets: Any, which: Any, values: Any, at: Any) -> None:
    for i in range(cuda.grid(1), count, cuda.gridsize(1)):
        place = offset_of(bases, i) + offsets[offset_of(which, i)]
        atomic_add(data, place, values[offset_of(at, i)])


def _locate(
    count: int, indices: Any, size: int, stride: int, clips: int, offsets: Any, add: int
) -> None:
    for i in range(cuda.grid(1), count, cuda.gridsize(1)):
        index = max(0, min(size - 1, indices[i])) if clips else indices[i] % size
        offsets[i] = index * stride + (offsets[i] if add else 0)


def _contend(count: int, stage: int, offsets: Any, unit: int, owners: Any) -> None:
    for i in range(cuda.grid(1), count, cuda.gridsize(1)):
        slot = offsets[i] // unit
        if stage == CLEAR:
            owners[slot] = 0
        elif stage == CLAIM:
            atomic_max(owners, slot, i)
        elif owners[slot] != i:
            offsets[i] = -1


def _judge_of(op: Any, size: int, mode: Mode) -> Judge:
    """Some operators have advice of their own for a bad index."""
    if op.name == "Embedding":
        return op.positions
    if hasattr(op, "positions"):
        return functools.partial(op.positions, size=size)
    return functools.partial(positions, op, size=size, mode=mode)


def _offsets(recipe: Recipe, mode: Mode, *axes: tuple[Ref, int, int]) -> Ref:
    shape = np.broadcast_shapes(*(indices.shape for indices, _, _ in axes))
    offsets = recipe.scratch_of(INT64, *shape)
    for number, (indices, size, stride) in enumerate(axes):
        whole_numbers = as_integers(recipe, indices, shape)
        if mode in (None, "raise") or indices.dtype.kind == "f":
            bounds = {None: (-size, size - 1), "raise": (0, size - 1)}.get(mode, (-FAR, FAR))
            judge = _judge_of(recipe.task.op, size, mode)
            require_within(recipe, whole_numbers, *bounds, indices, judge)
        source = (whole_numbers, size, stride, mode == "clip")
        recipe.launch(_locate, offsets.size, offsets.size, *source, offsets, number > 0)
    return offsets


def offsets_for(recipe: Recipe, how: Any, mode: Mode, *axes: tuple[Ref, int, int]) -> Ref:
    """Where indices point, given each with the size and the stride of its axis.

    For `put`, one that comes again later is -1, so that the last wins whichever thread is first.
    """
    offsets = _offsets(recipe, mode, *axes)
    if how is put and offsets.size > 1:
        unit = math.gcd(*(stride for _, _, stride in axes))
        furthest = sum((size - 1) * stride for _, size, stride in axes)
        owners = recipe.scratch_of(INT64, furthest // unit + 1)
        for stage in CLEAR, CLAIM, YIELD:
            recipe.launch(_contend, offsets.size, offsets.size, stage, offsets, unit, owners)
    return offsets


class Route(NamedTuple):
    """All are of one shape. `data` has a stride of 0 along the axes that `offsets` decide."""

    how: Any
    data: Strided
    offsets: Strided
    dense: Strided


def move(recipe: Recipe, route: Route) -> None:
    """Making the route checked the indices, so between that and this `data` may be written."""
    how, data, offsets, dense = route
    if how is not add:  # only the size of an element matters
        bits = _OF_SIZE[data.start.dtype.itemsize]
        data, dense = (x._replace(start=x.start._replace(dtype=bits)) for x in (data, dense))
    words = [each for x in (data, offsets, dense) for each in (x.start, Axis.of(*x[1:]))]
    recipe.launch(how, math.prod(dense.shape), math.prod(dense.shape), *words)


def summable(recipe: Recipe, x: Ref) -> Ref:
    """Room for `x` in a type that `atomic_add` takes, or itself if it has one."""
    if x.dtype.itemsize >= 4:
        return x
    return recipe.scratch_of(FLOAT32 if x.dtype.is_half else INT32, *x.shape)


def rows(
    recipe: Recipe, how: Any, data: Ref, dense: Ref, index: Ref, axis: int, mode: Mode
) -> Route:
    """Each index names a whole slice across `axis`."""
    before, size, after = around(data.shape, axis)
    shape = (before, index.size, after)
    offsets = offsets_for(recipe, how, mode, (index, size, after))
    places = Strided(data, shape, (size * after, 0, 1)), Strided(offsets, shape, (0, 1, 0))
    return Route(how, *places, whole(dense.reshape(*shape)))


def items(
    recipe: Recipe, how: Any, data: Ref, dense: Ref, index: Ref, axis: int, mode: Mode
) -> Route:
    """Each index names one item of its own line along `axis`. For `put`, none may repeat in one."""
    before, size, after = around(data.shape, axis)
    shape = (before, index.size // (before * after), after)
    offsets = whole(_offsets(recipe, mode, (index, size, after)).reshape(*shape))
    lines = Strided(data, shape, (size * after, 0, 1))
    return Route(how, lines, offsets, whole(dense.reshape(*shape)))


def points(recipe: Recipe, how: Any, data: Ref, dense: Ref, indices: Ref) -> Route:
    """Each row of `indices` is for one of the leading axes."""
    count, strides = indices.size // indices.shape[0], strides_of(data.shape)
    by_axis = [indices.at(row * count).reshape(count) for row in range(indices.shape[0])]
    offsets = offsets_for(recipe, how, None, *zip(by_axis, data.shape, strides, strict=False))
    shape = (count, dense.size // count)
    places = Strided(data, shape, (0, 1)), Strided(offsets, shape, (1, 0))
    return Route(how, *places, whole(dense.reshape(*shape)))
