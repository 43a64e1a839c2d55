"""Each compiled kernel agrees with its operator's NumPy version, on awkward sizes."""

from unittest import mock

import numpy as np
import pytest
from hypothesis import Phase, assume, given, settings
from hypothesis import strategies as st

import nbnet
from nbnet._core.backends import cpu
from nbnet._core.backends.kernel import Task
from nbnet._core.backends.lower import fallbacks, lower
from nbnet._core.ir.graph import Value
from nbnet._core.ir.infer import infer_outputs, single_node_graph, typed
from nbnet._core.ir.op import make
from nbnet._core.ir.spec import CPU, Req, Spec
from nbnet._core.passes.gradient import differentiate
from nbnet._core.runtime.array import Array
from tests.support import on_numpy

GUARD = 64  # bytes on each side of every operand, which no kernel may touch
sizes = st.sampled_from([1, 2, 3, 5, 7, 13, 16, 17, 31, 64, 67])
small = st.sampled_from([1, 2, 3, 5, 7])
# No shrinking: a kernel that fails to compile would be tried again for minutes.
seeded = settings(
    derandomize=True, deadline=None, max_examples=40, database=None, phases=[Phase.generate]
)


def values(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape).astype("f4")


def guarded(array):
    whole = Array.empty(Spec.of_bytes(array.nbytes + 2 * GUARD), CPU)
    whole.view()[:] = 0xFF  # NaN, so that a stray read shows too
    inner = Array(whole.storage, GUARD, Spec(array.shape, array.dtype))
    inner.view()[...] = array
    return inner, whole


def run(kernel, task, inputs):
    outputs = [values(*spec.shape, seed=9).astype(spec.dtype) for spec in task.outputs]
    scratch = [np.full(kernel.scratch, 0xFF, "u1")] if kernel.scratch else []
    operands = [guarded(array) for array in (*inputs, *outputs, *scratch)]
    kernel.run([inner for inner, _ in operands], [*task.op.scalars, 12345][: task.scalar_count])
    for _, whole in operands:
        assert (whole.view()[:GUARD] == 0xFF).all() and (whole.view()[-GUARD:] == 0xFF).all()
    return [inner.view().copy() for inner, _ in operands[: len(inputs) + len(outputs)]]


def agree(op, inputs, tolerance=2e-5):
    """Compare the outputs, and the inputs afterwards. Returns NumPy's outputs."""
    specs = tuple(Spec(array.shape, array.dtype) for array in inputs)
    for accumulate in (True, False):
        task = Task(op, specs, tuple(infer_outputs(op, specs)), accumulate)
        kernel = cpu.kernel_for(task)
        if kernel is None and op.numpy is None and not accumulate:
            before = fallbacks.total()
            kernel = lower(task, [Req.WRITE] * len(task.outputs), compiled=True)
            assert fallbacks.total() == before, f"a step of {op} has no kernel"
        assert kernel is not None or accumulate, f"{op} has no kernel"
        if kernel is not None:
            expected = run(on_numpy(task), task, inputs)
            for got, want in zip(run(kernel, task, inputs), expected, strict=True):
                scale = np.abs(want[np.isfinite(want)]).max(initial=1)
                np.testing.assert_allclose(got, want, tolerance, tolerance * scale, err_msg=f"{op}")
    return expected[len(inputs) :]


def agree_with_gradients(op, inputs, tolerance=2e-5, mask=True):
    """The operator, and each of the operators that its gradient is made of."""
    outputs = agree(op, inputs, tolerance)
    graph = typed(single_node_graph(op, len(inputs)), [Spec(x.shape, x.dtype) for x in inputs])
    heads = graph.outputs[: op.visible_outputs()]
    backward = differentiate(graph, heads, graph.inputs if mask else graph.inputs[:-1])
    if getattr(op, "fix_gamma", False):
        inputs[1][:] = 1
    forward = dict(
        zip([*map(Value, graph.inputs), *graph.outputs], [*inputs, *outputs], strict=True)
    )
    given = [values(*each.shape, seed=5) for each in outputs[: len(heads)]]
    given += [forward[value] for value in backward.saved]
    known = dict(zip(map(Value, backward.graph.inputs), given, strict=True))
    for node in backward.graph.nodes:
        results = agree(node.op, [known[value] for value in node.inputs], tolerance)
        known.update(zip(node.outputs, results, strict=True))


