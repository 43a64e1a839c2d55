"""What a recording says is what happened."""

import functools
import gc
import json
import weakref

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import nbnet as mx
from nbnet import autograd, debug, gluon, nd
from nbnet.gluon import nn
from tests.debug.models import Net, chain, custom, forward_backward, randn, ready, recorded

both_modes = pytest.mark.parametrize("hybridize", [False, True], ids=["imperative", "hybridized"])


def tanh_chain(hybridize, **options):
    layers = [nn.Dense(6, "tanh", use_bias=False, in_units=6) for _ in range(9)]
    return ready(chain(*layers), hybridize, **options)


@pytest.mark.parametrize(
    "options",
    [{"hybridize": False}, {"hybridize": True}, {"hybridize": True, "mirror": True}],
    ids=["imperative", "hybridized", "mirrored"],
)
def test_every_value_and_gradient_equals_numpys_even_where_its_buffer_was_reused(options):
    net, x = tanh_chain(**options), randn(5, 6)
    run = recorded(forward_backward, net, x)

    weights = [layer.weight.data().asnumpy().astype(float) for layer in net]
    inputs, expected = [x.asnumpy()], {}
    for i, weight in enumerate(weights):
        expected[f"net[{i}] output", False] = inputs[-1] @ weight.T
        inputs.append(np.tanh(inputs[-1] @ weight.T))
        expected[f"net[{i}].tanh output", False] = inputs[-1]
    gradient = 2 * inputs[-1]
    for i, weight in reversed(list(enumerate(weights))):
        expected[f"net[{i}].tanh output", True] = gradient
        expected[f"net[{i}] output", True] = gradient = gradient * (1 - inputs[i + 1] ** 2)
        expected[f"net[{i}].weight", True] = gradient.T @ inputs[i]
        gradient = gradient @ weight

    accesses = [each for step in run.steps for each in (*step.reads, *step.writes)]
    accesses = [each for each in accesses if (each.name, each.is_gradient) in expected]
    assert {(each.name, each.is_gradient) for each in accesses} == set(expected)
    for each in accesses:
        assert_allclose(each.asnumpy(), expected[each.name, each.is_gradient], 1e-3, 1e-5)
    if options["hybridize"]:
        assert len({each.buffer for each in accesses}) < len(expected)


@both_modes
def test_no_step_starts_before_those_it_waited_for_or_read_from_have_ended(hybridize):
    net, x = ready(Net(), hybridize), randn(16, 3, 24, 24)
    run = recorded(forward_backward, net, x)
    assert any(step.waited_for for step in run.steps)
    last_writer = {}
    for step in run.steps:
        assert 0 < step.started <= step.ended
        earlier = [last_writer[read.buffer] for read in step.reads if read.buffer in last_writer]
        for other in (*step.waited_for, *earlier):
            assert other.number < step.number
            assert other.ended <= step.started
        last_writer.update({write.buffer: step for write in step.writes if write.req != "inplace"})


@both_modes
def test_recording_changes_no_result_state_or_random_number(hybridize):
    def train():
        net = ready(chain(nn.Dense(8), nn.BatchNorm(), nn.Dropout(0.5), nn.Dense(2)), hybridize)
        trainer = gluon.Trainer(net.collect_params(), "adam")
        for _ in range(2):
            forward_backward(net, randn(4, 5))
            trainer.step(4)
        results.append([p.data() for p in net.collect_params().values()] + [nd.random.uniform()])

    results = []
    train()
    recorded(train)
    for plain, watched in zip(*results, strict=True):
        # Adam magnifies the rounding in a gradient that should be zero, up to its step size.
        assert_allclose(plain.asnumpy(), watched.asnumpy(), 1e-4, 3e-3)


@both_modes
def test_a_step_has_its_phase_operator_block_and_source_line(hybridize):
    net = ready(Net(), hybridize)
    trainer = gluon.Trainer(net.collect_params(), "sgd")
    run = recorded(lambda: (forward_backward(net, randn(2, 3, 6, 6)), trainer.step(1)))
    assert [step.number for step in run.steps] == list(range(1, len(run.steps) + 1))
    forward, backward = (step for step in run.steps if step.block == "block2.conv1")
    assert (forward.phase, backward.phase, run.steps[-1].phase) == ("forward", "backward", "update")
    assert forward.op == backward.op == "Convolution"
    assert forward.source == backward.source
    assert "self.conv1(x)" in forward.source.text
    assert [(read.name, read.shape) for read in forward.reads][1:] == [
        ("block2.conv1.weight", (4, 4, 3, 3)),
        ("block2.conv1.bias", (4,)),
    ]


