"""Saving and loading NDArrays."""

import io
from collections.abc import Mapping
from typing import IO, Any

from .._core import ArgumentError, wrapped
from .._core.formats import (
    SAFETENSORS_START,
    SAFETENSORS_SUFFIX,
    path_of,
    read_params,
    read_safetensors,
    reading,
    replacing,
    starts_as_safetensors,
    write_params,
    write_safetensors,
)
from ..util import is_np_shape
from .ndarray import NDArray

Loaded = Any  # a list of arrays, or a dict of them by name


def save(fname: Any, data: Any) -> None:
    """Save an array, a list of them, or a dict of them by name, in MXNet's format.

    A name that ends in `.safetensors` gives that format, which takes a dict of dense arrays.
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
    if path_of(fname).endswith(SAFETENSORS_SUFFIX):
        _save_safetensors(fname, data)
        return
    with replacing(fname) as file:
        write_params(file, [array._array for array in arrays], names, is_np_shape())


def _save_safetensors(fname: Any, data: Any) -> None:
    if not isinstance(data, Mapping):
        raise ArgumentError("A safetensors file needs a name for each array: pass a dict.")
    for name, array in data.items():
        if array.stype != "default":
            raise ArgumentError(
                f"A safetensors file holds only dense arrays, but `{name}` is {array.stype}. "
                "Use tostype('default'), or a .params file."
            )
    with replacing(fname) as file:
        write_safetensors(file, {name: array.asnumpy() for name, array in data.items()})


def load(fname: Any) -> Loaded:
    """What `save` wrote, on `cpu(0)`: a dict if the arrays have names, and otherwise a list."""
    with reading(fname) as file:
        return _read(file, path_of(fname))


def load_frombuffer(buf: bytes) -> Loaded:
    """As `load`, from the bytes of a file."""
    if not isinstance(buf, bytes | bytearray | memoryview):
        raise ArgumentError(f"load_frombuffer needs bytes, not {type(buf).__name__}.")
    return _read(io.BytesIO(buf), "The buffer")


def _read(file: IO[bytes], source: str) -> Loaded:
    file = file if file.seekable() else io.BytesIO(file.read())
    is_safetensors = starts_as_safetensors(file.read(SAFETENSORS_START))
    file.seek(0)
    read = read_safetensors if is_safetensors else read_params
    arrays, names = read(file, source)
    loaded = [wrapped(NDArray, array) for array in arrays]
    return dict(zip(names, loaded, strict=True)) if names or is_safetensors else loaded
