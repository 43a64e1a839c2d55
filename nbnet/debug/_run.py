"""`record`, and the Run that it gives."""

import contextlib
import json
import numbers
import os
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

import numpy as np

from .._core.ir.errors import ArgumentError
from .._core.runtime.engine import engine
from .._core.runtime.scopes import changed
from . import _findings
from ._captions import counted, in_bytes
from ._document import Document
from ._findings import Finding
from ._ledger import Buffer
from ._lookup import Watch, watch
from ._memory import Usage, usage
from ._recorder import MAX_STEPS, SNAPSHOT_BYTES, Recorder
from ._run_document import RunWriter
from ._slices import slice_of
from ._step import Step
from ._timeline import trace_of
from ._viewable import Viewable


class Run(Viewable):
    """What `record` saw. As the last line of a cell, it is the debugger.

    Attributes:
        error: the exception that ended the recorded code, or None.
    """

    _holds_values = True

    def __init__(self, recorder: Recorder) -> None:
        super().__init__()
        self.error: BaseException | None = None
        self._recorder = recorder
        self._cursor = 0
        self._survivors: set[Buffer] | None = None
        self._last_usage: tuple[object, Usage] | None = None  # with what it depends on

    @property
    def steps(self) -> list[Step]:
        """Every step, in program order."""
        if self._survivors is None:
            engine.drain()
        transcript = self._recorder.transcript
        transcript.outline()
        return [step for step in transcript.steps if step._done]

    @property
    def current(self) -> Step | None:
        """The step that the debugger opens at."""
        steps = self.steps
        return steps[self._cursor] if steps else None

    def __getitem__(self, name: str) -> Watch:
        """A block's or operator's output, or a parameter, with its `value` and `grad`."""
        return watch(name, self._recorder.transcript, self._steps_seen())

    __iter__ = None  # or Python would try the names 0, 1, 2

    def _steps_seen(self) -> int:
        return len(self.steps)

    def first_nonfinite(self) -> Step | None:
        """The first step that wrote a NaN or an infinity."""
        return _findings.first_nonfinite(self.steps)

    @property
    def findings(self) -> list[Finding]:
        """The mistakes that raised nothing, in program order."""
        return _findings.find(self._recorder, self.steps, self.error)

    @property
    def peak_bytes(self) -> int:
        """The most memory that the arrays made in the run needed at once."""
        return max(self._usage().bytes_at, default=0)

    def goto(self, step: Step | int) -> Self:
        """Move the debugger to a step, given as a Step or by its number."""
        steps = self.steps
        if not steps:
            raise ArgumentError("This run has no steps to go to.")
        if isinstance(step, Step) and step not in steps:
            raise ArgumentError(f"{step!r} is not of this run. Give its `number` to go to that.")
        number = step.number if isinstance(step, Step) else step
        if not isinstance(number, numbers.Integral) or not 1 <= number <= len(steps):
            raise ArgumentError(f"The steps are numbered from 1 to {len(steps)}, not {step!r}.")
        self._cursor = int(number) - 1
        return self._changed()

    def step(self, count: int = 1) -> Self:
        """Move the debugger on by `count` steps, or to the last."""
        self._check_count(count)
        return self.goto(min(self._cursor + 1 + count, len(self.steps)))

    def back(self, count: int = 1) -> Self:
        """Move the debugger back by `count` steps, or to the first."""
        self._check_count(count)
        return self.goto(max(self._cursor + 1 - count, 1))

    @staticmethod
    def _check_count(count: Any) -> None:
        if not isinstance(count, numbers.Integral) or int(count) < 1:
            raise ArgumentError(f"The number of steps must be 1 or more, not {count!r}.")

    def save(self, path: str | os.PathLike, values: bool = False) -> None:
        """Write the debugger as one `.html` file, its graph as `.svg`, or `.json` for Perfetto.

        The HTML has each array's statistics and histogram. With `values`, it also has the first
        two-dimensional slice of each.
        """
        suffix = Path(path).suffix.lower()
        if values and suffix != ".html":
            raise ArgumentError("Only an .html file can hold values.")
        if suffix == ".json":
            Path(path).write_text(
                json.dumps(trace_of(self.steps, self._recorder)), encoding="utf-8"
            )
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
        parts += [f"ended in {type(self.error).__name__}"] if self.error else []
        return f"<Run of {counted(len(steps), 'step')}: {'; '.join(filter(None, parts))}>"

    def _finish(self) -> None:
        engine.drain()
        self._survivors = self._alive()

    def _alive(self) -> set[Buffer]:
        buffers = self._recorder.transcript.ledger.buffers
        return {each for each in buffers if each.storage and each.storage() is not None}

    def _usage(self) -> Usage:
        survivors = self._alive() if self._survivors is None else self._survivors
        transcript = self._recorder.transcript
        key = transcript.pushes, survivors
        if self._last_usage is None or self._last_usage[0] != key:
            self._last_usage = key, usage(transcript.ledger, len(transcript.steps), survivors)
        return self._last_usage[1]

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
        title = repr(self)
        return self._writer().document(self._usage()) | {
            "title": title,
            "notes": self._notes(),
            "cursor": self._cursor,
            "findings": [
                {"kind": kind, "message": message, "step": step and step.number - 1}
                for kind, message, step in self.findings
            ],
        }

    def _writer(self) -> RunWriter:
        return RunWriter(self._recorder)

    def _answer(self, request: dict[str, Any]) -> Any:
        if request["ask"] == "slices":
            tensors = self._recorder.transcript.ledger.tensors
            return [slice_of(tensors[each], request.get("index")) for each in request["tensors"]]
        if request["ask"] == "trace":
            return trace_of(self.steps, self._recorder)
        return super()._answer(request)


def record(
    optimized: bool = False, snapshot_bytes: int = SNAPSHOT_BYTES, max_steps: int = MAX_STEPS
) -> contextlib.AbstractContextManager[Run]:
    """Record every operator that this thread runs inside `with`.

    Operators go through the engine's queue one by one, unfused. With `optimized`, they run as they
    would unwatched, so a step may be a whole segment of a graph. Values are copied until they
    fill `snapshot_bytes`; after that only their statistics are kept. Recording stops after
    `max_steps`, and the code runs on.
    """
    if not isinstance(optimized, bool | numbers.Integral | np.bool_):
        raise ArgumentError(
            "record takes no function or model. Write `with debug.record() as run:`, and the code "
            "under it."
        )
    check_limits(snapshot_bytes, max_steps)
    return _recording(not optimized, snapshot_bytes, max_steps)


@contextlib.contextmanager
def _recording(stepwise: bool, snapshot_bytes: int, max_steps: int) -> Iterator[Run]:
    engine.drain()
    run = Run(Recorder(stepwise, snapshot_bytes, max_steps))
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
