import numpy as np
import pytest

import nbnet as mx
from nbnet._core import set_precision
from nbnet.contrib.amp import amp
from nbnet.gluon import nn
from nbnet.gluon.model_zoo import text

FINE = 1 + 2**-12  # which no half type holds


@pytest.fixture(autouse=True)
def float32_afterwards():
    yield
    set_precision(None)


def identity():
    net = nn.Dense(1, use_bias=False, in_units=1)
    net.initialize("ones")
    return net


@pytest.mark.parametrize("hybridized", [False, True])
def test_init_rounds_the_factors_of_products_and_nothing_else(hybridized):
    net, x = identity(), mx.nd.array([[FINE]])
    net.hybridize(hybridized)
    assert net(x).asscalar() == FINE
    amp.init()
    assert (net(x).asscalar(), net(x).dtype) == (1, np.float32)
    assert (x * 1).asscalar() == FINE
    assert float((x.as_np_ndarray() @ x.as_np_ndarray())[0, 0]) == 1
    whole = mx.nd.array([[4097]], dtype="int32")
    assert mx.nd.dot(whole, whole).asscalar() == 4097**2
    amp.init("bfloat16", fp32_ops=["FullyConnected"])
    assert net(x).asscalar() == FINE


def test_a_converted_block_rounds_and_the_original_does_not():
    net, x = identity(), mx.nd.array([[FINE]])
    net.hybridize()
    net(x)
    assert amp.convert_hybrid_block(net, "bfloat16")(x).asscalar() == 1
    assert net(x).asscalar() == FINE
    kept = amp.convert_hybrid_block(net, excluded_sym_names=[f"{net.prefix}fwd"])
    assert kept(x).asscalar() == FINE


def step(net, trainer, x, factor):
    with mx.autograd.record(), amp.scale_loss(net(x) * factor, trainer) as scaled:
        scaled.backward()
    trainer.step(1)
    return net.weight.data().asscalar()


def test_scaling_saves_tiny_gradients_and_skips_overflows():
    amp.init()
    net, x = identity(), mx.nd.ones((1, 1))
    trainer = mx.gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 2.0**28})
    amp.init_trainer(trainer)
    assert step(net, trainer, x, 2.0**-30) == 0.75
    assert step(net, trainer, x, 1.0) == 0.75
    assert trainer._amp_loss_scaler.loss_scale == 2**15
    with pytest.raises(mx.MXNetError, match="even with the loss unscaled"):
        for _ in range(20):
            step(net, trainer, x, np.inf)


def test_unscale_gives_the_true_gradients_once():
    net, x = identity(), mx.nd.ones((1, 1))
    trainer = mx.gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 1})
    amp.init_trainer(trainer)
    with mx.autograd.record():
        loss = net(x) * 0.25
    with amp.scale_loss(loss, trainer) as scaled:
        scaled.backward()
    amp.unscale(trainer)
    assert net.weight.grad().asscalar() == 0.25
    trainer.step(1)
    assert net.weight.data().asscalar() == 0.75


def final_loss(half):
    mx.random.seed(0)
    net = text.GPT2(vocabulary=16, max_length=12, units=32, layers=1, heads=2, dropout=(0, 0, 0))
    net.initialize(mx.init.Normal(0.05))
    net.hybridize()
    trainer = mx.gluon.Trainer(net.collect_params(), "adam", {"learning_rate": 0.003})
    amp.init_trainer(trainer)
    if half:
        amp.init(half)
    tokens = mx.nd.array(np.arange(16)[:, None] * np.arange(1, 14) % 16, dtype="int64")
    for _ in range(150):
        with mx.autograd.record():
            loss = mx.gluon.loss.SoftmaxCrossEntropyLoss()(
                net(tokens[:, :-1]), tokens[:, 1:]
            ).mean()
            with amp.scale_loss(loss, trainer) as scaled:
                scaled.backward()
        trainer.step(1)
    return loss.asscalar()


@pytest.mark.parametrize("half", ["float16", "bfloat16"])
def test_a_transformer_reaches_the_loss_of_float32(half):
    wanted = final_loss(None)
    assert wanted < 0.3 and final_loss(half) < wanted + 0.03
