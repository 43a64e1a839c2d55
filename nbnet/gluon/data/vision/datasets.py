"""Image data sets. A sample is a uint8 image, `(height, width, channels)`, and its class number."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from .... import image, numpy, recordio
from .... import ndarray as nd
from ...._core import ArgumentError, FormatError
from ...._core.formats import (
    MissingFileError,
    explaining,
    files_under,
    idx_header,
    is_image,
    read_idx,
    reading,
)
from ....context import cpu
from ....image._functions import decoded
from ....ndarray.ndarray import _array_type
from ..._download import cache_folder, fetch_compressed, fetch_unpacked
from ..dataset import Dataset, RecordFileDataset, rows

__all__ = [
    "CIFAR10",
    "CIFAR100",
    "MNIST",
    "FashionMNIST",
    "FashionMNISTSample",
    "ImageFolderDataset",
    "ImageRecordDataset",
]

Transform = Callable[[Any, Any], Any] | None


class _Published(Dataset):
    """A well-known data set, which is held in memory."""

    _folder: ClassVar[str]
    _publisher: ClassVar[str | None] = None

    def __init__(self, root: Any, train: bool, transform: Transform) -> None:
        self._root = Path(root or cache_folder("datasets", self._folder)).expanduser()
        self._train, self._transform = train, transform
        images, labels = self._images_and_labels()
        self._data = _array_type()._wrap(nd.array(images, cpu(), np.uint8)._array)
        self._label = labels.astype(np.int32)

    def _images_and_labels(self) -> tuple[np.ndarray, np.ndarray]:
        raise NotImplementedError

    def __len__(self) -> int:
        return len(self._label)

    def __getitem__(self, idx: Any) -> Any:
        label = self._label[idx]
        if isinstance(self._data, numpy.ndarray):
            label = numpy.array(label, label.dtype, cpu())
        sample = self._data[idx], label
        return sample if self._transform is None else self._transform(*sample)

    def _batch(self, indices: Sequence[int]) -> Any:
        if self._transform is not None:
            return None
        parts = [rows(self._data, indices), rows(self._label, indices)]
        return None if any(part is None for part in parts) else parts


class MNIST(_Published):
    """Handwritten digits, 28 by 28: 60,000 for training and 10,000 for testing.

    Args:
        root: the folder of the idx files, compressed or not. Those that are missing are downloaded
            to it. The default is in the user's cache, unless MXNet has left a copy.
        train: the training set, rather than the test set.
        transform: `transform(image, label)` makes each sample.
    """

    _folder = "mnist"
    _publisher = "https://storage.googleapis.com/cvdf-datasets/mnist/"
    _sha256: ClassVar[Mapping[str, str]] = {}  # of each file's content, once decompressed

    def __init__(self, root: Any = None, train: bool = True, transform: Transform = None) -> None:
        super().__init__(root, train, transform)

    def _images_and_labels(self) -> tuple[np.ndarray, np.ndarray]:
        part = "train" if self._train else "t10k"
        images = self._load(f"{part}-images-idx3-ubyte", 3)
        labels = self._load(f"{part}-labels-idx1-ubyte", 1)
        if len(images) != len(labels):
            raise FormatError(f"{self._root} has {len(images)} images but {len(labels)} labels.")
        return images[..., None], labels

    def _load(self, name: str, ndim: int) -> np.ndarray:
        compressed = self._root / f"{name}.gz"
        path = next((each for each in (compressed, self._root / name) if each.is_file()), None)
        if path is None:
            fetch_compressed(self._folder, compressed, self._publisher, self._sha256.get(name))
            return self._read(compressed, name, ndim)
        try:
            return self._read(path, name, ndim)
        except FormatError as error:
            raise FormatError(f"{error} Remove it, and it will be downloaded.") from None

    def _read(self, path: Path, name: str, ndim: int) -> np.ndarray:
        values = read_idx(path, ndim)
        if name in self._sha256:
            digest = hashlib.sha256(idx_header(values))
            digest.update(values.data)
            if digest.hexdigest() != self._sha256[name]:
                kind = type(self).__name__
                raise FormatError(f"{path} does not hold {kind}'s data: its checksum differs.")
        return values


class FashionMNIST(MNIST):
    """Zalando's pictures of clothing in ten classes, in the sizes and the format of MNIST.

    The files are checked against a checksum of their content. See MNIST for the arguments.
    """

    classes: ClassVar = (
        *("T-shirt/top", "Trouser", "Pullover", "Dress", "Coat"),
        *("Sandal", "Shirt", "Sneaker", "Bag", "Ankle boot"),
    )
    _folder = "fashion-mnist"
    _publisher = "http://fashion-mnist.s3-website.eu-central-1.amazonaws.com/"
    _sha256: ClassVar = {
        "train-images-idx3-ubyte": "c59f468a2f672dc815687fe0f83887768d799fd8a3f3276145d20f83aa44d888",  # noqa: E501
        "train-labels-idx1-ubyte": "bad3541b69d912435c50bb6ba87bec294ff4f6a2e1246121d8633921760443d9",  # noqa: E501
        "t10k-images-idx3-ubyte": "5b4141f0afbad91edebe8549f8fcffe087ea10ca49f1dbef5c9a5cd8815ce37b",  # noqa: E501
        "t10k-labels-idx1-ubyte": "0402a96d92fd2663957122ceb108a494c5af83dab82d92729df917d7dec38c34",  # noqa: E501
    }


class FashionMNISTSample(FashionMNIST):
    """The part of Fashion-MNIST that comes with nbnet: 5,000 training and 1,000 test images.

    They are the first 500 and the first 100 of each class. The data is copyright 2017 Zalando SE,
    under the MIT licence, and was made by Han Xiao, Kashif Rasul and Roland Vollgraf.
    """

    def __init__(self, train: bool = True, transform: Transform = None) -> None:
        super().__init__(Path(__file__).with_name("sample"), train, transform)

    def _load(self, name: str, ndim: int) -> np.ndarray:
        return read_idx(self._root / f"{name}.gz", ndim)


class CIFAR10(_Published):
    """Colour photographs in ten classes, 32 by 32: 50,000 for training and 10,000 for testing.

    `root` is the folder of the binary version's `.bin` files. See MNIST for the arguments.
    """

    _folder = "cifar10"
    _publisher = "https://www.cs.toronto.edu/~kriz/"
    _archive: ClassVar[str] = "cifar-10-binary.tar.gz"
    _files: ClassVar = {
        True: [f"data_batch_{number}.bin" for number in range(1, 6)],
        False: ["test_batch.bin"],
    }
    _classes: ClassVar[tuple[int, ...]] = (10,)  # for each byte before a picture
    _label_byte = 0

    def __init__(self, root: Any = None, train: bool = True, transform: Transform = None) -> None:
        super().__init__(root, train, transform)

    def _images_and_labels(self) -> tuple[np.ndarray, np.ndarray]:
        paths = [self._root / name for name in self._files[bool(self._train)]]
        if not all(path.is_file() for path in paths):
            names = self._files[True] + self._files[False]
            fetch_unpacked(self._folder, self._root / self._archive, names, self._publisher)
        records = np.concatenate([self._records(path) for path in paths])
        pictures = records[:, len(self._classes) :].reshape(-1, 3, 32, 32)
        return pictures.transpose(0, 2, 3, 1), records[:, self._label_byte]

    def _records(self, path: Path) -> np.ndarray:
        with reading(path) as file:
            content = np.frombuffer(file.read(), np.uint8)
        size = len(self._classes) + 3 * 32 * 32
        if content.size and content.size % size == 0:
            records = content.reshape(-1, size)
            if (records[:, : len(self._classes)] < self._classes).all():
                return records
        raise FormatError(
            f"{path} is cut short, or is not {type(self).__name__}'s: it must hold records of "
            f"{size} bytes that begin with a class. Remove it, and it will be downloaded."
        )


class CIFAR100(CIFAR10):
    """As CIFAR10, with 20 classes, or with `fine_label` the 100 that they divide into."""

    _folder = "cifar100"
    _archive = "cifar-100-binary.tar.gz"
    _files: ClassVar = {True: ["train.bin"], False: ["test.bin"]}
    _classes = (20, 100)

    def __init__(
        self,
        root: Any = None,
        fine_label: bool = False,
        train: bool = True,
        transform: Transform = None,
    ) -> None:
        self._label_byte = int(bool(fine_label))
        super().__init__(root, train, transform)


class ImageFolderDataset(Dataset):
    """The images in the folders of `root`, at any depth, with one folder for each class.

    Images are RGB, or grey if `flag` is 0. `transform(image, label)` makes each sample.

    Attributes:
        synsets: the folders' names, sorted. A label is a position in this list.
        items: the path and the label of each image.
    """

    def __init__(self, root: Any, flag: int = 1, transform: Transform = None) -> None:
        self._root, self._flag = Path(root).expanduser(), _checked_flag(flag)
        self._transform = transform
        with explaining("list", str(self._root)):
            entries = sorted(each for each in self._root.iterdir() if each.name[0] != ".")
        folders = [each for each in entries if each.is_dir()]
        self.synsets = [each.name for each in folders]
        self.items = [
            (path, label)
            for label, folder in enumerate(folders)
            for path in files_under(folder)
            if is_image(path)
        ]
        if not self.items:
            raise MissingFileError(f"{self._root} has no folders with images in them.")
        for path in entries:
            if path.is_file() and is_image(str(path)):
                raise FormatError(f"{path} has no class. Move it into a class's folder, or away.")

    def __len__(self) -> int:
        return len(self.items)

    def __getitem__(self, idx: int) -> Any:
        path, label = self.items[idx]
        sample = image.imread(path, self._flag), label
        return sample if self._transform is None else self._transform(*sample)


class ImageRecordDataset(RecordFileDataset):
    """The labelled images in a `.rec` file, which has an `.idx` file beside it.

    Images are RGB, or grey if `flag` is 0. `transform(image, label)` makes each sample.
    """

    def __init__(self, filename: Any, flag: int = 1, transform: Transform = None) -> None:
        super().__init__(filename)
        self._flag, self._transform = _checked_flag(flag), transform

    def __getitem__(self, idx: int) -> Any:
        header, content = recordio.unpack(super().__getitem__(idx))
        sample = decoded(content, f"Record {idx} of {self.filename}", self._flag), header.label
        return sample if self._transform is None else self._transform(*sample)


def _checked_flag(flag: int) -> int:
    if flag not in (0, 1):
        raise ArgumentError(f"flag is 1 for colour or 0 for grey, not {flag!r}.")
    return flag
