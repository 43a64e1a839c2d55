"""Cross-entropies: a `pick` joins the `log_softmax` that only it reads."""

from typing import Any

from ..ir.dtype import FLOAT32
from ..ir.graph import Graph, Node, Value
from ..ir.infer import with_outputs
from ..ir.op import make


def cross_entropies_in(graph: Graph) -> set[Node]:
    """The picks of such pairs, along the last axis."""
    picks = [x for x in graph.nodes if x.op_name == "pick" and _follows_log_softmax(x)]
    if not picks:
        return set()
    readers, outputs, mutated = graph.consumers(), set(graph.outputs), graph.mutated()
    return {
        pick
        for pick in picks
        if len(readers[table := pick.inputs[0]]) == 1
        and table not in outputs
        and mutated.isdisjoint([table, *table.node.inputs])
    }


def _follows_log_softmax(pick: Node) -> bool:
    table = pick.inputs[0]
    if table.node.op_name != "log_softmax":
        return False
    first: Any = table.node.op
    second: Any = pick.op
    rank, types = len(table.spec.shape), {table.spec.dtype, table.node.inputs[0].spec.dtype}
    is_last = first.axis % rank == second.axis % rank == rank - 1
    return is_last and first.scale == 1 and types == {FLOAT32}


def join_cross_entropies(graph: Graph, picks: set[Node]) -> Graph:
    def join(node: Node, inputs: tuple[Value, ...]) -> list[Value] | None:
        if node not in picks:
            return None
        (softmax, _), index = inputs
        replaces = tuple(old for each in (softmax, node) for old in each.replaces or (each,))
        op = make("_picked_log_softmax", pick=node.op)
        return with_outputs(node.derive(op=op, inputs=(*softmax.inputs, index), replaces=replaces))[
            :1
        ]

    return graph.rewritten(join)
