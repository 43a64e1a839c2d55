"""After `npx.set_np()`, all that Gluon offers takes and gives `np` arrays, with the same values."""

import pickle
import random

import numpy
import pytest

import nbnet as mx
from nbnet import autograd, gluon, np, npx
from nbnet.gluon import nn, rnn
from nbnet.gluon.data.vision import transforms
from tests.numpy.calls import flat
from tests.support import close, values

IMAGE = numpy.random.default_rng(0).integers(0, 255, (6, 8, 3)).astype("uint8")


def same_in_both_modes(compute):
    """`compute(array)` makes its inputs with `array`, and returns arrays."""
    results = []
    for is_np in (False, True):
        for seed in (mx.random.seed, numpy.random.seed, random.seed):
            seed(0)
        with mx.np_shape(is_np), mx.np_array(is_np):
            array = np.array if is_np else lambda x: mx.nd.array(x, dtype=x.dtype)
            results.append(flat(compute(array)))
    assert results[0]
    for classic, ours in zip(*results, strict=True):
        assert type(ours) is np.ndarray
        close(ours, classic.asnumpy())


def stacked(kind, *blocks):
    for block in blocks:
        kind.add(block)
    return kind


LAYERS = {
    "nn.Dense(2, 'relu')": [(2, 3, 4)],
    "nn.Conv2D(2, 3, activation='tanh')": [(2, 3, 4, 4)],
    "nn.Conv1DTranspose(2, 3)": [(2, 3, 4)],
    "stacked(nn.HybridSequential(), nn.BatchNorm(), nn.Dropout(0.5), nn.Flatten())": [(2, 3, 4)],
    "stacked(nn.Sequential(), nn.LayerNorm(), nn.InstanceNorm(), nn.GroupNorm())": [(2, 3, 4)],
    "stacked(nn.HybridSequential(), nn.PReLU(), nn.ELU(), nn.Swish(), nn.GELU())": [(2, 3)],
    "stacked(nn.HybridSequential(), nn.ReflectionPad2D(1), nn.MaxPool2D())": [(2, 3, 4, 4)],
    "stacked(gluon.contrib.nn.HybridConcurrent(), nn.Dense(2), nn.HybridLambda('sin'))": [(2, 3)],
    "stacked(gluon.contrib.nn.Concurrent(), nn.Dense(2), nn.Lambda('sin'))": [(2, 3)],
    "gluon.contrib.nn.PixelShuffle2D(2)": [(1, 4, 2, 2)],
    "nn.Lambda('tanh')": [(2, 3)],
    "nn.Embedding(4, 2)": [(2, 3)],
    "rnn.LSTM(2, 2, bidirectional=True)": [(4, 2, 3)],
    "gluon.loss.SoftmaxCELoss()": [(2, 3), (2,)],
    "gluon.loss.L2Loss()": [(2, 1), (2,), (2, 1)],
    "gluon.loss.SigmoidBCELoss()": [(2,), (2,)],
    "gluon.loss.TripletLoss()": [(2, 3)] * 3,
    "gluon.loss.CosineEmbeddingLoss()": [(2, 3), (2, 3), (2,)],
    "gluon.loss.PoissonNLLLoss()": [(2, 3), (2, 3)],
}
WITH_LABELS = {
    "nn.Embedding(4, 2)",
    "gluon.loss.SoftmaxCELoss()",
    "gluon.loss.CosineEmbeddingLoss()",
}


@pytest.mark.filterwarnings("ignore:Each block in")
@pytest.mark.parametrize("hybridized", [False, True])
@pytest.mark.parametrize("source", LAYERS)
def test_layers(source, hybridized):
    def compute(array):
        net = eval(source)
        net.initialize()
        net.hybridize(hybridized)
        inputs = [array(abs(values(*shape))) for shape in LAYERS[source]]
        if source in WITH_LABELS:
            inputs[-1][:] = 1
        inputs[0].attach_grad()
        with autograd.record():
            output = net(*inputs)
        output.backward()
        trained = [each for each in net.collect_params().values() if each.grad_req != "null"]
        return output, inputs[0].grad, [(each.data(), each.grad()) for each in trained]

    same_in_both_modes(compute)


@pytest.mark.parametrize(
    "make",
    [
        lambda: rnn.GRUCell(3),
        lambda: rnn.ResidualCell(rnn.LSTMCell(3)),
        lambda: stacked(rnn.SequentialRNNCell(), rnn.RNNCell(2), rnn.DropoutCell(0.5)),
    ],
)
def test_cells(make):
    def compute(array):
        cell, x = make(), array(values(2, 4, 3))
        cell.initialize()
        return cell.unroll(4, x, merge_outputs=True), cell(x[:, 0], cell.begin_state(2))

    same_in_both_modes(compute)


