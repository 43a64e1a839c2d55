"""A CustomOp may replace the items of its lists, as well as write into them."""

import pytest

import nbnet as mx
from tests.support import close, fails_naming, nd


def registered(forward):
    class Replacing(mx.operator.CustomOp):
        def forward(self, is_train, req, in_data, out_data, aux):
            out_data[0] = forward(in_data[0])

        def backward(self, req, out_grad, in_data, out_data, in_grad, aux):
            in_grad[0] = out_grad[0].asnumpy() * 2

    @mx.operator.register("replacing")
    class ReplacingProp(mx.operator.CustomOpProp):
        def create_operator(self, ctx, shapes, dtypes):
            return Replacing()

    return mx.gluon.nn.HybridLambda(lambda F, x: F.Custom(x, op_type="replacing"))


@pytest.mark.parametrize("hybridized", [False, True])
def test_replaced_outputs_and_gradients_are_used(hybridized):
    block, x = registered(lambda x: x * 2), nd([1, 2], "write")
    block.hybridize(hybridized)
    with mx.autograd.record():
        y = block(x)
    y.backward()
    close(y, [2, 4])
    close(x.grad, [2, 2])


def test_a_replacement_of_another_shape_is_refused():
    fails_naming(lambda: registered(mx.nd.sum)(nd([1, 2])).asnumpy(), "out_data[0]", "(2,)")
