"""Operators that are about sparse arrays, and those that work on the parts of one.

The definitions of the former are for dense inputs; `runtime/sparse` has the rest.
"""

from typing import Any, Literal

import numpy as np

from ..ir.dim import Dim, Extent
from ..ir.dtype import FLOAT32, INT64
from ..ir.equations import Equations, Operand
from ..ir.op import Op, make, no_gradient, register
from ..ir.promotion import summing
from ..ir.spec import Shape, Spec
from ..primitives.checks import indices
from ..primitives.plumbing import Copy, View
from ..primitives.pointwise import define
from ..primitives.scalar.primitives import where
from ..primitives.terms import Builder, Term
from .lookup import Embedding
from .reduce import Reduction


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

    def define(self, F: Builder, data: Term, rows: Term) -> Term:
        rows = indices(self, rows.reshape((rows.size,)), data.shape[0])
        counts = F.full(Spec(rows.shape, FLOAT32), 1).placed(data.shape[:1], rows)
        kept = F.sign(counts).astype(data.dtype).reshape((-1, *[1] * (data.ndim - 1)))
        return F.pointwise(lambda x, kept: where(kept, x, 0), data, kept)


@register("_square_sum")
class SquareSum(Reduction):
    """The sum of squares over `axis`."""

    promotion = staticmethod(summing)

    def define(self, F: Builder, data: Term) -> Term:
        return F.square(data.widened()).sum(*self.axes(data.ndim))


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

    def define(self, F: Builder, data: Term) -> Term:
        counted = F._not_equal_scalar(data, scalar=0).astype(INT64)
        return counted.sum(0, 1) if self.axis is None else counted.sum(self.axis)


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

    def matrix(self, sizes: Shape, values: Any, indices: Any, indptr: Any) -> Any:
        import scipy.sparse  # slow to import

        shape = (len(indptr) - 1, self.columns)
        matrix = scipy.sparse.csr_array((values, indices, indptr), shape, copy=True)
        matrix.check_format()  # its loops trust the indices
        return matrix

    def define(self, F: Builder, values: Term, indices: Term, indptr: Term, dense: Term) -> Term:
        settings = {"owner": self, "rows": F.results[0].shape[0], "transposed": self.transposed}
        return F._csr_product(dense, values, indices, indptr, **settings)
