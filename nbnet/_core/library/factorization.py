"""Factors, inverses and determinants of the matrices in the last two axes of arrays."""

from typing import Any

import numpy as np

from ..ir.dim import Dim, Extent
from ..ir.dtype import FLOAT64
from ..ir.equations import Equations, Operand
from ..ir.op import register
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
        """A singular matrix has cofactors too, which the logarithm cannot give."""
        each = (*a.shape[:-2], 1, 1)
        wide = a.astype(FLOAT64)
        sign, logarithm = (x.reshape(each) for x in F._slogdet(wide))
        regular = inverse(F.pointwise(where, sign, wide, identity_like(wide))).mT
        singular = F.call(_cofactors, [wide, sign], wide.spec)
        return (sign * F.exp(logarithm) * regular + singular).astype(g.dtype) * g.reshape(each)


def _cofactors(a: np.ndarray, sign: np.ndarray) -> np.ndarray:
    """Those of the singular matrices, and zeros for the others."""
    result, is_singular = np.zeros_like(a), (sign[..., 0, 0] == 0) & np.isfinite(a).all((-2, -1))
    if is_singular.any():
        u, values, v = np.linalg.svd(a[is_singular])
        size = np.linalg.det(u @ v) * values[:, :-1].prod(1)
        result[is_singular] = size[:, None, None] * u[..., -1:] * v[:, -1:]
    return result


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
