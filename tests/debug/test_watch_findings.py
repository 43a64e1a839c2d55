"""Each trouble of a training run is found once, and a healthy run has none."""

import contextlib
import tempfile

import numpy as np
import pytest

import nbnet as mx
from nbnet import autograd, debug, gluon, nd
from nbnet.gluon import nn
from tests.debug.runs import (
    batches,
    both_modes,
    kinds,
    mlp,
    noisy,
    only,
    train,
    trainer_of,
    watched,
)
from tests.debug.test_watch import accumulated, by_hand, module, two_trainers

pytestmark = pytest.mark.filterwarnings("error:debug.watch")


@both_modes
@pytest.mark.parametrize("optimizer", ["adam", "sgd"])
def test_a_spike_is_traced_to_its_sample_and_what_follows_is_passed_over(hybrid, optimizer):
    net, (xs, ys) = mlp(), batches(160)
    xs[80, 7] *= 1000
    history, _ = watched(net, trainer_of(net, optimizer, 0.02), xs, ys, hybrid)
    spike = only(history, "loss_spike")
    assert (spike.at, spike.samples, spike.block) == (80, [7], "0")


def test_a_bad_sample_whose_own_loss_is_small_is_blamed_for_the_leap_after_it():
    net, (xs, ys) = mlp(), batches(100)
    trainer, xs[80, 7] = trainer_of(net, "sgd", 0.02), xs[80, 7] * 1000
    with debug.watch() as history:
        train(net, trainer, xs[:80], ys[:80])
        ys[80, 7] = net(nd.array(xs[80])).asnumpy()[7] + 2
        train(net, trainer, xs[80:], ys[80:])
    assert history.loss[80] < 3 * np.median(history.loss[60:80]) < history.loss[81] / 3
    spike = only(history, "loss_spike")
    assert (spike.at, spike.samples, spike.block) == (80, [7], "0")
    assert "the update of iteration 80" in spike.message and "restore(80)" in spike.message


@pytest.mark.parametrize("make", [accumulated, by_hand, module, two_trainers])
@pytest.mark.parametrize("label", [300, np.nan])
def test_a_bad_label_is_found_in_any_loop(make, label):
    (loop, _), (xs, ys) = make(), batches(60)
    ys[50, 21] = label
    with contextlib.suppress(mx.MXNetError), debug.watch() as history:  # clipping refuses a NaN
        loop(xs, ys)
    found = only(history, "loss_spike" if label == 300 else "nonfinite")
    assert (found.at, found.samples) == (50, [21])


def test_a_bad_input_is_found_although_batch_norm_hides_its_size():
    net, (xs, ys) = noisy(), batches(140)
    xs[130, [3, 30]] *= 1000
    assert only(watched(net, trainer_of(net), xs, ys)[0], "loss_spike").samples == [3, 30]


@pytest.mark.parametrize("workers", [0, 1])
def test_a_data_loader_gives_the_index_which_is_reported_once(workers):
    net, (xs, ys) = mlp(), batches(1, size=1280)
    xs[0, 1234] *= 1000
    np.random.seed(3)
    data = gluon.data.ArrayDataset(xs[0], ys[0])
    loader = gluon.data.DataLoader(data, 32, shuffle=True, num_workers=workers)
    trainer = trainer_of(net)
    with debug.watch() as history:
        for _ in range(4):
            for x, y in loader:
                halves = [gluon.utils.split_data(each * 1, 2) for each in (x, y)]
                with autograd.record():
                    losses = [(net(a) - b).square() for a, b in zip(*halves, strict=True)]
                autograd.backward(losses)
                trainer.step(32)
    spike = only(history, "loss_spike")
    assert spike.indices == [1234] and "sample 1234 of the data set" in spike.message


@both_modes
def test_a_nan_is_traced_to_its_sample_and_operator(hybrid):
    net, (xs, ys) = noisy(), batches(110)
    xs[50, 19, 2] = -1
    history, _ = watched(net, trainer_of(net), xs, ys, hybrid, prepare=nd.log)
    nan = only(history, "nonfinite")
    assert (nan.at, nan.samples) == (50, [19]) and "log writes 1 NaN" in nan.message
    assert history.rewind(50).first_nonfinite().op == "log"


def test_a_nan_of_backward_is_dated_before_the_loss_shows_it():
    net, (xs, _) = nn.Dense(1, use_bias=False, in_units=8), batches(30)
    net.initialize()
    xs[20, 9], trainer = 0, trainer_of(net)
    with debug.watch() as history:
        for x in xs:
            with autograd.record():
                loss = net(nd.array(x)).square().sqrt()
            loss.backward()
            trainer.step(32)
    nan = only(history, "nonfinite")
    assert (nan.at, nan.samples) == (20, [9]) and np.isfinite(history.loss[20])


