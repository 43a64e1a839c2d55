"""DataLoader: a data set, batch by batch."""

import contextlib
import functools
import itertools
from collections.abc import Callable, Generator, Iterator, Sequence
from typing import Any

import numpy as np

from ... import ndarray as nd
from ..._core import ArgumentError, ShapeError, changed, here, thread
from ..._core.events import notice
from ..._frontend.nesting import CONTAINERS, leaves
from ...context import cpu_pinned
from ...ndarray import NDArray
from ...util import is_np_array
from ._pool_iterator import _as_in_context, _MultiWorkerIter  # noqa: F401
from .dataset import stacked_at_once
from .sampler import BatchSampler, RandomSampler, SequentialSampler

__all__ = ["DataLoader"]


def default_batchify_fn(data: Sequence[Any]) -> Any:
    """Samples stacked along a new first axis. Tuples give a list, with an array for each part."""
    first = data[0]
    if isinstance(first, tuple):
        if any(len(sample) != len(first) for sample in data):
            raise ShapeError("The samples of one batch have different numbers of parts.")
        return [default_batchify_fn(part) for part in zip(*data, strict=True)]
    samples = [np.asarray(sample) for sample in data]
    if odd := [each.shape for each in samples if each.shape != samples[0].shape]:
        raise ShapeError(
            f"Samples of shapes {samples[0].shape} and {odd[0]} cannot be stacked into a batch. "
            "Resize or pad them with dataset.transform, or give the DataLoader a batchify_fn."
        )
    values = np.array(samples)
    if values.dtype.kind not in "biuf":
        raise ArgumentError(
            f"A sample such as {first!r:.40} is not numbers. Give the DataLoader a batchify_fn."
        )
    return nd.array(values, first.context if isinstance(first, NDArray) else None, values.dtype)


default_mp_batchify_fn = default_batchify_fn


def _as_numpy_arrays(data: Any) -> Any:
    if type(data) in (list, tuple):
        return type(data)(map(_as_numpy_arrays, data))
    return data.as_np_ndarray() if type(data) is NDArray else data


def _load(dataset: Any, batchify: Callable[..., Any], indices: Sequence[int]) -> Any:
    """The indices and their batch. Fetching samples is no step of the model."""
    with changed(recording=False, observer=None, journal=None):
        batch = stacked_at_once(dataset, indices) if batchify is default_batchify_fn else None
        return indices, batchify([dataset[index] for index in indices]) if batch is None else batch


class DataLoader:
    """Iterating over it gives one pass over `dataset`, in batches.

    Args:
        shuffle: visit the samples in a new order each pass, as `numpy.random.seed` decides.
        sampler: the order, in place of `shuffle`.
        last_batch: `'keep'`, `'discard'` or `'rollover'`, as in BatchSampler.
        batch_sampler: the indices of each batch, in place of all of the above and `batch_size`.
        batchify_fn: makes a batch of a list of samples. By default they are stacked.
        num_workers: how many processes, or with `thread_pool` threads, load batches ahead of time.
            They start afresh for each pass, and batches still come in order.
        pin_memory: put batches on `cpu_pinned(pin_device_id)`.
        prefetch: how many batches the workers may be ahead. The default is two each.
        timeout: how many seconds to wait for one batch from a worker, before it is an error.
        auto_reload: have the workers start on the next pass as soon as one ends, and on the first
            at once. After a change to the data set, `refresh` drops what they have loaded.
    """

    def __init__(
        self,
        dataset: Any,
        batch_size: int | None = None,
        shuffle: bool = False,
        sampler: Any = None,
        last_batch: str | None = None,
        batch_sampler: Any = None,
        batchify_fn: Callable[..., Any] | None = None,
        num_workers: int = 0,
        pin_memory: bool = False,
        pin_device_id: int = 0,
        prefetch: int | None = None,
        thread_pool: bool = False,
        timeout: float = 120,
        auto_reload: bool = False,
    ) -> None:
        if shuffle and sampler is not None:
            raise ArgumentError("Give a DataLoader either shuffle=True or a sampler, not both.")
        if batch_sampler is None:
            if batch_size is None:
                raise ArgumentError("A DataLoader needs a batch_size, or a batch_sampler.")
            if sampler is None:
                sampler = (RandomSampler if shuffle else SequentialSampler)(len(dataset))
            batch_sampler = BatchSampler(sampler, batch_size, last_batch or "keep")
        elif shuffle or any(each is not None for each in (batch_size, sampler, last_batch)):
            raise ArgumentError(
                "A batch_sampler takes the place of batch_size, shuffle, sampler and last_batch."
            )
        if not timeout > 0:
            raise ArgumentError(f"timeout must be positive, not {timeout}.")
        self._dataset, self._batch_sampler = dataset, batch_sampler
        self._batchify_fn = batchify_fn or default_batchify_fn
        self._num_workers, self._thread_pool = max(num_workers, 0), thread_pool
        self._prefetch = max(2 * self._num_workers if prefetch is None else prefetch, 0)
        self._pin_memory, self._pin_device_id = pin_memory, pin_device_id
        self._timeout, self._auto_reload = timeout, auto_reload and self._num_workers > 0
        self._started: Generator[Any, None, None] | None = None  # the next pass
        if self._auto_reload:
            self.refresh()

    def __len__(self) -> int:
        return len(self._batch_sampler)

    def __iter__(self) -> Iterator[Any]:
        batches, self._started = self._started or self._start(), None
        with contextlib.closing(batches):
            yield from itertools.starmap(self._finish, batches)
        if self._auto_reload:
            self.refresh()

    def refresh(self) -> None:
        """Have the workers start on the next pass now."""
        self.clean()
        self._started = self._start() if self._num_workers else None

    def clean(self) -> None:
        """End any workers that have started on the next pass."""
        if self._started is not None:
            self._started.close()
        self._started = None

    def _start(self) -> Generator[Any, None, None]:
        load = functools.partial(_load, self._dataset, self._batchify_fn)
        if not self._num_workers:
            return (load(indices) for indices in self._batch_sampler)
        from . import _workers

        kind = _workers.Threads if self._thread_pool else _workers.Processes
        workers = kind(load, self._num_workers, self._timeout)
        return workers.in_order(self._batch_sampler, self._prefetch)

    def _finish(self, indices: Sequence[int], batch: Any) -> Any:
        if (journal := thread.scopes.journal) is not None:
            journal.fetched([each._array for each in leaves(batch, NDArray, CONTAINERS)], indices)
        if thread.scopes.observer is not None:
            parts = batch if isinstance(batch, list | tuple) else [batch]
            if any(getattr(part, "dtype", None) is np.float64 for part in parts):
                message = (
                    "The DataLoader gives float64, because it keeps NumPy's types, and layers are "
                    "float32. Convert the data with astype('float32')."
                )
                notice("float64_batch", here(), message=message)
        if is_np_array():
            batch = _as_numpy_arrays(batch)
        return _as_in_context(batch, cpu_pinned(self._pin_device_id)) if self._pin_memory else batch


def __getattr__(name: str) -> Any:
    """Other libraries take the pickler for their own workers from here."""
    if name != "ForkingPickler":
        raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
    from multiprocessing.reduction import ForkingPickler

    return ForkingPickler
