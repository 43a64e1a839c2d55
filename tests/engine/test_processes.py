"""Errors, processes, threads and memory."""

import re
import sys
import threading
import time

import numpy as np
import pytest

import nbnet as mx
from tests.support import (
    SCRIPT_TIMEOUT,
    HangError,
    close,
    dense,
    fails_naming,
    forward_backward,
    in_mode,
    nd,
    run_script,
    still_works,
    values,
)

pytestmark = [
    pytest.mark.compiled_too,
    pytest.mark.filterwarnings("ignore:.*not used by any computation"),
]


def test_error_is_not_lost_and_does_not_linger():
    """A failure that is never read raises by waitall(), once, and sampling still works."""
    kept = []
    fails_naming(
        lambda: kept.append(mx.nd.random.normal(0, -2, shape=(3,))), re.compile("scale|sigma")
    )


def test_data_loader_exits_quietly(tmp_path):
    """A script that ends with DataLoader workers alive gets every batch and exits silently."""
    out, err = run_script(
        """
        if __name__ == "__main__":
            rows = mx.gluon.data.ArrayDataset(np.arange(12, dtype="float32").reshape(6, 2))
            loader = mx.gluon.data.DataLoader(rows, batch_size=2, num_workers=2)
            print([int(batch.sum().asscalar()) for _ in range(2) for batch in loader])
        """,
        tmp_path,
    )
    assert out.strip() == "[6, 22, 38, 6, 22, 38]"
    assert not re.search("Traceback|Exception|Error|leaked", err), err


def test_first_calls_from_many_threads():
    """Threads may make the first calls of one hybridized block at the same time."""

    class Slow(mx.gluon.HybridBlock):
        def __init__(self):
            super().__init__()
            self.layer = dense(values(2, 3))

        def hybrid_forward(self, F, x):
            time.sleep(0.05)  # makes the threads overlap
            return self.layer(x)

    block, results = in_mode(Slow(), "hybrid"), {}

    def work(i):
        try:
            results[i] = block(nd(values(4, 3, seed=i))).asnumpy()
        except Exception as error:
            results[i] = error

    threads = [threading.Thread(target=work, args=(i,), daemon=True) for i in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join(SCRIPT_TIMEOUT)
        if thread.is_alive():
            raise HangError("a thread did not finish")
    for i, result in results.items():
        if isinstance(result, Exception):
            raise result
        close(result, values(4, 3, seed=i) @ values(2, 3).T)


@pytest.mark.skipif(not sys.platform.startswith("linux"), reason="reads /proc")
def test_long_computation_has_bounded_memory(tmp_path):
    """Dead 4 MB intermediates are released, in a loop that never waits and in an executor."""
    out, _ = run_script(
        """
        def peak_mb():
            with open("/proc/self/status") as f:
                return int(f.read().split("VmHWM:")[1].split()[0]) // 1024

        def grow(total, step, count):
            for _ in range(count):
                total = (step + step) / 4 + total
            return total

        def by_loop(count):
            return grow(step, step, count)

        def by_executor(count):
            s = mx.sym.var("s")
            return grow(s, s, count).bind(mx.cpu(), {"s": step}, grad_req="null").forward()[0]

        step = mx.nd.ones((2 ** 20,))
        for compute in (by_loop, by_executor):
            compute(2).wait_to_read()
            before = peak_mb()
            print(float(compute(100).asnumpy()[-1]), peak_mb() - before)
        """,
        tmp_path,
    )
    lines = [line.split() for line in out.splitlines()]
    assert [float(value) for value, _ in lines] == [51, 51]
    assert all(int(growth) < 150 for _, growth in lines), out  # keeping them all takes 1200 MB


@pytest.mark.parametrize("mode", ["imperative", "hybrid", "symbol"])
def test_very_deep_graph(mode):
    """A chain of 5,000 operators can be built, saved, run, differentiated and freed."""

    def chain(F, x):
        for _ in range(2500):
            x = -(x + 1)
        return mx.sym.load_json(x.tojson()) if mode == "symbol" else x

    out, grad = forward_backward(chain, np.float32([1, 2]), np.float32([3, 4]), mode)
    close(out, [1, 2])
    close(grad, [3, 4])
    still_works()
