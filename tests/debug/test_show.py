"""`show`, saved files, what a notebook stores, and `nbnet view`."""

import base64
import gzip
import json
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pytest

import nbnet as mx
from nbnet import debug, nd, sym
from nbnet._cli import main
from nbnet.debug._saved import show_saved
from nbnet.gluon import nn
from nbnet_ext import _api, _stored
from nbnet_ext._layout import Layout
from nbnet_ext._markup import fit_name
from tests.debug.models import (
    HOSTILE,
    Net,
    Residual,
    chain,
    forward_backward,
    randn,
    ready,
    recorded,
)


def unpacked(packed):
    return json.loads(gzip.decompress(base64.b64decode(packed["gzip"])))


def captions(view):
    document = view._document()
    rows = Layout(document, False).rows
    return [(document["nodes"][r.item] if isinstance(r.item, int) else r.item) for r in rows]


@pytest.mark.parametrize("hybridize", [False, True])
def test_it_infers_every_shape_and_initialises_nothing(hybridize):
    net = Net()
    net.hybridize(hybridize)
    view = debug.show(net, data=(2, 3, 8, 8))
    assert view.shapes["block1.conv2 output"] == (2, 4, 8, 8)
    assert view.shapes["head.weight"] == (3, 256)
    assert repr(view) == "<Graph of 12 operators, 1,491 parameters>"
    assert (net.head.weight.shape, net._compiled) == ((3, 0), None)


def test_a_plain_block_and_a_function_are_traced_without_values():
    class Plain(nn.Block):
        def forward(self, x):
            return x.reshape(x.shape[0] * 2, -1)

    assert (6, 2) in debug.show(Plain(), nd.ones((3, 4))).shapes.values()
    with pytest.raises(mx.MXNetError, match="a shape but no values"):
        debug.show(lambda x: x * x.sum().asscalar(), x=(2,))


def test_blocks_that_are_alike_stack():
    view = debug.show(chain(nn.Conv2D(4, 1), *(Residual() for _ in range(40))), data=(1, 4, 4, 4))
    assert [row.get("repeats") for row in captions(view)] == [None, None, 40]


@pytest.mark.parametrize("name", ["layer{}", "stage{0:03d}_unit{0}_act"])
def test_a_graph_without_blocks_opens_with_few_rows(name):
    x = sym.var("data")
    for index in range(1500):
        x = sym.tanh(x, name=name.format(index))
    assert 1 < len(captions(debug.show(x, data=(1, 2)))) <= 60


def stored_bytes(bundle):
    return len(json.dumps(bundle))


def test_an_output_has_a_picture_and_text_and_no_values():
    run = recorded(forward_backward, ready(Net()), randn(2, 3, 8, 8))
    bundle = run._repr_mimebundle_()
    assert bundle["text/html"].startswith('<img src="data:image/svg+xml;base64,')
    assert "+= add" in "".join(ElementTree.fromstring(bundle["image/svg+xml"]).itertext())
    assert bundle["text/plain"] == repr(run)
    document = unpacked(bundle[_stored.MIME])
    assert (document["version"], len(document["steps"])) == (1, len(run.steps))
    assert "slices" not in document


@pytest.mark.parametrize(("depth", "repeats"), [(150, 1), (1, 200)])
def test_a_large_run_is_stored_as_summaries_by_block_and_says_so(depth, repeats):
    net, x = ready(chain(nn.Conv2D(4, 1), *(Residual() for _ in range(depth)))), randn(1, 4, 4, 4)
    run = recorded(lambda: [forward_backward(net, x) for _ in range(repeats)])
    bundle = run._repr_mimebundle_()
    assert stored_bytes(bundle) <= 200_000
    summary = unpacked(bundle[_stored.MIME])
    assert "a summary of each block" in summary["notes"][-1]
    assert {step["phase"] for step in summary["steps"]} == {"forward", "backward"}
    write = summary["steps"][0]["writes"][0]
    name = summary["tensors"][write["tensor"]]["name"]
    first = next(w for s in run.steps for w in s.writes if w.name == name)
    assert summary["tensors"][write["tensor"]]["statistics"][1] == pytest.approx(
        first.statistics.max, 1e-4
    )


class Page(HTMLParser):
    def __init__(self, markup):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(markup)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        assert "onerror" not in dict(attributes)

    def handle_data(self, data):
        self.text += data


