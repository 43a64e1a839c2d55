"""The rules that set `mx.np` apart from both NumPy and the classic arrays."""

import copy
import pickle

import numpy
import pytest

import nbnet as mx
from nbnet import autograd, np, npx
from nbnet.gluon import nn
from tests.support import run_script


def test_arrays_are_float32_unless_their_source_has_a_type():
    made = [np.array([1, 2]), np.array(True), np.arange(3), np.ones(2), np.full(2, 3), np.eye(2)]
    assert {each.dtype for each in made} == {numpy.dtype("float32")}
    assert np.array(numpy.arange(3)).dtype == "int64" and np.array(numpy.ones(1)).dtype == "float64"


def test_arrays_without_axes_or_elements_exist():
    item = np.arange(6).reshape(2, -1)[1, 2]
    assert (type(item), item.shape, float(item), int(item)) == (np.ndarray, (), 5.0, 5)
    assert (repr(item), f"{item:.2f}", item.item()) == ("array(5.)", "5.00", 5)
    assert repr(np.zeros((2, 0))) == "array([], shape=(2, 0))" and np.ones((2, 0)).sum() == 0
    assert (np.shape(item), np.ndim(item), np.size(np.ones((2, 3)), 1)) == ((), 0, 3)
    assert "abc"[np.arange(3).argmax()] == "c"
    with pytest.raises(TypeError):
        len(item)


def test_comparisons_are_masks_and_positions_are_int64():
    x = np.array([10, 30, 20])
    assert (x > 15).dtype == bool and x[x > 15].tolist() == [30, 20]
    counted = [x.argmax(), x.argsort(), np.random.randint(3), (x > 15).sum()]
    assert {each.dtype for each in counted} == {numpy.dtype("int64")}
    assert x[np.array([2.0, 0.0])].tolist() == [20, 10]
    x[x > 15] = 0
    assert x.tolist() == [10, 0, 0] and 10 in x and 30 not in x


def test_mixing_types():
    whole = np.array([1, 5], dtype="int32")
    assert (whole + np.ones(2)).dtype == (whole / 2).dtype == "float32"
    assert (np.ones(2) + np.ones(2, "float64")).dtype == "float64"
    assert (whole / 2).tolist() == [0.5, 2.5]


@pytest.mark.parametrize("source", ["x + ones", "ones * x", "x == ones"])
def test_numpy_operands_raise(source):
    with pytest.raises(TypeError, match="as in MXNet"):
        eval(source, {"x": np.ones(2), "ones": numpy.ones(2)})


@pytest.mark.parametrize("part", ["x[:, 1]", "x[::-1]", "x.T", "x.T[0]", "x.transpose(1, 0)"])
@pytest.mark.parametrize("write", ["{}[0] = 5", "part = {}; part[0] = 5", "part = {}; part += 1"])
def test_a_write_to_what_numpy_would_view_is_refused(part, write):
    with pytest.raises(mx.MXNetError, match="copy"):
        exec(write.format(part), {"x": np.zeros((2, 3))})


def test_a_strided_part_is_updated_through_its_array():
    x = np.zeros((2, 2))
    x[:, 1] += 1
    orphan = (x * 2).T
    orphan[0] = 7
    assert (x.tolist(), orphan.tolist()) == ([[0, 1], [0, 1]], [[7, 7], [2, 2]])


def test_only_contiguous_slices_are_views():
    x = np.zeros((2, 3))
    for other in (
        x[:, ::2].copy(),
        x.T.copy(order="C"),
        x.reshape(6),
        x.reshape(2, 3),
        x.flatten(),
        np.squeeze(x),
    ):
        other[:] = 1
        assert not np.shares_memory(x, other)
    assert x.sum() == 0
    x[1][1:] += 2
    assert x.tolist() == [[0, 0, 0], [0, 2, 2]] and np.shares_memory(x, x.reshape_view(3, 2))


def test_flatten_round_and_reshape_follow_numpy():
    assert np.ones((2, 3, 4)).flatten().shape == (24,)
    assert np.round(np.array([0.5, 1.5, 2.5, -0.5])).tolist() == [0, 2, 2, 0]
    assert np.ones((0, 2)).reshape(0, 3).shape == (0, 3)
    with pytest.raises(ValueError, match=r"cannot put 6 elements into shape \(0, 3\)"):
        np.ones((2, 3)).reshape(0, 3)
    assert npx.reshape(np.ones((2, 3, 4)), (-2, -5)).shape == (2, 12)


