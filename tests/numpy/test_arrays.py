"""`mx.np` follows NumPy's shapes and types, and works with autograd and Gluon."""

import numpy
import pytest

import nbnet as mx
from nbnet import np, npx
from tests.support import close, values


@pytest.fixture
def numpy_mode():
    npx.set_np()
    yield
    npx.reset_np()


def test_default_types():
    assert np.array([1, 2]).dtype == np.arange(3).dtype == np.ones(2).dtype == "float32"
    assert np.array(numpy.arange(3)).dtype == "int64"


@pytest.mark.parametrize("keepdims", [False, True])
@pytest.mark.parametrize("axis", [None, 0, -1, (0, 2), ()])
@pytest.mark.parametrize("name", ["sum", "mean", "prod", "max", "min"])
def test_reductions(name, axis, keepdims):
    x = values(2, 3, 4)
    expected = getattr(numpy, name)(x, axis=axis, keepdims=keepdims)
    close(getattr(np, name)(np.array(x), axis=axis, keepdims=keepdims), expected)


def test_one_item_is_an_array_without_axes():
    item = np.arange(6).reshape(2, -1)[1, 2]
    assert (type(item), item.shape, float(item), repr(item)) == (np.ndarray, (), 5.0, "array(5.)")


def test_mixing_types():
    whole = np.array([1, 5], dtype="int32")
    assert (whole + np.ones(2)).dtype == (whole / 2).dtype == "float32"
    assert (np.ones(2) * np.ones(2, "float64")).dtype == "float64"
    assert (whole / 2).tolist() == [0.5, 2.5]
    assert (whole > 2).tolist() == [False, True]
    assert (whole > 2).sum().dtype == "int64"


def test_reshape_copies_and_takes_zero_as_a_size():
    x = np.zeros((2, 3))
    x.reshape(6)[:] = 1
    assert float(x.sum()) == 0
    with pytest.raises(ValueError, match="cannot put 6 elements"):
        x.reshape(0, 3)


def test_gradients():
    x = np.array(values(2, 3))
    x.attach_grad()
    with mx.autograd.record():
        y = np.sum(np.tanh(x.T) * 2)
    y.backward()
    assert type(x.grad) is np.ndarray
    close(x.grad, 2 / numpy.cosh(values(2, 3)) ** 2)


@pytest.mark.parametrize("hybrid", [False, True])
def test_gluon_gives_and_wants_numpy_arrays(hybrid, numpy_mode):
    net = mx.gluon.nn.HybridSequential()
    net.add(mx.gluon.nn.Dense(2))
    net.initialize(mx.init.One())
    net.hybridize(hybrid)
    with mx.autograd.record():
        loss = mx.gluon.loss.L2Loss()(net(np.ones((4, 3))), np.zeros((4, 2))).mean()
    loss.backward()
    assert (type(loss), loss.shape, float(loss)) == (np.ndarray, (), 4.5)
    assert type(net[0].weight.data()) is type(net[0].weight.grad()) is np.ndarray
    close(net[0].weight.grad(), numpy.full((2, 3), 1.5))
    with pytest.raises(TypeError, match="as_np_ndarray"):
        net(mx.nd.ones((4, 3)))
