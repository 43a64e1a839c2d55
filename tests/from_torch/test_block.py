"""What a converted module is, beyond its numbers."""

import copy
import inspect
import pickle
import random
import subprocess
import sys
from collections import namedtuple

import numpy as np
import pytest

import nbnet as mx

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.torch

from tests.from_torch.support import check, error_of, ours  # noqa: E402

F, nn = torch.nn.functional, torch.nn


class Model(nn.Module):
    """`function(self, ...)` with the given parts."""

    def __init__(self, function, **parts):
        super().__init__()
        self.function = function
        for name, part in parts.items():
            setattr(self, name, part)

    def forward(self, *args, **keywords):
        return self.function(self, *args, **keywords)


class Small(nn.Module):
    def __init__(self, features=64):
        super().__init__()
        self.body = nn.Sequential(nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.ReLU())
        self.head = nn.Linear(features, 5)

    def forward(self, x):
        x = self.body(x).flatten(1)
        return self.head(x)


def pictures(batch=2):
    return torch.randn(batch, 3, 6, 6)


def operators_of(net, *inputs):
    net(*ours(inputs))
    return [node.op for node in net._compiled.trace.graph.nodes]


def test_importing_nbnet_does_not_import_torch():
    code = "import sys, nbnet; nbnet.from_torch; assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_names_and_ties_are_kept_and_trained_weights_go_back():
    module = Model(lambda m, x: m.out(m.embed(x) * m.fixed), embed=nn.Embedding(9, 4))
    module.out = nn.Linear(4, 9)
    module.out.weight = module.embed.weight
    module.out.bias.requires_grad = False
    module.register_buffer("fixed", torch.tensor(2.0), persistent=False)
    x, before = torch.randint(9, (2, 3)), copy.deepcopy(module.state_dict())
    net = mx.from_torch(module, x)
    assert set(net.collect_params()) == {"embed.weight", "out.bias", "fixed"}
    assert net.out.weight is net.embed.weight
    trainer = mx.gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 0.1})
    with mx.autograd.record():
        loss = (net(ours(x)) ** 2).mean()
    loss.backward()
    trainer.step(1)
    torch.testing.assert_close(module.state_dict(), before, rtol=0, atol=0)
    assert module.training
    module.load_state_dict(net.state_dict())
    assert not module.embed.weight.equal(before["embed.weight"])
    assert module.out.bias.equal(before["out.bias"])
    check(net, module, x)
    net.load_dict(before)
    torch.testing.assert_close(net.state_dict(), before)


@pytest.mark.parametrize("hybridized", [True, False])
def test_steps_have_their_module_and_line(hybridized):
    net = mx.from_torch(Small(), pictures())
    net.hybridize(hybridized)
    with mx.debug.record() as run:
        net(ours(pictures()))
    first = inspect.getsourcelines(Small.forward)[1]
    places = {step.block: (step.source.file, step.source.line - first) for step in run.steps}
    assert places["body.0"] == (__file__, 1) and places["head"] == (__file__, 2)


def test_inner_modules_can_be_hooked_patched_and_called():
    module, x = Small().eval(), pictures()
    net = mx.from_torch(module, x)
    assert error_of(net.body(ours(x)), module.body(x)) < 1e-5
    with mx.debug.patch(net, "body.2", value=lambda y: y * 0):
        assert error_of(net(ours(x)), module.head.bias.expand(2, 5)) < 1e-6
    net.body[0].register_forward_hook(lambda block, inputs, output: -output)
    module.body[0].register_forward_hook(lambda block, inputs, output: -output)
    check(net, module, x)
    with pytest.raises(mx.MXNetError, match="Change the module"):
        net.head = mx.gluon.nn.Dense(3)


def test_it_trains_inside_a_hybridized_model_with_classic_arrays():
    module, x = Small(), pictures()
    model = mx.gluon.nn.HybridSequential()
    model.add(mx.from_torch(module, x), mx.gluon.nn.Activation("relu"))
    model.hybridize()
    with mx.autograd.record():
        y = model(mx.nd.array(x.numpy()))
    y.backward()
    assert type(y) is mx.nd.NDArray and error_of(y, module(x).relu()) < 1e-4
    torch.testing.assert_close(model[0].state_dict(), module.state_dict())


def test_a_prefix_tells_two_of_them_apart():
    model = mx.gluon.nn.HybridSequential()
    model.add(*(mx.from_torch(nn.Linear(2, 2), torch.ones(1, 2), prefix=x) for x in "ab"))
    assert list(model.collect_params()) == ["aweight", "abias", "bweight", "bbias"]


