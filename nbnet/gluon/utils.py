"""Helpers for training loops: splitting batches, clipping gradients, and fetching files."""

import math
import os
from collections.abc import Callable, MutableMapping, Sequence
from typing import Any, Self

import numpy as np

from .. import ndarray as nd
from .._core import ArgumentError, ShapeError, as_dtype, changed
from ..context import Context
from ..ndarray import NDArray
from ..numpy import array
from ..util import is_np_array
from ._download import _get_repo_file_url, _get_repo_url, check_sha1, download  # noqa: F401

replace_file = os.replace


def split_data(
    data: NDArray, num_slice: int, batch_axis: int = 0, even_split: bool = True
) -> list[NDArray]:
    """`data` cut into `num_slice` parts. Without `even_split`, the first ones may be one longer."""
    size = data.shape[batch_axis]
    if num_slice < 1:
        raise ArgumentError(f"A batch cannot be cut into {num_slice} parts.")
    each, left_over = divmod(size, num_slice)
    if left_over and even_split:
        raise ShapeError(
            f"A batch of {size} does not divide into {num_slice} equal parts. Use a multiple of "
            f"{num_slice}, or pass even_split=False."
        )
    before = (slice(None),) * (batch_axis % data.ndim)
    edges = [part * each + min(part, left_over) for part in range(num_slice + 1)]
    parts = [slice(*edges[part : part + 2]) for part in range(num_slice)]
    return [data[(*before, part) if before else part] for part in parts]


def split_and_load(
    data: Any, ctx_list: Sequence[Context], batch_axis: int = 0, even_split: bool = True
) -> list[NDArray]:
    """`data` cut into a part for each context, and each part copied to its context."""
    if not isinstance(data, NDArray):
        data = (array if is_np_array() else nd.array)(data, ctx=ctx_list[0])
    if len(ctx_list) == 1:
        return [data.as_in_context(ctx_list[0])]
    parts = split_data(data, len(ctx_list), batch_axis, even_split)
    return [part.as_in_context(ctx) for part, ctx in zip(parts, ctx_list, strict=True)]


def clip_global_norm(
    arrays: Sequence[NDArray], max_norm: float, check_isfinite: bool = True
) -> Any:
    """Scale `arrays` in place so that, taken as one vector, their length is at most `max_norm`.

    Returns the length before, as a float, and raises if an element is infinite or NaN. Without
    `check_isfinite` it is an NDArray, which does not have to be waited for, and may be either.
    """
    arrays = list({id(each._array): each for each in arrays}.values())
    if not arrays:
        raise ArgumentError("clip_global_norm needs at least one array.")
    if not max_norm >= 0:
        raise ArgumentError(f"max_norm cannot be {max_norm}.")
    wide = "float64" if any(each.dtype == np.float64 for each in arrays) else "float32"
    with changed(recording=False, phase="update"):
        vectors = [_vector(each, wide) for each in arrays]
        if check_isfinite:
            length = float(_length(vectors))
            if 1e-15 < length < 1e4 * max_norm:  # no square was lost, nor will the factor be
                for each in arrays if length > max_norm else ():
                    each *= max_norm / length
                return length
        norm = _careful_length(vectors)
        if check_isfinite and not math.isfinite(float(norm)):
            raise ArgumentError(
                "These arrays hold an infinity or NaN, so no factor brings their norm to "
                f"{max_norm:g}. To skip such a step, pass check_isfinite=False and test the result."
            )
        factor = nd.where(norm <= max_norm, nd.ones_like(norm), max_norm / norm)
        for each in map(_classic, arrays):
            scaled = each.astype(wide, copy=False)
            scaled *= factor.as_in_context(each.context).astype(wide)
            if each.dtype != wide:
                scaled.astype(each.dtype).copyto(each)
        return float(norm) if check_isfinite else norm.astype(wide)


def _classic(array: NDArray) -> NDArray:
    return array.as_nd_ndarray() if array._follows_numpy else array


def _vector(array: Any, dtype: str) -> NDArray:
    stored = _classic(array) if array.stype == "default" else array.data
    return stored.reshape(-1).astype(dtype, copy=False)


def _length(vectors: Sequence[NDArray]) -> NDArray:
    return nd.sqrt(nd.add_n(*(nd.dot(x, x).as_in_context(vectors[0].context) for x in vectors)))


def _careful_length(vectors: Sequence[NDArray]) -> NDArray:
    """In float64, by way of units of the largest element, so that no square is out of range."""
    context, dtype = vectors[0].context, vectors[0].dtype
    peaks = [abs(each).max().as_in_context(context) for each in vectors if each.size]
    unit = nd.concat(nd.zeros(1, context, dtype), *peaks, dim=0).max()
    unit = nd.clip(unit, float(as_dtype(dtype).limits.tiny), float(as_dtype(dtype).limits.max))
    length = _length([each / unit.as_in_context(each.context) for each in vectors])
    return unit.astype("float64") * length.astype("float64")


def shape_is_known(shape: Sequence[int] | None) -> bool:
    """Whether `shape` has axes, and a size for each."""
    return bool(shape) and all(size > 0 for size in shape or ())


class HookHandle:
    """A registered hook. `detach` removes it, and so does the end of a `with` block."""

    def __init__(self) -> None:
        self._hooks: MutableMapping[Any, Any] = {}

    def attach(self, hooks_dict: MutableMapping[Any, Any], hook: Callable[..., Any]) -> Self:
        self._hooks = hooks_dict
        hooks_dict[self] = hook
        return self

    def detach(self) -> None:
        self._hooks.pop(self, None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: Any) -> None:
        self.detach()
