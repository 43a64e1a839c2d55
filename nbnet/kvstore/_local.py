"""KVStore: a store within one process."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from .. import ndarray as nd
from .._core import (
    ArgumentError,
    IndexRangeError,
    MXNetError,
    NotReadyError,
    ShapeError,
    UnsupportedError,
    as_dtype,
    changed,
)
from .._core.formats import path_of, reading, replacing
from ..ndarray import NDArray
from ..optimizer import Optimizer, Updater, _saved
from .base import KVStoreBase


def sum_across(arrays: Sequence[NDArray]) -> NDArray:
    """The sum of arrays on any contexts, on the context of the first. One array is its own sum."""
    first, *others = arrays
    if not others:
        return first
    return nd.add_n(first, *(each.as_in_context(first.context) for each in others))


def mean_across(copies: Sequence[NDArray]) -> NDArray:
    """The mean of an array's copies. Integers and sparse arrays are the same on every context."""
    first, *others = copies
    if not others or as_dtype(first.dtype).kind != "f" or first.stype != "default":
        return first
    mean = np.mean([each.asnumpy() for each in copies], axis=0, dtype=np.float64)
    return nd.array(mean, first.context, first.dtype)


def retained(array: NDArray, row_ids: Any) -> NDArray:
    """A row_sparse copy of the rows `row_ids`, which may repeat and have any shape."""
    if not isinstance(row_ids, NDArray):
        raise ArgumentError(f"Row numbers must be an NDArray, not {type(row_ids).__name__}.")
    rows = np.unique(row_ids.asnumpy().astype(np.int64))
    if rows.size and not 0 <= rows[0] <= rows[-1] < len(array):
        raise IndexRangeError(f"Rows {rows[0]} to {rows[-1]} are not all among {len(array)}.")
    with changed(recording=False):
        array = array if array.stype == "row_sparse" else array.tostype("row_sparse")
        return nd.sparse.retain(array, nd.array(rows, array.context, np.int64))


