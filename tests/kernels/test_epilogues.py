"""A formula that has joined its layer gives what the operators give one by one."""

import numpy as np
import pytest

import nbnet as mx
from nbnet import autograd
from nbnet._core.backends.cpu.native.machine import THREADS
from nbnet.gluon import nn
from tests.support import programs_of


def stacked(*layers):
    net = nn.HybridSequential()
    net.add(*layers)
    return net


LAYERS = {
    "1x1": lambda: nn.Conv2D(70, 1),
    "deep": lambda: nn.Conv2D(300, 3, 2, use_bias=False),
    "winograd": lambda: nn.Conv2D(40, 3, padding=1),
    "winograd, deep": lambda: stacked(nn.Conv2D(140, 1), nn.Conv2D(37, 3)),
    "depthwise": lambda: nn.Conv2D(40, 3, groups=40),
    "depthwise, strided": lambda: nn.Conv2D(40, 5, 2, 2, groups=40, use_bias=False),
    "joined groups": lambda: nn.Conv2D(40, 3, groups=10),
    "groups": lambda: nn.Conv2D(54, 3, 2, 1, groups=2),
    "dense": lambda: nn.Dense(333, flatten=False),
    "dense, few rows": lambda: nn.Dense(50),
}
ENDINGS = {
    "short": lambda F, x: F.clip(x, -1, 2),
    "long": lambda F, x: F.LeakyReLU(x, act_type="gelu"),
}


class Joined(nn.HybridBlock):
    """Its formula has an input for each element, for each channel and for all."""

    def __init__(self, layer, ending):
        super().__init__()
        self.first, self.second, self.norm, self.ending = layer(), layer(), nn.BatchNorm(), ending

    def hybrid_forward(self, F, x, factor):
        return self.ending(F, self.norm(self.first(x)) * factor + self.second(x))


@pytest.mark.parametrize("batch", [1, 5])
@pytest.mark.parametrize("ending", ENDINGS)
@pytest.mark.parametrize("layer", LAYERS)
def test_it_gives_what_its_operators_give(layer, ending, batch):
    net = Joined(LAYERS[layer], ENDINGS[ending])
    x, factor = mx.nd.random.normal(shape=(batch, 40, 37, 35)), mx.nd.array([0.5])
    net.initialize()
    with autograd.train_mode():
        net(x, factor)
    x[-1, 3, 36, 7] = np.nan
    wanted = net(x, factor).asnumpy()
    net.hybridize()
    np.testing.assert_allclose(net(x, factor).asnumpy(), wanted, 1e-4, 1e-4)
    [program] = programs_of(net)
    assert "_with_epilogue" in [each.op.name for each in program.schedule.instructions]


@pytest.mark.parametrize("activation", ["relu", "gelu", None])
@pytest.mark.parametrize(
    "window",
    [{"padding": 1}, {"strides": 2, "use_bias": False}, {"padding": (3, 1), "dilation": (3, 2)}],
    ids=str,
)
@pytest.mark.parametrize("batch, depth, groups", [(1, 5, 115), (3, 40, 115), (2, 7, 5)])
def test_a_wide_image_between_two_layers_is_never_written(batch, depth, groups, window, activation):
    last = {"relu": nn.Activation("relu"), "gelu": nn.GELU()}.get(activation)
    net = stacked(
        *(nn.Conv2D(115, 1, use_bias=batch > 1), nn.BatchNorm()),
        nn.HybridLambda(lambda F, x: F.clip(x, -0.5, 1)),
        nn.Conv2D(115, 3, groups=groups, **window),
        *([nn.BatchNorm(), last] if last else []),
    )
    net.initialize(mx.init.Normal(0.3))
    x = mx.nd.random.normal(shape=(batch, depth, 13 * THREADS + 1, 53))
    with autograd.train_mode():
        net(x)
    x[-1, 3, 7, 52] = np.nan
    images = [x, x[:, :, 1:], x[:, :, :9, :20], x.tile((1, 1, 1, 10))]  # the last two do not suit
    wanted = [net(each).asnumpy() for each in images]
    net.hybridize()
    for each, right in zip(images, wanted, strict=True):
        np.testing.assert_allclose(net(each).asnumpy(), right, 1e-4, 1e-4)
    program = programs_of(net)[0]
    ops = [getattr(each.op, "layer", each.op) for each in program.schedule.instructions]
    assert "_expanded_groups" in [op.name for op in ops]
