"""Mirroring and gradient requests."""

import numpy as np
import pytest

import nbnet as mx
from tests.support import close, forward_backward, nd, values

pytestmark = pytest.mark.compiled_too


@pytest.mark.parametrize("grad_req", ["write", "add"])
@pytest.mark.parametrize("mirror", ["0", "1"])
def test_transposes_under_mirroring(mirror, grad_req, monkeypatch):
    """Chained transposes give the same gradient with MXNET_BACKWARD_DO_MIRROR on or off."""
    monkeypatch.setenv("MXNET_BACKWARD_DO_MIRROR", mirror)
    net = (
        mx.sym.var("x", shape=(2, 3, 4, 5))
        .transpose(axes=(0, 3, 1, 2))
        .transpose(axes=(1, 0, 3, 2))
    )
    exe = net.simple_bind(mx.cpu(), grad_req=grad_req)
    x, head = values(2, 3, 4, 5), values(5, 2, 4, 3, seed=1)
    exe.grad_dict["x"][:] = 10
    close(exe.forward(is_train=True, x=nd(x))[0], np.einsum("abcd->dacb", x))
    exe.backward(nd(head))
    close(exe.grad_dict["x"], np.einsum("dacb->abcd", head) + (10 if grad_req == "add" else 0))


def test_mirroring_switched_on_later(monkeypatch):
    """Mirroring may be switched on mid-run, and an output may serve as its own head gradient."""
    x = values(1, 3, 2, 4)
    for mirror in "01":
        monkeypatch.setenv("MXNET_BACKWARD_DO_MIRROR", mirror)
        net = (
            mx.sym.var("x", shape=x.shape).transpose(axes=(2, 0, 1, 3)).transpose(axes=(1, 2, 0, 3))
        )
        exe = net.simple_bind(mx.cpu())
        exe.backward(exe.forward(x=nd(x))[0])
        close(exe.grad_dict["x"], x)


@pytest.mark.parametrize("mode", ["hybrid", "static_shape", "symbol"])
def test_mirrored_layout_operators_with_fan_out(mode, monkeypatch):
    """Under mirroring, a value that feeds several layout operators gets all of their gradients."""
    monkeypatch.setenv("MXNET_BACKWARD_DO_MIRROR", "1")

    def fn(F, x):
        h = F.tanh(x)
        return F.transpose(h) * F.swapaxes(h, 0, 1) + F.reshape(h, shape=(3, 2))

    x, head = values(2, 3), values(3, 2, seed=1)
    h = np.tanh(x)
    out, grad = forward_backward(fn, x, head, mode)
    close(out, h.T**2 + h.reshape(3, 2))
    close(grad, (2 * h * head.T + head.reshape(2, 3)) * (1 - h**2))


def test_many_transposes_of_one_value(monkeypatch):
    """Gradients from a dozen transpose-take-transpose branches of one input add up."""
    monkeypatch.setenv("MXNET_BACKWARD_DO_MIRROR", "0")
    columns = [0, 1, 2, 2, 3, 0, 0, 1, 3, 3, 3, 2]

    def fn(F, x):
        picks = [F.transpose(F.take(F.transpose(x), F.arange(c, c + 1))) for c in columns]
        return F.concat(*picks, dim=1)

    x, head = values(3, 4), values(3, 12, seed=1)
    out, grad = forward_backward(fn, x, head, "symbol")
    close(out, x[:, columns])
    close(grad, head @ np.eye(4)[columns])
