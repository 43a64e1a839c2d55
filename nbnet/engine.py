"""Hints to the dependency engine."""

import contextlib
from collections.abc import Iterator

from ._core import ArgumentError, thread

__all__ = ["bulk", "set_bulk_size"]


def set_bulk_size(size: int) -> int:
    """Note how many small operators may be pushed as one, and return the last such number.

    In MXNet that saves the cost of queueing them. Here it is never needed, and changes nothing:
    small operators run at once on the calling thread.
    """
    if not hasattr(size, "__index__") or size < 0:
        raise ArgumentError(f"A bulk size is an integer of at least 0, not {size!r}.")
    before, thread.scopes.bulk_size = thread.scopes.bulk_size, int(size)
    return before


@contextlib.contextmanager
def bulk(size: int) -> Iterator[None]:
    """`set_bulk_size` for the length of a `with` block."""
    before = set_bulk_size(size)
    try:
        yield
    finally:
        set_bulk_size(before)
