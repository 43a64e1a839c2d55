import collections

import numpy as np
import pytest

import nbnet as mx
from nbnet.contrib.quantization import quantize_weights
from nbnet.gluon import nn
from nbnet.gluon.model_zoo import text


def two_layers(features):
    net = nn.HybridSequential()
    net.add(nn.Dense(1030, "tanh", in_units=features), nn.Dense(3, use_bias=False, in_units=1030))
    net.initialize(mx.init.Xavier())
    return net


@pytest.mark.parametrize("features", [7, 131, 576])
@pytest.mark.parametrize("rows", [1, 3, 50])
def test_the_result_is_near_and_a_quarter_of_the_size(features, rows):
    net, x = two_layers(features), mx.nd.random.normal(shape=(rows, features, 1))
    net.hybridize()
    wanted = net(x).asnumpy()
    quantize_weights(net)
    np.testing.assert_allclose(net(x).asnumpy(), wanted, atol=0.03)
    assert net[0].codes.data().dtype is np.int8
    assert net[0].scales.shape == (1030, 6 if features == 576 else 1)


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_a_language_model_keeps_its_tie_generates_and_is_saved(tmp_path, dtype):
    def model():
        net = text.GPT2(vocabulary=300, max_length=32, units=128, layers=1, heads=2)
        net.initialize(mx.init.Normal(0.05))
        return net

    net, tokens = model(), mx.nd.array([[1, 2, 3]], dtype="int64")
    wanted = net(tokens).asnumpy()
    quantize_weights(net).cast(dtype)
    assert net.lm_head.codes is net.wte.codes
    np.testing.assert_allclose(net(tokens).asnumpy().astype("f4"), wanted, atol=0.06)
    net.save_parameters(path := str(tmp_path / "int8.params"))
    other = quantize_weights(model())
    other.cast(dtype)
    other.load_parameters(path)
    assert (other.generate(tokens, 5) == net.generate(tokens, 5)).asnumpy().all()


def test_what_cannot_be_quantized_changes_nothing():
    net = two_layers(4)
    net[1].weight.data()[0, 0] = np.nan
    with pytest.raises(mx.MXNetError, match="holds NaN"):
        quantize_weights(net)
    assert type(net[0]) is nn.Dense
    with pytest.raises(mx.MXNetError, match=r"no nn\.Dense"):
        quantize_weights(nn.Conv2D(1, 1))


Pair = collections.namedtuple("Pair", "first second")


@pytest.mark.parametrize("hybridized", [False, True])
@pytest.mark.parametrize("also_children", [False, True])
@pytest.mark.parametrize(
    "hold", [lambda *x: list(x), lambda *x: x, Pair, lambda *x: dict(enumerate(x))]
)
def test_layers_in_plain_containers_are_quantized(hold, also_children, hybridized):
    class Net(nn.HybridBlock):
        def __init__(self):
            super().__init__()
            self.layers = [hold(nn.Dense(8, in_units=8), nn.Dense(8, in_units=8))]
            for index in range(2 * also_children):
                self.register_child(self.layers[0][index])

        def hybrid_forward(self, F, x):
            return self.layers[0][1](self.layers[0][0](x))

    net, x = Net(), mx.nd.random.normal(shape=(3, 8))
    net.initialize(mx.init.Xavier())
    net.hybridize(hybridized)
    before = net(x).asnumpy()
    after = quantize_weights(net)(x).asnumpy()
    assert 0 < np.abs(after - before).max() < 0.1
    assert type(net.layers[0]) is type(hold(0, 0))
    kinds = sorted(name.rsplit("_")[-1] for name in net.collect_params())
    assert kinds == ["bias", "bias", "codes", "codes", "scales", "scales"]
