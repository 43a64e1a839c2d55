"""The operators of `np.linalg`. Integers are taken as float32."""

import itertools
import math
import string
from typing import Any, Literal

import numpy as np

from ...ir.dtype import INT64
from ...ir.errors import ArgumentError
from ...ir.shapes import broadcast_shapes
from ...ir.spec import Shape, Spec
from ...primitives.factorizations import inverse
from ...primitives.matrices import mirrored
from ...primitives.terms import Builder, Term
from ..defined import operator
from ..reduce import peak_of
from .common import (
    as_wide_floats,
    axes_of,
    filled,
    floating,
    holds,
    promoted,
    reduced,
    require,
    root_of_sum,
    shape_without,
)
from .diagonals import eye
from .products import einsum, matmul
from .shapes import moveaxis

# How MXNet's JSON tells the norms that `ord` has no number for.
FLATTENED, FROBENIUS, NUCLEAR = -2, 1, 2


def _square(a: Term) -> Term:
    require(a.ndim >= 2, "needs an input with at least two axes")
    require(a.shape[-1] == a.shape[-2], "needs square matrices", (a, a.ndim - 2), (a, a.ndim - 1))
    return floating(a)


@operator("_npi_norm")
def norm(
    F: Builder,
    x: Term,
    *,
    ord: float = 2,
    axis: Shape | None = None,
    keepdims: bool = False,
    flag: int = -1,
) -> Term:
    x, axes = floating(x), axes_of(x, axis)
    if flag != FLATTENED:
        require(len(axes) in (1, 2), "takes the norm of vectors or matrices, so over 1 or 2 axes")
    if flag in (FLATTENED, FROBENIUS) or (len(axes) == 1 and ord == 2 and flag != NUCLEAR):
        result = F.norm(x, axis=axes, keepdims=True) if axes else F.abs(x)
    elif len(axes) == 1:
        require(flag != NUCLEAR, "takes the nuclear norm of matrices only")
        result = _vector_norm(F, F.abs(x), ord, axes)
    else:
        result = _matrix_norm(F, x, "nuclear" if flag == NUCLEAR else ord, axes)
    return result.reshape(shape_without(x.shape, axes, keepdims))


def _vector_norm(F: Builder, sizes: Term, order: float, axes: Shape) -> Term:
    if math.isinf(order):
        return sizes.reduce("max" if order > 0 else "min", *axes)
    if order in (0, 1):
        return (sizes if order else F._not_equal_scalar(sizes, scalar=0)).sum(*axes)
    wide = sizes.widened()
    scale = peak_of(wide, "max" if order > 0 else "min", axes)
    return (root_of_sum(((wide / scale) ** order).sum(*axes), order) * scale).astype(sizes.dtype)


def _matrix_norm(F: Builder, x: Term, order: Any, axes: Shape) -> Term:
    require(order == "nuclear" or abs(order) in (1, 2, math.inf), f"has no matrix norm {order}")
    matrices = moveaxis(F, x, source=axes, destination=(-2, -1))
    if order in ("nuclear", 2, -2):
        values = F._svd(matrices)[1]
    else:
        values = reduced(F.abs(matrices), "sum", (x.ndim - 2 if abs(order) == 1 else x.ndim - 1,))
    name = "sum" if order == "nuclear" else "max" if order > 0 else "min"
    return values.reduce(name, -1)


@operator("_npi_inv")
def inv(F: Builder, a: Term) -> Term:
    return inverse(_square(a), who="inv")


@operator("_npi_det")
def det(F: Builder, a: Term) -> Term:
    return F._linalg_det(_square(a)).reshape(a.shape[:-2])


@operator("_npi_slogdet", outputs=lambda op: 2)
def slogdet(F: Builder, a: Term) -> list[Term]:
    return F._slogdet(_square(a))


@operator("_npi_cholesky")
def cholesky(F: Builder, a: Term) -> Term:
    return F._cholesky(_square(a), who="cholesky")


@operator("_npi_svd", outputs=lambda op: 3)
def svd(F: Builder, a: Term) -> list[Term]:
    return F._svd(floating(a))


@operator("_npi_solve")
def solve(F: Builder, a: Term, b: Term) -> Term:
    a, b = promoted(_square(a), b)
    # As in NumPy 1: a `b` with one axis fewer than `a` holds vectors.
    of_vectors = b.ndim in (1, a.ndim - 1)
    columns = b.reshape((*b.shape, 1)) if of_vectors else b
    fits = columns.ndim >= 2 and columns.shape[-2] == a.shape[-1]
    require(fits, "needs as many rows in `b` as in `a`", (a, a.ndim - 2))
    batch = broadcast_shapes(a.shape[:-2], columns.shape[:-2])
    x = F._solve(
        *(each.broadcast_to(batch + each.shape[-2:]) for each in (a, columns)), who="solve"
    )
    return x.reshape(x.shape[:-1]) if of_vectors else x


@operator("_npi_pinv")
def pinv(F: Builder, a: Term, rcond: Term, *, hermitian: bool = False) -> Term:
    a = floating(a)
    return F._pinv(a, rcond.astype(a.dtype).broadcast_to(a.shape[:-2]), hermitian=hermitian)


