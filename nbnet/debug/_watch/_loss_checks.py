"""What the loss of each iteration shows: a spike, a NaN or a run that diverges.

After one of those the run is shaken, and until it has recovered, what follows from it is passed
over.
"""

import math
import statistics
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._captions import counted
from . import _culprits
from ._archive import Archive
from ._culprits import Batch
from ._finding import TrainingFinding, listed

_WINDOW, _LATEST = 100, 25  # a jump must stand out of the first, or with odd data of the second
_VERDICT_AFTER = 5  # iterations, for a jump that no sample explains
_ECHO = 3  # iterations after a bad sample, in which its update may first show in the loss
_CALM_FOR = 10
_AFTERMATH = 25  # iterations in which a NaN is put down to what shook the run


class Jump(NamedTuple):
    at: int
    loss: float
    usual: float
    later: list[float]


class LossChecks:
    """Of the iterations in which the same trainers step."""

    def __init__(
        self,
        archive: Archive,
        report: Callable[[TrainingFinding], None],
        rate: Callable[[], float | None],
    ) -> None:
        self.shaken_at: int | None = None
        self._archive, self._report, self._rate = archive, report, rate
        self._recent: deque[float] = deque(maxlen=_WINDOW)
        self._iterations: deque[int] = deque(maxlen=_WINDOW)  # of those
        self._first = self._calm_level = math.nan
        self._latest, self._calm, self._is_lost = -1, 0, False
        self._jump: Jump | None = None

    def note(self, at: int, loss: float, terms: list[np.ndarray]) -> None:
        if not math.isfinite(loss):
            if not self._is_lost:
                self._is_lost = True
                self._nonfinite(at, loss, terms)
            return
        self._first = loss if math.isnan(self._first) else self._first
        is_explained = False
        if self._jump is not None:
            self._jump.later.append(loss)
            if len(self._jump.later) >= _VERDICT_AFTER:
                self.decide()
        else:
            is_explained = self._check_jump(at, loss, terms)
        if not is_explained:  # or it would hide the next one
            self._recent.append(loss)
            self._iterations.append(at)
        self._latest = at
        if self.shaken_at is None and self._jump is None:
            self._check_growth(at)
        self._calm = self._calm + 1 if loss <= self._calm_level else 0
        if self._calm >= _CALM_FOR:
            self.shaken_at, self._calm_level, self._is_lost = None, math.nan, False

    def _shake(self, at: int, usual: float) -> None:
        if self.shaken_at is None:
            self._calm_level = usual + 2 * abs(usual)
        self.shaken_at, self._calm = at, 0

    def unsettled(self) -> list[int]:
        """When trouble began that is not over, or has not been judged yet."""
        starts = self.shaken_at, self._jump.at if self._jump else None
        return [at for at in starts if at is not None]

    # ---- Spikes

    def _check_jump(self, at: int, loss: float, terms: list[np.ndarray]) -> bool:
        """Returns whether samples explain one."""
        recent = self._recent
        latest = list(recent)[-_LATEST:]
        if not latest or loss <= (highest := max(latest)):
            return False
        usual = statistics.median(latest)
        excess, spread = loss - usual, max(recent) - usual
        if excess <= max(2.5 * (highest - usual), (2 if len(recent) >= 8 else 20) * abs(usual)):
            return False
        rows = _joined(terms)
        batch, before = (
            _culprits.batch_of(self._archive, n, _first_rows(terms)) for n in (at, self._latest)
        )
        odd, factor = _culprits.far_out(batch, before)
        if not odd and self._blame_earlier(Jump(at, loss, usual, []), _first_rows(terms)):
            return True
        # A hard sample in a small batch of a trained model costs a few times the first loss.
        ceiling = abs(self._first) * (3 if max(len(rows), batch.size) >= 8 else 12)
        is_large = excess > max(10 * spread, 4 * abs(usual)) and (
            loss > ceiling or excess > 1e4 * max(spread, abs(usual), 1e-3)
        )
        if not odd and (not is_large or self.shaken_at is not None):
            return False
        run = self._archive.rewind(at) if self._archive.can_rewind(at) else None
        losses = _culprits.by_sample(rows, batch.size)
        if losses is None and run is not None:
            losses = _culprits.last_rows(run, batch.size)
        level = usual if len(rows) > 1 or losses is None else usual * losses.mean() / (loss or 1)
        guilty = odd or ([] if losses is None else _culprits.dominant(losses, level))
        if not guilty or (not odd and len(recent) < 8):
            self._jump = Jump(at, loss, usual, [])
            return False
        size = batch.size or (0 if losses is None else len(losses))
        block = _culprits.first_to_stand_out(self._archive, run, guilty, size)
        jump = Jump(at, loss, usual, [])
        self._report_samples(jump, at, batch, guilty, factor if odd else 0, block)
        return True

    def _blame_earlier(self, jump: Jump, loss_rows: int) -> bool:
        """A far-out sample that the model gets right has a small loss, but a huge gradient."""
        if self.shaken_at is not None:
            return False
        iterations = list(self._iterations)[-_ECHO - 1 :]
        batches = [_culprits.batch_of(self._archive, n, loss_rows) for n in iterations]
        for at, batch, before in zip(iterations[1:], batches[1:], batches, strict=False):
            odd, factor = _culprits.far_out(batch, before)
            if odd:
                run = self._archive.rewind(at) if self._archive.can_rewind(at) else None
                block = _culprits.first_to_stand_out(self._archive, run, odd, batch.size)
                self._report_samples(jump, at, batch, odd, factor, block)
                return True
        return False

    def _report_samples(
        self, jump: Jump, at: int, batch: Batch, rows: list[int], factor: float, block: str | None
    ) -> None:
        """The samples are those of iteration `at`, which is the jump's or shortly before it."""
        fields = batch.blame(rows)
        cause = _named(rows, fields["indices"])
        if at != jump.at:
            cause = (
                f"the update of iteration {at:,}, {counted(jump.at - at, 'step')} before: {cause}"
            )
        evidence = f"{_jumped(jump)} It comes from {cause}"
        if factor:
            evidence += f", whose data are up to {factor:,.0f} times the usual size."
            advice = "Mend or drop such samples, or clip the inputs."
        else:
            evidence += f", first standing out in {block}." if block else "."
            advice = "Look at the data and the label, and clip the gradient if they are right."
        advice += f" history.restore({at}) goes back to before it."
        self._report(TrainingFinding("loss_spike", at, block, evidence, advice, **fields))
        self._shake(jump.at, jump.usual)

    def decide(self) -> None:
        """Judge a jump of the whole batch by what has come since."""
        if (jump := self._jump) is None:
            return
        self._jump, later = None, jump.later
        if later and later[-1] - jump.usual > (jump.loss - jump.usual) / 3:
            self._diverging(jump.at, jump.usual, later[-1], len(later) + 1)
            return
        if jump.at >= 8 or not later:  # the first steps of many a healthy run overshoot
            evidence = f"{_jumped(jump)} No few samples explain it, and the data are as usual."
            advice = (
                "The update before it may have been too large: lower the learning rate or clip "
                "the gradient. Otherwise look at this batch's labels."
            )
            self._report(TrainingFinding("loss_spike", jump.at, None, evidence, advice))
            self._shake(jump.at, jump.usual)

    # ---- Diverging

    def _check_growth(self, at: int) -> None:
        recent, first = self._recent, self._first
        if len(recent) < 5 or not 0 < 20 * first < recent[-1]:
            return
        values = list(recent)
        level, low = statistics.median(values[-5:]), min(values[-25:])
        is_sudden = level > 20 * first and 0 < low < 2 * first
        if is_sudden or (level > 1000 * first and low > 0):
            calm = [n for n, value in enumerate(values) if value < 2 * first]
            at = self._iterations[calm[-1] + 1] if calm else at
            self._diverging(at, min(low, first) if is_sudden else first, recent[-1], None)

    def _diverging(self, at: int, low: float, high: float, iterations: int | None) -> None:
        within = f" within {iterations} iterations" if iterations else ""
        evidence = f"The loss grows from {low:.4g} to {high:.4g}{within}."
        rate = self._rate()
        advice = "Lower the learning rate" + (
            f" from {rate:g} to about {rate / 10:g}" if rate else ""
        )
        advice += ", or warm it up, or clip the gradient."
        self._report(TrainingFinding("diverging", at, None, evidence, advice))
        self._shake(at, low)

    # ---- NaN

    def _nonfinite(self, at: int, loss: float, terms: list[np.ndarray]) -> None:
        if (jump := self._jump) is not None:
            self._jump = None
            self._diverging(jump.at, jump.usual, loss, len(jump.later) + 2)
            return
        has_grown = bool(self._recent) and not self._recent[-1] <= 100 * abs(self._first)
        if self.shaken_at is not None and (has_grown or at - self.shaken_at <= _AFTERMATH):
            return
        rows = _joined(terms)
        batch = _culprits.batch_of(self._archive, at, _first_rows(terms))
        origin = _culprits.origin_of_nonfinite(self._archive, at, batch.size or len(rows))
        if origin is not None and origin.at < at:
            batch, guilty = (
                _culprits.batch_of(self._archive, origin.at, _first_rows(terms)),
                origin.rows,
            )
        else:
            in_data = {row for x in batch.arrays for row in _culprits.nonfinite_rows(x, batch.size)}
            in_loss = _culprits.nonfinite_rows(rows, batch.size or len(rows)) * (len(rows) > 1)
            guilty = sorted(in_data) or in_loss or (origin.rows if origin else [])
        fields = batch.blame(guilty)
        evidence = f"The loss is {loss} at iteration {at:,}." + (
            f" {origin.text}" if origin else ""
        )
        if guilty:
            evidence += f" It starts in {_named(guilty, fields['indices'])}."
            advice = "Mend or drop such samples, or keep that operator's input within its range."
        else:
            advice = "Keep that operator's input within its range, or lower the learning rate."
        start, block = (origin.at, origin.block) if origin else (at, None)
        advice += f" history.restore({start}) goes back to before it."
        self._report(TrainingFinding("nonfinite", start, block, evidence, advice, **fields))
        self._shake(start, statistics.median(self._recent or [math.inf]))


def _joined(terms: list[np.ndarray]) -> np.ndarray:
    """The loss of each row of each head."""
    rows = [np.atleast_1d(each).astype(np.float64) for each in terms if each.size]
    with np.errstate(all="ignore"):
        return np.concatenate([[], *(each.reshape(len(each), -1).mean(axis=1) for each in rows)])


def _jumped(jump: Jump) -> str:
    return f"The loss jumps from about {jump.usual:.4g} to {jump.loss:.4g}."


def _named(rows: list[int], indices: list[int]) -> str:
    several = len(rows) > 1
    text = f"row{'s' * several} {listed(rows)} of the batch"
    return text + (f" (sample{'s' * several} {listed(indices)} of the data set)" if indices else "")


def _first_rows(terms: list[np.ndarray]) -> int:
    return len(np.atleast_1d(terms[0]))
