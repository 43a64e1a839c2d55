"""Layers and losses: values, gradients, names, graphs and descriptions."""

import json

import numpy as np
import pytest

from tests.parity import filled, mx, see, trained, values

nn, loss, contrib = mx.gluon.nn, mx.gluon.loss, mx.gluon.contrib.nn
cnn = mx.gluon.contrib.cnn

LAYERS = {
    "nn.Dense(3)": (2, 3, 4),
    "nn.Dense(3, 'tanh', use_bias=False, flatten=False)": (2, 3, 4),
    "nn.Dense(2, in_units=1)": (3,),
    "nn.Flatten()": (2, 3, 2),
    "nn.Dropout(0)": (2, 3),
    "nn.Activation('softrelu')": (2, 3),
    "nn.Activation('softsign')": (2, 3),
    "nn.LeakyReLU(0.1)": (2, 3),
    "nn.PReLU()": (2, 3, 2),
    "nn.PReLU(in_channels=3)": (2, 3, 2),
    "nn.ELU(0.5)": (2, 3),
    "nn.GELU()": (2, 3),
    "nn.Swish(2)": (2, 3),
    "nn.BatchNorm()": (4, 3, 2),
    "nn.BatchNorm(axis=-1, scale=False, center=False, momentum=0.5)": (4, 3, 2),
    "nn.BatchNorm(use_global_stats=True, in_channels=3)": (4, 3, 2),
    "nn.InstanceNorm()": (2, 3, 4),
    "nn.InstanceNorm(axis=2, scale=True)": (2, 3, 4),
    "nn.LayerNorm()": (2, 3, 4),
    "nn.LayerNorm(axis=1, center=False)": (2, 3, 4),
    "nn.GroupNorm(2)": (2, 4, 3),
    "nn.Conv1D(4, 3, 2, 1, groups=2, activation='relu')": (2, 4, 7),
    "nn.Conv2D(4, (3, 2), dilation=2, use_bias=False)": (2, 2, 7, 6),
    "nn.Conv2D(4, 1, groups=2, in_channels=4)": (1, 4, 3, 3),
    "nn.Conv3D(2, 2, padding=(1, 0, 1))": (1, 2, 3, 3, 3),
    "nn.Conv1DTranspose(4, 3, 2, 1, 1, groups=2, in_channels=2)": (2, 2, 4),
    "nn.Conv2DTranspose(3, 3, (2, 1), output_padding=(1, 0), activation='tanh')": (1, 2, 3, 3),
    "nn.Conv3DTranspose(2, 2, use_bias=False, in_channels=2)": (1, 2, 2, 2, 2),
    "nn.MaxPool1D(3, 2, ceil_mode=True)": (2, 2, 8),
    "nn.MaxPool1D(layout='NWC')": (2, 4, 3),
    "nn.MaxPool2D(3, 2, 1)": (1, 2, 6, 5),
    "nn.MaxPool2D(layout='NHWC')": (1, 4, 4, 3),
    "nn.MaxPool3D((1, 2, 2))": (1, 2, 2, 4, 4),
    "nn.AvgPool1D(3, 1, 1, count_include_pad=False)": (2, 2, 5),
    "nn.AvgPool2D(3, 2, 1)": (1, 2, 5, 5),
    "nn.AvgPool3D(layout='NDHWC')": (1, 2, 4, 4, 2),
    "nn.GlobalMaxPool1D()": (2, 2, 5),
    "nn.GlobalMaxPool2D(layout='NHWC')": (2, 3, 3, 2),
    "nn.GlobalMaxPool3D()": (1, 2, 2, 2, 2),
    "nn.GlobalAvgPool1D()": (2, 2, 5),
    "nn.GlobalAvgPool2D()": (2, 2, 3, 3),
    "nn.GlobalAvgPool3D()": (1, 2, 2, 2, 2),
    "nn.ReflectionPad2D(2)": (1, 2, 3, 4),
    "nn.HybridLambda('tanh')": (2, 3),
    "nn.HybridLambda(lambda F, x: F.exp(x))": (2, 3),
    "contrib.PixelShuffle1D(2)": (1, 4, 3),
    "contrib.PixelShuffle2D((2, 3))": (1, 12, 2, 2),
    "contrib.PixelShuffle3D(2)": (1, 8, 1, 2, 2),
}


