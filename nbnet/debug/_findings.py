"""Mistakes that raise nothing. Each check reads what a run recorded."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from .._core.ops.pointwise import Pointwise
from .._core.ops.reduce import Reduction
from ._captions import times
from ._recorder import Notice, Recorder
from ._step import Read, Step

_TESTS = ("equal", "greater", "lesser", "logical")  # in the names of operators that give masks


class Finding(NamedTuple):
    """Something that raised no error but is probably a mistake.

    Attributes:
        kind: such as `"outer_broadcast"`; the manual lists them.
        step: the Step where it shows, or None if the run has no steps.
    """

    kind: str
    message: str
    step: Step | None


def find(recorder: Recorder, steps: Sequence[Step], error: BaseException | None) -> list[Finding]:
    """`steps` are those that have run, and `error` is what ended the run."""
    found = [
        Finding(check.__name__.lstrip("_"), message, step)
        for step in steps
        if step.phase == "forward" and step._operator is not None and not step.error
        for check in _CHECKS
        if (message := check(step)) is not None
    ]
    if (first := first_nonfinite(steps)) is not None:
        found.append(Finding("nonfinite", _describe_nonfinite(first), first))
    pushed = recorder.transcript.steps
    has_trained = error is None and any(step.phase == "backward" for step in pushed)
    notices = [each for each in recorder.notices if each.next_step <= len(steps)]
    found += (_from_notice(each, steps) for each in notices if _matters(each, has_trained, steps))
    if not recorder.is_full:
        found += (f for f in _without_gradient(recorder, pushed) if f.step and f.step._done)
    # A loop repeats its mistakes, and once is enough.
    once: dict[object, Finding] = {}
    for finding in sorted(found, key=lambda each: each.step.number if each.step else 0):
        step = finding.step
        per_site = finding.kind in _CHECKED_KINDS and step is not None
        key = (step.source, step.block, step.name) if step and per_site else finding.message
        once.setdefault((finding.kind, key), finding)
    return list(once.values())


def first_nonfinite(steps: Sequence[Step]) -> Step | None:
    return next((step for step in steps if any(map(is_nonfinite, step.writes))), None)


def is_nonfinite(access: Read) -> bool:
    statistics = access.statistics if access.dtype.kind == "f" else None
    return statistics is not None and statistics.nans + statistics.infs > 0


def _describe_nonfinite(step: Step) -> str:
    write = next(filter(is_nonfinite, step.writes))
    assert write.statistics is not None
    counts = (write.statistics.nans, "NaN"), (write.statistics.infs, "Inf")
    what = " and ".join(f"{count:,} {noun}" for count, noun in counts if count)
    ranges = [
        f"{read._tensor.phrase} "
        + ("already has some" if is_nonfinite(read) else f"runs from {s.min:.4g} to {s.max:.4g}")
        for read in step.reads
        if (s := read.statistics) is not None
    ]
    who = step._title if step.phase == "forward" else f"The {step.phase} of {step._title}"
    inputs = f" Of its inputs, {'; '.join(ranges[:4])}." if ranges else ""
    return f"{who} writes {what} into {write._tensor.phrase}, the first in this run.{inputs}"


# ---- Checks of one forward step. Each is named after the kind that it finds.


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


def _integer_division(step: Step) -> str | None:
    if step.op in ("broadcast_mod", "_mod", "_mod_scalar") and _is_integer(step):
        divisor = step.reads[1]._tensor.snapshot if step.reads[1:] else step._operator.scalars  # type: ignore[union-attr]
        by_zero = divisor is not None and not np.all(np.trunc(divisor))
        return f"{step._title} takes a remainder by 0, which silently gives 0." if by_zero else None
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


_CHECKS: list[Callable[[Step], str | None]] = [
    _outer_broadcast,
    _index_clipped,
    _index_truncated,
    _channels_last,
    _scalar_truncated,
    _integer_division,
    _integer_reduction,
]
_CHECKED_KINDS = {check.__name__.lstrip("_") for check in _CHECKS}


# ---- What the runtime pointed out


def _matters(notice: Notice, has_trained: bool, steps: Sequence[Step]) -> bool:
    if notice.kind == "graph_freed":
        return _leads_to_backward(steps[notice.next_step :])
    if notice.kind == "mask_as_index":
        return any(word in (notice.facts["maker"] or "") for word in _TESTS)
    return notice.kind != "float64_batch" or not has_trained


def _leads_to_backward(steps: Sequence[Step]) -> bool:
    """Whether the first of `steps`, or something computed from it, is differentiated."""
    reached = {step._vertex for step in steps[:1]}
    for step in steps:
        if (vertex := step._vertex) is None:
            continue
        if step.phase == "backward" and vertex in reached:
            return True
        if step.phase == "forward" and any(port.vertex in reached for _, port in vertex.inputs):
            reached.add(vertex)
    return False


def _from_notice(notice: Notice, steps: Sequence[Step]) -> Finding:
    tensor, facts = notice.tensor, notice.facts
    step = steps[min(notice.next_step, len(steps) - 1)] if steps else None
    name = tensor.name if tensor else facts.get("name") or f"an array of shape {facts.get('shape')}"
    if notice.kind == "stale_value":
        writer = tensor.writer if tensor else None
        changed = f" Step {writer.number} wrote it, at {writer.source}." if writer else ""
        if (saved := tensor and _first_version(writer, tensor)) is not None:
            name = saved
        message = (
            f"{name} was changed after it was saved for backward (at {notice.site.source}), "
            f"so the gradient is computed from the new values.{changed}"
        )
    elif notice.kind == "no_gradient":
        step = steps[max(notice.next_step - 1, 0)] if steps else None
        message = f"No gradient reaches {name}: every path to it is cut."
    elif notice.kind == "mask_as_index":
        message = (
            f"{name} is a mask of 0s and 1s, but as an index (at {notice.site.source}) it picks "
            "items 0 and 1. Use nd.contrib.boolean_mask or where."
        )
    elif notice.kind == "graph_cut":
        step = tensor.writer if tensor and tensor.writer in steps else step
        message = (
            f"attach_grad() on {name} (at {notice.site.source}) cuts the graph, so nothing that it "
            "was computed from gets a gradient through it. The debugger shows every gradient "
            "without that."
        )
    elif notice.kind == "graph_freed":
        message = (
            f"An earlier backward freed the graph behind {name}, so no gradient flows back through "
            f"its use at {notice.site.source}. If one should, give the earlier loss its detach(), "
            "or that backward retain_graph=True. If none should, use its detach() here."
        )
    else:
        message = facts["message"]
    return Finding(notice.kind, message, step)


def _first_version(writer: Step | None, tensor: object) -> str | None:
    """The name that the memory of `tensor` had before `writer` changed it."""
    writes = (each for each in (writer.writes if writer else ()) if each._tensor is tensor)
    return next((each._replaced.name for each in writes if each._replaced), None)


def _without_gradient(recorder: Recorder, steps: Sequence[Step]) -> Iterator[Finding]:
    """The trainable parameters that backward passed by, in blocks where it reached others."""
    backward = [step for step in steps if step.phase == "backward"]
    ports = (w._tensor.port for step in backward for w in step.writes if w.req != "null")
    served = {port.vertex.label for port in ports if port is not None}
    vertices = recorder.transcript.diagram.vertices
    used = {vertex.label for vertex in vertices}
    noticed = {notice.facts.get("name") for notice in recorder.notices}
    for name, parameters in recorder.transcript.trainable.items():
        missed = [
            path for path, label in parameters if not {label, label.name} & (served | noticed)
        ]
        if missed and len(missed) < len(parameters):
            was_called = dict(parameters)[missed[0]] in used
            why = "what it computes does not lead to the loss" if was_called else "it was not used"
            others = f" The same goes for {', '.join(missed[1:6])}." if missed[1:] else ""
            message = f"{name}.{missed[0]} is trainable but gets no gradient: {why}.{others}"
            yield Finding("no_gradient", message, backward[-1])
