"""RecordIO: many records, usually labelled images, in one file that is quick to read through."""

import os
import threading
from collections.abc import Callable
from typing import IO, Any, NamedTuple, Self

import numpy as np

from ._core import ArgumentError, MXNetError
from ._core.formats import (
    append_whole,
    chunked,
    decode_image,
    encode_image,
    explaining,
    pack_record,
    path_of,
    read_index_of,
    read_record,
    read_record_at,
    swap_red_and_blue,
    unpack_record,
)

__all__ = [
    "IRHeader",
    "MXIndexedRecordIO",
    "MXRecordIO",
    "pack",
    "pack_img",
    "unpack",
    "unpack_img",
]


class UnknownKeyError(MXNetError, KeyError):
    """A key that a RecordIO file's index does not have."""

    __str__ = MXNetError.__str__


class MXRecordIO:
    """Reads (`flag="r"`) or writes (`"w"`) the records of the file `uri` in order.

    A reader may be pickled or forked, as a DataLoader's workers do: each process has a position
    of its own.
    """

    is_open = False

    def __init__(self, uri: Any, flag: str) -> None:
        if flag not in ("r", "w"):
            raise ArgumentError(f"flag must be 'r' or 'w', not {flag!r}.")
        self.uri, self.flag, self.writable = path_of(uri), flag, flag == "w"
        self.open()

    def open(self) -> None:
        """Start at the beginning. For writing, that empties the file."""
        self.close()
        self._connect()

    def _connect(self) -> None:
        with explaining("write" if self.writable else "read", self.uri):
            # What a writer's buffer held would be written after a failure, or again after a fork.
            buffering = 0 if self.writable else -1
            self._file = open(self.uri, f"{self.flag}b", buffering)  # noqa: SIM115
        self.pid, self.is_open, self._lock = os.getpid(), True, threading.RLock()

    def close(self) -> None:
        if self.is_open:
            self.is_open = False
            self._file.close()

    def reset(self) -> None:
        """As `open`."""
        self.open()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: Any) -> None:
        self.close()

    def __del__(self) -> None:
        self.close()

    def __getstate__(self) -> dict[str, Any]:
        if self.writable:
            raise ArgumentError(f"The writer of {self.uri} cannot be copied: that would empty it.")
        return {name: value for name, value in vars(self).items() if name not in ("_file", "_lock")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, is_open=False)
        if state["is_open"]:
            self._connect()

    def _stream(self, writing: bool) -> IO[bytes]:
        if not self.is_open:
            raise ArgumentError(f"{self.uri} is closed. Call open() first.")
        if writing != self.writable:
            raise ArgumentError(f"{self.uri} was opened with flag={self.flag!r}.")
        if self.pid != os.getpid():  # a fork shares the parent's position
            if writing:
                raise ArgumentError(f"Only the process that opened {self.uri} can write to it.")
            self._inherited = self._file  # closing it could move the parent's position
            self._connect()
        return self._file

    def write(self, buf: bytes) -> None:
        """Append a record. If that fails, the file is as it was."""
        self._append(buf)

    def _append(self, buf: bytes, *others: tuple[IO[bytes], bytes]) -> None:
        if not isinstance(buf, bytes | bytearray | memoryview):
            raise ArgumentError(f"A record is bytes, not {type(buf).__name__}.")
        file = self._stream(writing=True)
        with self._lock:
            append_whole((file, chunked(bytes(buf))), *others)

    def read(self) -> bytes | None:
        """The next record, or None after the last."""
        file = self._stream(writing=False)
        with self._lock, explaining("read", self.uri):
            return read_record(file, self.uri)


