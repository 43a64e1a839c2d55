"""Typed attributes: from what users pass or JSON holds, and back to lossless strings."""

import ast
import numbers
import re
import types
import typing
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import numpy as np

from .dtype import DType, as_dtype
from .scalars import Given
from .size import Size

# A number that keeps its kind, so that large integers lose no digits.
Scalar = int | float

REQUIRED: Any = object()
Parser = Callable[[Any], Any]


class Attribute(NamedTuple):
    """One declared attribute of an operator. `parse` raises ValueError or TypeError."""

    parse: Parser
    expects: str
    default: Any
    annotation: Any


def declare(annotation: Any, default: Any = REQUIRED) -> Attribute:
    return Attribute(*_reader(annotation), default, annotation)


def to_text(value: Any) -> str:
    """The string that stands for `value` in JSON."""
    if isinstance(value, np.generic):
        value = value.item()
    return value.name if isinstance(value, DType | np.dtype) else str(value)


def _literal(value: Any) -> Any:
    """`value`, with text and NumPy objects turned into the Python values that they spell."""
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if not isinstance(value, str):
        return value
    try:
        return ast.literal_eval(re.sub(r"(?<=\d)L\b", "", value.strip()))  # Python 2 wrote 3L
    except (ValueError, SyntaxError, MemoryError, RecursionError):
        return float(value)  # inf and nan


def _scalar(value: Any) -> Any:
    if type(value) in (float, int, Size, Given):
        return value
    value = _literal(value)
    if not isinstance(value, numbers.Real):
        raise TypeError
    return int(value) if isinstance(value, numbers.Integral) else float(value)


def _integer(value: Any) -> Any:
    number = _scalar(value)
    if type(number) is Size and not -1 <= number <= 1:  # those may be codes, as in a reshape
        return number
    if isinstance(number, float) and not number.is_integer():
        raise ValueError
    return int(number)


def _real(value: Any) -> Any:
    return value * 1.0 if type(value) is Given else float(_scalar(value))


def _flag(value: Any) -> bool:
    value = _literal(value.capitalize() if isinstance(value, str) else value)
    if value not in (0, 1):
        raise ValueError
    return bool(value)


def _text(value: Any) -> str:
    if not isinstance(value, str):
        raise TypeError
    return value


_SIMPLE: dict[Any, tuple[Parser, str]] = {
    int: (_integer, "an integer"),
    float: (_real, "a number"),
    Scalar: (_scalar, "a number"),
    bool: (_flag, "True or False"),
    str: (_text, "a string"),
    DType: (as_dtype, "an array type such as 'float32'"),
}


def _reader(annotation: Any) -> tuple[Parser, str]:
    """The parser for an annotation, and what it accepts in words."""
    if annotation in _SIMPLE:
        return _SIMPLE[annotation]
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is Literal:
        return _choice(arguments)
    if origin in (types.UnionType, typing.Union) and type(None) in arguments:
        rest = tuple(argument for argument in arguments if argument is not type(None))
        return _optional(*_reader(typing.Union[rest]))  # noqa: UP007
    if origin is tuple and arguments[1:] == (...,):
        return _sequence(*_reader(arguments[0]))
    return (lambda value: value), "any value"  # objects, which only internal operators take


def _choice(options: tuple[Any, ...]) -> tuple[Parser, str]:
    by_text = {str(option): option for option in options}

    def parse(value: Any) -> Any:
        if str(value) not in by_text:
            raise ValueError
        return by_text[str(value)]

    return parse, "one of " + ", ".join(map(repr, options))


def _optional(inner: Parser, expects: str) -> tuple[Parser, str]:
    def parse(value: Any) -> Any:
        absent = value is None or (isinstance(value, str) and value == "None")
        return None if absent else inner(value)

    return parse, f"{expects}, or None"


def _sequence(item: Parser, expects: str) -> tuple[Parser, str]:
    def parse(value: Any) -> tuple[Any, ...]:
        value = _literal(value)
        return tuple(map(item, value if isinstance(value, tuple | list | range) else [value]))

    return parse, f"a tuple in which each item is {expects}"
