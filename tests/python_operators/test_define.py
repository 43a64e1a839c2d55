"""`operator.define`, and what a CustomOp's constructor receives."""

import numba
import numpy as np
import pytest

import nbnet as mx
from tests.support import MAIN_MODES, close, forward_backward, nd, values


@mx.operator.define
def softclip(x, limit=1.0):
    return limit * np.tanh(x / limit)


@softclip.gradient
def softclip_gradient(g, x, y, limit=1.0):
    return g * (1 - (y / limit) ** 2)


@pytest.mark.parametrize("mode", MAIN_MODES)
def test_values_and_gradient_with_a_setting(mode):
    x, head = values(3, 4), values(3, 4, seed=1)
    y, dx = forward_backward(lambda F, x: softclip(x, limit=0.3), x, head, mode)
    close(y, 0.3 * np.tanh(x / 0.3))
    close(dx, head / np.cosh(x / 0.3) ** 2)


def test_a_saved_graph_keeps_the_setting():
    symbol = mx.sym.load_json(softclip(mx.sym.var("x"), 0.25).tojson())
    close(symbol.eval(x=nd([9.0]))[0], [0.25])


def test_a_numba_function_with_its_own_shape_and_two_outputs():
    @mx.operator.define(shape=lambda x: [x[:1], x[1:]], outputs=2)
    @numba.njit
    def margins(x):
        return x.sum(1), x.sum(0)

    rows, columns = margins(nd(values(2, 3)))
    close(rows, values(2, 3).sum(1))
    close(columns, values(2, 3).sum(0))


def test_a_result_of_another_shape_says_how_to_declare_it():
    @mx.operator.define
    def first_row(x):
        return x[0]

    with pytest.raises(mx.MXNetError, match=r"(?s)first_row.*\(3,\).*define\(shape="):
        first_row(nd(values(2, 3)))


def test_a_missing_gradient_says_how_to_add_one():
    @mx.operator.define
    def cube(x):
        return x**3

    with pytest.raises(mx.MXNetError, match=r"@cube\.gradient"):
        forward_backward(lambda F, x: cube(x), values(2), values(2), "imperative")


def test_annotated_keywords_are_converted():
    seen = []

    class Through(mx.operator.CustomOp):
        def forward(self, is_train, req, in_data, out_data, aux):
            self.assign(out_data[0], req[0], in_data[0])

    @mx.operator.register("annotated")
    class Prop(mx.operator.CustomOpProp):
        def __init__(self, rate: float, count: int, flag: bool, plain):
            super().__init__()
            seen.append((rate, count, flag, plain))

        def create_operator(self, ctx, in_shapes, in_dtypes):
            return Through()

    mx.nd.Custom(nd([1]), op_type="annotated", rate=0.1 + 0.2, count=3, flag=False, plain=3)
    assert seen[0] == (0.1 + 0.2, 3, False, "3")
    with pytest.raises(mx.MXNetError, match=r"(?s)annotated.*count"):
        mx.nd.Custom(nd([1]), op_type="annotated", rate=1, count="many", flag=False, plain=3)


@pytest.mark.parametrize("shape", [(0, 2), (), (2,)])
@pytest.mark.parametrize("np_shape", [False, True])
def test_it_takes_empty_0d_and_np_arrays(shape, np_shape):
    double = mx.operator.define(lambda x: 2 * x, name="double_anything")
    with mx.np_shape(np_shape):
        for x in (mx.nd.ones(shape), mx.np.ones(shape)):
            y = double(x)
            assert type(y) is type(x) and np.array_equal(y.asnumpy(), np.full(shape, 2))
        assert type(double(mx.sym.var("a").as_np_ndarray())) is mx.np._Symbol


def test_an_unknown_size_stays_unknown_under_np_shape():
    double = mx.operator.define(lambda x: 2 * x, name="double_later")
    with mx.np_shape():
        y = double(mx.sym.var("a", shape=(-1, 3)))
        assert y.infer_shape_partial()[0] == [(-1, 3)]


@pytest.mark.parametrize(
    "function", [lambda x, name=1: x, lambda x, out=1: x, lambda x, *, lr_mult=1: x]
)
def test_a_setting_that_would_never_arrive_is_refused(function):
    with pytest.raises(mx.error.ArgumentError, match="cannot have a setting"):
        mx.operator.define(function, name="shadowed")
