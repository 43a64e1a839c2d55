"""Which NaNs and infinities are problems, and which are masks or amp's trials of a scale."""

import math
import re

from .._core import as_dtype
from .._core.operators import Op, Reduction
from ._captions import short_name
from ._half_range import is_float16, overflow_advice
from ._ledger import Tensor
from ._step import Read, Step, Write

_SUMS = ("sum", "mean")
_PRODUCTS = ("dot", "batch_dot", "matmul", "dense", "conv", "deconv", "einsum")
_STEPS_TO_SOFTMAX = 8


def is_nonfinite(access: Read) -> bool:
    statistics = access.statistics if as_dtype(access.dtype).kind == "f" else None
    return statistics is not None and statistics.nans + statistics.infs > 0


def bad_write(step: Step) -> Write | None:
    """Its first write with a NaN, or with an infinity that nobody asked for."""
    found = next((w for w in step.writes if is_nonfinite(w) and not _is_mask(w, step)), None)
    return None if found and _is_scaled_too_far(step) else found


def _is_scaled_too_far(step: Step) -> bool:
    """amp raises its scale until a gradient overflows, and then skips that update."""
    if step._loss_scale <= 1:
        return False
    if step.phase == "backward" and not step.recomputed:
        is_segment = step._operator is None  # whose float16 values are not seen
        if is_segment or any(is_float16(w) and any(_counts(w)[1:]) for w in step.writes):
            return True
    # If it came from anything else, the step that wrote it first is the one to blame.
    earlier = [*step.reads, *(write.before for write in step.writes if write.before)]
    gradients = [each for each in earlier if each.is_gradient or step.phase != "backward"]
    return any(is_nonfinite(each) and not _is_input(each, step) for each in gradients)


def writes_only_masks(step: Step) -> bool:
    return any(map(is_nonfinite, step.writes)) and bad_write(step) is None


def _is_mask(write: Write, step: Step) -> bool:
    nans, below, above = _counts(write)
    if nans or write.is_gradient or (step.phase != "forward" and not step.recomputed):
        return False
    operators = [step._operator, *(each.op for each in step._kernels)]
    if any(op is not None and _has_infinite_constant(op) for op in operators):
        return True
    if _name(step) in _SUMS:
        return False
    # An input that brings +Inf along is bad data, but -Inf is how a mask is usually stored.
    if any(_counts(read)[2] and not _is_input(read, step) for read in step.reads):
        return True
    if above:
        return False
    is_passed_on = any(_counts(read)[1] for read in step.reads)
    return is_passed_on or _has_softmax(step) or _reaches_softmax(write._tensor)


def _counts(access: Read) -> tuple[int, int, int]:
    """Of NaN, -Inf and +Inf."""
    if (summary := access._tensor.summary) is None:
        return 0, 0, 0
    statistics, _, below = summary
    return statistics.nans, below, statistics.infs - below


def _is_input(read: Read, step: Step) -> bool:
    """Past `max_steps`, what wrote an array may have been forgotten."""
    tensor, is_on_first_page = read._tensor, step.number == step._index + 1
    is_variable = tensor.port is None or tensor.port.vertex.role is not None
    return is_on_first_page and tensor.writer is None and is_variable


def _has_infinite_constant(op: Op) -> bool:
    if any(isinstance(each, float) and math.isinf(each) for each in op.scalars):
        return short_name(op) not in ("clip", "maximum", "minimum")  # where it means no bound
    return re.search(r"\binf\b", op.to_strings().get("value", "")) is not None


def _name(step: Step) -> str:
    return short_name(step._operator) if step._operator else ""


def _has_softmax(step: Step) -> bool:
    names = [_name(step), *(short_name(each.op) for each in step._kernels)]
    return any("softmax" in name for name in names)


def _reaches_softmax(tensor: Tensor) -> bool:
    """As the log of a mask of 0s and 1s does, or -1e9 in float16."""
    tensors = [tensor]
    for _ in range(_STEPS_TO_SOFTMAX):
        readers = {step for each in tensors for step in each.readers if step.phase == "forward"}
        if any(map(_has_softmax, readers)):
            return True
        tensors = [
            write._tensor
            for step in readers
            if _name(step) not in _PRODUCTS and not isinstance(step._operator, Reduction)
            for write in step.writes
        ]
    return False


def describe(step: Step) -> str:
    write = bad_write(step)
    assert write is not None and write.statistics is not None
    counts = (write.statistics.nans, "NaN"), (write.statistics.infs, "Inf")
    what = " and ".join(f"{count:,} {noun}" for count, noun in counts if count)
    ranges = [f"{read._tensor.phrase} {_range(read)}" for read in step.reads if read.statistics]
    who = step._title if step.phase == "forward" else f"The {step.phase} of {step._title}"
    inputs = f" Of its inputs, {'; '.join(ranges[:4])}." if ranges else ""
    is_new = not any(_counts(read)[0] or _counts(read)[2] for read in step.reads)
    if is_float16(write) and write.statistics.infs and is_new:
        inputs += overflow_advice(write)
    return f"{who} writes {what} into {write._tensor.phrase}, the first in this run.{inputs}"


def _range(read: Read) -> str:
    assert read.statistics is not None
    counts = zip(_counts(read), ("NaN", "-Inf", "Inf"), strict=True)
    if held := " and ".join(f"{count:,} {noun}" for count, noun in counts if count):
        return f"already has {held}"
    return f"runs from {read.statistics.min:.4g} to {read.statistics.max:.4g}"
