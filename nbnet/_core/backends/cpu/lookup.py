"""Kernels that follow indices. A kernel cannot raise, so the operator checks them first.

Each is brought into range all the same, so that no value can lead outside an array.
"""

from ...library.lookup import Embedding, EmbeddingBackward, Pick
from ...library.normalization import around
from ...primitives.gather import Take
from ..layouts import Ref
from ..recipe import NoKernel, require_float32
from .native.compile import helper, task
from .native.machine import LANES
from .native.raw import Floats, floats, int32s, ints
from .native.vector import deliver, load, store
from .recipe import Recipe, implements

_INDEX_TYPES = ("float32", "int32", "int64")
STRIPE = 64  # columns of an embedding's gradient that make one item


@helper
def _position(indices: int, index_type: int, i: int, size: int, wrap: int) -> int:
    if index_type == 0:
        value = floats(indices)[i]
        index = int(max(-(2.0**62), min(2.0**62, value))) if value == value else 0
    else:
        index = int32s(indices)[i] if index_type == 1 else ints(indices)[i]
    return index % size if wrap else max(0, min(size - 1, index))


@task
def _gather_rows(
    lo: int, hi: int, indices: int, index_type: int, count: int, wrap: int,
    tables: Floats, rows: int, width: int, out: Floats,
) -> None:  # fmt: skip
    for i in range(lo, hi):
        row = i // count * rows + _position(indices, index_type, i % count, rows, wrap)
        for j in range(0, width, LANES):
            store(out, i * width + j, width - j, load(tables, row * width + j, width - j))


@task
def _scatter_rows(
    lo: int,
    hi: int,
    indices: int,
    index_type: int,
    count: int,
    head: Floats,
    rows: int,
    width: int,
    table: Floats,
) -> None:
    for i in range(count):
        row = _position(indices, index_type, i, rows, 0)
        for j in range(lo * STRIPE, min(width, hi * STRIPE), LANES):
            deliver(table, row * width + j, width - j, load(head, i * width + j, width - j), 1)


@task
def _pick_items(
    lo: int,
    hi: int,
    indices: int,
    index_type: int,
    wrap: int,
    whole: Floats,
    size: int,
    after: int,
    picked: Floats,
    backward: int,
) -> None:
    for i in range(lo, hi):
        place = (
            i // after * size + _position(indices, index_type, i, size, wrap)
        ) * after + i % after
        if backward:
            whole[place] += picked[i]
        else:
            picked[i] = whole[place]


def _indices(index: Ref, *values: Ref) -> tuple[Ref, int]:
    require_float32(*values)
    if index.dtype.name not in _INDEX_TYPES:
        raise NoKernel
    return index, _INDEX_TYPES.index(index.dtype.name)


def _gather(recipe: Recipe, data: Ref, axis: int, index: Ref, wraps: bool, out: Ref) -> None:
    tables, rows, width = around(data.shape, axis)
    words, odd = divmod(width * data.dtype.itemsize, 4)  # any type moves as float32
    if odd:
        raise NoKernel
    arguments = (*_indices(index), index.size, wraps, data, rows, words, out)
    recipe.launch(_gather_rows, tables * index.size, out.size, *arguments)


@implements("Embedding", any_type=True)
def embedding(recipe: Recipe, op: Embedding, data: Ref, weight: Ref, out: Ref) -> None:
    recipe.check(data, op.positions)
    _gather(recipe, weight, 0, data, False, out)


@implements("take", any_type=True)
def take(recipe: Recipe, op: Take, data: Ref, index: Ref, out: Ref) -> None:
    if around(data.shape, op.axis)[2] < 4:  # NumPy is quicker for single elements
        raise NoKernel
    recipe.check(index, lambda values: op.positions(values, data.shape[op.axis]))
    _gather(recipe, data, op.axis, index, op.mode != "clip", out)


@implements("_embedding_backward", accumulates=True, any_type=True)
def embedding_backward(
    recipe: Recipe, op: EmbeddingBackward, head: Ref, index: Ref, out: Ref
) -> None:
    arguments = (*_indices(index, head), index.size, head, *out.shape, out)
    if not recipe.accumulate:
        recipe.fill(out, 0.0)
    recipe.launch(_scatter_rows, -(-out.shape[1] // STRIPE), head.size, *arguments)


def move_picked(
    recipe: Recipe, op: Pick, index: Ref, whole: Ref, picked: Ref, backward: bool
) -> None:
    layout = (whole, *around(whole.shape, op.axis)[1:])
    arguments = (*_indices(index, whole), op.mode != "clip", *layout, picked, backward)
    recipe.launch(_pick_items, picked.size, 8 * picked.size, *arguments)


@implements("pick", any_type=True)
def pick(recipe: Recipe, op: Pick, data: Ref, index: Ref, out: Ref) -> None:
    recipe.check(index, lambda values: op.positions(values, data.shape[op.axis]))
    move_picked(recipe, op, index, data, out, backward=False)


@implements("_pick_backward", accumulates=True, any_type=True)
def pick_backward(recipe: Recipe, op: Pick, head: Ref, index: Ref, out: Ref) -> None:
    require_float32(out)
    if not recipe.accumulate:
        recipe.fill(out, 0.0)
    move_picked(recipe, op, index, out, head, backward=True)
