"""Folding: the last step of a BatchNorm becomes a formula, for fusion to join to what follows.

Normalizing, adding a residual and an activation are then one pass over the image.
"""

from collections.abc import Mapping

from ..ir.graph import Graph, Node, Value
from ..ir.infer import infer_outputs
from ..ir.op import make
from ..ir.spec import FLOAT32, Spec
from ..library.normalization import BatchNorm, BatchStatistics, rescale
from ..primitives.pointwise import Pointwise
from ..primitives.scalar.formula import trace_body

_RESCALE = make("_formula", expression=trace_body(rescale, 4), num_args=4)


def fold_batch_norms(graph: Graph, specs: Mapping[Value, Spec]) -> tuple[Graph, dict[Value, Spec]]:
    """`graph` with statistics and a formula for each BatchNorm that a pointwise operator reads."""
    readers, new_specs = graph.consumers(), dict(specs)
    chosen = {
        node
        for node in graph.nodes
        if type(node.op) is BatchNorm and specs[Value(node)].dtype == FLOAT32
        if any(isinstance(each.op, Pointwise) for each in readers.get(Value(node), ()))
    }
    if not chosen:
        return graph, new_specs

    def fold(node: Node, inputs: tuple[Value, ...]) -> list[Value] | None:
        if node not in chosen:
            return None
        op = BatchStatistics.create(node.operator.given()).in_mode(node.operator.training)
        statistics = node.derive(op=op, inputs=inputs).outputs
        found = infer_outputs(op, [specs[value] for value in node.inputs])
        new_specs.update(zip(statistics, found, strict=True))
        mean, inverse, *terms = statistics
        return [Value(node.derive(op=_RESCALE, inputs=(inputs[0], *terms))), mean, inverse]

    new = graph.copy_nodes({}, fold)
    new_specs.update({value: specs[old] for old, value in new.items()})
    return Graph((new.get(value, value) for value in graph.outputs), graph.inputs), new_specs
