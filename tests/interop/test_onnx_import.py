"""Importing whole models: weights, free sizes, control flow, files and errors."""

import copy

import numpy as np
import pytest

import nbnet as mx
from nbnet import autograd, debug, gluon, nd
from nbnet._cli import main
from nbnet.debug._saved import show_onnx
from nbnet.gluon import nn, rnn
from nbnet.onnx._importing.running import Runner
from tests.interop.exporting import assert_same, normal, runner
from tests.interop.test_onnx_models import randomized

onnx = pytest.importorskip("onnx")

DENSE = """g (float[N, 3] x) => (float[N, 2] y) <float eps = {0.5}> {
    ["/body/fc/Gemm"] h = Gemm <transB = 1> (x, "fc.weight", "fc.bias")
    ["/body/Add"] s = Add(h, eps)
    ["/Tanh"] y = Tanh(s)
}"""
HEADS = """g (float[N, T, 6] x) => (float[N, 2, T, 3] y)
    <int64[1] zero = {0}, int64[1] one = {1}, int64[1] two = {2}, int64[2] rest = {2, 3}> {
    shape = Shape(x)
    lead = Slice(shape, zero, two)
    length = Slice(shape, one, two)
    rows = Slice(table, zero, length)
    sum = Add(x, rows)
    target = Concat <axis = 0> (lead, rest)
    split = Reshape(sum, target)
    y = Transpose <perm = [0, 2, 1, 3]> (split)
}"""


@pytest.fixture
def written(tmp_path):
    def write(text, opset=18, **weights):
        head = f'<ir_version: 9, opset_import: ["" : {opset}, "own" : 1]>'
        model = onnx.parser.parse_model(head + text)
        model.graph.initializer.extend(
            onnx.numpy_helper.from_array(x, k) for k, x in weights.items()
        )
        onnx.save(model, path := tmp_path / "model.onnx")
        return path

    return write


@pytest.fixture
def dense(written):
    return written(DENSE, **{"fc.weight": normal(2, 3), "fc.bias": normal(2)})


def check(path, *feeds, net=None):
    net = net or mx.onnx.import_to_gluon(path)
    for feed in feeds:
        result = net(**{name: mx.np.array(x, x.dtype) for name, x in feed.items()})
        found = [each.asnumpy() for each in (result if isinstance(result, list) else [result])]
        assert_same(found, runner(path)(feed))
    return net


def test_weights_keep_their_names_and_train(dense, tmp_path):
    net = check(dense, {"x": normal(4, 3)}, {"x": normal(1, 3)})
    assert list(net.collect_params()) == ["fc.weight", "fc.bias"]
    trainer, x = (
        gluon.Trainer(net.collect_params(), "adam", {"learning_rate": 0.1}),
        nd.ones((2, 3)),
    )
    for _ in range(100):
        with autograd.record():
            loss = (net(x) - 0.25) ** 2
        loss.backward()
        trainer.step(2)
    np.testing.assert_allclose(net(x).asnumpy(), 0.25, atol=0.02)
    net.save_parameters(str(tmp_path / "tuned.params"))
    again = mx.contrib.onnx.import_to_gluon(dense, mx.cpu())
    again.load_parameters(str(tmp_path / "tuned.params"))
    exported = gluon.SymbolBlock.imports((files := net.export(tmp_path / "net"))[0], "x", files[1])
    for other in again, exported:
        np.testing.assert_array_equal(other(x).asnumpy(), net(x).asnumpy())


@pytest.mark.parametrize("is_graph", [True, False])
def test_steps_carry_the_names_of_the_nodes(dense, is_graph):
    net = mx.onnx.import_to_gluon(dense)
    net.hybridize(is_graph)
    with debug.record() as run:
        net(nd.ones((2, 3)))
    assert {"body.fc.Gemm", "body.Add", "Tanh"} <= {step.block for step in run.steps}


def test_pytorchs_list_of_modules_gives_the_path(dense):
    model = onnx.load(dense)
    model.graph.node[2].metadata_props.add(
        key="pkg.torch.onnx.name_scopes", value="['', 'h.0', 'h.0.act', 'tanh']"
    )
    onnx.save(model, dense)
    net = mx.onnx.import_to_gluon(dense)
    with debug.record() as run:
        net(nd.ones((2, 3)))
    assert run.steps[-1].block == "h.0.act.Tanh"


