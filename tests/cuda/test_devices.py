"""Which GPUs are used, and from which threads and processes."""

import contextlib
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import nbnet as mx
from nbnet import gluon, nd
from nbnet._core.backends.gpus import gpu_for
from nbnet._core.ir.op import make
from nbnet._core.runtime.storage import new_storage
from tests.cuda.cases import task_of, values
from tests.cuda.support import GPU, kernel_for, needs_the_runner, printed_by, run

pytestmark = pytest.mark.gpu


def test_two_threads_run_a_kernel_for_the_first_time(monkeypatch):
    """Both prepare it, and then the first launches once the second has finished preparing."""
    x = values(3, 5)
    task = task_of(make("transpose"), [x])
    kernel, gpu, both = kernel_for(task), gpu_for(GPU), threading.Barrier(2, timeout=1)

    def launcher(*arguments, plain=gpu.launcher):
        start = plain(*arguments)
        with contextlib.suppress(threading.BrokenBarrierError):  # a lock keeps them apart
            both.wait()
        return start

    monkeypatch.setattr(gpu, "launcher", launcher)
    with ThreadPoolExecutor(2) as pool:
        for result in [pool.submit(run, kernel, task, [x]) for _ in range(2)]:
            np.testing.assert_array_equal(result.result()[1], x.T)


def test_two_threads_touch_a_storage_for_the_first_time(monkeypatch):
    gpu, both = gpu_for(GPU), threading.Barrier(2, timeout=0.3)

    def allocate(nbytes, plain=gpu.allocate):
        with contextlib.suppress(threading.BrokenBarrierError):  # a lock keeps them apart
            both.wait()
        return plain(nbytes)

    monkeypatch.setattr(gpu, "allocate", allocate)
    storage, seen = new_storage(64, GPU), []
    monkeypatch.setattr(gpu, "_allocate", lambda n, f=gpu._allocate: seen.append(n) or f(n))
    with ThreadPoolExecutor(2) as pool:
        first, second = [pool.submit(storage.address) for _ in range(2)]
    assert first.result() == second.result() and seen == [64]


@needs_the_runner
def test_an_older_gpu_multiplies_bfloat16_as_float32():
    program = """
        x = mx.nd.array([[1, 2], [3, 4]], mx.gpu(), "bfloat16")
        print(mx.nd.dot(x, x).asnumpy().tolist())
    """
    assert printed_by(program, PTX_RUNNER_GPUS="7.5") == ["[[7.0, 10.0], [15.0, 22.0]]"]


@needs_the_runner
def test_using_one_gpu_opens_no_other():
    program = """
        from tests.ptx_runner import contexts
        mx.context.num_gpus()
        print(contexts.opened)
        x = mx.nd.array([[1, 2], [3, 4]], mx.gpu(1))
        with mx.debug.record():
            y = mx.nd.dot(x, x)
        mx.nd.waitall(), mx.gpu(1).empty_cache(), mx.context.gpu_memory_info(1)
        print(y.asnumpy().tolist(), contexts.opened)
    """
    assert printed_by(program) == ["set()", "[[7.0, 10.0], [15.0, 22.0]] {1}"]


def test_the_device_that_another_library_chose_stays_current():
    from cupy.cuda import runtime

    runtime.setDevice(0)
    nd.array([1], mx.gpu(mx.context.num_gpus() - 1)).asnumpy()
    assert runtime.getDevice() == 0


@needs_the_runner
def test_a_gpu_that_is_too_old_is_left_out():
    program = """
        from tests.ptx_runner import contexts
        for number in range(mx.context.num_gpus() + 1):
            try:
                x = mx.nd.array([2], mx.gpu(number))
                print((x + 1).asscalar(), x.__dlpack_device__(), contexts.opened)
            except mx.MXNetError as error:
                print(error)
    """
    cause = "CUDA's device 0 has compute capability 6.1, and the compiler needs 7.5"
    used, refused = printed_by(program, PTX_RUNNER_GPUS="6.1 9.0")
    assert used == "3.0 (2, 1) {1}" and f"there are only 1, since {cause}" in refused
    [refused] = printed_by(program, PTX_RUNNER_GPUS="6.1")
    assert f"gpu(0) is not available: {cause}" in refused


@pytest.mark.parametrize("thread_pool", [False, True])
def test_the_workers_of_a_loader_use_the_cpu(thread_pool):
    data = gluon.data.SimpleDataset(np.arange(8, dtype="f4").reshape(4, 2))
    data = data.transform(lambda x: nd.array(x) * 2)
    with mx.gpu():
        nd.array([1]).wait_to_read()
        batches = list(gluon.data.DataLoader(data, 2, num_workers=1, thread_pool=thread_pool))
    assert {each.context for each in batches} == {mx.cpu()}
    assert nd.concat(*batches, dim=0).asnumpy().ravel().tolist() == list(range(0, 16, 2))


def test_a_data_set_on_a_gpu_needs_threads():
    data = gluon.data.ArrayDataset(nd.array([[1, 2], [3, 4]], mx.gpu()))
    with pytest.raises(mx.MXNetError, match="forked process.*thread_pool=True"):
        list(gluon.data.DataLoader(data, 2, num_workers=1))
    [batch] = gluon.data.DataLoader(data, 2, num_workers=1, thread_pool=True)
    assert batch.asnumpy().tolist() == [[1, 2], [3, 4]]


def test_a_worker_can_wait_for_its_own_work():
    nd.array([1], mx.gpu()).wait_to_read()
    data = gluon.data.SimpleDataset([0]).transform(lambda _: nd.waitall() or mx.context.num_gpus())
    [batch] = gluon.data.DataLoader(data, 1, num_workers=1)
    assert batch.asscalar() == 0
