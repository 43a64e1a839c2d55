"""Names, inference and executors."""

import json

import numpy as np
import pytest

import nbnet as mx
from nbnet import nd, sym


@pytest.fixture(autouse=True)
def fresh_names():
    with mx.name.NameManager():
        yield


def network():
    hidden = sym.BatchNorm(sym.FullyConnected(sym.var("data"), num_hidden=2, name="fc"), name="bn")
    return sym.SoftmaxOutput(hidden, name="softmax")


def test_missing_inputs_become_variables():
    net = network()
    assert net.list_arguments() == "data fc_weight fc_bias bn_gamma bn_beta softmax_label".split()  # noqa: SIM905
    assert net.list_auxiliary_states() == ["bn_moving_mean", "bn_moving_var"]
    assert net.list_outputs() == ["softmax_output"]
    assert (sym.var("a") + 1).name == "_plusscalar0"


def test_infer_shape_gives_all_or_nothing():
    arguments, outputs, _ = network().infer_shape(data=(5, 3))
    assert (arguments[1], arguments[-1], outputs) == ((2, 3), (5,), [(5, 2)])
    with pytest.warns(UserWarning, match="data"):
        assert network().infer_shape() == (None, None, None)


def test_a_symbol_has_no_values():
    s = sym.split(sym.var("a"), 2)
    assert not hasattr(s, "shape")
    assert s[0].list_outputs() == ["split0_output0"]
    assert isinstance(s[0] == s[1], sym.Symbol)
    with pytest.raises(mx.base.NotImplementedForSymbol):
        bool(s)


def test_json_attributes_are_strings():
    layer = sym.FullyConnected(sym.var("a"), num_hidden=1, no_bias=True)
    assert json.loads(layer.tojson())["nodes"][-1]["attrs"] == {
        "no_bias": "True",
        "num_hidden": "1",
    }


def test_old_operator_names_load():
    text = (sym.var("a") * 2 + sym.var("a")).tojson()
    old = text.replace('"_mul_scalar"', '"_MulScalar"').replace('"elemwise_add"', '"_Plus"')
    assert old != text and sym.load_json(old).eval(a=nd.ones(1))[0].item() == 3


def test_an_executor_reuses_its_outputs():
    executor = (sym.var("a") * 2).simple_bind(mx.cpu(), a=(1,))
    first = executor.forward(a=nd.array([1]))[0]
    executor.forward(a=nd.array([5]))
    assert first.item() == 10


def test_unknown_sizes_are_found_in_a_graph_that_runs_call_by_call():
    kept = sym.contrib.boolean_mask(sym.var("a") + sym.arange(1, infer_range=True), sym.var("m"))
    total = kept.sum() + (sym.var("a") * sym.ones(0)).sum()
    assert total.eval(a=nd.array([10, 20]), m=nd.array([0, 1]))[0].item() == 52


class Square(mx.operator.NumpyOp):
    def forward(self, in_data, out_data):
        out_data[0][:] = in_data[0] ** 2

    def backward(self, out_grad, in_data, out_data, in_grad):
        in_grad[0][:] = 2 * in_data[0] * out_grad[0]


def test_a_numpy_op():
    square, x = Square()(sym.var("x"), name="square"), np.array([1.0, 3.0])
    mx.test_utils.check_symbolic_forward(square, [x], [x * x])
    mx.test_utils.check_symbolic_backward(square, [x], [np.ones(2)], [2 * x])


def test_json_has_the_attributes_for_which_mxnet_has_no_default():
    a = sym.var("a")
    for symbol, key in ((a.slice_axis(0, 1, None), "end"), (sym.multi_sum_sq(a), "num_arrays")):
        assert key in json.loads(symbol.tojson())["nodes"][-1]["attrs"]


def test_simple_bind_passes_over_a_shape_for_no_input():
    with pytest.warns(UserWarning, match="`label`"):
        executor = sym.var("a").exp().simple_bind(mx.cpu(), a=(2,), label=(2,))
    assert list(executor.arg_dict) == ["a"]


def test_a_saved_batch_norm_with_relu_loads():
    text = sym.BatchNorm(sym.var("a"), eps=0, name="bn").tojson()
    loaded = sym.load_json(text.replace('"BatchNorm"', '"_contrib_BatchNormWithReLU"'))
    executor = loaded.simple_bind(mx.cpu(), a=(2, 1))
    assert executor.forward(True, a=nd.array([[0], [4]]))[0].asnumpy().tolist() == [[0], [1]]


@pytest.mark.parametrize(("shape", "other"), [((0, 2), (0, 2)), ((), ()), ((-1, 2), (3, 2))])
def test_numpy_shapes_are_saved_as_mxnet_spells_them(shape, other):
    with mx.np_shape():
        text = (sym.ones(shape) + sym.var("a")).tojson()
        assert json.loads(text)["nodes"][0]["attrs"] == {"dtype": "float32", "shape": str(shape)}
        assert sym.load_json(text).eval(a=nd.ones(other))[0].shape == other


@pytest.mark.parametrize("make", [sym.ones, lambda shape: sym.random.uniform(1, 1, shape)])
@pytest.mark.parametrize(("shape", "other"), [((0, 2), (0, 2)), ((), ()), ((-1, 2), (3, 2))])
def test_numpy_shapes_survive_being_saved_outside_np_shape(make, shape, other):
    with mx.np_shape():
        symbol = make(shape) + sym.var("a")
    text = symbol.tojson()
    assert "_exact" not in text + str(symbol.attr_dict())
    assert sym.load_json(text).eval(a=nd.ones(other))[0].shape == other


@pytest.mark.parametrize("shape", [(0, 3), ()])
def test_a_variable_keeps_its_shape_in_the_other_kind_of_file(shape):
    unknown = sym.var("a", shape=shape)
    with mx.np_shape():
        known = sym.var("a", shape=shape)
        assert sym.load_json(unknown.tojson()).infer_shape(a=(2, 3))[1] == [(2, 3)]
    text = known.tojson()
    with mx.np_shape():
        assert sym.load_json(text).infer_shape()[1] == [shape]


@pytest.mark.parametrize(
    "option",
    [{"type_dict": {"b": "int32"}}, {"stype_dict": {"b": "csr"}}, {"grad_req": {"b": "add"}}],
)
def test_simple_bind_warns_of_a_name_that_is_no_input(option):
    with pytest.warns(UserWarning, match="`b`"):
        sym.var("a").exp().simple_bind(mx.cpu(), a=(2,), **option)


def test_an_executor_explains_bad_arguments():
    executor = sym.exp(sym.var("a"), name="y").simple_bind(mx.cpu(), a=(2,))
    executor.forward(True)
    with pytest.raises(mx.error.ArgumentError, match="`y_output`"):
        executor.backward({"y": nd.ones(2)})
    with pytest.raises(mx.error.ArgumentError, match="must be an NDArray"):
        executor.backward(np.ones(2))
    assert executor.reshape(a=1).arg_dict["a"].shape == (1,)
    sparse = sym.var("a").exp().bind(mx.cpu(), [nd.eye(2).tostype("csr")])
    with pytest.raises(mx.error.UnsupportedError, match="it is csr"):
        sparse.reshape(a=(1, 2))


def test_a_backend_takes_every_kind_of_leaky_relu():
    mx.subgraph.register("leaky", ["LeakyReLU"])
    chain = sym.LeakyReLU(sym.LeakyReLU(sym.var("a")), act_type="prelu")
    nodes = json.loads(chain.get_backend_symbol("leaky").tojson())["nodes"]
    assert [node["op"] for node in nodes if node["op"] != "null"] == ["_CachedOp"]
