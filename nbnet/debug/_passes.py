"""A graph after each of the passes that lie between what was written and what runs."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from .._core.backends.lower import can_overwrite_input
from .._core.ir.graph import Graph, Node, Value
from .._core.ir.spec import Device, Req, Spec
from .._core.library.defined import Composite
from .._core.passes.memory import plan_memory
from .._core.passes.mirror import choose_dropped
from .._core.passes.unfold import expand_composites
from .._core.runtime.derivative import Derivative
from .._core.runtime.function import GraphFunction
from .._core.runtime.optimize import Specs, is_compiled, with_fusion, with_layout
from .._core.runtime.scopes import thread
from ._captions import counted, fused_operators, in_bytes, is_conversion

_TOO_SMALL = "Nothing changes: a graph this small runs on NumPy, and is not compiled."


class Stage(NamedTuple):
    name: str
    note: str
    graph: Graph
    specs: Specs
    changed: Mapping[Node, str]  # with a word or two for what the pass did to each


def stages(
    function: GraphFunction, inputs: Sequence[Spec], wanted: set[Node], device: Device
) -> Iterator[Stage]:
    """In the order of a real call, which wants the gradients of `wanted`. No kernel is made."""
    graph, specs = function.inferred(inputs, thread.scopes.training)
    yield Stage("infer", "The graph as it was written, with every shape.", graph, specs, {})
    written, (graph, specs) = graph, expand_composites(graph, specs)
    if graph is not written:
        origins = {node.replaces for node in written.nodes if isinstance(node.op, Composite)}
        steps = {node: "" for node in graph.nodes if node.replaces in origins}
        note = (
            f"{counted(len(origins), 'np operator')} become {counted(len(steps), 'classic one')}."
        )
        yield Stage("expand", note, graph, specs, steps)
    if regions := {node.region for node in graph.nodes} - {None}:
        note = f"The backend's operators are gathered into {counted(len(regions), 'subgraph')}."
        yield Stage("partition", note, graph, specs, {n: "" for n in graph.nodes if n.region})
    stage = _layout(graph, specs, device)
    yield stage
    if wanted:
        *earlier, stage = _backward(stage.graph, stage.specs, function, wanted, device)
        yield from (*earlier, stage)
    stage = _fuse(stage.graph, stage.specs, device)
    yield stage
    yield _memory(stage.graph, stage.specs, function.in_place)


def _layout(before: Graph, old_specs: Specs, device: Device) -> Stage:
    graph, specs = with_layout(before, old_specs, device)
    if graph is before:
        gains_nothing = device.kind == "gpu" or is_compiled(graph, specs)
        note = "Nothing changes: no convolution gains." if gains_nothing else _TOO_SMALL
        return Stage("layout", note, graph, specs, {})
    old_of = {node.replaces: node for node in before.nodes}
    changed = {}
    for node in graph.nodes:
        if is_conversion(node):
            changed[node] = "converts"
        elif (
            node.op is not (old := old_of[node.replaces]).op
            or specs[Value(node)] != old_specs[Value(old)]
        ):
            changed[node] = "channels-last"
    added = len(graph.nodes) - len(before.nodes)
    note = (
        f"Images stay channels-last through {counted(len(changed) - added, 'operator')}, "
        f"for {counted(added, 'conversion')}."
    )
    return Stage("layout", note, graph, specs, changed)


def _backward(
    graph: Graph, specs: Specs, function: GraphFunction, wanted: set[Node], device: Device
) -> Iterator[Stage]:
    def saving(dropped: set[Value]) -> tuple[Graph, dict[Node, str], str]:
        flags = [node in wanted for node in graph.inputs]
        derivative = Derivative(graph, specs, flags, device, len(graph.outputs), dropped)
        values = [*map(Value, graph.inputs), *derivative.outputs]
        saved = [values[i] for i in derivative.sources if i >= len(graph.inputs)]
        total = in_bytes(sum(specs[value].nbytes for value in saved))
        kept = f"{counted(len(saved), 'value')}, {total} in all"
        return Graph(derivative.outputs, graph.inputs), {v.node: "saved" for v in saved}, kept

    forward, marks, kept = saving(set())
    yield Stage("gradient", f"Backward needs {kept}, which forward saves.", forward, specs, marks)
    if dropped := choose_dropped(graph, specs, function.mirror):
        forward, still, kept = saving(dropped)
        again = {value.node: "recomputed" for value in dropped if value.node in marks}
        note = f"Forward now saves {kept}, and backward computes the others again."
        yield Stage("mirror", note, forward, specs, still | again)


def _fuse(before: Graph, old_specs: Specs, device: Device) -> Stage:
    graph, specs = with_fusion(before, old_specs, device)
    fused = {node: len(parts) for node in graph.nodes if (parts := fused_operators(node))}
    if fused:
        note = (
            f"{counted(sum(fused.values()), 'operator')} become "
            f"{counted(len(fused), 'formula')}. A formula makes one pass over memory."
        )
    elif device.kind == "gpu" or is_compiled(before, old_specs):
        note = "Nothing is fused: no two pointwise operators are neighbours."
    else:
        note = _TOO_SMALL
    return Stage("fuse", note, graph, specs, dict.fromkeys(fused, ""))


def _memory(graph: Graph, specs: Specs, in_place: bool) -> Stage:
    reqs = [Req.WRITE] * len(graph.outputs)
    plan = plan_memory(graph, specs, reqs, lambda op: in_place and can_overwrite_input(op))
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
    return Stage("memory", note, graph, specs, changed)
