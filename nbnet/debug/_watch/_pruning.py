"""Taking out of a page what training does not depend on, such as metrics and validation.

That is safe at any moment: a result that is read after all is then given as a value.
"""

from ._log import Backward, Call, Record, values_in
from ._slots import Draft


def prune(draft: Draft, cut: int, spares_from: int) -> int:
    """Returns where `cut` is then. From `spares_from` on, results that still exist are kept."""
    needed, rewritten, kept, before_cut = set[int](), set[int](), list[Record](), 0
    for position in reversed(range(len(draft.records))):
        record = draft.records[position]
        writes = record.writes
        if not needed.isdisjoint(writes) or _counts(record, writes, draft, position >= spares_from):
            kept.append(record)
            before_cut += position < cut
            needed.difference_update(writes)
            needed.update(record.reads)
        else:
            for number in writes:
                if number not in rewritten and number in draft.slots:
                    draft.slots[number].version = -1
        rewritten.update(writes)
    if len(kept) < len(draft.records):
        draft.records = kept[::-1]
        keep_what_is_used(draft)
    return before_cut


def _counts(record: Record, writes: list[int], draft: Draft, spares: bool) -> bool:
    if isinstance(record, Backward):
        return True
    if isinstance(record, Call):
        if record.serial in draft.swept or draft.is_pending(record.serial):
            return True
        if draft.forms[record.form].phase == "update":
            return True
    for number in writes:
        slot = draft.slots.get(number)
        if slot is not None and (slot.state_since is not None or (spares and slot.storage())):
            return True
    return False


def keep_what_is_used(draft: Draft) -> None:
    records = draft.records
    draft.values = {n: draft.values[n] for record in records for n in values_in(record)}
    draft.nbytes = sum([array.spec.nbytes for array in draft.values.values()])
    used = {number for record in records for number in (*record.reads, *record.writes)}
    draft.slots = {number: draft.slots[number] for number in used & draft.slots.keys()}
    calls = [record for record in records if isinstance(record, Call | Backward)]
    draft.forms = {record.form: draft.forms[record.form] for record in calls}
    serials = {record.serial for record in calls if isinstance(record, Call)}
    draft.entries = {serial: draft.entries[serial] for serial in serials & draft.entries.keys()}
