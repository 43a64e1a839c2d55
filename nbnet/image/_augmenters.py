"""Augmenters: callables that take an image and give a changed one."""

import json
import math
import random
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from .._core import ArgumentError, ShapeError, as_dtype
from .._core.operators import COLOUR_AXES, COLOUR_VARIANCES, CUBIC
from ..ndarray import NDArray
from . import _functions as functions
from ._functions import Size, apply, like

IMAGENET_MEAN, IMAGENET_STD = (123.68, 116.28, 103.53), (58.395, 57.12, 57.375)
_TO_YIQ = np.array([[0.299, 0.587, 0.114], [0.596, -0.274, -0.321], [0.211, -0.523, 0.311]])
_FROM_YIQ = np.array([[1, 0.956, 0.621], [1, -0.272, -0.647], [1, -1.107, 1.705]])


class Described:
    """Keeps its keywords as attributes, and can describe itself by them."""

    def __init__(self, **kwargs: Any) -> None:
        vars(self).update(kwargs)
        self._kwargs = {
            name: np.asarray(value).tolist() if isinstance(value, NDArray | np.ndarray) else value
            for name, value in kwargs.items()
        }

    def __getattr__(self, name: str) -> Any:
        """Tells type checkers that there are attributes which they cannot see."""
        raise AttributeError(f"{type(self).__name__} has no attribute `{name}`.")

    def dumps(self) -> Any:
        """Its class's name and its settings, as JSON."""
        return json.dumps([type(self).__name__.lower(), self._kwargs])


class Augmenter(Described):
    """The base of augmenters. A subclass writes `__call__(src)`."""

    def __call__(self, src: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} needs a __call__ method.")


class SequentialAug(Augmenter):
    """Applies the augmenters `ts` in order."""

    def __init__(self, ts: Iterable[Any]) -> None:
        super().__init__()
        self.ts = list(ts)

    def dumps(self) -> Any:
        return [type(self).__name__.lower(), [each.dumps() for each in self.ts]]

    def __call__(self, src: Any) -> Any:
        for each in self.ts:
            src = each(src)
        return src


class RandomOrderAug(SequentialAug):
    """Applies the augmenters `ts` in a random order."""

    def __call__(self, src: Any) -> Any:
        random.shuffle(self.ts)
        return super().__call__(src)


class ResizeAug(Augmenter):
    """`resize_short`."""

    def __init__(self, size: int, interp: int = CUBIC) -> None:
        super().__init__(size=size, interp=interp)

    def __call__(self, src: Any) -> Any:
        return functions.resize_short(src, self.size, self.interp)


class _ToSize(Augmenter):
    def __init__(self, size: Size, interp: int = CUBIC) -> None:
        super().__init__(size=size, interp=interp)


class ForceResizeAug(_ToSize):
    """Resizes to `(width, height)`, whatever the proportions."""

    def __call__(self, src: Any) -> Any:
        return functions.imresize(src, self.size[0], self.size[1], self.interp)


class RandomCropAug(_ToSize):
    """`random_crop`."""

    def __call__(self, src: Any) -> Any:
        return functions.random_crop(src, self.size, self.interp)[0]


class CenterCropAug(_ToSize):
    """`center_crop`."""

    def __call__(self, src: Any) -> Any:
        return functions.center_crop(src, self.size, self.interp)[0]


class RandomSizedCropAug(Augmenter):
    """`random_size_crop`."""

    def __init__(
        self, size: Size, area: Any, ratio: Any, interp: int = CUBIC, *, min_area: Any = None
    ) -> None:
        area = area if min_area is None else min_area
        super().__init__(size=size, area=area, ratio=ratio, interp=interp)

    def __call__(self, src: Any) -> Any:
        return functions.random_size_crop(src, self.size, self.area, self.ratio, self.interp)[0]


def _factor(most: float) -> dict[str, float]:
    return dict.fromkeys(("min_factor", "max_factor"), 1 + random.uniform(-most, most))


def _as_floats(src: Any) -> Any:
    """Integer pixels would wrap around, or lose their fractions."""
    return src if as_dtype(src.dtype).kind == "f" else src.astype("float32")


def _in_colour(src: Any) -> Any:
    if src.shape[-1] != 3:
        raise ShapeError(f"Changing colours needs (height, width, 3), not shape {src.shape}.")
    return _as_floats(src)


def _mixed(src: Any, matrix: np.ndarray) -> Any:
    """Each pixel multiplied by `matrix`."""
    src = _in_colour(src)
    return like(src, src.asnumpy() @ matrix.T.astype(np.float32))


class BrightnessJitterAug(Augmenter):
    """Multiplies by a random factor within `brightness` of 1."""

    def __init__(self, brightness: float) -> None:
        super().__init__(brightness=brightness)

    def __call__(self, src: Any) -> Any:
        return apply("_image_random_brightness", src, **_factor(self.brightness))


class ContrastJitterAug(Augmenter):
    """Multiplies the distance from the mean grey by a random factor within `contrast` of 1."""

    def __init__(self, contrast: float) -> None:
        super().__init__(contrast=contrast)

    def __call__(self, src: Any) -> Any:
        return apply("_image_random_contrast", src, **_factor(self.contrast))


class SaturationJitterAug(Augmenter):
    """Multiplies each pixel's distance from grey by a random factor within `saturation` of 1."""

    def __init__(self, saturation: float) -> None:
        super().__init__(saturation=saturation)

    def __call__(self, src: Any) -> Any:
        return apply("_image_random_saturation", src, **_factor(self.saturation))


