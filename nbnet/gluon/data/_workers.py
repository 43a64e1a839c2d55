"""The processes or threads that load a DataLoader's batches during one pass."""

import contextlib
import functools
import itertools
import multiprocessing
import pickle
import queue
import random
import signal
import threading
import traceback
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent import futures
from multiprocessing import connection
from typing import Any, Self

import numpy as np

from ... import random as our_random
from ..._core import MXNetError, draw_seed
from ...context import cpu
from ...util import is_np_array, is_np_shape, np_array, np_shape

Load = Callable[[Sequence[int]], Any]


class WorkerError(MXNetError):
    """A worker died, or took too long."""


def _with_switches(shape: bool, array: bool, load: Load, indices: Sequence[int]) -> Any:
    with np_shape(shape), np_array(array), cpu():  # a fork inherits `with gpu():`
        return load(indices)


class _Workers(contextlib.AbstractContextManager):
    def __init__(self, load: Load, count: int, timeout: float) -> None:
        # The switches of `npx.set_np` belong to a thread, and a worker's would be off.
        self.load = functools.partial(_with_switches, is_np_shape(), is_np_array(), load)
        self.count, self.timeout = count, timeout

    def submit(self, indices: Sequence[int]) -> Callable[[], Any]:
        """Start on a batch, and return a function that waits for it."""
        raise NotImplementedError

    def in_order(self, batches: Iterable[Sequence[int]], ahead: int) -> Generator[Any, None, None]:
        """The batches, which are being loaded from now on. Closing it ends the workers."""

        def results() -> Generator[Any, None, None]:
            with self:
                waiting = iter(batches)
                started = deque(map(self.submit, itertools.islice(waiting, ahead)))
                yield None
                for indices in waiting:
                    started.append(self.submit(indices))
                    yield started.popleft()()
                while started:
                    yield started.popleft()()

        running = results()
        next(running)
        return running

    def too_slow(self) -> WorkerError:
        return WorkerError(
            f"A DataLoader worker gave no batch within {self.timeout} s. If it needs longer, raise "
            "`timeout`. To see where it is stuck, use num_workers=0."
        )


class Threads(_Workers):
    def __enter__(self) -> Self:
        self.pool = futures.ThreadPoolExecutor(self.count, "nbnet-loader")
        return self

    def __exit__(self, *exception: Any) -> None:
        self.pool.shutdown(wait=False, cancel_futures=True)

    def submit(self, indices: Sequence[int]) -> Callable[[], Any]:
        future = self.pool.submit(self.load, indices)

        def wait() -> Any:
            if not futures.wait([future], self.timeout).done:
                raise self.too_slow()
            return future.result()

        return wait


class Processes(_Workers):
    """Each has a pipe of its own, so that its death is seen at once and blocks no other."""

    def __enter__(self) -> Self:
        # Only a fork can see the classes and lambdas that a notebook has defined.
        can_fork = "fork" in multiprocessing.get_all_start_methods()
        context: Any = multiprocessing.get_context("fork" if can_fork else "spawn")
        self.workers: list[tuple[Any, Any]] = []
        try:
            for _ in range(self.count):
                ours, theirs = context.Pipe()
                inherited = [ours, *(pipe for _, pipe in self.workers)] if can_fork else []
                arguments = (self.load, theirs, inherited)
                process = context.Process(target=_serve, args=arguments, daemon=True)
                with warnings.catch_warnings(action="ignore", category=DeprecationWarning), theirs:
                    process.start()  # Python warns of the engine's threads, which are fork-safe
                self.workers.append((process, ours))
        except BaseException:
            self.__exit__()
            raise
        self.turns = itertools.cycle(self.workers)
        self.seeds = itertools.count(draw_seed())
        return self

    def __exit__(self, *exception: Any) -> None:
        for process, pipe in self.workers:
            process.kill()
            process.join()
            pipe.close()

    def submit(self, indices: Sequence[int]) -> Callable[[], Any]:
        process, pipe = next(self.turns)
        with contextlib.suppress(OSError):  # a dead worker is reported when its batch is due
            pipe.send((indices, next(self.seeds) % 2**32))
        return lambda: self.receive(process, pipe)

    def receive(self, process: Any, pipe: Any) -> Any:
        if not connection.wait([pipe, process.sentinel], self.timeout):
            raise self.too_slow()
        message = None
        with contextlib.suppress(EOFError, OSError):
            message = pipe.recv_bytes() if pipe.poll() else None
        if message is None:
            process.join(1)
            raise WorkerError(f"A DataLoader worker died: {_cause_of_death(process.exitcode)}")
        batch, error = pickle.loads(message)
        if error is not None:
            raise error
        return batch


def _cause_of_death(code: int | None) -> str:
    advice = "To run the same code in this process, use num_workers=0."
    if code is None or code >= 0:
        return f"it exited with status {code}. {advice}"
    memory = ", which often means that memory ran out" * (-code == 9)
    return f"it got signal {-code} ({signal.strsignal(-code)}){memory}. {advice}"


def _serve(load: Load, pipe: Any, inherited: Sequence[Any]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    for each in inherited:
        each.close()  # so that the pipes end if the parent does
    results: queue.SimpleQueue[bytes] = queue.SimpleQueue()

    def send() -> None:
        with contextlib.suppress(OSError):
            while True:
                pipe.send_bytes(results.get())

    threading.Thread(target=send, daemon=True).start()
    with contextlib.suppress(EOFError, OSError):
        while True:
            indices, seed = pipe.recv()
            for reseed in (random.seed, np.random.seed, our_random.seed):
                reseed(seed)  # or every worker and every pass would draw the same numbers
            results.put(_attempt(load, indices))


def _attempt(load: Load, indices: Sequence[int]) -> bytes:
    try:
        return pickle.dumps((load(indices), None), pickle.HIGHEST_PROTOCOL)
    except Exception as error:
        where = f"Raised in a DataLoader worker:\n{traceback.format_exc().rstrip()}"
        try:
            portable = pickle.loads(pickle.dumps(error))
        except Exception:
            portable = WorkerError(f"{type(error).__name__}: {error}")
        portable.add_note(where)
        return pickle.dumps((None, portable))
