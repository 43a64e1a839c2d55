"""A PTX module as C. Its entry returns wherever a thread must wait, and resumes from there."""

from .instructions import c_name, translated
from .names import Names
from .parsing import Function, Instruction, Label, Variable, parse


def translate(ptx: str) -> str:
    names, lines, entry = Names(), ['#include "machine.h"'], None
    header: Function | None = None  # of the body that is about to start
    for statement in parse(ptx):
        match statement:
            case Function():
                _declare(names, statement)
                entry = statement if statement.is_entry else entry
                header, names.in_entry = statement, statement.is_entry
                signature = f"static int {c_name(statement.name)}(Thread *thread, Word *r)"
                lines.append(signature + ("" if statement.has_body else ";"))
            case Variable():
                names.declare(statement)
            case Label():
                lines.append(f"{c_name(statement.name)}:;")
            case Instruction():
                lines.append(translated(statement, names))
            case "{":
                names.scopes = names.scopes.new_child()
                lines.append("{")
                if header is not None and header.is_entry:
                    lines.append("if (thread->resume) goto *thread->resume;")
                header = None
            case "}":
                names.scopes = names.scopes.parents
                lines.append("}" if len(names.scopes.maps) > 1 else "return FINISHED; }")
    offsets = [names.scopes[each.name] for each in entry.parameters]
    sizes = names.registers, names.local_bytes, names.shared_bytes, len(names.constants)
    lines += [
        f"static u8 constants[] ALIGNED = {{{', '.join(map(str, names.constants))}}};",
        f"static int offsets[] = {{{', '.join(offsets)}}};",
        f"Kernel kernel = {{{c_name(entry.name)}, constants, offsets, {len(offsets)},",
        f"    {', '.join(map(str, sizes))}, {names.pauses}}};",
    ]
    return "\n".join(lines)


def _declare(names: Names, function: Function) -> None:
    """A function may be declared before it is defined, and its parameters stay where they were."""
    if names.functions.setdefault(function.name, function) is function:
        for variable in function.results + function.parameters:
            names.declare(variable)
