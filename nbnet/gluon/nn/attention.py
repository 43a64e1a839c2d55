"""Attention layers, and rotary positions."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ... import ndarray as nd
from ..._core import ArgumentError
from ...util import is_np_array
from ..block import HybridBlock
from ._layer import call, count
from .basic_layers import Dense

__all__ = ["DotProductAttention", "MultiHeadAttention", "RotaryEmbedding"]


def _with_heads(x: Any) -> Any:
    return x.reshape((x.shape[0], 1, -1, x.shape[-1])) if x.ndim in (2, 3) else x


class DotProductAttention(HybridBlock):
    """`softmax(query @ key.T / sqrt(width)) @ value`, on arrays of `(batch, length, heads, width)`.

    `key` and `value` may have fewer heads, each shared by a run of the queries'. `mask` has 1 for a
    key that is seen and 0 for one that is hidden, and `bias` is added to the scores. Each is
    `(batch, keys)`, `(batch, queries, keys)` or `(batch, heads, queries, keys)`, and any of those
    sizes may be 1.
    """

    def __init__(
        self, dropout: float = 0, causal: bool = False, scale: float | None = None, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self._dropout, self._causal, self._scale = dropout, causal, scale

    def hybrid_forward(
        self,
        F: Any,
        query: Any,
        key: Any,
        value: Any,
        mask: Any = None,
        cache: Any = None,
        bias: Any = None,
    ) -> Any:
        settings: dict[str, Any] = {"scale": self._scale, "layout": "BLHD"}
        if cache is not None:
            if mask is not None or bias is not None or not self._causal:
                raise ArgumentError(
                    "A cache is for attention with causal=True and no mask or bias."
                )
            return call(F, "cached_attention", settings, query, key, value, *cache)
        given = [_with_heads(each) for each in (mask, bias) if each is not None]
        mask = F._internal._attention_mask(*given) if mask is not None else next(iter(given), None)
        settings |= {"causal": self._causal, "p": self._dropout, "use_mask": mask is not None}
        return call(F, "scaled_dot_product_attention", settings, query, key, value, mask)


class RotaryEmbedding(HybridBlock):
    """Turns pairs of features by angles that grow with the position, so attention sees distance.

    The input is `(batch, length, heads, width)`, and `start` an int64 `(1,)` with its first
    position. Feature `i` is paired with `i + width / 2`, and turned by `base ** (-2 * i / width)`
    for each step, or by the i-th of `frequencies`.
    """

    def __init__(
        self, base: float = 10000, frequencies: Sequence[float] = (), **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self._settings = {"base": base, "frequencies": tuple(frequencies), "layout": "BLHD"}

    def hybrid_forward(self, F: Any, x: Any, start: Any = None) -> Any:
        return call(
            F, "rotary_embedding", self._settings | {"use_start": start is not None}, x, start
        )


class MultiHeadAttention(HybridBlock):
    """Attention of `x`, which is `(batch, length, features)`, to itself or to `memory`.

    The result is `(batch, length, units)`. See DotProductAttention for `mask` and `bias`, and
    `new_cache` for `cache`.

    Args:
        num_kv_heads: fewer heads for the keys and values, each shared by several of the queries'.
        head_units: the width of a head, which is `units / num_heads` by default.
        causal: each position sees only itself and those before it.
        rotary: a RotaryEmbedding for the queries and the keys.
    """

    def __init__(
        self,
        units: int,
        num_heads: int,
        num_kv_heads: int | None = None,
        head_units: int | None = None,
        dropout: float = 0,
        use_bias: bool = True,
        causal: bool = False,
        rotary: RotaryEmbedding | None = None,
        in_units: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self._heads = count(self, "num_heads", num_heads)
        self._kv_heads = count(self, "num_kv_heads", num_kv_heads or num_heads)
        if self._heads % self._kv_heads:
            raise ArgumentError(f"num_kv_heads={num_kv_heads} must divide num_heads={num_heads}.")
        if head_units is None and count(self, "units", units) % self._heads:
            raise ArgumentError(f"num_heads={num_heads} must divide units={units}.")
        self._width = count(self, "head_units", head_units or units // self._heads)

        def dense(name: str, size: int, in_size: int) -> Dense:
            return Dense(size, None, use_bias, flatten=False, in_units=in_size, prefix=f"{name}_")

        with self.name_scope():
            self.query = dense("query", self._heads * self._width, in_units)
            self.key = dense("key", self._kv_heads * self._width, in_units)
            self.value = dense("value", self._kv_heads * self._width, in_units)
            self.rotary = rotary
            self.heads = DotProductAttention(dropout, causal, prefix="heads_")
            self.output = dense("output", units, self._heads * self._width)

    def new_cache(self, batch_size: int, capacity: int, ctx: Any = None) -> list[Any]:
        """Room for the keys and values of `capacity` positions, and how many it holds.

        A call with `cache=` changes these arrays. It adds its positions after the earlier ones,
        and attends to all of them.
        """
        weight = next(iter(self.key.collect_params().values()))
        ctx = ctx or weight.list_ctx()[0]
        shape = (batch_size, self._kv_heads, capacity, self._width)
        dtype = "float64" if weight.dtype in ("float64", np.float64) else "float32"
        cache = [
            nd.zeros(shape, ctx, dtype),
            nd.zeros(shape, ctx, dtype),
            nd.zeros(1, ctx, "int64"),
        ]
        return [each.as_np_ndarray() for each in cache] if is_np_array() else cache

    def hybrid_forward(
        self,
        F: Any,
        x: Any,
        memory: Any = None,
        mask: Any = None,
        cache: Any = None,
        bias: Any = None,
    ) -> Any:
        def by_head(y: Any) -> Any:
            return y.reshape((0, 0, -1, self._width))

        memory = x if memory is None else memory
        query, key, value = map(by_head, (self.query(x), self.key(memory), self.value(memory)))
        if self.rotary is not None:
            start = None if cache is None else cache[2]
            query, key = self.rotary(query, start), self.rotary(key, start)
        return self.output(self.heads(query, key, value, mask, cache, bias).reshape((0, 0, -1)))
