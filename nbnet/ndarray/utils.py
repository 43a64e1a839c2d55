"""Making, loading and saving arrays of any storage type."""

from typing import Any

from .._core import DENSE
from ..context import Context
from . import sparse
from ._creation import dense_array, empty, zeros
from ._files import load, load_frombuffer, save
from .ndarray import NDArray

__all__ = ["array", "empty", "load", "load_frombuffer", "save", "zeros"]


def array(source_array: Any, ctx: Context | None = None, dtype: Any = None) -> NDArray:
    """A copy of anything array-like. It is float32 unless the source is an NDArray.

    Integers that float32 would round become int64.
    A sparse array, SciPy's included, stays sparse and keeps its type.
    """
    if hasattr(source_array, "tocsr") or getattr(source_array, "stype", DENSE) != DENSE:
        return sparse.array(source_array, ctx, dtype)
    return dense_array(source_array, ctx, dtype)
