"""Augmenters that move an image's boxes with it.

A label has a row for each object: its class, then left, top, right and bottom as fractions of the
image, then anything else.
"""

import math
import random
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._core import ArgumentError
from .._core.operators import CUBIC
from ._augmenters import Augmenter, Described, ForceResizeAug, ResizeAug, recolouring
from ._functions import Box, apply, copyMakeBorder, fixed_crop, size_of

Labelled = tuple[Any, np.ndarray]


class DetAugmenter(Described):
    """The base of these augmenters. A subclass writes `__call__(src, label)`, and returns both."""

    def __call__(self, src: Any, label: np.ndarray) -> Labelled:
        raise NotImplementedError(f"{type(self).__name__} needs a __call__ method.")


class DetBorrowAug(DetAugmenter):
    """Applies an ordinary augmenter that leaves the boxes where they are."""

    def __init__(self, augmenter: Augmenter) -> None:
        if not isinstance(augmenter, Augmenter):
            raise ArgumentError(f"DetBorrowAug needs an Augmenter, not {augmenter!r:.60}.")
        super().__init__(augmenter=augmenter)

    def dumps(self) -> Any:
        return [type(self).__name__.lower(), self.augmenter.dumps()]

    def __call__(self, src: Any, label: np.ndarray) -> Labelled:
        return self.augmenter(src), label


class DetRandomSelectAug(DetAugmenter):
    """Applies one of `aug_list` at random; with probability `skip_prob`, none."""

    def __init__(self, aug_list: Any, skip_prob: float = 0) -> None:
        choices = list(aug_list) if isinstance(aug_list, list | tuple) else [aug_list]
        if not all(isinstance(each, DetAugmenter) for each in choices):
            raise ArgumentError("DetRandomSelectAug chooses among DetAugmenters.")
        super().__init__(aug_list=choices, skip_prob=skip_prob)

    def dumps(self) -> Any:
        return [type(self).__name__.lower(), [each.dumps() for each in self.aug_list]]

    def __call__(self, src: Any, label: np.ndarray) -> Labelled:
        if not self.aug_list or random.random() < self.skip_prob:
            return src, label
        return random.choice(self.aug_list)(src, label)


class DetHorizontalFlipAug(DetAugmenter):
    """With probability `p`, gives the mirror image."""

    def __init__(self, p: float) -> None:
        super().__init__(p=p)

    def __call__(self, src: Any, label: np.ndarray) -> Labelled:
        if random.random() < self.p:
            src, label = apply("reverse", src, axis=1), mirrored(label)
        return src, label


def mirrored(label: np.ndarray) -> np.ndarray:
    moved = label.copy()
    moved[:, [1, 3]] = 1 - label[:, [3, 1]]
    return moved


def seen_through(label: np.ndarray, window: Box, size: tuple[int, int]) -> np.ndarray:
    """`label` as fractions of a window on an image of `size`, cut off at the window's edges."""
    x, y, width, height = window
    moved = label.copy()
    corners = (label[:, 1:5] * np.tile(size, 2) - (x, y, x, y)) / np.tile((width, height), 2)
    moved[:, 1:5] = corners.clip(0, 1)
    return moved


def areas(label: np.ndarray) -> np.ndarray:
    return (label[:, 3:5] - label[:, 1:3]).clip(min=0).prod(axis=1)


def _range(name: str, bounds: Any) -> tuple[float, float]:
    low, high = bounds if isinstance(bounds, list | tuple) else (bounds, bounds)
    if not 0 <= low <= high or high == 0:
        raise ArgumentError(f"{name} must be a positive number or a range of them, not {bounds}.")
    return low, high


def _random_size(size: tuple[int, int], shares: Any, ratios: Any) -> tuple[int, int]:
    pixels, ratio = random.uniform(*shares) * size[0] * size[1], random.uniform(*ratios)
    return round(math.sqrt(pixels * ratio)), round(math.sqrt(pixels / max(ratio, 1e-9)))


class DetRandomCropAug(DetAugmenter):
    """Cuts out a window that holds more than `min_object_covered` of each object that it touches.

    Its share of the image is within `area_range`, and its width over its height within
    `aspect_ratio_range`. Objects of which it holds no more than `min_eject_coverage` are dropped.
    After `max_attempts` failures the image stays as it is.
    """

    def __init__(
        self,
        min_object_covered: float = 0.1,
        aspect_ratio_range: Any = (0.75, 1.33),
        area_range: Any = (0.05, 1.0),
        min_eject_coverage: float = 0.3,
        max_attempts: int = 50,
    ) -> None:
        super().__init__(
            min_object_covered=min_object_covered,
            aspect_ratio_range=_range("aspect_ratio_range", aspect_ratio_range),
            area_range=_range("area_range", area_range),
            min_eject_coverage=min_eject_coverage,
            max_attempts=max_attempts,
        )

    def __call__(self, src: Any, label: np.ndarray) -> Labelled:
        size = width, height = size_of(src)
        shares = [min(share, 1) for share in self.area_range]
        for _ in range(self.max_attempts):
            w, h = _random_size(size, shares, self.aspect_ratio_range)
            if not (0 < w <= width and 0 < h <= height):
                continue
            window = random.randint(0, width - w), random.randint(0, height - h), w, h
            moved = seen_through(label, window, size)
            held = areas(moved) * w * h / np.maximum(areas(label) * width * height, 1e-9)
            kept = held > self.min_eject_coverage
            if kept.any() and (held[held > 0] > self.min_object_covered).all():
                return fixed_crop(src, *window), moved[kept]
        return src, label


