"""Helpers for training loops: splitting batches, clipping gradients, and fetching files."""

import math
import os
from collections.abc import Callable, MutableMapping, Sequence
from typing import Any, Self

import numpy as np

from .. import ndarray as nd
from .._core.ir.errors import ArgumentError, ShapeError
from .._core.runtime.scopes import changed
from .._warnings import warn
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

    Returns the length before: a float, with a warning if it is not finite; or without
    `check_isfinite` an NDArray, which does not have to be waited for.
    """
    if not arrays:
        raise ArgumentError("clip_global_norm needs at least one array.")
    with changed(recording=False, phase="update"):
        wide = "float64" if any(each.dtype == np.float64 for each in arrays) else "float32"
        stored: list[Any] = [each if each.stype == "default" else each.data for each in arrays]
        vectors = [each.reshape(-1).astype(wide, copy=False) for each in stored]
        squares = [nd.dot(each, each).as_in_context(arrays[0].context) for each in vectors]
        norm = nd.sqrt(nd.add_n(*squares))
        scale = nd.minimum(max_norm / (norm + 1e-8), 1)
        for each in arrays:
            each *= scale.as_in_context(each.context).astype(each.dtype, copy=False)
    if not check_isfinite:
        return norm
    if not math.isfinite(length := float(norm)):
        warn(f"The norm of these arrays is {length}, so clipping cannot make them usable.")
    return length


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
