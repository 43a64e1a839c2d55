"""What the user's code calls things."""

import sys
from collections.abc import Iterator
from types import FrameType
from typing import Any


def users_variables(frame: FrameType | None = None) -> Iterator[tuple[str, Any]]:
    """The names and values on the call stack, innermost first. By default, on this thread's."""
    frame = frame or sys._getframe()
    while frame is not None:
        yield from variables_of(frame)
        frame = frame.f_back


def variables_of(frame: FrameType) -> list[tuple[str, Any]]:
    if frame.f_globals.get("__name__", "").startswith(("nbnet.", "nbnet_ext.", "IPython.")):
        return []
    return [*frame.f_globals.items(), *frame.f_locals.items()]
