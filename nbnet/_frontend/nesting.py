"""Nested lists, as blocks, loops, optimizers and `np` functions take and give them.

A leaf is whatever is not one of the containers `within`.
"""

from collections.abc import Callable, Iterable
from typing import Any

SEQUENCES = (list, tuple)
CONTAINERS = (list, tuple, dict)


def leaves(nested: Any, kind: Any = object, within: Any = SEQUENCES) -> list[Any]:
    """The leaves of type `kind`, from left to right."""
    if isinstance(nested, within):
        return [leaf for each in _items(nested) for leaf in leaves(each, kind, within)]
    return [nested] if isinstance(nested, kind) else []


def mapped(convert: Callable[[Any], Any], nested: Any, within: Any = SEQUENCES) -> Any:
    """`convert` of each leaf, in containers of the same types."""
    if not isinstance(nested, within):
        return convert(nested)
    items = [mapped(convert, each, within) for each in _items(nested)]
    if isinstance(nested, dict):
        return dict(zip(nested, items, strict=True))
    return getattr(nested, "_make", type(nested))(items)  # a named tuple has `_make`


def mapped_to_lists(convert: Callable[[Any], Any], nested: Any) -> Any:
    """As `mapped`, with lists for tuples, which is how MXNet's graphs give their results."""
    if isinstance(nested, SEQUENCES):
        return [mapped_to_lists(convert, each) for each in nested]
    return convert(nested)


def shaped_like(nested: Any, new_leaves: Iterable[Any]) -> Any:
    """`new_leaves` in the places of the leaves of `nested`, in lists."""
    remaining = iter(new_leaves)
    return mapped_to_lists(lambda _: next(remaining), nested)


def _items(container: Any) -> Iterable[Any]:
    return container.values() if isinstance(container, dict) else container
