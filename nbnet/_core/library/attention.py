"""The two products of multi-head attention, on projections that are interleaved head by head.

A projection is `(length, batch, heads * parts * features)`, where the parts are some of query, key
and value. Scores are `(batch * heads, query length, key length)`.
"""

import math
from typing import Any, ClassVar

from ..ir.dim import Dim, Extent
from ..ir.equations import Equations, Operand
from ..ir.op import register
from ..primitives.floats import OnFloats
from ..primitives.matrices import product
from ..primitives.terms import Builder, Term


class _Attention(OnFloats):
    heads: int

    def check(self) -> None:
        self.require(self.heads > 0, "heads must be positive")

    def _axes(self, s: Equations, projection: Operand, parts: int) -> tuple[Dim, Dim, Dim]:
        """The length, the batch, and the width of one part."""
        length, batch, width = s.axes(projection, "length", "batch", "features")
        unit = parts * self.heads
        s.require(width % unit == 0, f"needs a multiple of {unit} features", width)
        return length, batch, width // parts

    def _part(self, projection: Term, part: int, parts: int) -> Term:
        """As `(batch * heads, length, features)`."""
        length, batch, width = projection.shape
        shape = (length, batch * self.heads, parts, width // (parts * self.heads))
        return projection.reshape(shape)[:, :, part].transpose(1, 0, 2).widened()


def _scores(queries: Term, keys: Term) -> Term:
    return product(queries / math.sqrt(keys.shape[2]), keys, transpose_b=True)


@register("_contrib_interleaved_matmul_selfatt_qk")
class SelfScores(_Attention):
    """`queries @ keys.T / sqrt(features)` for each head, from one projection of three parts."""

    def infer(self, s: Equations, queries_keys_values: Operand) -> tuple[Extent, ...]:
        length, batch, _ = self._axes(s, queries_keys_values, 3)
        return batch * self.heads, length, length

    def define(self, F: Builder, projection: Term) -> Term:
        return _scores(self._part(projection, 0, 3), self._part(projection, 1, 3))


@register("_contrib_interleaved_matmul_encdec_qk")
class CrossScores(_Attention):
    """`queries @ keys.T / sqrt(features)` for each head, with the keys from another sequence."""

    def infer(self, s: Equations, queries: Operand, keys_values: Operand) -> tuple[Extent, ...]:
        length, batch, width = self._axes(s, queries, 1)
        keys, _, _ = s.match(keys_values, length=None, batch=batch, features=width * 2)
        return batch * self.heads, length, keys

    def define(self, F: Builder, queries: Term, keys_values: Term) -> Term:
        return _scores(self._part(queries, 0, 1), self._part(keys_values, 0, 2))


class _Mixing(_Attention):
    parts: ClassVar[int]

    def _shape(self, s: Equations, projection: Operand, attention: Operand) -> Any:
        length, batch, width = self._axes(s, projection, self.parts)
        _, queries, _ = s.match(attention, heads=batch * self.heads, queries=None, keys=length)
        return queries, batch, width

    def define(self, F: Builder, projection: Term, attention: Term) -> Term:
        values = self._part(projection, self.parts - 1, self.parts)
        return (attention.widened() @ values).transpose(1, 0, 2)


@register("_contrib_interleaved_matmul_selfatt_valatt")
class SelfMixing(_Mixing):
    """`attention @ values` for each head, from one projection of three parts."""

    parts = 3

    def infer(self, s: Equations, queries_keys_values: Operand, attention: Operand) -> Any:
        return self._shape(s, queries_keys_values, attention)


@register("_contrib_interleaved_matmul_encdec_valatt")
class CrossMixing(_Mixing):
    """`attention @ values` for each head, from a projection of keys and values."""

    parts = 2

    def infer(self, s: Equations, keys_values: Operand, attention: Operand) -> Any:
        return self._shape(s, keys_values, attention)
