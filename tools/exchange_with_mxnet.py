"""Train and export models in nbnet and in MXNet, and run each one's files in the other.

It also passes on the graphs whose attributes nbnet has to spell specially for MXNet.

    python tools/exchange_with_mxnet.py PYTHON_THAT_HAS_MXNET
"""

import importlib
import subprocess
import sys
import tempfile

import numpy as np

TOLERANCE = 1e-4


def models(mx):
    """Each model with the shape of its input."""
    nn, rnn, zoo = mx.gluon.nn, mx.gluon.rnn, mx.gluon.model_zoo.vision
    more, transforms = mx.gluon.contrib.nn, mx.gluon.data.vision.transforms

    def stack(*layers, kind=nn.HybridSequential):
        net = kind()
        net.add(*layers)
        return net

    class Unrolled(mx.gluon.HybridBlock):
        def __init__(self):
            super().__init__()
            self.cell = rnn.BidirectionalCell(rnn.LSTMCell(4), rnn.GRUCell(4))

        def hybrid_forward(self, F, x):
            return self.cell.unroll(5, x, merge_outputs=True)[0]

    branches = stack(more.Identity(), nn.Conv2D(2, 1), kind=lambda: more.HybridConcurrent(1))
    text = nn.HybridLambda(lambda F, x: F.floor(F.abs(x) * 5)), nn.Embedding(9, 4)
    norms = nn.InstanceNorm(), nn.GroupNorm(2), nn.LayerNorm(), nn.PReLU(), nn.GELU(), nn.Swish()
    growing = nn.Conv2DTranspose(4, 2, 2), more.PixelShuffle2D(2), nn.ReflectionPad2D(1)
    return {
        "mlp": (stack(nn.Dense(8, "relu"), nn.Dropout(0.2), nn.BatchNorm(), nn.Dense(3)), (4, 5)),
        "norms": (stack(nn.Conv1D(4, 2), *norms, nn.AvgPool1D()), (4, 2, 7)),
        "pixels": (stack(transforms.ToTensor(), branches, *growing), (2, 4, 4, 3)),
        "lstm": (stack(*text, rnn.LSTM(4, 2, "NTC", bidirectional=True), rnn.GRU(3)), (4, 5)),
        "cells": (Unrolled(), (2, 5, 3)),
        "resnet18_v1": (zoo.resnet18_v1(classes=3), (4, 3, 32, 32)),
        "mobilenetv2": (zoo.mobilenet_v2_0_25(classes=3), (4, 3, 32, 32)),
    }


def graphs(mx):
    """Each graph of the variable `a`, the shape to give that, and whether it is under np_shape."""
    sym, a = mx.sym, mx.sym.var("a")
    found = {
        "slice_axis": (a.slice_axis(axis=1, begin=1, end=None), (2, 3), False),
        "multi_sum_sq": (sym.multi_sum_sq(a, a * 2, num_arrays=2), (2, 3), False),
        "multi_all_finite": (sym.multi_all_finite(a, a / 0, num_arrays=2), (2, 3), False),
        "zeros of unknown rows": (sym.zeros((0, 3)) + a, (2, 3), False),
    }
    makers = {
        "zeros": sym.zeros,
        "full": lambda shape: sym.full(shape, 2),
        "uniform": lambda shape: sym.random.uniform(1, 1, shape),
    }
    with mx.np_shape():
        for name, make in makers.items():
            for given, shape in (((), ()), ((-1, 3), (2, 3)), ((2, 3), (2, 3))):
                found[f"{name}{given}"] = (make(given) + a, shape, True)
            # MXNet cannot add empty arrays, even in a graph of its own.
            found[f"{name}(0, 3)"] = (sym.concat(make((0, 3)), a, dim=0), (2, 3), True)
    return found


def run_graph(mx, graph, shape):
    a = mx.nd.arange(6).reshape(shape) if shape else mx.nd.ones(shape)
    return graph.eval(a=a)[0].asnumpy()


def write(mx):
    for name, (graph, shape, np_shape) in graphs(mx).items():
        with mx.np_shape(np_shape):
            graph.save(f"{name}.json")
            np.save(f"{name}.npy", run_graph(mx, graph, shape))
    for name, (net, shape) in models(mx).items():
        x = mx.nd.array(np.random.uniform(-1, 1, shape))
        net.initialize(mx.init.Normal(0.1))
        net.hybridize()
        trainer = mx.gluon.Trainer(net.collect_params(), "adam")
        for _ in range(3):
            with mx.autograd.record():
                loss = (net(x) - 1).square()
            loss.backward()
            trainer.step(len(x))
        mx.nd.save(f"{name}.arrays", [x, net(x)])
        net.export(name)
        net.save_parameters(f"{name}.params")


def read(mx):
    for name, (_, shape, np_shape) in graphs(mx).items():
        with mx.np_shape(np_shape):
            found = run_graph(mx, mx.sym.load(f"{name}.json"), shape)
        assert np.array_equal(found, np.load(f"{name}.npy")), name
        print(f"{name} in {mx.__name__}: the same")
    for name, (net, _) in models(mx).items():
        x, expected = mx.nd.load(f"{name}.arrays")
        net.load_parameters(f"{name}.params")
        graph = mx.gluon.SymbolBlock.imports(f"{name}-symbol.json", "data", f"{name}-0000.params")
        scale = expected.abs().max().asscalar()
        errors = [(each(x) - expected).abs().max().asscalar() / scale for each in (graph, net)]
        print(f"{name} in {mx.__name__}: export {errors[0]:.1e}, parameters {errors[1]:.1e}")
        assert all(error < TOLERANCE for error in errors)


def main():
    if len(sys.argv) == 3:
        return {"write": write, "read": read}[sys.argv[1]](importlib.import_module(sys.argv[2]))
    pythons = {"nbnet": sys.executable, "mxnet": sys.argv[1]}
    for order in (("nbnet", "mxnet"), ("mxnet", "nbnet")):
        with tempfile.TemporaryDirectory() as folder:
            for action, name in zip(("write", "read"), order, strict=True):
                subprocess.run([pythons[name], __file__, action, name], cwd=folder, check=True)
    return None


if __name__ == "__main__":
    main()
