"""Keeping Python's cycle collector out of the way while a graph or a kernel is made."""

import contextlib
import gc
import os
from collections.abc import Iterator

_pauses: list[None] = []  # not empty while it is off because of this module


@contextlib.contextmanager
def collector_paused() -> Iterator[None]:
    """A graph is thousands of objects that stay. Each few hundred would start a search in vain."""
    if not gc.isenabled():
        yield
        return
    try:
        _pauses.append(None)
        gc.disable()
        yield
    finally:
        _resume()


def _resume() -> None:
    if _pauses:
        gc.enable()
        _pauses.clear()


if hasattr(os, "register_at_fork"):  # the thread that paused it may not be in the child
    os.register_at_fork(after_in_child=_resume)
