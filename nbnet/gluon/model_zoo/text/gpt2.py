"""GPT-2 (Radford et al., 2019): learnt positions, and layers that normalize before they act."""

from typing import Any

from ... import nn
from ._causal import CausalModel


class Layer(nn.HybridBlock):
    """Attention mixes the positions, and then a small network works on each by itself."""

    def __init__(
        self, units: int, heads: int, hidden: int, dropout: tuple[float, float], epsilon: float
    ) -> None:
        super().__init__()
        with self.name_scope():
            self.ln_1 = nn.LayerNorm(epsilon=epsilon, in_channels=units)
            self.attn = nn.MultiHeadAttention(
                units, heads, dropout=dropout[0], causal=True, in_units=units
            )
            self.ln_2 = nn.LayerNorm(epsilon=epsilon, in_channels=units)
            self.mlp = nn.HybridSequential()
            self.mlp.add(
                nn.Dense(hidden, flatten=False, in_units=units),
                nn.GELU(approximation="tanh"),
                nn.Dense(units, flatten=False, in_units=hidden),
            )
            self.drop = nn.Dropout(dropout[1])

    def hybrid_forward(self, F: Any, x: Any, cache: Any = None) -> Any:
        x = x + self.drop(self.attn(self.ln_1(x), None, None, cache))
        return x + self.drop(self.mlp(self.ln_2(x)))


class GPT2(CausalModel):
    """From tokens `(batch, length)` to logits `(batch, length, vocabulary)` for the next ones.

    `dropout` is that of the attention's weights, of what a layer adds, and of the embeddings.
    """

    def __init__(
        self,
        vocabulary: int = 50257,
        max_length: int = 1024,
        units: int = 768,
        layers: int = 12,
        heads: int = 12,
        hidden: int | None = None,
        dropout: tuple[float, float, float] = (0.1, 0.1, 0.1),
        epsilon: float = 1e-5,
        tied: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.max_length = max_length
        with self.name_scope():
            self.wte = nn.Embedding(vocabulary, units)
            self.wpe = nn.Embedding(max_length, units)
            self.drop = nn.Dropout(dropout[2])
            self.h = nn.HybridSequential()
            self.h.add(
                *(
                    Layer(units, heads, hidden or 4 * units, dropout[:2], epsilon)
                    for _ in range(layers)
                )
            )
            self.ln_f = nn.LayerNorm(epsilon=epsilon, in_channels=units)
            # A token's logit is the product with its own embedding.
            shared = self.wte.params if tied else None
            self.lm_head = nn.Dense(vocabulary, None, False, False, in_units=units, params=shared)

    @property
    def layers(self) -> Any:
        return self.h

    def hybrid_forward(self, F: Any, tokens: Any, cache: Any = None) -> Any:
        positions = F.arange(tokens.shape[1], dtype="int64")
        if cache is not None:
            positions = positions + cache[0][2]  # as many as it holds have gone before
        x = self.drop(self.wte(tokens) + self.wpe(positions))
        for index, layer in enumerate(self.h):
            x = layer(x, cache and cache[index])
        return self.lm_head(self.ln_f(x if cache is None else x[:, -1:]))
