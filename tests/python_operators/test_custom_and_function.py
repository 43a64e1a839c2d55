"""CustomOp and autograd.Function."""

import os
import re

import numpy as np
import pytest

import nbnet as mx
from tests.support import (
    close,
    fails_naming,
    forward_backward,
    nd,
    run_script,
    values,
)

pytestmark = [
    pytest.mark.compiled_too,
    pytest.mark.filterwarnings("ignore:.*not used by any computation"),
]


class SumAndProduct(mx.operator.CustomOp):
    def forward(self, is_train, req, in_data, out_data, aux):
        a, b = in_data
        self.assign(out_data[0], req[0], mx.nd.array((a + b).asnumpy()))
        self.assign(out_data[1], req[1], mx.nd.array((a * b).asnumpy()))

    def backward(self, req, out_grad, in_data, out_data, in_grad, aux):
        for i in (0, 1):
            grad = out_grad[0] + out_grad[1] * in_data[1 - i]
            self.assign(in_grad[i], req[i], mx.nd.array(grad.asnumpy()))


@mx.operator.register("sum_and_product")
class SumAndProductProp(mx.operator.CustomOpProp):
    def list_arguments(self):
        return ["a", "b"]

    def list_outputs(self):
        return ["sum", "product"]

    def create_operator(self, ctx, in_shapes, in_dtypes):
        return SumAndProduct()


@pytest.mark.parametrize("mode", ["imperative", "hybrid", "static_shape", "symbol"])
def test_custom_ops_that_wait_inside(mode):
    """Two-output Python operators may block on results; an unused output has zero gradient."""

    def fn(F, x):
        first = F.Custom(x, x, op_type="sum_and_product")  # 2x, x^2
        second = F.Custom(x, x * 3, op_type="sum_and_product")  # 4x, unused
        third = F.Custom(first[0], first[1], op_type="sum_and_product")
        return third[1] + second[0]

    x, head = values(2, 3), values(2, 3, seed=1)
    out, grad = forward_backward(fn, x, head, mode)
    close(out, 2 * x**3 + 4 * x)
    close(grad, head * (6 * x**2 + 4))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_custom_op_after_fork(tmp_path):
    """A Python operator works in forked children, and in the parent before and after."""
    out, _ = run_script(
        """
        import multiprocessing

        class Triple(mx.operator.CustomOp):
            def forward(self, is_train, req, in_data, out_data, aux):
                self.assign(out_data[0], req[0], in_data[0] * 3)

        @mx.operator.register("triple")
        class TripleProp(mx.operator.CustomOpProp):
            def create_operator(self, ctx, in_shapes, in_dtypes):
                return Triple()

        def triple(n):
            return int(mx.nd.Custom(mx.nd.array([n]), op_type="triple").asscalar())

        results = [triple(1)]
        with multiprocessing.get_context("fork").Pool(2) as pool:
            results += pool.map(triple, [2, 3, 4])
        print(results + [triple(5)])
        """,
        tmp_path,
    )
    assert out.strip() == "[3, 6, 9, 12, 15]"


def test_custom_op_with_only_a_state():
    """A Python operator with an auxiliary state and no arguments can be bound and run."""

    class Clock(mx.operator.CustomOp):
        def forward(self, is_train, req, in_data, out_data, aux):
            aux[0][:] = aux[0] + 1
            self.assign(out_data[0], req[0], aux[0] * 10)

    @mx.operator.register("clock")
    class ClockProp(mx.operator.CustomOpProp):
        def list_arguments(self):
            return []

        def list_auxiliary_states(self):
            return ["ticks"]

        def infer_shape(self, in_shape):
            return [], [(2,)], [(2,)]

        def infer_type(self, in_type):
            return [], [np.float32], [np.float32]

        def create_operator(self, ctx, in_shapes, in_dtypes):
            return Clock()

    exe = mx.sym.Custom(op_type="clock", name="c").bind(
        mx.cpu(), [], aux_states={"c_ticks": nd([0, 5])}
    )
    close(exe.forward()[0], [10, 60])
    close(exe.forward()[0], [20, 70])


def test_custom_forward_with_wrong_signature():
    """A forward without is_train is an error naming the operator, the method and the mismatch."""

    class Forgetful(mx.operator.CustomOp):
        def forward(self, req, in_data, out_data, aux):
            self.assign(out_data[0], req[0], in_data[0])

    @mx.operator.register("no_train_flag")
    class ForgetfulProp(mx.operator.CustomOpProp):
        def create_operator(self, ctx, in_shapes, in_dtypes):
            return Forgetful()

    fails_naming(
        lambda: mx.nd.Custom(nd([1]), op_type="no_train_flag").asnumpy(),
        "no_train_flag",
        "forward",
        re.compile("is_train|positional argument"),
    )


def test_function_script_exits_quietly(tmp_path):
    """A script that leaves an autograd.Function graph alive gets its gradient, silently."""
    out, err = run_script(
        """
        class Halve(mx.autograd.Function):
            def forward(self, x):
                return x / 2

            def backward(self, dy):
                return dy / 2

        x = mx.np.ones((3,))
        x.attach_grad()
        halve = Halve()
        with mx.autograd.record():
            y = halve(x)
            y.sum().backward(retain_graph=True)
        print(x.grad.asnumpy().tolist())
        """,
        tmp_path,
    )
    assert out.strip() == "[0.5, 0.5, 0.5]"
    assert not re.search("Traceback|[Ee]xception|Error", err), err


class Product(mx.autograd.Function):
    def forward(self, a, b):
        self.save_for_backward(a, b)
        return a * b

    def backward(self, dy):
        a, b = self.saved_tensors
        return dy * b, dy * a


@pytest.mark.parametrize("reqs", ["write-write", "add-add", "null-write", "write-null"])
def test_function_honours_grad_req(reqs):
    """Each input of a Function is written, added to or left alone as its own grad_req says."""
    reqs, data = reqs.split("-"), [values(3), values(3, seed=1)]
    inputs = [nd(d, None if req == "null" else req) for d, req in zip(data, reqs, strict=False)]
    for _ in range(2):
        with mx.autograd.record():
            y = Product()(*inputs)
        y.backward()
    for x, other, req in zip(inputs, data[::-1], reqs, strict=False):
        if req != "null":
            close(x.grad, other * (2 if req == "add" else 1))


def test_function_backward_raises():
    """An exception in Function.backward reaches the caller with its own text."""

    class Unfinished(Product):
        def backward(self, dy):
            raise NotImplementedError("derivative still to be written")

    def train():
        x = nd([1, 2], "write")
        with mx.autograd.record():
            y = Unfinished()(x, x * 2)
        y.backward()
        x.grad.asnumpy()

    fails_naming(train, "derivative still to be written")
