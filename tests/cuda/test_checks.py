"""A GPU refuses what the CPU refuses and promotes as it does, with no trip through the host."""

import numpy as np
import pytest

import nbnet as mx
from nbnet import nd
from nbnet.gluon import loss

pytestmark = [pytest.mark.gpu, pytest.mark.filterwarnings("error:.*through the host")]


def scores():
    return nd.array([[0.1, 0.7, 0.2], [0.5, 0.3, 0.2]])


def integers(values, dtype):
    return nd.array(values, dtype=dtype)


BY_INDEX = {
    "take": lambda i: nd.take(scores(), i, axis=1),
    "pick": lambda i: nd.pick(scores(), i),
    "batch_take": lambda i: nd.batch_take(scores(), i),
    "Embedding": lambda i: nd.Embedding(i, scores().T, input_dim=3, output_dim=2),
    "one_hot": lambda i: nd.one_hot(i, 3),
    "gather_nd": lambda i: nd.gather_nd(scores().T, i.reshape(1, 2)),
    "scatter_nd": lambda i: nd.scatter_nd(i, i.reshape(1, 2), (3,)),
    "index_copy": lambda i: nd.contrib.index_copy(scores().T, i, nd.ones((2, 2))),
    "x[i]": lambda i: scores()[:, i],
    "cross entropy": lambda i: loss.SoftmaxCELoss()(scores(), i),
    "softmax_cross_entropy": lambda i: nd.softmax_cross_entropy(scores(), i),
}


@pytest.mark.parametrize("name", BY_INDEX)
def test_a_bad_index_raises(name):
    for context in mx.cpu(), mx.gpu():
        for bad in 3, -4, 0.5, np.nan, np.inf, 1e30:
            with context, pytest.raises(IndexError):
                BY_INDEX[name](nd.array([0, bad])).asnumpy()
    assert_same(lambda: BY_INDEX[name](nd.array([0, 2])))


@pytest.mark.parametrize(
    "kind, good, bad",
    [
        (loss.SigmoidBCELoss, 0.3, 2),
        (loss.HingeLoss, -1, 0),
        (loss.LogisticLoss, -1, 0),
        (loss.PoissonNLLLoss, 4, -1),
        (loss.KLDivLoss, 0.3, np.nan),
    ],
)
def test_a_bad_label_raises(kind, good, bad):
    for context in mx.cpu(), mx.gpu():
        with context, pytest.raises(ValueError, match="label"):
            kind()(scores(), nd.array([[good] * 3, [good, bad, good]])).asnumpy()
    assert_same(lambda: kind()(scores(), nd.array([[good] * 3] * 2)))


def assert_same(compute):
    with mx.gpu():
        got = compute().asnumpy()
    want = compute().asnumpy()
    assert got.dtype == want.dtype
    np.testing.assert_allclose(
        got, want, 1e-5
    ) if want.dtype.kind == "f" else np.testing.assert_equal(got, want)


PROMOTED = {
    "division": lambda: integers([255, 51], "uint8") / 255,
    "a fraction": lambda: integers([3, 5], "int32") * 0.5,
    "two types": lambda: integers([200, 100], "uint8") + integers([-100, 100], "int8"),
    "a float": lambda: integers([3, 5], "int64") + nd.array([0.5, 0.25]),
    "mean": lambda: integers([1, 2], "int32").mean(),
    "a root": lambda: integers([2, 9], "int32").sqrt(),
    "sum": lambda: integers([200, 200], "uint8").sum(),
    "cumsum": lambda: nd.cumsum(integers([200, 200], "uint8")),
    "comparison": lambda: integers([2, 3], "int32") > 2.5,
    "floor division": lambda: integers([-7, 2**60 + 1], "int64") // 2,
    "power": lambda: integers([3, -2], "int32") ** 3,
    "dot": lambda: nd.dot(
        integers([[2**31 + 1, 3]], "int64"), integers([[2**30 + 1], [1]], "int64")
    ),
    "ignored labels": lambda: loss.SoftmaxCELoss(ignore_label=-100)(scores(), nd.array([1, -100])),
}


