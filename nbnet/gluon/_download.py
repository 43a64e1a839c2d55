"""Fetching files. A file appears under its name only once it is whole and checked."""

import gzip
import hashlib
import os
import shutil
import tempfile
import urllib.parse
import zlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import IO, Any

from .._core import ArgumentError, FormatError, MXNetError
from .._core.formats import FileError, explaining, reading, replacing, together
from ._checksums import CHECKSUMS

_DEFAULT_REPOSITORY = "https://apache-mxnet.s3-accelerate.dualstack.amazonaws.com/"
_PATIENCE = 30  # seconds without a byte

Keep = Callable[[IO[bytes]], Any]  # saves a download, or raises FormatError if it is the wrong one


class DownloadError(MXNetError, OSError):
    """A file that could not be fetched, or that was not the one expected."""


def check_sha1(filename: Any, sha1_hash: str) -> bool:
    """Whether the file's SHA-1, in hexadecimal, is `sha1_hash`."""
    with reading(filename) as file:
        return _matches(file, sha1_hash)


def _matches(file: Any, checksum: str) -> bool:
    file.seek(0)
    digest = hashlib.file_digest(file, "sha256" if len(checksum) == 64 else "sha1")
    file.seek(0)
    return digest.hexdigest() == checksum.lower()


def save_copy(source: IO[bytes], target: Any) -> None:
    with replacing(target) as file:
        shutil.copyfileobj(source, file)


def download(
    url: str,
    path: Any = None,
    overwrite: bool = False,
    sha1_hash: str | None = None,
    retries: int = 5,
    verify_ssl: bool = True,
) -> str:
    """Fetch `url` to `path`, a file or an existing folder, and return the file's name.

    A file that is there already is kept, unless `overwrite` is set or it fails `sha1_hash`.
    """
    target = os.path.expanduser(path or "")
    if not target or os.path.isdir(target):
        name = urllib.parse.urlsplit(url).path.rpartition("/")[2]
        if name in ("", ".", ".."):
            raise ArgumentError(f"{url} does not end in a file name. Give one as `path`.")
        target = os.path.join(target, name)

    def keep(file: IO[bytes]) -> None:
        if sha1_hash and not _matches(file, sha1_hash):
            raise FormatError(f"its SHA-1 is not {sha1_hash}")
        save_copy(file, target)

    is_there = os.path.exists(target) and (not sha1_hash or check_sha1(target, sha1_hash))
    if overwrite or not is_there:
        fetch(url, Path(target).parent, keep, retries, verify_ssl)
    return target


def fetch(url: str, folder: Path, keep: Keep, retries: int = 2, verify_ssl: bool = True) -> None:
    """Download with a progress bar, to a file in `folder` that has no name to leave behind."""
    import pooch

    if retries < 0:
        raise ArgumentError(f"retries cannot be negative, but it is {retries}.")
    downloader = pooch.HTTPDownloader(progressbar=True, timeout=_PATIENCE, verify=verify_ssl)
    with explaining("write to", str(folder)):
        folder.mkdir(parents=True, exist_ok=True)
        file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
    with file:
        for left in reversed(range(retries + 1)):
            try:
                file.truncate(file.seek(0))
                downloader(url, file, None)
                file.seek(0)
                keep(file)
                return
            except (OSError, FormatError) as error:
                status = getattr(getattr(error, "response", None), "status_code", 500)
                # Asking again will not change a refusal, or make room on the disk.
                if left == 0 or status < 500 or isinstance(error, FileError):
                    raise DownloadError(f"Could not download {url}: {error}") from None


def _fetch_data(folder: str, target: Path, keep: Keep, publisher: str | None) -> None:
    """Download a data set's file from its publisher, or else from `folder` of Gluon's store."""
    urls = [_get_repo_file_url(f"gluon/dataset/{folder}", target.name)]
    if publisher and "MXNET_GLUON_REPO" not in os.environ:
        urls.insert(0, publisher + target.name)
    failures = []
    for url in urls:
        try:
            return fetch(url, target.parent, keep, retries=1)
        except DownloadError as error:
            failures.append(str(error))
    advice = (
        f"Put {target.name} in {target.parent} yourself, or pass the `root` where it is. "
        "FashionMNISTSample is a data set that needs no network."
    )
    raise DownloadError("\n".join([*failures, advice]))


def _check(file: Any, checksums: Sequence[str]) -> None:
    try:
        is_right = any(_matches(file, each) for each in checksums)
    except (gzip.BadGzipFile, zlib.error, EOFError):
        is_right = False
    if not is_right:
        raise FormatError("its checksum is not that of the published file")


def fetch_compressed(
    folder: str, target: Path, publisher: str | None, content_checksum: str | None
) -> None:
    """Download a gzip file. It is checked by its content, if there is a checksum of that."""

    def keep(file: IO[bytes]) -> None:
        if content_checksum:
            _check(gzip.GzipFile(fileobj=file, mode="rb"), [content_checksum])
        else:
            _check(file, CHECKSUMS[f"{folder}/{target.name}"])
        file.seek(0)
        save_copy(file, target)

    _fetch_data(folder, target, keep, publisher)


def fetch_unpacked(
    folder: str, archive: Path, names: Sequence[str], publisher: str | None = None
) -> None:
    """Put the files `names` beside `archive`, from inside it. It is downloaded if it is missing."""

    def keep(file: IO[bytes]) -> None:
        _check(file, CHECKSUMS[f"{folder}/{archive.name}"])
        _unpack(file, archive, names)

    if archive.is_file():
        with reading(archive) as file:
            _unpack(file, archive, names)
    else:
        _fetch_data(folder, archive, keep, publisher)


def _unpack(file: IO[bytes], archive: Path, names: Sequence[str]) -> None:
    """Members are found by their last name, so that no path in the archive is ever written to."""
    import tarfile
    import zipfile

    is_zip = archive.suffix == ".zip"
    try:
        with zipfile.ZipFile(file) if is_zip else tarfile.open(fileobj=file) as packed, together():
            if isinstance(packed, zipfile.ZipFile):
                paths, read = packed.namelist(), packed.open
            else:
                paths, read = [x.name for x in packed if x.isfile()], packed.extractfile  # type: ignore[assignment]
            members = {path.rpartition("/")[2]: path for path in paths}
            if absent := [name for name in names if name not in members]:
                raise FormatError(f"{archive.name} does not hold {absent[0]}.")
            for name in names:
                with read(members[name]) as source:
                    save_copy(source, archive.with_name(name))
    except (tarfile.TarError, zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise FormatError(f"{archive.name} is damaged: {error}") from None


def cache_folder(*parts: str) -> Path:
    """Where downloads go: where MXNet would look if it has left any, or else the user's cache."""
    import platformdirs

    home = os.environ.get("MXNET_HOME")
    inherited = Path(home or "~/.mxnet", *parts).expanduser()
    if home or inherited.is_dir():
        return inherited
    return platformdirs.user_cache_path("nbnet").joinpath(*parts)


def _get_repo_url() -> str:
    """Where Gluon's data sets are served from. `MXNET_GLUON_REPO` names a mirror."""
    return os.environ.get("MXNET_GLUON_REPO", _DEFAULT_REPOSITORY).rstrip("/") + "/"


def _get_repo_file_url(namespace: str, filename: str) -> str:
    return f"{_get_repo_url()}{namespace}/{filename}"
