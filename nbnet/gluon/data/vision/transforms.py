"""Blocks that prepare images, for `dataset.transform_first`.

Images are `(height, width, channels)` until ToTensor, and `(channels, height, width)` after it.
A `size` is one number for both sides, or `(width, height)`.
"""

import random
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .... import image
from .... import ndarray as nd
from ...._core import ArgumentError, ShapeError, as_dtype
from ...block import Block, HybridBlock
from ...nn import Lambda, Sequential
from ...nn._layer import per_axis


class _Fixed(HybridBlock):
    """A transform without chance, which a DataLoader can apply to a whole batch at once."""

    @property
    def _same_for_batches(self) -> bool:
        return type(self).__module__ == __name__  # a subclass may do anything

    def _check_image(self, x: Any, axes: str) -> None:
        if isinstance(x, nd.NDArray) and x.ndim not in (3, 4):
            raise ShapeError(
                f"{type(self).__name__} needs an image ({axes}) or a batch of them, "
                f"not shape {x.shape}."
            )


def _as_block(transform: Callable[..., Any]) -> Block:
    is_function = callable(transform) and not isinstance(transform, Block | type)
    return Lambda(transform) if is_function else transform  # type: ignore[return-value]


class Compose(Sequential):
    """Applies `transforms`, which are blocks or functions, in turn."""

    def __init__(self, transforms: Sequence[Callable[..., Any]]) -> None:
        super().__init__()
        self.add(*map(_as_block, transforms))

    def __getitem__(self, key: int | slice) -> Any:
        chosen = list(self)[key]
        return Compose(chosen) if isinstance(key, slice) else chosen

    @property
    def _same_for_batches(self) -> bool:
        return type(self) is Compose and all(getattr(t, "_same_for_batches", False) for t in self)


class Cast(_Fixed):
    """Converts to another type."""

    def __init__(self, dtype: Any = "float32") -> None:
        super().__init__()
        self._dtype = dtype

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return x.astype(self._dtype)


class ToTensor(_Fixed):
    """Moves the channels first, converts to float32 and divides by 255, whatever the type was."""

    def __init__(self) -> None:
        super().__init__()

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        self._check_image(x, "height, width, channels")
        if F is not nd:
            return F.image.to_tensor(x)
        return x.transpose(axes=(2, 0, 1) if x.ndim == 3 else (0, 3, 1, 2)).astype("float32") / 255


class Normalize(_Fixed):
    """`(x - mean) / std`, after ToTensor. Each is one number, or one for each channel."""

    def __init__(self, mean: Any = 0.0, std: Any = 1.0) -> None:
        super().__init__()
        self._mean, self._std = (np.asarray(each, float).ravel().tolist() for each in (mean, std))
        if 0 in self._std:
            raise ArgumentError("Normalize cannot divide by a std of 0.")

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        self._check_image(x, "channels, height, width")
        if F is not nd:
            return F.image.normalize(x, mean=self._mean, std=self._std)
        if as_dtype(x.dtype).kind != "f":
            x = x.astype("float32")
        counts = {len(self._mean), len(self._std)} - {1}
        if not counts:
            return (x - self._mean[0]) / self._std[0]
        if counts != {x.shape[-3]}:
            raise ShapeError(
                f"Normalize has values for {max(counts)} channels, but shape {x.shape} has "
                f"{x.shape[-3]}. It goes after ToTensor, which moves the channels first."
            )
        mean, std = (
            nd.array(np.reshape(v, (-1, 1, 1)), x.context, x.dtype) for v in (self._mean, self._std)
        )
        return (x - mean) / std


# ---- Size and position


class Resize(_Fixed):
    """Resizes to `size`. With `keep_ratio`, one number is the length of the shorter side.

    `interpolation` is 0 for the nearest pixel, 1 for bilinear, 2 for bicubic, 3 for the mean over
    an area, and 4 for Lanczos.
    """

    def __init__(self, size: Any, keep_ratio: bool = False, interpolation: int = 1) -> None:
        super().__init__()
        self._size, self._keep_ratio, self._interpolation = size, keep_ratio, interpolation

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.image.resize(x, self._size, self._keep_ratio, self._interpolation)


class CropResize(_Fixed):
    """Cuts out `width` by `height` pixels from `x`, `y` on, and resizes them if given a `size`."""

    def __init__(
        self,
        x: int,
        y: int,
        width: int,
        height: int,
        size: Any = None,
        interpolation: int | None = None,
    ) -> None:
        super().__init__()
        self._box, self._size = (x, y, width, height), size
        self._interpolation = 1 if interpolation is None else interpolation

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        window = F.image.crop(x, *self._box)
        if not self._size:
            return window
        return F.image.resize(window, self._size, False, self._interpolation)


