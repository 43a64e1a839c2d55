"""Image data sets. A sample is a uint8 image, `(height, width, channels)`, and its class number."""

import hashlib
import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from .... import ndarray as nd
from ...._core.formats.files import MissingFileError, explaining, reading
from ...._core.formats.idx import idx_header, read_idx
from ...._core.ir.errors import ArgumentError, FormatError
from ...._warnings import warn
from ....context import cpu
from ..._download import DownloadError, _get_repo_file_url, cache_folder, fetch
from ..dataset import Dataset, rows

__all__ = ["MNIST", "FashionMNIST", "FashionMNISTSample", "ImageFolderDataset"]

Transform = Callable[[Any, Any], Any] | None


class MNIST(Dataset):
    """Handwritten digits, 28 by 28: 60,000 for training and 10,000 for testing.

    Args:
        root: the folder of the idx files, compressed or not. Those that are missing are downloaded
            to it. The default is in the user's cache, unless MXNet has left a copy.
        train: the training set, rather than the test set.
        transform: `transform(image, label)` makes each sample.
    """

    _folder: ClassVar[str] = "mnist"
    _publisher: ClassVar[str | None] = None
    _sha256: ClassVar[Mapping[str, str]] = {}  # of each file's content, once decompressed

    def __init__(self, root: Any = None, train: bool = True, transform: Transform = None) -> None:
        self._root = Path(root or cache_folder("datasets", self._folder)).expanduser()
        self._train, self._transform = train, transform
        part = "train" if train else "t10k"
        images = self._load(f"{part}-images-idx3-ubyte", 3)
        labels = self._load(f"{part}-labels-idx1-ubyte", 1)
        if len(images) != len(labels):
            raise FormatError(f"{self._root} has {len(images)} images but {len(labels)} labels.")
        self._data = nd.array(images[..., None], cpu(), np.uint8)
        self._label = labels.astype(np.int32)

    def __len__(self) -> int:
        return len(self._label)

    def __getitem__(self, idx: Any) -> Any:
        sample = self._data[idx], self._label[idx]
        return sample if self._transform is None else self._transform(*sample)

    def _batch(self, indices: Sequence[int]) -> Any:
        if self._transform is not None:
            return None
        parts = [rows(self._data, indices), rows(self._label, indices)]
        return None if any(part is None for part in parts) else parts

    def _load(self, name: str, ndim: int) -> np.ndarray:
        compressed = self._root / f"{name}.gz"
        path = next((each for each in (compressed, self._root / name) if each.is_file()), None)
        if path is None:
            self._download(compressed, lambda file: self._read(file, name, ndim))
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

    def _download(self, target: Path, check: Callable[[Path], Any]) -> None:
        urls = [_get_repo_file_url(f"gluon/dataset/{self._folder}", target.name)]
        if self._publisher and "MXNET_GLUON_REPO" not in os.environ:
            urls.insert(0, self._publisher + target.name)
        failures = []
        for url in urls:
            try:
                with explaining("write to", str(self._root)):
                    return fetch(url, target, check, retries=1)
            except DownloadError as error:
                failures.append(str(error))
        advice = (
            f"Put {target.name} in {self._root} yourself, pass the `root` where it is, or use "
            "FashionMNISTSample, which needs no network."
        )
        raise DownloadError("\n".join([*failures, advice]))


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


class ImageFolderDataset(Dataset):
    """The JPEG and PNG files in the folders of `root`, one folder for each class.

    Images are RGB, or grey if `flag` is 0. `transform(image, label)` makes each sample.

    Attributes:
        synsets: the folders' names, sorted. A label is a position in this list.
        items: the path and the label of each image.
    """

    def __init__(self, root: Any, flag: int = 1, transform: Transform = None) -> None:
        if flag not in (0, 1):
            raise ArgumentError(f"flag is 1 for colour or 0 for grey, not {flag!r}.")
        self._root, self._flag, self._transform = Path(root).expanduser(), flag, transform
        with explaining("list", str(self._root)):
            folders = sorted(each for each in self._root.iterdir() if each.is_dir())
            # Jupyter and macOS leave hidden folders and files, which are no part of the data.
            folders = [each for each in folders if not each.name.startswith(".")]
            files = [sorted(each.glob("[!.]*")) for each in folders]
        self.synsets = [each.name for each in folders]
        self.items = [
            (str(path), label)
            for label, paths in enumerate(files)
            for path in paths
            if path.suffix.lower() in (".jpg", ".jpeg", ".png")
        ]
        if not self.items:
            raise MissingFileError(f"{self._root} has no folders with .jpg or .png files in them.")
        if others := sum(map(len, files)) - len(self.items):
            warn(f"{others} files in the folders of {self._root} are not JPEG or PNG: skipped.")

    def __len__(self) -> int:
        return len(self.items)

    def __getitem__(self, idx: int) -> Any:
        path, label = self.items[idx]
        image = nd.array(_read_image(path, "RGB" if self._flag else "L"), cpu(), np.uint8)
        return (image, label) if self._transform is None else self._transform(image, label)


def _read_image(path: str, mode: str) -> np.ndarray:
    from PIL import Image, ImageOps

    with reading(path) as file:
        try:
            image = ImageOps.exif_transpose(Image.open(file))
            if image.mode.startswith("I"):  # Pillow would clip 16 bits to 8, rather than scale
                image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
            return np.atleast_3d(np.asarray(image.convert(mode)))
        except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
            raise FormatError(f"{path} is not an image that can be read: {error}") from None
