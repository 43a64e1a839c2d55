"""Running the checks as iterations come in, and reporting each cause once."""

import dataclasses
from collections.abc import Callable, Iterable

import numpy as np

from ._archive import Archive
from ._finding import TrainingFinding
from ._layer_checks import LayerChecks
from ._log import Stretch
from ._loop_checks import is_falling, not_learning, upkeep_findings
from ._loss_checks import LossChecks
from ._optimizers import Pace
from ._upkeep import Upkeep

_MOST_STREAMS = 8  # and so many of a stretch's first iterations may be measured
_APART_EARLY, _APART_LATER = 40, 190  # iterations between two that are measured
_MOST_FINDINGS = 32
_JUDGED = 2000  # the latest iterations, for whether the loss falls
_OF_THE_LOSS = ("loss_spike", "nonfinite", "diverging")
# By kind, the findings that it may well be a consequence of.
_FOLLOWS_FROM = {
    "loss_spike": ("exploding_gradient", "gradient_not_cleared"),
    "nonfinite": ("exploding_gradient",),
    "diverging": ("exploding_gradient", "gradient_not_cleared"),
    "exploding_gradient": ("diverging", "gradient_not_cleared"),
    "dead_units": ("diverging", "exploding_gradient", "gradient_not_cleared"),
    "saturated": ("diverging", "exploding_gradient", "gradient_not_cleared"),
    "vanishing_gradient": ("diverging", "dead_units", "saturated"),
}


class Stream:
    """The iterations in which the same trainers step, such as those of a GAN's generator."""

    def __init__(
        self, number: int, archive: Archive, report: Callable[[TrainingFinding], None]
    ) -> None:
        self.number, self.rate = number, Pace().rate
        self.warm_after = 0  # the iteration
        self.losses, self.layers = LossChecks(archive, report, lambda: self.rate), LayerChecks()

    def note_pace(self, iteration: int, pace: Pace) -> None:
        """A warm-up is a schedule's, or a rate that is being raised by hand."""
        if pace.is_warming_up or (self.rate is not None and (pace.rate or 0) > self.rate):
            self.warm_after = iteration + _APART_EARLY
        self.rate = pace.rate


class Analyst:
    def __init__(self, archive: Archive, upkeep: Upkeep) -> None:
        self._archive, self._upkeep = archive, upkeep
        self._streams: dict[tuple[int, ...], Stream] = {}
        self._measured: dict[int, int] = {}  # by stream, the latest iteration
        self._tainted: set[int] = set()  # the first that were measured after trouble in the loss
        self._passed_over: set[str] = set()  # the kinds that first showed in one of those

    def stream(self, steppers: tuple[int, ...]) -> Stream:
        if steppers not in self._streams:
            if len(self._streams) == _MOST_STREAMS:
                return self._numbered(_MOST_STREAMS - 1)
            self._streams[steppers] = Stream(len(self._streams), self._archive, self._report_loss)
        return self._streams[steppers]

    def _numbered(self, number: int) -> Stream:
        return list(self._streams.values())[number]

    def check_loop(self) -> None:
        self._upkeep.forget_the_dead()
        for finding in upkeep_findings(self._upkeep):
            self._report(finding)

    def measure_opening(self) -> None:
        """The first iteration of each stream after the latest checkpoint, which is cheap."""
        for stretch in self._archive.shelf.stretches[-1:]:
            due: dict[int, int] = {}
            for at in stretch.iterations[:_MOST_STREAMS]:
                number = self._archive.streams[at]
                latest = self._measured.get(number, -_APART_EARLY)
                if at - latest >= (_APART_EARLY if latest < _APART_EARLY else _APART_LATER):
                    due.setdefault(number, at)
            self._measure(stretch, due.values())

    def finish(self) -> None:
        for stream in self._streams.values():
            stream.losses.decide()
        for stretch in self._archive.shelf.stretches[-1:]:
            last = {self._archive.streams[at]: at for at in stretch.iterations}
            due = [at for number, at in last.items() if self._measured.get(number, -1) < at]
            if due and self._archive.is_quick(stretch):
                self._measure(stretch, due)
        self.check_progress()

    def _measure(self, stretch: Stretch, iterations: Iterable[int]) -> None:
        archive, wanted = self._archive, list(iterations)
        earlier = dict(self._measured)
        self._measured.update({archive.streams[at]: at for at in wanted})
        for at, measurement in archive.measure(stretch, wanted):
            stream = self._numbered(archive.streams[at])
            troubles = [each.at for each in archive.findings if each.kind in _OF_THE_LOSS]
            troubles += [x for each in self._streams.values() for x in each.losses.unsettled()]
            if any(earlier.get(stream.number, -1) < each <= at for each in troubles):
                self._tainted.add(at)
            for finding in stream.layers.note(at, measurement, is_falling(self._losses(stream))):
                if finding.at in self._tainted:
                    self._passed_over.add(finding.kind)
                elif finding.kind not in self._passed_over:
                    is_kept = archive.can_rewind(finding.at)
                    self._report(finding if is_kept else dataclasses.replace(finding, at=at))

    def _losses(self, stream: Stream) -> np.ndarray:
        archive = self._archive
        losses, streams = np.array(archive.losses[-_JUDGED:]), np.array(archive.streams[-_JUDGED:])
        return losses[streams == stream.number]

    def check_progress(self) -> None:
        """Many a run starts on a plateau, so this finding is taken back if the loss then falls."""
        findings = self._archive.findings
        findings[:] = [each for each in findings if each.kind != "not_learning"]
        if findings or self._passed_over or len(self._streams) != 1:  # rivals keep a loss level
            return
        stream = self._numbered(0)
        if len(self._archive.losses) > stream.warm_after:
            losses = self._losses(stream)
            if (finding := not_learning(losses, stream.layers, stream.rate)) is not None:
                at = len(self._archive.losses) - len(losses)
                findings.append(dataclasses.replace(finding, at=at))

    def _report_loss(self, finding: TrainingFinding) -> None:
        """What came before it is looked at first, since that may be its cause."""
        self.check_loop()
        self._archive.findings[:] = [x for x in self._archive.findings if x.kind != "not_learning"]
        if any(x.first < finding.at or not x.first for x in self._archive.shelf.stretches[-1:]):
            self.measure_opening()
        self._report(finding)
        stretch = self._archive.shelf.holding(finding.at)
        if stretch is not None and finding in self._archive.findings:  # for the timeline
            self._archive.measure(stretch, [finding.at])

    def _report(self, finding: TrainingFinding) -> None:
        findings = self._archive.findings
        has_own_cause = bool(finding.samples) and finding.at > 0
        causes = () if has_own_cause else _FOLLOWS_FROM.get(finding.kind, ())
        if len(findings) >= _MOST_FINDINGS or any(each.kind in causes for each in findings):
            return
        if any(_repeats(finding, earlier) for earlier in findings):
            return
        findings.append(finding)
        findings.sort(key=lambda each: each.at)
        self._archive.shelf.mark(finding.at)


def _repeats(finding: TrainingFinding, earlier: TrainingFinding) -> bool:
    """Each bad sample is a cause of its own, but not again in every epoch."""
    if finding.kind != earlier.kind:
        return False
    if finding.indices and earlier.indices:
        return set(finding.indices) <= set(earlier.indices)
    return not (finding.samples or earlier.samples)
