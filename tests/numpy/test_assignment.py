"""Writing into an array while recording, and in a hybridized block."""

import numpy
import pytest

import nbnet as mx
from nbnet import autograd, debug, np
from nbnet.gluon import nn
from tests.support import values


def recurrence(np, x):
    h = np.zeros_like(x)
    for t in range(1, len(x)):
        h[t] = np.tanh(h[t - 1] * x[t] + x[t - 1])
    return h


def over_what_backward_reads(np, x):
    y = np.exp(x)
    z = y * y
    y[1:, ::2] = x[0, 0]
    return y + z


def through_a_view(np, x):
    y = x * 2
    y[1][1:] = x[0, :2] ** 2
    row = y[2]
    row *= x[3]
    return y + row


def updates(np, x):
    y = np.zeros_like(x)
    y[0] += x[1]
    y[:, 1] -= x[:, 2] ** 2
    y[[3, 0]] *= x[:2]
    y += x
    y[y < 0] = 0
    return y


def by_mask(np, x):
    y = x + 0
    y[x > 0] = x[x > 0] ** 2
    y[0] = [1, 2, 3]
    return y


def along_an_axis(np, x):
    y = x * 3
    np.put_along_axis(y, np.argsort(x, 1)[:, :2], x[:, 1:] ** 2, 1)
    return y


@pytest.mark.parametrize("hybridized", [False, True])
@pytest.mark.parametrize(
    "function",
    [recurrence, over_what_backward_reads, through_a_view, updates, by_mask, along_an_axis],
)
def test_it_has_numpys_values_and_their_gradient(function, hybridized, numpy_mode):
    net = nn.HybridLambda(lambda F, x: function(F.np, x))
    net.hybridize(hybridized)
    source = values(4, 3).astype("float64")
    x = np.array(source)
    x.attach_grad()
    with autograd.record():
        y = net(x)
    numpy.testing.assert_allclose(y.asnumpy(), function(numpy, source))
    numpy.testing.assert_allclose(net(x).asnumpy(), function(numpy, source))
    y.backward()
    way = values(3, 4).T
    change = function(numpy, source + 1e-6 * way) - function(numpy, source - 1e-6 * way)
    numpy.testing.assert_allclose((x.grad.asnumpy() * way).sum(), change.sum() / 2e-6, 1e-5)
    assert debug.check_gradients(net, x).ok


def test_views_follow_a_recorded_write():
    x, y = np.array([2, 3]), np.zeros((2, 2))
    x.attach_grad()
    row, flat = y[1], y.reshape_view(4)
    with autograd.record():
        y[:, 0] = x * x
        total = row.sum() + flat[0] * 10
    total.backward()
    assert (row.tolist(), flat.tolist(), x.grad.tolist()) == ([9, 0], [4, 0, 9, 0], [40, 6])
    row[1] = 5
    assert y.tolist() == [[4, 0], [9, 5]]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("x[0] = 1", "cannot be changed in place"),
        ("x[0][1] = 1", "cannot be changed in place"),
        ("y[5] = 1", "out of range"),
        ("y[0] = x", r"cannot assign shape \(2, 3\) to shape \(3,\)"),
        ("y[0] += x", "cannot assign"),
        ("whole[0] = x[0] / 2; whole.asnumpy()", "cannot hold the fraction"),
    ],
)
def test_a_refused_write_changes_nothing(source, message):
    x = np.ones((2, 3))
    x.attach_grad()
    with autograd.record(), pytest.raises(mx.MXNetError, match=message):
        exec(source, {"x": x, "y": (y := x * 2), "whole": np.zeros((2, 3), "int32")})
    assert (x.sum(), y.sum()) == (6, 12)


def test_a_hybridized_block_refuses_what_a_graph_cannot_follow(numpy_mode):
    def into_input(F, x):
        x[0] = 1
        return x

    def stale_view(F, x):
        y = x + 1
        row = y[0]
        y[0, 0] = 5
        return row

    for function, message in (
        (into_input, "cannot change an input"),
        (stale_view, "shares memory"),
    ):
        net = nn.HybridLambda(function)
        net.hybridize()
        with pytest.raises(mx.MXNetError, match=message):
            net(np.ones((2, 3)))
