"""Operators on an image of `(height, width, channels)`, or on a batch of them."""

import itertools
from typing import Any, ClassVar

import numpy as np

from ..ir.dim import Dim, Extent
from ..ir.equations import Equations, Operand
from ..ir.op import Op, register
from ..ir.promotion import fractional
from ..ir.spec import Shape
from ..primitives.terms import Builder, Term
from . import colours
from .derived import HandDerived
from .resampling import LANCZOS, LINEAR, METHODS, NEAREST, resize, saturated
from .slicing import Slicing


def _require_image(s: Equations, data: Operand, axes: str = "height, width, channels") -> None:
    rule = f"needs an image ({axes}) or a batch of them, but its input has {data.ndim} axes"
    s.require(data.ndim in (3, 4), rule)


@register("_image_to_tensor")
class ToTensor(Op):
    """The image as float32 `(channels, height, width)`, divided by 255."""

    def infer(self, s: Equations, data: Operand) -> tuple[Dim, ...]:
        _require_image(s, data)
        return (*data[:-3], data[-1], *data[-3:-1])

    def infer_type(self, s: Equations, *inputs: Operand) -> None:
        s.set_type(s.out, np.float32)

    def numpy(self, data: np.ndarray) -> np.ndarray:
        return np.moveaxis(data, -1, -3).astype(np.promote_types(data.dtype, np.float32)) / 255

    def grad(self, F: Builder, g: Term, data: Term) -> Term:
        axes = (1, 2, 0) if data.ndim == 3 else (0, 2, 3, 1)
        return F.transpose(g / 255, axes=axes).astype(data.dtype)


@register("_image_normalize")
class Normalize(HandDerived):
    """`(data - mean) / std` for `(channels, height, width)`. One number serves every channel."""

    mean: tuple[float, ...] = (0.0,)
    std: tuple[float, ...] = (1.0,)
    promotion = staticmethod(fractional)

    def infer(self, s: Equations, data: Operand) -> tuple[Dim, ...]:
        _require_image(s, data, "channels, height, width")
        for name, numbers in (("mean", self.mean), ("std", self.std)):
            if len(numbers) != 1:
                rule = f"has {len(numbers)} numbers in `{name}`, for {data[-3]} channels"
                s.equal(data[-3], len(numbers), rule, "to_tensor puts the channels first.")
        return s.same(data, s.out)

    def numpy(self, data: np.ndarray) -> np.ndarray:
        return self.numpy_grad(data - _by_channel(self.mean, data))

    def numpy_grad(self, g: np.ndarray) -> np.ndarray:
        return g / _by_channel(self.std, g)


def _by_channel(numbers: tuple[float, ...], like: np.ndarray) -> np.ndarray:
    return np.array(numbers, np.promote_types(like.dtype, np.float32))[:, None, None]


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
        _require_image(s, data)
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
        _require_image(s, data)
        for size in data[-3:-1]:
            s.require(size.value != 0, "cannot resize an image without pixels", size)
        return (*data[:-3], *self._target(*data[-3:-1]), data[-1])

    def numpy(self, data: np.ndarray) -> np.ndarray:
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

    def numpy(self, src: np.ndarray) -> np.ndarray:
        widths = (self.top, self.bot), (self.left, self.right), (0, 0)
        result = np.pad(src, widths, _BORDERS[self.type])
        if self.type == 0:
            height, width, channels = src.shape
            fill = (*self.values, *[0] * channels)[:channels] if self.values else self.value
            result[...] = saturated(np.array(fill), src.dtype)
            result[self.top : self.top + height, self.left : self.left + width] = src
        return result


class _Flip(Slicing):
    from_end: ClassVar[int]

    def infer(self, s: Equations, data: Operand) -> tuple[Dim, ...]:
        _require_image(s, data)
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


