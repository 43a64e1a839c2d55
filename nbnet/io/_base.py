"""What every data iterator shares: the description of an input, a batch, and the protocol."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from .._core import ArgumentError


class _NameAndShape(NamedTuple):
    name: str
    shape: Any


class DataDesc(_NameAndShape):
    """One input of a model. It unpacks as `(name, shape)`.

    The place of `N` in `layout` is the batch axis, along which contexts divide it.
    """

    dtype: Any
    layout: str | None

    def __new__(
        cls, name: str, shape: Any, dtype: Any = np.float32, layout: str | None = "NCHW"
    ) -> Self:
        desc = super().__new__(cls, name, shape)
        desc.dtype, desc.layout = dtype, layout
        return desc

    def __repr__(self) -> str:
        return f"DataDesc[{self.name},{self.shape},{self.dtype},{self.layout}]"

    @staticmethod
    def get_batch_axis(layout: str | None) -> int:
        """The place of `N` in `layout`: 0 for None, and -1 if it has none."""
        return 0 if layout is None else layout.find("N")

    @staticmethod
    def get_list(
        shapes: Iterable[tuple[str, Any]], types: Iterable[tuple[str, Any]] | None
    ) -> "list[DataDesc]":
        """Descriptions from pairs of name and shape, and pairs of name and type."""
        type_of = dict(types or ())
        return [DataDesc(name, shape, type_of.get(name, np.float32)) for name, shape in shapes]


class DataBatch:
    """One step's inputs: `data` and `label` are lists, with an array for each input.

    `pad` is how many samples at the end only fill the batch up. A BucketingModule chooses its
    graph by `bucket_key`, and takes that graph's inputs from `provide_data` and `provide_label`.
    """

    def __init__(
        self,
        data: Sequence[Any] | None,
        label: Sequence[Any] | None = None,
        pad: int | None = None,
        index: Any = None,
        bucket_key: Any = None,
        provide_data: Any = None,
        provide_label: Any = None,
    ) -> None:
        for what, arrays in (("data", data), ("label", label)):
            if arrays is not None and not isinstance(arrays, list | tuple):
                raise ArgumentError(f"A batch's {what} is a list of arrays: write {what}=[array].")
        self.data: Any = data
        self.label: Any = label
        self.pad, self.index, self.bucket_key = pad, index, bucket_key
        self.provide_data, self.provide_label = provide_data, provide_label

    def __str__(self) -> str:
        data, label = (
            [x.shape for x in each] if each else None for each in (self.data, self.label)
        )
        return f"{type(self).__name__}: data shapes: {data} label shapes: {label}"


class DataIter:
    """Gives DataBatches until the data runs out, and then nothing until `reset`.

    A subclass has `provide_data` and `provide_label`, which are lists of DataDesc. It writes
    `reset`, and either `next` or else `iter_next` and the four getters.
    """

    def __init__(self, batch_size: int = 0) -> None:
        self.batch_size = batch_size

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> DataBatch:
        return self.next()

    def next(self) -> DataBatch:
        """The next batch. It raises StopIteration at the end."""
        if not self.iter_next():
            raise StopIteration
        return DataBatch(self.getdata(), self.getlabel(), self.getpad(), self.getindex())

    def reset(self) -> None:
        """Go back to the start."""

    def iter_next(self) -> bool:
        """Move to the next batch, and say whether there was one."""
        return False

    def getdata(self) -> Any:
        """The `data` of the current batch."""

    def getlabel(self) -> Any:
        """The `label` of the current batch."""

    def getindex(self) -> Any:
        """The `index` of the current batch."""

    def getpad(self) -> Any:
        """The `pad` of the current batch."""


class WholeBatches(DataIter):
    """An iterator whose `_fetch` gives a whole batch, or None at the end."""

    current_batch: Any = None

    def _fetch(self) -> DataBatch | None:
        raise NotImplementedError

    def iter_next(self) -> bool:
        if (batch := self._fetch()) is not None:
            self.current_batch = batch
        return batch is not None

    def next(self) -> DataBatch:
        if not self.iter_next():
            raise StopIteration
        return self.current_batch

    def getdata(self) -> Any:
        return self.current_batch.data

    def getlabel(self) -> Any:
        return self.current_batch.label

    def getindex(self) -> Any:
        return self.current_batch.index

    def getpad(self) -> Any:
        return self.current_batch.pad
