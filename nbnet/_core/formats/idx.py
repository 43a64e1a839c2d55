"""The idx files of MNIST and its relatives: a header of big-endian sizes, and then bytes."""

import gzip
import math
import struct
import zlib
from typing import IO, Any, NoReturn

import numpy as np

from ..ir.errors import FormatError
from .files import path_of, reading

_UNSIGNED_BYTES = b"\0\0\x08"
_MAX_BYTES = 1 << 31
_CHUNK = 1 << 20


def read_idx(path: Any, ndim: int) -> np.ndarray:
    """The array of `ndim` axes in a file, which may be compressed with gzip."""

    def fail(problem: str) -> NoReturn:
        raise FormatError(f"{path_of(path)} is not a usable idx file: {problem}.") from None

    with reading(path) as raw:
        is_compressed = raw.read(2) == b"\x1f\x8b"
        raw.seek(0)
        file: Any = gzip.GzipFile(fileobj=raw) if is_compressed else raw
        try:
            header = file.read(4 + 4 * ndim)
            if header[:4] != _UNSIGNED_BYTES + bytes([ndim]) or len(header) < 4 + 4 * ndim:
                fail(f"it does not start as an array of bytes with {ndim} axes does")
            shape = struct.unpack(f">{ndim}I", header[4:])
            if math.prod(size or 1 for size in shape) > _MAX_BYTES:
                fail(f"it claims the shape {shape}, and the limit is {_MAX_BYTES:,} bytes")
            size = math.prod(shape)
            content = _read_up_to(file, size + 1)
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            fail(f"its compression is damaged or cut short ({error})")
    if len(content) != size:
        found = "more" if len(content) > size else f"only {len(content):,}"
        fail(f"the shape {shape} needs {size:,} bytes, but there are {found}")
    return np.frombuffer(content, np.uint8).reshape(shape)


def _read_up_to(file: IO[bytes], limit: int) -> bytearray:
    """In pieces, so that memory follows what is there rather than what the header claims."""
    content = bytearray()
    while len(content) < limit and (piece := file.read(min(_CHUNK, limit - len(content)))):
        content += piece
    return content


def idx_header(values: np.ndarray) -> bytes:
    return _UNSIGNED_BYTES + struct.pack(f">B{values.ndim}I", values.ndim, *values.shape)
