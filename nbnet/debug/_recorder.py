"""The observer behind `record`: it times what the engine runs, and takes the snapshots."""

import time
import weakref
from collections.abc import Iterator
from typing import Any, NamedTuple

from .._core.ir.site import Site
from .._core.runtime.array import Array
from .._core.runtime.events import Operation
from .._core.runtime.storage import Storage, pool
from ._ledger import Tensor
from ._step import Step, Wait
from ._transcript import Captures, Transcript

SNAPSHOT_BYTES = 512 << 20
MAX_STEPS = 20_000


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
    def __init__(
        self, stepwise: bool = True, budget: float = SNAPSHOT_BYTES, max_steps: int = MAX_STEPS
    ) -> None:
        self.stepwise, self.max_steps = stepwise, max_steps
        self.transcript = Transcript(budget)
        self.blocks: list[Blocked] = []
        self.notices: list[Notice] = []
        self.unrecorded = 0  # operations after `max_steps`
        self.epoch = time.perf_counter()
        self.copying: list[tuple[float, float]] = []  # when it was taking snapshots
        self.measured_bytes = 0  # the most that the storage pool had in use, above the start
        self._bytes_at_start = pool.used_bytes()
        self._steps: weakref.WeakKeyDictionary[Operation, Step] = weakref.WeakKeyDictionary()
        self._captures: dict[Step, Captures] = {}

    @property
    def is_full(self) -> bool:
        return len(self.transcript.steps) >= self.max_steps

    def pushed(self, operation: Operation) -> None:
        if self.is_full:
            self.unrecorded += not operation.support
            return
        step, captures = self.transcript.add(operation)
        step._pushed = time.perf_counter() - self.epoch
        self._steps[operation], self._captures[step] = step, captures

    def starting(self, operation: Operation) -> None:
        if (step := self._steps.get(operation)) is not None:
            step._waits = step._waits or list(self._waits(operation))
            before = self._captures[step].before
            self._capture([each for each in before if each[1].storage.failure is None])

    def _capture(self, snapshots: list[tuple[Tensor, Array]]) -> None:
        started = time.perf_counter()
        for tensor, array in snapshots:
            self.transcript.ledger.capture(tensor, array)
        if snapshots:
            self.copying.append((started - self.epoch, time.perf_counter() - self.epoch))

    def _waits(self, operation: Operation) -> Iterator[Wait]:
        for blocker, storage, hazard in operation.waited_for:
            step = self._steps.get(blocker)
            if step is not None and step._is_chore:
                yield from step._waits
            elif step is not None:
                yield Wait(step, self.transcript.ledger.known(storage), hazard)

    def finished(self, operation: Operation) -> None:
        if (step := self._steps.get(operation)) is not None:
            step.worker, step.error = operation.worker, operation.error
            step.through_host = operation.through_host
            step.started, step.ended = operation.started - self.epoch, operation.ended - self.epoch
            after = self._captures.pop(step).after
            if operation.error is None:
                self._capture(after)
            for tensor, _ in after if operation.error else ():
                tensor.missing = "The step that was to write it failed."
            in_use = pool.used_bytes() - self._bytes_at_start
            self.measured_bytes, step._done = max(self.measured_bytes, in_use), True
        operation.forget_arrays()

    def blocked(self, site: Site, storage: Storage | None, started: float, ended: float) -> None:
        if not self.is_full:
            self.blocks.append(Blocked(site, started - self.epoch, ended - self.epoch))

    def noticed(self, kind: str, site: Site, **facts: Any) -> None:
        if self.is_full:
            return
        array, tensor = facts.pop("array", None), None
        if array is not None:
            ledger = self.transcript.ledger
            tensor = ledger.find(array) or ledger.overlapping(array)
            facts["name"] = array.label.name if array.label else None
            facts["shape"] = array.spec.shape
        self.notices.append(Notice(kind, site, facts, tensor, len(self.transcript.steps)))
