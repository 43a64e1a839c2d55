"""Iterators over files of numbers: CSV, LibSVM and MNIST's."""

import math
import os
from typing import Any

import numpy as np

from .. import ndarray as nd
from .._core import FLOAT32, ArgumentError, DType, FormatError, Pattern, Shape, as_dtype, suggestion
from .._core.formats import files_under, path_of, read_csv, read_idx, read_libsvm
from ..context import cpu
from ..ndarray._creation import _spec
from ._base import DataBatch, DataDesc, WholeBatches

# They tune MXNet's reading and logging, and change no result.
_HINTS = ("prefetch_buffer", "ctx", "device_id", "verbose", "silent")


class MXDataIter(WholeBatches):
    """The base of the iterators over files. Each batch has one array of data and one of labels.

    Each epoch has every sample. The last batch is filled from the start, or without `round_batch`
    with zeros, and its `pad` says with how many.
    """

    def __init__(
        self,
        samples: range,
        batch_size: int,
        round_batch: bool,
        data_name: str = "data",
        label_name: str = "softmax_label",
        **others: Any,
    ) -> None:
        super().__init__(batch_size)
        for name in others:
            if name not in _HINTS:
                hint = suggestion(name, self._option_names())
                raise ArgumentError(f"{type(self).__name__} has no option `{name}`.{hint}")
        if batch_size < 1:
            raise ArgumentError(f"batch_size must be positive, not {batch_size}.")
        self._samples, self._round_batch = samples, round_batch
        self._names = data_name, label_name
        self.reset()

    def _option_names(self) -> list[str]:
        return list(type(self).__init__.__code__.co_varnames)

    def _describe(self, data: Shape, label: Shape, dtype: Any, label_dtype: Any = None) -> None:
        """Set `provide_data` and `provide_label`, given one sample's shapes."""
        label = () if label == (1,) else label
        self.provide_data, self.provide_label = (
            [DataDesc(name, (self.batch_size, *shape), np.dtype(each or dtype or FLOAT32).type)]
            for name, shape, each in zip(
                self._names, (data, label), (dtype, label_dtype), strict=True
            )
        )

    def _epoch_order(self) -> np.ndarray:
        return np.array(self._samples, np.int64)

    def _load(self, samples: np.ndarray) -> tuple[Any, Any]:
        """The data and the labels of some samples, as NumPy arrays or as whole batches."""
        raise NotImplementedError

    def reset(self) -> None:
        self._order, self._cursor = self._epoch_order(), 0

    def _fetch(self) -> DataBatch | None:
        samples = self._order[self._cursor : self._cursor + self.batch_size]
        if not len(samples):
            return None
        self._cursor += len(samples)
        pad = self.batch_size - len(samples)
        if self._round_batch and pad:
            samples = np.concatenate([samples, np.resize(self._order, pad)])
        descriptions = self.provide_data + self.provide_label
        data, label = map(_whole_batch, self._load(samples), descriptions)
        return DataBatch([data], [label], pad, samples.astype(np.uint64))

    def getdata(self) -> Any:
        """The current batch's one array of data."""
        return self.current_batch.data[0]

    def getlabel(self) -> Any:
        """The current batch's one array of labels."""
        return self.current_batch.label[0]


def _whole_batch(values: Any, description: DataDesc) -> Any:
    if not isinstance(values, np.ndarray):
        return values
    batch = np.zeros(description.shape, description.dtype)
    batch[: len(values)] = values.reshape(-1, *description.shape[1:])
    return nd.array(batch, cpu(), batch.dtype)


