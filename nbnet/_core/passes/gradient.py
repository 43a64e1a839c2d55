"""The gradient pass: from a forward graph to the graph of its backward pass."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ..ir.errors import AutogradError
from ..ir.graph import Graph, Node, Value, stand_in
from ..ir.op import make, no_gradient, underived
from ..primitives.chain_rule import depending_on, shares_of, walk_backward
from ..primitives.terms import Builder, Term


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
                totals[owner] = stand_in(value, make("_accumulate"), totals[owner], value)
            elif owner is not None:
                totals[owner] = value
        return replace(self, graph=Graph(totals.values(), self.graph.inputs))


def differentiate(graph: Graph, heads: Sequence[Value], wanted: Sequence[Node]) -> Backward:
    """The gradients of the variables `wanted`, given one for each of the values `heads`."""
    return _Differentiation(graph, wanted).run(heads)


class _Differentiation:
    def __init__(self, graph: Graph, wanted: Sequence[Node]) -> None:
        self.graph, self.wanted = graph, wanted
        self.stand_ins: dict[Value, Node] = {}  # the variable for each forward value
        self.totals: dict[Value, Value] = {}
        self.active = depending_on(graph, wanted)

    def run(self, heads: Sequence[Value]) -> Backward:
        variables = [Node(None, f"{head.node.name}_grad", specs=(head.spec,)) for head in heads]
        for head, variable in zip(heads, variables, strict=True):
            F = _builder(head.node)
            self._add_share(F, head, F.term(Value(variable)))
        steps = [node for node in self.graph.nodes if node in self.active]
        for node, totals in walk_backward(steps, lambda node: node.outputs, self.totals):
            self._step(node, totals)
        reached = [node for node in self.wanted if Value(node) in self.totals]
        graph = Graph([self.totals[Value(node)] for node in reached], ())
        read = {value for node in graph.nodes for value in node.inputs}
        saved = {value: node for value, node in self.stand_ins.items() if Value(node) in read}
        graph.inputs = (*variables, *saved.values())
        assert not any(node.operator.is_seeded() for node in graph.nodes), "save the seed"
        return Backward(graph, list(saved), reached, self.active)

    def _step(self, node: Node, totals: Sequence[Value | None]) -> None:
        F = _builder(node)
        heads = [total and F.term(total) for total in totals]
        inputs = [self._forward_term(F, value) for value in node.inputs]
        outputs = [self._forward_term(F, value) for value in node.outputs]
        wanted = [value.node in self.active for value in node.inputs]
        try:
            shares = shares_of(F, node.operator, heads, inputs, outputs, wanted)
        except NotImplementedError as error:
            raise _no_gradient(node) from error
        for index, (value, share) in enumerate(zip(node.inputs, shares, strict=True)):
            if share is not None:
                self._add_share(F, value, _own(F, node, share), index)

    def _add_share(self, F: Builder, value: Value, share: Term, index: int | None = None) -> None:
        terms = [share]
        if value in self.totals:
            terms.append(F._accumulate(F.term(self.totals[value]), share))
        if index is not None:
            for term in terms:
                term.value.node.shares[term.value.output] = index
        self.totals[value] = terms[-1].value

    def _forward_term(self, F: Builder, value: Value) -> Term:
        shape = value.spec.shape
        # Saving what a view was taken from spares a copy.
        while (op := value.node.op) and op.is_view() and type(op).grad is not no_gradient:
            value = value.node.inputs[0]
        if value not in self.stand_ins:
            self.stand_ins[value] = Node(None, value.node.name, specs=(value.spec,))
        return F.term(Value(self.stand_ins[value])).reshape(shape)


def _builder(node: Node) -> Builder:
    name = f"{node.name}_backward"
    return Builder(Node(None, name, site=node.site, region=node.region, forward=node))


def _own(F: Builder, node: Node, share: Term) -> Term:
    """`share` as a value made by this node's rule, and given to no other input."""
    maker, output = share.value
    return F._copy(share) if maker.forward is not node or output in maker.shares else share


def _no_gradient(node: Node) -> AutogradError:
    # With a rule of its own, the node was reached through a hidden output that backward saved.
    if node.forward is not None or type(node.operator).grad not in (None, underived):
        return AutogradError(f"{(node.forward or node).op_name} has no second derivative.")
    return AutogradError(
        f"{node.op_name} has no gradient, yet one is needed through it. "
        "Put stop_gradient on its inputs, or call it outside autograd.record()."
    )
