"""The statistics of the iterations that were measured."""

from dataclasses import dataclass

import numpy as np

from ._gauges import Measurement

MOST_ROWS = 1024
_LEAST_ROWS = 16
_ROW_BYTES = 200  # besides its numbers


@dataclass(frozen=True, eq=False)
class BlockStatistics:
    """Of a block's output, for each iteration. They are NaN where it was not measured."""

    mean: np.ndarray
    std: np.ndarray
    zero_share: np.ndarray
    grad_norm: np.ndarray


@dataclass(frozen=True, eq=False)
class ParameterStatistics:
    """Of a parameter, for each iteration. They are NaN where it was not measured.

    `norm` is from before the update, and `update_ratio` is the norm of the change over that.
    """

    norm: np.ndarray
    grad_norm: np.ndarray
    update_ratio: np.ndarray


class Table:
    def __init__(self, room: float) -> None:
        self.columns: dict[tuple[bool, str], int] = {}  # by whether it is a parameter, and name
        self.owners: dict[str, str] = {}  # the block of each parameter
        self.rows: dict[int, np.ndarray] = {}  # by iteration, four numbers for each column
        self._room, self._gap = room, 1

    @property
    def nbytes(self) -> int:
        return len(self.rows) * self._row_bytes

    @property
    def _row_bytes(self) -> int:
        return 16 * len(self.columns) + _ROW_BYTES

    @property
    def capacity(self) -> int:
        return int(max(min(MOST_ROWS, self._room / self._row_bytes), _LEAST_ROWS))

    def names(self, of_parameters: bool) -> list[str]:
        return [name for is_parameter, name in self.columns if is_parameter == of_parameters]

    def add(self, iteration: int, measurement: Measurement) -> None:
        found = {(False, name): numbers for name, numbers in measurement.blocks.items()}
        found |= {(True, name): numbers for name, numbers in measurement.parameters.items()}
        for key in found:
            self.columns.setdefault(key, len(self.columns))
        row = np.full((len(self.columns), 4), np.nan, np.float32)
        with np.errstate(all="ignore"):
            for key, numbers in found.items():
                row[self.columns[key], : len(numbers)] = numbers
        self.rows[iteration] = row

    def thin(self, spared: set[int]) -> None:
        """Keep a row for every so many iterations, and so evenly over all of the run."""
        while len(self.rows) > self.capacity + len(spared):
            self._gap *= 2
            # Neighbours may be steps of different trainers, so what they measured tells them apart.
            firsts: dict[tuple[int, bytes], int] = {}
            for at in sorted(self.rows):
                firsts.setdefault((at // self._gap, np.isnan(self.rows[at][:, 1]).tobytes()), at)
            kept = {*firsts.values(), *spared}
            self.rows = {at: row for at, row in self.rows.items() if at in kept}
            if self._gap > max(self.rows):
                return

    def series(self, name: str, of_parameter: bool, length: int) -> np.ndarray:
        """Of shape (4, length)."""
        column, numbers = self.columns[of_parameter, name], np.full((4, length), np.nan)
        for at, row in self.rows.items():
            if column < len(row):
                numbers[:, at] = row[column]
        return numbers
