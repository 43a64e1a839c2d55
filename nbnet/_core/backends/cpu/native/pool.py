"""The one pool of threads that every kernel runs on, and the loop that replays launches on it.

It is written in Numba, because OpenMP does not survive a fork and Numba's own queue cannot take
two callers. Each thread has its own share of a launch's chunks, so that data tends to stay in one
core's cache from kernel to kernel, and takes from the others' when it is through.
"""

import atexit
import ctypes
import functools
import os
import sys
import threading
import time
from typing import Any

import numpy as np

from .compile import helper, native
from .jit import compiler
from .machine import THREADS
from .raw import (
    Ints,
    address_of,
    ask,
    atomic_add,
    atomic_load,
    atomic_swap,
    call,
    compare_and_swap,
    ints,
    pause,
    stack_ints,
)

# The words of the pool's state, grouped by cache line. Each thread's line starts at SEATS.
FUNCTION, ARGUMENTS, ITEMS, CHUNKS, CALLER_CORE = range(5)
DONE = 8
BUSY = 16
SIZE, PATIENCE, YIELD, ACQUIRE, RELEASE, STOP = 24, 25, 26, 27, 28, 29
WHICH_CORE, GET_CORES, SET_CORES = 32, 33, 34  # null but on Linux
SEATS, LINE = 40, 8
TO_DO, ASLEEP, ALARM = 0, 1, 2  # within a seat

MOST_ARGUMENTS = 512
MASK_WORDS = 16  # of a set of cores
_SPIN_SECONDS = 0.001  # how long an idle thread waits for the next launch before it sleeps


@helper
def _run_a_chunk(state: Ints, me: int) -> bool:
    size = state[SIZE]
    for turn in range(size):
        owner = me + turn if me + turn < size else me + turn - size
        left = atomic_load(state, SEATS + LINE * owner + TO_DO)
        if left > 0:
            # Once a chunk is claimed, the launch cannot change until it is counted as done.
            if compare_and_swap(state, SEATS + LINE * owner + TO_DO, left, left - 1):
                items, chunks = state[ITEMS], state[CHUNKS]
                chunk = chunks * (owner + 1) // size - left
                lo, hi = items * chunk // chunks, items * (chunk + 1) // chunks
                call(state[FUNCTION], (state[ARGUMENTS], lo, hi))
                atomic_add(state, DONE, 1)
            return True
    return False


@helper
def _wait_a_little(state: Ints, word: int, seen: int) -> None:
    """For `state[word]` to change."""
    for _ in range(100):
        if atomic_load(state, word) != seen:
            return
        pause()
    call(state[YIELD], (0,))  # on a busy machine, whoever we wait for may need this core


