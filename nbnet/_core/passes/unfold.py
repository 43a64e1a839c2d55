"""Unfolding: putting an operator's definition in its place."""

from collections.abc import Callable

from ..ir.graph import Graph, Node, Value
from ..ir.op import Op
from ..primitives.definition import definition_of
from ..primitives.terms import Builder


def unfold(graph: Graph, chosen: Callable[[Op], bool]) -> Graph:
    """A typed `graph` without the operators that are `chosen`, which mutate nothing."""
    if not any(chosen(node.operator) for node in graph.nodes):
        return graph

    def rewrite(node: Node, inputs: tuple[Value, ...]) -> list[Value] | None:
        if not chosen(op := node.operator):
            return None
        F = Builder(node.derive())
        definition = definition_of(op, [value.spec for value in inputs], node.specs)
        terms = F.inline(definition, [F.term(value) for value in inputs], op.scalars)
        return [terms[value].value for value in definition.outputs]

    return graph.rewritten(rewrite)
