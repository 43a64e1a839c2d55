"""Monitor and operator hooks, which run a graph one operator at a time."""

import pytest
from numpy.testing import assert_allclose

import nbnet as mx
from nbnet import sym
from nbnet.gluon import rnn
from tests.debug.models import chain, randn, ready


def test_a_monitor_watches_a_graph_whose_states_have_no_batch_size():
    output, _ = rnn.LSTMCell(4).unroll(2, sym.var("data"), merge_outputs=True)
    executor = output.simple_bind(mx.cpu(), data=(3, 2, 5))
    monitor = mx.mon.Monitor(1, lambda x: len(x), ".*begin_state")
    monitor.install(executor)
    monitor.tic()
    executor.forward()
    assert [text for _, _, text in monitor.toc()] == ["3\t"] * 2


def test_a_hook_watches_a_recurrent_layer():
    net, x, seen = ready(chain(rnn.LSTM(4)), True), randn(2, 3, 5), []
    expected = net(x).asnumpy()
    net.register_op_hook(lambda name, op, array: seen.append(array.shape))
    assert_allclose(net(x).asnumpy(), expected, atol=1e-6)
    assert seen[:2] == [(1, 3, 4)] * 2


@pytest.mark.parametrize("arguments", [(0,), ("1",), (1, "norm")])
def test_a_monitor_refuses_bad_arguments_at_once(arguments):
    with pytest.raises(mx.MXNetError, match="`interval`|`stat_func`"):
        mx.mon.Monitor(*arguments)
