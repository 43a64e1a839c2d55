"""Opening files so that errors name them, and so that a failed save leaves the old files whole."""

import contextlib
import importlib
import os
from collections.abc import Iterator
from typing import IO, Any

from ..ir.errors import ArgumentError, MXNetError
from ..runtime.scopes import thread
from . import drafts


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
    drafts.recover(path)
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
        with together() as staged:
            staged.append(draft := drafts.Draft(path))
            yield draft.file
            draft.finish()


@contextlib.contextmanager
def together() -> Iterator[list[drafts.Draft]]:
    """Make all that this thread saves within the block one save, which is whole or not at all.

    The files appear when the outermost such block ends, and until then the old ones are there.
    """
    scopes = thread.scopes
    outer, staged = scopes.drafts, list[drafts.Draft]()
    try:
        scopes.drafts = staged
        yield staged
        if outer is not None:
            outer += staged
            staged = []
        elif staged:
            scopes.drafts = None
            with explaining("write", " and ".join(draft.path for draft in staged)):
                drafts.put_in_place(staged)
    finally:
        scopes.drafts = outer
        for draft in staged:
            draft.close()


def append_whole(*parts: tuple[IO[bytes], bytes]) -> None:
    """Add bytes to each of some unbuffered files, or after an error to none."""
    ends = [(file, file.tell()) for file, _ in parts if file.seekable()]
    try:
        for file, content in parts:
            left = memoryview(content)
            with explaining("write", file.name):
                while left:
                    left = left[file.write(left) :]
    except BaseException:
        for file, end in ends:
            with contextlib.suppress(OSError):
                file.truncate(file.seek(end))
        raise


def files_under(folder: Any) -> list[str]:
    """All at any depth, in order. Jupyter and macOS leave hidden ones, which are no data."""

    def walk(path: str, above: tuple[str, ...]) -> Iterator[str]:
        if (real := os.path.realpath(path)) in above:  # a link that leads in a circle
            return
        with explaining("list", path):
            names = sorted(name for name in os.listdir(path) if not name.startswith("."))
        for each in (os.path.join(path, name) for name in names):
            yield from walk(each, (*above, real)) if os.path.isdir(each) else [each]

    return list(walk(path_of(folder), ()))
