"""What mixed-precision training puts in a graph: casts, and checks for overflow."""

import numpy as np

from ..ir.dim import Dim
from ..ir.dtype import DType
from ..ir.equations import Equations, Operand
from ..ir.op import Op, no_gradient, register
from ..ir.promotion import choosing
from ..ir.spec import Shape
from ..primitives.outputs import MAX_OUTPUTS, numbered_outputs
from ..primitives.plumbing import Cast
from ..primitives.terms import Builder, Term
from .reduce import OfMany


@register("amp_cast")
class AmpCast(Cast):
    """As `cast`, but `Symbol.save` and `export` leave it out unless told otherwise."""


@register("amp_multicast")
class AmpMulticast(Op):
    """Each array in the widest of their types, or in the narrowest with `cast_narrow`."""

    num_outputs: int
    cast_narrow: bool = False

    def check(self) -> None:
        self.require(
            0 < self.num_outputs <= MAX_OUTPUTS, f"num_outputs must be 1 to {MAX_OUTPUTS:,}"
        )

    def input_names(self) -> tuple[str, ...]:
        return tuple(f"data_{index}" for index in range(self.num_outputs))

    def output_names(self) -> tuple[str, ...]:
        return numbered_outputs(self.num_outputs)

    def infer(self, s: Equations, *data: Operand) -> list[tuple[Dim, ...]]:
        return [s.same(x, out) for x, out in zip(data, s.outs, strict=True)]

    def infer_type(self, s: Equations, *inputs: Operand) -> None:
        def choose(types: list[DType]) -> DType:
            if self.cast_narrow:
                return min(types, key=lambda each: each.itemsize)
            return choosing(types).result

        floats = [x.dtype for x in inputs if x.dtype.kind == "f"]
        for x, out in zip(inputs, s.outs, strict=True):
            s.set_type(out, choose(floats) if x.dtype.kind == "f" else x.dtype)

    def define(self, F: Builder, *data: Term) -> tuple[Term, ...]:
        return data


class _AllFinite(Op):
    init_output: bool = True  # no operator sees `out`, so the functions of `nd` act on this
    grad = no_gradient

    def infer_type(self, s: Equations, *inputs: Operand) -> None:
        s.set_type(s.out, np.float32)

    def define(self, F: Builder, *data: Term) -> Term:
        total = F.full(F.results[0], 0)  # which an infinity or NaN turns into NaN
        for x in data:
            if x.dtype.kind == "f" and x.size:
                row = x.widened().reshape((-1,))
                total += (row.max(0) * 0 + row.reduce("min", 0) * 0).astype(total.dtype)
        return F._equal_scalar(total, scalar=0)


@register("all_finite")
class AllFinite(_AllFinite):
    """1 if `data` holds neither NaN nor an infinity, and otherwise 0.

    Without `init_output`, `out` keeps its value unless the answer is 0.
    """

    def infer(self, s: Equations, data: Operand) -> Shape:
        return (1,)


@register("multi_all_finite")
class EachFinite(_AllFinite, OfMany):
    """`all_finite` for `num_arrays` arrays at once."""

    attributes = _AllFinite.attributes | OfMany.attributes

    def infer(self, s: Equations, *data: Operand) -> Shape:
        return (1,)
