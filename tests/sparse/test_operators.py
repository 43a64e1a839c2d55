"""Operators give sparse inputs the dense result, stored as MXNet stores it."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import nbnet as mx
from nbnet import autograd, nd, sym

C, R, D = "csr", "row_sparse", "default"

# A function of two matrices of one shape and a dense one, then its storage for csr and row_sparse.
CALLS = {
    "scale": (lambda x, y, d: x * 2, C, R),
    "shift": (lambda x, y, d: x + 1, D, D),
    "compare": (lambda x, y, d: x > 0, C, R),
    "compare with zero": (lambda x, y, d: x == 0, D, D),
    "tanh": (lambda x, y, d: x.tanh(), C, R),
    "exp": (lambda x, y, d: x.exp(), D, D),
    "clip": (lambda x, y, d: x.clip(-1, 0.5), C, R),
    "clip above zero": (lambda x, y, d: x.clip(1, 2), D, D),
    "add": (lambda x, y, d: x + y, C, R),
    "subtract": (lambda x, y, d: x - y, C, R),
    "multiply": (lambda x, y, d: x * y, C, R),
    "add_n": (lambda x, y, d: nd.add_n(x, y, x), D, R),
    "add dense": (lambda x, y, d: x + d, D, D),
    "times dense": (lambda x, y, d: nd.elemwise_mul(d, x), C, R),
    "over a row": (lambda x, y, d: x / d[0], C, D),
    "times a column": (lambda x, y, d: x * d[:, :1], C, D),
    "zeros_like": (lambda x, y, d: x.zeros_like(), C, R),
    "slice": (lambda x, y, d: x.slice((1, 1), (None, -1)), C, D),
    "take": (lambda x, y, d: x.take(nd.array([9, 0, 0]), mode="clip"), C, D),
    "concat": (lambda x, y, d: nd.concat(x, y, dim=0), C, D),
    "retain": (lambda x, y, d: nd.sparse.retain(x, nd.array([0])), C, R),
    "sum": (lambda x, y, d: x.sum(), D, D),
    "sum of rows": (lambda x, y, d: x.sum(axis=0), D, D),
    "mean of columns": (lambda x, y, d: x.mean(axis=1, keepdims=True), D, D),
    "squares": (lambda x, y, d: nd._internal._square_sum(x, axis=1, keepdims=True), D, R),
    "norm": (lambda x, y, d: x.norm(), D, D),
    "count": (lambda x, y, d: nd.contrib.getnnz(x.tostype(C), axis=0), D, D),
    "dot": (lambda x, y, d: nd.dot(x, d.T), D, D),
    "dot with a vector": (lambda x, y, d: nd.dot(x, d[0]), D, D),
    "dot, transposed": (lambda x, y, d: nd.dot(x, d, transpose_a=True), R, D),
    "dot on the right": (lambda x, y, d: nd.dot(d, x, transpose_b=True), C, D),
    "dot of two": (lambda x, y, d: nd.dot(x, y, transpose_b=True), D, D),
    "forward_stype": (lambda x, y, d: nd.dot(x, d, True, forward_stype=C), C, C),
    "softmax": (lambda x, y, d: x.softmax(), D, D),
}


def matrices(seed):
    rng = np.random.default_rng(seed)
    shape, density = rng.integers(1, 6, 2), rng.choice([0, 0.2, 0.6, 1])
    x, y = (rng.normal(size=shape) * (rng.random(shape) < density) for _ in range(2))
    return nd.array(x), nd.array(y), nd.array(rng.uniform(1, 2, shape))


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize("stype", [C, R])
@settings(max_examples=12, derandomize=True, deadline=None, database=None)
@given(seed=st.integers(0, 10**6))
def test_values_and_storage(name, stype, seed):
    function, *stored = CALLS[name]
    x, y, dense = matrices(seed)
    result = function(x.tostype(stype), y.tostype(stype), dense)
    assert result.stype == stored[stype == R]
    assert_allclose(result.asnumpy(), function(x, y, dense).asnumpy(), 1e-5, 1e-6, strict=True)


@pytest.mark.parametrize(
    "name", ["scale", "multiply", "dot", "dot, transposed", "dot on the right"]
)
@pytest.mark.parametrize("stype", [C, R])
@pytest.mark.parametrize("of_sparse", [False, True])
def test_gradients_are_the_dense_ones(name, stype, of_sparse):
    def gradients(storage):
        x, y, dense = matrices(7)
        x = x.tostype(storage)
        wanted = [dense, x][: 1 + of_sparse]
        for each in wanted:
            each.attach_grad()
        with autograd.record():
            loss = CALLS[name][0](x, y.tostype(storage), dense).sin().sum() * dense.sum()
        loss.backward()
        assert [each.grad.stype for each in wanted] == [D, storage][: len(wanted)]
        return [each.grad.asnumpy() for each in wanted]

    assert_allclose(gradients(stype), gradients(D), 1e-5, 1e-5)


def test_out_keeps_its_storage_type():
    x, _, dense = matrices(7)
    for stype in (C, R, D):
        out = nd.zeros(x.shape, stype=stype)
        assert nd.elemwise_mul(x, dense, out=out) is out
        out += x.tostype(R)
        assert out.stype == stype
        assert_allclose(out.asnumpy(), x * dense + x, 1e-6)
    with pytest.raises(mx.ShapeError, match="does not fit"):
        nd.relu(x, out=nd.zeros((9, 9), stype=R))


def test_a_shape_error_is_about_the_whole_arrays():
    with pytest.raises(mx.ShapeError) as caught:
        nd.dot(nd.zeros((2, 3), stype=C), nd.ones((4, 5)))
    assert caught.value.shapes == [(2, 3), (4, 5)]


VAST = 10**11  # rows that could never be stored densely


def vast_table():
    table = nd.sparse.row_sparse_array(([[1, 2], [3, 4]], [5, VAST - 1]), shape=(VAST, 2))
    table.attach_grad()
    return table


def test_a_linear_model_trains_without_anything_dense():
    weight, momentum = vast_table(), nd.zeros((VAST, 2), stype=R)
    batch = nd.sparse.csr_matrix(([2, 1, 1], [5, 7, VAST - 1], [0, 2, 3]), shape=(2, VAST))
    with autograd.record():
        scores = nd.sparse.dot(batch, weight)
    scores.backward()
    assert_array_equal(scores, [[2, 4], [3, 4]])
    assert_array_equal(weight.grad.indices, [5, 7, VAST - 1])
    nd.sgd_mom_update(weight, weight.grad, momentum, lr=0.5, momentum=0.9, out=weight)
    assert_array_equal(weight.data, [[0, 1], [-0.5, -0.5], [2.5, 3.5]])
    assert_array_equal(momentum.data, -0.5 * weight.grad.data)


@pytest.mark.parametrize("req", ["write", "add"])
def test_an_embedding_s_gradient_has_just_the_rows_that_were_read(req):
    weight = vast_table()
    weight.attach_grad(req)
    for rows in ([5, 5], [9]):
        with autograd.record():
            lookups = [
                nd.Embedding(nd.array(each, dtype="int64"), weight, VAST, 2, sparse_grad=True)
                for each in (rows, [2])
            ]
        autograd.backward(lookups)
    assert_array_equal(weight.grad.indices, [2, 5, 9] if req == "add" else [2, 9])
    assert_array_equal(weight.grad.data[:, 0], [2, 2, 1] if req == "add" else [1, 1])


def test_a_weight_that_is_also_used_densely_gets_both_shares():
    weight = nd.ones((3, 2))
    weight.attach_grad(stype=R)
    with autograd.record():
        loss = nd.Embedding(nd.array([2]), weight, 3, 2, sparse_grad=True).sum() + weight[0].sum()
    expected = [[1, 1], [0, 0], [1, 1]]
    assert_array_equal(autograd.grad(loss, weight, retain_graph=True)[0], expected)
    loss.backward()
    assert_array_equal(weight.grad.asnumpy(), expected)
    assert_array_equal(weight.grad.indices, [0, 2])


@pytest.mark.parametrize(
    ("name", "states", "settings"),
    [
        ("sgd_update", 0, {"wd": 0.1}),
        ("sgd_mom_update", 1, {"wd": 0.1, "momentum": 0.9}),
        ("adam_update", 2, {"wd": 0.1}),
        ("ftrl_update", 2, {"wd": 0.1}),
        ("adagrad_update", 1, {}),
    ],
)
@pytest.mark.parametrize("stype", [D, R])
def test_a_lazy_update_leaves_the_other_rows_alone(name, states, settings, stype):
    gradient = nd.array([[1, -2], [0, 0], [3, 0]])

    def step(storage, gradient, **more):
        arrays = [nd.ones((3, 2)).tostype(storage) for _ in range(1 + states)]
        update = getattr(nd.sparse, name)
        update(arrays[0], gradient, *arrays[1:], lr=0.1, out=arrays[0], **settings, **more)
        return np.stack([each.asnumpy() for each in arrays])

    everywhere = step(D, gradient)
    if name.startswith(("sgd", "adam")):
        assert_allclose(step(stype, gradient.tostype(R), lazy_update=False), everywhere)
    if (name, stype) != ("ftrl_update", D):  # which MXNet does not treat as lazy
        everywhere[:, 1] = 1
    assert_allclose(step(stype, gradient.tostype(R)), everywhere)


def test_an_executor_makes_sparse_arguments_and_gradients():
    graph = sym.sparse.dot(sym.var("x", stype=C), sym.var("w", stype=R))
    graph = sym.load_json(graph.tojson())
    executor = graph.simple_bind(mx.cpu(), {"x": "null", "w": "write"}, x=(2, VAST), w=(VAST, 2))
    executor.arg_dict["w"][:] = vast_table()
    batch = nd.sparse.csr_matrix(([2, 1], [5, 7], [0, 2, 2]), shape=(2, VAST))
    assert_array_equal(executor.forward(is_train=True, x=batch)[0], [[2, 4], [0, 0]])
    executor.backward()
    assert_array_equal(executor.grad_dict["w"].indices, [5, 7])
    assert_array_equal(executor.grad_dict["w"].data, [[2, 2], [1, 1]])


def test_an_executor_s_output_is_sparse_where_its_operator_s_is():
    [doubled] = (sym.cast_storage(sym.var("x"), C) * 2).eval(x=nd.array([[0, 3]]))
    assert doubled.stype == C
    assert_array_equal(doubled.data, [6])


def test_a_hybridized_block_takes_and_gives_sparse_arrays():
    block = mx.gluon.nn.HybridLambda(lambda F, x: F.relu(x) * 2)
    block.hybridize()
    x = nd.array([[0, -1, 4]])
    for stype in (D, C, D):
        result = block(x.tostype(stype))
        assert result.stype == stype
        assert_array_equal(result.asnumpy(), [[0, 0, 8]])
