"""The operators that MXNet kept under `contrib`."""

from .._functions import namespace as _namespace
from ._operators import build as _build

__getattr__, __dir__ = _namespace(__name__, _build, "_contrib_")
