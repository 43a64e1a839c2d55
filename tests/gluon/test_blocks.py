"""Nothing that a block or its parameters are told goes unused."""

import copy
import json
from pathlib import Path

import numpy as np
import pytest

import nbnet as mx
from nbnet import autograd, gluon, init
from nbnet.gluon import nn
from tests.support import close, fails_naming, nd, values

RELEASE = Path(__file__).parent / "recorded" / "release"
ONE = nd([[1]])


def line(weight=None, **settings):
    net = nn.Dense(1, in_units=1, use_bias=False, **settings)
    if weight is not None:
        net.initialize(init.Constant(weight))
    return net


def stack(*blocks):
    net = nn.HybridSequential()
    net.add(*blocks)
    return net


# ---- A second initialize


def defined_anew(value):
    class Filled(init.Initializer):
        def __init__(self, value):
            self.value = value

        def _init_weight(self, name, array):
            array[:] = self.value

    return Filled(value)


def capturing_a_module(value, library=mx):
    return lambda name, array: library.nd.full(array.shape, value).copyto(array)


MAKERS = [
    capturing_a_module,
    init.Constant,
    lambda value: init.Constant(nd([[value]])),
    lambda value: init.Mixed([".*"], [init.Constant(value)]),
    lambda value: init.Load({"net_weight": nd([[value]])}),
    lambda value: lambda name, array: array.__setitem__(..., value),
    defined_anew,
]


@pytest.mark.parametrize("make", MAKERS)
@pytest.mark.parametrize("alone", [False, True])
def test_the_same_initializer_again_is_harmless_and_another_is_refused(make, alone):
    net = line(prefix="net_")
    target = net.weight if alone else net
    target.initialize(make(1))
    net.weight.set_data(nd([[5]]))
    with pytest.warns(UserWarning, match="kept"):
        target.initialize(make(1))
    fails_naming(lambda: target.initialize(make(7)), "force_reinit")
    close(net(ONE), [[5]])
    target.initialize(make(7), force_reinit=True)
    close(net(ONE), [[7]])


@pytest.mark.filterwarnings("ignore:.*were kept")
@pytest.mark.parametrize("in_units", [0, 1])
def test_initializing_a_pretrained_net_fills_its_new_layers(in_units, tmp_path):
    line(3).save_parameters(tmp_path / "net.params")
    body = line()
    body.load_parameters(tmp_path / "net.params")
    body.initialize()
    fails_naming(lambda: body.initialize(init.Xavier()), "force_reinit")
    net = stack(body, nn.Dense(1, in_units=in_units))
    for _ in range(2):
        net.initialize(init.Constant(2))
    close(net(ONE), [[6]])


def test_a_layer_that_waits_for_its_shape_takes_the_last_initializer_that_was_named():
    net = nn.Dense(1, use_bias=False)
    for choice in init.Constant(1), init.Constant(7), None:
        net.initialize(choice)
    close(net(ONE), [[7]])


def test_a_second_initialize_moves_to_its_context():
    net = line(3)
    with pytest.warns(UserWarning, match="kept"):
        net.initialize(ctx=mx.cpu(1))
    close(net(ONE.as_in_context(mx.cpu(1))), [[3]])


# ---- Initializers' own rules


def started(initializer, **settings):
    net = stack(nn.Dense(1, in_units=1, **settings), nn.BatchNorm(in_channels=1), nn.PReLU())
    net.initialize(initializer)
    return {p.name.split("_", 1)[1]: p.data().asscalar() for p in net.collect_params().values()}


@pytest.mark.parametrize("role", ["weight", "bias", "gamma", "beta", "running_var", "alpha"])
def test_a_mixed_rule_applies_to_the_role_that_it_names(role):
    rules = init.Mixed([f".*{role}", ".*"], [init.Constant(3), init.Constant(2)])
    assert started(rules) == started(init.Constant(2)) | {role: 3}


def test_a_mixed_rule_applies_in_a_module():
    module = mx.mod.Module(mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=1), label_names=[])
    module.bind([("data", (1, 1))])
    module.init_params(init.Mixed([".*bias", ".*"], [init.Constant(3), init.One()]))
    close(module.predict(ONE), [[4]])


def test_a_subclass_has_its_own_rule_for_biases_unless_the_layer_was_given_one():
    class Biased(init.One):
        def _init_bias(self, name, array):
            array[:] = 3

    assert started(Biased()) == started(init.One()) | {"bias": 3}
    assert started(Biased(), bias_initializer=init.Constant(5))["bias"] == 5


