"""Layers that apply a fixed or a learnt function to each element."""

from typing import Any

from ... import initializer
from ..._core import ArgumentError, make
from ..block import HybridBlock
from ._layer import call, count, parameter

__all__ = ["ELU", "GELU", "SELU", "Activation", "LeakyReLU", "PReLU", "SiLU", "Swish"]


class Activation(HybridBlock):
    """One of `'relu'`, `'sigmoid'`, `'tanh'`, `'softrelu'` and `'softsign'`."""

    def __init__(self, activation: str, **kwargs: Any) -> None:
        make("Activation", act_type=activation)  # a wrong name fails here, not at the first call
        self._act_type = activation
        super().__init__(**kwargs)

    def _alias(self) -> str:
        return self._act_type

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return call(F, "Activation", {"act_type": self._act_type}, x)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._act_type})"


class LeakyReLU(HybridBlock):
    """`x` where it is positive, and `alpha * x` elsewhere."""

    def __init__(self, alpha: float, **kwargs: Any) -> None:
        if alpha < 0:
            raise ArgumentError(f"LeakyReLU: alpha cannot be negative, but it is {alpha}.")
        super().__init__(**kwargs)
        self._alpha = alpha

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return call(F, "LeakyReLU", {"act_type": "leaky", "slope": self._alpha}, x)


class PReLU(HybridBlock):
    """LeakyReLU with a learnt slope, 0.25 at first: one in all, or one for each channel."""

    def __init__(self, alpha_initializer: Any = None, in_channels: int = 1, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        axes = [(count(self, "in_channels", in_channels, 0), "in_channels", in_channels)]
        quarter = initializer.Constant(0.25)
        quarter._is_layer_default = True
        self.alpha = parameter(self, "alpha", axes, init=alpha_initializer or quarter)

    def hybrid_forward(self, F: Any, x: Any, alpha: Any) -> Any:
        return call(F, "LeakyReLU", {"act_type": "prelu"}, x, alpha)


class ELU(HybridBlock):
    """`x` where it is positive, and `alpha * (exp(x) - 1)` elsewhere."""

    def __init__(self, alpha: float = 1.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._alpha = alpha

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return call(F, "LeakyReLU", {"act_type": "elu", "slope": self._alpha}, x, name=None)


class SELU(HybridBlock):
    """ELU, scaled so that activations keep a mean of 0 and a variance of 1."""

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return call(F, "LeakyReLU", {"act_type": "selu"}, x)


class GELU(HybridBlock):
    """`x * (1 + erf(x / sqrt(2))) / 2`, or with `approximation='tanh'` the form that GPT-2 has."""

    def __init__(self, *args: Any, approximation: str = "erf", **kwargs: Any) -> None:
        if approximation not in ("erf", "tanh"):
            raise ArgumentError(f"GELU: approximation is 'erf' or 'tanh', not {approximation!r}.")
        super().__init__(*args, **kwargs)
        self._approximation = approximation

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        if self._approximation == "tanh":
            return call(F, "gelu_tanh", {}, x)
        return call(F, "LeakyReLU", {"act_type": "gelu"}, x)


class SiLU(HybridBlock):
    """`x * sigmoid(x)`."""

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return call(F, "silu", {}, x)


class Swish(HybridBlock):
    """`x * sigmoid(beta * x)`."""

    def __init__(self, beta: float = 1.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._beta = beta

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return x * call(F, "sigmoid", {}, x * self._beta)
