"""Branches, calls and barriers."""

from ..parsing import UnsupportedPtxError, items_of
from .table import Use, instruction


def c_name(name: str) -> str:
    return "ptx_" + name.replace("$", "S")


def pause(x: Use, reason: str) -> str:
    """C that returns to the scheduler, which resumes the thread just after it."""
    if not x.names.in_entry:
        raise UnsupportedPtxError(f"The PTX runner needs `{x.instruction.name}` to be inlined.")
    x.names.pauses += 1
    label = f"resume{x.names.pauses}"
    return f"thread->resume = &&{label}; return {reason}; {label}:;"


def wait_for_warp(x: Use) -> str:
    """The last operand has a bit for each lane that takes part."""
    return f"thread->lanes = {x.source(-1, 'b32')}; {pause(x, 'WAITS_FOR_WARP')}"


@instruction("bra", modifiers=["uni"])
def branch(x: Use) -> str:
    return f"goto {c_name(x.operands[0])};"


@instruction("ret")
def leave(x: Use) -> str:
    return "return FINISHED;"


@instruction("trap")
def trap(x: Use) -> str:
    return 'fail("a trap", 0);'


@instruction("call", modifiers=["uni"])
def call(x: Use) -> str:
    operands = x.operands if x.operands[0].startswith("(") else ["()", *x.operands]
    results, name, arguments = items_of(operands[0]), operands[1], items_of(operands[2])
    callee, copy = x.names.functions[name], x.names.copy
    given = (copy(a, own.name, own) for a, own in zip(arguments, callee.parameters, strict=True))
    taken = (copy(own.name, a, own) for a, own in zip(results, callee.results, strict=True))
    return f"{' '.join(given)} {c_name(name)}(thread, r); {' '.join(taken)}"


@instruction("bar", "barrier", modifiers=["sync", "aligned", "warp"])
def barrier(x: Use) -> str:
    if "warp" in x:
        return wait_for_warp(x)
    if len(x.operands) > 1:  # a barrier for only some of the block's threads
        raise x.refusal()
    return pause(x, "WAITS_FOR_BLOCK")
