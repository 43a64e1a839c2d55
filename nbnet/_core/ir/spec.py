"""What is known about an array without its values: shape, type and device."""

import math
from enum import StrEnum
from typing import Any, NamedTuple

from .dtype import BYTE, TYPES, DType, as_dtype
from .errors import ArgumentError

Shape = tuple[int, ...]
PartialShape = tuple[int | None, ...]


class _Spec(NamedTuple):
    shape: Shape
    dtype: DType


class Spec(_Spec):
    """The shape and type of an array. 0-d and empty shapes are ordinary."""

    __slots__ = ()

    def __new__(cls, shape: Shape, dtype: Any) -> "Spec":
        if type(dtype) is not DType:
            dtype = TYPES.get(dtype) or as_dtype(dtype)
        return tuple.__new__(cls, (shape, dtype))

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    @classmethod
    def of_bytes(cls, count: int) -> "Spec":
        return cls((count,), BYTE)


class PartialSpec(NamedTuple):
    """A Spec in which the rank, any size or the type may be unknown (`None`)."""

    shape: PartialShape | None = None
    dtype: DType | None = None

    @property
    def shape_known(self) -> bool:
        return self.shape is not None and None not in self.shape

    def complete(self) -> Spec | None:
        if not self.shape_known or self.dtype is None:
            return None
        return Spec(self.shape, self.dtype)  # type: ignore[arg-type]


def format_shape(shape: PartialShape | None) -> str:
    """`(32, ?)`; a lone `?` when even the rank is unknown."""
    if shape is None:
        return "?"
    sizes = ["?" if size is None else str(size) for size in shape]
    return f"({', '.join(sizes)}{',' * (len(sizes) == 1)})"


class Device(NamedTuple):
    """Where an array lives."""

    kind: str
    number: int

    def __str__(self) -> str:
        return f"{self.kind}({self.number})"


CPU = Device("cpu", 0)


class Req(StrEnum):
    """What a write does to its destination."""

    NULL = "null"
    WRITE = "write"
    INPLACE = "inplace"
    ADD = "add"


def as_grad_req(value: Any) -> Req:
    """The request that a user's `grad_req` names."""
    if value not in ("write", "add", "null"):
        raise ArgumentError(f"grad_req must be 'write', 'add' or 'null', not {value!r}")
    return Req(value)
