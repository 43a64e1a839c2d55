"""Random graphs with fan-out give the same values and gradients however they are run."""

import random

import numpy as np
import pytest

import nbnet as mx
from nbnet.gluon import nn
from tests.support import Lambda, values

pytestmark = pytest.mark.compiled_too

UNARY = [
    lambda F, x: F.tanh(x),
    lambda F, x: F.sigmoid(x * 2 - 0.5),
    lambda F, x: F.Activation(x, act_type="softrelu"),
    lambda F, x: F.transpose(x),
    lambda F, x: F.reshape(F.reshape(x, (-1,)), (-4, int(F.side), -1)),
    lambda F, x: F.softmax(x, axis=0),
    lambda F, x: F.broadcast_mul(x, F.mean(x, axis=1, keepdims=True)),
    lambda F, x: F.concat(*F.split(x, 2, axis=1)[::-1], dim=1) if F.side % 2 == 0 else -x,
    lambda F, x: F.stop_gradient(x) * x,
    lambda F, x: F.Dropout(x, p=0.25),
    lambda F, x: F.identity(x),
]
BINARY = [
    lambda F, a, b: a + b,
    lambda F, a, b: a * b,
    lambda F, a, b: (a - b) / 2,
    lambda F, a, b: F.dot(a, b) / F.side,
    lambda F, a, b: F.FullyConnected(a, b, F.mean(a, axis=0), num_hidden=F.side) / F.side,
    lambda F, a, b: F.broadcast_add(a, F.slice_axis(b, axis=0, begin=1, end=2)),
    lambda F, a, b: F.add_n(a, b, a) / 3,
]
MODES = {
    "hybridized": {},
    "mirrored": {"mirror": True},
    "partitioned": {"backend": "default"},
}


class WithSide:
    def __init__(self, F, side):
        self._F, self.side = F, side

    def __getattr__(self, name):
        return getattr(self._F, name)


def random_function(seed, side):
    def function(F, *inputs):
        choose, F = random.Random(seed), WithSide(F, side)
        made = list(inputs)
        for _ in range(25):
            a, b = choose.choice(made[-4:]), choose.choice(made)
            unary = choose.random() < 0.5
            made.append(choose.choice(UNARY)(F, a) if unary else choose.choice(BINARY)(F, a, b))
        # Every step counts, or a graph would leave out a Dropout that imperative code draws for.
        return F.add_n(made[0], *made[len(inputs) :]), choose.choice(made), made[-1]

    return function


def results(block, arrays, reqs):
    inputs = [mx.nd.array(each) for each in arrays]
    for each, req in zip(inputs, reqs, strict=True):
        each.attach_grad(req)
    for _ in range(2):
        mx.random.seed(7)
        with mx.autograd.record():
            outputs = block(*inputs)
            loss = sum((each * each).sum() for each in outputs)
        loss.backward()
    return [each.asnumpy() for each in (*outputs, *(x.grad for x in inputs))]


def assert_close(found, expected, tolerance=1e-4):
    for got, want in zip(found, expected, strict=True):
        np.testing.assert_allclose(got, want, atol=tolerance * max(1e-3, np.abs(want).max()))


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    ("seed", "side"), [(seed, 5 + seed % 2) for seed in range(12)] + [(20, 131), (21, 132)]
)
def test_random_graph(seed, side, mode):
    arrays = [values(side, side, seed=i) for i in range(3)]
    reqs = ["write", *random.Random(seed).choices(["write", "add", "null"], k=2)]
    block = Lambda(random_function(seed, side))
    expected = results(block, arrays, reqs)
    block.hybridize(**MODES[mode])
    assert_close(results(block, arrays, reqs), expected)


class Branches(nn.HybridBlock):
    def __init__(self, channels, join):
        super().__init__()
        self.left = nn.HybridSequential()
        self.left.add(nn.Conv2D(channels, 3, padding=1, use_bias=False), nn.BatchNorm())
        self.right, self.join = nn.Conv2D(channels, 1), join

    def hybrid_forward(self, F, x):
        left, right = self.left(x), self.right(x)
        return F.tanh(left + right if self.join == "add" else F.concat(left, right))


def random_image_net(seed):
    choose, net = random.Random(seed), nn.HybridSequential()

    def channels():
        return choose.choice([4, 12, 20, 32])

    def smooth():
        return choose.choice([None, "tanh", "sigmoid"])

    layers = [
        lambda: nn.Conv2D(channels(), 3, padding=choose.randrange(2), activation=smooth()),
        lambda: nn.Conv2D(channels(), choose.choice([1, 3, 5]), 2, 2, activation=smooth()),
        lambda: nn.Conv2D(channels(), 3, padding=2, dilation=2, groups=choose.choice([1, 4])),
        lambda: nn.Conv2DTranspose(channels(), 3),
        lambda: nn.BatchNorm(),
        lambda: nn.AvgPool2D(3, 1, 1),
        lambda: nn.MaxPool2D(2, 1),
        lambda: nn.Dropout(0.25),
        lambda: nn.ELU(),
        lambda: Branches(channels(), choose.choice(["add", "concat"])),
    ]
    net.add(*(choose.choice(layers)() for _ in range(6)))
    net.add(*choose.choice([[], [nn.Dense(3)], [nn.GlobalAvgPool2D(), nn.Dense(3)]]))
    return net


@pytest.mark.parametrize("mode", ["hybridized", "mirrored"])
@pytest.mark.parametrize("seed", range(10))
def test_random_image_net(seed, mode):
    def run(hybridize):
        mx.random.seed(seed)
        net, x = random_image_net(seed), mx.nd.array(values(3, 8, 19, 22))
        net.initialize(mx.init.Xavier())
        net.hybridize(hybridize, **MODES[mode])
        predicted = net(x)
        mx.random.seed(seed)
        x.attach_grad()
        with mx.autograd.record():
            y = net(x)
        y.backward(mx.nd.array(values(*y.shape)))
        parameters = net.collect_params().values()
        kept = [p.data() if p.grad_req == "null" else p.grad() for p in parameters]
        # Together, since a bias before BatchNorm has a gradient of nothing but rounding.
        joined = np.concatenate([[0], *(each.asnumpy().ravel() for each in kept)])
        return [joined, *(each.asnumpy() for each in (predicted, y, x.grad, net(x)))]

    assert_close(run(True), run(False), tolerance=5e-4)
