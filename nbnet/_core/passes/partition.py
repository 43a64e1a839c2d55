"""Partitioning: gather the operators that a backend takes into subgraphs, and spread them again."""

import graphlib
import heapq
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence

from ..ir.errors import ArgumentError
from ..ir.graph import Graph, Node, Value, postorder
from ..ir.op import Op, suggestion
from ..primitives.subgraph import Subgraph

Selector = Callable[[Op], bool]

BACKENDS: dict[str, Selector] = {"default": lambda op: not op.runs_python}


def selector_of(backend: str) -> Selector:
    if backend not in BACKENDS:
        raise ArgumentError(
            f"There is no subgraph backend {backend!r}.{suggestion(str(backend), BACKENDS)} "
            f"The known ones are: {', '.join(BACKENDS)}. Add one with nbnet.subgraph.register."
        )
    return BACKENDS[backend]


def partition(graph: Graph, backend: str) -> Graph:
    """`graph` with a `_CachedOp` node for each region of operators that `backend` takes."""
    takes = selector_of(backend)
    chosen = {n for n in graph.nodes if takes(n.operator) and not isinstance(n.op, Subgraph)}
    readers, outputs = graph.consumers(), set(graph.outputs)
    new: dict[Value, Value] = {}
    count = sum(isinstance(node.op, Subgraph) for node in graph.nodes)
    for unit in _in_order(_regions(graph, chosen)):
        if unit[0] not in chosen:
            copy = unit[0].derive(inputs=tuple(new.get(value, value) for value in unit[0].inputs))
            new.update(zip(unit[0].outputs, copy.outputs, strict=True))
            continue
        new.update(as_one_node(unit, f"{backend}_subgraph{count}", new, readers, outputs))
        count += 1
    return Graph((new.get(value, value) for value in graph.outputs), graph.inputs)


def as_one_node(
    unit: Sequence[Node],
    name: str,
    new: Mapping[Value, Value],
    readers: Mapping[Value, Sequence[Node]],
    outputs: Collection[Value],
) -> dict[Value, Value]:
    """A `_CachedOp` on the `new` values, whose outputs stand for those that leave `unit`."""
    inside = set(unit)
    exits = [
        value
        for node in unit
        for value in node.outputs
        if value in outputs or not inside.issuperset(readers.get(value, ()))
    ]
    body, entries = _cut_out(unit, exits)
    inputs = tuple(new.get(value, value) for value in entries)
    node = Node(Subgraph(_graph=body), name, inputs, unit[0].site, replaces=tuple(unit))
    return dict(zip(exits, node.outputs, strict=True))


def _regions(graph: Graph, chosen: set[Node]) -> list[list[Node]]:
    """Convex regions of chosen nodes, and every other node by itself.

    A node's level counts how often a path to it has come back from outside. Neighbours on one
    level are joined, so no path can leave a region and enter it again.
    """
    level: dict[Node, int] = {}
    joined: dict[Node, list[Node]] = defaultdict(list)
    for node in graph.nodes:
        parents = [value.node for value in node.inputs if not value.node.is_variable]
        steps = (level[parent] + (node in chosen and parent not in chosen) for parent in parents)
        level[node] = max(steps, default=0)
        for parent in parents:
            if node in chosen and parent in chosen and level[parent] == level[node]:
                joined[node].append(parent)
                joined[parent].append(node)
    regions, seen = [], set[Node]()
    for node in graph.nodes:
        if node not in seen:
            regions.append(sorted(postorder([node], joined.__getitem__), key=lambda n: n.serial))
            seen.update(regions[-1])
    return regions


def _in_order(units: Sequence[list[Node]]) -> list[list[Node]]:
    """`units`, each after those that it reads, and otherwise in the order that they came in."""
    number = {node: index for index, unit in enumerate(units) for node in unit}
    sorter: graphlib.TopologicalSorter[int] = graphlib.TopologicalSorter()
    for index, unit in enumerate(units):
        sorter.add(index, *{number.get(v.node, index) for n in unit for v in n.inputs} - {index})
    sorter.prepare()
    order, ready = [], list[int]()
    while sorter.is_active():
        for index in sorter.get_ready():
            heapq.heappush(ready, index)
        order.append(heapq.heappop(ready))
        sorter.done(order[-1])
    return [units[index] for index in order]


def _cut_out(unit: Sequence[Node], exits: Sequence[Value]) -> tuple[Graph, list[Value]]:
    """A copy of `unit` as a graph of its own, and the outer value for each of its variables."""
    inner: dict[Value, Value] = {}
    outer: dict[Node, Value] = {}
    for node in unit:
        for value in node.inputs:
            if value not in inner:
                suffix = "" if value.node.is_variable else f"_output{value.output}"
                inner[value] = Value(Node(None, value.node.name + suffix))
                outer[inner[value].node] = value
        copy = node.derive(inputs=tuple(inner[value] for value in node.inputs))
        inner.update(zip(node.outputs, copy.outputs, strict=True))
    body = Graph(inner[value] for value in exits)
    return body, [outer[variable] for variable in body.inputs]


def inline_subgraphs(graph: Graph) -> Graph:
    """`graph` without `_CachedOp` nodes. Their operators remember which region they were in."""

    def inline(node: Node, inputs: tuple[Value, ...]) -> list[Value] | None:
        if not isinstance(node.op, Subgraph):
            return None

        def mark(inner: Node, inputs: tuple[Value, ...]) -> list[Value]:
            return inner.derive(inputs=inputs, region=node.region or node.name).outputs

        return node.op.graph.applied(dict(zip(node.op.graph.inputs, inputs, strict=True)), mark)

    while any(isinstance(node.op, Subgraph) for node in graph.nodes):
        graph = graph.rewritten(inline)
    return graph
