"""NumPy's rules for types and axes, and small steps that many expansions take."""

import functools
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from ...ir.errors import Misfit
from ...ir.promotion import common_type
from ...ir.shapes import span
from ...ir.spec import FLOAT32, Shape, Spec
from ...primitives.scalar import primitives as p
from ...primitives.scalar.formula import Expr
from ...primitives.terms import Builder, Term

BOOL, INT64, FLOAT64 = np.dtype(bool), np.dtype(np.int64), np.dtype(np.float64)
SOURCE: dict[str, Any] = {"hints": ("ctx",)}  # the caller's choice, not the operator's


def require(condition: Any, rule: str, *marks: tuple[Term, int]) -> None:
    if not condition:
        raise Misfit(rule, *marks)


def require_integers(*terms: Term) -> None:
    for term in terms:
        if term.dtype.kind == "f":
            raise Misfit(f"needs integers, not {term.dtype}", kind="type")


def promoted(*terms: Term) -> list[Term]:
    """In one type, which has to hold every integer."""
    dtype = functools.reduce(common_type, (term.dtype for term in terms))
    return [term.exactly_as(dtype, "Mixing types") for term in terms]


def with_one_float_type(*terms: Term) -> list[Term]:
    """Integers are left as they are, for an operator that promotes them itself."""
    dtype = functools.reduce(common_type, (term.dtype for term in terms))
    return [term.astype(dtype) if term.dtype.kind == "f" else term for term in terms]


def floating(term: Term) -> Term:
    return term if term.dtype.kind == "f" else term.astype(FLOAT32)


def counting(term: Term) -> Term:
    return term.astype(INT64) if term.dtype == BOOL else term


def axis_of(term: Term, axis: int) -> int:
    return normalize_axis_index(axis, term.ndim)


def axes_of(term: Term, axes: Shape | None) -> Shape:
    """Counted from the front; all of them for None."""
    return tuple(range(term.ndim)) if axes is None else normalize_axis_tuple(axes, term.ndim)


def along(term: Term, axis: int | None) -> tuple[Term, int]:
    """`term` and its axis, where None means that of the flattened array."""
    return (term.reshape((term.size,)), 0) if axis is None else (term, axis_of(term, axis))


def resized(shape: Shape, axis: int, *sizes: int) -> Shape:
    """`shape` with `sizes` in place of one axis."""
    return (*shape[:axis], *sizes, *shape[axis + 1 :])


def with_rank(term: Term, ndim: int) -> Term:
    return term.reshape((1,) * (ndim - term.ndim) + term.shape)


def stand_in(shape: Shape) -> np.ndarray:
    """An array without memory, on which NumPy works out a shape."""
    return np.broadcast_to(False, shape)


def filled(F: Builder, shape: Shape, dtype: np.dtype, value: float) -> Term:
    require(min(shape, default=0) >= 0, f"cannot make an array of shape {shape}")
    return F.full(Spec(shape, dtype), value)


def permuted(F: Builder, term: Term, order: Iterable[int]) -> Term:
    order = tuple(order)
    moved = [axis for axis in order if term.shape[axis] != 1]
    if moved == sorted(moved):
        return term.reshape(term.shape[axis] for axis in order)
    return F.transpose(term, axes=order)


def swapped(F: Builder, term: Term) -> Term:
    """Each matrix transposed."""
    return permuted(F, term, (*range(term.ndim - 2), term.ndim - 1, term.ndim - 2))


def part(F: Builder, term: Term, axis: int, start: int | None, stop: int | None) -> Term:
    start, count, _ = span(slice(start, stop), term.shape[axis])
    stop = start + count
    if stop - start == term.shape[axis]:
        return term
    if stop > start and term.size:
        return F.slice_axis(term, axis=axis, begin=start, end=stop)
    return F._getitem(term, selection=(*[(None, None, None)] * axis, (start, stop, None)))


def picked(F: Builder, term: Term, axis: int, indices: np.ndarray) -> Term:
    return F.take(term, F.constant(indices.astype(INT64)), axis=axis)


def joined(F: Builder, terms: Sequence[Term], axis: int) -> Term:
    return terms[0] if len(terms) == 1 else F.Concat(*promoted(*terms), dim=axis)


def reduced(F: Builder, name: str, term: Term, axes: Shape, keepdims: bool) -> Term:
    """A classic reduction, for which no axes would mean all and a single number has one axis."""
    if not axes:
        return term
    result = getattr(F, name)(term, axis=axes, keepdims=keepdims)
    return result.reshape(()) if len(axes) == term.ndim and not keepdims else result


def root_of_sum(F: Builder, total: Term, order: float) -> Term:
    """The last step of a norm. At 0, where a norm has a kink, its gradient is 0."""

    def root(x: Expr, exponent: Expr) -> Expr:
        safe = p.where(x == 0, 1, x)
        return p.where(x == 0, 0, p.sqrt(safe) if order == 2 else safe**exponent)

    return F.pointwise(root, total, exponent=1 / order)
