"""The values that recordings keep: one budget for all, and no copy of what has not changed."""

import base64
import gc

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import nbnet as mx
from nbnet import autograd, debug, gluon, nd
from nbnet.debug import _snapshots
from nbnet.gluon import nn
from tests.debug.models import chain, custom, forward_backward, randn, ready, recorded

MIB = 1 << 20


def spent():
    return sum(album.spent for album in _snapshots._albums)


@pytest.fixture
def small_budget(monkeypatch):
    monkeypatch.setattr(_snapshots, "_albums", type(_snapshots._albums)())
    monkeypatch.setattr(_snapshots, "SNAPSHOT_BYTES", 5 * MIB)
    return {"snapshot_bytes": 5 * MIB}


def test_all_recordings_share_one_budget_and_those_in_variables_keep_theirs(small_budget):
    x, history = nd.ones(MIB // 4), []
    named = recorded(lambda: x * 2 * 2, **small_budget)
    for factor in range(10):
        history.append(recorded(lambda factor=factor: x * factor + 1, **small_budget))
        assert spent() <= 5 * MIB
    assert named.steps[1].writes[0].asnumpy()[0] == 4
    assert history[-1].steps[1].writes[0].asnumpy()[0] == 10
    assert history[3].steps[1].writes[0].statistics.max == 4
    with pytest.raises(mx.MXNetError, match="room for other recordings.*`snapshot_bytes`"):
        history[3].steps[1].writes[0].asnumpy()


def test_a_check_of_gradients_does_not_lift_the_budget():
    result = debug.check_gradients(nd.exp, randn(3))
    assert result.run._recorder.album.budget == _snapshots.SNAPSHOT_BYTES


def large_model(hybridize):
    net = ready(chain(*(nn.Dense(512, use_bias=False) for _ in range(4))), hybridize)
    net(randn(1, 512))
    return net, gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 1e-4, "momentum": 0.9})


@pytest.mark.parametrize("hybridize", [False, True])
def test_what_has_not_changed_is_not_copied(hybridize):
    net, _ = large_model(hybridize)
    run = recorded(forward_backward, net, randn(1, 512))
    assert run._recorder.album.spent < MIB / 10
    assert_array_equal(run[net[2].weight].value.asnumpy(), net[2].weight.data().asnumpy())


@pytest.mark.parametrize("hybridize", [False, True])
def test_gradients_outlast_weights_when_the_budget_is_short(hybridize, small_budget):
    net, trainer = large_model(hybridize)

    def step():
        forward_backward(net, randn(1, 512))
        trainer.step(1)

    step()
    run = recorded(step, **small_budget)
    gradients = [layer.weight.grad().asnumpy() for layer in net]
    step()
    for layer, gradient in zip(net, gradients, strict=True):
        assert_array_equal(run[layer.weight].grad.asnumpy(), gradient)
    assert spent() <= 5 * MIB
    with pytest.raises(mx.MXNetError, match="`snapshot_bytes`"):
        [step.reads[1].asnumpy() for step in run.steps[:4]]


def by_backward(x):
    y = nd.ones(x.shape)
    autograd.mark_variables(y, x)
    with autograd.record():
        z = y * 7
    z.backward()


WRITES = {
    "assignment": lambda x: x.__setitem__(slice(None), 7),
    "element": lambda x: x.__setitem__(3, 7),
    "in place": lambda x: x.__iadd__(1),
    "small view": lambda x: x[:2].__imul__(7),
    "out": lambda x: nd.exp(x, out=x),
    "copy": lambda x: nd.zeros(x.shape).copyto(x),
    "from numpy": lambda x: x.__setitem__(slice(None), np.zeros(x.shape)),
    "random": lambda x: nd.random.normal(shape=x.shape, out=x),
    "python": lambda x: nd.Custom(x, op_type="snapshot_double", out=x),
    "backward": by_backward,
    "dlpack": lambda x: np.from_dlpack(x).fill(7),
}


@pytest.mark.parametrize("write", WRITES)
def test_a_later_write_does_not_reach_a_recording(write):
    custom("snapshot_double", lambda x: 2 * x, None)
    x = nd.ones(100_000) * 3
    run = recorded(x.sum)
    assert run._recorder.album.spent < 100
    WRITES[write](x)
    assert (x.asnumpy() != 3).any()
    assert (run.steps[0].reads[0].asnumpy() == 3).all()


