"""Folding: the last step of a BatchNorm becomes a formula, for fusion to join to what follows.

Normalizing, adding a residual and an activation are then one pass over the image.
"""

from ..ir.dtype import FLOAT32
from ..ir.graph import Graph, Node, Value
from ..ir.infer import with_outputs
from ..ir.op import make
from ..library.normalization import BatchNorm, BatchStatistics, rescale
from ..primitives.pointwise import Pointwise
from ..primitives.scalar.formula import trace_body

_RESCALE = make("_formula", expression=trace_body(rescale, 4), num_args=4)


def fold_batch_norms(graph: Graph) -> Graph:
    """`graph` with statistics and a formula for each BatchNorm that has something to join."""
    read = (n.inputs for n in graph.nodes if isinstance(n.op, Pointwise))
    before_formulas = {value.node for inputs in read for value in inputs if value.output == 0}
    chosen = {
        node
        for node in graph.nodes
        if type(node.op) is BatchNorm and node.specs[0].dtype == FLOAT32
        if node in before_formulas or (not node.op.uses_batch and _follows_a_layer(node))
    }

    def fold(node: Node, inputs: tuple[Value, ...]) -> list[Value] | None:
        if node not in chosen:
            return None
        op = BatchStatistics.create(node.operator.given()).in_mode(node.operator.training)
        data, gamma, beta, *states = inputs
        if not op.uses_batch:  # only its layout counts, and the image is spared a reader
            axis = op.axis % len(data.spec.shape)
            shape = tuple(n if i == axis else 1 for i, n in enumerate(data.spec.shape))
            [data] = with_outputs(node.derive(op=make("_reshape", shape=shape), inputs=(beta,)))
        mean, inverse, *terms = with_outputs(
            node.derive(op=op, inputs=(data, gamma, beta, *states))
        )
        rescaled = node.derive(op=_RESCALE, inputs=(inputs[0], *terms), specs=node.specs[:1])
        return [Value(rescaled), mean, inverse]

    return graph.rewritten(fold) if chosen else graph


def _follows_a_layer(node: Node) -> bool:
    earlier = node.inputs[0].node.op
    return earlier is not None and earlier.has_weight