class KVStore(KVStoreBase):
    """An array for each key. Make one with `kv.create`.

    A key is an integer or a string. Each method takes one key or a list of them, and for each key
    one array or a list with one for each context. `priority` is a hint that the engine has no use
    for, as it follows dependencies.
    """

    def __init__(self, kind: str = "local") -> None:
        self._kind = kind
        self._values: dict[Any, NDArray] = {}
        self._updater: Callable[[Any, NDArray, NDArray], Any] | None = None

    @property
    def type(self) -> str:
        return self._kind

    def is_capable(self, capability: str) -> bool:
        if capability.lower() != self.OPTIMIZER:
            raise MXNetError(f"`{capability}` is not a capability of stores.")
        return True

    def init(self, key: Any, value: Any) -> None:
        """Start each key off with a copy of its array."""
        given = {name: arrays[0] for name, arrays in _by_key(key, value)}
        for name in given:
            if isinstance(name, str) != isinstance(next(iter(self._values or given)), str):
                raise MXNetError(
                    f"A store's keys are all integers or all strings, unlike {name!r}."
                )
            if name in self._values:
                raise MXNetError(f"The key {name!r} has been initialised already.")
        with changed(recording=False):
            self._values |= {name: each.copy() for name, each in self._agreed(given).items()}

    def _agreed(self, values: dict[Any, NDArray]) -> dict[Any, NDArray]:
        """The values with which all workers start."""
        return values

    def _totals(self, shares: dict[Any, NDArray]) -> dict[Any, NDArray]:
        """The sums over all workers."""
        return shares

    def push(self, key: Any, value: Any, priority: int = 0) -> None:
        """Sum each key's arrays. The sum goes to the updater, or else replaces what is stored."""
        with changed(phase="update", recording=False):
            shares = {name: sum_across(arrays) for name, arrays in self._checked(key, value)}
            for name, total in self._totals(shares).items():
                stored = self._values[name]
                total = total.as_in_context(stored.context)
                if self._updater is None:
                    total.copyto(stored)
                else:
                    self._updater(name, total, stored)

    def pull(
        self, key: Any, out: Any = None, priority: int = 0, ignore_sparse: bool = False
    ) -> None:
        """Copy what is stored into the arrays `out`; with `ignore_sparse`, the dense ones only."""
        with changed(phase="update", recording=False):
            for name, arrays in self._checked(key, out):
                for array in arrays:
                    if not ignore_sparse or array.stype == "default":
                        self._values[name].copyto(array)

    def row_sparse_pull(
        self, key: Any, out: Any = None, priority: int = 0, row_ids: Any = None
    ) -> None:
        """Copy some rows into the row_sparse arrays `out`. `row_ids` is one array, or one each."""
        targets = [(name, each) for name, arrays in self._checked(key, out) for each in arrays]
        choices = list(row_ids) if isinstance(row_ids, list | tuple) else [row_ids]
        if len(choices) not in (1, len(targets)):
            raise ArgumentError(
                f"Got {len(choices)} arrays of row_ids for {len(targets)} in `out`."
            )
        if any(array.stype != "row_sparse" for _, array in targets):
            raise ArgumentError(
                "row_sparse_pull writes into row_sparse arrays. For others, use pull."
            )
        with changed(phase="update", recording=False):
            for (name, array), rows in zip(targets, itertools.cycle(choices)):
                retained(self._values[name], rows).copyto(array)

    def pushpull(self, key: Any, value: Any, out: Any = None, priority: int = 0) -> None:
        """`push`, then `pull` into `out` or else into `value`."""
        self.push(key, value)
        self.pull(key, value if out is None else out, ignore_sparse=False)

    def broadcast(self, key: Any, value: Any, out: Any, priority: int = 0) -> None:
        """`init`, then `pull`."""
        self.init(key, value)
        self.pull(key, out, ignore_sparse=False)

    def _barrier(self) -> None:
        """Wait for the other workers, of which there are none."""

    def _checked(self, key: Any, value: Any) -> list[tuple[Any, list[NDArray]]]:
        groups = list(_by_key(key, value))
        for name, arrays in groups:
            if name not in self._values:
                raise MXNetError(f"The key {name!r} is not in the store. Call init first.")
            for array in arrays:
                if array.shape != (shape := self._values[name].shape):
                    raise ShapeError(f"The key {name!r} has shape {shape}, not {array.shape}.")
        return groups

    def set_optimizer(self, optimizer: Optimizer) -> None:
        """From now on, what is pushed is a gradient, with which `optimizer` updates the key."""
        self._set_updater(Updater(optimizer))

    def _set_updater(self, updater: Callable[[Any, NDArray, NDArray], Any]) -> None:
        self._updater = updater

    def set_gradient_compression(self, compression_params: Any) -> None:
        raise UnsupportedError("Gradient compression is not supported.")

    def save_optimizer_states(self, fname: Any, dump_optimizer: bool = False) -> None:
        """Save the optimizer's states, and with `dump_optimizer` its settings and counts."""
        content = self._own_updater().get_states(dump_optimizer)
        with replacing(fname) as file:
            file.write(content)

    def load_optimizer_states(self, fname: Any) -> None:
        with reading(fname) as file:
            self._own_updater()._restore(_saved.loads(file.read(), path_of(fname)))

    def _own_updater(self) -> Updater:
        if not isinstance(self._updater, Updater):
            raise NotReadyError("This store has no optimizer. Call set_optimizer first.")
        return self._updater


def _by_key(key: Any, value: Any) -> Iterator[tuple[Any, list[NDArray]]]:
    """Each key with all of its arrays, however the two were listed."""
    keys, values = (key, value) if isinstance(key, list | tuple) else ([key], [value])
    if not isinstance(values, list | tuple) or len(keys) != len(values):
        raise ArgumentError(f"{len(keys)} keys need a list of {len(keys)} values.")
    groups: dict[Any, list[NDArray]] = {}
    for name, given in zip(keys, values, strict=True):
        arrays = given if isinstance(given, list | tuple) else [given]
        if not isinstance(name, int | np.integer | str):
            raise ArgumentError(f"A key is an integer or a string, not {name!r:.40}.")
        if not arrays or not all(isinstance(each, NDArray) for each in arrays):
            raise ArgumentError(f"The key {name!r} needs an NDArray, or a list of them.")
        groups.setdefault(name if isinstance(name, str) else int(name), []).extend(arrays)
    return iter(groups.items())
