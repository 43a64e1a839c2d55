"""The text of a PTX module, as a flat list of statements."""

import re
from collections.abc import Iterator
from typing import NamedTuple


class UnsupportedPtxError(NotImplementedError):
    pass


class Variable(NamedTuple):
    space: str  # reg, param, local, shared, const or global
    type: str
    name: str
    count: int
    values: list[str]


class Function(NamedTuple):
    """Its body follows, from a `{` to the matching `}`."""

    name: str
    is_entry: bool
    results: list[Variable]
    parameters: list[Variable]
    has_body: bool


class Label(NamedTuple):
    name: str


class Instruction(NamedTuple):
    guard: str | None
    name: str  # such as `add.rn.f32`
    operands: list[str]


Statement = Variable | Function | Label | Instruction | str  # a str is a brace

_IGNORED = re.compile(r"//.*|^\s*\.(version|target|address_size)\b.*|\.pragma[^;]*;", re.MULTILINE)
_STATEMENT = re.compile(
    r"""\s*(?:
        (?:\.visible\s+|\.weak\s+)? \.(?P<kind>entry|func) \s* (?:\((?P<results>[^)]*)\))?
            \s* (?P<function>[\w$]+) \s* \((?P<parameters>[^)]*)\) \s* (?P<no_body>;)?
      | (?P<brace>[{}])
      | (?P<label>[\w$]+):
      | (?P<declaration>\.[^;]*);
      | (?:@(?P<guard>\S+)\s+)? (?P<instruction>[\w.:]+) (?P<operands>[^;]*);
    )""",
    re.VERBOSE,
)
_DECLARATION = re.compile(
    r"""(?:\.(?:common|visible|weak)\s+)? \.(?P<space>reg|param|local|shared|const|global) \s*
        (?:\.align\s+\d+\s+)? \.(?P<type>\w+) \s+ (?P<names>[^=]+?) \s* (?:=(?P<values>.*))?""",
    re.VERBOSE | re.DOTALL,
)
_NAME = re.compile(r"\s*([%\w$]+)(?:<(\d+)>|\[(\d+)\])?\s*")
_OPERAND = re.compile(r"\{[^}]*\}|\([^)]*\)|[^,\s][^,]*")


def items_of(group: str) -> list[str]:
    """The parts of `{a, b}` or `(a, b)`, or a single operand."""
    return [item.strip() for item in group.strip().strip("{}()").split(",") if item.strip()]


def _variables(text: str) -> Iterator[Variable]:
    if not (declared := _DECLARATION.fullmatch(text.strip())):
        raise UnsupportedPtxError(f"The PTX runner does not know the declaration `{text.strip()}`.")
    space, kind, values = declared["space"], declared["type"], items_of(declared["values"] or "")
    for item in declared["names"].split(","):
        name, numbered, count = _NAME.fullmatch(item).groups()
        names = [f"{name}{number}" for number in range(int(numbered))] if numbered else [name]
        yield from (Variable(space, kind, each, int(count or 1), values) for each in names)


def _parameters(text: str | None) -> list[Variable]:
    return [each for item in items_of(text or "") for each in _variables(item)]


def parse(ptx: str) -> Iterator[Statement]:
    text, position = _IGNORED.sub("", ptx).rstrip(), 0
    while position < len(text):
        if not (found := _STATEMENT.match(text, position)):
            raise UnsupportedPtxError(f"The PTX runner cannot read `{text[position:][:80]}`.")
        position = found.end()
        if found["function"]:
            sides = _parameters(found["results"]), _parameters(found["parameters"])
            yield Function(
                found["function"], found["kind"] == "entry", *sides, not found["no_body"]
            )
        elif found["label"]:
            yield Label(found["label"])
        elif found["declaration"]:
            yield from _variables(found["declaration"])
        elif found["instruction"]:
            operands = [each.strip() for each in _OPERAND.findall(found["operands"])]
            yield Instruction(found["guard"], found["instruction"], operands)
        else:
            yield found["brace"]
