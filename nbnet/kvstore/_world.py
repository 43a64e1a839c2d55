"""The ranks of an MPI job: exchanges that all must join, and ending the job if one does not."""

import atexit
import contextlib
import glob
import math
import os
import socket
import sys
import time
import traceback
import zlib
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._core import ArgumentError, MXNetError, ShapeError, UnsupportedError
from ._joining import wait_for_every_rank_to_make_its_store

_TIMEOUT = 300.0
_ROLL_CALL = 1.0  # seconds for which answers are awaited
# A rank tells every other when it has left, or has waited too long, and in which exchange.
_LEFT, _WAITING = range(2)


class RankError(MXNetError):
    """A rank of a job raised an error, was killed, finished early or kept the others waiting.

    Attributes:
        rank: the first such rank.
    """

    __module__ = "nbnet.distributed"

    def __init__(self, message: str = "", rank: int | None = None) -> None:
        super().__init__(message)
        self.rank = rank


def patience() -> float:
    """How many seconds a rank waits for the others."""
    text = os.environ.get("NBNET_RANK_TIMEOUT") or str(_TIMEOUT)
    try:
        seconds = float(text)
    except ValueError:
        seconds = math.nan
    if not 0 < seconds < 1e9:
        raise ArgumentError(f"NBNET_RANK_TIMEOUT must be a number of seconds, not {text!r}.")
    return seconds


def _unlink_shared_memory() -> None:
    """MPICH removes its file in /dev/shm only at a clean end. Once all have it open, it can go."""
    for descriptor in glob.glob("/proc/self/fd/*"):
        with contextlib.suppress(OSError):
            if (path := os.readlink(descriptor)).startswith("/dev/shm/mpich_shm_"):
                os.unlink(path)


