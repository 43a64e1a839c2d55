"""Conventions of Gluon and training that are easy to get wrong, each by a worked example."""

import math

import numpy as np
import pytest

import nbnet as mx
from nbnet import autograd, gluon
from nbnet.gluon import loss, nn, rnn
from tests.support import close, fails_naming, nd, values


def ready(block, init=None):
    block.initialize(init)
    return block


def after(optimizer, *gradients, start=0.0):
    weight, updater = nd([start]), mx.optimizer.get_updater(optimizer)
    for gradient in gradients:
        updater(0, nd([gradient]), weight)
    return weight


def test_a_loader_keeps_numpy_types_which_a_layer_then_refuses():
    [(x, y)] = gluon.data.DataLoader(gluon.data.ArrayDataset(np.ones((2, 1)), np.arange(2)), 2)
    assert (x.dtype, y.dtype) == (np.float64, np.int64)
    fails_naming(lambda: ready(nn.Dense(1))(x), "float64", "float32")


def test_losses_give_one_value_for_each_sample():
    errors, zeros = nd([[2, 4]]), nd([[0, 0]])
    close(loss.L2Loss()(errors, zeros), [5])
    close(loss.TripletLoss(0)(zeros, errors, zeros), [20])
    close(loss.KLDivLoss()(-errors, nd([[1, 1]])), [6])
    close(loss.L2Loss()(nd([[1], [2]]), nd([1, 0])), [0, 2])


def test_which_losses_take_raw_scores():
    close(loss.SoftmaxCELoss(from_logits=True)(nd([[3, 4]]), nd([0])), [-3])
    close(loss.SigmoidBCELoss()(nd([0]), nd([1])), [math.log(2)])


def test_a_step_divides_decays_biases_and_leaves_the_gradient():
    layer = ready(nn.Dense(1, in_units=1, bias_initializer="ones"))
    trainer = gluon.Trainer(layer.collect_params(), "sgd", {"learning_rate": 1, "wd": 0.5})
    with autograd.record():
        layer(nd([[1]] * 4)).backward()
    trainer.step(2)
    close(layer.bias.data(), [1 - 4 / 2 - 0.5])
    close(layer.bias.grad(), [4])
    with pytest.raises(UserWarning):
        trainer.step(2)


def test_momentum_includes_the_rate():
    rates = {1: 1.0, 2: 0.1}.get
    close(after(mx.optimizer.SGD(momentum=0.5, lr_scheduler=rates), 1, 1), [-1 - (0.5 + 0.1)])


def test_where_decay_goes():
    close(after(mx.optimizer.SGD(learning_rate=1, wd=1, clip_gradient=1), 9, start=5), [-1])
    close(after(mx.optimizer.Adam(1, wd=1), 0, start=5), [4], 1e-4)


def test_adams_epsilon_and_the_default_rates():
    close(after(mx.optimizer.Adam(1), 1e-8), [-0.0307], 1e-4)
    rates = [mx.optimizer.create(name).lr for name in ("sgd", "adagrad", "adam", "rmsprop")]
    assert rates == [0.01, 0.01, 0.001, 0.001] and mx.optimizer.RMSProp().gamma1 == 0.9


def test_langevin_noise_has_the_rate_as_its_variance():
    mx.random.seed(0)
    weight = mx.nd.zeros(20_000)
    mx.optimizer.SGLD(learning_rate=0.25).update(0, weight, mx.nd.full(20_000, 8), None)
    close([weight.asnumpy().mean(), weight.asnumpy().std()], [-1, 0.5], 0.02)


def test_dense_flattens_and_waits_for_its_shape():
    layer = ready(nn.Dense(5))
    assert layer.weight.shape == (5, 0)
    with pytest.raises(gluon.DeferredInitializationError):
        layer.weight.data()
    assert (layer(nd(values(2, 3, 4))).shape, layer.weight.shape) == ((2, 5), (5, 12))
    assert ready(nn.Dense(5))(nd(values(3))).shape == (3, 5)


@pytest.mark.parametrize(("init", "bound"), [(None, 0.07), ("xavier", math.sqrt(6 / 300))])
def test_uniform_initializers(init, bound):
    weight = ready(nn.Dense(100, in_units=200), init).weight.data().asnumpy()
    close([weight.min(), weight.max()], [-bound, bound], 1e-3)


def test_shapes_and_defaults_of_layers():
    x = nd(values(1, 4, 6, 6))
    group, instance, growing = nn.GroupNorm(2), nn.InstanceNorm(), nn.Conv2DTranspose(3, 2)
    for layer in (group, instance, growing):
        ready(layer)(x)
    assert (group.gamma.shape, instance.gamma.grad_req) == ((2,), "null")
    assert growing.weight.shape == (4, 3, 2, 2)
    assert (nn.MaxPool2D(3)(x).shape, nn.GlobalAvgPool2D()(x).shape) == ((1, 4, 2, 2), (1, 4, 1, 1))
    close(nn.AvgPool1D(2, padding=1)(nd([[[4]]])), [[[2]]])
    close(nn.GELU()(nd([1])), [(1 + math.erf(0.5**0.5)) / 2], 1e-6)


def test_layers_are_time_major_and_cells_batch_major():
    x, layer = nd(values(5, 2, 3)), ready(rnn.LSTM(4))
    output, (h, c) = layer(x, layer.begin_state(2))
    assert (layer(x).shape, h.shape, c.shape) == (output.shape, (1, 2, 4), (1, 2, 4))
    assert [step.shape for step in ready(rnn.LSTMCell(4)).unroll(2, x)[0]] == [(5, 4)] * 2


def test_a_hybridized_block_sees_later_changes():
    layer = nn.LeakyReLU(0.5)
    layer.hybridize()
    close(layer(nd([-2])), [-1])
    layer._alpha = 0
    close(layer(nd([[-2, -2]])), [[0, 0]])