@both_modes
def test_dead_units(hybrid):
    net = mlp()
    net[1].bias.set_data(nd.full(32, -10))
    assert only(watched(net, trainer_of(net), *batches(60), hybrid)[0], "dead_units").block == "1"


def test_saturated():
    net, (xs, ys) = mlp(activation="tanh"), batches(60)
    assert only(watched(net, trainer_of(net), xs * 255, ys)[0], "saturated").block == "0"


def test_vanishing_gradient():
    net = mlp(depth=14, activation="sigmoid", init=mx.init.Uniform(0.07))
    history, _ = watched(net, trainer_of(net, "sgd", 0.1), *batches(60))
    assert only(history, "vanishing_gradient").block == "0"


@pytest.mark.parametrize("optimizer", ["adam", "sgd"])
def test_exploding_gradient(optimizer):
    net = mlp(depth=10, init=mx.init.Normal(1))
    only(watched(net, trainer_of(net, optimizer), *batches(30))[0], "exploding_gradient")


@pytest.mark.parametrize(("rate", "after"), [(0.2, 0), (50, 0), (1, 60)])
def test_diverging(rate, after):
    net, (xs, ys) = mlp(activation=None), batches(after + 40)
    trainer = trainer_of(net, "sgd", 0.01)
    with debug.watch() as history:
        train(net, trainer, xs[:after], ys[:after])
        trainer.set_learning_rate(rate)
        train(net, trainer, xs[after:], ys[after:])
    found = only(history, "diverging")
    assert f"learning rate from {rate}" in found.message and after <= found.at < after + 8


def test_gradients_that_are_never_cleared():
    net = mlp()
    net.collect_params().setattr("grad_req", "add")
    history, _ = watched(net, trainer_of(net, rate=1e-4), *batches(60))
    assert "zero_grad" in only(history, "gradient_not_cleared").message


def test_a_layer_that_the_trainer_does_not_have():
    net = mlp()
    trainer = trainer_of(net, select=f"{net[0].name}_|{net[2].name}_")
    assert only(watched(net, trainer, *batches(60))[0], "never_updated").block == "1"


def test_a_loop_that_never_steps():
    net, (xs, _) = mlp(), batches(30)
    with debug.watch() as history:
        for x in xs:
            with autograd.record():
                loss = net(nd.array(x))
            loss.backward()
    assert only(history, "never_updated").block == "0" and len(history) == 30


def test_a_rate_too_small_to_learn():
    net = mlp()
    history, _ = watched(net, trainer_of(net, "sgd", 1e-9), *batches(100))
    assert "learning rate" in only(history, "not_learning").message


def test_labels_that_do_not_belong_to_their_inputs():
    net, (xs, _) = nn.Dense(5, in_units=8), batches(300)
    net.initialize()
    trainer, labels = trainer_of(net), np.random.default_rng(0).integers(5, size=(300, 32))
    with debug.watch() as history:
        for x, y in zip(xs, labels, strict=True):
            with autograd.record():
                loss = gluon.loss.SoftmaxCELoss()(net(nd.array(x)), nd.array(y))
            loss.backward()
            trainer.step(32)
    assert "5 classes" in only(history, "not_learning").message


def frozen():
    net = mlp()
    net[0].collect_params().setattr("grad_req", "null")
    net[1].collect_params().setattr("lr_mult", 0)
    return net, trainer_of(net)


def new_head():
    net = mlp()
    with tempfile.TemporaryDirectory() as folder:
        net.save_parameters(f"{folder}/net.params")
        net.load_parameters(f"{folder}/net.params")
    return net, trainer_of(net[2])


def warming_up():
    schedule = mx.lr_scheduler.CosineScheduler(10**6, 1e-5, warmup_steps=10**5)
    return (net := mlp()), trainer_of(net, "sgd", 1e-5, lr_scheduler=schedule)


def masked():
    def attend(F, x):
        hidden = F.broadcast_like(F.arange(32).reshape((1, -1)), x) > 20
        return F.softmax(F.where(hidden, F.ones_like(x) * -np.inf, x)) * 20

    return (net := mlp(nn.HybridLambda(attend))), trainer_of(net)


def trained_already():
    net = mlp()
    train(net, trainer_of(net, rate=0.01), *batches(400, seed=1))
    return net, trainer_of(net, "sgd", 1e-3)


@pytest.mark.parametrize("make", [frozen, new_head, warming_up, masked, trained_already])
def test_what_is_meant_is_no_finding(make):
    assert kinds(watched(*make(), *batches(200), hybrid=True)[0]) == []


@pytest.mark.parametrize("size", [1, 4])
def test_the_noise_of_small_batches_is_no_finding(size):
    net = mlp()
    assert kinds(watched(net, trainer_of(net), *batches(500, size), hybrid=True)[0]) == []
