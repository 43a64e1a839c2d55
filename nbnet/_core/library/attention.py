"""The two products of multi-head attention, on projections that are interleaved head by head.

A projection is `(length, batch, heads * parts * features)`, where the parts are some of query, key
and value. Scores are `(batch * heads, query length, key length)`.
"""

import math
from typing import Any

import numpy as np

from ..ir.dim import Dim, Extent
from ..ir.equations import Equations, Operand
from ..ir.op import register
from ..primitives.floats import OnFloats
from .derived import HandDerived


class _Attention(HandDerived, OnFloats):
    heads: int

    def check(self) -> None:
        self.require(self.heads > 0, "heads must be positive")

    def _axes(self, s: Equations, projection: Operand, parts: int) -> tuple[Dim, Dim, Dim]:
        """The length, the batch, and the width of one part."""
        length, batch, width = s.axes(projection, "length", "batch", "features")
        unit = parts * self.heads
        s.require(width % unit == 0, f"needs a multiple of {unit} features", width)
        return length, batch, width // parts

    def _split(self, projection: np.ndarray, parts: int) -> list[np.ndarray]:
        """Each part as `(batch * heads, length, features)`."""
        length, batch, width = projection.shape
        shape = (length, batch * self.heads, parts, width // (parts * self.heads))
        return list(projection.reshape(shape).transpose(2, 1, 0, 3))


def _joined(*parts: np.ndarray) -> np.ndarray:
    return np.stack(parts).transpose(2, 1, 0, 3)


def _scores(queries: np.ndarray, keys: np.ndarray) -> np.ndarray:
    return queries @ keys.mT / math.sqrt(keys.shape[2])


def _score_gradients(g: np.ndarray, queries: np.ndarray, keys: np.ndarray) -> tuple:
    g = g / math.sqrt(keys.shape[2])
    return g @ keys, g.mT @ queries


@register("_contrib_interleaved_matmul_selfatt_qk")
class SelfScores(_Attention):
    """`queries @ keys.T / sqrt(features)` for each head, from one projection of three parts."""

    differentiable = ("queries_keys_values",)

    def infer(self, s: Equations, queries_keys_values: Operand) -> tuple[Extent, ...]:
        length, batch, _ = self._axes(s, queries_keys_values, 3)
        return batch * self.heads, length, length

    def numpy(self, projection: np.ndarray) -> np.ndarray:
        return _scores(*self._split(projection, 3)[:2])

    def numpy_grad(self, g: np.ndarray, queries_keys_values: np.ndarray) -> np.ndarray:
        queries, keys, values = self._split(queries_keys_values, 3)
        return _joined(*_score_gradients(g, queries, keys), np.zeros_like(values))


@register("_contrib_interleaved_matmul_encdec_qk")
class CrossScores(_Attention):
    """`queries @ keys.T / sqrt(features)` for each head, with the keys from another sequence."""

    differentiable = ("queries", "keys_values")

    def infer(self, s: Equations, queries: Operand, keys_values: Operand) -> tuple[Extent, ...]:
        length, batch, width = self._axes(s, queries, 1)
        keys, _, _ = s.match(keys_values, length=None, batch=batch, features=width * 2)
        return batch * self.heads, length, keys

    def numpy(self, queries: np.ndarray, keys_values: np.ndarray) -> np.ndarray:
        return _scores(self._split(queries, 1)[0], self._split(keys_values, 2)[0])

    def numpy_grad(self, g: np.ndarray, queries: np.ndarray, keys_values: np.ndarray) -> tuple:
        keys, values = self._split(keys_values, 2)
        g_queries, g_keys = _score_gradients(g, self._split(queries, 1)[0], keys)
        return _joined(g_queries), _joined(g_keys, np.zeros_like(values))


class _Mixing(_Attention):
    def _shape(self, s: Equations, projection: Operand, attention: Operand, parts: int) -> Any:
        length, batch, width = self._axes(s, projection, parts)
        _, queries, _ = s.match(attention, heads=batch * self.heads, queries=None, keys=length)
        return queries, batch, width

    def _gradients(self, g: np.ndarray, projection: Any, attention: Any, parts: int) -> tuple:
        values, [head] = self._split(projection, parts)[-1], self._split(g, 1)
        others = [np.zeros_like(values)] * (parts - 1)
        return _joined(*others, attention.mT @ head), head @ values.mT


@register("_contrib_interleaved_matmul_selfatt_valatt")
class SelfMixing(_Mixing):
    """`attention @ values` for each head, from one projection of three parts."""

    differentiable = ("queries_keys_values", "attention")

    def infer(self, s: Equations, queries_keys_values: Operand, attention: Operand) -> Any:
        return self._shape(s, queries_keys_values, attention, 3)

    def numpy(self, projection: np.ndarray, attention: np.ndarray) -> np.ndarray:
        return _joined(attention @ self._split(projection, 3)[2])

    def numpy_grad(self, g: np.ndarray, queries_keys_values: Any, attention: Any) -> tuple:
        return self._gradients(g, queries_keys_values, attention, 3)


@register("_contrib_interleaved_matmul_encdec_valatt")
class CrossMixing(_Mixing):
    """`attention @ values` for each head, from a projection of keys and values."""

    differentiable = ("keys_values", "attention")

    def infer(self, s: Equations, keys_values: Operand, attention: Operand) -> Any:
        return self._shape(s, keys_values, attention, 2)

    def numpy(self, projection: np.ndarray, attention: np.ndarray) -> np.ndarray:
        return _joined(attention @ self._split(projection, 2)[1])

    def numpy_grad(self, g: np.ndarray, keys_values: Any, attention: Any) -> tuple:
        return self._gradients(g, keys_values, attention, 2)
