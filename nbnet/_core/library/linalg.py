"""Products and triangular systems, of the matrices in the last two axes of arrays."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ..ir.dim import Dim, Extent
from ..ir.equations import Equations, Operand
from ..ir.op import Op, register
from ..primitives.floats import OnFloats
from ..primitives.matrices import matrices, product, squares, triangle
from ..primitives.terms import Builder, Term
from .rearrange import diagonal_of, on_diagonal


def linalg(name: str) -> Callable[..., Any]:
    return register(f"_linalg_{name}", f"linalg_{name}")


def _scaled(x: Term, factor: float) -> Term:
    return x if factor == 1 else x * factor


class _Gemm(OnFloats):
    transpose_a: bool = False
    transpose_b: bool = False
    alpha: float = 1

    def row_axis(self) -> int:
        return getattr(self, "axis")  # noqa: B009

    def infer(self, s: Equations, A: Operand, B: Operand) -> tuple[Dim, ...]:
        matrices(s, A)
        s.rank(B, A.ndim)
        axis = s.axis(A, self.row_axis())
        s.require(axis < A.ndim - 1, "keeps the last axis for columns, so `axis` cannot be it")
        for index in set(range(A.ndim - 1)) - {axis}:
            s.equal(A[index], B[index], "needs the same batch sizes in A and B")
        rows, left = (A[-1], A[axis]) if self.transpose_a else (A[axis], A[-1])
        right, columns = (B[-1], B[axis]) if self.transpose_b else (B[axis], B[-1])
        s.equal(left, right, "needs as many columns in A as rows in B, after any transposing")
        return (*A[:axis], rows, *A[axis + 1 : -1], columns)

    def product(self, a: Term, b: Term) -> Term:
        order = list(range(a.ndim))
        order[self.row_axis()], order[-2] = order[-2], order[self.row_axis()]
        a, b = (x.widened().transpose(*order) for x in (a, b))
        result = product(a, b, self.transpose_a, self.transpose_b)
        return _scaled(result.transpose(*order), self.alpha)


@linalg("gemm2")
class Gemm2(_Gemm):
    """`alpha * A @ B`, with either transposed first. The matrices' rows run along `axis`."""

    axis: int = -2

    def define(self, F: Builder, a: Term, b: Term) -> Term:
        return self.product(a, b)


@linalg("gemm")
class Gemm(_Gemm):
    """`alpha * A @ B + beta * C`, with A or B transposed first. The rows run along `axis`."""

    beta: float = 1
    axis: int = -2

    def infer(self, s: Equations, A: Operand, B: Operand, C: Any = None) -> tuple[Dim, ...]:
        return s.match(C, *super().infer(s, A, B))

    def define(self, F: Builder, a: Term, b: Term, c: Term) -> Term:
        return self.product(a, b) + _scaled(c.widened(), self.beta)


@linalg("syrk")
class Syrk(OnFloats):
    """`alpha * A @ A.T`, or `alpha * A.T @ A` if `transpose`."""

    transpose: bool = False
    alpha: float = 1

    def infer(self, s: Equations, A: Operand) -> tuple[Dim, ...]:
        batch, rows, columns = matrices(s, A)
        return (*batch, *(columns if self.transpose else rows,) * 2)

    def define(self, F: Builder, a: Term) -> Term:
        a = a.widened()
        return _scaled(product(a, a, self.transpose, not self.transpose), self.alpha)


class _Triangular(OnFloats):
    transpose: bool = False
    rightside: bool = False
    lower: bool = True
    alpha: float = 1

    def infer(self, s: Equations, A: Operand, B: Operand) -> tuple[Dim, ...]:
        batch, rows, columns = matrices(s, B)
        side = columns if self.rightside else rows
        s.match(A, *batch, side, side)
        return B.shape


@linalg("trmm")
class Trmm(_Triangular):
    """`alpha * A @ B`, or `alpha * B @ A` if `rightside`, using only one triangle of A."""

    def define(self, F: Builder, a: Term, b: Term) -> Term:
        a, b = triangle(a.widened(), self.lower), b.widened()
        if self.rightside:
            return _scaled(product(b, a, transpose_b=self.transpose), self.alpha)
        return _scaled(product(a, b, transpose_a=self.transpose), self.alpha)


