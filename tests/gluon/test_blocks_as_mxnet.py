"""Blocks and their parameters: names, sharing, hooks, hybridizing and files."""

import copy
import json
import pickle

import numpy as np
import pytest

from tests.parity import filled, mx, see, trained, values

gluon, nd, nn = mx.gluon, mx.nd, mx.gluon.nn
TWO = [mx.cpu(0), mx.cpu(1)]


class Pair(gluon.HybridBlock):
    def __init__(self, **kwargs):
        super().__init__(**kwargs)
        with self.name_scope():
            self.first, self.norm, self.second = nn.Dense(3), nn.BatchNorm(), nn.Dense(2)
            self.scale = self.params.get("scale", shape=(1,), init="ones")
            self.shift = self.params.get_constant("shift", np.array([1, 2]))

    def hybrid_forward(self, F, x, scale, shift):
        return F.broadcast_add(F.broadcast_mul(self.second(self.norm(self.first(x))), scale), shift)


class Of(gluon.HybridBlock):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def hybrid_forward(self, F, *args):
        return self.function(F, *args)


def hybridized(function):
    block = Of(function)
    block.hybridize()
    return block


def test_parameter(see):
    p = gluon.Parameter("weight", shape=(2, 3))
    see(p.data, p.grad, p.list_ctx, p.list_data, lambda: p.set_data(nd.ones((2, 3))))
    p.initialize("ones", TWO)
    see(p.list_data, p.list_grad, p.data(TWO[1]), p.data, lambda: p.data(mx.cpu(2)), p.dtype)
    see(p.var().name, p.var().attr("__shape__"), p.var() is p.var())
    see(lambda: p.set_data(nd.ones((3, 2))), lambda: setattr(p, "shape", (2, 4)))
    see(lambda: p.row_sparse_data(nd.ones(1)), lambda: setattr(p, "grad_req", "other"))
    p.reset_ctx([mx.cpu(1), mx.cpu(2)])
    see(p.list_ctx(), p.data)
    p.grad_req = "null"
    see(p.list_grad, p.list_data)
    p.grad_req = "add"
    p.cast("float64")
    see(p.list_grad, p.list_data, p.dtype)
    see(lambda: gluon.Parameter("w", stype="other"), lambda: gluon.Parameter("w", grad_stype="x"))
    see(
        lambda: gluon.Parameter("w", shape=(0, 2)).initialize(), gluon.Parameter("w", shape=3).shape
    )
    see(gluon.Parameter("w", differentiable=False).grad_req, gluon.Parameter("w").shape)
    see(lambda: gluon.Parameter("w").reset_ctx(mx.cpu()))


def test_deferred_shapes(see):
    layer = nn.Dense(2)
    layer.initialize(mx.init.Constant(7), TWO)
    see(layer.weight.shape, layer.weight.data, layer.weight.list_ctx(), layer.bias.list_data)
    layer.weight.set_data(nd.ones((2, 3)))
    see(layer.weight.shape, layer(nd.ones((1, 3), TWO[1])), layer.weight.list_data())
    see(lambda: layer(nd.ones((1, 4))).asnumpy(), lambda: nn.Dense(2)(nd.ones((1, 4))))
    other = nn.Conv2D(2, 2)
    other.infer_shape(nd.ones((1, 3, 4, 4)))
    see(other.weight.shape)


def test_which_initializer_wins(see):
    layer, bare = nn.Dense(1, in_units=1), gluon.ParameterDict()
    layer.initialize(mx.init.Constant(7))
    for name in ("a_bias", "foo"):
        bare.get(name, shape=(1,))
    bare.initialize(mx.init.Constant(7))
    see(layer.weight.data(), layer.bias.data(), [each.data() for each in bare.values()])
    layer.initialize(mx.init.Constant(7))
    see(layer.weight.data())
    layer.initialize("ones", force_reinit=True)
    layer.bias.initialize(mx.init.Constant(3), force_reinit=True)
    see(layer.weight.data(), layer.bias.data())


def test_sparse_parameter(see):
    p = gluon.Parameter("weight", shape=(4, 2), stype="row_sparse", grad_stype="row_sparse")
    p.initialize("ones", TWO)
    gluon.Trainer([p], "sgd")
    rows = nd.array([0, 2], TWO[1])
    see(p.data, p.list_data, p.row_sparse_data(rows), p.list_row_sparse_data(rows), p.list_grad)
    see(p.var().attr("__storage_type__"))


