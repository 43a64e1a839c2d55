"""A block means the same hybridized, or hybridizing raises."""

import random
import types

import numpy as np
import pytest

import nbnet as mx
from nbnet import autograd, gluon, nd
from nbnet.gluon import nn
from tests.support import close

X = np.arange(24.0).reshape(2, 3, 4)
FACTOR = 2


def hybridized(block):
    block = nn.HybridLambda(block) if isinstance(block, types.FunctionType) else block
    block.initialize(mx.init.One())
    block.hybridize()
    return block


def running(source):
    """A function of `x` that runs `source`, which sets `y`."""

    def function(F, x):
        names = {"F": F, "x": x}
        exec(source, names)
        return names["y"]

    return function


@pytest.mark.parametrize(
    "source",
    [
        "y = x - F.mean(x, axis=0, keepdims=True)",
        "y = F.maximum(x, x.mean(axis=(0, 1))) / (x[0] + 1) > x[1, 2]",
        *(f"y = x[{key}] * 1" for key in ("0", "-1", ":", "1:", ":, 1", "1, 2, 3", "0, ::-1, 1:9")),
        *(f"y = x[{key}] * 1" for key in ("..., 0", "None", "[1, 0]", "..., 1, 2, 3")),
        "y = alias = x * 1; alias += 1",
        "y = x * 1; y -= x[0]; y *= y; y /= 2",
    ],
)
def test_the_same_result(source):
    expected = running(source)(nd, nd.array(X))
    found = hybridized(running(source))(nd.array(X))
    assert found.shape == expected.shape
    close(found, expected.asnumpy())


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("x += 1; y = x", "an input"),
        ("row = x[0]; row += 1; y = x", "an input"),
        ("y = x * 1; flat = y.reshape(-1); flat += 1", "shares memory"),
        ("h = x * 1; y = h[0]; h += 1", "shares memory"),
        ("y = F.split(x, 1)[0]", "one part"),
        ("y = x[2]", "axis 0, of size 2"),
    ],
)
def test_what_cannot_be_traced(source, cause):
    with pytest.raises(mx.MXNetError, match=cause):
        hybridized(running(source))(nd.array(X))


def test_outside_a_block_an_index_still_chooses_an_output():
    x = mx.sym.var("x")
    assert (len(x), x[0].name) == (1, "x")


class Scale(nn.HybridBlock):
    offset = 0

    def __init__(self):
        super().__init__()
        self.factor, self.factors = 1, [1]
        self.settings = types.SimpleNamespace(factor=1)
        self.layers = nn.HybridSequential()
        self.layers.add(nn.HybridLambda(lambda F, x: x + 0))

    def hybrid_forward(self, F, x):
        return self.layers(x) * self.factor * self.factors[0] * self.settings.factor + self.offset


@pytest.mark.parametrize(
    "change",
    [
        "inner.factor = 5",
        "inner.factors[0] = 5",
        "inner.settings.factor = 5",
        "inner.offset = 4",
        "patch.setattr(type(inner), 'offset', 4)",
        "inner.layers.add(nn.HybridLambda(lambda F, x: x * 5))",
    ],
)
def test_a_change_reaches_the_graph(change, monkeypatch):
    net, inner = nn.HybridSequential(), Scale()
    net.add(inner)
    assert hybridized(net)(nd.ones(1)).item() == 1
    exec(change, {"inner": inner, "nn": nn, "patch": monkeypatch})
    assert net(nd.ones(1)).item() == 5


def test_a_changed_global_reaches_the_graph(monkeypatch):
    net = hybridized(lambda F, x: x * FACTOR)
    assert net(nd.ones(1)).item() == 2
    monkeypatch.setitem(globals(), "FACTOR", 3)
    assert net(nd.ones(1)).item() == 3


def test_nothing_is_traced_or_planned_again_without_need():
    class Counting(nn.HybridBlock):
        def hybrid_forward(self, F, x):
            traced.append(1)
            self.last = x * 2
            return self.last

    traced, net = [], hybridized(Counting())
    for _ in range(3):
        net(nd.ones(1))
        with autograd.record():
            net(nd.ones(1))
    function = net._compiled.function
    assert len(traced) == 1
    net.note = "unused"
    net(nd.ones(1))
    assert net._compiled.function is function


def test_pythons_random_choices_are_made_at_each_call():
    net = hybridized(lambda F, x: x * random.random())
    assert len({net(nd.ones(1)).item() for _ in range(3)}) == 3


def test_code_sees_the_mode_and_the_prediction_graph_is_exported(tmp_path):
    net = hybridized(lambda F, x: x * 2 if autograd.is_training() else x * 1)
    for _ in range(2):
        assert net(nd.ones(1)).item() == 1
        with autograd.record():
            assert net(nd.ones(1)).item() == 2
    graph, _ = net.export(tmp_path / "net")
    assert gluon.SymbolBlock.imports(graph, ["data"])(nd.ones(1)).item() == 1


def test_modes_that_the_code_sets_hold():
    def function(F, x):
        with autograd.pause():
            constant = F.Dropout(x, 0.5) * 3
        with autograd.train_mode():
            return x * constant, F.Dropout(x, 0.5)

    net, x = hybridized(function), nd.ones(100)
    assert not net(x)[1].asnumpy().all()
    x.attach_grad()
    with autograd.record():
        y = net(x)[0]
    y.backward()
    close(x.grad, np.full(100, 3))


def test_a_parameter_still_takes_its_shape_from_what_it_meets():
    class Gain(nn.HybridBlock):
        def __init__(self):
            super().__init__()
            self.weight = self.params.get("weight", shape=(0, 0), allow_deferred_init=True)

        def hybrid_forward(self, F, x, weight):
            return x * weight

    net = hybridized(Gain())
    net(nd.ones((2, 3)))
    assert net.weight.shape == (2, 3)


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (lambda F, x: F.random.multinomial(x), [1]),
        (lambda F, x: F.full((1,), 2**24 + 1), [2**24 + 1]),
        (lambda F, x: F.arange(2**24 + 1, 2**24 + 3), [2**24 + 1, 2**24 + 2]),
    ],
)
def test_defaults_are_those_of_arrays(function, expected):
    block = nn.HybridLambda(function)
    for active in (False, True):
        block.hybridize(active)
        assert block(mx.nd.array([0, 1])).asnumpy().tolist() == expected


@pytest.mark.parametrize(
    "change",
    [
        lambda net: setattr(net[0][1], "_act_type", "tanh"),
        lambda net: net[0]._children.update({"1": nn.Activation("tanh")}),
        lambda net: net[0].add(nn.Activation("tanh")),
        lambda net: net[0][0]._kwargs.update(pad=(1,)),
        lambda net: net[0][1].register_forward_hook(lambda block, args, y: y * 2),
    ],
)
def test_a_change_to_a_built_in_layer_reaches_the_graph(change):
    net, x = nn.HybridSequential(), mx.nd.random.normal(shape=(2, 3, 5))
    net.add(nn.HybridSequential())
    net[0].add(nn.Conv1D(4, 1), nn.Activation("sigmoid"))
    net.initialize()
    net.hybridize()
    before = [net(x).asnumpy() for _ in range(2)][-1]
    change(net)
    after = net(x).asnumpy()
    net.hybridize(False)
    np.testing.assert_allclose(after, net(x).asnumpy(), 1e-5, 1e-6)
    assert not np.array_equal(before, after)
