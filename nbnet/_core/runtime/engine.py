"""The dependency engine: jobs run on worker threads as soon as their reads and writes allow."""

import atexit
import heapq
import os
import threading
import time
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import Any, Protocol

import numpy as np

from ..backends.gpus import gpu_for
from ..backends.gpus import opened as gpus
from ..backends.kernel import Kernel, Memory
from ..ir.errors import ArgumentError
from ..ir.graph import next_serial, postorder
from ..ir.site import Site
from .array import Array
from .devices import with_copies
from .events import Dependency, Hazard, Operation
from .job import Failure, Job
from .scopes import here, thread
from .storage import Storage, pool

# A hand-off costs 15 µs, and then the worker and the caller take turns at the GIL and the cores.
_INLINE_WORK = 1 << 22  # about a millisecond
_WIDE_FACTOR = 8  # a kernel that has every core leaves none for the caller to run ahead on
_QUEUE_BYTES = 256 << 20
_QUEUE_JOBS = 4096
_ENGINE_TYPES = ("NaiveEngine", "ThreadedEngine", "ThreadedEnginePerDevice")


class Gate(Protocol):
    """Takes the observed jobs of one thread, so that a debugger can run them one at a time."""

    def hold(self, job: Job) -> None: ...

    def release(self) -> None:
        """Pass all that it holds to `Engine.run`, since the thread cannot go on without."""

    def admit(self, reads: Sequence[Storage], writes: Sequence[Storage]) -> None:
        """Called before every push of every thread, which it may refuse by raising."""

    def updating(self, updater: Any, gradient: Array, weight: Array) -> None:
        """The same, before an optimizer counts and pushes an update."""


