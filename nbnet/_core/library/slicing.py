"""Operators that take a regular part of an array."""

from collections.abc import Sequence

import numpy as np

from ..ir.dim import Dim, Extent
from ..ir.equations import Equations, Operand
from ..ir.op import Op, register
from ..ir.shapes import span
from ..ir.spec import Shape
from ..primitives.terms import Builder, Term

Bounds = tuple[int | None, ...]


class Slicing(Op):
    """`data[key]`, for a key of slices that depends on the inputs' shapes alone."""

    only_moves = True

    def slices(self, *shapes: Shape) -> Sequence[slice]:
        raise NotImplementedError

    def gives_mask(self, masks: Sequence[bool]) -> bool:
        return masks[0]

    def numpy(self, *inputs: np.ndarray) -> np.ndarray:
        return inputs[0][tuple(self.slices(*(x.shape for x in inputs)))]

    def define(self, F: Builder, *inputs: Term) -> Term:
        return inputs[0][tuple(self.slices(*(x.shape for x in inputs)))]


def _length(size: Dim, part: slice) -> Extent:
    """How much of an axis `part` takes. The whole axis keeps its Dim, and so its origin."""
    if not part.start and part.stop is None and part.step in (None, 1):
        return size
    return Dim() if size.value is None else span(part, size.value)[1]


@register("slice", "crop")
class Slice(Slicing):
    """`data[begin[0]:end[0]:step[0], ...]`, as in Python. Any entry may be None."""

    begin: Bounds
    end: Bounds
    step: Bounds = ()

    def check(self) -> None:
        self.require(len(self.begin) == len(self.end), "begin and end must be equally long")
        self.require(len(self.step) in (0, len(self.begin)), "step must be as long as begin")
        self.require(0 not in self.step, "a step cannot be 0")

    def slices(self, *shapes: Shape) -> list[slice]:
        return list(map(slice, self.begin, self.end, self.step or [None] * len(self.begin)))

    def infer(self, s: Equations, data: Operand) -> tuple[Extent, ...]:
        count = len(self.begin)
        s.require(count <= data.ndim, f"was given {count} ranges for {data.ndim} axes")
        return (*map(_length, data, self.slices()), *data[count:])


@register("slice_axis")
class SliceAxis(Slicing):
    """From `begin` up to `end` along `axis`. Negative bounds count from the end, as does None."""

    axis: int
    begin: int
    end: int | None = None

    def to_strings(self) -> dict[str, str]:
        return {"end": "None"} | super().to_strings()  # MXNet has no default for it

    def slices(self, *shapes: Shape) -> list[slice]:
        return [slice(None)] * (self.axis % len(shapes[0])) + [slice(self.begin, self.end)]

    def infer(self, s: Equations, data: Operand) -> tuple[Extent, ...]:
        axis = s.axis(data, self.axis)
        size = data[axis]
        if size.value is not None:
            bounds = (self.begin, size.value if self.end is None else self.end)
            begin, end = (bound + size.value if bound < 0 else bound for bound in bounds)
            rule = f"cannot take {self.begin}:{self.end} of axis {axis}, of size {size}"
            s.require(0 <= begin <= end <= size.value, rule, size)
        return (*data[:axis], _length(size, slice(self.begin, self.end)), *data[axis + 1 :])


@register("slice_like")
class SliceLike(Slicing):
    """The start of `data`, as long as `shape_like` on each of `axes` (all of them by default)."""

    axes: Shape = ()
    any_type = ("shape_like",)

    def _axes(self, ndim: int) -> list[int]:
        return [axis % ndim for axis in self.axes or range(ndim)]

    def slices(self, *shapes: Shape) -> list[slice]:
        data, like = shapes
        axes = self._axes(len(data))
        return [slice(like[axis] if axis in axes else None) for axis in range(len(data))]

    def infer(self, s: Equations, data: Operand, shape_like: Operand) -> tuple[Extent, ...]:
        if not self.axes:
            s.rank(shape_like, data.ndim)
        axes = [s.axis(shape_like, s.axis(data, axis)) for axis in self.axes or range(data.ndim)]
        for have, want in ((data[axis], shape_like[axis]) for axis in axes):
            fits = have.value is None or want.value is None or want <= have
            s.require(fits, f"cannot take {want} items from an axis of {have}", have, want)
        return tuple(shape_like[a] if a in axes else size for a, size in enumerate(data))


@register("Crop")
class Crop(Slicing):
    """A window of each image in `(batch, channels, height, width)`.

    It is as large as a second input's images, or else `h_w`. Its corner is at `offset`, unless
    `center_crop`.
    """

    num_args: int
    offset: Shape = (0, 0)
    h_w: Shape = (0, 0)
    center_crop: bool = False

    def check(self) -> None:
        self.require(self.num_args in (1, 2), "it takes the images, and perhaps others to match")
        self.require(len(self.offset) == 2 and min(self.offset) >= 0, "offset must be (y, x)")
        sized = self.num_args == 2 or (len(self.h_w) == 2 and min(self.h_w) > 0)
        self.require(sized, "with one input, h_w must be (height, width)")

    def slices(self, *shapes: Shape) -> list[slice]:
        window = shapes[1][2:] if len(shapes) == 2 else self.h_w
        spare = [have - want for have, want in zip(shapes[0][2:], window, strict=True)]
        corner = [each // 2 for each in spare] if self.center_crop else self.offset
        return [slice(None)] * 2 + [slice(a, a + n) for a, n in zip(corner, window, strict=True)]

    def infer(self, s: Equations, *data: Operand) -> tuple[Extent, ...]:
        shapes = [s.axes(x, "batch", "channels", "height", "width") for x in data]
        window: Sequence[Extent] = shapes[1][2:] if len(data) == 2 else self.h_w
        corner = (0, 0) if self.center_crop else self.offset
        for have, want, start in zip(data[0][2:], window, corner, strict=True):
            rule = f"cannot take {want} pixels, starting at {start}, from {have}"
            s.require(have >= start + want, rule, have, want)
        return (*data[0][:2], *window)


@register("reverse", "flip")
class Reverse(Slicing):
    """`data` in the opposite order along each axis in `axis`."""

    axis: Shape

    def slices(self, *shapes: Shape) -> list[slice]:
        ndim = len(shapes[0])
        flipped = {axis % ndim for axis in self.axis}
        return [slice(None, None, -1 if axis in flipped else 1) for axis in range(ndim)]

    def infer(self, s: Equations, data: Operand) -> tuple[Dim, ...]:
        shape = s.same(data, s.out)
        for axis in self.axis:
            s.axis(data, axis)
        return shape
