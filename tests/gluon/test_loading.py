"""DataLoader's workers, and data sets that come from files and servers."""

import functools
import gzip
import hashlib
import http.server
import io
import multiprocessing
import os
import signal
import tarfile
import threading
import time
import zipfile

import numpy as np
import pytest
from PIL import Image

import nbnet as mx
from nbnet import gluon
from nbnet.gluon._checksums import CHECKSUMS
from nbnet.gluon.data import ArrayDataset, DataLoader, SimpleDataset, vision
from nbnet.gluon.data.vision import transforms
from nbnet.gluon.model_zoo import model_store
from tests.support import close, fails_naming, values

WORKERS = [{"num_workers": 2}, {"num_workers": 2, "thread_pool": True}]


def lists(loader):
    return [batch.asnumpy().tolist() for batch in loader]


def failing(action):
    return SimpleDataset(range(8)).transform(lambda i: action() if i == 5 else i)


@pytest.mark.parametrize("options", [*WORKERS, {"num_workers": 1, "prefetch": 0}])
def test_workers_give_the_same_batches_in_order(options):
    dataset = ArrayDataset(mx.nd.array(values(9, 2))).transform(lambda x: x * 2)
    loader = DataLoader(dataset, 2, **options)
    assert lists(loader) == lists(loader) == lists(DataLoader(dataset, 2))
    assert not multiprocessing.active_children()


@pytest.mark.parametrize("options", WORKERS)
def test_an_error_in_a_worker_is_raised(options):
    with pytest.raises(ZeroDivisionError):
        lists(DataLoader(failing(lambda: 1 / 0), 2, **options))


@pytest.mark.parametrize(
    ("action", "cause"),
    [(lambda: os._exit(3), "status 3"), (lambda: os.kill(os.getpid(), signal.SIGKILL), "signal 9")],
)
def test_a_dead_worker_is_an_error(action, cause):
    fails_naming(lambda: lists(DataLoader(failing(action), 2, num_workers=2)), "died", cause)
    assert not multiprocessing.active_children()


def test_a_stuck_worker_is_an_error():
    loader = DataLoader(failing(lambda: time.sleep(600)), 8, num_workers=1, timeout=0.2)
    fails_naming(lambda: lists(loader), "0.2 s", "timeout")
    assert not multiprocessing.active_children()


def test_leaving_a_pass_ends_its_workers():
    for _ in DataLoader(SimpleDataset(range(99)), 2, num_workers=2):
        assert len(multiprocessing.active_children()) == 2
        break
    assert not multiprocessing.active_children()


def test_workers_draw_different_numbers_that_follow_the_seed():
    loader = DataLoader(
        SimpleDataset(range(4)).transform(lambda _: np.random.rand()), 1, num_workers=2
    )
    mx.random.seed(1)
    first, second = lists(loader), lists(loader)
    mx.random.seed(1)
    assert lists(loader) == first
    assert len({x for [x] in first + second}) == 8


def test_auto_reload_works_ahead_until_it_is_cleaned():
    numbers = [0, 1]
    loader = DataLoader(SimpleDataset(numbers), 2, num_workers=1, auto_reload=True)
    assert lists(loader) == [[0, 1]]
    numbers[0] = 7
    assert len(multiprocessing.active_children()) == 1
    loader.refresh()
    assert lists(loader) == [[7, 1]]
    loader.clean()
    assert not multiprocessing.active_children()


def test_each_seed_controls_its_own_randomness():
    def draw(ours, numpys):
        mx.random.seed(ours)
        np.random.seed(numpys)
        layer = gluon.nn.Dense(1, in_units=2)
        layer.initialize()
        return lists([layer.weight.data()]), lists(DataLoader(range(9), 9, shuffle=True))

    weights, order = draw(1, 1)
    assert draw(1, 2)[0] == weights != draw(2, 1)[0]
    assert draw(2, 1)[1] == order != draw(1, 2)[1]


def test_whole_batches_are_transformed_as_their_samples_are():
    steps = [transforms.Resize(9), transforms.ToTensor(), transforms.Normalize(0.3, 2)]
    dataset = vision.FashionMNISTSample(False).take(3).transform_first(transforms.Compose(steps))
    [(images, labels)] = DataLoader(dataset, 3)
    close(images, np.stack([image.asnumpy() for image, _ in dataset]))
    close(labels, [label for _, label in dataset])


def test_random_colours_stay_within_their_bounds():
    grey = mx.nd.full((200, 1, 1, 3), 100)
    factors = transforms.RandomBrightness(0.3)(grey).asnumpy() / 100
    assert 0.7 <= factors.min() < 0.8 and 1.2 < factors.max() <= 1.3
    colour = mx.nd.array([[[200, 50, 50]]])
    close(transforms.RandomHue(0)(colour), colour.asnumpy(), 1e-3)
    changes = [transforms.RandomHue(0.3), transforms.RandomColorJitter(0.1, 0.1, 0.1, 0.1)]
    assert all((change(colour) != colour).sum() > 0 for change in changes)
    close(transforms.Compose([abs, transforms.Cast("int32")])[:1](-colour), colour.asnumpy())


