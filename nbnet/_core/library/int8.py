"""Weights that are stored as int8, with a float32 scale for each group of a row."""

import math
from collections.abc import Sequence

from ..ir.dim import Dim
from ..ir.dtype import FLOAT32, INT8, DType
from ..ir.equations import Equations, Operand
from ..ir.op import register
from ..ir.spec import Spec
from ..primitives.matmul import Product
from ..primitives.terms import Builder, Term
from .defined import operator


def _restored(codes: Term, scales: Term) -> Term:
    groups = codes.astype(scales.dtype).reshape(
        (*scales.shape, codes.shape[-1] // scales.shape[-1])
    )
    return (groups * scales.reshape((*scales.shape, 1))).reshape(codes.shape)


@register("int8_dense")
class Int8Dense(Product):
    """`data @ weight.T + bias` along the last axis, where `weight` is `codes` times `scales`.

    `codes` is int8 and `(units, features)`. `scales` is `(units, groups)`: each row is cut into
    that many equal groups.
    """

    no_bias: bool = False
    any_type = ("codes", "scales")
    has_kernel = True

    def input_names(self) -> tuple[str, ...]:
        return ("data", "codes", "scales", "bias")[: 4 - self.no_bias]

    def infer(
        self,
        s: Equations,
        data: Operand,
        codes: Operand,
        scales: Operand,
        bias: Operand | None = None,
    ) -> tuple[Dim | int, ...]:
        batch, features = s.rows_and_features(data, False)
        s.match(codes, units=None, features=features)
        s.match(scales, units=codes[0], groups=None)
        s.match(bias, units=codes[0])
        s.require(codes.sizes[1] % max(scales.sizes[1], 1) == 0, "needs groups of one size")
        return (*batch, codes[0])

    def infer_type(self, s: Equations, *inputs: Operand) -> None:
        data, codes, scales, *bias = inputs
        s.set_type(codes, INT8)
        s.set_type(scales, FLOAT32)
        s.same_type(data, *bias, s.out)
        s.floating(data)

    def define(
        self, F: Builder, data: Term, codes: Term, scales: Term, bias: Term | None = None
    ) -> Term:
        weight = _restored(codes, scales)
        rows = data.reshape((math.prod(data.shape[:-1]), codes.shape[1]))
        product = F._matmul(rows, weight.astype(data.dtype), transpose_b=True)
        return product if bias is None else product + bias

    def extents(self, inputs: Sequence[Spec]) -> tuple[int, int, int, int]:
        units, features = inputs[1].shape
        return 1, inputs[0].size // max(features, 1), features, units


@operator("int8_embedding")
def int8_embedding(
    F: Builder, data: Term, codes: Term, scales: Term, *, dtype: DType = FLOAT32
) -> Term:
    """The row of `codes` times `scales` for each index, as `int8_dense` reads them."""
    rows, factors = (
        F.Embedding(data, x, input_dim=x.shape[0], output_dim=x.shape[1], dtype=x.dtype)
        for x in (codes, scales)
    )
    return _restored(rows, factors).astype(dtype)
