"""Every exported operator on NaN, infinities, huge numbers and other types: right, or refused."""

import itertools

import numpy as np
import pytest

import nbnet as mx
from nbnet._core.ir.errors import UnsupportedError
from tests.interop.exporting import runner
from tests.interop.test_onnx_operators import SUPPORTED, examples_of
from tests.operators.test_every_gradient import Subject

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::RuntimeWarning")]


def at(place, value):
    def change(values):
        values = values.astype("float32")
        values.flat[int(place * (values.size - 1))] = value
        return values

    return change


def whole(dtype, scale):
    return lambda values: (np.abs(values) % 1 * scale + 1).astype(dtype)


CHANGES = {
    "NaN first": at(0, np.nan),
    "NaN inside": at(0.6, np.nan),
    "infinity": at(0.6, np.inf),
    "minus infinity": at(0.6, -np.inf),
    "huge": lambda values: (values * 1e25).astype("float32"),
    "large": lambda values: (values * 200).astype("float32"),
    "tiny": lambda values: (values * 1e-25).astype("float32"),
    "zeros": lambda values: np.zeros(values.shape, "float32"),
    "float16": lambda values: values.astype("float16"),
    "float64": lambda values: values,
    "uint8": whole("uint8", 10),
    "int8": whole("int8", 10),
    "int32": lambda values: (values * 5).astype("int32"),
    "int64": whole("int64", 10),
    "large int32": whole("int32", 2**30),
    "large int64": lambda values: whole("int64", 2**40)(values) * 2**15 + 1,
    "negative int64": lambda values: (values * 20 - 10.5).astype("int64"),
    "bool": lambda values: values > 0.3,
}
EXCUSED = {
    *itertools.product(["InstanceNorm"], ["infinity", "minus infinity"]),  # NaN for infinity
    ("LayerNorm", "huge"),  # whose variance is beyond float32
    *itertools.product(["_contrib_BilinearResize2D"], list(CHANGES)[:4]),  # ONNX's spoils others
    *itertools.product(
        ["_mod", "broadcast_mod", "_floordiv", "_broadcast_floordiv"], ["bool"]
    ),  # by 0
}


def _plain(values):
    return values.astype("float32") if values.dtype == float else values


def disagreement(symbol, feed, folder):
    arrays = {name: mx.nd.array(values, dtype=values.dtype) for name, values in feed.items()}
    try:
        outputs = symbol.bind(mx.cpu(), arrays, aux_states=arrays).forward()
        expected = [each.asnumpy() for each in outputs]
    except (mx.MXNetError, ArithmeticError, IndexError):
        return None  # there is no right value
    shapes, types = ({k: getattr(x, a) for k, x in feed.items()} for a in ("shape", "dtype"))
    try:
        path = mx.onnx.export_model(symbol, {}, shapes, types, folder / "m.onnx")
    except UnsupportedError as error:
        is_explained = "cast to float32 first" in str(error) or "as valid ONNX" in str(error)
        return None if is_explained and "float32" not in map(str, types.values()) else str(error)
    try:
        found = runner(path)(feed)
    except Exception as error:
        return f"does not run: {str(error)[-110:]}"
    for ours, theirs in zip(expected, found, strict=True):
        if (ours.shape, ours.dtype) != (theirs.shape, theirs.dtype):
            return f"{theirs.shape} {theirs.dtype} for {ours.shape} {ours.dtype}"
        if ours.dtype.kind == "f":
            scale = np.abs(ours[np.isfinite(ours)].astype(float)).max(initial=0)
            tolerance = 1e-2 if ours.dtype == np.float16 else 1e-3
            is_close = np.isclose(theirs, ours, 0, tolerance * scale + 1e-6, equal_nan=True)
        else:
            is_close = theirs == ours
        if not is_close.all():
            return f"{theirs[~is_close][:2]} for {ours[~is_close][:2]}"
    return None


@pytest.mark.parametrize("name", sorted(SUPPORTED - {"RNN"}))
def test_an_operator_at_the_edges(name, tmp_path):
    faults = {}
    for example in examples_of(name):
        subject = Subject(name, example)
        if name.endswith("Output") or not subject.inputs:
            continue
        for label, change in CHANGES.items():
            if (name, label) in EXCUSED:
                continue
            feed = {
                f"in{index}": change(values) if index in subject.free else _plain(values)
                for index, values in enumerate(subject.inputs)
            }
            if fault := disagreement(subject.symbol(), feed, tmp_path):
                faults.setdefault(label, fault)
    assert not faults


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_adaptive_pooling_keeps_a_bad_pixel_in_its_windows(bad, tmp_path):
    image = np.ones((1, 1, 7, 8), "float32")
    image[0, 0, 0, 0] = bad
    symbol = mx.sym.contrib.AdaptiveAvgPooling2D(mx.sym.var("x"), output_size=(4, 3))
    assert disagreement(symbol, {"x": image}, tmp_path) is None
