"""Random numbers. `nbnet.random.seed` makes them repeat."""

from .._frontend.functions import namespace as _namespace
from .._frontend.samplers import Samplers as _Samplers
from . import _internal
from .ndarray import _function_of

globals().update(_Samplers(_internal).functions())

__getattr__, __dir__ = _namespace(globals(), _function_of, "_random_")
