"""MXNet's rules for types and shapes, which are not NumPy's."""

import numpy as np
import pytest

import nbnet as mx
from nbnet import nd

A = nd.array


def values(x):
    return x.asnumpy().tolist()


def test_arrays_are_float32_unless_made_from_an_ndarray():
    for source in ([1, 2], np.arange(2), np.ones(2)):
        assert A(source).dtype is np.float32
    assert A(A([1], dtype="int64")).dtype is np.int64
    assert nd.arange(3).dtype is np.float32


def test_two_float_types_are_never_mixed():
    with pytest.raises(mx.DTypeError, match="float32.*float64"):
        A([1]) + A([1], dtype="float64")


@pytest.mark.parametrize("dtype", ["int32", "int64"])
def test_a_negative_power_of_integers_asks_for_a_float(dtype):
    x = A([2, 4], dtype=dtype)
    for power in (lambda: x**-1, lambda: x**-x, lambda: 2**-x):
        with pytest.raises(mx.MXNetError, match=f"{dtype} cannot hold.*float"):
            values(power())
    assert values(x**-1.0) == [0.5, 0.25]
    assert values(A([1, -1, -1], dtype=dtype) ** A([-3, -3, -2], dtype=dtype)) == [1, -1, 1]


def test_comparisons_give_numbers_of_the_input_type():
    found = A([1, 2], dtype="int8") > 1
    assert (found.dtype, values(found)) == (np.int8, [0, 1])


def test_types_of_indices():
    x = A([1, 3, 2])
    assert {y.dtype for y in (x.argmax(0), x.argsort(), x.topk())} == {np.float32}
    assert values(x.topk(k=2)) == [1, 2]
    assert nd.random.randint(0, 2).dtype is nd.random.multinomial(A([1.0])).dtype is np.int32


def test_round_and_rint_break_ties_their_own_ways():
    ties = A([-2.5, -0.5, 0.5, 1.5, 2.5])
    assert values(ties.round()) == [-3, -1, 1, 2, 3]
    assert values(ties.rint()) == [-3, -1, 0, 1, 2]


def test_python_protocols_that_mxnet_refused_work():
    x = A([7.0])
    assert values(x // 2) == [3] and values(x & A([0])) == [0]
    assert values(A([[1, 2]]) @ A([[3], [4]])) == [[11]]
    assert (x == None) is False  # noqa: E711
    assert (float(x), int(x), x.item(), bool(x)) == (7.0, 7, 7.0, True)
    assert ("%.1f" % x, f"{x:.1f}") == ("7.0", "7.0")  # noqa: UP031
    assert values(x + np.ones(2)) == values(np.ones(2) + x) == [8, 8]
    converted = np.asarray(A([[1, 2]]))
    assert (converted.shape, converted.dtype) == ((1, 2), np.float32)


def test_nan_passes_through():
    x = A([1, np.nan, 2])
    assert np.isnan([values(x.relu())[1], x.max().item(), values(nd.maximum(x, 5))[1]]).all()
    assert values(x.argmax(0)) == [1]


def test_results_are_never_0d():
    v = A([1, 2])
    results = [v.sum(), v[0], nd.dot(v, v), nd.ones((1, 1)).squeeze(), nd.random.uniform(), *v]
    assert {each.shape for each in results} == {(1,)}


def test_empty_and_0d_arrays_can_be_made():
    assert nd.zeros((0, 3)).shape == (0, 3)
    assert nd.zeros(()).shape == A(3).shape == ()
    assert (A(3) + 1).item() == 4


@pytest.mark.parametrize("shape", [(1,), (1, 1)])
def test_asscalar_gives_a_scalar(shape):
    assert type(nd.ones(shape).asscalar()) is np.float32


@pytest.mark.parametrize(
    ("codes", "shape"),
    [
        ((0, -1), (2, 12)),
        ((2, -2, 1), (2, 3, 4, 1)),
        ((-3, 4), (6, 4)),
        ((-4, 1, 2, -2), (1, 2, 3, 4)),
    ],
)
def test_reshape_codes(codes, shape):
    assert nd.ones((2, 3, 4)).reshape(codes).shape == shape


def test_reshape_in_reverse():
    assert nd.ones((10, 5, 4)).reshape((-1, 0), reverse=True).shape == (50, 4)


@pytest.mark.parametrize("reshape", [nd.reshape, nd.NDArray.reshape])
def test_reshape_drops_no_elements(reshape):
    with pytest.raises(mx.ShapeError, match="6 elements"):
        reshape(nd.arange(6), (2, 2))


def test_default_axes():
    assert nd.ones((2, 3, 4)).flatten().shape == (2, 12)
    m = nd.ones((2, 2))
    assert nd.concat(m, m).shape == (2, 4) and nd.concatenate([m, m]).shape == (4, 2)
    assert [part.shape for part in nd.split(m, 2)] == [(2, 1), (2, 1)]
    assert isinstance(nd.split(m, 1), nd.NDArray)
    with pytest.raises(mx.ShapeError):
        nd.concat(m[0], m[0])


def test_the_axes_of_reductions():
    x = nd.ones((2, 3, 4))
    assert values(x.sum(axis=())) == [24]
    assert values(x.sum(axis=1, exclude=True)) == [8, 8, 8]
    assert values(nd.norm(A([[1, -2], [3, 4]]), ord=1)) == [10]


def test_dot_contracts_the_last_axis_with_the_first():
    assert nd.dot(nd.ones((2, 3, 4)), nd.ones((4, 5, 6))).shape == (2, 3, 5, 6)


def test_where_with_a_vector_chooses_rows():
    assert values(nd.where(A([1, 0]), nd.ones((2, 2)), nd.zeros((2, 2)))) == [[1, 1], [0, 0]]


def test_only_arithmetic_on_arrays_broadcasts():
    a, b = nd.ones((2, 3)), nd.ones((1, 3))
    assert (a + b).shape == (2, 3)
    with pytest.raises(mx.ShapeError):
        nd.elemwise_add(a, b)
    with pytest.raises(mx.ShapeError, match="does not broadcast.*broadcast_add"):
        (mx.sym.var("a") + mx.sym.var("b")).eval(a=a, b=b)


def test_the_axes_of_distribution_parameters_come_first():
    assert nd.random.normal(A([0, 1]), A([1, 1]), shape=3).shape == (2, 3)


def test_contexts():
    assert values(nd.ones(1, mx.cpu(0)) + nd.ones(1, mx.cpu(1))) == [2]
    assert nd.ones(1, mx.cpu(1)).context == mx.cpu(1)
    if mx.context.num_gpus() == 0:
        with pytest.raises(mx.MXNetError, match="gpu"):
            nd.ones(1, mx.gpu())


def test_a_bad_attribute_is_an_error_at_the_call():
    assert issubclass(mx.MXNetError, RuntimeError)
    with pytest.raises(mx.MXNetError, match="scale"):
        nd.random.normal(0, -1)


def test_storage_follows_the_operation():
    csr = A([[0, 1]]).tostype("csr")
    assert [y.stype for y in (csr * 2, csr + csr, csr + 1)] == ["csr", "csr", "default"]
    assert csr.indices.dtype is csr.indptr.dtype is np.int64


def test_repr():
    assert repr(A([[1, 2]])) == "\n[[1. 2.]]\n<NDArray 1x2 @cpu(0)>"
