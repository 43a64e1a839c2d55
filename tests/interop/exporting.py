"""Exporting a model and running it in onnxruntime."""

import numpy as np
import pytest

import nbnet as mx

pytest.importorskip("onnx")
onnxruntime = pytest.importorskip("onnxruntime")


def runner(path):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
    names = [each.name for each in session.get_inputs()]
    return lambda feed: session.run(None, {name: feed[name] for name in names})


def assert_same(found, expected, tolerance=1e-4):
    assert len(found) == len(expected)
    for ours, theirs in zip(expected, found, strict=True):
        assert (theirs.shape, theirs.dtype) == (ours.shape, ours.dtype)
        scale = np.abs(ours[np.isfinite(ours)].astype(float)).max(initial=0)
        np.testing.assert_allclose(theirs, ours, rtol=0, atol=tolerance * scale)


def check_symbol(symbol, feed, folder, open_axes=None, others=()):
    """Export for the shapes in `feed`, and compare on it and on the `others`."""
    options = {}
    if open_axes is not None:
        shapes = {
            name: [None if axis in open_axes else size for axis, size in enumerate(values.shape)]
            for name, values in feed.items()
        }
        options = {"dynamic": True, "dynamic_input_shapes": shapes}
    shapes = {name: values.shape for name, values in feed.items()}
    types = {name: values.dtype for name, values in feed.items()}
    run = runner(mx.onnx.export_model(symbol, {}, shapes, types, folder / "m.onnx", **options))
    for each in (feed, *others):
        arrays = {name: mx.nd.array(values, dtype=values.dtype) for name, values in each.items()}
        outputs = symbol.bind(mx.cpu(), arrays, aux_states=arrays).forward()
        assert_same(run(each), [output.asnumpy() for output in outputs])


def check_block(net, folder, *batches, dynamic_input_shapes=None):
    """Export for the first batch, which is a list of inputs, and compare on all of them."""
    net.hybridize()
    expected = [_flat(net(*(mx.nd.array(x, dtype=x.dtype) for x in batch))) for batch in batches]
    first = batches[0]
    names = ["data"] if len(first) == 1 else [f"data{i}" for i in range(len(first))]
    path = mx.onnx.export_model(
        *net.export(folder / "net"),
        {name: x.shape for name, x in zip(names, first, strict=True)},
        {name: x.dtype for name, x in zip(names, first, strict=True)},
        folder / "net.onnx",
        dynamic=dynamic_input_shapes is not None,
        dynamic_input_shapes=dynamic_input_shapes,
    )
    run = runner(path)
    for batch, outputs in zip(batches, expected, strict=True):
        assert_same(run(dict(zip(names, batch, strict=True))), outputs)
    return expected[0]


def _flat(outputs):
    if isinstance(outputs, list | tuple):
        return [array for each in outputs for array in _flat(each)]
    return [outputs.asnumpy()]


def normal(*shape):
    return np.random.default_rng(shape).normal(size=shape).astype("float32")
