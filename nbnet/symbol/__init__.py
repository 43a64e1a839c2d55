"""Graphs, and every operator on them, as `nbnet.sym`."""

from .._functions import namespace as _namespace
from . import _internal, contrib
from ._creation import Group, full, ones, var, zeros
from ._operators import build as _build
from .symbol import Symbol

Variable = var

__getattr__, __dir__ = _namespace(__name__, _build)
