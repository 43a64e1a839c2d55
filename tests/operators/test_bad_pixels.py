"""A NaN or an infinity reaches the results that read it, and no others."""

import functools

import numpy as np
import pytest

from nbnet import autograd, gluon, nd
from tests.support import close, values

RESIZES = {
    "up": lambda F, x: F.contrib.BilinearResize2D(x, height=25, width=47),
    "up by edges": lambda F, x: F.contrib.BilinearResize2D(
        x, height=39, width=20, align_corners=False
    ),
    "down": lambda F, x: F.contrib.BilinearResize2D(x, height=4, width=4),
    "same": lambda F, x: F.contrib.BilinearResize2D(x, height=13, width=12),
    "uneven windows": lambda F, x: F.contrib.AdaptiveAvgPooling2D(x, output_size=(6, 5)),
    "wide windows": lambda F, x: F.contrib.AdaptiveAvgPooling2D(x, output_size=2),
    "one row": lambda F, x: F.contrib.AdaptiveAvgPooling2D(x, output_size=(1, 17)),
}


def assert_contained(linear, given, bad):
    """`linear` of a single 1 tells which results read that pixel."""
    place, lone = (0, 0, given.shape[2] // 3, given.shape[3] // 3), np.zeros_like(given)
    lone[place] = 1
    expected = np.where(linear(lone) > 0, bad, linear(given))
    given[place] = bad
    assert np.isfinite(expected[0, 0]).any() and not np.isfinite(expected).all()
    np.testing.assert_allclose(linear(given), expected, 1e-5, 1e-6)


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("channels", [1, 256])  # for NumPy, and for the compiled kernels
@pytest.mark.parametrize("name", RESIZES)
def test_resizing(name, channels, bad):
    resize, image = functools.partial(RESIZES[name], nd), np.float32(values(1, channels, 13, 12))

    def backward(head):
        x = nd.ones(image.shape)
        x.attach_grad()
        with autograd.record():
            y = resize(x)
        y.backward(nd.array(head))
        return x.grad.asnumpy()

    assert_contained(backward, resize(nd.array(image)).asnumpy(), bad)
    assert_contained(lambda x: resize(nd.array(x)).asnumpy(), image, bad)


def test_a_point_outside_the_image_reads_no_pixel():
    grid = nd.array([[[[-5, 0]], [[-5, 0]]]])
    image = np.ones((1, 1, 5, 5), "float32")
    image[0, 0, 0, 0] = np.nan
    grid.attach_grad()
    with autograd.record():
        y = nd.BilinearSampler(nd.array(image), grid)
    y.backward()
    close(y, [[[[0, 1]]]])
    close(grid.grad, np.zeros(grid.shape))


@pytest.mark.parametrize("name", RESIZES)
def test_one_hybridized_block_resizes_images_of_any_size(name):
    (block := gluon.nn.HybridLambda(RESIZES[name])).hybridize()
    for shape in (2, 3, 13, 12), (2, 3, 14, 9), (3, 3, 50, 60), (3, 3, 51, 64):
        results = []
        for resize in block, functools.partial(RESIZES[name], nd):
            (x := nd.array(np.float32(values(*shape)))).attach_grad()
            with autograd.record():
                y = resize(x)
            y.backward(y.detach())
            results.append(x.grad.asnumpy())
        close(*results)