class MXIndexedRecordIO(MXRecordIO):
    """A RecordIO file with an index at `idx_path`, so that records can be read by key.

    Attributes:
        keys: in the order of the index.
        idx: the position of each key's record.
    """

    def __init__(
        self, idx_path: Any, uri: Any, flag: str, key_type: Callable[[Any], Any] = int
    ) -> None:
        self.idx_path, self.key_type = path_of(idx_path), key_type
        super().__init__(uri, flag)

    def open(self) -> None:
        self.close()
        entries = [] if self.writable else read_index_of(self.uri, self.idx_path, self.key_type)
        self.idx, self.keys = dict(entries), [key for key, _ in entries]
        self._offsets = [offset for _, offset in entries]
        if self.writable:
            with explaining("write", self.uri):
                open(self.uri, "ab").close()  # neither is emptied unless both can be written
            with explaining("write", self.idx_path):
                self._index = open(self.idx_path, "wb", buffering=0)  # noqa: SIM115
        self._connect()

    def close(self) -> None:
        if self.is_open and self.writable:
            self._index.close()
        super().close()

    def _offset(self, key: Any) -> int:
        if key not in self.idx:
            raise UnknownKeyError(f"{self.idx_path} has no record with the key {key!r}.")
        return self.idx[key]

    def seek(self, idx: Any) -> None:
        """Make `read` give the record with this key next."""
        self._stream(writing=False).seek(self._offset(idx))

    def tell(self) -> int:
        """The position of the next record."""
        return self._stream(self.writable).tell()

    def read_idx(self, idx: Any) -> bytes:
        """The record with this key. Several threads may ask at once."""
        self._stream(writing=False)
        return self._read_at(self._offset(idx))

    def _read_at(self, offset: int) -> bytes:
        file = self._stream(writing=False)
        with self._lock, explaining("read", self.uri):
            return read_record_at(file, self.uri, offset)

    def write_idx(self, idx: Any, buf: bytes) -> None:
        """Append a record under a new key. If that fails, both files are as they were."""
        key = self.key_type(idx)
        if str(key) != " ".join(str(key).split()) or str(key)[:1] in ("", "#", '"'):
            raise ArgumentError(f"The key {key!r} could not be read back from an index.")
        self._stream(writing=True)
        with self._lock:
            if key in self.idx:
                raise ArgumentError(f"{self.idx_path} has the key {key!r} already. Use another.")
            offset = self.tell()
            self._append(buf, (self._index, f"{key}\t{offset}\n".encode()))
            self.idx[key] = offset
            self.keys.append(key)


class IRHeader(NamedTuple):
    """What comes before a record's payload.

    `label` is a number or several. `flag` is set when packing: their count, or 0 for a number.
    """

    flag: int
    label: Any
    id: int
    id2: int


def pack(header: Any, s: bytes) -> bytes:
    """The record for a header and a payload."""
    if not isinstance(s, bytes | bytearray | memoryview):
        raise ArgumentError(f"A payload is bytes, not {type(s).__name__}.")
    return pack_record(*IRHeader(*header)[1:], bytes(s))


def unpack(s: bytes) -> tuple[IRHeader, bytes]:
    """The header and the payload of a record that `pack` made."""
    header, payload = unpack_record(s)
    return IRHeader(*header), payload


def pack_img(header: Any, img: Any, quality: int = 95, img_fmt: str = ".jpg") -> bytes:
    """The record for an image whose channels are in OpenCV's order, blue first.

    `quality` is 1 to 100 for JPEG, and the compression 0 to 9 for PNG.
    """
    return pack(header, encode_image(swap_red_and_blue(np.asarray(img)), img_fmt, quality))


def unpack_img(s: bytes, iscolor: int = -1) -> tuple[IRHeader, np.ndarray]:
    """The header and the pixels, blue first. A grey image has no axis of channels.

    `iscolor` is 1 for colour, 0 for grey, and -1 for whatever the image is.
    """
    header, payload = unpack(s)
    channels = None if iscolor < 0 else 3 if iscolor else 1
    pixels = decode_image(payload, f"The record with id {header.id}", channels)
    return header, np.array(pixels[..., 0] if pixels.shape[2] == 1 else swap_red_and_blue(pixels))