def test_it_is_a_block_like_any_other(dense):
    x, inner = nd.array(normal(2, 3)), mx.onnx.import_to_gluon(dense)
    outer = nn.HybridSequential()
    outer.add(copy.deepcopy(inner), nn.Activation("relu"))
    outer.hybridize()
    np.testing.assert_allclose(outer(x).asnumpy(), inner(x).relu().asnumpy(), atol=1e-6)
    assert type(inner(x)) is nd.NDArray and type(inner(x.as_np_ndarray())) is mx.np.ndarray


@pytest.mark.parametrize("name", ["body.fc", "/body/fc/Gemm"])
def test_a_layer_can_be_patched_and_a_cast_is_refused(dense, name):
    net, x = mx.onnx.import_to_gluon(dense), mx.np.array(normal(4, 3))
    plain = net(x).asnumpy()
    with debug.patch(net, name, value=lambda y: y * mx.np.zeros(2)):
        np.testing.assert_allclose(net(x).asnumpy(), np.full((4, 2), np.tanh(0.5)), 1e-6)
    with debug.patch(net, name, grad=lambda g: g * 0 + 1), autograd.record():
        net(x).backward()
    assert net.collect_params()["fc.bias"].grad().asnumpy().tolist() == [4, 4]
    with pytest.raises(mx.MXNetError, match="cannot be cast"):
        net.cast("float16")
    np.testing.assert_array_equal(net(x).asnumpy(), plain)


def test_one_graph_serves_all_sizes(written, monkeypatch):
    path = written(HEADS, table=normal(20, 6))
    net = check(path, {"x": normal(4, 5, 6)}, {"x": normal(7, 9, 6)})
    monkeypatch.delattr(Runner, "run")
    check(path, {"x": normal(5, 11, 6)}, {"x": normal(8, 4, 6)}, net=net)


def test_a_symbol_leaves_sizes_free_or_asks_for_them(dense, written):
    symbol, arguments, states = mx.onnx.import_model(dense)
    assert (set(arguments), states) == ({"fc.weight", "fc.bias"}, {})
    assert "/body/fc/Gemm_output" in symbol.get_internals().list_outputs()
    for x in normal(1, 3), normal(5, 3):
        [y] = mx.sym.load_json(symbol.tojson()).eval(x=nd.array(x), **arguments)
        assert_same([y.asnumpy()], runner(dense)({"x": x}))
    path, x = written(HEADS, table=normal(200, 6)), normal(2, 5, 6)
    with pytest.raises(mx.MXNetError, match="size of T.*in_shapes"):
        mx.onnx.import_model(path)
    symbol, arguments, _ = mx.onnx.import_model(path, {"x": x.shape})
    assert_same([symbol.eval(x=nd.array(x), **arguments)[0].asnumpy()], runner(path)({"x": x}))
    with pytest.raises(mx.ShapeError):
        symbol.eval(x=nd.ones((2, 1, 6)), **arguments)


def test_a_branch_on_values_is_part_of_the_graph(written):
    path = written(
        """g (float[N, 2] x) => (float[N, 2] y) <float zero = {0}> {
        total = ReduceSum <keepdims = 0> (x)
        positive = Greater(total, zero)
        y = If(positive) <then_branch = a () => (float[N, 2] u) { u = Mul(x, w) },
                          else_branch = b () => (float[N, 2] v) { v = Neg(x) }>
        }""",
        w=normal(2),
    )
    net = mx.onnx.import_to_gluon(path)
    net.hybridize()
    check(path, *({"x": sign * abs(normal(n, 2))} for n in (3, 4, 5) for sign in (1, -1)), net=net)


def test_a_loop_on_values_runs_node_by_node(written):
    path = written(
        """g (float[2] x) => (float[2] y, float[T, 2] all) <float limit = {50}, bool go = {1}> {
        y, all = Loop("", go, x) <body = b (int64 i, bool c, float[2] h)
                                        => (bool more, float[2] next, float[2] row) {
            next = own.Twice(h)
            top = ReduceMax <keepdims = 0> (next)
            more = Less(top, limit)
            row = Identity(h)
        }> }
        <domain: "own", opset_import: ["" : 18]> Twice (a) => (b) { b = Add(a, a) }"""
    )
    net = check(path, {"x": np.float32([1, 2])}, {"x": np.float32([20, 1])})
    (x := mx.np.array([1, 2])).attach_grad()
    with autograd.record():
        y, _ = net(x)
    y.backward()
    assert x.grad.tolist() == [32, 32]
    net.hybridize()
    with pytest.raises(mx.MXNetError, match=r"\(Loop\) cannot be part of a graph"):
        net(x)


