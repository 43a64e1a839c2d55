"""What LAPACK computes, for the matrices in the last two axes of an array."""

from collections.abc import Callable
from typing import Any, Literal

import numpy as np

from ..ir.dim import Dim, Extent
from ..ir.equations import Equations, Operand
from ..ir.errors import ArgumentError
from ..ir.op import register
from .floats import OnFloats
from .matrices import identity_like, matrices, mirrored, product, squares, triangle
from .scalar import primitives as p
from .terms import Builder, Term


def _wide(a: np.ndarray) -> np.ndarray:
    return a.astype(np.promote_types(a.dtype, np.float32), copy=False)


class _Factoring(OnFloats):
    who: str | None = None  # the operator that an error speaks of

    def attempt(self, routine: Callable[..., Any], problem: str, *inputs: np.ndarray) -> Any:
        try:
            return routine(*map(_wide, inputs))
        except np.linalg.LinAlgError:
            raise ArgumentError(f"{self.who or self.name}: a matrix {problem}.") from None


@register("_solve")
class Solve(_Factoring):
    """X for which `A @ X` is B, for each square A. The leading axes must be the same.

    With `triangle`, only that part of A is read, and a 0 on its diagonal gives NaN.
    """

    triangle: Literal["lower", "upper"] | None = None
    transposed: bool = False  # it is `A.T @ X` that is B

    def infer(self, s: Equations, A: Operand, B: Operand) -> Any:
        batch, side = squares(s, A)
        return s.match(B, *batch, side, None)

    def numpy(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        if self.triangle is None:
            return self.attempt(np.linalg.solve, "is singular", a.mT if self.transposed else a, b)
        from scipy.linalg import solve_triangular  # slow to import

        a, b, how = _wide(a), _wide(b), (int(self.transposed), self.triangle == "lower")
        result = np.full_like(b, np.nan)
        for index in np.ndindex(*b.shape[:-2]) if b.size else ():
            if a[index].diagonal().all():
                result[index] = solve_triangular(a[index], b[index], *how, check_finite=False)
        return result

    def grad(self, F: Builder, g: Term, a: Term, b: Term) -> list[Term]:
        [of_b] = F.apply(self.replace(transposed=not self.transposed), a, g)
        left, right = (F.output, of_b) if self.transposed else (of_b, F.output)
        of_a = -product(left, right, transpose_b=True)
        return [triangle(of_a, self.triangle == "lower") if self.triangle else of_a, of_b]


def inverse(a: Term, **attributes: Any) -> Term:
    return a.F._solve(a, identity_like(a).broadcast_to(a.shape), **attributes)


@register("_cholesky")
class Cholesky(_Factoring):
    """The lower triangular L for which `L @ L.T` is A. Its gradient is a symmetric matrix."""

    def infer(self, s: Equations, A: Operand) -> Any:
        squares(s, A)
        return A.shape

    def numpy(self, a: np.ndarray) -> np.ndarray:
        return self.attempt(np.linalg.cholesky, "is not positive definite", a)

    def grad(self, F: Builder, g: Term, a: Term) -> Term:
        def divided(x: Term) -> Term:
            return F._solve(F.output, x, triangle="lower", transposed=True)

        return divided(divided(mirrored(product(F.output, g, transpose_a=True))).mT) / 2


@register("_slogdet")
class LogDeterminant(_Factoring):
    """The sign of each determinant, and the logarithm of its size, which is flat at -infinity."""

    def output_names(self) -> tuple[str, ...]:
        return ("sign", "logarithm")

    def infer(self, s: Equations, A: Operand) -> list[tuple[Dim, ...]]:
        return [squares(s, A)[0]] * 2

    def numpy(self, a: np.ndarray) -> Any:
        return tuple(np.linalg.slogdet(_wide(a)))

    def grad(self, F: Builder, g: list[Term], a: Term) -> Term:
        sign, head = (x.reshape((*x.shape, 1, 1)) for x in (F.outputs[0], g[1]))
        slopes = inverse(F.pointwise(p.where, sign, a, identity_like(a))).mT
        return F.pointwise(lambda sign, g, x: p.where(sign, g * x, 0), sign, head, slopes)


@register("_qr")
class QR(_Factoring):
    """Q with orthonormal columns and the upper triangular R, for which `Q @ R` is A."""

    def output_names(self) -> tuple[str, ...]:
        return ("q", "r")

    def infer(self, s: Equations, A: Operand) -> list[tuple[Extent, ...]]:
        batch, rows, columns = matrices(s, A)
        rank = min(rows, columns)
        return [(*batch, rows, rank), (*batch, rank, columns)]

    def numpy(self, a: np.ndarray) -> Any:
        return tuple(self.attempt(np.linalg.qr, "could not be factored", a))

    def grad(self, F: Builder, g: list[Term], a: Term) -> Term:
        (q, r), (of_q, of_r), (rows, columns) = F.outputs, g, a.shape[-2:]
        if rows >= columns:
            return _through_qr(q, r, of_q, of_r)
        # The first columns decide Q, and the rest of R is `Q.T` times the others.
        of_rest = of_r[..., rows:]
        of_q = of_q + product(a[..., rows:], of_rest, transpose_b=True)
        first = _through_qr(q, r[..., :rows], of_q, of_r[..., :rows])
        return F.Concat(first, q @ of_rest, dim=a.ndim - 1)


def _through_qr(q: Term, r: Term, of_q: Term, of_r: Term) -> Term:
    inner = mirrored(product(r, of_r, transpose_b=True) - product(of_q, q, transpose_a=True))
    return q.F._solve(r, (of_q + q @ inner).mT, triangle="upper").mT


def _diagonal_matrices(values: Term, like: Term) -> Term:
    return values[..., None] * identity_like(like)


@register("_eigh")
class Eigen(_Factoring):
    """The eigenvectors of the symmetric A, as rows, and its eigenvalues in rising order.

    It reads the lower triangle. Each vector's largest element is positive.
    """

    def output_names(self) -> tuple[str, ...]:
        return ("vectors", "values")

    def infer(self, s: Equations, A: Operand) -> list[tuple[Dim, ...]]:
        batch, side = squares(s, A)
        s.require(side.value != 0, "needs matrices that are not empty", side)
        return [A.shape, (*batch, side)]

    def numpy(self, a: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        values, columns = self.attempt(np.linalg.eigh, "has eigenvalues that do not converge", a)
        largest = np.take_along_axis(columns.mT, abs(columns.mT).argmax(-1, keepdims=True), -1)
        return columns.mT * np.sign(largest), values

    def grad(self, F: Builder, g: list[Term], a: Term) -> Term:
        rows, values = F.outputs
        turn = product(g[0], rows, transpose_b=True)
        gaps = (values[..., None] - values[..., None, :]) * 2
        inner = F.pointwise(_unless_still, turn - turn.mT, gaps) + _diagonal_matrices(g[1], a)
        return product(rows, inner, transpose_a=True) @ rows


def _unless_still(turn: Any, gap: Any) -> Any:
    """Equal eigenvalues do no harm while nothing turns their vectors."""
    return turn / p.where((gap == 0) & (turn == 0), 1, gap)


@register("_svd")
class SingularValues(_Factoring):
    """U, the singular values S and V, with `(U * S) @ V` equal to A and no more of them needed."""

    def output_names(self) -> tuple[str, ...]:
        return ("u", "values", "v")

    def infer(self, s: Equations, A: Operand) -> list[tuple[Extent, ...]]:
        batch, rows, columns = matrices(s, A)
        rank = min(rows, columns)
        return [(*batch, rows, rank), (*batch, rank), (*batch, rank, columns)]

    def numpy(self, a: np.ndarray) -> Any:
        return tuple(self.attempt(lambda a: np.linalg.svd(a, False), "could not be factored", a))

    def grad(self, F: Builder, g: list[Term], a: Term) -> Term:
        (u, values, v), (of_u, of_values, of_v) = F.outputs, g
        row, column = values[..., None, :], values[..., None]
        turn_u, turn_v = product(u, of_u, transpose_a=True), product(v, of_v, transpose_b=True)
        turns = (turn_u - turn_u.mT) * row + column * (turn_v - turn_v.mT)
        inner = F.pointwise(_quotient, turns, row * row - column * column)
        inner += _diagonal_matrices(of_values, inner)
        beside_u = F.pointwise(_quotient, of_u - u @ turn_u, row)
        beside_v = F.pointwise(_quotient, of_v - product(turn_v, v, transpose_a=True), column)
        return u @ (inner @ v + beside_v) + beside_u @ v


def _quotient(above: Any, below: Any) -> Any:
    """0 where `below` is: equal singular values leave their vectors free to turn."""
    return p.where(below == 0, 0, above / p.where(below == 0, 1, below))
