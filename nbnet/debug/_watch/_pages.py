"""Finishing the page of each iteration, and deciding where a stretch ends."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ..._core import generator
from ..._core.events import interrupts_held
from ._optimizers import Optimizers
from ._progress import Progress
from ._pruning import keep_what_is_used, prune
from ._slots import Draft, Slots

STRETCH = 50  # iterations from one checkpoint to the next
_PATIENCE = 8  # iterations that a checkpoint waits for the tape to be empty
_MORE_RECORDS = 4096


class Finished(NamedTuple):
    iteration: int
    draft: Draft
    progress: Progress
    begins_stretch: bool


class Pages:
    def __init__(
        self,
        budget: float,
        slots: Slots,
        optimizers: Optimizers,
        finished: Callable[[Finished], None],
    ) -> None:
        self.iteration = 0
        self.has_optimizer = False
        self.progress = Progress(generator.getstate(), ())
        self.first = 0  # of the stretch
        self._budget, self._slots, self._optimizers = budget, slots, optimizers
        self._finished = finished
        self._serials: set[int] = set()  # the calls on the tape, of the stretch's earlier pages
        self._first_bytes = self._later_bytes = self._waited = 0
        self._most_records, self._most_bytes = _MORE_RECORDS, budget / 4

    def has_logged(self, serials: Sequence[int]) -> bool:
        entries = self._slots.draft.entries
        return all(serial in entries or serial in self._serials for serial in serials)

    def keep_short(self) -> None:
        """Within one iteration, as while a whole data set is evaluated."""
        draft, progress = self._slots.draft, self.progress
        if len(draft.records) > self._most_records or draft.nbytes > self._most_bytes:
            with interrupts_held():
                progress.cut = prune(draft, progress.cut, 0)
                if draft.nbytes > self._budget / 4:
                    progress.cut = prune(draft, progress.cut, len(draft.records))
                self._most_records = 2 * len(draft.records) + _MORE_RECORDS
                self._most_bytes = draft.nbytes + max(draft.nbytes, self._budget / 4)

    def turn(self, is_last: bool = False) -> None:
        with interrupts_held():
            finished = self._split(is_last)
        self._finished(finished)

    def _split(self, is_last: bool) -> Finished:
        slots, progress, draft = self._slots, self.progress, self._slots.draft
        cut = prune(draft, progress.cut, progress.cut)
        own, later = draft.records[:cut], draft.records[cut:]
        finished = Finished(self.iteration, draft, progress, self.iteration == self.first)
        self.iteration += 1
        ends_stretch = not is_last and self._ends_stretch(finished)
        if not (ends_stretch or is_last):
            own += slots.give_states({n for each in later for n in (*each.reads, *each.writes)})
        slots.draft = coming = dataclasses.replace(
            draft, records=later, parameters=dict(draft.parameters), swept=set(), indices={}
        )
        draft.records = own
        keep_what_is_used(draft)
        keep_what_is_used(coming)
        self._serials.update(draft.entries)
        if ends_stretch:
            self.first, self._serials, slots.copies_values = self.iteration, set(), True
            coming.records = slots.start_afresh(later)
            keep_what_is_used(coming)
        if not coming.entries:
            coming.parameters = {}
        self.progress = Progress(progress.random_at_cut, self._optimizers.snapshot())
        self._most_records = max(self._most_records, 2 * len(own))
        self._most_bytes = coming.nbytes + max(2 * draft.nbytes, self._budget / 4)
        return finished

    def _ends_stretch(self, finished: Finished) -> bool:
        draft = finished.draft
        if finished.begins_stretch:
            self._first_bytes, self._later_bytes, self._waited = draft.nbytes, 0, 0
        else:
            self._later_bytes += draft.nbytes
        room = min(max(self._budget / 8, self._first_bytes), (self._budget - self._first_bytes) / 2)
        is_full = self._later_bytes >= room > 0 and self._slots.copies_values
        if not finished.progress.is_exact or not self._waited < _PATIENCE:
            return True
        if not is_full and self.iteration - self.first < STRETCH:
            return False
        self._waited += 1
        return not any(map(draft.is_pending, draft.entries))