@pytest.mark.parametrize("name", sorted(mx.optimizer.Optimizer.opt_registry))
def test_optimizers(name):
    def compute(array):
        net = nn.Dense(2, use_bias=False, weight_initializer=mx.init.Xavier())
        net.initialize()
        trainer = gluon.Trainer(net.collect_params(), name, {"wd": 0, "clip_gradient": 1})
        for _ in range(2):
            with autograd.record():
                loss = net(array(values(4, 3))) ** 2
            loss.backward()
            gluon.utils.clip_global_norm([net.weight.grad()], 0.5)
            trainer.step(4)
        return net.weight.data()

    same_in_both_modes(compute)


INITIALIZERS = "Orthogonal() MSRAPrelu() Bilinear() Constant(2) Uniform() Normal() One() LSTMBias()"


@pytest.mark.parametrize("init", [*INITIALIZERS.split(), "Constant([1,2,3,4])"])
def test_initializers(init):
    def compute(array):
        shape = (8,) if "LSTM" in init else (2, 1, 4, 4)
        parameter = gluon.Parameter("weight", shape=shape, init=eval(init, vars(mx.init)))
        parameter.initialize()
        return parameter.data()

    same_in_both_modes(compute)


def test_a_users_initializer_sees_an_np_array(numpy_mode):
    class Sparse(mx.init.Initializer):
        def _init_weight(self, name, data):
            data[:] = np.arange(3)
            data *= data > 1

    net = nn.Dense(1)
    net.initialize(Sparse())
    assert float(net(np.ones((1, 3)))) == 2


def test_a_trainer_resumes_before_the_first_batch(numpy_mode, tmp_path):
    def step(resume):
        net = nn.Dense(1)
        net.initialize("ones")
        trainer = gluon.Trainer(net.collect_params(), "sgd", {"momentum": 1, "learning_rate": 1})
        if resume:
            trainer.load_states(tmp_path / "states")
        with autograd.record():
            net(np.ones((1, 2))).backward()
        trainer.step(1)
        trainer.save_states(tmp_path / "states")
        return net.weight.data().tolist()

    assert (step(False), step(True)) == ([[0, 0]], [[-1, -1]])


@pytest.mark.parametrize(
    "source",
    [
        "Compose([Resize(4), ToTensor(), Normalize(0.5, 2), Cast('float64')])",
        "Compose([CenterCrop(4), RandomFlipLeftRight(), RandomColorJitter(0.5, 0.5), ToTensor()])",
        "Compose([RandomResizedCrop(4), CropResize(0, 0, 3, 3, 2), ToTensor(), Rotate(30)])",
    ],
)
@pytest.mark.parametrize("workers", [{}, {"num_workers": 1, "thread_pool": True}])
def test_transforms_and_loaders(source, workers):
    def compute(array):
        pictures = gluon.data.ArrayDataset(array(IMAGE[None]), numpy.arange(1, dtype="int32"))
        dataset = pictures.transform_first(eval(source, vars(transforms)))
        return dataset[0][0], list(gluon.data.DataLoader(dataset, 1, **workers))

    same_in_both_modes(compute)


@pytest.mark.parametrize(
    "source",
    [
        "imresize(x, 3, 2), resize_short(x, 4), fixed_crop(x, 1, 1, 3, 2, (2, 2))",
        "random_crop(x, (3, 2))[0], center_crop(x, (9, 9))[0], copyMakeBorder(x, 1, 1, 2, 2)",
        "color_normalize(x.astype('float32'), x[0, 0].astype('float32'))",
        "SequentialAug(CreateAugmenter((3, 4, 4), 5, True, True, True, True, True, 0.1, 0.1, 0.1,"
        " 0.1, 0.1, 1))(x)",
    ],
)
def test_image_functions(source):
    same_in_both_modes(lambda array: eval(source, {**vars(mx.image), "x": array(IMAGE)}))


@pytest.mark.parametrize("name", ["acc", "ce", "f1", "mse", "loss", "pcc", "nll_loss"])
def test_metrics(name):
    labels, scores = numpy.float32([0, 1, 1]), numpy.float32([[0.7, 0.3], [0.2, 0.8], [0.6, 0.4]])
    found = []
    for array in (mx.nd.array, np.array):
        metric = mx.metric.create(name)
        metric.update([array(labels)], [array(scores[:, 0] if name == "mse" else scores)])
        found.append(metric.get())
    assert found[0] == found[1]


class Attention(nn.HybridBlock):
    def __init__(self):
        super().__init__()
        self.keys, self.cell = nn.Dense(4, flatten=False), rnn.GRUCell(4, input_size=4)
        self.scale = self.params.get("scale", shape=(), init="ones")

    def hybrid_forward(self, F, x, scale):
        keys = self.keys(x[:, ::-1] + F.np.arange(3))
        weights = F.npx.softmax(keys @ keys.transpose(0, 2, 1) * scale)
        mixed = F.np.einsum("bij,bjk->bik", weights, keys)
        start = [F.np.zeros_like(mixed[:, 0])]
        outputs, _ = self.cell.unroll(5, mixed, start, merge_outputs=True)
        return F.np.where(outputs > 0, outputs, 0.0).mean(), outputs[:, -1].argmax(1)


