"""The observer behind `record`. It keeps `max_steps` steps, and checks the later ones too.

So a run is written in pages, of which one is shown. The others are forgotten once they have run
and been checked.
"""

import itertools
import weakref
from collections.abc import Callable, Iterator
from typing import Any

from .._core import Site, Storage
from .._core.events import Operation
from ._findings import Findings
from ._recorder import Checker, Recorder
from ._snapshots import SNAPSHOT_BYTES, note_variables
from ._step import Step

MAX_STEPS = 20_000
_CHECKED_AT_ONCE = 2_000


class Recording:
    def __init__(
        self, stepwise: bool = True, budget: float = SNAPSHOT_BYTES, max_steps: int = MAX_STEPS
    ) -> None:
        self.stepwise, self.budget, self.max_steps = stepwise, budget, max_steps
        self.shown = Recorder(stepwise, budget)
        self.pages = [self.shown]  # in order
        self.holder: Callable[[], Any] = lambda: None  # gives its Run
        self._of_forgotten = Findings()
        self._page_of: dict[Operation, Recorder] = {}  # until it has finished

    def belong_to(self, run: object) -> None:
        self.holder = self.shown.album.holder = weakref.ref(run)

    @property
    def count(self) -> int:
        """Of all the steps that have been pushed."""
        transcript = self.pages[-1].transcript
        return transcript.skipped + len(transcript.steps)

    def findings(self) -> Findings:
        return self._of_forgotten.including(self.pages)

    def steps_after(self, step: Step) -> Iterator[Step]:
        for transcript in (page.transcript for page in self.pages):
            first = max(step.number - transcript.skipped, 0)
            yield from map(transcript.steps.__getitem__, range(first, len(transcript.steps)))

    def all_steps(self) -> Iterator[Step]:
        """Those that have not been forgotten."""
        return itertools.chain.from_iterable(page.transcript.steps for page in self.pages)

    def page_of(self, operation: Operation) -> Recorder:
        return self._page_of[operation]

    def abandon(self) -> None:
        """Let go of the arrays of steps that will never run."""
        for operation, page in self._page_of.items():
            page.abandon(operation)
        self._page_of = {}

    def close(self) -> None:
        self._forget_pages()
        for page in self.pages:
            page.close()

    # ---- As an observer

    def pushed(self, operation: Operation) -> None:
        if not self.pages[-1].transcript.pushes:
            note_variables()  # only now has `with ... as run` let go of the run before
        if not operation.support and self._is_full(operation):
            self._forget_pages()
            self.pages.append(self._next_page())
        page = self._page_of[operation] = self.pages[-1]
        page.pushed(operation)

    def starting(self, operation: Operation) -> None:
        self._page_of[operation].starting(operation)

    def finished(self, operation: Operation) -> None:
        self._page_of.pop(operation).finished(operation)

    def blocked(self, site: Site, storage: Storage | None, started: float, ended: float) -> None:
        self.pages[-1].blocked(site, storage, started, ended)

    def noticed(self, kind: str, site: Site, **facts: Any) -> None:
        self.pages[-1].noticed(kind, site, **facts)

    # ---- Pages

    def _is_full(self, coming: Operation) -> bool:
        page = self.pages[-1]
        steps = page.transcript.steps
        if not isinstance(page, Checker):
            return len(steps) >= self.max_steps
        # Between iterations if it can be, so that a value is on the page of those that read it.
        is_between = coming.phase == "forward" != steps[-1].phase
        return len(steps) >= _CHECKED_AT_ONCE * (1 if is_between else 4)

    def _next_page(self) -> Recorder:
        page = Checker(self.stepwise, 0, self.pages[-1])
        page.scans = self._of_forgotten.first_nonfinite is None
        return page

    def _forget_pages(self) -> None:
        """Those that have run, other than the one that is shown and the latest."""
        over = [page for page in self.pages[:-1] if page is not self.shown and page.is_idle]
        self._of_forgotten = self._of_forgotten.including(over)
        self.pages = [page for page in self.pages if page not in over]
        for page in over:
            for step in page.transcript.steps:
                step._waits = []  # or a finding's step would keep all the values before it


class LiveRecording(Recording):
    """It may pause anywhere, so every page is written in full. The running one is shown."""

    _began = 0  # the number of steps before the latest iteration

    def show(self, step: Step) -> None:
        """`step` has just run."""
        while step.number > self.shown.transcript.skipped + len(self.shown.transcript.steps):
            self.shown = self.pages[self.pages.index(self.shown) + 1]
            self._forget_pages()

    def _is_full(self, coming: Operation) -> bool:
        """Rather early than within an iteration, so that a pause has all that led up to it."""
        steps, expected = self.pages[-1].transcript.steps, 1
        if steps and coming.phase == "forward" != steps[-1].phase:
            expected, self._began = self.count - self._began, self.count
        return bool(steps) and len(steps) + expected > self.max_steps

    def _next_page(self) -> Recorder:
        page = Recorder(self.stepwise, self.budget, self.pages[-1])
        page.album.holder = self.holder
        return page
