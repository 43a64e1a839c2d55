"""Which storages the log can account for, and taking copies of the others."""

import itertools
import weakref
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..._core import BYTE, CPU, Array, Spec, Storage, changed, engine
from ..._core.events import Entry, deliver
from ._log import Form, Given, Record

DATA_SET_BYTES = 1 << 16
_ABSENT = Array.adopt(np.empty(0, BYTE), Spec.of_bytes(0), CPU)
_UNKNOWN = -1


class Slot:
    """What a watch knows of a storage. The defaults are the class's, as every result needs one."""

    number: int
    epoch: "Epoch"  # the stretch in which a replay has the values that the storage has at `version`
    version = _UNKNOWN
    reference: "weakref.ref[Storage] | None" = None  # the results of recorded calls do without
    is_bulk = False  # its values came from outside, and are many
    is_parameter = False
    follows_gradient = False  # it was computed from one, as a momentum is
    is_gradient = False
    account: Any = None  # of a parameter and of its gradient
    state_since: int | None = None  # the iteration from which `restore` answers for it
    indices: Any = None  # in the data set, of its rows

    def storage(self) -> Storage | None:
        return self.reference and self.reference()  # type: ignore[return-value]


@dataclass(eq=False, frozen=True, slots=True)
class Epoch:
    watch: object


@dataclass(eq=False)
class Draft:
    """A page that is being written, or whose values may still be on their way."""

    records: list[Record] = field(default_factory=list)
    slots: dict[int, Slot] = field(default_factory=dict)  # all that it writes, and maybe more
    forms: dict[int, Form] = field(default_factory=dict)
    values: dict[int, Array] = field(default_factory=dict)
    parameters: dict[int, tuple[str, str]] = field(default_factory=dict)  # the new ones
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
    with engine.turn:
        if (values := engine.ready_values([array])) is not None:
            return Array.adopt(values[0].copy(), array.spec, CPU)
    copy = Array.adopt(np.empty(*array.spec), array.spec, CPU)
    with changed(observer=None):
        deliver(array, copy)
    return copy


def whole(storage: Storage) -> Array:
    return Array(storage, 0, Spec.of_bytes(storage.nbytes))


class Slots:
    def __init__(self) -> None:
        self.draft = Draft()
        self.epoch = Epoch(object())
        self.copies_values = True  # unless the stretch has been given up
        self.states: dict[int, Slot] = {}
        self.next_number = itertools.count(1).__next__  # of slots and of values

    def of(self, storage: Storage) -> Slot:
        slot = storage.slot
        if slot is None or slot.epoch.watch is not self.epoch.watch:
            slot = storage.slot = Slot()
            slot.number, slot.epoch = self.next_number(), self.epoch
        if slot.reference is None:
            slot.reference = weakref.ref(storage)
        return slot

    def is_known(self, slot: Slot, storage: Storage) -> bool:
        return slot.version == storage.version and slot.epoch is self.epoch

    def know(self, slot: Slot, storage: Storage) -> None:
        """Unless another library may write to it at any time."""
        if slot.version != _UNKNOWN or not storage.is_exported:
            slot.version = storage.version
        slot.epoch, slot.is_bulk, self.draft.slots[slot.number] = self.epoch, False, slot

    def read(self, array: Array, is_changed: bool = False) -> tuple[int, int]:
        """The slot and offset where a replay will find `array`, which is given if it would not."""
        storage = array.storage
        slot = self.of(storage)
        is_part, is_known = array.spec.nbytes < storage.nbytes, self.is_known(slot, storage)
        if is_part and not is_changed and (not is_known or self.is_picked_from(array, array.spec)):
            given = Given(self.next_number(), self.keep(array), *storage.device)
            self.draft.records.append(given)
            return given.slot, 0
        if not is_known:
            self.draft.records.append(self.given(slot, storage))
            slot.is_bulk = storage.nbytes > DATA_SET_BYTES and array.label is None
        return slot.number, array.offset

    def is_picked_from(self, source: Array, part: Spec) -> bool:
        """Whether `part` is a few rows of a data set, which is not worth keeping for them."""
        storage = source.storage
        slot = self.of(storage)
        is_computed = self.is_known(slot, storage) and not slot.is_bulk
        is_small = storage.nbytes > max(DATA_SET_BYTES, 8 * part.nbytes)
        return is_small and not (is_computed or slot.is_parameter or source.label)

    def given(self, slot: Slot, storage: Storage) -> Given:
        record = Given(slot.number, self.keep(whole(storage)), *storage.device)
        self.know(slot, storage)
        return record

    def keep(self, array: Array) -> int:
        """The number of a copy of it."""
        number, draft = self.next_number(), self.draft
        draft.values[number] = copy_of(array) if self.copies_values else _ABSENT
        draft.nbytes += array.spec.nbytes
        return number

    def note_state(self, storage: Storage, iteration: int) -> None:
        if (slot := storage.slot).state_since is None:
            slot.state_since, self.states[slot.number] = iteration, slot
            slot.reference = weakref.ref(storage)

    def give_states(self, others_than: set[int]) -> list[Record]:
        """Records that bring all that `restore` answers for into the log."""
        records: list[Record] = []
        for number, slot in list(self.states.items()):
            if (storage := slot.reference()) is None:  # type: ignore[misc]
                del self.states[number]
            elif slot.version != storage.version or slot.epoch is not self.epoch:
                records += [] if number in others_than else [self.given(slot, storage)]
        return records

    def start_afresh(self, records: list[Record]) -> list[Record]:
        """Begin a stretch with `records`, which have run, as far as they can stand alone."""
        slots, opening, kept, valid = self.draft.slots, [], [], set[int]()
        written = {number for record in records for number in record.writes}
        unchanged = {
            number: storage
            for number, slot in slots.items()
            if (storage := slot.storage())
            and number not in written
            and self.is_known(slot, storage)
        }
        old, self.epoch = self.epoch, Epoch(self.epoch.watch)
        for record in records:
            if (missing := set(record.reads) - valid) <= unchanged.keys():
                opening += [self.given(slots[n], unchanged[n]) for n in sorted(missing)]
                kept.append(record)
                valid.update(missing, record.writes)
            else:
                valid.difference_update(record.writes)
        for number in valid & slots.keys():
            if slots[number].epoch is old:
                slots[number].epoch = self.epoch
        touched = {number for record in kept for number in (*record.reads, *record.writes)}
        states = self.give_states(valid)
        early = [record for record in states if record.writes[0] not in touched]
        late = [record for record in states if record.writes[0] in touched]
        return [*early, *opening, *kept, *late]
