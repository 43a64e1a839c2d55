"""One page of a recording: it times what the engine runs, and takes the snapshots."""

import math
import time
import weakref
from collections.abc import Iterator
from typing import Any, NamedTuple

from .._core import FLOAT16, Array, Site, Storage, pool
from .._core.events import Operation
from ._half_range import FADED
from ._ledger import Tensor
from ._snapshots import Album, Snapshot
from ._step import Step, Wait
from ._transcript import Capture, Captures, Transcript

_UNRECORDED = "It came after `max_steps`, so it was checked but not kept."


class Blocked(NamedTuple):
    """The caller waited for the engine, as `asnumpy` does."""

    site: Site
    started: float
    ended: float


class Notice(NamedTuple):
    kind: str
    site: Site
    facts: dict[str, Any]
    tensor: Tensor | None  # what the array that it is about held then
    next_step: int  # as an index of the steps


class Recorder:
    def __init__(self, stepwise: bool, budget: float, previous: "Recorder | None" = None) -> None:
        self.stepwise = stepwise
        self.transcript: Transcript = Transcript(previous.transcript if previous else None)
        self.album = Album(budget)
        self.blocks: list[Blocked] = []
        self.notices: list[Notice] = []
        self.epoch = time.perf_counter()
        self.copying: list[tuple[float, float]] = []  # when it was taking snapshots
        self.measured_bytes = 0  # the most that the storage pool had in use, above the start
        self._bytes_at_start = pool.used_bytes()
        self._steps: weakref.WeakKeyDictionary[Operation, Step] = weakref.WeakKeyDictionary()
        self._captures: dict[Step, Captures] = {}

    @property
    def is_idle(self) -> bool:
        """Whether all that was pushed has run."""
        return not self._captures

    def step_of(self, operation: Operation) -> Step:
        return self._steps[operation]

    def pushed(self, operation: Operation) -> None:
        step, captures = self.transcript.add(operation)
        step._pushed = time.perf_counter() - self.epoch
        self._steps[operation], self._captures[step] = step, captures

    def starting(self, operation: Operation) -> None:
        step = self._steps[operation]
        step._waits = step._waits or list(self.waits(operation))
        before = self._captures[step].before
        self._capture([each for each in before if each.array.storage.failure is None], step)

    def _capture(self, captures: list[Capture], step: Step) -> None:
        started = time.perf_counter()
        for tensor, array, version in captures:
            is_parameter = array.label is not None and array.label.role == "parameter"
            is_spare = (is_parameter or step.phase == "update") and not tensor.is_gradient
            # One of a tied embedding would take the room of many layers' gradients.
            is_spare |= tensor.is_partial_sum
            tensor.snapshot = self.album.keep(array, is_spare, version)
        if captures:
            self.copying.append((started - self.epoch, time.perf_counter() - self.epoch))

    def waits(self, operation: Operation) -> Iterator[Wait]:
        for blocker, storage, hazard in operation.waited_for:
            step = self._steps.get(blocker)
            if step is not None and step._is_chore:
                yield from step._waits
            elif step is not None:
                yield Wait(step, self.transcript.ledger.known(storage), hazard)

    def finished(self, operation: Operation) -> None:
        step = self._steps[operation]
        step.worker, step.error = operation.worker, operation.error
        step.through_host = operation.through_host
        step.started, step.ended = operation.started - self.epoch, operation.ended - self.epoch
        after = self._captures[step].after
        if operation.error is None:
            self._capture(after, step)
            self._explain(operation, step)
        for capture in after if operation.error else ():
            capture.tensor.why_unwritten = "The step that was to write it failed."
        in_use = pool.used_bytes() - self._bytes_at_start
        self.measured_bytes, step._done = max(self.measured_bytes, in_use), True
        del self._captures[step]
        operation.forget_arrays()

    def _explain(self, operation: Operation, step: Step) -> None:
        """The last chance to look at what it read."""

    def abandon(self, operation: Operation) -> None:
        for capture in self._captures.pop(self._steps[operation]).after:
            capture.tensor.why_unwritten = "The run was stopped before it was computed."
        operation.forget_arrays()

    def close(self) -> None:
        """Nothing more will be pushed."""
        self.album.is_open = False
        if self.is_idle:
            self._steps = weakref.WeakKeyDictionary()

    def blocked(self, site: Site, storage: Storage | None, started: float, ended: float) -> None:
        self.blocks.append(Blocked(site, started - self.epoch, ended - self.epoch))

    def noticed(self, kind: str, site: Site, **facts: Any) -> None:
        if kind == "loss_scale":
            self.transcript.loss_scale = facts["scale"]
            return
        array, tensor = facts.pop("array", None), None
        if array is not None:
            ledger = self.transcript.ledger
            tensor = ledger.find(array) or ledger.overlapping(array)
            facts["name"] = array.label.name if array.label else None
            facts["shape"] = array.spec.shape
        self.notices.append(Notice(kind, site, facts, tensor, len(self.transcript.steps)))


class Checker(Recorder):
    """A page that nobody will see. It has statistics only around values that are out of range."""

    scans = True

    def _capture(self, captures: list[Capture], step: Step) -> None:
        for tensor, array, _ in captures:
            tensor.why_unwritten = _UNRECORDED
            if self.scans and not _is_in_range(array):
                tensor.snapshot = Snapshot.without_values(array.view(), _UNRECORDED)

    def _explain(self, operation: Operation, step: Step) -> None:
        if any(write._tensor.snapshot for write in step.writes):
            written = {access.array.storage for access in operation.writes if access.array}
            for read, (array, *_) in zip(step.reads, operation.reads, strict=True):
                if array and array.storage not in written and read._tensor.snapshot is None:
                    read._tensor.snapshot = Snapshot.without_values(array.view(), _UNRECORDED)


def _is_in_range(array: Array) -> bool:
    if array.spec.dtype.kind != "f" or not array.spec.nbytes:
        return True
    values = array.view()
    low, high = float(values.min()), float(values.max())
    has_faded = array.spec.dtype is FLOAT16 and max(-low, high) < FADED
    return math.isfinite(low) and math.isfinite(high) and not has_faded
