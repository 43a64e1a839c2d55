"""`np.linalg`: functions of the matrices in the last two axes of an array."""

# ruff: noqa: F401
from ._linalg import (
    cholesky,
    cond,
    det,
    eig,
    eigh,
    eigvals,
    eigvalsh,
    inv,
    lstsq,
    matrix_power,
    matrix_rank,
    multi_dot,
    norm,
    pinv,
    qr,
    slogdet,
    solve,
    svd,
    tensorinv,
    tensorsolve,
)
