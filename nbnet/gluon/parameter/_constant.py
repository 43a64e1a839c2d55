"""Constant: a parameter that is never trained."""

from typing import Any

from ... import initializer
from ... import ndarray as nd
from ...ndarray import NDArray
from ._parameter import Parameter


class Constant(Parameter):
    """A fixed array that a block can use even when hybridized, and that is saved with it."""

    _graphs_record_init = False  # it would be the whole array, as text

    def __init__(self, name: str, value: Any) -> None:
        self.value = value if isinstance(value, NDArray) else nd.array(value)
        super().__init__(
            name,
            shape=self.value.shape,
            dtype=self.value.dtype,
            init=initializer.Constant(self.value),
            differentiable=False,
        )
