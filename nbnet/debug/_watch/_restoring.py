"""Putting a model, its optimizers and the random state back to how they were."""

import numpy as np

from ..._core import CPU, MXNetError, Storage, UnsupportedError, changed, engine, generator
from ..._core.events import deliver, interrupts_held
from ._archive import Archive
from ._log import Given, Stretch
from ._replay import Replay, apart
from ._scribe import Scribe
from ._slots import Slot, whole


def restore(archive: Archive, scribe: Scribe, iteration: int) -> None:
    """Nothing is changed until all the values are at hand."""
    if scribe.has_sparse_state:
        raise UnsupportedError("A model whose weights are stored sparsely cannot be restored.")
    stretch = archive.shelf.require(iteration)
    contents = archive.shelf.contents(stretch)
    states = {x: storage for x in scribe.slots.states.values() if (storage := x.storage())}
    if not any(slot.is_parameter for slot in states):
        raise MXNetError(
            "There is nothing to restore: no parameter that still exists was updated in place."
        )
    with apart():
        replay = Replay(stretch, contents, iteration, [slot.number for slot in states])
        replay.advance_to(iteration)
        found = {slot: replay.storages.get(slot.number) for slot in states}
        found |= _first_given(archive, [x for x in states if found[x] is None], stretch, iteration)
        for storage in filter(None, found.values()):
            engine.wait_to_read(storage)
        page = contents.page(iteration - stretch.first)
        words = contents.values[page.random[0]].view(np.uint32).tolist()
        engine.drain()
        with interrupts_held(), changed(phase="update"):
            for slot, values in found.items():
                if values is not None:
                    states[slot].failure = None
                    deliver(whole(values), whole(states[slot]))
            scribe.optimizers.restore(page.optimizers)
            generator.setstate((generator.VERSION, (*words, page.random[1]), None))


def _first_given(
    archive: Archive, slots: list[Slot], stretch: Stretch, iteration: int
) -> dict[Slot, Storage | None]:
    """What had not been touched by then is as it was when the log next needed it."""
    wanted: dict[Stretch, dict[int, Slot]] = {}
    for slot in slots:
        assert slot.state_since is not None
        holder = (
            stretch if slot.state_since <= iteration else archive.shelf.holding(slot.state_since)
        )
        if holder is None and slot.state_since < len(archive.losses):
            raise MXNetError(
                f"Iteration {iteration:,} cannot be restored. Part of the model began to train at "
                f"iteration {slot.state_since:,}, and its first values did not fit in budget_bytes."
            )
        if holder is not None:
            wanted.setdefault(holder, {})[slot.number] = slot
    found: dict[Slot, Storage | None] = {}
    for holder, pending in wanted.items():
        contents = archive.shelf.contents(holder)
        for index in range(max(iteration - holder.first, 0), holder.count):
            for record in contents.page(index).records if pending else ():
                for number in pending.keys() & record.writes:
                    slot = pending.pop(number)
                    if isinstance(record, Given):
                        values = contents.values[record.value]
                        found[slot] = Storage(values.nbytes, CPU, values)
    return found
