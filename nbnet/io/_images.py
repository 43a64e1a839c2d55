"""Iterators over RecordIO files of images."""

import dataclasses
import os
from typing import Any, ClassVar

import numpy as np

from .. import ndarray as nd
from .._core import FLOAT32, ArgumentError, DType, FormatError, ShapeError, as_dtype, draw_seed
from .._core.formats import (
    decode_image,
    path_of,
    read_image_list,
    read_record_at,
    read_record_index,
    reading,
    record_offsets,
    unpack_record,
)
from .._core.operators import saturated
from ._augmentation import Augmentation
from ._files import MXDataIter, part_of, sample_shape


class ImageRecordIter(MXDataIter):
    """Augmented batches of `data_shape`, `(channels, height, width)`, from a RecordIO file.

    Args:
        path_imgidx: the file's index, which spares a pass through it.
        path_imglist: a `.lst` file whose labels replace those of the records.
        shuffle: a new order for each epoch, by `seed`. So does a `shuffle_chunk_size`.
        seed_aug: makes each epoch's augmentation the same. Otherwise it follows `random.seed`.
        mean_img: a file with an image to subtract. If it is not there, it is computed and saved.
        dtype: integers cannot be scaled, and unsigned ones keep their mean too.
        preprocess_threads: how many images are decoded at once.

    docs/files.md lists the keywords for augmentation, such as `resize`, `rand_crop`, `rand_mirror`
    and `mean_r`. Of `num_parts` shares of the records it takes number `part_index`.
    """

    _Options: ClassVar[Any] = Augmentation
    _usual_type: ClassVar[DType] = FLOAT32

    def __init__(
        self,
        *,
        path_imgrec: Any,
        data_shape: Any,
        batch_size: int,
        path_imgidx: Any = "",
        path_imglist: Any = "",
        label_width: int = 1,
        shuffle: bool = False,
        seed: int = 0,
        shuffle_chunk_size: int = 0,
        shuffle_chunk_seed: int = 0,
        seed_aug: int | None = None,
        num_parts: int = 1,
        part_index: int = 0,
        round_batch: bool = True,
        mean_img: Any = "",
        dtype: Any = None,
        preprocess_threads: int = 4,
        aug_seq: str | None = None,
        **kwargs: Any,
    ) -> None:
        self._shape = sample_shape("data_shape", data_shape)
        if len(self._shape) != 3 or self._shape[0] not in (1, 3, 4):
            raise ArgumentError(f"data_shape is (1, 3 or 4 channels, height, width): {data_shape}.")
        if aug_seq not in (None, "aug_default", "det_aug_default"):
            raise ArgumentError(f"There is only the default aug_seq, not {aug_seq!r}.")
        names = [field.name for field in dataclasses.fields(self._Options)]
        self._options = self._Options(
            **{name: kwargs.pop(name) for name in names if name in kwargs}
        )
        self._dtype = self._usual_type if dtype is None else as_dtype(dtype)
        self._refuse_unused(mean_img)
        self._path, self._label_width = path_of(path_imgrec), label_width
        self._threads = max(min(preprocess_threads, os.cpu_count() or 1), 1)
        self._list = read_image_list(path_imglist) if path_imglist else None
        with reading(self._path) as file:
            index = read_record_index(path_imgidx, int) if path_imgidx else []
            self._offsets = sorted(
                [offset for _, offset in index] or record_offsets(file, self._path)
            )
        if not self._offsets:
            raise FormatError(f"{self._path} holds no records.")
        self._shuffler = None
        if shuffle or shuffle_chunk_size:
            self._shuffler = np.random.default_rng([seed % 2**64, shuffle_chunk_seed % 2**64])
        self._seed_aug = seed_aug
        part = part_of(len(self._offsets), num_parts, part_index)
        super().__init__(part, batch_size, round_batch, **kwargs)
        self._describe(self._shape, (self._label_size(),), self._dtype, FLOAT32)
        self._mean_image = self._find_mean_image(mean_img) if mean_img else None

    def _refuse_unused(self, mean_img: Any) -> None:
        unused = self._options.unused_for(self._dtype)
        if mean_img and not self._options.centres(self._dtype):
            unused.append("mean_img")
        if unused:
            names = ", ".join(unused)
            raise ArgumentError(f"Images of {self._dtype} have no room for {names}. Use float32.")
        if mean_img and any(getattr(self._options, f"mean_{each}") for each in "rgba"):
            raise ArgumentError("Give either mean_img or mean_r and its like, not both.")

    def _option_names(self) -> list[str]:
        own = ImageRecordIter.__init__.__code__.co_varnames
        return [*own, *(field.name for field in dataclasses.fields(self._Options))]

    def _label_size(self) -> int:
        if self._label_width < 1:
            raise ArgumentError(f"label_width must be positive, not {self._label_width}.")
        return self._label_width

    def _epoch_order(self) -> np.ndarray:
        self._epoch_seed = draw_seed() if self._seed_aug is None else self._seed_aug % 2**64
        order = super()._epoch_order()
        return order if self._shuffler is None else self._shuffler.permutation(order)

    def _read(self, file: Any, sample: int) -> tuple[str, np.ndarray, bytes]:
        """How to name a record in a message, its labels, and its image file."""
        source = f"Record {sample} of {self._path}"
        record = read_record_at(file, self._path, self._offsets[sample])
        (_, label, key, _), payload = unpack_record(record, source)
        if self._list is not None:
            if key not in self._list:
                raise FormatError(f"{source} has the id {key}, which path_imglist lacks.")
            label = self._list[key][0]
        return source, np.atleast_1d(np.asarray(label, np.float32)), payload

    def _generator(self, sample: int) -> Any:
        return np.random.default_rng([self._epoch_seed, sample])

    def _augmented(
        self, source: str, label: np.ndarray, payload: bytes, rng: Any
    ) -> tuple[Any, Any]:
        """The uint8 image with its channels first, and its label."""
        if label.size != self._label_width:
            width = self._label_width
            raise ShapeError(f"{source} has {label.size} labels, but label_width is {width}.")
        channels, height, width = self._shape
        image = self._options.pixels(decode_image(payload, source, channels), width, height, rng)
        return image.transpose(2, 0, 1), label

    def _finished(self, image: np.ndarray, rng: Any) -> np.ndarray:
        if self._dtype.kind == "f":
            image = self._options.normalized(image, self._mean_image, rng)
        elif self._options.centres(self._dtype):
            image = saturated(np.rint(self._options.centred(image, self._mean_image)), self._dtype)
        return self._options.mirrored(image, rng)

    def _load(self, samples: np.ndarray) -> tuple[Any, Any]:
        from concurrent.futures import ThreadPoolExecutor

        def prepare(sample: int, record: Any) -> tuple[Any, Any]:
            rng = self._generator(sample)
            image, label = self._augmented(record[0], record[1], record[2], rng)
            return self._finished(image, rng), label

        with reading(self._path) as file:
            found = [self._read(file, sample) for sample in samples]
        with ThreadPoolExecutor(self._threads) as pool:
            data, labels = zip(*pool.map(prepare, samples, found), strict=True)
        return np.stack(data), np.stack(labels)

    def _find_mean_image(self, path: Any) -> np.ndarray:
        if not os.path.exists(path):
            total = np.zeros(self._shape)
            with reading(self._path) as file:
                for sample in range(len(self._offsets)):  # of all parts, since they share the file
                    image, _ = self._augmented(*self._read(file, sample), self._generator(sample))
                    total[:, : image.shape[1], : image.shape[2]] += image
            nd.save(path, {"mean_img": nd.array(total / len(self._offsets))})
        loaded = nd.load(path)
        shapes = [x.shape for x in (loaded.values() if isinstance(loaded, dict) else loaded)]
        if shapes != [self._shape]:
            raise ShapeError(f"{path} holds {shapes}, not one mean image of shape {self._shape}.")
        return next(iter(loaded.values() if isinstance(loaded, dict) else loaded)).asnumpy()


class ImageRecordUInt8Iter(ImageRecordIter):
    """`ImageRecordIter` with `dtype="uint8"`."""

    _usual_type = as_dtype("uint8")


class ImageRecordInt8Iter(ImageRecordIter):
    """`ImageRecordIter` with `dtype="int8"`: the pixels less their mean."""

    _usual_type = as_dtype("int8")
