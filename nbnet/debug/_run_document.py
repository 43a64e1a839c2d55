"""The steps and tensors of a run as plain data, on top of the document of its graph."""

import math
from collections.abc import Sequence
from typing import Any

from ._document import Document, GraphWriter, numbered, type_name
from ._ledger import Tensor
from ._memory import Span, Usage
from ._nonfinite import writes_only_masks
from ._reasons import explain_wait
from ._recorder import Recorder
from ._snapshots import Snapshot
from ._statistics import Histogram, Statistics
from ._step import Step, Write
from ._timeline import Clock

_DIGITS = "0123456789abcdefghijklmnopqrstuvwxyz"


class RunWriter:
    """Writes what has been pushed so far. Asked again, it rewrites only the steps that ran since.

    An entry that has not changed stays the same object, and none is ever changed in place.
    """

    def __init__(self, recorder: Recorder, earlier: "RunWriter | None" = None) -> None:
        """A live run is written anew after each push, with what it can use of the `earlier`."""
        self._recorder: Recorder = recorder
        is_same_page = earlier is not None and earlier._recorder is recorder
        self._encoded: dict[Snapshot, Any] = earlier._encoded if earlier and is_same_page else {}
        transcript = recorder.transcript
        self._pushes = transcript.pushes
        self._steps, self._chores = list(transcript.steps), list(transcript.chores)
        self._graph = GraphWriter(transcript.diagram.vertices)
        self._graph_data = self._graph.document("run", "", transcript.outline(), ())
        self._tensors = numbered(transcript.ledger.tensors)
        self._dropped = recorder.album.dropped
        self._unfinished = [each for each in (*self._steps, *self._chores) if not each._done]
        self._clock, self._spans = Clock(recorder), dict[Tensor, Span]()
        self._step_data = [self._step(step) for step in self._steps]
        self._chore_data = {chore: self._timing(chore) for chore in self._chores if chore._done}
        self._tensor_data = [self._tensor(tensor) for tensor in self._tensors]

    def is_for(self, recorder: Recorder) -> bool:
        """Whether catching up will do."""
        return recorder is self._recorder and recorder.transcript.pushes == self._pushes

    def document(self, usage: Usage) -> Document:
        self._catch_up()
        self._note_dropped_values()
        self._take_spans(usage.tensors)
        recorder = self._recorder
        return self._graph_data | {
            "stepwise": recorder.stepwise,
            "skipped": recorder.transcript.skipped,
            "steps": list(self._step_data),
            "chores": [self._chore_data[each] for each in self._chores if each in self._chore_data],
            "blocks": [
                {
                    "source": self._graph.source(site.source),
                    "started": self._clock.milliseconds(started),
                    "ended": self._clock.milliseconds(ended),
                }
                for site, started, ended in recorder.blocks
            ],
            "tensors": list(self._tensor_data),
            "buffers": [(each.number, each.nbytes, *span) for each, span in usage.buffers.items()],
            "bytesAt": usage.bytes_at,
            "measuredBytes": recorder.measured_bytes,
            "foundBytes": usage.found_bytes,
            "sources": self._graph.sources(),
        }

    def _catch_up(self) -> None:
        finished = {step for step in self._unfinished if step._done}
        if not finished:
            return
        self._unfinished = [step for step in self._unfinished if step not in finished]
        self._clock = Clock(self._recorder)
        for step in finished:
            if step._is_chore:
                self._chore_data[step] = self._timing(step)
            else:
                self._step_data[step._index] = self._step(step)
            added_to = [write.before for write in step.writes]
            for access in filter(None, (*step.reads, *step.writes, *added_to)):
                if (index := self._tensors.get(access._tensor)) is not None:
                    self._tensor_data[index] = self._tensor(access._tensor)

    def _note_dropped_values(self) -> None:
        if self._dropped != self._recorder.album.dropped:
            self._dropped = self._recorder.album.dropped
            for tensor, index in self._tensors.items():
                if tensor.missing != self._tensor_data[index]["missing"]:
                    self._tensor_data[index] = self._tensor(tensor)

    def _take_spans(self, spans: dict[Tensor, Span]) -> None:
        old, self._spans = self._spans, spans
        for tensor, index in self._tensors.items() if spans is not old else ():
            if (span := spans.get(tensor)) != old.get(tensor):
                self._tensor_data[index] = self._tensor_data[index] | {"span": span}

    def _tensor(self, tensor: Tensor) -> dict[str, Any]:
        if (snapshot := tensor.snapshot) is not None and snapshot not in self._encoded:
            self._encoded[snapshot] = _encoded(*snapshot.summary[:2])
        statistics, histogram = self._encoded[snapshot] if snapshot else (None, None)
        return {
            "name": tensor.name,
            "gradient": tensor.is_gradient,
            "port": self._graph.port.get(tensor.port),
            "shape": tensor.spec.shape,
            "dtype": type_name(tensor.spec.dtype),
            "bytes": tensor.spec.nbytes,
            "device": str(tensor.buffer.device),
            "buffer": tensor.buffer.number,
            "step": tensor.writer and min(tensor.writer._index, len(self._steps) - 1),
            "span": self._spans.get(tensor),
            "statistics": statistics,
            "histogram": histogram,
            "missing": tensor.missing,
        }

    def _write(self, write: Write) -> dict[str, Any]:
        before = write.before
        return {
            "tensor": self._tensors.get(write._tensor),
            "port": self._graph.port.get(write._tensor.port),
            "req": write.req,
            "reason": write.reason,
            "before": before and self._tensors[before._tensor],
        }

    def _step(self, step: Step) -> dict[str, Any]:
        waits = {wait.step._index: explain_wait(step, wait) for wait in step._waits[::-1]}
        return {
            "phase": step.phase,
            "title": step._title,
            "op": step.op,
            "node": self._graph.node.get(step._vertex),
            "source": self._graph.source(step.source),
            "recomputed": step.recomputed,
            "kernels": step.kernels,
            "sweep": step._sweep,
            "reads": list(dict.fromkeys(self._tensors[read._tensor] for read in step.reads)),
            "writes": [self._write(write) for write in step.writes],
            "waits": [[index, *why] for index, why in sorted(waits.items())],
            "error": step.error and f"{type(step.error).__name__}: {step.error}",
            **({"masks": True} if step._done and writes_only_masks(step) else {}),
            **self._timing(step),
        }

    def _timing(self, step: Step) -> dict[str, Any]:
        """A step that has been pushed but has not run has no start or end."""
        at = self._clock.milliseconds
        return {
            "worker": step.worker,
            **({"throughHost": step.through_host} if step.through_host else {}),
            "pushed": at(step._pushed),
            "started": at(step.started) if step._done else None,
            "ended": at(step.ended) if step._done else None,
        }


def _encoded(statistics: Statistics, histogram: Histogram | None) -> tuple[Any, Any]:
    bars = histogram and (*map(_rounded, histogram[:2]), _bars(histogram.counts))
    return tuple(map(_rounded, statistics)), bars


def _rounded(number: float) -> float | None:
    """JSON has no NaN or Inf."""
    if isinstance(number, int):
        return number
    short = float(f"{number:.5g}")
    return short if math.isfinite(short) else None


def _bars(counts: Sequence[int]) -> str:
    """One base-36 digit for the height of each bar."""
    tallest = max(counts)
    return "".join(_DIGITS[math.ceil(35 * count / tallest)] for count in counts)
