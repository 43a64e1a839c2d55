"""A dictionary that cannot grow without bound."""

import contextlib
from typing import TypeVar

K = TypeVar("K")
V = TypeVar("V")


class BoundedCache(dict[K, V]):
    """Reads are those of a plain dict, since they are on every call's path. The oldest go first."""

    def __init__(self, limit: int) -> None:
        super().__init__()
        self.limit = limit

    def keep(self, key: K, value: V) -> V:
        if len(self) >= self.limit:
            with contextlib.suppress(
                KeyError, RuntimeError, StopIteration
            ):  # another thread's turn
                del self[next(iter(self))]
        self[key] = value
        return value
