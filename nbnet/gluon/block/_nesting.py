"""Arguments and results may be nested lists of arrays, while a graph's are flat."""

import numbers
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from ..._frontend import nesting
from ...ndarray import NDArray
from ...symbol.symbol import Symbol, ungrouped

ARRAY = "array"


@dataclass(frozen=True)
class Fixed:
    """Something among the arrays that is not one, such as None."""

    value: Any


# ARRAY, a Fixed, or a list of layouts.
Layout = Any


def flatten(nested: Any, leaves: list[Any]) -> Layout:
    """Append the arrays or symbols in `nested` to `leaves`, and return where they were."""
    if isinstance(parts := ungrouped(nested), nesting.SEQUENCES):
        return [flatten(each, leaves) for each in parts]
    if isinstance(nested, NDArray | Symbol):
        leaves.append(nested)
        return ARRAY
    return Fixed(nested)


def rebuild(layout: Layout, leaves: Iterator[Any]) -> Any:
    """The reverse of `flatten`. Tuples come back as lists."""
    return nesting.mapped(lambda part: next(leaves) if part == ARRAY else part.value, layout)


def fixed_values(layout: Layout) -> list[Any]:
    return [each.value for each in nesting.leaves(layout, Fixed)]


def _is_integer(part: Layout) -> bool:
    if part == ARRAY:
        return False
    return isinstance(part.value, numbers.Integral) and not isinstance(part.value, bool)


def integers_in(layout: Layout) -> list[int]:
    return [int(each.value) for each in nesting.leaves(layout, Fixed) if _is_integer(each)]


def with_integers(layout: Layout, integers: Iterator[Any]) -> Layout:
    return nesting.mapped(lambda part: Fixed(next(integers)) if _is_integer(part) else part, layout)


def form_of(layout: Layout) -> Any:
    """All of it but the values of its integers, as a key."""
    if isinstance(layout, list):
        return tuple(map(form_of, layout))
    return layout if layout == ARRAY else int if _is_integer(layout) else repr(layout.value)


def describe(layout: Layout) -> str:
    """Such as `(array, [array, array], None)`."""

    def words(part: Layout) -> str:
        if isinstance(part, list):
            return f"[{', '.join(map(words, part))}]"
        return part if part == ARRAY else repr(part.value)

    return f"({words(layout)[1:-1]})"


def as_format(layout: Layout) -> Any:
    """A layout as other libraries keep it in their files: 0 for an array, and -1 for None."""

    def code(part: Layout) -> Any:
        return 0 if part == ARRAY else -1 if part.value is None else part

    return nesting.mapped(code, layout)


def from_format(form: Any) -> Layout:
    """The reverse of `as_format`. MXNet also writes a list of n arrays as n."""

    def part(code: Any) -> Layout:
        if isinstance(code, Fixed):
            return code
        return Fixed(None) if code < 0 else [ARRAY] * code if code else ARRAY

    return nesting.mapped_to_lists(part, form)


def _flatten(args: Any, inout_str: str = "input") -> tuple[list[Any], Layout]:
    """`flatten` as other libraries call it."""
    leaves: list[Any] = []
    layout = flatten(args, leaves)
    return leaves, as_format(layout)


def _regroup(args: Sequence[Any], fmt: Layout) -> Any:
    """`rebuild` as other libraries call it."""
    return rebuild(from_format(fmt), iter(args))
