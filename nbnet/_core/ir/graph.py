"""Nodes, the values that they produce, and graphs of them."""

import dataclasses
import itertools
import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

from .op import Op
from .site import NOWHERE, Label, Site
from .spec import PartialSpec, Spec

# Numbers nodes and calls in the order in which they were made.
next_serial = itertools.count(1).__next__
_new = tuple.__new__  # a named tuple's own constructor is Python, and takes twice as long


class Value(NamedTuple):
    """One output of a node."""

    node: "Node"
    output: int = 0

    @property
    def spec(self) -> Spec:
        """Only in a graph that has been `typed`."""
        return self.node.specs[self.output]


@dataclass(eq=False, slots=True, repr=False)
class Node:
    """An operator applied to values, or a variable if `op` is None."""

    op: Op | None
    name: str
    inputs: tuple[Value, ...] = ()
    site: Site = NOWHERE
    annotations: dict[str, str] = field(default_factory=dict)  # `__lr_mult__` and the like

    declared: PartialSpec = PartialSpec()  # of a variable
    label: Label | None = None  # of a variable
    specs: tuple[Spec, ...] = ()  # of its outputs. Users' own nodes serve any shapes, and have none

    replaces: tuple["Node", ...] = ()  # the user's nodes that passes turned into this one
    region: str | None = None  # the subgraph that it was inlined from
    forward: "Node | None" = None  # the node whose gradient this helps to compute
    shares: dict[int, int] = field(default_factory=dict)  # output -> input of `forward`
    recomputes: "Node | None" = None  # the forward node that this repeats under mirroring

    serial: int = field(default_factory=next_serial, init=False)

    @property
    def is_variable(self) -> bool:
        return self.op is None

    @property
    def operator(self) -> Op:
        """`op`, for a node that is known not to be a variable."""
        assert self.op is not None
        return self.op

    @property
    def op_name(self) -> str:
        return self.op.name if self.op else "null"

    @property
    def outputs(self) -> list[Value]:
        count = len(self.specs) or (len(self.op.output_names()) if self.op else 1)
        if count == 1:
            return [_new(Value, (self, 0))]
        return [_new(Value, (self, index)) for index in range(count)]

    @property
    def input_specs(self) -> tuple[Spec, ...]:
        return tuple([node.specs[output] for node, output in self.inputs])

    def copy(self, **changes: Any) -> "Node":
        node = Node(*_fields_of(self))
        for name, value in changes.items():
            setattr(node, name, value)
        return node

    def derive(self, **changes: Any) -> "Node":
        """A changed copy that remembers what it replaces."""
        node = Node(*_fields_of(self))
        node.replaces = self.replaces or (self,)
        for name, value in changes.items():
            setattr(node, name, value)
        return node

    def __repr__(self) -> str:
        return f"<Node {self.name}: {self.op or 'variable'}>"


_fields_of = operator.attrgetter(*(each.name for each in dataclasses.fields(Node) if each.init))
_node_of = operator.itemgetter(0)


def stand_in(value: Value, op: Op | None, *inputs: Value, spec: Spec | None = None) -> Value:
    """A new value that means the same to the user as `value`."""
    shares = {0: value.node.shares[value.output]} if value.output in value.node.shares else {}
    return Value(
        value.node.derive(op=op, inputs=inputs, shares=shares, specs=(spec or value.spec,))
    )


T = TypeVar("T")


def postorder(roots: Iterable[T], parents: Callable[[T], Iterable[T]]) -> list[T]:
    """Everything that `roots` depend on, parents first and left to right, without recursion."""
    order: list[T] = []
    seen: set[T] = set()
    stack: list[tuple[Any, Any]] = [(None, iter(roots))]
    while stack:
        item, rest = stack[-1]
        for parent in rest:
            if parent not in seen:
                seen.add(parent)
                stack.append((parent, iter(parents(parent))))
                break
        else:
            stack.pop()
            order.append(item)
    return order[:-1]


def ancestors(outputs: Iterable[Value]) -> list[Node]:
    """The nodes behind `outputs`, in the order in which MXNet lists and saves them."""
    return postorder(map(_node_of, outputs), lambda node: map(_node_of, node.inputs))


def _reachable(outputs: Iterable[Value]) -> list[Node]:
    """As `ancestors`, in no order and much quicker."""
    found = list(seen := {value.node for value in outputs})
    for node in found:  # which grows meanwhile
        for parent, _ in node.inputs:
            if parent not in seen:
                seen.add(parent)
                found.append(parent)
    return found


Rewrite = Callable[[Node, tuple[Value, ...]], Sequence[Value] | None]


class Graph:
    """Outputs as a function of variables.

    `nodes` holds the operators in the order in which they were made, which is the order in which
    they run. `inputs` defaults to the variables that the outputs depend on.
    """

    def __init__(self, outputs: Iterable[Value], inputs: Iterable[Node] | None = None) -> None:
        self.outputs = tuple(outputs)
        found = ancestors(self.outputs) if inputs is None else _reachable(self.outputs)
        self.inputs = tuple((n for n in found if n.op is None) if inputs is None else inputs)
        self.nodes = sorted([n for n in found if n.op], key=operator.attrgetter("serial"))

    def states(self) -> set[Node]:
        """The variables that some operator keeps as an auxiliary state."""
        fed = (n.inputs[i].node for n in self.nodes for i in n.operator.state_inputs())
        return {node for node in fed if node.is_variable}

    def consumers(self) -> dict[Value, list[Node]]:
        """For each value that is read, its readers in order, once for each time they read it."""
        readers: dict[Value, list[Node]] = {}
        for node in self.nodes:
            for value in node.inputs:
                readers.setdefault(value, []).append(node)
        return readers

    def mutated(self) -> set[Value]:
        return {node.inputs[i] for node in self.nodes for i in node.operator.mutated_inputs()}

    def copy_nodes(
        self, arguments: Mapping[Node, Value], rewrite: Rewrite | None = None
    ) -> dict[Value, Value]:
        """Make every node afresh, in order, and return the new value for each old one.

        `arguments` replaces variables. `rewrite(node, new_inputs)` gives the node's new outputs,
        or None for a plain copy.
        """
        new = {Value(node): value for node, value in arguments.items()}
        for node in self.nodes:
            inputs = tuple(map(new.get, node.inputs, node.inputs))
            outputs = rewrite(node, inputs) if rewrite else None
            if outputs is None:
                outputs = node.derive(inputs=inputs).outputs
            new.update(zip(node.outputs, outputs))  # noqa: B905 (hidden outputs may differ)
        return new

    def applied(
        self, arguments: Mapping[Node, Value], rewrite: Rewrite | None = None
    ) -> list[Value]:
        """The outputs of a copy in which `arguments` stand for the variables."""
        new = self.copy_nodes(arguments, rewrite)
        return [new.get(value, value) for value in self.outputs]

    def rewritten(self, rewrite: Rewrite) -> "Graph":
        """A copy with the same variables, changed node by node as in `copy_nodes`."""
        return Graph(self.applied({}, rewrite), self.inputs)


def masks_in(graph: Graph) -> set[Value]:
    """The values whose 0s and 1s came of a comparison, and so stand for false and true."""
    masks: set[Value] = set()
    for node in graph.nodes:
        if node.operator.gives_mask([value in masks for value in node.inputs]):
            masks.add(Value(node))
    return masks
