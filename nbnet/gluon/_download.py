"""Fetching files. A file appears under its name only once it is whole and checked."""

import hashlib
import os
import shutil
import tempfile
import urllib.parse
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from .._core.formats.files import explaining, reading, replacing
from .._core.ir.errors import ArgumentError, FormatError, MXNetError

_DEFAULT_REPOSITORY = "https://apache-mxnet.s3-accelerate.dualstack.amazonaws.com/"
_PATIENCE = 30  # seconds without a byte


class DownloadError(MXNetError, OSError):
    """A file that could not be fetched, or that was not the one expected."""


def check_sha1(filename: Any, sha1_hash: str) -> bool:
    """Whether the file's SHA-1, in hexadecimal, is `sha1_hash`."""
    with reading(filename) as file:
        digest = hashlib.file_digest(file, "sha1")  # type: ignore[call-overload]
    return digest.hexdigest() == sha1_hash.lower()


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

    def check(file: Path) -> None:
        if sha1_hash and not check_sha1(file, sha1_hash):
            raise FormatError(f"its SHA-1 is not {sha1_hash}")

    is_there = os.path.exists(target) and (not sha1_hash or check_sha1(target, sha1_hash))
    if overwrite or not is_there:
        fetch(url, Path(target), check, retries, verify_ssl)
    return target


def fetch(
    url: str, target: Path, check: Callable[[Path], Any], retries: int = 2, verify_ssl: bool = True
) -> None:
    """Download with a progress bar. `check` raises FormatError if the file is the wrong one."""
    import pooch

    if retries < 0:
        raise ArgumentError(f"retries cannot be negative, but it is {retries}.")
    downloader = pooch.HTTPDownloader(progressbar=True, timeout=_PATIENCE, verify=verify_ssl)
    with scratch_in(target.parent) as folder:
        partial = Path(folder, target.name)
        for left in reversed(range(retries + 1)):
            try:
                downloader(url, str(partial), None)
                check(partial)
                break
            except (OSError, FormatError) as error:
                status = getattr(getattr(error, "response", None), "status_code", 500)
                if left == 0 or status < 500:  # asking again will not change a refusal
                    raise DownloadError(f"Could not download {url}: {error}") from None
        os.replace(partial, target)


def scratch_in(folder: Path) -> tempfile.TemporaryDirectory[str]:
    with explaining("write to", str(folder)):
        folder.mkdir(parents=True, exist_ok=True)
        return tempfile.TemporaryDirectory(dir=folder, prefix=".download-")


def fetch_data(
    folder: str, target: Path, check: Callable[[Path], Any], publisher: str | None = None
) -> None:
    """Download a data set's file from its publisher, or else from `folder` of Gluon's store."""
    urls = [_get_repo_file_url(f"gluon/dataset/{folder}", target.name)]
    if publisher and "MXNET_GLUON_REPO" not in os.environ:
        urls.insert(0, publisher + target.name)
    failures = []
    for url in urls:
        try:
            return fetch(url, target, check, retries=1)
        except DownloadError as error:
            failures.append(str(error))
    advice = (
        f"Put {target.name} in {target.parent} yourself, or pass the `root` where it is. "
        "FashionMNISTSample is a data set that needs no network."
    )
    raise DownloadError("\n".join([*failures, advice]))


def fetch_unpacked(
    folder: str, archive: Path, names: Sequence[str], publisher: str | None = None
) -> None:
    """Put the files `names` beside `archive`, from inside it. It is downloaded if it is missing."""

    def unpack(source: Path) -> None:
        _unpack(source, names, archive.parent)

    if archive.is_file():
        unpack(archive)
    else:
        fetch_data(folder, archive, unpack, publisher)


def _unpack(archive: Path, names: Sequence[str], folder: Path) -> None:
    """Members are found by their last name, so that no path in the archive is ever written to."""
    import tarfile
    import zipfile
    import zlib

    is_zip = archive.suffix == ".zip"
    try:
        with zipfile.ZipFile(archive) if is_zip else tarfile.open(archive) as packed:
            if isinstance(packed, zipfile.ZipFile):
                paths, read = packed.namelist(), packed.open
            else:
                paths, read = [x.name for x in packed if x.isfile()], packed.extractfile  # type: ignore[assignment]
            members = {path.rpartition("/")[2]: path for path in paths}
            if absent := [name for name in names if name not in members]:
                raise FormatError(f"{archive.name} does not hold {absent[0]}.")
            for name in names:
                with read(members[name]) as source, replacing(folder / name) as target:
                    shutil.copyfileobj(source, target)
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
