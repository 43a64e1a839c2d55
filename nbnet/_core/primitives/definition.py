"""The definition of an operator as a typed graph, made once for each set of input specs."""

from collections.abc import Sequence
from typing import Any

from ..ir.cache import BoundedCache
from ..ir.errors import DTypeError, InferenceError, Misfit, ShapeError
from ..ir.graph import Graph, Node, Value
from ..ir.op import Op
from ..ir.scalars import stand_ins
from ..ir.spec import Spec
from .terms import Builder, Term

_definitions: BoundedCache[tuple, Graph] = BoundedCache(4096)


def definition_of(op: Op, inputs: Sequence[Spec], outputs: Sequence[Spec] = ()) -> Graph:
    """Its outputs are those of `op`, and then the new value of each mutated input.

    It serves every value of the operator's scalars, which `Builder.inline` fills in.
    """
    key = (op.key, tuple(inputs), tuple(outputs) if op.has_own_rules() else ())
    if (graph := _definitions.get(key)) is None:
        F = _Checking()
        variables = [Node(None, str(i), specs=(spec,)) for i, spec in enumerate(inputs)]
        terms = [F.term(Value(node)) for node in variables]
        try:
            results = F.unfold(op.with_scalars(stand_ins(op.scalars)), terms, key[2])
        except Misfit as misfit:
            if not op.has_own_rules():
                raise  # to inference, which marks the inputs
            kind = ShapeError if misfit.kind == "shape" else DTypeError
            raise kind(f"{op.name} {misfit.rule}.") from None
        # None stands for an input that an operator inside has mutated itself.
        first = len(results) - len(op.mutated_inputs())
        results[first:] = [x or terms[i] for x, i in zip(results[first:], op.mutated_inputs())]  # noqa: B905
        graph = _definitions.keep(key, Graph([term.value for term in results], variables))
    return graph


class _Checking(Builder):
    """A conflict inside a definition is the named operator's, and marks its inputs."""

    def run(self, op: Op, inputs: Sequence[Term], specs: Sequence[Spec] = ()) -> list[Term]:
        try:
            return super().run(op, inputs, specs)
        except InferenceError as error:
            raise _as_misfit(error, inputs) from None

    def unfold(self, op: Op, inputs: Sequence[Term], specs: Sequence[Spec] = ()) -> list[Any]:
        try:
            return super().unfold(op, inputs, specs)
        except InferenceError as error:
            raise _as_misfit(error, inputs) from None


def _as_misfit(error: InferenceError, inputs: Sequence[Term]) -> Misfit:
    conflict: Any = error._conflict
    sides = zip(inputs, conflict.sides, strict=False)
    marks = [(term, axis) for term, side in sides for axis in side.marks]
    return Misfit(conflict.rule, *marks, kind=conflict.kind)
