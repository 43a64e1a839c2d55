"""Iterators that are made of other iterators."""

from collections.abc import Mapping, Sequence
from concurrent import futures
from typing import Any

from .._core import ArgumentError, MXNetError
from ._base import DataBatch, DataDesc, DataIter, WholeBatches

Renaming = Sequence[Mapping[str, str]] | None


class ResizeIter(WholeBatches):
    """Gives exactly `size` batches a pass, starting `data_iter` again whenever it runs out.

    Without `reset_internal`, each pass goes on from where the last one stopped.
    """

    def __init__(self, data_iter: Any, size: int, reset_internal: bool = True) -> None:
        super().__init__(data_iter.batch_size)
        self.data_iter, self.size, self.reset_internal = data_iter, size, reset_internal
        self.provide_data, self.provide_label = data_iter.provide_data, data_iter.provide_label
        if hasattr(data_iter, "default_bucket_key"):
            self.default_bucket_key = data_iter.default_bucket_key
        self.cur = 0

    def reset(self) -> None:
        self.cur = 0
        if self.reset_internal:
            self.data_iter.reset()

    def _fetch(self) -> DataBatch | None:
        if self.cur >= self.size:
            return None
        if (batch := _next_of(self.data_iter)) is None:
            self.data_iter.reset()
            if (batch := _next_of(self.data_iter)) is None:
                raise MXNetError("ResizeIter cannot repeat an iterator that has no batches.")
        self.cur += 1
        return batch


class PrefetchingIter(WholeBatches):
    """Joins the batches of `iters`, which each work one batch ahead on a thread.

    `rename_data` and `rename_label` have a dict for each iterator, from its names to new ones.
    """

    def __init__(
        self, iters: Any, rename_data: Renaming = None, rename_label: Renaming = None
    ) -> None:
        self.iters = list(iters) if isinstance(iters, list | tuple) else [iters]
        if not self.iters:
            raise ArgumentError("PrefetchingIter needs at least one iterator.")
        self.rename_data, self.rename_label = rename_data, rename_label
        first = self.provide_data[0]
        super().__init__(first.shape[max(DataDesc.get_batch_axis(first.layout), 0)])
        self._threads = futures.ThreadPoolExecutor(len(self.iters), "nbnet-prefetch")
        self._work_ahead()

    @property
    def provide_data(self) -> list[DataDesc]:
        return _joined([each.provide_data for each in self.iters], self.rename_data)

    @property
    def provide_label(self) -> list[DataDesc]:
        return _joined([each.provide_label for each in self.iters], self.rename_label)

    def _work_ahead(self) -> None:
        self._coming = [self._threads.submit(_next_of, each) for each in self.iters]

    def reset(self) -> None:
        futures.wait(self._coming)
        for each in self.iters:
            each.reset()
        self._work_ahead()

    def _fetch(self) -> DataBatch | None:
        batches: list[Any] = [each.result() for each in self._coming]
        if len({None if each is None else each.pad or 0 for each in batches}) > 1:
            raise MXNetError("The iterators of a PrefetchingIter have different lengths.")
        if (first := batches[0]) is None:
            return None
        self._work_ahead()
        return DataBatch(
            [array for each in batches for array in each.data],
            [array for each in batches for array in each.label or ()],
            first.pad,
            first.index,
            first.bucket_key,
            _joined([each.provide_data for each in batches], self.rename_data) or self.provide_data,
            _joined([x.provide_label for x in batches], self.rename_label) or self.provide_label,
        )


def _next_of(iterator: DataIter) -> DataBatch | None:
    try:
        return iterator.next()
    except StopIteration:
        return None


def _joined(groups: Sequence[Any], renaming: Renaming) -> list[DataDesc]:
    found = []
    for group, names in zip(groups, renaming or [{}] * len(groups), strict=True):
        for desc in group or ():
            found.append(DataDesc(names.get(desc[0], desc[0]), desc[1], **_extras(desc)))
    return found


def _extras(desc: Any) -> dict[str, Any]:
    return vars(desc) if isinstance(desc, DataDesc) else {}
