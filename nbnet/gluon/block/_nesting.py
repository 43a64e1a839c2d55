"""Arguments and results may be nested lists of arrays, while a graph's are flat."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from ...ndarray import NDArray
from ...symbol import Symbol

ARRAY = "array"


class Fixed(NamedTuple):
    """Something among the arrays that is not one, such as None."""

    value: Any


# ARRAY, a Fixed, or a list of layouts.
Layout = Any


def flatten(nested: Any, leaves: list[Any]) -> Layout:
    """Append the arrays or symbols in `nested` to `leaves`, and return where they were."""
    if isinstance(nested, Symbol) and len(nested._outputs) != 1:
        nested = nested._each_output()
    if isinstance(nested, list | tuple):
        return [flatten(each, leaves) for each in nested]
    if isinstance(nested, NDArray | Symbol):
        leaves.append(nested)
        return ARRAY
    return Fixed(nested)


def rebuild(layout: Layout, leaves: Iterator[Any]) -> Any:
    """The reverse of `flatten`. Tuples come back as lists."""
    if isinstance(layout, list):
        return [rebuild(each, leaves) for each in layout]
    return next(leaves) if layout == ARRAY else layout.value


def fixed_values(layout: Layout) -> list[Any]:
    if isinstance(layout, list):
        return [value for each in layout for value in fixed_values(each)]
    return [] if layout == ARRAY else [layout.value]


def describe(layout: Layout) -> str:
    """Such as `(array, [array, array], None)`."""

    def words(part: Layout) -> str:
        if isinstance(part, list):
            return f"[{', '.join(map(words, part))}]"
        return part if part == ARRAY else repr(part.value)

    return f"({words(layout)[1:-1]})"


def as_format(layout: Layout) -> Any:
    """A layout as other libraries keep it in their files: 0 for an array, and -1 for None."""
    if isinstance(layout, list):
        return [as_format(each) for each in layout]
    return 0 if layout == ARRAY else -1 if layout.value is None else layout


def from_format(form: Any) -> Layout:
    """The reverse of `as_format`. MXNet also writes a list of n arrays as n."""
    if isinstance(form, list):
        return [from_format(each) for each in form]
    if isinstance(form, Fixed):
        return form
    return Fixed(None) if form < 0 else [ARRAY] * form if form else ARRAY


def _flatten(args: Any, inout_str: str = "input") -> tuple[list[Any], Layout]:
    """`flatten` as other libraries call it."""
    leaves: list[Any] = []
    layout = flatten(args, leaves)
    return leaves, as_format(layout)


def _regroup(args: Sequence[Any], fmt: Layout) -> Any:
    """`rebuild` as other libraries call it."""
    return rebuild(from_format(fmt), iter(args))
