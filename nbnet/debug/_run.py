"""`record`, and the Run that it gives."""

import contextlib
import json
import numbers
import os
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

from .._core.ir.errors import ArgumentError
from .._core.runtime.engine import engine
from .._core.runtime.scopes import changed
from . import _findings
from ._captions import counted, in_bytes
from ._document import Document, run_document, trace_events
from ._findings import Finding
from ._ledger import Buffer
from ._memory import Usage, usage
from ._outline import Group, outline
from ._recorder import MAX_STEPS, SNAPSHOT_BYTES, Recorder
from ._slices import slice_of
from ._step import Step
from ._viewable import Viewable


class Run(Viewable):
    """What `record` saw. As the last line of a cell, it is the debugger.

    Attributes:
        error: the exception that ended the recorded code, or None.
    """

    _holds_values = True

    def __init__(self, recorder: Recorder) -> None:
        self.error: BaseException | None = None
        self._recorder = recorder
        self._cursor = 0
        self._outline = Group("", "")
        self._settled = 0  # how many steps there were when the outline was made
        self._survivors: set[Buffer] | None = None

    @property
    def steps(self) -> list[Step]:
        """Every step, in program order."""
        transcript = self._recorder.transcript
        if self._settled != len(transcript.steps):
            engine.drain()
            self._outline = outline(transcript.diagram.vertices)
            self._settled = len(transcript.steps)
        return list(transcript.steps)

    def first_nonfinite(self) -> Step | None:
        """The first step that wrote a NaN or an infinity."""
        return _findings.first_nonfinite(self.steps)

    @property
    def findings(self) -> list[Finding]:
        """The mistakes that raised nothing, in program order."""
        return _findings.find(self._recorder, self.steps)

    @property
    def peak_bytes(self) -> int:
        """The most memory that the arrays made in the run needed at once."""
        return max(self._usage().bytes_at, default=0)

    def goto(self, step: Step | int) -> Self:
        """Make the debugger open at a step, given as a Step or by its number."""
        steps = self.steps
        number = step.number if isinstance(step, Step) else step
        if not isinstance(number, numbers.Integral) or not 1 <= number <= len(steps):
            raise ArgumentError(f"The steps are numbered from 1 to {len(steps)}, not {step!r}.")
        self._cursor = int(number) - 1
        return self

    def save(self, path: str | os.PathLike, values: bool = False) -> None:
        """Write the debugger as one `.html` file, its graph as `.svg`, or `.json` for Perfetto.

        The HTML has each array's statistics and histogram. With `values`, it also has the first
        two-dimensional slice of each.
        """
        suffix = Path(path).suffix.lower()
        if values and suffix != ".html":
            raise ArgumentError("Only an .html file can hold values.")
        if suffix == ".json":
            Path(path).write_text(json.dumps(trace_events(self)), encoding="utf-8")
            return
        document = self._document()
        if values:
            tensors = self._recorder.transcript.ledger.tensors
            document["slices"] = [None if t.snapshot is None else slice_of(t) for t in tensors]
        self._save_picture(path, document, ".html, .svg or .json")

    def __repr__(self) -> str:
        steps = self.steps
        phases = Counter(step.phase for step in steps)
        parts = [", ".join(f"{count:,} {phase}" for phase, count in phases.items())]
        parts.append(f"peak {in_bytes(self.peak_bytes)}")
        parts += [counted(len(found), "finding")] if (found := self.findings) else []
        return f"<Run of {counted(len(steps), 'step')}: {'; '.join(filter(None, parts))}>"

    def _finish(self) -> None:
        engine.drain()
        self._survivors = self._alive()

    def _alive(self) -> set[Buffer]:
        buffers = self._recorder.transcript.ledger.buffers
        return {each for each in buffers if each.storage and each.storage() is not None}

    def _usage(self) -> Usage:
        survivors = self._alive() if self._survivors is None else self._survivors
        return usage(self._recorder.transcript.ledger, len(self.steps), survivors)

    def _notes(self) -> list[str]:
        recorder, ledger = self._recorder, self._recorder.transcript.ledger
        notes = []
        if self.error is not None:
            first_line = str(self.error).partition("\n")[0]
            notes.append(f"The run ended in {type(self.error).__name__}: {first_line}")
        if recorder.unrecorded:
            notes.append(
                f"Recording stopped at max_steps={recorder.max_steps:,}; "
                f"{counted(recorder.unrecorded, 'later step')} ran unrecorded."
            )
        if ledger.dropped:
            notes.append(
                f"Snapshots reached their budget of {in_bytes(ledger.budget)}, so only statistics "
                f"were kept of {counted(ledger.dropped, 'array')}."
            )
        return notes

    def _document(self) -> Document:
        return run_document(self)

    def _answer(self, request: dict[str, Any]) -> Any:
        if request["ask"] == "slices":
            tensors = self._recorder.transcript.ledger.tensors
            return [slice_of(tensors[each], request.get("index")) for each in request["tensors"]]
        return trace_events(self) if request["ask"] == "trace" else super()._answer(request)


@contextlib.contextmanager
def record(
    optimized: bool = False, snapshot_bytes: int = SNAPSHOT_BYTES, max_steps: int = MAX_STEPS
) -> Iterator[Run]:
    """Record every operator that this thread runs inside `with`.

    Operators go through the engine's queue one by one, unfused. With `optimized`, they run as they
    would unwatched, so a step may be a whole segment of a graph. Values are copied until they
    fill `snapshot_bytes`; after that only their statistics are kept. Recording stops after
    `max_steps`, and the code runs on.
    """
    check_limits(snapshot_bytes, max_steps)
    engine.drain()
    run = Run(Recorder(not optimized, snapshot_bytes, max_steps))
    try:
        with changed(observer=run._recorder):
            yield run
    except BaseException as error:
        run.error = error
        raise
    finally:
        run._finish()


def check_limits(snapshot_bytes: Any, max_steps: Any) -> None:
    for name, value, least in (("snapshot_bytes", snapshot_bytes, 0), ("max_steps", max_steps, 1)):
        if not isinstance(value, numbers.Real) or not float(value) >= least:
            raise ArgumentError(f"`{name}` must be a number, {least} or more, not {value!r}.")
