"""Factors, inverses and determinants of the matrices in the last two axes of arrays."""

from typing import Any

import numpy as np

from ..ir.dim import Dim, Extent
from ..ir.dtype import FLOAT64
from ..ir.equations import Equations, Operand
from ..ir.op import register
from ..ir.spec import Spec
from ..primitives import factorizations
from ..primitives.factorizations import inverse
from ..primitives.floats import OnFloats
from ..primitives.matrices import identity_like, matrices, mirrored, product, squares
from ..primitives.scalar.primitives import where
from ..primitives.terms import Builder, Term
from .linalg import linalg


class _OnSquares(OnFloats):
    def infer(self, s: Equations, A: Operand) -> Any:
        squares(s, A)
        return A.shape


@linalg("potrf")
class Cholesky(_OnSquares):
    """The lower triangular L for which `L @ L.T` is the symmetric, positive definite A."""

    def define(self, F: Builder, a: Term) -> Term:
        return F._cholesky(a, who=self.name)


@linalg("potri")
class CholeskyInverse(_OnSquares):
    """The inverse of `A @ A.T`, for a lower triangular A such as `potrf` gives."""

    def define(self, F: Builder, a: Term) -> Term:
        root = inverse(a.widened(), triangle="lower")
        return product(root, root, transpose_a=True)


@linalg("inverse")
class Inverse(_OnSquares):
    """The inverse of each square matrix."""

    def define(self, F: Builder, a: Term) -> Term:
        return inverse(a, who=self.name)

    def grad(self, F: Builder, g: Term, a: Term) -> Term:
        """Two products are quicker than solving again."""
        return -product(product(F.output, g, transpose_a=True), F.output, transpose_b=True)


class _Determinant(OnFloats):
    def infer(self, s: Equations, A: Operand) -> list[tuple[Extent, ...]]:
        return [squares(s, A)[0] or (1,)] * len(s.outs)


@linalg("det")
class Determinant(_Determinant):
    """The determinant of each square matrix."""

    def output_names(self) -> tuple[str, ...]:
        return ("output0",)

    def define(self, F: Builder, a: Term) -> Term:
        sign, logarithm = F._slogdet(a.astype(FLOAT64))
        return sign * F.exp(logarithm)

    def grad(self, F: Builder, g: Term, a: Term) -> Term:
        return F._cofactors(a.astype(FLOAT64)).astype(g.dtype) * g.reshape((*a.shape[:-2], 1, 1))


@register("_cofactors")
class Cofactors(_OnSquares):
    """The gradient of the determinant. A singular matrix has one too, which is smooth there."""

    def define(self, F: Builder, a: Term) -> Term:
        """Along a direction of rank 2 they are a parabola, which three regular matrices fix."""
        each, fixed = Spec((*a.shape[:-2], 1, 1), a.dtype), F.BlockGrad(a)
        away = F.call(_away_from_singular, [fixed], a.spec)
        counts = F.call(_lacks_two_ranks_at_most, [fixed], each)  # or they are flat at 0

        def at(step: int) -> Term:
            x = F.pointwise(where, counts, a + away * step, identity_like(a))
            sign, logarithm = (y.reshape(each.shape) for y in F._slogdet(x))
            return sign * F.exp(logarithm) * inverse(x).mT

        return (3 * (at(1) - at(2)) + at(3)) * counts

    def numpy(self, a: np.ndarray) -> np.ndarray:
        is_finite, result = np.isfinite(a).all((-2, -1)), np.full_like(a, np.nan)
        sign, logarithm = np.linalg.slogdet(a)
        if (is_regular := is_finite & (sign != 0)).any():
            size = (sign * np.exp(logarithm))[is_regular]
            result[is_regular] = size[:, None, None] * np.linalg.inv(a[is_regular]).mT
        if (is_singular := is_finite & (sign == 0)).any():
            u, values, v = np.linalg.svd(a[is_singular])
            size = np.linalg.det(u @ v) * values[:, :-1].prod(1)
            result[is_singular] = size[:, None, None] * u[..., -1:] * v[:, -1:]
        return result


def _away_from_singular(a: np.ndarray) -> np.ndarray:
    """For a nearly singular matrix: what raises its two least singular values to the third."""
    u, values, v = np.linalg.svd(np.nan_to_num(a, posinf=0, neginf=0))
    third, least = values[..., -3:, None][..., :1, :], values[..., -1:, None]
    size = np.where(least > 1e-6 * third, 0, np.where(third > 0, third, 1))
    return size * (u[..., -2:] @ v[..., -2:, :])


def _lacks_two_ranks_at_most(a: np.ndarray) -> np.ndarray:
    return np.linalg.matrix_rank(np.nan_to_num(a, posinf=0, neginf=0)) >= a.shape[-1] - 2


@linalg("slogdet")
class LogDeterminant(_Determinant):
    """The sign of each square matrix's determinant, and the logarithm of its absolute value."""

    def output_names(self) -> tuple[str, ...]:
        return ("output0", "output1")

    def define(self, F: Builder, a: Term) -> list[Term]:
        return F._slogdet(a)


@linalg("gelqf")
class LQ(OnFloats):
    """Q with orthonormal rows, and the lower triangular L, for which `L @ Q` is A."""

    def output_names(self) -> tuple[str, ...]:
        return ("output0", "output1")

    def infer(self, s: Equations, A: Operand) -> list[tuple[Dim, ...]]:
        batch, rows, columns = matrices(s, A)
        s.require(rows <= columns, "needs at least as many columns as rows", rows, columns)
        return [A.shape, (*batch, rows, rows)]

    def define(self, F: Builder, a: Term) -> list[Term]:
        return [each.mT for each in F._qr(a.mT, who=self.name)]


@linalg("syevd")
class Eigen(OnFloats):
    """The eigenvectors of the symmetric A, as rows, and its eigenvalues in rising order.

    Each vector's largest element is positive.
    """

    infer = factorizations.Eigen.infer

    def output_names(self) -> tuple[str, ...]:
        return ("output0", "output1")

    def define(self, F: Builder, a: Term) -> list[Term]:
        return F._eigh(a, who=self.name)


@register("_pinv")
class PseudoInverse(OnFloats):
    """The pseudo-inverse. Singular values up to `rcond` times the largest count as 0."""

    hermitian: bool = False
    any_type = ("rcond",)

    def infer(self, s: Equations, A: Operand, rcond: Operand) -> Any:
        batch, rows, columns = matrices(s, A)
        return (*batch, columns, rows)

    def define(self, F: Builder, a: Term, rcond: Term) -> Term:
        a = a.widened()
        u, values, v = F._svd(mirrored(a) if self.hermitian else a, who=self.name)
        least = values[..., :1] * rcond.astype(a.dtype)[..., None]
        kept = F.pointwise(lambda x, least: where(x > least, 1 / x, 0), values, least)
        return product(v * kept[..., None], u, transpose_a=True, transpose_b=True)

    def grad(self, F: Builder, g: Term, a: Term, rcond: Term) -> Term:
        """It holds where singular values are equal, as that of their vectors does not."""
        y, turned = F.output, g.mT
        left, right = turned - a @ (y @ turned), turned - (turned @ y) @ a
        return left @ y @ y.mT + y.mT @ y @ right - y.mT @ g @ y.mT
