"""The arrays that a model learns, and collections of them."""

from ._dict import ParameterDict
from ._errors import DeferredInitializationError
from ._parameter import Constant, Parameter, tensor_types

__all__ = ["Constant", "DeferredInitializationError", "Parameter", "ParameterDict", "tensor_types"]
