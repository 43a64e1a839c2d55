"""Joining, cutting and transposing arrays, as strided copies."""

from collections.abc import Iterator, Sequence
from typing import Any

from ...ops.normalization import around
from ...ops.slicing import Slicing
from ...ops.transpose import Permutation
from ..layouts import (
    Ref,
    Strided,
    strides_of,
    whole,
)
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
    start, shape, strides = data, list(data.shape), list(whole(data).strides)
    for axis, each in enumerate(op.slices(*(ref.shape for ref in recipe.inputs))):
        taken = range(shape[axis])[each]
        start = start.at(taken.start * strides[axis])
        shape[axis], strides[axis] = len(taken), taken.step * strides[axis]
    recipe.copy(Strided(start, shape, strides), whole(others[-1].reshape(*shape)))


@implements(Permutation, any_type=True)
def transpose(recipe: Recipe, op: Permutation, data: Ref, out: Ref) -> None:
    strides = strides_of(data.shape)
    source = Strided(data, out.shape, [strides[axis] for axis in op.order(len(data.shape))])
    recipe.copy(source, whole(out))
