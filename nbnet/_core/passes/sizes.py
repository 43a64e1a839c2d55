"""Writing down the sizes that only a whole graph can tell, so that it can run in pieces."""

from collections.abc import Sequence

from ..ir.graph import Graph, Node, Value
from ..ir.infer import infer
from ..ir.op import Op
from ..ir.spec import Spec
from ..library.creation import Arange, Shaped


def is_unsized(op: Op) -> bool:
    if isinstance(op, Shaped):
        return not op._exact and (not op.output_shape() or 0 in op.output_shape())
    return isinstance(op, Arange) and op.infer_range and op.stop is None


def with_sizes(graph: Graph, inputs: Sequence[Spec]) -> Graph:
    """`graph`, in which each operator such as `zeros((0, 8))` is told its whole shape."""
    specs = infer(graph, dict(zip(graph.inputs, inputs, strict=True)))

    def sized(node: Node, _: tuple[Value, ...]) -> list[Value] | None:
        op = node.operator
        if not is_unsized(op) or (spec := specs[Value(node)].complete()) is None:
            return None
        if isinstance(op, Arange):
            stop = op.start + (spec.size // op.repeat - 0.5) * op.step
            return node.derive(op=op.replace(stop=stop)).outputs
        return node.derive(op=op.replace(shape=spec.shape, _exact=True)).outputs

    return graph.rewritten(sized)