@pytest.mark.parametrize("library", [mx.nd, mx.np, np])
def test_a_constant_array_survives_dumps(library):
    constant = init.Constant(library.array([0.1, 2], dtype="float64"))
    assert constant.dumps() == json.dumps(["constant", constant._kwargs])
    init.create(constant.dumps())("weight", array := mx.nd.zeros(2, dtype="float64"))
    assert array.asnumpy().tolist() == [0.1, 2]


def test_a_bilinear_kernel_is_symmetric_along_each_axis():
    init.Bilinear()("weight", kernel := mx.nd.zeros((1, 1, 5, 4)))
    close(kernel[0, 0], np.outer(np.array([1, 2, 3, 2, 1]) / 3, [0.25, 0.75, 0.75, 0.25]))


# ---- Plain lists


class Listing(nn.HybridBlock):
    def __init__(self, weight=None):
        super().__init__()
        self.first, self.rest = line(weight), []
        self.rest.append({"inner": line(weight)})

    def hybrid_forward(self, F, x):
        return self.rest[0]["inner"](self.first(x))


@pytest.mark.parametrize("hybridized", [False, True])
def test_blocks_in_plain_lists_are_initialized_trained_saved_and_cast(hybridized, tmp_path):
    net, other = Listing(), Listing(1)
    net.initialize(init.Constant(2))
    net.hybridize(hybridized)
    trainer = gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 0.5})
    with autograd.record():
        (-net(ONE)).backward()
    trainer.step(1)
    net.save_parameters(tmp_path / "net.params")
    other.load_parameters(tmp_path / "net.params")
    other.cast("float64")
    close(other(ONE.astype("float64")), [[9]])


def test_a_file_that_lacks_the_layers_in_lists_loads_only_if_they_may_be_missing():
    net, path = Listing(1), RELEASE / "listed.params"
    fails_naming(lambda: net.load_parameters(path), "rest.0.inner.weight", "allow_missing=True")
    close(net(ONE), [[1]])
    net.load_parameters(path, allow_missing=True)
    close(net(ONE), [[3]])


def test_load_has_the_way_out_that_its_error_names(tmp_path):
    net, other = Listing(3), Listing(1)
    del net.rest
    net.save(tmp_path / "net")
    fails_naming(lambda: other.load(tmp_path / "net"), "allow_missing=True")
    other.load(tmp_path / "net", allow_missing=True)
    close(other(ONE), [[3]])


def test_a_list_of_children_or_of_the_parent_adds_nothing(tmp_path):
    net = stack(line(1), line(2))
    net.shortcuts, net[0].parent, net[0].next, net[1].last = list(net), [net], [net[1]], [net[0]]
    net.save_parameters(tmp_path / "net.params")
    assert list(mx.nd.load(tmp_path / "net.params")) == ["0.weight", "1.weight"]
    assert len(net[0].collect_params()) == 1
    net.cast("float64")
    net.apply((seen := []).append)
    assert seen == [*net, net]


def test_parameters_that_are_no_attributes_are_saved(tmp_path):
    def made(value):
        block = gluon.Block()
        block.params.get("unnamed", shape=1)
        block.listed = [block.params.get("own", shape=1), gluon.Parameter("bare", shape=1)]
        block.initialize(init.Constant(value))
        return block

    made(3).save_parameters(tmp_path / "net.params")
    (other := made(1)).load_parameters(tmp_path / "net.params")
    assert [each.data().asscalar() for each in other.collect_params().values()] == [3, 3, 3]


def test_a_deleted_attribute_is_no_longer_part_of_the_block():
    net = Listing(1)
    del net.first, net.rest[0]["inner"].weight
    assert not net.collect_params().keys()


# ---- Hooks and files


@pytest.mark.parametrize("hybridized", [False, True])
def test_arrays_that_hooks_return_are_used(hybridized):
    net = stack(line(2))
    net[0].register_forward_pre_hook(lambda block, inputs: inputs[0] + 1)
    net[0].register_forward_pre_hook(lambda block, inputs: (inputs[0] * 3,))
    net[0].register_forward_hook(lambda block, inputs, output: -output)
    net[0].register_forward_hook(lambda block, inputs, output: (None, len("written")))
    net.hybridize(hybridized)
    close(net(ONE), [[-12]])


