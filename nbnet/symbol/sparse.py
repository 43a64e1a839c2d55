"""The operators of `sym`, which all take sparse arrays, and `retain` and `adagrad_update`."""

from .._frontend.functions import sparse_namespace as _namespace
from ._operators import build as _build

__getattr__, __dir__ = _namespace(__name__, _build)
