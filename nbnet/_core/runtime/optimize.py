"""The passes that only make a graph faster, set up with what the backend can do."""

import functools
from collections.abc import Mapping

from ..backends.kernel import Task
from ..backends.lower import has_fast_formula, is_worth_compiling
from ..ir.graph import Graph, Node, Value
from ..ir.infer import infer_fully
from ..ir.spec import CPU, FLOAT32, Device, Spec
from ..passes.fold import fold_batch_norms
from ..passes.fuse import fuse
from ..passes.layout import channels_last

Specs = Mapping[Value, Spec]


def task_of(node: Node, specs: Specs) -> Task:
    inputs, outputs = (tuple(specs[v] for v in values) for values in (node.inputs, node.outputs))
    return Task(node.operator, inputs, outputs)


def is_compiled(graph: Graph, specs: Specs) -> bool:
    """Whether `graph` runs on compiled kernels, or is so small that NumPy does as well."""
    return is_worth_compiling([task_of(n, specs) for n in graph.nodes if not n.operator.is_view()])


def with_layout(graph: Graph, specs: Specs, device: Device = CPU) -> tuple[Graph, Specs]:
    """Before the gradient is taken, so that backward has the same layout."""
    if device.kind == "gpu" or not is_compiled(graph, specs):
        return graph, specs
    new = channels_last(graph, specs, lambda node: specs[Value(node)].dtype == FLOAT32)
    if new is graph:
        return graph, specs
    return new, infer_fully(new, {node: specs[Value(node)] for node in graph.inputs})


def with_fusion(graph: Graph, specs: Specs, device: Device = CPU) -> tuple[Graph, Specs]:
    """After the gradient is taken, for forward and backward alike."""
    if device.kind != "gpu" and not is_compiled(graph, specs):
        return graph, specs
    graph, specs = fold_batch_norms(graph, specs)
    return fuse(graph, specs, functools.partial(has_fast_formula, device))