def test_the_switch_changes_gluon_but_not_classic_arrays(numpy_mode):
    net = nn.Dense(2)
    assert net.weight.shape == (2, -1)
    net.initialize()
    assert type(net(np.ones((1, 3)))) is type(net.weight.data()) is np.ndarray
    with pytest.raises(TypeError, match="as_np_ndarray"):
        net(mx.nd.ones((1, 3)))
    assert mx.nd.ones((2, 3)).sum().shape == (1,)


def test_numpys_functions_dispatch_to_it():
    x = np.array([[1, 2], [3, 4]])
    assert isinstance(x, mx.nd.NDArray)
    x.attach_grad()
    with autograd.record():
        y = numpy.sum(numpy.square(numpy.concatenate([x, numpy.float32(2) * x])))
    y.backward()
    assert repr(y) == "array(150.)" and x.grad.tolist() == [[10, 20], [30, 40]]
    assert repr(numpy.max(x, 0, None, True)) == "array([[3., 4.]])"
    assert type(numpy.linalg.inv(x)) is np.ndarray


def test_numpy_does_the_rest_on_a_copy_and_never_drops_a_gradient_silently():
    x, total = np.array([1, 2, 6]), numpy.ones(3)
    total += x
    assert (numpy.gradient(x)[0], numpy.add.reduce(x), total.tolist()) == (1, 9, [2, 3, 7])
    assert numpy.sum(x, where=[True, False, True]) == 7
    assert type(numpy.stack([x, total])) is numpy.ndarray and numpy.allclose(x, [1, 2, 6])
    numpy.copyto(x, 4)
    assert x.tolist() == [4, 4, 4]
    x.attach_grad()
    with autograd.record():
        assert np.count_nonzero(x) == 3
        for function in (numpy.gradient, np.i0):
            with pytest.raises(mx.MXNetError, match="no gradient would flow"):
                function(x)
    with pytest.raises(NotImplementedError, match="hybridized"):
        mx.sym.np.i0(mx.sym.var("x").as_np_ndarray())


def test_writing_in_place_keeps_the_memory_and_the_type():
    x, whole = np.ones(2), np.ones(2, "int32")
    before = x[:]
    x += whole
    x *= np.full(2, 2, "float64")
    assert np.add(x, 1, out=x) is x and before.tolist() == [5, 5]
    whole |= 2
    with pytest.raises(TypeError, match="float32, which an array of int32 cannot hold"):
        whole /= 2
    assert whole.tolist() == [3, 3]


def test_functions_of_numbers_give_numbers():
    assert (np.add(1, 2), np.sqrt(4), np.round(2.5)) == (3, 2, 2)
    assert not isinstance(np.sqrt(4), np.ndarray)


def test_arrays_can_be_saved_pickled_and_copied(tmp_path):
    arrays = {"number": np.array(2), "none": np.zeros((0, 2)), "mask": np.ones(2) > 0}
    npx.save(tmp_path / "arrays", arrays)
    for other in (
        npx.load(tmp_path / "arrays"),
        pickle.loads(pickle.dumps(arrays)),
        copy.deepcopy(arrays),
    ):
        assert repr(other) == repr(arrays)


def test_results_stay_on_their_context():
    x = np.ones((2, 2), ctx=mx.cpu(1))
    results = [np.tril(x), np.roll(x, 1), np.append(x, [1]), np.cov(x), np.random.normal(x)]
    assert {each.ctx for each in results} == {mx.cpu(1)}
    assert np.zeros_like(x, ctx=mx.cpu(2)).ctx == mx.cpu(2)


def test_a_list_of_arrays_as_an_argument_keeps_their_gradients():
    x = np.array([1, 2])
    x.attach_grad()
    with autograd.record():
        np.sum([[x[0] * 3, 1], [x[1], x[1]]]).backward()
    assert x.grad.tolist() == [3, 2]


def test_second_derivatives():
    x = np.array([1, 2])
    x.attach_grad()
    with autograd.record():
        [slope] = autograd.grad(
            np.where(x > 1, np.dot(x, x) * x, 0.0).sum(), [x], create_graph=True
        )
    slope.backward()
    assert slope.tolist() == [4, 13] and x.grad.tolist() == [6, 14]


