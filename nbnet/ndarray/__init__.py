"""Imperative arrays and every operator on them, as `nbnet.nd`."""

from typing import Any as _Any

from .._core import engine as _engine
from .._frontend.functions import namespace as _namespace
from .._frontend.numpy_face import numpy_face as _numpy_face
from . import _internal, contrib, image, linalg, op, random, sparse, utils
from ._arithmetic import (
    add,
    divide,
    equal,
    greater,
    greater_equal,
    lesser,
    lesser_equal,
    logical_and,
    logical_or,
    logical_xor,
    maximum,
    minimum,
    modulo,
    multiply,
    not_equal,
    power,
    subtract,
    true_divide,
)
from ._arranging import concatenate, histogram, moveaxis, onehot_encode
from ._borrowing import from_dlpack, from_numpy
from ._cached import CachedOp
from ._creation import arange, empty, eye, full, linspace, ones, zeros
from ._files import load, load_frombuffer, save
from ._lending import to_dlpack_for_read, to_dlpack_for_write
from .ndarray import _STORAGE_TYPE_STR_TO_ID, NDArray, _function_of
from .utils import array


def waitall() -> None:
    """Wait for all queued work, and raise the first error in it that has not been seen yet."""
    _engine.wait_all()


split_v2 = NDArray.split_v2  # type: ignore[attr-defined]
_find_operator, __dir__ = _namespace(globals(), _function_of)


def __getattr__(name: str) -> _Any:
    if name in _numpy_face.modules:  # for `F.np` in a block
        return globals().setdefault(name, _numpy_face.modules[name])
    return _find_operator(name)
