"""A layer and the formula that follows it as one operator, which only fusion makes."""

from collections.abc import Sequence
from typing import Any, Self

from ..ir.equations import Equations, Operand
from ..ir.op import Op, register, underived
from ..ir.scalars import kind_of
from ..ir.spec import Spec
from .scalar.formula import Formula
from .terms import Builder, Term


@register("_with_epilogue")
class WithEpilogue(Op):
    """`expression` of what `first` makes of the first inputs, and of the inputs after those."""

    first: object
    expression: Formula
    num_args: int
    has_kernel = has_weight = True
    grad = underived

    @property
    def layer(self) -> Op:
        assert isinstance(self.first, Op)
        return self.first

    def input_names(self) -> tuple[str, ...]:
        own = self.layer.input_names()
        return (*own, *super().input_names()[len(own) :])

    def with_scalars(self, values: Sequence[Any]) -> Self:
        op = super().with_scalars(values)
        if len(values) != len(self.scalars):
            op.key = (self.key, *map(kind_of, values))
        return op

    def infer(self, s: Equations, *inputs: Operand) -> Any:
        return self.layer.infer(s, *inputs[: len(self.layer.input_names())])

    def define(self, F: Builder, *inputs: Term) -> Term:
        count = len(self.layer.input_names())
        [made] = F.apply(self.layer, *inputs[:count])
        return F.formula(self.expression, [made, *inputs[count:]], self.scalars)

    def work(self, inputs: Sequence[Spec], outputs: Sequence[Spec]) -> int:
        return self.layer.work(inputs[: len(self.layer.input_names())], outputs)
