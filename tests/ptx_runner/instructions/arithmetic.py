"""Arithmetic and comparisons. What a GPU approximates is exact here."""

from ..names import is_float
from .table import FLOAT_MODIFIERS, Use, instruction

_OF_FLOATS = {"add": "{0} + {1}", "sub": "{0} - {1}", "mul": "{0} * {1}", "div": "{0} / {1}"}
_OF_FLOATS |= {"neg": "-{0}", "rcp": "1 / {0}", "rsqrt": "1 / __builtin_sqrt({0})"}
_OF_FLOATS |= {"copysign": "__builtin_copysign({1}, {0})"}
_FUNCTIONS = {"abs": "fabs", "min": "fmin", "max": "fmax", "ex2": "exp2", "lg2": "log2"}
_FUNCTIONS |= {name: name for name in ("fma", "sqrt", "sin", "cos", "tanh")}


@instruction(*_OF_FLOATS, modifiers=FLOAT_MODIFIERS, floats=True)
def float_operator(x: Use) -> str:
    return x.result(_OF_FLOATS[x.opcode].format(*x.sources()))


@instruction(*_FUNCTIONS, modifiers=FLOAT_MODIFIERS, floats=True)
def float_function(x: Use) -> str:
    name = _FUNCTIONS[x.opcode] + "f" * (x.type == "f32")
    return x.result(f"__builtin_{name}({', '.join(x.sources())})")


_OF_INTEGERS = {"neg": "-{0}", "abs": "{0} < 0 ? -{0} : {0}"}
_OF_INTEGERS |= {"min": "{0} < {1} ? {0} : {1}", "max": "{0} > {1} ? {0} : {1}"}


@instruction(*_OF_INTEGERS, floats=False)
def integer_operator(x: Use) -> str:
    return x.result(_OF_INTEGERS[x.opcode].format(*x.sources()))


@instruction("div", "rem", floats=False)
def divide(x: Use) -> str:
    """A GPU does not trap where a processor would."""
    exact = f"{x[1]} {'/' if x.opcode == 'div' else '%'} {x[2]}"
    if x.is_signed:
        exact = f"{x[2]} == -1 ? {f'-{x[1]}' if x.opcode == 'div' else 0} : {exact}"
    return x.result(f"{x[2]} == 0 ? -1 : {exact}")


def _sum(x: Use, first: str, sign: str, second: str) -> str:
    """`addc`, `subc` and `madc` take the carry, and `.cc` leaves one."""
    takes_carry = x.opcode.endswith("c")
    if not (takes_carry or "cc" in x):
        return x.result(f"{first} {sign} {second}")
    total = f"(u128)(u{x.bits}){first} {sign} (u{x.bits}){second}"
    total += f" {sign} thread->carry" * takes_carry
    carry = f"thread->carry = total >> {x.bits} & 1;" * ("cc" in x)
    return f"u128 total = {total}; {carry} {x.result('total')}"


@instruction("add", "addc", "sub", "subc", modifiers=["cc"], floats=False)
def add(x: Use) -> str:
    return _sum(x, x[1], "+" if x.opcode.startswith("add") else "-", x[2])


@instruction("mul", "mad", "madc", modifiers=["lo", "hi", "wide", "cc"], floats=False)
def multiply(x: Use) -> str:
    twice = f"{x.type[0]}{2 * x.bits}"
    if "wide" in x:
        term = "0" if x.opcode == "mul" else x.source(3, twice)
        return x.result(f"({twice}){x[1]} * {x[2]} + {term}", twice)
    product = f"(({twice}){x[1]} * {x[2]} >> {x.bits})" if "hi" in x else f"({x[1]} * {x[2]})"
    return x.result(product) if x.opcode == "mul" else _sum(x, product, "+", x[3])


_SIGNS = {"eq": "==", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_TESTS = {name: f"{{0}} {sign} {{1}}" for name, sign in _SIGNS.items()}
_TESTS |= {"ne": "{0} < {1} || {0} > {1}", "nan": "{0} != {0} || {1} != {1}"}
_TESTS |= {f"{name}u": f"{_TESTS[name]} || {_TESTS['nan']}" for name in (*_SIGNS, "ne")}
_TESTS |= {"num": "{0} == {0} && {1} == {1}"}
_TESTS |= {"lo": _TESTS["lt"], "ls": _TESTS["le"], "hi": _TESTS["gt"], "hs": _TESTS["ge"]}


@instruction("setp", modifiers=[*_TESTS, "ftz"])
def compare(x: Use) -> str:
    return x.result(_TESTS[x.modifiers[0]].format(x[1], x[2]), "pred")


_CLASSES = {"finite": "isfinite", "infinite": "isinf", "notanumber": "isnan"}


@instruction("testp", modifiers=_CLASSES, floats=True)
def classify(x: Use) -> str:
    return x.result(f"__builtin_{_CLASSES[x.modifiers[0]]}({x[1]}) != 0", "pred")


@instruction("selp")
def select(x: Use) -> str:
    kind = f"b{x.bits}" if is_float(x.type) else x.type
    return x.result(f"{x.source(3, 'pred')} ? {x.source(1, kind)} : {x.source(2, kind)}", kind)
