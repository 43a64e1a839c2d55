"""Putting calls and a Program's segments into the words of `events`, when someone is watching."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from ..ir.graph import Node, Value
from ..ir.op import Op
from ..ir.site import NOWHERE, Site
from ..ir.spec import Req
from ..passes.memory import Instruction, Why
from .array import Array
from .events import Access, Operation
from .scopes import thread

if TYPE_CHECKING:
    from .program import Program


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


def describe_segment(
    program: "Program",
    instructions: Sequence[Instruction],
    arrays: Mapping[Value, Array],
    call: int,
    site: Site,
) -> Operation:
    node = instructions[0].node
    if not program.stepwise:
        return _describe_whole(program, instructions, arrays, call, site)
    if node.forward is not None and not node.forward.is_variable:
        return _describe_backward(program, node.forward, instructions, arrays, call, site)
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
    program: "Program",
    forward: Node,
    instructions: Sequence[Instruction],
    arrays: Mapping[Value, Array],
    call: int,
    site: Site,
) -> Operation:
    names = forward.operator.input_names()
    writes = [
        Access(arrays[value], names[index], req, why, index)
        for each in instructions
        for value, req, why in each.writes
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


def _outside_reads(
    instructions: Sequence[Instruction], arrays: Mapping[Value, Array]
) -> list[Access]:
    made = {write.value for each in instructions for write in each.writes}
    values = dict.fromkeys(v for each in instructions for v in each.reads if v not in made)
    return [Access(arrays[value], value.node.name) for value in values]


def _describe_whole(
    program: "Program",
    instructions: Sequence[Instruction],
    arrays: Mapping[Value, Array],
    call: int,
    site: Site,
) -> Operation:
    plan = program.plan
    outside = len(program.graph.inputs) + len(program.graph.outputs)
    last_writes = {plan.buffer_of[w.value]: w for each in instructions for w in each.writes}
    writes = [
        Access(arrays[value], value.node.name, req, why)
        for buffer, (value, req, why) in last_writes.items()
        if buffer < outside
    ]
    nodes = tuple(dict.fromkeys(each.node.forward or each.node for each in instructions))
    phase = thread.scopes.phase
    op, name = (
        (nodes[0].op, nodes[0].name) if len(nodes) == 1 else (None, f"{len(nodes)} operators")
    )
    reads = _outside_reads(instructions, arrays)
    return Operation(phase, op, name, site, call, None, reads, writes, nodes=nodes)
