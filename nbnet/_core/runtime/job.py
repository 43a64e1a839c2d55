"""A kernel waiting in the engine, and what is left of it if it fails."""

import copy
import math
import threading
import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ..backends.gpus import gpu_for
from ..backends.kernel import Kernel, Memory
from ..ir.errors import MXNetError
from ..ir.graph import next_serial
from ..ir.site import Site
from .events import COMMUNICATION, FIRST_STREAM, Observer, Operation
from .storage import Storage


@dataclass(eq=False)
class Failure:
    """An error that happened away from the line that asked for the work."""

    error: BaseException
    site: Site
    reported_at: float = math.inf  # as a serial number

    @property
    def reported(self) -> bool:
        return self.reported_at < math.inf

    def in_force(self, serial: int) -> "Failure | None":
        return self

    def raised(self) -> BaseException:
        """The error itself, for the caller that ran the work."""
        self.reported_at = min(self.reported_at, next_serial())
        return self.error

    def exception(self) -> BaseException:
        """A new exception, so that tracebacks do not pile up over repeated reads."""
        self.raised()
        source = self.site.source
        message = str(self.error) + (f"\nCalled at {source}: {source.text}" if source else "")
        ours = isinstance(self.error, MXNetError)
        error = copy.copy(self.error) if ours else MXNetError()
        error.args = (message,)
        error.__cause__ = self.error.__cause__ if ours else self.error
        return error


class MissedUpdate(NamedTuple):
    """On an array that kept its old value because of `cause`.

    Until someone has been told, that value must not pass for the new one.
    """

    cause: Failure

    def in_force(self, serial: int) -> Failure | None:
        return self.cause if serial < self.cause.reported_at else None


@dataclass(eq=False, slots=True)
class Job:
    kernel: Kernel
    operands: Sequence[Memory]
    scalars: Sequence[Any]
    reads: Sequence[Storage]
    writes: Sequence[Storage]
    kept: Collection[Storage]  # the writes that keep their old values if it does not run
    site: Site
    observer: Observer | None = None
    operation: Operation | None = None

    serial: int = field(default_factory=next_serial)
    nbytes: int = 0
    blockers: set["Job"] = field(default_factory=set)
    followers: set["Job"] = field(default_factory=set)
    waiters: list["threading.Lock"] = field(default_factory=list)
    taken: bool = False
    done: bool = False

    def execute(self, worker: int | None) -> Failure | None:
        """Run, unless something that it reads has failed. Returns a failure of its own."""
        marks = [mark for each in self.reads if (mark := each.failure) is not None]
        inherited = next(filter(None, (mark.in_force(self.serial) for mark in marks)), None)
        own = None
        try:
            if self.operation is None:
                if inherited is None:
                    self.kernel.run(self.operands, self.scalars)
            else:
                self._run_observed(worker, inherited)
        except Exception as error:
            own = Failure(error.with_traceback(None), self.site)
        failure = inherited or own
        for storage in self.writes:
            if failure is None or storage not in self.kept:
                storage.failure = failure
            elif type(storage.failure) is not Failure:
                storage.failure = MissedUpdate(failure)
        return own

    def _run_observed(self, worker: int | None, inherited: Failure | None) -> None:
        operation, observer = self.operation, self.observer
        assert operation is not None and observer is not None
        kernel, on_device = self.kernel, None
        gpu = gpu_for(kernel.device) if kernel.device.kind == "gpu" else None
        operation.worker = FIRST_STREAM - gpu.number if gpu else worker
        operation.worker = COMMUNICATION if kernel.communicates else operation.worker
        operation.through_host = kernel.through_host
        operation.error = inherited.error if inherited else None
        observer.starting(operation)
        operation.started = time.perf_counter()
        try:
            if inherited is None and gpu:
                on_device = gpu.timed(lambda: kernel.run(self.operands, self.scalars))
            elif inherited is None:
                kernel.run(self.operands, self.scalars)
        except Exception as error:
            operation.error = error
            raise
        finally:
            operation.ended = time.perf_counter()
            if on_device is not None:
                operation.started = max(operation.started, operation.ended - on_device)
            observer.finished(operation)
