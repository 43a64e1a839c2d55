"""Putting calls and a Program's segments into the words of `events`, when someone is watching."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from ..ir.binding import Binding
from ..ir.graph import Node, Value
from ..ir.op import Op
from ..ir.site import NOWHERE, Site
from ..ir.spec import Req
from ..passes.memory import Instruction, MemoryPlan, Why, Write
from .array import Array
from .events import Access, Launched, Operation
from .scopes import thread


def describe_call(
    op: Op,
    inputs: Sequence[Array],
    outputs: Sequence[Array],
    requests: Sequence[tuple[Req, Why]],
    call: int,
    site: Site,
) -> Operation:
    reads = [Access(*each) for each in zip(inputs, op.input_names(), strict=True)]
    writes = [
        Access(array, name, *request)
        for array, name, request in zip(outputs, op.output_names(), requests, strict=True)
    ]
    writes += _mutations(op, reads)
    return Operation(thread.scopes.phase, op, op.name, site, call, None, reads, writes)


def _mutations(op: Op, reads: Sequence[Access]) -> list[Access]:
    return [reads[i]._replace(req=Req.INPLACE, why=Why.MUTATES) for i in op.mutated_inputs()]


class Watched(NamedTuple):
    """One call of a Program."""

    plan: MemoryPlan
    stepwise: bool
    active: Collection[Node]
    arrays: Mapping[Value, Array]
    call: int
    site: Site

    def describe(self, instructions: Sequence[Instruction], binding: Binding) -> Operation:
        forward = instructions[0].node.forward
        if not self.stepwise:
            operation = _describe_whole(self, instructions, binding)
        elif forward is not None and not forward.is_variable:
            operation = _describe_backward(self, forward, instructions)
        else:
            operation = _describe_forward(self, instructions)
        written = (write.value for each in instructions for write in each.writes)
        operation.op, operation.site = binding[operation.op], operation.site.during(self.site)
        operation.scratch = [self.arrays[value].storage for value in written]
        return operation


def _describe_forward(program: Watched, instructions: Sequence[Instruction]) -> Operation:
    arrays, call = program.arrays, program.call
    node = instructions[0].node
    _, op, values, written = instructions[-1]
    reads = [Access(arrays[v], name) for v, name in zip(values, op.input_names(), strict=True)]
    writes = [
        Access(arrays[value], name, req, why)
        for (value, req, why), name in zip(written, op.output_names(), strict=False)
    ]
    writes += _mutations(op, reads)
    # The copy of an input, or of a repeated output, that the caller gets.
    support = node.forward is not None or node in program.plan.deliveries
    phase = thread.scopes.phase
    operation = Operation(phase, op, node.name, node.site, call, node, reads, writes, support)
    if node.recomputes is not None:
        operation.op, operation.node = node.recomputes.op, node.recomputes
        operation.recomputed = True
    return operation


def _describe_backward(
    program: Watched, forward: Node, instructions: Sequence[Instruction]
) -> Operation:
    arrays, call, site = program.arrays, program.call, program.site
    names = forward.operator.input_names()
    writes = [
        Access(arrays[value], names[index], req, why, index)
        for value, req, why in _as_seen_from_outside(program, instructions)
        if (index := value.node.shares.get(value.output)) is not None
    ]
    served = {write.gradient_of for write in writes}
    for index, name in enumerate(names):
        if index not in served and index not in forward.operator.state_inputs():
            why = Why.FLAT if forward.inputs[index].node in program.active else Why.NOT_WANTED
            writes.append(Access(None, name, Req.NULL, why, index))
    operation = Operation("backward", forward.op, forward.name, forward.site, call, forward, [], [])
    operation.reads, operation.writes = _outside_reads(instructions, arrays), writes
    if forward.site is NOWHERE and not forward.replaces:  # the graph of one imperative call
        operation.node, operation.site = None, site
    return operation


def _as_seen_from_outside(program: Watched, instructions: Sequence[Instruction]) -> list[Write]:
    """The writes, where one in place over another of these has the request of that other."""
    buffer_of, writes = program.plan.buffer_of, dict[Value, Write]()
    for each in instructions:
        for write in each.writes:
            own = (writes[v] for v in each.reads if v in writes and write.req is Req.INPLACE)
            first = next((w for w in own if buffer_of[w.value] == buffer_of[write.value]), write)
            writes[write.value] = first._replace(value=write.value)
    return list(writes.values())


def _outside_reads(
    instructions: Sequence[Instruction], arrays: Mapping[Value, Array]
) -> list[Access]:
    made = {write.value for each in instructions for write in each.writes}
    values = dict.fromkeys(v for each in instructions for v in each.reads if v not in made)
    return [Access(arrays[value], value.node.name) for value in values]


def _describe_whole(
    program: Watched, instructions: Sequence[Instruction], binding: Binding
) -> Operation:
    plan, arrays, call, site = program.plan, program.arrays, program.call, program.site
    outside = len(plan.graph.inputs) + len(plan.graph.outputs)
    sources = dict.fromkeys(each.node.forward or each.node for each in instructions)
    nodes = tuple(dict.fromkeys(old for each in instructions for old in _as_written(each.node)))
    operators = [node for node in nodes if not node.is_variable]
    is_single = len(sources) == len(operators) == 1
    last_writes = {plan.buffer_of[w.value]: w for each in instructions for w in each.writes}
    wanted = _read_after(program, instructions[-1])
    delivered = {buffer: value for value, buffer in plan.external.items()}
    writes = []
    for buffer, (value, req, why) in last_writes.items():
        if buffer < outside or buffer in wanted:
            value = delivered.get(buffer, value)  # which may be a view of what was computed
            share = value.node.shares.get(value.output) if is_single else None
            writes.append(Access(arrays[value], _value_name(value), req, why, share))
    for each in instructions:
        operands = [Access(arrays[value], value.node.name) for value in each.reads]
        writes += _mutations(each.op, operands)
    op, name = None, f"{len(operators)} operators"
    if len(operators) == 1:
        op, name = operators[0].op, operators[0].name
    reads = _outside_reads(instructions, arrays)
    operation = Operation(thread.scopes.phase, op, name, site, call, None, reads, writes)
    operation.nodes, operation.support = tuple(operators), not operators
    if len(operators) > 1 or any(node.replaces for node in sources):  # not one imperative call
        operation.kernels = tuple(
            Launched(each.node, binding[each.op], binding[each.writes[0].value.spec].shape)
            for each in instructions
        )
    return operation


def _as_written(node: Node) -> list[Node]:
    """The nodes of the user's graph that `node` computes, or helps to differentiate."""
    sources = (each.forward or each.recomputes or each for each in node.replaces or (node,))
    return [old for each in sources for old in each.replaces or (each,)]


def _read_after(program: Watched, last: Instruction) -> set[int]:
    """The buffers that later instructions read before they write them."""
    plan, wanted = program.plan, set[int]()
    for each in reversed(plan.instructions):
        if each is last:
            break
        if each.computes:
            wanted -= {plan.buffer_of[w.value] for w in each.writes if w.req is not Req.ADD}
            wanted |= {plan.buffer_of[value] for value in each.reads}
    return wanted


def _value_name(value: Value) -> str:
    node = value.node
    if node.forward is not None and value.output in node.shares:
        return node.forward.inputs[node.shares[value.output]].node.name
    return node.name
