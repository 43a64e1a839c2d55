"""Functions of two operands, each of which may be a Symbol or a number. None broadcasts."""

import math
import numbers
import operator
from collections.abc import Callable
from typing import Any

from .._core import ArgumentError
from .symbol import Symbol, _arithmetic


def _apply(name: str, on_numbers: Callable, left: Any, right: Any, reflected: str = "") -> Any:
    result = NotImplemented
    if isinstance(left, Symbol):
        result = _arithmetic(f"_{name}", name)(left, right)
    elif isinstance(right, Symbol):
        result = _arithmetic(None, reflected or name)(right, left)
    elif isinstance(left, numbers.Real) and isinstance(right, numbers.Real):
        result = on_numbers(left, right)
    if result is NotImplemented:
        found = f"{type(left).__name__} and {type(right).__name__}"
        raise ArgumentError(f"{name} needs Symbols or numbers, not {found}.")
    return result


def maximum(left: Any, right: Any) -> Any:
    """The larger of the two, for Symbols of one shape, or numbers."""
    return _apply("maximum", max, left, right)


def minimum(left: Any, right: Any) -> Any:
    """The smaller of the two, for Symbols of one shape, or numbers."""
    return _apply("minimum", min, left, right)


def hypot(left: Any, right: Any) -> Any:
    """`sqrt(left**2 + right**2)`, for Symbols of one shape, or numbers."""
    return _apply("hypot", math.hypot, left, right)


def power(base: Any, exp: Any) -> Any:
    """`base ** exp`, for Symbols of one shape, or numbers."""
    return _apply("power", operator.pow, base, exp, reflected="rpower")
