"""Constant folding: what follows from no input is computed once, when the graph is prepared."""

from collections.abc import Callable, Sequence

import numpy as np

from ..ir.errors import MXNetError
from ..ir.graph import Graph, Node, Value
from ..ir.op import make
from ..ir.size import Size
from ..ir.spec import Spec

Compute = Callable[[Node, Sequence[np.ndarray]], Sequence[np.ndarray]]

_LARGEST = 1 << 16  # elements. More would keep memory, to save little


def fold_constants(graph: Graph, compute: Compute) -> Graph:
    """`graph` with a `_constant` for each value that operators make of constants alone."""
    constant, mutated = set[Node](), graph.mutated()
    for node in graph.nodes:
        is_closed = all(value.node in constant for value in node.inputs)
        if is_closed and _is_foldable(node) and mutated.isdisjoint(node.outputs):
            constant.add(node)
    # A fill that is only broadcast or reshaped is quicker to make than to copy.
    if not any(node.inputs and not node.operator.is_view() for node in constant):
        return graph
    known: dict[Value, np.ndarray] = {}

    def fold(node: Node, inputs: tuple[Value, ...]) -> list[Value] | None:
        if node not in constant or not all(value in known for value in node.inputs):
            return None
        try:
            results = compute(node, [known[value] for value in node.inputs])
        except MXNetError:
            return None  # it fails when it runs, at its own line
        known.update(zip(node.outputs, results, strict=True))
        return [_constant(node, values) for values in results] if node.inputs else None

    return graph.rewritten(fold)


def _is_foldable(node: Node) -> bool:
    op = node.operator
    if op.is_seeded() or op.runs_python or op.mutated_inputs() or op.has_sizes:
        return False
    if Size in map(type, (*op.scalars, *(spec.size for spec in node.specs))):
        return False
    return all(spec.size <= _LARGEST for spec in node.specs)


def _constant(node: Node, values: np.ndarray) -> Value:
    op = make("_constant", content=values.tobytes(), shape=values.shape, dtype=values.dtype)
    spec = Spec(values.shape, values.dtype)
    return Value(node.derive(op=op, inputs=(), specs=(spec,)))
