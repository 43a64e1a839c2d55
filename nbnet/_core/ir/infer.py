"""Shape and type inference: every node's equations, solved to a fixed point in both directions."""

import contextlib
from collections.abc import Callable, Mapping, Sequence

from .cache import BoundedCache
from .dim import Dim, Origin, Undecided
from .dtype import FLOAT32, DType, as_dtype
from .equations import ConflictFound, Equations, Unknowns
from .errors import ArgumentError, DTypeError, MXNetError, ShapeError
from .graph import Graph, Node, Value
from .op import Op
from .spec import PartialSpec, Spec, format_shape
from .wording import in_users_terms

Given = Mapping[Node, PartialSpec | Spec]

_outputs: BoundedCache[tuple, tuple[Spec, ...]] = BoundedCache(4096)


def infer(
    graph: Graph, given: Given, default_type: DType | None = None
) -> dict[Value, PartialSpec]:
    """All that follows from `given` and from what the variables declare.

    Variables whose type stays open get `default_type`. A conflict raises ShapeError or DTypeError.
    """
    solver = _Solver(graph, {node: _start(node, given.get(node)) for node in graph.inputs})
    try:
        solver.run()
        if default_type is not None:
            solver.settle_types(default_type)
    except ConflictFound as found:
        conflict = found.conflict
        conflict.graph, conflict.specs = graph, solver.specs()
        conflict.given = {node: PartialSpec(*spec) for node, spec in given.items()}
        kind = ShapeError if conflict.kind == "shape" else DTypeError
        told = in_users_terms(conflict)
        raise kind(told.describe(), conflict) from None
    return solver.specs()


def infer_sizes(
    graph: Graph, given: Given, ranks: Mapping[Value, int] | None = None
) -> dict[Value, Unknowns]:
    """As `infer`, but with the Dims themselves, which tell which unknown sizes are equal.

    `ranks` holds numbers of axes that are known already.
    """
    infer(graph, given, FLOAT32)  # for its errors
    solver = _Solver(graph, {node: _start(node, given.get(node)) for node in graph.inputs})
    for value, rank in (ranks or {}).items():
        if solver.known[value].dims is None:
            solver.known[value].dims = tuple(Dim() for _ in range(rank))
    solver.run()
    solver.settle_types(FLOAT32)
    return solver.known


def infer_fully(graph: Graph, given: Given) -> dict[Value, Spec]:
    """As `infer`, but everything has to come out known."""
    partial = infer(graph, given, FLOAT32)
    specs = {value: spec.complete() for value, spec in partial.items()}
    if any(spec is None for spec in specs.values()):
        raise MXNetError(describe_unknown(graph, partial))
    return specs  # type: ignore[return-value]


def describe_unknown(graph: Graph, specs: Mapping[Value, PartialSpec]) -> str:
    """Say which shapes are missing, the variables' first since those are the user's to give."""
    unknown = [node for node in graph.inputs if not specs[Value(node)].shape_known]
    if not unknown:
        node = next(n for n in graph.nodes if not all(specs[v].complete() for v in n.outputs))
        return f"The output of {node.name} ({node.op_name}) cannot be inferred from its inputs."
    listed = [f"`{n.name}` {format_shape(specs[Value(n)].shape)}" for n in unknown[:8]]
    notes, missing = "", {Value(node) for node in unknown}
    for node in graph.nodes:
        roles = zip(node.operator.input_names(), node.inputs, strict=True)
        if names := [name for name, value in roles if value in missing]:
            notes = notes or node.operator.explain_missing(names)
    more = f" and {len(unknown) - 8} more" if len(unknown) > 8 else ""
    return (
        f"Not enough is known to infer every shape: give a shape for `{unknown[0].name}`. "
        f"Still unknown: {', '.join(listed)}{more}.{notes}"
    )


def graph_of_call(op: Op, inputs: Sequence[Spec], outputs: Sequence[Spec]) -> Graph:
    """As `single_node_graph`, typed."""
    variables = [Node(None, "", specs=(spec,)) for spec in inputs]
    node = Node(op, op.name, tuple(map(Value, variables)), specs=tuple(outputs))
    return Graph(node.outputs, variables)


def single_node_graph(op: Op, arity: int) -> Graph:
    """The graph of one call of `op` on nameless variables, hidden outputs included."""
    check_arity(op, arity)
    variables = [Node(None, "") for _ in range(arity)]
    return Graph(Node(op, op.name, tuple(map(Value, variables))).outputs, variables)


def infer_outputs(op: Op, inputs: Sequence[Spec]) -> tuple[Spec, ...]:
    """The output specs of one call."""
    key = (op.key, *inputs)
    if (known := _outputs.get(key)) is not None:
        return known
    graph = single_node_graph(op, len(inputs))
    specs = infer_fully(graph, dict(zip(graph.inputs, inputs, strict=True)))
    return _outputs.keep(key, tuple(specs[value] for value in graph.outputs))


