"""RecordIO files: a run of records of any bytes. docs/files.md has the layout."""

import math
import os
import struct
from typing import IO, Any, NoReturn

import numpy as np

from ..ir.errors import ArgumentError, FormatError

_MAGIC = struct.pack("<I", 0xCED7230A)
_WHOLE, _FIRST, _MIDDLE, _LAST = range(4)
_LENGTH_BITS = 29
_HEADER = struct.Struct("<IfQQ")


def chunked(record: bytes) -> bytes:
    """What stands for a record in a file."""
    if len(record) >> _LENGTH_BITS:
        raise ArgumentError(f"A record must be under 512 MiB, and this has {len(record):,} bytes.")
    # The magic number marks the start of a chunk, so a record is cut wherever it holds one.
    words = np.frombuffer(record, "<u4", len(record) // 4)
    cuts = (4 * np.flatnonzero(words == int.from_bytes(_MAGIC, "little"))).tolist()
    kinds = [_FIRST, *[_MIDDLE] * (len(cuts) - 1), _LAST] if cuts else [_WHOLE]
    starts, ends = [0, *(cut + 4 for cut in cuts)], [*cuts, len(record)]
    pieces = []
    for kind, start, end in zip(kinds, starts, ends, strict=True):
        pieces += [_MAGIC, struct.pack("<I", kind << _LENGTH_BITS | end - start)]
        pieces += [record[start:end], bytes(-(end - start) % 4)]
    return b"".join(pieces)


def read_record(file: IO[bytes], source: str, skip: bool = False) -> bytes | None:
    """The record at the file's position, or None at its end. `skip` passes over the contents."""
    start, size = file.tell(), os.fstat(file.fileno()).st_size

    def fail(problem: str) -> NoReturn:
        file.seek(start)
        raise FormatError(f"{source} is damaged or cut short: at byte {start:,}, {problem}.")

    pieces: list[bytes] = []
    while (header := file.read(8)) or pieces:
        if header[:4] != _MAGIC[: len(header)]:
            fail("there is no record" if start else "it does not start as a RecordIO file")
        if len(header) < 8:
            fail("a record breaks off")
        kind, length = divmod(int.from_bytes(header[4:], "little"), 1 << _LENGTH_BITS)
        if kind not in ((_MIDDLE, _LAST) if pieces else (_WHOLE, _FIRST)):
            fail("the parts of a record are out of order")
        if length > (left := size - file.tell()):
            fail(f"a record needs {length:,} more bytes, but only {left:,} are left")
        pieces.append(b"" if skip else file.read(length))
        file.seek(length * skip + -length % 4, os.SEEK_CUR)
        if kind in (_WHOLE, _LAST):
            return _MAGIC.join(pieces)
    return None


def read_record_at(file: IO[bytes], source: str, offset: int) -> bytes:
    """The record that an index says is at `offset`."""
    file.seek(offset)
    if (record := read_record(file, source)) is None:
        raise FormatError(f"{source} ends before byte {offset:,}, where its index has a record.")
    return record


def record_offsets(file: IO[bytes], source: str) -> list[int]:
    offsets = [file.seek(0)]
    while read_record(file, source, skip=True) is not None:
        offsets.append(file.tell())
    return offsets[:-1]


def as_labels(label: Any) -> np.ndarray:
    """As float32, which must hold each integer exactly."""
    with np.errstate(over="ignore"):
        labels = np.asarray(label, "<f4")
    if (np.abs(labels) >= 2**24).any():
        given = np.asarray(label, object if isinstance(label, list | tuple) else None)
        for old, new in zip(given.ravel().tolist(), labels.ravel().tolist(), strict=True):
            is_rounded = isinstance(old, int | np.integer) and int(old) != new
            if is_rounded or (math.isinf(new) and old != new):
                raise ArgumentError(
                    f"A label is stored as float32, which would turn {old} into {new:.0f}. "
                    "Number the classes from 0, or put a large number in the header's id2."
                )
    return labels


def pack(label: Any, first_id: int, second_id: int, payload: bytes) -> bytes:
    """A record with a label, which is a number or any count of them."""
    labels = as_labels(label)
    try:
        if labels.ndim == 0:
            return _HEADER.pack(0, labels.item(), first_id, second_id) + payload
        return _HEADER.pack(labels.size, 0, first_id, second_id) + labels.tobytes() + payload
    except struct.error:
        ids = f"{first_id!r} and {second_id!r}"
        raise ArgumentError(f"A record's ids are integers from 0 to 2**64, not {ids}.") from None


def unpack(record: bytes, source: str = "The record") -> tuple[tuple[int, Any, int, int], bytes]:
    """The header, as (count of labels or 0, label, id, second id), and the payload."""
    if len(record) < _HEADER.size:
        raise FormatError(f"{source} has {len(record)} bytes, too few for a header with a label.")
    count, label, *ids = _HEADER.unpack_from(record)
    end = _HEADER.size + 4 * count
    if end > len(record):
        raise FormatError(f"{source} claims {count:,} labels, but has only {len(record):,} bytes.")
    if count:
        label = np.frombuffer(record, "<f4", count, _HEADER.size).copy()
    return (count, label, ids[0], ids[1]), bytes(record[end:])


def objects_in(label: np.ndarray, source: str) -> np.ndarray:
    """The rows of a label for detection, which starts with its header's length and a row's."""
    if len(label) >= 2 and np.isfinite(label[:2]).all():
        header, fields = int(label[0]), int(label[1])
        if (
            2 <= header <= len(label)
            and 5 <= fields < 2**16
            and (len(label) - header) % fields == 0
        ):
            return label[header:].reshape(-1, fields)
    raise FormatError(
        f"{source} has a label of {len(label)} numbers that starts {label[:2].tolist()}. One for "
        "detection has its header's length, the count of fields (5 or more), and whole objects."
    )
