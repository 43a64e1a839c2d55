"""Running a graph one imperative call at a time, on the tape if it is recording."""

from collections.abc import Callable, Sequence
from typing import Any

from ..ir.graph import Graph, Node, Value
from ..ir.op import make
from ..ir.spec import Device, Spec
from ..passes.sizes import is_unsized, with_sizes
from .array import Handle
from .invoke import H, invoke
from .sparse.array import wrapped

Call = Callable[[Node, list[Any], Any, Device], Sequence[Any]]


def call_node(node: Node, arguments: list[H], kind: type[H], device: Device) -> Sequence[H]:
    site = node.site if node.site.source else None
    return invoke(node.operator, arguments, kind, device=device, site=site)


def interpret(
    graph: Graph, inputs: Sequence[Handle], kind: type[H], device: Device, call: Call = call_node
) -> list[H]:
    """The outputs, of which none is an input. A watcher passes a `call` of its own."""
    if any(is_unsized(node.operator) for node in graph.nodes if not node.inputs):
        graph = with_sizes(graph, [Spec(*handle._array.spec) for handle in inputs])
    handles = (wrapped(kind, handle._array, handle._link) for handle in inputs)
    values = dict(zip(map(Value, graph.inputs), handles, strict=True))
    last_reader = {value: readers[-1] for value, readers in graph.consumers().items()}
    for value in graph.outputs:
        last_reader.pop(value, None)
    for node in graph.nodes:
        outputs = call(node, [values[value] for value in node.inputs], kind, device)
        values.update(zip(node.outputs, outputs, strict=False))
        for value in node.inputs:
            if last_reader.get(value) is node:
                values.pop(value, None)
    return [
        invoke(make("_copy"), [values[value]], kind)[0] if value.node.is_variable else values[value]
        for value in graph.outputs
    ]