def test_image_folders(tmp_path):
    for name, mode in (("a/1.png", "RGBA"), ("b/1.jpg", "CMYK"), ("b/2.png", "I;16")):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        Image.new(mode, (3, 2)).save(tmp_path / name)
    (tmp_path / "b/3.png").write_text("no picture")
    dataset = vision.ImageFolderDataset(tmp_path)
    assert [(dataset[i][0].shape, dataset[i][1]) for i in range(3)] == [
        ((2, 3, 3), k) for k in (0, 1, 1)
    ]
    fails_naming(lambda: dataset[3], "3.png")


def test_an_image_folder_holds_every_image_or_is_refused(tmp_path):
    (tmp_path / "cats/young").mkdir(parents=True)
    for name in ("a.png", "b.BMP", "c.tiff", "young/d.webp", "no suffix"):
        Image.new("RGB", (2, 2)).save(tmp_path / "cats" / name, None if "." in name else "JPEG")
    (tmp_path / "cats/notes.txt").write_text("no picture")
    assert [label for _, label in vision.ImageFolderDataset(tmp_path)] == [0] * 5
    for name, cause in (("cats/e.heic", "Convert it"), ("loose.png", "has no class")):
        (tmp_path / name).write_bytes(b"a picture")
        fails_naming(lambda: vision.ImageFolderDataset(tmp_path), name, cause)
        (tmp_path / name).unlink()


def test_labels_are_np_arrays_under_set_np():
    expected = vision.FashionMNISTSample(False)[:3][1]
    with mx.util.np_shape(), mx.util.np_array():
        dataset = vision.FashionMNISTSample(False)
        labels, label = dataset[:3][1], dataset[0][1]
    assert type(labels) is type(label) is mx.np.ndarray
    assert (label.shape, labels.dtype) == ((), np.int32)
    np.testing.assert_array_equal(labels.asnumpy(), expected)


# ---- Downloads


@pytest.fixture
def served(tmp_path, monkeypatch):
    """`served(path, content)` puts a file on a local server, which stands for Gluon's store."""
    folder = tmp_path / "served"

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *args):
            serve.requests += 1

    def serve(path, content, is_genuine=True):
        if is_genuine:
            digest = hashlib.sha256(content).hexdigest()
            monkeypatch.setitem(CHECKSUMS, path.removeprefix("gluon/dataset/"), [digest])
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(content)
        return url + path

    server = http.server.HTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=folder))
    url, serve.requests = f"http://127.0.0.1:{server.server_port}/", 0
    monkeypatch.setenv("MXNET_GLUON_REPO", url)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    yield serve
    server.shutdown()
    server.server_close()


def tarred(files):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def test_download(served, tmp_path):
    url, digest = served("a/file.txt", b"new"), hashlib.sha1(b"new").hexdigest()
    target = tmp_path / "file.txt"
    target.write_text("old")
    assert gluon.utils.download(url, tmp_path) == str(target) and served.requests == 0
    fails_naming(lambda: gluon.utils.download(url, target, sha1_hash="0", retries=1), "SHA-1")
    fails_naming(lambda: gluon.utils.download(f"{url}x", target, overwrite=True), "404")
    assert target.read_text() == "old"
    gluon.utils.download(url, target, sha1_hash=digest)
    assert target.read_text() == "new" and sorted(os.listdir(tmp_path)) == ["file.txt", "served"]


def test_mnist_is_downloaded_once_and_fashion_mnist_is_checked(served, tmp_path):
    sample = vision.FashionMNISTSample(False)
    for path in sample._root.glob("t10k*"):
        for folder in ("mnist", "fashion-mnist"):
            served(f"gluon/dataset/{folder}/{path.name}", path.read_bytes())
    for _ in range(2):
        image, label = vision.MNIST(tmp_path / "m", train=False)[7]
        close(image, sample[7][0].asnumpy())
        assert (image.dtype, label, served.requests) == (np.uint8, sample[7][1], 2)
    fails_naming(lambda: vision.FashionMNIST(tmp_path / "f", train=False), "checksum")
    fails_naming(lambda: vision.MNIST(tmp_path / "m"), "train-images", "yourself")


@pytest.mark.parametrize(
    "kind",
    [
        *(vision.MNIST, vision.CIFAR10, vision.CIFAR100),
        *(gluon.contrib.data.text.WikiText2, gluon.contrib.data.text.WikiText103),
    ],
)
def test_a_download_with_another_checksum_is_not_kept(served, tmp_path, kind):
    for name in CHECKSUMS:
        served(f"gluon/dataset/{name}", b"something else", is_genuine=False)
    fails_naming(lambda: kind(tmp_path / "data"), "checksum")
    assert os.listdir(tmp_path / "data") == []


