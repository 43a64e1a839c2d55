"""History: what `watch` gives, and `load`."""

import numbers
import os
import time
from typing import Any, Protocol

import numpy as np

from ..._core import ArgumentError, IndexRangeError, MXNetError, suggestion
from ..._frontend import display as _display
from ...gluon import Block, Parameter
from .._captions import counted
from .._lookup import UnknownNameError
from .._names import dotted
from .._run import Run
from ._archive import Archive
from ._finding import TrainingFinding
from ._saving import save
from ._table import BlockStatistics, ParameterStatistics
from ._timeline import Timeline

_SECONDS_BETWEEN_DRAWS = 1.0
_DRAWING_SHARE = 0.02  # of the time, at most


class Source(Protocol):
    """The watcher, which a loaded history does not have."""

    is_open: bool
    on_iteration: Any

    def catch_up(self) -> None: ...

    def conclude(self) -> None: ...

    def restore(self, iteration: int) -> None: ...


class History:
    """A training run. As the last line of a cell, it is the timeline.

    Iterations count from 0, and negative numbers from the end.
    """

    def __init__(self, archive: Archive, source: Source | None) -> None:
        self._held, self._source = archive, source
        self._timeline: Timeline | None = None
        self._output: Any = None
        self._next_draw = 0.0

    @property
    def _archive(self) -> Archive:
        if self._source is not None:
            self._source.catch_up()
        return self._held

    @property
    def _concluded(self) -> Archive:
        archive = self._archive
        if self._source is not None:
            self._source.conclude()
        return archive

    def __len__(self) -> int:
        return len(self._archive.losses)

    @property
    def loss(self) -> np.ndarray:
        """For each iteration, the mean of what backward was called on."""
        return np.array(self._archive.losses, np.float64)

    @property
    def findings(self) -> list[TrainingFinding]:
        """What went wrong, in order, with each cause once."""
        return list(self._concluded.findings)

    @property
    def blocks(self) -> list[str]:
        """The names of the blocks that have statistics."""
        return self._concluded.table.names(of_parameters=False)

    @property
    def parameters(self) -> list[str]:
        """The names of the parameters that have statistics."""
        return self._concluded.table.names(of_parameters=True)

    def __getitem__(self, wanted: Any) -> Any:
        """The statistics of a block's output or of a parameter, given by name or as itself."""
        archive = self._concluded
        if isinstance(wanted, Block):
            scopes = [x for x in wanted._call_scopes.values() if x.chain[0] in archive.names.roots]
            wanted = archive.names.blocks(scopes[0])[-1] if scopes else wanted.name
        wanted = wanted.name if isinstance(wanted, Parameter) else wanted
        if not isinstance(wanted, str):
            raise ArgumentError(
                f"A history takes a name, a Block or a Parameter in its brackets, not "
                f"{wanted!r:.60}. For one iteration, use rewind."
            )
        blocks, parameters = self.blocks, self.parameters
        known = blocks + parameters
        name = archive.names.find(wanted, known) or archive.names.find(dotted(wanted), known)
        if name is None:
            advice = suggestion(wanted, known) or " `blocks` and `parameters` have the names."
            raise UnknownNameError(f"Nothing in the history is called {wanted!r}.{advice}")
        archive.fill_in()
        series = archive.table.series(name, name not in blocks, len(self))
        return BlockStatistics(*series) if name in blocks else ParameterStatistics(*series[:3])

    __iter__ = None  # or Python would try the names 0, 1, 2

    @property
    def nbytes(self) -> int:
        """How much of the budget it takes, in memory and on disk together."""
        archive = self._archive
        return archive.shelf.nbytes + archive.reserved_bytes

    @property
    def rewindable(self) -> list[range]:
        """The iterations that can be rewound."""
        return self._archive.shelf.ranges()

    def can_rewind(self, iteration: int) -> bool:
        """Whether `rewind` has that iteration."""
        try:
            return self._archive.can_rewind(self._index(iteration))
        except IndexRangeError:
            return False

    def rewind(self, iteration: int) -> Run:
        """That iteration as a Run, replayed from the log. The model is left as it is."""
        return self._archive.rewind(self._index(iteration))

    def restore(self, iteration: int) -> None:
        """Put parameters, states, optimizers and seeds back to just before that iteration."""
        if self._source is None:
            raise MXNetError(
                "A loaded history has no model to restore. The parameters of an iteration are in "
                "rewind(iteration)[name].value."
            )
        self._source.restore(self._index(iteration))

    def _index(self, iteration: Any) -> int:
        if isinstance(iteration, bool) or not isinstance(iteration, numbers.Integral):
            raise ArgumentError(f"An iteration is a whole number, not {iteration!r:.60}.")
        if not -(count := len(self)) <= int(iteration) < count:
            has = counted(count, "iteration")
            raise IndexRangeError(f"There is no iteration {iteration}: the history has {has}.")
        return int(iteration) % count

    def save(self, path: str | os.PathLike) -> None:
        """Write it as one file, which `debug.load` reads and which holds no code."""
        save(self._concluded, path)

    def overlay(
        self, other: "History", names: tuple[str, str] = ("this run", "the other")
    ) -> Timeline:
        """The timeline, with the loss of `other` drawn over it."""
        if not isinstance(other, History):
            raise ArgumentError(f"A history is overlaid with another, not with {other!r:.60}.")
        if isinstance(names, str) or len(names) != 2:
            raise ArgumentError(f"`names` must be two, one for each history, not {names!r:.60}.")
        return Timeline([self._finished(), other._finished()], list(map(str, names)))

    def _finished(self) -> Archive:
        archive = self._concluded
        archive.fill_in()
        return archive

    def __repr__(self) -> str:
        return f"<{Timeline([self._concluded], ['']).title}>"

    # ---- In a notebook

    def _repr_mimebundle_(self, include: Any = None, exclude: Any = None) -> Any:
        if self._output is not None and self._output.is_in_this_cell:
            return {}  # it is on the screen already
        self._finished()
        return self._own_timeline()._repr_mimebundle_()

    def _own_timeline(self) -> Timeline:
        self._timeline = self._timeline or Timeline([self._held], [""])
        return self._timeline

    def _show_live(self) -> None:
        if _display.in_notebook() and self._source is not None:
            self._output = _display.extension().LiveTimeline(self._own_timeline())
            self._source.on_iteration = self._draw

    def _draw(self) -> None:
        if time.monotonic() >= self._next_draw and self._source is not None:
            self._source.conclude()
            started = time.monotonic()
            self._output.draw()
            pause = (time.monotonic() - started) / _DRAWING_SHARE
            self._next_draw = started + max(pause, _SECONDS_BETWEEN_DRAWS)

    def _end_live(self) -> None:
        if self._output is not None:
            self._finished()
            self._output.finish()
