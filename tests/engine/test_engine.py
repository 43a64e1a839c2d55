"""Order, overlap and failures on the engine's workers."""

import sys
import threading

import numpy as np
import pytest

import nbnet as mx
from nbnet._core.backends.kernel import Kernel
from nbnet._core.runtime.engine import engine
from nbnet._core.runtime.scopes import here


class Queued(Kernel):
    """Too much work to run inline."""

    work = 1 << 30

    def __init__(self, action):
        self.action = action

    def run(self, operands, scalars):
        self.action()


def push(action, reads=(), writes=()):
    storages = [[each._array.storage for each in arrays] for arrays in (reads, writes)]
    engine.push(Queued(action), [], [], *storages, (), here())


def fail():
    raise ValueError("broken on purpose")


def test_independent_jobs_run_at_the_same_time():
    meeting, shared = threading.Barrier(2, timeout=30), mx.nd.ones(3)
    for _ in range(2):
        push(meeting.wait, reads=[shared], writes=[mx.nd.ones(3)])
    mx.nd.waitall()
    assert not meeting.broken


def test_a_write_waits_for_earlier_reads():
    x, gate, seen = mx.nd.ones(3), threading.Event(), []
    push(lambda: (gate.wait(30), seen.append(x._array.view().copy())), reads=[x])
    x += 1
    gate.set()
    assert x.asnumpy().tolist() == [2, 2, 2]
    assert seen[0].tolist() == [1, 1, 1]


def test_a_failure_reaches_every_dependent_with_the_pushing_line():
    x = mx.nd.ones(3)
    push(fail, writes=[x])
    y = x * 2
    for _ in range(2):
        with pytest.raises(mx.MXNetError, match=r"(?s)broken on purpose.*test_engine.py line"):
            y.asnumpy()
    mx.nd.waitall()


def test_a_skipped_update_keeps_the_old_values():
    weight, gradient = mx.nd.ones(3), mx.nd.ones(3)
    push(fail, writes=[gradient])
    mx.nd.sgd_update(weight, gradient, lr=0.5, out=weight)
    with pytest.raises(mx.MXNetError, match="broken on purpose"):
        mx.nd.waitall()
    mx.nd.waitall()
    np.testing.assert_array_equal(weight.asnumpy(), 1)


def test_writing_a_failed_array_mends_it():
    x = mx.nd.ones(3)
    push(fail, writes=[x])
    with pytest.raises(mx.MXNetError):
        x.wait_to_read()
    x[:] = 4
    assert x.asnumpy().tolist() == [4, 4, 4]


@pytest.mark.parametrize("size", [4, 100_000])
def test_writes_from_several_threads_all_arrive(size):
    total, one = mx.nd.zeros(size), mx.nd.ones(size)

    def count():
        for _ in range(1000):
            mx.nd.elemwise_add(total, one, out=total)

    threads, interval = [threading.Thread(target=count) for _ in range(4)], sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    finally:
        sys.setswitchinterval(interval)
    assert (total.asnumpy() == 4000).all()
