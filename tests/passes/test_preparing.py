"""What preparing a graph shares between nodes, and what it leaves as it was."""

import gc

import numpy as np
import pytest

import nbnet as mx
from nbnet.gluon import nn


class Each(nn.HybridBlock):
    """One function for each of its inputs."""

    def __init__(self, *functions):
        super().__init__()
        self.functions = functions

    def hybrid_forward(self, F, *inputs):
        return [function(x) for function, x in zip(self.functions, inputs, strict=True)]


def gradients_of(net, count):
    inputs = [mx.nd.full((3,), 2.0) for _ in range(count)]
    for each in inputs:
        each.attach_grad()
    net.hybridize()
    with mx.autograd.record():
        outputs = net(*inputs)
    mx.autograd.backward(outputs)
    return np.array([each.grad.asnumpy()[0] for each in inputs])


def test_nodes_that_differ_only_in_a_scalar_have_their_own_gradients():
    factors = [2.0, 3.0, 2.0, 0.0, -0.0]
    found = gradients_of(Each(*[lambda x, k=k: x * k for k in factors]), len(factors))
    assert found.tolist() == factors
    assert np.signbit(found).tolist() == np.signbit(factors).tolist()


def test_equal_nodes_give_gradients_to_just_the_inputs_that_want_them():
    def constant():
        return mx.sym.full((3,), 5.0)

    net = Each(lambda x: x * constant(), lambda x: constant() * x, lambda x: x * x)
    assert gradients_of(net, 3).tolist() == [5.0, 5.0, 4.0]


@pytest.mark.parametrize("was_enabled", [True, False])
def test_the_cycle_collector_is_left_as_it_was(was_enabled):
    (gc.enable if was_enabled else gc.disable)()
    try:
        gradients_of(Each(abs), 1)
        assert gc.isenabled() == was_enabled
        with pytest.raises(ZeroDivisionError):
            gradients_of(Each(lambda x: x * (1 / 0)), 1)
        assert gc.isenabled() == was_enabled
    finally:
        gc.enable()
