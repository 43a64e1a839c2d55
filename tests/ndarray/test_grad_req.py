"""grad_req."""

import numpy as np
import pytest

import nbnet as mx
from nbnet.gluon import nn
from tests.support import GLUON_MODES, Lambda, close, dense, in_mode, nd, values

pytestmark = [
    pytest.mark.compiled_too,
    pytest.mark.filterwarnings("ignore:.*not used by any computation"),
]


def softmax(x):
    return np.exp(x) / np.exp(x).sum(-1, keepdims=True)


# name -> (operator on a (4, 4) input, the same in NumPy). Gradients are central differences.
OPERATORS = {
    "swapaxes": (lambda F, x: F.swapaxes(x, 0, 1), lambda x: x.T),
    "softmax": (lambda F, x: F.softmax(x), softmax),
    "log_softmax": (lambda F, x: F.log_softmax(x), lambda x: np.log(softmax(x))),
    "tanh_activation": (lambda F, x: F.Activation(x, act_type="tanh"), np.tanh),
    "leaky_relu": (lambda F, x: F.LeakyReLU(x, slope=0.25), lambda x: np.where(x > 0, x, x / 4)),
    "clip": (lambda F, x: F.clip(x, -0.5, 0.5), lambda x: np.clip(x, -0.5, 0.5)),
    "tile": (lambda F, x: F.tile(x, reps=(2, 1)), lambda x: np.tile(x, (2, 1))),
    "repeat": (lambda F, x: F.repeat(x, repeats=2, axis=1), lambda x: np.repeat(x, 2, 1)),
    "reverse": (lambda F, x: F.reverse(x, axis=1), lambda x: x[:, ::-1]),
    "slice": (lambda F, x: F.slice(x, begin=(1, 0), end=(3, 3)), lambda x: x[1:3, :3]),
    "concat": (lambda F, x: F.concat(x, x, dim=0), lambda x: np.concatenate([x, x])),
    "diag": (lambda F, x: F.diag(x), np.diag),
    "sort": (lambda F, x: F.topk(x, k=4, ret_typ="value", is_ascend=True), np.sort),
    "dot": (lambda F, x: F.dot(x, x), lambda x: x @ x),
    "norm": (lambda F, x: F.norm(x, axis=1), lambda x: np.sqrt((x**2).sum(1))),
    "l2_normalization": (
        lambda F, x: F.L2Normalization(x),
        lambda x: x / np.sqrt((x**2).sum(1, keepdims=True)),
    ),
    "sequence_reverse": (lambda F, x: F.SequenceReverse(x), lambda x: x[::-1]),
    "block_grad_branch": (lambda F, x: F.BlockGrad(x) * 0 + x, lambda x: x),
}
# The same for a (1, 1, 4, 4) input.
IMAGE_OPERATORS = {
    "pad": (
        lambda F, x: F.pad(x, mode="edge", pad_width=(0, 0, 0, 0, 1, 1, 1, 1)),
        lambda x: np.pad(x, [(0, 0), (0, 0), (1, 1), (1, 1)], mode="edge"),
    ),
    "average_pooling": (
        lambda F, x: F.Pooling(x, kernel=(2, 2), stride=(2, 2), pool_type="avg"),
        lambda x: x.reshape(1, 1, 2, 2, 2, 2).mean(axis=(3, 5)),
    ),
    "upsampling": (
        lambda F, x: F.UpSampling(x, scale=2, sample_type="nearest"),
        lambda x: x.repeat(2, 2).repeat(2, 3),
    ),
    "space_to_depth": (
        lambda F, x: F.space_to_depth(x, block_size=2),
        lambda x: x.reshape(2, 2, 2, 2).transpose(1, 3, 0, 2).reshape(1, 4, 2, 2),
    ),
}


@pytest.mark.parametrize("name", [*OPERATORS, *IMAGE_OPERATORS])
def test_operators_accumulate(name):
    """With grad_req="add", an operator adds its gradient to what the buffer already holds."""
    fn, reference = {**OPERATORS, **IMAGE_OPERATORS}[name]
    data = values(4, 4) if name in OPERATORS else values(1, 1, 4, 4)
    head = values(*reference(data).shape, seed=1)
    steps = 1e-6 * np.eye(16).reshape((16,) + data.shape)
    slope = [((reference(data + s) - reference(data - s)) * head).sum() / 2e-6 for s in steps]
    x = nd(data, "add")
    x.grad[:] = 5
    for _ in range(2):
        with mx.autograd.record():
            y = fn(mx.nd, x)
        y.backward(nd(head))
    close(y, reference(data))
    close(x.grad, 5 + 2 * np.reshape(slope, data.shape), 1e-4)


def test_svm_output_accumulates():
    """The SVM loss layer adds its hinge gradient to the buffer under grad_req="add"."""
    x = nd([[0.5, -2, 0.25], [3, 2, -0.5]], "add")
    for _ in range(2):
        with mx.autograd.record():
            y = mx.nd.SVMOutput(x, nd([0, 1]), use_linear=True)
        y.backward()
    close(x.grad, 2 * np.array([[-1, 0, 1], [1, 0, 1]]))


@pytest.mark.parametrize("mode", ["imperative", "hybrid", "static_shape"])
@pytest.mark.parametrize("uses", [5, 11])
def test_layer_used_many_times_accumulates(uses, mode):
    """A weight used many times gets every contribution, pass after pass, under "add"."""
    w, x = values(3, 3), values(2, 3, seed=1)
    layer = dense(w)
    layer.weight.grad_req = "add"
    net = nn.HybridSequential()
    net.add(*[layer] * uses)
    in_mode(net, mode)
    for _ in range(2):
        with mx.autograd.record():
            y = net(nd(x))
        y.backward()

    def power(k):
        return np.linalg.matrix_power(w.astype(np.float64), k)

    once = sum((np.ones((2, 3)) @ power(uses - 1 - k)).T @ (x @ power(k).T) for k in range(uses))
    close(layer.weight.grad(), 2 * once, 1e-4)


@pytest.mark.parametrize("mode", GLUON_MODES)
@pytest.mark.parametrize("wanted", [0, 1])
def test_sum_with_one_frozen_input(wanted, mode):
    """When only one operand of an addition wants a gradient, it gets the head gradient."""
    inputs = [nd(values(3, seed=i), "write" if i == wanted else None) for i in (0, 1)]
    block = in_mode(Lambda(lambda F, a, b: F.identity(F.elemwise_add(a, b))), mode)
    with mx.autograd.record():
        y = block(*inputs)
    y.backward(nd([7, 8, 9]))
    close(inputs[wanted].grad, [7, 8, 9])
