"""Where a module's registers and variables are, and the C that reads and writes an operand."""

import re
from collections import ChainMap

from .parsing import Function, UnsupportedPtxError, Variable

BITS = {f"{kind}{bits}": bits for kind in "usb" for bits in (8, 16, 32, 64)}
BITS |= {"f16": 16, "bf16": 16, "f32": 32, "f64": 64, "pred": 8}

_SPECIAL = {"%tid.x": "thread->number", "%laneid": "(thread->number % 32)"}
_SPECIAL |= {"%ntid.x": "grid.threads", "%ctaid.x": "grid.block", "%nctaid.x": "grid.blocks"}
_SPECIAL |= {f"%{name}.{axis}": "0" for name in ("tid", "ctaid") for axis in "yz"}
_SPECIAL |= {f"%{name}.{axis}": "1" for name in ("ntid", "nctaid") for axis in "yz"}


def is_float(kind: str) -> bool:
    return "f" in kind


def _size(variable: Variable) -> int:
    if variable.type not in BITS:
        raise UnsupportedPtxError(f"The PTX runner does not know the type `{variable.type}`.")
    return variable.count * BITS[variable.type] // 8


def _aligned(offset: int) -> int:
    return -(-offset // 16) * 16


class Names:
    """Kernels do not recurse, so all the registers of a module fit one frame for each thread."""

    def __init__(self) -> None:
        self.scopes: ChainMap[str, int | str] = ChainMap()  # a register's number, or an address
        self.functions: dict[str, Function] = {}
        self.registers = self.local_bytes = self.shared_bytes = self.pauses = 0
        self.constants = bytearray()
        self.in_entry = False

    def declare(self, variable: Variable) -> None:
        size = _size(variable)
        if variable.space == "reg":
            self.scopes[variable.name] = self.registers
            self.registers += 1
        elif variable.space in ("param", "local"):
            self.scopes[variable.name] = str(self.local_bytes)
            self.local_bytes = _aligned(self.local_bytes + size)
        elif variable.space == "shared":
            self.scopes[variable.name] = str(_aligned(self.shared_bytes))
            self.shared_bytes = _aligned(self.shared_bytes) + size
        else:
            self.scopes[variable.name] = f"(CONSTANTS + {len(self.constants)})"
            bits = BITS[variable.type]
            values = (_bits_of(each) % 2**bits for each in variable.values)
            content = b"".join(each.to_bytes(bits // 8, "little") for each in values)
            self.constants += content.ljust(_aligned(size), b"\0")

    def copy(self, source: str, target: str, like: Variable) -> str:
        """From one parameter to another."""
        ends = (f"thread->local + {self.scopes[name]}" for name in (target, source))
        return f"__builtin_memcpy({', '.join(ends)}, {_size(like)});"

    def read(self, operand: str, kind: str) -> str:
        if operand[0] == "!":
            return f"(!{self.read(operand[1:], kind)})"
        place = self.scopes.get(operand, _SPECIAL.get(operand))
        if type(place) is int:
            return value_of(f"r[{place}]", kind)
        if place is None and not re.match(r"-?\d", operand):
            raise UnsupportedPtxError(f"The PTX runner does not know the operand `{operand}`.")
        word = place or f"{_bits_of(operand) % 2**64}ull"
        if kind == "pred":
            return f"({word} != 0)"
        return value_of(f"((Word){{{word}}})", kind) if is_float(kind) else f"(({kind}){word})"

    def write(self, operand: str, kind: str, value: str) -> str:
        """An integer fills its register, since that may be wider than its type."""
        if operand == "_":
            return ""
        register = f"r[{self.scopes[operand]}]"
        if is_float(kind):
            return assignment(register, kind, value)
        return f"{register}.u64 = ({kind})({value});"


def value_of(word: str, kind: str) -> str:
    return f"from_bf16({word}.u16)" if kind == "bf16" else f"{word}.{kind}"


def assignment(word: str, kind: str, value: str) -> str:
    return f"{word}.u16 = to_bf16({value});" if kind == "bf16" else f"{word}.{kind} = {value};"


def _bits_of(number: str) -> int:
    """A float is written as its bits, after `0f` or `0d`."""
    return int(number[2:], 16) if number[:2].lower() in ("0f", "0d") else int(number.rstrip("U"), 0)
