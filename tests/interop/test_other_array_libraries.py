import copy
import pickle

import numpy as np
import pytest

import nbnet as mx
from nbnet import nd

TYPES = ["float16", "float32", "float64", "uint8", "int8", "int32", "int64", "bool"]
SHAPES = [(2, 3), (), (0, 2)]


def sample(shape, dtype):
    return np.arange(1, 1 + np.prod(shape, dtype=int)).reshape(shape).astype(dtype)


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("shape", SHAPES)
def test_values_survive_every_way_out(shape, dtype):
    values = sample(shape, dtype)
    x = nd.from_numpy(values, zero_copy=False)
    pickled = [pickle.loads(pickle.dumps(x, protocol)) for protocol in (2, 5)]
    for found in (x, np.from_dlpack(x), nd.from_dlpack(values), copy.deepcopy(x), *pickled):
        np.testing.assert_array_equal(np.asarray(found), values, strict=True)


def test_asarray_is_a_copy_in_the_type_asked_for():
    x = nd.ones(3)
    values = np.asarray(x)
    x += 1
    assert values.tolist() == [1, 1, 1] and np.asarray(x, "int8").dtype == "int8"
    assert np.asarray([x, x]).tolist() == [[2, 2, 2]] * 2


def test_dlpack_waits_for_queued_work_and_shares_a_view():
    x = nd.dot(nd.ones((600, 600)), nd.ones((600, 600)))
    row = np.from_dlpack(x[1])
    assert (row == 600).all()
    row[0] = -1
    assert x[1, 0].item() == -1


def test_a_capsule_for_writing_is_shared():
    x = nd.zeros(3)
    y = nd.from_dlpack(x.to_dlpack_for_write())
    y += 1
    y.wait_to_read()
    assert x.asnumpy().tolist() == [1, 1, 1]


def test_dlpack_copies_what_it_cannot_share():
    values = sample((2, 3), "float32")
    frozen = np.broadcast_to(values, (2, 3))
    for source in (values.T, frozen):
        x = nd.from_dlpack(source)
        x += 1
        np.testing.assert_array_equal(x, source + 1)


def test_weights_changed_from_outside_are_seen():
    weight, x = nd.ones((256, 256)), nd.ones((256, 256))
    shared = np.from_dlpack(weight)
    for value in (1, 2):
        shared[:] = value
        y = nd.FullyConnected(x, weight, num_hidden=256, no_bias=True)
        assert (y.asnumpy() == 256 * value).all()


def test_pickles_keep_context_storage_and_graphs():
    net = mx.gluon.nn.Dense(2, in_units=3)
    net.initialize()
    net.hybridize()
    x = nd.ones((1, 3), mx.cpu(1))
    expected = net(x.as_in_context(mx.cpu()))
    things = (x, x.tostype("csr"), mx.sym.exp(mx.sym.var("a")), net)
    dense, sparse, symbol, block = pickle.loads(pickle.dumps(things))
    assert (dense.context, sparse.stype, symbol.tojson()) == (mx.cpu(1), "csr", things[2].tojson())
    np.testing.assert_array_equal(block(dense.as_in_context(mx.cpu())), expected)
