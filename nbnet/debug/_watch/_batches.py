"""Following the rows of a DataLoader's batch to the model, to know which samples they are."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..._core import Array, Handle
from ..._core.events import Invocation
from ._slots import Slots

# Operators that take some of their first input, or put it in another order.
PICKING = frozenset(("_getitem", "take", "slice", "slice_axis", "gather_nd", "_npi_take"))


def mark_batch(slots: Slots, batch: Sequence[Array], indices: Sequence[Any]) -> None:
    numbers = (
        np.asarray(indices) if isinstance(indices, list | tuple | range | np.ndarray) else None
    )
    if numbers is not None and numbers.dtype.kind in "iu" and numbers.ndim == 1:
        for array in batch:
            if array.spec.shape[:1] == numbers.shape:
                slots.of(array.storage).indices = tuple(numbers.tolist())


def follow_batch(slots: Slots, call: Invocation, results: Sequence[Handle]) -> None:
    """Rows keep their indices while they are prepared, up to the first recorded call."""
    for array in call.inputs:
        if (slot := array.storage.slot) is None or not slot.indices:
            continue
        row = max(array.storage.nbytes // len(slot.indices), 1)
        indices = slot.indices[array.offset // row : (array.offset + array.spec.nbytes) // row]
        if call.links is not None:
            if call.view_at is None:
                slots.draft.indices[indices] = None
        elif results and call.view_at is None and call.callee.name not in (*PICKING, "_shuffle"):
            made = results[0]._array
            if made.spec.nbytes == made.storage.nbytes and made.spec.shape[:1] == (len(indices),):
                slots.of(made.storage).indices = indices
