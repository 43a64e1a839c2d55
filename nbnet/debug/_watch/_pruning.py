"""Taking out of a page what training does not depend on, such as metrics and validation.

That is safe at any moment: a result that is read after all is then given as a value.
"""

from ._log import Backward, Call, Given, Record, values_in
from ._slots import Draft


def prune(draft: Draft, cut: int, spares_from: int) -> int:
    """Returns where `cut` is then. From `spares_from` on, results that still exist are kept."""
    needed, records, swept, dropped = set[int](), draft.records, draft.swept, set[int]()
    for position in range(len(records) - 1, -1, -1):
        record = records[position]
        if type(record) is Call and record.serial in swept:
            needed.update(record.inputs)
            continue
        writes = record.writes
        if not needed.isdisjoint(writes) or _counts(record, draft, position >= spares_from):
            needed.difference_update(writes)
            needed.update(record.reads)
        else:
            dropped.add(position)
            for number in draft.slots.keys() & writes:
                draft.slots[number].version = -1
    if dropped:
        draft.records = [each for position, each in enumerate(records) if position not in dropped]
    return cut - sum([position < cut for position in dropped])


def _counts(record: Record, draft: Draft, spares: bool) -> bool:
    if isinstance(record, Backward):
        return True
    if isinstance(record, Call) and (
        draft.forms[record.form].phase == "update" or draft.is_pending(record.serial)
    ):
        return True
    for number in record.writes:
        slot = draft.slots.get(number)
        if slot is not None and (slot.state_since is not None or (spares and slot.storage())):
            return True
    return False


def keep_used_values(draft: Draft) -> None:
    """And the forms."""
    holders = [each for each in draft.records if type(each) is Given or each.gave]  # type: ignore[union-attr]
    draft.values = {n: draft.values[n] for record in holders for n in values_in(record)}
    draft.nbytes = sum([array.storage.nbytes for array in draft.values.values()])
    forms = draft.forms
    draft.forms = {x.form: forms[x.form] for x in draft.records if type(x) is not Given}  # type: ignore[union-attr]


def keep_what_is_used(draft: Draft) -> None:
    keep_used_values(draft)
    used = {number for record in draft.records for number in (*record.reads, *record.writes)}
    draft.slots = {number: draft.slots[number] for number in used & draft.slots.keys()}
    serials = {record.serial for record in draft.records if isinstance(record, Call)}
    draft.entries = {serial: draft.entries[serial] for serial in serials & draft.entries.keys()}
