"""Factors, inverses and determinants of the matrices in the last two axes of arrays."""

from typing import Any

import numpy as np

from ..ir.dim import Dim, Extent
from ..ir.equations import Equations, Operand
from ..ir.errors import ArgumentError
from ..primitives.floats import OnFloats
from .derived import HandDerived
from .linalg import linalg, matrices, solve_triangular, squares


class Factoring(HandDerived, OnFloats):
    """An operator that LAPACK computes, by default on square matrices and in their shape."""

    differentiable = ("A",)

    def infer(self, s: Equations, A: Operand) -> Any:
        squares(s, A)
        return A.shape

    def attempt(self, routine: Any, a: np.ndarray, problem: str) -> Any:
        try:
            return routine(a.astype(np.promote_types(a.dtype, np.float32), copy=False))
        except np.linalg.LinAlgError:
            raise ArgumentError(f"{self.name}: a matrix {problem}.") from None


def _mirrored(a: np.ndarray) -> np.ndarray:
    """The symmetric matrix with the lower triangle of `a`."""
    return np.tril(a) + np.tril(a, -1).mT


@linalg("potrf")
class Cholesky(Factoring):
    """The lower triangular L for which `L @ L.T` is the symmetric, positive definite A."""

    def numpy(self, a: np.ndarray) -> np.ndarray:
        return self.attempt(np.linalg.cholesky, a, "is not positive definite")

    def numpy_grad(self, g: np.ndarray, output: np.ndarray) -> np.ndarray:
        half = solve_triangular(output.mT, _mirrored(output.mT @ g), lower=False)
        return 0.5 * solve_triangular(output.mT, half.mT, lower=False)


@linalg("potri")
class CholeskyInverse(Factoring):
    """The inverse of `A @ A.T`, for a lower triangular A such as `potrf` gives."""

    def numpy(self, a: np.ndarray) -> np.ndarray:
        identity = np.broadcast_to(np.eye(a.shape[-1], dtype=a.dtype), a.shape)
        inverse = solve_triangular(a, identity, lower=True)
        return inverse.mT @ inverse

    def numpy_grad(self, g: np.ndarray, A: np.ndarray, output: np.ndarray) -> np.ndarray:
        return -np.tril(output @ (g + g.mT) @ output @ np.tril(A))


@linalg("inverse")
class Inverse(Factoring):
    """The inverse of each square matrix."""

    def numpy(self, a: np.ndarray) -> np.ndarray:
        return self.attempt(np.linalg.inv, a, "is singular")

    def numpy_grad(self, g: np.ndarray, output: np.ndarray) -> np.ndarray:
        return -output.mT @ g @ output.mT


def _inverse_transposed(a: np.ndarray) -> np.ndarray:
    """Zeros where `a` is singular."""
    regular = (np.linalg.slogdet(a.astype(np.float64))[0] != 0)[..., None, None]
    return regular * np.linalg.inv(np.where(regular, a, np.eye(a.shape[-1]))).mT


@linalg("det")
class Determinant(Factoring):
    """The determinant of each square matrix. A singular one gets no gradient."""

    def output_names(self) -> tuple[str, ...]:
        return ("output0",)

    def infer(self, s: Equations, A: Operand) -> list[tuple[Extent, ...]]:
        return [squares(s, A)[0] or (1,)] * len(s.outs)

    def numpy(self, a: np.ndarray) -> Any:
        return np.linalg.det(a.astype(np.float64))

    def numpy_grad(self, g: Any, A: np.ndarray, output0: np.ndarray) -> np.ndarray:
        return (g * output0)[..., None, None] * _inverse_transposed(A)


@linalg("slogdet")
class LogDeterminant(Determinant):
    """The sign of each square matrix's determinant, and the logarithm of its absolute value."""

    def output_names(self) -> tuple[str, ...]:
        return ("output0", "output1")

    def numpy(self, a: np.ndarray) -> Any:
        return tuple(np.linalg.slogdet(a.astype(np.float64)))

    def numpy_grad(self, g: Any, A: np.ndarray) -> np.ndarray:  # type: ignore[override]
        return g[1][..., None, None] * _inverse_transposed(A)


@linalg("gelqf")
class LQ(Factoring):
    """Q with orthonormal rows, and the lower triangular L, for which `L @ Q` is A."""

    def output_names(self) -> tuple[str, ...]:
        return ("output0", "output1")

    def infer(self, s: Equations, A: Operand) -> list[tuple[Dim, ...]]:
        batch, rows, columns = matrices(s, A)
        s.require(rows <= columns, "needs at least as many columns as rows", rows, columns)
        return [A.shape, (*batch, rows, rows)]

    def numpy(self, a: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        q, r = self.attempt(np.linalg.qr, a.mT, "could not be factored")
        return q.mT, r.mT

    def numpy_grad(self, g: Any, output0: np.ndarray, output1: np.ndarray) -> np.ndarray:
        q, lower = output0, output1
        inner = _mirrored(lower.mT @ g[1] - g[0] @ q.mT)
        return solve_triangular(lower.mT, g[0] + inner @ q, lower=False)


@linalg("syevd")
class Eigen(Factoring):
    """The eigenvectors of the symmetric A, as rows, and its eigenvalues in rising order.

    Each vector's largest element is positive.
    """

    def output_names(self) -> tuple[str, ...]:
        return ("output0", "output1")

    def infer(self, s: Equations, A: Operand) -> list[tuple[Dim, ...]]:
        batch, side = squares(s, A)
        s.require(side.value != 0, "needs matrices that are not empty", side)
        return [A.shape, (*batch, side)]

    def numpy(self, a: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        values, columns = self.attempt(np.linalg.eigh, a, "has eigenvalues that do not converge")
        largest = np.take_along_axis(columns.mT, abs(columns.mT).argmax(-1, keepdims=True), -1)
        return columns.mT * np.sign(largest), values

    def numpy_grad(self, g: Any, output0: np.ndarray, output1: np.ndarray) -> np.ndarray:
        rows, values = output0, output1
        turn = g[0] @ rows.mT
        gaps = np.maximum(values[..., None] - values[..., None, :], np.finfo(rows.dtype).tiny)
        inner = _mirrored(np.tril(turn - turn.mT, -1) / (2 * gaps))
        return rows.mT @ (inner + g[1][..., None] * np.eye(rows.shape[-1])) @ rows