@pytest.mark.parametrize("name", PROMOTED)
def test_the_value_and_type_of_the_cpu(name):
    assert_same(PROMOTED[name])


UNHOLDABLE = {
    "overflow": lambda: integers([200], "uint8") + integers([100], "uint8"),
    "a remainder by zero": lambda: integers([1], "int32") % integers([0], "int32"),
    "a fraction": lambda: nd.array([0.5]).copyto(integers([0], "int32")),
    "rounding": lambda: integers([2**24 + 1], "int64").copyto(nd.zeros(1)),
    "a sum": lambda: integers([2**62, 2**62], "int64").sum(),
}


@pytest.mark.parametrize("name", UNHOLDABLE)
def test_a_value_that_its_type_cannot_hold_raises(name):
    for context in mx.cpu(), mx.gpu():
        with context, pytest.raises(mx.MXNetError, match="hold|overflow"):
            UNHOLDABLE[name]().asnumpy()


def raised_by(compute, context):
    with context, pytest.raises(mx.MXNetError) as caught:
        compute().asnumpy()
    return str(caught.value).splitlines()[0]


def past_the_cache():
    cache = [nd.zeros((1, 1, 2, 3)), nd.zeros((1, 1, 2, 3)), integers([2], "int64")]
    return nd.cached_attention(*[nd.ones((1, 1, 1, 3))] * 3, *cache)


@pytest.mark.parametrize(
    "compute",
    [
        lambda: loss.SoftmaxCELoss()(scores(), nd.array([0, 7])),
        lambda: loss.HingeLoss()(scores(), scores()),
        lambda: mx.np.random.gamma(mx.np.array([1, -2])),
        UNHOLDABLE["overflow"],
        past_the_cache,
        lambda: nd.ctc_loss(nd.ones((3, 1, 3)), nd.array([[1, 0, 2]])),
        lambda: nd.ctc_loss(nd.ones((3, 1, 3)), nd.array([[1, 3]])),
        lambda: nd.ROIPooling(nd.ones((1, 1, 2, 2)), nd.array([[1, 0, 0, 1, 1]]), (1, 1), 1),
        lambda: nd.contrib.ROIAlign(
            nd.ones((1, 1, 2, 2)), nd.array([[0, 0, 0, 1e9, 1]]), (1, 1), 1
        ),
        lambda: nd.histogram(scores(), nd.array([1, 0]))[0],
    ],
)
def test_the_message_is_that_of_the_cpu(compute):
    assert raised_by(compute, mx.gpu()) == raised_by(compute, mx.cpu())


def test_only_dependents_fail_and_they_do_at_each_read():
    with mx.gpu():
        total, other = nd.ones((2, 2)), nd.ones((2, 2))
        taken = nd.take(scores(), nd.array([0, 5]), axis=1)
        total += taken
        other += other
        later = taken + taken
    assert other.asnumpy().tolist() == [[2, 2], [2, 2]]
    for each in later, taken, later:
        with pytest.raises(IndexError, match=r"(?s)index 5 .*taken = nd\.take"):
            each.asnumpy()
    assert total.asnumpy().tolist() == [[1, 1], [1, 1]]


IN_PLACE = {
    "overflow": lambda x: x.__iadd__(x),
    "assignment": lambda x: x.__setitem__(nd.array([0, 2]), 7),
    "scatter_nd": lambda x: nd.scatter_nd(x.copy(), nd.array([[0, 2]]), (2,), out=x),
}


@pytest.mark.parametrize("name", IN_PLACE)
def test_a_refused_update_writes_nothing(name):
    with mx.gpu():
        x = integers([1, 200], "uint8")
        with pytest.raises(mx.MXNetError):
            IN_PLACE[name](x)
            nd.waitall()
    assert x.asnumpy().tolist() == [1, 200]
