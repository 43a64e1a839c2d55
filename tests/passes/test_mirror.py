"""Mirroring keeps less, and changes no result."""

import gc

import numpy as np
import pytest

import nbnet as mx
from nbnet._core.runtime.storage import pool
from nbnet.gluon import nn
from tests.support import close, nd, values


def bytes_held_by(forward):
    mx.nd.waitall()
    gc.collect()
    before = pool.used_bytes()
    result = forward()
    mx.nd.waitall()
    return pool.used_bytes() - before, result


def chain(mirror, *extra):
    mx.random.seed(0)
    net = nn.HybridSequential()
    for _ in range(36):
        net.add(nn.Dense(32, "tanh", in_units=32), *(make() for make in extra))
    net.initialize(mx.init.Orthogonal(1.0))
    net.hybridize(mirror=mirror)
    return net


def recorded(net, x):
    with mx.autograd.record():
        return net(x)


@pytest.mark.parametrize("how", ["argument", "environment"])
def test_a_chain_keeps_about_the_root_of_its_activations(how, monkeypatch):
    x = nd(values(64, 32))
    plain = chain(False)
    everything, _ = bytes_held_by(lambda: recorded(plain, x))
    if how == "environment":
        monkeypatch.setenv("MXNET_BACKWARD_DO_MIRROR", "1")
    mirrored = chain(True if how == "argument" else None)
    some, _ = bytes_held_by(lambda: recorded(mirrored, x))
    assert everything >= 36 * 64 * 32 * 4
    assert some <= everything / 2.5


def test_masks_repeat_and_states_advance_once():
    def run(mirror):
        net = chain(mirror, lambda: nn.BatchNorm(in_channels=32), lambda: nn.Dropout(0.1))
        x = nd(values(64, 32), "write")
        recorded(net, x).backward(nd(values(64, 32, seed=1)))
        states = [p.data() for p in net.collect_params(".*running").values()]
        return [each.asnumpy() for each in (x.grad, *states)]

    for got, want in zip(run(True), run(False), strict=True):
        np.testing.assert_allclose(got, want, atol=1e-3 * np.abs(want).max())


def test_force_mirroring_drops_just_the_marked_values():
    def held(**attributes):
        y = mx.sym.var("x")
        for _ in range(8):
            with mx.AttrScope(**attributes):
                y = mx.sym.softmax(y)
            y = mx.sym.softmax(y * 9, axis=0)
        block, x = mx.gluon.SymbolBlock(y, mx.sym.var("x")), nd(values(64, 32), "write")
        size, out = bytes_held_by(lambda: recorded(block, x))
        out.backward(nd(values(64, 32, seed=1)))
        return size, x.grad.asnumpy()

    (plain, expected), (forced, found) = held(), held(force_mirroring="True")
    assert plain - forced == 8 * 64 * 32 * 4
    close(found, expected)


def test_a_python_operator_is_never_run_again():
    calls = []

    @mx.operator.define(name="counted_for_mirroring")
    def counted(x):
        calls.append(1)
        return x

    counted.gradient(lambda g, x, y: g)
    net = chain(True, lambda: nn.HybridLambda(lambda F, x: counted(x)))
    recorded(net, nd(values(4, 32))).backward()
    assert len(calls) == 36


def norm_then_pool():
    return [nn.BatchNorm(), nn.MaxPool2D(2, 1)]


def three_stages():
    def stage():
        return [nn.Conv2D(8, 3, padding=1), nn.BatchNorm(), nn.ELU(), nn.MaxPool2D(2, 1)]

    return [*stage(), *stage(), *stage()]


def norm_then_max():
    return [nn.BatchNorm(), nn.HybridLambda(lambda F, x: x.max(axis=(2, 3))), nn.Dense(3)]


@pytest.mark.parametrize(
    ("layers", "shape", "dtype"),
    [
        (norm_then_pool, (3, 8, 6, 6), "float32"),
        (norm_then_pool, (8, 16, 24, 24), "float64"),
        (three_stages, (3, 8, 6, 6), "float32"),
        (norm_then_max, (8, 16, 24, 24), "float32"),
    ],
)
def test_a_maximum_after_batch_norm_keeps_its_gradient(layers, shape, dtype):
    random = np.random.default_rng(0)
    net, x = nn.HybridSequential(), mx.nd.array(random.normal(size=shape), dtype=dtype)
    net.add(*layers())
    net.initialize(mx.init.Xavier())
    net.cast(dtype)
    head = mx.nd.array(random.normal(size=net(x).shape), dtype=dtype)
    for each in net.collect_params(".*(gamma|beta)").values():
        each.set_data(mx.nd.array(random.normal(size=each.shape), dtype=dtype))

    def gradient():
        x.attach_grad()
        with mx.autograd.record():
            y = net(x)
        y.backward(head)
        return x.grad.asnumpy()

    plain = gradient()
    net.hybridize(mirror=True)
    np.testing.assert_allclose(gradient(), plain, atol=1e-3 * np.abs(plain).max())
