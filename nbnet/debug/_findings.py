"""Mistakes that raise nothing. Each check reads what a run recorded."""

import copy
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from .._core import Label
from ._half_range import underflow
from ._nonfinite import bad_write, describe, is_nonfinite
from ._recorder import Notice, Recorder
from ._step import Step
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


class Findings:
    """What the pages of a recording have shown so far. They can be added in any order."""

    def __init__(self) -> None:
        self._once: dict[object, Finding] = {}  # a loop repeats its mistakes, and once is enough
        self._trainable: dict[str, list[tuple[str, Label]]] = {}
        self._used: set[Label | None] = set()
        self._explained: set[Label | str | None] = set()  # it has a gradient, or a finding
        self._last_backward: Step | None = None

    def __copy__(self) -> "Findings":
        other = Findings()
        vars(other).update(vars(self))
        other._once, other._trainable = dict(self._once), dict(self._trainable)
        other._used, other._explained = set(self._used), set(self._explained)
        return other

    def including(self, pages: Sequence[Recorder]) -> "Findings":
        more = copy.copy(self)
        for page in pages:
            more._add(page)
        return more

    @property
    def first_nonfinite(self) -> Step | None:
        return self._once["nonfinite"].step if "nonfinite" in self._once else None

    def listed(self, error: BaseException | None) -> list[Finding]:
        """In program order. `error` is what ended the run."""
        has_trained = error is None and self._last_backward is not None
        found = [f for f in self._once.values() if not (has_trained and f.kind == "float64_batch")]
        return sorted([*found, *self._without_gradient()], key=_position)

    def _keep(self, key: object, finding: Finding) -> None:
        self._once[key] = min(self._once.get(key, finding), finding, key=_position)

    def _add(self, page: Recorder) -> None:
        transcript = page.transcript
        steps = [step for step in transcript.steps if step._done]
        if any(map(_is_suspect, steps)) or page.notices:
            transcript.outline()  # gives them their names
        for step in filter(_is_suspect, steps):
            for finding in _checked(step):
                self._keep((finding.kind, step.source, step.block, step.name), finding)
            if (faded := underflow(step)) is not None:  # all after it fade too, so it is said once
                write, message = faded
                self._keep(("underflow", write.is_gradient), Finding("underflow", message, step))
        if (first := next(nonfinite_among(steps), None)) is not None:
            self._keep("nonfinite", Finding("nonfinite", describe(first), first))
        for notice in page.notices:
            if notice.next_step <= len(steps) and (noticed := _from_notice(notice, steps)):
                self._keep(noticed.message, noticed)
            self._explained.add(notice.facts.get("name"))
        self._trainable |= transcript.models.trainable
        self._used.update(vertex.label for vertex in transcript.diagram.vertices)
        backward = [step for step in transcript.steps if step.phase == "backward"]
        gradients = (w._tensor for step in backward for w in step.writes if w.req != "null")
        self._explained.update(t.port.vertex.label if t.port else t.known_as for t in gradients)
        if backward and backward[-1].number > getattr(self._last_backward, "number", 0):
            self._last_backward = backward[-1]

    def _without_gradient(self) -> Iterator[Finding]:
        """The trainable parameters that backward passed by, in blocks where it reached others."""
        if self._last_backward is None or not self._last_backward._done:
            return
        for name, parameters in self._trainable.items():
            missed = [
                path for path, label in parameters if not {label, label.name} & self._explained
            ]
            if missed and len(missed) < len(parameters):
                why = "it was not used"
                if dict(parameters)[missed[0]] in self._used:
                    why = "what it computes does not lead to the loss"
                others = f" The same goes for {', '.join(missed[1:6])}." if missed[1:] else ""
                message = f"{name}.{missed[0]} is trainable but gets no gradient: {why}.{others}"
                yield Finding("no_gradient", message, self._last_backward)


def nonfinite_among(steps: Sequence[Step]) -> Iterator[Step]:
    return (step for step in steps if _is_suspect(step) and bad_write(step))


def _position(finding: Finding) -> int:
    return finding.step.number if finding.step else 0


def _checked(step: Step) -> Iterator[Finding]:
    if step.phase == "forward" and step._operator is not None and not step.error:
        for kind, check in CHECKS.items():
            if (message := check(step)) is not None:
                yield Finding(kind, message, step)


def _is_suspect(step: Step) -> bool:
    """A live run asks at every step. Messages are not kept, as later steps can change names."""
    if step._is_suspect is None:
        is_out_of_range = any(map(is_nonfinite, step.writes)) or underflow(step) is not None
        step._is_suspect = is_out_of_range or any(_checked(step))
    return step._is_suspect


def _from_notice(notice: Notice, steps: Sequence[Step]) -> Finding | None:
    tensor, facts = notice.tensor, notice.facts
    if notice.kind == "no_gradient":
        name = facts["name"] or f"an array of shape {facts['shape']}"
        message = f"No gradient reaches {tensor.name if tensor else name}: every path to it is cut."
        return Finding(notice.kind, message, steps[max(notice.next_step - 1, 0)] if steps else None)
    if notice.kind == "float64_batch":
        step = steps[min(notice.next_step, len(steps) - 1)] if steps else None
        return Finding(notice.kind, facts["message"], step)
    return None