def test_parameter_dict(see):
    params = gluon.ParameterDict("net_")
    weight = params.get("weight", shape=(2, 0), allow_deferred_init=True)
    see(params.get("weight", shape=(0, 3)) is weight, weight.shape, params.keys(), params.prefix)
    see(lambda: params.get("weight", shape=(3, 3)), lambda: params.get("weight", dtype="int32"))
    see(params.get("weight", dtype="float32").name, lambda: params["weight"])
    see(gluon.ParameterDict("net_", params).get("weight") is weight)
    see(lambda: params.get_constant("c"))
    see(params.get_constant("c", [1, 2]).value)
    see(lambda: params.get_constant("weight", [1]), params.get_constant("c").grad_req)
    see(lambda: params.update({"net_weight": gluon.Parameter("net_weight")}))
    params.initialize("ones", TWO)
    params.setattr("lr_mult", 0.5)
    see(sorted(map(str, params.list_ctx())), weight.lr_mult)
    params.save("a.params", "net_")
    see(nd.load("a.params"), lambda: params.save("b.params", "other_"))
    see(lambda: params.load("a.params", TWO), lambda: params.load("a.params", TWO, True))
    params.load_dict({"arg:net_weight": nd.zeros((2, 3))}, TWO, allow_missing=True)
    see(weight.list_data())
    params.load("a.params", TWO, restore_prefix="net_")
    see(weight.list_data())


def test_names(see):
    first, second, bare = Pair(), Pair(prefix="mine_"), Pair(prefix="")
    see([(each.name, each.prefix, each.collect_params().keys()) for each in (first, second, bare)])
    see(first.params.keys(), first.collect_params("weight").keys())
    see(first.collect_params(".*weight|.*gamma").keys(), first._collect_params_with_prefix().keys())
    shared = Pair(params=first.collect_params())
    see(shared.prefix, shared.collect_params().keys(), shared.first.weight is first.first.weight)
    tied = nn.Dense(3, params=first.first.params)
    see(tied.name, tied.weight.name, tied.params.prefix)
    with mx.name.Prefix("outer_"):
        see(nn.Dense(1).weight.name)
    see(first(mx.sym.var("x")).list_arguments(), first(mx.sym.var("x")).list_auxiliary_states())


def test_attributes(see):
    net = Pair()
    see(lambda: setattr(net, "first", 3), lambda: setattr(net, "scale", nn.Dense(1)))
    see(lambda: setattr(net, "plain", gluon.Block()))
    net.first = nn.Dense(4)
    net.layers = [nn.Dense(1).name]
    net.register_child(nn.Dense(1), "extra")
    net.register_child(nn.Dense(1))
    see(net._children.keys(), net.collect_params().keys())
    visited = []
    see(net.apply(lambda block: visited.append(block.name)) is net, visited)
    see(lambda: gluon.Block()(1), lambda: gluon.HybridBlock()(nd.ones(1)), lambda: net(np.ones(2)))


def test_hooks(see):
    net, x, calls = filled(Pair(), values(2, 2)), values(2, 2), []
    before = net.register_forward_pre_hook(lambda block, args: calls.append((block.name, args)))
    with net.first.register_forward_hook(lambda block, args, y: calls.append((block.name, y))):
        net(x)
    net(x)
    before.detach()
    before.detach()
    net(x)
    see(calls)
    kinds = []
    net.first.register_forward_hook(lambda block, args, y: kinds.append(type(y).__name__))
    net.hybridize()
    see(net(x), net(x), kinds)


@pytest.mark.parametrize("inputs_too", [False, True])
def test_operator_hook(see, inputs_too):
    net, names = nn.HybridSequential(), []
    net.add(nn.Dense(2), nn.Dense(1))
    filled(net, values(1, 2)).hybridize()

    def hook(name, operator, array):
        names.append([x if isinstance(x, str) else x.decode() for x in (name, operator)])

    net.register_op_hook(hook, inputs_too)
    see(net(values(1, 2)), names)


def test_tracing_happens_once(see):
    calls = []
    block = hybridized(lambda F, x: calls.append(F.__name__.rpartition(".")[2]) or x * len(calls))
    see(block(nd.ones(2)), block(nd.ones((1, 3))), trained(block, nd.ones(1)), len(calls))
    block.hybridize(False)
    see(block(nd.ones(2)), calls)


def test_arguments_and_results(see):
    a, b = values(2), values(2, seed=1)
    nested = hybridized(lambda F, x, pair: (x + pair[0], [pair[1], [x * 2]]))
    see(nested(a, [b, a]))
    optional = hybridized(lambda F, x, y=None: -y if x is None else x if y is None else x + y)
    see(optional(a, None), optional(a))
    optional.hybridize()
    see(optional(None, b), lambda: optional(None, None))
    see(hybridized(lambda F, x, y: x * 2)(a, b), hybridized(lambda F, x: [x, x])(a))
    see(trained(hybridized(lambda F, x: [x + 1, x * x]), a))
    see(hybridized(lambda F, x: F.split(x, 2, axis=0))(a), lambda: nested(a, [mx.sym.var("b")] * 2))
    see(Of(lambda F, x, k: x * k)(a, 3), lambda: Of(lambda F, x, k: x * k)(2, 3))
    see(hybridized(lambda F, x: x + F.ones((2,)))(a.as_in_context(mx.cpu(1))))
    see(hybridized(lambda F, x: x * 2)(nd.ones((2, 2)).tostype("csr")))


