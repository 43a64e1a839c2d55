"""NDArrayIter: batches from arrays that are in memory."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .. import ndarray as nd
from .._core import ArgumentError, ShapeError
from ..ndarray import NDArray
from ._base import DataBatch, DataDesc, WholeBatches

Named = list[tuple[str, Any]]


class NDArrayIter(WholeBatches):
    """Batches of `data` and `label`, along the axis that is `N` in `layout`.

    Each is an array, a list of arrays, or a dict of them, which goes in the order of its names.
    NumPy arrays become float32, and NDArrays keep their type. A csr matrix gives csr batches.

    Args:
        shuffle: visit the samples in a new order each pass, as `numpy.random.seed` decides.
        last_batch_handle: what becomes of samples too few for a batch. `'pad'` fills up from the
            start and reports how many that took in `pad`. `'discard'` drops them. `'roll_over'`
            starts the next pass with them.
        data_name, label_name: the names of arrays that are not given in a dict.
    """

    def __init__(
        self,
        data: Any,
        label: Any = None,
        batch_size: int = 1,
        shuffle: bool = False,
        last_batch_handle: str = "pad",
        data_name: str = "data",
        label_name: str = "softmax_label",
        layout: str = "NCHW",
    ) -> None:
        if last_batch_handle not in ("pad", "discard", "roll_over"):
            raise ArgumentError(
                f"last_batch_handle is 'pad', 'discard' or 'roll_over', not {last_batch_handle!r}."
            )
        if not hasattr(batch_size, "__index__") or batch_size < 1:
            raise ArgumentError(f"batch_size must be a positive integer, not {batch_size!r}.")
        super().__init__(batch_size)
        self.data, self.label = _named(data, data_name), _named(label, label_name)
        if not self.data:
            raise ArgumentError("NDArrayIter needs at least one array of data.")
        self.shuffle, self.last_batch_handle, self.layout = shuffle, last_batch_handle, layout
        lengths = {name: x.shape[self._axis(x)] for name, x in self.data + self.label}
        if len(set(lengths.values())) != 1:
            raise ShapeError(f"The arrays must have one length, but they have {lengths}.")
        self.num_data: int = lengths[self.data[0][0]]
        self.idx = np.arange(self.num_data)  # the order of this pass
        self._shuffling = np.arange(self.num_data)
        self.hard_reset()

    @property
    def provide_data(self) -> list[DataDesc]:
        return self._described(self.data)

    @property
    def provide_label(self) -> list[DataDesc]:
        return self._described(self.label)

    def _described(self, arrays: Named) -> list[DataDesc]:
        found = []
        for name, array in arrays:
            axis = self._axis(array)
            shape = (*array.shape[:axis], self.batch_size, *array.shape[axis + 1 :])
            layout = self.layout if axis == DataDesc.get_batch_axis(self.layout) else "N"
            found.append(DataDesc(name, shape, _type_of(array), layout))
        return found

    def _axis(self, array: Any) -> int:
        """Its axis of samples. One label for each sample is a vector, whatever the layout."""
        axis = DataDesc.get_batch_axis(self.layout)
        return axis if 0 <= axis < len(array.shape) else 0

    def hard_reset(self) -> None:
        """Go back to the start, and forget samples that were to roll over."""
        self._carried = self.idx[:0]
        self.reset()

    def reset(self) -> None:
        if self.shuffle:  # in this way, a seed gives the orders that it gives in MXNet
            np.random.shuffle(self._shuffling)
            self.idx = self.idx[self._shuffling]
        self._queue = np.concatenate([self._carried, self.idx])
        self._carried = self.idx[:0]

    def _fetch(self) -> DataBatch | None:
        chosen, self._queue = self._queue[: self.batch_size], self._queue[self.batch_size :]
        missing = self.batch_size - len(chosen)
        if not len(chosen) or (missing and self.last_batch_handle == "discard"):
            return None
        if missing and self.last_batch_handle == "roll_over":
            self._carried = chosen
            return None
        chosen = np.concatenate([chosen, np.resize(self.idx, missing)])
        arrays = [_samples(x, chosen, self._axis(x)) for _, x in self.data + self.label]
        return DataBatch(arrays[: len(self.data)], arrays[len(self.data) :], missing)


def _named(given: Any, default: str) -> Named:
    if given is None:
        return []
    if isinstance(given, Mapping):
        return [(name, _source(name, given[name])) for name in sorted(given)]
    arrays = given if isinstance(given, list | tuple) else [given]
    names = [default] if len(arrays) == 1 else [f"_{i}_{default}" for i in range(len(arrays))]
    return [(name, _source(name, array)) for name, array in zip(names, arrays, strict=True)]


def _is_on_disk(array: Any) -> bool:
    return type(array).__module__.startswith("h5py")


def _source(name: str, array: Any) -> Any:
    if not (isinstance(array, NDArray) or _is_on_disk(array)):
        try:
            array = nd.array(array)
        except (TypeError, ValueError) as error:
            raise ArgumentError(f"`{name}` is not an array of numbers: {error}") from None
    if not array.shape:
        raise ShapeError(f"`{name}` is a single number, and has no axis of samples.")
    return array.tostype("default") if getattr(array, "stype", None) == "row_sparse" else array


def _type_of(array: Any) -> Any:
    return np.float32 if _is_on_disk(array) else array.dtype


def _samples(array: Any, indices: np.ndarray, axis: int) -> NDArray:
    """A copy, so that changing a batch leaves the data as it was."""
    if _is_on_disk(array):  # which can only be read in rising order
        rising, places = np.unique(indices, return_inverse=True)
        return nd.array(array[(*[slice(None)] * axis, rising)].take(places, axis))
    if array.stype == "csr":
        return nd.take(array, nd.array(indices, array.context, np.int64), axis=axis)
    array.wait_to_read()
    return nd.array(array._array.view().take(indices, axis), array.context, array.dtype)
