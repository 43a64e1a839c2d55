"""Findings on values that float16 cannot hold."""

import pytest

import nbnet as mx
from nbnet import autograd, debug, gluon, nd
from nbnet._core import set_precision
from nbnet.contrib import amp
from nbnet.gluon import nn
from tests.debug.runs import both_modes, kinds, mlp, only, trainer_of


@pytest.fixture(autouse=True)
def float32_afterwards():
    yield
    set_precision(None)


def recorded(net, x, loss_of, trainer=None, steps=1, **settings):
    with debug.record(**settings) as run:
        for _ in range(steps):
            train(net, x, loss_of, trainer)
    return run


def train(net, x, loss_of, trainer):
    with autograd.record():
        loss = loss_of(net(x))
    if trainer is None:
        return loss.backward()
    with amp.scale_loss(loss, trainer) as scaled:
        scaled.backward()
    amp.unscale(trainer)
    gradients = [each.grad() for each in net.collect_params().values()]
    gluon.utils.clip_global_norm(gradients, 1, check_isfinite=False)
    return trainer.step(1)


def scaling(net):
    amp.init_trainer(trainer := trainer_of(net))
    return trainer


X = nd.arange(32).reshape(4, 8) / 16


def test_an_overflow_says_what_to_try_and_bfloat16_has_none():
    def run_in(dtype):
        with debug.record() as run:
            nd.full(3, 300, dtype=dtype).square()
        return run

    assert "65,504" in (message := only(run_in("float16"), "nonfinite").message)
    assert "bfloat16" in message and kinds(run_in("bfloat16")) == []


@both_modes
@pytest.mark.parametrize("factor, lost", [(1e-6, "largest element is"), (1e-9, "rounded to 0")])
def test_gradients_that_underflow_are_found_and_both_remedies_work(hybrid, factor, lost):
    net, small = mlp(), lambda y: y * factor
    net.hybridize(hybrid)
    amp.init()
    finding = only(recorded(net, X, small), "underflow")
    assert lost in finding.message and "scale_loss" in finding.message
    assert finding.step.phase == "backward"
    assert kinds(recorded(net, X, small, scaling(net))) == []
    amp.init("bfloat16")
    assert kinds(recorded(net, X, small)) == []


def test_a_value_that_underflows_is_found_but_not_zeros_that_are_meant():
    x = nd.array([1e-4, 0], dtype="float16")
    with debug.record() as run:
        (-x).relu(), x * 0, x * nd.array([0, 1], dtype="float16"), x - x
        x * x
    assert only(run, "underflow").step is run.steps[-1]


@both_modes
@pytest.mark.parametrize("settings", [{}, {"optimized": True}, {"max_steps": 5}])
def test_the_overflows_that_a_scaler_tries_are_no_finding(hybrid, settings):
    net = mlp()
    net.hybridize(hybrid)
    amp.init()
    trainer = scaling(net)
    run = recorded(net, X, lambda y: y * 2, trainer, steps=5, **settings)
    assert 1 < trainer._amp_loss_scaler.loss_scale < 2**15 and run.findings == []


def test_a_scaler_hides_no_other_nan():
    net = mlp()
    amp.init()
    run = recorded(net, X, lambda y: (y * 0).sqrt(), scaling(net))
    assert only(run, "nonfinite").step.op == "sqrt"
    assert only(recorded(net, X * 1e5, abs, scaling(net)), "nonfinite").step.phase == "forward"


def test_a_healthy_transformer_layer_in_float16_has_no_finding():
    mx.random.seed(0)
    net = nn.MultiHeadAttention(8, 2, causal=True)  # the true gradient of its keys' bias is 0
    net.initialize(mx.init.Xavier())
    amp.init()
    assert recorded(net, X[None], lambda y: y.square().mean() / 10).findings == []


@both_modes
def test_watching_a_scaler_gives_unscaled_figures_and_no_alarm(hybrid, tmp_path):
    def watched(scales):
        net = mlp(depth=4)
        net.hybridize(hybrid)
        trainer = scaling(net) if scales else trainer_of(net)
        with debug.watch() as history:
            for _ in range(8 if scales else 1):
                train(net, X, lambda y: (y - 2).square(), trainer if scales else None)
        return history

    amp.init()
    plain, history = watched(False), watched(True)
    ratios = history["0.weight"].update_ratio
    first_taken = (ratios > 0).argmax()
    assert len(history) == 8 and first_taken > 0 and history.findings == []
    assert history.loss[: first_taken + 1] == pytest.approx(plain.loss[0])
    for name in "0", "0.weight":
        assert history[name].grad_norm[first_taken] == pytest.approx(plain[name].grad_norm[0], 0.01)
    history.save(tmp_path / "run.nbnet")
    assert debug.load(tmp_path / "run.nbnet").rewind(0).findings == []


@pytest.mark.parametrize("start", [0, 2, 6])
def test_training_repeats_itself_from_a_restored_loss_scale(start):
    def steps(count):
        for _ in range(count):
            train(net, X, lambda y: (y - 2).square(), trainer)
        return trainer._amp_loss_scaler.loss_scale, net[0].weight.data().asnumpy().tobytes()

    amp.init()
    net = mlp(depth=4)
    trainer = scaling(net)
    trainer._amp_loss_scaler.patience = 2
    with debug.watch() as history:
        wanted = steps(10)
    history.restore(start)
    assert steps(10 - start) == wanted
