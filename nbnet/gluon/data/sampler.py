"""Samplers: the order in which a data set's indices are visited."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ..._core import ArgumentError

__all__ = ["BatchSampler", "FilterSampler", "RandomSampler", "Sampler", "SequentialSampler"]


class Sampler:
    """Indices, one pass at a time. A subclass writes `__iter__` and `__len__`."""

    def __iter__(self) -> Iterator[Any]:
        raise NotImplementedError(f"{type(self).__name__} must define __iter__.")

    def __len__(self) -> int:
        raise NotImplementedError(f"{type(self).__name__} must define __len__.")


class SequentialSampler(Sampler):
    """`length` indices in order, from `start`."""

    def __init__(self, length: int, start: int = 0) -> None:
        self._length, self._start = length, start

    def __iter__(self) -> Iterator[int]:
        return iter(range(self._start, self._start + self._length))

    def __len__(self) -> int:
        return self._length


class RandomSampler(Sampler):
    """Each index below `length`, in a new order each time. `numpy.random.seed` decides it."""

    def __init__(self, length: int) -> None:
        self._length = length

    def __iter__(self) -> Iterator[int]:
        return iter(np.random.permutation(self._length).tolist())

    def __len__(self) -> int:
        return self._length


class FilterSampler(Sampler):
    """The indices of the samples for which `fn` is true."""

    def __init__(self, fn: Callable[[Any], Any], dataset: Any) -> None:
        self._indices = [index for index in range(len(dataset)) if fn(dataset[index])]

    def __iter__(self) -> Iterator[int]:
        return iter(self._indices)

    def __len__(self) -> int:
        return len(self._indices)


class BatchSampler(Sampler):
    """Lists of `batch_size` indices from `sampler`.

    A short list at the end is given if `last_batch` is `'keep'`, is dropped if it is `'discard'`,
    and starts the next pass if it is `'rollover'`.
    """

    def __init__(self, sampler: Any, batch_size: int, last_batch: str = "keep") -> None:
        if last_batch not in ("keep", "discard", "rollover"):
            raise ArgumentError(
                f"last_batch is 'keep', 'discard' or 'rollover', not {last_batch!r}."
            )
        if not hasattr(batch_size, "__index__") or batch_size < 1:
            raise ArgumentError(f"batch_size must be a positive integer, not {batch_size!r}.")
        self._sampler, self._batch_size, self._last_batch = sampler, batch_size, last_batch
        self._carried: list[Any] = []

    def __iter__(self) -> Iterator[list[Any]]:
        batch, self._carried = self._carried, []
        for index in self._sampler:
            batch.append(index)
            if len(batch) == self._batch_size:
                yield batch
                batch = []
        if self._last_batch == "rollover":
            self._carried = batch
        elif batch and self._last_batch == "keep":
            yield batch

    def __len__(self) -> int:
        full, left = divmod(len(self._carried) + len(self._sampler), self._batch_size)
        return full + (left > 0 and self._last_batch == "keep")
