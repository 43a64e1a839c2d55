"""A formula printed as lines of a CUDA kernel, and the function that such lines make."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ...ir.dtype import BFLOAT16, BOOL, INT32, DType
from ...ir.promotion import summed_in
from ...primitives.scalar.formula import LEAVES, Formula
from ..recipe import NoKernel
from ..templates import filled
from . import language

_COMMON = {"add": "{0} + {1}", "sub": "{0} - {1}", "mul": "{0} * {1}", "neg": "-{0}"}
_COMMON |= {
    "where": "{1} if {0} else {2}",
    "maximum": "{0} if {0} >= {1} or {0} != {0} else {1}",
    "minimum": "{0} if {0} <= {1} or {0} != {0} else {1}",
}
_CONDITIONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_CONDITIONS = {name: f"{{0}} {sign} {{1}}" for name, sign in _CONDITIONS.items()}
_CONDITIONS |= {"and": "{0} and {1}", "or": "{0} or {1}", "not": "not {0}"}
_FLOATS = _COMMON | {name: f"{name}_({{all}})" for name in language.LIBRARY}
_FLOATS |= {name: f"{name}({{all}})" for name in ("mod", "digamma", "trigamma")}
_FLOATS |= {"div": "{0} / {1}", "sigmoid": "T(1) / (T(1) + exp_(-{0}))"}
_INTEGERS = _COMMON | dict.fromkeys(("floor", "ceil", "trunc"), "{0}")
_INTEGERS |= {
    "abs": "abs(int64({0}))",
    "bit_and": "{0} & {1}",
    "bit_or": "{0} | {1}",
    "bit_xor": "{0} ^ {1}",
    "shift_right": "int64({0}) >> min(int64({1}), 63)",
    "gcd": "gcd(int64({0}), int64({1}))",
    "pow": "power(int64({0}), int64({1}))",
    "div": "0 if {1} == 0 else int64({0}) // int64({1})",
    "mod": "0 if {1} == 0 else int64({0}) % int64({1})",
}

# The two polygamma functions reflect, step up to 8, and then use their asymptotic series.
# A float that is out of an integer type's range gives the lowest value, as x86 gives it to NumPy.
_HELPERS = """
@helper
def whole32(x):
    return int32(x) if abs(x) < T(2.0**31) else int32(-(2**31))

@helper
def whole64(x):
    return int64(x) if abs(x) < T(2.0**63) else int64(-(2**63))

@helper
def mod(a, b):
    rest = fmod_(a, b)
    return rest + b if rest != T(0) and (rest < T(0)) != (b < T(0)) else rest

@helper
def digamma(x):
    total, z = T(0), x
    if x <= T(0):
        total, z = -T(pi) / tan_(T(pi) * (x - floor_(x))), T(1) - x
    while z < T(8):
        total, z = total - T(1) / z, z + T(1)
    r = T(1) / (z * z)
    series = r * (T(1 / 12) - r * (T(1 / 120) - r * (T(1 / 252) - r * (T(1 / 240) - r / T(132)))))
    return total + log_(z) - T(0.5) / z - series

@helper
def trigamma(x):
    total, z = T(0), T(1) - x if x <= T(0) else x
    while z < T(8):
        total, z = total + T(1) / (z * z), z + T(1)
    r = T(1) / (z * z)
    series = r * (T(1 / 6) - r * (T(1 / 30) - r * (T(1 / 42) - r * (T(1 / 30) - r * T(5 / 66)))))
    total += (T(1) + T(0.5) / z + series) / z
    sine = sin_(T(pi) * (x - floor_(x)))
    return T(pi * pi) / (sine * sine) - total if x <= T(0) else total
"""
_INTEGER_HELPERS = """
@helper
def gcd(a, b):
    while b != 0:
        a, b = b, a % b
    return abs(a)

@helper
def power(base, exponent):
    result, rest = 1, abs(exponent)
    while rest > 0:
        result, base, rest = result * base if rest & 1 else result, base * base, rest >> 1
    return result
