"""Saved optimizers: going on from them, and reading them without running anything."""

import os
import pickle
from pathlib import Path

import numpy as np
import pytest

import nbnet as mx
from nbnet import autograd, gluon
from tests.support import close, fails_naming

RECORDED = Path(__file__).with_name("recorded")  # by tools/record_mxnet_training.py
X = np.linspace(-1, 1, 12).reshape(4, 3)


def model(optimizer="sgd", units=2, **settings):
    net = gluon.nn.Dense(units, in_units=3)
    net.initialize(mx.init.Constant(0.3))
    return net, gluon.Trainer(net.collect_params(), optimizer, settings)


def train(net, trainer, steps=2):
    for _ in range(steps):
        with autograd.record():
            loss = net(mx.nd.array(X, dtype=net.weight.dtype)).square()
        loss.backward()
        trainer.step(4)
    return net.weight.data().asnumpy()


@pytest.mark.parametrize(
    "name",
    ["sgd", "nag", "signum", "dcasgd", "adam", "adamax", "nadam", "adagrad", "adadelta"]
    + ["rmsprop", "ftrl", "ftml", "lamb", "lars", "lbsgd"],
)
def test_resuming_equals_going_on(name, tmp_path):
    settings = {"momentum": 0.9} if name in ("sgd", "nag", "dcasgd", "lars", "lbsgd") else {}
    schedule = mx.lr_scheduler.FactorScheduler(1, 0.5)
    net, trainer = model(name, learning_rate=0.1, lr_scheduler=schedule, **settings)
    train(net, trainer)
    net.save_parameters(tmp_path / "a.params")
    trainer.save_states(tmp_path / "a.states")
    again, fresh = model(name)
    again.load_parameters(tmp_path / "a.params")
    fresh.load_states(tmp_path / "a.states")
    np.testing.assert_array_equal(train(again, fresh), train(net, trainer))


def test_a_trainer_goes_on_from_mxnet():
    net, trainer = model()
    net.load_parameters(RECORDED / "gluon.params")
    trainer.load_states(RECORDED / "gluon.states")
    close(train(net, trainer), mx.nd.load(RECORDED / "gluon-end.params")["weight"].asnumpy())


def test_a_module_goes_on_from_mxnet():
    module = mx.mod.Module.load(RECORDED / "module", 2, load_optimizer_states=True)
    batches = mx.io.NDArrayIter(X, np.arange(4) % 2, 2)
    module.fit(batches, begin_epoch=2, num_epoch=3, optimizer_params={"momentum": 0.9})
    for name, expected in mx.nd.load(RECORDED / "module-end.params").items():
        close(module.get_params()[0][name.removeprefix("arg:")], expected.asnumpy(), 1e-6)


def test_a_pickle_runs_nothing(tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "sprung"),)

    (tmp_path / "a.states").write_bytes(pickle.dumps({0: Trap()}))
    fails_naming(lambda: model()[1].load_states(tmp_path / "a.states"), "a.states", "mkdir")
    assert not (tmp_path / "sprung").exists()


@pytest.mark.parametrize("writer", ["nbnet", "mxnet"])
def test_damage_gives_a_clean_error_or_a_valid_result(writer, tmp_path):
    path, (net, trainer) = tmp_path / "a.states", model("adam")
    train(net, trainer)
    trainer.save_states(path)
    whole = (path if writer == "nbnet" else RECORDED / "gluon.states").read_bytes()
    rng, refused = np.random.default_rng(0), 0
    for place in rng.integers(len(whole), size=150):
        for content in (whole[:place], whole[:place] + rng.bytes(1) + whole[place + 1 :]):
            path.write_bytes(content)
            try:
                gluon.Trainer(net.collect_params(), "adam").load_states(path)
            except mx.MXNetError:
                refused += 1
    assert refused >= 150


def test_states_of_another_model_are_refused(tmp_path):
    net, trainer = model("adam")
    train(net, trainer)
    trainer.save_states(tmp_path / "a.states")
    fails_naming(lambda: model("adam", 5)[1].load_states(tmp_path / "a.states"), "another model")
    net.save_parameters(tmp_path / "a.params")
    fails_naming(lambda: trainer.load_states(tmp_path / "a.params"), "not optimizer states")


@pytest.mark.parametrize("case", ["factor", "steps", "cosine", "adadelta", "half"])
def test_states_of_version_1_go_on_as_they_did(case):
    """They were saved after three steps, and the weight was `end` after three more."""
    saved = mx.nd.load(RECORDED / "release" / "weights.params")
    net, trainer = model()
    net.cast(saved[f"{case}.weight"].dtype)
    net.weight.set_data(saved[f"{case}.weight"])
    net.bias.set_data(saved[f"{case}.bias"])
    trainer.load_states(RECORDED / "release" / f"{case}.states")
    close(train(net, trainer, 3), saved[f"{case}.end"].asnumpy(), 2e-3 if case == "half" else 1e-6)


def test_float16_states_and_rescale_grad_are_restored(tmp_path):
    (net, trainer), (again, fresh) = model("adam", rescale_grad=1e-7), model("adam")
    for each in (net, again):
        each.cast("float16")
    train(net, trainer)
    net.save_parameters(tmp_path / "a.params")
    trainer.save_states(tmp_path / "a.states")
    again.load_parameters(tmp_path / "a.params")
    fresh.load_states(tmp_path / "a.states")
    np.testing.assert_array_equal(train(again, fresh, 9), train(net, trainer, 9))
