"""What holds for compiled training steps as a whole."""

import ctypes
import os
import threading
import time
from pathlib import Path

import numpy as np
import pytest

import nbnet as mx
from nbnet import autograd, gluon, nd
from nbnet._core.backends import cpu
from nbnet._core.runtime.engine import engine
from nbnet.gluon import nn
from tests.support import programs_of, run_script


def model(hybrid):
    mx.random.seed(0)
    np.random.seed(0)
    net = nn.HybridSequential()
    net.add(nn.Conv2D(32, 3, padding=1), nn.BatchNorm(), nn.Activation("relu"))
    net.add(nn.Conv2D(32, 3, padding=1), nn.MaxPool2D(), nn.Dropout(0.1), nn.Dense(10))
    net.initialize(mx.init.Xavier())
    net.hybridize(hybrid)
    return net


def train(net, batch, steps=1, trainer=None):
    trainer = trainer or gluon.Trainer(net.collect_params(), "adam")
    x = nd.array(np.random.default_rng(0).random((batch, 3, 16, 16)))
    for _ in range(steps):
        with autograd.record():
            loss = net(x).square()
        loss.backward()
        trainer.step(batch)
    return [each.data().asnumpy() for each in net.collect_params().values()]


@pytest.mark.parametrize("hybrid", [False, True])
def test_bits_do_not_depend_on_scheduling(hybrid, monkeypatch):
    results = []
    for inline_work in 1, 1 << 18, 1 << 62:
        monkeypatch.setattr(engine, "inline_work", inline_work)
        results.append(b"".join(each.tobytes() for each in train(model(hybrid), 24, 3)))
    assert len(set(results)) == 1


@pytest.mark.parametrize("hybrid", [False, True])
def test_a_new_batch_size_compiles_nothing(hybrid, tmp_path):
    # In a process of its own, where no other test has loaded the kernels.
    source = f"""
        import sys
        sys.path.insert(0, {str(Path(__file__).parents[2])!r})
        from nbnet._core.backends.cpu.native.jit import compiler
        from tests.kernels.test_whole_steps import model, train
        net = model({hybrid})
        train(net, 64)
        before = len(compiler.functions)
        for batch in 63, 17, 100, 5, 2, 1:
            train(net, batch)
            print(len(compiler.functions) - before, end=" ")
    """
    assert run_script(source, tmp_path)[0].split() == ["0"] * 6


@pytest.mark.parametrize("name", ["sgd", "nag", "signum", "adam", "rmsprop", "ftrl", "ftml"])
def test_one_launch_updates_as_many_do(name):
    class OneByOne(type(mx.optimizer.create(name))):
        def update(self, index, weight, grad, state):
            before = weight.asnumpy()
            super().update(index, weight, grad, state)
            changed.append((weight.asnumpy() != before).any())

    changed, results = [], []
    for optimizer in mx.optimizer.create(name, wd=0.1), OneByOne(wd=0.1):
        net = model(True)
        results.append(train(net, 8, 1, gluon.Trainer(net.collect_params(), optimizer)))
    assert any(changed)  # so a subclass sees its update at once
    for together, alone in zip(*results, strict=True):
        np.testing.assert_allclose(together, alone, 1e-6, 1e-8)


@pytest.mark.parametrize("hybrid", [False, True])
def test_an_empty_batch_gives_empty_results_and_zero_gradients(hybrid):
    layers = [nn.Conv2D(40, 3, in_channels=40), nn.MaxPool2D(), nn.Dense(300, in_units=360)]
    net = nn.HybridSequential()
    net.add(*layers)
    net.initialize()
    net.hybridize(hybrid)
    with mx.np_shape(), autograd.record():
        y = net(nd.ones((0, 40, 8, 8)))
    y.backward()
    assert y.shape == (0, 300)
    assert not any(each.grad().asnumpy().any() for each in net.collect_params().values())


def test_small_arrays_never_load_the_compiler(tmp_path):
    source = """
        import sys
        net = mx.gluon.nn.Dense(4, "relu")
        net.initialize()
        net.hybridize()
        with mx.autograd.record():
            y = net(mx.nd.ones((8, 16))).softmax()
        y.backward()
        mx.gluon.Trainer(net.collect_params(), "adam").step(8)
        print(y.shape, "numba" in sys.modules)
    """
    assert run_script(source, tmp_path)[0].strip() == "(8, 4) False"


