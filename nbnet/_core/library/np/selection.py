"""`np` operators that take, drop or insert elements by position."""

import ast
import math
from typing import Any, Literal

import numpy as np

from ...ir.attributes import Scalar
from ...ir.errors import IndexRangeError, Misfit
from ...ir.op import make
from ...ir.spec import Shape, Spec
from ...primitives.indices import as_indices
from ...primitives.terms import ARRAY, Builder, Term
from ..defined import operator
from ..slicing import Bounds
from .common import BOOL, INT64, along, filled, joined, picked, require, resized, with_rank
from .shapes import moveaxis


def _in_range(indices: np.ndarray, *, size: int, past: int = 0) -> np.ndarray:
    """Counted from the front. `past` allows that many positions after the last."""
    whole = as_indices(indices)
    if (wrong := whole[(whole < -size) | (whole >= size + past)]).size:
        raise IndexRangeError(f"Index {wrong[0]} is out of range for size {size}.")
    return np.where(whole < 0, whole + size, whole)


@operator("_npi_take")
def take(
    F: Builder,
    a: Term,
    indices: Term,
    *,
    axis: int = 0,
    mode: Literal["raise", "wrap", "clip"] = "raise",
) -> Term:
    a, axis = along(a, axis)
    if 0 in (shape := resized(a.shape, axis, *indices.shape)):
        return filled(F, shape, a.dtype, 0)
    return F.take(a, indices, axis=axis, mode=None if mode == "raise" else mode)


@operator("_npi_slice")
def sliced(F: Builder, a: Term, *, begin: Bounds, end: Bounds, step: Bounds = ()) -> Term:
    return F._getitem(a, selection=tuple(zip(begin, end, step or [None] * len(end), strict=True)))


def _index(name: str, takes_masks: bool) -> None:
    @operator(name, dynamic_shape=takes_masks)
    def expand(F: Builder, *inputs: Term, selection: str, ndmin: int = 0) -> Term:
        a, *rest = inputs
        try:
            items = list(ast.literal_eval(selection.replace("Ellipsis", "...")))
        except (SyntaxError, TypeError):
            raise Misfit(f"cannot read the key {selection:.60}") from None
        require(items.count(ARRAY) == len(rest), "needs one input for each array in its key")
        key, indices = list[Any](), list[Term]()
        for item in items:
            found = _positions(F, rest.pop(0), takes_masks) if item == ARRAY else []
            key += [ARRAY] * len(found) or [item]
            indices += found
        op = make("_getitem", selection=tuple(key), arrays=len(indices), ndmin=ndmin)
        return F.apply(op, a, *indices)[0]


def _positions(F: Builder, index: Term, takes_masks: bool) -> list[Term]:
    if index.dtype != BOOL:
        return [index.exactly_as(INT64, "An index")]
    if not takes_masks:
        rule = "was given a mask where it expected positions: write x[mask.astype('bool')]"
        raise Misfit(rule, kind="type")
    require(index.ndim, "needs a mask with at least one axis")
    found = F.unsized(np.nonzero, index, count=index.ndim)
    return found if isinstance(found, list) else [found]


_index("_npx_index", takes_masks=False)
_index("_npx_masked_index", takes_masks=True)


def _unravelled(indices: np.ndarray, *, shape: Shape) -> np.ndarray:
    return np.array(np.unravel_index(_in_range(indices, size=math.prod(shape)), shape))


@operator("_npx_unravel_index")
def unravel_index(F: Builder, indices: Term, *, shape: Shape) -> Term:
    dtype = indices.dtype if indices.dtype.kind == "i" else INT64
    return F.call(_unravelled, [indices], Spec((len(shape), *indices.shape), dtype), shape=shape)


def _remaining(dropped: np.ndarray, *, size: int) -> np.ndarray:
    return np.delete(
        np.arange(size), dropped if dropped.dtype == BOOL else _in_range(dropped, size=size)
    )


@operator("_npi_delete", dynamic_shape=property(lambda op: op.num_args == 2))
def delete(
    F: Builder,
    a: Term,
    positions: Term | None = None,
    *,
    start: int | None = None,
    stop: int | None = None,
    step: int | None = None,
    int_ind: int | None = None,
    axis: int | None = None,
) -> Term:
    a, axis = along(a, axis)
    if positions is not None:
        return F.take(a, F.unsized(_remaining, positions, size=a.shape[axis]), axis=axis)
    dropped = slice(start, stop, step) if int_ind is None else int_ind
    return picked(F, a, axis, np.delete(np.arange(a.shape[axis]), dropped))


def _merged_order(positions: np.ndarray, *, size: int, count: int) -> np.ndarray:
    before = _in_range(positions, size=size, past=1).ravel()
    return np.insert(np.arange(size), before, np.arange(size, size + count))


def _inserted(
    F: Builder, a: Term, positions: Term, values: Term | None, val: Scalar | None, axis: int
) -> Term:
    require(positions.ndim <= 1, "needs one position or a vector of them")
    require((values is None) != (val is None), "needs either an array of values or a number")
    new = with_rank(values.astype(a.dtype) if values else filled(F, (), a.dtype, val or 0), a.ndim)
    if positions.ndim == 0:
        new = moveaxis(F, new, source=(0,), destination=(axis,))
    size, count = a.shape[axis], new.shape[axis] if positions.size == 1 else positions.size
    order = F.call(_merged_order, [positions], Spec((size + count,), INT64), size=size, count=count)
    both = joined(F, [a, new.broadcast_to(resized(a.shape, axis, count))], axis)
    return F.take(both, order, axis=axis)


@operator("_npi_insert_scalar")
def insert_at(
    F: Builder,
    a: Term,
    values: Term | None = None,
    *,
    int_ind: int,
    val: Scalar | None = None,
    axis: int | None = None,
) -> Term:
    a, axis = along(a, axis)
    position = filled(F, (), INT64, int(_in_range(np.array(int_ind), size=a.shape[axis], past=1)))
    return _inserted(F, a, position, values, val, axis)


@operator("_npi_insert_slice")
def insert_in_steps(
    F: Builder,
    a: Term,
    values: Term | None = None,
    *,
    start: int | None = None,
    stop: int | None = None,
    step: int | None = None,
    val: Scalar | None = None,
    axis: int | None = None,
) -> Term:
    a, axis = along(a, axis)
    positions = np.arange(a.shape[axis])[start:stop:step]
    return _inserted(F, a, F.constant(positions), values, val, axis)


@operator("_npi_insert_tensor")
def insert_by_array(
    F: Builder,
    a: Term,
    first: Term,
    second: Term | None = None,
    *,
    val: Scalar | None = None,
    axis: int | None = None,
) -> Term:
    """The positions come last: after the values, if those are an array."""
    a, axis = along(a, axis)
    return _inserted(F, a, second or first, second and first, val, axis)
