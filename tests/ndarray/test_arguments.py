"""Arguments are acted on or refused, and never passed over."""

import numpy as np
import pytest

import nbnet as mx
from nbnet import autograd, nd, sym


@pytest.mark.parametrize("stype", ["default", "csr", "row_sparse"])
@pytest.mark.parametrize(("name", "value"), [("zeros_like", 0), ("ones_like", 1)])
def test_like_makes_its_result_on_ctx(name, value, stype):
    x = nd.array([[5, 6]], dtype="int32").tostype(stype)
    for function in (getattr(nd, name), getattr(nd.op, name), getattr(mx.nd.NDArray, name)):
        y = function(x, ctx=mx.cpu(1))
        assert (y.context, y.dtype, y.asnumpy().tolist()) == (mx.cpu(1), np.int32, [[value] * 2])
    assert getattr(nd, name)(x.copyto(mx.cpu(2))).context == mx.cpu(2)


def test_a_sparse_result_is_made_on_ctx():
    y = nd.abs(nd.array([[0, -2]]).tostype("csr"), ctx=mx.cpu(1))
    assert (y.context, y.stype, y.asnumpy().tolist()) == (mx.cpu(1), "csr", [[0, 2]])


def test_like_has_the_type_that_is_asked_for():
    x = nd.ones((7, 11))
    for spelling in (np.int32, "int32", np.dtype("int32")):
        assert nd.zeros_like(x, dtype=spelling).dtype == np.int32


@pytest.mark.parametrize("function", [nd.all_finite, nd.multi_all_finite])
@pytest.mark.parametrize(
    ("value", "before", "init_output", "after"),
    [(1, 0, False, 0), (1, 5, False, 5), (np.inf, 5, False, 0), (1, 0, True, 1)],
)
def test_all_finite_remembers_without_init_output(function, value, before, init_output, after):
    out = nd.array([before])
    assert function(nd.array([value]), init_output=init_output, out=out) is out
    assert out.asscalar() == after


def test_batch_take_has_its_gradient_beyond_the_range_of_a_narrow_index():
    x = nd.zeros((1, 300))
    x.attach_grad()
    with autograd.record():
        y = nd.batch_take(x, nd.array([200], dtype="uint8"))
    y.backward()
    assert np.flatnonzero(x.grad.asnumpy()).tolist() == [200]


@pytest.mark.parametrize("index", [np.array([2**64 - 1], "uint64"), np.array([1e30])])
def test_a_huge_index_does_not_wrap_around(index):
    with pytest.raises(IndexError, match="out of range"):
        nd.ones(3)[index]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: nd.concat(x, None, dim=0), "argument 2"),
        (lambda x: sym.add_n(sym.var("a"), None), "argument 2"),
        (lambda x: nd.array(np.array([1j])), "real numbers"),
        (lambda x: nd.array([1, 2**70], dtype="int64"), "overflows int64"),
        (lambda x: nd.from_numpy([1]), "needs a NumPy array"),
        (lambda x: nd.CachedOp(sym.var("a"), [("static_aloc", True)]), "static_alloc"),
        (lambda x: nd.contrib.while_loop(bool, lambda x: (x, x), x, -1), "negative"),
        (lambda x: nd.contrib.multi_lamb_update([x], [], [x], [x], [1], [1], [0]), "equally long"),
        (lambda x: mx.contrib.text.vocab.Vocabulary({"a": 1}, -1), "negative"),
    ],
)
def test_bad_arguments_are_refused(call, message):
    with pytest.raises(mx.error.ArgumentError, match=message):
        call(nd.ones(1))
