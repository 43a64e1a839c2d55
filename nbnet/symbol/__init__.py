"""Graphs, and every operator on them, as `nbnet.sym`."""

from .._functions import namespace as _namespace
from . import _internal, contrib, image, linalg, op, random, sparse
from ._arithmetic import hypot, maximum, minimum, power
from ._creation import Group, arange, eye, full, histogram, linspace, ones, split_v2, var, zeros
from ._files import load, load_json
from ._operators import build as _build
from .symbol import Symbol

Variable = var
pow = power

__getattr__, __dir__ = _namespace(__name__, _build)
