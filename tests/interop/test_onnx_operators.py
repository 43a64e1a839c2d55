import itertools

import numpy as np
import pytest

import nbnet as mx
from nbnet import sym
from nbnet._core.ir.op import OPERATORS
from tests.interop.exporting import assert_same, check_symbol, normal, runner
from tests.operators.examples import EXAMPLES, Fixed, call
from tests.operators.test_every_gradient import Subject, default_example

SIGNED = np.array([[-1.5, 0.0, 2.5], [1e-6, -0.3, 0.5]])
INDICES = Fixed([[2, 0, -1], [7, 1, 1]])
# For operators that have no gradient, and so no example beside those that do.
MORE_EXAMPLES = {
    "_argmax": [call((2, 3), axis=1)],
    "_argsort": [call((2, 3), axis=1)],
    "_zeros": [call(shape=(2, 3))],
    "_ones": [call(shape=(80, 80), dtype="int32")],
    "_full": [call(shape=(80, 80), value=2.5)],
    "_fill": [call(shape=(2,), dtype="float32", value=3)],
    "_arange": [call(start=1, stop=9, step=2, repeat=2), call(start=5000)],
    "_linspace": [call(start=0, stop=1, num=5000)],
    "_eye": [call(N=80, k=1)],
    "_contrib_arange_like": [call((2, 3), start=1, step=2, repeat=2), call((2, 3), axis=-1)],
    "one_hot": [call(Fixed([[2, 0, -1], [0, 1, 1]]), depth=3, off_value=-2, dtype="int32")],
    "argmax": [call((2, 3)), call((2, 3), axis=0), call((2, 3), axis=1, keepdims=True)],
    "argmin": [call((2, 3), axis=-1), call((3,), axis=0)],
    "argsort": [call(Fixed([[1, 1, 0]])), call((2, 3), axis=0, is_ascend=False)],
    "topk": [call((2, 4), k=2, ret_typ="both"), call((2, 4), axis=None, k=3, is_ascend=True)],
    "Cast": [call(SIGNED, dtype="int32"), call(SIGNED, dtype="bool")],
    "Embedding": [call(Fixed([[2, 0, 1], [0, 1, 1]]), (3, 2), input_dim=3, output_dim=2)],
    "take": [call((3, 2), INDICES, mode=mode) for mode in ("clip", "wrap")],
    "softmax": [call((2, 3, 2), Fixed([[0, 1], [3, 2]], "int32"), use_length=True, axis=1)],
    "sgd_update": [call((2, 3), (2, 3), lr=0.1)],
    "signsgd_update": [call((2, 3), SIGNED, lr=0.1)],
    "Dropout": [call((2, 3), p=0.5)],
    "LRN": [
        call(shape, nsize=size, alpha=0.5)
        for shape in ((2, 5), (1, 5, 3), (1, 5, 2, 2), (1, 2, 2, 1, 2))
        for size in (1, 3, 4, 7)
    ],
}
ON_EITHER_SIDE_OF_ZERO = {"round", "rint", "fix", "trunc", "sign", "cbrt", "expm1", "relu"}
SOME_EXAMPLES_REFUSED = {"Dropout", "topk"}
SUPPORTED = {OPERATORS[name].name for name in mx.onnx.get_operator_support()}


def examples_of(name):
    found = [] if name in SOME_EXAMPLES_REFUSED else EXAMPLES.get(name, [])
    found = [*found, *MORE_EXAMPLES.get(name, [])] or [default_example(name)]
    return found + [call(SIGNED)] * (name in ON_EITHER_SIDE_OF_ZERO)


@pytest.mark.parametrize("name", sorted(SUPPORTED - {"RNN"}))  # which is among the models
def test_every_supported_operator_gives_the_same(name, tmp_path):
    for example in examples_of(name):
        subject = Subject(name, example)
        feed = {
            f"in{index}": values.astype("float32") if values.dtype == float else values
            for index, values in enumerate(subject.inputs)
        }
        symbol = subject.symbol()
        if name.endswith("Output"):  # the label is no input of the exported model
            shapes = [feed["in0"].shape]
            run = runner(mx.onnx.export_model(symbol, {}, shapes, "float32", tmp_path / "m"))
            assert_same(run(feed), [subject.outputs[0].astype("float32")])
        else:
            check_symbol(symbol, feed, tmp_path)


