"""The gradient pass: from a forward graph to the graph of its backward pass."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from ..ir.errors import AutogradError
from ..ir.graph import Graph, Node, Value, stand_in
from ..ir.op import Op, make, no_gradient, underived
from ..primitives.chain_rule import depending_on, shares_of, walk_backward
from ..primitives.plumbing import Accumulate, Copy
from ..primitives.terms import Builder

_COPY, _ACCUMULATE = Copy.create({}), Accumulate.create({})


@dataclass(eq=False)
class Backward:
    """A backward pass. Its graph takes the head gradients and then the saved values."""

    graph: Graph  # one output for each of `reached`
    saved: list[Value]  # values of the forward graph
    reached: list[Node]  # the forward variables that get a gradient
    active: set[Node]  # the forward nodes that depend on a wanted variable

    def merged(self, owners: Sequence[int | None]) -> "Backward":
        """With each output added to the earlier one that `owners` names, or dropped for None."""
        if list(owners) == list(range(len(owners))):
            return self
        totals: dict[int, Value] = {}
        for value, owner in zip(self.graph.outputs, owners, strict=True):
            if owner is not None and owner in totals:
                totals[owner] = stand_in(value, _ACCUMULATE, totals[owner], value)
            elif owner is not None:
                totals[owner] = value
        return replace(self, graph=Graph(totals.values(), self.graph.inputs))


def differentiate(graph: Graph, heads: Sequence[Value], wanted: Sequence[Node]) -> Backward:
    """The gradients of the variables `wanted`, given one for each of the values `heads`."""
    return _Differentiation(graph, wanted).run(heads)


class _Rule:
    """The gradient of one node, as steps on numbered values. Layers repeat, and so share these.

    It is given the gradients of the outputs, then the inputs, then the outputs. Those that it
    `reads` are its first values, and each step adds its own.
    """

    def __init__(self, node: Node, present: Sequence[bool], wanted: Sequence[bool]) -> None:
        F, count = Builder(), len(present)
        specs = (*node.specs, *node.input_specs, *node.specs)
        terms = [F.term(Value(Node(None, "", specs=(spec,)))) for spec in specs]
        heads = [term if flag else None for term, flag in zip(terms, present, strict=False)]
        try:
            shares = shares_of(F, node.operator, heads, terms[count:-count], terms[-count:], wanted)
        except NotImplementedError as error:
            raise _no_gradient(node) from error
        found = {index: share.value for index, share in enumerate(shares) if share is not None}
        graph = Graph(found.values(), ())
        read = {*graph.outputs, *graph.consumers()}
        self.reads = [index for index, term in enumerate(terms) if term.value in read]
        values = [terms[i].value for i in self.reads] + [v for n in graph.nodes for v in n.outputs]
        number = {value: index for index, value in enumerate(values)}
        self.steps = [(n.op, [number[v] for v in n.inputs], n.specs) for n in graph.nodes]
        self.shares = [(index, number[value]) for index, value in found.items()]


class _Differentiation:
    def __init__(self, graph: Graph, wanted: Sequence[Node]) -> None:
        self.graph, self.wanted = graph, wanted
        self.stand_ins: dict[Value, Value] = {}  # the variable for each forward value
        self.totals: dict[Value, Value] = {}
        self.active = depending_on(graph, wanted)
        self.rules: dict[tuple, _Rule] = {}

    def run(self, heads: Sequence[Value]) -> Backward:
        variables = [Node(None, f"{head.node.name}_grad", specs=(head.spec,)) for head in heads]
        for head, variable in zip(heads, variables, strict=True):
            self._add_share(head.node, head, Value(variable))
        steps = [node for node in self.graph.nodes if node in self.active]
        for node, totals in walk_backward(steps, lambda node: node.outputs, self.totals):
            self._step(node, totals)
        reached = {n: total for n in self.wanted if (total := self.totals.get(Value(n)))}
        graph = Graph(reached.values(), ())
        read = {value for node in graph.nodes for value in node.inputs}
        saved = {value: own.node for value, own in self.stand_ins.items() if own in read}
        graph.inputs = (*variables, *saved.values())
        assert not any(node.operator.is_seeded() for node in graph.nodes), "save the seed"
        return Backward(graph, list(saved), list(reached), self.active)

    def _rule_for(self, node: Node, totals: Sequence[Value | None]) -> _Rule:
        op, present = node.operator, [total is not None for total in totals]
        wanted = [maker in self.active for maker, _ in node.inputs]
        # User code has a state for each node, and only `repr` tells 0.0 from -0.0.
        kind = op if op.runs_python else (op.key, op.is_pinned, op.scalars, repr(op.scalars))
        key = (kind, node.input_specs, node.specs, *present, *wanted)
        return self.rules.get(key) or self.rules.setdefault(key, _Rule(node, present, wanted))

    def _step(self, node: Node, totals: Sequence[Any]) -> None:
        rule, given = self._rule_for(node, totals), [*totals, *node.inputs, *node.outputs]
        values = [given[i] if i < len(totals) else self._saved(node, given[i]) for i in rule.reads]
        for op, inputs, specs in rule.steps:
            values += _node_for(node, op, tuple(map(values.__getitem__, inputs)), specs).outputs
        for index, number in rule.shares:
            self._add_share(node, node.inputs[index], _own(node, values[number]), index)

    def _add_share(self, node: Node, value: Value, share: Value, index: int | None = None) -> None:
        total = share
        if (before := self.totals.get(value)) is not None:
            total = Value(_node_for(node, _ACCUMULATE, (before, share), (share.spec,)))
        if index is not None:
            share.node.shares[share.output] = total.node.shares[total.output] = index
        self.totals[value] = total

    def _saved(self, node: Node, value: Value) -> Value:
        """A forward value, as the gradient of `node` reads it."""
        spec = value.spec
        # Saving what a view was taken from spares a copy.
        while (op := value.node.op) and op.is_view() and type(op).grad is not no_gradient:
            value = value.node.inputs[0]
        if (variable := self.stand_ins.get(value)) is None:
            variable = Value(Node(None, value.node.name, specs=(value.spec,)))
            self.stand_ins[value] = variable
        if variable.spec.shape == spec.shape:
            return variable
        return Value(_node_for(node, make("_reshape", shape=spec.shape), (variable,), (spec,)))


def _node_for(forward: Node, op: Op | None, inputs: tuple[Value, ...], specs: tuple) -> Node:
    node = Node(op, f"{forward.name}_backward", inputs, forward.site)
    node.specs, node.region, node.forward = specs, forward.region, forward
    return node


def _own(node: Node, share: Value) -> Value:
    """`share` as a value made by this node's rule, and given to no other input."""
    if share.node.forward is node and share.output not in share.node.shares:
        return share
    return Value(_node_for(node, _COPY, (share,), (share.spec,)))


def _no_gradient(node: Node) -> AutogradError:
    # With a rule of its own, the node was reached through a hidden output that backward saved.
    if node.forward is not None or type(node.operator).grad not in (None, underived):
        return AutogradError(f"{(node.forward or node).op_name} has no second derivative.")
    return AutogradError(
        f"{node.op_name} has no gradient, yet one is needed through it. "
        "Put stop_gradient on its inputs, or call it outside autograd.record()."
    )
