"""`start`, and the Session that it gives: a run that is paused while it is going on."""

import functools
import numbers
import time
import warnings
import weakref
from collections.abc import Callable
from typing import Any, Self

from .._core.ir.errors import ArgumentError
from .._core.ir.op import suggestion
from .._core.ir.site import variable_holding
from .._core.runtime.engine import engine
from ._breaks import Breaks, Predicate
from ._document import Document
from ._driver import Driver
from ._ledger import Buffer
from ._recorder import MAX_STEPS, SNAPSHOT_BYTES
from ._run import Run, check_limits
from ._run_document import RunWriter
from ._step import Step

_SECONDS_PER_REQUEST = 0.5  # then the browser gets to draw, and to ask for a pause


class Session(Run):
    """A Run that can go on. `steps` are those that have run, and `dbg[name]` is as of `current`.

    Attributes:
        result: what the function returned, once it has ended.
    """

    def __init__(self, driver: Driver) -> None:
        super().__init__(driver)
        self.result: Any = None
        self._driver = driver
        self._last_writer: RunWriter | None = None
        weakref.finalize(self, driver.stop).atexit = False

    @property
    def paused(self) -> bool:
        """False once the function has ended or been stopped."""
        return not self._driver.is_over

    @property
    def reason(self) -> str | None:
        """The breakpoint or condition that it is paused at, if any."""
        return self._driver.reason if self.paused else None

    def step(self, count: int = 1) -> Self:
        """Go on by `count` steps, or to a break if that comes first."""
        self._check_count(count)
        return self._advance_to(self._cursor + 1 + count)

    def goto(self, step: Step | int) -> Self:
        """Look back at an earlier step, which undoes nothing, or run on to a later one."""
        is_later = isinstance(step, numbers.Integral) and int(step) > len(self.steps)
        return self._advance_to(int(step)) if is_later and self.paused else super().goto(step)  # type: ignore[arg-type]

    def resume(self) -> Self:
        """Run to the next break, or to the end."""
        return self._advance(lambda step: False)

    def stop(self) -> Self:
        """End the function where it is. The steps that have not run never will."""
        self._driver.stop()
        self._driver.join()
        return self._settle()

    def break_after(self, *places: str) -> Self:
        """Add breakpoints, as `start` takes them."""
        self._driver.breaks.add_places(places)
        return self._changed()

    def break_when(self, *conditions: str | Predicate) -> Self:
        """Add break conditions, as `start` takes them."""
        self._driver.breaks.add_conditions(conditions)
        return self._changed()

    def clear_breaks(self) -> Self:
        """Remove every breakpoint and break condition."""
        self._driver.breaks = Breaks()
        return self._changed()

    def __repr__(self) -> str:
        if (step := self.current) is None or not self.paused:
            return super().__repr__()
        state = "paused after" if step is self.steps[-1] else "looking back at"
        return f"<Session {state} step {step.number}: {step.phase} {step._title}>"

    def _advance_to(self, number: int) -> Self:
        if number > len(self.steps) and self.paused:
            return self._advance(lambda step: step.number >= number)
        self._cursor = max(min(number, len(self.steps)) - 1, 0)
        return self._changed()

    def _advance(self, wants_pause: Callable[[Step], bool]) -> Self:
        driver, was_paused = self._driver, self.paused
        try:
            driver.advance(wants_pause)
        finally:
            self._settle()
        if (error := driver.predicate_error) is not None:
            driver.predicate_error = None
            raise error
        if was_paused and not self.paused:
            if self.error is not None:
                raise self.error
            self._warn_of_unknown_places()
        return self

    def _settle(self) -> Self:
        self._cursor = max(len(self.steps) - 1, 0)
        if not self.paused and self._survivors is None:
            self.result, self.error = self._driver.result, self._driver.error
            self._finish()
        return self._changed()

    def _warn_of_unknown_places(self) -> None:
        for place, steps in self._driver.breaks.among(self.steps).items():
            if not steps:
                known = (f"{step._title}:{step.phase}" for step in self.steps)
                warnings.warn(f"No step was {place!r}.{suggestion(place, known)}", stacklevel=4)

    def _steps_seen(self) -> int:
        return self._cursor + 1

    def _alive(self) -> set[Buffer]:
        """Less what only the held jobs keep alive."""
        ledger, held = self._driver.transcript.ledger, list(self._driver.held)
        needed = {each for job in held for each in (*job.reads, *job.writes)}
        return super()._alive().difference(map(ledger.known, needed))

    def _notes(self) -> list[str]:
        return super()._notes() + ["The run was stopped."] * self._driver.was_stopped

    def _writer(self) -> RunWriter:
        """The same one for as long as it will do, since the viewer asks at every step."""
        if self._last_writer is None or self._last_writer.pushes != self._driver.transcript.pushes:
            self._last_writer = super()._writer()
        return self._last_writer

    def _document(self) -> Document:
        breaks = self._driver.breaks
        document = super()._document()
        marked = (
            s for steps in breaks.among(self._driver.transcript.steps).values() for s in steps
        )
        return document | {
            "live": {
                "paused": self.paused,
                "reason": self.reason,
                "breakpoints": sorted({f"{step._title}:{step.phase}" for step in marked}),
                "conditions": [each for each in breaks.conditions if isinstance(each, str)],
            }
        }

    def _answer(self, request: dict[str, Any]) -> Any:
        if request["ask"] == "stop":
            return self.stop()._document()
        if request["ask"] != "advance":
            return super()._answer(request)
        self._take_breaks(request["breakpoints"], request["conditions"])
        last, deadline = request["to"] or float("inf"), time.monotonic() + _SECONDS_PER_REQUEST
        try:
            self._advance(lambda step: step.number >= last or time.monotonic() > deadline)
        except Exception as error:
            if error is not self.error:  # that one is among the notes
                raise
        unfinished = self.paused and not self.reason and len(self.steps) < last
        return self._document() | {"unfinished": unfinished}

    def _take_breaks(self, places: list[str], conditions: list[str]) -> None:
        """Those of the viewer, which knows neither of functions nor of steps still to be pushed."""
        old, new = self._driver.breaks, Breaks()
        unseen = [place for place, at in old.among(self._driver.transcript.steps).items() if not at]
        new.add_places(unseen + places)
        new.add_conditions([*filter(callable, old.conditions), *conditions])
        self._driver.breaks = new


