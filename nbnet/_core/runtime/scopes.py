"""What is in force on each thread: modes, the current block, and who is watching."""

import contextlib
import sys
import threading
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from ..ir.site import Scope, Site, site_above

if TYPE_CHECKING:
    from .events import Observer
    from .history import Call

_RECENT_CALLS = 512


@dataclass(slots=True)
class Scopes:
    recording: bool = False
    training: bool = False
    block: Scope | None = None
    phase: str = "forward"  # "update" inside an optimizer
    observer: "Observer | None" = None
    # While this is set nothing runs, and results have a shape but no values. Callers may keep in
    # it what they would otherwise have stored for good, such as the shapes of deferred parameters.
    dry_run: dict[Any, Any] | None = None
    history: "deque[Call]" = field(default_factory=lambda: deque(maxlen=_RECENT_CALLS))


class _PerThread(threading.local):
    def __init__(self) -> None:
        self.scopes = Scopes()  # a plain object, whose attributes are quicker to reach


thread = _PerThread()


@contextlib.contextmanager
def changed(**settings: Any) -> Iterator[Scopes]:
    """Set some of this thread's scopes for the length of a `with` block."""
    scopes = thread.scopes
    before = {name: getattr(scopes, name) for name in settings}
    try:
        for name, value in settings.items():
            setattr(scopes, name, value)
        yield scopes
    finally:
        for name, value in before.items():
            setattr(scopes, name, value)


def here() -> Site:
    """The user's current line and block, for a function of nbnet's own to call."""
    return site_above(sys._getframe(2), thread.scopes.block)
