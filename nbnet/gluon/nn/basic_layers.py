"""Dense, Embedding, Dropout and Flatten. The containers and normalisations are also found here."""

from typing import Any

import numpy as np

from ..._core import ArgumentError, as_dtype
from ..block import HybridBlock
from ._containers import HybridLambda, HybridSequential, Lambda, Sequential
from ._layer import call, count, parameter
from ._normalization import BatchNorm, BatchNormReLU, GroupNorm, InstanceNorm, LayerNorm
from .activations import Activation

__all__ = [
    "BatchNorm",
    "BatchNormReLU",
    "Dense",
    "Dropout",
    "Embedding",
    "Flatten",
    "GroupNorm",
    "HybridLambda",
    "HybridSequential",
    "InstanceNorm",
    "Lambda",
    "LayerNorm",
    "Sequential",
]


class Dense(HybridBlock):
    """`activation(x @ weight.T + bias)`, where `weight` is `(units, in_units)`.

    With `flatten`, each sample is one row: `(batch, ...)` gives `(batch, units)`. Without it, only
    the last axis changes. If `in_units` is left out, the first call sets it.
    """

    def __init__(
        self,
        units: int,
        activation: str | None = None,
        use_bias: bool = True,
        flatten: bool = True,
        dtype: Any = "float32",
        weight_initializer: Any = None,
        bias_initializer: Any = "zeros",
        in_units: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self._units, self._flatten = count(self, "units", units), flatten
        self._in_units = count(self, "in_units", in_units, 0)
        axes = [(self._units, "units", units), (self._in_units, "in_units", in_units)]
        self.weight = parameter(self, "weight", axes, init=weight_initializer, dtype=dtype)
        self.bias: Any = None
        if use_bias:
            self.bias = parameter(self, "bias", axes[:1], init=bias_initializer, dtype=dtype)
        with self.name_scope():
            self.act = (
                None if activation is None else Activation(activation, prefix=f"{activation}_")
            )

    def hybrid_forward(self, F: Any, x: Any, weight: Any, bias: Any = None) -> Any:
        attributes = {"num_hidden": self._units, "no_bias": bias is None, "flatten": self._flatten}
        y = call(F, "FullyConnected", attributes, x, weight, bias)
        return y if self.act is None else self.act(y)

    def __repr__(self) -> str:
        units, in_units = self.weight.shape
        return f"{type(self).__name__}({in_units or None} -> {units}, {self.act or 'linear'})"


class Embedding(HybridBlock):
    """Turns each index into its row of `weight`, which is `(input_dim, output_dim)`.

    With `sparse_grad` the gradient is row_sparse, and SGD and Adam touch only the rows that occur.
    """

    def __init__(
        self,
        input_dim: int,
        output_dim: int,
        dtype: Any = "float32",
        weight_initializer: Any = None,
        sparse_grad: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        given = {"input_dim": input_dim, "output_dim": output_dim}
        sizes = {name: count(self, name, size) for name, size in given.items()}
        self._kwargs = {**sizes, "dtype": dtype, "sparse_grad": sparse_grad}
        self.weight = parameter(
            self,
            "weight",
            [(size, name, size) for name, size in sizes.items()],
            init=weight_initializer,
            dtype=dtype,
            grad_stype="row_sparse" if sparse_grad else "default",
        )

    def cast(self, dtype: Any) -> None:
        super().cast(dtype)
        self._kwargs["dtype"] = as_dtype(dtype).name

    def hybrid_forward(self, F: Any, x: Any, weight: Any) -> Any:
        return call(F, "Embedding", self._kwargs, x, weight)

    def __repr__(self) -> str:
        rows, width = self.weight.shape
        return f"{type(self).__name__}({rows} -> {width}, {np.dtype(self.weight.dtype)})"


class Dropout(HybridBlock):
    """In training, zeroes each element with probability `rate` and scales the rest up to match.

    One choice is shared along each of `axes`. In prediction it changes nothing.
    """

    def __init__(self, rate: float, axes: tuple[int, ...] = (), **kwargs: Any) -> None:
        if not 0 <= rate <= 1:
            raise ArgumentError(f"Dropout: rate must be between 0 and 1, not {rate}.")
        super().__init__(**kwargs)
        self._rate, self._axes = rate, tuple(axes)

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        if self._rate == 0:
            return F.identity(x)
        return call(F, "Dropout", {"p": self._rate, "axes": self._axes}, x)

    def __repr__(self) -> str:
        return f"{type(self).__name__}(p = {self._rate}, axes={self._axes})"


class Flatten(HybridBlock):
    """Makes each sample one row: `(batch, a, b, ...)` gives `(batch, a * b * ...)`."""

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return call(F, "Flatten", {}, x, name=None)

    def __repr__(self) -> str:
        return type(self).__name__
