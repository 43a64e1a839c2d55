"""A layer and what follows it as one operator, which only fusion makes."""

import operator
from collections.abc import Sequence
from typing import Any, Self

from ..ir.equations import Equations, Operand
from ..ir.op import Op, register, underived
from ..ir.scalars import kind_of
from ..ir.spec import Spec
from .scalar.formula import Formula
from .terms import Builder, Term
from .window import split_axes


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


@register("_expanded_groups")
class ExpandedGroups(Op):
    """A 1x1 convolution with its epilogue (`first`), and one in groups (`second`) of that.

    The images are channels-last. The inputs are those of `first`, and the others of `second`.
    """

    first: object
    second: object
    num_args: int
    has_kernel = has_weight = True
    grad = underived

    @property
    def layers(self) -> tuple[Any, Any]:
        return self.first, self.second

    def apart(self, inputs: Sequence[Any]) -> tuple[Sequence[Any], Sequence[Any]]:
        count = self.layers[0].num_args
        return inputs[:count], inputs[count:]

    def infer(self, s: Equations, data: Operand, *others: Operand) -> Any:
        second, (batch, _, sizes) = self.layers[1], split_axes(s, data, 2, channels_last=True)
        sizes = tuple(map(operator.add, sizes, second._more_at_end or (0, 0)))
        return batch, *second.filters.window.output_sizes(s, sizes), second.num_filter

    def define(self, F: Builder, *inputs: Term) -> Term:
        (first, second), (own, others) = self.layers, self.apart(inputs)
        return F.apply(second, *F.apply(first, *own), *others)[0]

    def work(self, inputs: Sequence[Spec], outputs: Sequence[Spec]) -> int:
        (first, second), (own, others) = self.layers, self.apart(inputs)
        wide = Spec((*own[0].shape[:-1], second.num_filter), own[0].dtype)
        return first.work(own, [wide]) + second.work([wide, *others], outputs)
