"""The gradient of one operator: by its own rule, or else through its definition."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

from ..ir.graph import Graph, Node, Value
from ..ir.op import Op
from ..ir.promotion import promotion_for
from .definition import definition_of
from .terms import Builder, Term

Step = TypeVar("Step")
Key = TypeVar("Key")
Total = TypeVar("Total")
Shares = list[Term | None]


def walk_backward(
    steps: Sequence[Step], outputs_of: Callable[[Step], Iterable[Key]], totals: dict[Key, Total]
) -> Iterator[tuple[Step, list[Total | None]]]:
    """Visit `steps` last to first, each with the gradients of its outputs.

    The caller adds each step's shares to `totals`, so a gradient is complete when its step comes
    up. Steps that no gradient reaches are passed over.
    """
    for step in reversed(steps):
        heads, waiting = [], len(totals)
        for key in outputs_of(step):
            heads.append(totals.pop(key, None))
        if len(totals) < waiting:
            yield step, heads


def depending_on(graph: Graph, variables: Iterable[Node]) -> set[Node]:
    """`variables`, and the nodes that they lead to."""
    active = set(variables)
    for node in graph.nodes:
        for maker, _ in node.inputs:
            if maker in active:
                active.add(node)
                break
    return active


def shares_of(
    F: Builder,
    op: Op,
    heads: Sequence[Term | None],
    inputs: Sequence[Term],
    outputs: Sequence[Term],
    wanted: Sequence[bool],
) -> Shares:
    """A gradient or None for each input, given the same for each output.

    Raises NotImplementedError if there is neither a rule nor a definition to go by.
    """
    has_rule = op.grad is not None and not any(heads[op.visible_outputs() :])
    if has_rule and (shares := _by_rule(F, op, heads, inputs, outputs, wanted)) is not None:
        return shares
    if op.define is None:
        raise NotImplementedError(op.name)
    return pullback(F, op, heads, inputs, wanted, outputs)


def _by_rule(
    F: Builder,
    op: Op,
    heads: Sequence[Term | None],
    inputs: Sequence[Term],
    outputs: Sequence[Term],
    wanted: Sequence[bool],
) -> Shares | None:
    assert op.grad is not None
    visible = outputs[: op.visible_outputs()]
    g = [head or F.full(output.spec, 0) for head, output in zip(heads, visible, strict=False)]
    operands, promotion = inputs, promotion_for(op, [term.dtype for term in inputs])
    if promotion is not None and outputs[0].dtype.kind == "f":
        typed = op.typed_inputs()
        operands = [x.astype(promotion.work) if i in typed else x for i, x in enumerate(inputs)]
        g, outputs = ([term.astype(promotion.work) for term in terms] for terms in (g, outputs))
    outer, (F.outputs, F.wanted) = (F.outputs, F.wanted), (outputs, wanted)
    found = op.grad(F, g[0] if len(g) == 1 else g, *operands)
    F.outputs, F.wanted = outer
    if found is NotImplemented:
        return None
    found = found if isinstance(found, list | tuple) else [found]
    shares: Shares = [None] * len(inputs)  # a rule may leave out those at the end that get nothing
    for index, (x, share) in enumerate(zip(inputs, found, strict=False)):
        if share is not None and wanted[index]:
            shares[index] = share = share.astype(x.dtype)
            assert share.shape == x.shape, f"{op.name}: gradient {index} is off"
    return shares


def pullback(
    F: Builder,
    op: Op,
    heads: Sequence[Term | None],
    inputs: Sequence[Term],
    wanted: Sequence[bool],
    outputs: Sequence[Term | None] = (),
) -> Shares:
    """The gradients of the definition of `op`. What they need besides `outputs` is computed again.

    This is also the definition of a fast gradient, and so gives its second derivative.
    """
    specs = [y.spec for y in outputs if y] if all(outputs) else ()
    graph = definition_of(op, [x.spec for x in inputs], specs)
    given = zip(graph.outputs, outputs, strict=False)
    known = {value: y for value, y in given if y and not value.node.is_variable}
    terms = F.inline(graph, inputs, op.scalars, known)
    active = depending_on(graph, (n for n, flag in zip(graph.inputs, wanted, strict=True) if flag))
    totals: dict[Value, Term] = {}

    def add(values: Sequence[Value], shares: Sequence[Term | None]) -> None:
        for value, share in zip(values, shares, strict=False):
            if share is not None and value.node in active:
                totals[value] = F._accumulate(totals[value], share) if value in totals else share

    add(graph.outputs, heads)
    for node, own in walk_backward(graph.nodes, lambda node: node.outputs, totals):
        reads, writes = ([terms[v] for v in values] for values in (node.inputs, node.outputs))
        flags = [value.node in active for value in node.inputs]
        add(
            node.inputs,
            shares_of(F, node.operator.given_scalars(op.scalars), own, reads, writes, flags),
        )
    return [totals.get(Value(node)) for node in graph.inputs]
