"""The operators that MXNet kept under `contrib`."""

from .._frontend.composites import Composites as _Composites
from .._frontend.functions import namespace as _namespace
from ._control_flow import cond as cond
from ._control_flow import foreach as foreach
from ._control_flow import while_loop as while_loop
from ._operators import build as _build

globals().update(_Composites(__name__.removesuffix(".contrib")).functions())
__getattr__, __dir__ = _namespace(__name__, _build, "_contrib_")
