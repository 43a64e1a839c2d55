"""Operators on an image of `(height, width, channels)`, or on a batch of them."""

from typing import Any, ClassVar

import numpy as np

from ..ir.dim import Dim, Extent
from ..ir.dtype import FLOAT32, DType, as_dtype
from ..ir.equations import Equations, Operand
from ..ir.op import Op, register
from ..ir.promotion import fractional
from ..ir.spec import Shape, Spec
from ..primitives.scalar import primitives as p
from ..primitives.terms import Builder, Term
from .resampling import LANCZOS, LINEAR, METHODS, NEAREST, resize, saturated, taps_of
from .slicing import Slicing


def require_image(s: Equations, data: Operand, axes: str = "height, width, channels") -> None:
    rule = f"needs an image ({axes}) or a batch of them, but its input has {data.ndim} axes"
    s.require(data.ndim in (3, 4), rule)


def as_fractions(x: Term) -> Term:
    return x.astype(as_dtype(np.promote_types(x.dtype, FLOAT32)))


def as_pixels(x: Term, dtype: DType) -> Term:
    """In a type of pixel, held within its range instead of wrapping around."""
    if dtype.kind in "iu":
        limits = np.iinfo(dtype)
        x = x.F.pointwise(p.clip, x, low=float(limits.min), high=float(limits.max))
    return x.astype(dtype)


@register("_image_to_tensor")
class ToTensor(Op):
    """The image as float32 `(channels, height, width)`, divided by 255."""

    def infer(self, s: Equations, data: Operand) -> tuple[Dim, ...]:
        require_image(s, data)
        return (*data[:-3], data[-1], *data[-3:-1])

    def infer_type(self, s: Equations, *inputs: Operand) -> None:
        s.set_type(s.out, np.float32)

    def define(self, F: Builder, data: Term) -> Term:
        return as_fractions(data.transpose(*range(data.ndim - 3), -1, -3, -2)) / 255


@register("_image_normalize")
class Normalize(Op):
    """`(data - mean) / std` for `(channels, height, width)`. One number serves every channel."""

    mean: tuple[float, ...] = (0.0,)
    std: tuple[float, ...] = (1.0,)
    promotion = staticmethod(fractional)

    def infer(self, s: Equations, data: Operand) -> tuple[Dim, ...]:
        require_image(s, data, "channels, height, width")
        for name, numbers in (("mean", self.mean), ("std", self.std)):
            if len(numbers) != 1:
                rule = f"has {len(numbers)} numbers in `{name}`, for {data[-3]} channels"
                s.equal(data[-3], len(numbers), rule, "to_tensor puts the channels first.")
        return s.same(data, s.out)

    def define(self, F: Builder, data: Term) -> Term:
        data = data.widened()
        mean, std = (
            F.constant(np.array(x, data.dtype)[:, None, None]) for x in (self.mean, self.std)
        )
        return F.pointwise(lambda x, mean, std: (x - mean) / std, data, mean, std)


@register("_image_crop")
class CropImage(Slicing):
    """The window of `width` by `height` pixels whose top left corner is at `x`, `y`."""

    x: int
    y: int
    width: int
    height: int

    def check(self) -> None:
        self.require(min(self.x, self.y) >= 0, "x and y cannot be negative")
        self.require(min(self.width, self.height) > 0, "width and height must be positive")

    def slices(self, *shapes: Shape) -> list[slice]:
        window = [slice(self.y, self.y + self.height), slice(self.x, self.x + self.width)]
        return [slice(None)] * (len(shapes[0]) - 3) + window

    def infer(self, s: Equations, data: Operand) -> tuple[Extent, ...]:
        require_image(s, data)
        for size, start, length in (
            (data[-3], self.y, self.height),
            (data[-2], self.x, self.width),
        ):
            rule = f"cannot take {length} pixels, starting at {start}, from {size}"
            s.require(size.value is None or start + length <= size, rule, size)
        return (*data[:-3], self.height, self.width, data[-1])