class DetRandomPadAug(DetAugmenter):
    """Puts the image at a random place on a larger one of the colour `pad_val`.

    That has within `area_range` times the area, and a width over height within
    `aspect_ratio_range`. After `max_attempts` failures the image stays as it is.
    """

    def __init__(
        self,
        aspect_ratio_range: Any = (0.75, 1.33),
        area_range: Any = (1.0, 3.0),
        max_attempts: int = 50,
        pad_val: Any = (128, 128, 128),
    ) -> None:
        super().__init__(
            aspect_ratio_range=_range("aspect_ratio_range", aspect_ratio_range),
            area_range=_range("area_range", area_range),
            max_attempts=max_attempts,
            pad_val=pad_val if isinstance(pad_val, list | tuple) else (pad_val,) * 3,
        )

    def __call__(self, src: Any, label: np.ndarray) -> Labelled:
        size = width, height = size_of(src)
        for _ in range(self.max_attempts):
            w, h = _random_size(size, self.area_range, self.aspect_ratio_range)
            if w >= width and h >= height:
                x, y = random.randint(0, w - width), random.randint(0, h - height)
                src = copyMakeBorder(src, y, h - y - height, x, w - x - width, values=self.pad_val)
                return src, seen_through(label, (-x, -y, w, h), size)
        return src, label


def CreateMultiRandCropAugmenter(  # noqa: N802
    min_object_covered: Any = 0.1,
    aspect_ratio_range: Any = (0.75, 1.33),
    area_range: Any = (0.05, 1.0),
    min_eject_coverage: Any = 0.3,
    max_attempts: Any = 50,
    skip_prob: float = 0,
) -> DetRandomSelectAug:
    """A random choice among DetRandomCropAugs. A setting given as a list has a value for each."""
    settings = min_object_covered, aspect_ratio_range, area_range, min_eject_coverage, max_attempts
    columns = [each if isinstance(each, list) else [each] for each in settings]
    count = max(map(len, columns))
    if any(len(column) not in (1, count) for column in columns):
        raise ArgumentError("The settings that are lists must be equally long.")
    rows = zip(*(column * (count // len(column)) for column in columns), strict=True)
    return DetRandomSelectAug([DetRandomCropAug(*row) for row in rows], skip_prob)


def CreateDetAugmenter(  # noqa: N802
    data_shape: Sequence[int],
    resize: int = 0,
    rand_crop: float = 0,
    rand_pad: float = 0,
    rand_gray: float = 0,
    rand_mirror: bool = False,
    mean: Any = None,
    std: Any = None,
    brightness: float = 0,
    contrast: float = 0,
    saturation: float = 0,
    pca_noise: float = 0,
    hue: float = 0,
    inter_method: int = CUBIC,
    min_object_covered: Any = 0.1,
    aspect_ratio_range: Any = (0.75, 1.33),
    area_range: Any = (0.05, 3.0),
    min_eject_coverage: Any = 0.3,
    max_attempts: Any = 50,
    pad_val: Any = (127, 127, 127),
) -> list[DetAugmenter]:
    """The usual list: resize, crop, mirror, pad, stretch to `data_shape`, recolour, normalize.

    `rand_crop`, `rand_pad` and `rand_gray` are probabilities.
    """
    found: list[DetAugmenter] = (
        [DetBorrowAug(ResizeAug(resize, inter_method))] if resize > 0 else []
    )
    if rand_crop > 0:
        crop = min_object_covered, aspect_ratio_range, area_range, min_eject_coverage, max_attempts
        found.append(CreateMultiRandCropAugmenter(*crop, skip_prob=1 - rand_crop))
    if rand_mirror:
        found.append(DetHorizontalFlipAug(0.5))
    if rand_pad > 0:
        pad = DetRandomPadAug(aspect_ratio_range, (1.0, area_range[1]), max_attempts, pad_val)
        found.append(DetRandomSelectAug([pad], 1 - rand_pad))
    stretch = ForceResizeAug((data_shape[2], data_shape[1]), inter_method)
    rest = recolouring(mean, std, brightness, contrast, saturation, hue, pca_noise, rand_gray)
    return found + [DetBorrowAug(each) for each in (stretch, *rest)]
