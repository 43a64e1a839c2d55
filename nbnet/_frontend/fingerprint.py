"""Telling a call that repeats an earlier one, as a cell that is run again does, from a new one."""

import contextlib
import functools
import hashlib
import numbers
import re
import types
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .._core import Handle

_DEPTH = 8  # at which objects count as equal if their classes' names are


def fingerprint(value: Any) -> str:
    """Equal for settings that were made alike, even if their class has been defined again."""
    known: dict[tuple[int, int], tuple[str, Any]] = {}  # holds each object, lest its id be reused

    def digest(value: Any, depth: int) -> str:
        if (id(value), depth) not in known:
            own, parts = _taken_apart(value)
            text = repr([own, *(digest(part, depth - 1) for part in parts if depth)])
            known[id(value), depth] = hashlib.sha256(text.encode()).hexdigest(), value
        return known[id(value), depth][0]

    return digest(value, _DEPTH)


def _taken_apart(value: Any) -> tuple[Any, Sequence[Any]]:
    """What it is by itself, and what it holds."""
    match value:
        case None | str() | bytes() | re.Pattern() | types.ModuleType() | type():
            return value, ()
        case numbers.Real():
            return float(value), ()
        case Handle() | np.ndarray():
            array = np.asarray(value)
            return (array.shape, hashlib.sha256(array.tobytes()).hexdigest()), ()
        case Mapping():
            return "dict", sorted(value.items(), key=lambda item: str(item[0]))
        case list() | tuple():
            return "list", value
        case functools.partial():
            return "partial", (value.func, value.args, value.keywords)
        case types.MethodType():
            return "method", (value.__func__,)
        case types.FunctionType():
            captured = []
            for cell in value.__closure__ or ():
                with contextlib.suppress(ValueError):  # a variable that has no value yet
                    captured.append(cell.cell_contents)
            return "function", (value.__code__, value.__defaults__, *captured)
        case types.CodeType():
            return (value.co_code, value.co_names), value.co_consts
    rules = {name: rule for name, rule in vars(type(value)).items() if name.startswith("_init_")}
    return type(value).__name__, (getattr(value, "__dict__", None), rules)