@pytest.mark.parametrize(("kind", "gates"), [("RNN", 1), ("GRU", 3), ("LSTM", 4)])
@pytest.mark.parametrize("lengths", ['""', "lengths"])
@pytest.mark.parametrize("clip", ["", ", clip = 0.5"])
def test_recurrent_layers(written, kind, gates, lengths, clip):
    how = f'hidden_size = 2, direction = "bidirectional"{clip}'
    path = written(
        f"""g (float[4, 2, 3] x) => (float[4, 2, 2, 2] y, float[2, 2, 2] h)
        <int32[2] lengths = {{4, 2}}> {{ y, h = {kind} <{how}> (x, w, r, b, {lengths}) }}""",
        w=normal(2, 2 * gates, 3),
        r=normal(2, 2 * gates, 2),
        b=normal(2, 4 * gates),
    )
    check(path, {"x": normal(4, 2, 3)})


@pytest.mark.parametrize(
    ("opset", "nodes"),
    [
        (9, "y = Softmax <axis = 2> (x)"),
        (9, "y = Clip <min = -0.5, max = 0.2> (x)"),
        (9, "y = Slice <starts = [1], ends = [-1], axes = [2]> (x)"),
        (9, "y = Pad <pads = [0, 0, 1, 2, 0, 0, 0, 1], value = 3.0> (x)"),
        (9, "y, i = TopK <k = 2> (x)"),
        (9, 'y = Upsample <mode = "linear"> (x, scales)'),
        (10, "y = Resize(x, scales)"),
        (10, "y = Dropout <ratio = 0.5> (x)"),
        (11, "y, z = Split <axis = 3, split = [1, 4]> (x)"),
        (11, "s = ReduceSum <axes = [1]> (x) y = Squeeze <axes = [1]> (s)"),
    ],
)
def test_older_opsets(written, opset, nodes):
    head = "g (float[2, 3, 4, 5] x) => (float[] y) <float[4] scales = {1, 1, 2, 1.5}>"
    check(written(f"{head} {{ {nodes} }}", opset), {"x": normal(2, 3, 4, 5)})


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int32"])
def test_shifts_lose_the_bits_that_leave(written, dtype):
    limits = np.iinfo(dtype)
    x = np.array([[limits.min], [limits.max], [1], [limits.max // 3]], dtype)
    amounts = np.array([0, 1, 2, limits.bits - 1, limits.bits], dtype)
    text = f"""g ({dtype}[4, 1] x) => ({dtype}[4, 5] left, {dtype}[4, 5] right) {{
        left = BitShift <direction = "LEFT"> (x, n)
        right = BitShift <direction = "RIGHT"> (x, n) }}"""
    left, right = mx.onnx.import_to_gluon(written(text, n=amounts))(mx.np.array(x, dtype))
    assert (left.tolist(), right.tolist()) == ((x << amounts).tolist(), (x >> amounts).tolist())


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_half_weights_stay_small_and_get_gradients(written, dtype):
    w = np.float32([1, 2, 3]).astype(mx.np.ones(1, dtype).asnumpy().dtype)
    path = written(f"g ({dtype}[3] x) => ({dtype}[3] y) {{ y = Mul(x, w) }}", w=w)
    net = mx.onnx.import_to_gluon(path)
    with autograd.record():
        y = net(mx.np.array([2, 2, 4]))
    y.backward()
    assert y.dtype == net.params["w"].data().dtype == w.dtype and y.tolist() == [2, 4, 12]
    assert net.params["w"].grad().asnumpy().tolist() == [2, 2, 4]


def _recurrent():
    net = nn.HybridSequential()
    net.add(rnn.LSTM(4, bidirectional=True, layout="NTC"), rnn.GRU(3, layout="NTC"), nn.Dense(2))
    return net


@pytest.mark.parametrize(
    "name",
    ["recurrent"]
    + [
        pytest.param(x, marks=pytest.mark.slow)
        for x in ("resnet18_v2", "mobilenetv2_0.25", "squeezenet1.1")
    ],
)
def test_own_exports_come_back(name, tmp_path):
    shape = (5, 3) if name == "recurrent" else (3, 224, 224)
    net = (
        _recurrent() if name == "recurrent" else gluon.model_zoo.vision.get_model(name, classes=10)
    )
    expected = randomized(net, x := normal(2, *shape))(nd.array(x)).asnumpy()
    path = mx.onnx.export_model(
        *net.export(tmp_path / "net"),
        onnx_file_path=tmp_path / "net.onnx",
        dynamic=True,
        dynamic_input_shapes=[(None, *shape)],
    )
    assert_same([mx.onnx.import_to_gluon(path)(nd.array(x)).asnumpy()], [expected])
    if name != "recurrent":
        symbol, arguments, states = mx.onnx.import_model(path)
        executor = symbol.bind(mx.cpu(), arguments | {"data": nd.array(x)}, aux_states=states)
        assert_same([executor.forward()[0].asnumpy()], [expected])


@pytest.mark.slow
def test_minilm():
    hub = pytest.importorskip("huggingface_hub")
    path, feeds = hub.hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"), []
    for batch, length in (1, 9), (3, 20):
        tokens = np.random.default_rng(0).integers(1000, 20000, (batch, length))
        mask = (np.arange(length) < length - 2 * np.c_[:batch]).astype("int64")
        feeds.append({"input_ids": tokens, "attention_mask": mask, "token_type_ids": 0 * mask})
    check(path, *feeds)


def test_external_data_comes_only_from_the_folder(dense, tmp_path):
    (folder := tmp_path / "model").mkdir()
    path, x = folder / "model.onnx", nd.ones((1, 3))
    onnx.save(onnx.load(dense), path, save_as_external_data=True, location="w", size_threshold=0)
    assert (mx.onnx.import_to_gluon(path)(x) == mx.onnx.import_to_gluon(dense)(x)).asnumpy().all()
    (tmp_path / "outside").write_bytes((folder / "w").read_bytes())
    (folder / "short").write_bytes(b"1234")
    (folder / "link").symlink_to(tmp_path / "outside")
    (folder / "up").symlink_to(tmp_path)
    model = onnx.load(path, load_external_data=False)
    for location in "../outside", str(tmp_path / "outside"), "link", "up/outside", "gone", "short":
        for entry in (each for x in model.graph.initializer for each in x.external_data):
            entry.value = location if entry.key == "location" else entry.value
        path.write_bytes(model.SerializeToString())
        with pytest.raises(mx.MXNetError, match="model.onnx"):
            mx.onnx.import_to_gluon(path)


def test_a_damaged_file_is_named(dense, written):
    whole = dense.read_bytes()
    for contents in (
        b"version https://git-lfs",
        *(whole[:end] for end in range(0, len(whole) - 20, 7)),
    ):
        dense.write_bytes(contents)
        with pytest.raises(mx.MXNetError, match="model.onnx"):
            mx.onnx.import_to_gluon(dense)
    with pytest.raises(mx.MXNetError, match="model.onnx is damaged.*`lost`"):
        mx.onnx.import_model(written("g (float[1] x) => (float[1] y) { y = Add(x, lost) }"))


def test_unknown_operators_are_listed_at_once(written):
    path = written("g (float[1] x) => (float[1] y) { a = Odd(x) b = own.Odder(a) y = Odd(b) }")
    with pytest.raises(
        mx.MXNetError, match=r"Odd, in node `a` and 1 more\n  own.Odder, in node `b`"
    ):
        mx.onnx.import_to_gluon(path)
    assert show_onnx(path.read_bytes(), "", "")._notes == ["nbnet cannot run Odd, own.Odder."]


def test_inputs_are_checked(dense, written):
    net = mx.onnx.import_to_gluon(dense)
    with pytest.raises(mx.ShapeError, match=r"`x` has the shape \(N, 3\), not \(2, 4\)"):
        net(nd.ones((2, 4)))
    with pytest.raises(mx.MXNetError, match=r"takes \(x\)"):
        net(data=nd.ones((2, 3)))
    net = mx.onnx.import_to_gluon(written("g (int64[2] x) => (int64[2] y) { y = Neg(x) }"))
    assert net(mx.np.array([1, 2])).tolist() == [-1, -2]
    with pytest.raises(mx.MXNetError, match="1.5"):
        net(mx.np.array([1.5, 2])).tolist()


def test_view_draws_the_nodes_with_their_shapes(dense, tmp_path, capsys):
    main(["view", str(dense), "x=7,3", "--output", str(tmp_path / "graph.svg")])
    assert "3 operators, 8 parameters" in capsys.readouterr().out
    picture = (tmp_path / "graph.svg").read_text()
    assert "Tanh" in picture and "7×2" in picture


def test_a_point_outside_the_image_reads_no_pixel(written):
    path = written("""g (float[1, 1, 5, 5] x, float[1, 1, 2, 2] grid) => (float[1, 1, 1, 2] y) {
        y = GridSample(x, grid) }""")
    image = np.ones((1, 1, 5, 5), "float32")
    image[0, 0, 0, 0] = np.nan
    y = mx.onnx.import_to_gluon(path)(mx.np.array(image), mx.np.array([[[[-5.0, -5], [0, 0]]]]))
    assert y.tolist() == [[[[0, 1]]]]
