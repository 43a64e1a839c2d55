"""Linear algebra on the last two axes of arrays."""

from .._frontend.functions import namespace as _namespace
from .ndarray import _function_of

__getattr__, __dir__ = _namespace(globals(), _function_of, "_linalg_")