class _Change(Op):
    """Keeps the shape and type. Each image of a batch gets random numbers of its own."""

    def change(self, image: np.ndarray, rng: Any) -> np.ndarray:
        raise NotImplementedError

    def is_seeded(self) -> bool:
        return True

    def infer(self, s: Equations, data: Operand) -> tuple[Dim, ...]:
        _require_image(s, data)
        return s.same(data, s.out)

    def numpy(self, data: np.ndarray, *, seed: int = 0) -> np.ndarray:
        rng, result = np.random.default_rng(seed), np.empty_like(data)
        for index in itertools.product(*map(range, data.shape[:-3])):
            result[index] = saturated(self.change(data[index], rng), data.dtype)
        return result


@register("_image_random_flip_left_right")
class RandomFlipLeftRight(_Change):
    """The image or its mirror image, at even odds."""

    def change(self, image: np.ndarray, rng: Any) -> np.ndarray:
        return image[:, :: rng.choice((1, -1))]


@register("_image_random_flip_top_bottom")
class RandomFlipTopBottom(_Change):
    """The image upright or upside down, at even odds."""

    def change(self, image: np.ndarray, rng: Any) -> np.ndarray:
        return image[:: rng.choice((1, -1))]


class _Recolour(_Change):
    def infer(self, s: Equations, data: Operand) -> tuple[Dim, ...]:
        shape = super().infer(s, data)
        rule = f"needs 1 or 3 channels, last, but has {data[-1]}"
        s.require(data[-1].value in (None, 1, 3), rule, data[-1])
        return shape


class _ByFactor(_Recolour):
    min_factor: float
    max_factor: float
    apply: ClassVar[Any]

    def check(self) -> None:
        self.require(self.min_factor <= self.max_factor, "min_factor is above max_factor")

    def change(self, image: np.ndarray, rng: Any) -> np.ndarray:
        return self.apply(image, rng.uniform(self.min_factor, self.max_factor))


@register("_image_random_brightness")
class RandomBrightness(_ByFactor):
    """The image times a random factor."""

    apply = staticmethod(colours.with_brightness)


@register("_image_random_contrast")
class RandomContrast(_ByFactor):
    """The image with each pixel's distance from the mean grey multiplied by a random factor."""

    apply = staticmethod(colours.with_contrast)


@register("_image_random_saturation")
class RandomSaturation(_ByFactor):
    """The image with each pixel's distance from its own grey multiplied by a random factor."""

    apply = staticmethod(colours.with_saturation)


@register("_image_random_hue")
class RandomHue(_ByFactor):
    """The image with its hues turned by a random fraction of the colour wheel."""

    apply = staticmethod(colours.with_hue)


@register("_image_random_color_jitter")
class RandomColourJitter(_Recolour):
    """The four random changes of colour in a random order, each by up to its amount either way."""

    brightness: float
    contrast: float
    saturation: float
    hue: float

    def change(self, image: np.ndarray, rng: Any) -> np.ndarray:
        changes = [
            (colours.with_brightness, 1, self.brightness),
            (colours.with_contrast, 1, self.contrast),
            (colours.with_saturation, 1, self.saturation),
            (colours.with_hue, 0, self.hue),
        ]
        for index in rng.permutation(len(changes)):
            apply, neutral, most = changes[index]
            if most > 0:
                image = saturated(apply(image, neutral + rng.uniform(-most, most)), image.dtype)
        return image


@register("_image_adjust_lighting")
class AdjustLighting(_Recolour):
    """The image shifted by `alpha` along the three principal components of ImageNet's colours."""

    alpha: tuple[float, ...]

    def check(self) -> None:
        self.require(len(self.alpha) == 3, "alpha needs three numbers")

    def is_seeded(self) -> bool:
        return False

    def change(self, image: np.ndarray, rng: Any) -> np.ndarray:
        return colours.with_lighting(image, self.alpha)


@register("_image_random_lighting")
class RandomLighting(_Recolour):
    """`adjust_lighting` by Gaussian amounts of standard deviation `alpha_std`."""

    alpha_std: float = 0.05

    def change(self, image: np.ndarray, rng: Any) -> np.ndarray:
        return colours.with_lighting(image, self.alpha_std * rng.standard_normal(3))
