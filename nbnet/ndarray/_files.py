"""Saving and loading NDArrays."""

import io
from collections.abc import Mapping
from typing import IO, Any

from .._core.formats import files, params
from .._core.ir.errors import ArgumentError
from .._core.runtime.sparse.array import wrapped
from ..util import is_np_shape
from .ndarray import NDArray

Loaded = Any  # a list of arrays, or a dict of them by name


def save(fname: Any, data: Any) -> None:
    """Save an array, a list of them, or a dict of them by name, in MXNet's format.

    The file is replaced only once all of it is written.
    """
    names = list(data) if isinstance(data, Mapping) else []
    if isinstance(data, Mapping):
        arrays = list(data.values())
    else:
        arrays = list(data) if isinstance(data, list | tuple) else [data]
    for name in names:
        if not isinstance(name, str):
            raise ArgumentError(f"The names of saved arrays must be strings, not {name!r:.60}.")
    for index, array in enumerate(arrays):
        if not isinstance(array, NDArray):
            which = f"`{names[index]}`" if names else f"item {index}"
            raise ArgumentError(f"save needs NDArrays, but {which} is a {type(array).__name__}.")
    with files.replacing(fname) as file:
        params.write(file, [array._array for array in arrays], names, is_np_shape())


def load(fname: Any) -> Loaded:
    """What `save` wrote, on `cpu(0)`: a dict if the arrays have names, and otherwise a list."""
    with files.reading(fname) as file:
        return _read(file, files.path_of(fname))


def load_frombuffer(buf: bytes) -> Loaded:
    """As `load`, from the bytes of a file."""
    if not isinstance(buf, bytes | bytearray | memoryview):
        raise ArgumentError(f"load_frombuffer needs bytes, not {type(buf).__name__}.")
    return _read(io.BytesIO(buf), "The buffer")


def _read(file: IO[bytes], source: str) -> Loaded:
    arrays, names = params.read(file, source)
    loaded = [wrapped(NDArray, array) for array in arrays]
    return dict(zip(names, loaded, strict=True)) if names else loaded
