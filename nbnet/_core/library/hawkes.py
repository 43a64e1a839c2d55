"""The likelihood of a marked Hawkes process, in which each event makes more of its kind likely."""

from typing import Any

import numpy as np

from ..ir.equations import Equations, Operand
from ..ir.op import register
from ..primitives.floats import OnFloats
from ..primitives.indices import checked_indices
from .derived import HandDerived


@register("_contrib_hawkesll")
class HawkesLikelihood(HandDerived, OnFloats):
    """The log-likelihood of each sequence of events up to `max_time`, and the `state` by then.

    The intensity of a mark is `lda + alpha * beta * state`. Its state decays at the rate `beta`,
    and rises by 1 at each of its events. `lags` are the times between events, of which the first
    `valid_length` count. Gradients go from the likelihood to `lda`, `alpha` and `beta`.
    """

    any_type = ("marks",)
    differentiable = ("lda", "alpha", "beta")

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

    def _follow(self, *inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each mark's log-likelihood, its slopes in the three parameters, and the last state."""
        lda, alpha, beta, state, lags, marks, valid_length, max_time = inputs
        counts = np.arange(lags.shape[1]) < valid_length[:, None]
        marks = checked_indices(self, marks * counts, len(alpha))
        total, slopes = np.zeros(lda.shape), np.zeros((3, *lda.shape))
        state, state_slope = state.astype(np.float64), np.zeros(lda.shape)  # in beta

        def wait(time: np.ndarray) -> None:
            kept = np.exp(-beta * time)
            new, new_slope = state * kept, (state_slope - time * state) * kept
            total[...] -= lda * time + alpha * (state - new)
            slopes[...] -= np.broadcast_arrays(time, state - new, alpha * (state_slope - new_slope))
            state[...], state_slope[...] = new, new_slope

        for lag, mark, is_real in zip((lags * counts).T, marks.T, counts.T, strict=True):
            wait(lag[:, None])
            hit = (mark[:, None] == np.arange(len(alpha))) & is_real[:, None]
            intensity = np.where(hit, lda + alpha * beta * state, 1)
            total += np.log(intensity)
            rises = np.broadcast_arrays(1, beta * state, alpha * (state + beta * state_slope))
            slopes += np.array(rises) * hit / intensity
            state += hit
        wait((max_time - (lags * counts).sum(1))[:, None])
        return total, slopes, state

    def numpy(self, *inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        total, _, state = self._follow(*inputs)
        return total.sum(1), state

    def numpy_grad(
        self,
        g: list[np.ndarray],
        lda: Any,
        alpha: Any,
        beta: Any,
        state: Any,
        lags: Any,
        marks: Any,
        valid_length: Any,
        max_time: Any,
    ) -> tuple[np.ndarray, ...]:
        _, slopes, _ = self._follow(lda, alpha, beta, state, lags, marks, valid_length, max_time)
        slopes *= g[0][:, None]
        return slopes[0], slopes[1].sum(0), slopes[2].sum(0)
