"""Decoding, `nbnet.image` and `nd.image`. The numbers in tables are MXNet's."""

import random

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import nbnet as mx
from nbnet import image, nd
from tests.files.conftest import encoded

COLOUR = np.broadcast_to(np.uint8([200, 100, 50]), (4, 6, 3))
PIXELS = [[[200, 100, 50], [10, 20, 30]]]


@pytest.mark.parametrize(
    ("content", "pixel"),
    [
        (encoded(COLOUR[..., 0]), [200] * 3),
        (encoded(COLOUR[..., 0].astype("uint16") * 257), [200] * 3),
        (encoded(COLOUR, mode="LA"), [124] * 3),
        (encoded(np.dstack([COLOUR, COLOUR[..., 2]])), [200, 100, 50]),
        (encoded(COLOUR, "JPEG"), [200, 100, 50]),
        (encoded(COLOUR, "JPEG", "CMYK"), [200, 100, 50]),
        (encoded(COLOUR, "GIF"), [200, 100, 50]),
    ],
    ids=["grey", "16 bits", "grey and alpha", "RGBA", "JPEG", "CMYK", "palette"],
)
def test_every_kind_of_image_decodes_to_rgb(content, pixel):
    decoded = image.imdecode(content)
    assert (decoded.shape, decoded.dtype) == ((4, 6, 3), np.uint8)
    assert_allclose(decoded.asnumpy(), np.broadcast_to(pixel, (4, 6, 3)), atol=1)
    assert_array_equal(image.imdecode(content, to_rgb=False), decoded.asnumpy()[..., ::-1])
    assert image.imdecode(content, flag=0).shape == (4, 6, 1)