@pytest.mark.parametrize("options", [None, {}, {"static_alloc": True, "static_shape": True}])
def test_gradient_requests(see, options):
    net, x = filled(Pair(), values(3, 2)), values(3, 2)
    net.first.collect_params().setattr("grad_req", "add")
    net.second.bias.grad_req = "null"
    if options is not None:
        net.hybridize(**options)
    trained(net, x)
    see(trained(net, x), net.norm.running_mean.data(), net.norm.running_var.data())
    net.collect_params().zero_grad()
    see(net.first.weight.grad())


def test_save_and_load(see):
    net, x = filled(Pair(), values(3, 2)), values(3, 2)
    net.save_parameters("a.params")
    net.save_params("b.params")
    see(nd.load("a.params"), nd.load("b.params").keys())
    for name in ("a.params", "b.params"):
        other = Pair()
        other.load_parameters(name, TWO)
        see(other(x), other.first.weight.list_ctx())
    see(lambda: nn.Dense(3).load_parameters("a.params"))
    other.extra = nn.Dense(1, in_units=1)
    see(lambda: other.load_parameters("a.params", TWO))
    see(lambda: other.load_parameters("a.params", TWO, allow_missing=True))
    see(lambda: Pair().save_parameters("c.params"), lambda: Pair().load_parameters("none.params"))
    wide = Pair()
    wide.cast("float64")
    see(lambda: wide.load_parameters("a.params"))
    for source in ("current", "saved"):
        wide.load_parameters("a.params", cast_dtype=True, dtype_source=source)
        see(wide.first.weight.data())
    net.save("whole")
    other = Pair()
    other.load("whole")
    see(other(x))


def test_shared_parameters_are_saved_once(see):
    def model():
        net = nn.HybridSequential()
        net.add(nn.Dense(2, in_units=2))
        net.add(nn.Dense(2, params=net[0].params))
        return net

    for deduplicate in (False, True):
        filled(model()).save_parameters("a.params", deduplicate)
        other = model()
        other.load_parameters("a.params")
        see(sorted(nd.load("a.params")), trained(other, values(1, 2)))


def test_export_and_import(see):
    net, x = filled(Pair(), values(3, 2)), values(3, 2)
    see(lambda: net.export("m"))
    net.hybridize()
    see(net(x))
    net.export("m", 3)
    with open("m-symbol.json") as file:
        nodes = json.load(file)["nodes"]
    see([(each["op"], each["name"]) for each in nodes], nd.load("m-0003.params"))
    block = gluon.SymbolBlock.imports("m-symbol.json", "data", "m-0003.params")
    see(block(x), sorted(block.collect_params()), trained(block, x))
    block.export("again")
    see(sorted(nd.load("again-0000.params")))
    see(lambda: gluon.SymbolBlock.imports("m-symbol.json", "data")(x))


def test_symbol_block(see):
    net, x = filled(Pair(), values(3, 2)), values(3, 2)
    data = mx.sym.var("data")
    inside = net(data).get_internals()
    both = gluon.SymbolBlock(
        [inside["pair0_dense0_fwd_output"], net(data)], data, net.collect_params()
    )
    see(both(x), len(both(mx.sym.var("other"))))
    see(len(gluon.SymbolBlock(inside, data, net.collect_params())(x)))
    outer = nn.HybridSequential()
    outer.add(gluon.SymbolBlock(net(data), data, net.collect_params()), nn.Activation("tanh"))
    outer.hybridize()
    see(outer(x))
    fresh = gluon.SymbolBlock(mx.sym.FullyConnected(data, num_hidden=2, name="fc"), data)
    fresh.initialize(mx.init.One())
    see(fresh(x), fresh._collect_params_with_prefix().keys(), lambda: fresh(x, x))
    fresh.cast("float64")
    see(fresh(x.astype("float64")), lambda: gluon.SymbolBlock(data * 2, data + 1))
    a, b = mx.sym.var("a", dtype="float64"), mx.sym.var("b")
    see(np.dtype(gluon.SymbolBlock(a + b, a).params["b"].dtype))


def test_copies(see):
    net, x = filled(Pair(), values(3, 2)), values(3, 2)
    for other in (copy.deepcopy(net), pickle.loads(pickle.dumps(net))):
        other.scale.set_data(nd.zeros(1))
        see(other(x), net(x), other.collect_params().keys())


def test_utils(see):
    utils, x = gluon.utils, nd.arange(14).reshape(7, 2)
    see(utils.split_data(x, 3, even_split=False), utils.split_data(x, 2, 1))
    see(lambda: utils.split_data(x, 2), utils.split_and_load(np.ones((2, 1), "int32"), TWO))
    see(utils.split_data(x[:6].tostype("csr"), 2), nn.Dense(4 / 2).weight.shape)
    for most in (1, 100):
        arrays = [values(2, 2), values(3).as_in_context(TWO[1])]
        see(utils.clip_global_norm(arrays, most), arrays)
        see(utils.clip_global_norm(arrays, most / 2, check_isfinite=False), arrays)
    see([utils.shape_is_known(each) for each in (None, (), (2, 0), (2, 3))])
