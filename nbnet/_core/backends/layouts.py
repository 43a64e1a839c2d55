"""Where a kernel's arrays are, and the order of their elements."""

import itertools
import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ..ir.dtype import FLOAT32, DType
from ..ir.spec import Shape
from ..primitives.window import first_shape


class Ref(NamedTuple):
    """An array in one of the kernel's operands, whose address is known only at run time."""

    operand: int
    offset: int  # in bytes
    shape: Shape
    dtype: DType = FLOAT32

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def at(self, elements: int) -> "Ref":
        return self._replace(offset=self.offset + elements * self.dtype.itemsize)

    def reshape(self, *shape: int) -> "Ref":
        return self._replace(shape=shape)


class Axis:
    """Nested loops, given as (size, stride) from the outermost in."""

    def __init__(self, *levels: tuple[int, int]) -> None:
        merged: list[tuple[int, int]] = []
        for size, stride in levels:
            if merged and merged[-1][1] == size * stride:
                merged[-1] = (merged[-1][0] * size, stride)
            elif size != 1:
                merged.append((size, stride))
        self.levels = merged or [(1, 0)]
        self.size = math.prod(size for size, _ in self.levels)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Axis) and self.levels == other.levels

    def __hash__(self) -> int:
        return hash(tuple(self.levels))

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
            if self.strides[axis] == size:
                found.insert(0, axis)
                size *= self.shape[axis]
        return found

    def sliced(self, axis: int, key: slice) -> "Strided":
        taken, shape, strides = range(self.shape[axis])[key], list(self.shape), list(self.strides)
        shape[axis], strides[axis] = len(taken), taken.step * self.strides[axis]
        return Strided(self.start.at(taken.start * self.strides[axis]), shape, strides)

    def part(self, axis: int, start: int, stop: int) -> "Strided":
        shape = [stop - start if each == axis else size for each, size in enumerate(self.shape)]
        return Strided(self.start.at(start * self.strides[axis]), shape, self.strides)


def whole(ref: Ref) -> Strided:
    return Strided(ref, ref.shape, strides_of(ref.shape))


def as_image(ref: Ref, channels_last: bool) -> Strided:
    """`ref` with its axes in the order batch, channels, spatial."""
    _, shape, strides = whole(ref)
    return Strided(ref, first_shape(shape, channels_last), first_shape(strides, channels_last))


ONCE = Axis()


class Left(NamedTuple):
    """The left factor of a matrix product. Its axes may be anything."""

    start: Ref
    rows: Axis
    depth: Axis
    batch: Axis = ONCE


class Right(NamedTuple):
    """The right factor. Either `column_stride` is 1 or `depth` is contiguous."""

    start: Ref
    depth: Axis
    columns: int
    column_stride: int
    batch: Axis = ONCE
    is_packed: bool = False  # by `Recipe.packed`


class Result(NamedTuple):
    """Its columns are contiguous."""

    start: Ref
    rows: Axis
    batch: Axis = ONCE


def collapse(shape: Sequence[int], strides: Sequence[Sequence[int]]) -> list[tuple[int, list[int]]]:
    """The fewest nested loops over `shape`, each as a size and a stride for every array."""
    levels: list[tuple[int, list[int]]] = []
    for size, *steps in zip(shape, *strides, strict=True):
        if size == 1:
            continue
        if levels and levels[-1][1] == [step * size for step in steps]:
            size *= levels.pop()[0]
        levels.append((size, steps))
    return levels or [(1, [1] * len(strides))]


def broadcast(ref: Ref, shape: Sequence[int]) -> Strided:
    sizes = (1,) * (len(shape) - len(ref.shape)) + ref.shape
    steps = zip(sizes, strides_of(sizes), strict=True)
    return Strided(ref, shape, [stride * (size > 1) for size, stride in steps])
