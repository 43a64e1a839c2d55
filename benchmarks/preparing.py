"""What a graph costs before it runs: `python benchmarks/preparing.py [first] [lengths]`.

`first` also runs on the first release, to compare. Each figure is the least of several.
"""

import sys
import time

import nbnet as mx
from nbnet.gluon import nn


def milliseconds(net, x, training=True):
    started = time.perf_counter()
    with mx.autograd.record() if training else mx.autograd.pause():
        y = net(x)
    if training:
        y.backward()
    mx.nd.waitall()
    return 1e3 * (time.perf_counter() - started)


def first():
    """What the first three shapes add to a training step of 180 operators."""
    net, rounds = nn.HybridSequential(), []
    for _ in range(60):
        net.add(nn.Dense(64, "tanh", flatten=False), nn.LayerNorm())
    net.initialize()
    for start in range(100, 180, 10):
        net.hybridize()
        rounds.append([milliseconds(net, mx.nd.ones((4, start + i, 64))) for i in (0, 1, 2, 2)])
    *new, again = map(min, zip(*rounds, strict=True))
    print("shapes 1, 2 and 3 add", ", ".join(f"{each - again:.0f} ms" for each in new))


def lengths():
    """A small GPT-2 that is given a new length at every step, against the same lengths again."""
    for training in False, True:
        net = mx.gluon.model_zoo.text.GPT2(vocabulary=1000, units=256, layers=4, heads=4)
        net.initialize()
        rounds, batches = [], [mx.nd.ones((4, n), dtype="int64") for n in range(60, 100)]
        for _ in range(4):
            net.hybridize()
            times = [[milliseconds(net, x, training) for _ in range(2)] for x in batches]
            rounds.append([sum(column) for column in zip(*times[3:], strict=True)])
        new, again = (min(column) / len(batches[3:]) for column in zip(*rounds, strict=True))
        print(f"{training=}: {new:.1f} ms new, {again:.1f} ms again: {new / again:.2f}")


if __name__ == "__main__":
    for each in sys.argv[1:] or ["first", "lengths"]:
        globals()[each]()