"""


def working_type(dtype: DType) -> DType:
    """The type in which arrays of `dtype` are computed with."""
    return INT32 if dtype is BOOL else summed_in(dtype)


def can_print(formula: Formula, dtype: DType) -> bool:
    known = _FLOATS if dtype.kind == "f" else _INTEGERS
    for kind, *arguments in formula.steps:
        if kind in LEAVES or kind in _CONDITIONS:
            continue
        if kind not in known or any(_is_fraction(formula.steps[n], dtype) for n in arguments):
            return False
    return not any(_is_fraction(formula.steps[n], dtype) for n in formula.results)


def _is_fraction(step: tuple[Any, ...], dtype: DType) -> bool:
    """Among integers, one can only be compared with."""
    return step[0] == "const" and dtype.kind != "f" and not float(step[1]).is_integer()


def element(array: int, place: str, stored: DType) -> str:
    """The element at `place` of an array, in the type `T`."""
    value = f"array{array}[{place}]"
    return f"T(from_bfloat16({value}))" if stored is BFLOAT16 else f"T({value})"


def lines_of(formula: Formula, dtype: DType, stored: Sequence[DType]) -> list[str]:
    """They set `v0`, `v1`... from `array0[offset0]`... and `scalar0`..., in the type `T`."""
    if not can_print(formula, dtype):
        raise NoKernel
    lines = []
    for index, (kind, *arguments) in enumerate(formula.steps):
        names = [f"v{each}" for each in arguments]
        if _is_fraction(formula.steps[index], dtype):
            text = str(float(arguments[0]))
        elif kind == "const":
            value = float(arguments[0])
            text = f"T({value if dtype.kind == 'f' else int(value)})"
        elif kind == "input":
            text = element(arguments[0], f"offset{arguments[0]}", stored[arguments[0]])
        elif kind in LEAVES:
            text = f"scalar{arguments[0]}"
        elif kind in _CONDITIONS:
            text = _CONDITIONS[kind].format(*names)
        else:
            known = _FLOATS if dtype.kind == "f" else _INTEGERS
            text = f"T({known[kind].format(*names, all=', '.join(names))})"
        lines.append(f"v{index} = {text}")
    return lines


def converted(value: str, given: DType, dtype: DType) -> str:
    """`value`, of the type `given`, as an element of an array of `dtype`."""
    if dtype.kind == "b":
        return f"{value} != T(0)"
    if dtype is BFLOAT16:
        return f"to_bfloat16({value})"
    if given.kind == "f" != dtype.kind:
        value = f"whole{max(32, 8 * dtype.itemsize)}(T({value}))"
    return f"{dtype.name}({value})"


@functools.cache
def function_from(source: str, dtype: DType) -> Callable[..., None]:
    """The function `kernel` that `source` defines."""
    scope: dict[str, Any] = {"T": dtype.type, "__name__": "nbnet_cuda"}
    scope |= {name: getattr(math, name) for name in ("inf", "nan", "pi")}
    for name in ("cuda", "helper", "float16", "from_bfloat16", "to_bfloat16", "moved", "THREADS"):
        scope[name] = getattr(language, name)
    for name in ("float32", "float64", "int8", "uint8", "int32", "int64", "uint64"):
        scope[name] = getattr(np, name)
    if dtype.kind == "f":
        scope |= {f"{name}_": language.library(name, dtype) for name in language.LIBRARY}
    exec(_HELPERS if dtype.kind == "f" else _INTEGER_HELPERS, scope)
    exec(source, scope)
    scope["kernel"].source = f"{dtype}\n{source}"
    return scope["kernel"]


def fill_in(template: str, parameters: Sequence[str], **lines: Sequence[str]) -> str:
    """The source of `kernel`, whose body is `template` with these lines."""
    return f"def kernel({', '.join(parameters)}):\n{filled(template, **lines)}"