def test_large_gradients_add_up_in_a_type_without_compiled_kernels():
    x = np.ones((600, 600), "float64")
    x.attach_grad("add")
    for _ in range(2):
        with autograd.record():
            np.sin(x).T.backward()
    numpy.testing.assert_allclose(x.grad.asnumpy(), 2 * numpy.cos(1))


def test_the_sign_of_zero_is_not_lost_between_calls():
    assert [float(np.copysign(np.ones(()), zero)) for zero in (0.0, -0.0, 0.0)] == [1, -1, 1]


def test_importing_nbnet_leaves_the_operators_of_np_for_later(tmp_path):
    script = "import sys, nbnet; print([m for m in sys.modules if '.np.' in m])"
    assert run_script(script, tmp_path)[0] == "[]\n"


def test_npx_has_the_layers_operators():
    x = np.array([[1, 2, 3], [4, 5, 6]])
    masked = npx.sequence_mask(x, np.array([1, 2]), True, value=-1, axis=1)
    assert repr(masked[0]) == "array([ 1., -1., -1.])"
    best, where = npx.topk(x, ret_typ="both")
    assert (type(best), best.tolist(), where.tolist()) == (np.ndarray, [[3], [6]], [[2], [2]])
    assert repr(npx.one_hot(np.array(1), 2)) == "array([0., 1.])"
    assert type(npx.image.to_tensor(np.ones((2, 2, 3), "uint8"))) is np.ndarray
    assert npx.image.imresize is mx.image.imresize
    for name in dir(npx):
        assert getattr(npx, name) is not None or name[0] == "_"
    assert npx.constraint_check(x > 0)
    with pytest.raises(ValueError, match="too small"):
        npx.constraint_check(x > 1, "too small").asnumpy()


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("x + x.T", "cannot broadcast"),
        ("x @ x", "sums over axis 1 of its first input and axis 0 of its second"),
        ("x.sum(2)", "axis 2 is out of bounds"),
        ("x.reshape(-1, -1)", "cannot put 6 elements"),
        ("x.transpose(0, 0)", "repeated axis"),
        ("np.concatenate([x, x.T])", "concatenate"),
        ("np.stack([])", "at least one array"),
        ("np.split(x, 2, 1)", "cannot cut 3 into 2 equal parts"),
        ("np.einsum('ij,jk', x, x)", "two sizes for `j`"),
        ("np.einsum('ij->k', x)", "cannot make the result"),
        ("np.zeros((2, -1))", r"cannot make an array of shape \(2, -1\)"),
        ("np.zeros(2, 'complex64')", "array type"),
        ("np.array([[1], [2, 3]])", "Cannot make an array"),
        ("np.take(x, [6]).asnumpy()", "index 6 is out of range"),
        ("x & x", "needs integers"),
        ("np.linalg.inv(x)", "needs square matrices"),
        ("np.linalg.inv(np.ones((2, 2))).asnumpy()", "singular"),
        ("np.linalg.eigvals(np.array([[0, 1], [-1, 0]])).asnumpy()", "complex"),
        ("np.percentile(x, 101)", "between 0 and 100"),
        ("np.pad(x, 1, 'edge', constant_values=1)", "does not take constant_values"),
        ("np.zeros(0).max()", "empty axis"),
        ("np.sum(None)", "needs an array"),
        ("x.softmax()", "as_nd_ndarray"),
        ("x + mx.sym.var('y').as_np_ndarray()", "cannot be combined with an array"),
    ],
)
def test_mistakes_are_explained(source, message):
    with pytest.raises(mx.MXNetError, match=message):
        eval(source, {"mx": mx, "np": np, "x": np.ones((2, 3))})


@pytest.mark.parametrize(
    "call",
    [
        lambda x: np.concatenate([x, None]),
        lambda x: np.append(x, None),
        lambda x: np.average(None, weights=x),
    ],
)
def test_none_is_not_passed_over_as_an_array(call):
    with pytest.raises(mx.error.ArgumentError, match="not None"):
        call(np.ones(2))


def test_an_array_of_recorded_arrays_keeps_their_gradients():
    x = np.ones(2)
    x.attach_grad()
    with mx.autograd.record():
        y = np.array([x, 2 * x]).sum() + x.sum()
    y.backward()
    assert x.grad.tolist() == [4, 4]


