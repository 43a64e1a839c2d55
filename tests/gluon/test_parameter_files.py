"""When saved parameters do not fit, the error names the attributes that the user wrote."""

import pytest

import nbnet as mx
from nbnet import gluon
from nbnet.gluon import nn
from tests.support import close, fails_naming, nd


class Net(gluon.HybridBlock):
    def __init__(self, units=3, use_bias=True):
        super().__init__(prefix="net_")
        with self.name_scope():
            self.features = nn.HybridSequential()
            self.features.add(nn.Dense(2, in_units=2), nn.Dense(units, None, use_bias, in_units=2))

    def hybrid_forward(self, F, x):
        return self.features(x)


def saved(net, folder, how="save_parameters"):
    net.initialize("ones")
    getattr(net, how)(folder / "net.params")
    return folder / "net.params"


def refusal(action, *args):
    with pytest.raises(mx.MXNetError) as caught:
        action(*args)
    return str(caught.value)


def test_another_shape_or_type(tmp_path):
    file, other = saved(Net(), tmp_path), Net()
    other.cast("float64")
    text = refusal(Net(4).load_parameters, file)
    assert text.startswith("`features.1.weight` has shape (4, 2)") and "units=4" in text
    assert refusal(other.load_params, file).startswith("`features.0.weight` is float64")


def test_a_file_that_goes_by_names_gives_both(tmp_path):
    file = saved(Net(use_bias=False), tmp_path, "save_params")
    assert "not saved: `features.1.bias` (`net_dense1_bias` in files)" in refusal(
        Net().load_parameters, file
    )
    assert refusal(Net(4, False).load_parameters, file).startswith(
        "`features.1.weight` (`net_dense1_weight` in files) has shape"
    )


def test_a_recurrent_layer_whose_keys_are_not_its_attributes(tmp_path):
    file = saved(gluon.rnn.GRU(2, input_size=2), tmp_path)
    assert refusal(gluon.rnn.GRU(3).load_parameters, file).startswith(
        "`l0_i2h_weight` (`_unfused.0.i2h_weight` in files) has shape (9, ?)"
    )


@pytest.mark.parametrize("how", ["save_parameters", "save_params", "save"])
def test_saving_a_parameter_that_has_no_values(tmp_path, how):
    net = Net()
    net.features[0].initialize()
    assert refusal(getattr(net, how), tmp_path / "net").startswith("`features.1.weight`")
    assert not list(tmp_path.iterdir())


def test_an_empty_array_changes_nothing(tmp_path):
    layer = nn.Dense(2, in_units=2)
    layer.initialize("zeros")
    mx.nd.save(tmp_path / "a", {"weight": mx.nd.ones((2, 2)), "bias": mx.nd.ones((0,))})
    assert "For `bias`" in refusal(layer.load_parameters, tmp_path / "a")
    close(layer.weight.data(), [[0, 0], [0, 0]])


def test_a_file_that_does_not_fit_changes_nothing(tmp_path):
    mx.nd.save(tmp_path / "a.params", {"weight": nd([[5]]), "bias": nd([5, 5])})
    layer = nn.Dense(1, in_units=1)
    layer.initialize("ones")
    fails_naming(lambda: layer.load_parameters(tmp_path / "a.params"), "bias", "a.params")
    close(layer.weight.data(), [[1]])
