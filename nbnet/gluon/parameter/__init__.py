"""The arrays that a model learns, and collections of them."""

from ._constant import Constant
from ._dict import ParameterDict
from ._errors import DeferredInitializationError
from ._parameter import Parameter, tensor_types

__all__ = ["Constant", "DeferredInitializationError", "Parameter", "ParameterDict", "tensor_types"]
