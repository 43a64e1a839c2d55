"""Imperative arrays and every operator on them, as `nbnet.nd`."""

from .._core.runtime.engine import engine as _engine
from .._functions import namespace as _namespace
from . import _internal, contrib
from ._creation import array, empty, full, ones, zeros
from ._operators import build as _build
from .ndarray import NDArray


def waitall() -> None:
    """Wait for all queued work, and raise the first error in it that has not been seen yet."""
    _engine.wait_all()


__getattr__, __dir__ = _namespace(__name__, _build)