THREADS = "from nbnet._core.backends.cpu.native.machine import THREADS; print(THREADS)"


def test_the_pool_follows_omp_num_threads(tmp_path, monkeypatch):
    monkeypatch.delenv("NBNET_NUM_THREADS", raising=False)
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    assert run_script(THREADS, tmp_path)[0].strip() == "3"


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs CPU affinity")
def test_the_pool_follows_affinity(tmp_path, monkeypatch):
    for variable in "NBNET_NUM_THREADS", "OMP_NUM_THREADS":
        monkeypatch.delenv(variable, raising=False)
    pin = "import os; os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]); "
    assert run_script(pin + THREADS, tmp_path)[0].strip() == "1"


@pytest.mark.parametrize(
    "files, cores",
    [
        ({"cpu.max": "150000 100000\n"}, 2),
        ({"cpu.max": "max 100000\n"}, float("inf")),
        ({"cpu/cpu.cfs_quota_us": "50000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 1),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, float("inf")),
        ({"a/cpu.max": "300000 100000", "a/b/cpu.max": "max 100000", "c/cpu.max": "1 9"}, 3),
        ({"cpu.max": "800000 100000", "a/b/cpu.max": "200000 100000"}, 2),
        ({"cpu/job/cpu.cfs_quota_us": "400000", "cpu/job/cpu.cfs_period_us": "100000"}, 4),
    ],
)
def test_container_quotas(files, cores, tmp_path):
    from nbnet._core.backends.cores import _container_quota

    (tmp_path / "own").write_text("5:memory:/c\n3:cpu,cpuacct:/job/step\n0::/a/b\n")
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert _container_quota(tmp_path, tmp_path / "own") == cores


def test_omp_num_threads_of_zero_counts_as_not_set(monkeypatch):
    from nbnet._core.backends.cores import thread_count

    for variable in "NBNET_NUM_THREADS", "OMP_NUM_THREADS":
        monkeypatch.delenv(variable, raising=False)
    usual = thread_count()
    monkeypatch.setenv("OMP_NUM_THREADS", "0")
    assert thread_count() == usual


def test_equal_formulas_with_unread_scalars_do_not_share_a_kernel():
    # The gradients of both subtractions are `-g`, but one of them carries a scalar.
    x = mx.sym.var("x")
    symbol = (0.37 - (-x).transpose()).transpose() * 2
    executor = symbol.simple_bind(mx.cpu(), x=(300, 300), type_dict={"x": "float64"})
    executor.forward(is_train=True)
    executor.backward(nd.ones((300, 300), dtype="float64"))
    assert (executor.grad_arrays[0].asnumpy() == 2).all()


@pytest.mark.parametrize("training", [False, True])
@pytest.mark.parametrize("scale", [False, True])
def test_folded_norms_and_channels_last_change_no_result(training, scale):
    class Net(gluon.HybridBlock):
        def __init__(self):
            super().__init__()
            self.conv, self.norm = nn.Conv2D(12, 3), nn.BatchNorm(scale=scale)

        def hybrid_forward(self, F, x):
            x = F.pad(self.conv(x), mode="reflect", pad_width=(0, 0, 0, 0, 1, 2, 3, 0))
            x = F.UpSampling(x, scale=2, sample_type="nearest")
            return F.tanh(self.norm(x) + x)

    results = []
    for hybrid in False, True:
        net, x = Net(), nd.array(np.random.default_rng(0).random((4, 5, 20, 17)))
        net.initialize(mx.init.Constant(0.1))
        net(x)
        for each in net.collect_params().values():
            each.set_data(np.random.default_rng(1).uniform(0.1, 0.2, each.shape))
        net.hybridize(hybrid)
        x.attach_grad()
        with autograd.record(train_mode=training):
            y = net(x - 0.5)
        y.backward(train_mode=training)
        results.append([y, x.grad, net.conv.weight.grad(), net.norm.running_var.data()])
    for plain, folded in zip(*results, strict=True):
        plain = plain.asnumpy()
        np.testing.assert_allclose(folded.asnumpy(), plain, atol=1e-4 * abs(plain).max())
    names = [node.op_name for node in programs_of(net)[0].schedule.plan.graph.nodes]
    assert names[-3:] == ["_batch_statistics", "_formula", "transpose"]
    assert names.count("transpose") == 2


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs CPU affinity")
def test_the_pools_threads_stay_free_to_use_every_core():
    net, cores = model(True), os.sched_getaffinity(0)
    try:
        for core in sorted(cores)[:2]:
            train(net, 64)
            os.sched_setaffinity(0, [core])  # of this thread alone, so that they have to make way
            train(net, 24, 5)
    finally:
        os.sched_setaffinity(0, cores)
    threads = [each for each in threading.enumerate() if each.name.startswith("nbnet-pool")]
    assert len(threads) == cpu.native.machine.THREADS - 1
    deadline = time.monotonic() + 30  # on a busy machine, one may long be in the midst of a move
    while any(os.sched_getaffinity(each.native_id) != cores for each in threads):
        assert time.monotonic() < deadline
        time.sleep(0.01)


def predicting_dense():
    net = nn.Dense(96, in_units=80)
    net.initialize()
    net.hybridize()
    x = np.random.default_rng(0).random((40, 80), "f4")

    def check():
        wanted = x @ net.weight.data().asnumpy().T + net.bias.data().asnumpy()
        np.testing.assert_allclose(net(mx.nd.array(x)).asnumpy(), wanted, 1e-4, 1e-5)

    return net, check


def test_a_packed_weight_is_kept_until_it_is_written(monkeypatch):
    monkeypatch.setattr("nbnet._core.backends.lower._policy", "always")
    net, check = predicting_dense()
    weight = net.weight.data()
    check()
    [kept] = weight._array.storage.packed.values()
    check()
    assert [*weight._array.storage.packed.values()] == [kept]
    weight[3] += 1
    assert weight._array.storage.packed is None
    check()
    shared = np.from_dlpack(weight)  # through which it changes unannounced
    check()
    ctypes.memset(shared.ctypes.data, 0, 400)
    check()


@pytest.mark.parametrize("layer", [nn.LayerNorm, nn.RMSNorm])
def test_norms_of_rows_agree_with_float64(layer):
    def results(dtype):
        mx.random.seed(0)
        net = layer(in_channels=77)
        net.initialize()
        net.gamma.set_data(mx.nd.arange(77) / 50)
        net.cast(dtype)
        x = (mx.nd.random.normal(shape=(3, 101, 77)) + 100).astype(dtype)
        x.attach_grad()
        with mx.autograd.record():
            y = net(x)
        y.backward(mx.nd.random.normal(shape=y.shape).astype(dtype))
        return [y, x.grad, *(each.grad() for each in net.collect_params().values())]

    for got, wanted in zip(results("float32"), results("float64"), strict=True):
        np.testing.assert_allclose(got.asnumpy(), wanted.asnumpy(), 2e-4, 3e-4)


@pytest.mark.parametrize("groups, is_packed", [(1, True), (64, True), (2, False)])
def test_an_imperative_convolution_packs_a_weight_that_stays(groups, is_packed, monkeypatch):
    x, weight = (mx.nd.random.normal(shape=s) for s in [(2, 64, 28, 28), (64, 64 // groups, 3, 3)])

    def convolved():
        settings = {"kernel": (3, 3), "num_filter": 64, "num_group": groups, "no_bias": True}
        return mx.nd.Convolution(x, weight, **settings).asnumpy()

    first, storage = convolved(), weight._array.storage
    assert not storage.packed
    np.testing.assert_array_equal([convolved(), convolved()], [first] * 2)
    assert bool(storage.packed) == is_packed
    weight *= 2
    monkeypatch.setattr("nbnet._core.runtime.packed.MOST_BYTES", 0)
    np.testing.assert_array_equal([convolved(), convolved()], [2 * first] * 2)
    assert not storage.packed


@pytest.mark.parametrize("size", [(7, 9), (64, 67)])
def test_a_photograph_goes_channels_last(size):
    x = mx.nd.random.normal(shape=(11, 3, *size))
    np.testing.assert_array_equal(
        x.transpose((0, 2, 3, 1)).asnumpy(), x.asnumpy().transpose(0, 2, 3, 1)
    )