class HueJitterAug(Augmenter):
    """Turns the colours, in YIQ space, by up to `hue` half-turns either way."""

    def __init__(self, hue: float) -> None:
        super().__init__(hue=hue)

    def __call__(self, src: Any) -> Any:
        angle = math.pi * random.uniform(-self.hue, self.hue)
        cos, sin = math.cos(angle), math.sin(angle)
        return _mixed(src, _FROM_YIQ @ [[1, 0, 0], [0, cos, -sin], [0, sin, cos]] @ _TO_YIQ)


class ColorJitterAug(RandomOrderAug):
    """Jitters brightness, contrast and saturation, in a random order."""

    def __init__(self, brightness: float, contrast: float, saturation: float) -> None:
        kinds = BrightnessJitterAug, ContrastJitterAug, SaturationJitterAug
        amounts = zip(kinds, (brightness, contrast, saturation), strict=True)
        super().__init__(kind(amount) for kind, amount in amounts if amount > 0)


class LightingAug(Augmenter):
    """Shifts the colours by Gaussian amounts along their principal components."""

    def __init__(self, alphastd: float, eigval: Any, eigvec: Any) -> None:
        super().__init__(alphastd=alphastd, eigval=eigval, eigvec=eigvec)

    def __call__(self, src: Any) -> Any:
        src, amounts = _in_colour(src), np.random.normal(0, self.alphastd, 3)
        return src + like(src, (np.asarray(self.eigvec) * amounts) @ np.asarray(self.eigval))


class ColorNormalizeAug(Augmenter):
    """`(src - mean) / std`. Either may be None."""

    def __init__(self, mean: Any, std: Any) -> None:
        super().__init__(mean=mean, std=std)

    def __call__(self, src: Any) -> Any:
        src = _as_floats(src)
        mean, std = (None if each is None else like(src, each) for each in (self.mean, self.std))
        return functions.color_normalize(src, mean, std)


class RandomGrayAug(Augmenter):
    """With probability `p`, makes all three channels the same grey."""

    def __init__(self, p: float) -> None:
        super().__init__(p=p)

    def __call__(self, src: Any) -> Any:
        src = _as_floats(src)  # so that the type does not depend on chance
        return _mixed(src, np.array([[0.21, 0.72, 0.07]] * 3)) if random.random() < self.p else src


class HorizontalFlipAug(Augmenter):
    """With probability `p`, gives the mirror image."""

    def __init__(self, p: float) -> None:
        super().__init__(p=p)

    def __call__(self, src: Any) -> Any:
        return apply("reverse", src, axis=1) if random.random() < self.p else src


class CastAug(Augmenter):
    """Converts to the type `typ`."""

    def __init__(self, typ: Any = "float32") -> None:
        super().__init__(type=typ)
        self.typ = typ

    def __call__(self, src: Any) -> Any:
        return src.astype(self.typ)


def CreateAugmenter(  # noqa: N802
    data_shape: Sequence[int],
    resize: int = 0,
    rand_crop: bool = False,
    rand_resize: bool = False,
    rand_mirror: bool = False,
    mean: Any = None,
    std: Any = None,
    brightness: float = 0,
    contrast: float = 0,
    saturation: float = 0,
    hue: float = 0,
    pca_noise: float = 0,
    rand_gray: float = 0,
    inter_method: int = CUBIC,
) -> list[Augmenter]:
    """The usual list: resize, crop to `data_shape`, mirror, make float32, recolour, normalize.

    `rand_resize` makes the crop of a random size too. True for `mean` or `std` means ImageNet's.
    """
    if rand_resize and not rand_crop:
        raise ArgumentError("rand_resize is a kind of random crop, so it needs rand_crop=True.")
    size = data_shape[2], data_shape[1]
    found: list[Augmenter] = [ResizeAug(resize, inter_method)] if resize > 0 else []
    if rand_resize:
        found.append(RandomSizedCropAug(size, 0.08, (3 / 4, 4 / 3), inter_method))
    else:
        found.append((RandomCropAug if rand_crop else CenterCropAug)(size, inter_method))
    if rand_mirror:
        found.append(HorizontalFlipAug(0.5))
    return found + recolouring(
        mean, std, brightness, contrast, saturation, hue, pca_noise, rand_gray
    )


def recolouring(
    mean: Any,
    std: Any,
    brightness: float,
    contrast: float,
    saturation: float,
    hue: float,
    pca_noise: float,
    rand_gray: float,
) -> list[Augmenter]:
    """The augmenters that come after an image has its size."""
    found: list[Augmenter] = [CastAug()]
    if brightness or contrast or saturation:
        found.append(ColorJitterAug(brightness, contrast, saturation))
    if hue:
        found.append(HueJitterAug(hue))
    if pca_noise > 0:
        found.append(LightingAug(pca_noise, COLOUR_VARIANCES, COLOUR_AXES))
    if rand_gray > 0:
        found.append(RandomGrayAug(rand_gray))
    mean, std = _per_channel(mean, IMAGENET_MEAN), _per_channel(std, IMAGENET_STD)
    if mean is not None or std is not None:
        found.append(ColorNormalizeAug(mean, std))
    return found


def _per_channel(given: Any, usual: tuple[float, ...]) -> np.ndarray | None:
    if given is None or given is False:
        return None
    numbers = np.asarray(usual if given is True else given)
    if numbers.size not in (1, 3):
        raise ArgumentError(f"mean and std have 1 or 3 numbers, not shape {numbers.shape}.")
    return numbers
