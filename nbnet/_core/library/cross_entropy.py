"""A `pick` from a `log_softmax` as one operator, which only a pass makes.

A language model's table of log-probabilities is its largest array. This never writes it.
"""

from collections.abc import Sequence
from typing import Any

from ..ir.equations import Equations, Operand
from ..ir.op import Op, register
from ..ir.spec import Spec
from ..primitives.terms import Builder, Term
from .lookup import Pick
from .softmax import softmax_work


class _OnRows(Op):
    """The classes are along the last axis."""

    pick: Pick
    any_type = ("index",)
    has_kernel = True

    def work(self, inputs: Sequence[Spec], outputs: Sequence[Spec]) -> int:
        return softmax_work(inputs[0], -1)


@register("_picked_log_softmax")
class PickedLogSoftmax(_OnRows):
    """Backward needs each row's `peak`, and the logarithm of the sum of `exp(data - peak)`."""

    def output_names(self) -> tuple[str, ...]:
        return ("output", "peak", "log_total")

    def visible_outputs(self) -> int:
        return 1

    def infer(self, s: Equations, data: Operand, index: Operand) -> list[Any]:
        return [self.pick.infer(s, data, index), (*data[:-1], 1), (*data[:-1], 1)]

    def define(self, F: Builder, data: Term, index: Term) -> list[Term]:
        peak = F.BlockGrad(data.max(-1))
        log_total = F.log(F.exp(data - peak).sum(-1))
        return [*F.apply(self.pick, data - peak - log_total, index), peak, log_total]

    def grad(self, F: Builder, g: Term, data: Term, index: Term) -> Term:
        return F._picked_log_softmax_backward(data, index, g, *F.outputs[1:], pick=self.pick)


@register("_picked_log_softmax_backward")
class PickedLogSoftmaxBackward(_OnRows):
    """`head * (one_hot(index) - softmax(data))`."""

    def infer(
        self, s: Equations, data: Operand, index: Operand, head: Operand, peak: Operand,
        log_total: Operand,
    ) -> Any:  # fmt: skip
        return data.shape

    def define(self, F: Builder, data: Term, index: Term, head: Term, *moments: Term) -> Term:
        spread = F._pick_backward(head, index, axis=-1, mode=self.pick.mode, shape=data.shape)
        return spread - F.softmax(data) * head.reshape((*data.shape[:-1], 1))
