"""Imperative arrays and every operator on them, as `nbnet.nd`."""

from importlib import import_module as _import_module
from typing import Any as _Any

from .._core.runtime.engine import engine as _engine
from .._frontend.functions import NUMPY_MODULES as _NUMPY_MODULES
from .._frontend.functions import namespace as _namespace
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
from ._arranging import concatenate, histogram, moveaxis, onehot_encode, split_v2
from ._cached import CachedOp
from ._creation import arange, array, empty, eye, full, linspace, ones, zeros
from ._destinations import all_finite, multi_all_finite, ones_like, zeros_like
from ._exchange import from_dlpack, from_numpy, to_dlpack_for_read, to_dlpack_for_write
from ._files import load, load_frombuffer, save
from ._operators import build as _build
from .ndarray import _STORAGE_TYPE_STR_TO_ID, NDArray


def waitall() -> None:
    """Wait for all queued work, and raise the first error in it that has not been seen yet."""
    _engine.wait_all()


_find_operator, __dir__ = _namespace(__name__, _build)


def __getattr__(name: str) -> _Any:
    if name in _NUMPY_MODULES:  # for `F.np` in a block
        return globals().setdefault(name, _import_module(_NUMPY_MODULES[name]))
    return _find_operator(name)