@both_modes
def test_a_second_share_is_added_and_before_plus_the_share_is_after(hybridize):
    class Fork(nn.HybridBlock):
        def hybrid_forward(self, F, x):
            return F.sin(x) * 3 + F.exp(x)

    x = randn(7)
    x.attach_grad()
    with debug.record() as run:
        with autograd.record():
            y = ready(Fork(), hybridize)(x)
        y.backward()
    first, second = (w for step in run.steps for w in step.writes if w.name == "x")
    assert (first.req, second.req) == ("write", "add")
    assert_allclose(second.before.asnumpy(), np.exp(x.asnumpy()), 1e-5)
    assert_allclose(second.asnumpy() - second.before.asnumpy(), 3 * np.cos(x.asnumpy()), 1e-4)
    assert_array_equal(second.asnumpy(), x.grad.asnumpy())
    assert f"at step {first._tensor.writer.number}" in second.reason


def test_each_request_has_its_reason():
    net = ready(chain(nn.Dense(3, "relu"), nn.Dense(2)), True)
    net[1].weight.grad_req = "add"
    forward_backward(net, randn(2, 4))
    run = recorded(forward_backward, net, randn(2, 4))
    writes = {(w.name, w.is_gradient): w for step in run.steps for w in step.writes}
    for key, req, words in [
        (("net[0] output", False), "write", "a new value"),
        (("net[0].relu output", False), "inplace", "Nothing reads net[0] output"),
        (("net[1].weight", True), "add", "grad_req='add'"),
        (("net[0].weight", True), "write", "old gradient is overwritten"),
        (("x", True), "null", "No gradient was requested for x"),
    ]:
        assert (writes[key].req, words in writes[key].reason) == (req, True), writes[key].reason
    with pytest.raises(mx.MXNetError, match="null"):
        writes["x", True].asnumpy()


def test_recomputed_steps_are_marked_and_lower_the_peak():
    plain = recorded(forward_backward, tanh_chain(True), randn(64, 6))
    mirrored = recorded(forward_backward, tanh_chain(True, mirror=True), randn(64, 6))
    again = [step for step in mirrored.steps if step.recomputed]
    assert again and not any(step.recomputed for step in plain.steps)
    assert {(step.phase, step.op) for step in again} == {
        ("backward", "FullyConnected"),
        ("backward", "Activation"),
    }
    assert mirrored.peak_bytes < plain.peak_bytes


def test_steps_name_their_subgraph():
    mx.subgraph.register("debugger-dense", ops=["FullyConnected"])
    net = ready(chain(nn.Dense(3, "relu"), nn.Dense(2)), True, backend="debugger-dense")
    run = recorded(forward_backward, net, randn(2, 4))
    inside = [(step.phase, step.subgraph) for step in run.steps if step.op == "FullyConnected"]
    names = [f"debugger-dense_subgraph{number}" for number in (0, 1, 1, 0)]
    assert inside == list(zip(["forward"] * 2 + ["backward"] * 2, names, strict=True))
    assert all(step.subgraph is None for step in run.steps if step.op != "FullyConnected")


def test_a_custom_operator_is_one_step_each_way_on_the_callers_thread():
    cube = custom("debug_cube", lambda x: x**3, lambda g, x, _: 3 * g * x * x)
    x = randn(3)
    x.attach_grad()
    run = recorded(forward_backward, cube, x)
    forward, backward = (step for step in run.steps if step.op == "Custom")
    assert forward.worker is backward.worker is None
    assert_allclose(backward.writes[0].asnumpy(), 6 * x.asnumpy() ** 5, 1e-5)


def test_an_executor_is_recorded_under_its_own_names():
    out = mx.sym.BatchNorm(mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=2, name="fc"))
    executor = out.simple_bind(mx.cpu(), data=(3, 4))
    executor.arg_dict["fc_bias"][:] = 10
    run = recorded(lambda: (executor.forward(is_train=True), executor.backward()))
    assert [(step.phase, step.name) for step in run.steps][::3] == [
        ("forward", "fc"),
        ("backward", "fc"),
    ]
    [mean] = [write for write in run.steps[1].writes if write.name.endswith("moving_mean")]
    assert mean.req == "inplace"
    assert_allclose(mean.asnumpy(), [1, 1], 1e-5)


def test_optimized_shows_what_an_unwatched_run_does():
    net, x = ready(Net(), True), randn(2, 3, 6, 6)
    forward_backward(net, x)
    whole = recorded(forward_backward, net, x, optimized=True)
    assert len(whole.steps) < len(recorded(forward_backward, net, x).steps) / 2
    written = {w.name: w for step in whole.steps for w in step.writes if w.is_gradient}
    assert_array_equal(written["head.weight"].asnumpy(), net.head.weight.grad().asnumpy())
    assert "net head" in [write.name for write in whole.steps[0].writes]


