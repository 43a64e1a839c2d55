"""The operators of `sym`, which all take sparse arrays, and `retain` and `adagrad_update`."""

from .._frontend.functions import sparse_namespace as _namespace
from .symbol import _function_of

__getattr__, __dir__ = _namespace(globals(), _function_of)
