"""`start`, and the Session that it gives: a run that is paused while it is going on."""

import functools
import numbers
import time
import warnings
import weakref
from collections.abc import Callable
from typing import Any, Self

from .._core import ArgumentError, MXNetError, engine, variable_holding
from ._breaks import Predicate
from ._document import Document
from ._driver import Driver, name_of
from ._ledger import Buffer
from ._lookup import Watch
from ._overrides import Overrides
from ._recorder import Recorder
from ._recording import MAX_STEPS
from ._run import Run, check_limits
from ._run_document import RunWriter
from ._snapshots import SNAPSHOT_BYTES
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
        self._overrides = Overrides(functools.partial(_paused_page, weakref.ref(self)))
        weakref.finalize(self, driver.stop).atexit = False

    @property
    def paused(self) -> bool:
        """False once the function has ended or been stopped."""
        return not self._driver.is_over

    @property
    def reason(self) -> str | None:
        """The breakpoint or condition that it is paused at, if any."""
        return self._driver.reason if self.paused else None

    @property
    def breaks(self) -> list[str | Predicate]:
        """Its breakpoints and break conditions, whether set from Python or in the debugger."""
        breaks = self._driver.breaks
        return [*(each.text for each in breaks.points), *breaks.conditions]

    def __getitem__(self, name: Any) -> Watch:
        """As for a Run. While it is paused, `value` and `grad` can be set, and it goes on so."""
        found = super().__getitem__(name)
        found._overrides = self._overrides if self.paused else None
        return found

    def step(self, count: int = 1) -> Self:
        """Go on by `count` steps, or to a break if that comes first."""
        self._check_count(count)
        return self._advance_to(self._number_at(self._cursor + count))

    def goto(self, step: Step | int) -> Self:
        """Look back at an earlier step, which undoes nothing, or run on to a later one."""
        is_later = isinstance(step, numbers.Integral) and int(step) > self._latest()
        return self._advance_to(int(step)) if is_later and self.paused else super().goto(step)  # type: ignore[arg-type]

    def resume(self) -> Self:
        """Run to the next break, or to the end."""
        return self._advance(lambda step: False)

    def stop(self) -> Self:
        """End the function where it is. An optimizer's step that is unfinished is undone."""
        self._overrides.end_pause()
        self._driver.stop()
        self._driver.join()
        return self._settle()

    def break_after(self, *places: str) -> Self:
        """Add breakpoints, as `start` takes them."""
        self._driver.breaks.add_places(places)
        if self.paused and (error := self._driver.misspelt_breakpoint()) is not None:
            raise error
        return self._changed()

    def break_when(self, *conditions: str | Predicate) -> Self:
        """Add break conditions, as `start` takes them."""
        self._driver.breaks.add_conditions(conditions)
        return self._changed()

    def clear_breaks(self) -> Self:
        """Remove every breakpoint and break condition."""
        breaks = self._driver.breaks
        breaks.remove([*breaks.points, *breaks.conditions])
        return self._changed()

    def __repr__(self) -> str:
        if (step := self.current) is None or not self.paused:
            return super().__repr__()
        state = "paused after" if step is self.steps[-1] else "looking back at"
        return f"<Session {state} step {step.number}: {step.phase} {step._title}>"

    def _wait(self) -> None:
        """Its steps run only while the caller waits for them."""

    def _latest(self) -> int:
        return self._number_at(len(self.steps) - 1)

    def _advance_to(self, number: int) -> Self:
        if number > self._latest() and self.paused:
            return self._advance(lambda step: step.number >= number)
        self._cursor = max(min(number, self._latest()) - self._number_at(0), 0)
        return self._changed()

    def _advance(self, wants_pause: Callable[[Step], bool]) -> Self:
        driver, was_paused = self._driver, self.paused
        self._overrides.end_pause()
        try:
            driver.advance(wants_pause)
        finally:
            self._settle()
        if (error := driver.break_error) is not None:
            driver.break_error = None
            raise error
        if was_paused and not self.paused:
            if self.error is not None:
                raise self.error
            for place in [] if driver.was_stopped else driver.breaks.unreached:
                warnings.warn(f"The run never reached {place.text!r}.", stacklevel=3)
        return self

    def _settle(self) -> Self:
        self._cursor = max(len(self.steps) - 1, 0)
        if not self.paused and self._survivors is None:
            self.result, self.error = self._driver.result, self._driver.error
            self._finish()
        return self._changed()

    def _steps_seen(self) -> int:
        return self._cursor + 1

    def _alive(self) -> set[Buffer]:
        """Less what only the held jobs keep alive."""
        ledger = self._recorder.transcript.ledger
        return super()._alive().difference(map(ledger.known, self._driver.held.touched()))

    def _notes(self) -> list[str]:
        undone = ", and its unfinished optimizer step was undone" * self._driver.has_undone
        return super()._notes() + [f"The run was stopped{undone}."] * self._driver.was_stopped

    def _notes_on_max_steps(self) -> list[str]:
        if not (skipped := self._recorder.transcript.skipped):
            return []
        return [f"Steps 1 to {skipped:,} are no longer kept: max_steps={self._driver.max_steps:,}."]

    def _writer(self) -> RunWriter:
        """The same one for as long as it will do, since the viewer asks at every step."""
        if self._last_writer is None or not self._last_writer.is_for(self._recorder):
            self._last_writer = RunWriter(self._recorder, self._last_writer)
        return self._last_writer

    def _document(self) -> Document:
        driver, breaks = self._driver, self._driver.breaks
        self._overrides.pass_on()
        document = super()._document()
        marked = filter(breaks.marks, self._recorder.transcript.steps if breaks.points else ())
        return document | {
            "live": {
                "paused": self.paused,
                "reason": self.reason,
                "goesOn": not driver.has_returned or driver.shown is not driver.pages[-1],
                "breakpoints": sorted({f"{step._title}:{step.phase}" for step in marked}),
                "conditions": [each for each in breaks.conditions if isinstance(each, str)],
            }
        }

    def _answer(self, request: dict[str, Any]) -> Any:
        breaks = self._driver.breaks
        match request:
            case {"ask": "advance", "to": last}:
                return self._advance_briefly(last or float("inf"))
            case {"ask": "stop"}:
                self.stop()
            case {"ask": "breakpoint", "step": number, "on": is_on}:
                for step in self._driver.all_steps():
                    if step.number == number:
                        breaks.set_at(step, is_on)
            case {"ask": "condition", "name": name, "on": True}:
                breaks.add_conditions(name)
            case {"ask": "condition", "name": name, "on": False}:
                breaks.remove([name])
            case _:
                return super()._answer(request)
        return self._changed()._document()

    def _advance_briefly(self, last: float) -> Document:
        deadline = time.monotonic() + _SECONDS_PER_REQUEST
        try:
            if self._latest() < last:  # another viewer may have taken it further
                self._advance(lambda step: step.number >= last or time.monotonic() > deadline)
        except Exception as error:
            if error is not self.error:  # that one is among the notes
                raise
        unfinished = self.paused and not self.reason and self._latest() < last
        return self._document() | {"unfinished": unfinished}


