"""The one state of each thread: modes, open `with` blocks, the current block, and who is watching.

A new thread starts from the defaults. A forked process goes on from the thread that forked it.
"""

import sys
import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeVar

from ..ir.site import Scope, Site, site_above
from ..ir.spec import CPU, Device

if TYPE_CHECKING:
    from .events import Observer
    from .history import Call
    from .journal import Journal

T = TypeVar("T")

_RECENT_CALLS = 512


@dataclass(slots=True)
class Scopes:
    recording: bool = False
    training: bool = False
    block: Scope | None = None
    tracing: Any = None  # what a block's code is being traced into, while it runs on Symbols
    phase: str = "forward"  # "update" inside an optimizer
    observer: "Observer | None" = None
    journal: "Journal | None" = None
    patches: tuple[Any, ...] = ()  # those of `debug.patch` that are in force
    # While this is set nothing runs, and results have a shape but no values. See `acting`.
    dry_run: Callable[[Any], Any] | None = None
    history: "deque[Call]" = field(default_factory=lambda: deque(maxlen=_RECENT_CALLS))

    np_shape: bool = False
    np_array: bool = False
    np_suspended: bool = False  # `np_array` is off only while one of nbnet's own layers runs
    np_symbols: bool = False  # `np` functions give Symbols even if they have no inputs
    bulk_size: int = 0
    drafts: list[Any] | None = None  # the files of the save that is under way

    # Open `with` blocks, the innermost last. As tuples, a copy of this state cannot change them.
    devices: tuple[Device, ...] = (CPU,)
    name_managers: tuple[Any, ...] = ()
    name_scopes: tuple[Any, ...] = ()
    attribute_scopes: tuple[Any, ...] = ()


class _PerThread(threading.local):
    def __init__(self) -> None:
        self.scopes = Scopes()  # a plain object, whose attributes are quicker to reach


thread = _PerThread()


class changed:  # noqa: N801
    """Some of this thread's scopes, set for the length of a `with` block. It may be used again."""

    def __init__(self, **settings: Any) -> None:
        self.settings = settings
        self._before: list[dict[str, Any]] = []

    def __enter__(self) -> Scopes:
        scopes = thread.scopes
        before = {name: getattr(scopes, name) for name in self.settings}
        depth = len(self._before)
        try:
            self._before.append(before)
            _set(scopes, self.settings)
            return scopes
        except BaseException:  # Ctrl-C, after which `__exit__` would not be called
            del self._before[depth:]
            _set(scopes, before)
            raise

    def __exit__(self, *exception: Any) -> None:
        try:
            _set(thread.scopes, self._before[-1])
        except BaseException:
            _set(thread.scopes, self._before[-1])
            raise
        finally:
            del self._before[-1]


def _set(scopes: Scopes, settings: dict[str, Any]) -> None:
    for name, value in settings.items():
        setattr(scopes, name, value)


def acting(owner: T) -> T:
    """`owner`, or the double that a dry run has for it.

    What a call changes for good in a parameter or a block, it changes through this.
    """
    double_of = thread.scopes.dry_run
    return owner if double_of is None else double_of(owner)


def aside() -> changed:
    """For work that is no step of the model, even if a call of the model sets it off."""
    return changed(recording=False, observer=None, journal=None, block=None, dry_run=None)


def here() -> Site:
    """The user's current line and block, for a function of nbnet's own to call."""
    return site_above(sys._getframe(2), thread.scopes.block)
