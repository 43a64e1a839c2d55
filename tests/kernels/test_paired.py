"""A product that adds inputs to weights is as good as a plain one, whatever it is given."""

import numpy as np
import pytest

import nbnet as mx
from nbnet._core.backends import cpu
from nbnet.gluon import nn
from tests.support import programs_of

ROWS, DEPTH, UNITS = 37, 256, 72


@pytest.fixture(autouse=True)
def on_any_processor(monkeypatch):
    monkeypatch.setattr(cpu.winograd, "SETTING", "always")


@pytest.fixture
def random():
    return np.random.default_rng(0)


def layer_of(weight, bias=None, **options):
    layer = nn.Dense(len(weight), use_bias=bias is not None, in_units=weight.shape[1], **options)
    layer.initialize()
    layer.weight.set_data(weight.astype("f4"))
    if bias is not None:
        layer.bias.set_data(bias.astype("f4"))
    layer.hybridize()
    return layer


def product(x, weight):
    return layer_of(weight)(mx.nd.array(x)).asnumpy()


def worst_error(x, weight):
    """Against the size of each sum's terms, as the error of a plain product is."""
    x, weight = (each.astype("f4").astype("f8") for each in (x, weight))
    sizes = np.sqrt(x**2 @ weight.T**2)
    return (abs(product(x, weight) - x @ weight.T) / np.maximum(sizes, 1e-300)).max()


@pytest.mark.parametrize(
    "rows, depth, units", [(160, 8, 700), (37, 264, 77), (251, 1048, 35), (4100, 64, 64)]
)
def test_any_shape_with_a_bias_and_an_epilogue(rows, depth, units, random):
    x, weight = random.normal(size=(rows, depth)), random.normal(size=(units, depth))
    x[::7] = 0
    bias = random.normal(size=units)
    layer = layer_of(weight, bias, activation="relu")
    wanted = np.maximum(x @ weight.T + bias, 0)
    np.testing.assert_allclose(layer(mx.nd.array(x)).asnumpy(), wanted, 0, 1e-5 * depth**0.5)
    [program] = programs_of(layer)
    [(_, packing)] = program._weights
    assert packing.launches[0].function == cpu.paired._prepare_layers.address


def test_ordinary_values_are_paired(random, monkeypatch):
    x, weight = random.normal(size=(ROWS, DEPTH)), random.normal(size=(64, DEPTH))
    paired = product(x, weight)
    monkeypatch.setattr(cpu.winograd, "SETTING", "never")
    assert (paired != product(x, weight)).mean() > 0.5


def scaled(values, axis, random, powers):
    return values * 10.0 ** np.expand_dims(random.uniform(*powers, values.shape[1 - axis]), axis)


KINDS = {
    "normal": lambda x, w, random: (x, w),
    "positive inputs": lambda x, w, random: (abs(x) + 5, w),
    "positive weights": lambda x, w, random: (x, abs(w) + 5),
    "heavy tails": lambda x, w, random: (random.standard_t(2, x.shape), w),
    "rows of any size": lambda x, w, random: (scaled(x, 1, random, (-30, 30)), w),
    "units of any size": lambda x, w, random: (x, scaled(w, 1, random, (-30, 30))),
    "raw features": lambda x, w, random: (
        x * (units := 10.0 ** random.uniform(-4, 4, DEPTH)),
        w / units,
    ),
    "one raw feature": lambda x, w, random: (
        x * (units := np.where(np.arange(DEPTH) == 5, 1e6, 1)),
        w / units,
    ),
    "one huge weight": lambda x, w, random: (x, np.where(w == w[3, 9], 1e9, w)),
    "identity": lambda x, w, random: (scaled(x, 0, random, (-9, 9)), np.eye(UNITS, DEPTH)),
    "masked inputs": lambda x, w, random: (
        x * np.where(np.arange(DEPTH) > 250, 1e12, 1),
        np.tril(w, 240),
    ),
    "narrow band": lambda x, w, random: (
        x * np.geomspace(1, 1e8, DEPTH),
        np.exp(-abs(np.arange(DEPTH) - np.arange(UNITS)[:, None]) / 4),
    ),
}


@pytest.mark.parametrize("kind", KINDS)
def test_it_rounds_little_more_than_a_plain_product(kind, random):
    x, weight = random.normal(size=(ROWS, DEPTH)), random.normal(size=(UNITS, DEPTH))
    assert worst_error(*KINDS[kind](x, weight, random)) < 2e-5


def test_blank_and_one_hot_rows_and_small_integers_come_out_exactly(random):
    weight = random.normal(size=(UNITS, DEPTH)).astype("f4")
    x = np.eye(ROWS, DEPTH, -1, "f4")
    np.testing.assert_array_equal(product(x, weight), x @ weight.T)
    x, weight = random.integers(-9, 9, (ROWS, DEPTH)), random.integers(1, 9, (UNITS, DEPTH))
    np.testing.assert_array_equal(product(x, weight), x @ weight.T)


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf, 1e30])
def test_a_bad_value_changes_no_bit_of_other_rows_or_panels(bad, random):
    x, weight = random.normal(size=(ROWS, DEPTH)), random.normal(size=(UNITS, DEPTH))
    clean, others = product(x, weight), np.arange(ROWS) != 11
    x[11, 40] = bad
    found = product(x, weight)
    np.testing.assert_array_equal(found[others], clean[others])
    np.testing.assert_allclose(found[11], x[11] @ weight.T, 1e-5)
    x[11, 40], weight[2, 7] = 1, bad
    np.testing.assert_allclose(product(x, weight), x @ weight.T, 1e-5, 2e-4)


def test_a_row_does_not_depend_on_its_place_or_its_batch(random):
    x, layer = random.normal(size=(300, DEPTH)), layer_of(random.normal(size=(UNITS, DEPTH)))
    whole, order = layer(mx.nd.array(x)).asnumpy(), random.permutation(300)[:ROWS]
    np.testing.assert_array_equal(layer(mx.nd.array(x[order])).asnumpy(), whole[order])