def _paused_page(reference: "weakref.ref[Session]") -> Recorder:
    if (session := reference()) is None or not session.paused:
        raise MXNetError("This run is over, so nothing in it can be set.")
    session._last_writer = None  # which has the statistics from before
    return session._recorder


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
            A name that nothing has is refused before any parameter is updated.
        break_when: `"nonfinite"`, `"zero_gradient"`, a request type such as `"add"`, or a function
            that is given each Step when it has run. Or a list of them.
        snapshot_bytes: as for `record`.
        max_steps: how many steps it keeps at a time. Breaks and checks go on to the end.
    """
    if not callable(function):
        raise ArgumentError(
            f"start needs a function and then its arguments, as in start(train_step, x, y), not "
            f"an object of type {type(function).__name__}."
        )
    check_limits(snapshot_bytes, max_steps)
    driver = Driver(name_of(function), snapshot_bytes, max_steps)
    breaks = driver.breaks
    breaks.add_places(() if break_after is None else break_after)
    breaks.add_conditions(() if break_when is None else break_when)
    engine.drain()
    if (name := variable_holding(function)) is not None:
        driver.shown.transcript.diagram.name_root(function, name)
    session = Session(driver)
    driver.begin(functools.partial(function, *args))
    try:
        return session._advance(lambda step: not (breaks.points or breaks.conditions))
    except Exception:  # nobody gets the session, so nobody else could stop it
        session.stop()
        raise
    except KeyboardInterrupt:
        driver.stop()
        raise
