"""The exceptions that nbnet raises. Each is an MXNetError, and the built-in kind that fits it."""

from ._core import (
    ArgumentError,
    AutogradError,
    DTypeError,
    FormatError,
    IndexRangeError,
    MXNetError,
    ShapeError,
    UnsupportedError,
)

__all__ = [
    "ArgumentError",
    "AutogradError",
    "DTypeError",
    "FormatError",
    "IndexRangeError",
    "MXNetError",
    "ShapeError",
    "UnsupportedError",
]
