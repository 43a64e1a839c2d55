"""`mx.viz` and `mx.profiler`."""

import json

import pytest

import nbnet as mx
from nbnet import debug, nd, profiler, sym
from nbnet._core.runtime.events import COMMUNICATION, FIRST_STREAM
from nbnet.profiler._log import log
from tests.debug.models import Net, forward_backward, randn, ready

SHAPE = {"data": (2, 3, 8, 8)}


@pytest.fixture
def graph():
    x = sym.Convolution(sym.var("data"), kernel=(3, 3), num_filter=4, name="c")
    x = sym.Activation(sym.BatchNorm(x, name="bn"), act_type="relu", name="r")
    return sym.SoftmaxOutput(sym.FullyConnected(x, num_hidden=3, name="fc"), name="softmax")


def test_print_summary_counts_each_parameter(graph, capsys):
    mx.viz.print_summary(graph, SHAPE)
    rows = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert ["c(Convolution)", "4x6x6", "112", "data"] in rows
    assert ["bn(BatchNorm)", "4x6x6", "8", "c"] in rows
    assert ["fc(FullyConnected)", "3", str(144 * 3 + 3), "r"] in rows
    assert rows[-1] == ["Total", "params:", "555"]


def test_plot_network_has_shapes_types_and_weights_on_request(graph):
    plain = mx.viz.plot_network(graph, shape=SHAPE, node_attrs={"fontsize": 30}).source
    assert "4×6×6" in plain and "fontsize=30" in plain and "c_weight" not in plain
    full = mx.viz.plot_network(graph, shape=SHAPE, dtype={"data": "float16"}, hide_weights=False)
    assert "c_weight" in full.source and r"4×3×3×3\nfloat16" in full.source


def test_plot_network_renders_without_the_program_dot(graph, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "")
    monkeypatch.chdir(tmp_path)
    drawing = mx.viz.plot_network(graph, "model", "svg")
    assert drawing.render(cleanup=True) == "model.gv.svg"
    assert [each.name for each in tmp_path.iterdir()] == ["model.gv.svg"]
    assert "FullyConnected" in drawing._repr_mimebundle_()["image/svg+xml"]

    monkeypatch.setattr("importlib.util.find_spec", lambda name: None)
    assert 'class="nbg"' in drawing._repr_mimebundle_()["image/svg+xml"]
    with pytest.raises(mx.MXNetError, match="pip install pygraphviz"):
        drawing.render()


def test_viz_explains_bad_arguments(graph):
    with pytest.raises(mx.MXNetError, match="debug.show"):
        mx.viz.plot_network(Net())
    with pytest.raises(mx.MXNetError, match="give a shape for `data`"):
        mx.viz.print_summary(graph, {"softmax_label": (2,)})


@pytest.fixture
def trace(tmp_path):
    profiler.set_config(filename=tmp_path / "profile.json")
    yield tmp_path / "profile.json"
    profiler.set_config(filename=tmp_path / "rest.json")
    profiler.dump()
    profiler.dumps(reset=True)
    profiler.set_config()


def totals(category="operator", kind="Time"):
    return json.loads(profiler.dumps(format="json"))[kind].get(category, {})


@pytest.mark.parametrize("hybridize", [False, True])
def test_the_profiler_times_each_operator(trace, hybridize):
    net, x = ready(Net(), hybridize), randn(2, 3, 8, 8)
    profiler.set_state("run")
    forward_backward(net, x)
    profiler.set_state("stop")
    forward_backward(net, x)
    found = totals()
    assert found["Convolution"]["Count"] == found["_backward_Convolution"]["Count"] == 5
    order = [each["Total"] for each in found.values()]
    assert order == sorted(order, reverse=True)
    assert "_backward_BatchNorm" in profiler.dumps()
    profiler.dump()
    bars = [e for e in json.loads(trace.read_text())["traceEvents"] if e["name"] == "Convolution"]
    assert sum(bar["dur"] for bar in bars) / 1000 == pytest.approx(found["Convolution"]["Total"])
    assert "block2.conv1" in [bar["args"]["block"] for bar in bars]


def test_pause_reset_and_the_settings_leave_things_out(trace):
    profiler.set_state("run")
    x = nd.ones(2)
    profiler.pause()
    x.exp()
    profiler.resume()
    x.sin()
    assert "sin" in totals() and "exp" not in totals()
    assert totals("Device Storage", "Memory")
    profiler.dumps(reset=True)
    profiler.set_config(
        filename=trace, profile_imperative=False, profile_memory=False, continuous_dump=True
    )
    sym.var("x").cos().eval(x=x.sin())
    profiler.set_state("stop")
    assert list(totals()) == ["cos"] and not totals("Device Storage", "Memory")
    assert "cos" in trace.read_text()


def test_the_users_own_marks(trace):
    domain = profiler.Domain("mine")
    profiler.set_state("run")
    for each in domain.new_task("task"), domain.new_frame("frame"), profiler.Event("event"):
        each.start()
        each.stop()
    counter = domain.new_counter("counter", 3)
    counter += 2
    counter.decrement()
    domain.new_marker("marker").mark()
    assert set(totals("mine")) == {"task", "frame"}
    profiler.dump()
    events = json.loads(trace.read_text())["traceEvents"]
    assert [each["args"]["counter"] for each in events if each["ph"] == "C"] == [3, 5, 4]
    assert [each["name"] for each in events if each["ph"] == "i"] == ["marker"]


def test_the_profiler_explains_bad_arguments(trace):
    with pytest.raises(mx.MXNetError, match="Did you mean `profile_all`"):
        profiler.set_config(profile_al=True)
    with pytest.raises(mx.MXNetError, match="'run' or 'stop'"):
        profiler.set_state("start")
    with pytest.raises(mx.MXNetError, match="inside debug.record"), debug.record():
        profiler.set_state("run")


def test_the_trace_names_the_lanes_of_gpus_and_the_network(trace):
    profiler.set_state("run")
    for worker in 0, COMMUNICATION, FIRST_STREAM - 1:
        log.span("operator", f"on {worker}", 0, 1, worker)
    profiler.dump()
    events = json.loads(trace.read_text())["traceEvents"]
    lanes = {each["tid"]: each["args"]["name"] for each in events if each["ph"] == "M"}
    found = [lanes[each["tid"]] for each in events if each["name"].startswith("on ")]
    assert found == ["worker 0", "network", "gpu(1)"]
