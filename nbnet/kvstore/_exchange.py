"""Exchanges with the other ranks, as jobs of the engine: a bucket of arrays at a time."""

import functools
import itertools
import os
import sys
import threading
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._core import (
    CPU,
    FLOAT32,
    Array,
    Req,
    ShapeError,
    Spec,
    Storage,
    as_dtype,
    changed,
    engine,
    here,
    thread,
)
from .._core.events import Access, Failure, Kernel, Memory, Operation, Why, aligned
from .._core.graphs import next_serial
from .._core.operators import Op
from ..ndarray import NDArray
from ._world import World

# Large enough that the time goes on bytes and not on latency, and small enough that the first
# buckets leave while backward is still working on the rest.
BUCKET_BYTES = 8 << 20
SUPERVISED = "NBNET_SUPERVISED"  # set for the ranks of `distributed.run`, which sees to faults


class Item(NamedTuple):
    key: Any  # the same on every rank
    name: str  # for messages, and for the debugger
    array: NDArray


class _Allreduce(Op):
    name = "allreduce"


class _Broadcast(Op):
    name = "broadcast"


class _Exchange(Kernel):
    """Copies its inputs into the parts of one bucket, which the ranks then combine."""

    communicates = True
    work = sys.maxsize  # it may have to wait, so never on the caller's thread

    def __init__(self, job: World, op: Op | None, purpose: Sequence[tuple[str, str]]) -> None:
        self.job, self.op, self.purpose = job, op, purpose

    def run(self, operands: Sequence[Memory], scalars: Sequence[Any]) -> None:
        self.job.agree(self.purpose)
        if self.op is None:
            return
        bucket, *pairs = (each.view() for each in operands)
        for source, part in zip(pairs[::2], pairs[1::2], strict=True):
            part[...] = source
        for start, stop in scalars:  # gaps must hold numbers too
            bucket[start:stop] = 0
        (self.job.sum if type(self.op) is _Allreduce else self.job.take_from_first)(bucket)


class Courier:
    """Pushes exchanges. Each writes `_turn`, so they run one at a time and in program order.

    After one fails, or is skipped for a failure before it, the ranks are out of step for good.
    """

    def __init__(self, job: World) -> None:
        self.job, self._turn = job, Storage(0, CPU)
        if engine.workers:
            engine.workers += 1  # so that as many as before are left to compute

    def wait(self) -> None:
        """Return once every exchange is over. Raises if one has failed."""
        engine.wait_to_read(self._turn)

    def agree(self, purpose: Sequence[tuple[str, str]]) -> None:
        """Wait for every rank to come here with the same purpose."""
        self.wait()
        self._push(_Exchange(self.job, None, purpose), [], [], [], [], None)
        try:
            self.wait()
        except ShapeError:
            self._turn.failure = None  # every rank has heard, so they are still in step
            raise

    def sum(self, items: Sequence[Item]) -> list[NDArray]:
        """New arrays: each item's sum over the ranks. Give them in the order they will be ready."""
        return self._combine(_Allreduce.create({}), items)

    def from_first(self, items: Sequence[Item]) -> list[NDArray]:
        """New arrays: each item as rank 0 has it."""
        return self._combine(_Broadcast.create({}), items)

    def _combine(self, op: Op, items: Sequence[Item]) -> list[NDArray]:
        with changed(phase="update", recording=False):
            sent = [item._replace(array=_sendable(item.array)) for item in items]
            buckets = enumerate(_buckets(sent), 1)
            parts = [x for k, bucket in buckets for x in self._send(op, f"{op.name} {k}", bucket)]
            return [_like(item.array, part) for item, part in zip(items, parts, strict=True)]

    def _send(self, op: Op, title: str, items: Sequence[Item]) -> list[Array]:
        sources = [item.array._array for item in items]
        dtype = sources[0].spec.dtype
        starts = [0, *itertools.accumulate(aligned(each.spec.nbytes) for each in sources)]
        bucket = Array.empty(Spec((starts[-1] // dtype.itemsize,), dtype), CPU)
        parts = [Array(bucket.storage, at, x.spec) for x, at in zip(sources, starts, strict=False)]
        gaps = [
            ((part.offset + part.spec.nbytes) // dtype.itemsize, stop // dtype.itemsize)
            for part, stop in zip(parts, starts[1:], strict=True)
        ]
        operation = None
        if thread.scopes.observer is not None:
            reads = [Access(x, item.name) for x, item in zip(sources, items, strict=True)]
            writes = [Access(x, op.name, Req.WRITE, Why.NEW, k) for k, x in enumerate(parts)]
            operation = Operation("update", op, title, here(), next_serial(), None, reads, writes)
        kernel = _Exchange(self.job, op, [described(item, op.name) for item in items])
        operands = [bucket, *itertools.chain(*zip(sources, parts, strict=True))]
        self._push(
            kernel, operands, gaps, [x.storage for x in sources], [bucket.storage], operation
        )
        return parts

    def _push(
        self,
        kernel: Kernel,
        operands: Sequence[Array],
        gaps: Sequence[Any],
        reads: Sequence[Storage],
        writes: Sequence[Storage],
        operation: Operation | None,
    ) -> None:
        turn = self._turn
        if isinstance(turn.failure, Failure):
            raise turn.failure.exception()
        engine.push(kernel, operands, gaps, [*reads, turn], [*writes, turn], (), here(), operation)


def described(item: Item, use: str) -> tuple[str, str]:
    array = item.array
    return f"`{item.name}`", f"{array.shape} {np.dtype(array.dtype)} (key {item.key!r}, {use})"


def _sendable(array: NDArray) -> NDArray:
    """Dense, and of a type that MPI can add."""
    dense = array if array.stype == "default" else array.tostype("default")
    return (
        dense.astype(FLOAT32) if as_dtype(dense.dtype).is_half or dense.dtype == np.bool_ else dense
    )


def _like(original: NDArray, part: Array) -> NDArray:
    result = NDArray._wrap(part).astype(original.dtype, copy=False).as_in_context(original.context)
    return result if original.stype == "default" else result.tostype(original.stype)


def _buckets(items: Sequence[Item]) -> Iterator[list[Item]]:
    for _, run in itertools.groupby(items, lambda item: item.array.dtype):
        bucket, nbytes = list[Item](), 0
        for item in run:
            bucket.append(item)
            if (nbytes := nbytes + item.array._array.spec.nbytes) >= BUCKET_BYTES:
                yield bucket
                bucket, nbytes = [], 0
        if bucket:
            yield bucket


_starting = threading.Lock()  # a cache does not keep a second thread out of the first call


def courier() -> Courier:
    """The first call starts MPI, and waits for every rank to do the same."""
    with _starting:
        return _started_courier()


@functools.cache
def _started_courier() -> Courier:
    job = World()
    started = Courier(job)
    if job.size > 1 and SUPERVISED not in os.environ:
        job.guard(started.wait)
        roster = job.roster()
        if job.rank == 0:
            print("\n".join(f"nbnet: {line}" for line in roster), file=sys.stderr, flush=True)
    return started
