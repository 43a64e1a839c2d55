"""The sentences that say why a write has its request, and why a step waited."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from .._core.events import Hazard, Why

if TYPE_CHECKING:
    from ._step import Read, Step, Wait, Write


def explain_request(write: Write) -> str:
    tensor, replaced, why = write._tensor, write._replaced, write._why
    if write.req == "add":
        return _explain_add(write)
    if why is Why.NOT_WANTED:
        variable = tensor.port is not None and tensor.port.vertex.role
        asker = tensor.name if variable else f"anything that {tensor.name} depends on"
        return f"No gradient was requested for {asker}, so none is computed."
    if why is Why.FLAT:
        return f"{write._op} passes no gradient to its `{write._argument}` input."
    if why is Why.SAME_BYTES:
        source = replaced.phrase if replaced else "its input"
        return f"It has the same bytes as {source}, so it shares that memory and nothing is copied."
    if why is Why.OVERWRITES_INPUT:
        source = replaced.phrase if replaced else "its input"
        return f"Nothing reads {source} after this step, so the result takes over its memory."
    if why is Why.MUTATES:
        return f"{write._op} updates {tensor.phrase} where it is."
    if write.req == "inplace":
        return "The destination is also an input, so each element is replaced where it is."
    if why is Why.REQUESTED:
        return "The caller chose the destination, and what it held is overwritten."
    if tensor.is_gradient and not tensor.buffer.is_new:
        return "It is the first share of this gradient, so the old gradient is overwritten."
    what = "It is the first share of this gradient" if tensor.is_gradient else "It is a new value"
    if replaced is not None and replaced.port is not tensor.port:
        return f"{what}, and reuses the buffer of {replaced.phrase}, which is no longer needed."
    return f"{what}, and gets a buffer of its own."


def _explain_add(write: Write) -> str:
    name, earlier = write._tensor.name, write._earlier_share
    if earlier is not None:
        return (
            f"{name} feeds more than one operator, so their gradients are summed. "
            f"{earlier._title} wrote its share at step {earlier.number}."
        )
    if write._why is Why.LATER_SHARE or write._tensor.buffer.is_new:
        return f"{name} is also a result of the pass, so this share is added to its head gradient."
    return f"{name} has grad_req='add', so this is added to what earlier backward passes left."


def explain_wait(step: Step, wait: Wait) -> tuple[str, str]:
    """What completes `32 waited for 27:`, and the array that it is about."""
    cases: dict[Hazard, tuple[str, Sequence[Read]]] = {
        Hazard.READS_ITS_RESULT: ("reads its result", step.reads),
        Hazard.FOLLOWS_ITS_WRITE: ("must follow its write", wait.step.writes),
        Hazard.OVERWRITES_WHAT_IT_READS: ("would overwrite what it reads", wait.step.reads),
    }
    reason, accesses = cases[wait.hazard]
    held = (each._tensor.phrase for each in accesses if each._tensor.buffer is wait.buffer)
    return reason, next(held, "a temporary")
