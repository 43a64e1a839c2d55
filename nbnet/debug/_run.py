"""`record`, and the Run that it gives."""

import contextlib
import json
import numbers
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np

from .._core import ArgumentError, changed, engine
from .._core.formats import replacing
from ._attention import is_attention, pattern_of
from ._captions import counted, in_bytes
from ._document import Document
from ._findings import Finding
from ._ledger import Buffer
from ._lookup import Watch, watch
from ._memory import Usage, usage
from ._pattern_slices import PatternSlice, pattern_slice, saved_slices
from ._recorder import Recorder
from ._recording import MAX_STEPS, Recording
from ._run_document import RunWriter
from ._slices import first_slices, slices_of
from ._snapshots import SNAPSHOT_BYTES
from ._step import Step
from ._timeline import trace_of
from ._tokens import Tokens
from ._viewable import Viewable


class Run(Viewable):
    """What `record` saw. As the last line of a cell, it is the debugger.

    Attributes:
        error: the exception that ended the recorded code, or None.
    """

    _holds_values = True

    def __init__(self, recording: Recording) -> None:
        super().__init__()
        self.error: BaseException | None = None
        self._recording = recording
        recording.belong_to(self)
        self._cursor = 0
        self._tokens: list[Tokens] = []
        self._survivors: set[Buffer] | None = None
        self._last_usage: tuple[object, Usage] | None = None  # with what it depends on

    @property
    def _recorder(self) -> Recorder:
        return self._recording.shown

    def _wait(self) -> None:
        """For the steps that have been pushed."""
        if self._survivors is None:
            engine.drain()

    @property
    def steps(self) -> list[Step]:
        """Every step that is kept, in program order."""
        self._wait()
        transcript = self._recorder.transcript
        transcript.outline()
        return [step for step in transcript.steps if step._done]

    @property
    def current(self) -> Step | None:
        """The step that the debugger opens at."""
        steps = self.steps
        return steps[self._cursor] if steps else None

    def __getitem__(self, name: Any) -> Watch:
        """A block's or operator's output, or a parameter, with its `value` and `grad`.

        It takes a name, or the Block or Parameter itself.
        """
        return watch(name, self._recorder.transcript, self._steps_seen())

    __iter__ = None  # or Python would try the names 0, 1, 2

    def _steps_seen(self) -> int:
        return len(self.steps)

    def first_nonfinite(self) -> Step | None:
        """The first step that wrote a NaN, or an infinity that is not a mask."""
        self._wait()
        return self._recording.findings().first_nonfinite

    @property
    def findings(self) -> list[Finding]:
        """The mistakes that raised nothing, in program order."""
        self._wait()
        return self._recording.findings().listed(self.error)

    @property
    def peak_bytes(self) -> int:
        """The most memory that the arrays made in the run needed at once."""
        return max(self._usage().bytes_at, default=0)

    @property
    def attentions(self) -> list[Step]:
        """The steps that have an attention `pattern()`, in program order."""
        return list(filter(is_attention, self.steps))

    def set_tokens(
        self, tokens: Sequence[Any], keys: Sequence[Any] | None = None, within: str = ""
    ) -> Self:
        """Label the axes of attention patterns.

        Args:
            tokens: a list of strings for the first sample, or such a list for each sample.
            keys: the same for the keys, where they are of another sequence.
            within: only for blocks whose path has this in it, such as `"cross_attn"`. Where
                several calls apply, the latest counts.
        """
        given = Tokens.checked(tokens, keys, within)
        patterns = [pattern_of(step) for step in self.attentions if given.are_for(step)]
        fits = any(any(given.labels(each, 0)) for each in patterns)
        if not fits and self._survivors is not None:  # a paused run has more to come
            place = f" within {within!r}" if within else ""
            if not patterns:
                raise ArgumentError(f"This run has no attention{place} to give tokens to.")
            *_, query_count, key_count = patterns[-1].sizes
            raise ArgumentError(
                f"{counted(len(given.queries[0]), 'token')} fit no attention{place}. The last has "
                f"{query_count:,} queries and {key_count:,} keys. Include special tokens and "
                "padding."
            )
        self._tokens.append(given)
        return self._changed()

    def _tokens_for(self, step: Step) -> Tokens | None:
        return next((each for each in reversed(self._tokens) if each.are_for(step)), None)

    def goto(self, step: Step | int) -> Self:
        """Move the debugger to a step, given as a Step or by its number."""
        steps = self.steps
        if not steps:
            raise ArgumentError("This run has no steps to go to.")
        first, last = steps[0].number, steps[-1].number
        number = step.number if isinstance(step, Step) else step
        if not isinstance(number, numbers.Integral) or not first <= number <= last:
            is_cut = len(self._recording.pages) > 1 or first > 1
            advice = " To keep more, record again with a larger `max_steps`." * is_cut
            raise ArgumentError(
                f"The steps are numbered from {first} to {last}, not {step!r}.{advice}"
            )
        if isinstance(step, Step) and step not in steps:
            raise ArgumentError(f"{step!r} is not of this run. Give its `number` to go to that.")
        self._cursor = int(number) - first
        return self._changed()

    def step(self, count: int = 1) -> Self:
        """Move the debugger on by `count` steps, or to the last."""
        self._check_count(count)
        return self.goto(self._number_at(min(self._cursor + count, len(self.steps) - 1)))

    def back(self, count: int = 1) -> Self:
        """Move the debugger back by `count` steps, or to the first."""
        self._check_count(count)
        return self.goto(self._number_at(max(self._cursor - count, 0)))

    def _number_at(self, index: int) -> int:
        return self._recorder.transcript.skipped + index + 1

    @staticmethod
    def _check_count(count: Any) -> None:
        if not isinstance(count, numbers.Integral) or int(count) < 1:
            raise ArgumentError(f"The number of steps must be 1 or more, not {count!r}.")

    def save(self, path: str | os.PathLike, values: bool = False) -> None:
        """Write the debugger as one `.html` file, its graph as `.svg`, or `.json` for Perfetto.

        The HTML has each array's statistics and histogram, and the first sample's attention
        patterns. With `values`, it also has a heat map of one two-dimensional slice of each array.
        """
        suffix = Path(path).suffix.lower()
        if values and suffix != ".html":
            raise ArgumentError("Only an .html file can hold values.")
        if suffix == ".json":
            with replacing(path) as file:
                file.write(json.dumps(trace_of(self.steps, self._recorder)).encode())
            return
        document = self._document()
        if values:
            document["slices"] = first_slices(self._recorder.transcript)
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
        self._wait()
        self._recording.close()
        self._survivors = self._alive()

    def _alive(self) -> set[Buffer]:
        buffers = self._recorder.transcript.ledger.buffers
        return {each for each in buffers if each.storage and each.storage() is not None}

    def _usage(self) -> Usage:
        survivors = self._alive() if self._survivors is None else self._survivors
        transcript = self._recorder.transcript
        key = transcript.skipped, transcript.pushes, survivors
        if self._last_usage is None or self._last_usage[0] != key:
            self._last_usage = key, usage(transcript.ledger, len(transcript.steps), survivors)
        return self._last_usage[1]

    def _notes(self) -> list[str]:
        notes = self._notes_on_max_steps()
        if self.error is not None:
            first_line = str(self.error).partition("\n")[0]
            notes.append(f"The run ended in {type(self.error).__name__}: {first_line}")
        if dropped := self._recorder.album.dropped:
            notes.append(
                f"Snapshots reached their budget, so only statistics were kept of "
                f"{counted(dropped, 'array')}. `snapshot_bytes` sets it."
            )
        return notes

    def _notes_on_max_steps(self) -> list[str]:
        recording = self._recording
        later = recording.count - len(self._recorder.transcript.steps)
        cut = f"Recording stopped at max_steps={recording.max_steps:,}"
        return [f"{cut}; {counted(later, 'later step')} ran, and were only checked."] * (later > 0)

    def _document(self) -> Document:
        title, findings, kept = repr(self), self.findings, set(self._recorder.transcript.steps)
        elsewhere = [each for each in findings if each.step not in kept]
        return self._writer().document(self._usage()) | {
            "title": title,
            "notes": [*self._notes(), *map(_as_note, elsewhere)],
            "cursor": self._cursor,
            "attentions": [step._index for step in self.attentions],
            "findings": [
                {"kind": kind, "message": message, "step": step._index}
                for kind, message, step in findings
                if step is not None and step in kept
            ],
        }

    def _patterns(self, room: int) -> dict[int, PatternSlice]:
        steps = sorted(self.attentions, key=lambda step: step._index != self._cursor)
        return saved_slices([(step, self._tokens_for(step)) for step in steps], room)

    def _writer(self) -> RunWriter:
        return RunWriter(self._recorder)

    def _answer(self, request: dict[str, Any]) -> Any:
        if request["ask"] == "slices":
            tensors = self._recorder.transcript.ledger.tensors
            return slices_of([tensors[each] for each in request["tensors"]], request.get("view"))
        if request["ask"] == "pattern":
            step = self._recorder.transcript.steps[request["step"]]
            return pattern_slice(step, self._tokens_for(step), request.get("view"))
        if request["ask"] == "trace":
            return trace_of(self.steps, self._recorder)
        return super()._answer(request)


def _as_note(finding: Finding) -> str:
    where = f"At step {finding.step.number:,}, which was not kept: " if finding.step else ""
    return f"! {where}{finding.message}"


def record(
    optimized: bool = False, snapshot_bytes: int = SNAPSHOT_BYTES, max_steps: int = MAX_STEPS
) -> contextlib.AbstractContextManager[Run]:
    """Record every operator that this thread runs inside `with`.

    Operators go through the engine's queue one by one, unfused. With `optimized`, they run as they
    would unwatched, so a step may be a whole segment of a graph. Values are kept until they fill
    `snapshot_bytes`, and after that only their statistics. Steps after `max_steps` are checked for
    findings, but not kept.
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
    run = Run(Recording(stepwise, snapshot_bytes, max_steps))
    try:
        with changed(observer=run._recording):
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
