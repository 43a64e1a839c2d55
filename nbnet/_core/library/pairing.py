"""Which labels and weights go with which predictions, in losses and metrics alike.

A hybridized loss sees no shapes or values, so these rules are operators. MXNet has none of them,
so a saved graph has the plain operator of `saved_as` for each, with a note that brings it back.
"""

import itertools
import operator
from collections.abc import Callable, Sequence
from typing import Any, Literal

from ..ir.dim import Dim
from ..ir.equations import Equations, Operand
from ..ir.op import Op, register
from ..ir.spec import Shape
from ..primitives.checks import checked
from ..primitives.plumbing import View
from ..primitives.terms import Builder, Term

ROUNDING = 1e-3  # by which a probability may stray from 0 to 1


def pairs_up(first: Sequence[int], second: Sequence[int]) -> bool:
    """Whether one is the other with neighbouring axes joined, or axes of size 1 added.

    Equal sizes are not enough: `(2, 3)` read as `(3, 2)` gives samples each other's labels.
    """
    a, b = ([1, *itertools.accumulate(shape, operator.mul)] for shape in (first, second))
    return a[-1] == b[-1] and (set(a) <= set(b) or set(b) <= set(a))


def _readings(weight: Shape, loss: Shape, batch_axis: int | None) -> set[Shape]:
    """The shapes in which `weight` spreads over `loss`: up to its last axis, or from the batch."""
    if pairs_up(weight, loss):
        return {loss}
    while len(weight) > len(loss) and 1 in (weight[0], weight[-1]):
        weight = weight[1:] if weight[0] == 1 else weight[:-1]
    spare = len(loss) - len(weight)
    starts = {spare} if batch_axis is None else {spare, batch_axis % max(len(loss), 1)}
    found = ((1,) * n + weight + (1,) * (spare - n) for n in starts if 0 <= n <= spare)
    return {each for each in found if all(a in (1, b) for a, b in zip(each, loss, strict=True))}


@register("_paired_like")
class PairedLike(View):
    """`label` in the shape of `pred`, if that leaves each sample its own."""

    any_type = ("pred",)
    saved_as = "reshape_like"

    def infer(self, s: Equations, label: Operand, pred: Operand) -> tuple[Dim, ...]:
        shape = s.same(pred, s.out)
        if not pairs_up(label.sizes, pred.sizes):
            shared = range(min(label.ndim, pred.ndim))
            same = [axis for axis in shared if label[axis] == pred[axis]]
            s.fail(
                f"cannot pair labels of shape {label.sizes} with predictions of shape {pred.sizes}",
                *((x, axis) for x in (label, pred) for axis in range(x.ndim) if axis not in same),
            )
        return shape


@register("_aligned_like")
class AlignedLike(View):
    """`weight` in a shape that broadcasts to that of `loss`, if there is just one such reading.

    `loss` must be all ones, since MXNet multiplies by it.
    """

    role: str = "sample_weight"
    batch_axis: int | None = None
    any_type = ("loss",)
    saved_as = "broadcast_mul"

    def infer(self, s: Equations, weight: Operand, loss: Operand) -> Shape:
        found = _readings(weight.sizes, loss.sizes, self.batch_axis)
        marks = [(weight, axis) for axis in range(weight.ndim)]
        given = f"{self.role} of shape {weight.sizes}"
        if not found:
            s.fail(f"cannot spread {given} over losses of shape {loss.sizes}", *marks)
        if len(found) > 1:
            by_column, by_sample = sorted(found)
            s.fail(
                f"can spread {given} over losses of shape {loss.sizes} in two ways",
                *marks,
                advice=f"Reshape it to {by_sample} for the samples, or else to {by_column}.",
            )
        return found.pop()


_KINDS: dict[str, tuple[Callable[[Any], Any], str]] = {
    "probability": (lambda x: (x >= -ROUNDING) & (x <= 1 + ROUNDING), "from 0 to 1"),
    "count": (lambda x: x >= 0, "of at least 0"),
    "sign": (lambda x: abs(x) == 1, "of -1 and 1 (for 0 and 1, give 2 * label - 1)"),
    "leaning": (
        lambda x: (abs(x) <= 1) & (x != 0),
        "of -1 and 1 (for 0 and 1, pass label_format='binary')",
    ),
}


@register("_checked_labels")
class CheckedLabels(Op):
    """`label`, whose values must be of this `kind`."""

    kind: Literal["probability", "count", "sign", "leaning"]
    loss: str
    saved_as = "_copy"

    def infer(self, s: Equations, label: Operand) -> tuple[Dim, ...]:
        return s.same(label, s.out)

    def define(self, F: Builder, label: Term) -> Term:
        test, rule = _KINDS[self.kind]
        advice = "If that marks padding, give it a sample_weight of 0."
        problem = f"{self.loss} needs labels {rule}, but one is {{}}. {advice}"
        return checked(label, test, "label", problem)
