"""`check_gradients` and `compare`."""

import re

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import nbnet as mx
from nbnet import autograd, debug, gluon, nd
from nbnet.gluon import nn
from tests.debug.models import Net, chain, custom, forward_backward, randn, ready

WRONG_SQUARES = {
    "reads_in_grad": lambda out_grad, x, in_grad: 2 * x * in_grad,
    "ignores_out_grad": lambda out_grad, x, in_grad: 2 * x,
    "wrong_factor": lambda out_grad, x, in_grad: 2.2 * x * out_grad,
    "gives_nan": lambda out_grad, x, in_grad: x * np.nan,
}


@pytest.mark.parametrize("shape", [(2, 3), (20, 30)])
@pytest.mark.parametrize("hybridize", [False, True])
@pytest.mark.parametrize("name", WRONG_SQUARES)
def test_a_wrong_custom_operator_is_named(name, hybridize, shape):
    square = custom(name, lambda x: x * x, WRONG_SQUARES[name])
    right = custom("right_square", lambda x: x * x, lambda g, x, _: 2 * x * g)
    layers = nn.Dense(shape[1]), nn.HybridLambda(lambda F, x: right(square(x))), nn.Dense(2)
    result = debug.check_gradients(ready(chain(*layers), hybridize), randn(*shape))
    assert not result.ok and not result
    assert (result.op, result.step.phase, result.step.block) == (name, "backward", "1")
    assert f"`{name}`" in repr(result) and "`data`" in repr(result)


def test_a_wrong_function_is_named():
    class Double(autograd.Function):
        def forward(self, x):
            return 2 * x

        def backward(self, g):
            return 3 * g

    assert debug.check_gradients(lambda x: Double()(x).sin(), randn(4)).op == "Double"


def test_an_operator_that_only_a_parameters_gradient_passes_is_checked():
    square = custom("on_a_weight", lambda x: x * x, WRONG_SQUARES["wrong_factor"])
    weight = gluon.Parameter("weight", shape=(3,))
    weight.initialize(mx.init.One())
    assert debug.check_gradients(lambda x: x * square(weight.data()), randn(3)).op == "on_a_weight"


def relu_net():
    layers = nn.Conv2D(4, 3), nn.BatchNorm(), nn.Activation("relu"), nn.MaxPool2D(), nn.Dropout(0.3)
    return chain(*layers, nn.Dense(3))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("make", [Net, relu_net])
def test_a_right_network_passes_with_its_kinks_dropout_and_labels(make, seed):
    net, loss = ready(make(), seed % 2), gluon.loss.SoftmaxCrossEntropyLoss()
    inputs = randn(4, 3, 8, 8, seed=seed), nd.array([0, 1, 2, 1])
    result = debug.check_gradients(lambda x, y: loss(net(x), y), *inputs)
    assert result.ok, result


@pytest.mark.parametrize("function", [nd.relu, nd.abs, nd.max, nd.sqrt, nd.round])
def test_a_kink_or_the_edge_of_a_domain_is_no_error(function):
    assert debug.check_gradients(function, nd.array([0, 0, 2, 2])).ok


def test_a_cut_path_is_told_from_a_wrong_operator():
    result = debug.check_gradients(lambda x: x * x.detach(), randn(3))
    assert (result.ok, result.op) == (False, None)
    assert "off the tape" in result.message
    result = debug.check_gradients(lambda x: x * nd.stop_gradient(x), randn(3))
    assert (result.op, "by design" in result.message) == ("BlockGrad", True)


@pytest.mark.parametrize("hybridize", [False, True])
@pytest.mark.parametrize("check", [debug.check_gradients, debug.compare])
def test_looking_changes_nothing(check, hybridize):
    def everything():
        parameters = list(net.collect_params().values())
        gradients = [p.grad() for p in parameters if p.grad_req != "null"] + [x.grad]
        mx.random.seed(5)
        return [array.asnumpy() for array in (x, *(p.data() for p in parameters), *gradients)]

    net, x = ready(relu_net(), hybridize), randn(2, 3, 6, 6)
    x.attach_grad()
    forward_backward(net, x)
    before, compiled = everything(), net._compiled
    drawn = nd.random.uniform().asscalar()
    everything()
    assert check(net, x).ok
    assert nd.random.uniform().asscalar() == drawn
    for then, now in zip(before, everything(), strict=True):
        assert_array_equal(then, now)
    assert (net._active, net._compiled) == (hybridize, compiled)


def test_compare_finds_a_branch_on_the_mode():
    def branch(F, x):
        return x.exp() if F is mx.sym else x.sin()

    result = debug.compare(ready(chain(nn.Dense(2), nn.HybridLambda(branch))), randn(2, 4))
    assert (result.ok, result.op) == (False, "exp")


def test_compare_finds_a_difference_in_gradients_alone():
    def cut(F, x):
        return F.stop_gradient(x) * x if F is mx.sym else x * x

    result = debug.compare(ready(chain(nn.Dense(2), nn.HybridLambda(cut))), randn(2, 4))
    assert result.message.startswith("The gradient of input 0 differs")