def test_a_run_that_raises_is_usable_up_to_the_failure(tmp_path):
    net = ready(Net(strides=2))
    with pytest.raises(mx.ShapeError) as caught, debug.record() as run:
        net(randn(2, 3, 6, 6))
    assert run.error is caught.value
    assert run.steps[-1].block == "block2.conv2"
    assert run.steps[-1].writes[0].asnumpy().shape == (2, 4, 3, 3)
    run.save(tmp_path / "run.html")


def test_an_error_in_a_custom_backward_is_on_its_step():
    broken = custom("debug_broken", lambda x: x, lambda *_: 1 / 0)
    x = randn(3)
    x.attach_grad()
    with pytest.raises(mx.MXNetError), debug.record() as run:
        forward_backward(broken, x)
    assert (run.steps[-1].phase, run.steps[-1].op) == ("backward", "Custom")
    assert "ZeroDivisionError" in str(run.steps[-1].error)


def test_peak_bytes_counts_what_is_needed_at_once():
    x = nd.ones(1000)
    assert recorded(lambda: (x + 1).exp().sin().cos()).peak_bytes == 8000


def test_snapshots_keep_to_their_budget_and_say_so():
    x = nd.arange(1000)
    run = recorded(lambda: ((x + 1) + 1) + 1, snapshot_bytes=9000)
    assert run.steps[0].writes[0].asnumpy()[-1] == 1000
    assert run.steps[2].writes[0].statistics.max == 1002
    with pytest.raises(mx.MXNetError, match="dropped.*budget"):
        run.steps[2].writes[0].asnumpy()
    assert "budget" in run._document()["notes"][0]


def test_recording_stops_at_max_steps_and_the_code_runs_on():
    x = nd.zeros(2)
    with debug.record(max_steps=5) as run:
        for _ in range(50):
            x = x + 1
    assert (len(run.steps), x[0].asscalar()) == (5, 50)
    assert "45 later steps" in run._document()["notes"][0]


@pytest.mark.parametrize("hybridize", [False, True])
def test_snapshots_go_with_the_last_thing_that_can_read_them(hybridize):
    net, x = ready(Net(), hybridize), randn(2, 3, 8, 8)
    gc.disable()
    try:
        steps = recorded(forward_backward, net, x).steps
        accesses = (each for step in steps for each in (*step.reads, *step.writes))
        snapshots = [weakref.ref(each._tensor) for each in accesses]
        write = next(each for step in steps for each in step.writes if each.req == "add")
        del steps
        assert write.asnumpy().shape == write.before.asnumpy().shape == (2, 4, 8, 8)
        assert "wrote its share at step" in write.reason
        del write
        assert not any(each() for each in snapshots)
    finally:
        gc.enable()


def test_a_run_keeps_no_array_alive():
    with debug.record() as run:
        y = nd.ones(5000) * 2
    storage = weakref.ref(y._array.storage)
    del y
    gc.collect()
    assert storage() is None
    assert run.steps[1].writes[0].asnumpy().sum() == 10000


@pytest.mark.parametrize("values", [[1e30, -1e30, 5], [1e-30, 3e-30], [1e6, 1e6 + 1], [0, 0]])
def test_statistics_equal_numpys_at_any_scale(values):
    x = nd.array(values)
    found, exact = recorded(x.copy).steps[0].writes[0].statistics, x.asnumpy().astype(float)
    expected = exact.min(), exact.max(), exact.mean(), exact.std(), np.linalg.norm(exact)
    assert_allclose(found[:5], expected, 1e-6, np.abs(exact).max() * 1e-12)


def test_the_perfetto_trace_has_each_step_on_its_workers_lane(tmp_path):
    run = recorded(forward_backward, ready(Net()), randn(2, 3, 6, 6))
    run.save(tmp_path / "trace.json")
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    bars = [event for event in events if "step" in event["args"]]
    assert [(bar["cat"], bar["tid"] - 1) for bar in bars] == [
        (s.phase, s.worker) for s in run.steps
    ]
    assert_allclose([bar["dur"] for bar in bars], [(s.ended - s.started) * 1e6 for s in run.steps])


