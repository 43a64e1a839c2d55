"""A NaN, an infinity or a huge pixel reaches only the outputs of a convolution that read it."""

import numpy as np
import pytest

from nbnet import autograd, gluon, nd

BAD = [np.nan, np.inf, -1e9, 3e38, -9999.0]
# The input's shape, the number of filters, and the attributes.
WINOGRAD = [
    ((4, 64, 32, 32), 64, {}),
    ((6, 37, 15, 18), 45, {"pad": (0, 2)}),
    ((2, 140, 41, 37), 33, {}),
]
GROUPED = [
    ((4, 16, 18, 18), 16, {"num_group": 8}),
    ((4, 8, 19, 17), 16, {"num_group": 4, "stride": (2, 1), "dilate": (1, 2)}),
    ((4, 8, 40, 40), 8, {"num_group": 4, "kernel": (1, 1), "pad": (0, 0)}),
    ((4, 12, 90), 12, {"num_group": 6, "kernel": (3,), "pad": (1,)}),
    ((2, 8, 7, 8, 9), 8, {"num_group": 4, "kernel": (3, 2, 3), "pad": (1, 0, 1)}),
]
OTHERS = [
    ((4, 16, 18, 18), 16, {"num_group": 16}),
    ((4, 3, 20, 20), 5, {"stride": (2, 2)}),
    ((4, 19, 12, 12), 21, {"kernel": (5, 5)}),
]


def convolved(x, weight, head, settings, dtype):
    """The output and both gradients. In float64 they are computed the plain way."""
    x, weight = (nd.array(each, dtype=dtype) for each in (x, weight))
    x.attach_grad()
    weight.attach_grad()
    bias = nd.arange(len(weight), dtype=dtype) / 100
    with autograd.record():
        y = nd.Convolution(x, weight, bias, num_filter=len(weight), **settings)
    y.backward(None if head is None else nd.array(head, dtype=dtype))
    return [each.asnumpy() for each in (y, x.grad, weight.grad)]


def spoil(array, bad, random):
    """Some values at random, one in a corner, and all channels of one pixel."""
    array.flat[random.integers(0, array.size, 5)] = bad
    array[(0, 1, *[-1] * (array.ndim - 2))] = bad
    array[(1, slice(None), *[4] * (array.ndim - 2))] = bad


def assert_confined(found, expected, clean):
    is_reached = ~(np.abs(expected - clean) < 1e-9)
    assert is_reached.any() and not is_reached.all()
    np.testing.assert_allclose(found[~is_reached], clean[~is_reached], atol=1e-3)
    is_finite = np.isfinite(expected)
    np.testing.assert_array_equal(found[~is_finite], expected[~is_finite])
    if (scale := np.abs(expected[is_finite]).max()) < 1e30:
        np.testing.assert_allclose(found[is_finite], expected[is_finite], atol=1e-4 * scale)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(("shape", "filters", "settings"), WINOGRAD + GROUPED + OTHERS, ids=str)
def test_outputs_and_data_gradients(shape, filters, settings):
    random, settings = np.random.default_rng(0), {"kernel": (3, 3), "pad": (1, 1)} | settings
    x = random.random(shape)
    weight = random.normal(
        size=(filters, shape[1] // settings.get("num_group", 1), *settings["kernel"])
    )
    weight /= weight[0].size ** 0.5
    head = random.random(convolved(x, weight, None, settings, "float32")[0].shape)
    clean = convolved(x, weight, head, settings, "float64")
    for bad in BAD:
        arrays = x.copy(), weight, head.copy()
        spoil(arrays[0], bad, random)
        spoil(arrays[2], bad, random)
        found, expected = (convolved(*arrays, settings, each) for each in ("float32", "float64"))
        for result in range(2):
            assert_confined(found[result], expected[result], clean[result])


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("layout", ["NCHW", "NHWC"])
@pytest.mark.parametrize("stride", [1, 2])
def test_a_lone_infinity_is_found_in_any_row_and_group(layout, stride):
    settings = {"kernel": (3, 3), "pad": (1, 1), "stride": (stride, 1), "num_group": 8}
    order = ["NCHW".index(axis) for axis in layout]
    x = np.ones((88, 16, 11, 6))
    x[range(88), np.arange(88) % 8 * 2, np.arange(88) % 11, 3] = np.inf
    arrays = x.transpose(order), np.ones((16, 2, 3, 3)).transpose(order)
    head = x[:, :, ::stride].transpose(order)
    found, expected = (
        convolved(*arrays, head, settings | {"layout": layout}, each)
        for each in ("float32", "float64")
    )
    for result in range(2):
        np.testing.assert_allclose(found[result], expected[result], rtol=1e-5)


@pytest.mark.parametrize("marker", [-1e9, -9999])
def test_a_region_of_missing_data(marker):
    random, settings = np.random.default_rng(0), {"kernel": (3, 3), "pad": (1, 1)}
    x, weight = random.random((4, 64, 32, 32)), random.normal(size=(64, 64, 3, 3)) / 24
    clean = convolved(x, weight, None, settings, "float64")[0]
    x[:, :, :21, :22] = marker
    found, expected = (convolved(x, weight, None, settings, t)[0] for t in ("float32", "float64"))
    assert_confined(found, expected, clean)


@pytest.mark.parametrize(("shape", "filters", "settings"), WINOGRAD, ids=str)
@pytest.mark.parametrize(("usual", "huge"), [(1, -1e9), (1, 3e38), (1e-6, 1), (0, 1e9)])
def test_a_huge_pixel_under_a_mask_leaves_the_weight_gradient_alone(
    shape, filters, settings, usual, huge
):
    random, settings = np.random.default_rng(0), {"kernel": (3, 3), "pad": (1, 1)} | settings
    x, weight = usual * random.random(shape), random.normal(size=(filters, shape[1], 3, 3))
    head = random.normal(size=convolved(x, weight, None, settings, "float32")[0].shape)
    x[:, :, 9, 9], head[:, :, 7:12, 7:12] = huge, 0
    expected = convolved(x, weight, head, settings, "float64")[2]
    found = convolved(x, weight, head, settings, "float32")[2]
    np.testing.assert_allclose(found, expected, atol=5e-5 * np.abs(expected).max())


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_nan_in_a_corner_reaches_only_the_taps_that_read_it():
    x, settings = np.ones(WINOGRAD[0][0]), {"kernel": (3, 3), "pad": (1, 1)}
    x[0, 5, 0, 0] = np.nan
    slopes = convolved(x, np.ones((64, 64, 3, 3)), None, settings, "float32")[2]
    assert np.isnan(slopes[:, 5, :2, :2]).all() and np.isnan(slopes).sum() == 64 * 4


def test_a_layer_that_keeps_its_packed_weight_confines_them_too():
    layer, x = (
        gluon.nn.Conv2D(45, 3, padding=1),
        np.random.default_rng(0).normal(size=(2, 150, 15, 18)),
    )
    layer.initialize()
    clean = layer(nd.array(x)).asnumpy()
    x[0, 140, 3, 4], x[1, 7, 14, 17] = np.nan, -1e9
    expected = layer(nd.array(x)).asnumpy()
    layer.hybridize()
    assert_confined(layer(nd.array(x)).asnumpy(), expected, clean)
    assert layer.weight.data()._array.storage.packed
