"""Operators written in Python: `define` for the short way, and MXNet's `CustomOp`."""

from ..ndarray import NDArray
from . import _custom
from ._define import define
from ._interface import CustomOp, CustomOpProp, get_all_registered_operators, register
from ._numpy_op import NumpyOp

__all__ = [
    "CustomOp",
    "CustomOpProp",
    "NDArray",
    "NumpyOp",
    "define",
    "get_all_registered_operators",
    "register",
]