def start(
    function: Callable[..., Any],
    /,
    *args: Any,
    break_after: Any = (),
    break_when: Any = (),
    snapshot_bytes: int = SNAPSHOT_BYTES,
    max_steps: int = MAX_STEPS,
) -> Session:
    """Call `function(*args)` on a thread of its own, and return when it has paused.

    With no break given, it pauses after its first step. An error in `function` is raised by the
    call that runs into it: this one, `step` or `resume`.

    Args:
        break_after: an operator or block as the debugger names it, such as `"block2.conv1"`, with
            `":forward"`, `":backward"` or `":update"` for one phase only. Or a list of them.
        break_when: `"nonfinite"`, `"zero_gradient"`, a request type such as `"add"`, or a function
            that is given each Step when it has run. Or a list of them.
        snapshot_bytes, max_steps: as for `record`.
    """
    if not callable(function):
        raise ArgumentError(
            f"start needs a function and then its arguments, as in start(train_step, x, y), not "
            f"an object of type {type(function).__name__}."
        )
    check_limits(snapshot_bytes, max_steps)
    breaks = Breaks()
    breaks.add_places(() if break_after is None else break_after)
    breaks.add_conditions(() if break_when is None else break_when)
    engine.drain()
    driver = Driver(breaks, snapshot_bytes, max_steps)
    if (name := variable_holding(function)) is not None:
        driver.transcript.diagram.name_root(function, name)
    session = Session(driver)
    driver.begin(functools.partial(function, *args))
    return session._advance(lambda step: not (breaks.places or breaks.conditions))