class World:
    """This process's place in the job. One thread at a time may use it."""

    def __init__(self) -> None:
        self._patience, self._pid = patience(), os.getpid()
        self._mpi = MPI = wait_for_every_rank_to_make_its_store(self._patience)
        if MPI.Query_thread() < MPI.THREAD_SERIALIZED:
            raise UnsupportedError("nbnet calls MPI from its engine's threads, which this forbids.")
        self._comm = MPI.COMM_WORLD.Dup()  # so that the user's own messages never meet ours
        self._comm.Barrier()
        _unlink_shared_memory()
        self.rank: int = self._comm.rank
        self.size: int = self._comm.size
        self.steps = 0  # of the optimizer, for those who show progress
        self._joined = 0  # exchanges so far
        self._heard: dict[int, dict[int, int]] = {_LEFT: {}, _WAITING: {}}
        self._in_flight: list[Any] = []  # MPI may use these requests' memory until it ends

    def roster(self) -> list[str]:
        """Launchers report a process that dies by its number, rather than by its rank."""
        mine = f"rank {self.rank} is process {os.getpid()} on {socket.gethostname()}"
        return self._comm.allgather(mine)

    # ---- Exchanges

    def agree(self, purpose: Sequence[tuple[str, str]]) -> None:
        """Wait until every rank is here, and check that all have come for the same purpose.

        Each part of that is a name, which is only for messages, and what must be equal.
        """
        if os.getpid() != self._pid:
            raise MXNetError("A forked process cannot exchange arrays for the rank that made it.")
        self._joined += 1
        digest = zlib.crc32(repr([part for _, part in purpose]).encode())
        mine, everyones = np.array([digest], np.int64), np.empty(self.size, np.int64)
        self._wait(self._comm.Iallgather(mine, everyones))
        if (everyones != digest).any():
            raise _disagreement(self._comm.allgather(purpose))

    def sum(self, values: np.ndarray) -> None:
        self._wait(self._comm.Iallreduce(self._mpi.IN_PLACE, values))

    def take_from_first(self, values: np.ndarray) -> None:
        self._wait(self._comm.Ibcast(values))

    def _wait(self, request: Any) -> None:
        started = time.monotonic()
        self._in_flight.append(request)
        while not request.Test():
            self._check_others(waited := time.monotonic() - started)
            time.sleep(min(waited / 50, 0.005))  # which leaves the core to the computation
        self._in_flight.remove(request)

    # ---- Faults

    def _tell(self, news: int) -> None:
        self._heard[news][self.rank] = self._joined
        others = (rank for rank in range(self.size) if rank != self.rank)
        self._in_flight += [self._comm.isend(self._joined, rank, news) for rank in others]

    def _listen(self) -> None:
        status = self._mpi.Status()
        while message := self._comm.improbe(status=status):
            self._heard[status.tag][status.source] = message.recv()

    def _check_others(self, waited: float) -> None:
        self._listen()
        if early := [rank for rank, last in self._heard[_LEFT].items() if last < self._joined]:
            raise RankError(
                f"{_ranks(early).capitalize()} finished while rank {self.rank} was still "
                f"training, after {self._joined - 1} exchanges. Every rank must take the same "
                "number of steps, so give each the same number of batches.",
                min(early),
            )
        # The roll is called only in the exchange that a rank is stuck in; the rest answer.
        is_called = self._joined in self._heard[_WAITING].values()
        if waited > self._patience or is_called:
            self._tell(_WAITING)
            deadline = time.monotonic() + _ROLL_CALL
            while time.monotonic() < deadline:
                self._listen()
                time.sleep(0.005)
            absent = [rank for rank in range(self.size) if rank not in self._heard[_WAITING]]
            raise RankError(
                f"{_ranks(absent).capitalize() if absent else 'The network'} kept the others "
                f"waiting for {self._patience:g} s. If that is to be expected, raise "
                "NBNET_RANK_TIMEOUT.",
                min(absent, default=None),
            )

    def leave(self) -> None:
        """Say that this rank has finished, and wait for as long as the others take."""
        self._tell(_LEFT)
        while len(self._heard[_LEFT]) < self.size:
            self._listen()
            time.sleep(0.005)
        self._mpi.Request.waitall(self._in_flight)

    def abort(self, error: BaseException) -> None:
        """End every rank."""
        sys.stdout.flush()
        text = "".join(traceback.format_exception(error))
        print(
            f"Rank {self.rank} of {self.size} failed:\n{text}", end="", file=sys.stderr, flush=True
        )
        time.sleep(0.2)  # for the launcher to pass that on
        self._comm.Abort(1)

    def guard(self, drain: Callable[[], None]) -> None:
        """However this process ends, see that no other is left waiting for it."""
        usual = sys.excepthook

        def on_error(kind: Any, error: BaseException, trace: Any) -> None:
            if os.getpid() == self._pid:
                self.abort(error)
            usual(kind, error, trace)

        def on_exit() -> None:
            if os.getpid() == self._pid and not self._mpi.Is_finalized():
                try:
                    drain()
                    self.leave()
                except BaseException as error:
                    self.abort(error)

        sys.excepthook = on_error
        atexit.register(on_exit)


def _ranks(numbers: Sequence[int]) -> str:
    return f"rank{'s' * (len(numbers) > 1)} {', '.join(map(str, sorted(numbers)))}"


def _disagreement(purposes: Sequence[Sequence[tuple[str, str]]]) -> ShapeError:
    padded = [[*purpose, ("", "nothing more")] for purpose in purposes]
    row = next(row for row in zip(*padded, strict=False) if len({what for _, what in row}) > 1)
    holders: dict[tuple[str, str], list[int]] = {}
    for rank, part in enumerate(row):
        holders.setdefault(part, []).append(rank)
    lines = [
        f"  {_ranks(ranks)}: {f'{name} {what}'.strip()}" for (name, what), ranks in holders.items()
    ]
    advice = "Every rank must build the same model, and use the store in the same order."
    return ShapeError("\n".join(["The ranks do not agree on what to exchange.", *lines, advice]))
