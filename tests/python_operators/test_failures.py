"""A Python operator that raises."""

import numpy as np
import pytest

import nbnet as mx
from tests.support import (
    MAIN_MODES,
    BadMessageError,
    close,
    fails_naming,
    forward_backward,
    run_script,
    values,
)

pytestmark = pytest.mark.compiled_too


class SampleMean(mx.operator.CustomOp):
    """The mean of each sample. `fault` plants a mistake."""

    def __init__(self, fault):
        super().__init__()
        self.fault = fault

    def forward(self, is_train, req, in_data, out_data, aux):
        if self.fault == "forward":
            raise ValueError("the batch is not to my taste")
        self.assign(out_data[0], req[0], in_data[0].mean(axis=0, exclude=True))

    def backward(self, req, out_grad, in_data, out_data, in_grad, aux):
        shape = in_grad[0].shape() if self.fault == "backward" else in_grad[0].shape
        column = out_grad[0].reshape((-1,) + (1,) * (len(shape) - 1))
        self.assign(in_grad[0], req[0], column.broadcast_to(shape) / int(np.prod(shape[1:])))


@mx.operator.register("sample_mean")
class SampleMeanProp(mx.operator.CustomOpProp):
    def __init__(self, fault="none"):
        super().__init__(True)
        self.fault = fault

    def infer_shape(self, in_shape):
        if self.fault == "infer_shape":
            raise ValueError("the batch is not to my taste")
        return (in_shape[0],), ([in_shape[0][0]],), ()

    def infer_type(self, in_type):
        if self.fault == "infer_type":
            raise ValueError("the batch is not to my taste")
        return in_type, in_type, []

    def create_operator(self, ctx, in_shapes, in_dtypes):
        if self.fault == "create_operator":
            raise ValueError("the batch is not to my taste")
        return SampleMean(self.fault)


def run_sample_mean(mode, fault="none"):
    x, head = values(3, 2, 4, 5), np.float32([1, -2, 4])
    out, grad = forward_backward(
        lambda F, x: F.Custom(x, op_type="sample_mean", fault=fault), x, head, mode
    )
    close(out, x.mean(axis=(1, 2, 3)))
    close(grad, np.broadcast_to(head.reshape(3, 1, 1, 1) / 40, x.shape))


@pytest.mark.parametrize("mode", MAIN_MODES)
def test_custom_backward_raises(mode):
    """An exception in backward reaches the caller with the operator's name and its own text."""
    fails_naming(
        lambda: run_sample_mean(mode, "backward"), "sample_mean", "'tuple' object is not callable"
    )
    run_sample_mean(mode)


@pytest.mark.parametrize("mode", MAIN_MODES)
def test_custom_backward_mended(mode):
    """A per-sample mean written in Python gives the right output and gradient."""
    run_sample_mean(mode)


@pytest.mark.parametrize("mode", ["imperative", "symbol"])
@pytest.mark.parametrize("method", ["forward", "infer_shape", "infer_type", "create_operator"])
def test_custom_other_methods_raise(method, mode):
    """An exception in any other user method is reported in the same way."""
    fails_naming(lambda: run_sample_mean(mode, method), "sample_mean", "not to my taste")
    run_sample_mean(mode)


def test_custom_backward_uncaught(tmp_path):
    """An uncaught error in backward ends the script with status 1, pointing at the user's line."""
    out, err = run_script(
        """
        class Broken(mx.operator.CustomOp):
            def forward(self, is_train, req, in_data, out_data, aux):
                self.assign(out_data[0], req[0], in_data[0])

            def backward(self, req, out_grad, in_data, out_data, in_grad, aux):
                extent = in_grad[0].shape()

        @mx.operator.register("broken")
        class BrokenProp(mx.operator.CustomOpProp):
            def create_operator(self, ctx, in_shapes, in_dtypes):
                return Broken()

        x = mx.nd.ones((2, 2))
        x.attach_grad()
        with mx.autograd.record():
            y = mx.nd.Custom(x, op_type="broken")
        y.backward()
        x.grad.asnumpy()
        print("went on")
        """,
        tmp_path,
        returncode=1,
    )
    assert "went on" not in out
    if "extent = in_grad[0].shape()" not in err or "not callable" not in err:
        raise BadMessageError(err)