def run(net, x):
    with autograd.record():
        loss, chosen = net(x)
    loss.backward()
    return [loss, chosen, *(each.grad().copy() for each in net.collect_params().values())]


def test_a_block_in_np_is_the_same_hybridized_exported_and_pickled(numpy_mode, tmp_path):
    net, x = Attention(), np.array(values(2, 5, 3))
    net.initialize(mx.init.Normal(1))
    expected = run(net, x)
    assert expected[0].shape == net.scale.shape == () and float(abs(net.scale.grad())) > 0
    net.hybridize()
    for found, wanted in zip(run(net, x), expected, strict=True):
        assert type(found) is np.ndarray and found.dtype == wanted.dtype
        close(found, wanted.asnumpy())
    graph, weights = net.export(tmp_path / "net")
    assert '"_npi_einsum"' in (tmp_path / "net-symbol.json").read_text()
    net.save_parameters(tmp_path / "saved")
    loaded = Attention()
    loaded.load_parameters(tmp_path / "saved")
    imported = gluon.SymbolBlock.imports(graph, "data", weights)
    for other in (imported, loaded, pickle.loads(pickle.dumps(net))):
        assert type(other(x)[0]) is np.ndarray
        close(other(x)[0], expected[0].asnumpy())


@pytest.mark.parametrize("hybridized", [False, True])
def test_recurrent_states_start_by_themselves(hybridized, tmp_path):
    def compute(array):
        net = stacked(nn.HybridSequential(), rnn.GRU(2), Unrolled())
        net.initialize()
        net.hybridize(hybridized)
        x = array(values(4, 2, 3))
        output = net(x)
        if not hybridized:
            return output
        graph, weights = net.export(tmp_path / "net")
        return output, gluon.SymbolBlock.imports(graph, "data", weights)(x)

    same_in_both_modes(compute)


class Unrolled(nn.HybridBlock):
    def __init__(self):
        super().__init__()
        self.cell = rnn.LSTMCell(2, input_size=2)

    def hybrid_forward(self, F, x):
        return self.cell.unroll(4, x, layout="TNC", merge_outputs=True)[0]


@pytest.mark.parametrize("hybridized", [False, True])
def test_a_users_block_inside_a_built_in_one_sees_np(numpy_mode, hybridized):
    net = gluon.contrib.nn.HybridConcurrent(axis=0)
    net.add(nn.HybridLambda(lambda F, x: x.flatten()), nn.HybridLambda(lambda F, x: x[0]))
    net.hybridize(hybridized)
    assert net(np.array([[1, 2], [3, 4]])).tolist() == [1, 2, 3, 4, 1, 2]


@pytest.mark.parametrize("hybridized", [False, True])
def test_use_np_needs_no_switch(hybridized):
    @mx.use_np
    class Total(nn.HybridBlock):
        def __init__(self):
            super().__init__()
            self.dense = nn.Dense(2, weight_initializer="ones")

        def hybrid_forward(self, F, x):
            return self.dense(x).sum()

    net = Total()
    net.initialize()
    net.hybridize(hybridized)
    assert repr(net(np.ones((2, 3)))) == "array(12.)" and not npx.is_np_array()


def test_masks_work_in_a_graph(numpy_mode):
    net = nn.HybridLambda(lambda F, x: x[x > 0].sum() * F.np.unique(x).max())
    net.hybridize()
    for source, expected in (([1, -2, 3], 12), ([-1, -2, 2], 4)):
        x = np.array(source)
        x.attach_grad()
        with autograd.record():
            y = net(x)
        y.backward()
        assert float(y) == expected and float(x.grad[1]) == 0


def test_control_flow_keeps_np_values(numpy_mode):
    def totals(F, x):
        def step(row, total):
            return total + row.sum(), total + row.sum()

        return F.contrib.foreach(step, x, F.np.zeros(()))[0][::-1]

    for hybridized in (False, True):
        net = nn.HybridLambda(totals)
        net.hybridize(hybridized)
        assert repr(net(np.ones((3, 2)))) == "array([6., 4., 2.])"


def test_a_python_function_sees_np_arrays(numpy_mode):
    class Double(autograd.Function):
        def forward(self, x):
            return x.sum() * 2

        def backward(self, g):
            return np.full(3, g * 2)

    x = np.ones(3)
    x.attach_grad()
    with autograd.record():
        y = Double()(x)
    y.backward()
    assert (repr(y), x.grad.tolist()) == ("array(6.)", [2, 2, 2])
