"""The table of instructions, and what the rule for one is given."""

from collections.abc import Callable, Iterable

from ..names import BITS, Names, is_float
from ..parsing import Instruction, UnsupportedPtxError

_DIRECTIONS = {"rz": "TO_ZERO", "rm": "DOWNWARDS", "rp": "UPWARDS"}
FLOAT_MODIFIERS = ("rn", *_DIRECTIONS, "ftz", "sat", "approx", "full")


class Use:
    """One instruction in a kernel. `x[1]` is C for its first source, in its first type."""

    def __init__(self, instruction: Instruction, names: Names) -> None:
        self.opcode, *suffixes = instruction.name.split(".")
        self.types = [each for each in suffixes if each in BITS]
        self.modifiers = [each for each in suffixes if each not in BITS]
        self.instruction, self.operands, self.names = instruction, instruction.operands, names
        self.type = self.types[0] if self.types else ""
        self.bits, self.is_signed = BITS.get(self.type, 0), self.type.startswith("s")

    def __contains__(self, modifier: str) -> bool:
        return modifier in self.modifiers

    def __getitem__(self, position: int) -> str:
        return self.source(position, self.type)

    def source(self, position: int, kind: str) -> str:
        return self._flushed(self.names.read(self.operands[position], kind), kind)

    def sources(self) -> list[str]:
        return [self[position] for position in range(1, len(self.operands))]

    def result(self, value: str, kind: str | None = None) -> str:
        """C that puts `value` in the first operand, as the modifiers for floats ask."""
        kind = kind or self.type
        if "sat" in self:
            value = f"__builtin_fmin(__builtin_fmax({value}, 0), 1)"
        statement = self.names.write(self.operands[0], kind, self._flushed(value, kind))
        for direction in _DIRECTIONS.keys() & self.modifiers:
            return f"round_to({_DIRECTIONS[direction]}); {statement} round_to(NEAREST);"
        return statement

    def _flushed(self, value: str, kind: str) -> str:
        return f"flushed({value})" if "ftz" in self and kind == "f32" else value

    def refusal(self) -> UnsupportedPtxError:
        name = self.instruction.name
        return UnsupportedPtxError(f"The PTX runner does not know the instruction `{name}`.")


Rule = Callable[[Use], str]
_RULES: dict[tuple[str, bool], tuple[Rule, set[str]]] = {}  # by opcode, and whether it is on floats


def instruction(
    *opcodes: str, modifiers: Iterable[str] = (), floats: bool | None = None
) -> Callable[[Rule], Rule]:
    """Register a rule that gives C. With `floats` it is only for those, or only for other types."""

    def add(rule: Rule) -> Rule:
        for opcode in opcodes:
            for on_floats in (False, True) if floats is None else (floats,):
                _RULES[opcode, on_floats] = rule, set(modifiers)
        return rule

    return add


def translated(statement: Instruction, names: Names) -> str:
    use = Use(statement, names)
    rule, known = _RULES.get((use.opcode, is_float(use.type)), (None, set()))
    if rule is None or not known.issuperset(use.modifiers):
        raise use.refusal()
    guard = f"if ({names.read(statement.guard, 'pred')}) " if statement.guard else ""
    return f"{guard}{{ {rule(use)} }}"
