"""Every public operator, without the functions that are built on them."""

from .._frontend.functions import namespace as _namespace
from .ndarray import _function_of

__getattr__, __dir__ = _namespace(globals(), _function_of)
