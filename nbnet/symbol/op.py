"""Every public operator, without the functions that are built on them."""

from .._frontend.functions import namespace as _namespace
from ._operators import build as _build

__getattr__, __dir__ = _namespace(__name__, _build)
