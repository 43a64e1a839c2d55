"""Symbolic sizes: their arithmetic, and graphs that are prepared once for many shapes."""

import operator

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import nbnet as mx
from nbnet import autograd, gluon, nd
from nbnet._core.ir.binding import Binding
from nbnet._core.ir.shapes import subscripted
from nbnet._core.ir.size import Sizes
from nbnet._core.runtime.function import GraphFunction
from nbnet.gluon import nn

OPERATIONS = [operator.add, operator.sub, operator.mul, operator.floordiv, operator.mod, max, min]
expressions = st.recursive(
    st.sampled_from(["a", "b"]) | st.integers(-4, 9),
    lambda inner: st.tuples(st.sampled_from(OPERATIONS), inner, inner),
    max_leaves=8,
)
pairs = st.tuples(st.integers(2, 12), st.integers(2, 12))


def evaluated(tree, a, b):
    if isinstance(tree, tuple):
        return tree[0](evaluated(tree[1], a, b), evaluated(tree[2], a, b))
    return {"a": a, "b": b}.get(tree, tree)


@given(expressions, pairs, pairs)
def test_a_size_has_the_integers_value_wherever_its_conditions_hold(tree, example, other):
    sizes = Sizes()
    a, b = map(sizes.variable, example)
    try:
        wanted = [evaluated(tree, *each) for each in (example, other)]
    except ZeroDivisionError:
        return
    size = evaluated(tree, a, b)
    for values, number in zip((example, other), wanted, strict=True):
        binding = Binding(sizes, {a.variable: values[0], b.variable: values[1]})
        assert binding.is_allowed() or values != example
        assert not binding.is_allowed() or binding[size] == number


@pytest.mark.parametrize("use", [int, float, range, np.zeros, lambda n: n / 2, np.asarray])
def test_using_the_number_itself_rules_out_every_other(use):
    sizes = Sizes()
    size = sizes.variable(5)
    use(size)
    assert [Binding(sizes, {size.variable: n}).is_allowed() for n in (5, 6)] == [True, False]


bounds = st.none() | st.integers(-6, 6)
items = st.one_of(
    st.sampled_from([None, ..., (2,), (1, 2), ()]),
    st.integers(-3, 3),
    st.builds(slice, bounds, bounds, st.sampled_from([None, 1, 2, -1, -3])),
)


@given(st.lists(st.integers(1, 4), max_size=4), st.lists(items, max_size=4))
def test_the_shape_of_a_subscript_is_numpys(shape, key):
    arrays = tuple(np.zeros(item, int) if type(item) is tuple else item for item in key)
    try:
        wanted = np.zeros(shape)[arrays].shape
    except IndexError:
        with pytest.raises(IndexError):
            subscripted(tuple(shape), key)
    else:
        assert subscripted(tuple(shape), key) == wanted


@pytest.fixture
def preparations(monkeypatch):
    calls, prepare = [], GraphFunction.prepare
    monkeypatch.setattr(GraphFunction, "prepare", lambda *a: calls.append(a[1]) or prepare(*a))
    return calls


def results(net, *inputs):
    x = inputs[0].copy()
    x.attach_grad()
    with autograd.record():
        y = net(x, *inputs[1:])
    y.backward()
    return [y.asnumpy(), x.grad.asnumpy()]


def noise(*shape):
    return nd.array(np.random.default_rng(sum(shape)).normal(size=shape))


def same_both_ways(make, calls, convert=lambda x: x):
    plain = make()
    plain.initialize(mx.init.Xavier())
    hybrid = make(params=plain.collect_params())
    hybrid.hybridize()
    for shape, *more in calls:
        x = convert(noise(*shape))
        for a, b in zip(results(plain, x, *more), results(hybrid, x, *more), strict=True):
            assert_allclose(b, a, rtol=1e-3, atol=1e-4)
    return hybrid


