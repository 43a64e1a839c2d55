"""Connectionist temporal classification (Graves et al., 2006)."""

import functools
import math
from typing import Any, Literal

import numpy as np

from ..ir.dtype import FLOAT64, INT64
from ..ir.equations import Equations, Operand
from ..ir.errors import ArgumentError
from ..ir.op import make, register
from ..ir.spec import Spec
from ..primitives.chain_rule import pullback
from ..primitives.floats import OnFloats
from ..primitives.indices import checked_indices
from ..primitives.scalar import primitives as p
from ..primitives.scalar.formula import Expr
from ..primitives.terms import Builder, Term
from .defined import operator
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

    def _paths(self, label: np.ndarray, *lengths: np.ndarray, steps: int, classes: int) -> tuple:
        """Each label with blanks around its letters, its duration, and its number of letters."""
        blank, end_mark = (0, 0) if self.blank_label == "first" else (classes - 1, -1)
        durations = np.full(len(label), steps)
        if self.use_data_lengths:
            durations = checked_indices(self, lengths[0], steps + 1)
        if self.use_label_lengths:
            counts = checked_indices(self, lengths[-1], label.shape[1] + 1)
        else:
            counts = _lengths_before(label, end_mark)
        paths = np.full((len(label), 2 * label.shape[1] + 1), blank)
        for sample, count in enumerate(counts):
            letters = checked_indices(self, label[sample, :count], classes)
            if blank in letters:
                raise ArgumentError(f"CTCLoss: label {sample} holds the blank, {blank}.")
            paths[sample, 1 : 2 * count : 2] = letters
        return paths, durations, counts

    def numpy(self, data: np.ndarray, *others: np.ndarray) -> tuple:
        steps, batch, classes = data.shape
        samples = zip(*self._paths(*others, steps=steps, classes=classes), strict=True)
        scores = softmax(data.astype(np.float64), 2, log=True)
        losses, gradient = np.zeros(batch), np.zeros(data.shape)
        for sample, (path, duration, count) in enumerate(samples):
            if not duration:
                losses[sample] = np.inf if count else 0
            else:
                found = _one_sample(scores[:duration, sample], path[: 2 * count + 1])
                losses[sample], gradient[:duration, sample] = found
        return losses, gradient

    def grad(self, F: Builder, g: Term, *inputs: Term) -> Term:
        """Reading the inputs saves them for a second derivative."""
        return F._after(F.outputs[1], *inputs) * g.reshape((1, g.size, 1))

    def define(self, F: Builder, data: Term, label: Term, *lengths: Term) -> list[Term]:
        """It has steps for each moment, so only a second derivative goes through it."""
        steps, batch, classes = data.shape
        specs = Spec((batch, 2 * label.shape[1] + 1), INT64), *[Spec((batch,), INT64)] * 2
        tables = F.call(self._paths, [label, *lengths], *specs, steps=steps, classes=classes)
        inputs = [data.astype(FLOAT64), *tables]
        [losses] = F.apply(op := make("_ctc_paths"), *inputs)
        gradient = pullback(F, op, [F.full(losses.spec, 1)], inputs, [True, False, False, False])[0]
        return [losses, gradient or F.full(data.spec, 0)]


_NEVER = -1e30  # the logarithm of 0, in a form that has a gradient


@operator("_ctc_paths")
def path_losses(F: Builder, data: Term, paths: Term, durations: Term, counts: Term) -> Term:
    (batch, places), samples = paths.shape, F.iota(paths.shape[0])

    def earlier(x: Term, distance: int, fill: float) -> Term:
        return F.Concat(F.full(Spec((batch, distance), x.dtype), fill), x, dim=1)[:, :places]

    def either(*ways: Expr) -> Expr:
        most = functools.reduce(p.maximum, ways)
        return most + p.log(sum(p.exp(way - most) for way in ways))

    scores = F._maximum_scalar(F.log_softmax(data), scalar=_NEVER)[:, samples[:, None], paths]
    # Only the blank between unlike letters may be skipped.
    barred = F.broadcast_equal(paths, earlier(paths, 2, -1)).astype(data.dtype) * _NEVER
    now = (F.sign(F.iota(places).astype(data.dtype)) * _NEVER).broadcast_to(paths.shape)
    for step in range(data.shape[0]):
        ways = now, earlier(now, 1, _NEVER), earlier(now, 2, _NEVER) + barred
        is_running = F._greater_scalar(durations[:, None], scalar=step).astype(data.dtype)
        now = F.pointwise(p.where, is_running, F.pointwise(either, *ways) + scores[step], now)
    total = F.pointwise(either, *(x[samples, counts * 2] for x in (now, earlier(now, 1, _NEVER))))
    return F.pointwise(lambda x: p.where(x < _NEVER / 2, math.inf, -x), total)


def _lengths_before(label: np.ndarray, end_mark: int) -> np.ndarray:
    is_letter = label.astype(np.float64) != end_mark
    if (resumed := np.flatnonzero((is_letter[:, 1:] > is_letter[:, :-1]).any(axis=1))).size:
        raise ArgumentError(
            f"CTCLoss: label {resumed[0]} goes on after a {end_mark}, which marks its end. Give "
            f"each letter a class other than {end_mark}, or pass the labels' lengths."
        )
    return is_letter.sum(axis=1)


def _one_sample(scores: np.ndarray, path: np.ndarray) -> tuple[float, np.ndarray]:
    """The loss and its gradient, given log-probabilities."""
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
