"""Finishing the page of each iteration, and deciding where a stretch ends."""

from collections.abc import Callable
from typing import NamedTuple

from ..._core import generator
from ..._core.events import interrupts_held
from ._forms import Forms
from ._optimizers import Optimizers
from ._progress import Progress
from ._pruning import keep_used_values, keep_what_is_used, prune
from ._slots import Draft, Slots

_STRETCH, _LONG_STRETCH = 50, 100  # iterations from one checkpoint to the next
_LARGE_CHECKPOINT = 2 << 20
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
        forms: Forms,
        optimizers: Optimizers,
        finished: Callable[[Finished], None],
    ) -> None:
        self.iteration = 0
        self.has_optimizer = False
        self.progress = Progress(generator.getstate(), ())
        self.first = 0  # of the stretch
        self._budget, self._slots, self._optimizers = budget, slots, optimizers
        self._forms, self._finished = forms, finished
        self._serials: set[int] = set()  # the calls on the tape, of the stretch's earlier pages
        self._first_bytes = self._later_bytes = self._waited = 0
        self.most_records, self.most_bytes = _MORE_RECORDS, budget / 4

    def has_logged(self, serials: set[int]) -> bool:
        return self._serials.issuperset(serials.difference(self._slots.draft.entries))

    def shorten(self) -> None:
        """Within one iteration, as while a whole data set is evaluated."""
        draft, progress = self._slots.draft, self.progress
        with interrupts_held():
            for spares_from in (0, len(draft.records)):
                if not spares_from or draft.nbytes > self._budget / 4:
                    progress.cut = prune(draft, progress.cut, spares_from)
                    keep_what_is_used(draft)
            self.most_records = 2 * len(draft.records) + _MORE_RECORDS
            self.most_bytes = draft.nbytes + max(draft.nbytes, self._budget / 4)

    def close(self) -> None:
        """Let go of what came after the last iteration."""
        self._slots.draft = Draft()
        self._forms.age()
        self._forms.age()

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
        slots.draft = coming = Draft(
            later, draft.slots, draft.forms, draft.values, {}, draft.entries
        )
        keep_what_is_used(coming)
        draft.records = own
        keep_used_values(draft)
        self._serials.update(draft.entries)
        if is_last:
            return finished
        if self._ends_stretch(finished):
            self.first, self._serials, slots.copies_values = self.iteration, set(), True
            self._forms.age()
            coming.records = slots.start_afresh(later)
            keep_what_is_used(coming)
        else:  # so that what was changed from outside is in the log before the next iteration
            slots.draft = draft
            own += slots.give_states(set(coming.slots))
            slots.draft = coming
        random = progress.random_at_cut or generator.getstate()
        self.progress = Progress(random, self._optimizers.snapshot())
        self.most_records = max(self.most_records, 2 * len(own))
        self.most_bytes = coming.nbytes + max(2 * draft.nbytes, self._budget / 4)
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
        length = _LONG_STRETCH if self._first_bytes > _LARGE_CHECKPOINT else _STRETCH
        if not is_full and self.iteration - self.first < length:
            return False
        self._waited += 1
        return not any(map(draft.is_pending, draft.entries))
