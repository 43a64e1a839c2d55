"""Checks of values. Each comes before its operator writes anything, which then never happens."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

from ...ir.dtype import FLOAT64, INT64
from ...primitives.indices import checked_indices
from ...primitives.scalar import primitives as p
from ..layouts import Ref
from .language import cuda
from .loops import map_elements
from .printing import working_type
from .recipe import Judge, Recipe, implements

FAR = 2**62
_BROKEN = -(2**63)  # stands for a fraction or NaN, and is below every range


def _check(count: int, values: Any, least: int, most: int, flag: Any) -> None:
    for i in range(cuda.grid(1), count, cuda.gridsize(1)):
        if not least <= values[i] <= most:
            flag[0] = 1


def require_within(
    recipe: Recipe, values: Ref, least: int, most: int, given: Ref, judge: Judge
) -> None:
    """`values` are int64, and stand for those that were `given`."""
    recipe.check(_check, values.size, values.size, values, least, most, given=given, judge=judge)


def require(recipe: Recipe, is_valid: Callable[[Any], Any], values: Ref, judge: Judge) -> None:
    verdicts = recipe.scratch_of(INT64, *values.shape)
    dtype = working_type(values.dtype) if values.dtype.kind == "f" else FLOAT64
    map_elements(recipe, is_valid, [values], [verdicts], dtype=dtype)
    require_within(recipe, verdicts, 1, 1, values, judge)


def _whole(x: Any) -> Any:
    return p.where(p.trunc(x) == x, p.clip(x, -FAR, FAR), _BROKEN)


def as_integers(recipe: Recipe, indices: Ref, shape: Sequence[int]) -> Ref:
    """`indices`, broadcast to `shape`, as int64."""
    if indices.dtype == INT64 and indices.size == math.prod(shape):
        return indices
    result = recipe.scratch_of(INT64, *shape)
    recipe.map(_whole if indices.dtype.kind == "f" else lambda x: x, [indices], [result])
    return result


def integers_within(recipe: Recipe, given: Ref, least: int, most: int, judge: Judge) -> Ref:
    """`given` as int64, once it is known to hold whole numbers from `least` to `most`."""
    values = as_integers(recipe, given, given.shape)
    require_within(recipe, values, least, most, given, judge)
    return values


def indices_below(recipe: Recipe, given: Ref, size: int, least: int = 0) -> Ref:
    judge = functools.partial(checked_indices, recipe.task.op, size=size, lowest=least)
    return integers_within(recipe, given, least, size - 1, judge)


@implements("_checked", any_type=True)
def checked(recipe: Recipe, op: Any, data: Ref, out: Ref) -> None:
    require(recipe, op.test, data, op.numpy)
    recipe.map(lambda x: x, [data], [out])


@implements("_indices", any_type=True)
def indices(recipe: Recipe, op: Any, data: Ref, out: Ref) -> None:
    most = FAR if op.size is None else op.size - 1
    recipe.map(lambda x: x, [integers_within(recipe, data, op.least, most, op.numpy)], [out])


@implements("_exact_cast", any_type=True)
def exact_cast(recipe: Recipe, op: Any, data: Ref, out: Ref) -> None:
    convert_exactly(recipe, data, out, op.numpy)


def convert_exactly(recipe: Recipe, data: Ref, out: Ref, judge: Judge) -> None:
    data, out = data.reshape(data.size), out.reshape(out.size)
    if not (out.dtype.kind == "b" or out.dtype.kind == data.dtype.kind == "f"):
        require_within(recipe, _changed_by(recipe, data, out), 0, 0, data, judge)
    recipe.map(lambda x: x, [data], [out])


def _changed_by(recipe: Recipe, data: Ref, out: Ref) -> Ref:
    """1 for each value that the type of `out` cannot hold."""
    changed = recipe.scratch_of(INT64, data.size)
    if out.dtype.kind == "f":
        rounded = recipe.scratch_of(out.dtype, data.size)
        recipe.map(lambda x: x, [data], [rounded])
        map_elements(recipe, lambda x, y: x != y, [data, rounded], [changed], dtype=INT64)
    else:
        bounds = [float(out.dtype.limits.min), out.dtype.limits.max + 1.0]
        map_elements(recipe, _is_outside, [data], [changed], bounds, dtype=FLOAT64)
    return changed


def _is_outside(x: Any, start: Any, end: Any) -> Any:
    return ~((x >= start) & (x < end) & (p.trunc(x) == x))
