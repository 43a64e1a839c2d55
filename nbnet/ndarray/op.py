"""Every public operator, without the functions that are built on them."""

from .._frontend.functions import namespace as _namespace
from ._destinations import all_finite, multi_all_finite, ones_like, zeros_like  # noqa: F401
from ._operators import build as _build

__getattr__, __dir__ = _namespace(__name__, _build)