def part_of(count: int, num_parts: int, part_index: int) -> range:
    if not 0 <= part_index < num_parts:
        raise ArgumentError(f"part_index must be from 0 to {num_parts - 1}, not {part_index}.")
    return range(count * part_index // num_parts, count * (part_index + 1) // num_parts)


def sample_shape(name: str, shape: Any) -> Shape:
    sizes = _spec(shape, None).shape
    if not sizes or 0 in sizes:
        raise ArgumentError(f"{name} needs one or more positive sizes, not {shape!r}.")
    return sizes


def _number_type(dtype: Any) -> DType | None:
    if dtype is not None and as_dtype(dtype).kind == "b":
        raise ArgumentError("dtype must be a type of number, not bool.")
    return None if dtype is None else as_dtype(dtype)


def _is_given(path: Any) -> bool:
    return path not in (None, "NULL")


def _files_at(path: Any) -> list[str]:
    """A file, or those in a folder and its folders, but for hidden ones."""
    path = path_of(path)
    if not os.path.isdir(path):
        return [path]
    found = files_under(path)
    if not found:
        raise FormatError(f"The folder {path} holds no files.")
    return found


def _check_counts(samples: int, labels: int, data_path: Any, label_path: Any) -> None:
    if samples != labels:
        raise FormatError(f"{data_path} has {samples:,} samples, but {label_path} has {labels:,}.")


class CSVIter(MXDataIter):
    """Batches from a CSV file, or a folder of them, with one sample of `data_shape` on each line.

    `label_csv` holds the labels in the same way; without it they are 0. The files are read whole.
    """

    def __init__(
        self,
        *,
        data_csv: Any,
        data_shape: Any,
        batch_size: int,
        label_csv: Any = None,
        label_shape: Any = (1,),
        round_batch: bool = True,
        dtype: Any = None,
        **kwargs: Any,
    ) -> None:
        shapes = sample_shape("data_shape", data_shape), sample_shape("label_shape", label_shape)
        dtype = _number_type(dtype)

        def read(path: Any, shape: Shape) -> np.ndarray:
            parts = [read_csv(each, math.prod(shape), dtype) for each in _files_at(path)]
            return np.concatenate(parts)

        self._data = read(data_csv, shapes[0])
        self._labels = np.zeros((len(self._data), *shapes[1]), self._data.dtype)
        if _is_given(label_csv):
            self._labels = read(label_csv, shapes[1])
            _check_counts(len(self._data), len(self._labels), data_csv, label_csv)
        super().__init__(range(len(self._data)), batch_size, round_batch, **kwargs)
        self._describe(*shapes, dtype)

    def _load(self, samples: np.ndarray) -> tuple[Any, Any]:
        return self._data[samples], self._labels[samples]


class _SparseTable:
    """The rows of one or more LibSVM files."""

    def __init__(self, path: Any, name: str, shape: Any, dtype: DType | None) -> None:
        self.shape, self.dtype = sample_shape(name, shape), dtype or FLOAT32
        if len(self.shape) != 1:
            raise ArgumentError(f"{name} is (features,), not {shape!r}.")
        parts = [read_libsvm(each, self.shape[0], dtype) for each in _files_at(path)]
        self.labels, self.values, indices = (
            np.concatenate([p[i] for p in parts]) for i in range(3)
        )
        indptr = np.concatenate([[0], *(np.diff(part.indptr) for part in parts)]).cumsum()
        self.pattern = Pattern((len(self.labels), *self.shape), indices, indptr)

    def batch(self, samples: np.ndarray, size: int) -> Any:
        pattern, chosen = self.pattern.window(samples, range(self.shape[0]))
        indptr = np.pad(np.asarray(pattern.indptr), (0, size - len(samples)), "edge")
        parts = self.values[chosen], pattern.indices, indptr
        return nd.sparse.csr_matrix(parts, (size, *self.shape), cpu(), self.dtype)


class LibSVMIter(MXDataIter):
    """csr batches from a file of `label index:value ...` lines, or a folder of them.

    Indices count from 0. With `label_libsvm`, the labels are that file's rows, as csr too. Of
    `num_parts` shares of the rows it takes number `part_index`. The files are read whole.
    """

    def __init__(
        self,
        *,
        data_libsvm: Any,
        data_shape: Any,
        batch_size: int,
        label_libsvm: Any = None,
        label_shape: Any = (1,),
        num_parts: int = 1,
        part_index: int = 0,
        round_batch: bool = True,
        dtype: Any = None,
        **kwargs: Any,
    ) -> None:
        dtype = _number_type(dtype)
        self._data, self._labels = _SparseTable(data_libsvm, "data_shape", data_shape, dtype), None
        count = len(self._data.labels)
        if _is_given(label_libsvm):
            self._labels = _SparseTable(label_libsvm, "label_shape", label_shape, dtype)
            _check_counts(count, len(self._labels.labels), data_libsvm, label_libsvm)
        if (self._labels is None) != (sample_shape("label_shape", label_shape) == (1,)):
            raise ArgumentError("label_libsvm and a label_shape of more than 1 go together.")
        super().__init__(part_of(count, num_parts, part_index), batch_size, round_batch, **kwargs)
        self._describe(self._data.shape, self._labels.shape if self._labels else (), dtype)

    def _load(self, samples: np.ndarray) -> tuple[Any, Any]:
        data = self._data.batch(samples, self.batch_size)
        if self._labels is None:
            return data, self._data.labels[samples]
        return data, self._labels.batch(samples, self.batch_size)


class MNISTIter(MXDataIter):
    """Batches from the idx files of MNIST or a relative, with pixels divided by 256.

    Images are `(1, height, width)`, or vectors if `flat`. They are shuffled once, by `seed`. A
    `data_shape` or `input_shape` is only checked.
    """

    def __init__(
        self,
        *,
        image: Any = "./train-images-idx3-ubyte",
        label: Any = "./train-labels-idx1-ubyte",
        batch_size: int = 128,
        shuffle: bool = True,
        flat: bool = False,
        seed: int = 0,
        num_parts: int = 1,
        part_index: int = 0,
        dtype: Any = None,
        data_shape: Any = None,
        input_shape: Any = None,
        **kwargs: Any,
    ) -> None:
        self._images, self._labels = read_idx(image, 3), read_idx(label, 1)
        _check_counts(len(self._images), len(self._labels), image, label)
        sides = self._images.shape[1:]
        for given in (data_shape, input_shape):
            if given is not None and math.prod(sample_shape("A shape", given)) != math.prod(sides):
                raise ArgumentError(f"The images in {image} are {sides}, which is not {given}.")
        if (dtype := _number_type(dtype)) is not None and dtype.kind != "f":
            raise ArgumentError(f"MNISTIter's pixels are fractions, which {dtype} cannot hold.")
        self._seed = seed % 2**64 if shuffle else None
        super().__init__(
            part_of(len(self._labels), num_parts, part_index), batch_size, True, **kwargs
        )
        self._describe((math.prod(sides),) if flat else (1, *sides), (), dtype)

    def _epoch_order(self) -> np.ndarray:
        order = super()._epoch_order()
        if self._seed is not None:
            np.random.default_rng(self._seed).shuffle(order)
        return order

    def _load(self, samples: np.ndarray) -> tuple[Any, Any]:
        return self._images[samples] / np.float32(256), self._labels[samples]
