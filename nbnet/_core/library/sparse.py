"""Operators that are about sparse arrays, and those that work on the parts of one.

The NumPy versions of the former are for dense inputs; `runtime/sparse` has the rest.
"""

from typing import Any, Literal

import numpy as np

from ..ir.dim import Dim, Extent
from ..ir.equations import Equations, Operand
from ..ir.op import Op, make, no_gradient, register
from ..primitives.indices import checked_indices
from ..primitives.plumbing import Copy, View
from ..primitives.pointwise import define
from ..primitives.reduce import accumulator
from ..primitives.terms import Builder, Term
from .lookup import Embedding
from .reduce import Sum


@register("cast_storage")
class CastStorage(Copy):
    """A copy of `data` that is stored as `stype` says. Sparse storage leaves out zeros."""

    stype: Literal["default", "csr", "row_sparse"]

    def for_dense(self) -> Op:
        return make("_copy")

    def infer(self, s: Equations, data: Operand) -> tuple[Dim, ...]:
        if self.stype == "csr":
            s.axes(data, "rows", "columns")
        return s.same(data, s.out)


@register("_identity_with_attr_like_rhs")
class StoredLike(View):
    """A copy of `lhs` that is stored as `rhs` is."""

    def infer(self, s: Equations, lhs: Operand, rhs: Operand) -> tuple[Dim, ...]:
        return s.same(lhs, rhs, s.out)


@register("_sparse_retain")
class Retain(Op):
    """`data` with zeros in all rows but those in `indices`, which a row_sparse result stores."""

    any_type = ("indices",)

    def infer(self, s: Equations, data: Operand, indices: Operand) -> tuple[Dim, ...]:
        s.require(len(s.same(data, s.out)) > 0, "needs an input with at least one axis")
        return data.shape

    def numpy(self, data: np.ndarray, indices: np.ndarray) -> np.ndarray:
        result, rows = np.zeros_like(data), checked_indices(self, indices, len(data))
        result[rows] = data[rows]
        return result

    def grad(self, F: Builder, g: Term, data: Term, indices: Term) -> Term:
        return F._sparse_retain(g, indices)


@register("_square_sum")
class SquareSum(Sum):
    """The sum of squares over `axis`."""

    def numpy(self, data: np.ndarray) -> np.ndarray:
        return np.square(data, dtype=accumulator(data)).sum(self.axes(data.ndim))

    def grad(self, F: Builder, g: Term, data: Term) -> Term:
        return F.pointwise(lambda g, x: 2 * g * x, self.unreduced(g, data), data)


@register("_contrib_getnnz")
class CountStored(Op):
    """How many values a matrix stores, in all or along `axis`. A dense one counts its non-zeros."""

    axis: int | None = None
    grad = no_gradient

    def infer(self, s: Equations, data: Operand) -> tuple[Extent, ...]:
        sizes = s.axes(data, "rows", "columns")
        return (1,) if self.axis is None else (sizes[1 - s.axis(data, self.axis)],)

    def infer_type(self, s: Equations, *inputs: Operand) -> None:
        s.set_type(s.out, np.int64)

    def numpy(self, data: np.ndarray) -> Any:
        return np.count_nonzero(data, self.axis)


@register("_contrib_SparseEmbedding")
class SparseEmbedding(Embedding):
    """`Embedding`, always with a row_sparse gradient."""

    def for_dense(self) -> Op:
        return make("Embedding", **self.given() | {"sparse_grad": False})


_STORED_ONLY = "Of a sparse input, only the stored values change."
define(
    ["_scatter_plus_scalar"],
    lambda data, *, scalar=1: data + scalar,
    __doc__=f"`data + scalar`. {_STORED_ONLY}",
)
define(
    ["_scatter_minus_scalar"],
    lambda data, *, scalar=1: data - scalar,
    __doc__=f"`data - scalar`. {_STORED_ONLY}",
)
define(
    ["_scatter_elemwise_div"], lambda lhs, rhs: lhs / rhs, __doc__=f"`lhs / rhs`. {_STORED_ONLY}"
)


@register("_csr_dot")
class CsrDot(Op):
    """A csr matrix, given by its parts, or its transpose, times a dense vector or matrix."""

    columns: int
    transposed: bool
    any_type = ("indices", "indptr")

    def infer(
        self, s: Equations, values: Operand, indices: Operand, indptr: Operand, dense: Operand
    ) -> tuple[Extent, ...]:
        s.same(values, indices)
        sizes = (s.axes(indptr, "starts")[0] - 1, self.columns)
        rows, depth = sizes[::-1] if self.transposed else sizes
        s.equal(dense[0], depth, "needs as many rows on the right as columns on the left")
        return (rows, *dense[1:])

    def numpy(
        self, values: np.ndarray, indices: np.ndarray, indptr: np.ndarray, dense: np.ndarray
    ) -> np.ndarray:
        import scipy.sparse  # slow to import

        work = np.float32 if dense.dtype == np.float16 else dense.dtype
        parts = values.astype(work, copy=False), indices, indptr
        matrix = scipy.sparse.csr_array(parts, (len(indptr) - 1, self.columns), copy=True)
        matrix.check_format()  # its loops trust the indices
        return (matrix.T if self.transposed else matrix) @ dense.astype(work, copy=False)

    def grad(self, F: Builder, g: Term, *inputs: Term) -> list[Term | None]:
        back = F._csr_dot(*inputs[:3], g, columns=self.columns, transposed=not self.transposed)
        return [None, None, None, back]


@register("_update_rows")
class UpdateRows(Op):
    """An optimizer's `update` on some rows, in place.

    After the gradient of those rows come the weight and each state, each followed by the numbers
    of its rows.
    """

    update: Op
    num_args: int

    def output_names(self) -> tuple[str, ...]:
        return ()

    def mutated_inputs(self) -> tuple[int, ...]:
        return tuple(range(1, self.num_args, 2))

    def infer(self, s: Equations, *inputs: Operand) -> None:
        """The update's own rules have been checked on the whole arrays."""

    def infer_type(self, s: Equations, *inputs: Operand) -> None:
        """As for `infer`."""

    def work(self, inputs: Any, outputs: Any) -> int:
        return inputs[0].size

    def numpy(self, gradient: np.ndarray, *inputs: np.ndarray) -> tuple[()]:
        pairs = list(zip(inputs[::2], inputs[1::2], strict=True))
        weight, *states = (table[rows] for table, rows in pairs)
        result = self.update.numpy(weight, gradient, *states)
        changed = result[0] if isinstance(result, tuple) else result, *states
        for (table, rows), values in zip(pairs, changed, strict=True):
            table[rows] = values
        return ()
