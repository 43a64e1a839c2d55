"""Files of arrays, as `nd.save` writes them. docs/files.md has the layout."""

import io
import math
import struct
from collections.abc import Sequence
from typing import IO, Any, NoReturn

import numpy as np

from ..ir.dtype import BFLOAT16, FLOAT32, TYPES_BY_CODE, as_dtype
from ..ir.errors import FormatError
from ..ir.spec import CPU, Shape, Spec
from ..runtime.array import Array
from ..runtime.engine import engine
from ..runtime.sparse.array import SparseArray
from ..runtime.sparse.pattern import CSR, DENSE, INDEX, STORAGE_CODES, Pattern

_FILE_MAGIC = 0x112
_V1, _V2, _V3 = 0xF993FAC8, 0xF993FAC9, 0xF993FACA
_STORAGE_TYPES = {code: name for name, code in STORAGE_CODES.items()}
_CPU_CODE = 1
MAX_RANK = 32
_MAX_ELEMENTS = 1 << 56  # not counting axes of size 0
_MAX_EMPTY_ROWS = 1 << 26  # of a csr array whose row starts are left out of the file


def write(file: IO[bytes], arrays: Sequence[Array], names: Sequence[str], np_shape: bool) -> None:
    """Write `arrays` once their values are ready. `names` is empty for a list."""
    file.write(struct.pack("<QQQ", _FILE_MAGIC, 0, len(arrays)))
    for array in arrays:
        _write_array(file, array, np_shape)
    file.write(struct.pack("<Q", len(names)))
    for name in map(str.encode, names):
        file.write(struct.pack("<Q", len(name)) + name)


def _write_array(file: IO[bytes], array: Array, np_shape: bool) -> None:
    shape, dtype = array.spec
    values, indices = array, list[np.ndarray]()
    if isinstance(array, SparseArray):
        values, pattern = array.values, array.pattern
        indices = [each for each in (pattern.indptr, pattern.indices) if each is not None]
        file.write(struct.pack("<Ii", _V2, STORAGE_CODES[pattern.stype]))
        file.write(_shape_bytes(values.spec.shape))
    else:  # only version 3 has 0-d arrays
        file.write(struct.pack("<Ii", _V3 if np_shape or not shape else _V2, STORAGE_CODES[DENSE]))
    file.write(_shape_bytes(shape) + struct.pack("<iii", _CPU_CODE, 0, dtype.code))
    for each in indices:
        file.write(struct.pack("<i", INDEX.code) + _shape_bytes(each.shape))
    engine.wait_to_read(values.storage)
    for each in (values.view(), *indices):
        file.write(_bytes_of(each))


def _shape_bytes(shape: Shape) -> bytes:
    return struct.pack(f"<i{len(shape)}q", len(shape), *shape)


def read(file: IO[bytes], source: str) -> tuple[list[Array], list[str]]:
    """The arrays, on the CPU, and their names if they have any. `source` is for messages."""
    return _Reader(file, source).contents()


def read_one(file: IO[bytes], source: str) -> Array:
    """An array with no file's header before it, as MXNet pickles one."""
    return _Reader(file, source).array()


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
            [code] = self.numbers("i")
            if code not in _STORAGE_TYPES:
                self.fail(f"has the unknown storage type {code}")
            if _STORAGE_TYPES[code] != DENSE:
                return self.sparse_array(_STORAGE_TYPES[code])
        if version in (_V1, _V2, _V3):
            shape = self.shape(self.numbers("i")[0], "q")
        else:
            shape = self.shape(version, "I")  # the oldest files start with the rank
        if shape is None or (not shape and version != _V3):
            return Array.copy_of(np.empty(0), FLOAT32, CPU)  # saved before it was given values
        _, _, code = self.numbers("iii")
        return self.values(code, shape)

    def values(self, code: int, shape: Shape) -> Array:
        if code == BFLOAT16.code:
            as_dtype("bfloat16")  # which says so if its package is missing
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

    def sparse_array(self, stype: str) -> SparseArray:
        stored, shape = self.known_shape(), self.known_shape()
        if len(shape) != 2 if stype == CSR else not shape:
            self.fail(f"is {stype}, which cannot have shape {shape}")
        _, _, code = self.numbers("iii")
        index_specs = [
            (self.numbers("i")[0], self.known_shape()) for _ in range(1 + (stype == CSR))
        ]
        values = self.values(code, stored)
        parts = [self.values(*spec) for spec in index_specs]
        if any(each.spec.dtype.kind != "i" or len(each.spec.shape) != 1 for each in parts):
            self.fail("has indices that are not a vector of integers")
        indices, *indptr = [each.view().astype(INDEX) for each in reversed(parts)]
        if indptr and not indptr[0].size and not indices.size:  # MXNet's matrix of zeros
            if shape[0] > _MAX_EMPTY_ROWS:
                self.fail(f"claims {shape[0]:,} empty rows, and the limit is {_MAX_EMPTY_ROWS:,}")
            indptr = [np.zeros(shape[0] + 1, INDEX)]
        pattern = Pattern(shape, indices, *indptr)
        if stored != pattern.values_shape:
            self.fail(f"has values of shape {stored} where it needs {pattern.values_shape}")
        if problem := pattern.problem(in_order=False):
            self.fail(f"is not valid {stype}: {problem}")
        return SparseArray(pattern, values)

    def known_shape(self) -> Shape:
        shape = self.shape(self.numbers("i")[0], "q")
        return self.fail("has no shape") if shape is None else shape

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
