"""`np` operators that take, drop or insert elements by position."""

import math
from typing import Literal

import numpy as np

from ...ir.attributes import Scalar
from ...ir.errors import IndexRangeError
from ...ir.shapes import broadcast_shapes, span
from ...ir.spec import Shape, Spec
from ...primitives.indices import as_indices
from ...primitives.scalar import primitives as p
from ...primitives.terms import Builder, Term
from ..defined import operator
from .common import BOOL, INT64, along, filled, joined, part, require, resized, stacked, with_rank
from .shapes import moveaxis
from .subscripts import put


def _in_range(indices: np.ndarray, *, size: int) -> np.ndarray:
    """Counted from the front."""
    whole = as_indices(indices)
    if (wrong := whole[(whole < -size) | (whole >= size)]).size:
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


def _lined_up(a: Term, indices: Term, axis: int | None) -> tuple[Term, Term, int]:
    """The array, and the indices counted from the front and broadcast along the other axes."""
    a, axis = along(a, axis)
    require(indices.ndim == a.ndim, "needs indices with as many axes as the array")
    others = broadcast_shapes(*(resized(x.shape, axis, 1) for x in (a, indices)))
    places = a.F.take(a.F.iota(a.shape[axis]), indices)
    return a, places.broadcast_to(resized(others, axis, indices.shape[axis])), axis


@operator("_npx_take_along_axis")
def take_along_axis(F: Builder, a: Term, indices: Term, *, axis: int | None = -1) -> Term:
    a, places, axis = _lined_up(a, indices, axis)
    if not places.size:
        return F._after(filled(F, places.shape, a.dtype, 0), a)
    return F._take_along(
        a.broadcast_to(resized(places.shape, axis, a.shape[axis])), places, axis=axis
    )


@operator("_npx_put_along_axis")
def put_along_axis(F: Builder, a: Term, indices: Term, values: Term, *, axis: int | None) -> Term:
    places = take_along_axis(F, F.iota(a.size).reshape(a.shape), indices, axis=axis)
    return put(F, a, places, values.exactly_as(a.dtype, "put_along_axis"))


@operator("_npx_choose")
def choose_among(
    F: Builder, *inputs: Term, mode: Literal["raise", "wrap", "clip"] = "raise"
) -> Term:
    """The indices, and then the choices."""
    index, *choices = inputs
    require(choices, "needs something to choose from")
    shape = broadcast_shapes(*(each.shape for each in inputs))
    index = F.take(F.iota(len(choices)), index, mode=mode).broadcast_to((1, *shape))
    options = stacked([each.broadcast_to(shape) for each in choices])
    return F._take_along(options, index, axis=0).reshape(shape)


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
    size = a.shape[axis]
    if int_ind is not None:
        require(-size <= int_ind < size, f"has no index {int_ind} among {size}", (a, axis))
        start, stop = int_ind, int_ind + 1 or None
    first, count, step = span(slice(start, stop, step), size)
    if step < 0:
        first, step = first + (count - 1) * step, -step
    if step == 1 or not count:
        return (
            joined([part(a, axis, 0, first), part(a, axis, first + count, None)], axis)
            if count
            else a
        )
    kept = F.iota(size - count)  # each has those before it, and the dropped ones among them
    passed = F._floordiv_scalar(kept - first, scalar=step - 1) + 1
    return F.take(
        a, kept + F.pointwise(lambda n, most: p.clip(n, 0, most), passed, most=count), axis=axis
    )


def _inserted(
    F: Builder, a: Term, positions: Term, values: Term | None, val: Scalar | None, axis: int
) -> Term:
    require(positions.ndim <= 1, "needs one position or a vector of them")
    require((values is None) != (val is None), "needs either an array of values or a number")
    new = values.exactly_as(a.dtype, "insert") if values else filled(F, (), a.dtype, val or 0)
    new = with_rank(new, a.ndim)
    if positions.ndim == 0:
        new = moveaxis(F, new, source=(0,), destination=(axis,))
    size, count = a.shape[axis], new.shape[axis] if positions.size == 1 else positions.size
    before = positions.exactly_as(INT64, "insert")
    before = F.pointwise(lambda i, size: p.where(i < 0, i + size, i), before, size=size)
    before = F.take(F.iota(size + 1), before, mode="raise").broadcast_to((count,))
    order = F._argsort(joined([F.iota(size) * 2 + 1, before * 2], 0), axis=0)
    both = joined([a, new.broadcast_to(resized(a.shape, axis, count))], axis)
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
    size = a.shape[axis]
    require(-size <= int_ind <= size, f"has no place {int_ind} among {size}", (a, axis))
    position = filled(F, (), INT64, int_ind)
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
    return _inserted(F, a, F.iota(a.shape[axis])[start:stop:step], values, val, axis)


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
