import sys

import numpy as np
import pytest

import nbnet as mx
from nbnet import gluon, nd, sym
from nbnet.gluon import nn, rnn
from tests.interop.exporting import assert_same, check_block, normal, runner

FAMILIES = {
    "alexnet": 64,
    "densenet121": 224,
    "inceptionv3": 299,
    "mobilenet0.25": 64,
    "mobilenetv2_0.25": 64,
    "resnet18_v1": 64,
    "resnet18_v2": 64,
    "squeezenet1.0": 224,
    "squeezenet1.1": 224,
    "vgg11": 32,
    "vgg11_bn": 32,
}


def randomized(net, *batch):
    """With no parameter at a default, which could hide a mistake."""
    mx.random.seed(0)
    net.initialize(mx.init.Xavier(factor_type="in", magnitude=6))
    net.hybridize()
    net.infer_shape(*(nd.array(x, dtype=x.dtype) for x in batch))
    for name, parameter in net.collect_params().items():
        if not name.endswith("weight"):
            centre = name.endswith(("gamma", "running_var"))
            parameter.set_data(nd.random.uniform(centre - 0.1, centre + 0.1, parameter.shape))
    return net


@pytest.mark.slow
@pytest.mark.parametrize(("name", "side"), FAMILIES.items())
def test_model_zoo_family(name, side, tmp_path):
    images = normal(2, 3, side, side)
    images[1] *= 3
    net = randomized(gluon.model_zoo.vision.get_model(name, classes=10), images)
    [scores] = check_block(net, tmp_path, [images], dynamic_input_shapes=[(None, 3, side, side)])
    assert np.abs(scores[0] - scores[1]).max() > 0.01 * np.abs(scores).max()


def test_convolutional_net_at_other_sizes(tmp_path):
    net = nn.HybridSequential()
    net.add(nn.Conv2D(4, 3, padding=1), nn.BatchNorm(scale=False), nn.Activation("relu"))
    net.add(nn.MaxPool2D(3, 2, ceil_mode=True), nn.Conv2DTranspose(2, 2, 2), nn.PReLU())
    net.add(nn.GlobalAvgPool2D(), nn.Dropout(0.5), nn.Flatten(), nn.Dense(3))
    batches = [normal(2, 3, 8, 8)], [normal(1, 3, 11, 6)]
    shapes = [(None, 3, None, None)]
    check_block(randomized(net, *batches[0]), tmp_path, *batches, dynamic_input_shapes=shapes)


@pytest.mark.parametrize(
    "layer",
    [
        lambda: rnn.LSTM(5, 2, bidirectional=True),
        lambda: rnn.LSTM(5, layout="NTC", dropout=0.5),
        lambda: rnn.GRU(5, 2, bidirectional=True),
        lambda: rnn.RNN(5, 2, activation="relu", bidirectional=True),
        lambda: rnn.RNN(5, activation="tanh"),
    ],
)
def test_recurrent_layers_at_other_lengths_and_batch_sizes(layer, tmp_path):
    net = nn.HybridSequential()
    net.add(nn.Embedding(9, 4), layer(), nn.Dense(3, flatten=False))
    batches = [[np.arange(n * m, dtype="int32").reshape(n, m) % 9] for n, m in [(4, 2), (3, 5)]]
    shapes = [(None, None)]
    check_block(randomized(net, *batches[0]), tmp_path, *batches, dynamic_input_shapes=shapes)


class WithStates(gluon.HybridBlock):
    def __init__(self):
        super().__init__()
        self.lstm = rnn.LSTM(3, 2, bidirectional=True, use_sequence_length=True)

    def hybrid_forward(self, F, x, h, c, lengths):
        return self.lstm(x, [h, c], lengths)


def test_lstm_with_states_and_lengths(tmp_path):
    batch = [normal(5, 2, 4), normal(4, 2, 3), -normal(4, 2, 3), np.array([5, 2], "int32")]
    assert len(check_block(randomized(WithStates(), *batch), tmp_path, batch)) == 3