def with_outputs(node: Node) -> list[Value]:
    """The outputs of a new node in a typed graph, which get their specs here."""
    node.specs = infer_outputs(node.operator, node.input_specs)
    return node.outputs


def typed(graph: Graph, inputs: Sequence[Spec], adapt: Callable[[Op], Op] = lambda op: op) -> Graph:
    """A copy in which every value has its spec, with `adapt(op)` for each operator."""
    variables = [n.derive(specs=(spec,)) for n, spec in zip(graph.inputs, inputs, strict=True)]
    nodes: list[Node] = []
    is_typed = True

    def copy(node: Node, inputs: tuple[Value, ...]) -> list[Value]:
        nonlocal is_typed
        nodes.append(new := node.derive(op=adapt(node.operator), inputs=inputs, specs=()))
        try:
            return with_outputs(new) if is_typed else new.outputs
        except MXNetError:
            is_typed = False  # the whole graph's equations explain that, or tell what one cannot
            return new.outputs

    arguments = dict(zip(graph.inputs, map(Value, variables), strict=True))
    new = Graph(graph.applied(arguments, copy), variables)
    if not is_typed:
        specs = infer_fully(new, dict(zip(variables, inputs, strict=True)))
        for node in nodes:
            node.specs = tuple(specs[value] for value in node.outputs)
    return new


def check_arity(op: Op, count: int) -> None:
    names = op.input_names()
    if count != len(names):
        takes = f"{len(names)} input{'s' * (len(names) != 1)} ({', '.join(names) or 'none'})"
        raise ArgumentError(f"{op.name} takes {takes} with these attributes, but got {count}.")


def _start(variable: Node, given: PartialSpec | Spec | None) -> Unknowns:
    shape, dtype = given or PartialSpec()
    shape = variable.declared.shape if shape is None else shape
    unknowns = Unknowns()
    if shape is not None:
        unknowns.dims = tuple(
            Dim() if size is None else Dim(size, Origin(variable, axis))
            for axis, size in enumerate(shape)
        )
    unknowns.dtype = variable.declared.dtype if dtype is None else as_dtype(dtype)
    unknowns.type_origin = variable
    return unknowns


class _Solver:
    def __init__(
        self, graph: Graph, inputs: Mapping[Node, Unknowns], outputs: Sequence[Unknowns] = ()
    ) -> None:
        self.graph = graph
        self.known = dict(zip(graph.outputs, outputs, strict=False))
        self.known.update({Value(node): unknowns for node, unknowns in inputs.items()})
        self.open: list[Equations] = []
        for node in graph.nodes:
            reads = [self.known[value] for value in node.inputs]
            writes = [self.known.setdefault(value, Unknowns()) for value in node.outputs]
            self.open.append(Equations(node, reads, writes, _solve_subgraph))

    def run(self) -> None:
        """Sweep forwards and backwards in turn, until a sweep learns nothing."""
        before, forwards = -1, True
        while self.open:
            closed = {s for s in (self.open if forwards else self.open[::-1]) if _apply_rules(s)}
            self.open = [s for s in self.open if s not in closed]
            if self.open and (now := sum(x.facts() for x in self.known.values())) > before:
                before, forwards = now, not forwards
            else:
                return

    def settle_types(self, default: DType) -> None:
        for node in self.graph.inputs:
            if self.known[Value(node)].dtype is None:
                self.known[Value(node)].dtype = default
        self.run()

    def specs(self) -> dict[Value, PartialSpec]:
        return {value: unknowns.spec() for value, unknowns in self.known.items()}


def _solve_subgraph(graph: Graph, inputs: Sequence[Unknowns], outputs: Sequence[Unknowns]) -> None:
    _Solver(graph, dict(zip(graph.inputs, inputs, strict=True)), outputs).run()


def _apply_rules(s: Equations) -> bool:
    """Run a node's rules once. True if they are through, with nothing left to learn or check."""
    op, through = s.node.operator, 0
    inputs_known = all(x.unknowns.spec().shape_known for x in s.inputs)
    with contextlib.suppress(Undecided):
        shapes = op.infer(s, *s.inputs)
        if shapes is not None:
            for out, shape in zip(s.outs, _as_list(shapes), strict=True):
                s.match(out, *shape)
        through += 1
    with contextlib.suppress(Undecided):
        op.infer_type(s, *s.inputs)
        through += 1
    complete = all(x.unknowns.spec().complete() for x in (*s.inputs, *s.outs))
    return through == 2 and inputs_known and complete


def _as_list(shapes: object) -> list:
    return shapes if isinstance(shapes, list) else [shapes]
