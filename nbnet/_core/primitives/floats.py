"""The type rule of operators that have no meaning for integers."""

from ..ir.equations import Equations, Operand
from ..ir.op import Op


class OnFloats(Op):
    """An operator whose inputs, those in `any_type` aside, are of one floating-point type."""

    def infer_type(self, s: Equations, *inputs: Operand) -> None:
        super().infer_type(s, *inputs)
        s.floating(inputs[0])
