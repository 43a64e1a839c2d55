"""The thread of a live run.

Its Python runs ahead, as it always does, but what it pushes is held here and not in the engine.
When it needs a value, or ends, it hands the held jobs over one at a time, pausing between them.
"""

import _thread
import contextvars
import copy
import dataclasses
import threading
import time
from collections import deque
from collections.abc import Callable
from typing import Any

from .. import attribute, context, name, util
from .._core.ir.errors import MXNetError
from .._core.ir.site import Site
from .._core.runtime.engine import engine
from .._core.runtime.events import Dependency, Hazard, Operation
from .._core.runtime.job import Failure, Job
from .._core.runtime.scopes import changed, thread
from .._core.runtime.storage import Storage
from ._breaks import Breaks
from ._recorder import Recorder
from ._step import Step

_MOST_HELD = 4096


class _Stopped(BaseException):
    """Unwinds the user's code. It is no Exception, so that their handlers let it through."""


class Driver(Recorder):
    """One side runs at a time: either the caller waits in `advance`, or the thread is paused."""

    def __init__(self, breaks: Breaks, budget: int, max_steps: int) -> None:
        super().__init__(True, budget, max_steps)
        self.breaks = breaks
        self.is_over = self.was_stopped = False
        self.reason: str | None = None  # for the last pause
        self.result: Any = None
        self.error: BaseException | None = None
        self.predicate_error: Exception | None = None
        self.wants_pause: Callable[[Step], bool] = lambda step: True
        self.held: deque[Job] = deque()
        self._writer: dict[Storage, Job] = {}
        self._readers: dict[Storage, list[Job]] = {}
        # Other threads find a failure in these, so they never wait. This is what each had before.
        self._pending: dict[Storage, Any] = {}
        self._is_releasing = False
        self._go, self._resting = threading.Semaphore(0), threading.Event()
        self._resting.set()

    # ---- The caller's side

    def begin(self, function: Callable[[], Any]) -> None:
        settings = [(each, _copied(vars(each))) for each in _thread_settings()]
        history = copy.copy(thread.scopes.history)
        scopes = dataclasses.replace(thread.scopes, observer=self, history=history)

        def run() -> None:
            for holder, values in settings:
                vars(holder).update(values)
            thread.scopes = scopes
            self._run(function)

        # `threading` would put frames under it that pass for the user's.
        _thread.start_new_thread(contextvars.copy_context().run, (run,))

    def advance(self, wants_pause: Callable[[Step], bool]) -> None:
        """Run until a break, the end, or a step of which `wants_pause` holds."""
        self.wants_pause = wants_pause
        try:
            if self._resting.is_set() and not self.is_over:
                self._resting.clear()
                self._go.release()
            self._resting.wait()
        except KeyboardInterrupt:
            self.wants_pause = lambda step: True
            self._resting.wait(1)
            raise

    def stop(self) -> None:
        """Ask the thread to unwind. This does not wait, since a finalizer may call it anywhere."""
        if not self.is_over:
            self.was_stopped = True
            self._resting.clear()
            self._go.release()

    def join(self) -> None:
        while not self.is_over:
            self._resting.wait(0.05)

    # ---- The thread's side

    def _run(self, function: Callable[[], Any]) -> None:
        engine.gates[threading.get_ident()] = self
        try:
            self._wait_for_caller()
            try:
                self.result = function()
            except _Stopped:
                raise
            except BaseException as error:  # it is raised once what came before it has run
                self.error = error
            self.release()
        except _Stopped:
            self.result = self.error = None
        except Exception as error:  # the naive engine raises a kernel's error at once
            self.error = error
        finally:
            del engine.gates[threading.get_ident()]
            self._abandon()
            self.is_over = True
            self._resting.set()

    def hold(self, job: Job) -> None:
        operation = job.operation
        assert operation is not None
        operation.waited_for = self._dependencies(job)
        if (step := self._steps.get(operation)) is not None:
            step._waits = list(self._waits(operation))
            failure = _no_values(f"Step {step.number} of a paused run will write it.", job.site)
            for storage in _results(job):
                self._pending.setdefault(storage, storage.failure)
                storage.failure = failure
        self.held.append(job)
        # An optimizer keeps what it makes, so a stop must not find its updates half way.
        if operation.phase == "update" or step is None or len(self.held) >= _MOST_HELD:
            self.release()

    def admit(self, reads: Any, writes: Any) -> None:
        pass

    def updating(self, updater: Any, gradient: Any, weight: Any) -> None:
        pass

    def _dependencies(self, job: Job) -> list[Dependency]:
        found = [
            (self._writer.get(each), each, Hazard.READS_ITS_RESULT)
            for each in job.reads
            if each not in job.writes
        ]
        for each in job.writes:
            found.append((self._writer.get(each), each, Hazard.FOLLOWS_ITS_WRITE))
            readers = self._readers.pop(each, ())
            found += [(reader, each, Hazard.OVERWRITES_WHAT_IT_READS) for reader in readers]
            self._writer[each] = job
        for each in set(job.reads) - set(job.writes):
            self._readers.setdefault(each, []).append(job)
        return [Dependency(j.operation, s, why) for j, s, why in found if j and j.operation]

    def release(self) -> None:
        if self._is_releasing:
            return
        if self.was_stopped:
            raise _Stopped
        self._is_releasing = True
        self._writer, self._readers = {}, {}
        try:
            while self.held:
                job = self.held.popleft()
                for storage in self._pending.keys() & {*job.reads, *job.writes}:
                    storage.failure = self._pending.pop(storage)
                engine.run(job)
                self._after(self._steps.get(job.operation) if job.operation else None)
        finally:
            self._is_releasing = False

    def finished(self, operation: Operation) -> None:
        super().finished(operation)
        if engine.gates.get(threading.get_ident()) is self and not self._is_releasing:
            self._after(self._steps.get(operation))  # user code, which runs on this thread

    def blocked(self, site: Site, storage: Storage | None, started: float, ended: float) -> None:
        """Waiting is all that this thread does, so there is nothing to tell."""

    def _after(self, step: Step | None) -> None:
        if step is None or step._is_chore:
            return
        started = time.perf_counter()
        following = self.transcript.steps[step.number : step.number + 1]
        if self.breaks.places or self.breaks.conditions:
            self.transcript.outline()  # gives the steps their names
        try:
            with changed(observer=None, recording=False):
                self.reason = self.breaks.reason(step, following[0] if following else None)
        except Exception as error:
            self.reason, self.predicate_error = "an error in a break condition", error
        if self.reason or self.wants_pause(step):
            self._resting.set()
            self._wait_for_caller()
        self.epoch += time.perf_counter() - started  # the clock stands still meanwhile

    def _wait_for_caller(self) -> None:
        self._go.acquire()
        if self.was_stopped:
            raise _Stopped

    def _abandon(self) -> None:
        while self.held:
            job = self.held.popleft()
            for storage in _results(job):
                storage.failure = _no_values("The run that was to write it was stopped.", job.site)
        self._writer, self._readers, self._captures, self._pending = {}, {}, {}, {}


def _results(job: Job) -> list[Storage]:
    """Arrays that are only updated, such as gradients and states, can be read as they are."""
    return [storage for storage in job.writes if storage not in job.kept]


def _no_values(why: str, site: Site) -> Failure:
    return Failure(MXNetError(f"This array has no values. {why}"), site)


def _thread_settings() -> list[threading.local]:
    return [context._entered, name._entered, attribute._entered, util._switches]


def _copied(values: dict[str, Any]) -> dict[str, Any]:
    return {key: copy.copy(value) for key, value in values.items()}
