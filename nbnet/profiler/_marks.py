"""The user's own entries in a profile: stretches of time, counters and instants."""

import time
from typing import Self

from .._core import ArgumentError, MXNetError
from ._log import log

_MARK_SCOPES = {"global": "g", "process": "p", "thread": "t", "task": "t", "marker": "t"}


class _Named:
    def __init__(self, name: str) -> None:
        self.name = str(name)

    def __str__(self) -> str:
        return self.name


class Domain(_Named):
    """A heading under which tasks, frames, counters and markers are listed."""

    def new_task(self, name: str) -> "Task":
        return Task(self, name)

    def new_frame(self, name: str) -> "Frame":
        return Frame(self, name)

    def new_counter(self, name: str, value: float | None = None) -> "Counter":
        return Counter(self, name, value)

    def new_marker(self, name: str) -> "Marker":
        return Marker(self, name)


class Task(_Named):
    """The time from `start` to `stop`, as Python sees it: neither waits for the engine."""

    def __init__(self, domain: Domain, name: str) -> None:
        super().__init__(name)
        self.domain = domain
        self._started: float | None = None

    def start(self) -> None:
        self._started = time.perf_counter()

    def stop(self) -> None:
        if self._started is None:
            raise MXNetError(f"`{self.name}` was stopped before it was started.")
        log.span(str(self.domain), self.name, self._started, time.perf_counter(), None)
        self._started = None


class Frame(Task):
    """A Task that comes round again and again, such as one batch."""


class Event(Task):
    """A Task that has no domain."""

    def __init__(self, name: str) -> None:
        super().__init__(Domain("event"), name)


class Counter(_Named):
    """A number whose changes are plotted over time."""

    def __init__(self, domain: Domain, name: str, value: float | None = None) -> None:
        super().__init__(name)
        self.domain, self._value = domain, 0.0
        if value is not None:
            self.set_value(value)

    def set_value(self, value: float) -> None:
        self._value = float(value)
        log.count(str(self.domain), self.name, self._value)

    def increment(self, delta: float = 1) -> None:
        self.set_value(self._value + delta)

    def decrement(self, delta: float = 1) -> None:
        self.set_value(self._value - delta)

    def __iadd__(self, delta: float) -> Self:
        self.increment(delta)
        return self

    def __isub__(self, delta: float) -> Self:
        self.decrement(delta)
        return self


class Marker(_Named):
    """An instant on the timeline."""

    def __init__(self, domain: Domain, name: str) -> None:
        super().__init__(name)
        self.domain = domain

    def mark(self, scope: str = "process") -> None:
        """`scope` is how far its line reaches: `"global"`, `"process"` or `"thread"`."""
        if scope not in _MARK_SCOPES:
            raise ArgumentError(f"`scope` is one of {', '.join(_MARK_SCOPES)}, not {scope!r:.60}.")
        log.mark(str(self.domain), self.name, _MARK_SCOPES[scope])
