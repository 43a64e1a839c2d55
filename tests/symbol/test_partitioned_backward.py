"""Partitioned graphs."""

import numpy as np
import pytest

import nbnet as mx
from tests.support import GLUON_MODES, Lambda, close, forward_backward, nd, values

pytestmark = pytest.mark.compiled_too

# These require the built-in backend "default" to be usable without any set-up. They check
# numbers only: how many subgraphs it forms, if any, is the implementation's choice.

# name -> (function, its NumPy value, its NumPy gradient) for an input of shape (2, 6)
PARTITIONED = {
    "reshape": (
        lambda F, x: F.reshape(x, shape=(-1,)),
        lambda x: x.ravel(),
        lambda x, g: g.reshape(2, 6),
    ),
    "transpose": (lambda F, x: F.transpose(x), lambda x: x.T, lambda x, g: g.T),
    "sum_of_shifted": (
        lambda F, x: F.sum(x + 1, axis=0),
        lambda x: (x + 1).sum(0),
        lambda x, g: np.stack([g, g]),
    ),
    "mixed": (
        lambda F, x: F.exp(F.transpose(F.reshape(F.sin(x), shape=(3, 4)))),
        lambda x: np.exp(np.sin(x).reshape(3, 4).T),
        lambda x, g: g.T.reshape(2, 6) * np.exp(np.sin(x)) * np.cos(x),
    ),
}


def check_block(block, case, grad_req="write"):
    _, value, gradient = PARTITIONED[case]
    x, expected = nd(values(2, 6), grad_req), np.zeros((2, 6))
    for step in range(3):
        data = values(2, 6, seed=step)
        head = values(*value(data).shape, seed=10 + step)
        x[:] = data
        with mx.autograd.record():
            y = block(x)
        y.backward(nd(head))
        expected = gradient(data, head) + (expected if grad_req == "add" else 0)
        close(y, value(data))
        close(x.grad, expected)


@pytest.mark.parametrize("mode", ["hybrid", "static_shape"])
@pytest.mark.parametrize("case", PARTITIONED)
def test_partitioned_block_backward(case, mode):
    """hybridize(backend="default") changes neither outputs nor gradients, step after step."""
    block = Lambda(PARTITIONED[case][0])
    block.hybridize(backend="default", **GLUON_MODES[mode])
    check_block(block, case)


def test_partitioned_block_accumulates():
    """A block partitioned with optimize_for honours grad_req="add"."""
    block = Lambda(PARTITIONED["mixed"][0])
    block.optimize_for(nd(values(2, 6)), backend="default")
    check_block(block, "mixed", "add")


@pytest.mark.parametrize("route", ["optimize_for", "get_backend_symbol", "saved", "environment"])
def test_partitioned_symbol_backward(route, monkeypatch):
    """However it is partitioned, and after JSON, a symbol keeps its outputs and gradients."""
    fn, value, gradient = PARTITIONED["mixed"]
    if route == "environment":
        monkeypatch.setenv("MXNET_SUBGRAPH_BACKEND", "default")
    partition = {
        "optimize_for": lambda s: s.optimize_for("default"),
        "get_backend_symbol": lambda s: s.get_backend_symbol("default"),
        "saved": lambda s: mx.sym.load_json(s.optimize_for("default").tojson()),
        "environment": lambda s: s,
    }[route]
    x, head = values(2, 6), values(4, 3, seed=1)
    out, grad = forward_backward(lambda F, x: partition(fn(F, x)), x, head, "symbol")
    close(out, value(x))
    close(grad, gradient(x, head))
