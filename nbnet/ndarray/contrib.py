"""The operators that MXNet kept under `contrib`."""

from .._frontend.composites import Composites as _Composites
from .._frontend.functions import namespace as _namespace
from . import _internal
from . import random as _random
from ._control_flow import cond as cond
from ._control_flow import foreach as foreach
from ._control_flow import while_loop as while_loop
from ._creation import full as _full
from .ndarray import _function_of

globals().update(_Composites(_internal, _random, _full, list).functions())
__getattr__, __dir__ = _namespace(globals(), _function_of, "_contrib_")
