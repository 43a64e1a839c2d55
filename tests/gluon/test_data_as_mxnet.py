"""Data sets, samplers, loaders and transforms."""

import collections
from pathlib import Path

import numpy as np
import pytest

from tests.parity import mx, see, values

data, nd = mx.gluon.data, mx.nd
transforms = data.vision.transforms


def picture(*shape):
    shape = shape or (6, 8, 3)
    return nd.array(np.random.RandomState(0).randint(0, 256, shape), dtype="uint8")


def test_datasets(see):
    pairs = data.ArrayDataset(np.arange(10.0).reshape(5, 2), nd.arange(5))
    see(len(pairs), pairs[1], pairs[-1], pairs[1:3], data.ArrayDataset([4, 5])[1])
    see(lambda: data.ArrayDataset(), lambda: data.ArrayDataset([1], [1, 2]), lambda: pairs[5])
    numbers = data.SimpleDataset(list(range(7)))
    for derived in (
        numbers.transform(lambda x: (x, -x)).transform(lambda a, b: a * b, lazy=False),
        numbers.transform_first(str),
        pairs.transform_first(np.sum),
        numbers.filter(lambda x: x % 2),
        *(numbers.shard(3, index) for index in range(3)),
        *(numbers.take(count) for count in (0, 3, 99, None)),
        numbers.sample(data.SequentialSampler(2, 4)),
    ):
        see(len(derived), [derived[index] for index in range(len(derived))])
    see(lambda: numbers.shard(3, 3), lambda: numbers.sample([1]))


def test_samplers(see):
    see(list(data.RandomSampler(6)), list(data.FilterSampler(lambda x: x > 1, [3, 0, 2])))
    for last in ("keep", "discard", "rollover"):
        batches = data.BatchSampler(data.SequentialSampler(5), 3, last)
        see([(len(batches), list(batches)) for _ in range(3)])
    see(lambda: list(data.BatchSampler(data.SequentialSampler(5), 3, "other")))
    interval = mx.gluon.contrib.data.IntervalSampler
    see(list(interval(7, 3)), list(interval(7, 3, rollover=False)), lambda: interval(2, 3))


def test_loader(see):
    columns = np.arange(10.0).reshape(5, 2), np.arange(5), nd.arange(5), values(5, 1)
    see(list(data.DataLoader(data.ArrayDataset(*columns), 2, True)))
    nested = data.SimpleDataset(
        [((i, i / 2), [i, i], nd.array([i], dtype="uint8")) for i in range(3)]
    )
    see(list(data.DataLoader(nested, 2, last_batch="discard")))
    see(list(data.DataLoader(list("abc"), batch_sampler=[[2, 0], [1]], batchify_fn=list)))
    see(len(data.DataLoader(nested, 2)), lambda: data.DataLoader(nested))
    see(lambda: data.DataLoader(nested, 2, True, data.SequentialSampler(2)))
    see(lambda: data.DataLoader(nested, 2, batch_sampler=[[0]]))


@pytest.mark.parametrize(
    "source",
    [
        "ToTensor()",
        "Cast('float64')",
        "Resize(4)",
        "Resize((5, 3), interpolation=0)",
        "Resize(3, keep_ratio=True)",
        "CropResize(1, 2, 4, 3)",
        "CropResize(1, 2, 4, 3, (2, 6), 0)",
        "Compose([transforms.ToTensor(), transforms.Normalize((0, 1, 2), (3, 2, 1))])",
        "Compose([transforms.ToTensor(), transforms.Normalize(0.5, 2)])",
    ],
)
def test_transform_of_one_or_many(see, source):
    transform = eval(f"transforms.{source}")
    for _ in range(2):
        see(
            transform(picture().astype("float32")), transform(picture(2, 6, 8, 3).astype("float32"))
        )
        see(transform(picture()).dtype, lambda: transform(picture(1, 1, 6, 8, 3)).asnumpy())
        transform.hybridize()


