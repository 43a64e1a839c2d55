import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import nbnet as mx
from tests.files.conftest import encoded

BOX = [0.125, 0.2, 0.5, 0.8]


def labels(source):
    found = [(batch.label[0].asnumpy().tolist(), batch.pad) for batch in source]
    source.reset()
    return found


@pytest.fixture
def first_image(write_records):
    """The first picture as an ImageRecordIter gives it, with its channels last again."""
    files = write_records(range(5))

    def read(height, width, **options):
        source = mx.io.ImageRecordIter(
            **files, data_shape=(3, height, width), batch_size=1, **options
        )
        return next(source).data[0].asnumpy()[0].transpose(1, 2, 0)

    return read


def test_images_are_cropped_mirrored_and_normalized(first_image, pictures):
    middle = pictures[0][1:3, 3:5]
    assert_array_equal(first_image(2, 2, dtype="uint8"), middle, strict=True)
    found = first_image(2, 2, mean_r=10, mean_g=20, std_r=2, scale=0.5, mirror=True)
    assert_allclose(found, (middle[:, ::-1] - [10, 20, 0]) / [4, 2, 2])
    assert_array_equal(first_image(7, 10, pad=1, fill_value=9)[[0, -1]], 9)
    resized = mx.image.resize_short(mx.nd.array(pictures[0], dtype="uint8"), 3, 1)
    assert_array_equal(first_image(3, 4, resize=3), resized)
    assert_array_equal(first_image(4, 7, rotate=180)[1:, 1:], pictures[0][:1:-1, :1:-1])


@pytest.mark.parametrize(
    "options",
    [
        {"rand_crop": True},
        {"rand_mirror": True},
        {"max_rotate_angle": 30},
        {"max_shear_ratio": 0.3},
        {"max_aspect_ratio": 0.3},
        {"min_random_scale": 0.8, "max_random_scale": 1.5},
        {"min_crop_size": 2, "max_crop_size": 5},
        {"random_resized_crop": True, "min_random_area": 0.3},
        {"resize": 4, "inter_method": 10},
        *({name: 0.3} for name in ("brightness", "contrast", "saturation", "pca_noise")),
        *({name: 40} for name in ("random_h", "random_s", "random_l", "max_random_illumination")),
        {"max_random_contrast": 0.3},
    ],
    ids=lambda options: next(iter(options)),
)
def test_each_random_option_has_an_effect_that_a_seed_repeats(first_image, options):
    found = [first_image(3, 3, seed_aug=seed, **options).tobytes() for seed in (*range(8), 0)]
    assert len(set(found)) > 1
    assert found[0] == found[-1]