def nodes(block):
    graph = json.loads(block(mx.sym.var("data")).tojson())
    return [(node["op"], node["name"]) for node in graph["nodes"]]


@pytest.mark.parametrize("source", LAYERS)
def test_layer(see, source):
    layer, x = eval(source), values(*LAYERS[source])
    see(layer.name, {k: (p.shape, p.grad_req) for k, p in layer.collect_params().items()})
    see(filled(layer, x)(x), trained(layer, x))
    see([each.data() for each in layer.collect_params().values()])
    layer.hybridize()
    see(trained(layer, x))


@pytest.mark.parametrize("source", [each for each in LAYERS if "Shuffle" not in each])
def test_graph(see, source):
    see(nodes(eval(source)))


@pytest.mark.parametrize(
    "source", ["nn.Dense(3)", "nn.Conv2D(4, (3, 2), dilation=2, use_bias=False)"]
)
def test_description(see, source):
    layer = eval(source)
    see(repr(layer), repr(filled(layer, values(*LAYERS[source]))))


@pytest.mark.parametrize("sparse", [False, True])
def test_embedding(see, sparse):
    layer = filled(nn.Embedding(5, 2, sparse_grad=sparse))
    for _ in range(2):
        with mx.autograd.record():
            y = layer(mx.nd.array([[0, 3], [3, 1]]))
        y.backward()
        see(y, layer.weight.grad(), repr(layer), nodes(layer))
        layer.collect_params().zero_grad()
        see(layer.weight.grad())
        layer.hybridize()


def test_containers(see):
    for kind in (nn.Sequential, nn.HybridSequential, contrib.Concurrent, contrib.HybridConcurrent):
        net, x = kind(), values(2, 3)
        with net.name_scope():
            net.add(nn.Dense(3), nn.Dense(3, "relu"), nn.Dense(2))
        see(filled(net, x)(x), len(net), net[-1].name, repr(net), net.collect_params().keys())
        see(type(net[1:]) is kind, len(net[::2]), net[:2].prefix, lambda net=net: net[3])
    see(nn.Lambda("relu")(x), repr(nn.Lambda("relu")), nn.Lambda(lambda a, b: a * b)(x, x))
    see(lambda: nn.Lambda("no_such"), lambda: nn.HybridLambda(3), lambda: nn.LeakyReLU(-1))
    see(lambda: nn.HybridSequential().add(nn.Sequential()))
    see(lambda: nn.Conv2D(2, (1, 2, 3)), lambda: nn.MaxPool2D(layout="NCW"))


def test_float16_and_float64(see):
    net = nn.HybridSequential()
    net.add(nn.Conv2D(2, 1), nn.BatchNorm(), nn.LayerNorm(), nn.Embedding(2, 2), nn.Dense(2))
    for dtype in ("float16", np.float64):
        net.cast(dtype)
        see([np.dtype(each.dtype) for each in net.collect_params().values()])
    x = values(2, 3, dtype="float64")
    see(filled(nn.Dense(2, dtype="float64"), x)(x), lambda: filled(nn.Dense(2), x)(x))


@pytest.mark.parametrize("kind", ["DeformableConvolution", "ModulatedDeformableConvolution"])
@pytest.mark.parametrize(
    "options",
    [
        {"kernel_size": 3, "padding": 1},
        {"kernel_size": (2, 3), "strides": 2, "use_bias": False, "activation": "tanh"},
        {"kernel_size": 2, "dilation": 2, "groups": 2, "num_deformable_group": 2},
    ],
)
def test_deformable_convolution(see, kind, options):
    """MXNet has no gradients for these on a CPU."""
    layer, x = getattr(cnn, kind)(4, **options), values(2, 4, 5, 6)
    see(filled(layer, x)(x), sorted(layer.collect_params()), sorted(nodes(layer)))


def classes(*shape):
    return mx.nd.array(np.arange(np.prod(shape)).reshape(shape) % 3)


def signs(*shape):
    return values(*shape, seed=1).sign()


def chances(*shape):
    return values(*shape, seed=2).softmax()