class Engine:
    """With no workers it is the naive engine, and runs everything on the caller's thread.

    Ctrl-C can strike the caller between any two calls. So it blocks only on plain locks, and what
    it does under `_lock` is either read-only or safe to do twice.
    """

    def __init__(self, workers: int) -> None:
        self.workers = workers
        self.inline_work = _INLINE_WORK
        self._reset()

    def _reset(self) -> None:
        self._lock = threading.Lock()
        # Held to queue a job, or to use memory outside one, so that threads take turns.
        self.turn = threading.RLock()
        self._unfinished: dict[int, Job] = {}  # oldest first
        self._queued_bytes = 0
        # Jobs that use every core would only slow each other down, so one runs at a time.
        self._ready: dict[bool, list[tuple[int, Job]]] = {False: [], True: []}
        self._wide_running = False
        self._communicating = 0  # workers that may be waiting for another process
        self._threads: list[threading.Thread] = []
        self._asleep: list[threading.Lock] = []
        self._failures: deque[Failure] = deque(maxlen=64)
        # Jobs that others follow but that are not queued yet, and what to call before waiting.
        self.promises: dict[Job, Callable[[], None]] = {}
        self.gates: dict[int, Gate] = {}  # by thread

    # ---- The caller's side

    def push(
        self,
        kernel: Kernel,
        operands: Sequence[Memory],
        scalars: Sequence[Any],
        reads: Sequence[Storage],
        writes: Sequence[Storage],
        kept: Collection[Storage],
        site: Site,
        operation: Operation | None = None,
    ) -> None:
        """Run `kernel` after every earlier push that it conflicts with.

        A write that leaves some old bytes in place must be among the reads too.
        """
        if self.gates:
            for each in list(self.gates.values()):
                each.admit(reads, writes)
            if operation is None:
                self._open_gate()
        for storage in writes:
            storage.before_write()
        limit = self.inline_work * (_WIDE_FACTOR if kernel.wide else 1)
        inline = kernel.work < limit
        if gpus:
            kernel = with_copies(kernel, operands, reads, writes)
            inline = inline and not kernel.waits_for_gpu
        with self.turn:
            if inline and operation is None and _is_ready(reads, writes):
                kernel.run(operands, scalars)
                return
        job = Job(kernel, operands, scalars, reads, writes, kept, site)
        if operation is not None:
            job.operation, job.observer = operation, thread.scopes.observer
            assert job.observer is not None
            inline = inline and not job.observer.stepwise
            operation.pushed = time.perf_counter()
            job.observer.pushed(operation)
            if (gate := self.gates.get(threading.get_ident())) is not None:
                gate.hold(job)
                return
        with self.turn:
            if not self.workers or (inline and _is_ready(reads, writes)):
                if (failure := job.execute(None)) is not None:
                    raise failure.raised()
                return
        self._enqueue(job)

    def run(self, job: Job) -> None:
        """Run a job that a gate was holding, and wait for it."""
        if self.workers:
            self._enqueue(job)
            self._wait_for([job], None)
        elif (failure := job.execute(None)) is not None:
            raise failure.raised()

    def _open_gate(self) -> None:
        if self.gates and (gate := self.gates.get(threading.get_ident())) is not None:
            gate.release()

    def keep_promise(self, job: Job) -> None:
        """Queue a job that has been standing as the writer of its results."""
        for storage in job.writes:
            storage.writer = storage.readers = None  # those readers follow it already
        self._enqueue(job)
        del self.promises[job]

    def awaited(self, jobs: Iterable[Job | None]) -> list[Job]:
        """The promises that must be kept before `jobs` can run."""
        with self._lock:
            earlier = postorder(filter(None, jobs), lambda job: job.blockers)
        return [job for job in earlier if job in self.promises]

    def _enqueue(self, job: Job) -> None:
        is_full = self._queued_bytes > _QUEUE_BYTES or len(self._unfinished) > _QUEUE_JOBS
        if is_full and not self.promises:  # only further pushes can keep those
            backlog = list(self._unfinished.values())
            self._wait_for(backlog[: len(backlog) // 2 + 1], None)
        if len(self._threads) < self.workers:
            self._start_worker()
        nbytes = sum(storage.nbytes for storage in (*job.reads, *job.writes))
        with self.turn, self._lock:
            conflicts = list(_conflicts(job))
            job.blockers = {blocker for blocker, _, _ in conflicts}
            if job.operation is not None:
                job.operation.waited_for = [
                    Dependency(blocker.operation, storage, hazard)
                    for blocker, storage, hazard in conflicts
                    if blocker.operation is not None
                ]
            try:
                self._admit(job, nbytes)
            except BaseException:
                self._admit(job, nbytes)
                raise

    def _admit(self, job: Job, nbytes: int) -> None:
        self._unfinished[job.serial] = job
        self._queued_bytes += nbytes - job.nbytes
        job.nbytes = nbytes
        for blocker in job.blockers:
            blocker.followers.add(job)
        for storage in job.reads:
            if storage.readers is None:
                storage.readers = set()
            storage.readers.add(job)
        for storage in job.writes:
            storage.writer, storage.readers = job, None
        if not job.blockers:
            heapq.heappush(self._ready[job.kernel.wide], (job.serial, job))
            self._wake_if_useful()

    @property
    def runs_at_once(self) -> bool:
        """Whether small work may be done by its caller, without being pushed."""
        return bool(self.inline_work) and not self.gates

    def ready_values(self, arrays: Sequence[Array]) -> list[np.ndarray] | None:
        """The values of `arrays` if the caller may compute with them now, and otherwise None.

        That holds for as long as the caller keeps `turn`.
        """
        values = []
        for array in arrays:
            storage = array.storage
            if storage.writer is not None or storage.failure is not None:
                return None
            if (view := array._view) is None:
                if storage.on_gpu:
                    return None
                view = array.view()
            values.append(view)
        return values if self.inline_work and not self.gates else None

    def wait_for_writer(self, storage: Storage) -> None:
        """As `wait_to_read`, but a failure is left for whoever reads."""
        if (writer := storage.writer) is not None:
            self._wait_for([writer], storage)

    def wait_to_read(self, storage: Storage) -> None:
        """Return once every pushed write is done. Raises if `storage` has no value."""
        self._open_gate()
        if (writer := storage.writer) is not None:
            self._wait_for([writer], storage)
        _raise_failure(storage)
        if storage.on_gpu:
            gpu_for(storage.device).synchronize()

    def read(self, array: Array) -> np.ndarray:
        """A copy of the values, which no write from another thread is halfway through."""
        while True:
            self.wait_to_read(array.storage)
            with self.turn:
                if array.storage.writer is None:
                    return array.view().copy()

    def wait_to_write(self, storage: Storage) -> None:
        """Return once every pushed read and write is done."""
        self._open_gate()
        self._wait_for(list(storage.readers or ()), storage)
        self.wait_to_read(storage)

    def wait_until_queued(self, storage: Storage) -> None:
        """As `wait_to_write`, but the work may still be on its GPU's stream."""
        self._open_gate()
        self._wait_for([*filter(None, [storage.writer, *(storage.readers or ())])], storage)
        _raise_failure(storage)

    def wait_all(self) -> None:
        """Wait for everything, then raise the first failure that nobody has been told of."""
        self.drain()
        failures = [self._failures.popleft() for _ in range(len(self._failures))]
        for failure in failures:
            if not failure.reported:
                raise failure.exception()
        for gpu in list(gpus.values()):
            gpu.synchronize()

    def drain(self) -> None:
        self._open_gate()
        self._wait_for(list(self._unfinished.values()), None)

    def _wait_for(self, jobs: Sequence[Job], storage: Storage | None) -> None:
        started = time.perf_counter()
        while self.promises and (promised := self.awaited(jobs)):
            self.promises.get(promised[0], lambda: None)()
        for job in reversed(jobs):  # the newest first, so that one sleep usually covers them all
            if not job.done:
                signal = threading.Lock()
                signal.acquire()
                with self._lock:
                    if job.done:
                        continue
                    job.waiters.append(signal)
                signal.acquire()
        if jobs and (observer := thread.scopes.observer) is not None:
            observer.blocked(here(), storage, started, time.perf_counter())

    # ---- The workers' side

    def _start_worker(self) -> None:
        number = len(self._threads)
        worker = threading.Thread(None, self._work, f"nbnet-engine-{number}", [number], daemon=True)
        worker.start()
        self._threads.append(worker)

    def _work(self, number: int) -> None:
        alarm = threading.Lock()
        alarm.acquire()
        job = None
        while True:
            with self._lock:
                if job is not None:
                    self._release(job)
                job = self._take()
                if job is not None:
                    self._wake_if_useful()
                elif not self.workers:
                    return
                else:
                    self._asleep.append(alarm)
            if job is None:
                alarm.acquire()
            elif (failure := job.execute(number)) is not None:
                self._failures.append(failure)

    def _runnable(self) -> list[tuple[int, Job]] | None:
        """The heap whose first job is next in program order, of those that may start now."""
        narrow, wide = self._ready[False], self._ready[True]
        if wide and not self._wide_running and (not narrow or wide[0][0] < narrow[0][0]):
            return wide
        return narrow or None

    def _take(self) -> Job | None:
        while (heap := self._runnable()) is not None:
            job = heapq.heappop(heap)[1]
            if not job.taken:  # an interrupted push may have listed it twice
                job.taken = True
                self._wide_running |= job.kernel.wide
                self._communicating += job.kernel.communicates
                return job
        return None

    def _wake_if_useful(self) -> None:
        if self._asleep and (heap := self._runnable()) is not None:
            job = heap[0][1]
            all_asleep = len(self._asleep) + self._communicating >= len(self._threads)
            stepwise = job.observer is not None and job.observer.stepwise
            # A small job is better left to a worker that is up already.
            if all_asleep or stepwise or job.kernel.work >= self.inline_work:
                alarm = self._asleep[-1]
                del self._asleep[-1]
                alarm.release()

    def _release(self, job: Job) -> None:
        self._wide_running &= not job.kernel.wide
        self._communicating -= job.kernel.communicates
        self._queued_bytes -= job.nbytes
        del self._unfinished[job.serial]
        for storage in job.reads:
            if storage.readers:
                storage.readers.discard(job)
        for storage in job.writes:
            if storage.writer is job:
                storage.writer = None
        for follower in job.followers:
            follower.blockers.discard(job)
            if not follower.blockers:
                heapq.heappush(self._ready[follower.kernel.wide], (follower.serial, follower))
        job.followers.clear()
        job.operands = job.reads = job.writes = job.kept = ()
        job.done = True
        for signal in job.waiters:
            signal.release()

    # ---- The process

    def stop(self) -> None:
        """Finish the queue and end the workers. Whatever is pushed later runs inline."""
        self.drain()
        with self._lock:
            self.workers = 0
            while self._asleep:
                self._asleep.pop().release()
        while self._threads:
            self._threads.pop().join()

    def _before_fork(self) -> None:
        # A child has no workers, so it must not inherit a job that is queued or half done.
        self.turn.acquire()
        self._lock.acquire()
        while self._unfinished:
            self._lock.release()
            self.drain()
            self._lock.acquire()

    def _after_fork_in_parent(self) -> None:
        self._lock.release()
        self.turn.release()

    def _after_fork_in_child(self) -> None:
        self._reset()
        pool.reset()


def _raise_failure(storage: Storage) -> None:
    if (mark := storage.failure) is not None:
        if (failure := mark.in_force(next_serial())) is not None:
            raise failure.exception()
        if not storage.readers:
            storage.failure = None


def _is_ready(reads: Sequence[Storage], writes: Sequence[Storage]) -> bool:
    for storage in reads:
        if storage.writer is not None or storage.failure is not None:
            return False
    for storage in writes:
        if storage.writer is not None or storage.readers or storage.failure is not None:
            return False
    return True


def _conflicts(job: Job) -> Iterator[tuple[Job, Storage, Hazard]]:
    for storage in job.reads:
        if storage.writer is not None and storage not in job.writes:
            yield storage.writer, storage, Hazard.READS_ITS_RESULT
    for storage in job.writes:
        if storage.writer is not None:
            yield storage.writer, storage, Hazard.FOLLOWS_ITS_WRITE
        for reader in storage.readers or ():
            yield reader, storage, Hazard.OVERWRITES_WHAT_IT_READS


def _workers_from_environment() -> int:
    kind = os.environ.get("MXNET_ENGINE_TYPE") or "ThreadedEngine"
    count = os.environ.get("MXNET_CPU_WORKER_NTHREADS") or "2"
    if kind not in _ENGINE_TYPES:
        raise ArgumentError(f"MXNET_ENGINE_TYPE must be one of {_ENGINE_TYPES}, not {kind!r}.")
    if not count.isdecimal() or int(count) < 1:
        raise ArgumentError(f"MXNET_CPU_WORKER_NTHREADS must be 1 or more, not {count!r}.")
    return 0 if kind == "NaiveEngine" else int(count)


engine = Engine(_workers_from_environment())
atexit.register(engine.stop)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=engine._before_fork,
        after_in_parent=engine._after_fork_in_parent,
        after_in_child=engine._after_fork_in_child,
    )
