"""Odd image files give their pixels as stored, or an error."""

import io

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

import nbnet as mx

PIXELS = np.random.default_rng(0).integers(0, 256, (24, 40, 3), "uint8")
JPEGS = [{}, {"progressive": True}, {"restart_marker_blocks": 1}]


def saved(pixels, kind, **options):
    Image.fromarray(pixels).save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def read(content):
    return mx.image.imdecode(content).asnumpy()


@pytest.mark.parametrize("options", JPEGS, ids=str)
@pytest.mark.parametrize("cut", [1, 2])
def test_a_jpeg_that_lacks_only_its_end_marker_is_read(options, cut):
    content = saved(PIXELS, "JPEG", **options)
    assert_array_equal(read(content[:-cut]), read(content))


@pytest.mark.parametrize("options", JPEGS, ids=str)
def test_a_jpeg_that_lacks_more_is_refused(options):
    content = saved(PIXELS, "JPEG", **options)
    markers = [place for place, byte in enumerate(content[:-8]) if byte == 0xFF]
    for length in {*markers, *(place + 2 for place in markers), *range(0, len(content) - 8, 17)}:
        with pytest.raises(ValueError, match="not an image that can be read"):
            read(content[:length])


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("compression", [None, "tiff_lzw"])
def test_a_tiff_is_not_turned(orientation, compression):
    content = saved(PIXELS, "TIFF", tiffinfo={274: orientation}, compression=compression)
    assert_array_equal(read(content), PIXELS)


@pytest.mark.parametrize("dtype", ["float32", "int32"])
def test_a_tiff_with_no_fixed_white_is_refused(dtype):
    with pytest.raises(ValueError, match="scale it yourself"):
        read(saved(np.ones((4, 4), dtype), "TIFF"))


@pytest.mark.parametrize("kind", ["TIFF", "PNG"])
def test_16_bits_are_scaled(kind):
    assert read(saved(np.uint16([[0, 32768, 65535]]), kind))[0, :, 0].tolist() == [0, 128, 255]


@pytest.mark.parametrize("pixels", [[0.2, 0.9], [0, 60000], [0, np.nan]])
def test_pixels_that_a_file_would_lose_are_not_packed(pixels):
    with pytest.raises(mx.MXNetError, match="0 to 255"):
        mx.recordio.pack_img((0, 0, 0, 0), np.array([pixels]), img_fmt=".png")


def test_normalizing_bytes_keeps_signs_and_fractions():
    image = mx.nd.array([[[0], [200]]], dtype="uint8")
    assert mx.image.color_normalize(image, 128, 64).asnumpy().ravel().tolist() == [-2, 1.125]


@pytest.mark.parametrize("hybridized", [False, True])
def test_the_transform_does_so_too(hybridized):
    normalize = mx.gluon.data.vision.transforms.Normalize(128, 64)
    normalize.hybridize(hybridized)
    image = mx.nd.array([[[0, 200]]], dtype="uint8")
    assert normalize(image).asnumpy().ravel().tolist() == [-2, 1.125]
