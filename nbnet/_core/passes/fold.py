"""Folding: the last step of a BatchNorm becomes a formula, for fusion to join to what follows.

Normalizing, adding a residual and an activation are then one pass over the image.
"""

from typing import Any

from ..ir.dtype import FLOAT32
from ..ir.graph import Graph, Node, Value
from ..ir.infer import with_outputs
from ..ir.op import make
from ..library.normalization import BatchNorm, BatchStatistics, rescale
from ..primitives.pointwise import Pointwise
from ..primitives.scalar import primitives as p
from ..primitives.scalar.formula import Expr, trace_body

_RESCALE = make("_formula", expression=trace_body(rescale, 4), num_args=4)
_AFFINE = make("_formula", expression=trace_body(lambda x, a, b: x * a + b, 3), num_args=3)


def _terms(gamma: Expr, beta: Expr, mean: Expr, variance: Expr, *, eps: Expr) -> tuple[Expr, Expr]:
    scale = gamma / p.sqrt(variance + eps)
    return scale, beta - mean * scale


_TERMS = make("_formula", expression=trace_body(_terms, 4, ("eps",)), num_args=4)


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

    needed = {*graph.consumers(), *graph.outputs} if chosen else set()

    def fold(node: Node, inputs: tuple[Value, ...]) -> list[Value] | None:
        if node not in chosen:
            return None
        if _is_affine(node) and needed.isdisjoint(node.outputs[1:]):
            return [_scaled_and_shifted(node, *inputs), *node.outputs[1:]]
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


def _is_affine(node: Node) -> bool:
    """Whether its mean may go into its shift. That rounds no more than the layer before it does."""
    return not node.operator.mutated_inputs() and _follows_a_layer(node)


def _scaled_and_shifted(node: Node, data: Value, *per_channel: Value) -> Value:
    op: Any = node.operator
    rank, spec = len(data.spec.shape), per_channel[0].spec
    terms = node.derive(op=_TERMS.with_scalars([op.eps]), inputs=per_channel, specs=(spec, spec))
    scale, shift = terms.outputs
    if after := rank - 1 - op.axis % rank:
        lined_up = make("_reshape", shape=(*spec.shape, *[1] * after))
        [scale], [shift] = (
            with_outputs(node.derive(op=lined_up, inputs=(x,))) for x in (scale, shift)
        )
    return Value(node.derive(op=_AFFINE, inputs=(data, scale, shift), specs=node.specs[:1]))


def _follows_a_layer(node: Node) -> bool:
    earlier = node.inputs[0].node.op
    return earlier is not None and earlier.has_weight