@register("_image_resize")
class Resize(Op):
    """The image at `size`: `(width, height)`, or one number for both.

    With `keep_ratio`, one number is the shorter side. `interp` is 0 for the nearest pixel, 1 for
    bilinear, 2 for bicubic, 3 for the mean over an area, and 4 for Lanczos.
    """

    size: Shape
    keep_ratio: bool = False
    interp: int = LINEAR

    def check(self) -> None:
        valid = len(self.size) in (1, 2) and min(self.size) > 0
        self.require(valid, f"size must be one or two positive numbers, not {self.size}")
        self.require(NEAREST <= self.interp <= LANCZOS, f"interp must be {METHODS}")

    def _target(self, height: Any, width: Any) -> tuple[int, int]:
        if len(self.size) == 2 or not self.keep_ratio:
            return self.size[-1], self.size[0]
        shorter = min(int(height), int(width))
        return int(height) * self.size[0] // shorter, int(width) * self.size[0] // shorter

    def infer(self, s: Equations, data: Operand) -> tuple[Extent, ...]:
        require_image(s, data)
        for size in data[-3:-1]:
            s.require(size.value != 0, "cannot resize an image without pixels", size)
        return (*data[:-3], *self._target(*data[-3:-1]), data[-1])

    def define(self, F: Builder, data: Term) -> Term:
        before, after = ([int(n) for n in x.shape[-3:-1]] for x in (data, F.results[0]))
        if before == after:
            return data
        x, shrinks = as_fractions(data), after[0] <= before[0] and after[1] <= before[1]
        for axis, old, new in zip((-3, -2), before, after, strict=True):
            places, weights = taps_of(old, new, self.interp, shrinks)
            weights = weights.astype(x.dtype).reshape(weights.shape + (1,) * (-axis - 1))
            taps = zip(map(F.constant, places), map(F.constant, weights), strict=True)
            x = F.add_n(*[F.take(x, at, axis=axis) * weight for at, weight in taps])
        return as_pixels(x if data.dtype.kind == "f" else F.floor(x + 0.5), data.dtype)

    def numpy(self, data: np.ndarray) -> np.ndarray:
        """Photographs come in many sizes, and this needs no preparing for each."""
        height, width = self._target(*data.shape[-3:-1])
        return resize(data, width, height, self.interp)


_BORDERS: tuple[Any, ...] = ("constant", "edge", "symmetric", "wrap", "reflect")


@register("_cvcopyMakeBorder")
class Border(Op):
    """The image with a border, whose `type` is OpenCV's number for it.

    0 fills it with `value`, or with `values` by channel. 1 repeats the edge, 2 and 4 reflect the
    image with and without its edge, and 3 wraps around.
    """

    top: int
    bot: int
    left: int
    right: int
    type: int = 0
    value: float = 0
    values: tuple[float, ...] = ()

    def check(self) -> None:
        self.require(min(self.top, self.bot, self.left, self.right) >= 0, "a width is negative")
        self.require(0 <= self.type < len(_BORDERS), "type must be 0 to 4")

    def infer(self, s: Equations, src: Operand) -> tuple[Extent, ...]:
        height, width, channels = s.axes(src, "height", "width", "channels")
        return height + self.top + self.bot, width + self.left + self.right, channels

    def _fill(self, channels: int, dtype: Any) -> np.ndarray:
        numbers = (*self.values, *[0] * channels) if self.values else (self.value,) * channels
        return saturated(np.array(numbers[:channels]), dtype)

    def define(self, F: Builder, src: Term) -> Term:
        height, width, channels = src.shape
        if self.type == 0:
            inside = slice(self.top, self.top + height), slice(self.left, self.left + width)
            shape, fill = F.results[0].shape, self._fill(int(channels), src.dtype)
            is_inside = F.full(Spec((height, width, 1), src.dtype), 1).placed(
                (*shape[:2], 1), inside
            )
            return F.pointwise(p.where, is_inside, src.placed(shape, inside), F.constant(fill))
        for axis, widths in enumerate([(self.top, self.bot), (self.left, self.right)]):
            places = np.pad(np.arange(int(src.shape[axis])), widths, _BORDERS[self.type])
            src = F.take(src, F.constant(places), axis=axis)
        return src

    def numpy(self, src: np.ndarray) -> np.ndarray:
        """As for `Resize`."""
        widths = (self.top, self.bot), (self.left, self.right), (0, 0)
        result = np.pad(src, widths, _BORDERS[self.type])
        if self.type == 0:
            height, width, channels = src.shape
            result[...] = self._fill(channels, src.dtype)
            result[self.top : self.top + height, self.left : self.left + width] = src
        return result


class _Flip(Slicing):
    from_end: ClassVar[int]

    def infer(self, s: Equations, data: Operand) -> tuple[Dim, ...]:
        require_image(s, data)
        return s.same(data, s.out)

    def slices(self, *shapes: Shape) -> list[slice]:
        return [slice(None)] * (len(shapes[0]) - self.from_end) + [slice(None, None, -1)]


@register("_image_flip_left_right")
class FlipLeftRight(_Flip):
    """The mirror image."""

    from_end = 2


@register("_image_flip_top_bottom")
class FlipTopBottom(_Flip):
    """The image upside down."""

    from_end = 3
