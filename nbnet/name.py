"""Automatic names for symbols and blocks."""

from typing import Any, Self

from ._core import thread

__all__ = ["NameManager", "Prefix", "current"]


class NameManager:
    """Numbers what has no name: `dense0`, `dense1`. Inside `with`, it is the one that is asked."""

    def __init__(self) -> None:
        self._counter: dict[str, int] = {}

    def get(self, name: str | None, hint: str) -> str:
        """`name` if there is one, and otherwise `hint` with the next number."""
        if name:
            return name
        number = self._counter.get(hint, 0)
        self._counter[hint] = number + 1
        return f"{hint}{number}"

    def __enter__(self) -> Self:
        thread.scopes.name_managers += (self,)
        return self

    def __exit__(self, *exception: Any) -> None:
        thread.scopes.name_managers = thread.scopes.name_managers[:-1]


class Prefix(NameManager):
    """A NameManager that puts `prefix` before every name, given or automatic."""

    def __init__(self, prefix: str) -> None:
        super().__init__()
        self._prefix = prefix

    def get(self, name: str | None, hint: str) -> str:
        return self._prefix + super().get(name, hint)


def current() -> NameManager:
    """The NameManager in force on this thread."""
    scopes = thread.scopes
    if not scopes.name_managers:
        scopes.name_managers = (NameManager(),)
    return scopes.name_managers[-1]
