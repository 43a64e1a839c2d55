"""Refusing `x[:, 1][0] = 5`, which writes to a copy that nobody can ever read."""

import sys

from .._core import ArgumentError, Handle, engine


def _references(handle: object) -> int:
    return sys.getrefcount(handle)


class _Probe:
    def __setitem__(self, key: int, counts: list[int]) -> None:
        counts.append(_references(self))


def _count_without_a_name() -> int:
    """How many references this Python holds to a temporary, in a function of `__setitem__`'s."""
    counts: list[int] = []
    _Probe()[0] = counts
    return counts[0]


_UNNAMED = _count_without_a_name()


def check_reachable(handle: Handle) -> None:
    """For `__setitem__` to call: someone must be able to see what is written to `handle`."""
    if sys.getrefcount(handle) > _UNNAMED or handle._array.origin is None:
        return
    if handle._array.is_sparse or handle._array.spec.nbytes != handle._array.storage.nbytes:
        return
    engine.wait_for_writer(handle._array.storage)  # whose job refers to it too
    alone = sys.getrefcount(handle._array) == sys.getrefcount(handle._array.storage) == 2
    # Newer Pythons do not count a reference that is borrowed from a local variable.
    # No generator here: its cell for `handle` would be one reference more than `_UNNAMED` counts.
    if alone and id(handle) not in map(id, sys._getframe(2).f_locals.values()):
        raise ArgumentError(
            "This writes to a temporary copy, so the value would be lost. Only a contiguous part "
            "of an array is a view. Use one index, as in x[0, 1] = 5 rather than x[:, 1][0] = 5."
        )


def has_a_name(handle: Handle) -> bool:
    """For a method to call: whether a variable of its caller's is `handle`."""
    return any(each is handle for each in sys._getframe(2).f_locals.values())
