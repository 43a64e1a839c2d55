# Written by python -m tools.write_interface
"""`np.linalg`: functions of the matrices in the last two axes of an array."""
from typing import Any
from nbnet.numpy._linalg import cholesky as cholesky, cond as cond, det as det, eig as eig, eigh as eigh, eigvals as eigvals, eigvalsh as eigvalsh, inv as inv, matrix_power as matrix_power, matrix_rank as matrix_rank, multi_dot as multi_dot, norm as norm, pinv as pinv, qr as qr, slogdet as slogdet, solve as solve, svd as svd, tensorinv as tensorinv, tensorsolve as tensorsolve
def lstsq(*args: Any, **kwargs: Any) -> Any:
    """NumPy's `lstsq`, on a copy of the values. It has no gradient, and no Symbol."""