class CenterCrop(Block):
    """Cuts `size` out of the middle. An image that is too small is enlarged."""

    def __init__(self, size: Any, interpolation: int = 1) -> None:
        super().__init__()
        self._size: Any = per_axis(self, "size", size, 2)
        self._interpolation = interpolation

    def forward(self, x: Any) -> Any:
        return image.center_crop(x, self._size, self._interpolation)[0]


class RandomResizedCrop(Block):
    """Cuts out a random box and resizes it to `size`.

    `scale` bounds the share of the image that it covers, and `ratio` its width over its height.
    """

    def __init__(
        self,
        size: Any,
        scale: Any = (0.08, 1.0),
        ratio: Any = (3 / 4, 4 / 3),
        interpolation: int = 1,
    ) -> None:
        super().__init__()
        self._settings: Any = per_axis(self, "size", size, 2), scale, ratio, interpolation

    def forward(self, x: Any) -> Any:
        return image.random_size_crop(x, *self._settings)[0]


class Rotate(Block):
    """Turns anticlockwise, after ToTensor. See `image.imrotate` for the two kinds of zoom."""

    def __init__(
        self, rotation_degrees: Any, zoom_in: bool = False, zoom_out: bool = False
    ) -> None:
        super().__init__()
        self._settings = rotation_degrees, zoom_in, zoom_out

    def forward(self, x: Any) -> Any:
        return image.imrotate(x, *self._settings)


class RandomRotation(Block):
    """Rotate by an angle between the two `angle_limits`, with probability `rotate_with_proba`."""

    def __init__(
        self,
        angle_limits: Any,
        zoom_in: bool = False,
        zoom_out: bool = False,
        rotate_with_proba: float = 1.0,
    ) -> None:
        super().__init__()
        lower, upper = angle_limits
        if not lower < upper:
            raise ArgumentError(f"angle_limits must be in rising order, unlike {angle_limits}.")
        self._settings = angle_limits, zoom_in, zoom_out
        self._chance = _probability("rotate_with_proba", rotate_with_proba)

    def forward(self, x: Any) -> Any:
        return image.random_rotate(x, *self._settings) if np.random.random() < self._chance else x


class RandomApply(Sequential):
    """Applies `transforms`, one block or a list, with probability `p`."""

    def __init__(self, transforms: Any, p: float = 0.5) -> None:
        super().__init__()
        is_several = isinstance(transforms, list | tuple)
        self.transforms = Compose(transforms) if is_several else transforms
        self.p = _probability("p", p)

    def forward(self, x: Any) -> Any:
        return self.transforms(x) if random.random() < self.p else x


def _probability(name: str, value: float) -> float:
    if not 0 <= value <= 1:
        raise ArgumentError(f"{name} must be between 0 and 1, not {value}.")
    return value


class _Random(HybridBlock):
    """One of the operators in `nd.image`, which follow `nbnet.random.seed`."""

    def __init__(self, operator: str, *settings: float) -> None:
        super().__init__()
        self._operator, self._settings = operator, settings

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return getattr(F.image, self._operator)(x, *self._settings)


class RandomFlipLeftRight(_Random):
    """Mirrors half of the images."""

    def __init__(self) -> None:
        super().__init__("random_flip_left_right")


class RandomFlipTopBottom(_Random):
    """Turns half of the images upside down."""

    def __init__(self) -> None:
        super().__init__("random_flip_top_bottom")


# ---- Colour


def _around_one(most: float) -> tuple[float, float]:
    return max(1 - most, 0), 1 + most


class RandomBrightness(_Random):
    """Multiplies by a random factor that is within `brightness` of 1."""

    def __init__(self, brightness: float) -> None:
        super().__init__("random_brightness", *_around_one(brightness))


class RandomContrast(_Random):
    """Scales the contrast by a random factor that is within `contrast` of 1."""

    def __init__(self, contrast: float) -> None:
        super().__init__("random_contrast", *_around_one(contrast))


class RandomSaturation(_Random):
    """Scales the saturation by a random factor that is within `saturation` of 1."""

    def __init__(self, saturation: float) -> None:
        super().__init__("random_saturation", *_around_one(saturation))


class RandomHue(_Random):
    """Turns the hues by up to the fraction `hue` of the colour wheel, either way."""

    def __init__(self, hue: float) -> None:
        super().__init__("random_hue", *_around_one(hue))


class RandomColorJitter(_Random):
    """The four random changes of colour, in a random order."""

    def __init__(
        self, brightness: float = 0, contrast: float = 0, saturation: float = 0, hue: float = 0
    ) -> None:
        super().__init__("random_color_jitter", brightness, contrast, saturation, hue)


class RandomLighting(_Random):
    """Shifts the colours along ImageNet's principal components, by normal noise of size `alpha`."""

    def __init__(self, alpha: float) -> None:
        super().__init__("random_lighting", alpha)
