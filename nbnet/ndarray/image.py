"""Operators on images, for transforms that can be part of a graph."""

from .._frontend.functions import namespace as _namespace
from .ndarray import _function_of

__getattr__, __dir__ = _namespace(globals(), _function_of, "_image_")
