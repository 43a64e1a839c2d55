"""NumPy's rules for types and axes, and small steps that many definitions take."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from ...ir.dtype import BOOL, FLOAT32, FLOAT64, INT64, DType
from ...ir.errors import Misfit
from ...ir.promotion import common_type
from ...ir.scalars import kind_of
from ...ir.shapes import span
from ...ir.spec import Shape, Spec
from ...primitives.scalar import primitives as p
from ...primitives.scalar.formula import Expr
from ...primitives.terms import Builder, Term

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


def as_asked(term: Term, dtype: DType | None, who: str) -> Term:
    """In a `dtype` that the user named. As in NumPy that drops a fraction, but nothing wraps."""
    if dtype is None or dtype.kind not in "iu":
        return term.astype(dtype or term.dtype)
    return (term.F.trunc(term) if term.dtype.kind == "f" else term).exactly_as(dtype, who)


def as_wide_floats(x: Term) -> Term:
    """Products overflow float16, and float32 would round large integers."""
    return x.widened() if x.dtype.kind == "f" else x.astype(FLOAT64)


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


def line(term: Term, axis: int, ndim: int) -> Term:
    """A vector laid along one of `ndim` axes."""
    return term.reshape(resized((1,) * ndim, axis, term.size))


def filled(F: Builder, shape: Shape, dtype: DType, value: float) -> Term:
    require(all(size >= 0 for size in shape), f"cannot make an array of shape {shape}")
    return F.full(Spec(shape, dtype), value)


def number(like: Term, value: float) -> Term:
    return like.F.full(Spec((), like.dtype), value)


def beside(x: Term, value: float) -> Term:
    """`value` in the type that it and `x` have together."""
    dtype = FLOAT32 if kind_of(value) is float and x.dtype.kind != "f" else x.dtype
    return x.F.full(Spec((), INT64 if dtype == BOOL else dtype), value)


def part(term: Term, axis: int, start: int | None, stop: int | None) -> Term:
    start, count, _ = span(slice(start, stop), term.shape[axis])
    if count == term.shape[axis]:
        return term
    return term[*[slice(None)] * axis, start : start + count]


def joined(terms: Sequence[Term], axis: int) -> Term:
    return terms[0] if len(terms) == 1 else terms[0].F.Concat(*promoted(*terms), dim=axis)


def stacked(terms: Sequence[Term], axis: int = 0) -> Term:
    return joined([x.reshape((*x.shape[:axis], 1, *x.shape[axis:])) for x in terms], axis)


def padded(term: Term, axis: int, before: int, after: int, value: Term | None = None) -> Term:
    """With zeros at either end of an axis, or with a `value` that broadcasts."""
    value = value or number(term, 0)
    first, last = (value.broadcast_to(resized(term.shape, axis, n)) for n in (before, after))
    return joined([x for x in (first, term, last) if x is term or x.shape[axis]], axis)


def holds(condition: Callable[..., Expr], *terms: Term, **scalars: float) -> Term:
    """As bools, where a scalar body is true."""
    return terms[0].F.pointwise(condition, *with_one_float_type(*terms), **scalars).astype(BOOL)


def is_nan(term: Term) -> Term:
    return holds(lambda x: x != x, term)


def choose(condition: Term, x: Term, y: Term) -> Term:
    x, y = promoted(x, y)
    if condition.dtype not in (BOOL, x.dtype):
        condition = condition.astype(BOOL)
    return x.F._where(condition.astype(x.dtype), x, y)


def checked(term: Term, test: Callable[[Any], Any], problem: str) -> Term:
    """`term`, of whose elements `test` has to hold. `{}` in `problem` is the first that fails."""
    return term.F._checked(term, test=test, role="parameter", problem=problem)


def count_of(term: Term, axes: Sequence[int]) -> int:
    return math.prod(term.shape[axis] for axis in axes)


def shape_without(shape: Shape, axes: Shape, keepdims: bool) -> Shape:
    return tuple(1 if i in axes else n for i, n in enumerate(shape) if keepdims or i not in axes)


def reduced(term: Term, how: str, axes: Shape, keepdims: bool = False) -> Term:
    """The sum, prod, max or min."""
    if not axes:
        return term
    return term.reduce(how, *axes).reshape(shape_without(term.shape, axes, keepdims))


def mean_over(term: Term, axes: Shape, keepdims: bool = False) -> Term:
    """That of integers is float64, in which their sum cannot overflow."""
    term = term if term.dtype.kind == "f" else term.astype(FLOAT64)
    return term.mean(*axes).reshape(shape_without(term.shape, axes, keepdims))


def root_of_sum(total: Term, order: float) -> Term:
    """The last step of a norm. At 0, where a norm has a kink, its gradient is 0."""

    def root(x: Expr, exponent: Expr) -> Expr:
        safe = p.where(x == 0, 1, x)
        return p.where(x == 0, 0, p.sqrt(safe) if order == 2 else safe**exponent)

    return total.F.pointwise(root, total, exponent=1 / order)
