"""Graphs, and every operator on them, as `nbnet.sym`."""

from typing import Any as _Any

from .._frontend.functions import namespace as _namespace
from .._frontend.numpy_face import numpy_face as _numpy_face
from . import _internal, contrib, image, linalg, op, random, sparse
from ._arithmetic import hypot, maximum, minimum, power
from ._creation import Group, arange, eye, full, histogram, linspace, ones, var, zeros
from ._files import load, load_json
from ._numpy_view import SymbolicView as _SymbolicView
from .symbol import Symbol, _function_of

Variable = var
pow = power

split_v2 = Symbol.split_v2  # type: ignore[attr-defined]
_find_operator, __dir__ = _namespace(globals(), _function_of)


def __getattr__(name: str) -> _Any:
    if name not in _numpy_face.modules:
        return _find_operator(name)
    view = _SymbolicView(f"{__name__}.{name}", _numpy_face.modules[name])
    return globals().setdefault(name, view)
