"""Networks of other kinds and odd sizes, which show whether the speed is general.

Each is written once, in the few words that `layers_gluon.py` and `layers_torch.py` both have.
"""

from typing import Any, NamedTuple


class Job(NamedTuple):
    layers: list
    shape: tuple  # of the input
    optimizer: str | None = "sgd"  # None to predict
    loss: str = "classes"  # one for each row of the output; or "squares"
    tokens: int = 0  # the input is numbers below this


NETS: dict[str, Any] = {}


def net(function):
    NETS[function.__name__] = function
    return function


def normalized(L, channels, kernel, stride=1, groups=1, act="relu"):
    conv = L.conv(channels, kernel, stride, groups=groups, bias=False)
    return L.chain(conv, L.batch_norm(), *([L.act(act)] if act else []))


def classifier(L, layers, *shape, optimizer="sgd"):
    return Job([*layers, L.global_pool("avg"), L.dense(10)], shape, optimizer)


@net
def odd_convnet(L):
    """Prime channel counts and image sizes"""
    plan = [(19, 5, 1), (37, 3, 1), (53, 3, 2), (53, 3, 1), (101, 5, 2), (101, 3, 1)]
    return classifier(L, [normalized(L, *each) for each in plan], 13, 3, 37, 29)


@net
def mobile(L):
    """Depthwise and 1×1 convolutions"""
    layers, width = [normalized(L, 32, 3, 2)], 32
    for channels, stride in (64, 1), (128, 2), (128, 1), (256, 2), (256, 1):
        layers += [normalized(L, width, 3, stride, width), normalized(L, channels, 1)]
        width = channels
    return classifier(L, layers, 16, 3, 64, 64)


@net
def inverted_infer(L):
    """Inverted residuals, predicting one image"""
    layers, width = [normalized(L, 24, 3, 2)], 24
    for channels, stride in (
        (24, 2),
        (24, 1),
        (40, 2),
        (40, 1),
        (80, 2),
        (80, 1),
        (160, 2),
        (160, 1),
    ):
        wide = 6 * width
        body = [normalized(L, wide, 1), normalized(L, wide, 3, stride, wide)]
        body.append(normalized(L, channels, 1, act=None))
        layers += body if stride > 1 else [L.residual(*body)]
        width = channels
    return classifier(L, layers, 1, 3, 224, 224, optimizer=None)


@net
def bottleneck(L):
    """Grouped convolutions between 1×1 ones"""
    plan = [(128, 1), (128, 3, 1, 32), (256, 1), (256, 3, 2, 32), (512, 1)]
    return classifier(L, [normalized(L, *each) for each in plan], 8, 64, 28, 28)


@net
def bottleneck_infer(L):
    """ResNet-50's blocks, predicting one image"""
    layers = [normalized(L, 64, 7, 2), L.pool("max", 3, 2, 1)]
    for width, stride in (64, 1), (128, 2), (256, 2), (512, 2):
        body = (
            normalized(L, width, 1),
            normalized(L, width, 3),
            normalized(L, 4 * width, 1, act=None),
        )
        layers += [normalized(L, 4 * width, 1, stride), L.residual(*body), L.act("relu")]
    return classifier(L, layers, 1, 3, 224, 224, optimizer=None)


@net
def vgg(L):
    """Biases, pooling, dropout and wide Dense layers"""
    layers = []
    for width in 24, 48, 96:
        layers += [L.conv(width, 3), L.act("relu"), L.conv(width, 3), L.act("relu")]
        layers.append(L.pool("max", 2, 2))
    layers += [L.flatten(), L.dense(1000), L.act("relu"), L.dropout(0.5), L.dense(10)]
    return Job(layers, (24, 3, 44, 36))


@net
def densenet(L):
    """Concatenation, with BatchNorm before each convolution"""

    def before(channels, kernel):
        return L.chain(L.batch_norm(), L.act("relu"), L.conv(channels, kernel, bias=False))

    layers = [L.conv(24, 3, bias=False)]
    for width in 36, 42:
        layers += [L.beside(L.chain(), L.chain(before(48, 1), before(12, 3))) for _ in range(4)]
        layers += [before(width, 1), L.pool("avg", 2, 2)]
    return classifier(L, layers, 12, 3, 32, 32)


