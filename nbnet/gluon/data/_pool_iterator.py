"""A base class for the iterators of other libraries, which bring their own pool of workers."""

import multiprocessing
import pickle
from collections.abc import Callable
from typing import Any, Self

from ..._core import MXNetError
from ..._frontend.nesting import mapped_to_lists
from ...context import Context, cpu_pinned
from ...ndarray import NDArray


def _as_in_context(data: Any, ctx: Context) -> Any:
    return mapped_to_lists(lambda x: x.as_in_context(ctx) if isinstance(x, NDArray) else x, data)


class _MultiWorkerIter:
    """Batches in order, each made in the pool by `worker_fn(indices, batchify_fn, dataset)`.

    Without a `dataset` the workers are processes that have their own, and they return pickles.
    Subclasses use the names of the attributes, which are MXNet's. DataLoader does not use this.
    """

    def __init__(
        self,
        worker_pool: Any,
        batchify_fn: Callable[..., Any],
        batch_sampler: Any,
        pin_memory: bool = False,
        pin_device_id: int = 0,
        *,
        worker_fn: Callable[..., Any],
        prefetch: int = 0,
        dataset: Any = None,
        data_loader: Any = None,
        timeout: float = 120,
    ) -> None:
        self._worker_pool, self._worker_fn, self._timeout = worker_pool, worker_fn, timeout
        self._batchify_fn, self._dataset = batchify_fn, dataset
        self._batch_sampler, self._iter = batch_sampler, iter(batch_sampler)
        self._pin_memory, self._pin_device_id = pin_memory, pin_device_id
        self._data_loader = data_loader  # which may close the pool once nothing holds it
        self._data_buffer: dict[int, Any] = {}
        self._sent_idx = self._rcvd_idx = 0
        for _ in range(prefetch):
            self._push_next()

    def _push_next(self) -> None:
        if (indices := next(self._iter, None)) is not None:
            task = (indices, self._batchify_fn, self._dataset)
            self._data_buffer[self._sent_idx] = self._worker_pool.apply_async(self._worker_fn, task)
            self._sent_idx += 1

    def __next__(self) -> Any:
        self._push_next()
        if not self._data_buffer:
            raise StopIteration
        pending = self._data_buffer.pop(self._rcvd_idx)
        self._rcvd_idx += 1
        try:
            batch = pending.get(self._timeout)
        except multiprocessing.TimeoutError:
            raise MXNetError(f"No worker gave a batch within {self._timeout} seconds.") from None
        batch = pickle.loads(batch) if self._dataset is None else batch
        return _as_in_context(batch, cpu_pinned(self._pin_device_id)) if self._pin_memory else batch

    next = __next__

    def __iter__(self) -> Self:
        return self

    def __len__(self) -> int:
        return len(self._batch_sampler)
