"""Whole programs on a GPU: training, copies, errors and the debugger."""

import json
import warnings
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pytest

import nbnet as mx
from nbnet import autograd, debug, gluon, nd
from nbnet._core.backends import lower
from nbnet._core.backends.gpus import gpu_for
from nbnet.gluon import nn
from tests.cuda.support import GPU, needs_hardware
from tests.debug import runs

pytestmark = pytest.mark.gpu


@pytest.fixture
def downloads(monkeypatch):
    """The size in bytes of each copy from the GPU."""
    gpu, sizes = gpu_for(GPU), []

    def download(address, spec, plain=gpu.download):
        sizes.append(spec.nbytes)
        return plain(address, spec)

    monkeypatch.setattr(gpu, "download", download)
    return sizes


def trained(contexts, hybrid, norm=True):
    mx.random.seed(0)
    np.random.seed(0)
    net = nn.HybridSequential()
    net.add(nn.Conv2D(3, 3, padding=1, use_bias=False, in_channels=1))
    net.add(*[nn.BatchNorm(in_channels=3)] * norm, nn.Activation("relu"), nn.MaxPool2D())
    net.add(*[nn.Dropout(0.2)] * norm, nn.Dense(4, in_units=12))
    net.initialize(mx.init.Xavier())
    net.collect_params().reset_ctx(contexts)
    net.hybridize(hybrid)
    trainer = gluon.Trainer(net.collect_params(), "adam", {"learning_rate": 0.01})
    batch = nd.array(np.random.rand(4, 1, 4, 4)), nd.array([0, 3, 1, 2])
    parts = [gluon.utils.split_and_load(each, contexts) for each in batch]
    for _ in range(3):
        with autograd.record():
            losses = [gluon.loss.SoftmaxCELoss()(net(x), y) for x, y in zip(*parts, strict=True)]
        autograd.backward(losses)
        trainer.step(4)
    return [each.data(contexts[-1]).asnumpy() for each in net.collect_params().values()]


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("hybrid", [False, True])
def test_training_gives_the_results_of_the_cpu(hybrid):
    for got, want in zip(trained([mx.gpu()], hybrid), trained([mx.cpu()], hybrid), strict=True):
        np.testing.assert_allclose(got, want, 1e-4, 1e-5)


@pytest.mark.filterwarnings("error::UserWarning", "error:debug.watch")
def test_a_watched_run_is_measured_on_the_device_and_restored():
    def made():
        net = runs.mlp(nn.Dropout(0.2), width=4, depth=1)
        net.collect_params().reset_ctx(mx.gpu())
        net.hybridize()
        return net, runs.trainer_of(net)

    (xs, ys), (plain, plain_trainer) = runs.batches(4, size=8), made()
    xs[2, 5] *= 1000
    with mx.gpu():
        activation = plain[0](nd.array(xs[0])).asnumpy()
        runs.train(plain, plain_trainer, xs, ys)
    net, trainer = made()
    with mx.gpu():
        with debug.watch() as history:
            runs.train(net, trainer, xs, ys)
        assert runs.same_bits(runs.values(net), runs.values(plain))
        assert history["0"].std[0] == pytest.approx(activation.std(), rel=1e-4)
        assert [(each.at, each.samples) for each in history.findings] == [(2, [5])]
        assert history.rewind(2)["0.weight"].grad.context == mx.gpu()
        history.restore(1)
        runs.train(net, trainer, xs[1:], ys[1:])
    assert runs.same_bits(runs.values(net), runs.values(plain))


@pytest.mark.filterwarnings("error::UserWarning", "error:debug.watch")
def test_activations_are_measured_where_they_are(downloads):
    with mx.gpu():
        net = runs.mlp(width=32, depth=1)
        xs, ys = runs.batches(2, size=64)
        with debug.watch() as history:
            runs.train(net, runs.trainer_of(net), xs, ys)
        assert history["0"].grad_norm[0] > 0 and history["0.weight"].update_ratio[0] > 0
    assert max(downloads) <= xs[0].nbytes  # which the log keeps; an activation is 4 times that


