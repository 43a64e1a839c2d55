"""Copying between layouts: transposes, and images to and from padded channels-last."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from ...ops.transpose import Permutation
from ...ops.window import first_shape
from .native.axis import Axis, fill_offsets, offset_of, strides_of
from .native.compile import task
from .native.machine import LANES
from .native.raw import Floats, Ints, at, stack_ints
from .native.tiles import transpose_square
from .native.vector import fill, load, store
from .recipe import Recipe, Ref, implements

SIDE = 64  # of the block that one item transposes


@task
def _copy_rows(
    lo: int,
    hi: int,
    source: Floats,
    source_rows: Ints,
    target: Floats,
    target_rows: Ints,
    length: int,
    has_source: int,
) -> None:
    reads, writes = stack_ints(SIDE), stack_ints(SIDE)
    for top in range(lo, hi, SIDE):
        count = min(SIDE, hi - top)
        fill_offsets(source_rows, top, count, reads)
        fill_offsets(target_rows, top, count, writes)
        for row in range(count):
            for i in range(0, length, LANES):
                value = load(source, reads[row] + i, length - i) if has_source else fill(0)
                store(target, writes[row] + i, length - i, value)


@task
def _transpose_blocks(
    lo: int,
    hi: int,
    source: Floats,
    source_batch: Ints,
    source_rows: Ints,
    height: int,
    target: Floats,
    target_batch: Ints,
    target_rows: Ints,
    width: int,
) -> None:
    reads, writes = stack_ints(SIDE), stack_ints(SIDE)
    down, across = (height + SIDE - 1) // SIDE, (width + SIDE - 1) // SIDE
    for item in range(lo, hi):
        batch, top, left = (
            item // (down * across),
            item // across % down * SIDE,
            item % across * SIDE,
        )
        rows, columns = min(SIDE, height - top), min(SIDE, width - left)
        fill_offsets(source_rows, top, rows, reads)
        fill_offsets(target_rows, left, columns, writes)
        origin = at(source, offset_of(source_batch, batch) + left)
        goal = at(target, offset_of(target_batch, batch) + top)
        for band in range(0, rows, 16):  # a cache line at a time, on both sides
            for j in range(0, columns, LANES):
                for i in range(band, min(rows, band + 16), LANES):
                    to, height_left = at(goal, i), rows - i
                    transpose_square(
                        at(origin, j), at(reads, i), height_left, to, at(writes, j), columns - j
                    )


class Strided(NamedTuple):
    """An array with any strides, in elements."""

    start: Ref
    shape: Sequence[int]
    strides: Sequence[int]

    def axis(self, axes: Sequence[int]) -> Axis:
        return Axis(*((self.shape[axis], self.strides[axis]) for axis in axes))

    def run(self, among: Sequence[int]) -> list[int]:
        """As many of these axes as are contiguous together, outermost first."""
        found, size = list[int](), 1
        for axis in sorted(among, key=lambda axis: self.strides[axis]):
            if self.strides[axis] != size:
                break
            found.insert(0, axis)
            size *= self.shape[axis]
        return found

    def part(self, axis: int, start: int, stop: int) -> "Strided":
        shape = [stop - start if each == axis else size for each, size in enumerate(self.shape)]
        return Strided(self.start.at(start * self.strides[axis]), shape, self.strides)


def whole(ref: Ref) -> Strided:
    return Strided(ref, ref.shape, strides_of(ref.shape))


def as_image(ref: Ref, channels_last: bool) -> Strided:
    """`ref` with its axes in the order batch, channels, spatial."""
    _, shape, strides = whole(ref)
    return Strided(ref, first_shape(shape, channels_last), first_shape(strides, channels_last))


def copy(recipe: Recipe, source: Strided | None, target: Strided) -> None:
    """Copy between two layouts of one shape. With no source, write zeros."""
    size, origin = math.prod(target.shape), source or target
    axes = [axis for axis, length in enumerate(target.shape) if length > 1]
    axes.sort(key=lambda axis: -target.strides[axis])
    down, across = target.run(axes), origin.run(axes)
    if not size:
        return
    if not down or not across or down[-1] == across[-1]:
        while down and down != across[-len(down) :]:
            down.pop(0)
        rows = [axis for axis in axes if axis not in down]
        reads, writes, length = origin.axis(rows), target.axis(rows), target.axis(down).size
        arguments = (origin.start, reads, target.start, writes, length, source is not None)
        recipe.launch(_copy_rows, writes.size, size, *arguments)
        return
    # Each side's run stops short of the other's.
    down = down[down.index(across[-1]) + 1 :] if across[-1] in down else down
    across = origin.run([axis for axis in across if axis not in down])
    batch = [axis for axis in axes if axis not in down + across]
    reads, writes = origin.axis(down), target.axis(across)
    items = target.axis(batch).size * -(-reads.size // SIDE) * -(-writes.size // SIDE)
    first = (origin.start, origin.axis(batch), reads, reads.size)
    second = (target.start, target.axis(batch), writes, writes.size)
    recipe.launch(_transpose_blocks, items, 2 * size, *first, *second)


def scratch_image(recipe: Recipe, shape: Sequence[int], gap: int = 0) -> Strided:
    """A channels-last image in scratch memory, of a shape given with the channels second.

    Each pixel is followed by `gap` unused floats.
    """
    ref = recipe.scratch(shape[0], *shape[2:], shape[1] + gap)
    return as_image(ref, channels_last=True).part(1, 0, shape[1])


def interior(image: Strided, pad: Sequence[int], sizes: Sequence[int]) -> Strided:
    for axis, (before, size) in enumerate(zip(pad, sizes, strict=True), 2):
        image = image.part(axis, before, before + size)
    return image


def padded(
    recipe: Recipe, image: Strided, pad: Sequence[int], sizes: Sequence[int], gap: int = 0
) -> Strided:
    """`image` channels-last, starting at `pad` among zeros of spatial `sizes`. Itself if it is."""
    if has_channels_last(image) and tuple(sizes) == tuple(image.shape[2:]):
        return image
    inner = result = scratch_image(recipe, (*image.shape[:2], *sizes), gap)
    for axis, (before, size) in enumerate(zip(pad, image.shape[2:], strict=True), 2):
        copy(recipe, None, inner.part(axis, 0, before))
        copy(recipe, None, inner.part(axis, before + size, result.shape[axis]))
        inner = inner.part(axis, before, before + size)
    copy(recipe, image, inner)
    return result


def has_channels_last(image: Strided) -> bool:
    return image.strides[1] == 1 or image.shape[1] == 1


def channels_last(recipe: Recipe, image: Strided) -> Strided:
    return padded(recipe, image, [0] * len(image.shape[2:]), image.shape[2:])


@implements(Permutation)
def transpose(recipe: Recipe, op: Permutation, data: Ref, out: Ref) -> None:
    strides = strides_of(data.shape)
    source = Strided(data, out.shape, [strides[axis] for axis in op.order(len(data.shape))])
    copy(recipe, source, whole(out))