def test_a_hook_that_returns_a_numpy_array_is_refused():
    (net := line(2)).register_forward_hook(lambda block, inputs, output: output.asnumpy() * 0)
    fails_naming(lambda: net(ONE), "hook", "NumPy")


def test_two_different_weights_are_not_loaded_into_one_shared_parameter(tmp_path):
    first = line(1)
    tied, path = stack(first, line(params=first.params)), tmp_path / "net.params"
    stack(line(2), line(3)).save_parameters(path)
    fails_naming(lambda: tied.load_parameters(path), "0.weight", "1.weight", "shared")
    close(tied(ONE), [[1]])
    stack(line(3), line(3)).save_parameters(path)
    tied.load_parameters(path)
    close(tied(ONE), [[9]])


def test_a_file_of_which_nothing_fits_is_refused(tmp_path):
    stack(stack(line(2))).save_parameters(path := tmp_path / "net.params")
    lenient = {"allow_missing": True, "ignore_extra": True}
    fails_naming(lambda: stack(line(1)).load_parameters(path, **lenient), "nothing fits")


def test_a_save_that_fails_leaves_both_old_files(tmp_path):
    line(1).save(tmp_path / "net")
    (tmp_path / "net-model.json").unlink()
    (tmp_path / "net-model.json").mkdir()
    with pytest.raises(OSError, match="net-model.json"):
        line(2).save(tmp_path / "net")
    close(mx.nd.load(tmp_path / "net-model.params")["weight"], [[1]])


def test_an_export_that_fails_leaves_the_old_model_whole(tmp_path):
    resource, x = pytest.importorskip("resource"), mx.nd.ones((1, 200))

    def model(activation, weight):
        net = nn.Dense(200, activation, in_units=200, prefix="dense_")
        net.initialize(init.Constant(weight))
        net.hybridize()
        net(x).wait_to_read()
        return net

    graph, parameters = model("relu", 1).export(tmp_path / "net")
    new, limits = model("tanh", 2), resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.raises(OSError):
        try:
            resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, limits[1]))  # room for the graph
            new.export(tmp_path / "net")
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    close(gluon.SymbolBlock.imports(graph, ["data"], parameters)(x)[0, 0], [200])


def test_settings_that_would_go_unused_are_refused():
    fails_naming(lambda: line().collect_params().setattr("lr_mul", 0), "lr_mult")
    fails_naming(lambda: gluon.rnn.LSTM(2, state_clip_nan=True), "state_clip_min")


def test_a_copy_remembers_its_initializer():
    with pytest.warns(UserWarning, match="kept"):
        copy.deepcopy(line(1)).initialize(init.Constant(1))


def test_running_statistics_change_in_forward():
    layer = nn.BatchNorm()
    layer.initialize()
    with autograd.train_mode():
        layer(nd([[0], [4]]))
    close(layer.running_mean.data(), [0.2])
    close(layer.running_var.data(), [1.3])


def test_a_hybridized_model_has_a_summary(capsys):
    net = nn.HybridSequential()
    net.add(nn.Dense(3), nn.BatchNorm())
    net.initialize()
    net.hybridize()
    net.summary(nd(values(2, 4)))
    assert "27 parameters, of which 21 are trained" in capsys.readouterr().out


def test_a_function_as_initializer_leaves_a_parameter_its_own():
    def threes(name, array):
        array[:] = 3

    layer = nn.Dense(1, in_units=1)
    layer.initialize(threes)
    close(layer.weight.data(), [[3]])
    close(layer.bias.data(), [0])


def test_mixed_takes_initializers_by_name():
    array = nd([5])
    mx.init.Mixed(["a", ".*"], ["zeros", "ones"])("b_weight", array)
    close(array, [1])


@pytest.mark.parametrize("kind", ["Concurrent", "HybridConcurrent"])
def test_a_slice_of_branches_keeps_their_axis(kind):
    branches = getattr(gluon.contrib.nn, kind)(axis=0)
    branches.add(*(gluon.contrib.nn.Identity() for _ in range(3)))
    close(branches[:2](nd([[1, 2]])), [[1, 2], [1, 2]])


def test_settings_that_could_give_only_nonsense_are_refused():
    fails_naming(lambda: gluon.loss.HuberLoss(0), "rho")
    fails_naming(lambda: nn.PReLU(in_channels=-2), "in_channels")
    fails_naming(lambda: gluon.contrib.rnn.Conv2DLSTMCell((1, 2, 2), 2, 5, 3), "i2h_kernel")
