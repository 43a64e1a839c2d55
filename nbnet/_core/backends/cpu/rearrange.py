"""Copying between layouts."""

import math

from ..layouts import Axis, Ref, Strided
from ..recipe import NoKernel
from .native.axis import fill_offsets, offset_of
from .native.compile import task
from .native.machine import LANES
from .native.raw import Floats, Ints, at, stack_ints
from .native.square import COLOURS, interleave_colours, transpose_square
from .native.vector import fill, load, store
from .recipe import Recipe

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
        for row in range(count if length == 1 and has_source else 0):
            target[writes[row]] = source[reads[row]]
        for row in range(0 if length == 1 and has_source else count):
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
    is_photograph: int,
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
        if 2 * rows < LANES or is_photograph:
            done = columns - columns % LANES if is_photograph else 0
            for j in range(0, done, LANES):
                interleave_colours(at(origin, j), reads, at(goal, writes[j]))
            for i in range(rows):
                for j in range(done, columns):
                    goal[writes[j] + i] = origin[reads[i] + j]
            continue
        for band in range(0, rows, 16):  # a cache line at a time, on both sides
            for j in range(0, columns, LANES):
                for i in range(band, min(rows, band + 16), LANES):
                    to, height_left = at(goal, i), rows - i
                    transpose_square(
                        at(origin, j), at(reads, i), height_left, to, at(writes, j), columns - j
                    )


def copy(recipe: Recipe, source: Strided | None, target: Strided) -> None:
    """Copy between two layouts of one shape. With no source, write zeros."""
    if target.start.dtype.itemsize != 4:
        raise NoKernel
    size, origin = math.prod(target.shape), source or target
    axes = [axis for axis, length in enumerate(target.shape) if length > 1]
    axes.sort(key=lambda axis: -abs(target.strides[axis]))
    down, across = target.run(axes), origin.run(axes)
    if not size:
        return
    if not down or not across or down[-1] == across[-1]:
        while down and down != across[-len(down) :]:
            down.pop(0)
        if down == axes and source and size > SIDE * SIDE:  # as one row, it would get one core
            old, new = (Ref(*x.start[:2], (size,)) for x in (source, target))  # as float32
            recipe.map(lambda x: x, [old], [new])
            return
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
    is_photograph = reads.size == COLOURS and Axis(*writes.levels, (COLOURS, 1)).is_contiguous
    recipe.launch(_transpose_blocks, items, 2 * size, *first, *second, is_photograph)
