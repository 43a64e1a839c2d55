"""The matrices in the last two axes of an array: their sizes, and their triangles."""

from ..ir.dim import Dim
from ..ir.dtype import FLOAT32
from ..ir.equations import Equations, Operand
from .scalar import primitives as p
from .terms import Term


def matrices(s: Equations, x: Operand) -> tuple[tuple[Dim, ...], Dim, Dim]:
    """The batch sizes, rows and columns."""
    s.require(x.ndim >= 2, f"needs its {x} to have at least two axes")
    return x[:-2], x[-2], x[-1]


def squares(s: Equations, x: Operand) -> tuple[tuple[Dim, ...], Dim]:
    """The batch sizes and the side."""
    batch, rows, columns = matrices(s, x)
    return batch, s.equal(rows, columns, f"needs its {x} to be square")


def product(a: Term, b: Term, transpose_a: bool = False, transpose_b: bool = False) -> Term:
    """`a @ b`, where transposing costs no copy."""
    return a.F._matmul(a, b, transpose_a=transpose_a, transpose_b=transpose_b)


def _sides(x: Term) -> Term:
    """One matrix that is -1 below the main diagonal, 0 on it and 1 above it."""
    down, across = (x.F.iota(size).astype(FLOAT32) for size in x.shape[-2:])
    return x.F.sign(across - down.reshape((-1, 1))).astype(x.dtype)


def identity_like(x: Term) -> Term:
    """One matrix, which broadcasts to all of `x`."""
    return x.F.pointwise(lambda k: k == 0, _sides(x))


def triangle(x: Term, lower: bool = True) -> Term:
    """With zeros on the other side of the main diagonal."""
    k = _sides(x)
    return x.F.pointwise(lambda x, k: p.where(k <= 0 if lower else k >= 0, x, 0), x, k)


def mirrored(x: Term) -> Term:
    """The symmetric matrix with the lower triangle of `x`."""
    k = _sides(x)
    return x.F.pointwise(lambda x, other, k: p.where(k <= 0, x, other), x, x.mT, k)
