"""A gradient is that of what was computed, or backward says why it cannot be."""

import numpy as np
import pytest

import nbnet as mx
from nbnet import autograd, gluon, nd


def variable(*values):
    x = nd.array(values)
    x.attach_grad()
    return x


def gradient(function, *values, hybridized=False):
    block = gluon.nn.HybridLambda(function)
    block.hybridize(hybridized)
    x = variable(*values)
    with autograd.record():
        y = block(x)
    y.backward()
    return x.grad.asnumpy().tolist()


@pytest.mark.parametrize("hybridized", [False, True])
@pytest.mark.parametrize(
    ("source", "values", "expected"),
    [
        ("x.max()", (3, 3, 1), [0.5, 0.5, 0]),
        ("x.min()", (1, 1, 1, 1), [0.25] * 4),
        ("F.maximum(x[0], x[1])", (3, 3), [0.5, 0.5]),
        ("F.norm(x) ** 2", (0, 0), [0, 0]),
        ("F.norm(x)", (0, 0), [0, 0]),
        ("x**0 + x**1 + x**2", (0,), [1]),
        ("F.broadcast_hypot(x, x)", (0,), [0]),
        ("F.where(x > 0, F.sqrt(x), x)", (0, 4), [1, 0.25]),
        ("F.where(x > 0, F.log(x), x)", (0, 4), [1, 0.25]),
        ("F.cast(F.cast(x, 'int32'), 'float32') + x", (1.5,), [1]),
    ],
)
def test_edge_values(source, values, expected, hybridized):
    assert gradient(lambda F, x: eval(source), *values, hybridized=hybridized) == expected


def test_the_deviation_of_equal_values_has_no_slope():
    assert gradient(lambda F, x: mx.np.std(x.as_np_ndarray()), 1, 1, 1) == [0, 0, 0]


@pytest.mark.parametrize("hybridized", [False, True])
@pytest.mark.parametrize("change", ["x[:] = 0", "x[0] = 0", "x *= 2", "x.reshape(-1, 1)[1] = 0"])
def test_an_input_that_changed_before_backward_is_refused(change, hybridized):
    block = gluon.nn.HybridLambda(lambda F, x, w: x * w)
    block.hybridize(hybridized)
    x, w = nd.array([1, 2]), variable(3, 4)
    with autograd.record():
        y = block(x, w)
    exec(change, {"x": x})
    with pytest.raises(mx.MXNetError, match="changed in place"):
        y.backward()


def test_a_change_that_backward_does_not_read_is_harmless():
    rows, w = nd.array([[1, 2], [0, 0]]), variable(3, 4)
    with autograd.record():
        y = rows[0] * w + rows[1]
    rows[1] = 9
    y.backward()
    assert w.grad.asnumpy().tolist() == [1, 2]


def test_a_step_between_forward_and_backward_is_refused():
    net, x = gluon.nn.Dense(1, in_units=1), variable([1])
    net.initialize()
    with autograd.record():
        first, second = net(x), net(x)
    first.backward()
    gluon.Trainer(net.collect_params(), "sgd").step(1)
    with pytest.raises(mx.MXNetError, match=r"weight.*changed in place"):
        second.backward()


def test_what_a_function_saved_is_checked_too():
    class Square(autograd.Function):
        def forward(self, x):
            self.save_for_backward(x)
            return x * x

        def backward(self, g):
            return 2 * self.saved_tensors[0] * g

    x = variable(3)
    with autograd.record():
        y = Square()(x)
    x[:] = 0
    with pytest.raises(mx.MXNetError, match="Square.*changed in place"):
        y.backward()


def test_a_result_whose_graph_was_freed_must_be_detached():
    x = variable(3)
    with autograd.record():
        square = x * x
    square.backward()
    with autograd.record():
        cut, detached = 5 * square + x, 5 * square.detach() + x
    with pytest.raises(mx.MXNetError, match="detach.*retain_graph"):
        cut.backward()
    detached.backward()
    assert x.grad.item() == 1


def test_attach_grad_on_an_intermediate_keeps_the_chain():
    x = variable(3)
    with autograd.record():
        square = x * x
        square.attach_grad()
        y = 2 * square + x
    y.backward()
    assert (x.grad.item(), square.grad.item()) == (13, 2)


def test_a_head_that_changed_outside_record_is_refused():
    x = variable(3)
    with autograd.record():
        y = x + 1
    y /= 4
    with pytest.raises(mx.MXNetError, match="outside autograd.record"):
        y.backward()


def test_gradients_pass_through_lists_of_arrays_and_the_only_row():
    def through_row(F, x):
        row = nd.zeros((1, 2))
        row[0] = x * 3
        return row * 2

    assert gradient(lambda F, x: nd.array([x, x * 2]), 1, 1) == [3, 3]
    assert gradient(through_row, 1, 1) == [6, 6]


def test_instance_norm_of_a_saturated_image_is_zero():
    layer = gluon.nn.InstanceNorm()
    layer.initialize()
    assert np.abs(layer(nd.full((8, 4, 33, 33), 65535)).asnumpy()).max() < 1e-2


@pytest.mark.parametrize(
    "read",
    [
        lambda x: mx.np.linspace(x[0, 0], 5, 3),
        lambda x: mx.np.logspace(0, x[0, 0], 3),
        lambda x: mx.np.arange(x[0, 0], 5),
        lambda x: x.as_nd_ndarray().tostype("csr").data,
    ],
)
def test_reading_a_recorded_array_as_numbers_cuts_no_chain_in_silence(read):
    x = mx.np.ones((1, 1))
    x.attach_grad()
    with mx.autograd.record():
        with pytest.raises(mx.MXNetError, match="detach"):
            read(x)
        assert read(x.detach()).size