LOSSES = {
    "L2Loss()": lambda: [values(4, 1), values(4, seed=1)],
    "L2Loss(weight=0.3, batch_axis=1)": lambda: [values(4, 3), values(4, 3, seed=1), chances(4, 1)],
    "L1Loss(2)": lambda: [values(4, 3, 2), values(4, 6, seed=1)],
    "SigmoidBCELoss()": lambda: [values(4, 3) * 9, chances(4, 3)],
    "SigmoidBCELoss(weight=2)": lambda: [values(4, 3), chances(4, 3), None, chances(1, 3)],
    "SigmoidBCELoss(True)": lambda: [chances(4, 3), signs(4, 3).relu(), chances(4, 1)],
    "SigmoidBCELoss(from_sigmoid=True)": lambda: [chances(4, 3), chances(4, 3), None, chances(3)],
    "SoftmaxCELoss()": lambda: [values(4, 3), classes(4)],
    "SoftmaxCELoss(axis=1)": lambda: [values(2, 3, 4), classes(2, 4), chances(2, 1, 4)],
    "SoftmaxCELoss(weight=2)": lambda: [values(2, 4, 3), classes(2, 4, 1)],
    "SoftmaxCELoss(sparse_label=False)": lambda: [values(4, 3), chances(4, 3)],
    "SoftmaxCELoss(from_logits=True)": lambda: [values(4, 3), classes(4)],
    "KLDivLoss()": lambda: [values(4, 3), chances(4, 3)],
    "KLDivLoss(False, axis=1)": lambda: [values(2, 3, 2), chances(2, 3, 2)],
    "HuberLoss(0.5)": lambda: [values(4, 3), values(4, 3, seed=1)],
    "HingeLoss(0.5)": lambda: [values(4, 3), signs(4, 3)],
    "SquaredHingeLoss()": lambda: [values(4, 3), signs(4, 3), chances(4, 1)],
    "LogisticLoss()": lambda: [values(4, 3), signs(4, 3)],
    "LogisticLoss(label_format='binary')": lambda: [values(4, 3), signs(4, 3).relu()],
    "TripletLoss(0.5)": lambda: [values(4, 3, seed=k) for k in range(3)],
    "PoissonNLLLoss()": lambda: [values(4, 3), classes(4, 3)],
    "PoissonNLLLoss(from_logits=False)": lambda: [chances(4, 3), classes(4, 3), chances(4, 1)],
    "CosineEmbeddingLoss()": lambda: [values(4, 3), values(4, 3, seed=3), signs(4)],
    "CosineEmbeddingLoss(margin=-0.2)": lambda: [values(4, 3), values(4, 3, seed=3), signs(4, 1)],
    "SDMLLoss()": lambda: [values(4, 3), values(4, 3, seed=3)],
    "CTCLoss()": lambda: [values(2, 6, 4), mx.nd.array([[1, 0, -1], [2, 1, 1]])],
    "CTCLoss('TNC', 'TN')": lambda: [
        values(6, 2, 4),
        classes(3, 2),
        classes(2) + 5,
        classes(2) + 2,
    ],
    "CTCLoss(weight=2)": lambda: [values(2, 6, 4), classes(2, 3), classes(2) + 5],
}


@pytest.mark.parametrize("source", LOSSES)
def test_loss(see, source):
    function = eval(f"loss.{source}")
    see(function.name, repr(function))
    # MXNet cannot hybridize the others.
    for _ in range(1 + (not source.startswith(("Cosine", "SDML", "Poisson")))):
        first, *others = LOSSES[source]()
        first.attach_grad()
        with mx.autograd.record():
            result = function(first, *others)
            result = result.mean() if source.startswith("Poisson") else result  # as MXNet's is
        result.backward()
        see(result, first.grad)
        function.hybridize()


def test_where_mxnet_has_no_right_gradient(see):
    x = values(4, 3)
    see(loss.PoissonNLLLoss(compute_full=True)(x, classes(4, 3) + 1).mean(), nn.SELU()(x))
    see(contrib.Identity()(x))


def test_bad_losses(see):
    see(lambda: loss.LogisticLoss(label_format="other"), lambda: loss.CTCLoss("NCT"))
    see(lambda: loss.L2Loss()(values(4, 3), values(4, 2)).asnumpy())
