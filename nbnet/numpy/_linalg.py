"""The functions of `np.linalg`."""

from typing import Any, NamedTuple

import numpy

from .._core import ArgumentError
from ._call import Axes, Tensor, apply, is_number
from ._host import hosted


class Factors(NamedTuple):
    Q: Tensor
    R: Tensor


def norm(x: Tensor, ord: Any = None, axis: Axes = None, keepdims: bool = False) -> Tensor:
    """The norm of the vectors along one axis, or of the matrices in two.

    `ord` is a number, or for matrices `'fro'` or `'nuc'`. By default it is the root of the sum of
    squares, which without `axis` is taken over the whole array.
    """
    # The flags are those of MXNet's JSON.
    flags = {None: -2 if axis is None else 1, "fro": 1, "f": 1, "nuc": 2}
    if not is_number(ord) and ord not in list(flags):
        raise ArgumentError(f"ord must be a number, 'fro', 'nuc' or None, not {ord!r}.")
    flag = flags.get(ord, 0 if ord in (2, -2) and numpy.size(axis) == 2 else -1)  # type: ignore[arg-type]
    order = 2 if ord in flags else ord
    return apply("_npi_norm", x, ord=order, axis=axis, keepdims=keepdims, flag=flag)


def inv(a: Tensor) -> Tensor:
    """The inverse."""
    return apply("_npi_inv", a)


def pinv(a: Tensor, rcond: Any = 1e-15, hermitian: bool = False) -> Tensor:
    """The pseudo-inverse. Singular values up to `rcond` times the largest count as 0."""
    if is_number(rcond):
        return apply("_npi_pinv_scalar_rcond", a, rcond=rcond, hermitian=hermitian)
    return apply("_npi_pinv", a, rcond, hermitian=hermitian)


def det(a: Tensor) -> Tensor:
    """The determinant."""
    return apply("_npi_det", a)


def slogdet(a: Tensor) -> tuple[Tensor, Tensor]:
    """The determinant's sign, and the logarithm of its absolute value."""
    return tuple(apply("_npi_slogdet", a))


def cholesky(a: Tensor) -> Tensor:
    """The lower triangular L for which `L @ L.T` is the symmetric, positive definite `a`."""
    return apply("_npi_cholesky", a)


def svd(a: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """U, S and V with `(U * S) @ V` equal to `a`: NumPy's with `full_matrices=False`."""
    return tuple(apply("_npi_svd", a))


def solve(a: Tensor, b: Tensor) -> Tensor:
    """The x for which `a @ x` is `b`. A `b` with one axis fewer than `a` holds vectors."""
    return apply("_npi_solve", a, b)


def eigh(a: Tensor, UPLO: str = "L") -> tuple[Tensor, Tensor]:
    """The rising eigenvalues and the eigenvectors, as columns, of a symmetric matrix.

    It is read from its lower triangle, or for `'U'` from its upper one.
    """
    return tuple(apply("_npi_eigh", a, UPLO=UPLO))


def eigvalsh(a: Tensor, UPLO: str = "L") -> Tensor:
    """The eigenvalues of `eigh`."""
    return apply("_npi_eigvalsh", a, UPLO=UPLO)


def eig(a: Tensor) -> tuple[Tensor, Tensor]:
    """The eigenvalues, which must be real, and the eigenvectors as columns. It has no gradient."""
    return tuple(apply("_npi_eig", a))


def eigvals(a: Tensor) -> Tensor:
    """The eigenvalues of `eig`."""
    return apply("_npi_eigvals", a)


def tensorinv(a: Tensor, ind: int = 2) -> Tensor:
    """The inverse under `tensordot` over `ind` axes."""
    return apply("_npi_tensorinv", a, ind=ind)


def tensorsolve(a: Tensor, b: Tensor, axes: Axes = None) -> Tensor:
    """The x for which `tensordot(a, x, x.ndim)` is `b`, once `axes` of `a` are moved to its end."""
    return apply("_npi_tensorsolve", a, b, a_axes=axes)


def qr(a: Tensor, mode: str = "reduced") -> Any:
    """Q with orthonormal columns and the upper triangular R, for which `Q @ R` is `a`.

    `'r'` gives R alone. `'complete'` gives a square Q, and so no gradient if `a` is tall.
    """
    if mode not in ("reduced", "complete", "r"):
        raise ArgumentError(f"mode must be 'reduced', 'complete' or 'r', not {mode!r}.")
    factors = Factors(*apply("_npx_qr", a, complete=mode == "complete"))
    return factors.R if mode == "r" else factors


def matrix_power(a: Tensor, n: int) -> Tensor:
    """The product of `n` copies of a square matrix, or for a negative `n` of its inverse."""
    return apply("_npx_matrix_power", a, n=n)


def matrix_rank(A: Tensor, tol: Any = None, hermitian: bool = False) -> Tensor:
    """How many singular values are above `tol`, which by default is their rounding error."""
    return apply("_npx_matrix_rank", A, tol, hermitian=hermitian)


def cond(x: Tensor, p: Any = None) -> Tensor:
    """The condition number: the norm `p`, by default 2, of the matrix times that of its inverse."""
    axes = (-2, -1)
    if p not in (None, 2, -2):
        return norm(x, p, axes) * norm(inv(x), p, axes)
    return norm(x, p or 2, axes) / norm(x, -(p or 2), axes)


def multi_dot(arrays: Any, *, out: Any = None) -> Tensor:
    """The product of matrices, in an order that takes little work. The ends may be vectors."""
    return apply("_npx_multi_dot", *arrays, out=out)


lstsq = hosted("lstsq", numpy.linalg.lstsq)