@operator("_npi_pinv_scalar_rcond")
def pinv_by_number(F: Builder, a: Term, *, rcond: float = 1e-15, hermitian: bool = False) -> Term:
    a = floating(a)
    return pinv(F, a, filled(F, (), a.dtype, rcond), hermitian=hermitian)


@operator("_npi_eigh", outputs=lambda op: 2)
def eigh(F: Builder, a: Term, *, UPLO: Literal["L", "U"] = "L") -> list[Term]:
    a = _square(a)
    rows, values = F._eigh(a if UPLO == "L" else a.mT, who="eigh")
    return [values, rows.mT]


@operator("_npi_eigvalsh")
def eigvalsh(F: Builder, a: Term, *, UPLO: Literal["L", "U"] = "L") -> Term:
    return eigh(F, a, UPLO=UPLO)[0]


def _eig(a: np.ndarray) -> Any:
    values, vectors = np.linalg.eig(a.astype(np.promote_types(a.dtype, np.float32)))
    if values.imag.any():
        raise ArgumentError("A matrix has complex eigenvalues, and arrays hold real numbers only.")
    return values.real, vectors.real


@operator("_npi_eig", outputs=lambda op: 2)
def eig(F: Builder, a: Term) -> list[Term]:
    a = _square(a)
    return F.call(_eig, [a], Spec(a.shape[:-1], a.dtype), a.spec, kind="_numpy_only")


@operator("_npi_eigvals")
def eigvals(F: Builder, a: Term) -> Term:
    return eig(F, a)[0]


@operator("_npx_qr", outputs=lambda op: 2)
def qr(F: Builder, a: Term, *, complete: bool = False) -> list[Term]:
    a = floating(a)
    if complete and a.ndim >= 2 and a.shape[-2] > a.shape[-1]:
        square = Spec((*a.shape[:-1], a.shape[-2]), a.dtype)
        return F.call(
            np.linalg.qr, [a.widened()], square, a.spec, kind="_numpy_only", mode="complete"
        )
    return F._qr(a, who="qr")


@operator("_npx_matrix_power")
def matrix_power(F: Builder, a: Term, *, n: int) -> Term:
    _square(a)
    if not n:
        return F._after(eye(F, N=a.shape[-1], dtype=a.dtype).broadcast_to(a.shape), a)
    result = a = inv(F, a) if n < 0 else a
    for bit in f"{abs(int(n)):b}"[1:]:
        result = matmul(F, result, result)
        result = matmul(F, result, a) if bit == "1" else result
    return result


@operator("_npx_matrix_rank")
def matrix_rank(F: Builder, a: Term, tol: Term | None = None, *, hermitian: bool = False) -> Term:
    if a.ndim < 2:
        return F._np_any(a).astype(INT64)
    a = as_wide_floats(a)
    values = F._svd(mirrored(a) if hermitian else a, who="matrix_rank")[1]
    error = values[..., :1] * max(a.shape[-2:]) * float(np.finfo(a.dtype).eps)
    above = holds(lambda x, least: x > least, values, tol[..., None] if tol else error)
    return reduced(above, "sum", (above.ndim - 1,))


@operator("_npx_multi_dot")
def multi_dot(F: Builder, *arrays: Term) -> Term:
    letters = string.ascii_letters[: len(arrays) + 1]
    require(2 <= len(arrays) < len(letters), "needs from 2 to 51 arrays")
    labels = [letters[index : index + 2] for index in range(len(arrays))]
    labels[0], labels[-1] = labels[0][-arrays[0].ndim :], labels[-1][: arrays[-1].ndim]
    for x, own in zip(arrays, labels, strict=True):
        require(x.ndim == len(own), "needs matrices, or at either end a vector")
    for a, b in itertools.pairwise(arrays):
        require(
            a.shape[-1] == b.shape[0],
            "needs as many columns in each as rows in the next",
            (a, a.ndim - 1),
            (b, 0),
        )
    result = labels[0][:-1] + labels[-1][1:]
    return einsum(F, *arrays, subscripts=f"{','.join(labels)}->{result}", optimize=1)


@operator("_npi_tensorinv")
def tensorinv(F: Builder, a: Term, *, ind: int = 2) -> Term:
    first, last = a.shape[:ind], a.shape[ind:]
    side = math.prod(first)
    require(
        ind > 0 and side == math.prod(last), f"needs as many elements up to axis {ind} as after"
    )
    return inv(F, a.reshape((side, side))).reshape(last + first)


@operator("_npi_tensorsolve")
def tensorsolve(F: Builder, a: Term, b: Term, *, a_axes: Shape | None = None) -> Term:
    if a_axes:
        a = moveaxis(F, a, source=a_axes, destination=tuple(range(-len(a_axes), 0)))
    shape = a.shape[b.ndim :]
    require(
        math.prod(shape) == b.size and a.size == b.size**2, "needs as many equations as unknowns"
    )
    return solve(F, a.reshape((b.size, b.size)), b.reshape((b.size,))).reshape(shape)
