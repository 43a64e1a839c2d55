"""Loops and branches: the same on arrays, hybridized, and after a trip through files."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose

import nbnet as mx
from nbnet import autograd, debug, gluon, nd, sym
from nbnet._core.ir.errors import FormatError


class Recurrent(gluon.HybridBlock):
    def __init__(self):
        super().__init__()
        self.cell, self.norm = gluon.rnn.GRUCell(2), gluon.nn.BatchNorm()

    def hybrid_forward(self, F, data, state):
        def step(row, states):
            output, states = self.cell(row, states)
            return self.norm(output), states

        outputs, [last] = F.contrib.foreach(step, data, [state])
        return F.broadcast_add(outputs, last.expand_dims(0))


class Doubling(gluon.HybridBlock):
    def hybrid_forward(self, F, data, state):
        def step(x):
            grown = F.contrib.cond(x.sum() > 12, lambda: x * 3, lambda: x * 2)
            return F.broadcast_mul(grown, data.mean()), grown

        steps, last = F.contrib.while_loop(lambda x: x.sum() < 40, step, state.abs() + 1, 6)
        return F.broadcast_add(steps, last.expand_dims(0))


def inputs():
    rng = np.random.default_rng(0)
    return nd.array(rng.normal(size=(3, 4, 5))), nd.array(rng.uniform(0, 0.2, (4, 2)))


def trained(net):
    arrays = inputs()
    for each in arrays:
        each.attach_grad()
    with autograd.record():
        y = net(*arrays)
        y.sin().backward()
    weights = [p.grad() for p in net.collect_params().values() if p.grad_req != "null"]
    return [each.asnumpy() for each in (y, *(x.grad for x in arrays), *weights)]


@pytest.mark.parametrize("kind", [Recurrent, Doubling])
def test_hybridizing_and_exporting_change_nothing(kind, tmp_path):
    net = kind()
    net.initialize(mx.init.Normal(1))
    imperative = trained(net)
    net.hybridize()
    for found, wanted in zip(trained(net), imperative, strict=True):
        assert_allclose(found, wanted, rtol=1e-3, atol=1e-3)
    net.export(tmp_path / "net")
    weights = tmp_path / "net-0000.params" if kind is Recurrent else None
    loaded = gluon.SymbolBlock.imports(tmp_path / "net-symbol.json", ["data0", "data1"], weights)
    assert_allclose(loaded(*inputs()), net(*inputs()), rtol=1e-6)


def test_deferred_parameters_and_states_inside_a_loop():
    net = Recurrent()
    net.initialize()
    net.hybridize()
    trained(net)
    assert net.cell.i2h_weight.shape == (6, 5)
    assert_allclose(net.norm.running_var.data(), 0.9**3, atol=0.02)


@pytest.mark.parametrize("kind", [Recurrent, Doubling])
@pytest.mark.parametrize("hybridized", [False, True])
def test_the_debugger_sees_inside(kind, hybridized):
    net = kind()
    net.initialize()
    net.hybridize(hybridized)
    debug.show(net, *inputs())
    with debug.record() as run:
        trained(net)
    assert {"forward", "backward"} <= {step.phase for step in run.steps if step.op == "stack"}


def test_second_derivatives_pass_through_a_loop():
    power = nd.CachedOp(
        sym.contrib.foreach(lambda _, s: ([], s * sym.var("x")), sym.ones(3), sym.ones(1))[1]
    )
    x = nd.array([2])
    x.attach_grad()
    with autograd.record():
        autograd.grad(power(x), x, create_graph=True)[0].backward()
    assert x.grad.item() == 12


def test_rows_after_the_last_step_are_zeros():
    def loop(F, start):
        return F.contrib.while_loop(lambda i: i < 3, lambda i: (i * 10, i + 1), start, 3)

    assert loop(nd, nd.array([1]))[0].asnumpy().tolist() == [[10], [20], [0]]
    assert loop(nd, nd.array([5]))[0] == []
    outputs, last = sym.Group(loop(sym, sym.var("i"))).eval(i=nd.array([5]))
    assert (outputs.asnumpy().tolist(), last.item()) == ([[0], [0], [0]], 5)


def test_only_the_chosen_branch_runs():
    failing = lambda: sym.take(sym.var("a"), sym.var("a") + 9, mode="raise")  # noqa: E731
    choice = sym.contrib.cond(sym.var("a") > 0, lambda: sym.var("b") * 2, failing)
    assert choice.eval(a=nd.array([1]), b=nd.array([4]))[0].item() == 8


def test_json_has_the_attributes_that_mxnet_reads():
    w = sym.var("w") * 2
    _, last = sym.contrib.foreach(lambda x, s: (x, w * s + x), sym.var("a"), sym.var("s"))
    node = json.loads(last.tojson())["nodes"][-1]
    assert node["attrs"] == {
        "in_data_locs": "[0]",
        "in_state_locs": "[2]",
        "remain_locs": "[1]",
        "num_args": "4",
        "num_out_data": "1",
        "num_outputs": "2",
    }
    with pytest.raises(FormatError, match="each input of its body"):
        sym.load_json(last.tojson().replace('"[2]"', '"[7]"'))


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda F, x: F.contrib.foreach(lambda r, s: r, x, x), "must give a pair"),
        (lambda F, x: F.contrib.foreach(lambda r, s: (r, s), [x, 3], x), "not 3"),
        (lambda F, x: F.contrib.while_loop(F.sum, lambda v: (v, v), x), "max_iterations"),
        (lambda F, x: F.contrib.while_loop(F.sum, lambda v: (v, [v, v]), x, 2), "gave 2"),
    ],
)
def test_mistakes_are_explained(mistake, message):
    for F, x in ((nd, nd.ones(2)), (sym, sym.var("x"))):
        with pytest.raises(ValueError, match=message):
            mistake(F, x)


def test_shapes_that_do_not_fit_a_loop():
    _, last = sym.contrib.foreach(lambda x, s: (x, s.tile(2)), sym.var("a"), sym.var("s"))
    with pytest.raises(mx.ShapeError, match="keeps its shape"):
        last.infer_shape(a=(2, 2), s=(2,))
    with pytest.raises(mx.ShapeError, match="same number of rows"):
        nd.contrib.foreach(lambda x, s: (x, s), [nd.ones(2), nd.ones(3)], [])
    with pytest.raises(mx.ShapeError, match="one number"):
        nd.contrib.cond(nd.ones(2), list, list)
