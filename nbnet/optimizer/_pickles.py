"""Reading the pickles in which MXNet saves optimizers, without running anything that they name."""

import io
import pickle
import pickletools
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._core import FormatError, wrapped
from .._core.formats import read_one_array
from ..ndarray import NDArray


@dataclass
class Record:
    """An object as data: the name of its class, and its attributes."""

    kind: str
    fields: dict[str, Any]


class _Inert:
    """Stands for any class that a pickle names, and only keeps what it is given."""

    origin = ("", "")
    arguments: tuple[Any, ...] = ()
    state: Any = None

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def __setstate__(self, state: Any) -> None:
        self.state = state


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> type:
        return type("Inert", (_Inert,), {"origin": (module.partition(".")[0], name)})


def read_pickle(content: bytes, source: str) -> Any:
    """Containers, numbers and NDArrays as they were, and every other object as a Record."""
    for opcode, argument, _ in pickletools.genops(content):  # also checks every length
        if opcode.name.endswith("PUT") and argument > len(content):  # type: ignore[operator]
            raise ValueError("it asks for an impossible amount of memory")
    done: dict[int, Any] = {}  # what is shared is converted once, however often it recurs

    def convert(value: Any) -> Any:
        if id(value) not in done:
            done[id(value)] = converted(value)
        return done[id(value)]

    def converted(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: convert(each) for key, each in value.items()}
        if isinstance(value, list | tuple):
            return type(value)(map(convert, value))
        if not isinstance(value, _Inert):
            return value
        match (*value.origin, value.state):
            case ("mxnet", "NDArray" | "ndarray" | "RowSparseNDArray", {"handle": handle}):
                return wrapped(NDArray, read_one_array(io.BytesIO(_bytes(handle)), source))
            case ("numpy", "scalar", _):
                dtype, raw = value.arguments
                return np.frombuffer(_bytes(raw), dtype.arguments[0], 1).item()
            case (_, kind, dict(fields)):
                return Record(kind, convert(fields))
        raise FormatError(f"{source} holds a {'.'.join(value.origin)}, which is not loaded.")

    result = convert(_Unpickler(io.BytesIO(content), encoding="latin-1").load())
    done.clear()  # or the two functions, which hold each other, would keep its arrays
    return result


def _bytes(value: Any) -> bytes:
    while isinstance(value, _Inert):  # older protocols spell bytes as calls
        value = value.arguments[0]
    return value.encode("latin-1") if isinstance(value, str) else memoryview(value).tobytes()
