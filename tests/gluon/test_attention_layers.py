"""The layers of a transformer, arguments by name, and loading a dict."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import nbnet as mx
from nbnet import debug, nd
from nbnet.gluon import nn


def noise(*shape):
    return nd.array(np.random.default_rng(shape).normal(size=shape))


def ready(block, hybridized=False):
    block.initialize(mx.init.Xavier())
    block.hybridize(hybridized)
    return block


@pytest.mark.parametrize("hybridized", [False, True])
def test_padding_that_is_masked_changes_nothing(hybridized):
    net, x, memory = (
        ready(nn.MultiHeadAttention(8, 4, 2), hybridized),
        noise(2, 3, 5),
        noise(2, 6, 7),
    )
    mask = nd.array([[1, 1, 1, 1, 0, 0]] * 2, dtype="bool")
    assert_allclose(net(x, memory, mask=mask).asnumpy(), net(x, memory[:, :4]).asnumpy(), atol=1e-5)


@pytest.mark.parametrize("hybridized", [False, True])
def test_a_mask_made_by_a_comparison_hides_keys_too(hybridized):
    net, x, tokens = (
        ready(nn.MultiHeadAttention(8, 2), hybridized),
        noise(1, 3, 8),
        nd.array([[4, 7, 0]]),
    )
    assert_allclose(net(x, mask=tokens != 0).asnumpy(), net(x, x[:, :2]).asnumpy(), atol=1e-5)


@pytest.mark.parametrize("hybridized", [False, True])
def test_steps_through_a_cache_equal_one_pass(hybridized):
    net = ready(
        nn.MultiHeadAttention(8, 2, 1, causal=True, rotary=nn.RotaryEmbedding()), hybridized
    )
    x = noise(2, 7, 8)
    whole, cache = net(x), net.new_cache(2, 9)
    steps = [net(x[:, start:end], cache=cache) for start, end in [(0, 3), (3, 4), (4, 5), (5, 7)]]
    assert_allclose(nd.concat(*steps, dim=1).asnumpy(), whole.asnumpy(), atol=1e-5)


@pytest.mark.parametrize(
    "layer, formula",
    [
        (nn.RMSNorm(0.1), lambda x: x / np.sqrt((x * x).mean(-1, keepdims=True) + 0.1)),
        (nn.SiLU(), lambda x: x / (1 + np.exp(-x))),
        (
            nn.GELU(approximation="tanh"),
            lambda x: x * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3))) / 2,
        ),
    ],
)
def test_a_layer_follows_its_formula(layer, formula):
    x = noise(3, 2, 5) * 3
    assert_allclose(ready(layer)(x).asnumpy(), formula(x.asnumpy()), atol=1e-5)
    assert debug.check_gradients(layer, x).ok


def test_npx_has_them_for_np_arrays():
    q, k = noise(1, 2, 3, 4).as_np_ndarray(), noise(1, 1, 3, 4).as_np_ndarray()
    y = mx.npx.scaled_dot_product_attention(mx.npx.rotary_embedding(q), k, k, causal=True)
    assert_allclose(y[0, 1, 0].asnumpy(), k[0, 0, 0].asnumpy(), atol=1e-6)


@pytest.mark.parametrize(
    "kwargs, cause", [({"masks": 1}, "no argument `masks`"), ({"x": 1}, "two values for `x`")]
)
def test_a_wrong_name_lists_the_right_ones(kwargs, cause):
    with pytest.raises(mx.MXNetError, match=f"{cause}. It takes: x, memory, mask, cache, bias"):
        nn.MultiHeadAttention(4, 2)(noise(1, 2, 4), **kwargs)


def test_load_dict_takes_arrays_of_any_library_and_changes_nothing_if_one_does_not_fit():
    net = nn.HybridSequential()
    net.add(nn.Dense(2), nn.RMSNorm())
    weights = {
        "0.weight": np.eye(2, 3, dtype="f4"),
        "0.bias": nd.zeros(2),
        "1.gamma": mx.np.ones(2),
    }
    net.load_dict(weights)
    with pytest.raises(mx.MXNetError, match="1.gamma"):
        net.load_dict(weights | {"0.bias": nd.ones(2), "1.gamma": nd.ones(3)})
    assert_allclose(net(nd.array([[3, 3, 5]])).asnumpy(), [[1, 1]], atol=1e-5)


def test_what_is_to_be_added_is_a_bias_and_is_refused_as_a_mask():
    net, x, added = ready(nn.MultiHeadAttention(8, 2)), noise(1, 3, 8), nd.array([[0, 0, -np.inf]])
    assert_allclose(net(x, bias=added).asnumpy(), net(x, x[:, :2]).asnumpy(), atol=1e-5)
    both = net(x, mask=nd.array([[1, 0, 1]]), bias=added)
    assert_allclose(both.asnumpy(), net(x, x[:, :1]).asnumpy(), atol=1e-5)
    with pytest.raises(mx.MXNetError, match="goes in `bias`"):
        net(x, mask=added).asnumpy()
