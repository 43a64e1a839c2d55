"""Opening files so that errors name them, and so that a failed save leaves the old file whole."""

import contextlib
import importlib
import os
import secrets
import stat
from collections.abc import Iterator
from typing import IO, Any

from ..ir.errors import ArgumentError, MXNetError


class FileError(MXNetError, OSError):
    """A file that the system would not open, read or write."""


class MissingFileError(FileError, FileNotFoundError):
    """A file or folder that is not there."""


class MissingPackageError(MXNetError, ImportError):
    """A file format that needs a package which is not installed."""


def interop_package(name: str) -> Any:
    """A module of the `interop` extra."""
    try:
        return importlib.import_module(name)
    except ImportError as error:
        advice = "Install it with: pip install 'nbnet[interop]'"
        raise MissingPackageError(f"This file format needs {name}. {advice}") from error


def path_of(name: Any) -> str:
    if not isinstance(name, str | os.PathLike):
        raise ArgumentError(f"A file name must be a string or a path, not {name!r:.60}.")
    return os.fsdecode(name)


@contextlib.contextmanager
def explaining(verb: str, path: str) -> Iterator[None]:
    """Turn the system's errors into ones that say what was being done to which file."""
    try:
        yield
    except FileError:
        raise
    except OSError as error:
        kind = MissingFileError if isinstance(error, FileNotFoundError) else FileError
        raise kind(f"Cannot {verb} {path}: {error.strerror or error}.") from error


@contextlib.contextmanager
def reading(name: Any) -> Iterator[IO[bytes]]:
    path = path_of(name)
    with explaining("read", path), open(path, "rb") as file:
        yield file


@contextlib.contextmanager
def replacing(name: Any) -> Iterator[IO[bytes]]:
    """A file to write, which takes the place of `name` only once it is complete."""
    path = path_of(name)
    with explaining("write", path):
        if os.path.exists(path) and not os.path.isfile(path):  # a pipe cannot be replaced
            with open(path, "wb") as file:
                yield file
            return
        target = os.path.realpath(path)  # a link keeps pointing at the new contents
        draft = os.path.join(os.path.dirname(target), f".nbnet-{secrets.token_hex(6)}.part")
        try:
            with open(draft, "xb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            with contextlib.suppress(FileNotFoundError):
                os.chmod(draft, stat.S_IMODE(os.stat(target).st_mode))
            os.replace(draft, target)
        finally:
            with contextlib.suppress(FileNotFoundError):
                os.unlink(draft)
