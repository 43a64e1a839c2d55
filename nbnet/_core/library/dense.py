"""Matrix products."""

import math
from collections.abc import Callable, Sequence
from typing import Any, Literal

import numpy as np

from ..ir.dim import Dim
from ..ir.equations import Equations, Operand
from ..ir.op import Op, register
from ..ir.promotion import Promotion, Types, arithmetic, summing
from ..ir.spec import Spec
from ..primitives.floats import OnFloats
from ..primitives.terms import Builder, Term

# A multiply-add inside a matrix product is this much cheaper than an elementwise operation.
PRODUCT_SPEEDUP = 16


def matmul(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    if a.dtype.char == "e":  # float16, for which NumPy has no fast routine
        return a.astype(np.float32) @ b.astype(np.float32)
    # `dot` has less overhead, but takes one element for a factor, and at 0 would drop a NaN.
    return a.dot(b) if a.ndim == b.ndim == 2 and a.size != 1 != b.size else a @ b


def _are_plain_matrices(specs: Sequence[Spec]) -> bool:
    """Whether `matmul` would come to NumPy's `dot` for these."""
    return all(x.dtype.char in "fd" and len(x.shape) == 2 and x.size > 1 for x in specs)


class Product(Op):
    """An operator that is `batch` products of (rows, depth) by (depth, columns) matrices."""

    def extents(self, inputs: Sequence[Spec]) -> tuple[int, int, int, int]:
        """Batch, rows, depth and columns."""
        raise NotImplementedError

    def work(self, inputs: Sequence[Spec], outputs: Sequence[Spec]) -> int:
        arithmetic = math.prod(self.extents(inputs)) // PRODUCT_SPEEDUP
        return max(arithmetic, super().work(inputs, outputs))


@register("FullyConnected")
class FullyConnected(Product, OnFloats):
    """`data @ weight.T + bias`.

    With `flatten`, each sample is one row: `(batch, ...)` gives `(batch, num_hidden)`. Without it,
    only the last axis changes. `weight` is `(num_hidden, features)`.
    """

    num_hidden: int
    no_bias: bool = False
    flatten: bool = True

    def check(self) -> None:
        self.require(self.num_hidden > 0, "num_hidden must be positive")

    def input_names(self) -> tuple[str, ...]:
        return ("data", "weight", "bias")[: 3 - self.no_bias]

    def infer(
        self, s: Equations, data: Operand, weight: Operand, bias: Operand | None = None
    ) -> tuple[Dim | int, ...]:
        s.match(bias, units=self.num_hidden)
        batch, features = s.rows_and_features(data, self.flatten)
        s.match(weight, units=self.num_hidden, features=features)
        return (*batch, self.num_hidden)

    def grad(self, F: Builder, g: Term, data: Term, weight: Term, bias: Term | None = None) -> list:
        g = g.reshape((-1, self.num_hidden))
        rows = data.reshape((g.shape[0], weight.shape[1]))
        return [
            F.dot(g, weight).reshape(data.shape),
            F.dot(g, rows, transpose_a=True),
            bias and g.sum_to(bias.shape),
        ]

    def numpy(
        self, data: np.ndarray, weight: np.ndarray, bias: np.ndarray | None = None
    ) -> np.ndarray:
        rows = len(data) if self.flatten else math.prod(data.shape[:-1])
        product = matmul(data.reshape(rows, weight.shape[1]), weight.T)
        return product if bias is None else product + bias

    def exact_numpy(self, inputs: Sequence[Spec], output: Spec) -> Callable[..., Any] | None:
        if not _are_plain_matrices(inputs[:2]):
            return None
        if self.no_bias:
            return lambda x, _: x[0].dot(x[1].T)
        return lambda x, _: x[0].dot(x[1].T) + x[2]

    def extents(self, inputs: Sequence[Spec]) -> tuple[int, int, int, int]:
        units, features = inputs[1].shape
        return 1, inputs[0].size // max(features, 1), features, units


class _Transposable(Product):
    transpose_a: bool = False
    transpose_b: bool = False
    forward_stype: Literal["default", "csr", "row_sparse"] | None = None

    def promotion(self, types: Types) -> Promotion:
        return arithmetic([summing([each]).result if each.kind == "b" else each for each in types])

    def for_dense(self) -> Op:
        return self if self.forward_stype in (None, "default") else self.replace(forward_stype=None)

    def _slopes(self, product: Callable[..., Term], g: Term, a: Term, b: Term) -> list[Term]:
        """The gradients of two matrices, or of two batches of them."""
        ta, tb = self.transpose_a, self.transpose_b
        return [
            product(b, g, transpose_a=tb, transpose_b=True)
            if ta
            else product(g, b, transpose_b=not tb),
            product(g, a, transpose_a=True, transpose_b=ta)
            if tb
            else product(a, g, transpose_a=not ta),
        ]


@register("dot")
class Dot(_Transposable):
    """The sum of products over the last axis of `lhs` and the first axis of `rhs`.

    `transpose_a` sums over the first axis of `lhs` instead, and `transpose_b` over the last of
    `rhs`. Two vectors give shape `(1,)`. `forward_stype` says how to store the result.
    """

    def infer(self, s: Equations, lhs: Operand, rhs: Operand) -> tuple[Dim | int, ...]:
        s.require(lhs.ndim > 0 and rhs.ndim > 0, "needs inputs with at least one axis")
        rows, left = (lhs[1:], 0) if self.transpose_a else (lhs[:-1], -1)
        columns, right = (rhs[:-1], -1) if self.transpose_b else (rhs[1:], 0)
        ends = ("first" if self.transpose_a else "last", "last" if self.transpose_b else "first")
        rule = "needs the {} axis of lhs to match the {} axis of rhs".format(*ends)
        s.agree([((lhs, left), (rhs, right))], rule)
        return (*rows, *columns) or (1,)

    def _matrix_shapes(self, a: Sequence[int], b: Sequence[int]) -> list[tuple[int, int]]:
        return [
            (shape[0], math.prod(shape[1:])) if first else (math.prod(shape[:-1]), shape[-1])
            for shape, first in ((a, self.transpose_a), (b, not self.transpose_b))
        ]

    def extents(self, inputs: Sequence[Spec]) -> tuple[int, int, int, int]:
        a, b = self._matrix_shapes(inputs[0].shape, inputs[1].shape)
        return 1, a[self.transpose_a], b[self.transpose_b], b[not self.transpose_b]

    def grad(self, F: Builder, g: Term, lhs: Term, rhs: Term) -> list[Term]:
        a, b = self._matrix_shapes(lhs.shape, rhs.shape)
        _, rows, _, columns = self.extents([lhs.spec, rhs.spec])
        da, db = self._slopes(F.dot, g.reshape((rows, columns)), lhs.reshape(a), rhs.reshape(b))
        return [da.reshape(lhs.shape), db.reshape(rhs.shape)]

    def numpy(self, lhs: np.ndarray, rhs: np.ndarray) -> np.ndarray:
        if lhs.ndim != 2 or rhs.ndim != 2:
            a, b = self._matrix_shapes(lhs.shape, rhs.shape)
            lhs, rhs = lhs.reshape(a), rhs.reshape(b)
        return matmul(lhs.T if self.transpose_a else lhs, rhs.T if self.transpose_b else rhs)

    def exact_numpy(self, inputs: Sequence[Spec], output: Spec) -> Callable[..., Any] | None:
        if not _are_plain_matrices(inputs):
            return None
        ta, tb = self.transpose_a, self.transpose_b
        return lambda x, _: (x[0].T if ta else x[0]).dot(x[1].T if tb else x[1])


@register("batch_dot")
class BatchDot(_Transposable):
    """One matrix product for each index of the leading axes, which must be the same in both."""

    def infer(self, s: Equations, lhs: Operand, rhs: Operand) -> tuple[Dim, ...]:
        s.require(lhs.ndim >= 3, "needs inputs with at least three axes")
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

    def grad(self, F: Builder, g: Term, lhs: Term, rhs: Term) -> list[Term]:
        return self._slopes(F.batch_dot, g, lhs, rhs)

    def numpy(self, lhs: np.ndarray, rhs: np.ndarray) -> np.ndarray:
        return matmul(lhs.mT if self.transpose_a else lhs, rhs.mT if self.transpose_b else rhs)
