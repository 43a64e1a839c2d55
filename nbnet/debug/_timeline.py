"""A run's times: as the debugger draws them, and as a trace for Perfetto."""

import bisect
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._core.events import COMMUNICATION, FIRST_STREAM
from ._recorder import Recorder
from ._step import Step

TRACE_VERSION = 1


class Clock:
    """Stands still while the recorder is copying values and no operator is running.

    So each step keeps its duration, and any two moments keep their order.
    """

    def __init__(self, recorder: Recorder) -> None:
        transcript = recorder.transcript
        busy = [(s.started, s.ended) for s in (*transcript.steps, *transcript.chores) if s._done]
        spans = np.array([*busy, *recorder.copying]).reshape(-1, 2)
        order = np.argsort(spans, axis=None, kind="stable")
        change, is_operator = np.where(order % 2, -1, 1), order // 2 < len(busy)
        running, copying = np.cumsum(change * is_operator), np.cumsum(change * ~is_operator)
        moments = np.append(0.0, spans.flat[order])
        stands = np.append(False, (copying > 0) & (running <= 0))
        lost = np.append(0.0, np.cumsum(np.diff(moments) * stands[:-1]))
        self._moments, self._lost, self._stands = moments.tolist(), lost.tolist(), stands.tolist()

    def milliseconds(self, moment: float) -> float:
        index = max(bisect.bisect_right(self._moments, moment) - 1, 0)
        lost = self._lost[index] + (moment - self._moments[index]) * self._stands[index]
        return round((moment - lost) * 1000, 3)


def lane(worker: int | None) -> dict[str, int]:
    return {"pid": 1, "tid": 0 if worker is None else worker + 1 if worker >= 0 else 999 - worker}


def lane_name(worker: int | None) -> dict[str, Any]:
    name = {None: "Python", COMMUNICATION: "network"}.get(worker, f"worker {worker}")
    if worker is not None and worker <= FIRST_STREAM:
        name = f"gpu({FIRST_STREAM - worker})"
    return {"name": "thread_name", "ph": "M", "args": {"name": name}, **lane(worker)}


def bar(name: str, started: float, ended: float, worker: int | None, **more: Any) -> dict[str, Any]:
    times = {"ts": started * 1e6, "dur": (ended - started) * 1e6}
    return {"name": name, "ph": "X", **times, **lane(worker), **more}


def trace_file(events: list[dict[str, Any]]) -> dict[str, Any]:
    """Chrome's trace format, which Perfetto opens."""
    return {"traceEvents": events, "displayTimeUnit": "ms", "otherData": {"version": TRACE_VERSION}}


def trace_of(steps: Sequence[Step], recorder: Recorder) -> dict[str, Any]:
    events = [lane_name(each) for each in dict.fromkeys([None, *(step.worker for step in steps)])]
    for step in steps:
        details = {
            "step": step.number,
            "op": step.op,
            "source": step.source and str(step.source),
            "writes": [f"{write.req} {write._tensor.phrase}" for write in step.writes],
            "waited_for": [each.number for each in step.waited_for],
        }
        timing = step.started, step.ended, step.worker
        events.append(bar(step._title, *timing, cat=step.phase, args=details))
    for site, started, ended in recorder.blocks:
        details = {"source": site.source and str(site.source)}
        events.append(bar("wait", started, ended, None, cat="wait", args=details))
    return trace_file(events)
