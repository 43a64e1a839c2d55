"""Mistakes that raise nothing. Each check reads what a run recorded."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ._recorder import Notice, Recorder
from ._step import Read, Step
from ._step_checks import CHECKS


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
    suspects = list(filter(_is_suspect, steps))
    found = [finding for step in suspects for finding in _checked(step)]
    if (first := first_nonfinite(suspects)) is not None:
        found.append(Finding("nonfinite", _describe_nonfinite(first), first))
    pushed = recorder.transcript.steps
    has_trained = error is None and any(step.phase == "backward" for step in pushed)
    notices = [each for each in recorder.notices if each.next_step <= len(steps)]
    found += (_from_notice(each, steps) for each in notices if _matters(each, has_trained))
    if recorder.transcript.trainable and not recorder.is_full:
        found += (f for f in _without_gradient(recorder, pushed) if f.step and f.step._done)
    # A loop repeats its mistakes, and once is enough.
    once: dict[object, Finding] = {}
    for finding in sorted(found, key=lambda each: each.step.number if each.step else 0):
        step = finding.step
        per_site = finding.kind in CHECKS and step is not None
        key = (step.source, step.block, step.name) if step and per_site else finding.message
        once.setdefault((finding.kind, key), finding)
    return list(once.values())


def _checked(step: Step) -> Iterator[Finding]:
    if step.phase == "forward" and step._operator is not None and not step.error:
        for kind, check in CHECKS.items():
            if (message := check(step)) is not None:
                yield Finding(kind, message, step)


def _is_suspect(step: Step) -> bool:
    """A live run asks at every step. Messages are not kept, as later steps can change names."""
    if step._is_suspect is None:
        step._is_suspect = any(_checked(step)) or any(map(is_nonfinite, step.writes))
    return step._is_suspect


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


# ---- What the runtime pointed out


def _matters(notice: Notice, has_trained: bool) -> bool:
    return notice.kind == "no_gradient" or (notice.kind == "float64_batch" and not has_trained)


def _from_notice(notice: Notice, steps: Sequence[Step]) -> Finding:
    tensor, facts = notice.tensor, notice.facts
    if notice.kind == "no_gradient":
        name = tensor.name if tensor else facts["name"] or f"an array of shape {facts['shape']}"
        step = steps[max(notice.next_step - 1, 0)] if steps else None
        return Finding(notice.kind, f"No gradient reaches {name}: every path to it is cut.", step)
    step = steps[min(notice.next_step, len(steps) - 1)] if steps else None
    return Finding(notice.kind, facts["message"], step)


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
