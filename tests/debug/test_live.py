"""`start`: a run that is paused while it is going on."""

import gc
import json
import subprocess
import sys
import time

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import nbnet as mx
from nbnet import autograd, debug, gluon, nd
from nbnet._core.runtime.engine import engine
from nbnet.gluon import nn
from tests.debug.models import Net, chain, custom, forward_backward, randn, ready, recorded


@pytest.fixture(params=[False, True], ids=["imperative", "hybridized"])
def model(request):
    net, x = ready(Net(), request.param), randn(2, 3, 6, 6)
    net(x)
    trainer = gluon.Trainer(net.collect_params(), "adam")

    def train_step():
        loss = forward_backward(net, x)
        trainer.step(2)
        return loss

    return net, x, train_step


def test_it_pauses_at_the_breakpoint_with_the_values_of_that_moment(model):
    net, x, train_step = model
    expected = recorded(forward_backward, net, x)
    net.collect_params().zero_grad()
    weight = net.stem.weight.data().asnumpy()

    dbg = debug.start(train_step, break_after="block2.conv1:backward")
    assert (dbg.paused, dbg.reason) == (True, "block2.conv1:backward")
    assert (dbg.current.block, dbg.current.phase) == ("block2.conv1", "backward")
    assert dbg.steps[-1] is dbg.current
    assert_allclose(dbg["block1"].grad.asnumpy(), expected["block1"].grad.asnumpy(), 1e-4, 1e-5)
    assert_allclose(dbg["block1"].value.asnumpy(), expected["block1"].value.asnumpy(), 1e-4, 1e-5)
    assert net.block2.conv1.weight.grad().asnumpy().any()
    assert not net.block1.conv2.weight.grad().asnumpy().any()
    assert dbg.findings == []
    nd.waitall()

    assert dbg.step().current.block == "block1"
    assert not dbg.resume().paused
    assert dbg.result.asscalar() > 0
    assert (net.stem.weight.data().asnumpy() != weight).all()


def test_a_pending_value_names_its_step_and_never_hangs(model):
    net, x, _ = model
    kept = []
    dbg = debug.start(lambda: kept.append(forward_backward(net, x)), break_after="block1:forward")
    assert dbg.current.op == "tanh"
    with pytest.raises(mx.MXNetError, match=r"step 12, the forward of head, will write it"):
        dbg["head"].value.asnumpy()
    with pytest.raises(mx.MXNetError, match="Step 14 of a paused run will write it"):
        (kept[0] + 1).asnumpy()
    dbg.break_after("block2.add:backward").resume()
    with pytest.raises(mx.MXNetError, match="the backward of block2.conv1, will write it"):
        dbg["block1"].grad.asnumpy()
    dbg.resume()
    assert kept[0].asscalar() > 0


def test_back_replays_and_undoes_nothing(model):
    dbg = debug.start(model[2])
    assert dbg.current.number == 1
    assert dbg.goto(6).back(2).current.number == 4
    assert len(dbg.steps) == 6
    with pytest.raises(mx.MXNetError, match="pending"):
        dbg["block1"].value.asnumpy()
    assert dbg.step(3).current.number == len(dbg.steps) == 7
    dbg.stop()


def test_stop_leaves_the_weights_and_the_trainer_usable(model):
    net, _, train_step = model
    weight = net.head.weight.data().asnumpy()
    dbg = debug.start(train_step, break_after="head:backward").stop()
    assert not dbg.paused and dbg.error is None
    assert_array_equal(net.head.weight.data().asnumpy(), weight)
    train_step()
    assert np.isfinite(net.head.weight.data().asnumpy()).all()
    assert (net.head.weight.data().asnumpy() != weight).any()


def test_conditions_and_predicates_break():
    def function():
        x = nd.array([0, 1])
        x.attach_grad()
        with autograd.record():
            y = (x * 0).exp() + (x + 2).sqrt()
        y.backward()
        return x.log()

    for condition, op in [
        ("nonfinite", "log"),
        ("zero_gradient", None),
        ("add", "_mul_scalar"),
        (lambda step: step.writes[0].asnumpy().max() == 3, "_plus_scalar"),
    ]:
        dbg = debug.start(function, break_when=condition)
        assert (dbg.current.op if dbg.paused else None) == op
        dbg.stop()
    x = nd.zeros(2)
    x.attach_grad()
    dbg = debug.start(forward_backward, nd.sin, x, break_when="zero_gradient")
    assert (dbg.current.op, dbg.reason) == ("square", "zero_gradient")