def test_bad_arguments_explain_themselves():
    for call, words in [
        (lambda: debug.compare(nd.exp, randn(2)), "HybridBlock"),
        (lambda: debug.check_gradients(nd.exp, np.ones(2)), "nd.array"),
        (lambda: debug.check_gradients(lambda x: 1, randn(2)), "no arrays"),
        (lambda: debug.check_gradients(randn(2), randn(2)), "Block or a function"),
    ]:
        with pytest.raises(mx.MXNetError, match=words):
            call()


@pytest.mark.parametrize("pack", [lambda s: [s], lambda s: ("mode", {"state": (s,)})])
def test_arrays_in_lists_are_checked_too(pack):
    def state_in(packed):
        return packed[0] if len(packed) == 1 else packed[1]["state"][0]

    def half_detached(x, packed):
        return x + state_in(packed) * state_in(packed).detach()

    x, states = randn(2), pack(randn(2, seed=1))
    assert not debug.check_gradients(half_detached, x, states).ok
    right = debug.check_gradients(lambda x, packed: x * state_in(packed), x, states)
    assert right.ok and "2 inputs" in right.message


def test_compare_covers_the_gradients_of_a_cells_states():
    cell = ready(gluon.rnn.LSTMCell(3))
    result = debug.compare(cell, randn(2, 4), [randn(2, 3), randn(2, 3, seed=1)])
    assert result.ok and "3 outputs and 7 gradients" in result.message


def test_a_sparse_gradient_is_compared():
    result = debug.compare(ready(nn.Embedding(10, 4, sparse_grad=True)), nd.array([1, 2]))
    assert result.ok and "2 gradients" in result.message


@pytest.mark.parametrize("rtol", ["a", -1, np.nan])
def test_a_bad_tolerance_is_refused(rtol):
    with pytest.raises(mx.MXNetError, match="`rtol` must be"):
        debug.compare(ready(nn.Dense(2)), randn(1, 2), rtol=rtol)


def leaky(name, slope, backward_slope, dtype=None):
    def forward(x):
        inside = x.astype(dtype or x.dtype)
        return nd.where(inside > 0, inside, slope * inside).astype(x.dtype)

    return custom(name, forward, lambda g, x, _: nd.where(x > 0, g, backward_slope * g))


@pytest.mark.parametrize("dtype", [None, "float32"])
@pytest.mark.parametrize("shape", [(33,), (16, 32), (8, 3, 32, 32)])
@pytest.mark.parametrize(("slope", "believed"), [(0.01, 0), (0.01, 0.02), (0, 0.01), (0.2, 0.1)])
def test_a_wrong_leak_is_caught_at_any_size(slope, believed, shape, dtype):
    assert not debug.check_gradients(leaky("wrong_leak", slope, believed, dtype), randn(*shape)).ok
    assert debug.check_gradients(leaky("right_leak", slope, slope, dtype), randn(*shape)).ok


def test_a_function_that_is_partly_in_float32_passes():
    def function(x):
        return (x.astype("float32") + 1000).astype(x.dtype) + x

    assert debug.check_gradients(function, randn(40, 50)).ok


def test_one_wrong_element_among_thousands_is_named():
    def backward(g, x, _):
        g = g.copy()
        g[17, 23] = 0
        return g

    result = debug.check_gradients(custom("one_wrong", lambda x: x, backward), randn(50, 60))
    assert "must read `out_grad`" not in result.message
    assert "at data[17, 23] = " in result.message
    assert "backward gives 0 as the slope of output[17, 23]" in result.message


@pytest.mark.parametrize("name", ["reads_in_grad", "ignores_out_grad", "wrong_factor"])
def test_the_numbers_in_the_message_can_be_checked_by_hand(name):
    x = randn(20, 30)
    message = debug.check_gradients(custom(name, nd.square, WRONG_SQUARES[name]), x).message
    row, column, value, factor, slope, low, high, step = re.search(
        r"data\[(\d+), (\d+)\] = (\S+), .* slope of (2 × )?output\[\1, \2\], .* give (\S+): "
        r"it goes from (\S+) to (\S+) between (\S+) below",
        message,
    ).groups()
    value, step, factor = float(value), float(step), 2 if factor else 1
    assert value == pytest.approx(x[int(row), int(column)].asscalar())
    assert float(slope) == pytest.approx(factor * 2 * value, 1e-3)
    assert float(low) == pytest.approx(factor * (value - step) ** 2)
    assert float(high) == pytest.approx(factor * (value + step) ** 2)


def test_a_mask_in_the_output_hides_no_wrong_gradient():
    mask = nd.array([0, -np.inf, 0], dtype="float64")
    masked = custom("masked_square", lambda x: x * x + mask, WRONG_SQUARES["wrong_factor"])
    assert not debug.check_gradients(masked, randn(3).astype("float64")).ok
