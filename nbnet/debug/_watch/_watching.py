"""`watch`, and the way of each finished page into the archive."""

import contextlib
import numbers
import threading
import warnings
from collections import deque
from collections.abc import Callable, Iterator

import numpy as np

from ..._core import BYTE, ArgumentError, Array, MXNetError, changed, engine, thread
from ..._core.events import interrupts_held
from ._analyst import Analyst
from ._archive import Archive
from ._history import History
from ._log import Contents, Stretch
from ._objective import mean_of
from ._pages import Finished
from ._replay import apart
from ._restoring import restore
from ._scribe import Scribe

BUDGET_BYTES = 1 << 30
_FORM_BYTES = 1000
_VALUE_BYTES = 200  # besides its contents
_LOOP_CHECKED_EVERY = 10
_FILED_TOGETHER, _WAITING_BYTES = 16, 4 << 20
_FAILED = "An operator failed in it."
_NOT_WHOLE = "Its backward pass went through calls that were made before its checkpoint."


class Watcher:
    def __init__(self, budget: float) -> None:
        self.archive = archive = Archive(budget)
        self.scribe = scribe = Scribe(budget, archive.names, self._finished)
        self.on_iteration: Callable[[], None] | None = None
        self.is_open, self._has_concluded = True, False
        self._analyst = Analyst(archive, scribe.upkeep)
        self._waiting: deque[Finished] = deque()
        self._stretch = Stretch(0)
        self._newest_form, self._thread = -1, threading.get_ident()
        self._has_warned = False

    def _finished(self, page: Finished) -> None:
        """It is filed later, when nothing has to wait for its values; small ones together."""
        self._waiting.append(page)
        held, budget = sum([each.nbytes for each in self._waiting]), self.archive.shelf.budget
        if len(self._waiting) > _FILED_TOGETHER or held > min(_WAITING_BYTES, budget / 16):
            self._file(leaving=1)
        if self.on_iteration is not None:
            with self._guarded():
                self.on_iteration()

    @property
    def _is_elsewhere(self) -> bool:
        """Whether another thread is still training, and so is the one to file and to measure."""
        return self.is_open and self._thread != threading.get_ident()

    def catch_up(self) -> None:
        """Before anyone looks at the history."""
        if self._is_elsewhere:
            return
        pages = self.scribe.pages
        if self.is_open and pages.progress.has_updated and pages.has_optimizer:
            pages.turn()
        self._file(leaving=0)

    def conclude(self) -> None:
        """Before anyone looks at its statistics or its findings."""
        if self._is_elsewhere:
            return
        self._file(leaving=1)
        with self._guarded():
            self._analyst.check_loop()
            self._analyst.measure_opening()
            if not self.is_open and not self._has_concluded:
                self._analyst.finish()
                self._has_concluded = True

    def close(self, has_failed: bool) -> None:
        pages, self.is_open, self.on_iteration = self.scribe.pages, False, None
        is_swept = pages.progress.has_swept
        is_by_hand = is_swept and not (pages.has_optimizer or has_failed)
        # A NaN often ends training before the update, as when gradients are clipped.
        if (
            pages.progress.has_updated
            or is_by_hand
            or (is_swept and _is_lost(pages.progress.terms))
        ):
            pages.turn(is_last=True)
        pages.close()
        self._file(leaving=0)

    def restore(self, iteration: int) -> None:
        restore(self.archive, self.scribe, iteration)

    @contextlib.contextmanager
    def _guarded(self) -> Iterator[None]:
        """A fault in looking at the run must not end it."""
        try:
            with apart():
                yield
        except Exception as error:
            if not self._has_warned:
                self._has_warned = True
                message = f"debug.watch may miss findings, as a check failed: {error!r}"
                warnings.warn(message, RuntimeWarning, stacklevel=1)

    def _file(self, leaving: int) -> None:
        while len(self._waiting) > leaving:
            page = self._waiting[0]
            heads = page.terms
            for array in (*page.values.values(), *heads):
                engine.wait_for_writer(array.storage)
            if page.begins_stretch:
                self._end_stretch()
            terms = [head.view() for head in heads if head.storage.failure is None]
            loss = mean_of(terms) if len(terms) == len(heads) else np.nan
            stream = self._analyst.stream(page.steppers)
            stream.note_pace(page.iteration, page.pace)
            with interrupts_held():
                self._waiting.popleft()
                self._store(page, has_failed=len(terms) < len(heads))
                self.archive.streams.append(stream.number)
                self.archive.losses.append(loss)
            with self._guarded():
                if len(terms) == len(heads):
                    stream.losses.note(page.iteration, loss, terms)
                if page.iteration % _LOOP_CHECKED_EVERY == 0:
                    self._analyst.check_loop()
            self._give_up_if_too_large()
        self.archive.shelf.fit(self.archive.reserved_bytes)

    def _end_stretch(self) -> None:
        if self._stretch.count:
            with self._guarded():
                self._analyst.measure_opening()
                self._analyst.check_progress()

    def _store(self, page: Finished, has_failed: bool) -> None:
        shelf = self.archive.shelf
        if page.begins_stretch:
            named = {x.number: y.name for x, y in self.scribe.upkeep.accounts.items()}
            self._stretch = Stretch(page.iteration, contents=Contents(parameters=named))
            shelf.stretches.append(self._stretch)
        stretch, contents = self._stretch, self._stretch.contents
        is_cut_short = stretch.first + stretch.count < page.iteration
        if contents is None or is_cut_short or any(x.storage.failure for x in page.values.values()):
            return
        if has_failed or not page.is_whole:
            shelf.gaps[page.iteration] = _FAILED if has_failed else _NOT_WHOLE
        for number, array in page.values.items():
            contents.values[number] = array.view().reshape(-1).view(BYTE)
            stretch.nbytes += array.storage.nbytes + _VALUE_BYTES
        contents.packed.append(page.packed)
        contents.parameters.update(page.parameters)
        stretch.forms.update(page.forms)
        new_forms = [number for number in page.forms if number > self._newest_form]
        self._newest_form = max(new_forms, default=self._newest_form)
        stretch.nbytes += len(page.packed) + _FORM_BYTES * len(new_forms)
        stretch.count += 1

    def _give_up_if_too_large(self) -> None:
        archive, stretch = self.archive, self._stretch
        if (
            not stretch.is_dropped
            and stretch.nbytes + archive.reserved_bytes > archive.shelf.budget
        ):
            with self._guarded():
                self._analyst.measure_opening()
            archive.shelf.drop(stretch)
            if self.scribe.pages.first == stretch.first:
                self.scribe.slots.copies_values = False


