"""Changing states from inside a graph."""

from typing import Any

from ..ir.equations import Equations, Operand
from ..ir.op import Op, register
from ..primitives.terms import Builder, Term


@register("_with_states_set")
class WithStatesSet(Op):
    """The first input. After it come some values, and then the states that take those on."""

    num_args: int

    def check(self) -> None:
        self.require(self.num_args % 2 == 1, "it needs one array, and a value for each state")

    def state_inputs(self) -> tuple[int, ...]:
        return tuple(range(self.num_args // 2 + 1, self.num_args))

    def _pairs(self, inputs: tuple[Any, ...]) -> list[tuple[Any, Any]]:
        return [(inputs[at - self.num_args // 2], inputs[at]) for at in self.state_inputs()]

    def infer(self, s: Equations, *inputs: Operand) -> Any:
        for pair in self._pairs(inputs):
            s.same(*pair)
        return s.same(inputs[0], s.out)

    def infer_type(self, s: Equations, *inputs: Operand) -> None:
        for pair in ((inputs[0], s.out), *self._pairs(inputs)):
            s.same_type(*pair)

    def define(self, F: Builder, *inputs: Term) -> list[Term]:
        return list(inputs[: self.num_args // 2 + 1])

    def grad(self, F: Builder, g: Term, *inputs: Term) -> list[Term | None]:
        return [g, *[None] * (self.num_args - 1)]
