"""What `debug.watch` costs, and that it raises no false alarm: `python benchmarks/watching.py`.

The parts are `overhead`, `memory`, `opening` and `healthy`; give some of them to run only those.
Names of workloads after `overhead` or `healthy` choose among those.
"""

import sys
import time
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).parents[1]))

import numpy as np
import psutil
import workloads_gluon

import nbnet as mx
from nbnet import autograd, debug, gluon, nd
from nbnet._core import aside
from nbnet.gluon import nn
from nbnet.gluon.model_zoo import text

DEBIAN = Path("/usr/share/datasets/fashion-mnist")
STEPS, TURN = {"lenet": 400, "transformer": 400, "resnet18_train": 100}, 5
SEEDS = range(3)


def clocks() -> np.ndarray:
    return np.array([time.perf_counter(), time.process_time()])


def overhead(*names: str) -> None:
    """Two copies of a model take turns, one of them watched, so that both meet the same load."""
    for name in names or STEPS:
        steps = STEPS.get(name, 400)
        for hybrid in (False, True):
            plain, watched = (getattr(workloads_gluon, name)(mx, hybrid) for _ in range(2))
            with debug.watch() as history:  # compiles the kernels, also those that measure
                plain(), watched()
                assert history.blocks
            unwatched, started = np.zeros(2), clocks()
            with debug.watch() as history:
                for _ in range(steps // TURN):
                    for _ in range(TURN):
                        watched()
                    unwatched -= clocks()
                    with aside():
                        for _ in range(TURN):
                            plain()
                    unwatched += clocks()
                assert not history.findings
            wall, cpu = (clocks() - started - unwatched) / unwatched - 1
            mode, step = "hybridized" if hybrid else "imperative", unwatched[0] / steps * 1000
            print(f"{name}, {mode}: {step:.1f} ms a step; {wall:+.1%} time, {cpu:+.1%} CPU time")


def fit(net: Any, batches: Iterator[Any], loss_of: Any, *optimizer: Any) -> None:
    trainer = gluon.Trainer(net.collect_params(), *optimizer)
    for x, y in batches:
        with autograd.record():
            loss = loss_of(net(x), y)
        loss.backward()
        trainer.step(len(x))


def stack(*layers: Any) -> Any:
    net = nn.HybridSequential()
    net.add(*layers)
    net.initialize(mx.init.Xavier())
    net.hybridize()
    return net


def memory() -> None:
    net, random, sizes = stack(nn.Dense(32, "relu"), nn.Dense(1)), np.random.default_rng(0), []

    def batches() -> Iterator[Any]:
        for count in range(1, 50_001):
            x = random.normal(size=(32, 8))
            yield nd.array(x), nd.array(np.sin(x[:, 0]) + random.normal(0, 0.1, 32))
            if count % 10_000 == 0:
                sizes.append(f"{psutil.Process().memory_info().rss / 2**20:.0f}")

    with debug.watch() as history:
        fit(net, batches(), gluon.loss.L2Loss(), "adam")
    print(f"MiB in use after each 10,000 iterations: {', '.join(sizes)}")
    print(f"{history!r} takes {history.nbytes / 2**20:.0f} MiB, and has {history.rewindable}")


def images(batch_size: int, count: int) -> Iterator[Any]:
    """`count` batches of Fashion-MNIST from Debian's package, or else of nbnet's sample of it."""
    vision = gluon.data.vision
    data = vision.FashionMNIST(DEBIAN) if DEBIAN.exists() else vision.FashionMNISTSample()
    data = data.transform_first(vision.transforms.ToTensor())
    loader = gluon.data.DataLoader(data, batch_size, shuffle=True)
    while count > 0:
        for batch, _ in zip(loader, range(count), strict=False):
            count -= 1
            yield batch


def lenet(activation: str = "relu") -> Any:
    first = nn.Conv2D(6, 5, padding=2, activation=activation), nn.MaxPool2D(2)
    second = nn.Conv2D(16, 5, activation=activation), nn.MaxPool2D(2)
    return stack(*first, *second, nn.Dense(120, activation), nn.Dense(84, activation), nn.Dense(10))


def opening() -> None:
    with debug.watch() as history:
        fit(lenet(), images(128, 469), gluon.loss.SoftmaxCELoss(), "adam")
    seconds = []
    for iteration in (49, 0, 249, 349, 449, 468):
        started = clocks()
        history.rewind(iteration)._document()
        seconds.append("{:.2f} s ({:.2f} of CPU time)".format(*clocks() - started))
    print(f"{history!r} has {history.rewindable}, and opens one in {', '.join(seconds)}")


def on_one_batch(name: str, count: int) -> Callable[[], None]:
    def run() -> None:
        step = getattr(workloads_gluon, name)(mx, True)
        for _ in range(count):
            step()

    return run


def on_images(make: Callable[[], Any], size: int, count: int, *optimizer: Any) -> Any:
    return lambda: fit(make(), images(size, count), gluon.loss.SoftmaxCELoss(), *optimizer)


def distilgpt2() -> None:
    """Fine-tuning on nbnet's own manual."""
    name = "distilbert/distilgpt2"
    net, tokenizer = text.from_pretrained(name), text.tokenizer_of(name)
    manual = (Path(__file__).parents[1] / "docs" / "debugger.md").read_text(encoding="utf-8")
    tokens = np.array(tokenizer.encode(manual).ids)
    starts = np.random.randint(len(tokens) - 33, size=(60, 2, 1))
    batches = (
        (nd.array(tokens[at + range(32)]), nd.array(tokens[at + range(1, 33)])) for at in starts
    )
    fit(net, batches, gluon.loss.SoftmaxCELoss(), "adam", {"learning_rate": 5e-5})


def perceptron() -> Any:
    return stack(nn.Dense(256, "relu"), nn.Dropout(0.2), nn.Dense(64, "relu"), nn.Dense(10))


HEALTHY = {
    "mlp": on_one_batch("mlp", 300),
    "lenet": on_one_batch("lenet", 300),
    "lstm": on_one_batch("lstm", 160),
    "transformer": on_one_batch("transformer", 200),
    "resnet18_train": on_one_batch("resnet18_train", 60),
    "lenet_adam": on_images(lenet, 128, 470, "adam"),
    "lenet_sgd": on_images(lenet, 64, 600, "sgd", {"learning_rate": 0.05, "momentum": 0.9}),
    "lenet_sigmoid": on_images(lambda: lenet("sigmoid"), 64, 600, "adam", {"learning_rate": 0.003}),
    "perceptron": on_images(perceptron, 64, 1000, "sgd", {"learning_rate": 0.1}),
    "perceptron_batch_2": on_images(perceptron, 2, 2000, "adam"),
    "distilgpt2": distilgpt2,
}


def healthy(*names: str) -> None:
    warnings.filterwarnings("error", "debug.watch")
    for name in names or HEALTHY:
        for seed in SEEDS:
            mx.random.seed(seed)
            np.random.seed(seed)
            with debug.watch() as history:
                HEALTHY[name]()
            print(f"{name}, seed {seed}: {history!r}", *history.findings, flush=True)


if __name__ == "__main__":
    parts: dict[str, Any] = {each.__name__: each for each in (overhead, memory, opening, healthy)}
    chosen = [each for each in sys.argv[1:] if each in parts]
    for part in chosen or parts:
        parts[part](*(each for each in sys.argv[1:] if each not in parts))