def test_a_second_source_stands_in_for_the_first(served, tmp_path, monkeypatch):
    sample = vision.FashionMNISTSample(False)
    for path in sample._root.glob("t10k*"):
        url = served(f"gluon/dataset/mnist/{path.name}", path.read_bytes()).partition("gluon")[0]
        served(f"first/{path.name}", b"a page that says sorry", is_genuine=False)
    monkeypatch.setattr("nbnet.gluon._download._DEFAULT_REPOSITORY", url)
    monkeypatch.setattr(vision.MNIST, "_publisher", f"{url}first/")
    monkeypatch.delenv("MXNET_GLUON_REPO")
    assert len(vision.MNIST(tmp_path / "data", train=False)) == len(sample)


def test_a_file_may_be_checked_by_its_content(served, tmp_path, monkeypatch):
    for path in vision.FashionMNISTSample(False)._root.glob("t10k*"):
        served(f"gluon/dataset/fashion-mnist/{path.name}", path.read_bytes(), is_genuine=False)
        digest = hashlib.sha256(gzip.decompress(path.read_bytes())).hexdigest()
        monkeypatch.setitem(vision.FashionMNIST._sha256, path.stem, digest)
    assert len(vision.FashionMNIST(tmp_path / "data", train=False)) == 1000


def test_cifar(served, tmp_path):
    pixels = np.arange(3072).astype(np.uint8)
    names = [*(f"data_batch_{k}.bin" for k in range(1, 6)), "test_batch.bin"]
    files = {f"../up/{name}": bytes([k]) + pixels.tobytes() for k, name in enumerate(names)}
    served("gluon/dataset/cifar10/cifar-10-binary.tar.gz", tarred(files))
    root = tmp_path / "data"
    assert [label for _, label in vision.CIFAR10(root)] == [0, 1, 2, 3, 4]
    close(vision.CIFAR10(root, train=False)[0][0], pixels.reshape(3, 32, 32).transpose(1, 2, 0))
    assert served.requests == 1 and not (tmp_path / "up").exists()
    (root / "test_batch.bin").write_bytes(bytes(3000))
    fails_naming(lambda: vision.CIFAR10(root, train=False), "test_batch.bin", "cut short")
    content = tarred(dict.fromkeys(["train.bin", "test.bin"], bytes([19, 99]) + pixels.tobytes()))
    (root / "cifar-100-binary.tar.gz").write_bytes(content[:90])
    fails_naming(lambda: vision.CIFAR100(root), "cifar-100-binary.tar.gz", "damaged")
    (root / "cifar-100-binary.tar.gz").write_bytes(content)
    assert [vision.CIFAR100(root, fine)[0][1] for fine in (False, True)] == [19, 99]


def test_wikitext(served, tmp_path):
    texts = {"train": "b a b\n\n c b\n", "valid": "a z a\n", "test": ""}
    archive = zipped({f"wikitext-2/wiki.{part}.tokens": text for part, text in texts.items()})
    served("gluon/dataset/wikitext-2/wikitext-2-v1.zip", archive)
    train = gluon.contrib.data.text.WikiText2(tmp_path / "w", seq_len=3)
    assert train.vocabulary.idx_to_token == ["<unk>", "<eos>", "b", "a", "c"]
    assert [lists(sample) for sample in train] == [[[2, 3, 2], [3, 2, 1]], [[1, 4, 2], [4, 2, 1]]]
    valid = type(train)(tmp_path / "w", "validation", train.vocabulary, 2)
    assert (lists(valid[0]), valid.frequencies) == ([[3, 0], [0, 3]], {"a": 2, "z": 1})


def test_pretrained_weights(served, tmp_path, monkeypatch):
    make, x = gluon.model_zoo.vision.mobilenet0_25, mx.nd.array(values(1, 3, 8, 8))
    net = make()
    net.initialize()
    expected = net(x).asnumpy()
    net.save_parameters(tmp_path / "saved")
    content = (tmp_path / "saved").read_bytes()
    digest = hashlib.sha1(content).hexdigest()
    monkeypatch.setitem(model_store._model_sha1, "mobilenet0.25", digest)
    stem = f"mobilenet0.25-{digest[:8]}"
    served(f"gluon/models/{stem}.zip", zipped({f"{stem}.params": content[:-1]}))
    fails_naming(lambda: make(pretrained=True, root=tmp_path / "models"), "SHA-1")
    served(f"gluon/models/{stem}.zip", zipped({f"{stem}.params": content}))
    np.testing.assert_array_equal(
        make(pretrained=True, root=tmp_path / "models")(x).asnumpy(), expected
    )
    assert os.listdir(tmp_path / "models") == [f"{stem}.params"]


def test_random_apply_takes_a_tuple():
    close(transforms.RandomApply((mx.nd.negative,), 1)(mx.nd.array([2])), [-2])
