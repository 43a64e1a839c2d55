"""Llama (Touvron et al., 2023): rotary positions, RMSNorm, shared keys and a gated network."""

from collections.abc import Sequence
from typing import Any

from ... import nn
from ._causal import CausalModel


class GatedNetwork(nn.HybridBlock):
    """`down(silu(gate(x)) * up(x))`."""

    def __init__(self, units: int, hidden: int) -> None:
        super().__init__()
        with self.name_scope():
            self.gate = nn.Dense(hidden, use_bias=False, flatten=False, in_units=units)
            self.up = nn.Dense(hidden, use_bias=False, flatten=False, in_units=units)
            self.down = nn.Dense(units, use_bias=False, flatten=False, in_units=hidden)

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return self.down(F.silu(self.gate(x)) * self.up(x))


class Layer(nn.HybridBlock):
    def __init__(self, units: int, hidden: int, epsilon: float, **attention: Any) -> None:
        super().__init__()
        with self.name_scope():
            self.attn_norm = nn.RMSNorm(epsilon, in_channels=units)
            self.attn = nn.MultiHeadAttention(units, causal=True, in_units=units, **attention)
            self.mlp_norm = nn.RMSNorm(epsilon, in_channels=units)
            self.mlp = GatedNetwork(units, hidden)

    def hybrid_forward(self, F: Any, x: Any, cache: Any = None) -> Any:
        x = x + self.attn(self.attn_norm(x), None, None, cache)
        return x + self.mlp(self.mlp_norm(x))


class Llama(CausalModel):
    """From tokens `(batch, length)` to logits `(batch, length, vocabulary)` for the next ones.

    Its defaults are those of SmolLM2-135M. `base` and `frequencies` go to RotaryEmbedding, and
    `use_bias` to the attention. With `tied`, the last layer has the embedding's weight.
    """

    def __init__(
        self,
        vocabulary: int = 49152,
        max_length: int = 8192,
        units: int = 576,
        layers: int = 30,
        heads: int = 9,
        kv_heads: int = 3,
        hidden: int = 1536,
        head_units: int | None = None,
        base: float = 100000,
        frequencies: Sequence[float] = (),
        use_bias: bool = False,
        dropout: float = 0,
        epsilon: float = 1e-5,
        tied: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.max_length = max_length
        sizes = {"num_heads": heads, "num_kv_heads": kv_heads, "head_units": head_units}
        with self.name_scope():
            self.embed = nn.Embedding(vocabulary, units)
            self.layers = nn.HybridSequential()
            for _ in range(layers):
                rotary = nn.RotaryEmbedding(base, frequencies)
                settings = {"rotary": rotary, "use_bias": use_bias, "dropout": dropout}
                self.layers.add(Layer(units, hidden, epsilon, **sizes, **settings))
            self.norm = nn.RMSNorm(epsilon, in_channels=units)
            shared = self.embed.params if tied else None
            self.lm_head = nn.Dense(vocabulary, None, False, False, in_units=units, params=shared)

    def hybrid_forward(self, F: Any, tokens: Any, cache: Any = None) -> Any:
        x = self.embed(tokens)
        for index, layer in enumerate(self.layers):
            x = layer(x, cache and cache[index])
        return self.lm_head(self.norm(x if cache is None else x[:, -1:]))