def test_a_mean_image_is_computed_saved_and_subtracted(first_image, pictures, tmp_path):
    middles = [each[(len(each) - 2) // 2 :][:2, 3:5] for each in pictures]
    found = first_image(2, 2, mean_img=tmp_path / "mean.bin")
    assert_allclose(found, middles[0] - np.mean(middles, 0), atol=1e-4)
    with pytest.raises(mx.ShapeError, match="mean.bin"):
        first_image(3, 3, mean_img=tmp_path / "mean.bin")


def test_shuffling_and_parts_cover_every_record_once(write_records):
    options = write_records(range(5)) | {"data_shape": (1, 2, 2), "batch_size": 1}
    source = mx.io.ImageRecordIter(**options, shuffle=True)
    epochs = [labels(source) for _ in range(3)]
    assert len({str(each) for each in epochs}) > 1
    parts = [labels(mx.io.ImageRecordIter(**options, num_parts=2, part_index=i)) for i in (0, 1)]
    assert sorted(epochs[0]) == sorted(epochs[2]) == parts[0] + parts[1]
    assert parts[0] + parts[1] == [([label], 0) for label in range(5)]


def test_faults_name_the_record_or_the_option(write_records):
    options = write_records([1, [2, 3]]) | {"data_shape": (3, 2, 2), "batch_size": 2}
    with pytest.raises(mx.ShapeError, match="Record 1 of .*set.rec has 2 labels"):
        next(mx.io.ImageRecordIter(**options))
    with pytest.raises(mx.MXNetError, match="Did you mean `rand_mirror`"):
        mx.io.ImageRecordIter(**options, rand_miror=True)


@pytest.mark.parametrize(
    ("handle", "first", "second"),
    [
        ("pad", [([4, 0], 1)], [([0, 1], 0), ([2, 3], 0), ([4, 0], 1)]),
        ("discard", [], [([0, 1], 0), ([2, 3], 0)]),
        ("roll_over", [], [([4, 0], 0), ([1, 2], 0), ([3, 4], 0)]),
    ],
)
def test_what_image_iter_does_with_the_last_batch(write_records, handle, first, second):
    source = mx.image.ImageIter(2, (3, 2, 2), **write_records(range(5)), last_batch_handle=handle)
    assert labels(source) == [([0, 1], 0), ([2, 3], 0), *first]
    assert labels(source) == second


def test_image_iter_reads_the_files_of_a_list(tmp_path, pictures, write_records):
    (tmp_path / "a.png").write_bytes(encoded(pictures[0]))
    (tmp_path / "set.lst").write_text("1\t7\t8\ta.png\n")
    for source in ({"path_imglist": tmp_path / "set.lst"}, {"imglist": [[[7, 8], "a.png"]]}):
        [batch] = mx.image.ImageIter(1, (3, 5, 8), 2, path_root=tmp_path, **source)
        assert_array_equal(batch.data[0][0], pictures[0].transpose(2, 0, 1))
        assert_array_equal(batch.label[0], [[7, 8]])
    relabelled = write_records(range(5)) | {"path_imglist": tmp_path / "set.lst"}
    assert labels(mx.image.ImageIter(1, (3, 2, 2), 2, **relabelled)) == [([[7, 8]], 0)]


def test_boxes_are_padded_to_the_fullest_image(write_records):
    files = write_records([[2, 5, 0, *BOX], [3, 5, 99, 1, *BOX, 2, *BOX]])
    source = mx.image.ImageDetIter(2, (3, 16, 16), **files)
    assert source.provide_label == [("label", (2, 2, 5))]
    assert_allclose(next(source).label[0], [[[0, *BOX], [-1] * 5], [[1, *BOX], [2, *BOX]]])
    source.reshape((3, 20, 24), (3, 5))
    source.reset()
    drawn = next(source.draw_next(color=(1, 2, 3)))
    assert (drawn.shape, drawn[4, 3].tolist()) == ((20, 24, 3), [1, 2, 3])
    with pytest.raises(mx.MXNetError, match="Record 0 of .* a label of 1 numbers"):
        mx.image.ImageDetIter(1, (3, 4, 4), **write_records([4]))


def test_the_record_iterator_for_boxes(write_records):
    options = write_records([[2, 5, 0, *BOX]]) | {"data_shape": (3, 4, 4), "batch_size": 1}
    source = mx.io.ImageDetRecordIter(
        **options, resize_mode="fit", label_pad_width=8, rand_mirror_prob=1
    )
    [batch] = source
    assert_allclose(batch.label[0], [[3, 2, 4, 7, 2, 5, 0, 0.5, 0.2, 0.875, 0.8, -1]])
    assert not batch.data[0][:, :, 2:].asnumpy().any()
    moving = {"rand_crop_prob": 1, "min_crop_scales": 0.5, "rand_pad_prob": 1, "max_pad_scale": 2}
    boxes = np.array(
        [
            labels(mx.io.ImageDetRecordIter(**options, **moving, seed_aug=i))[0][0][0]
            for i in range(9)
        ]
    )[:, 7:]
    assert len(np.unique(boxes, axis=0)) > 5
    assert ((boxes[:, :2] >= 0) & (boxes[:, :2] < boxes[:, 2:]) & (boxes[:, 2:] <= 1)).all()


@pytest.mark.parametrize(("dtype", "unused"), [("uint8", "mean_r, std_g"), ("int8", "std_g")])
def test_options_that_integers_cannot_take_are_refused(first_image, dtype, unused):
    with pytest.raises(mx.MXNetError, match=f"no room for {unused}\\."):
        first_image(4, 4, dtype=dtype, mean_r=100, std_g=2)


def test_a_second_list_of_images_is_refused(tmp_path):
    (tmp_path / "set.lst").write_text("0\t1\ta.png\n")
    with pytest.raises(mx.MXNetError, match="imglist or path_imglist"):
        mx.image.ImageIter(1, (3, 4, 4), path_imglist=tmp_path / "set.lst", imglist=[[0, "b.png"]])


@pytest.mark.parametrize("handle", ["pad", "discard", "roll_over"])
@pytest.mark.parametrize("size", [1, 2, 3])
def test_shares_hold_every_image_and_as_many_batches(write_records, handle, size):
    options = write_records(range(5)) | {"num_parts": 2, "last_batch_handle": handle}
    parts = [labels(mx.image.ImageIter(size, (3, 2, 2), **options, part_index=k)) for k in (0, 1)]
    assert len(parts[0]) == len(parts[1])
    seen = [label for part in parts for batch, pad in part for label in batch[: size - pad]]
    if handle == "pad":
        assert seen == [0, 1, 2, 3, 4]
    elif size != 2:
        assert set(seen) == {0, 1, 2, 3, 4}


def test_a_box_that_ends_before_it_starts_is_refused(write_records):
    files = write_records([[2, 5, 0, 0.5, 0.5, 0.2, 0.3]])  # a corner, a width and a height
    with pytest.raises(ValueError, match="Record 0 .* ends before it starts"):
        mx.image.ImageDetIter(1, (3, 4, 4), **files)


def test_records_with_one_key_are_all_read(write_records):
    files = write_records(range(3))
    files["path_imgidx"].write_text(files["path_imgidx"].read_text().replace("2\t", "1\t"))
    dataset = mx.gluon.data.vision.ImageRecordDataset(files["path_imgrec"])
    assert [label for _, label in dataset] == [0, 1, 2]
    source = mx.io.ImageRecordIter(**files, data_shape=(3, 2, 2), batch_size=3)
    assert labels(source) == [([0, 1, 2], 0)]
    with pytest.raises(ValueError, match="a key twice"):
        mx.image.ImageIter(1, (3, 2, 2), **files)
