"""The thread of a live run.

Its Python runs ahead, as it always does, but what it pushes is held here and not in the engine.
When it needs a value, begins its next iteration or ends, it hands the held jobs over one at a
time, pausing between them.
"""

import _thread
import contextvars
import copy
import dataclasses
import functools
import gc
import sys
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from .. import name
from .._core import ArgumentError, Array, MXNetError, Site, Storage, changed, engine, thread
from .._core.events import Job, Operation
from . import _spelling
from ._breaks import Breaks
from ._held import HeldJobs
from ._recording import LiveRecording
from ._rollback import Rollback
from ._step import Step
from ._variables import users_variables

_MOST_HELD = 4096


class _Stopped(BaseException):
    """Unwinds the user's code. It is no Exception, so that their handlers let it through."""


class Driver(LiveRecording):
    """One side runs at a time: either the caller waits in `advance`, or the thread is paused."""

    def __init__(self, function_name: str, budget: int, max_steps: int) -> None:
        super().__init__(True, budget, max_steps)
        self.function_name = function_name
        self.breaks, self.held = Breaks(self.steps_after), HeldJobs()
        self.has_returned = False  # its Python has, so every step is known
        self.is_over = self.was_stopped = self.has_undone = False
        self.reason: str | None = None  # for the last pause
        self.result: Any = None
        self.error: BaseException | None = None
        self.break_error: Exception | None = None  # it paused, since a break is at fault
        self.wants_pause: Callable[[Step], bool] = lambda step: True
        self._rollback = Rollback()
        self._in_use: set[Storage] | None = None  # as of this pause
        self._is_releasing = False
        self._thread = 0
        self._go, self._resting = threading.Semaphore(0), threading.Event()
        self._resting.set()

    # ---- The caller's side

    def begin(self, function: Callable[[], Any]) -> None:
        name.current()  # made now, so that both threads number their blocks together
        history = copy.copy(thread.scopes.history)
        scopes = dataclasses.replace(thread.scopes, observer=self, journal=None, history=history)

        def run() -> None:
            thread.scopes = scopes
            self._run(function)

        # `threading` would put frames under it that pass for the user's.
        self._thread = _thread.start_new_thread(contextvars.copy_context().run, (run,))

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
            self._go.release()

    def join(self) -> None:
        while not self.is_over:
            time.sleep(0.001)

    def misspelt_breakpoint(self) -> ArgumentError | None:
        """It is judged as late as can be: once every step is known, or before an update."""
        is_whole = self.has_returned and self.error is None
        if not (self.breaks.unchecked and (is_whole or self._rollback.has_updates)):
            return None
        for page in self.pages:
            page.transcript.outline()  # gives the steps their titles
        frame = None if is_whole else sys._current_frames().get(self._thread)
        return _spelling.check(self.breaks, list(self.all_steps()), frame)

    # ---- Other threads, while it is paused

    def admit(self, reads: Sequence[Storage], writes: Sequence[Storage]) -> None:
        if self._thread != threading.get_ident():
            # A rerun must not even read what the stop may yet put back.
            self._defend([*reads, *writes] if self._is_being_rerun() else writes)

    def updating(self, updater: Any, gradient: Array, weight: Array) -> None:
        if self._thread == threading.get_ident():
            self._rollback.save_optimizer(updater, weight)
        else:
            self._defend([weight.storage])

    def _defend(self, writes: Iterable[Storage]) -> None:
        """Two trainings of one model, interleaved, would give the weights of neither."""
        if self.is_over or not self._resting.is_set() or self._used().isdisjoint(writes):
            return
        gc.collect()  # stops it, if its Session is garbage
        session = self.holder()
        if session is None or self.was_stopped:
            self.stop()
            self.join()
        elif self._is_being_rerun():
            session.stop()
        else:
            names = [name for name, value in users_variables() if value is session]
            held_as = min(names, key=lambda name: (name[0] == "_", -len(name)), default="")
            raise MXNetError(
                f"This would change a model that a paused run of {self.function_name} is using. "
                f"First finish that run with {held_as}.resume(), or end it with {held_as}.stop()."
            )

    def _is_being_rerun(self) -> bool:
        """Whether the caller is a live run of the same function, as when a cell is run again."""
        other = engine.gates.get(threading.get_ident())
        return isinstance(other, Driver) and other.function_name == self.function_name

    def _used(self) -> set[Storage]:
        if self._in_use is None:
            transcript = self.pages[-1].transcript
            self._in_use = {*transcript.models.storages(), *transcript.ledger.model_storages()}
            self._in_use.update(self.held.updated(), self._rollback.storages())
        return self._in_use

    # ---- The thread's side

    def _run(self, function: Callable[[], Any]) -> None:
        self._go.acquire()
        engine.gates[self._thread] = self
        try:
            self._raise_if_stopped()
            try:
                self.result = function()
            except _Stopped:
                raise
            except BaseException as error:  # it is raised once what came before it has run
                self.error = error
            self.has_returned = True
            self.release()
            self._pause_for_spelling()
        except _Stopped:
            self.result = self.error = None
        except Exception as error:  # the naive engine raises a kernel's error at once
            self.error = error
        finally:
            self._end()

    def _end(self) -> None:
        del engine.gates[self._thread]
        try:
            self.held.abandon()
            self.abandon()
            with changed(observer=None):
                self.has_undone = self.was_stopped and self._rollback.undo()
        finally:
            self._rollback, self._in_use, self.is_over = Rollback(), None, True
            self._resting.set()

    def hold(self, job: Job) -> None:
        self._raise_if_stopped()
        operation = job.operation
        assert operation is not None
        page = self.page_of(operation)
        step = page.step_of(operation)
        has_stepped = self._rollback.has_optimizer
        self.held.add(job, step.number)
        step._waits = list(page.waits(operation))
        self._rollback.held(job, step)
        if len(self.held) >= _MOST_HELD or (has_stepped and _begins_iteration(operation)):
            self.release()

    def release(self) -> None:
        if self._is_releasing:
            return
        self._raise_if_stopped()
        self._is_releasing = True
        try:
            while self.held:
                self._pause_for_spelling()
                self._run_job(self.held.take())
        finally:
            self._is_releasing = False

    def _run_job(self, job: Job) -> None:
        assert job.operation is not None
        page = self.page_of(job.operation)
        self._rollback.before(job)
        engine.run(job)
        self._rollback.after(job)
        self._after(page.step_of(job.operation))

    def finished(self, operation: Operation) -> None:
        step = self.page_of(operation).step_of(operation)
        super().finished(operation)
        if self._thread == threading.get_ident() and not (self._is_releasing or self.was_stopped):
            self._after(step)  # user code, which runs on this thread

    def blocked(self, site: Site, storage: Storage | None, started: float, ended: float) -> None:
        """Waiting is all that this thread does, so there is nothing to tell."""

    def _after(self, step: Step) -> None:
        if step._is_chore:
            return
        started = time.perf_counter()
        self.show(step)
        try:
            self.breaks.give_names(self.shown.transcript)
            with changed(observer=None, recording=False):
                self.reason = self.breaks.reason(step)
        except Exception as error:
            self.reason, self.break_error = "an error in a break condition", error
        if self.reason or self.was_stopped or self.wants_pause(step):
            self._pause()
        for page in self.pages:
            page.epoch += time.perf_counter() - started  # the clock stands still meanwhile

    def _pause_for_spelling(self) -> None:
        if (error := self.misspelt_breakpoint()) is not None:
            self.reason, self.break_error = "an error in a breakpoint", error
            self._pause()

    def _pause(self) -> None:
        self._raise_if_stopped()
        self._resting.set()
        self._go.acquire()
        self._raise_if_stopped()
        self._in_use = None

    def _raise_if_stopped(self) -> None:
        if self.was_stopped:
            raise _Stopped


def name_of(function: Callable[..., Any]) -> str:
    while isinstance(function, functools.partial):
        function = function.func
    return getattr(function, "__name__", type(function).__name__)


def _begins_iteration(operation: Operation) -> bool:
    """After an optimizer was called. Plain arithmetic may yet lead to more of its updates."""
    in_model = operation.site.scope is not None or operation.node is not None
    return operation.phase != "update" and (in_model or thread.scopes.recording)