def _is_lost(heads: list[Array]) -> bool:
    for head in heads:
        engine.wait_for_writer(head.storage)
    return not all(head.storage.failure or np.isfinite(head.view()).all() for head in heads)


def watch(budget_bytes: int = BUDGET_BYTES) -> contextlib.AbstractContextManager[History]:
    """Keep the history of the training that this thread does inside `with`.

    It changes no bit of the training. Its checkpoints, its log and its statistics together take
    at most `budget_bytes`, most of it in a temporary folder.
    """
    if isinstance(budget_bytes, bool) or not isinstance(budget_bytes, numbers.Real):
        raise ArgumentError(
            f"watch takes only `budget_bytes`, a number, and not {budget_bytes!r:.60}. Write "
            "`with debug.watch() as history:`, and the training under it."
        )
    if not budget_bytes >= 0:
        raise ArgumentError(f"`budget_bytes` must be 0 or more, not {budget_bytes!r}.")
    return _watching(budget_bytes)


@contextlib.contextmanager
def _watching(budget: float) -> Iterator[History]:
    if thread.scopes.journal is not None:
        raise MXNetError("This code is being watched already. One debug.watch() sees all of it.")
    watcher, has_failed = Watcher(budget), True
    history = History(watcher.archive, watcher)
    history._show_live()
    try:
        with changed(journal=watcher.scribe):
            yield history
        has_failed = False
    finally:
        watcher.close(has_failed)
        history._end_live()
