"""Files of arrays, as `nd.save` writes them. docs/files.md has the layout."""

import io
import math
import struct
from collections.abc import Sequence
from typing import IO, Any, NoReturn

import numpy as np

from ..ir.errors import FormatError, UnsupportedError
from ..ir.spec import CPU, FLOAT32, TYPE_CODES, TYPES_BY_CODE, Shape, Spec
from ..runtime.array import Array
from ..runtime.engine import engine

_FILE_MAGIC = 0x112
_V1, _V2, _V3 = 0xF993FAC8, 0xF993FAC9, 0xF993FACA
_DENSE, _SPARSE = 0, {1: "row_sparse", 2: "csr"}
_CPU_CODE = 1
_BFLOAT16 = 12
MAX_RANK = 32
_MAX_ELEMENTS = 1 << 56  # not counting axes of size 0


def write(file: IO[bytes], arrays: Sequence[Array], names: Sequence[str], np_shape: bool) -> None:
    """Write `arrays` once their values are ready. `names` is empty for a list."""
    file.write(struct.pack("<QQQ", _FILE_MAGIC, 0, len(arrays)))
    for array in arrays:
        shape, dtype = array.spec
        version = _V3 if np_shape or not shape else _V2  # only version 3 has 0-d arrays
        header = (version, _DENSE, len(shape), *shape, _CPU_CODE, 0, TYPE_CODES[dtype])
        file.write(struct.pack(f"<Iii{len(shape)}qiii", *header))
        engine.wait_to_read(array.storage)
        file.write(_bytes_of(array.view()))
    file.write(struct.pack("<Q", len(names)))
    for name in map(str.encode, names):
        file.write(struct.pack("<Q", len(name)) + name)


def read(file: IO[bytes], source: str) -> tuple[list[Array], list[str]]:
    """The arrays, on the CPU, and their names if they have any. `source` is for messages."""
    return _Reader(file if file.seekable() else io.BytesIO(file.read()), source).contents()


def _bytes_of(values: np.ndarray) -> Any:
    return values.reshape(-1).view(np.uint8)


class _Reader:
    """Checks each length against what is left of the file before anything is allocated."""

    def __init__(self, file: Any, source: str) -> None:
        self.file, self.source = file, source
        self.size = file.seek(0, io.SEEK_END)
        self.part = "the header"
        file.seek(0)

    def contents(self) -> tuple[list[Array], list[str]]:
        start = self.file.read(8)
        if start != struct.pack("<Q", _FILE_MAGIC):
            raise FormatError(f"{self.source} is not a file of arrays: {_guess(start)}.")
        _, count = self.numbers("QQ")
        self.expect(4 * count)  # the shortest array is one number
        arrays = []
        for index in range(count):
            self.part = f"array {index + 1} of {count}"
            arrays.append(self.array())
        self.part = "the list of names"
        [name_count] = self.numbers("Q")
        if name_count not in (0, count):
            self.fail(f"has {name_count} names for {count} arrays")
        return arrays, [self.name() for _ in range(name_count)]

    def array(self) -> Array:
        [version] = self.numbers("I")
        if version in (_V2, _V3):
            self.require_dense()
        if version in (_V1, _V2, _V3):
            shape = self.shape(*self.numbers("i"), "q")
        else:
            shape = self.shape(version, "I")  # the oldest files start with the rank
        if shape is None or (not shape and version != _V3):
            return Array.copy_of(np.empty(0), FLOAT32, CPU)  # saved before it was given values
        _, _, code = self.numbers("iii")
        if code == _BFLOAT16:  # the upper half of a float32
            halves = np.frombuffer(self.take(2 * math.prod(shape)), "<u2").reshape(shape)
            return Array.copy_of((halves.astype(np.uint32) << 16).view(FLOAT32), FLOAT32, CPU)
        if code not in TYPES_BY_CODE:
            self.fail(f"has the unknown type code {code}")
        spec = Spec(shape, TYPES_BY_CODE[code])
        self.expect(spec.nbytes)
        array = Array.empty(spec, CPU)
        raw = _bytes_of(array.view())
        if self.file.readinto(raw) != spec.nbytes:
            self.fail("was cut short while it was being read")
        if spec.dtype == bool:
            np.minimum(raw, 1, out=raw)
        return array

    def require_dense(self) -> None:
        [storage] = self.numbers("i")
        if storage in _SPARSE:
            raise UnsupportedError(
                f"{self.source}: {self.part} is {_SPARSE[storage]}, and only dense arrays load."
            )
        if storage != _DENSE:
            self.fail(f"has the unknown storage type {storage}")

    def shape(self, rank: int, size_format: str) -> Shape | None:
        """None if the rank or a size is marked unknown."""
        if not -1 <= rank <= MAX_RANK:
            self.fail(f"claims {rank} axes, and the most there can be is {MAX_RANK}")
        sizes = self.numbers(size_format * rank)
        if rank == -1 or -1 in sizes:
            return None
        if min(sizes, default=0) < 0 or math.prod(filter(None, sizes)) > _MAX_ELEMENTS:
            self.fail(f"has the impossible shape {sizes}")
        return sizes

    def name(self) -> str:
        try:
            return self.take(*self.numbers("Q")).decode()
        except UnicodeDecodeError:
            self.fail("has a name that is not UTF-8 text")

    def numbers(self, layout: str) -> tuple[int, ...]:
        return struct.unpack(f"<{layout}", self.take(struct.calcsize(f"<{layout}")))

    def take(self, count: int) -> bytes:
        self.expect(count)
        return self.file.read(count)

    def expect(self, count: int) -> None:
        left = self.size - self.file.tell()
        if count > left:
            self.fail(f"needs {count:,} more bytes, but only {left:,} are left")

    def fail(self, problem: str) -> NoReturn:
        raise FormatError(f"{self.source} is damaged or cut short: {self.part} {problem}.")


def _guess(start: bytes) -> str:
    """What a file that starts so is likely to be."""
    likely = {
        b"{": "it looks like JSON, which sym.load reads",
        b"<": "it looks like a web page, as a failed download leaves",
        b"PK": "it looks like a zip archive (such as .npz), which has to be unpacked",
        b"\x1f\x8b": "it looks compressed with gzip",
        b"\x93NUMPY": "it is a .npy file, which numpy.load reads",
        b"\x80": "it looks like a pickle",
        b"version ": "it looks like a Git LFS pointer, not the file that it stands for",
    }
    other = "it does not start as one" if start else "it is empty"
    return next((text for prefix, text in likely.items() if start.startswith(prefix)), other)
