"""Making the updates of all of a model as one call."""

import contextlib
from collections.abc import Sequence

from .._core import Handle, Misfit, invoke, thread
from .._core.operators import Op, Together

# An elementwise operator and its inputs, the first of which gets its one output.
Call = tuple[Op, Sequence[Handle]]


def invoke_together(calls: Sequence[Call]) -> None:
    """The same as invoking each call in turn, and does just that where they have to be seen."""
    handles = [handle for _, inputs in calls for handle in inputs]
    if len(calls) > 1 and _are_independent(handles):
        with contextlib.suppress(Misfit):  # the call that is wrong says so below
            invoke(Together.of([op for op, _ in calls], len(handles)), handles, Handle)
            return
    for op, inputs in calls:
        invoke(op, inputs, type(inputs[0]), inputs[:1])


def _are_independent(handles: Sequence[Handle]) -> bool:
    if thread.scopes.observer is not None or thread.scopes.recording:
        return False
    storages = {each._array.storage for each in handles if not each._array.is_sparse}
    return len(storages) == len(handles) and len({each.device for each in storages}) == 1
