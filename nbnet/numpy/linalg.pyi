# Written by python -m tools.write_interface
"""`np.linalg`: functions of the matrices in the last two axes of an array."""
from collections.abc import Sequence
from typing import Any
def cholesky(a: Any) -> Any:
    """The lower triangular L for which `L @ L.T` is the symmetric, positive definite `a`."""
def cond(*args: Any, **kwargs: Any) -> Any:
    """NumPy's `cond`, on a copy of the values. It has no gradient, and no Symbol."""
def det(a: Any) -> Any:
    """The determinant."""
def eig(a: Any) -> tuple[Any, Any]:
    """The eigenvalues, which must be real, and the eigenvectors as columns. It has no gradient."""
def eigh(a: Any, UPLO: str = 'L') -> tuple[Any, Any]:
    """The rising eigenvalues and the eigenvectors, as columns, of a symmetric matrix.

    It is read from its lower triangle, or for `'U'` from its upper one."""
def eigvals(a: Any) -> Any:
    """The eigenvalues of `eig`."""
def eigvalsh(a: Any, UPLO: str = 'L') -> Any:
    """The eigenvalues of `eigh`."""
def inv(a: Any) -> Any:
    """The inverse."""
def lstsq(*args: Any, **kwargs: Any) -> Any:
    """NumPy's `lstsq`, on a copy of the values. It has no gradient, and no Symbol."""
def matrix_power(*args: Any, **kwargs: Any) -> Any:
    """NumPy's `matrix_power`, on a copy of the values. It has no gradient, and no Symbol."""
def matrix_rank(*args: Any, **kwargs: Any) -> Any:
    """NumPy's `matrix_rank`, on a copy of the values. It has no gradient, and no Symbol."""
def multi_dot(*args: Any, **kwargs: Any) -> Any:
    """NumPy's `multi_dot`, on a copy of the values. It has no gradient, and no Symbol."""
def norm(x: Any, ord: Any = None, axis: int | Sequence[int] | None = None, keepdims: bool = False) -> Any:
    """The norm of the vectors along one axis, or of the matrices in two.

    `ord` is a number, or for matrices `'fro'` or `'nuc'`. By default it is the root of the sum of
    squares, which without `axis` is taken over the whole array."""
def pinv(a: Any, rcond: Any = 1e-15, hermitian: bool = False) -> Any:
    """The pseudo-inverse. Singular values up to `rcond` times the largest count as 0."""
def qr(*args: Any, **kwargs: Any) -> Any:
    """NumPy's `qr`, on a copy of the values. It has no gradient, and no Symbol."""
def slogdet(a: Any) -> tuple[Any, Any]:
    """The determinant's sign, and the logarithm of its absolute value."""
def solve(a: Any, b: Any) -> Any:
    """The x for which `a @ x` is `b`. A `b` with one axis fewer than `a` holds vectors."""
def svd(a: Any) -> tuple[Any, Any, Any]:
    """U, S and V with `(U * S) @ V` equal to `a`: NumPy's with `full_matrices=False`."""
def tensorinv(a: Any, ind: int = 2) -> Any:
    """The inverse under `tensordot` over `ind` axes."""
def tensorsolve(a: Any, b: Any, axes: int | Sequence[int] | None = None) -> Any:
    """The x for which `tensordot(a, x, x.ndim)` is `b`, once `axes` of `a` are moved to its end."""
