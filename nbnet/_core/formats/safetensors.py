"""Named dense arrays in the safetensors format, through the `safetensors` package."""

from collections.abc import Mapping
from typing import IO, Any

import numpy as np

from ..ir.errors import ArgumentError, FormatError
from ..ir.spec import CPU
from ..runtime.array import Array
from .files import interop_package

SUFFIX = ".safetensors"
START_BYTES = 9  # the length of the header, and its first character

# Each type of the format as it is stored, and the type that holds all its values here.
_TYPES = {
    "F64": ("<f8", "float64"),
    "F32": ("<f4", "float32"),
    "F16": ("<f2", "float16"),
    "BF16": ("bfloat16", "bfloat16"),
    "I64": ("<i8", "int64"),
    "I32": ("<i4", "int32"),
    "I16": ("<i2", "int32"),
    "I8": ("i1", "int8"),
    "U32": ("<u4", "int64"),
    "U16": ("<u2", "int32"),
    "U8": ("u1", "uint8"),
    "BOOL": ("u1", "bool"),
}


def starts_so(start: bytes) -> bool:
    """Whether a file that begins with these bytes is in this format."""
    return start[4:START_BYTES] == b"\0\0\0\0{"


def write(file: IO[bytes], arrays: Mapping[str, np.ndarray]) -> None:
    if "__metadata__" in arrays:
        raise ArgumentError("safetensors keeps the name `__metadata__` for itself.")
    # The package writes an array's memory as it lies, whatever its strides.
    ordered = {name: np.asarray(values, order="C") for name, values in arrays.items()}
    file.write(interop_package("safetensors.numpy").save(ordered))


def read(file: IO[bytes], source: str) -> tuple[list[Array], list[str]]:
    """The arrays, on the CPU, and their names in alphabetical order."""
    package = interop_package("safetensors")
    try:
        entries = dict(package.deserialize(file.read()))
    except package.SafetensorError as error:
        raise FormatError(f"{source} is damaged or cut short: {error}.") from None
    names = sorted(entries)
    return [_array(entries.pop(name), f"`{name}` in {source}") for name in names], names


def _array(entry: Mapping[str, Any], which: str) -> Array:
    if entry["dtype"] not in _TYPES:
        raise FormatError(f"{which} has the type {entry['dtype']}, which nbnet lacks.")
    stored, dtype = _TYPES[entry["dtype"]]
    try:
        values = np.frombuffer(entry["data"], stored).reshape(entry["shape"])
    except ValueError:
        raise FormatError(f"{which} has the impossible shape {entry['shape']!r:.80}.") from None
    return Array.copy_of(values, dtype, CPU)
