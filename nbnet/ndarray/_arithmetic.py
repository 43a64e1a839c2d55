"""Functions of two operands, each of which may be an array or a number."""

import numbers
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from .._core import ArgumentError
from .ndarray import NDArray, _arithmetic

Binary = Callable[[Any, Any], Any]


def _function(name: str, words: str, on_numbers: Binary, *operators: str) -> Binary:
    """`operators` are the stems for two arrays, a number on the right, and one on the left."""
    arrays, right, left = (operators * 3)[:3]
    forward, backward = _arithmetic(arrays, right), _arithmetic(arrays, left, reflected=True)

    def function(lhs: Any, rhs: Any) -> Any:
        result = NotImplemented
        if isinstance(lhs, NDArray):
            result = forward(lhs, rhs)
        elif isinstance(rhs, NDArray):
            result = backward(rhs, lhs)
        elif isinstance(lhs, numbers.Real | np.bool_) and isinstance(rhs, numbers.Real | np.bool_):
            result = on_numbers(lhs, rhs)
        if result is NotImplemented:
            found = f"{type(lhs).__name__} and {type(rhs).__name__}"
            raise ArgumentError(f"{name} needs NDArrays or numbers, not {found}.")
        return int(result) if isinstance(result, bool) else result

    function.__name__ = function.__qualname__ = name
    function.__module__ = __package__ or __name__
    function.__doc__ = f"{words}, for arrays that broadcast, or numbers."
    return function


def _test(name: str, words: str, on_numbers: Binary, mirrored: str | None = None) -> Binary:
    words = f"1 where {words} and 0 elsewhere"
    return _function(name, words, on_numbers, name, name, mirrored or name)


add = _function("add", "`lhs + rhs`", operator.add, "add", "plus", "plus")
subtract = _function("subtract", "`lhs - rhs`", operator.sub, "sub", "minus", "rminus")
multiply = _function("multiply", "`lhs * rhs`", operator.mul, "mul")
divide = true_divide = _function("divide", "`lhs / rhs`", operator.truediv, "div", "div", "rdiv")
modulo = _function("modulo", "`lhs % rhs`", operator.mod, "mod", "mod", "rmod")
maximum = _function("maximum", "The larger of `lhs` and `rhs`", max, "maximum")
minimum = _function("minimum", "The smaller of `lhs` and `rhs`", min, "minimum")
_power = _function("power", "`lhs ** rhs`", operator.pow, "power", "power", "rpower")

equal = _test("equal", "`lhs == rhs`", operator.eq)
not_equal = _test("not_equal", "`lhs != rhs`", operator.ne)
greater = _test("greater", "`lhs > rhs`", operator.gt, "lesser")
greater_equal = _test("greater_equal", "`lhs >= rhs`", operator.ge, "lesser_equal")
lesser = _test("lesser", "`lhs < rhs`", operator.lt, "greater")
lesser_equal = _test("lesser_equal", "`lhs <= rhs`", operator.le, "greater_equal")
logical_and = _test("logical_and", "neither is zero", lambda a, b: bool(a and b))
logical_or = _test("logical_or", "either is not zero", lambda a, b: bool(a or b))
logical_xor = _test("logical_xor", "exactly one is zero", lambda a, b: bool(a) != bool(b))


def power(base: Any, exp: Any) -> Any:
    """`base ** exp`, for arrays that broadcast, or numbers."""
    return _power(base, exp)
