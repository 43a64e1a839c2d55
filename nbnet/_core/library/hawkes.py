"""The likelihood of a marked Hawkes process, in which each event makes more of its kind likely."""

from typing import Any

from ..ir.dtype import FLOAT64
from ..ir.equations import Equations, Operand
from ..ir.op import register
from ..primitives.checks import indices, lengths
from ..primitives.floats import OnFloats
from ..primitives.scalar.primitives import log, where
from ..primitives.terms import Builder, Term


@register("_contrib_hawkesll")
class HawkesLikelihood(OnFloats):
    """The log-likelihood of each sequence of events up to `max_time`, and the `state` by then.

    The intensity of a mark is `lda + alpha * beta * state`. Its state decays at the rate `beta`,
    and rises by 1 at each of its events. `lags` are the times between events, of which the first
    `valid_length` count.
    """

    any_type = ("marks",)

    def output_names(self) -> tuple[str, ...]:
        return ("output", "out_state")

    def infer(
        self,
        s: Equations,
        lda: Operand,
        alpha: Operand,
        beta: Operand,
        state: Operand,
        lags: Operand,
        marks: Operand,
        valid_length: Operand,
        max_time: Operand,
    ) -> list[Any]:
        batch, kinds = s.axes(lda, "batch", "marks")
        s.match(lags, batch=batch, events=None)
        s.same(lags, marks)
        for each, size in ((alpha, kinds), (beta, kinds), (valid_length, batch), (max_time, batch)):
            s.match(each, size)
        return [(batch,), s.same(lda, state)]

    def define(self, F: Builder, *inputs: Term) -> list[Term]:
        lda, alpha, beta, state, lags, marks, valid_length, end = (
            x.astype(FLOAT64) for x in inputs
        )
        (batch, kinds), end = lda.shape, end[:, None]
        counts = lengths(self, valid_length, 0, lags.shape[1])[:, None]
        is_real = F.broadcast_lesser(F.iota(lags.shape[1]), counts).astype(FLOAT64)
        lags, marks = (F.pointwise(_only_real, x, is_real) for x in (lags, marks))
        # From here on, the events of each mark follow each other.
        marks = indices(self, marks, kinds)
        sequence, order = F.iota(batch)[:, None], F._argsort(marks, axis=1)
        times, marks, is_real = (
            x[sequence, order] for x in (F.cumsum(lags, axis=1), marks, is_real)
        )
        rate, own = beta[marks], (sequence, marks)

        follows = F.broadcast_equal(marks[:, 1:], marks[:, :-1]).astype(FLOAT64)
        kept = F.exp(-rate[:, 1:] * (times[:, 1:] - times[:, :-1]) * follows) * follows
        kept = kept.placed(times.shape, (..., slice(1, None)))
        excited = F._recurrence(kept, kept, axis=1) + state[own] * F.exp(-rate * times)
        intensity = lda[own] + alpha[marks] * rate * excited
        events = F.pointwise(lambda x, real: where(real, log(x), 0), intensity, is_real).sum(1)

        left = F.exp(-rate * (end - times) * is_real) * is_real
        last = state * F.exp(-beta * end) + left.placed(lda.shape, own)
        expected = lda * end + alpha * (state + is_real.placed(lda.shape, own) - last)
        return [events - expected.sum(1), last]


def _only_real(x: Any, is_real: Any) -> Any:
    return where(is_real, x, 0)
