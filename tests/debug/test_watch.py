"""Watching changes nothing, and its log gives any iteration back, whatever the loop is like."""

import gc
import sys
import tempfile

import numpy as np
import pytest

import nbnet as mx
from nbnet import autograd, debug, gluon, nd, sym
from nbnet.gluon import nn
from tests.debug.runs import (
    batches,
    both_modes,
    kinds,
    mlp,
    noisy,
    same_bits,
    train,
    trainer_of,
    values,
    watched,
)

pytestmark = pytest.mark.filterwarnings("error:debug.watch", "error:A file cannot")


@both_modes
def test_watching_changes_no_bit_and_finds_nothing_in_a_healthy_run(hybrid):
    plain, net = noisy(), noisy()
    plain.hybridize(hybrid)
    mx.random.seed(1)
    train(plain, trainer_of(plain), *batches(160))
    next_number = nd.random.uniform().asscalar()
    mx.random.seed(1)
    history, losses = watched(net, trainer_of(net), *batches(160), hybrid)
    assert len(history) == 160 and not history.findings and history.rewind(70).steps
    assert same_bits(values(plain), values(net)) and nd.random.uniform().asscalar() == next_number
    np.testing.assert_allclose(history.loss, losses, rtol=1e-5)


@both_modes
def test_statistics_are_those_of_the_values(hybrid):
    plain, net, (xs, ys) = mlp(), mlp(), batches(8)
    train(plain, trainer := trainer_of(plain), xs[:5], ys[:5])
    with autograd.record():
        hidden = plain[0](nd.array(xs[5]))
        hidden.attach_grad()
        loss = gluon.loss.L2Loss()(plain[2](plain[1](hidden)), nd.array(ys[5]))
    loss.backward()
    activation, weight = hidden.asnumpy(), plain[1].weight
    before, gradient = weight.data().asnumpy(), weight.grad().asnumpy()
    trainer.step(32)

    history, _ = watched(net, trainer_of(net), xs, ys, hybrid)
    block, parameter, norm = history["0"], history["1.weight"], np.linalg.norm
    found = block.mean, block.std, block.zero_share, block.grad_norm
    wanted = (
        activation.mean(),
        activation.std(),
        (activation == 0).mean(),
        norm(hidden.grad.asnumpy()),
    )
    np.testing.assert_allclose([each[5] for each in found], wanted, rtol=1e-3)
    found = parameter.norm, parameter.grad_norm, parameter.update_ratio
    wanted = norm(before), norm(gradient), norm(weight.data().asnumpy() - before) / norm(before)
    np.testing.assert_allclose([each[5] for each in found], wanted, rtol=1e-3)
    assert history[net[0]].std[5] == history["net[0]"].std[5] == block.std[5]
    assert history[net[1].weight].norm[5] == parameter.norm[5]
    with pytest.raises(KeyError, match="1.weight"):
        history["1.wieght"]


@both_modes
def test_rewinding_runs_no_user_code_and_changes_nothing(hybrid):
    (xs, ys), calls = batches(70), []
    plain, net = noisy(), noisy()
    plain.hybridize(hybrid)
    mx.random.seed(1)
    train(plain, trainer_of(plain), xs[:64], ys[:64])
    net.register_forward_hook(lambda *_: calls.append(1))
    mx.random.seed(1)
    history, _ = watched(net, trainer_of(net), xs, ys, hybrid)
    at_the_end, called = values(net), len(calls)
    run = history.rewind(63)
    wanted = plain[0].weight.grad().asnumpy()
    np.testing.assert_allclose(run["0.weight"].grad.asnumpy(), wanted, atol=1e-4)
    assert {step.phase for step in run.steps} == {"forward", "backward", "update"}
    assert same_bits(values(net), at_the_end) and len(calls) == called


# Each loop gives a function that trains on some batches, and one that lists the model's values.


def with_trainer(optimizer, hybrid=False, **more):
    net = noisy()
    net.hybridize(hybrid)
    trainer = trainer_of(net, optimizer, **more)
    return lambda xs, ys: train(net, trainer, xs, ys), lambda: values(net)


def scheduled():
    return with_trainer("adam", True, lr_scheduler=mx.lr_scheduler.FactorScheduler(25, 0.5))


def nadam():
    return with_trainer("nadam")


def sgld():
    return with_trainer("sgld", rate=1e-5)


def stepping(net, step):
    def loop(xs, ys):
        for x, y in zip(xs, ys, strict=True):
            step(nd.array(x), nd.array(y))

    return loop, lambda: values(net)


