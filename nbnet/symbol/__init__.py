"""Graphs, and every operator on them, as `nbnet.sym`."""

from importlib import import_module as _import_module
from typing import Any as _Any

from .._frontend.functions import NUMPY_MODULES as _NUMPY_MODULES
from .._frontend.functions import namespace as _namespace
from . import _internal, contrib, image, linalg, op, random, sparse
from ._arithmetic import hypot, maximum, minimum, power
from ._creation import Group, arange, eye, full, histogram, linspace, ones, split_v2, var, zeros
from ._files import load, load_json
from ._operators import build as _build
from .symbol import Symbol

Variable = var
pow = power

_find_operator, __dir__ = _namespace(__name__, _build)


def __getattr__(name: str) -> _Any:
    if name not in _NUMPY_MODULES:
        return _find_operator(name)
    from ..numpy._symbolic import SymbolicView

    view = SymbolicView(f"{__name__}.{name}", _import_module(_NUMPY_MODULES[name]))
    return globals().setdefault(name, view)
