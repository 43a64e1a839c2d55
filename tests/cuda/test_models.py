"""Small models train and generate as on the CPU, with no operator going through the host."""

from pathlib import Path

import numpy as np
import pytest

import nbnet as mx
from nbnet import autograd, gluon, nd
from nbnet._core import set_precision
from nbnet._core.backends import lower
from nbnet._core.backends.gpus import gpu_for
from nbnet.contrib import amp
from nbnet.gluon.model_zoo import text, vision
from tests.cuda.cases import indices, values
from tests.cuda.support import GPU, needs_the_runner, printed_by

pytestmark = pytest.mark.gpu


@pytest.fixture(autouse=True)
def nothing_goes_through_the_host(monkeypatch):
    monkeypatch.setattr(lower, "through_host", type(lower.through_host)())
    yield
    assert not lower.through_host


def gpt2():
    tokens = indices(2, 12, below=97, dtype="i8")
    return text.GPT2(97, 32, units=32, layers=2, heads=4), tokens[:, :-1], tokens[:, 1:]


def resnet():
    net = vision.ResNetV1(vision.BottleneckV1, [2, 2], [8, 16, 32], classes=5)
    return net, values(2, 3, 32, 32), indices(2, below=5)


def on(context, model):
    """With the same weights and seeds wherever it is."""
    mx.random.seed(0)
    np.random.seed(0)
    net, *batch = model()
    net.initialize(mx.init.Xavier())
    net(nd.array(batch[0], dtype=batch[0].dtype))
    net.collect_params().reset_ctx(context)
    net.hybridize()
    mx.random.seed(1)
    return net, *(nd.array(each, context, each.dtype) for each in batch)


def step(context, model, is_scaled=False):
    """The loss, and how far each parameter moved."""
    net, x, y = on(context, model)
    parameters = net.collect_params()
    before = [each.data().asnumpy() for each in parameters.values()]
    trainer = gluon.Trainer(parameters, "sgd", {"learning_rate": 1, "momentum": 0.9})
    with autograd.record():
        loss = gluon.loss.SoftmaxCELoss()(net(x), y)
    if is_scaled:
        amp.init_trainer(trainer)
        trainer._amp_loss_scaler.loss_scale = 256
        with amp.scale_loss(loss, trainer) as scaled:
            scaled.backward()
    else:
        loss.backward()
    trainer.step(2)
    after = [each.data().asnumpy() for each in parameters.values()]
    return loss.asnumpy(), np.concatenate([(a - b).ravel() for a, b in zip(after, before)])  # noqa: B905


def assert_same_step(model, tolerance, **settings):
    for got, want in zip(*(step(x, model, **settings) for x in (mx.gpu(), mx.cpu())), strict=True):
        assert np.abs(got - want).max() < tolerance * np.abs(want).max()


@pytest.mark.parametrize("model", [gpt2, resnet])
def test_a_training_step(model):
    assert_same_step(model, 1e-4)


@pytest.mark.parametrize("half, tolerance", [("bfloat16", 3e-2), ("float16", 4e-3)])
def test_mixed_precision(half, tolerance, monkeypatch):
    gpu, factors = gpu_for(GPU), set()
    monkeypatch.setattr(gpu, "gemm", lambda t, x, plain=gpu.gemm: factors.add(t) or plain(t, x))
    amp.init(half)
    try:
        assert_same_step(gpt2, tolerance, is_scaled=half == "float16")
    finally:
        set_precision(None)
    assert half in list(factors)


def test_generating():
    def generated(context):
        net, prompt, _ = on(context, gpt2)
        return net.generate(prompt, 4).asnumpy().tolist()

    assert generated(mx.gpu()) == generated(mx.cpu())


@needs_the_runner  # whose environment has none of what a notebook needs
def test_the_benchmark_runs_without_scipy_and_ml_dtypes():
    program = f"""
        import sys
        sys.path.append({str(Path(__file__).parents[2] / "benchmarks")!r})
        import gpu
        gpu.main("--small --seconds 0 --peer none gpt2_train gpt2_generate".split())
        try:
            mx.nd.ones(1, dtype="bfloat16")
        except mx.MXNetError as error:
            print(error)
    """
    _, *rows, refusal = printed_by(program, without=("scipy", "ml_dtypes"))
    assert [row.split()[0] for row in rows] == ["gpt2_train", "gpt2_generate"]
    assert "needs the package ml_dtypes" in refusal
