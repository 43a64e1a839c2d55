"""Mistakes that show in one forward step. Each check gives a message, or None."""

import math
from collections.abc import Callable

from .._core.operators import Pointwise
from ._captions import times
from ._step import Step


def _outer_broadcast(step: Step) -> str | None:
    if not isinstance(step._operator, Pointwise) or len(step.reads) != 2:
        return None
    column, row = sorted((read.shape for read in step.reads), key=len, reverse=True)
    if column != (*row, 1) or not row or row[-1] == 1 or math.prod(row[:-1]) != 1:
        return None
    return (
        f"{step._title} broadcasts {column} against {row}, which pairs every element with every "
        f"other and gives {step.writes[0].shape}. Reshape one to the shape of the other."
    )


def _channels_last(step: Step) -> str | None:
    if step.op != "Convolution" or (getattr(step._operator, "layout", None) or "").endswith("C"):
        return None
    shape = step.reads[0].shape
    if len(shape) != 4 or shape[3] not in (1, 3, 4) or min(shape[1:3]) <= 4:
        return None
    if _follows_convolution(step):
        return None
    return (
        f"{step._title} reads {times(shape)} as {shape[1]} channels of {times(shape[2:])}, but it "
        "looks like images with their channels last. Put the channels second with "
        "x.transpose((0, 3, 1, 2))."
    )


def _follows_convolution(step: Step) -> bool:
    vertex = step._vertex
    while vertex is not None and vertex.inputs:
        vertex = vertex.inputs[0][1].vertex
        if vertex.op is not None and vertex.op.name in ("Convolution", "Deconvolution"):
            return True
    return False


# By the kind of finding.
CHECKS: dict[str, Callable[[Step], str | None]] = {
    "outer_broadcast": _outer_broadcast,
    "channels_last": _channels_last,
}
