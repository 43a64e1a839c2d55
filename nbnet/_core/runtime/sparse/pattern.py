"""Where the stored values of a sparse array are."""

import functools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...ir.dtype import INT64
from ...ir.errors import ArgumentError
from ...ir.spec import Shape

CSR, ROW_SPARSE, DENSE = "csr", "row_sparse", "default"
STORAGE_CODES = {DENSE: 0, ROW_SPARSE: 1, CSR: 2}  # as in MXNet's files
INDEX = INT64


def as_storage_type(value: Any) -> str:
    if value is not None and value not in tuple(STORAGE_CODES):
        raise ArgumentError(f"A storage type is 'default', 'csr' or 'row_sparse', not {value!r}.")
    return value or DENSE


@dataclass(frozen=True, eq=False)
class Pattern:
    """The stored slots of an array of `shape`. Patterns never change, so arrays share them.

    A slot is a row of a `row_sparse` array, or an element of a `csr` one. Its key is its number
    among all slots, which lets most code treat the two kinds alike.
    """

    shape: Shape
    indices: np.ndarray  # rows, or for csr the columns
    indptr: np.ndarray | None = None  # for csr: where each row starts in `indices`

    def __post_init__(self) -> None:
        if len(self.shape) != 2 if self.stype == CSR else not self.shape:
            needs = "two axes" if self.stype == CSR else "at least one axis"
            raise ArgumentError(f"A {self.stype} array has {needs}, not shape {self.shape}.")

    @staticmethod
    def of_keys(stype: str, shape: Shape, keys: Any) -> "Pattern":
        """For csr, the keys must be in the order of their rows."""
        keys = np.asarray(keys, INDEX)
        if stype == ROW_SPARSE:
            return Pattern(shape, keys)
        height, width = (*shape, 0, 0)[:2]
        rows, columns = np.divmod(keys, max(width, 1))
        return Pattern(shape, columns, np.searchsorted(rows, np.arange(height + 1)).astype(INDEX))

    @property
    def stype(self) -> str:
        return ROW_SPARSE if self.indptr is None else CSR

    @property
    def slot_shape(self) -> Shape:
        return self.shape[1:] if self.indptr is None else ()

    @property
    def slots(self) -> int:
        """How many there are, stored or not."""
        return self.shape[0] if self.indptr is None else math.prod(self.shape)

    @property
    def values_shape(self) -> Shape:
        return (len(self.indices), *self.slot_shape)

    def rows(self) -> np.ndarray:
        """The row of each stored slot."""
        return self.keys if self.indptr is None else self.keys // max(self.shape[1], 1)

    @functools.cached_property
    def keys(self) -> np.ndarray:
        """The key of each stored slot. Everything reads these, so nothing uses a broken pattern."""
        if problem := self.problem(in_order=False):
            raise ArgumentError(f"This {self.stype} array is not valid: {problem}.")
        return self._unchecked_keys()

    def checked(self) -> "Pattern":
        """This pattern, for code that reads `indices` and `indptr` rather than `keys`."""
        _ = self.keys
        return self

    def _unchecked_keys(self) -> np.ndarray:
        if self.indptr is None:
            return self.indices
        starts = np.arange(self.shape[0], dtype=INDEX) * self.shape[1]
        return starts.repeat(np.diff(self.indptr)) + self.indices

    def problem(self, in_order: bool) -> str | None:
        """What is wrong with it, if anything. Only `in_order` objects to unsorted indices."""
        indices, indptr = self.indices, self.indptr
        if indptr is not None:
            if len(indptr) != self.shape[0] + 1:
                return f"indptr has {len(indptr)} entries, for {self.shape[0]} rows"
            if indptr[0] != 0 or indptr[-1] != len(indices) or (indptr[1:] < indptr[:-1]).any():
                return f"indptr must rise from 0 to {len(indices)}, the number of values"
        size = self.shape[indptr is not None]
        if (outside := indices[(indices < 0) | (indices >= size)]).size:
            return f"index {outside[0]} is out of range for size {size}"
        keys = self._unchecked_keys()
        if (np.diff(keys) > 0).all():
            return None
        if len(np.unique(keys)) < len(keys):
            return "an index appears twice"
        return "its indices are not in ascending order" if in_order else None

    def union(self, *others: "Pattern") -> "Pattern":
        if all(other is self for other in others):
            return self
        keys = np.unique(np.concatenate([each.keys for each in (self, *others)]))
        return Pattern.of_keys(self.stype, self.shape, keys)

    def find(self, keys: np.ndarray) -> np.ndarray:
        """The position of each of `keys` among the stored slots, or -1."""
        if not len(self.keys):
            return np.full(keys.shape, -1)
        at = np.searchsorted(self.keys, keys, sorter=self._order).clip(max=len(self.keys) - 1)
        positions = self._order[at]
        return np.where(self.keys[positions] == keys, positions, -1)

    @functools.cached_property
    def _order(self) -> np.ndarray:
        return self.keys.argsort(stable=True)

    def window(self, rows: np.ndarray, columns: range) -> tuple["Pattern", np.ndarray]:
        """Of a csr pattern: some rows and a run of columns, and the positions of their values."""
        indptr = self.checked().indptr
        assert indptr is not None
        starts, counts = indptr[rows], indptr[rows + 1] - indptr[rows]
        positions = (starts - (counts.cumsum() - counts)).repeat(counts) + np.arange(counts.sum())
        column = self.indices[positions] - columns.start
        inside = (column >= 0) & (column < len(columns))
        keys = np.arange(len(rows)).repeat(counts) * len(columns) + column
        return Pattern.of_keys(CSR, (len(rows), len(columns)), keys[inside]), positions[inside]
