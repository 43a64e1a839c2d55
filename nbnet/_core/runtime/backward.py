"""Walking the tape backwards, into attached gradients or into new arrays."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from operator import attrgetter
from typing import Any

from ..ir.errors import ArgumentError, AutogradError, DTypeError, ShapeError
from ..ir.graph import Graph, Node
from ..ir.infer import single_node_graph
from ..ir.op import Op, make
from ..ir.spec import Device, Req, Spec, format_shape
from ..primitives.chain_rule import walk_backward
from .array import Handle
from .dispatch import invoke
from .function import GraphFunction
from .journal import BackwardPass
from .plan import H
from .scopes import changed
from .sparse.gradients import Detour, dense_handle, involves_sparse
from .steps import node_by_node, site_of
from .sweep import Destinations, Sweep
from .tape import FREED, Entry, Leaf, live_links


def backward(
    heads: Sequence[Handle],
    head_grads: Sequence[Handle | None],
    retain_graph: bool,
    training: bool,
    destinations: Destinations | None = None,
) -> None:
    """Deliver the gradient of `heads` to each leaf's own array, or else only to `destinations`."""
    entries, leaves = reachable(heads, head_grads)
    detour, refreshed, fills_leaves = None, [], destinations is None
    if involves_sparse(heads, head_grads, leaves):
        heads = [dense_handle(head) for head in heads]
        head_grads = [given if given is None else dense_handle(given) for given in head_grads]
        detour = Detour(leaves, destinations)
        _check_used(destinations or {}, detour.owners)
        destinations = detour.destinations
    if destinations is None:
        destinations = {leaf: (leaf.grad._array, leaf.req) for leaf in leaves}
        refreshed = leaves
    else:
        _check_used(destinations, leaves)
        entries = _leading_to(destinations, entries)
    with changed(recording=False, training=training, phase="backward") as scopes:
        if (journal := scopes.journal) is not None:
            told = BackwardPass(
                heads, head_grads, destinations, entries, retain_graph, fills_leaves
            )
            journal.sweeping(told)
        sweep = Sweep(destinations, entries)
        for head, given in zip(heads, head_grads, strict=True):
            sweep.seed(head, given)
        sweep.walk(entries, retain_graph)
        sweep.finish()
        if journal is not None:
            journal.swept(told)
        if detour is not None:
            detour.finish()
        if heads[0]._array.spec.dtype.kind == "f":
            sweep.withhold_rounded()
    for leaf in refreshed:
        leaf.fresh = True


def _outputs_of(entry: Entry) -> Iterable[Any]:
    count = entry.derivative.outputs
    return ((entry, 0),) if count == 1 else zip(itertools.repeat(entry), range(count))


def recorded_gradients(
    heads: Sequence[H], head_grads: Sequence[H | None], leaves: Sequence[Leaf], kind: type[H]
) -> list[H]:
    """The gradients of `leaves`, computed on the tape so that they have gradients in turn."""
    entries, used = reachable(heads, head_grads)
    _check_used(dict.fromkeys(leaves), used)
    totals: dict[Any, H] = {}

    def add(link: Any, share: H) -> None:
        if link in totals:
            [share] = invoke(make("_accumulate"), [totals[link], share], kind)
        totals[link] = share

    def filled(like: Handle, value: int) -> H:
        (shape, dtype), device = like._array.spec, like._array.storage.device
        fill = make("_fill", shape=shape, dtype=dtype, value=value)
        return invoke(fill, [], kind, device=device)[0]

    with changed(recording=True):
        for head, given in zip(heads, head_grads, strict=True):
            add(live_links([head])[0], filled(head, 1) if given is None else given)
        steps = _leading_to(dict.fromkeys(leaves), entries)
        for entry, gradients in walk_backward(steps, _outputs_of, totals):
            assert entry.saved is not None
            derivative = entry.derivative
            for index, leaf in entry.taps:
                if (tapped := gradients[index]) is not None:
                    totals[leaf] = tapped
            route = derivative.step(tuple(each is not None for each in gradients))
            entry.check_usable(route.saved, route.reached)
            links = [*entry.inputs, *_outputs_of(entry)]
            inputs = [each for each in gradients if each is not None]
            inputs += [
                kind._wrap(entry.saved[i], links[derivative.sources[i]]) for i in route.saved
            ]
            shares = call_each(derivative.graph(route), inputs, kind, derivative.device)
            for index, share in zip(route.reached, shares, strict=True):
                add(entry.inputs[index], share)
        return [totals[leaf] if leaf in totals else filled(leaf.grad, 0) for leaf in leaves]