def test_bad_arguments_explain_themselves(tmp_path):
    run = recorded(lambda: nd.ones(2))
    for call, words in [
        (lambda: run.save(tmp_path / "run.png"), ".html, .svg or .json"),
        (lambda: run.save(tmp_path / "run.svg", values=True), "Only an .html"),
        (lambda: run.goto(2), "from 1 to 1"),
        (lambda: recorded(print, max_steps=0), "max_steps"),
    ]:
        with pytest.raises(mx.MXNetError, match=words):
            call()
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("hybridize", [False, True])
def test_a_parameter_has_its_own_path_whatever_reads_it_and_however_often(hybridize):
    net = nn.HybridSequential()
    net.lstm, net.head = mx.gluon.rnn.LSTM(3), nn.Dense(2)
    ready(net, hybridize)
    run = recorded(lambda: [forward_backward(net, randn(4, 2, 5)) for _ in range(2)])
    for path in ("lstm.l0_i2h_weight", "lstm.l0_h2h_weight", "lstm.l0_h2h_bias", "head.bias"):
        parameter = functools.reduce(getattr, path.split("."), net)
        assert (run[path].grad == parameter.grad()).asnumpy().all(), path


def test_record_says_that_it_takes_no_function():
    with pytest.raises(mx.MXNetError, match="with debug.record"):
        debug.record(forward_backward)


def test_a_run_goes_only_to_its_own_steps():
    first, second = (recorded(lambda: randn(2).exp().sin()) for _ in range(2))
    with pytest.raises(mx.MXNetError, match="not of this run"):
        first.goto(second.steps[1])
    with pytest.raises(mx.MXNetError, match="has no steps"):
        recorded(lambda: None).step()


@pytest.mark.parametrize("hybridize", [False, True])
@pytest.mark.parametrize("is_nested", [False, True])
def test_the_zero_states_of_a_recurrent_layer_are_made_inside_it(hybridize, is_nested):
    lstm = mx.gluon.rnn.LSTM(4)
    net, x = ready(chain(lstm) if is_nested else lstm, hybridize), randn(2, 3, 5)
    net(x)
    run = recorded(net, x)
    assert [step.writes[0].shape for step in run.steps[:2]] == [(1, 3, 4)] * 2
    [frame] = [each for each in run._document()["outline"] if isinstance(each, dict)]
    assert len(frame["children"]) == len(run.steps)


def test_the_clock_stands_only_while_values_are_copied_and_nothing_runs():
    run = recorded(lambda: randn(2).exp().sin())
    recorder, (first, second) = run._recorder, run.steps
    first.started, first.ended, second.started, second.ended = 1, 2, 4, 6
    recorder.copying[:] = [(2, 3), (3.5, 5), (6, 8), (7, 9)]
    clock = debug._timeline.Clock(recorder)
    seconds = [clock.milliseconds(moment) / 1000 for moment in (1, 2, 2.5, 3, 4, 6, 9, 10)]
    assert seconds == [1, 2, 2, 2, 2.5, 4.5, 4.5, 5.5]


@both_modes
def test_a_run_takes_a_block_a_parameter_and_the_names_in_its_files(hybridize):
    net = nn.HybridSequential()
    net.layers = chain(nn.Dense(2, "tanh"), nn.Dense(1))
    x = randn(2, 3)
    run = recorded(forward_backward, ready(net, hybridize), x)
    weight = net.layers[1].weight
    for name in weight, "layers.1.weight", "layers[1].weight", weight.name, f"arg:{weight.name}":
        assert_array_equal(run[name].grad.asnumpy(), weight.grad().asnumpy())
    for block in net, net.layers, net.layers[0]:
        assert_allclose(run[block].value.asnumpy(), block(x).asnumpy(), 1e-5)
    for wrong, words in (nn.Dense(2), "in this Dense"), (0, "`steps`"):
        with pytest.raises(mx.MXNetError, match=words):
            run[wrong]


@pytest.mark.parametrize("optimizer", ["sgd", "lamb"])
def test_an_update_has_the_users_line(optimizer):
    net = ready(nn.Dense(2))
    trainer = gluon.Trainer(net.collect_params(), optimizer)
    run = recorded(lambda: (forward_backward(net, randn(2, 3)), trainer.step(2)))
    assert {step.source.file for step in run.steps if step.phase == "update"} == {__file__}


@pytest.mark.parametrize("name", ["run.html", "run.json", "run.svg"])
def test_a_save_that_fails_leaves_the_earlier_file(name, tmp_path):
    resource = pytest.importorskip("resource")
    run, limits = recorded(nd.exp, nd.ones(2)), resource.getrlimit(resource.RLIMIT_FSIZE)
    (tmp_path / name).write_text("earlier")
    with pytest.raises(OSError):
        try:
            resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
            run.save(tmp_path / name)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (tmp_path / name).read_text() == "earlier"
