"""Calls that are made of other calls, since what comes next depends on what a call gives."""

from collections.abc import Callable, Sequence
from typing import Any

from ..ir.errors import DTypeError, InferenceError, Misfit, ShapeError
from ..ir.graph import Graph, Node, Value
from ..ir.infer import infer, single_node_graph
from ..ir.op import Op, make
from ..ir.site import Site
from ..ir.spec import Device, Spec
from ..passes.cut import cut
from ..passes.sizes import is_unsized, with_sizes
from ..primitives.subgraph import Subgraph
from ..primitives.terms import Builder, Term
from . import history
from .array import Handle
from .function import GraphFunction
from .plan import H, Invoke
from .sparse.array import wrapped

Call = Callable[[Node, list[Any]], Sequence[Any]]
_COPY = make("_copy")


def node_by_node(
    invoke: Invoke, graph: Graph, inputs: Sequence[Handle], kind: type[H], call: Call
) -> list[H]:
    """The outputs of `graph`, of which none is an input. `call(node, arguments)` runs a node."""
    handles = (wrapped(kind, handle._array, handle._link) for handle in inputs)
    values = dict(zip(map(Value, graph.inputs), handles, strict=True))
    last_reader = {value: readers[-1] for value, readers in graph.consumers().items()}
    for value in graph.outputs:
        last_reader.pop(value, None)
    for node in graph.nodes:
        outputs = call(node, [values[value] for value in node.inputs])
        values.update(zip(node.outputs, outputs, strict=False))
        for value in node.inputs:
            if last_reader.get(value) is node:
                values.pop(value, None)
    return [
        invoke(_COPY, [values[value]], kind)[0] if value.node.is_variable else values[value]
        for value in graph.outputs
    ]


def sized(graph: Graph, inputs: Sequence[Handle]) -> Graph:
    """`graph`, in which no node needs the others to tell its shape."""
    if any(is_unsized(node.operator) for node in graph.nodes if not node.inputs):
        return with_sizes(graph, [Spec(*handle._array.spec) for handle in inputs])
    return graph


def site_of(node: Node) -> Site | None:
    return node.site if node.site.source else None


def piece_by_piece(
    invoke: Invoke,
    function: GraphFunction,
    inputs: Sequence[Handle],
    kind: type[H],
    out: Any,
    device: Device,
    site: Site,
) -> list[H]:
    """What lies between the nodes that cannot be planned runs as graphs, with all their passes."""
    graph = sized(function.graph, inputs)
    sparse = [n for n, x in zip(graph.inputs, inputs, strict=True) if x._array.is_sparse]
    key = (*sparse, *(() if graph is function.graph else [x._array.spec for x in inputs]))
    if (found := function.pieces.get(key)) is None:
        graph = cut(graph, sparse)
        found = function.pieces.keep(key, (graph, _functions_in(graph, function.mirror)))
    graph, functions = found

    def call(node: Node, arguments: list[H]) -> Sequence[H]:
        if node in functions:
            return invoke(
                functions[node].given(function.binding), arguments, kind, None, device, None, site
            )
        op = function.binding[node.operator]
        return invoke(op, arguments, kind, None, device, None, site_of(node))

    return node_by_node(invoke, graph, inputs, kind, call)


def _functions_in(graph: Graph, mirror: bool) -> dict[Node, GraphFunction]:
    return {n: GraphFunction(n.op.graph, mirror) for n in graph.nodes if isinstance(n.op, Subgraph)}


class _Calls(Builder):
    """Makes each call at once. A Term's value is a handle."""

    def __init__(self, call: Callable[[Op, list[Any]], Sequence[Handle]]) -> None:
        self._call = call

    def terms(self, handles: Sequence[Handle]) -> list[Term]:
        return [Term(self, handle, Spec(*handle._array.spec)) for handle in handles]

    def run(self, op: Op, inputs: Sequence[Term], specs: Sequence[Spec] = ()) -> list[Term]:
        return self.terms(self._call(op, [term.value for term in inputs]))


def through_definition(
    invoke: Invoke,
    op: Op,
    inputs: Sequence[Handle],
    kind: type[H],
    out: Sequence[H] | None,
    device: Device,
    site: Site,
) -> Sequence[H]:
    """For an operator whose definition draws a seed, or learns a shape on its way."""
    F = _Calls(lambda op, handles: invoke(op, handles, kind, None, device, None, site))
    try:
        results = [term.value for term in F.unfold(op, F.terms(inputs))]
    except (Misfit, InferenceError) as problem:
        raise _as_error(problem, op, inputs, site) from None
    for index, result in enumerate(results):
        if out is not None or any(result is each for each in (*inputs, *results[:index])):
            [results[index]] = invoke(_COPY, [result], kind, out and [out[index]], site=site)
    return results


def _as_error(problem: Exception, op: Op, inputs: Sequence[Handle], site: Site) -> Exception:
    """In terms of what the user called, rather than of one of its steps."""
    arrays, graph = [handle._array for handle in inputs], single_node_graph(op, len(inputs))
    try:
        infer(graph, {node: each.spec for node, each in zip(graph.inputs, arrays, strict=True)})
    except InferenceError as error:
        return history.explained(error, op, site, arrays)
    if isinstance(problem, Misfit):
        return (ShapeError if problem.kind == "shape" else DTypeError)(f"{op.name} {problem.rule}.")
    return problem
