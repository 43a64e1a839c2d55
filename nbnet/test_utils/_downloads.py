"""Files that MXNet's examples download. Those that are there already are kept."""

import bz2
import os
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from .. import io
from .._core import FormatError
from .._core.formats import idx_header, replacing
from ..gluon import utils
from ..gluon._download import save_copy
from ..gluon.data.vision import MNIST

__all__ = [
    "download",
    "download_model",
    "get_bz2_data",
    "get_cifar10",
    "get_mnist",
    "get_mnist_iterator",
    "get_mnist_ubyte",
    "get_zip_data",
]

_STORE = "http://data.mxnet.io/"
_FOLDER = "data"
_CIFAR10_SHA1 = "b9ac287012f2dad9dfb49d8271c39ecdd7db376c"

# The start of each model's two addresses, and its epoch.
_MODELS = {
    "imagenet1k-inception-bn": ("imagenet/inception-bn/Inception-BN", 126),
    **{
        f"imagenet1k-{family}-{depth}": (f"imagenet/{family}/{depth}-layers/{family}-{depth}", 0)
        for family, depths in (("resnet", (18, 34, 50, 101, 152)), ("resnext", (50, 101)))
        for depth in depths
    },
    "imagenet1k-resnext-101-64x4d": ("imagenet/resnext/101-layers/resnext-101-64x4d", 0),
    "imagenet11k-resnet-152": ("imagenet-11k/resnet-152/resnet-152", 0),
    "imagenet11k-place365ch-resnet-152": ("imagenet-11k-place365-ch/resnet-152", 0),
    "imagenet11k-place365ch-resnet-50": ("imagenet-11k-place365-ch/resnet-50", 0),
}


def download(
    url: str, fname: Any = None, dirname: Any = None, overwrite: bool = False, retries: int = 5
) -> str:
    """Fetch `url` into `dirname`, as `fname` or under its own name, and return the path."""
    if dirname:
        os.makedirs(dirname, exist_ok=True)
    return utils.download(url, os.path.join(dirname or "", fname or ""), overwrite, retries=retries)


def download_model(
    model_name: str, dst_dir: Any = "./", meta_info: Mapping[str, Mapping[str, str]] | None = None
) -> tuple[str | None, int]:
    """Fetch a checkpoint, and return its prefix and epoch; `(None, 0)` for an unknown name.

    `meta_info` gives each model's 'symbol' and 'params' addresses, in place of MXNet's list. No
    checksums were published for these files, unlike those of `gluon.model_zoo`.
    """
    if meta_info is None:
        meta_info = {
            name: {
                "symbol": f"{_STORE}models/{stem}-symbol.json",
                "params": f"{_STORE}models/{stem}-{epoch:04}.params",
            }
            for name, (stem, epoch) in _MODELS.items()
        }
    if model_name not in meta_info:
        return None, 0
    for part, ending in (("symbol", "symbol.json"), ("params", "0000.params")):
        download(meta_info[model_name][part], f"{model_name}-{ending}", dst_dir)
    return os.path.join(dst_dir, model_name), 0


def get_zip_data(data_dir: Any, url: str, data_origin_name: str) -> None:
    """Fetch a zip file into `data_dir` as `data_origin_name`, and unpack it there."""
    _unzip(download(url, data_origin_name, data_dir), data_dir)


def _unzip(path: str, folder: Any) -> None:
    """Files that are there are kept, so each must appear whole."""
    try:
        with zipfile.ZipFile(path) as archive:
            for member in archive.infolist():
                parts = member.filename.replace("\\", "/").replace(":", "_").split("/")
                target = Path(folder, *(part for part in parts if part != ".."))
                (target if member.is_dir() else target.parent).mkdir(parents=True, exist_ok=True)
                if not target.exists():
                    with archive.open(member) as source:
                        save_copy(source, target)
    except zipfile.BadZipFile as error:
        raise FormatError(f"Cannot unpack {path}: {error}. Remove it and try again.") from None


def get_bz2_data(data_dir: Any, data_name: str, url: str, data_origin_name: str) -> None:
    """Fetch a bz2 file as `data_origin_name`, and leave only its content, as `data_name`."""
    target = os.path.join(data_dir, data_name)
    if not os.path.exists(target):
        path = download(url, data_origin_name, data_dir)
        with bz2.open(path) as packed, replacing(target) as file:
            while piece := _unpacked(packed, path):
                file.write(piece)
        os.remove(path)


def _unpacked(packed: Any, path: str) -> bytes:
    try:
        return packed.read(1 << 20)
    except (OSError, EOFError) as error:
        raise FormatError(f"Cannot unpack {path}: {error}. Remove it and try again.") from None


def get_cifar10() -> None:
    """Put CIFAR-10 in `data/cifar`, as the image records `train.rec` and `test.rec`."""
    if not all(os.path.exists(f"{_FOLDER}/cifar/{part}.rec") for part in ("train", "test")):
        url, path = f"{_STORE}mxnet/data/cifar10.zip", f"{_FOLDER}/cifar10.zip"
        _unzip(utils.download(url, path, sha1_hash=_CIFAR10_SHA1), _FOLDER)


def _mnist(train: bool) -> tuple[np.ndarray, np.ndarray]:
    """From the working folder or its `data` if the files are there, or else from the cache."""
    stem = f"{'train' if train else 't10k'}-images-idx3-ubyte"
    places = (
        x for x in (".", _FOLDER) for end in ("", ".gz") if os.path.exists(f"{x}/{stem}{end}")
    )
    digits = MNIST(next(places, None), train)
    return digits._data.asnumpy()[..., 0], digits._label


def get_mnist() -> dict[str, np.ndarray]:
    """`train_data` and `test_data` as `(n, 1, 28, 28)` from 0 to 1, `train_label`, `test_label`."""
    found = {}
    for part in ("train", "test"):
        images, labels = _mnist(part == "train")
        found[f"{part}_data"] = images[:, None].astype(np.float32) / 255
        found[f"{part}_label"] = labels.astype(np.int8)
    return found


def _mnist_files(part: str) -> tuple[str, str]:
    return f"{_FOLDER}/{part}-images-idx3-ubyte", f"{_FOLDER}/{part}-labels-idx1-ubyte"


def get_mnist_ubyte() -> None:
    """Put MNIST's four idx files, uncompressed, in the folder `data`."""
    os.makedirs(_FOLDER, exist_ok=True)
    for part in ("train", "t10k"):
        if not all(map(os.path.exists, _mnist_files(part))):
            for path, values in zip(_mnist_files(part), _mnist(part == "train"), strict=True):
                with replacing(path) as file:
                    file.write(idx_header(values) + values.astype(np.uint8).tobytes())


def get_mnist_iterator(
    batch_size: int, input_shape: Any, num_parts: int = 1, part_index: int = 0
) -> tuple[Any, Any]:
    """Iterators over MNIST's training and test sets. Images are flat unless given three axes."""
    get_mnist_ubyte()
    options: dict[str, Any] = {
        "batch_size": batch_size,
        "num_parts": num_parts,
        "part_index": part_index,
    }
    training, test = (
        io.MNISTIter(image=images, label=labels, flat=len(input_shape) != 3, **options)
        for images, labels in map(_mnist_files, ("train", "t10k"))
    )
    return training, test
