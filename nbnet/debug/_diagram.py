"""The graph as the debugger draws it: operators and variables, joined by the values they pass."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from .._core import NOWHERE, Label, PartialSpec, Scope, Site
from .._core.graphs import Graph, Node, Value
from .._core.operators import Op
from ._captions import fused_nodes, fused_operators, is_conversion

_PARAMETER_INPUTS = ("weight", "bias", "gamma", "beta", "parameters")


@dataclass(eq=False, repr=False)
class Port:
    """One value of the graph: a variable, or an output of an operator."""

    vertex: "Vertex"
    output: str
    spec: PartialSpec

    @property
    def name(self) -> str:
        vertex = self.vertex
        return vertex.title if vertex.role else f"{vertex.title} {self.output}"


@dataclass(eq=False, repr=False)
class Vertex:
    """An operator, or a variable if it has a `role`."""

    name: str
    op: Op | None = None  # None also for several operators that ran as one
    site: Site = NOWHERE
    role: str | None = None  # "input", "parameter" or "state"
    label: Label | None = None
    held_as: tuple[str, str] | None = None  # the name of a parameter's model, and its path there
    root: str = ""  # what the user calls the outermost block around it
    region: str | None = None
    recomputed: bool = False
    fused: Sequence[str] = ()  # the short names of the operators that it joins
    parts: Sequence[Node] = ()  # the user's operators, if it is several
    converts: bool = False  # the layout pass added it
    marks: Sequence[str] = ()
    is_changed: bool = False  # by the pass that the picture shows
    inputs: list[tuple[str, Port]] = field(default_factory=list)
    outputs: list[Port] = field(default_factory=list)

    # Set by `outline`, which sees the whole graph.
    title: str = ""  # such as `block2.conv1`
    caption: str = ""  # such as `conv1`, for inside the frame of its block
    is_chip: bool = False  # a variable drawn beside its operators, not in a row of its own

    def add_output(self, name: str, spec: PartialSpec) -> Port:
        self.outputs.append(Port(self, name, spec))
        return self.outputs[-1]


class Diagram:
    """Vertices in program order. A variable comes just before the first operator to read it."""

    def __init__(self, previous: "Diagram | None" = None) -> None:
        self.vertices: list[Vertex] = []
        self._root_names: dict[object, str] = previous._root_names if previous else {}

    def add_variable(
        self, name: str, spec: PartialSpec, label: Label | None, reader: Op | None, index: int
    ) -> Port:
        """A variable that is first met as input `index` of `reader`."""
        role = "input"
        if reader is not None and index in reader.state_inputs():
            role = "state"
        elif label is not None:
            role = label.role if label.role in ("parameter", "state") else role
        elif reader is not None and reader.input_names()[index] in _PARAMETER_INPUTS:
            role = "parameter"
        vertex = Vertex(name, role=role, label=label, title=name)
        self.vertices.append(vertex)
        return vertex.add_output("", spec)

    def add_operator(
        self, name: str, op: Op | None, site: Site, inputs: Sequence[tuple[str, Port]]
    ) -> Vertex:
        vertex = Vertex(name, op, site, inputs=list(inputs), title=name)
        if site.scope is not None:
            vertex.root = self.root_name(site.scope.chain[0])
        self.vertices.append(vertex)
        return vertex

    def name_root(self, block: object, name: str) -> None:
        self._root_names[id(block)] = name

    def root_name(self, root: Scope) -> str:
        owner = root.owner()
        key = root.key if owner is None else id(owner)
        if key not in self._root_names:  # found on the call stack, so it cannot wait
            self._root_names[key] = root.expression()
        return self._root_names[key]

    def add_graph(self, graph: Graph, specs: Mapping[Value, PartialSpec]) -> dict[Value, Port]:
        """Add every node of `graph`, and return the port of each value."""
        ports: dict[Value, Port] = {}

        def port_of(value: Value, reader: Op | None, index: int) -> Port:
            if value not in ports:
                node = value.node
                name = node.name or (reader.input_names()[index] if reader else "input")
                spec = specs.get(value, node.declared)
                ports[value] = self.add_variable(name, spec, node.label, reader, index)
                # Gluon exports each parameter with this, whatever reads it.
                if "__lr_mult__" in node.annotations and ports[value].vertex.role == "input":
                    ports[value].vertex.role = "parameter"
            return ports[value]

        for node in graph.nodes:
            op = node.operator
            inputs = [port_of(value, op, index) for index, value in enumerate(node.inputs)]
            vertex = self._add_node(node, list(zip(op.input_names(), inputs, strict=True)))
            for value, name in zip(node.outputs, op.output_names(), strict=True):
                ports[value] = vertex.add_output(name, specs.get(value, PartialSpec()))
        for value in graph.outputs:
            port_of(value, None, 0)
        return ports

    def _add_node(self, node: Node, inputs: Sequence[tuple[str, Port]]) -> Vertex:
        vertex = self.add_operator(node.name, node.op, node.site, inputs)
        vertex.region, vertex.fused = node.region, fused_operators(node)
        vertex.parts, vertex.converts = fused_nodes(node), is_conversion(node)
        return vertex