EDGES = np.array([np.nan, np.inf, -np.inf, 0, -0.0, 1, -1, 1e-42, 88.9, -104, 200, -200], "f4")
UNARY = ["exp", "expm1", "log", "log1p", "tanh", "sigmoid", "erf", "sqrt"]
UNARY += ["abs", "relu", "sign", "round", "floor", "square"]


@pytest.mark.parametrize("name", UNARY)
def test_functions_are_accurate_everywhere(name):
    magnitudes = np.geomspace(1e-30, 87, 20_001)
    x = np.concatenate([EDGES, magnitudes, -magnitudes, np.linspace(-9, 9, 20_001)]).astype("f4")
    task = Task(make(name), (Spec(x.shape, x.dtype),), (Spec(x.shape, x.dtype),))
    got = run(cpu.kernel_for(task), task, [x])[1]
    with np.errstate(all="ignore"):
        exact = getattr(nbnet.nd, name)(nbnet.nd.array(x, dtype="float64")).asnumpy().astype("f4")
    np.testing.assert_allclose(got, exact, rtol=5e-7, atol=1e-38)


@seeded
@given(st.lists(st.tuples(small | sizes, st.sampled_from("abc")), min_size=1, max_size=3))
def test_broadcasting(axes):
    a = values(*(1 if side == "a" else size for size, side in axes))
    b = values(*(1 if side == "b" else size for size, side in axes), seed=1)
    agree_with_gradients(make("broadcast_mul"), [a, b])


@pytest.mark.parametrize("size", [1, 4099, 100_003])
def test_long_rows_and_updates(size):
    weight, grad, mean = (values(size, seed=seed) for seed in range(3))
    agree(make("adam_update", lr=0.1, wd=0.01, clip_gradient=0.5), [weight, grad, mean, mean**2])
    agree(make("sgd_mom_update", lr=0.1, momentum=0.9), [weight, grad, mean])
    agree(make("_copy"), [np.arange(size)])
    agree_with_gradients(make("Dropout", p=0.3).in_mode(True), [weight])


