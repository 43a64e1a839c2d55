"""Connectionist temporal classification (Graves et al., 2006)."""

from typing import Any, Literal

import numpy as np

from ..ir.equations import Equations, Operand
from ..ir.errors import ArgumentError
from ..ir.op import register
from ..primitives.floats import OnFloats
from ..primitives.indices import checked_indices
from ..primitives.terms import Builder, Term
from .softmax import softmax


@register("CTCLoss", "ctc_loss", "_contrib_CTCLoss", "_contrib_ctc_loss")
class CTCLoss(OnFloats):
    """For each sample, minus the log-probability of all the paths that spell its label.

    `data` holds scores before softmax, as `(time, batch, classes)`, and `label` is
    `(batch, length)`. The blank is the first class, and a label ends at a 0; or it is the last,
    and a label ends at a -1. A label that is too long for its sequence has an infinite loss.
    """

    use_data_lengths: bool = False
    use_label_lengths: bool = False
    blank_label: Literal["first", "last"] = "first"
    any_type = ("label", "data_lengths", "label_lengths")

    def input_names(self) -> tuple[str, ...]:
        lengths = ("data_lengths",) * self.use_data_lengths
        return ("data", "label", *lengths, *("label_lengths",) * self.use_label_lengths)

    def output_names(self) -> tuple[str, ...]:
        return ("output0", "gradient")

    def visible_outputs(self) -> int:
        return 1

    def infer(
        self,
        s: Equations,
        data: Operand,
        label: Operand,
        data_lengths: Operand | None = None,
        label_lengths: Operand | None = None,
    ) -> list[Any]:
        _, batch, classes = s.axes(data, "steps", "samples", "classes")
        s.match(label, samples=batch, length=None)
        s.match(data_lengths, samples=batch)
        s.match(label_lengths, samples=batch)
        s.require(classes.value != 0, "needs a class for the blank", classes)
        return [(batch,), data.shape]

    def numpy(self, data: np.ndarray, label: np.ndarray, *lengths: np.ndarray) -> tuple:
        steps, batch, classes = data.shape
        blank, end_mark = (0, 0) if self.blank_label == "first" else (classes - 1, -1)
        durations = np.full(batch, steps)
        if self.use_data_lengths:
            durations = checked_indices(self, lengths[0], steps + 1)
        if self.use_label_lengths:
            counts = checked_indices(self, lengths[-1], label.shape[1] + 1)
        else:
            counts = _lengths_before(label, end_mark)
        scores = softmax(data.astype(np.float64), 2, log=True)
        losses, gradient = np.zeros(batch), np.zeros(data.shape)
        for sample, (duration, count) in enumerate(zip(durations, counts, strict=True)):
            letters = checked_indices(self, label[sample, :count], classes)
            if blank in letters:
                raise ArgumentError(f"CTCLoss: label {sample} holds the blank, {blank}.")
            if not duration:
                losses[sample] = np.inf if count else 0
            else:
                found = _one_sample(scores[:duration, sample], letters, blank)
                losses[sample], gradient[:duration, sample] = found
        return losses, gradient

    def grad(self, F: Builder, g: Term, *inputs: Term) -> Term:
        return F.outputs[1] * g.reshape((1, g.size, 1))


def _lengths_before(label: np.ndarray, end_mark: int) -> np.ndarray:
    is_letter = label.astype(np.float64) != end_mark
    if (resumed := np.flatnonzero((is_letter[:, 1:] > is_letter[:, :-1]).any(axis=1))).size:
        raise ArgumentError(
            f"CTCLoss: label {resumed[0]} goes on after a {end_mark}, which marks its end. Give "
            f"each letter a class other than {end_mark}, or pass the labels' lengths."
        )
    return is_letter.sum(axis=1)


def _one_sample(scores: np.ndarray, letters: np.ndarray, blank: int) -> tuple[float, np.ndarray]:
    """The loss and its gradient, given log-probabilities."""
    path = np.full(2 * len(letters) + 1, blank)
    path[1::2] = letters
    before = _prefixes(scores, path)
    after = _prefixes(scores[::-1], path[::-1])[::-1, ::-1]
    total = np.logaddexp.reduce(before[-1, -2:] + scores[-1, path[-2:]])
    if total == -np.inf:  # no path spells it
        return np.inf, np.zeros(scores.shape)
    gradient = np.exp(scores)
    np.subtract.at(gradient.T, path, np.exp(before + scores[:, path] + after - total).T)
    return -total, gradient


def _prefixes(scores: np.ndarray, path: np.ndarray) -> np.ndarray:
    """For each step and place in `path`, the log-probability of all the ways to arrive there."""
    may_skip = np.where(path[2:] != path[:-2], 0, -np.inf)  # the blank between unlike letters
    table = np.full((len(scores), len(path)), -np.inf)
    table[0, :2] = 0
    for step in range(1, len(scores)):
        last, now = table[step - 1] + scores[step - 1, path], table[step]
        now[0], now[1:] = last[0], np.logaddexp(last[1:], last[:-1])
        now[2:] = np.logaddexp(now[2:], last[:-2] + may_skip)
    return table
