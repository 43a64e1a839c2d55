"""Checks of values. A kernel cannot raise, so it notes a fault for the next read."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ...ir.dtype import FLOAT32
from ...primitives.scalar import primitives as p
from ..gpus import BAD_INDEX, BAD_LABEL, BAD_PARAMETER, BAD_VALUE
from ..layouts import Ref
from .language import cuda
from .loops import map_elements
from .recipe import FAULT, FLOAT64, INT64, Recipe, implements

_FAR = 2**62
_BROKEN = -(2**63)  # stands for a fraction or NaN, and is below every range


def _check(count: int, values: Any, least: int, most: int, kind: int, fault: Any) -> None:
    for i in range(cuda.grid(1), count, cuda.gridsize(1)):
        if not least <= values[i] <= most:
            fault[0] = kind


def require_within(
    recipe: Recipe, values: Ref, least: int = -_FAR, most: int = _FAR, kind: int = BAD_INDEX
) -> None:
    """`values` are int64, as `as_integers` gives them."""
    recipe.launch(_check, values.size, values.size, values, least, most, kind, FAULT)


def require(recipe: Recipe, is_valid: Callable[[Any], Any], values: Ref, kind: int) -> None:
    verdicts = recipe.scratch_of(INT64, *values.shape)
    dtype = FLOAT64 if values.dtype == FLOAT64 else FLOAT32
    map_elements(recipe, is_valid, [values], [verdicts], dtype=dtype)
    require_within(recipe, verdicts, 1, 1, kind)


def _whole(x: Any) -> Any:
    return p.where(p.trunc(x) == x, p.clip(x, -_FAR, _FAR), _BROKEN)


def as_integers(recipe: Recipe, indices: Ref, shape: Sequence[int]) -> Ref:
    """`indices`, broadcast to `shape`, as int64."""
    if indices.dtype == INT64 and indices.size == math.prod(shape):
        return indices
    result = recipe.scratch_of(INT64, *shape)
    recipe.map(_whole if indices.dtype.kind == "f" else lambda x: x, [indices], [result])
    return result


def require_indices(recipe: Recipe, indices: Ref, least: int, most: int = _FAR) -> None:
    require_within(recipe, as_integers(recipe, indices, indices.shape), least, most)


@implements("_checked", any_type=True)
def checked(recipe: Recipe, op: Any, data: Ref, out: Ref) -> None:
    require(recipe, op.test, data, BAD_LABEL if op.role == "label" else BAD_PARAMETER)
    recipe.map(lambda x: x, [data], [out])


@implements("_indices", any_type=True)
def indices(recipe: Recipe, op: Any, data: Ref, out: Ref) -> None:
    recipe.map(_whole if data.dtype.kind == "f" else lambda x: x, [data], [out])
    require_within(recipe, out, op.least, _FAR if op.size is None else op.size - 1)


@implements("_exact_cast", any_type=True)
def exact_cast(recipe: Recipe, op: Any, data: Ref, out: Ref) -> None:
    data, out, changed = (
        data.reshape(data.size),
        out.reshape(out.size),
        recipe.scratch_of(INT64, out.size),
    )
    recipe.map(lambda x: x, [data], [out])
    if out.dtype.kind == "b" or out.dtype.kind == data.dtype.kind == "f":
        return
    if out.dtype.kind == "f":
        map_elements(recipe, lambda x, y: x != y, [data, out], [changed], dtype=INT64)
    else:
        limits = np.iinfo(out.dtype)
        bounds = [float(limits.min), limits.max + 1.0]
        map_elements(recipe, _is_outside, [data], [changed], bounds, dtype=FLOAT64)
    require_within(recipe, changed, 0, 0, BAD_VALUE)


def _is_outside(x: Any, start: Any, end: Any) -> Any:
    return ~((x >= start) & (x < end) & (p.trunc(x) == x))