class Unrolled(gluon.HybridBlock):
    def __init__(self):
        super().__init__()
        self.cell = rnn.LSTMCell(3)

    def hybrid_forward(self, F, x):
        return self.cell.unroll(3, x, merge_outputs=True)


def test_unrolled_cell_takes_its_batch_size_from_the_data(tmp_path):
    batches = [normal(2, 3, 4)], [normal(5, 3, 4)]
    net = randomized(Unrolled(), *batches[0])
    check_block(net, tmp_path, *batches, dynamic_input_shapes=[(None, 3, 4)])


class Transformer(gluon.HybridBlock):
    def __init__(self):
        super().__init__()
        self.words, self.places = nn.Embedding(9, 8), nn.Embedding(16, 8)
        self.project, self.merge = nn.Dense(24, flatten=False), nn.Dense(8, flatten=False)
        self.norm, self.feed = nn.LayerNorm(), nn.HybridSequential()
        self.feed.add(nn.Dense(16, flatten=False), nn.GELU(), nn.Dense(8, flatten=False))

    def hybrid_forward(self, F, tokens, lengths):
        steps = F.contrib.arange_like(tokens, axis=1)
        x = F.broadcast_add(self.words(tokens), self.places(steps).expand_dims(0))
        queries, keys, values = (
            part.reshape((0, 0, -4, 2, -1)).transpose((0, 2, 1, 3)).reshape((-3, 0, 0))
            for part in self.project(x).split(3, axis=2)
        )
        scores = F.batch_dot(F.contrib.div_sqrt_dim(queries), keys, transpose_b=True)
        seen = F.broadcast_minimum(
            lengths.repeat(2, axis=0).reshape((-1, 1)), steps.reshape((1, -1)) + 1
        )
        shares = F.softmax(scores, seen.astype("int32"), use_length=True)
        mixed = F.batch_dot(shares, values).reshape((-4, -1, 2, 0, 0)).transpose((0, 2, 1, 3))
        x = self.norm(x + self.merge(mixed.reshape((0, 0, -1))))
        return F.log_softmax(x + self.feed(x))


def test_transformer_at_other_lengths_and_batch_sizes(tmp_path):
    batches = [
        [np.abs(normal(len(lengths), max(lengths)) * 4).round() % 9, np.array(lengths, "float32")]
        for lengths in ([4, 2], [1, 7, 3])
    ]
    shapes = {"data0": (None, None), "data1": (None,)}
    net = randomized(Transformer(), *batches[0])
    check_block(net, tmp_path, *batches, dynamic_input_shapes=shapes)


def test_checkpoint_of_a_module(tmp_path, capsys):
    net = sym.SoftmaxOutput(
        sym.BatchNorm(sym.FullyConnected(sym.var("data"), num_hidden=3)), name="softmax"
    )
    module, x = mx.mod.Module(net), normal(4, 5)
    module.bind([("data", x.shape)], [("softmax_label", (4,))])
    module.init_params(mx.init.Xavier())
    path = mx.contrib.onnx.export_model(
        net.get_backend_symbol("default"),
        module.get_params(),
        input_shape=[x.shape],
        onnx_file_path=tmp_path / "m.onnx",
        verbose=True,
        run_shape_inference=True,
    )
    assert_same(runner(path)({"data": x}), [module.predict(nd.array(x)).asnumpy()])
    assert "input data: (4, 5) float32" in capsys.readouterr().out
    assert mx.contrib.onnx.get_model_metadata(path)["input_tensor_data"] == [("data", (4, 5))]
    assert pytest.importorskip("onnx").load(path).graph.value_info


def test_every_refused_operator_is_named_and_the_old_file_stays(tmp_path):
    x, path = sym.var("x"), tmp_path / "m.onnx"
    path.write_text("before")
    net = sym.Dropout(sym.relu(sym.gammaln(sym.contrib.box_nms(x, name="pruned"))), mode="always")
    with pytest.raises(NotImplementedError) as caught:
        mx.onnx.export_model(net, {}, [(1, 2, 6)], onnx_file_path=path)
    for part in ("_contrib_box_nms: node pruned", "gammaln:", "Dropout with mode='always'"):
        assert part in str(caught.value)
    assert path.read_text() == "before"
    assert not {"gammaln", "adam_update", "_contrib_box_nms"} & {*mx.onnx.get_operator_support()}


