"""The stretches of a history, within its budget. Older ones go to a temporary folder."""

import bisect
import itertools
import marshal
import os
import shutil
import tempfile
import weakref
from pathlib import Path
from typing import IO

import numpy as np

from ..._core import BYTE, MXNetError
from .._captions import in_bytes
from ._log import Contents, Stretch

_IN_MEMORY = 32 << 20
_AROUND = 5  # iterations on each side of a finding


class Shelf:
    def __init__(self, budget: float) -> None:
        self.budget = budget
        self.stretches: list[Stretch] = []  # those that are kept, in order
        self.gaps: dict[int, str] = {}  # their iterations that cannot be shown, and why
        self._marked: list[int] = []
        self._folder: Path | None = None

    @property
    def nbytes(self) -> int:
        return sum(stretch.nbytes for stretch in self.stretches)

    def mark(self, iteration: int) -> None:
        """Keep the iterations around this one for as long as can be."""
        self._marked.append(iteration)

    def holding(self, iteration: int) -> Stretch | None:
        index = bisect.bisect_right(self.stretches, iteration, key=lambda each: each.first) - 1
        is_kept = index >= 0 and iteration in self.stretches[index].iterations
        return self.stretches[index] if is_kept else None

    def require(self, iteration: int) -> Stretch:
        if (stretch := self.holding(iteration)) is None:
            reason = f"It did not fit in budget_bytes ({in_bytes(self.budget)})."
            raise MXNetError(
                f"Iteration {iteration:,} is no longer kept. {self.gaps.get(iteration, reason)} "
                f"Those that can be rewound are: {described(self.ranges())}."
            )
        return stretch

    def ranges(self) -> list[range]:
        """Of the iterations that can be rewound."""
        found: list[range] = []
        for stretch in self.stretches:
            has_gaps = not self.gaps.keys().isdisjoint(stretch.iterations)
            single = (range(at, at + 1) for at in stretch.iterations if at not in self.gaps)
            for part in single if has_gaps else [stretch.iterations]:
                if found and found[-1].stop == part.start:
                    found[-1] = range(found[-1].start, part.stop)
                elif part:
                    found.append(part)
        return found

    def contents(self, stretch: Stretch) -> Contents:
        if stretch.contents is not None:
            return stretch.contents
        try:
            with self._path(stretch).open("rb") as file:
                packed, parameters, sizes = marshal.load(file)
                return Contents(packed, split_values(np.fromfile(file, BYTE), sizes), parameters)
        except (OSError, EOFError, ValueError) as error:
            raise MXNetError(f"The temporary file of these iterations is gone: {error}") from None

    # ---- Making room

    def fit(self, reserved: int) -> None:
        """`reserved` bytes of the budget are in other use. The latest stretch stays in memory."""
        excess = self.nbytes + reserved - self.budget
        for stretch in sorted(self.stretches[:-1], key=self._worth) if excess > 0 else ():
            if excess > 0:
                excess -= stretch.nbytes
                self.drop(stretch)
        held = [each for each in self.stretches[:-1] if each.contents is not None]
        excess = sum(each.nbytes for each in held) - min(_IN_MEMORY, self.budget / 4)
        for stretch in held:
            if excess > 0:
                excess -= stretch.nbytes
                self._spill(stretch)

    def _worth(self, stretch: Stretch) -> tuple[int, int]:
        """First the old go, then what is only near a finding, and last the earliest findings."""
        first, last = stretch.first, stretch.first + stretch.count - 1
        if any(first <= at <= last for at in self._marked):
            return 2, -first
        is_near = any(first - _AROUND <= at <= last + _AROUND for at in self._marked)
        return (1, -first) if is_near or stretch is self.stretches[-2] else (0, first)

    def drop(self, stretch: Stretch) -> None:
        self.stretches.remove(stretch)
        if stretch.contents is None:
            self._path(stretch).unlink(missing_ok=True)
        for iteration in stretch.iterations:
            self.gaps.pop(iteration, None)
        stretch.contents, stretch.forms, stretch.is_dropped = None, {}, True

    def _spill(self, stretch: Stretch) -> None:
        contents = self.contents(stretch)
        try:
            with self._path(stretch).open("wb") as file:
                marshal.dump((contents.packed, contents.parameters, sizes_of(contents)), file)
                write_values(contents, file)
            stretch.contents = None
        except OSError:  # the budget allows it in memory too, and training must go on
            if self._folder is not None:
                self._path(stretch).unlink(missing_ok=True)

    def _path(self, stretch: Stretch) -> Path:
        if self._folder is None:
            self._folder = Path(tempfile.mkdtemp(prefix="nbnet-history-"))
            weakref.finalize(self, _remove, self._folder, os.getpid())
        return self._folder / str(stretch.first)


def _remove(folder: Path, owner: int) -> None:
    if os.getpid() == owner:  # and not a DataLoader's worker
        shutil.rmtree(folder, ignore_errors=True)


def sizes_of(contents: Contents) -> list[tuple[int, int]]:
    return [(number, values.nbytes) for number, values in contents.values.items()]


def write_values(contents: Contents, file: IO[bytes]) -> None:
    for values in contents.values.values():
        file.write(values.data)


def split_values(joined: np.ndarray, sizes: list[tuple[int, int]]) -> dict[int, np.ndarray]:
    ends = [0, *itertools.accumulate(size for _, size in sizes)]
    if ends[-1] != len(joined):
        raise ValueError(f"it has {len(joined):,} bytes of values, and not {ends[-1]:,}")
    return {n: joined[start : start + size] for (n, size), start in zip(sizes, ends, strict=False)}


def described(ranges: list[range]) -> str:
    parts = [f"{each[0]:,}" + f" to {each[-1]:,}" * (len(each) > 1) for each in ranges]
    shown = parts if len(parts) <= 8 else [*parts[:4], "…", *parts[-3:]]
    return ", ".join(shown) or "none"
