"""The debugger sees `np` code as it sees classic code."""

import numpy
import pytest

import nbnet as mx
from nbnet import autograd, debug, np
from nbnet.gluon import nn
from tests.support import values


class Net(nn.HybridBlock):
    def __init__(self):
        super().__init__()
        self.dense = nn.Dense(4)

    def hybrid_forward(self, F, x):
        h = self.dense(x)
        return F.np.log(F.np.dot(h, h.T).mean() - x.max())


@pytest.fixture(params=[False, True], ids=["imperative", "hybridized"])
def net(request, numpy_mode):
    net = Net()
    net.initialize("ones")
    net.hybridize(request.param)
    return net


def test_a_recording_has_the_operators_that_ran(net):
    with debug.record() as run:
        with autograd.record():
            y = net(np.full((2, 3), 0.01))
        y.backward()
    forward = [step.op for step in run.steps if step.phase == "forward"]
    assert {"FullyConnected", "_np_dot", "_npi_mean", "_npi_log"} <= set(forward)
    step = run.first_nonfinite()
    assert (step.op, step.source[0]) == ("_npi_log", __file__)


def test_show_and_the_checks(net, tmp_path):
    debug.show(net, data=(2, 3)).save(tmp_path / "net.html")
    assert "dot" in (tmp_path / "net.html").read_text()
    x = np.array(abs(values(2, 3)) + 1)
    assert debug.compare(net, x).ok and debug.check_gradients(net, x).ok
    assert debug.check_gradients(lambda x: np.linalg.norm(x[:, ::-1] @ x.T), x).ok


def test_the_passes_expand_and_then_fuse(numpy_mode):
    net = nn.HybridLambda(lambda F, x: F.np.where(x > 0, F.np.exp(x) * 2, x).std(0))
    net.hybridize()
    passes = debug.show(net, data=(600, 600), passes=True).passes
    assert list(passes) == ["infer", "expand", "simplify", "layout", "fuse", "memory"]
    sizes = [len(passes[name]._document()["nodes"]) for name in ("infer", "expand", "fuse")]
    assert sizes[0] < sizes[1] > sizes[2]


def test_a_live_run_has_the_switch(net):
    live = debug.start(lambda: net(np.ones((2, 3))), break_after="dense")
    assert repr(live["dense"].value[0, 0]) == "array(3.)"
    live.stop()


@pytest.mark.parametrize("hybridized", [False, True])
def test_a_shape_error_says_where_the_sizes_came_from(numpy_mode, hybridized):
    net = nn.HybridSequential()
    net.add(nn.Dense(4), nn.HybridLambda(lambda F, x: x @ x))
    net.initialize()
    net.hybridize(hybridized)
    with pytest.raises(mx.ShapeError, match=r"4 comes from net\[0\]") as caught:
        net(np.ones((2, 3)))
    assert (caught.value.op, caught.value.block) == ("_npi_matmul", "1")
    assert caught.value.shapes == [(2, 4), (2, 4)]


def test_symbols_infer_shapes_and_types_apart(numpy_mode):
    x = mx.sym.var("x").as_np_ndarray()
    y = (x @ x.T > 0).sum(0)
    assert y.infer_shape(x=(2, 3))[1] == [(2,)]
    assert y.infer_type(x="float16")[1] == [np.int64]


@pytest.mark.parametrize(
    "call",
    [
        lambda np, x: np.triu(x),
        lambda np, x: np.cumprod(x, axis=1),
        lambda np, x: np.take_along_axis(x, np.argsort(x, axis=1), axis=1),
        lambda np, x: np.logaddexp(x, 2 * x),
        lambda np, x: np.cov(x),
        lambda np, x: np.nanmax(x, axis=0),
        lambda np, x: np.where(np.logical_and(x > 0, x < 1), x, x * x),
        lambda np, x: np.abs(np.fft.rfft(x)),
    ],
)
def test_a_function_has_numpys_value_and_a_gradient(call):
    source = values(3, 4).astype("float64")
    numpy.testing.assert_allclose(
        call(np, np.array(source)).asnumpy(), call(numpy, source), atol=1e-9
    )
    assert debug.check_gradients(lambda x: call(np, x), np.array(source)).ok
