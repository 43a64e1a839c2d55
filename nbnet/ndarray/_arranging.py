"""Functions that work out an operator's attributes from NumPy-style arguments."""

import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._core import FLOAT32, ArgumentError, position_type
from . import _internal
from .ndarray import NDArray


def concatenate(arrays: Sequence[NDArray], axis: int = 0, always_copy: bool = True) -> NDArray:
    """The arrays end to end along `axis`. One alone is returned as it is, unless `always_copy`."""
    if not isinstance(arrays, list | tuple):
        raise ArgumentError(f"concatenate needs a list of NDArrays, not {type(arrays).__name__}.")
    if len(arrays) == 1 and not always_copy:
        return arrays[0]
    return _internal.Concat(*arrays, dim=axis)


def moveaxis(tensor: NDArray, source: Any, destination: Any) -> NDArray:
    """A copy with the axes `source` at the positions `destination`, and the others in order."""
    try:  # a stand-in whose sizes are its axes' numbers
        axes = np.moveaxis(np.empty(range(tensor.ndim), "V0"), source, destination).shape
    except (ValueError, TypeError) as error:
        raise ArgumentError(f"moveaxis, for shape {tensor.shape}: {error}.") from None
    return _internal.transpose(tensor, axes=axes)


def histogram(a: NDArray, bins: Any = 10, range: Any = None) -> Any:
    """The counts and the edges, given the edges or a number of equal bins over `range`.

    Without `range` the bins span the values, and the counts are float32 rather than int64.
    """
    if not isinstance(bins, numbers.Integral):
        return _internal._histogram(a, bins)
    if range is not None:
        return _internal._histogram(a, bin_cnt=bins, range=range)
    counts, edges = histogram(a, bins, (a.min().item(), a.max().item()))
    return [counts.astype(position_type(FLOAT32, a.size + 1)), edges]


def onehot_encode(indices: NDArray, out: NDArray) -> NDArray:
    """`one_hot` into `out`, whose last axis gives the depth."""
    return _internal.one_hot(indices, depth=out.shape[-1], dtype=out.dtype, out=out)
