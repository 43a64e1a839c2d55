"""Attention and rotary positions for `np` arrays."""

from typing import Any

from ..numpy._call import Tensor, apply


def scaled_dot_product_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor = None,
    bias: Tensor = None,
    causal: bool = False,
    dropout: float = 0,
    scale: float | None = None,
) -> Tensor:
    """`softmax(query @ key.T * scale + bias) @ value`, on `(batch, heads, length, width)`.

    `key` and `value` may have fewer heads, each shared by a run of the queries'. `scale` is
    `1 / sqrt(width)` by default. `mask` has 1 for a key that a query sees and 0 for one that is
    hidden; it and `bias` broadcast to `(batch, heads, queries, keys)`. With `causal`, the last
    query sees all the keys, and each earlier one a key less. A query that sees none gives zeros.
    """
    mask = bias if mask is None else apply("_attention_mask", mask, bias)
    settings: dict[str, Any] = {"causal": causal, "p": dropout, "scale": scale}
    settings["use_mask"] = mask is not None
    return apply("scaled_dot_product_attention", query, key, value, mask, **settings)


def rotary_embedding(data: Tensor, start: Tensor = None, base: float = 10000) -> Tensor:
    """Rotary positions for `(batch, heads, length, width)`. `start`, one int64, is the first.

    Feature `i` is paired with `i + width / 2`, and turned by `position * base ** (-2 * i / width)`.
    """
    return apply("rotary_embedding", data, start, base=base, use_start=start is not None)
