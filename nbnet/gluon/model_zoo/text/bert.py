"""BERT (Devlin et al., 2018): every position sees every other, and layers normalize afterwards."""

from typing import Any

from ...._core import ArgumentError
from ... import nn


class Layer(nn.HybridBlock):
    def __init__(
        self, units: int, heads: int, hidden: int, dropout: tuple[float, float], epsilon: float
    ) -> None:
        super().__init__()
        with self.name_scope():
            self.attn = nn.MultiHeadAttention(units, heads, dropout=dropout[0], in_units=units)
            self.attn_norm = nn.LayerNorm(epsilon=epsilon, in_channels=units)
            self.mlp = nn.HybridSequential()
            self.mlp.add(
                nn.Dense(hidden, flatten=False, in_units=units),
                nn.GELU(),
                nn.Dense(units, flatten=False, in_units=hidden),
            )
            self.mlp_norm = nn.LayerNorm(epsilon=epsilon, in_channels=units)
            self.drop = nn.Dropout(dropout[1])

    def hybrid_forward(self, F: Any, x: Any, mask: Any = None) -> Any:
        x = self.attn_norm(x + self.drop(self.attn(x, None, mask)))
        return self.mlp_norm(x + self.drop(self.mlp(x)))


class FirstToken(nn.HybridBlock):
    """The vector of each text's first token, which stands for the whole."""

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return x[:, 0]


class BERT(nn.HybridBlock):
    """From tokens `(batch, length)` to a vector for each: `(batch, length, units)`.

    `mask` is 1 for a token and 0 for padding, and `types` say which sentence a token belongs to.
    `dropout` is that of the attention's weights, and of the rest. With `padding`, positions are
    counted as RoBERTa does: from one above that token's number, and passing over it.

    A pretrained one has in `head` what its checkpoint puts on those vectors, if anything: a
    classifier with its `classes`, or the guesser of masked tokens.
    """

    head: Any = None
    classes: tuple[str, ...] = ()

    def __init__(
        self,
        vocabulary: int = 30522,
        max_length: int = 512,
        units: int = 768,
        layers: int = 12,
        heads: int = 12,
        hidden: int = 3072,
        types: int = 2,
        dropout: tuple[float, float] = (0.1, 0.1),
        epsilon: float = 1e-12,
        padding: int | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self._padding = padding
        with self.name_scope():
            self.words = nn.Embedding(vocabulary, units)
            self.positions = nn.Embedding(max_length, units)
            self.types = nn.Embedding(types, units) if types else None
            self.norm = nn.LayerNorm(epsilon=epsilon, in_channels=units)
            self.drop = nn.Dropout(dropout[1])
            self.layers = nn.HybridSequential()
            self.layers.add(*(Layer(units, heads, hidden, dropout, epsilon) for _ in range(layers)))

    def hybrid_forward(self, F: Any, tokens: Any, mask: Any = None, types: Any = None) -> Any:
        positions = F.arange(tokens.shape[1], dtype="int64")
        if self._padding is not None:
            counts = (tokens != self._padding).astype("int64")
            positions = F.cumsum(counts, axis=1) * counts + self._padding
        x = self.words(tokens) + self.positions(positions)
        if self.types is not None:
            x = x + self.types(F.zeros_like(tokens) if types is None else types)
        elif types is not None:
            raise ArgumentError("This model has no token types.")
        x, mask = self.drop(self.norm(x)), None if mask is None else mask.astype("bool")
        for layer in self.layers:
            x = layer(x, mask)
        return x