def test_training_on_several_devices():
    contexts = [mx.gpu(0), mx.gpu(1) if mx.context.num_gpus() > 1 else mx.cpu()]
    for got, want in zip(
        trained(contexts, True, False), trained([mx.cpu()], True, False), strict=True
    ):
        np.testing.assert_allclose(got, want, 1e-4, 1e-5)


def test_copies_and_their_gradients():
    last = mx.gpu(mx.context.num_gpus() - 1)
    x = nd.array([1, 2, 3])
    x.attach_grad()
    with autograd.record():
        there = (x * x).as_in_context(mx.gpu())
        y = (2 * there.copyto(last)).as_in_context(mx.cpu())
    y.backward()
    assert (there.context, y.context) == (mx.gpu(), mx.cpu())
    assert y.asnumpy().tolist() == [2, 8, 18] and x.grad.asnumpy().tolist() == [4, 8, 12]
    target = nd.zeros((2, 3), mx.gpu(), "int32")
    x.copyto(target[1])
    target[0] = np.array([7, 8, 9])
    assert target.asnumpy().tolist() == [[7, 8, 9], [1, 2, 3]]


def test_saving_and_loading(tmp_path):
    nd.save(tmp_path / "x", {"x": nd.arange(3, ctx=mx.gpu())})
    assert nd.load(tmp_path / "x")["x"].asnumpy().tolist() == [0, 1, 2]


def test_mixing_devices_names_both_arrays():
    with pytest.raises(
        mx.MXNetError, match=r"`rhs` \(3,\) on cpu\(0\) and `lhs` \(3,\) on gpu\(0\)"
    ):
        nd.ones(3, mx.gpu()) + nd.ones(3)
    layer = nn.Dense(2, in_units=3)
    layer.initialize()
    with pytest.raises(mx.MXNetError, match=r"gpu\(0\)"):
        layer(nd.ones((1, 3), mx.gpu()))


def test_a_gpu_that_is_not_there():
    with pytest.raises(mx.MXNetError, match="there are only"):
        nd.ones(1, mx.gpu(mx.context.num_gpus()))


def test_work_goes_on_after_running_out_of_memory():
    free, total = mx.context.gpu_memory_info()
    assert 0 < free <= total
    with pytest.raises(MemoryError, match=r"gpu\(0\) has no room"):
        nd.ones(total, mx.gpu()).wait_to_read()
    assert nd.ones(3, mx.gpu()).sum().asscalar() == 3


@pytest.mark.parametrize("hybrid", [False, True])
def test_a_bad_label_leaves_the_weights_and_the_optimizer_as_they_were(hybrid):
    def trained_on(*batches):
        layer = nn.Dense(4, in_units=3, weight_initializer="ones")
        layer.initialize()
        layer.hybridize(hybrid)
        trainer = gluon.Trainer(layer.collect_params(), "sgd", {"momentum": 0.9, "wd": 0.1})
        for labels in batches:
            refused = pytest.raises(IndexError, match="label 9") if 9 in labels else nullcontext()
            with refused:
                with autograd.record():
                    loss = gluon.loss.SoftmaxCELoss()(layer(nd.ones((2, 3))), nd.array(labels))
                loss.backward()
                trainer.step(2)
                nd.waitall()
        return [each.data().asnumpy().tolist() for each in layer.collect_params().values()]

    with mx.gpu():
        assert trained_on([0, 1], [2, 9], [3, 1]) == trained_on([0, 1], [3, 1])


def test_indices_on_a_gpu_stay_there(downloads):
    x, rows = nd.array(np.arange(12).reshape(3, 4), mx.gpu()), nd.array([2, -3, 2], mx.gpu())
    x.attach_grad()
    with autograd.record():
        y = x[rows, 1:3]
    rows[:] = 1  # backward has its own copy
    y.backward()
    x[rows, :2] = 0
    nd.waitall()
    assert set(downloads) == {8}  # only the verdicts of checks
    assert y.asnumpy().tolist() == [[9, 10], [1, 2], [9, 10]]
    assert x.grad.asnumpy()[:, 1].tolist() == [1, 0, 2]
    assert x.asnumpy()[1].tolist() == [0, 0, 6, 7]
    assert x[x[:, 3] > 5, 3].asnumpy().tolist() == [7, 11]


