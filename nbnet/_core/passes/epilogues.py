"""Epilogues: a formula joins the layer whose result only it reads."""

from ..ir.dtype import FLOAT32
from ..ir.graph import Graph, Node, Value
from ..ir.op import make
from ..primitives.pointwise import Pointwise
from ..primitives.scalar.formula import Trace


def join_epilogues(graph: Graph) -> Graph:
    """`graph` with one `_with_epilogue` node, where the formula stood, for each such pair."""
    if not any(node.operator.has_weight for node in graph.nodes):
        return graph
    readers, outputs, mutated = graph.consumers(), set(graph.outputs), graph.mutated()

    def can_join(value: Value, reader: Node) -> bool:
        layer = value.node.op
        if layer is None or not layer.has_weight or layer.has_sizes or value in outputs:
            return False
        is_alone = set(readers[value]) == {reader} and value.spec == reader.specs[0]
        return is_alone and mutated.isdisjoint(value.node.inputs)

    def join(node: Node, inputs: tuple[Value, ...]) -> list[Value] | None:
        op = node.operator
        if not isinstance(op, Pointwise) or len(op.formula.results) > 1:
            return None
        if any(value.spec.dtype is not FLOAT32 for value in (*node.inputs, *node.outputs)):
            return None
        chosen = [new for old, new in zip(node.inputs, inputs, strict=True) if can_join(old, node)]
        if not chosen:
            return None
        layer = chosen[-1].node
        order, trace = list(dict.fromkeys([chosen[-1], *inputs])), Trace()
        leaves = [trace.step("input", order.index(value)) for value in inputs]
        scalars = [trace.step("scalar", i) for i in range(len(op.scalars))]
        formula = trace.finish([op.formula.replay(trace, leaves, scalars)[op.formula.results[0]]])
        taken = (*layer.inputs, *order[1:])
        joined = make("_with_epilogue", first=layer.op, expression=formula, num_args=len(taken))
        replaces = tuple(old for each in (layer, node) for old in each.replaces or (each,))
        changes = {"inputs": taken, "replaces": replaces, "shares": {}}
        return node.derive(op=joined.with_scalars(op.scalars), **changes).outputs

    return graph.rewritten(join)
