"""What ImageRecordIter does to each image. It is all NumPy, so that threads can share the work."""

import math
from dataclasses import dataclass, fields
from typing import Any, ClassVar

import numpy as np

from .._core import ArgumentError, DType
from .._core.operators import (
    AREA,
    CUBIC,
    LANCZOS,
    LINEAR,
    METHODS,
    NEAREST,
    resize,
    saturated,
    with_brightness,
    with_contrast,
    with_hsl,
    with_lighting,
    with_saturation,
)

_CROP_ATTEMPTS = 10


@dataclass
class Preparation:
    """The options that the iterators for classes and for boxes share."""

    _CENTRED_KINDS: ClassVar[str] = "f"
    _NEEDING_FRACTIONS: ClassVar[tuple[str, ...]] = ("std_", "scale")

    resize: int = -1  # the shorter side, before anything else
    inter_method: int = LINEAR  # as in `image.imresize`
    fill_value: int = 255
    mean_r: float = 0
    mean_g: float = 0
    mean_b: float = 0
    mean_a: float = 0
    std_r: float = 1
    std_g: float = 1
    std_b: float = 1
    std_a: float = 1
    scale: float = 1  # multiplies the normalized image

    def __post_init__(self) -> None:
        if self.inter_method not in (*range(LANCZOS + 1), 9, 10):
            raise ArgumentError(f"inter_method must be {METHODS}; 9 chooses by size, 10 at random.")

    def centres(self, dtype: DType) -> bool:
        """Whether images of this type have their mean taken off."""
        return dtype.kind in self._CENTRED_KINDS

    def unused_for(self, dtype: DType) -> list[str]:
        """The options that were set, but that pixels of this type have no room for."""
        starts: tuple[str, ...] = () if dtype.kind == "f" else self._NEEDING_FRACTIONS
        starts += () if self.centres(dtype) else ("mean_",)
        fitting = (field for field in fields(self) if field.name.startswith(starts))
        return [field.name for field in fitting if getattr(self, field.name) != field.default]

    def resized(self, image: np.ndarray, width: int, height: int, rng: Any) -> np.ndarray:
        method = self.inter_method
        if method == 10:
            method = int(rng.integers(NEAREST, LANCZOS + 1))
        elif method == 9:
            change = set(np.sign([height - image.shape[0], width - image.shape[1]]))
            method = CUBIC if change == {1} else AREA if change == {-1} else LINEAR
        return resize(image, max(width, 1), max(height, 1), method)

    def with_shorter_side(self, image: np.ndarray, rng: Any) -> np.ndarray:
        if self.resize <= 0:
            return image
        height, width = (self.resize * side // min(image.shape[:2]) for side in image.shape[:2])
        return self.resized(image, width, height, rng)

    def centred(self, image: np.ndarray, mean_image: np.ndarray | None) -> np.ndarray:
        """Channels-first `image` as float32, without its mean."""
        means = np.float32([self.mean_r, self.mean_g, self.mean_b, self.mean_a])  # type: ignore[arg-type]
        return image - (means[: len(image), None, None] if mean_image is None else mean_image)  # type: ignore[index]

    def scaled(self, image: np.ndarray) -> np.ndarray:
        spreads = [each or 1 for each in (self.std_r, self.std_g, self.std_b, self.std_a)]
        return image * (self.scale / np.array(spreads, np.float32))[: len(image), None, None]


@dataclass
class Augmentation(Preparation):
    """The options of ImageRecordIter, in the order in which they act."""

    _CENTRED_KINDS = "fi"
    _NEEDING_FRACTIONS = ("std_", "scale", "max_random_contrast", "max_random_illumination")

    rotate: int = -1  # degrees, if positive
    max_rotate_angle: int = 0
    max_shear_ratio: float = 0
    min_random_scale: float = 1
    max_random_scale: float = 1
    min_aspect_ratio: float | None = None  # without it, the ratio is within the next of 1
    max_aspect_ratio: float = 0
    min_img_size: float = 0
    max_img_size: float = 1e10
    pad: int = 0
    random_resized_crop: bool = False
    min_random_area: float = 1
    max_random_area: float = 1
    min_crop_size: int = -1
    max_crop_size: int = -1
    rand_crop: bool = False
    brightness: float = 0
    contrast: float = 0
    saturation: float = 0
    random_h: int = 0  # in steps of 2 degrees
    random_s: int = 0
    random_l: int = 0
    pca_noise: float = 0
    max_random_contrast: float = 0
    max_random_illumination: float = 0
    mirror: bool = False
    rand_mirror: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        sized = (self.min_crop_size, self.max_crop_size) != (-1, -1)
        if sized and not 0 < self.min_crop_size <= self.max_crop_size:
            raise ArgumentError("min_crop_size and max_crop_size must both be positive, in order.")
        if self.random_resized_crop and (sized or self._scales() != (1, 1)):
            raise ArgumentError("random_resized_crop takes the place of crop sizes and scales.")

    def _scales(self) -> tuple[float, float]:
        return self.min_random_scale, self.max_random_scale

    def _ratios(self) -> tuple[float, float]:
        if self.min_aspect_ratio is None:
            return 1 - self.max_aspect_ratio, 1 + self.max_aspect_ratio
        return self.min_aspect_ratio, self.max_aspect_ratio

    def pixels(self, image: np.ndarray, width: int, height: int, rng: Any) -> np.ndarray:
        """A uint8 image of the given size."""
        image = self._warped(self.with_shorter_side(image, rng), rng)
        if self.pad > 0:
            image = np.pad(image, [(self.pad,) * 2] * 2 + [(0, 0)], constant_values=self.fill_value)
        return self._recoloured(self._cropped(image, width, height, rng), rng)

    def normalized(self, image: np.ndarray, mean_image: np.ndarray | None, rng: Any) -> np.ndarray:
        contrast = 1 + within(self.max_random_contrast, rng)
        light = within(self.max_random_illumination, rng)
        return self.scaled(self.centred(image, mean_image) * contrast + light)

    def mirrored(self, image: np.ndarray, rng: Any) -> np.ndarray:
        return (
            image[..., ::-1] if self.mirror or (self.rand_mirror and rng.random() < 0.5) else image
        )

    def _warped(self, image: np.ndarray, rng: Any) -> np.ndarray:
        most = self.max_rotate_angle
        angle = math.radians(self.rotate if self.rotate > 0 else rng.integers(-most, most + 1))
        scale, shear = between(self._scales(), rng), within(self.max_shear_ratio, rng)
        ratio = 1 if self.random_resized_crop else between(self._ratios(), rng)
        old = np.array(image.shape[1::-1])
        new = (scale * old).clip(max(self.min_img_size, 1), self.max_img_size)
        if (angle, scale, shear, ratio) == (0, 1, 0, 1) and (new == old).all():
            return image
        import scipy.ndimage  # slow to import

        cos, sin, across = math.cos(angle), math.sin(angle), 2 * scale / (1 + ratio)
        forward = (
            [[1, shear], [0, 1]] @ np.diag([across, across * ratio]) @ [[cos, sin], [-sin, cos]]
        )
        back = np.linalg.inv(forward)
        settings = {
            "matrix": back[::-1, ::-1],  # SciPy counts y before x
            "offset": (old / 2 - back @ new / 2)[::-1],
            "output_shape": tuple(new[::-1].astype(int)),
            "order": {NEAREST: 0, CUBIC: 3, LANCZOS: 3}.get(self.inter_method, 1),
            "mode": "grid-constant",
            "cval": self.fill_value,
        }
        planes = np.moveaxis(image, -1, 0).astype(np.float32)
        warped = np.stack([scipy.ndimage.affine_transform(x, **settings) for x in planes], -1)
        return saturated(np.floor(warped + 0.5), image.dtype)

    def _cropped(self, image: np.ndarray, width: int, height: int, rng: Any) -> np.ndarray:
        if (box := self._random_box(image.shape[1], image.shape[0], rng)) is not None:
            anywhere = self.rand_crop or self.random_resized_crop
            return self.resized(_window(image, *box, anywhere and rng), width, height, rng)
        if image.shape[0] < height:
            image = self.resized(image, height * image.shape[1] // image.shape[0], height, rng)
        if image.shape[1] < width:
            image = self.resized(image, width, width * image.shape[0] // image.shape[1], rng)
        return _window(image, width, height, self.rand_crop and rng)

    def _random_box(self, width: int, height: int, rng: Any) -> tuple[int, int] | None:
        if self.max_crop_size > 0:
            side = rng.integers(self.min_crop_size, self.max_crop_size + 1)
            return (min(side, width, height),) * 2
        areas = self.min_random_area, self.max_random_area
        if self.random_resized_crop and (areas, self._ratios()) != ((1, 1), (1, 1)):
            for _ in range(_CROP_ATTEMPTS):
                pixels, ratio = between(areas, rng) * width * height, between(self._ratios(), rng)
                ratio = max(ratio, 1e-3) ** rng.choice((1, -1))
                box = round(math.sqrt(pixels * ratio)), round(math.sqrt(pixels / ratio))
                if 0 < box[0] <= width and 0 < box[1] <= height:
                    return box
        return None

    def _recoloured(self, image: np.ndarray, rng: Any) -> np.ndarray:
        jitters = [
            (with_brightness, self.brightness),
            (with_contrast, self.contrast),
            (with_saturation, self.saturation),
        ]
        for change, most in (jitters[index] for index in rng.permutation(3)):
            if most > 0:
                image = saturated(change(image, 1 + within(most, rng)), image.dtype)
        shifts = [within(most, rng) for most in (self.random_h / 180, self.random_s, self.random_l)]
        if any(shifts) and image.shape[2] == 3:
            image = saturated(with_hsl(image, *shifts) + 0.5, image.dtype)
        if self.pca_noise > 0:
            lit = with_lighting(image, rng.normal(0, self.pca_noise, 3))
            image = saturated(lit, image.dtype)
        return image


def between(bounds: tuple[float, float], rng: Any) -> float:
    return bounds[0] + (bounds[1] - bounds[0]) * rng.random()


def within(most: float, rng: Any) -> float:
    return between((-most, most), rng)


def _window(image: np.ndarray, width: int, height: int, rng: Any) -> np.ndarray:
    """From a random place given a generator, and otherwise from the middle."""
    spare = image.shape[0] - height, image.shape[1] - width
    y, x = (rng.integers(room + 1) if rng else room // 2 for room in spare)
    return image[y : y + height, x : x + width]
