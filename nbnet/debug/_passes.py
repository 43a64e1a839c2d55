"""What each pass did to a graph, told from the events of the pass list."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from .._core import Device, Req, Spec, thread
from .._core.graphs import Binding, Event, Graph, GraphFunction, Node, Options, Routes, Sizes, Value
from ._captions import counted, fused_operators, in_bytes, is_conversion

_TOO_SMALL = "Nothing changes: a graph this small runs on NumPy, and is not compiled."


class Stage(NamedTuple):
    name: str
    note: str
    graph: Graph
    changed: Mapping[Node, str]  # with a word or two for what the pass did to each


def stages(
    function: GraphFunction, inputs: Sequence[Spec], wanted: set[Node], device: Device
) -> list[Stage]:
    """Those of a real call, which wants the gradients of `wanted`. No kernel is made."""
    events: list[Event] = []
    flags = [node in wanted for node in function.graph.inputs]
    binding = Binding(Sizes(), function.binding.variables)
    function = function.in_mode(thread.scopes.training)
    options = function.prepare(inputs, device, flags, False, binding, events.append).options
    return [stage for event in events for stage in _TELLERS[event.name](event, options)]


def _infer(event: Event, options: Options) -> Iterator[Stage]:
    graph = event.after
    yield Stage("infer", "The graph as it was written, with every shape.", graph, {})
    if regions := {node.region for node in graph.nodes} - {None}:
        note = f"The backend's operators are gathered into {counted(len(regions), 'subgraph')}."
        yield Stage("partition", note, graph, {n: "" for n in graph.nodes if n.region})


def _expand(event: Event, options: Options) -> Iterator[Stage]:
    if origins := {node.replaces for node in event.before.nodes if not node.operator.is_whole()}:
        steps = {node: "" for node in event.after.nodes if node.replaces in origins}
        note = (
            f"The definitions of {counted(len(origins), 'operator')} take their place, with "
            f"{counted(len(steps), 'step')}."
        )
        yield Stage("expand", note, event.after, steps)


def _constants(event: Event, options: Options) -> Iterator[Stage]:
    if saved := len(event.before.nodes) - len(event.after.nodes):
        folded = {node: "folded" for node in event.after.nodes if node.op_name == "_constant"}
        note = f"What follows from no input is computed once, which saves {counted(saved, 'step')}."
        yield Stage("constants", note, event.after, folded)


def _simplify(event: Event, options: Options) -> Iterator[Stage]:
    joined = [node for node in event.after.nodes if fused_operators(node)]
    saved = len(event.before.nodes) - len(event.after.nodes) - len(joined)
    notes = ["A pick joins its log_softmax, whose result is then never written."] if joined else []
    if saved > 0:
        steps = counted(saved, "step")
        notes.append(f"Leaving out needless transposes, casts and padding saves {steps}.")
    if notes:
        yield Stage("simplify", " ".join(notes), event.after, dict.fromkeys(joined, ""))


def _layout(event: Event, options: Options) -> Iterator[Stage]:
    _, before, graph, _ = event
    if graph is before:
        is_compiled = options.target.compiles(graph, options.sizes)
        note = "Nothing changes: no convolution gains." if is_compiled else _TOO_SMALL
        yield Stage("layout", note, graph, {})
        return
    unchanged = {(node.replaces, node.op, node.specs) for node in before.nodes}
    changed = {
        node: "converts" if is_conversion(node) else "channels-last"
        for node in graph.nodes
        if (node.replaces, node.op, node.specs) not in unchanged
    }
    added = list(changed.values()).count("converts")
    note = (
        f"Images stay channels-last through {counted(len(changed) - added, 'operator')}, "
        f"for {counted(added, 'conversion')}."
    )
    yield Stage("layout", note, graph, changed)


def _gradient(event: Event, options: Options) -> Iterator[Stage]:
    routes, dropped = event.result
    saved = _kept_by(routes.without_mirroring() if dropped else routes, event.before)
    note = f"Backward needs {_in_all(saved)}, which forward saves."
    graph = Graph([*event.before.outputs, *saved], event.before.inputs)
    yield Stage("gradient", note, graph, {value.node: "saved" for value in saved})
    if dropped:
        still = _kept_by(routes, event.before)
        marks = {v.node: "saved" if v in still else "recomputed" for v in (*saved, *still)}
        note = f"Forward now saves {_in_all(still)}, and backward computes the others again."
        yield Stage("mirror", note, event.after, marks)
    present = [index < len(event.before.outputs) for index in range(len(routes.outputs))]
    backward = routes.route(present).backward.graph
    note = f"The backward pass has {counted(len(backward.nodes), 'operator')}, before any is fused."
    yield Stage(
        "backward", note, backward, {n: "recomputed" for n in backward.nodes if n.recomputes}
    )


def _kept_by(routes: Routes, graph: Graph) -> list[Value]:
    return [routes.outputs[i - len(graph.inputs)] for i in routes.sources if i >= len(graph.inputs)]


def _in_all(values: Sequence[Value]) -> str:
    return f"{counted(len(values), 'value')}, {in_bytes(sum(v.spec.nbytes for v in values))} in all"


def _fuse(event: Event, options: Options) -> Iterator[Stage]:
    graph = event.after
    earlier = {node.replaces for node in event.before.nodes}
    new = [node for node in graph.nodes if node.replaces not in earlier]
    fused = {node: len(parts) for node in new if (parts := fused_operators(node))}
    if fused:
        note = (
            f"{counted(sum(fused.values()), 'operator')} become "
            f"{counted(len(fused), 'formula')}. A formula makes one pass over memory."
        )
    elif options.target.compiles(event.before, options.sizes):
        note = "Nothing is fused: no two pointwise operators are neighbours."
    else:
        note = _TOO_SMALL
    yield Stage("fuse", note, graph, dict.fromkeys(fused, ""))


def _memory(event: Event, options: Options) -> Iterator[Stage]:
    graph, plan = event.after, event.result
    first, seen, changed = len(graph.inputs) + len(graph.outputs), set(), {}
    for node, _, _, (write, *_) in plan.instructions:
        buffer = plan.buffer_of[write.value]
        if write.req is Req.INPLACE:
            changed[node] = "in place"
        elif buffer in seen:
            changed[node] = f"reuses buffer {buffer - first + 1}"
        seen.add(buffer)
    total = in_bytes(sum(each.nbytes for each in plan.temporaries))
    note = (
        f"The values in between share {counted(len(plan.temporaries), 'buffer')}, {total} in all."
    )
    yield Stage("memory", note, graph, changed)


_TELLERS: dict[str, Callable[[Event, Options], Iterator[Stage]]] = {
    "infer": _infer,
    "expand": _expand,
    "constants": _constants,
    "simplify": _simplify,
    "layout": _layout,
    "gradient": _gradient,
    "fuse": _fuse,
    "memory": _memory,
}
