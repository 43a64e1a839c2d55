"""`nbnet demo`: train a small network on the bundled images, and record one step of it."""

import argparse
import os
from pathlib import Path
from typing import Any

import numpy as np

from .. import autograd, gluon, initializer, metric, random
from .._core import ArgumentError
from ..gluon import nn
from ..gluon.data.vision import FashionMNISTSample, transforms

_BATCH_SIZE = 64
_RECORDED_IMAGES = 8


def add_to(commands: Any) -> None:
    summary = "train on a sample of Fashion-MNIST, and write the debugger's view of one step"
    parser = commands.add_parser("demo", help=summary, description=summary.capitalize() + ".")
    parser.add_argument("--epochs", type=_positive, default=5, help="default: %(default)s")
    parser.add_argument(
        "--output", type=Path, default=Path("nbnet-demo.html"), help="default: %(default)s"
    )
    parser.set_defaults(run=lambda arguments: run(arguments.epochs, arguments.output))


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive whole number")
    return int(text)


def lenet() -> nn.HybridSequential:
    net = nn.HybridSequential(prefix="net_")
    net.add(
        nn.Conv2D(6, 5, padding=2, activation="relu"),
        nn.MaxPool2D(2),
        nn.Conv2D(16, 5, activation="relu"),
        nn.MaxPool2D(2),
        nn.Dense(120, "relu"),
        nn.Dense(84, "relu"),
        nn.Dense(10),
    )
    return net


def run(epochs: int, output: Path) -> None:
    from tqdm import tqdm

    from .. import debug

    if output.suffix != ".html" or not os.access(output.absolute().parent, os.W_OK):
        raise ArgumentError(f"--output must be an .html file in a writable folder, not {output}.")
    random.seed(0)
    np.random.seed(0)
    train, test = (
        FashionMNISTSample(train=is_train).transform_first(transforms.ToTensor())
        for is_train in (True, False)
    )
    net, loss_of = lenet(), gluon.loss.SoftmaxCrossEntropyLoss(prefix="loss_")
    net.initialize(initializer.Xavier())
    net.hybridize()
    trainer = gluon.Trainer(net.collect_params(), "adam", {"learning_rate": 0.003})

    def step(images: Any, labels: Any) -> Any:
        with autograd.record():
            loss = loss_of(net(images), labels)
        loss.backward()
        trainer.step(len(images))
        return loss

    print(f"Training LeNet on {len(train):,} Fashion-MNIST images.")
    print("The first run on a machine also compiles kernels, which later runs reuse.", flush=True)
    batches = gluon.data.DataLoader(train, _BATCH_SIZE, shuffle=True)
    for epoch in range(1, epochs + 1):
        mean_loss = metric.Loss()
        with tqdm(batches, f"epoch {epoch}/{epochs}", unit="batch") as progress:
            for images, labels in progress:
                mean_loss.update(None, step(images, labels))
                progress.set_postfix_str(f"loss {mean_loss.get()[1]:.3f}", refresh=False)

    accuracy = metric.Accuracy()
    for images, labels in gluon.data.DataLoader(test, 250):
        accuracy.update(labels, net(images))
    print(f"Test accuracy: {accuracy.get()[1]:.1%} on {len(test):,} images.")

    images, labels = next(iter(gluon.data.DataLoader(train, _RECORDED_IMAGES)))
    with debug.record() as recording:
        step(images, labels)
    recording.save(output)
    print(f"Wrote {output}. Open it in a browser to step through one training step.")