@pytest.mark.parametrize("optimized", [False, True])
def test_a_step_that_overwrites_its_input_keeps_what_it_read(optimized):
    x = nd.ones(100_000)
    [step] = recorded(x.__iadd__, 1, optimized=optimized).steps
    assert (step.reads[0].asnumpy().mean(), step.writes[0].asnumpy().mean()) == (1, 2)


def test_an_array_that_another_library_can_write_to_is_copied_at_once():
    x = nd.ones(100_000) * 3
    shared = np.from_dlpack(x)
    run = recorded(x.sum)
    shared.fill(7)
    assert (run.steps[0].reads[0].asnumpy() == 3).all()


def test_a_freed_array_is_copied_before_its_memory_is_used_again():
    arrays = [nd.ones(100_000) * 3]
    run = recorded(arrays[0].sum)
    arrays.clear()
    gc.collect()
    for each in [nd.zeros(100_000) for _ in range(4)]:
        each.wait_to_read()
    assert (run.steps[0].reads[0].asnumpy() == 3).all()


def heat_map(run, view=None):
    write = next(w for step in run.steps for w in step.writes if w.req == "add")
    tensors = run._recorder.transcript.ledger.tensors
    wanted = [tensors.index(each._tensor) for each in (write.before, write)]
    share = run._answer({"ask": "slices", "tensors": wanted, "view": view})[1]
    values = np.frombuffer(base64.b64decode(share["float32"]), "<f4")
    return share, values.reshape(share["rows"], share["columns"])


def added(values):
    x = nd.zeros(values.shape)
    x.attach_grad("add")
    x.grad[:] = 100
    with autograd.record():
        y = x * nd.array(values)
    return recorded(y.backward)


def test_a_heat_map_has_the_whole_array_and_zooms_to_its_numbers():
    values = np.zeros((1000, 130))
    values[70, 129], values[71, 125], values[999, 0] = -5, 4, np.nan
    run = added(values)
    share, shown = heat_map(run)
    assert (shown.shape, share["strides"]) == ((63, 44), (16, 3))
    assert (shown[4, 41], shown[4, 43], np.isnan(shown[62, 0])) == (4, -5, True)
    zoomed = heat_map(run, {"index": [], "ranges": [[70, 72], [125, 999]]})[1]
    assert_array_equal(zoomed, values[70:72, 125:])


def test_a_heat_map_opens_at_a_slice_that_is_not_blank_and_can_show_all():
    values = np.zeros((3, 4, 2, 2))
    values[1, 2, 0, 0], values[2, 0, 1, 1] = 3, -4
    run = added(values)
    assert heat_map(run)[0]["index"] == [1, 2]
    assert_array_equal(heat_map(run, {"index": [None, None]})[1], [[3, 0], [0, -4]])


def test_the_first_share_of_a_tied_gradient_gives_way_to_the_layers_gradients():
    table = ready(nn.Embedding(1 << 13, 80))  # 2.5 MiB
    with debug.record(snapshot_bytes=3 * MIB) as run:
        with autograd.record():
            x = table(nd.zeros(1 << 9))
            y = (x + 1 + 1).sum() + table(nd.ones(1)).sum()
        y.backward()
    gradients = [w for step in run.steps for w in step.writes if w.is_gradient and w.req != "null"]
    layers = [each for each in gradients if each.shape == x.shape]
    assert len(layers) == 3 and all((each.asnumpy() == 1).all() for each in layers)


@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16", "float64", "int32", "int64"])
@pytest.mark.parametrize("offset", [0, 1000])
def test_the_statistics_of_a_large_array_have_five_digits(dtype, offset):
    values = np.random.default_rng(0).normal(offset, 8, 200_000)
    values[0] = 30_000
    [write] = recorded(nd.array(values).astype(dtype).copy).steps[-1].writes
    exact = write.asnumpy().astype("float64")
    wanted = exact.min(), exact.max(), exact.mean(), exact.std(), np.linalg.norm(exact), 0, 0
    assert write.statistics == pytest.approx(wanted, rel=1e-5, abs=1e-5)


def test_the_heat_map_of_a_table_is_made_in_bands_and_misses_no_row():
    values = np.zeros((6400, 640), "float32")
    values[np.arange(64) * 100 + 99, np.arange(64) * 10] = np.arange(64) - 20
    run = recorded(nd.array(values).copy)
    tensors = [len(run._recorder.transcript.ledger.tensors) - 1]
    [found] = run._answer({"ask": "slices", "tensors": tensors})
    cells = np.frombuffer(base64.b64decode(found["float32"]), "<f4").reshape(64, 64)
    assert_array_equal(cells, np.diag(np.arange(64) - 20))
