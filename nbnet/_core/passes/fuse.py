"""Fusion: neighbouring pointwise operators become one formula, and so one pass over memory."""

from collections.abc import Callable, Sequence

from ..ir.graph import Graph, Node, Value
from ..ir.op import Op, make
from ..ir.spec import Spec
from ..primitives.plumbing import Accumulate, Broadcast, Copy
from ..primitives.pointwise import Pointwise
from ..primitives.scalar.formula import Expr, Formula, Trace, trace_body

# Whether the backend has a fast kernel for a formula on arrays of a spec.
Capability = Callable[[Formula, Spec], bool]

_MOST_NODES = 24  # longer formulas compile slowly, and run out of registers
_SUM, _SAME = trace_body(lambda a, b: a + b, 2), trace_body(lambda x: x, 1)


def fuse(graph: Graph, supports: Capability) -> Graph:
    """`graph` with one `_formula` node for each group."""
    graph = _without_copies(graph)
    groups = {group[-1]: group for group in _groups(graph, supports) if len(group) > 1}
    if not groups:
        return graph
    members = {node for group in groups.values() for node in group}
    readers, outputs = graph.consumers(), set(graph.outputs)
    new: dict[Value, Value] = {}
    for node in graph.nodes:
        if node in groups:
            inside = set(groups[node])
            olds = [
                value
                for value in map(Value, groups[node])
                if value in outputs or not inside.issuperset(readers[value])
            ]
            op, inputs = _joined(groups[node], olds)
            replaces = tuple(old for each in groups[node] for old in each.replaces or (each,))
            specs = tuple(value.spec for value in olds)
            changes = {"op": op, "replaces": replaces, "shares": {}, "specs": specs}
        elif node not in members:
            olds, inputs, changes = node.outputs, node.inputs, {}
        else:
            continue
        made = node.derive(inputs=tuple(map(new.get, inputs, inputs)), **changes)
        new.update(zip(olds, made.outputs, strict=True))
    return Graph((new.get(value, value) for value in graph.outputs), graph.inputs)


def _without_copies(graph: Graph) -> Graph:
    """The memory plan makes whatever copies are needed, and here they would only be in the way."""
    if not any(isinstance(node.op, Copy) for node in graph.nodes):
        return graph
    mutated = graph.mutated()

    def skip(node: Node, inputs: tuple[Value, ...]) -> Sequence[Value] | None:
        is_idle = isinstance(node.op, Copy) and mutated.isdisjoint((*node.inputs, Value(node)))
        return inputs if is_idle else None

    return graph.rewritten(skip)


def _formula_of(op: Op) -> Formula | None:
    if isinstance(op, Pointwise):
        return op.formula if len(op.formula.results) == 1 else None
    return _SUM if isinstance(op, Accumulate) else _SAME if isinstance(op, Broadcast) else None


def _groups(graph: Graph, supports: Capability) -> list[list[Node]]:
    """Connected nodes with one output shape. A group will run where its last node stood.

    So it stays open to new members only until something else reads from it, or changes an input.
    """
    closed: list[list[Node]] = []
    open_group: dict[Node, list[Node]] = {}

    def close(node: Node) -> None:
        if (group := open_group.get(node)) is not None:
            closed.append(group)
            for member in group:
                del open_group[member]

    for node in graph.nodes:
        if (formula := _formula_of(node.operator)) is None and not open_group:
            continue
        spec = node.specs[0]
        fits = formula is not None and supports(formula, spec)
        fits = fits and all(value.spec.dtype == spec.dtype for value in node.inputs)
        if isinstance(node.op, Accumulate):  # otherwise the share's maker can add, for less
            fits = fits and node.inputs[1].node in open_group
        group = [node]
        for value in node.inputs:
            if (earlier := open_group.get(value.node)) is None:
                continue
            if fits and value.spec == spec and len(group) + len(earlier) <= _MOST_NODES:
                for member in earlier:
                    del open_group[member]
                group += earlier
            else:
                close(value.node)
        changed = {node.inputs[index] for index in node.operator.mutated_inputs()}
        for reader in list(open_group) if changed else ():
            if not changed.isdisjoint(reader.inputs):
                close(reader)
        if fits:
            group.sort(key=lambda member: member.serial)
            open_group.update(dict.fromkeys(group, group))
    while open_group:
        close(next(iter(open_group)))
    return closed


def _joined(group: Sequence[Node], results: Sequence[Value]) -> tuple[Op, tuple[Value, ...]]:
    """One operator that computes `results`, and the values from outside that it takes."""
    trace, scalars = Trace(), list[float]()
    inputs: list[Value] = []
    traced: dict[Value, Expr] = {}
    for node in group:
        for value in node.inputs:
            if value not in traced:
                traced[value] = trace.step("input", len(inputs))
                inputs.append(value)
        formula, own = _formula_of(node.operator), node.operator.scalars
        assert formula is not None
        leaves = [trace.step("scalar", len(scalars) + i) for i in range(len(own))]
        scalars += own
        steps = formula.replay(trace, [traced[value] for value in node.inputs], leaves)
        traced[Value(node)] = steps[formula.results[0]]
    formula = trace.finish([traced[value] for value in results])
    op = make("_formula", expression=formula, num_args=len(inputs))
    return op.with_scalars(scalars), tuple(inputs)
