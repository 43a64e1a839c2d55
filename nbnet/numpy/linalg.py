"""`np.linalg`: functions of the matrices in the last two axes of an array."""

from typing import Any as _Any

import numpy as _numpy

from .._core import ArgumentError as _ArgumentError
from ._call import Axes as _Axes
from ._call import Tensor as _Tensor
from ._call import apply as _apply
from ._call import is_number as _is_number
from ._host import hosted as _hosted


def norm(x: _Tensor, ord: _Any = None, axis: _Axes = None, keepdims: bool = False) -> _Tensor:
    """The norm of the vectors along one axis, or of the matrices in two.

    `ord` is a number, or for matrices `'fro'` or `'nuc'`. By default it is the root of the sum of
    squares, which without `axis` is taken over the whole array.
    """
    # The flags are those of MXNet's JSON.
    flags = {None: -2 if axis is None else 1, "fro": 1, "f": 1, "nuc": 2}
    if not _is_number(ord) and ord not in list(flags):
        raise _ArgumentError(f"ord must be a number, 'fro', 'nuc' or None, not {ord!r}.")
    flag = flags.get(ord, 0 if ord in (2, -2) and _numpy.size(axis) == 2 else -1)  # type: ignore[arg-type]
    order = 2 if ord in flags else ord
    return _apply("_npi_norm", x, ord=order, axis=axis, keepdims=keepdims, flag=flag)


def inv(a: _Tensor) -> _Tensor:
    """The inverse."""
    return _apply("_npi_inv", a)


def pinv(a: _Tensor, rcond: _Any = 1e-15, hermitian: bool = False) -> _Tensor:
    """The pseudo-inverse. Singular values up to `rcond` times the largest count as 0."""
    if _is_number(rcond):
        return _apply("_npi_pinv_scalar_rcond", a, rcond=rcond, hermitian=hermitian)
    return _apply("_npi_pinv", a, rcond, hermitian=hermitian)


def det(a: _Tensor) -> _Tensor:
    """The determinant."""
    return _apply("_npi_det", a)


def slogdet(a: _Tensor) -> tuple[_Tensor, _Tensor]:
    """The determinant's sign, and the logarithm of its absolute value."""
    return tuple(_apply("_npi_slogdet", a))


def cholesky(a: _Tensor) -> _Tensor:
    """The lower triangular L for which `L @ L.T` is the symmetric, positive definite `a`."""
    return _apply("_npi_cholesky", a)


def svd(a: _Tensor) -> tuple[_Tensor, _Tensor, _Tensor]:
    """U, S and V with `(U * S) @ V` equal to `a`: NumPy's with `full_matrices=False`."""
    return tuple(_apply("_npi_svd", a))


def solve(a: _Tensor, b: _Tensor) -> _Tensor:
    """The x for which `a @ x` is `b`. A `b` with one axis fewer than `a` holds vectors."""
    return _apply("_npi_solve", a, b)


def eigh(a: _Tensor, UPLO: str = "L") -> tuple[_Tensor, _Tensor]:
    """The rising eigenvalues and the eigenvectors, as columns, of a symmetric matrix.

    It is read from its lower triangle, or for `'U'` from its upper one.
    """
    return tuple(_apply("_npi_eigh", a, UPLO=UPLO))


def eigvalsh(a: _Tensor, UPLO: str = "L") -> _Tensor:
    """The eigenvalues of `eigh`."""
    return _apply("_npi_eigvalsh", a, UPLO=UPLO)


def eig(a: _Tensor) -> tuple[_Tensor, _Tensor]:
    """The eigenvalues, which must be real, and the eigenvectors as columns. It has no gradient."""
    return tuple(_apply("_npi_eig", a))


def eigvals(a: _Tensor) -> _Tensor:
    """The eigenvalues of `eig`."""
    return _apply("_npi_eigvals", a)


def tensorinv(a: _Tensor, ind: int = 2) -> _Tensor:
    """The inverse under `tensordot` over `ind` axes."""
    return _apply("_npi_tensorinv", a, ind=ind)


def tensorsolve(a: _Tensor, b: _Tensor, axes: _Axes = None) -> _Tensor:
    """The x for which `tensordot(a, x, x.ndim)` is `b`, once `axes` of `a` are moved to its end."""
    return _apply("_npi_tensorsolve", a, b, a_axes=axes)


cond = _hosted("cond", _numpy.linalg.cond)
lstsq = _hosted("lstsq", _numpy.linalg.lstsq)
matrix_power = _hosted("matrix_power", _numpy.linalg.matrix_power)
matrix_rank = _hosted("matrix_rank", _numpy.linalg.matrix_rank)
multi_dot = _hosted("multi_dot", _numpy.linalg.multi_dot)
qr = _hosted("qr", _numpy.linalg.qr)
