"""Training on several contexts equals training on one."""

import threading

import numpy as np
import pytest

import nbnet as mx
from nbnet import autograd, gluon
from nbnet.gluon import nn
from nbnet.gluon.contrib.nn import SyncBatchNorm
from tests.support import close, fails_naming, nd, run_script, values

ONE, TWO, THREE = ([mx.cpu(i) for i in range(n)] for n in (1, 2, 3))


def model(contexts, norm=None, hybrid=False):
    net = nn.HybridSequential()
    for _ in range(2):
        net.add(nn.Conv1D(3, 2), *([norm()] if norm else []), nn.Activation("tanh"))
    net.add(nn.Dense(2))
    net.initialize(ctx=contexts)
    net(mx.nd.zeros((1, 2, 5)))
    for seed, (name, parameter) in enumerate(net.collect_params().items()):
        if "running" not in name:
            parameter.set_data(nd(values(*parameter.shape, seed=seed)))
    net.hybridize(hybrid)
    return net


def train(net, contexts, optimizer="adam", size=7, **options):
    trainer = gluon.Trainer(net.collect_params(), optimizer, {"learning_rate": 0.1}, **options)
    for step in range(3):
        parts = gluon.utils.split_and_load(
            values(size, 2, 5, seed=step), contexts, even_split=False
        )
        with autograd.record():
            losses = [net(part).square() for part in parts]
        for loss in losses:
            loss.backward()
        trainer.step(size)
    return [parameter.list_data() for parameter in net.collect_params().values()]


def assert_same(several, single):
    for copies, [expected] in zip(several, single, strict=True):
        for copy in copies:
            close(copy, expected.asnumpy(), 2e-4)


@pytest.mark.parametrize("hybrid", [False, True])
@pytest.mark.parametrize(
    "options", [{}, {"update_on_kvstore": False}, {"kvstore": "local"}, {"kvstore": "teststore"}]
)
def test_two_contexts_equal_one(hybrid, options):
    assert_same(train(model(TWO, hybrid=hybrid), TWO, **options), train(model(ONE), ONE))


def test_a_context_may_get_no_samples():
    assert_same(train(model(THREE), THREE, size=2), train(model(ONE), ONE, size=2))


def test_without_a_store_each_context_trains_by_itself():
    first, second = train(model(TWO), TWO, kvstore=None)[0]
    assert not np.allclose(first.asnumpy(), second.asnumpy())


def test_parameters_have_an_array_on_each_context():
    net = model(TWO)
    weight = net[0].weight
    assert weight.list_ctx() == TWO
    assert [each.context for each in weight.list_grad()] == TWO
    assert weight.data(mx.cpu(1)) is weight.list_data()[1]
    fails_naming(lambda: net(mx.nd.zeros((1, 2, 5), mx.cpu(2))), "cpu(2)", "reset_ctx")
    net.collect_params().reset_ctx(mx.cpu(2))
    assert net(mx.nd.zeros((1, 2, 5), mx.cpu(2))).context == mx.cpu(2)


def test_split_and_load():
    parts = gluon.utils.split_and_load(np.arange(6).reshape(1, 6), THREE, batch_axis=1)
    assert [part.context for part in parts] == THREE
    assert [part.asnumpy().tolist() for part in parts] == [[[0, 1]], [[2, 3]], [[4, 5]]]
    fails_naming(lambda: gluon.utils.split_and_load(np.arange(7), TWO), "even_split")


def test_allreduce_then_update():
    weight = gluon.Parameter("weight", shape=(1,), init="zeros")
    weight.initialize(ctx=TWO)
    trainer = gluon.Trainer([weight], "sgd", {"learning_rate": 1}, update_on_kvstore=False)
    with autograd.record():
        autograd.backward([each * (i + 1) for i, each in enumerate(weight.list_data())])
    trainer.allreduce_grads()
    for gradient in weight.list_grad():
        close(gradient, [3])
        gradient *= 2
    trainer.update(1)
    assert [each.asscalar() for each in weight.list_data()] == [-6, -6]


@pytest.mark.parametrize("contexts", [TWO, THREE])
@pytest.mark.parametrize("hybrid", [False, True])
def test_sync_batch_norm_equals_batch_norm_on_the_whole_batch(contexts, hybrid):
    """The shares are uneven, and the running statistics are compared too."""
    found = train(model(contexts, SyncBatchNorm, hybrid), contexts, "sgd")
    assert_same(found, train(model(ONE, nn.BatchNorm), ONE, "sgd"))


def test_sync_batch_norm_under_the_debugger():
    net = model(TWO, SyncBatchNorm)
    with mx.debug.record():
        found = train(net, TWO, "sgd")
    assert_same(found, train(model(ONE, nn.BatchNorm), ONE, "sgd"))


def test_sync_batch_norm_says_when_a_context_is_missing():
    net = model(TWO, SyncBatchNorm)

    def on_one_context():
        with autograd.record():
            net(nd(values(3, 2, 5))).asnumpy()

    with pytest.raises(mx.MXNetError, match=r"joins 2 contexts.*only cpu\(0\)"):
        on_one_context()
    while True:  # each layer has its own failure to report
        try:
            mx.nd.waitall()
            break
        except mx.MXNetError:
            pass
    assert_same(train(net, TWO, "sgd"), train(model(ONE, nn.BatchNorm), ONE, "sgd"))


def test_sync_batch_norm_with_a_thread_for_each_context():
    layer, x, results = SyncBatchNorm(in_channels=2), values(6, 2) + 100, {}
    layer.initialize(ctx=TWO)

    def work(number):
        with autograd.record():
            results[number] = layer(mx.nd.array(x[3 * number :][:3], TWO[number])).asnumpy()

    threads = [threading.Thread(target=work, args=[number]) for number in range(2)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    wide = x.astype(float)
    close(
        np.vstack([results[0], results[1]]), (x - wide.mean(0)) / np.sqrt(wide.var(0) + 1e-5), 1e-3
    )


def test_an_unfinished_meeting_does_not_hold_up_the_exit(tmp_path):
    source = """
        layer = mx.gluon.contrib.nn.SyncBatchNorm(num_devices=2)
        layer.initialize()
        with mx.autograd.record():
            y = layer(mx.nd.ones((2, 2)))
        print("done")
    """
    assert run_script(source, tmp_path) == ("done\n", "")
