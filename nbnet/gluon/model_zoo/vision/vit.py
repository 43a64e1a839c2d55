"""The Vision Transformer (Dosovitskiy et al., 2020): an image as a sequence of square patches."""

from typing import Any

from ...._core import ShapeError
from ... import nn


class Layer(nn.HybridBlock):
    def __init__(
        self, units: int, heads: int, hidden: int, dropout: tuple[float, float], epsilon: float
    ) -> None:
        super().__init__()
        with self.name_scope():
            self.attn_norm = nn.LayerNorm(epsilon=epsilon, in_channels=units)
            self.attn = nn.MultiHeadAttention(units, heads, dropout=dropout[0], in_units=units)
            self.mlp_norm = nn.LayerNorm(epsilon=epsilon, in_channels=units)
            self.mlp = nn.HybridSequential()
            self.mlp.add(
                nn.Dense(hidden, flatten=False, in_units=units),
                nn.GELU(),
                nn.Dense(units, flatten=False, in_units=hidden),
            )
            self.drop = nn.Dropout(dropout[1])

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        x = x + self.drop(self.attn(self.attn_norm(x)))
        return x + self.drop(self.mlp(self.mlp_norm(x)))


class ViT(nn.HybridBlock):
    """From images `(batch, 3, size, size)` to logits `(batch, classes)`.

    `dropout` is that of the attention's weights, and of the rest.
    """

    def __init__(
        self,
        classes: int = 1000,
        size: int = 224,
        patch: int = 16,
        units: int = 768,
        layers: int = 12,
        heads: int = 12,
        hidden: int = 3072,
        dropout: tuple[float, float] = (0.0, 0.0),
        epsilon: float = 1e-12,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self._size = size
        with self.name_scope():
            self.patches = nn.Conv2D(units, patch, patch)
            self.first_token = self.params.get("first_token", shape=(1, 1, units))
            self.positions = self.params.get(
                "positions", shape=(1, (size // patch) ** 2 + 1, units)
            )
            self.drop = nn.Dropout(dropout[1])
            self.layers = nn.HybridSequential()
            self.layers.add(*(Layer(units, heads, hidden, dropout, epsilon) for _ in range(layers)))
            self.norm = nn.LayerNorm(epsilon=epsilon, in_channels=units)
            self.output = nn.Dense(classes, in_units=units)

    def hybrid_forward(self, F: Any, images: Any, first_token: Any, positions: Any) -> Any:
        if images.shape[2:] != (self._size, self._size):
            raise ShapeError(
                f"This ViT has learnt positions for images of {self._size} by {self._size}, but "
                f"its input is {images.shape}. Resize them, as its `preprocess` does."
            )
        x = F.transpose(F.reshape(self.patches(images), (0, 0, -1)), (0, 2, 1))
        # One more token comes first. It belongs to no patch, and gathers what is known of them all.
        x = F.concat(F.broadcast_axis(first_token, axis=0, size=x.shape[0]), x, dim=1)
        return self.output(self.norm(self.layers(self.drop(x + positions))[:, 0]))