@seeded
@given(
    st.sampled_from(["sum", "mean", "max", "min"]),
    st.lists(st.tuples(sizes, st.booleans()), min_size=1, max_size=3),
    st.booleans(),
)
def test_reductions(name, axes, with_nan):
    x = values(*(size for size, _ in axes))
    x.flat[x.size // 2] = np.nan if with_nan else 0
    agree(make(name, axis=[i for i, (_, reduced) in enumerate(axes) if reduced]), [x])


@pytest.mark.parametrize("shape, axis", [((3_000_017,), 0), ((300_007, 3), 0), ((2, 700_001), 1)])
def test_long_sums_stay_accurate(shape, axis):
    agree(make("sum", axis=axis), [np.full(shape, 0.1, "f4")], tolerance=5e-6)


@seeded
@given(
    sizes, sizes | st.sampled_from([257, 4099]), sizes | st.just(131), st.booleans(), st.booleans()
)
def test_matrix_products(m, k, n, ta, tb):
    a, b = values(3, *((k, m) if ta else (m, k))), values(3, *((n, k) if tb else (k, n)), seed=1)
    agree(make("dot", transpose_a=ta, transpose_b=tb), [a[0], b[0]])
    agree(make("batch_dot", transpose_a=ta, transpose_b=tb), [a, b])
    agree(make("FullyConnected", num_hidden=n), [values(m, k), values(n, k, seed=1), values(n)])


@st.composite
def windows(draw):
    """Attributes of a window, spatial sizes that it fits, and whether channels are last."""
    rank = draw(st.integers(1, 3))

    def each(*options):
        return tuple(draw(st.sampled_from(options)) for _ in range(rank))

    attributes = {"kernel": each(1, 2, 3, 3), "stride": each(1, 1, 2, 3), "pad": each(0, 1, 2)}
    last = draw(st.booleans())
    attributes["layout"] = ("N{}C" if last else "NC{}").format("DHW"[-rank:])
    return attributes, each(5, 6, 7, *[13] * (rank < 3)), last


def image(batch, channels, spatial, last, seed=0):
    return values(
        *((batch, *spatial, channels) if last else (batch, channels, *spatial)), seed=seed
    )


@settings(seeded, max_examples=120)
@given(windows(), small, sizes, sizes, st.sampled_from([1, 1, 2, 5]), st.sampled_from([1, 1, 2]))
def test_convolution(window, batch, channels, filters, groups, dilate):
    attributes, spatial, last = window
    assume(groups == 1 or channels * filters < 300)
    attributes |= {"num_group": groups, "dilate": (dilate,) * len(spatial)}
    op = make("Convolution", num_filter=filters * groups, **attributes)
    x = image(batch, channels * groups, spatial, last)
    weight = image(filters * groups, channels, attributes["kernel"], last, seed=1)
    agree_with_gradients(op, [x, weight, values(filters * groups)], 5e-5)


@seeded
@given(st.tuples(*[st.integers(1, 4)] * 4), st.integers(0, 4), st.integers(9, 21), st.booleans())
def test_groups_row_by_row(window, pad, channels, last):
    (height, width, stride, gap), layout = window, "NHWC" if last else "NCHW"
    settings = {"stride": (stride, 1), "dilate": (1, gap), "pad": (pad, 4 - pad), "layout": layout}
    op = make("Convolution", kernel=(height, width), num_filter=57, num_group=3, **settings)
    x, weight = image(2, 3 * channels, (9, 29), last), image(57, channels, (height, width), last, 1)
    agree(op, [x, weight, values(57)], 5e-5)


@seeded
@given(windows(), small, sizes, st.sampled_from([(1, 1), (1, 1), (1, 2), (2, 2), (4, 4), (3, 2)]))
def test_depthwise_and_narrow_groups(window, batch, groups, widths):
    (attributes, spatial, last), (channels, filters) = window, widths
    op = make("Convolution", num_filter=filters * groups, num_group=groups, **attributes)
    x = image(batch, channels * groups, spatial, last)
    weight = image(filters * groups, channels, attributes["kernel"], last, seed=1)
    agree_with_gradients(op, [x, weight, values(filters * groups)], 5e-5)


@seeded
@given(sizes, st.integers(1, 14), st.sampled_from([3, 5, 7]), small, st.integers(0, 7), small)
def test_depthwise_borders_and_runs(channels, width, kernel, stride, pad, gap):
    assume(channels > 1 and width + 2 * pad > (kernel - 1) * gap)
    window = {"kernel": (2, kernel), "stride": (1, stride), "pad": (1, pad), "dilate": (2, gap)}
    op = make("Convolution", num_filter=channels, num_group=channels, **window)
    arrays = [values(2, channels, 3, width), values(channels, 1, 2, kernel), values(channels)]
    agree_with_gradients(op, arrays, 5e-5)


@seeded
@given(st.tuples(small, sizes, small), st.integers(-2, 2), small)
def test_joins_and_slices(shape, axis, step):
    x, other = values(*shape), np.repeat(values(*shape, seed=1), step, axis)
    agree_with_gradients(make("Concat", dim=axis, num_args=3), [x, other, x], 0)
    agree_with_gradients(make("stack", axis=axis, num_args=2), [x, -x], 0)
    agree_with_gradients(make("SliceChannel", axis=axis, num_outputs=step), [other], 0)
    agree(make("slice", begin=(0, -1, 0), end=(None, None, 5), step=(step, 1, 2)), [x], 0)


@settings(seeded, max_examples=60)
@given(
    st.tuples(small, st.sampled_from([3, 4, 5, 8, 13]), st.sampled_from([3, 4, 6, 7, 31])),
    st.tuples(*[sizes.filter(lambda n: n > 1) | st.just(131)] * 2),
    st.tuples(*[st.integers(0, 3)] * 2),
    st.booleans(),
)
def test_winograd(extent, widths, pad, last):
    (batch, *spatial), (channels, filters) = extent, widths
    layout = "NHWC" if last else "NCHW"
    op = make("Convolution", kernel=(3, 3), num_filter=filters, pad=pad, layout=layout)
    x, weight = image(batch, channels, spatial, last), image(filters, channels, (3, 3), last, 1)
    with mock.patch.object(cpu.winograd, "SETTING", "always"):
        agree_with_gradients(op, [x, weight, values(filters)], 5e-5)


@pytest.mark.parametrize("shape", [(1, 331), (1, 1, 331)])
def test_one_row_by_a_large_weight(shape):
    agree(make("FullyConnected", num_hidden=203), [values(*shape), values(203, 331), values(203)])


def test_small_layers():
    x, label = values(3, 8, 2, 17), np.arange(3, dtype="f4")
    agree_with_gradients(make("LeakyReLU", act_type="prelu"), [x, values(8)])
    agree_with_gradients(make("depth_to_space", block_size=2), [x])
    agree(make("L2Normalization", mode="spatial"), [x])
    agree(make("SoftmaxOutput"), [x, label])
    agree(make("LogisticRegressionOutput"), [x, x])


def test_winograd_in_several_slabs():
    op = make("Convolution", kernel=(3, 3), num_filter=33, pad=(1, 1), no_bias=True)
    agree_with_gradients(op, [values(5, 140, 41, 37), values(33, 140, 3, 3)], 5e-5)


@seeded
@given(windows(), small, sizes, small, st.sampled_from([1, 2]))
def test_deconvolution(window, batch, channels, filters, groups):
    attributes, spatial, last = window
    adj = tuple(stride - 1 for stride in attributes["stride"])
    attributes |= {"num_group": groups, "no_bias": False, "adj": adj}
    op = make("Deconvolution", num_filter=filters * groups, **attributes)
    x = image(batch, channels * groups, spatial, last)
    weight = image(channels * groups, filters, attributes["kernel"], last, seed=1)
    agree_with_gradients(op, [x, weight, values(filters * groups)], 5e-5)


@settings(seeded, max_examples=80)
@given(
    windows(),
    st.tuples(small, sizes),
    st.sampled_from(["max", "max", "avg", "sum"]),
    st.sampled_from([{}, {"pooling_convention": "full"}, {"global_pool": True}]),
    st.booleans(),
)
def test_pooling(window, leading, kind, extra, count_padding):
    attributes, spatial, last = window
    x = image(*leading, spatial, last).round()  # with ties
    x.flat[x.size // 2] = np.nan
    op = make("Pooling", pool_type=kind, count_include_pad=count_padding, **attributes, **extra)
    agree_with_gradients(op, [x])


@seeded
@given(st.tuples(sizes, sizes, sizes), st.integers(0, 2), st.booleans(), st.booleans())
def test_normalizations(shape, axis, training, fix_gamma):
    x, (gamma, beta, mean, var) = values(*shape) + 30, values(4, shape[axis])
    agree_with_gradients(make("LayerNorm", axis=axis, eps=0.1), [x, gamma, beta], 1e-4)
    op = make("BatchNorm", axis=axis, fix_gamma=fix_gamma, eps=0.1).in_mode(training)
    agree_with_gradients(op, [x, gamma, beta, mean, var**2], 1e-4)
    op = make("_batch_statistics", **op.given()).in_mode(training)
    agree(op, [x, gamma, beta, mean, var**2], 1e-4)


@seeded
@given(st.tuples(small, small, sizes), small, st.booleans())
def test_normalizations_by_groups(shape, size, with_moments):
    x, (gamma, beta) = values(*shape) + 30, values(2, shape[1])
    agree_with_gradients(make("InstanceNorm", eps=0.1), [x, gamma, beta], 1e-4)
    op = make("GroupNorm", num_groups=shape[1], eps=0.1, output_mean_var=with_moments)
    agree_with_gradients(op, [values(shape[0], shape[1] * size, shape[2], 2), gamma, beta], 1e-4)


@seeded
@given(
    st.lists(st.tuples(sizes, st.integers(0, 3), st.integers(0, 3)), min_size=1, max_size=3),
    st.sampled_from(["constant", "edge", "reflect"]),
)
def test_padding(axes, mode):
    widths = [min(width, size - 1) for size, *both in axes for width in both]
    op = make("Pad", mode=mode, pad_width=widths, constant_value=2)
    agree_with_gradients(op, [values(*(size for size, _, _ in axes))])


@seeded
@given(st.tuples(small, sizes, small, sizes), st.integers(1, 3), st.booleans())
def test_upsampling(shape, scale, last):
    op = make("UpSampling", scale=scale, sample_type="nearest", num_args=1, _channels_last=last)
    agree_with_gradients(op, [values(*shape)])


KEYS = [0, -1, None, (None, None, None), (None, None, -1), (-1, None, -2), (0, 5, 3), (-2, None, 1)]


@settings(seeded, max_examples=120)
@given(st.tuples(small, sizes, sizes), st.lists(st.sampled_from(KEYS), min_size=1, max_size=3))
def test_subscripts(shape, key):
    agree_with_gradients(make("_getitem", selection=tuple(key), ndmin=1), [values(*shape)], 0)


@seeded
@given(small, st.tuples(sizes, sizes), st.tuples(sizes, small), st.booleans())
def test_one_by_one_convolution(batch, widths, spatial, last):
    (channels, filters), layout = widths, "NHWC" if last else "NCHW"
    op = make("Convolution", kernel=(1, 1), num_filter=filters, layout=layout)
    x, weight = image(batch, channels, spatial, last), image(filters, channels, (1, 1), last, 1)
    agree_with_gradients(op, [x, weight, values(filters)], 5e-5)


@seeded
@given(
    st.tuples(small, sizes, sizes),
    st.integers(0, 2),
    st.sampled_from(["softmax", "log_softmax", "softmin"]),
)
def test_softmax(shape, axis, name):
    agree_with_gradients(make(name, axis=axis, temperature=0.5), [values(*shape) * 5])


@pytest.mark.parametrize("name", ["softmax", "log_softmax", "softmin"])
def test_softmax_of_long_and_odd_rows(name):
    agree_with_gradients(make(name), [values(2, 100_003)])
    x = values(4, 11) * 1e4
    x[:3, 9] = np.nan, np.inf, -np.inf
    agree(make(name), [x])


@seeded
@given(
    st.lists(small | sizes, min_size=1, max_size=4).flatmap(
        lambda s: st.tuples(st.just(s), st.permutations(range(len(s))))
    )
)
def test_transposes(case):
    shape, axes = case
    assume(np.prod(shape) < 500_000)
    agree(make("transpose", axes=axes), [values(*shape)], tolerance=0)


@seeded
@given(sizes, sizes, small, st.sampled_from(["f4", "i4", "i8"]), st.sampled_from(["clip", "wrap"]))
def test_lookups(rows, width, count, dtype, mode):
    index = np.trunc(values(rows, count) * 40).astype(dtype)
    table = make("Embedding", input_dim=rows, output_dim=width)
    agree_with_gradients(table, [index % rows, values(rows, width)])
    index.flat[0] = 1e9 if dtype == "f4" else np.iinfo(dtype).max // 4
    agree_with_gradients(make("pick", axis=1, mode=mode), [values(rows, width, count), index])
    agree(make("take", axis=1, mode=mode), [values(count, rows, 3 + width), index], 0)
    agree(make("take"), [values(rows, 3 + width), index % (2 * rows) - rows], 0)


@seeded
@given(
    st.sampled_from(["lstm", "gru", "rnn_tanh", "rnn_relu"]),
    st.tuples(small, small | st.just(33), sizes, sizes),
    st.integers(1, 4),
    st.tuples(st.booleans(), st.booleans(), st.sampled_from([0, 0.4])),
)
def test_recurrent_layers(mode, extents, layers, switches):
    (steps, batch, features, size), (both_ways, state_outputs, p) = extents, switches
    settings = {"bidirectional": both_ways, "state_outputs": state_outputs, "p": p}
    op = make("RNN", mode=mode, state_size=size, num_layers=layers, **settings).in_mode(True)
    start, (last,) = op.pieces(features)[-1][-1]
    states = values(1 + (mode == "lstm"), layers * (1 + both_ways), batch, size)
    weights = values(start + last) / np.float32(2 + size) ** 0.5
    agree_with_gradients(op, [values(steps, batch, features), weights, *states], 1e-4)
