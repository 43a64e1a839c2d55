"""The nested lists of arrays that loops and branches take and give."""

from collections.abc import Iterator
from typing import Any

from .._core.ir.errors import ArgumentError


def leaves_of(nested: Any, kind: type, what: str) -> list[Any]:
    """The items of type `kind`, from left to right."""
    if isinstance(nested, list | tuple):
        return [leaf for each in nested for leaf in leaves_of(each, kind, what)]
    if not isinstance(nested, kind):
        raise ArgumentError(
            f"{what} must be of type {kind.__name__}, or nested lists of those, not {nested!r:.60}."
        )
    return [nested]


def shaped_like(nested: Any, leaves: Iterator[Any]) -> Any:
    """`leaves` in the places of the items of `nested`. Tuples become lists."""
    if isinstance(nested, list | tuple):
        return [shaped_like(each, leaves) for each in nested]
    return next(leaves)


def outputs_and_states(returned: Any, who: str) -> tuple[Any, Any]:
    """What the body of a loop gave. None stands for no arrays."""
    if not isinstance(returned, list | tuple) or len(returned) != 2:
        raise ArgumentError(f"The body of {who} must give a pair: its outputs, and the new states.")
    outputs, states = returned
    return [] if outputs is None else outputs, [] if states is None else states


def iteration_limit(max_iterations: Any) -> int:
    if max_iterations is None:
        raise ArgumentError("while_loop needs max_iterations, the number of rows in its outputs.")
    if (limit := int(max_iterations)) < 0:
        raise ArgumentError(f"max_iterations cannot be negative, but is {limit}.")
    return limit
