"""The arrays that a model learns, and collections of them."""

from ._dict import ParameterDict
from ._parameter import Constant, DeferredInitializationError, Parameter, tensor_types

__all__ = ["Constant", "DeferredInitializationError", "Parameter", "ParameterDict", "tensor_types"]
