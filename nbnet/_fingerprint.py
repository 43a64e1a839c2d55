"""Telling a call that repeats an earlier one, as a cell that is run again does, from a new one."""

import functools
import hashlib
import numbers
import re
import types
from collections.abc import Mapping
from typing import Any

import numpy as np

from .ndarray import NDArray

_DEPTH = 8  # at which objects count as equal if their classes' names are


def fingerprint(value: Any) -> str:
    """Equal for settings that were made alike, even if their class has been defined again."""
    return hashlib.sha256(repr(_described(value, _DEPTH)).encode()).hexdigest()


def _described(value: Any, depth: int) -> Any:
    def inner(*parts: Any) -> list[Any]:
        return [_described(part, depth - 1) for part in parts] if depth else []

    match value:
        case None | str() | bytes() | re.Pattern():
            return value
        case numbers.Real():
            return float(value)
        case NDArray() | np.ndarray():
            array = np.ascontiguousarray(value.asnumpy() if isinstance(value, NDArray) else value)
            return array.shape, hashlib.sha256(array.tobytes()).hexdigest()
        case Mapping():
            return inner(*sorted(value.items(), key=lambda item: str(item[0])))
        case list() | tuple():
            return inner(*value)
        case functools.partial():
            return inner(value.func, value.args, value.keywords)
        case types.FunctionType():
            cells = [cell.cell_contents for cell in value.__closure__ or ()]
            return inner(value.__code__, value.__defaults__, cells)
        case types.CodeType():
            return inner(value.co_code, value.co_names, value.co_consts)
    methods = {k: v for k, v in vars(type(value)).items() if k.startswith("_init_")}
    return type(value).__name__, inner(getattr(value, "__dict__", None), methods)