@pytest.mark.parametrize("name", HOSTILE)
def test_names_stay_text(name, tmp_path):
    graph = sym.tanh(sym.var(name), name=name)
    view = debug.show(graph, **{name: (2, 3)})
    view.save(tmp_path / "graph.svg")
    assert name in [each.text for each in ElementTree.parse(tmp_path / "graph.svg").iter()]
    view.save(tmp_path / "graph.html")
    assert Page((tmp_path / "graph.html").read_text()).tags.count("script") == 1

    with pytest.raises(mx.ShapeError) as caught:
        sym.dot(graph, graph, name=name).infer_shape(**{name: (2, 3)})
    assert name in Page(_api.card(_api.diagnose(caught.value))).text

    layer = nn.Dense(2, prefix=name)
    assert name in Page(_api.rich_bundle("parameters", layer.collect_params())["text/html"]).text
    outer = nn.Block()
    outer.register_child(layer, name)
    assert name in Page(_api.rich_bundle("block", outer)["text/html"]).text

    plot = debug.LivePlot(name)
    plot.add(**{name: 1})
    assert Page(plot._repr_mimebundle_()["text/html"]).text.count(name) == 2

    drawn = ElementTree.fromstring(mx.viz.plot_network(graph, title=name).pipe("svg"))
    assert [each.text for each in drawn.iter("{http://www.w3.org/2000/svg}text")].count(name) == 2


def test_rich_displays_tell_the_truth():
    values = np.arange(200.0).reshape(10, 20)
    values[0, 0] = np.nan
    text = Page(_api.rich_bundle("array", nd.array(values))["text/html"]).text
    assert "NDArray 10×20 · float32 · cpu(0)" in text and "min1max199mean100" in text
    assert "NaN1" in text
    assert _api.rich_bundle("array", nd.ones(3)) == {}
    net = chain(nn.Dense(2, in_units=3), nn.Dense(4))
    text = Page(_api.rich_bundle("block", net)["text/html"]).text
    assert "12 parameters, and 1 array whose size the first call sets" in text


def test_a_live_plot_keeps_each_point_and_draws_few(tmp_path):
    plot = debug.LivePlot()
    for index in range(2000):
        plot.add(loss=1 / (index + 1))
    plot.add(7, accuracy=nd.array([0, 1]), loss=float("nan"))
    assert plot.curves["loss"][3] == (4, 0.25)
    assert plot.curves["accuracy"] == [(7, 0.5)]
    plot.save(tmp_path / "plot.svg")
    drawn = (tmp_path / "plot.svg").read_text()
    assert "NaN or Inf from step 7" in drawn and len(drawn) < 15_000
    with pytest.raises(mx.MXNetError, match="number or an array"):
        plot.add(good=1, loss="high")
    assert "good" not in plot.curves


def test_view_writes_the_graph_of_an_exported_model(tmp_path, capsys, monkeypatch):
    net = ready(Net(), True)
    net(randn(1, 3, 8, 8))
    file, _ = net.export(tmp_path / "model")
    assert main(["view", file, "data=5,3,8,8", "--output", str(tmp_path / "a.svg")]) == 0
    assert "5×4×8×8" in (tmp_path / "a.svg").read_text()

    opened = []
    monkeypatch.setattr("webbrowser.open", opened.append)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    assert main(["view", file]) == 0
    assert opened[0].endswith("graph.html") and "give a shape for `data`" in capsys.readouterr().out

    for arguments, words in [([file, "data=big"], "data=1,3"), (["absent.json"], "absent.json")]:
        assert main(["view", *arguments]) == 1
        assert words in capsys.readouterr().err


def test_sparse_and_numpy_arrays_are_recorded():
    matrix, weight = nd.array([[0, 2], [0, 0]]).tostype("csr"), nd.ones((2, 3))
    weight.attach_grad(stype="row_sparse")
    run = recorded(forward_backward, lambda x: nd.dot(x, weight), matrix)
    assert {step["phase"] for step in run._document()["steps"]} == {"forward", "backward"}
    assert run["sum"].value.asscalar() == 12
    run = recorded(lambda: mx.np.ones((2, 3)).sum() * 2)
    assert run.steps[-1].writes[0].asnumpy() == 12
    assert run._document()["tensors"][-1]["shape"] == ()


