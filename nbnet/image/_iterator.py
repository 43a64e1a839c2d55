"""ImageIter: batches of images, with augmenters written in Python."""

import os
import random
from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import ndarray as nd
from .._core import ArgumentError, FormatError, ShapeError
from .._core.formats import (
    as_labels,
    path_of,
    read_image_list,
    read_index_of,
    read_record_at,
    reading,
    record_offsets,
    unpack_record,
)
from ..context import cpu
from ..io import DataBatch, DataDesc, DataIter
from ..io._files import part_of
from ..util import is_np_array
from ._augmenters import CreateAugmenter
from ._functions import apply, decoded

Sample = tuple[np.ndarray, np.ndarray]  # an image as it goes into a batch, and its label


class ImageIter(DataIter):
    """Batches of `data_shape`, which is `(channels, height, width)`, from one of these:

    - `path_imgrec`, a RecordIO file, perhaps with its index `path_imgidx`;
    - `path_imglist`, a `.lst` file, of images under `path_root`. With records it replaces their
      labels;
    - `imglist`, a list of `[label, file name]`.

    Without `aug_list`, other keywords go to `CreateAugmenter`. `last_batch_handle` is `pad` to
    fill the last batch from the start, `discard`, or `roll_over` to keep it for the next epoch.
    Of `num_parts` shares of the images it takes number `part_index`. All have as many batches.
    """

    def __init__(
        self,
        batch_size: int,
        data_shape: Sequence[int],
        label_width: int = 1,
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
        label_name: str = "softmax_label",
        dtype: Any = "float32",
        last_batch_handle: str = "pad",
        **kwargs: Any,
    ) -> None:
        super().__init__(batch_size)
        if last_batch_handle not in ("pad", "discard", "roll_over"):
            raise ArgumentError("last_batch_handle must be 'pad', 'discard' or 'roll_over'.")
        if batch_size < 1 or not 0 <= part_index < num_parts:
            raise ArgumentError("batch_size must be positive, and part_index below num_parts.")
        if aug_list is not None and kwargs:
            raise ArgumentError(f"With an aug_list, {', '.join(kwargs)} would have no effect.")
        self.check_data_shape(data_shape)
        self.data_shape, self.label_width, self.dtype = tuple(data_shape), label_width, dtype
        self.path_root, self.shuffle, self.last_batch_handle = path_root, shuffle, last_batch_handle
        self.auglist: Any = CreateAugmenter(data_shape, **kwargs) if aug_list is None else aug_list
        self._records = path_imgrec and path_of(path_imgrec)
        self.imglist = _image_list(path_imglist, imglist)
        keys = self._find_keys(path_imgidx)
        self.seq = [keys[each] for each in part_of(len(keys), num_parts, part_index)]
        longest = -(-len(keys) // num_parts)
        if len(self.seq) < longest and (last_batch_handle != "pad" or not self.seq):
            self.seq += self.seq[:1] or keys[:1]  # or this rank would take fewer steps
        self._is_a_batch_short = len(self.seq) < longest and len(self.seq) % batch_size == 0
        self.num_image = len(self.seq)
        self._source = "The image"
        self._label_shape: tuple[int, ...] = (label_width,) * (label_width > 1)
        self.provide_data = [DataDesc(data_name, (batch_size, *data_shape))]
        self.provide_label = [DataDesc(label_name, (batch_size, *self._label_shape))]
        self.hard_reset()

    def _find_keys(self, path_imgidx: Any) -> list[Any]:
        if self._records and path_imgidx:
            index = read_index_of(self._records, path_imgidx, int)
            self._offsets = dict(index)
            if len(self._offsets) < len(index):
                raise FormatError(
                    f"{path_imgidx} has a key twice. Leave out path_imgidx to read every record."
                )
        elif self._records:
            with reading(self._records) as file:
                self._offsets = dict(enumerate(record_offsets(file, self._records)))
        elif self.imglist is None:
            raise ArgumentError(
                f"{type(self).__name__} needs path_imgrec, path_imglist or imglist."
            )
        if not self._records or (path_imgidx and self.imglist):
            return list(self.imglist or ())
        return list(self._offsets)

    def reset(self) -> None:
        """Start the next epoch."""
        if self.shuffle:
            random.shuffle(self.seq)
        self.cur, self._owes_a_batch = 0, self._is_a_batch_short

    def hard_reset(self) -> None:
        """As `reset`, and forget any images that were rolled over."""
        self._left_over: list[Sample] = []
        self.reset()

    def next_sample(self) -> tuple[Any, bytes]:
        """The next label and the bytes of its image. It raises StopIteration at the end."""
        if self.cur >= len(self.seq):
            raise StopIteration
        key = self.seq[self.cur]
        self.cur += 1
        if not self._records:
            assert self.imglist is not None
            label, self._source = self.imglist[key]
            return label, self.read_image(self._source)
        self._source = f"Record {key} of {self._records}"
        if key not in self._offsets:
            raise FormatError(f"{self._source} is in the list of images, but not in the index.")
        with reading(self._records) as file:
            record = read_record_at(file, self._records, self._offsets[key])
        (_, label, number, _), payload = unpack_record(record, self._source)
        if self.imglist is not None:
            if number not in self.imglist:
                raise FormatError(f"{self._source} has the id {number}, which the list lacks.")
            label = self.imglist[number][0]
        return label, payload

    def next(self) -> DataBatch:
        samples, self._left_over = self._fill(self._left_over), []
        pad = self.batch_size - len(samples)
        is_owed = bool(samples) or self._owes_a_batch
        if pad and not (self.last_batch_handle == "pad" and is_owed):
            self._left_over = samples if self.last_batch_handle == "roll_over" else []
            raise StopIteration
        while len(samples) < self.batch_size:
            self.cur, self._owes_a_batch = 0, False
            samples = self._fill(samples)
            self.cur = len(self.seq)
        data, label = (
            nd.array(np.stack(each), cpu(), np.float32) for each in zip(*samples, strict=True)
        )
        if is_np_array():
            data, label = data.as_np_ndarray(), label.as_np_ndarray()
        return DataBatch([data], [label], pad)

    def _fill(self, samples: list[Sample]) -> list[Sample]:
        while len(samples) < self.batch_size:
            try:
                label, encoded = self.next_sample()
            except StopIteration:
                break
            image = self.imdecode(encoded)
            self.check_valid_image([image])
            image, label = self._prepared(image, label)
            pixels = self.postprocess_data(image).asnumpy()
            if pixels.shape != self.data_shape:
                raise ShapeError(
                    f"{self._source} comes out of the augmenters as {pixels.shape}, "
                    f"but data_shape is {self.data_shape}."
                )
            samples.append((pixels, label))
        return samples

    def _prepared(self, image: Any, label: Any) -> tuple[Any, np.ndarray]:
        given = as_labels(label)
        with np.errstate(all="ignore"):
            label = given.astype(self.dtype)
        if label.dtype.kind != "f" and (label != given).any():
            raise FormatError(f"{self._source} has the label {given}, which is no {label.dtype}.")
        if label.size not in (1, self.label_width):
            raise ShapeError(
                f"{self._source} has {label.size} labels, but label_width is {self.label_width}."
            )
        label = np.broadcast_to(label.ravel(), self.label_width).reshape(self._label_shape)
        return self.augmentation_transform(image), label

    # ---- Steps that a subclass may replace

    def check_data_shape(self, data_shape: Sequence[int]) -> None:
        if len(data_shape) != 3 or data_shape[0] not in (1, 3) or min(data_shape) < 1:
            raise ArgumentError(
                f"data_shape is (1 or 3 channels, height, width), not {data_shape}."
            )

    def check_valid_image(self, data: Sequence[Any]) -> None:
        if not data[0].size:
            raise FormatError(f"{self._source} has no pixels.")

    def read_image(self, fname: str) -> bytes:
        with reading(os.path.join(self.path_root or "", fname)) as file:
            return file.read()

    def imdecode(self, s: bytes) -> Any:
        return decoded(s, self._source, flag=self.data_shape[0] == 3)

    def augmentation_transform(self, data: Any) -> Any:
        for augmenter in self.auglist:
            data = augmenter(data)
        return data

    def postprocess_data(self, datum: Any) -> Any:
        """The image with its channels first."""
        return apply("transpose", datum, axes=(2, 0, 1))


def _image_list(path: Any, entries: Sequence[Any] | None) -> dict[int, tuple[Any, str]] | None:
    if path:
        if entries:
            raise ArgumentError("Give either imglist or path_imglist, not both.")
        return read_image_list(path)
    if entries is None:
        return None
    if any(not isinstance(each, list | tuple) or len(each) < 2 for each in entries):
        raise ArgumentError("Each entry of imglist is [label, ..., file name].")
    return {
        key: (np.hstack(entry[:-1]), path_of(entry[-1])) for key, entry in enumerate(entries, 1)
    }
