"""Causes that look alike from the outside each have a message of their own."""

import pytest

from nbnet import ShapeError, autograd, gluon, metric, nd
from nbnet.gluon import nn
from tests.debug.models import chain, forward_backward, randn, ready


def attached():
    x = randn(2)
    x.attach_grad()
    return x


def backward_outside_record():
    (attached() * 2).backward()


def backward_twice():
    forward_backward(nd.exp, attached()).backward()


def nothing_attached():
    with autograd.record():
        y = randn(2) * 2
    y.backward()


def unused_layer():
    net = ready(chain(nn.Dense(2), nn.Dense(2, in_units=2)))
    forward_backward(net[0], randn(1, 2))
    gluon.Trainer(net.collect_params(), "sgd").step(1)


def missing_backward():
    net = ready(nn.Dense(2, in_units=2))
    gluon.Trainer(net.collect_params(), "sgd").step(1)


def trainer_of_an_earlier_net():
    trainer = gluon.Trainer(ready(nn.Dense(2, in_units=2)).collect_params(), "sgd")
    net = ready(nn.Dense(2))
    forward_backward(net, randn(1, 2))
    trainer.step(1)


def no_initialize():
    nn.Dense(2)(randn(1, 2))


def shape_while_tracing():
    ready(nn.HybridLambda(lambda F, x: x / x[x > 0].shape[0]), True)(randn(2))


def branch_while_tracing():
    ready(nn.HybridLambda(lambda F, x: x if x.sum() > 0 else -x), True)(randn(2))


CAUSES = {
    backward_outside_record: "computed outside autograd.record()",
    backward_twice: "retain_graph=True",
    nothing_attached: "attach_grad()",
    unused_layer: "the loss does not depend on that layer",
    missing_backward: "call loss.backward()",
    trainer_of_an_earlier_net: "left from an earlier model",
    no_initialize: "call initialize()",
    shape_while_tracing: "is not known while its graph is made",
    branch_while_tracing: "where",
}


@pytest.mark.parametrize("cause", CAUSES)
def test_the_message_names_this_cause_and_no_other(cause):
    with pytest.raises((RuntimeError, AttributeError, TypeError)) as caught:
        cause()
    named = [each for each, words in CAUSES.items() if words in str(caught.value)]
    assert cause in named
    assert set(named) <= {cause, branch_while_tracing}


def test_a_file_of_the_other_kind_or_size_says_how_to_load_it(tmp_path):
    net, weights = ready(chain(nn.Dense(2)), True), tmp_path / "weights.params"
    net(randn(1, 3))
    graph, exported = net.export(str(tmp_path / "net"))
    net.save_parameters(weights)
    for load, advice in [
        (lambda: chain(nn.Dense(2)).load_parameters(exported), "use SymbolBlock.imports"),
        (lambda: gluon.SymbolBlock.imports(graph, "data", weights), "call its load_parameters"),
        (lambda: chain(nn.Dense(5)).load_parameters(weights), "and then replace it"),
    ]:
        with pytest.raises(AssertionError, match=advice) as caught:
            load()
        assert "allow_missing" not in str(caught.value)


def test_accuracy_of_sequences_names_the_axis():
    with pytest.raises(ShapeError, match="axis=-1"):
        metric.Accuracy().update(nd.zeros((4, 2)), randn(4, 2, 5))


def test_a_row_keeps_its_history_outside_record():
    layer = nn.Dense(5, flatten=False)
    layer.initialize()
    texts = []
    for mode in (autograd.record, autograd.pause):
        with pytest.raises(ShapeError) as caught, mode():
            nd.dot(layer(nd.ones((2, 3, 4)))[1], nd.ones((7, 2)))
        texts.append(str(caught.value))
    assert texts[0] == texts[1] and "5 comes from a new array" not in texts[1]
