"""Annotations that apply to every symbol made inside a `with` block."""

from collections.abc import Mapping
from typing import Any, Self

from ._core import ArgumentError, thread

__all__ = ["AttrScope", "current"]


class AttrScope:
    """`with AttrScope(lr_mult="0.1"):` annotates the symbols made inside. Inner scopes win."""

    def __init__(self, **kwargs: str) -> None:
        for key, value in kwargs.items():
            if not isinstance(value, str):
                raise ArgumentError(f"Attributes are strings, but {key} is {value!r}.")
        self._attr = kwargs

    def get(self, attr: Mapping[str, str] | None) -> dict[str, str]:
        """This scope's attributes, overridden by `attr`."""
        return {**self._attr, **(attr or {})}

    def __enter__(self) -> Self:
        thread.scopes.attribute_scopes += (AttrScope(**current().get(self._attr)),)
        return self

    def __exit__(self, *exception: Any) -> None:
        thread.scopes.attribute_scopes = thread.scopes.attribute_scopes[:-1]


def current() -> AttrScope:
    """The attributes in force on this thread."""
    entered = thread.scopes.attribute_scopes
    return entered[-1] if entered else AttrScope()
