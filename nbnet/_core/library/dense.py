"""MXNet's matrix products."""

import math
from collections.abc import Callable, Sequence
from typing import Any, Literal

import numpy as np

from ..ir.dim import Dim
from ..ir.equations import Equations, Operand
from ..ir.op import Op, register
from ..ir.spec import Spec
from ..primitives.floats import OnFloats
from ..primitives.matmul import MatMul, Product, Transposable, are_plain_matrices, matmul
from ..primitives.terms import Builder, Term


@register("FullyConnected")
class FullyConnected(Product, OnFloats):
    """`data @ weight.T + bias`.

    With `flatten`, each sample is one row: `(batch, ...)` gives `(batch, num_hidden)`. Without it,
    only the last axis changes. `weight` is `(num_hidden, features)`.
    """

    num_hidden: int
    no_bias: bool = False
    flatten: bool = True
    has_weight = True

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

    def define(self, F: Builder, data: Term, weight: Term, bias: Term | None = None) -> Term:
        rows = data.reshape((math.prod(F.results[0].shape[:-1]), weight.shape[1]))
        product = F._matmul(rows, weight, transpose_b=True)
        return product if bias is None else product + bias

    def grad(self, F: Builder, g: Term, data: Term, weight: Term, bias: Term | None = None) -> list:
        g = g.reshape((-1, self.num_hidden))
        rows = data.reshape((g.shape[0], weight.shape[1]))
        return [
            (g @ weight).reshape(data.shape),
            F._matmul(g, rows, transpose_a=True),
            bias and g.sum_to(bias.shape),
        ]

    def numpy(
        self, data: np.ndarray, weight: np.ndarray, bias: np.ndarray | None = None
    ) -> np.ndarray:
        rows = len(data) if self.flatten else math.prod(data.shape[:-1])
        product = matmul(data.reshape(rows, weight.shape[1]), weight.T)
        return product if bias is None else product + bias

    def exact_numpy(self, inputs: Sequence[Spec], output: Spec) -> Callable[..., Any] | None:
        if not are_plain_matrices(inputs[:2]):
            return None
        if self.no_bias:
            return lambda x, _: x[0].dot(x[1].T)
        return lambda x, _: x[0].dot(x[1].T) + x[2]

    def extents(self, inputs: Sequence[Spec]) -> tuple[int, int, int, int]:
        units, features = inputs[1].shape
        return 1, inputs[0].size // max(features, 1), features, units


class _Stored(Op):
    forward_stype: Literal["default", "csr", "row_sparse"] | None = None

    def for_dense(self) -> Op:
        return self if self.forward_stype in (None, "default") else self.replace(forward_stype=None)


@register("dot")
class Dot(Transposable, _Stored):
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

    def define(self, F: Builder, lhs: Term, rhs: Term) -> Term:
        a, b = self._matrix_shapes(lhs.shape, rhs.shape)
        sides = {"transpose_a": self.transpose_a, "transpose_b": self.transpose_b}
        return F._matmul(lhs.reshape(a), rhs.reshape(b), **sides)


@register("batch_dot")
class BatchDot(MatMul, _Stored):
    """One matrix product for each index of the leading axes, which must be the same in both."""

    def infer(self, s: Equations, lhs: Operand, rhs: Operand) -> tuple[Dim, ...]:
        s.require(lhs.ndim >= 3, "needs inputs with at least three axes")
        return super().infer(s, lhs, rhs)

    def define(self, F: Builder, lhs: Term, rhs: Term) -> Term:
        return F._matmul(lhs, rhs, transpose_a=self.transpose_a, transpose_b=self.transpose_b)
