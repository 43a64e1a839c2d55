"""The timed workloads, written once against MXNet's API for both nbnet and MXNet itself.

Each function takes the framework and whether to hybridize, and returns one step of work.
A step ends by reading a number back, so that an asynchronous engine has really finished.
"""

import numpy as np


def _data(mx, *shape):
    return mx.nd.array(np.random.RandomState(0).standard_normal(shape).astype("float32"))


def _labels(mx, classes, *shape):
    return mx.nd.array(np.random.RandomState(1).randint(classes, size=shape).astype("float32"))


def _stack(mx, *layers):
    net = mx.gluon.nn.HybridSequential()
    net.add(*layers)
    return net


def _training(mx, hybrid, net, x, y, optimizer="sgd"):
    net.initialize(mx.init.Xavier())
    return training_step(mx, hybrid, net, x, y, optimizer, mx.gluon.loss.SoftmaxCrossEntropyLoss())


def training_step(mx, hybrid, net, x, y, optimizer, loss_of):
    if hybrid:
        net.hybridize(static_alloc=True, static_shape=True)
        loss_of.hybridize(static_alloc=True, static_shape=True)
    options = {"learning_rate": 1e-3, **({"momentum": 0.9} if optimizer == "sgd" else {})}
    trainer = mx.gluon.Trainer(net.collect_params(), optimizer, options)

    def step():
        with mx.autograd.record():
            loss = loss_of(net(x), y)
        loss.backward()
        trainer.step(x.shape[0])
        mx.nd.waitall()
        return float(loss.mean().asscalar())

    return step


def tiny_ops(mx, hybrid):
    """300 recorded operators on 16x16 arrays, then backward: pure overhead."""

    class Chain(mx.gluon.HybridBlock):
        def hybrid_forward(self, F, x, w):
            for _ in range(100):
                x = F.tanh(F.dot(x, w) + x)
            return x

    net, x, w = Chain(), _data(mx, 16, 16), _data(mx, 16, 16) * 0.01
    w.attach_grad()
    if hybrid:
        net.hybridize(static_alloc=True, static_shape=True)

    def step():
        with mx.autograd.record():
            y = net(x, w)
        y.backward()
        return float(w.grad.sum().asscalar())

    return step


def pointwise(mx, hybrid):
    """A gated activation on a million values, forward and backward: fusion."""

    class Gate(mx.gluon.HybridBlock):
        def hybrid_forward(self, F, x):
            return F.sigmoid(x * 1.5 + 0.5) * F.tanh(x) + F.relu(x) * 0.1

    net, x = Gate(), _data(mx, 1024, 1024)
    x.attach_grad()
    if hybrid:
        net.hybridize(static_alloc=True, static_shape=True)

    def step():
        with mx.autograd.record():
            y = net(x)
        y.backward()
        return float(x.grad[0, 0].asscalar())

    return step


def mlp(mx, hybrid):
    nn = mx.gluon.nn
    net = _stack(mx, nn.Dense(512, "relu"), nn.Dense(256, "relu"), nn.Dense(10))
    return _training(mx, hybrid, net, _data(mx, 128, 784), _labels(mx, 10, 128))


def lenet_model(mx):
    nn = mx.gluon.nn
    return _stack(
        mx,
        nn.Conv2D(6, 5, padding=2, activation="relu"),
        nn.MaxPool2D(2),
        nn.Conv2D(16, 5, activation="relu"),
        nn.MaxPool2D(2),
        nn.Dense(120, "relu"),
        nn.Dense(84, "relu"),
        nn.Dense(10),
    )


def lenet(mx, hybrid, batch=128):
    x, y = _data(mx, batch, 1, 28, 28), _labels(mx, 10, batch)
    return _training(mx, hybrid, lenet_model(mx), x, y)


def _resnet18(mx, stem, classes):
    nn = mx.gluon.nn

    def conv_bn(channels, kernel, stride):
        conv = nn.Conv2D(channels, kernel, stride, kernel // 2, use_bias=False)
        return conv, nn.BatchNorm()

    class Residual(mx.gluon.HybridBlock):
        def __init__(self, channels, stride):
            super().__init__()
            self.body = _stack(
                mx, *conv_bn(channels, 3, stride), nn.Activation("relu"), *conv_bn(channels, 3, 1)
            )
            self.project = _stack(mx, *conv_bn(channels, 1, stride)) if stride > 1 else None

        def hybrid_forward(self, F, x):
            return F.relu(self.body(x) + (x if self.project is None else self.project(x)))

    first = [*conv_bn(64, 3, 1), nn.Activation("relu")]
    if stem == "imagenet":
        first = [*conv_bn(64, 7, 2), nn.Activation("relu"), nn.MaxPool2D(3, 2, 1)]
    stages = [(64, 1), (128, 2), (256, 2), (512, 2)]
    blocks = [Residual(c, s) for c, stride in stages for s in (stride, 1)]
    return _stack(mx, *first, *blocks, nn.GlobalAvgPool2D(), nn.Dense(classes))


def resnet18_train(mx, hybrid, batch=16):
    net = _resnet18(mx, "cifar", 10)
    return _training(mx, hybrid, net, _data(mx, batch, 3, 32, 32), _labels(mx, 10, batch))


def resnet18_infer(mx, hybrid):
    net, x = _resnet18(mx, "imagenet", 1000), _data(mx, 1, 3, 224, 224)
    net.initialize(mx.init.Xavier())
    if hybrid:
        net.hybridize(static_alloc=True, static_shape=True)
    return lambda: float(net(x).sum().asscalar())


def lstm(mx, hybrid):
    nn = mx.gluon.nn
    net = _stack(
        mx,
        nn.Embedding(1000, 128),
        mx.gluon.rnn.LSTM(256, 2, layout="NTC", input_size=128),
        nn.Dense(1000, flatten=False),
    )
    return _training(mx, hybrid, net, _labels(mx, 1000, 32, 35), _labels(mx, 1000, 32, 35))


def transformer(mx, hybrid):
    nn = mx.gluon.nn
    width, heads = 128, 4

    def linear(units, activation=None):
        return nn.Dense(units, activation, flatten=False)

    class Encoder(mx.gluon.HybridBlock):
        def __init__(self):
            super().__init__()
            self.q, self.k, self.v, self.out = (linear(width) for _ in range(4))
            self.feed = _stack(mx, linear(4 * width, "relu"), linear(width))
            self.norm1, self.norm2 = nn.LayerNorm(), nn.LayerNorm()

        def hybrid_forward(self, F, x):
            q, k, v = (
                p(x).reshape((0, 0, heads, -1)).transpose((0, 2, 1, 3)).reshape((-3, 0, 0))
                for p in (self.q, self.k, self.v)
            )
            weights = F.softmax(F.batch_dot(q, k, transpose_b=True) * (width / heads) ** -0.5)
            mixed = F.batch_dot(weights, v).reshape((-4, -1, heads, 0, 0))
            x = self.norm1(x + self.out(mixed.transpose((0, 2, 1, 3)).reshape((0, 0, -1))))
            return self.norm2(x + self.feed(x))

    net = _stack(mx, nn.Embedding(1000, width), Encoder(), Encoder(), linear(1000))
    x = _labels(mx, 1000, 16, 64)
    return _training(mx, hybrid, net, x, x, "adam")