def test_a_rare_operator_goes_through_the_host_and_warns_once():
    lower.through_host.pop("_linalg_inverse", None)
    with warnings.catch_warnings(record=True) as caught, debug.record() as run:
        warnings.simplefilter("always")
        results = [nd.linalg.inverse(nd.array(x, mx.gpu())) + 1 for x in ([[0.5]], [[[0.25]]])]
    assert [each.asnumpy().tolist() for each in results] == [[[3]], [[[5]]]]
    assert [str(each.message).split()[0] for each in caught] == ["_linalg_inverse"]
    assert [step.through_host for step in run.steps] == [("_linalg_inverse",), ()] * 2


def test_a_python_operator():
    @mx.operator.define
    def cube(x):
        return x**3

    cube.gradient(lambda g, x, y: 3 * g * x * x)
    x = nd.array([1, 2], mx.gpu())
    x.attach_grad()
    with autograd.record():
        y = cube(x)
    y.backward()
    assert y.asnumpy().tolist() == [1, 8] and x.grad.asnumpy().tolist() == [3, 12]


def test_the_debugger_has_a_lane_for_the_stream(tmp_path):
    x = nd.array([1, 2])
    with debug.record() as run:
        (x.as_in_context(mx.gpu()) * 3).as_in_context(mx.cpu()).wait_to_read()
    assert [(step.op, step.worker) for step in run.steps] == [
        ("_copy", -2),
        ("_mul_scalar", -2),
        ("_copy", -2),
    ]
    assert run.steps[1].writes[0].asnumpy().tolist() == [3, 6]
    assert all(
        a.started < a.ended <= b.started for a, b in zip(run.steps, run.steps[1:], strict=False)
    )
    run.save(tmp_path / "run.json")
    assert "gpu(0)" in json.dumps(json.loads((tmp_path / "run.json").read_text()))


def test_no_workload_goes_through_the_host(monkeypatch):
    """Only the choice of kernels matters here, so they are not launched."""
    from nbnet._core.backends.cuda.recipe import CudaKernel

    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    monkeypatch.setattr(CudaKernel, "run", lambda *_: None)
    monkeypatch.setattr(lower, "through_host", type(lower.through_host)())
    import compare
    import workloads_gluon

    for name in compare.WORKLOADS:
        for hybrid in 0, 1:
            with mx.gpu():
                getattr(workloads_gluon, name)(mx, hybrid)()
    assert not lower.through_host


@needs_hardware
def test_sharing_memory_with_cupy():
    import cupy

    x = nd.arange(4, ctx=mx.gpu())
    for shared in cupy.asarray(x), cupy.from_dlpack(x):
        shared += 1
    assert x.asnumpy().tolist() == [2, 3, 4, 5]
    theirs = cupy.zeros(2, "f4")
    nd.from_dlpack(theirs)[:] = 7
    nd.waitall()
    assert theirs.get().tolist() == [7, 7]


def test_only_arrays_on_a_gpu_have_its_interface():
    x = nd.ones((2, 3), mx.gpu())
    assert x.__cuda_array_interface__["shape"] == (2, 3) and x.__dlpack_device__() == (2, 0)
    assert x[1].__cuda_array_interface__["data"][0] == x.__cuda_array_interface__["data"][0] + 12
    assert not hasattr(nd.ones(1), "__cuda_array_interface__")


def test_zeros_like_crosses_to_the_ctx_that_it_is_given():
    there = nd.ones_like(nd.zeros(2), ctx=mx.gpu())
    back = nd.zeros_like(there, ctx=mx.cpu())
    assert (there.context, there.asnumpy().tolist()) == (mx.gpu(), [1, 1])
    assert (back.context, back.asnumpy().tolist()) == (mx.cpu(), [0, 0])
