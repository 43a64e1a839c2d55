"""Training on all of Fashion-MNIST: `python benchmarks/accuracy.py FOLDER [lenet | resnet]`.

FOLDER has the four idx files. `resnet` is for comparing settings of NBNET_WINOGRAD.
"""

import sys

import numpy as np
from workloads_gluon import _stack, lenet_model

import nbnet as mx
from nbnet import autograd, gluon, nd

loss_of = gluon.loss.SoftmaxCrossEntropyLoss()


def normalized(channels, stride=1):
    conv = gluon.nn.Conv2D(channels, 3, stride, 1, use_bias=False)
    return _stack(mx, conv, gluon.nn.BatchNorm(), gluon.nn.Activation("relu"))


class Residual(gluon.HybridBlock):
    def __init__(self, channels):
        super().__init__()
        self.body = _stack(mx, normalized(channels), normalized(channels))

    def hybrid_forward(self, F, x):
        return x + self.body(x)


def resnet_model(mx):
    stages = [(normalized(channels, 2), Residual(channels)) for channels in (32, 64)]
    return _stack(mx, *stages[0], *stages[1], gluon.nn.GlobalAvgPool2D(), gluon.nn.Dense(10))


def load(folder, train):
    images, labels = gluon.data.vision.FashionMNIST(folder, train=train)[:]
    return images.astype("float32").transpose((0, 3, 1, 2)) / 255, nd.array(labels)


def start(model, hybrid):
    mx.random.seed(0)
    np.random.seed(0)
    net = model(mx)
    net.initialize(mx.init.Xavier())
    net.hybridize(hybrid)
    return net


def backward(net, x, y):
    with autograd.record():
        loss = loss_of(net(x), y)
    loss.backward()


def accuracy_after(epochs, net, training, test):
    trainer = gluon.Trainer(net.collect_params(), "adam", {"learning_rate": 0.002})
    for _ in range(epochs):
        for batch in mx.io.NDArrayIter(*training, 128, shuffle=True):
            backward(net, *batch.data, *batch.label)
            trainer.step(128)
    metric = mx.metric.Accuracy()
    for batch in mx.io.NDArrayIter(*test, 500):
        metric.update(batch.label, [net(*batch.data)])
    return metric.get()[1]


def main(folder, name="lenet"):
    model, epochs = {"lenet": (lenet_model, 3), "resnet": (resnet_model, 2)}[name]
    training, test = load(folder, True), load(folder, False)
    gradients = []
    for hybrid in (False, True):
        net = start(model, hybrid)
        backward(net, *(each[:128] for each in training))
        weights = [p for p in net.collect_params().values() if p.grad_req != "null"]
        gradients.append([each.grad().asnumpy() for each in weights])
        if hybrid or name == "lenet":
            print(f"{name}, {hybrid=}: {accuracy_after(epochs, net, training, test):.2%}")
    worst = max(abs(a - b).max() / abs(a).max() for a, b in zip(*gradients, strict=True))
    print(f"The two modes' first gradients differ by at most {worst:.1e} of the largest.")


if __name__ == "__main__":
    main(*sys.argv[1:])