@linalg("trsm")
class Trsm(_Triangular):
    """The X for which `A @ X`, or `X @ A` if `rightside`, is `alpha * B`. A is triangular."""

    def define(self, F: Builder, a: Term, b: Term) -> Term:
        a, b, part = a.widened(), b.widened(), "lower" if self.lower else "upper"
        if self.rightside:
            x = F._solve(a, b.mT, triangle=part, transposed=not self.transpose).mT
        else:
            x = F._solve(a, b, triangle=part, transposed=self.transpose)
        return _scaled(x, self.alpha)


@linalg("sumlogdiag")
class SumLogDiag(OnFloats):
    """The sum of the logarithms on each matrix's diagonal."""

    def infer(self, s: Equations, A: Operand) -> tuple[Extent, ...]:
        return squares(s, A)[0] or (1,)

    def define(self, F: Builder, a: Term) -> Term:
        return F.log(diagonal_of(a, 0).widened()).sum(-1)


def _diagonal_length(s: Equations, A: Operand, offset: int) -> Dim:
    side = squares(s, A)[1]
    s.require(side > abs(offset), f"finds no diagonal {offset} in its A", side)
    return side - abs(offset)


@linalg("extractdiag")
class ExtractDiag(Op):
    """Diagonal `offset` of each square matrix. Positive ones are above the main diagonal."""

    offset: int = 0

    def infer(self, s: Equations, A: Operand) -> tuple[Extent, ...]:
        return (*A[:-2], _diagonal_length(s, A, self.offset))

    def define(self, F: Builder, a: Term) -> Term:
        return diagonal_of(a, self.offset)


@linalg("makediag")
class MakeDiag(Op):
    """Square matrices with each vector on diagonal `offset`, and zeros elsewhere."""

    offset: int = 0

    def infer(self, s: Equations, A: Operand) -> tuple[Extent, ...]:
        return (*A[:-1], *(A[s.axis(A, -1)] + abs(self.offset),) * 2)

    def define(self, F: Builder, a: Term) -> Term:
        return on_diagonal(a, self.offset)


class _Triangle(Op):
    offset: int = 0
    lower: bool = True

    def places(self, F: Builder, side: int) -> Term:
        """Those of the elements, in a flattened matrix."""
        below = np.tril_indices(int(side), -abs(self.offset))
        is_lower = self.offset < 0 or (self.offset == 0 and self.lower)
        rows, columns = below if is_lower else below[::-1]
        return F.constant(rows * int(side) + columns)


@linalg("extracttrian")
class ExtractTriangle(_Triangle):
    """A triangle of each square matrix: a lower one row by row, an upper one column by column.

    It starts at diagonal `offset`, whose sign says which it is; at 0, `lower` does.
    """

    def infer(self, s: Equations, A: Operand) -> tuple[Extent, ...]:
        length = int(_diagonal_length(s, A, self.offset))
        return (*A[:-2], length * (length + 1) // 2)

    def define(self, F: Builder, a: Term) -> Term:
        side = a.shape[-1]
        return a.reshape((*a.shape[:-2], side * side))[..., self.places(F, side)]


@linalg("maketrian")
class MakeTriangle(_Triangle):
    """The square matrices from which `extracttrian` would take these vectors; zeros elsewhere."""

    def infer(self, s: Equations, A: Operand) -> tuple[Extent, ...]:
        count = A[s.axis(A, -1)]
        length = math.isqrt(2 * int(count))
        fits = count == length * (length + 1) // 2
        s.require(fits, f"cannot fill a triangle with {count}", count)
        return (*A[:-1], *(length + abs(self.offset),) * 2)

    def define(self, F: Builder, a: Term) -> Term:
        side = F.results[0].shape[-1]
        return a.placed((*a.shape[:-1], side * side), (..., self.places(F, side)))


@register("khatri_rao")
class KhatriRao(OnFloats):
    """The Kronecker product of the matrices' first columns, of their second, and so on."""

    num_args: int

    def check(self) -> None:
        self.require(self.num_args > 0, "it needs at least one matrix")

    def infer(self, s: Equations, *args: Operand) -> tuple[Extent, ...]:
        columns = s.axes(args[0], "rows", "columns")[1]
        return math.prod(s.match(x, rows=None, columns=columns)[0].known for x in args), columns

    def define(self, F: Builder, first: Term, *others: Term) -> Term:
        result = first
        for x in others:
            rows = result.shape[0] * x.shape[0]
            result = (result[:, None] * x).reshape((rows, x.shape[1]))
        return result