def test_a_predicate_that_raises_leaves_it_paused():
    dbg = debug.start(lambda: nd.ones(2) * 2 * 3).break_when(lambda step: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        dbg.resume()
    assert dbg.paused
    assert dbg.clear_breaks().resume().result[0] == 6


def test_python_that_reads_values_and_custom_operators_are_stepped_through():
    cube = custom("live_cube", lambda x: x**3, lambda g, x, _: 3 * g * x * x)
    net = ready(
        chain(nn.Dense(3), nn.HybridLambda(lambda F, x: cube(x)), nn.Dense(3, "tanh")), True
    )
    x = randn(2, 3)

    def function():
        return [forward_backward(net, x).asscalar() for _ in range(2)]

    dbg, numbers = debug.start(function), []
    while dbg.paused:
        numbers.append(dbg.current.number)
        dbg.step()
    assert numbers == list(range(1, len(recorded(function).steps) + 1))
    assert_allclose(dbg.result, function(), 1e-5)


def test_an_error_is_raised_after_the_steps_before_it():
    dbg = debug.start(lambda: nd.ones(2).exp() + nd.ones(3))
    with pytest.raises(mx.ShapeError) as caught:
        dbg.resume()
    assert (dbg.error, dbg.paused, len(dbg.steps)) == (caught.value, False, 3)


def test_it_has_the_callers_scopes_and_random_numbers():
    def function():
        return autograd.is_training(), nd.random.uniform()

    mx.random.seed(1)
    with mx.cpu(1), autograd.train_mode():
        dbg = debug.start(function)
    training, drawn = dbg.resume().result
    mx.random.seed(1)
    assert (training, drawn.context) == (True, mx.cpu(1))
    assert drawn.asscalar() == nd.random.uniform().asscalar()


def test_held_steps_know_what_they_wait_for(model):
    dbg = debug.start(model[2], break_after="stem:forward")
    steps = dbg._document()["steps"]
    assert steps[0]["ended"] is not None and steps[1]["started"] is None
    assert steps[2]["waits"] == [[1, "reads its result", "block1.conv1 output"]]
    dbg.stop()


def test_bad_arguments_explain_themselves():
    for call, words in [
        (lambda: debug.start(nd.ones(2)), "function and then its arguments"),
        (lambda: debug.start(print, break_when="nan"), "nonfinite"),
        (lambda: debug.start(print, break_after=3), "is a name"),
        (lambda: debug.start(nd.ones, 2).step(0), "1 or more"),
        (lambda: debug.start(nd.ones, 2)["one"], "Did you mean `ones`"),
    ]:
        with pytest.raises(mx.MXNetError, match=words):
            call()


def test_a_forgotten_session_ends_its_thread():
    debug.start(lambda: nd.ones(2) * 2)
    gc.collect()
    deadline = time.monotonic() + 30
    while engine.gates and time.monotonic() < deadline:
        time.sleep(0.01)
    assert not engine.gates


@pytest.mark.parametrize("kind", ["ThreadedEngine", "NaiveEngine"])
def test_python_exits_cleanly_while_paused(kind, monkeypatch):
    monkeypatch.setenv("MXNET_ENGINE_TYPE", kind)
    script = (
        "import nbnet as mx; d = mx.debug.start(lambda: mx.nd.ones(2) * 2 + 1); print(d.step())"
    )
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, timeout=120
    )
    assert (done.returncode, done.stderr) == (0, "")
    assert "paused after step 2" in done.stdout


@pytest.mark.parametrize("hybridize", [False, True])
def test_a_document_that_is_kept_up_to_date_equals_one_written_afresh(hybridize):
    net, x = ready(Net(), hybridize), randn(2, 3, 8, 8)
    trainer = mx.gluon.Trainer(net.collect_params(), "sgd")
    net(x)

    def train():
        forward_backward(net, x)
        trainer.step(2)

    dbg, earlier = debug.start(train), {}
    while dbg.paused:
        kept_as = json.dumps(earlier)
        document = dbg.step()._document()
        assert json.dumps(earlier) == kept_as  # the widget sends what differs from it
        writer, dbg._last_writer, dbg._last_usage = dbg._last_writer, None, None
        assert json.dumps(document) == json.dumps(dbg._document())
        dbg._last_writer, earlier = writer, document