@net
def inception(L):
    """Branches with 1×7, 7×1 and 5×5 kernels"""

    def mixed():
        return L.beside(
            normalized(L, 32, 1),
            L.chain(normalized(L, 24, 1), normalized(L, 24, (1, 7)), normalized(L, 40, (7, 1))),
            L.chain(normalized(L, 12, 1), normalized(L, 20, 5)),
            L.chain(L.pool("avg", 3, 1, 1), normalized(L, 16, 1)),
        )

    return classifier(L, [normalized(L, 48, 3, 2), mixed(), mixed(), mixed()], 10, 3, 45, 45)


@net
def unet(L):
    """Upsampling, skips and a loss on every pixel"""
    inner = L.chain(normalized(L, 64, 3), normalized(L, 32, 3))
    for width in 32, 16:
        below = L.chain(L.pool("max", 2, 2), inner, L.upsample(2))
        inner = L.chain(
            normalized(L, width, 3), L.beside(L.chain(), below), normalized(L, width, 3)
        )
    return Job([inner, L.conv(3, 1)], (4, 3, 72, 88), "adam", "squares")


@net
def autoencoder(L):
    """Strided and transposed 4×4 convolutions, as in a GAN"""
    layers = []
    for width in 32, 64, 128:
        layers += [L.conv(width, 4, 2, pad=1), L.act("leaky")]
    for width in 64, 32:
        layers += [L.deconv(width, 4, 2, 1), L.batch_norm(), L.act("relu")]
    return Job([*layers, L.deconv(3, 4, 2, 1), L.act("tanh")], (32, 3, 32, 32), "adam", "squares")


@net
def stylizer(L):
    """Reflection padding, InstanceNorm and GroupNorm"""

    def stage(width, kernel, stride, norm):
        return L.chain(
            L.mirror(kernel // 2), L.conv(width, kernel, stride, pad=0), norm, L.act("relu")
        )

    layers = [stage(16, 9, 1, L.instance_norm(16)), stage(48, 3, 2, L.instance_norm(48))]
    layers += [L.residual(stage(48, 3, 1, L.group_norm(6, 48))) for _ in range(2)]
    return Job([*layers, L.conv(3, 3)], (2, 3, 96, 80), "adam", "squares")


@net
def dilated_1d(L):
    """Dilated 1-D convolutions"""
    layers = [L.chain(L.conv(48, (3,), dilate=d), L.act("tanh")) for d in (1, 2, 4, 8)]
    return Job([*layers, L.global_pool("max", 1), L.dense(10)], (16, 20, 500))


@net
def video(L):
    """3-D convolutions"""
    layers = [
        L.chain(L.conv(n, (3, 3, 3), s), L.act("relu")) for n, s in ((12, 1), (24, 2), (40, 1))
    ]
    return Job([*layers, L.global_pool("avg", 3), L.dense(10)], (4, 3, 8, 28, 28))


@net
def gru(L):
    """A bidirectional GRU"""
    return Job([L.recurrent("GRU", 50, 100, True), L.dense(10)], (20, 60, 50), "adam")


@net
def small_lstm(L):
    """A character model on a small batch"""
    layers = [L.embedding(83, 40), L.recurrent("LSTM", 40, 150), L.dense(83)]
    return Job(layers, (6, 90), "adam", tokens=83)


@net
def cell(L):
    """An LSTM cell, unrolled"""
    return Job([L.unrolled(70, 120, 30), L.dense(10)], (24, 30, 70))


@net
def mixer(L):
    """LayerNorm, GELU and dropout on tokens"""

    def block():
        inner = L.dense(300), L.act("gelu"), L.dropout(0.1), L.dense(75)
        return L.residual(L.layer_norm(75), *inner)

    layers = [L.embedding(500, 75), block(), block(), block(), L.dense(500)]
    return Job(layers, (12, 50), "adam", tokens=500)


@net
def tabular(L):
    """Narrow Dense layers with BatchNorm"""
    layers = [L.chain(L.dense(n), L.batch_norm(0), L.act("relu")) for n in (200, 100, 50)]
    return Job([*layers, L.dense(7)], (256, 54), "adam")


@net
def wide_mlp(L):
    """Large Dense layers on a small batch"""
    layers = [L.chain(L.dense(n), L.act("relu")) for n in (1500, 1100)]
    return Job([*layers, L.dense(10)], (12, 900))


@net
def mlp_infer(L):
    """Dense layers, predicting one row"""
    layers = [L.chain(L.dense(n), L.act("relu")) for n in (1000, 1000, 500)]
    return Job([*layers, L.dense(10)], (1, 700), None)
