"""Joining arrays and taking parts of them, as strided copies."""

from collections.abc import Iterator, Sequence
from typing import Any

from ...ops.normalization import around
from ...ops.slicing import Slicing
from .rearrange import Strided, copy, whole
from .recipe import NoKernel, Recipe, Ref, implements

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


@implements("Concat", "_rnn_param_concat", "stack")
def join(recipe: Recipe, op: Any, *refs: Ref) -> None:
    for part, place in _pairs(refs[-1], op.axis if op.name == "stack" else op.dim, refs[:-1]):
        copy(recipe, part, place)


@implements("SliceChannel", "_split_v2")
def split(recipe: Recipe, op: Any, data: Ref, *outputs: Ref) -> None:
    for part, place in _pairs(data, op.axis, outputs):
        copy(recipe, place, part)


@implements(Slicing)
def take_slices(recipe: Recipe, op: Slicing, data: Ref, *others: Ref) -> None:
    start, shape, strides = data, list(data.shape), list(whole(data).strides)
    for axis, each in enumerate(op.slices(*(ref.shape for ref in recipe.inputs))):
        taken = range(shape[axis])[each]
        if taken.step < 0:
            raise NoKernel
        start = start.at(taken.start * strides[axis])
        shape[axis], strides[axis] = len(taken), taken.step * strides[axis]
    copy(recipe, Strided(start, shape, strides), whole(others[-1].reshape(*shape)))
