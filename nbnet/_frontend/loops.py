"""What the loops of `nd.contrib` and `sym.contrib` ask of their arguments."""

from typing import Any

from .._core import ArgumentError
from .nesting import leaves


def checked_leaves(nested: Any, kind: type, what: str) -> list[Any]:
    """The items of `nested`, which must all be of type `kind`."""
    found = leaves(nested)
    for each in found:
        if not isinstance(each, kind):
            raise ArgumentError(
                f"{what} must be of type {kind.__name__}, or nested lists of those, "
                f"not {each!r:.60}."
            )
    return found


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
