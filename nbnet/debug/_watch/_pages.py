"""Finishing the page of each iteration, and deciding where a stretch ends."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..._core import BYTE, CPU, Array, Spec, generator
from ..._core.events import interrupts_held
from ._forms import Forms
from ._log import Form, Page
from ._optimizers import Optimizers, Pace
from ._progress import Progress
from ._pruning import keep_used_values, keep_what_is_used, prune
from ._slots import Draft, Slots

_STRETCH, _LONG_STRETCH = 50, 100  # iterations from one checkpoint to the next
_LARGE_CHECKPOINT = 2 << 20
_PATIENCE = 8  # iterations that a checkpoint waits for the tape to be empty
_MORE_RECORDS = 4096


class Finished(NamedTuple):
    """An iteration whose values may still be on their way."""

    iteration: int
    begins_stretch: bool
    packed: bytes
    values: dict[int, Array]
    nbytes: int  # of those
    forms: dict[int, Form]
    parameters: dict[int, tuple[str, str]]
    terms: list[Array]
    steppers: tuple[int, ...]
    pace: Pace
    is_whole: bool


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
        self._words: tuple[object, int] = None, 0  # of the generator, and their value's number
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
        later, draft.records = draft.records[cut:], draft.records[:cut]
        coming = Draft(later, draft.slots, draft.forms, draft.values, {}, draft.entries)
        keep_what_is_used(coming)
        keep_used_values(draft)
        self._serials.update(draft.entries)
        is_first, self.iteration = self.iteration == self.first, self.iteration + 1
        ends_stretch = not is_last and self._ends_stretch(draft, is_first)
        if not (is_last or ends_stretch):  # what was changed from outside must be in the log
            draft.records += slots.give_states(set(coming.slots))
        finished, slots.draft = self._packed(draft, is_first), coming
        if ends_stretch:
            self.first, self._serials, slots.copies_values = self.iteration, set(), True
            self._forms.age()
            coming.records = slots.start_afresh(later)
            keep_what_is_used(coming)
        random = progress.random_at_cut or generator.getstate()
        self.progress = Progress(random, self._optimizers.snapshot())
        self.most_records = max(self.most_records, 2 * cut)
        self.most_bytes = coming.nbytes + max(2 * draft.nbytes, self._budget / 4)
        return finished

    def _packed(self, draft: Draft, is_first: bool) -> Finished:
        """At once, since records that lived on would have Python collect garbage more often."""
        progress = self.progress
        words, position = progress.random[1][:-1], progress.random[1][-1]
        if is_first or words != self._words[0]:
            self._words = words, self._slots.next_number()
            content = np.array(words, np.uint32).view(BYTE)
            draft.values[self._words[1]] = Array.adopt(content, Spec.of_bytes(content.nbytes), CPU)
        random = self._words[1], position
        indices = tuple(draft.indices)
        page = Page(draft.records, indices, random, progress.optimizers, progress.loss_scale)
        return Finished(
            iteration=self.iteration - 1,
            begins_stretch=is_first,
            packed=page.packed(),
            values=draft.values,
            nbytes=draft.nbytes,
            forms=draft.forms,
            parameters=draft.parameters,
            terms=progress.terms or progress.other_terms,
            steppers=tuple(progress.steppers),
            pace=progress.pace,
            is_whole=progress.is_whole,
        )

    def _ends_stretch(self, draft: Draft, is_first: bool) -> bool:
        if is_first:
            self._first_bytes, self._later_bytes, self._waited = draft.nbytes, 0, 0
        else:
            self._later_bytes += draft.nbytes
        room = min(max(self._budget / 8, self._first_bytes), (self._budget - self._first_bytes) / 2)
        is_full = self._later_bytes >= room > 0 and self._slots.copies_values
        if not self.progress.is_exact or self._waited >= _PATIENCE:
            return True
        length = _LONG_STRETCH if self._first_bytes > _LARGE_CHECKPOINT else _STRETCH
        if not is_full and self.iteration - self.first < length:
            return False
        self._waited += 1
        return not any(map(draft.is_pending, draft.entries))