def backward(net, x, y):
    with autograd.record():
        loss = (net(x) - y).square().mean()
    loss.backward()


def two_trainers():
    net = noisy()
    trainers = [gluon.Trainer(x.collect_params(), "adam") for x in (net[:2], net[2:])]

    def step(x, y):
        backward(net, x, y)
        for trainer in trainers:
            trainer.step(1)

    return stepping(net, step)


def two_contexts():
    net, contexts = noisy(), [mx.cpu(0), mx.cpu(1)]
    net.collect_params().reset_ctx(contexts)
    trainer = trainer_of(net)

    def step(x, y):
        for part in zip(
            *(gluon.utils.split_and_load(each, contexts) for each in (x, y)), strict=True
        ):
            backward(net, *part)
        trainer.step(2)

    return stepping(net, step)


def accumulated():
    net = noisy()
    net.collect_params().setattr("grad_req", "add")
    trainer = trainer_of(net)

    def step(x, y):
        for half in (slice(16), slice(16, None)):
            backward(net, x[half], y[half])
        gradients = [p.grad() for p in net.collect_params().values() if p.grad_req != "null"]
        gluon.utils.clip_global_norm(gradients, 1)
        trainer.step(2)
        net.collect_params().zero_grad()

    return stepping(net, step)


def by_hand():
    net = noisy()
    parameters = [p for p in net.collect_params().values() if p.grad_req != "null"]
    momenta = [nd.zeros(p.shape) for p in parameters]

    def step(x, y):
        backward(net, x + nd.random.normal(0, 0.01, x.shape), y)
        for parameter, momentum in zip(parameters, momenta, strict=True):
            parameter.data()[:] -= 0.01 * (momentum + parameter.grad())
            momentum[:] = 0.5 * momentum + parameter.grad()

    return stepping(net, step)


def clipped_and_validated():
    net = noisy()
    trainer, held_out = trainer_of(net), nd.array(batches(1)[0][0])

    def step(x, y):
        backward(net, x, y)
        trainer.step(1)
        net[0].weight.set_data(net[0].weight.data().clip(-0.3, 0.3))
        net(held_out).mean().asscalar()

    return stepping(net, step)


class Halved(autograd.Function):
    calls = 0

    def forward(self, x):
        Halved.calls += 1
        return nd.array(x.asnumpy() / 2)

    def backward(self, g):
        Halved.calls += 1
        return nd.array(g.asnumpy() / 2)


class Counted(mx.operator.CustomOp):
    def forward(self, is_train, req, in_data, out_data, aux):
        Halved.calls += 1
        self.assign(out_data[0], req[0], np.tanh(in_data[0].asnumpy()))

    def backward(self, req, out_grad, in_data, out_data, in_grad, aux):
        Halved.calls += 1
        self.assign(in_grad[0], req[0], out_grad[0] * (1 - out_data[0] ** 2))


@mx.operator.register("watched_tanh")
class CountedProp(mx.operator.CustomOpProp):
    def create_operator(self, ctx, shapes, dtypes):
        return Counted()


def python_operators(hybrid=False):
    custom = nn.HybridLambda(lambda F, x: F.Custom(x, op_type="watched_tanh"))
    net = mlp(custom, nn.Dropout(0.1), nn.HybridLambda(lambda F, x: Halved()(x)))
    net.hybridize(hybrid)
    trainer = trainer_of(net)
    return lambda xs, ys: train(net, trainer, xs, ys), lambda: values(net)


def python_operators_in_a_graph():
    return python_operators(True)


def gradient_penalty():
    net = mlp(activation="tanh")
    net.hybridize()
    trainer = trainer_of(net)

    def step(x, y):
        x.attach_grad()
        with autograd.record():
            out = net(x)
            [slope] = autograd.grad(out, [x], create_graph=True)
            loss = (out - y).square().mean() + 0.01 * slope.square().mean()
        loss.backward()
        trainer.step(1)

    return stepping(net, step)


def recurrent():
    mx.random.seed(0)
    net = nn.Sequential()
    net.add(nn.Embedding(8, 4, sparse_grad=True), gluon.rnn.GRU(6, layout="NTC"), nn.Dense(1))
    net.initialize()
    net(nd.ones((2, 8)))
    trainer = trainer_of(net, rate=0.02)
    loop = lambda xs, ys: train(net, trainer, np.floor(xs * 3), ys)  # noqa: E731
    return loop, lambda: values(net)