@pytest.mark.parametrize("was_training", [True, False])
def test_dropout_follows_nbnets_mode(was_training):
    def both(m, x):
        return m.drop(x), F.dropout(x, 0.5, training=True), F.dropout2d(x, 0.5, m.training)

    x = torch.ones(20, 50, 2, 2)
    net = mx.from_torch(Model(both, drop=nn.Dropout(0.25)).train(was_training), x)
    with mx.autograd.record():
        trained = net(ours(x))
    shares = [float((each == 0).astype("float32").mean()) for each in (*trained, *net(ours(x)))]
    assert shares == pytest.approx([0.25, 0.5, 0.5, 0, 0.5, 0], abs=0.07)


def test_code_that_decides_by_sizes_is_right_at_every_size():
    def by_size(m, x):
        return x.squeeze() * 2 if x.shape[1] > 4 else x[:, : x.shape[1] // 2] + len(x)

    module = Model(by_size)
    net = mx.from_torch(module, torch.ones(1, 6))
    for shape in ((1, 6), (3, 6), (2, 9), (1, 9), (2, 3), (4, 4), (4, 1), (5, 5)):
        check(net, module, torch.randn(shape))


def test_a_mask_is_dropped_only_at_the_lengths_where_it_is_causal():
    def windowed(m, x):
        gap = torch.arange(x.shape[2])[:, None] - torch.arange(x.shape[2])
        return F.scaled_dot_product_attention(x, x, x, (gap >= 0) & (gap < 5))

    module = Model(windowed)
    net = mx.from_torch(module, torch.ones(2, 2, 3, 4))
    for length in (3, 4, 5, 6, 9, 2):
        check(net, module, x := torch.randn(2, 2, length, 4))
        attention = operators_of(net, x)[-1]
        assert (attention.causal, attention.use_mask) == (length <= 5, length > 5)


def test_spelt_out_layers_become_named_operators_that_export(tmp_path):
    hf = pytest.importorskip("transformers")
    sizes = {"hidden_size": 16, "num_attention_heads": 4, "num_key_value_heads": 2}
    config = hf.LlamaConfig(vocab_size=9, num_hidden_layers=1, hidden_act="gelu_new", **sizes)
    with pytest.warns(UserWarning, match="returns a DynamicCache"):
        net = mx.from_torch(hf.LlamaModel(config), x := torch.randint(9, (2, 5)))
    names = [op.name for op in operators_of(net, x)]
    assert (names.count("rms_norm"), names.count("gelu_tanh")) == (3, 1)
    assert "_npi_broadcast_to" not in names
    assert net(ours(x)).last_hidden_state.shape == net(ours(x))[0].shape == (2, 5, 16)
    symbol, params = net.export(tmp_path / "llama")
    loaded = mx.gluon.SymbolBlock.imports(symbol, ["data"], params)
    np.testing.assert_allclose(loaded(ours(x)).asnumpy(), net(ours(x))[0].asnumpy(), atol=1e-5)


def test_keywords_and_nested_values():
    pair = namedtuple("Pair", "low high")

    def nested(m, x, extra, *, scale=1, flip=False):
        y = (x + extra["a"] - extra["b"][0]) * scale
        return {"y": -y if flip else y, "both": pair(y.min(), y.max()), "none": None}

    module, x = Model(nested), torch.randn(2, 3)
    extra = {"a": x * 2, "b": [x * x]}
    net = mx.from_torch(module, x, extra=extra, scale=2)
    for settings in ({"scale": 2}, {"scale": 2.5, "flip": True}, {}):
        check(net, module, x, extra, **settings)
    result = net(ours(x), extra=ours(extra))
    low, high = result["both"]
    assert low < high == result["both"].high and result["none"] is None
    with pytest.raises(mx.MXNetError, match="Convert it with mx.np.array"):
        net(x, extra)


def test_it_exports_with_a_free_batch(tmp_path):
    module, x = Small().eval(), pictures(5)
    net = mx.from_torch(module, pictures())
    symbol, params = net.export(tmp_path / "small")
    loaded = mx.gluon.SymbolBlock.imports(symbol, ["data"], params)
    assert error_of(loaded(ours(x)), module(x)) < 1e-5
    runtime, path = pytest.importorskip("onnxruntime"), str(tmp_path / "small.onnx")
    mx.onnx.export_model(symbol, params, [x.shape], np.float32, path)
    [y] = runtime.InferenceSession(path).run(None, {"data": x.numpy()})
    np.testing.assert_allclose(y, module(x).detach(), atol=1e-5)


def test_it_is_copied_pickled_saved_and_cast(tmp_path):
    module = Small()
    net = mx.from_torch(module, pictures())
    net.save_parameters(tmp_path / "small.params")
    other = mx.from_torch(Small(), pictures())
    other.load_parameters(tmp_path / "small.params")
    for each in (copy.deepcopy(net), pickle.loads(pickle.dumps(net)), other):
        check(each, module, pictures(3))
    net.cast("float64")
    check(net, module.double(), pictures().double(), training=True)


def test_a_wrong_size_gets_the_shape_card():
    with pytest.raises(mx.ShapeError) as caught:
        mx.from_torch(Small(features=100), pictures())
    error = caught.value
    assert (error.op, error.block, error.source.text) == (
        "FullyConnected",
        "head",
        "return self.head(x)",
    )
    assert "100" in str(error) and "64" in str(error)
    net = mx.from_torch(Small(), pictures())
    for shape, block in (((2, 3, 8, 8), "head"), ((2, 4, 6, 6), "body.0")):
        with pytest.raises(mx.ShapeError) as caught:
            net(mx.np.ones(shape))
        assert caught.value.block == block


def test_a_size_is_traced_to_the_line_of_the_module_that_made_it():
    with pytest.raises(mx.ShapeError, match=r"64 comes from \w+ in small \(Small\), test_block.py"):
        mx.from_torch(Small(features=100), pictures())


@pytest.mark.parametrize(
    ("module", "shape", "advice"),
    [
        (Small(100), (2, 3, 6, 6), "Set `in_features=64` on small.head."),
        (Small(), (2, 6, 6, 3), "the input of small.body[0]: `x.permute(0, 3, 1, 2)`."),
        (nn.Sequential(nn.Conv2d(3, 4, 3), nn.Linear(64, 5)), (2, 3, 6, 6), "`x.flatten(1)`."),
        (nn.Sequential(nn.Conv1d(3, 4, 3), nn.Conv1d(8, 8, 1)), (2, 3, 6), "`in_channels=4` on"),
        (nn.Sequential(nn.Linear(3, 4), nn.BatchNorm1d(8)), (2, 3), "`num_features=4` on"),
        (Model(lambda m, x: m.a(x) + x, a=nn.Conv2d(3, 3, 3)), (2, 3, 6, 6), "`padding=1` on"),
        (Model(lambda m, x: m.a(x) + x, a=nn.Conv2d(3, 3, 1, 2)), (2, 3, 6, 6), "Called at"),
    ],
)
def test_advice_is_in_pytorchs_words_or_absent(module, shape, advice):
    with pytest.raises(mx.ShapeError) as caught:
        mx.from_torch(module, torch.zeros(shape))
    assert advice in str(caught.value).splitlines()[-1]


@pytest.mark.parametrize(
    "function",
    [
        lambda m, x: x + x.T,
        lambda m, x: x.clone().add_(x.T),
        lambda m, x: x @ x,
        lambda m, x: x.view(4, -1),
        lambda m, x: x.reshape(5, 2),
        lambda m, x: torch.cat([x, x.T]),
        lambda m, x: torch.stack([x, x.T]),
        lambda m, x: F.layer_norm(x, (4,), torch.ones(4)),
        lambda m, x: F.batch_norm(x, torch.ones(4), torch.ones(4)),
        lambda m, x: F.max_pool2d(x[None, None], 4),
    ],
)
def test_each_kind_of_misfit_is_a_shape_error(function):
    with pytest.raises(mx.ShapeError) as caught:
        mx.from_torch(Model(function), torch.ones(2, 3))
    assert caught.value.source.file == __file__


def test_unknown_operators_are_listed_together():
    parts = {"a": Model(lambda m, x: torch.special.airy_ai(x)), "b": Model(lambda m, x: x.histc())}
    with pytest.raises(mx.MXNetError, match=r"airy_ai.* in a \(Model.*\n.*histc.* in b \(Model"):
        mx.from_torch(Model(lambda m, x: m.b(m.a(x)), **parts), torch.ones(3))


@pytest.mark.parametrize(
    ("function", "reason"),
    [
        (lambda m, x: x if x.sum() > 0 else -x, "test_block.py line .* decides by the values"),
        (lambda m, x: x * random.random(), "random numbers from Python"),
    ],
)
def test_what_a_graph_cannot_hold_is_refused(function, reason):
    with pytest.raises(mx.MXNetError, match=reason):
        mx.from_torch(Model(function), torch.ones(3))


def test_inputs_are_never_changed():
    with pytest.warns(UserWarning, match="changes its input"):
        net = mx.from_torch(Model(lambda m, x: x.add_(1) * 2), torch.ones(3))
    x = mx.np.ones(3)
    assert net(x).tolist() == [4] * 3 and x.tolist() == [1] * 3


def test_a_backward_in_python_is_never_replaced_silently():
    class Reversed(torch.autograd.Function):
        forward = staticmethod(lambda context, x: x * 1)
        backward = staticmethod(lambda context, g: -g)

    hooked = Model(
        lambda m, x: (y := x * m.w, y.register_hook(torch.neg))[0], w=nn.Parameter(torch.ones(3))
    )
    for module in (Model(lambda m, x: Reversed.apply(x)), hooked):
        net = mx.from_torch(module, torch.ones(3))
        assert net(mx.np.ones(3)).sum() == 3
        with pytest.raises(mx.MXNetError, match="not be recorded"), mx.autograd.record():
            net(mx.np.ones(3))
