"""A patch, or a value set in a paused run, changes all that comes after it."""

import numpy as np
import pytest

import nbnet as mx
from nbnet import autograd, debug, gluon, nd
from tests.debug.runs import batches, both_modes, mlp, same_bits, train, trainer_of, values
from tests.support import close


def batch():
    return nd.array(batches(1)[0][0])


def forward_backward(net, x):
    with autograd.record():
        y = net(x)
    y.backward()
    return y


def test_a_factor_from_np_leaves_the_model_its_own_kind_of_array():
    net, x = gluon.nn.MultiHeadAttention(4, 2), mx.np.ones((1, 3, 4))
    net.initialize()
    with debug.patch(net, "heads", value=lambda y: y * mx.np.zeros((2, 1))):
        close(net(x), np.zeros((1, 3, 4)))


@both_modes
def test_a_patch_changes_a_value_while_it_is_in_force(hybrid):
    net, x, keep = mlp(), batch(), nd.arange(32) % 2
    plain, right = net(x).asnumpy(), net[2](net[1](net[0](x) * keep) + 1).asnumpy()
    net.hybridize(hybrid)
    net(x)
    with debug.patch(net, "0", value=lambda y: y * keep), debug.patch(net, net[1], lambda y: y + 1):
        close(net(x), right)
    close(net(x), plain)


@both_modes
def test_a_patch_changes_a_gradient(hybrid):
    net = mlp()
    net.hybridize(hybrid)
    with debug.patch(net, "1", grad=lambda g: g * 0):
        forward_backward(net, batch())
    assert [layer.weight.grad().asnumpy().any() for layer in net] == [False, False, True]


def test_a_patch_reaches_into_an_imported_graph(tmp_path):
    net, x = mlp(), batch()
    right = net[2](net[1](net[0](x) * 0.5)).asnumpy()
    net.hybridize()
    plain = net(x).asnumpy()
    imported = gluon.SymbolBlock.imports(
        net.export(tmp_path / "net")[0], "data", tmp_path / "net-0000.params"
    )
    with debug.patch(imported, net[0].name, value=lambda y: y * 0.5, grad=lambda g: g * 0):
        close(forward_backward(imported, x), right)
    assert not imported.params[net[0].weight.name].grad().asnumpy().any()
    close(imported(x), plain)


def test_training_under_a_patch_is_watched_as_it_was():
    net, (xs, ys) = mlp(), batches(6)
    trainer = trainer_of(net)
    with debug.patch(net, "0", lambda y: y * 2, lambda g: -g):
        with debug.watch() as history:
            train(net, trainer, xs, ys)
        at_the_end = values(net)
        history.restore(4)
        train(net, trainer, xs[4:], ys[4:])
    assert same_bits(values(net), at_the_end)


def test_a_patch_that_cannot_work_says_so():
    net, x = mlp(), batch()
    with pytest.raises(KeyError, match="'7'"):
        debug.patch(net, "7", value=abs)
    with pytest.raises(mx.MXNetError, match="must be a function"):
        debug.patch(net, "0", value=0)
    with pytest.raises(mx.MXNetError, match="returned"), debug.patch(net, "0", lambda y: y[:2]):
        net(x)
    with pytest.raises(mx.MXNetError, match="an array"), debug.patch(net, "0", lambda y: None):
        net(x)
    with pytest.warns(UserWarning, match="no effect"), debug.patch(net, "2", value=abs):
        net[0](x)


@both_modes
@pytest.mark.parametrize("in_place", [False, True])
def test_a_paused_run_goes_on_with_a_value_that_was_set(hybrid, in_place):
    net, x = mlp(), batch()
    right = net[2](net[1](nd.ones((32, 32)))).asnumpy()
    net.hybridize(hybrid)
    dbg = debug.start(forward_backward, net, x, break_after="0:forward")
    if in_place:
        dbg["0"].value[:] = 1
    else:
        dbg["0"].value = 1
    close(dbg["0"].value, np.ones((32, 32)))
    close(dbg.resume().result, right)
    close(net[1].weight.grad()[:, 0], net[1].bias.grad().asnumpy())
    with pytest.raises(mx.MXNetError, match="over"):
        dbg["0"].value = 0


@both_modes
def test_a_paused_run_goes_on_with_a_gradient_that_was_set(hybrid):
    net, x = mlp(), batch()
    forward_backward(net, x)
    plain = [layer.weight.grad().asnumpy() for layer in net]
    net.hybridize(hybrid)
    dbg = debug.start(forward_backward, net, x, break_after="2:backward")
    with pytest.raises(mx.MXNetError, match="does not fit"):
        dbg["1"].grad = np.ones(5)
    dbg["1"].grad *= 3
    dbg.clear_breaks().break_after("0:backward").resume()
    with pytest.raises(mx.MXNetError, match="too late"):
        dbg["1"].grad[:] = 0
    dbg.resume()
    for layer, gradient, factor in zip(net, plain, (3, 3, 1), strict=True):
        close(layer.weight.grad(), gradient * factor, 1e-4)


def test_a_parameter_s_gradient_can_be_set_before_the_update():
    net, (xs, ys) = mlp(), batches(1)
    before = net[2].weight.data().asnumpy()
    dbg = debug.start(train, net, trainer_of(net, "sgd"), xs, ys, break_after="0:backward")
    dbg["2.weight"].grad = 32
    dbg.resume()
    close(net[2].weight.data(), before - 3e-3)
