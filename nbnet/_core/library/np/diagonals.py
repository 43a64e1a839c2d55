"""`np` operators on the diagonals and triangles of matrices."""

from collections.abc import Callable

from ...ir.dtype import FLOAT32, DType
from ...ir.spec import Shape
from ...primitives.scalar.formula import Expr
from ...primitives.terms import Builder, Term
from ..defined import operator
from .common import BOOL, SOURCE, axes_of, choose, holds, number, padded, reduced, require
from .shapes import moveaxis


def _by_diagonal(F: Builder, rows: int, columns: int, k: int, test: Callable[..., Expr]) -> Term:
    """A matrix of bools: `test(column, the column in which diagonal k crosses that row)`."""
    require(rows >= 0 and columns >= 0, f"cannot make a matrix of {rows} by {columns}")
    return holds(test, F.iota(columns), (F.iota(rows) + k).reshape((rows, 1)))


@operator("_npi_eye", **SOURCE)
def eye(F: Builder, *, N: int, M: int | None = None, k: int = 0, dtype: DType = FLOAT32) -> Term:
    return _by_diagonal(F, N, N if M is None else M, k, lambda j, at: j == at).astype(dtype)


@operator("_npi_identity", **SOURCE)
def identity(F: Builder, *, shape: Shape, dtype: DType = FLOAT32) -> Term:
    return eye(F, N=shape[0], dtype=dtype)


@operator("_npx_tri", **SOURCE)
def tri(F: Builder, *, N: int, M: int | None = None, k: int = 0, dtype: DType = FLOAT32) -> Term:
    return _by_diagonal(F, N, N if M is None else M, k, lambda j, at: j <= at).astype(dtype)


def _triangle(name: str, test: Callable[..., Expr]) -> None:
    @operator(name)
    def expand(F: Builder, a: Term, *, k: int = 0) -> Term:
        require(a.ndim, "needs an input with at least one axis")
        rows, columns = a.shape[-2:] if a.ndim > 1 else a.shape * 2
        return choose(_by_diagonal(F, rows, columns, k, test), a, number(a, 0))


_triangle("_npi_tril", lambda j, at: j <= at)
_triangle("_npx_triu", lambda j, at: j >= at)


@operator("_np_diagonal")
def diagonal(F: Builder, a: Term, *, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Term:
    moved = moveaxis(F, a, source=axes_of(a, (axis1, axis2)), destination=(-2, -1))
    *rest, rows, columns = moved.shape
    row, column = max(-offset, 0), max(offset, 0)
    count = max(min(rows - row, columns - column), 0)
    places = F.iota(count) * (columns + 1) + (row * columns + column)
    return F.take(moved.reshape((*rest, rows * columns)), places, axis=len(rest))


@operator("_np_trace")
def trace(F: Builder, a: Term, *, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Term:
    values = diagonal(F, a, offset=offset, axis1=axis1, axis2=axis2)
    return reduced(values, "sum", (values.ndim - 1,))


@operator("_np_diagflat")
def diagflat(F: Builder, a: Term, *, k: int = 0) -> Term:
    by_column = padded(a.reshape((a.size,)), 0, max(k, 0), max(-k, 0))
    return choose(eye(F, N=by_column.size, k=k, dtype=BOOL), by_column, number(a, 0))


@operator("_np_diag")
def diag(F: Builder, a: Term, *, k: int = 0) -> Term:
    require(a.ndim in (1, 2), "needs a vector or a matrix")
    return diagflat(F, a, k=k) if a.ndim == 1 else diagonal(F, a, offset=k)


@operator("_npi_diag_indices_from")
def diag_indices_from(F: Builder, a: Term) -> Term:
    require(
        a.ndim >= 2 and a.shape == a.shape[:1] * a.ndim, "needs at least two axes, all of one size"
    )
    return F.iota(a.shape[0]).broadcast_to((a.ndim, a.shape[0]))
