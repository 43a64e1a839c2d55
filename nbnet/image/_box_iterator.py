"""ImageDetIter: batches of images whose labels are boxes."""

import random
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from .._core import ArgumentError, FormatError
from .._core.formats import objects_in
from ..io import DataDesc
from ._augmenters import IMAGENET_MEAN, IMAGENET_STD, ForceResizeAug, _per_channel
from ._box_augmenters import CreateDetAugmenter, Labelled, areas
from ._iterator import ImageIter


class ImageDetIter(ImageIter):
    """As `ImageIter`, with DetAugmenters. A batch's labels are `(batch, objects, fields)`.

    A stored label is: the length of its header, the count of fields for each object, the rest of
    the header, and then the objects. An object is its class, and its left, top, right and bottom
    as fractions of the image. Rows of -1 fill up images that have fewer objects.
    """

    def __init__(
        self,
        batch_size: int,
        data_shape: Sequence[int],
        path_imgrec: Any = None,
        path_imglist: Any = None,
        path_root: Any = None,
        path_imgidx: Any = None,
        shuffle: bool = False,
        part_index: int = 0,
        num_parts: int = 1,
        aug_list: Sequence[Any] | None = None,
        imglist: Sequence[Any] | None = None,
        data_name: str = "data",
        label_name: str = "label",
        last_batch_handle: str = "pad",
        **kwargs: Any,
    ) -> None:
        if aug_list is None:
            aug_list, kwargs = CreateDetAugmenter(data_shape, **kwargs), {}
        sources = path_imgrec, path_imglist, path_root, path_imgidx
        order = shuffle, part_index, num_parts
        kwargs |= {"data_name": data_name, "label_name": label_name}
        kwargs |= {"last_batch_handle": last_batch_handle, "imglist": imglist}
        super().__init__(batch_size, data_shape, 1, *sources, *order, aug_list, **kwargs)
        shapes = [self._parse_label(label).shape for label, _ in self._epoch()]
        if len({fields for _, fields in shapes}) > 1:
            raise FormatError("The objects of all images must have the same number of fields.")
        self.label_shape = max(shapes, default=(0, 5))
        self.reshape(label_shape=self.label_shape)
        self.reset()

    def _epoch(self) -> Iterator[tuple[Any, bytes]]:
        self.reset()
        while self.cur < len(self.seq):
            yield self.next_sample()

    def _parse_label(self, label: Any) -> np.ndarray:
        objects = objects_in(np.asarray(label, np.float32).ravel(), self._source)
        is_box = (objects[:, 3:5] >= objects[:, 1:3]).all(1) | (objects[:, 0] < 0)
        if not is_box.all():
            raise FormatError(
                f"{self._source} has the box {objects[~is_box][0, 1:5].tolist()}, which ends "
                "before it starts. A box is left, top, right and bottom."
            )
        return objects[areas(objects) > 0]

    def _prepared(self, image: Any, label: Any) -> Labelled:
        image, objects = self.augmentation_transform(image, self._parse_label(label))
        padded = np.full(self.label_shape, -1, np.float32)
        padded[: len(objects)] = objects
        return image, padded

    def augmentation_transform(self, data: Any, label: np.ndarray) -> Labelled:  # type: ignore[override]
        for augmenter in self.auglist:
            data, label = augmenter(data, label)
        return data, label

    def check_label_shape(self, label_shape: Sequence[int]) -> None:
        objects, fields = self.label_shape
        if len(label_shape) != 2 or label_shape[0] < objects or label_shape[1] != fields:
            raise ArgumentError(f"Labels need ({objects} or more, {fields}), not {label_shape}.")

    def reshape(self, data_shape: Any = None, label_shape: Any = None) -> None:
        """Give images or labels another shape from now on."""
        if data_shape is not None:
            self.check_data_shape(data_shape)
            self.data_shape = tuple(data_shape)
            self.provide_data = [
                DataDesc(self.provide_data[0].name, (self.batch_size, *data_shape))
            ]
            for each in self.auglist:
                if isinstance(inner := getattr(each, "augmenter", None), ForceResizeAug):
                    vars(inner)["size"] = inner._kwargs["size"] = data_shape[2], data_shape[1]
        if label_shape is not None:
            self.check_label_shape(label_shape)
            self.label_shape = tuple(label_shape)
            name = self.provide_label[0].name
            self.provide_label = [DataDesc(name, (self.batch_size, *label_shape))]

    def sync_label_shape(self, it: "ImageDetIter", verbose: bool = False) -> "ImageDetIter":
        """Give this iterator and `it` room for the same number of objects, and return `it`."""
        shape = max(self.label_shape, it.label_shape)
        for each in (self, it):
            each.reshape(label_shape=shape)
        if verbose:
            print(f"Both iterators now have labels of shape {shape}.")
        return it

    def draw_next(
        self,
        color: Any = None,
        thickness: int = 2,
        mean: Any = None,
        std: Any = None,
        clip: bool = True,
        *,
        id2labels: Mapping[int, str] | None = None,
    ) -> Iterator[np.ndarray]:
        """The rest of this epoch's augmented images with their boxes drawn, blue channel first.

        `mean` and `std` undo a normalization. Without a `color`, each box has a random one.
        """
        from PIL import Image, ImageDraw

        mean, std = _per_channel(mean, IMAGENET_MEAN), _per_channel(std, IMAGENET_STD)
        while self.cur < len(self.seq):
            label, encoded = self.next_sample()
            image, objects = self._prepared(self.imdecode(encoded), label)
            pixels = image.asnumpy() * (1 if std is None else std) + (0 if mean is None else mean)
            pixels = np.broadcast_to(pixels.clip(0, 255) if clip else pixels, (*image.shape[:2], 3))
            picture = Image.fromarray(pixels[..., ::-1].astype(np.uint8))
            pen = ImageDraw.Draw(picture)
            for kind, *box in objects[objects[:, 1] >= 0, :5]:
                ink = tuple(color or random.choices(range(256), k=3))
                corners = (np.array(box) * np.tile(picture.size, 2)).tolist()
                pen.rectangle(corners, outline=ink, width=thickness)
                if id2labels and int(kind) in id2labels:
                    pen.text((corners[0] + thickness, corners[1]), id2labels[int(kind)], fill=ink)
            yield np.array(picture)
