"""Each call of `tests/numpy/calls.txt` is exported with its values, or refused."""

import numpy
import pytest

import nbnet as mx
from nbnet import np, npx
from tests.interop.exporting import assert_same, runner
from tests.numpy.calls import single_calls, variables

NOT_RUN = {"np.tile(v, 0)"}  # onnxruntime fails on its Reshape of an empty array


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_np_calls(tmp_path):
    source, exported = variables(0), 0
    for call in single_calls():
        if "arrays" in call.marks or not call.names or call.text in NOT_RUN:
            continue
        feed = {name: numpy.asarray(source[name]) for name in call.names}
        symbols = {name: mx.sym.var(name).as_np_ndarray() for name in feed}
        shapes = {name: each.shape for name, each in feed.items()}
        types = {name: each.dtype for name, each in feed.items()}
        graph = mx.sym.Group(call(mx.sym.np, mx.sym.npx, symbols))
        try:
            with mx.np_shape():
                path = mx.onnx.export_model(graph, {}, shapes, types, tmp_path / "m.onnx")
        except NotImplementedError:
            continue
        expected = call(np, npx, {name: np.array(each) for name, each in feed.items()})
        try:
            assert_same(runner(path)(feed), [each.asnumpy() for each in expected])
        except Exception as error:
            error.add_note(call.text)
            raise
        exported += 1
    assert exported >= 600
