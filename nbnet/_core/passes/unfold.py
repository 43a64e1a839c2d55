"""Replacing each Composite by the operators that it stands for."""

from collections.abc import Mapping

from ..ir.graph import Graph, Node, Value
from ..ir.infer import infer_fully, infer_outputs
from ..ir.op import Op
from ..ir.spec import Spec
from ..library.defined import Composite, Expander
from ..primitives.terms import Term

Specs = Mapping[Value, Spec]


class _InPlaceOf(Expander):
    def __init__(self, node: Node) -> None:
        self.node = node

    def run(self, op: Op, *inputs: Term) -> list[Term]:
        node = self.node.derive(op=op, inputs=tuple(term.value for term in inputs))
        specs = infer_outputs(op, [term.spec for term in inputs])
        return [Term(self, *each) for each in zip(node.outputs, specs, strict=True)]


def expand_composites(graph: Graph, specs: Specs) -> tuple[Graph, Specs]:
    if not any(isinstance(node.op, Composite) for node in graph.nodes):
        return graph, specs

    def expand(node: Node, inputs: tuple[Value, ...]) -> list[Value] | None:
        if not isinstance(node.op, Composite):
            return None
        F = _InPlaceOf(node)
        terms = [Term(F, new, specs[old]) for new, old in zip(inputs, node.inputs, strict=True)]
        return [term.value for term in node.op.expanded(F, terms)]

    new = graph.rewritten(expand)
    return new, infer_fully(new, {node: specs[Value(node)] for node in graph.inputs})