class Attention(nn.HybridBlock):
    """As people write it for PyTorch, with every size taken from the input."""

    runs = 0

    def __init__(self, params=None):
        super().__init__(prefix="attention_", params=params)
        with self.name_scope():
            self.qkv = nn.Dense(24, flatten=False)

    def hybrid_forward(self, F, x, first=0):
        Attention.runs += F is not nd
        batch, length, width = x.shape
        parts = self.qkv(x).reshape(batch, length, 3, 2, width // 2).transpose(2, 0, 3, 1, 4)
        q, k, v = parts[0], parts[1], parts[2]
        places = F.np.arange(length)
        scores = F.np.matmul(q, k.swapaxes(-1, -2)) / q.shape[-1] ** 0.5
        scores = F.np.where(places[None, :] <= places[:, None], scores, -1e9)
        y = F.np.matmul(F.npx.softmax(scores), v).transpose(0, 2, 1, 3).reshape(x.shape)
        return y[:, first:length].mean(axis=1) + F.np.sum(y, axis=1) / length


def test_a_block_that_reads_sizes_runs_its_code_and_its_passes_for_few_of_them(preparations):
    Attention.runs = 0
    calls = [((3, length, 8), length - 5) for length in range(30, 50)]
    with mx.util.np_array():
        same_both_ways(Attention, calls, nd.NDArray.as_np_ndarray)
    assert len(preparations) <= 3 and Attention.runs <= 5  # the third is large enough to compile


class Varied(nn.HybridBlock):
    def __init__(self, function, params=None):
        super().__init__()
        self.function = function

    def hybrid_forward(self, F, x, *more):
        return self.function(F, x, *more)


@pytest.mark.parametrize(
    "function",
    [
        lambda F, x: x * 2 if x.shape[0] % 2 else x * 3,
        lambda F, x: x * 2 if isinstance(x.shape[0], int) else x * 3,
        lambda F, x: x * {4: 2.0, 6: 5.0}.get(x.shape[0], 1.0),
        lambda F, x: sum(row * index for index, row in enumerate(x)),
        lambda F, x: x / len(x) + x.size + x.ndim,
        lambda F, x: x[x.shape[0] // 2 :] * F.ones((1, x.shape[1]), dtype=x.dtype),
        lambda F, x: F.contrib.cond(x.sum() > 0, lambda: x * x.shape[0], lambda: x / x.shape[0]),
        lambda F, x: F.dot(x, F.eye(x.shape[1])).reshape((x.shape[1], -1)),
    ],
)
def test_any_use_of_a_size_means_what_it_does_imperatively(function):
    calls = [((rows, 5),) for rows in (2, 3, 4, 5, 6, 1, 7, 4)]
    same_both_ways(lambda params=None: Varied(function), calls)


def test_numbers_and_strings_may_be_arguments():
    def function(F, x, count=None, how="sum"):
        return getattr(F, how)(x if count is None else x * count, axis=0)

    more = [(), (1,), (True,), (2,), (3,), (-4,), (2.5,), (7, "max"), (0, "max"), (None, "min")]
    same_both_ways(lambda params=None: Varied(function), [((3, 2), *each) for each in more])


def convolutional(params=None):
    net = nn.HybridSequential("net_", params)
    with net.name_scope():
        net.add(nn.Conv2D(8, 3, 2, 1), nn.BatchNorm(), nn.Activation("relu"), nn.AvgPool2D())
        net.add(nn.Conv2D(4, 1), nn.GlobalMaxPool2D(), nn.Dense(3))
    return net


def test_images_of_many_sizes_share_one_preparation(preparations):
    same_both_ways(convolutional, [((9 + n, 3, 40 + 3 * n, 70 + n),) for n in range(6)])
    assert len(preparations) == 2


def test_the_bits_do_not_depend_on_the_shapes_that_came_before():
    net = convolutional()
    net.initialize()
    net.hybridize()
    for size in (8, 9, 40, 41):
        seasoned = results(net, noise(2, 3, size, size))
        net2 = convolutional(net.collect_params())
        net2.hybridize()
        for a, b in zip(seasoned, results(net2, noise(2, 3, size, size)), strict=True):
            assert_array_equal(a, b)


def test_backward_is_right_for_calls_that_were_recorded_before_any_of_it_was_prepared():
    def function(F, x):
        return F.tanh(F.transpose(x) * 2), F.dot(x, x, transpose_a=True)

    net, found = Varied(function), []
    for hybridized in (False, True):
        net.hybridize(hybridized)
        inputs = [noise(rows, 4) for rows in (2, 3, 4, 5)]
        for x in inputs:
            x.attach_grad()
        with autograd.record():
            outputs = [net(x) for x in inputs]
        for index, pair in enumerate(outputs):
            pair[index % 2].backward()
        found.append([x.grad.asnumpy() for x in inputs])
    for a, b in zip(*found, strict=True):
        assert_allclose(b, a, rtol=1e-5)


def test_a_wrong_shape_is_refused_in_plain_numbers_after_many_right_ones():
    net = nn.Dense(3, flatten=False)
    net.initialize()
    net.hybridize()
    for rows in (2, 3, 4):
        net(noise(rows, 5))
    with pytest.raises(mx.error.ShapeError, match="expects 5 features, but its input has 7"):
        net(noise(6, 7))


def test_an_exported_graph_takes_the_sizes_that_it_was_not_made_from(tmp_path):
    net = Varied(lambda F, x: x / x.shape[1])
    net.hybridize()
    net(noise(3, 5))
    loaded = gluon.SymbolBlock.imports(net.export(tmp_path / "net")[0], ["data"])
    assert_allclose(loaded(noise(8, 5)).asnumpy(), noise(8, 5).asnumpy() / 5, rtol=1e-6)
    with pytest.raises(mx.error.ShapeError):
        loaded(noise(3, 6))
