"""Hybridized against imperative."""

import numpy as np
import pytest

import nbnet as mx
from nbnet.gluon import nn
from tests.support import GLUON_MODES, Lambda, batch_norm_reference, close, in_mode, nd, values

pytestmark = [
    pytest.mark.compiled_too,
    pytest.mark.filterwarnings("ignore:.*not used by any computation"),
]


@pytest.mark.parametrize("mode", GLUON_MODES)
def test_block_returns_its_parameter_and_input(mode):
    """Outputs that are just a parameter or an input, even twice over, pass gradients back."""

    class Through(mx.gluon.HybridBlock):
        def __init__(self):
            super().__init__()
            self.level = self.params.get("level", shape=(2,), init="ones")

        def hybrid_forward(self, F, x, level):
            return level, x, x

    block, x = in_mode(Through(), mode), nd([3, 4], "write")
    block.initialize()
    with mx.autograd.record():
        level, first, second = block(x)
        loss = 2 * level + 3 * first + 5 * second
    loss.backward()
    close(loss, [26, 34])
    close(block.level.grad(), [2, 2])
    close(x.grad, [8, 8])


@pytest.mark.parametrize("mode", GLUON_MODES)
def test_outputs_left_out_of_the_loss(mode):
    """Outputs that the loss ignores, constant or not, contribute nothing to the gradient."""

    class Heads(mx.gluon.HybridBlock):
        def __init__(self):
            super().__init__()
            self.grid = self.params.get_constant("grid", values(4, 5))

        def hybrid_forward(self, F, x, grid):
            return x * x, F.slice_like(grid, x), F.exp(x), F.argmax(x, axis=1), F.identity(grid)

    data = values(2, 3, seed=1)
    block, x = in_mode(Heads(), mode), nd(data, "write")
    block.initialize()
    for _ in range(2):
        with mx.autograd.record():
            outputs = block(x)
            loss = outputs[0].sum()
        loss.backward()
        close(x.grad, 2 * data)
        close(outputs[1], values(4, 5)[:2, :3])


@pytest.mark.parametrize("mode", GLUON_MODES)
def test_block_called_twice_before_backward(mode):
    """Two recorded calls of one block keep separate outputs and separate saved values."""
    block = in_mode(Lambda(lambda F, x: F.sin(F.exp(x))), mode)
    data = [values(2, 3, seed=s) for s in (0, 1)]
    inputs = [nd(d, "write") for d in data]
    with mx.autograd.record():
        outputs = [block(x) for x in inputs]
    block(nd(values(2, 3, seed=2))).wait_to_read()
    mx.autograd.backward(outputs)
    for d, x, y in zip(data, inputs, outputs, strict=False):
        close(y, np.sin(np.exp(d)))
        close(x.grad, np.cos(np.exp(d)) * np.exp(d))


@pytest.mark.parametrize("mirror", ["0", "1"])
def test_batch_norm_under_mirroring(mirror, monkeypatch):
    """BatchNorm then ReLU has the right gradients, and one pass moves the running mean once."""
    monkeypatch.setenv("MXNET_BACKWARD_DO_MIRROR", mirror)
    net = mx.sym.BatchNorm(mx.sym.var("x"), fix_gamma=False, eps=1e-3, momentum=0.5, name="bn")
    exe = mx.sym.Activation(net, act_type="relu").simple_bind(mx.cpu(), x=(6, 3))
    x, gamma, beta, head = (
        values(6, 3) + 2,
        values(3, seed=1),
        values(3, seed=2) / 4,
        values(6, 3, seed=3),
    )
    exe.aux_dict["bn_moving_mean"][:] = 0
    exe.aux_dict["bn_moving_var"][:] = 1
    exe.forward(is_train=True, x=nd(x), bn_gamma=nd(gamma), bn_beta=nd(beta))
    exe.backward(nd(head))
    normal = batch_norm_reference(x, gamma, beta, head, 1e-3)[0]
    grads = batch_norm_reference(x, gamma, beta, head * (normal > 0), 1e-3)[1:]
    close(exe.outputs[0], np.maximum(normal, 0), 1e-4)
    for name, expected in zip(["x", "bn_gamma", "bn_beta"], grads, strict=False):
        close(exe.grad_dict[name], expected, 1e-4)
    close(exe.aux_dict["bn_moving_mean"], x.mean(0) / 2, 1e-4)


@pytest.mark.parametrize("mode", ["imperative", "hybrid"])
def test_running_mean_moves_without_backward(mode):
    """A forward pass in training mode updates BatchNorm's running mean; no backward is needed."""
    layer, x = in_mode(nn.BatchNorm(momentum=0.5), mode), values(6, 3, 2, 2) + 2
    layer.initialize()
    for _ in range(2):
        with mx.autograd.record():
            layer(nd(x)).wait_to_read()
    close(layer.running_mean.data(), 0.75 * x.mean(axis=(0, 2, 3)), 1e-4)
