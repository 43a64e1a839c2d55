"""The iterator over RecordIO files of images whose labels are boxes."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._core import ArgumentError, ShapeError
from .._core.formats import decode_image, objects_in, reading
from .._core.operators import saturated, with_hsl
from ._augmentation import Preparation, between, within
from ._images import ImageRecordIter

_LIMITS = ("scales", "aspect_ratios", "overlaps", "sample_coverages", "object_coverages")


@dataclass
class BoxAugmentation(Preparation):
    """The options of ImageDetRecordIter. The limits of crops have a number for each sampler."""

    fill_value: int = 127
    max_random_hue: int = 0
    random_hue_prob: float = 0
    max_random_saturation: int = 0
    random_saturation_prob: float = 0
    max_random_illumination: int = 0
    random_illumination_prob: float = 0
    max_random_contrast: float = 0
    random_contrast_prob: float = 0
    rand_mirror_prob: float = 0
    rand_pad_prob: float = 0
    max_pad_scale: float = 1
    rand_crop_prob: float = 0
    num_crop_sampler: int = 1
    max_crop_trials: Any = 25
    min_crop_scales: Any = 0
    max_crop_scales: Any = 1
    min_crop_aspect_ratios: Any = 1
    max_crop_aspect_ratios: Any = 1
    min_crop_overlaps: Any = 0
    max_crop_overlaps: Any = 1
    min_crop_sample_coverages: Any = 0
    max_crop_sample_coverages: Any = 1
    min_crop_object_coverages: Any = 0
    max_crop_object_coverages: Any = 1
    crop_emit_mode: str = "center"  # which objects a crop keeps; or "overlap"
    emit_overlap_thresh: float = 0.3
    resize_mode: str = "force"  # or "fit" or "shrink", which keep the proportions

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.resize_mode not in ("force", "fit", "shrink"):
            raise ArgumentError("resize_mode must be 'force', 'fit' or 'shrink'.")
        if self.crop_emit_mode not in ("center", "overlap"):
            raise ArgumentError("crop_emit_mode must be 'center' or 'overlap'.")
        names = [f"{end}_crop_{name}" for name in _LIMITS for end in ("min", "max")]
        for name in (*names, "max_crop_trials"):
            if np.size(getattr(self, name)) not in (1, self.num_crop_sampler):
                raise ArgumentError(f"{name} needs a number for each of num_crop_sampler.")
            setattr(self, name, np.broadcast_to(getattr(self, name), self.num_crop_sampler))

    def apply(self, image: np.ndarray, boxes: np.ndarray, size: Any, rng: Any) -> tuple[Any, Any]:
        """The image, no larger than `size`, and the rows of its objects."""
        image, boxes = self._recoloured(self.with_shorter_side(image, rng), rng), boxes.copy()
        if rng.random() < self.rand_mirror_prob:
            image, boxes[:, [1, 3]] = image[:, ::-1], 1 - boxes[:, [3, 1]]
        if rng.random() < self.rand_pad_prob:
            side = between((1, self.max_pad_scale), rng)
            corner = (1 - side) * rng.random(2)
            image, boxes = self._through(image, boxes, np.concatenate([corner, corner + side]))
        if rng.random() < self.rand_crop_prob:
            image, boxes = self._cropped(image, boxes, rng)
        old = np.array(image.shape[1::-1])
        ratio = min(*(size / old), 1 if self.resize_mode == "shrink" else math.inf)
        width, height = size if self.resize_mode == "force" else (old * ratio + 1e-6).astype(int)
        return self.resized(image, int(width), int(height), rng), boxes

    def _recoloured(self, image: np.ndarray, rng: Any) -> np.ndarray:
        hue, saturation, light, contrast = (
            within(getattr(self, f"max_random_{name}"), rng)
            * (rng.random() < getattr(self, f"random_{name}_prob"))
            for name in ("hue", "saturation", "illumination", "contrast")
        )
        if (hue or saturation or light) and image.shape[2] == 3:
            shifted = with_hsl(image, hue / 180, saturation, light)
            image = saturated(shifted + 0.5, image.dtype)
        return saturated(image * (1 + contrast), image.dtype) if contrast else image

    def _cropped(self, image: np.ndarray, boxes: np.ndarray, rng: Any) -> tuple[Any, Any]:
        for sampler in rng.permutation(self.num_crop_sampler):
            scales, ratios, *limits = (
                (
                    getattr(self, f"min_crop_{name}")[sampler],
                    getattr(self, f"max_crop_{name}")[sampler],
                )
                for name in _LIMITS
            )
            for _ in range(self.max_crop_trials[sampler]):
                ratio = between(ratios, rng) * image.shape[0] / image.shape[1]
                sides = (between(scales, rng) * ratio ** np.array([0.5, -0.5])).clip(1e-3, 1)
                corner = (1 - sides) * rng.random(2)
                window = np.concatenate([corner, corner + sides])
                if (kept := self._kept(boxes[:, 1:5], window, limits)).any():
                    return self._through(image, boxes[kept], window)
        return image, boxes

    def _kept(self, boxes: np.ndarray, window: np.ndarray, limits: Any) -> np.ndarray:
        """Which objects a window keeps: none, unless one of them meets all the limits."""
        low, high = np.maximum(boxes[:, :2], window[:2]), np.minimum(boxes[:, 2:], window[2:])
        shared = (high - low).clip(min=0).prod(1)
        own, area = (boxes[:, 2:] - boxes[:, :2]).prod(1), (window[2:] - window[:2]).prod()
        covered = shared / np.maximum(own, 1e-12)
        measures = shared / (own + area - shared), shared / area, covered
        met = [(a <= x) & (x <= b) for x, (a, b) in zip(measures, limits, strict=True)]
        centres = (boxes[:, :2] + boxes[:, 2:]) / 2
        inside = ((window[:2] <= centres) & (centres <= window[2:])).all(1)
        kept = inside if self.crop_emit_mode == "center" else covered > self.emit_overlap_thresh
        return kept & np.all(met, axis=0).any()

    def _through(self, image: np.ndarray, boxes: np.ndarray, window: np.ndarray) -> tuple[Any, Any]:
        """What shows through a window, given in fractions, which may reach beyond the image."""
        size = np.tile(image.shape[1::-1], 2)
        low, high = np.floor(window * size)[:2].astype(int), np.ceil(window * size)[2:].astype(int)
        border = max(0, *-low, *(high - size[:2]))
        image = np.pad(image, [(border, border)] * 2 + [(0, 0)], constant_values=self.fill_value)
        boxes[:, 1:5] = ((boxes[:, 1:5] * size - np.tile(low, 2)) / np.tile(high - low, 2)).clip(
            0, 1
        )
        (left, top), (right, bottom) = low + border, high + border
        return image[top:bottom, left:right], boxes


class ImageDetRecordIter(ImageRecordIter):
    """As `ImageRecordIter`, for labels as `image.ImageDetIter` describes them.

    Each label of a batch is: the image's channels, height and width, the length of its stored
    label, that label, and then `label_pad_value` up to `label_pad_width`, or the longest label.
    """

    _Options = BoxAugmentation

    def __init__(
        self,
        *,
        label_width: int = -1,
        label_pad_width: int = 0,
        label_pad_value: float = -1,
        **kwargs: Any,
    ) -> None:
        self._room, self._filler = label_pad_width, label_pad_value
        super().__init__(label_width=label_width, **kwargs)

    def _label_size(self) -> int:
        with reading(self._path) as file:
            lengths = {len(self._read(file, sample)[1]) for sample in range(len(self._offsets))}
        if self._label_width > 0 and lengths != {self._label_width}:
            raise ShapeError(f"label_width is {self._label_width}, but labels have {lengths}.")
        if 0 < self._room < max(lengths):
            raise ShapeError(f"label_pad_width must be at least {max(lengths)} for {self._path}.")
        self._room = max(self._room, *lengths)
        return 4 + self._room

    def _augmented(
        self, source: str, label: np.ndarray, payload: bytes, rng: Any
    ) -> tuple[Any, Any]:
        image, boxes = (
            decode_image(payload, source, self._shape[0]),
            objects_in(label, source),
        )
        image, boxes = self._options.apply(image, boxes, np.array(self._shape[:0:-1]), rng)
        image, stored = image.transpose(2, 0, 1), [*label[: int(label[0])], *boxes.ravel()]
        filling = [self._filler] * (self._room - len(stored))
        return image, np.array([*image.shape, len(stored), *stored, *filling])

    def _finished(self, image: np.ndarray, rng: Any) -> np.ndarray:
        _, height, width = image.shape
        mean = None if self._mean_image is None else self._mean_image[:, :height, :width]
        if self._dtype.kind == "f":
            image = self._options.scaled(self._options.centred(image, mean))
        return np.pad(image, [(0, 0), (0, self._shape[1] - height), (0, self._shape[2] - width)])