def call_each(graph: Graph, inputs: Sequence[Handle], kind: type[H], device: Device) -> list[H]:
    """Run `graph` as imperative calls, each with an entry of its own."""

    def call(node: Node, arguments: list[H]) -> Sequence[H]:
        op = node.operator
        callee: Op | GraphFunction = op
        if not read.isdisjoint(node.outputs[op.visible_outputs() :]):
            callee = GraphFunction(single_node_graph(op, len(arguments)))  # which hides no output
        return invoke(callee, arguments, kind, None, device, None, site_of(node))

    read = {*graph.consumers(), *graph.outputs}
    return node_by_node(invoke, graph, inputs, kind, call)


def leaves_behind(heads: Sequence[Handle]) -> list[Leaf]:
    """The arrays that want a gradient, of those that `heads` were computed from."""
    return reachable(heads, [None] * len(heads))[1]


def reachable(
    heads: Sequence[Handle], head_grads: Sequence[Handle | None]
) -> tuple[list[Entry], list[Leaf]]:
    """The entries behind `heads` in the order of recording, and the leaves that they use."""
    for head, given in zip(heads, head_grads, strict=True):
        _check_head(head, given)
    links = live_links(heads)
    if FREED in links:
        raise _freed()
    if not any(links):
        raise AutogradError(
            "backward has nothing to do: nothing that this was computed from wants a gradient. "
            "Call attach_grad() on an input before autograd.record()."
        )
    entries = list(dict.fromkeys([link[0] for link in links if type(link) is tuple]))
    seen, leaves = set(entries), [link for link in links if type(link) is Leaf]
    for entry in entries:  # which grows meanwhile
        if entry.saved is None:
            raise _freed()
        for link in entry.inputs:
            if type(link) is Leaf:
                leaves.append(link)
            elif type(link) is tuple and link[0] not in seen:
                seen.add(link[0])
                entries.append(link[0])
        for _, leaf in entry.taps:
            leaves.append(leaf)
    entries.sort(key=attrgetter("serial"))
    return entries, [leaf for leaf in dict.fromkeys(leaves) if leaf.req is not Req.NULL]


def _freed() -> AutogradError:
    return AutogradError(
        "backward has already been through this computation, and freed what it needs. "
        "Pass retain_graph=True to the first call, or record the computation again."
    )


def _check_head(head: Handle, given: Handle | None) -> None:
    if head._link is None:
        raise AutogradError(
            "backward was called on an array that was computed outside autograd.record(). "
            "Move every step that leads to it, down to a final mean() or reshape(), inside."
        )
    if type(head._link) is tuple and head._link[0].is_outdated:
        raise AutogradError(
            "backward was called on an array that was changed in place outside autograd.record(), "
            "which the gradient would not show. Do that step inside, as in loss = loss / n."
        )
    if given is not None and not isinstance(given, Handle):
        raise ArgumentError(f"A head gradient must be an NDArray, not {type(given).__name__}.")
    if given is not None:
        check_gradient_fits("The head gradient", given._array.spec, head._array.spec)


def check_gradient_fits(what: str, gradient: Spec, value: Spec) -> None:
    if gradient.shape != value.shape:
        shapes = format_shape(gradient.shape), format_shape(value.shape)
        raise ShapeError("{} has shape {}, but its array has shape {}.".format(what, *shapes))
    if gradient.dtype != value.dtype:
        raise DTypeError(f"{what} is {gradient.dtype}, but its array is {value.dtype}.")


def _check_used(wanted: Mapping[Leaf, Any], leaves: Sequence[Leaf]) -> None:
    used = set(leaves)
    if missing := [index for index, leaf in enumerate(wanted) if leaf not in used]:
        raise AutogradError(f"Variable {missing[0]} was not used to compute the heads.")


def _leading_to(wanted: Mapping[Leaf, Any], entries: Sequence[Entry]) -> list[Entry]:
    useful: dict[Entry, None] = {}
    for entry in entries:
        links = [*entry.inputs, *(leaf for _, leaf in entry.taps)]
        if any(x[0] in useful if type(x) is tuple else x in wanted for x in links):
            useful[entry] = None
    return list(useful)