def test_a_function_on_np_symbols_gives_one():
    class Same(mx.autograd.Function):
        def backward(self, g):
            return g

    assert type(Same()(mx.sym.var("a").as_np_ndarray())) is np._Symbol


def test_corners_agree_with_numpy():
    whole = np.array([1, 2], dtype="int32")
    assert np.pad(whole, 1, "mean").tolist() == numpy.pad([1, 2], 1, "mean").tolist()
    assert numpy.take(whole, [5], 0, None, "clip").tolist() == [2]
    assert np.diff(np.ones(0), prepend=1, append=3).tolist() == [2]
    assert np.diff(whole, prepend=0).dtype == numpy.int64


def test_few_functions_work_on_a_host_copy():
    members = [*vars(np).values(), *vars(np.linalg).values(), *vars(np.fft).values()]
    hosted = [each for each in members if callable(each) and hasattr(each, "on_host")]
    assert len(hosted) <= 14  # and a weighted `histogram`


def test_whole_arrays_compare_to_a_python_bool():
    x = np.array([1, numpy.nan])
    answers = [
        np.allclose(x, x),
        np.allclose(x, x + 1e-7, equal_nan=True),
        np.array_equal(x, x),
        np.array_equal(x, x, equal_nan=True),
        np.array_equal(x[:1], [[1]]),
        np.array_equiv(x[:1], [[1], [1]]),
        np.array_equiv(np.ones(2), np.ones(3)),
    ]
    assert answers == [False, True, False, True, False, True, False]
    assert {type(each) for each in answers} == {bool}
    assert (np.result_type(x, "int8"), np.min_scalar_type(np.array(9, "int32"))) == ("f4", "u1")


def test_large_integers_keep_every_digit():
    values = numpy.array([2**62 + 25, -(2**62) - 15, 2**53 + 1, 2**53])
    x = np.array(values)
    for call in [
        lambda np, x: x // 7,
        lambda np, x: np.fmod(x, 1000),
        lambda np, x: (x >> 1) ^ ~x | 5,
        lambda np, x: x >> 63,
        lambda np, x: np.gcd(x, 3**20),
        lambda np, x: np.isin(x, [2**53]),
        lambda np, x: np.searchsorted(np.sort(x), x),
        lambda np, x: np.triu(x),
        lambda np, x: np.nanmax(x),
        lambda np, x: np.pad(x, 2, "reflect"),
        lambda np, x: np.convolve(x, x[:1] * 0 + 1),
    ]:
        assert call(np, x).tolist() == call(numpy, values).tolist()
    assert np.round(x, -1).tolist() == [round(each, -1) for each in values.tolist()]
    with pytest.raises(mx.MXNetError, match="overflows"):
        (x << 2).asnumpy()


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_the_ends_of_a_float_type(dtype):
    info = numpy.finfo(dtype)
    values = numpy.array([0, info.smallest_subnormal, -info.tiny, 1 - info.epsneg, -1, 8], dtype)
    values = numpy.append(values, info.max / 2)
    x = np.array(values)
    assert np.spacing(abs(x)).tolist() == numpy.spacing(abs(values)).tolist()
    assert [y.tolist() for y in np.frexp(x)] == [y.tolist() for y in numpy.frexp(values)]
    assert np.round(x, 3)[-1] == values[-1]


def test_a_complex_result_is_never_taken_for_a_real_array():
    z = np.fft.fft(np.array([1, 2, 0, 0]))
    assert numpy.asarray(z).tolist() == z.asnumpy().tolist() == [3, 1 - 2j, -1, 1 + 2j]
    for call in (np.exp, np.sum, np.array, np.fft.rfft, lambda z: np.maximum(z, z.real)):
        with pytest.raises(mx.MXNetError, match="real"):
            call(z)
    z[1::2] = 0
    assert np.fft.ifft(z).real.tolist() == [0.5, 1, 0.5, 1]


def test_no_step_overflows_where_the_result_does_not():
    half = np.array([300, 300], dtype="float16")
    assert np.average(half, weights=half) == 300 and np.trapz(half * 200) == 60000
    assert np.linalg.norm(half, 3) == 378 and np.linalg.norm(half, -3) == 238.125
    for size in 1e20, 1e-20:
        found = float(np.linalg.norm(np.array([size, size]), 3))
        assert found / size == pytest.approx(2 ** (1 / 3))
