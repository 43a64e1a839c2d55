"""The matrix product."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..ir.dim import Dim
from ..ir.dtype import FLOAT32, FLOAT64
from ..ir.equations import Equations, Operand
from ..ir.op import Op, register
from ..ir.promotion import Promotion, Types, arithmetic, summing
from ..ir.spec import Spec
from .terms import Builder, Term

# A multiply-add inside a matrix product is this much cheaper than an elementwise operation.
PRODUCT_SPEEDUP = 16


def matmul(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    # `dot` has less overhead, but takes one element for a factor, and at 0 would drop a NaN.
    return a.dot(b) if a.ndim == b.ndim == 2 and a.size != 1 != b.size else a @ b


def are_plain_matrices(specs: Sequence[Spec]) -> bool:
    """Whether `matmul` would come to NumPy's `dot` for these."""
    return all(x.dtype in (FLOAT32, FLOAT64) and len(x.shape) == 2 and x.size > 1 for x in specs)


class Product(Op):
    """An operator that is `batch` products of (rows, depth) by (depth, columns) matrices."""

    def extents(self, inputs: Sequence[Spec]) -> tuple[int, int, int, int]:
        """Batch, rows, depth and columns."""
        raise NotImplementedError

    def work(self, inputs: Sequence[Spec], outputs: Sequence[Spec]) -> int:
        arithmetic = math.prod(self.extents(inputs)) // PRODUCT_SPEEDUP
        return max(arithmetic, super().work(inputs, outputs))


class Transposable(Op):
    transpose_a: bool = False
    transpose_b: bool = False

    def promotion(self, types: Types) -> Promotion:
        return arithmetic([summing([each]).result if each.kind == "b" else each for each in types])


@register("_matmul")
class MatMul(Transposable, Product):
    """A product of matrices for each index of any leading axes, which are the same in both."""

    has_weight = True

    def infer(self, s: Equations, lhs: Operand, rhs: Operand) -> tuple[Dim, ...]:
        s.require(lhs.ndim >= 2, "needs inputs with at least two axes")
        s.rank(rhs, lhs.ndim)
        leading = [((lhs, axis), (rhs, axis)) for axis in range(lhs.ndim - 2)]
        s.agree(leading, "needs the same leading axes in both inputs")
        rows, left = (-1, -2) if self.transpose_a else (-2, -1)
        right, columns = (-1, -2) if self.transpose_b else (-2, -1)
        rule = "needs as many columns in lhs as rows in rhs, after any transposing"
        s.agree([((lhs, left), (rhs, right))], rule)
        return (*lhs[:-2], lhs[rows], rhs[columns])

    def extents(self, inputs: Sequence[Spec]) -> tuple[int, int, int, int]:
        a, b = inputs[0].shape[-2:], inputs[1].shape[-2:]
        batch = math.prod(inputs[0].shape[:-2])
        return batch, a[self.transpose_a], b[self.transpose_b], b[not self.transpose_b]

    def numpy(self, lhs: np.ndarray, rhs: np.ndarray) -> np.ndarray:
        return matmul(lhs.mT if self.transpose_a else lhs, rhs.mT if self.transpose_b else rhs)

    def exact_numpy(self, inputs: Sequence[Spec], output: Spec) -> Callable[..., Any] | None:
        if not are_plain_matrices(inputs):
            return None
        ta, tb = self.transpose_a, self.transpose_b
        return lambda x, _: (x[0].T if ta else x[0]).dot(x[1].T if tb else x[1])

    def grad(self, F: Builder, g: Term, lhs: Term, rhs: Term) -> list[Term]:
        def product(a: Term, b: Term, transpose_a: bool, transpose_b: bool) -> Term:
            return F._matmul(a, b, transpose_a=transpose_a, transpose_b=transpose_b)

        ta, tb = self.transpose_a, self.transpose_b
        return [
            product(rhs, g, tb, True) if ta else product(g, rhs, False, not tb),
            product(g, lhs, True, ta) if tb else product(lhs, g, not ta, False),
        ]
