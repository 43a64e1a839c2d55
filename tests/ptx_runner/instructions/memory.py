"""Loads, stores and atomics. Every access goes through `at`, which checks it."""

from ..names import assignment, is_float, value_of
from ..parsing import items_of
from .table import Use, instruction

# What an address in each space lacks of a generic one.
_WINDOWS = {"global": "0", "const": "0", "shared": "SHARED", "local": "LOCAL", "param": "LOCAL"}
# One thread runs at a time, so these change nothing.
_HINTS = ("nc", "volatile", "relaxed", "acquire", "release", "acq_rel", "cta", "gpu", "sys")


def _window(x: Use) -> str:
    return next((_WINDOWS[each] for each in x.modifiers if each in _WINDOWS), "0")


def _pointer(x: Use, operand: str, count: int = 1) -> str:
    base, _, offset = operand.strip("[]").partition("+")
    address = f"{_window(x)} + {x.names.read(base.strip(), 'u64')} + ({offset or 0})"
    return f"at({address}, {count * x.bits // 8})"


def _stored_type(x: Use) -> str:
    return f"b{x.bits}" if is_float(x.type) else x.type


@instruction("cvta", modifiers=["to", *_WINDOWS])
def convert_address(x: Use) -> str:
    return x.result(f"{x[1]} {'-' if 'to' in x else '+'} {_window(x)}")


@instruction("ld", modifiers=[*_WINDOWS, *_HINTS, "v2", "v4"])
def load(x: Use) -> str:
    targets, kind = items_of(x.operands[0]), _stored_type(x)
    writes = (x.names.write(each, kind, f"p[{i}]") for i, each in enumerate(targets))
    return f"{kind} *p = {_pointer(x, x.operands[1], len(targets))}; {' '.join(writes)}"


@instruction("st", modifiers=[*_WINDOWS, *_HINTS, "v2", "v4"])
def store(x: Use) -> str:
    sources, kind = items_of(x.operands[1]), _stored_type(x)
    writes = (f"p[{i}] = {x.names.read(each, kind)};" for i, each in enumerate(sources))
    return f"{kind} *p = {_pointer(x, x.operands[0], len(sources))}; {' '.join(writes)}"


_UPDATES = {"add": "{old} + {0}", "and": "{old} & {0}", "or": "{old} | {0}", "xor": "{old} ^ {0}"}
_UPDATES |= {"min": "{old} < {0} ? {old} : {0}", "max": "{old} > {0} ? {old} : {0}"}
_UPDATES |= {"exch": "{0}", "cas": "{old} == {0} ? {1} : {old}"}


@instruction("atom", "red", modifiers=[*_WINDOWS, *_HINTS, *_UPDATES, "noftz"])
def atomic(x: Use) -> str:
    """`atom` gives the old value, and `red` nothing."""
    place, old = int(x.opcode == "atom"), value_of("old", x.type)
    [update] = (_UPDATES[each] for each in x.modifiers if each in _UPDATES)
    new = update.format(*(x[i] for i in range(place + 1, len(x.operands))), old=old)
    steps = [
        f"b{x.bits} *p = {_pointer(x, x.operands[place])}; Word old = {{*p}}, new;",
        assignment("new", x.type, new),
        f"*p = new.b{x.bits};",
    ]
    return " ".join(steps) + (x.result(old) if place else "")


@instruction("membar", "fence", modifiers=[*_HINTS, "gl", "sc"])
def fence(x: Use) -> str:
    return ""
