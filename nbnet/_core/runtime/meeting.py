"""Sums over several contexts, which take their turns one after another.

The first context needs a result that depends on what the last has not pushed yet. So it is promised
one: an array whose writer is a job that joins the queue only once every context has come.
"""

import threading
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..backends.kernel import Kernel, Memory
from ..ir.errors import MXNetError, UnsupportedError
from ..ir.spec import Device
from .array import Array
from .engine import engine
from .job import Job
from .scopes import here

_PATIENCE = 120  # seconds, for contexts that other threads run

_lock = threading.RLock()
_open: dict[str, list["_Meeting"]] = {}  # by name, oldest first


class _Meeting(Kernel):
    def __init__(self, name: str, size: int, like: Array) -> None:
        self.name, self.size = name, size
        self.shares: dict[Device, Array] = {}
        self.total = Array.empty(like.spec, like.storage.device)
        self.job = Job(self, (), (), (), [self.total.storage], (), here())
        self.total.storage.writer = self.job
        self.host, self.closed = threading.current_thread(), threading.Event()
        self.is_complete = False
        engine.promises[self.job] = self.needed

    def close(self, is_complete: bool) -> None:
        _open[self.name].remove(self)
        if not _open[self.name]:
            del _open[self.name]
        self.is_complete, shares = is_complete, list(self.shares.values()) * is_complete
        self.job.operands, self.job.reads = [*shares, self.total], [x.storage for x in shares]
        engine.keep_promise(self.job)
        self.closed.set()

    def needed(self) -> None:
        """A thread is about to wait for this. If it was to bring the rest itself, it never will."""
        is_stuck = self.host is threading.current_thread() is threading.main_thread()
        if not self.closed.wait(0 if is_stuck else _PATIENCE):
            with _lock:  # all of them, so that the next step starts with the contexts in line
                for meeting in [each for meetings in _open.values() for each in meetings]:
                    meeting.close(is_complete=False)

    def run(self, operands: Sequence[Memory], scalars: Sequence[Any]) -> None:
        if not self.is_complete:
            raise MXNetError(
                f"{self.name} joins {self.size} contexts, but its result was needed when only "
                f"{', '.join(map(str, self.shares))} had come. Run every context before reading "
                "any result, and set num_devices to their number."
            )
        self.total.assign(np.sum([each.view() for each in operands[:-1]], axis=0))


def sum_over_contexts(name: str, size: int, share: Array) -> Array:
    """The sum of the shares that `size` contexts bring under `name`. Shares must not change."""
    if not engine.workers:
        raise UnsupportedError(f"{name} waits for other contexts, which NaiveEngine cannot do.")
    device = share.storage.device
    with _lock:
        meetings = _open.setdefault(name, [])
        meeting = next((each for each in meetings if device not in each.shares), None)
        if meeting is None:
            meetings.append(meeting := _Meeting(name, size, share))
        meeting.shares[device] = share
        if len(meeting.shares) == size:
            earlier = engine.awaited([each.storage.writer for each in meeting.shares.values()])
            meeting.close(is_complete=meeting.job not in earlier)  # or it would wait for itself
    return meeting.total


class _Copy(Kernel):
    def run(self, operands: Sequence[Memory], scalars: Sequence[Any]) -> None:
        source, target = (each.view() for each in operands)
        target[...] = source.reshape(target.shape)


def deliver(source: Array, target: Array) -> None:
    """Copy into an operator's output, which has no old value to keep if the meeting fails."""
    reads = [source.storage, target.storage]
    engine.push(_Copy(), [source, target], (), reads, [target.storage], (), here())
