"""Products and triangular systems, of the matrices in the last two axes of arrays."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..ir.dim import Dim, Extent
from ..ir.equations import Equations, Operand
from ..ir.op import Op, register
from ..ir.spec import Spec
from ..primitives.floats import OnFloats
from ..primitives.matmul import PRODUCT_SPEEDUP, matmul
from ..primitives.terms import Builder, Term
from .derived import HandDerived


def linalg(name: str) -> Callable[..., Any]:
    return register(f"_linalg_{name}", f"linalg_{name}")


def matrices(s: Equations, x: Operand) -> tuple[tuple[Dim, ...], Dim, Dim]:
    """The batch sizes, rows and columns."""
    s.require(x.ndim >= 2, f"needs its {x} to have at least two axes")
    return x[:-2], x[-2], x[-1]


def squares(s: Equations, x: Operand) -> tuple[tuple[Dim, ...], Dim]:
    """The batch sizes and the side."""
    batch, rows, columns = matrices(s, x)
    return batch, s.equal(rows, columns, f"needs its {x} to be square")


def solve_triangular(a: np.ndarray, b: np.ndarray, lower: bool) -> np.ndarray:
    from scipy.linalg import solve_triangular

    result = np.empty(b.shape, np.promote_types(b.dtype, np.float32))
    for index in np.ndindex(*b.shape[:-2]) if b.size else ():
        if a[index].diagonal().all():
            result[index] = solve_triangular(a[index], b[index], lower=lower, check_finite=False)
        else:
            result[index] = np.nan  # like any division by zero, this is no error
    return result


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

    def work(self, inputs: Sequence[Spec], outputs: Sequence[Spec]) -> int:
        depth = inputs[0].shape[self.row_axis() if self.transpose_a else -1]
        return outputs[0].size * max(depth // PRODUCT_SPEEDUP, 1)

    def product(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        a, b = (x.swapaxes(self.row_axis(), -2) for x in (a, b))
        result = matmul(a.mT if self.transpose_a else a, b.mT if self.transpose_b else b)
        return self.alpha * result.swapaxes(self.row_axis(), -2)

    def slopes(self, F: Builder, g: Term, a: Term, b: Term) -> list[Term]:
        def times(x: Term, flip_x: bool, y: Term, flip_y: bool) -> Term:
            flips = {"transpose_a": flip_x, "transpose_b": flip_y}
            return F.linalg_gemm2(x, y, alpha=self.alpha, axis=self.row_axis(), **flips)

        ta, tb = self.transpose_a, self.transpose_b
        return [
            times(b, tb, g, True) if ta else times(g, False, b, not tb),
            times(g, True, a, ta) if tb else times(a, not ta, g, False),
        ]


@linalg("gemm2")
class Gemm2(_Gemm):
    """`alpha * A @ B`, with either transposed first. The matrices' rows run along `axis`."""

    axis: int = -2

    def numpy(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return self.product(a, b)

    def grad(self, F: Builder, g: Term, a: Term, b: Term) -> list[Term]:
        return self.slopes(F, g, a, b)


@linalg("gemm")
class Gemm(_Gemm):
    """`alpha * A @ B + beta * C`, with A or B transposed first. The rows run along `axis`."""

    beta: float = 1
    axis: int = -2

    def infer(self, s: Equations, A: Operand, B: Operand, C: Any = None) -> tuple[Dim, ...]:
        return s.match(C, *super().infer(s, A, B))

    def numpy(self, a: np.ndarray, b: np.ndarray, c: np.ndarray) -> np.ndarray:
        return self.product(a, b) + self.beta * c

    def grad(self, F: Builder, g: Term, a: Term, b: Term, c: Term) -> list[Term]:
        return [*self.slopes(F, g, a, b), g * self.beta]


@linalg("syrk")
class Syrk(OnFloats):
    """`alpha * A @ A.T`, or `alpha * A.T @ A` if `transpose`."""

    transpose: bool = False
    alpha: float = 1

    def infer(self, s: Equations, A: Operand) -> tuple[Dim, ...]:
        batch, rows, columns = matrices(s, A)
        return (*batch, *(columns if self.transpose else rows,) * 2)

    def numpy(self, a: np.ndarray) -> np.ndarray:
        return self.alpha * (matmul(a.mT, a) if self.transpose else matmul(a, a.mT))

    def grad(self, F: Builder, g: Term, a: Term) -> Term:
        both = g + F.SwapAxis(g, dim1=g.ndim - 2, dim2=g.ndim - 1)
        return F.linalg_gemm2(*((a, both) if self.transpose else (both, a)), alpha=self.alpha)


class _Triangular(HandDerived, OnFloats):
    transpose: bool = False
    rightside: bool = False
    lower: bool = True
    alpha: float = 1
    differentiable = ("A", "B")

    def infer(self, s: Equations, A: Operand, B: Operand) -> tuple[Dim, ...]:
        batch, rows, columns = matrices(s, B)
        side = columns if self.rightside else rows
        s.match(A, *batch, side, side)
        return B.shape

    def triangle(self, a: np.ndarray) -> np.ndarray:
        return np.tril(a) if self.lower else np.triu(a)

    # On the right, everything is the transpose of what it would be on the left.

    def on_left(self, b: np.ndarray) -> np.ndarray:
        return b.mT if self.rightside else b

    def flips(self) -> bool:
        return self.transpose != self.rightside

    def factor(self, a: np.ndarray) -> np.ndarray:
        return self.triangle(a).mT if self.flips() else self.triangle(a)

    def unfactor(self, share: np.ndarray) -> np.ndarray:
        return self.triangle(share.mT if self.flips() else share)


@linalg("trmm")
class Trmm(_Triangular):
    """`alpha * A @ B`, or `alpha * B @ A` if `rightside`, using only one triangle of A."""

    def numpy(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return self.on_left(self.alpha * self.factor(a) @ self.on_left(b))

    def numpy_grad(self, g: np.ndarray, A: np.ndarray, B: np.ndarray) -> tuple:
        g = self.alpha * self.on_left(g)
        return self.unfactor(g @ self.on_left(B).mT), self.on_left(self.factor(A).mT @ g)


@linalg("trsm")
class Trsm(_Triangular):
    """The X for which `A @ X`, or `X @ A` if `rightside`, is `alpha * B`. A is triangular."""

    def numpy(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        x = solve_triangular(self.factor(a), self.on_left(b), self.lower != self.flips())
        return self.on_left(self.alpha * x)

    def numpy_grad(self, g: np.ndarray, A: np.ndarray, output: np.ndarray) -> tuple:
        back = solve_triangular(self.factor(A).mT, self.on_left(g), self.lower == self.flips())
        return self.unfactor(-back @ self.on_left(output).mT), self.on_left(self.alpha * back)


@linalg("sumlogdiag")
class SumLogDiag(OnFloats):
    """The sum of the logarithms on each matrix's diagonal."""

    def infer(self, s: Equations, A: Operand) -> tuple[Extent, ...]:
        return squares(s, A)[0] or (1,)

    def numpy(self, a: np.ndarray) -> np.ndarray:
        return np.log(a.diagonal(0, -2, -1)).sum(-1)

    def grad(self, F: Builder, g: Term, a: Term) -> Term:
        return F.linalg_makediag(g.reshape((*a.shape[:-2], 1)) / F.linalg_extractdiag(a))


class _Packing(Op):
    """Between square matrices and vectors of some of their elements."""

    offset: int = 0

    def places(self, side: int) -> tuple[np.ndarray, ...]:
        """The rows and columns of the elements."""
        along = np.arange(side - abs(self.offset))
        return along - min(self.offset, 0), along + max(self.offset, 0)

    def count(self, diagonal: int) -> int:
        """How many elements there are, given the length of the diagonal `offset`."""
        return diagonal

    def diagonal(self, count: int) -> int:
        return count


class _Extract(_Packing):
    def infer(self, s: Equations, A: Operand) -> tuple[Extent, ...]:
        batch, side = squares(s, A)
        s.require(side > abs(self.offset), f"finds no diagonal {self.offset} in its A", side)
        return (*batch, self.count(int(side) - abs(self.offset)))

    def numpy(self, a: np.ndarray) -> np.ndarray:
        rows, columns = self.places(a.shape[-1])
        return a[..., rows, columns]

    def grad(self, F: Builder, g: Term, a: Term) -> Term:
        return getattr(F, self.name.replace("extract", "make"))(g, **self.given())


class _Make(_Packing):
    def infer(self, s: Equations, A: Operand) -> tuple[Extent, ...]:
        count = A[s.axis(A, -1)]
        diagonal = self.diagonal(int(count))
        s.require(count == self.count(diagonal), f"cannot fill a triangle with {count}", count)
        return (*A[:-1], *(diagonal + abs(self.offset),) * 2)

    def numpy(self, a: np.ndarray) -> np.ndarray:
        side = self.diagonal(a.shape[-1]) + abs(self.offset)
        result = np.zeros((*a.shape[:-1], side, side), a.dtype)
        rows, columns = self.places(side)
        result[..., rows, columns] = a
        return result

    def grad(self, F: Builder, g: Term, a: Term) -> Term:
        return getattr(F, self.name.replace("make", "extract"))(g, **self.given())


class _Triangle(_Packing):
    lower: bool = True

    def places(self, side: int) -> tuple[np.ndarray, ...]:
        below = np.tril_indices(side, -abs(self.offset))
        return below if self.offset < 0 or (self.offset == 0 and self.lower) else below[::-1]

    def count(self, diagonal: int) -> int:
        return diagonal * (diagonal + 1) // 2

    def diagonal(self, count: int) -> int:
        return math.isqrt(2 * count)


@linalg("extractdiag")
class ExtractDiag(_Extract):
    """Diagonal `offset` of each square matrix. Positive ones are above the main diagonal."""


@linalg("makediag")
class MakeDiag(_Make):
    """Square matrices with each vector on diagonal `offset`, and zeros elsewhere."""


@linalg("extracttrian")
class ExtractTriangle(_Triangle, _Extract):
    """A triangle of each square matrix: a lower one row by row, an upper one column by column.

    It starts at diagonal `offset`, whose sign says which it is; at 0, `lower` does.
    """


@linalg("maketrian")
class MakeTriangle(_Triangle, _Make):
    """The square matrices from which `extracttrian` would take these vectors; zeros elsewhere."""


@register("khatri_rao")
class KhatriRao(OnFloats):
    """The Kronecker product of the matrices' first columns, of their second, and so on."""

    num_args: int

    def check(self) -> None:
        self.require(self.num_args > 0, "it needs at least one matrix")

    def infer(self, s: Equations, *args: Operand) -> tuple[Extent, ...]:
        columns = s.axes(args[0], "rows", "columns")[1]
        return math.prod(int(s.match(x, rows=None, columns=columns)[0]) for x in args), columns

    def numpy(self, *args: np.ndarray) -> np.ndarray:
        result = args[0]
        for x in args[1:]:
            result = (result[:, None] * x).reshape(len(result) * len(x), x.shape[1])
        return result

    def grad(self, F: Builder, g: Term, *args: Term) -> list[Term]:
        g = g.reshape((*(x.shape[0] for x in args), g.shape[1]))
        spread = [
            x.reshape(n if axis in (i, len(args)) else 1 for axis, n in enumerate(g.shape))
            for i, x in enumerate(args)
        ]
        others = ([each for each in spread if each is not own] for own in spread)
        shares: Any = (math.prod(factors, start=g) for factors in others)
        return [a.sum_to(b.shape).reshape(x.shape) for a, b, x in zip(shares, spread, args)]  # noqa: B905
