"""Attention's kernels against its definition, and the definition against plain NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import nbnet as mx
from nbnet import nd
from nbnet._core.ir.op import make
from tests.kernels.test_against_numpy import agree, agree_with_gradients, values


def plain_attention(q, k, v, seen):
    k, v = (np.repeat(x, q.shape[1] // k.shape[1], 1) for x in (k, v))
    weights = np.exp(q.astype(float) @ k.swapaxes(-1, -2) / np.sqrt(q.shape[-1])) * seen
    return weights / np.maximum(weights.sum(-1, keepdims=True), 1e-300) @ v


def operands(queries, keys, layout="BHLD", heads=4, groups=2, width=20, value_width=35):
    shapes = (2, heads, queries, width), (2, groups, keys, width), (2, groups, keys, value_width)
    arrays = [values(*shape, seed=index) for index, shape in enumerate(shapes)]
    return [x.swapaxes(1, 2).copy() if layout == "BLHD" else x for x in arrays]


@pytest.mark.parametrize("queries, keys", [(3, 3), (2, 5), (5, 2), (120, 130)])
@pytest.mark.parametrize("causal", [False, True])
def test_the_result_is_a_softmax_over_the_keys_that_are_seen(queries, keys, causal):
    arrays, mask = operands(queries, keys), values(2, 1, queries, keys) > -0.5
    mask[0, 0, 1] = False
    seen = mask & (np.tri(queries, keys, keys - queries, dtype=bool) | (not causal))
    for given in nd.array(mask, dtype="bool"), nd.array(np.where(mask, 0, -np.inf)):
        found = nd.scaled_dot_product_attention(
            *map(nd.array, arrays), given, use_mask=True, causal=causal
        )
        assert_allclose(found.asnumpy(), plain_attention(*arrays, seen), atol=1e-5)


@pytest.mark.parametrize("queries, keys", [(1, 1), (7, 200), (200, 7), (97, 385), (300, 300)])
@pytest.mark.parametrize("layout, causal, p", [("BHLD", False, 0), ("BLHD", True, 0.3)])
def test_the_tiles_agree_with_the_definition(queries, keys, layout, causal, p):
    op = make("scaled_dot_product_attention", layout=layout, causal=causal, p=p).in_mode(True)
    agree_with_gradients(op, operands(queries, keys, layout))
    agree_with_gradients(op, operands(queries, keys, layout, 1, 1, 64, 64))


@pytest.mark.parametrize("shape", [(400,), (2, 1, 1, 400), (100, 1), (4, 100, 400)])
@pytest.mark.parametrize("is_boolean", [False, True])
def test_masks_that_broadcast_or_hide_whole_tiles(shape, is_boolean):
    added = values(*shape)
    added[..., 1:250] = added[added < -1] = -np.inf
    op = make("scaled_dot_product_attention", use_mask=True, scale=0.7)
    agree_with_gradients(
        op, [*operands(100, 400), added > -np.inf if is_boolean else added], mask=False
    )


def test_a_nan_in_a_key_reaches_just_the_queries_that_see_it():
    q, k, v = operands(200, 200, groups=4)
    k[0, 1, 150, 3] = np.nan
    y = nd.scaled_dot_product_attention(*map(nd.array, (q, k, v)), causal=True).asnumpy()
    wanted = np.zeros(y.shape, bool)
    wanted[0, 1, 150:] = True
    assert_array_equal(np.isnan(y), wanted)


@pytest.mark.parametrize("capacity, steps", [(6, [2, 1, 3]), (600, [300, 1, 1, 298])])
def test_a_cache_gives_what_attention_over_everything_gives(capacity, steps):
    arrays = [nd.array(x) for x in operands(capacity, capacity, "BLHD")]
    whole = nd.scaled_dot_product_attention(*arrays, causal=True, layout="BLHD")
    cache = [nd.full((2, 2, capacity, width), np.nan) for width in (20, 35)]
    filled, ends = nd.zeros(1, dtype="int64"), np.cumsum([0, *steps])
    for start, end in zip(ends, ends[1:], strict=False):
        part = nd.cached_attention(
            *(x[:, start:end] for x in arrays), *cache, filled, layout="BLHD"
        )
        assert_allclose(part.asnumpy(), whole[:, start:end].asnumpy(), atol=1e-5)
    with pytest.raises(mx.MXNetError, match=f"room for {capacity} positions"):
        nd.cached_attention(*(x[:, :3] for x in arrays), *cache, filled, layout="BLHD").asnumpy()


@pytest.mark.parametrize("settings", [{}, {"layout": "BLHD", "frequencies": (1.0, 0.3, 0.01)}])
def test_rotary_positions(settings):
    x = values(2, 5, 9, 40)
    agree_with_gradients(make("rotary_embedding", **settings), [x])
    agree(make("rotary_embedding", use_start=True, **settings), [x, np.array([70])])


def test_the_product_of_two_turned_vectors_depends_only_on_their_distance():
    same = nd.array(np.broadcast_to(values(16), (1, 1, 9, 16)))
    turned = nd.rotary_embedding(same).asnumpy()[0, 0]
    products = turned @ turned.T
    assert_allclose(products[1:, 1:], products[:-1, :-1], atol=1e-5)
    assert abs(products[0, 1] - products[0, 0]) > 0.1
