"""Every operator under its registered name, the private ones included."""

from .._frontend.functions import namespace as _namespace
from ._operators import build as _build

__getattr__, __dir__ = _namespace(__name__, _build)
