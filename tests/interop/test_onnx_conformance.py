"""The operator cases that ship in the `onnx` package: each is right, or refused."""

import warnings

import numpy as np
import pytest

import nbnet as mx

onnx = pytest.importorskip("onnx")

TYPES = {"float16", "float32", "float64", "uint8", "int8", "int32", "int64", "bool"}
RANDOM = ("test_bernoulli", "test_training_dropout")
# onnxruntime agrees with nbnet here, and not with the case.
DISPUTED = ("test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True",)


@pytest.fixture(scope="module")
def cases():
    from onnx.backend.test.case.node import collect_testcases

    def is_in_scope(case):
        arrays = [x for side in case.data_sets[0] for x in side]
        return (
            all(isinstance(x, np.ndarray | np.generic) and x.dtype.name in TYPES for x in arrays)
            and all(node.domain in ("", "ai.onnx") for node in case.model.graph.node)
            and not case.name.startswith(RANDOM + DISPUTED)
        )

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return [case for case in collect_testcases(None) if is_in_scope(case)]


def outputs_of(case, path):
    """As in an exported model, only the first input is fed."""
    inputs = [np.asarray(each) for each in case.data_sets[0][0]]
    model = onnx.ModelProto.FromString(case.model.SerializeToString())
    for declared, value in zip(model.graph.input[1:], inputs[1:], strict=True):
        model.graph.initializer.append(onnx.numpy_helper.from_array(value, declared.name))
    del model.graph.input[1:]
    onnx.save(model, path)
    result = mx.onnx.import_to_gluon(path)(*(mx.np.array(x, x.dtype) for x in inputs[:1]))
    return [each.asnumpy() for each in (result if isinstance(result, list) else [result])]


@pytest.mark.parametrize("step", [23, pytest.param(1, marks=pytest.mark.slow)])
def test_cases_are_right_or_refused(cases, step, tmp_path):
    chosen, refused = cases[::step], []
    for case in chosen:
        try:
            found = outputs_of(case, tmp_path / "case.onnx")
        except mx.MXNetError:
            refused.append(case.name)
            continue
        for ours, right in zip(found, case.data_sets[0][1], strict=True):
            assert (ours.shape, ours.dtype) == (right.shape, right.dtype), case.name
            np.testing.assert_allclose(ours, right, case.rtol, 1e-6 + case.atol, err_msg=case.name)
    assert len(refused) < 0.07 * len(chosen), refused