def test_postscript_is_not_handed_to_another_program():
    with pytest.raises(mx.MXNetError, match="none of JPEG"):
        image.imdecode(b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 1 1\n")


@pytest.mark.parametrize(
    ("interp", "smaller", "larger"),
    [
        (0, [0.0, 10.0, 20.0], [0.0, 0.0, 10.0, 40.0, 40.0, 20.0, 90.0]),
        (1, [3.33, 40.0, 66.67], [0.0, 5.71, 18.57, 40.0, 25.71, 50.0, 90.0]),
        (2, [1.48, 40.0, 66.85], [-0.79, 2.65, 19.88, 40.0, 18.94, 47.29, 95.51]),
        (3, [4.0, 30.0, 62.0], [0.0, 6.0, 16.0, 40.0, 24.0, 48.0, 90.0]),
        (4, [-0.69, 40.0, 65.7], [0.25, 0.08, 22.53, 40.0, 18.72, 45.34, 96.35]),
    ],
)
def test_resizing_gives_opencv_s_values(interp, smaller, larger):
    row = nd.array([0, 10, 40, 20, 90]).reshape(1, 5, 1)
    assert_allclose(image.imresize(row, 3, 1, interp).asnumpy().ravel(), smaller, atol=1e-2)
    column = row.transpose((1, 0, 2))
    assert_allclose(image.imresize(column, 1, 7, interp).asnumpy().ravel(), larger, atol=1e-2)


def test_resized_bytes_do_not_wrap_around():
    edge = nd.array([0, 0, 255, 255], dtype="uint8").reshape(1, 4, 1)
    resized = image.imresize(edge, 9, 1, 2).asnumpy().ravel().tolist()
    assert resized == sorted(resized)


def test_sizes_are_width_and_then_height(pictures):
    x = nd.array(pictures[0], dtype="uint8")
    assert image.imresize(x, 4, 3).shape == nd.image.resize(x, (4, 3)).shape == (3, 4, 3)
    assert image.resize_short(x, 4).shape == nd.image.resize(x, 4, True).shape == (4, 6, 3)
    assert image.scale_down((640, 480), (720, 120)) == (640, 106)
    assert image.center_crop(x, (16, 4))[1] == (0, 1, 8, 2)
    assert_array_equal(image.center_crop(x, (4, 3))[0], pictures[0][1:4, 2:6])
    assert_array_equal(nd.image.crop(x, 2, 1, 4, 3), pictures[0][1:4, 2:6])


def test_random_crops_give_the_box_that_they_cut(pictures):
    x, boxes = nd.array(pictures[4]), set()
    random.seed(0)
    for _ in range(20):
        window, (left, top, width, height) = image.random_crop(x, (3, 2))
        assert_array_equal(window, pictures[4][top : top + 2, left : left + 3])
        window, box = image.random_size_crop(x, (2, 2), (0.2, 0.5), (0.75, 1.33))
        assert_array_equal(window, image.fixed_crop(x, *box, (2, 2)))
        assert 0.13 < box[2] * box[3] / 72 < 0.6
        boxes.add((left, top, width, height))
    assert len(boxes) > 10


@pytest.mark.parametrize(
    ("kind", "row"),
    [(0, "9912399"), (1, "1112333"), (2, "2112332"), (3, "2312312"), (4, "3212321")],
)
def test_borders(kind, row):
    bordered = image.copyMakeBorder(nd.array([[[1], [2], [3]]]), 0, 0, 2, 2, kind, value=9)
    assert_array_equal(bordered.reshape(-1), [int(digit) for digit in row])


def test_rotation_is_anticlockwise():
    x = nd.arange(9).reshape(1, 3, 3)
    assert_allclose(image.imrotate(x, 90)[0], np.rot90(x[0]), atol=1e-5)
    assert image.imrotate(nd.ones((2, 1, 9, 9)), nd.array([30, 45]), zoom_in=True).min() > 0.99


@pytest.mark.parametrize(
    ("name", "factor", "expected"),
    [
        ("brightness", 1.5, [300, 150, 75, 15, 30, 45]),
        ("contrast", 0.5, [135.59, 85.59, 60.59, 40.59, 45.59, 50.59]),
        ("hue", 0.25, [75, 200, 50, 30, 10, 30]),
        # MXNet's grey is of the blue channel alone here, by mistake.
        ("saturation", 0, [124.2] * 3 + [18.15] * 3),
    ],
)
def test_changes_of_colour(name, factor, expected):
    change = getattr(nd.image, f"random_{name}")
    assert_allclose(change(nd.array(PIXELS), factor, factor).reshape(-1), expected, atol=0.01)
    as_bytes = change(nd.array(PIXELS, dtype="uint8"), factor, factor)
    assert_array_equal(as_bytes.reshape(-1), np.uint8(np.minimum(expected, 255)))


def test_lighting_and_jitter():
    shift = nd.image.adjust_lighting(nd.zeros((1, 1, 3)), (1, 0, 0))
    assert_allclose(shift.reshape(-1), [-31.474, -32.211, -32.366], atol=1e-3)
    batch = nd.array([PIXELS] * 200)
    assert_array_equal(nd.image.random_color_jitter(batch, 0, 0, 0, 0), batch)
    mx.random.seed(0)
    reds = nd.image.random_color_jitter(batch, 0.5, 0, 0, 0)[:, 0, 0, 0]
    assert 100 <= reds.min() < 110 and 290 < reds.max() <= 300
    flipped = nd.image.random_flip_left_right(batch)[:, 0, 0, 0]
    assert 70 < (flipped == 10).sum() == 200 - (flipped == 200).sum() < 130


def test_to_tensor_and_normalize_in_a_graph():
    graph = mx.sym.image.normalize(mx.sym.image.to_tensor(mx.sym.var("x")), (0, 0.5, 1), 0.5)
    [result] = mx.sym.load_json(graph.tojson()).eval(x=nd.array(PIXELS, dtype="uint8"))
    assert_allclose(result, ((np.array(PIXELS) / 255 - (0, 0.5, 1)) * 2).transpose(2, 0, 1), 1e-5)
    with pytest.raises(mx.ShapeError, match="to_tensor puts the channels first"):
        nd.image.normalize(nd.ones((5, 5, 3)), (1, 2, 3))


def test_the_usual_augmenters_make_a_normalized_float_image(pictures):
    def augmented(**options):
        x = nd.array(pictures[0], dtype="uint8")
        return image.SequentialAug(image.CreateAugmenter((3, 3, 4), **options))(x)

    expected = (pictures[0][1:4, 2:6] - [123.68, 116.28, 103.53]) / [58.395, 57.12, 57.375]
    assert_allclose(augmented(mean=True, std=True), expected, atol=1e-5)
    amounts = dict.fromkeys(["brightness", "contrast", "saturation", "hue", "pca_noise"], 0.3)
    grey = augmented(resize=6, rand_crop=True, rand_resize=True, rand_gray=1, **amounts)
    assert (grey.shape, grey.dtype) == ((3, 4, 3), np.float32)
    assert_array_equal(grey[..., 0], grey[..., 2])
    assert image.ResizeAug(9).dumps() == '["resizeaug", {"size": 9, "interp": 2}]'


@pytest.mark.parametrize(
    "augmenter",
    [
        image.DetHorizontalFlipAug(1),
        image.DetRandomCropAug(area_range=(0.2, 0.6)),
        image.DetRandomPadAug(area_range=(1.5, 3), pad_val=0),
    ],
    ids=type,
)
def test_a_box_stays_on_its_object(augmenter):
    x = nd.zeros((40, 50, 3))
    x[10:30, 5:20] = 1
    random.seed(0)
    for _ in range(10):
        moved, [(kind, *box)] = augmenter(x, np.array([[7, 0.1, 0.25, 0.4, 0.75]]))
        rows, columns = moved.asnumpy()[..., 0].nonzero()
        edges = columns.min(), rows.min(), columns.max() + 1, rows.max() + 1
        assert edges != (5, 10, 20, 30) or moved.shape != x.shape
        assert_allclose([kind, *(box * np.tile(moved.shape[1::-1], 2))], [7, *edges], atol=1e-6)


@pytest.mark.parametrize(
    "augmenter",
    [
        image.ColorNormalizeAug(np.array([123.7, 116.3, 103.5]), np.array([58.4, 57.1, 57.4])),
        image.HueJitterAug(1),
        image.LightingAug(50, np.ones(3), -np.eye(3)),
        image.RandomGrayAug(1),
    ],
    ids=lambda each: type(each).__name__,
)
def test_integer_pixels_are_recoloured_as_floats(augmenter):
    def applied(dtype):
        random.seed(1)
        np.random.seed(1)
        return augmenter(nd.array(PIXELS, dtype=dtype)).asnumpy()

    assert_array_equal(applied("uint8"), applied("float32"), strict=True)


def test_colours_need_three_channels():
    with pytest.raises(mx.ShapeError, match=r"\(height, width, 3\)"):
        image.HueJitterAug(1)(nd.ones((2, 2, 1)))


def test_a_crop_has_pixels_and_starts_inside():
    assert image.center_crop(nd.ones((1, 50, 3)), (2, 8))[0].shape == (8, 2, 3)
    with pytest.raises(ValueError, match="x0=-1"):
        image.fixed_crop(nd.ones((4, 4, 3)), -1, 0, 2, 2)
