"""Data sets: samples by index."""

import os
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from ... import ndarray as nd
from ... import recordio
from ..._core import ArgumentError
from ...ndarray import NDArray
from ...ndarray.ndarray import _array_type
from .sampler import FilterSampler, Sampler

__all__ = ["ArrayDataset", "Dataset", "RecordFileDataset", "SimpleDataset"]


class Dataset:
    """A subclass writes `__getitem__(index)` and `__len__`."""

    def __getitem__(self, idx: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define __getitem__.")

    def __len__(self) -> int:
        raise NotImplementedError(f"{type(self).__name__} must define __len__.")

    def __iter__(self) -> Iterator[Any]:
        return (self[index] for index in range(len(self)))

    def _batch(self, indices: Sequence[int]) -> Any:
        """These samples stacked, if that can be done without fetching each; otherwise None."""
        return None

    def transform(self, fn: Callable[..., Any], lazy: bool = True) -> "Dataset":
        """Each sample passed through `fn`, which gets the parts of a tuple as its arguments.

        That happens at each access, or without `lazy` once, now.
        """
        result = _Transformed(self, fn)
        return result if lazy else SimpleDataset(list(result))

    def transform_first(self, fn: Callable[[Any], Any], lazy: bool = True) -> "Dataset":
        """As `transform`, for the first part of each sample only, so that labels are unchanged."""
        return self.transform(_OnFirst(fn), lazy)

    def filter(self, fn: Callable[[Any], Any]) -> "Dataset":
        """The samples for which `fn` is true."""
        return self.sample(FilterSampler(fn, self))

    def shard(self, num_shards: int, index: int) -> "Dataset":
        """One of `num_shards` consecutive parts. The first ones may be one sample longer."""
        if not 0 <= index < num_shards:
            raise ArgumentError(f"There is no shard {index} among {num_shards}.")
        each, left_over = divmod(len(self), num_shards)
        start, stop = (part * each + min(part, left_over) for part in (index, index + 1))
        return _Subset(self, range(start, stop))

    def take(self, count: int | None) -> "Dataset":
        """The first `count` samples, or all if there are fewer."""
        return _Subset(self, range(len(self))[:count])

    def sample(self, sampler: Sampler) -> "Dataset":
        """The samples that one pass of `sampler` visits."""
        if not isinstance(sampler, Sampler):
            raise ArgumentError(f"sample needs a Sampler, not {type(sampler).__name__}.")
        return _Subset(self, list(iter(sampler)))


def stacked_at_once(dataset: Any, indices: Sequence[int]) -> Any:
    """`dataset._batch(indices)`, unless a subclass has changed what a sample is."""
    for kind in type(dataset).__mro__:
        if "_batch" in vars(kind) or "__getitem__" in vars(kind):
            is_ours = "_batch" in vars(kind) and kind.__module__.startswith("nbnet.")
            return dataset._batch(indices) if is_ours else None
    return None


def rows(source: Any, indices: Sequence[int]) -> NDArray | None:
    """Rows of a numeric array, stacked; None for any other source."""
    if isinstance(source, NDArray) and source.stype == "default" and source.ndim > 1:
        source.wait_to_read()
        values = source._array.view()
    elif isinstance(source, np.ndarray) and source.dtype.kind in "biuf":
        values = source
    else:
        return None
    ctx = source.context if isinstance(source, NDArray) else None
    return _array_type()._wrap(nd.array(values[list(indices)], ctx, values.dtype)._array)


class SimpleDataset(Dataset):
    """Anything that has a length and can be indexed, as a Dataset."""

    def __init__(self, data: Any) -> None:
        self._data = data

    def __len__(self) -> int:
        return len(self._data)

    def __getitem__(self, idx: Any) -> Any:
        return self._data[idx]


class ArrayDataset(Dataset):
    """Arrays, lists or data sets of one length, side by side: a sample is a tuple of their items.

    Given just one, a sample is its item. Element types are kept, so convert NumPy's float64.
    """

    def __init__(self, *args: Any) -> None:
        lengths = [len(each) for each in args]
        if len(set(lengths)) != 1:
            raise ArgumentError(f"ArrayDataset needs arrays of one length, but got {lengths}.")
        self._length = lengths[0]
        # The items of an NDArray vector would have shape (1,), and so batches (n, 1).
        self._data = [x.asnumpy() if isinstance(x, NDArray) and x.ndim == 1 else x for x in args]

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, idx: Any) -> Any:
        items = tuple(each[idx] for each in self._data)
        return items if len(items) > 1 else items[0]

    def _batch(self, indices: Sequence[int]) -> Any:
        parts = [rows(each, indices) for each in self._data]
        if any(part is None for part in parts):
            return None
        return parts if len(parts) > 1 else parts[0]


class RecordFileDataset(Dataset):
    """The records of a `.rec` file, as bytes, in the order of the `.idx` file beside it."""

    def __init__(self, filename: Any) -> None:
        self.filename = os.fspath(filename)
        self.idx_file = f"{os.path.splitext(self.filename)[0]}.idx"
        self._record = recordio.MXIndexedRecordIO(self.idx_file, self.filename, "r")

    def __len__(self) -> int:
        return len(self._record.keys)

    def __getitem__(self, idx: int) -> Any:
        return self._record._read_at(self._record._offsets[idx])  # two may have the same key


class _Subset(Dataset):
    def __init__(self, dataset: Dataset, indices: Sequence[int]) -> None:
        self._dataset, self._indices = dataset, indices

    def __len__(self) -> int:
        return len(self._indices)

    def __getitem__(self, idx: Any) -> Any:
        if isinstance(idx, slice):
            return _Subset(self._dataset, self._indices[idx])
        return self._dataset[self._indices[idx]]

    def _batch(self, indices: Sequence[int]) -> Any:
        return stacked_at_once(self._dataset, [self._indices[index] for index in indices])


class _OnFirst:
    """A class and not a closure, so that it can be pickled for a worker."""

    def __init__(self, fn: Callable[[Any], Any]) -> None:
        self.fn = fn

    def __call__(self, first: Any, *rest: Any) -> Any:
        return (self.fn(first), *rest) if rest else self.fn(first)


class _Transformed(Dataset):
    def __init__(self, data: Dataset, fn: Callable[..., Any]) -> None:
        self._data, self._fn = data, fn

    def __len__(self) -> int:
        return len(self._data)

    def __getitem__(self, idx: Any) -> Any:
        sample = self._data[idx]
        return self._fn(*sample) if isinstance(sample, tuple) else self._fn(sample)

    def _batch(self, indices: Sequence[int]) -> Any:
        transform = self._fn.fn if isinstance(self._fn, _OnFirst) else None
        if not getattr(transform, "_same_for_batches", False):
            return None
        batch = stacked_at_once(self._data, indices)
        images = batch[0] if isinstance(batch, list) else batch
        if not isinstance(images, NDArray) or images.ndim != 4:
            return None
        return list(self._fn(*batch)) if isinstance(batch, list) else self._fn(batch)
