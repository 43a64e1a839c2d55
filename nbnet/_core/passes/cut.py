"""Cutting a graph where it cannot be planned: at control flow, sparse arrays and unknown shapes."""

import itertools
from collections.abc import Collection

from ..ir.graph import Graph, Node, Value
from .partition import as_one_node


def is_plannable(node: Node) -> bool:
    op = node.operator
    return not op.dynamic_shape and op.for_dense() is op


def cut(graph: Graph, sparse: Collection[Node] = ()) -> Graph:
    """`graph` with a `_CachedOp` for each run of nodes that can be planned, in the same order.

    The variables `sparse` hold sparse arrays, so their readers stay as they are.
    """
    readers, outputs = graph.consumers(), set(graph.outputs)
    new: dict[Value, Value] = {}

    def is_planned(node: Node) -> bool:
        return is_plannable(node) and not any(value.node in sparse for value in node.inputs)

    for planned, run in itertools.groupby(graph.nodes, is_planned):
        if planned:
            new.update(as_one_node(list(run), "", new, readers, outputs))
            continue
        for node in run:
            copy = node.derive(inputs=tuple(map(new.get, node.inputs, node.inputs)))
            new.update(zip(node.outputs, copy.outputs, strict=True))
    return Graph(map(new.get, graph.outputs, graph.outputs), graph.inputs)
