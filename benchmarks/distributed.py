"""Throughput of ResNet-18 training on one rank and on several, each with one thread.

    python benchmarks/distributed.py [--ranks 2] [--steps 10] [--rounds 3]

Each rank has a batch of 16 images of 32 by 32. The single rank runs without a distributed store.
It also prints an estimate for more machines, from the step time and the size of the gradient.
"""

import argparse
import math
import statistics
import time

import numpy as np

import nbnet as mx
from nbnet import autograd, distributed, gluon
from nbnet.gluon import nn
from nbnet.kvstore._exchange import BUCKET_BYTES

BATCH, WARM_UP = 16, 3
NETWORKS = {"1 Gbit/s": (1e9, 100e-6), "10 Gbit/s": (1e10, 50e-6), "100 Gbit/s": (1e11, 5e-6)}


def stack(*layers):
    net = nn.HybridSequential()
    net.add(*layers)
    return net


def conv_bn(channels, kernel, stride):
    return nn.Conv2D(channels, kernel, stride, kernel // 2, use_bias=False), nn.BatchNorm()


class Residual(gluon.HybridBlock):
    def __init__(self, channels, stride):
        super().__init__()
        self.body = stack(
            *conv_bn(channels, 3, stride), nn.Activation("relu"), *conv_bn(channels, 3, 1)
        )
        self.project = stack(*conv_bn(channels, 1, stride)) if stride > 1 else None

    def hybrid_forward(self, F, x):
        return F.relu(self.body(x) + (x if self.project is None else self.project(x)))


def resnet18():
    stages = [(64, 1), (128, 2), (256, 2), (512, 2)]
    blocks = [Residual(channels, each) for channels, stride in stages for each in (stride, 1)]
    stem = (*conv_bn(64, 3, 1), nn.Activation("relu"))
    return stack(*stem, *blocks, nn.GlobalAvgPool2D(), nn.Dense(10))


def timed(steps):
    """The seconds that a step takes, and the bytes of the gradient."""
    net, loss_of, size = resnet18(), gluon.loss.SoftmaxCrossEntropyLoss(), distributed.size()
    net.initialize(mx.init.Xavier())
    net.hybridize()
    loss_of.hybridize()
    settings, store = {"learning_rate": 1e-3, "momentum": 0.9}, "dist_sync" if size > 1 else "local"
    trainer = gluon.Trainer(net.collect_params(), "sgd", settings, store)
    x, y = mx.nd.random.normal(shape=(BATCH, 3, 32, 32)), mx.nd.array(np.arange(BATCH) % 10)
    ends = []
    for _ in range(WARM_UP + steps):
        with autograd.record():
            loss = loss_of(net(x), y)
        loss.backward()
        trainer.step(BATCH * size)
        mx.nd.waitall()
        ends.append(time.perf_counter())
    trained = [each for each in net.collect_params().values() if each.grad_req != "null"]
    return (ends[-1] - ends[WARM_UP - 1]) / steps, sum(4 * each.data().size for each in trained)


def estimated_speedup(ranks, step, nbytes, bits_per_second, latency):
    """For one rank a machine, a reduce-scatter and an all-gather, and no credit for overlap."""
    transfer = 2 * (ranks - 1) / ranks * nbytes * 8 / bits_per_second
    waits = 3 * math.log2(ranks) * latency * math.ceil(nbytes / BUCKET_BYTES)
    return ranks * step / (step + transfer + waits)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name, default in (("ranks", 2), ("steps", 10), ("rounds", 3)):
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    if options.ranks < 2:
        parser.error("--ranks must be at least 2")
    seconds = {1: [], options.ranks: []}
    for _ in range(options.rounds):  # in turns, so that a busy spell falls on both
        for ranks, found in seconds.items():
            results = distributed.run(
                timed, options.steps, workers=ranks, threads=1, progress=False
            )
            found.append(max(step for step, _ in results))
    alone, together = map(statistics.median, seconds.values())
    nbytes = results[0][1]
    for ranks, step in ((1, alone), (options.ranks, together)):
        spread = f"{min(seconds[ranks]) * 1e3:.0f} to {max(seconds[ranks]) * 1e3:.0f}"
        rate = ranks * BATCH / step
        print(f"{ranks} rank(s): {step * 1e3:.0f} ms a step ({spread}), {rate:.1f} images/s")
    print(f"Speed-up: {options.ranks * alone / together:.2f}. Gradient: {nbytes / 1e6:.1f} MB.")
    counts = (2, 4, 8, 16, 32, 64)
    print(f"\nEstimated, not measured:\n\n| Machines | {' | '.join(map(str, counts))} |")
    print(f"|---|{'---:|' * len(counts)}")
    for name, network in NETWORKS.items():
        gains = (estimated_speedup(count, alone, nbytes, *network) for count in counts)
        print(f"| {name} | {' | '.join(f'{gain:.1f}' for gain in gains)} |")


if __name__ == "__main__":
    main()
