"""Epilogues: a formula joins the layer whose result only it reads."""

import math

from ..ir.dtype import FLOAT32
from ..ir.graph import Graph, Node, Value, stand_in
from ..ir.op import make
from ..ir.spec import Shape, Spec
from ..primitives.pointwise import Pointwise
from ..primitives.scalar.formula import Trace


def join_epilogues(graph: Graph) -> Graph:
    """`graph` with one `_with_epilogue` node, where the formula stood, for each such pair."""
    if not any(node.operator.has_weight for node in graph.nodes):
        return graph
    readers, outputs, mutated = graph.consumers(), set(graph.outputs), graph.mutated()

    def layer_behind(value: Value, reader: Node) -> bool:
        """Whether a layer makes `value` for `reader` alone, perhaps with its rows regrouped."""
        if value.spec != reader.specs[0]:
            return False
        while set(readers[value]) == {reader} and value not in outputs:
            reader, op = value.node, value.node.op
            if op is None or not mutated.isdisjoint(reader.inputs):
                return False
            if not op.is_view():
                return op.has_weight and not op.has_sizes
            if value.spec.shape[-1:] != reader.inputs[0].spec.shape[-1:]:
                return False
            value = reader.inputs[0]
        return False

    def join(node: Node, inputs: tuple[Value, ...]) -> list[Value] | None:
        op = node.operator
        if not isinstance(op, Pointwise) or len(op.formula.results) > 1:
            return None
        if any(value.spec.dtype is not FLOAT32 for value in (*node.inputs, *node.outputs)):
            return None
        pairs = zip(node.inputs, inputs, strict=True)
        if not (chosen := [new for old, new in pairs if layer_behind(old, node)]):
            return None
        layer = chosen[-1].node
        while layer.operator.is_view():
            layer = layer.inputs[0].node
        order, trace = list(dict.fromkeys([chosen[-1], *inputs])), Trace()
        others = [_in_rows_of(layer, node, value) for value in order[1:]]
        if None in others:
            return None
        leaves = [trace.step("input", order.index(value)) for value in inputs]
        scalars = [trace.step("scalar", i) for i in range(len(op.scalars))]
        formula = trace.finish([op.formula.replay(trace, leaves, scalars)[op.formula.results[0]]])
        taken = (*layer.inputs, *others)
        joined = make("_with_epilogue", first=layer.op, expression=formula, num_args=len(taken))
        replaces = tuple(old for each in (layer, node) for old in each.replaces or (each,))
        changes = {"inputs": taken, "replaces": replaces, "shares": {}, "specs": layer.specs}
        made = node.derive(op=joined.with_scalars(op.scalars), **changes)
        return [_reshaped(Value(made), node.specs[0].shape)]

    return graph.rewritten(join)


def _in_rows_of(layer: Node, reader: Node, value: Value) -> Value | None:
    """Another input of the formula, in a shape that lines up with the layer's own result."""
    shape, wanted = value.spec.shape, layer.specs[0].shape
    if wanted == reader.specs[0].shape:
        return value
    if shape == reader.specs[0].shape:
        return _reshaped(value, wanted)
    return _reshaped(value, shape[-1:]) if math.prod(shape[:-1]) == 1 else None


def _reshaped(value: Value, shape: Shape) -> Value:
    if shape == value.spec.shape:
        return value
    op = make("_reshape", shape=shape)
    return stand_in(value, op, value, spec=Spec(shape, value.spec.dtype))
