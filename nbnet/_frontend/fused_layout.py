"""The one vector in which the RNN operator keeps its weights and biases."""

import itertools
import math
from typing import Any, NamedTuple

from .._core import ShapeError

GATE_NAMES = {
    "rnn_relu": ("",),
    "rnn_tanh": ("",),
    "lstm": ("_i", "_f", "_c", "_o"),
    "gru": ("_r", "_z", "_o"),
}


class FusedLayout(NamedTuple):
    """Where each gate's weights and biases lie in the operator's `parameters`."""

    mode: str
    num_hidden: int
    num_layers: int
    directions: int

    def shapes(self, features: int) -> dict[str, tuple[int, ...]]:
        """Each piece in order, named as `l0_i2h_f_weight`, for an input of `features`."""
        found: dict[str, tuple[int, ...]] = {}
        size, sides = self.num_hidden, "lr"[: self.directions]
        for kind, layer, side, role, gate in itertools.product(
            ("weight", "bias"), range(self.num_layers), sides, ("i2h", "h2h"), GATE_NAMES[self.mode]
        ):
            columns = size if role == "h2h" else size * self.directions if layer else features
            found[f"{side}{layer}_{role}{gate}_{kind}"] = (size, columns)[: 1 + (kind == "weight")]
        return found

    def pieces(self, vector: Any) -> dict[str, Any]:
        """Views of `vector`."""
        fixed, with_one = (sum(map(math.prod, self.shapes(n).values())) for n in (0, 1))
        features, left_over = divmod(vector.size - fixed, with_one - fixed)
        if left_over or features < 1:
            raise ShapeError(f"{vector.size} parameters do not fit {self}, for any input size.")
        found, start = {}, 0
        for name, shape in self.shapes(features).items():
            found[name] = vector[start : start + math.prod(shape)].reshape(shape)
            start += math.prod(shape)
        return found