@pytest.mark.parametrize("kind", ["max", "avg", "avg without padding", "sum", "lp"])
@pytest.mark.parametrize("open_axes", [None, (0, 2, 3)])
def test_pooling_under_every_convention(kind, open_axes, tmp_path):
    windows = [(3, 2, 1), (3, 2, 0), (2, 2, 1), (2, 3, 0), (1, 3, 0), (3, 3, 2)]
    pools = [
        sym.Pooling(
            sym.var("x"),
            kernel=(kernel, kernel),
            stride=(stride, stride),
            pad=(pad, pad),
            pool_type=kind.split()[0],
            p_value=2,
            count_include_pad=kind != "avg without padding",
            pooling_convention=convention,
        )
        for (kernel, stride, pad), convention in itertools.product(
            windows, ["valid", "full", "same"]
        )
        if not (pad and convention == "same")
    ]
    others = [{"x": normal(1, 2, 6, 9)}] if open_axes else []
    held = sym.Group([sym.maximum(pool, -9) for pool in pools])  # empty windows are far below
    check_symbol(held, {"x": normal(2, 2, 7, 8)}, tmp_path, open_axes, others)


@pytest.mark.parametrize("dtype", ["int32", "int64", "int8", "float16", "float64"])
def test_arithmetic_in_other_types(dtype, tmp_path):
    x, y = sym.var("x"), sym.var("y")
    results = [x + y, x / y, x % y, x > y, x * 2.5, sym.maximum(x, y), sym.clip(x, 1, 5), x**2]
    feed = {"x": np.array([7, -7, 0, 4]).astype(dtype), "y": np.array([2, 2, -3, -3]).astype(dtype)}
    check_symbol(sym.Group([*results, sym.max(x), sym.zeros_like(x)]), feed, tmp_path)


def test_integers_are_promoted_in_what_is_computed_during_the_export(tmp_path):
    pixels = sym.var("pixels")
    graph = sym.var("x") + pixels / 255 + pixels.mean().broadcast_to((2,))
    parameters = {"pixels": np.uint8([51, 204])}
    path = mx.onnx.export_model(graph, parameters, [(2,)], "float32", tmp_path / "m")
    assert_same(runner(path)({"x": np.zeros(2, "float32")}), [np.float32([127.7, 128.3])])


@pytest.mark.parametrize("index", [3, -4, 0.5, np.nan])
@pytest.mark.parametrize("name", ["take", "Embedding", "one_hot"])
def test_a_bad_index_stops_the_exported_model(name, index, tmp_path):
    x, table = sym.var("x"), sym.ones((3, 2))
    graph = {
        "take": sym.take(table, x),
        "Embedding": sym.Embedding(x, table, input_dim=3, output_dim=2),
        "one_hot": sym.one_hot(x, 3),
    }[name]
    run = runner(mx.onnx.export_model(graph, {}, [(1,)], "float32", tmp_path / "m"))
    assert run({"x": np.float32([2])})[0].max() == 1
    with pytest.raises(Exception, match="out of data bounds"):
        run({"x": np.float32([index])})


def test_shape_operators_on_dynamic_axes(tmp_path):
    x = sym.var("x")
    results = [
        x.reshape((0, 0, -4, 2, -1)).transpose((0, 2, 1, 3)).reshape((-3, 0, 0)),
        x.flatten().expand_dims(0),
        sym.slice_like(sym.tile(x, (2, 2, 1)), x),
        sym.broadcast_like(x.mean(axis=(0, 1), keepdims=True), x),
        sym.contrib.arange_like(x, axis=1),
        sym.repeat(x, 2, axis=1),
        sym.ones_like(x) + sym.zeros((0, 0, 4)),
        sym.pick(x, sym.argmax(x, axis=2), axis=2),
        sym.dot(x, x, transpose_b=True),
        sym.sort(x, axis=1),
    ]
    check_symbol(
        sym.Group(results), {"x": normal(2, 3, 4)}, tmp_path, (0, 1), [{"x": normal(5, 1, 4)}]
    )


def test_resizing_on_dynamic_axes(tmp_path):
    x = sym.var("x")
    larger = sym.UpSampling(x, scale=3, sample_type="nearest")
    results = [
        larger,
        sym.contrib.BilinearResize2D(x, scale_height=1.5, scale_width=0.7, align_corners=False),
        sym.contrib.BilinearResize2D(x, larger, mode="like"),
        sym.contrib.AdaptiveAvgPooling2D(x, output_size=1),
    ]
    feeds = [{"x": normal(2, 2, 4, 5)}, {"x": normal(1, 2, 7, 10)}]
    check_symbol(sym.Group(results), feeds[0], tmp_path, (0, 2, 3), feeds[1:])
