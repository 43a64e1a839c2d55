"""What a call that is not on the tape does to the model, its gradients and its optimizer."""

from collections.abc import Sequence

from ..._core import Handle
from ..._core.events import Invocation
from ._log import Form
from ._pages import Pages
from ._slots import Slots


def follow_update(
    pages: Pages, slots: Slots, form: Form, call: Invocation, results: Sequence[Handle]
) -> None:
    progress, iteration = pages.progress, pages.iteration
    is_optimizer = follows = form.phase == "update"
    for array in () if is_optimizer else call.inputs:
        slot = slots.of(array.storage)
        slots.draft.slots[slot.number] = slot  # in case the next checkpoint needs it
        follows |= slot.follows_gradient
        progress.has_read_gradient |= slot.is_gradient
    for handle in results if not call.out and form.view_at is None else ():
        slots.of(handle._array.storage).follows_gradient = follows
    moves, is_own_state = False, call.callee.name != "_setitem"
    for array in (*call.out, *[call.inputs[index] for index in form.mutated]):
        slot = array.storage.slot
        if is_optimizer and slot.state_since is not None and not slot.is_gradient:
            moves = True  # as at every step after the first
            continue
        if slot.is_gradient:
            is_read = any(each.storage is array.storage for each in call.inputs)
            if (
                slot.account is not None
                and is_read
                and 0 not in getattr(call.callee, "scalars", ())
            ):
                slot.account.version = array.storage.version  # clipped, and not cleared
            progress.cut = len(slots.draft.records) * progress.has_swept
            continue
        is_by_hand = slot.is_parameter and not pages.has_optimizer
        is_step = follows or is_by_hand or array.label is not None
        moves |= is_step
        if slot.state_since is None and (is_step or (is_own_state and array not in call.out)):
            slots.note_state(array.storage, iteration)
        if slot.account is not None:
            slot.account.updated_in = iteration
        if is_by_hand and progress.has_swept and not progress.has_updated:
            progress.has_updated, progress.steppers[slot.number] = True, None
    if moves and progress.has_swept:
        progress.reach(len(slots.draft.records))