def test_a_row_neither_repeats_its_name_nor_shows_private_attributes():
    with debug.record() as run:
        mx.nd.random.normal(shape=(2,))
    [row] = run._document()["nodes"]
    assert (row["caption"], row["summary"]) == ("random_normal", "")
    assert "shape" in row["attributes"] and "_exact" not in row["attributes"]


def test_a_deferred_parameter_is_named_after_its_attribute():
    view = debug.show(ready(chain(mx.gluon.rnn.GRU(4))), data=(2, 3, 5))
    [name] = [name for name, shape in view.shapes.items() if shape == (12, 5)]
    assert name.endswith("[0].l0_i2h_weight")


@pytest.mark.gpu
@pytest.mark.parametrize("hybridize", [False, True])
def test_a_block_on_a_gpu_is_shown_from_a_shape(hybridize):
    net = chain(nn.Dense(2, in_units=3), nn.Dense(4))
    net.initialize(ctx=mx.gpu())
    net.hybridize(hybridize)
    assert debug.show(net, data=(5, 3)).shapes["net[1] output"] == (5, 4)


class Recurrent(nn.HybridBlock):
    def __init__(self):
        super().__init__()
        self.lstm, self.head = mx.gluon.rnn.LSTM(4, 2), nn.Dense(3)
        self.offset = self.params.get("offset", shape=(1, 3))

    def hybrid_forward(self, F, x, offset):
        return F.broadcast_add(self.head(self.lstm(x)), offset)


def test_an_lstm_is_one_row_and_all_its_parameters_count_also_in_a_saved_symbol(tmp_path):
    net, x = ready(Recurrent(), True), randn(5, 2, 6)
    net(x)
    net.export(str(tmp_path / "model"))
    saved = show_saved(mx.sym.load(str(tmp_path / "model-symbol.json")), "data=5,2,6")
    count = sum(each.data().size for each in net.collect_params().values())
    for view in debug.show(net, x), saved:
        assert f"{count} parameters" in repr(view)
        rows = Layout(view._document(), paired=False).rows
        assert [len(row.members) for row in rows][-3:] == [12, 1, 1] and len(rows) <= 4


@pytest.mark.parametrize(
    "typed",
    ["data=(2, 1, 28, 28)", "2,1,28,28", "data = [2,1,28,28]", "data=2x1X28×28", " (2 1 28 28,) "],
)
def test_a_typed_shape_is_read_whole(typed):
    assert show_saved(mx.sym.var("data").exp(), typed).shapes["data"] == (2, 1, 28, 28)


def test_several_typed_shapes_are_told_apart_and_bad_ones_refused():
    both = mx.sym.broadcast_add(mx.sym.var("data"), mx.sym.var("b"))
    for typed in "data=(2, 3), b=(1, 3)", "data=2,3 b=1,3", "2, 3; b=1,3", "data=2,3,b=1,3":
        shapes = show_saved(both, typed).shapes
        assert (shapes["data"], shapes["b"]) == ((2, 3), (1, 3))
    for typed in "data=", "data=(2, 3", "data=2,-3", "data=2.5", "(2, 3) (1, 3)", "data=2 data=3":
        with pytest.raises(mx.MXNetError, match="Write a shape"):
            show_saved(both, typed)


def test_colab_gets_the_metadata_of_the_widget(monkeypatch):
    metadata = {"application/vnd.jupyter.widget-view+json": {"colab": {}}}
    monkeypatch.setattr("anywidget._util.get_repr_metadata", lambda: metadata)
    data, found = recorded(randn(2).exp)._repr_mimebundle_()
    assert (found, _stored.MIME in data) == (metadata, True)


def test_long_names_stay_distinguishable_in_the_picture():
    names = [
        f"transformer_{n}_self_attention_{k}_projection" for n in (10, 11) for k in ("key", "value")
    ]
    short = {fit_name(name, 160, 7) for name in names}
    assert (len(short), max(map(len, short))) == (4, 22)


def test_a_layer_made_during_the_call_uses_up_no_name():
    before = nn.Dense(1).name
    view = debug.show(lambda x: nn.Dense(3, in_units=4)(x), data=(2, 4))
    assert (2, 3) in view.shapes.values()
    assert nn.Dense(1).name == f"dense{int(before.removeprefix('dense')) + 1}"
