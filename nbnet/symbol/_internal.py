"""Every operator under its registered name, the private ones included."""

from .._frontend.functions import namespace as _namespace
from .symbol import _function_of

__getattr__, __dir__ = _namespace(globals(), _function_of)
