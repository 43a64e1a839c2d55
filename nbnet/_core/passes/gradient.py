"""The gradient pass: from a forward graph to the graph of its backward pass."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from ..ir.errors import AutogradError
from ..ir.graph import Graph, Node, Value, stand_in
from ..ir.infer import infer_outputs
from ..ir.op import make, no_gradient
from ..ir.spec import Spec
from ..primitives.terms import Builder, Term

Step = TypeVar("Step")
Key = TypeVar("Key")
Total = TypeVar("Total")


def walk_backward(
    steps: Sequence[Step], outputs_of: Callable[[Step], Iterable[Key]], totals: dict[Key, Total]
) -> Iterator[tuple[Step, list[Total | None]]]:
    """Visit `steps` last to first, each with the gradients of its outputs.

    The caller adds each step's shares to `totals`, so a gradient is complete when its step comes
    up. Steps that no gradient reaches are passed over. Both graphs and the tape go through here.
    """
    for step in reversed(steps):
        heads, waiting = [], len(totals)
        for key in outputs_of(step):
            heads.append(totals.pop(key, None))
        if len(totals) < waiting:
            yield step, heads


@dataclass
class Backward:
    """A backward pass. Its graph takes the head gradients and then the saved values."""

    graph: Graph  # one output for each of `reached`
    specs: dict[Value, Spec]
    saved: list[Value]  # values of the forward graph
    reached: list[Node]  # the forward variables that get a gradient
    active: set[Node]  # the forward nodes that depend on a wanted variable

    def merged(self, owners: Sequence[int | None]) -> "Backward":
        """With each output added to the earlier one that `owners` names, or dropped for None."""
        specs, totals = dict(self.specs), dict[int, Value]()
        for value, owner in zip(self.graph.outputs, owners, strict=True):
            if owner is not None and owner in totals:
                totals[owner] = stand_in(value, make("_accumulate"), totals[owner], value)
                specs[totals[owner]] = specs[value]
            elif owner is not None:
                totals[owner] = value
        return replace(self, graph=Graph(totals.values(), self.graph.inputs), specs=specs)


def differentiate(
    graph: Graph, specs: Mapping[Value, Spec], heads: Sequence[Value], wanted: Sequence[Node]
) -> Backward:
    """The gradients of the variables `wanted`, given one for each of the values `heads`."""
    return _Differentiation(graph, specs, wanted).run(heads)


class _Differentiation:
    def __init__(self, graph: Graph, specs: Mapping[Value, Spec], wanted: Sequence[Node]) -> None:
        self.graph, self.forward_specs, self.wanted = graph, specs, wanted
        self.specs: dict[Value, Spec] = {}
        self.stand_ins: dict[Value, Node] = {}  # the variable for each forward value
        self.totals: dict[Value, Value] = {}
        self.active = set(wanted)  # the nodes that depend on something wanted
        for node in graph.nodes:
            if any(value.node in self.active for value in node.inputs):
                self.active.add(node)

    def run(self, heads: Sequence[Value]) -> Backward:
        variables = [self._variable(f"{head.node.name}_grad", head) for head in heads]
        for head, variable in zip(heads, variables, strict=True):
            F = self._builder(head.node)
            self._add_share(F, head, F.term(Value(variable)))
        steps = [node for node in self.graph.nodes if node in self.active]
        for node, totals in walk_backward(steps, lambda node: node.outputs, self.totals):
            self._apply_rule(node, totals)
        reached = [node for node in self.wanted if Value(node) in self.totals]
        outputs = [self.totals[Value(node)] for node in reached]
        read = set(Graph(outputs).inputs)
        saved = {value: node for value, node in self.stand_ins.items() if node in read}
        graph = Graph(outputs, [*variables, *saved.values()])
        return Backward(graph, self.specs, list(saved), reached, self.active)

    def _apply_rule(self, node: Node, totals: Sequence[Value | None]) -> None:
        op, F = node.operator, self._builder(node)
        visible = op.visible_outputs()
        if op.grad is None or any(totals[visible:]):
            raise _no_gradient(node)
        F.outputs = [self._forward_term(F, value) for value in node.outputs]
        F.wanted = [value.node in self.active for value in node.inputs]
        g = [
            F.full(output.spec, 0) if total is None else F.term(total)
            for output, total in zip(F.outputs[:visible], totals, strict=False)
        ]
        inputs = [self._forward_term(F, value) for value in node.inputs]
        has_integers = any(inputs[i].dtype.kind != "f" for i in op.typed_inputs())
        if op.promotion and has_integers and F.output.dtype.kind == "f":
            work = op.promotion([inputs[i].dtype for i in op.typed_inputs()]).work
            for index in op.typed_inputs():
                inputs[index] = inputs[index].astype(work)
            g, F.outputs = ([term.astype(work) for term in terms] for terms in (g, F.outputs))
        try:
            shares = op.grad(F, g[0] if visible == 1 else g, *inputs)
        except NotImplementedError as error:
            raise _no_gradient(node) from error
        shares = shares if isinstance(shares, list | tuple) else [shares]
        # A rule may leave out the inputs at the end that get nothing.
        for index, (value, share) in enumerate(zip(node.inputs, shares, strict=False)):
            if share is not None and value.node in self.active:
                if has_integers:
                    share = share.astype(self.forward_specs[value].dtype)
                assert share.spec == self.forward_specs[value], f"{op}: gradient {index} is off"
                self._add_share(F, value, self._own(F, node, share), index)

    def _own(self, F: Builder, node: Node, share: Term) -> Term:
        """`share` as a value made by this node's rule, and given to no other input."""
        maker, output = share.value
        return F._copy(share) if maker.forward is not node or output in maker.shares else share

    def _add_share(self, F: Builder, value: Value, share: Term, index: int | None = None) -> None:
        terms = [share]
        if value in self.totals:
            terms.append(F._accumulate(F.term(self.totals[value]), share))
        if index is not None:
            for term in terms:
                term.value.node.shares[term.value.output] = index
        self.totals[value] = terms[-1].value

    def _builder(self, node: Node) -> Builder:
        return Builder(node, infer_outputs, self.specs)

    def _forward_term(self, F: Builder, value: Value) -> Term:
        shape = self.forward_specs[value].shape
        # Saving what a view was taken from spares a copy.
        while (op := value.node.op) and op.is_view() and type(op).grad is not no_gradient:
            value = value.node.inputs[0]
        if value not in self.stand_ins:
            self.stand_ins[value] = self._variable(value.node.name, value)
        return F.term(Value(self.stand_ins[value])).reshape(shape)

    def _variable(self, name: str, like: Value) -> Node:
        variable = Node(None, name)
        self.specs[Value(variable)] = self.forward_specs[like]
        return variable


def _no_gradient(node: Node) -> AutogradError:
    # With a rule of its own, the node was reached through a hidden output that backward saved.
    if node.forward is not None or node.operator.grad is not None:
        return AutogradError(f"{(node.forward or node).op_name} has no second derivative.")
    return AutogradError(
        f"{node.op_name} has no gradient, yet one is needed through it. "
        "Put stop_gradient on its inputs, or call it outside autograd.record()."
    )