def test_operators_on_parameters_alone_need_no_counterpart(tmp_path):
    net, scale = sym.var("x") * sym.gamma(sym.var("scale")), nd.array([3, 4])
    path = mx.onnx.export_model(net, {"arg:scale": scale}, [(2,)], "float32", tmp_path / "m")
    assert runner(path)({"x": np.ones(2, "float32")})[0].tolist() == [2, 6]


def test_an_axis_that_cannot_be_dynamic_is_reported(tmp_path):
    options = {"dynamic": True, "dynamic_input_shapes": [(None, None)]}
    net = sym.FullyConnected(sym.var("x"), sym.var("w"), num_hidden=2, no_bias=True)
    with pytest.warns(UserWarning, match="Axis 1 of `x` cannot be dynamic: the model needs 3"):
        mx.onnx.export_model(
            net, {"w": nd.ones((2, 3))}, None, "float32", tmp_path / "m", **options
        )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"in_shapes": None}, r"`in_shapes` needs .* \(x, y\)"),
        ({"in_shapes": (2, 3)}, "must hold shapes such as"),
        ({"in_shapes": [(None, 3), (2, 3)]}, "None only in"),
        ({"in_shapes": [(2, 3), (2, 4)]}, "elemwise_add"),
        ({"in_types": ["float32"]}, "`in_types` needs"),
        ({"dynamic": True}, "together"),
        ({"sym": nn.Dense(2)}, "the two names that its `export` returns"),
        ({"params": {"x": 3}}, "`x` is a int"),
    ],
)
def test_bad_arguments(arguments, message, tmp_path):
    usual = {"sym": sym.var("x") + sym.var("y"), "params": {}, "in_shapes": [(2, 3), (2, 3)]}
    with pytest.raises(mx.MXNetError, match=message):
        mx.onnx.export_model(**usual | arguments, onnx_file_path=tmp_path / "m")
    assert not list(tmp_path.iterdir())


def test_missing_package_and_bad_file(tmp_path, monkeypatch):
    (tmp_path / "m").write_text("<html>")
    with pytest.raises(ValueError, match="is not an ONNX model"):
        mx.onnx.get_model_metadata(tmp_path / "m")
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(ImportError, match=r"nbnet\[interop\]"):
        mx.onnx.export_model(sym.var("x"), {}, [(1,)])


class InNumpyStyle(gluon.HybridBlock):
    def __init__(self, last):
        super().__init__()
        self.dense, self.last = nn.Dense(4, flatten=False), last

    def hybrid_forward(self, F, x):
        h = F.npx.relu(self.dense(x))
        shares = F.npx.softmax(F.np.matmul(h, h.swapaxes(1, 2)) / 2)
        mixed = F.np.concatenate([F.np.einsum("bij,bjk->bik", shares, h), x], axis=-1)
        centred = F.np.where(mixed > 0, mixed, 0.5) - mixed.mean(axis=1, keepdims=True)
        return self.last(F, centred[:, -1, ::-2].reshape(2, -1))


def test_np_operators(tmp_path):
    x = normal(2, 3, 4)

    def export(last, **options):
        net = InNumpyStyle(last)
        net.initialize(mx.init.Xavier())
        net.hybridize()
        expected = net(mx.np.array(x)).asnumpy()
        files = net.export(tmp_path / "net")
        return mx.onnx.export_model(
            *files, [x.shape], "float32", tmp_path / "m", **options
        ), expected

    with mx.np_shape(True), mx.np_array(True):
        path, expected = export(lambda F, y: F.np.tanh(y).sum())
        assert_same(runner(path)({"data": x}), [expected])
        with pytest.raises(NotImplementedError, match="_npi_det: node"):
            export(lambda F, y: F.np.linalg.det(y[:, :2]))
        with pytest.raises(NotImplementedError, match="matmul unless every size is fixed"):
            export(lambda F, y: y, dynamic=True, dynamic_input_shapes=[(None, 3, 4)])