def module():
    mx.random.seed(0)
    hidden = sym.BatchNorm(sym.FullyConnected(sym.var("data"), num_hidden=16, name="fc1"))
    out = sym.FullyConnected(sym.Dropout(sym.relu(hidden), p=0.1), num_hidden=1, name="fc2")
    model = mx.mod.Module(sym.LinearRegressionOutput(out, sym.var("y")), label_names=["y"])
    model.bind([("data", (32, 8))], [("y", (32, 1))])
    model.init_params(mx.init.Xavier())
    model.init_optimizer(optimizer="adam", optimizer_params={"learning_rate": 0.01})

    def loop(xs, ys):
        for x, y in zip(xs, ys, strict=True):
            model.forward_backward(mx.io.DataBatch([nd.array(x)], [nd.array(y)]))
            model.update()

    return loop, lambda: [x.asnumpy() for part in model.get_params() for x in part.values()]


LOOPS = [
    *(scheduled, nadam, sgld, two_trainers, accumulated, by_hand, clipped_and_validated),
    two_contexts,
    *(python_operators, python_operators_in_a_graph, gradient_penalty, recurrent, module),
]


@pytest.mark.parametrize("make", LOOPS)
def test_any_loop_is_restored_bit_for_bit_and_rewound_from_a_file(make, tmp_path):
    xs, ys = batches(56)
    loop, model_values = make()
    loop(xs, ys)
    unwatched = model_values()
    loop, model_values = make()
    with debug.watch() as history:
        loop(xs, ys)
    calls = Halved.calls
    assert same_bits(model_values(), unwatched)
    assert len(history) == 56 and kinds(history) == [] and history.parameters
    history.save(tmp_path / "run.nbnet")
    runs = history.rewind(53), debug.load(tmp_path / "run.nbnet").rewind(53)
    assert Halved.calls == calls
    written = [[(s._title, w.statistics) for s in run.steps for w in s.writes] for run in runs]
    assert written[0] == written[1] and len(written[0]) > 10
    for iteration in (53, 50, 3, 0):
        history.restore(iteration)
        assert not same_bits(model_values(), unwatched)
        loop(xs[iteration:], ys[iteration:])
        assert same_bits(model_values(), unwatched), iteration


def test_each_step_of_rival_trainers_is_an_iteration():
    generator, critic, (xs, _) = mlp(), nn.Dense(1, in_units=1), batches(60)
    critic.initialize()
    trainers, loss_of = (trainer_of(critic), trainer_of(generator)), gluon.loss.SigmoidBCELoss()

    def loop(xs):
        for x in xs:
            real, ones = nd.random.normal(shape=(32, 1)), nd.ones(32)
            with autograd.record():
                fake = generator(nd.array(x))
                loss = loss_of(critic(real), ones) + loss_of(critic(fake.detach()), 1 - ones)
            loss.backward()
            trainers[0].step(32)
            with autograd.record():
                loss = loss_of(critic(fake), ones)
            loss.backward()
            trainers[1].step(32)

    with debug.watch() as history:
        loop(xs)
    at_the_end = values(generator) + values(critic)
    assert history.rewindable == [range(120)] and kinds(history) == []
    assert history["critic.weight"].update_ratio[0] > 0 == history["critic.weight"].update_ratio[1]
    assert history.rewind(51)["critic.weight"].grad.shape == (1, 1)
    history.restore(70)
    loop(xs[35:])
    assert same_bits(values(generator) + values(critic), at_the_end)


@pytest.mark.parametrize("in_place", [True, False])
def test_plain_arrays_go_by_their_variables(in_place):
    (xs, ys), w = batches(12), nd.zeros((8, 1))
    with debug.watch() as history:
        for x, y in zip(xs, ys, strict=True):
            w.attach_grad()
            with autograd.record():
                loss = (nd.dot(nd.array(x), w) - nd.array(y)).square().mean()
            loss.backward()
            w = nd.elemwise_sub(w, 0.01 * w.grad, out=w if in_place else None)
            last = w.asnumpy()
    assert len(history) == 12 and history["w"].norm[0] == 0 < history["w"].norm[11]
    assert history.rewind(11).steps and kinds(history) == [] and last.any()


