"""Gluon's data for a Module."""

from typing import Any

import numpy as np

from .. import ndarray as nd
from .._core import ArgumentError
from ..io import DataBatch, DataDesc
from ..io._base import WholeBatches

__all__ = ["DataLoaderIter"]


class DataLoaderIter(WholeBatches):
    """An iterator over a DataLoader of data and labels. A short batch is padded with zeros."""

    def __init__(
        self,
        loader: Any,
        data_name: str = "data",
        label_name: str = "softmax_label",
        dtype: Any = "float32",
    ) -> None:
        if (first := next(iter(loader), None)) is None:
            raise ArgumentError("The DataLoader gives no batches.")
        data, label = first
        super().__init__(len(data))
        self._loader, self.dtype = loader, dtype
        self.provide_data = [DataDesc(data_name, data.shape, dtype)]
        self.provide_label = [DataDesc(label_name, label.shape, dtype)]
        self.reset()

    def reset(self) -> None:
        self._batches = iter(self._loader)

    def _fetch(self) -> DataBatch | None:
        if (batch := next(self._batches, None)) is None:
            return None
        data, label = batch
        if len(data) > self.batch_size:
            raise ArgumentError(
                f"A batch has {len(data)} samples, but the first had only {self.batch_size}."
            )
        return DataBatch([self._padded(data)], [self._padded(label)], self.batch_size - len(data))

    def _padded(self, array: Any) -> Any:
        widths = [(0, self.batch_size - len(array))] + [(0, 0)] * (array.ndim - 1)
        return nd.array(np.pad(array.asnumpy(), widths), dtype=self.dtype)
