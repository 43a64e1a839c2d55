"""Which storages the log can account for, and taking copies of the others."""

import itertools
import weakref
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..._core import BYTE, CPU, Array, Spec, Storage, changed
from ..._core.events import Entry, deliver
from ._log import Form, Given, Record, Ref

DATA_SET_BYTES = 1 << 16
_ABSENT = Array.adopt(np.empty(0, BYTE), Spec.of_bytes(0), CPU)


@dataclass(eq=False, slots=True)
class Slot:
    number: int
    storage: "weakref.ref[Storage]"
    version: int = -1  # of the storage, at which a replay has the same values
    epoch: int = -1  # the stretch in which that is so
    given_version: int = -1  # at which its values came from outside
    is_parameter: bool = False
    is_gradient: bool = False
    follows_gradient: bool = False  # it was computed from one, as a momentum is
    state_since: int | None = None  # the iteration from which `restore` answers for it
    indices: Any = None  # in the data set, of its rows
    name: tuple[str, str] | None = None  # of a gradient: its parameter, and that one's block


@dataclass(eq=False)
class Draft:
    """A page that is being written, or whose values may still be on their way."""

    records: list[Record] = field(default_factory=list)
    slots: dict[int, Slot] = field(default_factory=dict)
    forms: dict[int, Form] = field(default_factory=dict)
    values: dict[int, Array] = field(default_factory=dict)
    parameters: dict[int, tuple[str, str]] = field(default_factory=dict)
    entries: "dict[int, weakref.ref[Entry]]" = field(default_factory=dict)  # by serial
    swept: set[int] = field(default_factory=set)  # the serials that backward went through
    indices: dict[tuple[int, ...], None] = field(default_factory=dict)
    nbytes: int = 0

    def is_pending(self, serial: int) -> bool:
        """Whether a backward pass may yet go through that call."""
        entry = self.entries[serial]() if serial in self.entries else None
        return entry is not None and entry.saved is not None


def copy_of(array: Array) -> Array:
    """On the host. It waits for nothing, so the values arrive when the engine gets to them."""
    copy = Array.adopt(np.empty(*array.spec), array.spec, CPU)
    with changed(observer=None):
        deliver(array, copy)
    return copy


def whole(storage: Storage) -> Array:
    return Array(storage, 0, Spec.of_bytes(storage.nbytes))


class Slots:
    def __init__(self) -> None:
        self.draft = Draft()
        self.epoch = 0
        self.copies_values = True  # unless the stretch has been given up
        self.states: dict[int, Slot] = {}
        self.numbers = itertools.count(1)  # of slots and of values
        self._of: weakref.WeakKeyDictionary[Storage, Slot] = weakref.WeakKeyDictionary()

    def of(self, storage: Storage) -> Slot:
        if (slot := self._of.get(storage)) is None:
            slot = self._of[storage] = Slot(next(self.numbers), weakref.ref(storage))
        return slot

    def is_known(self, slot: Slot, storage: Storage) -> bool:
        is_same = slot.version == storage.version and slot.epoch == self.epoch
        return is_same and not hasattr(storage, "is_exported")

    def know(self, slot: Slot, storage: Storage) -> None:
        slot.version, slot.epoch = storage.version, self.epoch
        self.draft.slots[slot.number] = slot

    def read(self, array: Array, slot: Slot, is_changed: bool = False) -> Ref:
        """Where a replay will find `array`, which is given if it would not."""
        storage = array.storage
        is_part, is_known = array.spec.nbytes < storage.nbytes, self.is_known(slot, storage)
        if is_part and not is_changed and (not is_known or self.is_picked_from(slot, array.spec)):
            given = Given(next(self.numbers), self.keep(array), tuple(storage.device))  # type: ignore[arg-type]
            self.draft.records.append(given)
            return given.slot, 0
        if is_known:
            self.draft.slots[slot.number] = slot
        else:
            self.draft.records.append(self.given(slot, storage))
            self.know(slot, storage)
        return slot.number, array.offset

    def is_picked_from(self, slot: Slot, part: Spec) -> bool:
        """Whether `part` is a few rows of a data set, which is not worth keeping for them."""
        if (storage := slot.storage()) is None or slot.is_parameter:
            return False
        is_computed = self.is_known(slot, storage) and slot.given_version != storage.version
        return not is_computed and storage.nbytes > max(DATA_SET_BYTES, 8 * part.nbytes)

    def given(self, slot: Slot, storage: Storage) -> Given:
        slot.given_version = storage.version
        return Given(slot.number, self.keep(whole(storage)), tuple(storage.device))  # type: ignore[arg-type]

    def keep(self, array: Array) -> int:
        """The number of a copy of it."""
        number, draft = next(self.numbers), self.draft
        draft.values[number] = copy_of(array) if self.copies_values else _ABSENT
        draft.nbytes += array.spec.nbytes
        return number

    def note_state(self, slot: Slot, iteration: int) -> None:
        if slot.state_since is None:
            slot.state_since, self.states[slot.number] = iteration, slot

    def give_states(self, others_than: set[int]) -> list[Record]:
        """Records that bring all that `restore` answers for into the log."""
        records: list[Record] = []
        for slot in list(self.states.values()):
            if (storage := slot.storage()) is None:
                del self.states[slot.number]
            elif slot.number not in others_than and not self.is_known(slot, storage):
                records.append(self.given(slot, storage))
                self.know(slot, storage)
        return records

    def start_afresh(self, records: list[Record]) -> list[Record]:
        """Begin a stretch with `records`, which have run, as far as they can stand alone."""
        slots, opening, kept, valid = self.draft.slots, [], [], set[int]()
        written = {number for record in records for number in record.writes}

        def is_unchanged(number: int) -> bool:
            storage = slots[number].storage() if number in slots else None
            return bool(storage and number not in written and self.is_known(slots[number], storage))

        for record in records:
            missing = set(record.reads) - valid
            if all(map(is_unchanged, missing)):
                opening += [self.given(slots[n], slots[n].storage()) for n in sorted(missing)]  # type: ignore[arg-type]
                kept.append(record)
                valid.update(missing, record.writes)
            else:
                valid.difference_update(record.writes)
        self.epoch += 1
        for number in valid & slots.keys():
            if slots[number].epoch == self.epoch - 1:
                slots[number].epoch = self.epoch
        touched = {number for record in kept for number in (*record.reads, *record.writes)}
        late = self.give_states(valid)
        early = [record for record in late if record.writes[0] not in touched]
        return [*early, *opening, *kept, *(record for record in late if record not in early)]
