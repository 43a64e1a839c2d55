"""Scalar parameters of a Python operator."""

import re

import pytest

import nbnet as mx
from tests.python_operators.test_failures import SampleMeanProp
from tests.support import close, fails_naming, forward_backward, nd, number_text, shape_text, values

pytestmark = pytest.mark.compiled_too


class Residual(mx.operator.CustomOp):
    """A loss layer: outputs gain * x + offset, and its gradient is that output minus the label."""

    def __init__(self, gain, offset):  # deliberately does not call the base class
        self.gain, self.offset = gain, offset

    def forward(self, is_train, req, in_data, out_data, aux):
        self.assign(
            out_data[0], req[0], mx.nd.array(in_data[0].asnumpy() * self.gain + self.offset)
        )

    def backward(self, req, out_grad, in_data, out_data, in_grad, aux):
        self.assign(in_grad[0], req[0], out_data[0] - in_data[1].reshape((-1, 1)))


@mx.operator.register("residual_loss")
class ResidualProp(mx.operator.CustomOpProp):
    def __init__(self, gain, offset):
        super().__init__(need_top_grad=False)
        self.gain, self.offset = float(gain), float(offset)

    def list_arguments(self):
        return ["data", "label"]

    def infer_shape(self, in_shape):
        return [in_shape[0], [in_shape[0][0]]], [in_shape[0]], []

    def create_operator(self, ctx, in_shapes, in_dtypes):
        return Residual(self.gain, self.offset)


@mx.operator.register("residual_listed")
class ResidualListedProp(ResidualProp):
    """Mistake: the scalars are listed as if they were input arrays."""

    def list_arguments(self):
        return ["data", "label", "gain", "offset"]


@mx.operator.register("residual_shapeless")
class ResidualShapelessProp(ResidualListedProp):
    """The same mistake, with the scalars' shapes left unknown."""

    def infer_shape(self, in_shape):
        return [in_shape[0], [in_shape[0][0]], (), ()], [in_shape[0]], []


def residual_module(op_type, label_shape=(6,), **scalars):
    net = mx.sym.Custom(
        data=mx.sym.var("x"), label=mx.sym.var("y"), name="top", op_type=op_type, **scalars
    )
    module = mx.mod.Module(net, data_names=["x"], label_names=["y"], context=mx.cpu())
    module.bind(
        data_shapes=[("x", (6, 5))], label_shapes=[("y", label_shape)], inputs_need_grad=True
    )
    return module


def test_scalar_parameters_mended():
    """Keyword scalars configure a Python loss layer without becoming inputs of the graph."""
    module = residual_module("residual_loss", gain=3, offset=-0.25)
    assert module.symbol.list_arguments() == ["x", "y"]
    module.init_params()
    x, y = values(6, 5), values(6, seed=1)
    module.forward(mx.io.DataBatch([nd(x)], [nd(y)]), is_train=True)
    module.backward()
    close(module.get_outputs()[0], 3 * x - 0.25)
    close(module.get_input_grads()[0], 3 * x - 0.25 - y[:, None])


def test_scalar_parameters_listed_as_inputs():
    """Too few shapes from infer_shape is an error naming the operator, method and counts."""
    fails_naming(
        lambda: residual_module("residual_listed", gain=3, offset=1),
        "residual_listed",
        "infer_shape",
        number_text(4),
        number_text(2),
    )


def test_scalar_parameters_without_shapes():
    """Inputs whose shapes stay unknown are named in the error."""
    fails_naming(lambda: residual_module("residual_shapeless", gain=3, offset=1), "gain", "offset")


@pytest.mark.parametrize(
    "scalars, culprit",
    [
        ({"gain": 3}, "offset"),
        ({"gain": 3, "offset": 1, "ofset": 1}, "ofset"),
        ({"gain": "plenty", "offset": 1}, "plenty"),
    ],
    ids=["missing", "misspelt", "not_a_number"],
)
def test_scalar_parameters_wrong(scalars, culprit):
    """A keyword the operator cannot accept is an error naming the operator and the culprit."""
    fails_naming(lambda: residual_module("residual_loss", **scalars), "residual_loss", culprit)


def test_inferred_shape_conflicts_with_given_shape():
    """When infer_shape contradicts a given shape, the error names the node and both shapes."""
    fails_naming(
        lambda: residual_module("residual_loss", label_shape=(6, 7), gain=3, offset=1),
        re.compile(r"\btop\b|residual_loss"),
        shape_text(6, 7),
        re.compile(r"[\[(]6,?[\])]"),
    )


def test_unregistered_operator():
    """An op_type that was never registered is named in the error."""
    fails_naming(lambda: mx.nd.Custom(nd([1]), op_type="never_registered"), "never_registered")


@pytest.mark.parametrize("mode", ["imperative", "hybrid", "symbol"])
def test_parameters_arrive_as_strings(mode):
    """Keyword parameters reach the constructor as str(value), without losing digits."""
    seen = []

    @mx.operator.register("keyword_spy_" + mode)
    class Spy(SampleMeanProp):
        def __init__(self, **keywords):
            super().__init__()
            seen.append(keywords)

    given = {"k": 3, "rate": 0.1 + 0.2, "flag": False, "window": (2, 3), "label": "a b"}
    forward_backward(
        lambda F, x: F.Custom(x, op_type="keyword_spy_" + mode, **given),
        values(2, 2),
        values(2),
        mode,
    )
    assert seen
    for keywords in seen:
        assert {k: keywords[k] for k in given} == {k: str(v) for k, v in given.items()}