@pytest.mark.parametrize(
    "source",
    [
        "CenterCrop(4)",
        "CenterCrop((12, 4), 0)",
        "RandomResizedCrop(4, interpolation=0)",
        "RandomResizedCrop((5, 3), (0.5, 0.9), (1, 2), 0)",
        "RandomApply(transforms.CenterCrop(2), 0.6)",
        "RandomBrightness(0)",
        "RandomContrast(0)",
        "RandomSaturation(0)",
        "RandomLighting(0)",
    ],
)
def test_transform(see, source):
    transform = eval(f"transforms.{source}")
    see([transform(picture().astype("float32")) for _ in range(3)])


def test_random_flips(see):
    for transform in (transforms.RandomFlipLeftRight(), transforms.RandomFlipTopBottom()):
        results = {transform(picture(2, 2, 1)).asnumpy().tobytes() for _ in range(40)}
        see(sorted(map(list, results)))


def test_rotations(see):
    image, batch = values(2, 5, 6), values(2, 1, 4, 4)
    see(transforms.Rotate(30)(image), transforms.Rotate(-50, zoom_in=True)(batch))
    see(transforms.Rotate(20, zoom_out=True)(batch), lambda: transforms.Rotate(1)(picture()))
    see(transforms.RandomRotation((-40, 40))(batch))
    see(transforms.RandomRotation((0, 9), rotate_with_proba=0)(image))
    see(lambda: transforms.RandomRotation((3, 1)), lambda: transforms.Rotate(1, True, True)(image))
    see(lambda: transforms.RandomRotation((0, 1), rotate_with_proba=2))


def test_images_in_records_and_folders(see):
    recorded = Path(__file__).parents[1] / "recorded/data/models/images.rec"
    records = data.RecordFileDataset(str(recorded))
    images = data.vision.ImageRecordDataset(str(recorded), transform=lambda x, y: (x.shape, y))
    see(len(records), len(records[1]), [images[index] for index in range(len(images))])
    see(data.vision.ImageRecordDataset(str(recorded), 0)[0][0].shape)
    for index, folder in enumerate(["dog", "cat", "dog"]):
        Path("root", folder).mkdir(parents=True, exist_ok=True)
        Path("root", folder, f"{index}.jpg").write_bytes(mx.recordio.unpack(records[index])[1])
    folders = data.vision.ImageFolderDataset("root")
    see(folders.synsets, folders.items, folders[0][0].shape, folders[0][0].dtype, folders[2][1])


def test_vocabulary(see):
    counts = collections.Counter("mississippi river")
    for options in ({}, {"most_freq_count": 3, "reserved_tokens": ["s", "<pad>"]}, {"min_freq": 2}):
        words = mx.contrib.text.vocab.Vocabulary(counts, **options)
        see(words.idx_to_token, words.to_indices(["i", "?"]), words.to_tokens(1), len(words))
        see(words.reserved_tokens, lambda words=words: words.to_tokens(99))
    see(lambda: mx.contrib.text.vocab.Vocabulary(counts, reserved_tokens=["<unk>"]))


def test_loader_as_iterator(see):
    loader = data.DataLoader(data.ArrayDataset(values(4, 2), nd.arange(4)), 2)
    batches = mx.contrib.io.DataLoaderIter(loader, dtype="float64")
    see([tuple(each) for each in batches.provide_data + batches.provide_label], batches.batch_size)
    for _ in range(2):
        see([(batch.data, batch.label, batch.pad) for batch in batches])
        batches.reset()


def test_numpy_arrays_from_loader_to_optimizer(see):
    mx.npx.set_np()
    try:
        [(x, y)] = data.DataLoader(data.ArrayDataset(mx.np.ones((2, 3)), np.ones(2)), 2)
        parts = mx.gluon.utils.split_and_load(np.ones((2, 1)), [mx.cpu(0), mx.cpu(1)])
        layer = mx.gluon.nn.Dense(1)
        layer.initialize("ones")
        with mx.autograd.record():
            layer(x).backward()
        mx.gluon.Trainer(layer.collect_params(), "lamb").step(2)
        found = [x, y, *parts, layer.weight.data()]
        see([(type(each).__name__, each.asnumpy()) for each in found])
    finally:
        mx.npx.reset_np()
