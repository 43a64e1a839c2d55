"""Joining, cutting and transposing arrays, as strided copies."""

from collections.abc import Iterator, Sequence
from typing import Any

from ...library.normalization import around
from ...library.slicing import Slicing
from ...primitives.transpose import Permutation
from ..layouts import Ref, Strided, strides_of, whole
from ..recipe import NoKernel, Recipe, implements

_MOST_PARTS = 256  # beyond these, planning each copy costs more than it saves


def _pairs(joined: Ref, axis: int, parts: Sequence[Ref]) -> Iterator[tuple[Strided, Strided]]:
    """Each part, and its place in the whole."""
    if len(parts) > _MOST_PARTS:
        raise NoKernel
    rows, start = around(joined.shape, axis)[0], 0
    for part in parts:
        length = part.size // rows
        place = whole(joined.reshape(rows, joined.size // rows)).part(1, start, start + length)
        yield whole(part.reshape(rows, length)), place
        start += length


@implements("Concat", "_rnn_param_concat", "stack", any_type=True)
def join(recipe: Recipe, op: Any, *refs: Ref) -> None:
    for part, place in _pairs(refs[-1], op.axis if op.name == "stack" else op.dim, refs[:-1]):
        recipe.copy(part, place)


@implements("SliceChannel", "_split_v2", any_type=True)
def split(recipe: Recipe, op: Any, data: Ref, *outputs: Ref) -> None:
    for part, place in _pairs(data, op.axis, outputs):
        recipe.copy(place, part)


@implements(Slicing, any_type=True)
def take_slices(recipe: Recipe, op: Slicing, data: Ref, *others: Ref) -> None:
    part = whole(data)
    for axis, each in enumerate(op.slices(*(ref.shape for ref in recipe.inputs))):
        part = part.sliced(axis, each)
    recipe.copy(part, whole(others[-1].reshape(*part.shape)))


def _selected(op: Any, data: Ref) -> Strided:
    """What a key without arrays takes. An integer leaves an axis of size 1."""
    if op.arrays:
        raise NoKernel
    part = whole(data)
    for axis, item in enumerate(item for item in op.selection if item is not None):
        part = part.sliced(
            axis, slice(*item) if type(item) is tuple else slice(item, item + 1 or None)
        )
    return part


@implements("_getitem", any_type=True)
def get_item(recipe: Recipe, op: Any, data: Ref, *others: Ref) -> None:
    part = _selected(op, data)
    recipe.copy(part, whole(others[-1].reshape(*part.shape)))


@implements("_getitem_backward")
def get_item_backward(recipe: Recipe, op: Any, head: Ref, *others: Ref) -> None:
    part = _selected(op, others[-1])
    recipe.fill(others[-1], 0.0)
    recipe.copy(whole(head.reshape(*part.shape)), part)


@implements(Permutation, any_type=True)
def transpose(recipe: Recipe, op: Permutation, data: Ref, out: Ref) -> None:
    strides = strides_of(data.shape)
    source = Strided(data, out.shape, [strides[axis] for axis in op.order(len(data.shape))])
    recipe.copy(source, whole(out))
