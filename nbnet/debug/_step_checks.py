"""Mistakes that show in one forward step. Each check gives a message, or None."""

import math
from collections.abc import Callable

import numpy as np

from .._core.ops.pointwise import Pointwise
from .._core.ops.reduce import Reduction
from ._captions import times
from ._step import Read, Step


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


def _index_range(step: Step) -> tuple[Read, int] | None:
    """The input that holds indices, and how many things they choose from."""
    op, reads = step._operator, step.reads
    mode = getattr(op, "mode", "clip")
    if step.op in ("pick", "take") and mode == "clip":
        return reads[1], reads[0].shape[getattr(op, "axis", 0)]
    if step.op == "Embedding":
        return reads[0], reads[1].shape[0]
    if step.op == "one_hot":
        return reads[0], getattr(op, "depth")  # noqa: B009
    if step.op in ("SoftmaxOutput", "softmax_cross_entropy"):
        scores, labels = reads[0].shape, reads[1].shape
        if math.prod(labels) and scores != labels and not getattr(op, "use_ignore", False):
            return reads[1], math.prod(scores) // math.prod(labels)
    return None


def _index_clipped(step: Step) -> str | None:
    if (found := _index_range(step)) is None or (statistics := found[0].statistics) is None:
        return None
    indices, size = found
    if not (statistics.min <= -1 or statistics.max >= size):
        return None
    worst = statistics.max if statistics.max >= size else statistics.min
    nearest = size - 1 if worst > 0 else 0
    result = "gives a row of zeros" if step.op == "one_hot" else f"silently counts as {nearest}"
    return (
        f"{step._title} takes indices from 0 to {size - 1}, but {indices.name} holds "
        f"{worst:g}, which {result}."
    )


def _index_truncated(step: Step) -> str | None:
    found = _index_range(step)
    if found is None or (values := found[0]._tensor.snapshot) is None:
        return None
    fractions = values[np.isfinite(values) & (values != np.trunc(values))]
    if not fractions.size:
        return None
    return (
        f"{step._title} takes whole numbers as indices, but {found[0].name} holds "
        f"{fractions[0]:g}, which silently counts as {int(fractions[0])}."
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


def _is_integer(step: Step) -> bool:
    return bool(step.reads and step.writes) and step.writes[0].dtype.kind in "iu"


def _scalar_truncated(step: Step) -> str | None:
    if not step.op.endswith("_scalar") or not _is_integer(step) or step._operator is None:
        return None
    scalar = step._operator.scalars[0]
    if not math.isfinite(scalar) or scalar == int(scalar):
        return None
    return (
        f"{step._title} works in {step.reads[0].dtype}, so {scalar:g} counts as {int(scalar)}. "
        "Convert the array first, with astype('float32')."
    )


def _values(step: Step) -> list[np.ndarray] | None:
    """Those of its reads and then its writes, as float64, unless some were dropped."""
    snapshots = [each._tensor.snapshot for each in (*step.reads, *step.writes)]
    kept = [each.astype(np.float64) for each in snapshots if each is not None]
    return kept if len(kept) == len(snapshots) else None


def _remainder_by_zero(step: Step) -> str | None:
    op = step._operator
    assert op is not None
    divisor = op.scalars if step.op == "_mod_scalar" else step.reads[-1]._tensor.snapshot
    if divisor is None or np.all(np.trunc(divisor)):
        return None
    return f"{step._title} takes a remainder by 0, which silently gives 0."


def _integer_division(step: Step) -> str | None:
    if step.op in ("broadcast_mod", "_mod", "_mod_scalar", "_rmod_scalar") and _is_integer(step):
        return _remainder_by_zero(step)
    divides = step.op in ("broadcast_div", "elemwise_div", "_div_scalar", "_rdiv_scalar")
    if not divides or not _is_integer(step) or (values := _values(step)) is None:
        return None
    *operands, quotient = values
    operands += [np.trunc(np.float64(each)) for each in getattr(step._operator, "scalars", ())]
    dividend, divisor = operands[::-1] if step.op == "_rdiv_scalar" else operands
    if (quotient * divisor == dividend).all():
        return None
    return (
        f"{step._title} divides in {step.reads[0].dtype}, which drops the remainder. "
        "Convert first, with astype('float32')."
    )


def _integer_reduction(step: Step) -> str | None:
    op = step._operator
    if step.op not in ("sum", "mean", "prod") or not _is_integer(step):
        return None
    if not isinstance(op, Reduction) or (values := _values(step)) is None:
        return None
    exact, result = np.ravel(op.numpy(values[0])), values[1].ravel()
    wrong = np.flatnonzero(np.abs(exact - result) > 1e-9 * np.abs(exact))
    if not wrong.size:
        return None
    return (
        f"{step._title} keeps the type {step.reads[0].dtype}, so it gives {result[wrong[0]]:g} "
        f"for {exact[wrong[0]]:g}. Convert first, with astype('float32')."
    )


# By the kind of finding.
CHECKS: dict[str, Callable[[Step], str | None]] = {
    "outer_broadcast": _outer_broadcast,
    "index_clipped": _index_clipped,
    "index_truncated": _index_truncated,
    "channels_last": _channels_last,
    "scalar_truncated": _scalar_truncated,
    "integer_division": _integer_division,
    "integer_reduction": _integer_reduction,
}
