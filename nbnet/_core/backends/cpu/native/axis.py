"""An Axis maps a count to offsets in memory, so that one task serves many layouts."""

import itertools
import math
from collections.abc import Iterable

from .compile import helper
from .raw import Ints


class Axis:
    """Nested loops, given as (size, stride) from the outermost in. A task sees it as `Ints`."""

    def __init__(self, *levels: tuple[int, int]) -> None:
        merged: list[tuple[int, int]] = []
        for size, stride in levels:
            if merged and merged[-1][1] == size * stride:
                merged[-1] = (merged[-1][0] * size, stride)
            elif size != 1:
                merged.append((size, stride))
        self.levels = merged or [(1, 0)]
        self.size = math.prod(size for size, _ in self.levels)

    @classmethod
    def of(cls, sizes: Iterable[int], strides: Iterable[int]) -> "Axis":
        return cls(*zip(sizes, strides, strict=True))

    @property
    def is_contiguous(self) -> bool:
        return self.size == 1 or self.levels == [(self.size, 1)]

    def offsets(self) -> list[int]:
        steps = ([i * stride for i in range(size)] for size, stride in self.levels)
        return [sum(each) for each in itertools.product(*steps)]

    def words(self) -> list[int]:
        return [len(self.levels), *(word for level in reversed(self.levels) for word in level)]


def strides_of(shape: Iterable[int]) -> list[int]:
    """The strides, in elements, of a C-contiguous array."""
    sizes = list(shape)
    return [math.prod(sizes[axis + 1 :]) for axis in range(len(sizes))]


@helper
def offset_of(axis: Ints, index: int) -> int:
    offset, outermost = 0, axis[0] - 1
    for level in range(outermost):
        size = axis[1 + 2 * level]
        outer = index // size
        offset += (index - outer * size) * axis[2 + 2 * level]
        index = outer
    return offset + index * axis[2 + 2 * outermost]


@helper
def fill_offsets(axis: Ints, start: int, count: int, table: Ints) -> None:
    """Put the offsets from `start` on into `table`, dividing only once for each innermost run."""
    size, stride, done = axis[1], axis[2], 0
    within = start % size
    while done < count:
        offset, end = offset_of(axis, start + done), min(count, done + size - within)
        while done < end:
            table[done] = offset
            offset += stride
            done += 1
        within = 0