@helper
def _leave_the_callers_core(state: Ints, cores: Ints) -> None:
    """Linux may wake an engine worker on this core, and take milliseconds to part the two."""
    core = atomic_load(state, CALLER_CORE)
    if 0 <= core < 64 * MASK_WORDS and ask(state[WHICH_CORE]) == core:
        cores[core // 64] = 0  # as it stays if the system has too many cores to list here
        call(state[GET_CORES], (0, 8 * MASK_WORDS, cores))
        for _ in range(2 * (cores[core // 64] >> core % 64 & 1)):  # without it, and then as it was
            cores[core // 64] ^= 1 << core % 64
            call(state[SET_CORES], (0, 8 * MASK_WORDS, cores))


@native
def _idle(state: Ints, rounds: int) -> None:
    for _ in range(rounds):
        _wait_a_little(state, STOP, 0)


@native
def _work(state: Ints, me: int) -> None:
    seat, idle, cores = SEATS + LINE * me, 0, stack_ints(MASK_WORDS)
    while not atomic_load(state, STOP):
        _leave_the_callers_core(state, cores)
        if _run_a_chunk(state, me):
            idle = 0
        elif idle < state[PATIENCE]:
            idle += 1
            _wait_a_little(state, seat + TO_DO, 0)
        else:
            # A missed wake-up costs only speed, since the caller takes unclaimed chunks.
            atomic_swap(state, seat + ASLEEP, 1)
            call(state[ACQUIRE], (state[seat + ALARM], 1))
            idle = 0


@helper
def _wake(state: Ints, seat: int) -> None:
    """Only who clears the flag may ring, since Python aborts if a free lock is released."""
    if atomic_load(state, seat + ASLEEP) and atomic_swap(state, seat + ASLEEP, 0):
        call(state[RELEASE], (state[seat + ALARM],))


@native
def _wake_all(state: Ints) -> None:
    for thread in range(state[SIZE]):
        _wake(state, SEATS + LINE * thread)


@helper
def _launch(state: Ints, function: int, items: int, chunks: int, arguments: Ints) -> None:
    # Items are independent, so running them all here gives the same bits.
    if chunks < 2 or not compare_and_swap(state, BUSY, 0, 1):
        call(function, (arguments, 0, items))
        return
    size = state[SIZE]
    state[FUNCTION], state[ARGUMENTS] = function, address_of(arguments)
    state[ITEMS], state[CHUNKS], state[DONE] = items, chunks, 0
    state[CALLER_CORE] = ask(state[WHICH_CORE]) if state[WHICH_CORE] else -1
    for thread in range(size):
        seat = SEATS + LINE * thread
        share = chunks * (thread + 1) // size - chunks * thread // size
        atomic_swap(state, seat + TO_DO, share)
        if share:
            _wake(state, seat)
    while _run_a_chunk(state, 0):
        pass
    done = atomic_load(state, DONE)
    while done < chunks:
        _wait_a_little(state, DONE, done)
        done = atomic_load(state, DONE)
    atomic_swap(state, BUSY, 0)


@native
def _replay(state: Ints, pieces: Ints, given: Ints) -> None:
    """Run each piece's launches, on the operands' addresses and the scalars that are `given`."""
    arguments, places = stack_ints(MOST_ARGUMENTS), 4
    for _ in range(pieces[0]):
        table, at = ints(pieces[places - 3]), 1
        operands, first_scalar = pieces[places - 2], pieces[places - 1]
        for _ in range(table[0]):
            for i in range(table[at + 3]):
                slot, value = table[at + 4 + 2 * i] - 1, table[at + 5 + 2 * i]
                if slot >= operands:
                    value += given[first_scalar + slot - operands]
                elif slot >= 0:
                    value += given[pieces[places + 2 * slot]] + pieces[places + 2 * slot + 1]
                arguments[i] = value
            _launch(state, table[at], table[at + 1], table[at + 2], arguments)
            at += 4 + 2 * table[at + 3]
        places += 3 + 2 * operands


def _address(function: Any) -> int:
    return ctypes.cast(function, ctypes.c_void_p).value or 0


def _callable(address: int, *parameters: Any) -> Any:
    """A function that releases the GIL while it runs."""
    return ctypes.CFUNCTYPE(None, *parameters)(address)


class _Pool:
    def __init__(self) -> None:
        words = np.zeros(SEATS + LINE * (THREADS + 1), np.int64)
        state = self.state = words[-words.ctypes.data % 64 // 8 :]
        pointer, api = ctypes.c_void_p(state.ctypes.data), ctypes.pythonapi
        # CPython's own locks are portable, and need no GIL.
        state[ACQUIRE] = _address(api.PyThread_acquire_lock)
        state[RELEASE] = _address(api.PyThread_release_lock)
        system: Any = ctypes.CDLL("kernel32" if os.name == "nt" else None)
        state[YIELD] = _address(system.SwitchToThread if os.name == "nt" else system.sched_yield)
        state[SIZE], state[CALLER_CORE] = THREADS, -1
        if sys.platform == "linux" and len(os.sched_getaffinity(0)) >= THREADS:
            state[WHICH_CORE] = _address(system.sched_getcpu)
            state[GET_CORES] = _address(system.sched_getaffinity)
            state[SET_CORES] = _address(system.sched_setaffinity)
        replay = _callable(_replay.address, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_char_p)
        self.replay = functools.partial(replay, pointer)
        self._threads: list[threading.Thread] = []
        if THREADS > 1:
            state[PATIENCE] = self._rounds_in(_SPIN_SECONDS, pointer)
            self._start(pointer)

    def _rounds_in(self, seconds: float, pointer: ctypes.c_void_p) -> int:
        idle, times = _callable(_idle.address, ctypes.c_void_p, ctypes.c_int64), []
        for _ in range(5):
            started = time.perf_counter()
            idle(pointer, 20)
            times.append((time.perf_counter() - started) / 20)
        return int(seconds / min(times))

    def _start(self, pointer: ctypes.c_void_p) -> None:
        work = _callable(_work.address, ctypes.c_void_p, ctypes.c_int64)
        new_lock = ctypes.PYFUNCTYPE(ctypes.c_void_p)(("PyThread_allocate_lock", ctypes.pythonapi))
        acquire = _callable(int(self.state[ACQUIRE]), ctypes.c_void_p, ctypes.c_int)
        for me in range(1, THREADS):
            self.state[SEATS + LINE * me + ALARM] = alarm = new_lock()
            acquire(alarm, 1)
            thread = threading.Thread(None, work, f"nbnet-pool-{me}", (pointer, me), daemon=True)
            thread.start()
            self._threads.append(thread)
        self._wake_all = functools.partial(_callable(_wake_all.address, ctypes.c_void_p), pointer)
        atexit.register(self._stop)
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._run_inline_from_now)

    def _run_inline_from_now(self) -> None:
        self.state[BUSY], self._threads = 1, []

    def _stop(self) -> None:
        """End the threads before their code is unloaded. Callers then take every chunk."""
        self.state[STOP] = 1
        for thread in self._threads:
            while thread.is_alive():  # it may be on its way to sleep
                self._wake_all()
                thread.join(0.01)


_the_pool = functools.cache(_Pool)


def pool() -> _Pool:
    with compiler.lock:
        return _the_pool()
