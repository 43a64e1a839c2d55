"""The passes that only make a graph faster, set up with what the backend can do."""

from collections.abc import Mapping

from ..backends.kernel import Task
from ..backends.lower import has_fast_formula, is_worth_compiling
from ..ir.graph import Graph, Node, Value
from ..ir.spec import FLOAT32, Spec
from ..passes.fuse import fuse
from ..passes.infer import infer_fully
from ..passes.layout import channels_last

Specs = Mapping[Value, Spec]


def task_of(node: Node, specs: Specs) -> Task:
    inputs, outputs = (tuple(specs[v] for v in values) for values in (node.inputs, node.outputs))
    return Task(node.operator, inputs, outputs)


def is_compiled(graph: Graph, specs: Specs) -> bool:
    """Whether `graph` runs on compiled kernels, or is so small that NumPy does as well."""
    return is_worth_compiling([task_of(n, specs) for n in graph.nodes if not n.operator.is_view()])


def with_layout(graph: Graph, specs: Specs) -> tuple[Graph, Specs]:
    """Before the gradient is taken, so that backward has the same layout."""
    if not is_compiled(graph, specs):
        return graph, specs
    new = channels_last(graph, specs, lambda node: specs[Value(node)].dtype == FLOAT32)
    if new is graph:
        return graph, specs
    return new, infer_fully(new, {node: specs[Value(node)] for node in graph.inputs})


def with_fusion(graph: Graph, specs: Specs) -> tuple[Graph, Specs]:
    """After the gradient is taken, for forward and backward alike."""
    return fuse(graph, specs, has_fast_formula) if is_compiled(graph, specs) else (graph, specs)