def test_an_estimator_with_validation():
    from nbnet.gluon.contrib.estimator import Estimator

    net, (xs, ys) = mlp(), batches(1, size=640)
    loader = gluon.data.DataLoader(gluon.data.ArrayDataset(xs[0], ys[0]), 32, shuffle=True)
    estimator = Estimator(net, gluon.loss.L2Loss(), mx.metric.MSE(), trainer=trainer_of(net))
    with debug.watch() as history:
        estimator.fit(loader, loader, epochs=3)
    assert len(history) == 60 and kinds(history) == []
    assert len(history.rewind(20).steps) == len(history.rewind(19).steps)


def test_a_model_that_waits_for_its_shapes_is_restored_to_its_first_values():
    def made():
        mx.random.seed(0)
        net = nn.Dense(1)
        net.initialize()
        return net

    fresh = made()
    fresh(nd.ones((1, 8)))
    net = made()
    history, _ = watched(net, trainer_of(net), *batches(3))
    history.restore(0)
    assert same_bits(values(net), values(fresh))


@pytest.mark.parametrize("error", [ValueError, KeyboardInterrupt])
def test_an_exception_leaves_a_usable_history(error):
    net, (xs, ys) = mlp(), batches(8)
    trainer = trainer_of(net)
    with pytest.raises(error), debug.watch() as history:
        train(net, trainer, xs[:7], ys[:7])
        assert len(history) == 7 and history.rewind(6).steps
        before = values(net)
        train(net, trainer, xs[7:], ys[7:])
        backward(net, nd.array(xs[0]), nd.array(ys[0]))
        raise error
    assert len(history) == 8 and history.rewind(-1).steps
    history.restore(7)
    assert same_bits(values(net), before)


def test_a_small_budget_spills_and_then_keeps_what_went_wrong(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    net, (xs, ys) = mlp(), batches(500, size=256)  # 4.6 MB of batches
    xs[100, 5] *= 1000
    with debug.watch(budget_bytes=2**21) as history:
        train(net, trainer_of(net), xs, ys)
    assert len(history.loss) == 500 and history.rewind(100).steps and history.rewind(499).steps
    on_disk = sum(each.stat().st_size for each in tmp_path.glob("*/*"))
    assert 2**20 < on_disk < history.nbytes <= 2**21
    assert history.can_rewind(97) and history.can_rewind(103) and not history.can_rewind(500)
    dropped = [at for at in range(500) if not history.can_rewind(at)]
    with pytest.raises(mx.MXNetError, match=r"budget_bytes.*to 499"):
        history.rewind(dropped[0])
    del history
    locals()  # renews the copy that looking for the user's variables has left
    gc.collect()
    assert not list(tmp_path.iterdir())


def test_with_no_budget_there_are_still_statistics_and_findings():
    net, (xs, ys) = mlp(), batches(70)
    ys[60, 4] = 1000
    with debug.watch(budget_bytes=0) as history:
        train(net, trainer_of(net), xs, ys)
    assert history.rewindable == [] and history["0"].std[0] > 0
    assert [(each.at, each.samples) for each in history.findings] == [(60, [4])]


def test_a_data_set_is_not_copied_and_evaluation_is_not_kept():
    net, (xs, ys) = mlp(), batches(1, size=50_000)
    data, labels, trainer = nd.array(xs[0]), nd.array(ys[0]), trainer_of(net)
    with debug.watch() as history:
        for start in range(0, 320, 32):
            with autograd.record():
                loss = (net(data[start : start + 32]) - labels[nd.arange(start, start + 32)]) ** 2
            loss.backward()
            trainer.step(32)
            net(data).wait_to_read()
    assert history.nbytes < 150_000 and history.rewind(9).steps


def test_memory_is_level():
    net, (xs, ys), blocks = mlp(), batches(600), []
    net.hybridize()
    trainer = trainer_of(net)
    with debug.watch(budget_bytes=2**18):
        for _ in range(3):
            train(net, trainer, xs, ys)
            gc.collect()
            blocks.append(sys.getallocatedblocks())
    assert blocks[2] - blocks[1] < 600


def test_what_makes_no_sense_is_refused():
    net = mlp()
    for budget in (-1, net, "1GB", float("nan")):
        with pytest.raises(mx.MXNetError, match="budget_bytes"):
            debug.watch(budget)
    with debug.watch() as history, pytest.raises(mx.MXNetError, match="already"), debug.watch():
        pass
    assert repr(history) == "<History of 0 iterations; no findings>"
    with pytest.raises(IndexError, match="0 iterations"):
        history.rewind(0)
    with pytest.raises(mx.MXNetError, match="whole number"):
        history.restore(1.5)
