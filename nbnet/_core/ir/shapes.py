"""NumPy's arithmetic on shapes, in a form that leaves symbolic sizes symbolic."""

import itertools
from collections.abc import Sequence
from typing import Any

from .spec import Shape, format_shape


def broadcast_shapes(*shapes: Sequence[int]) -> Shape:
    result = []
    for column in itertools.zip_longest(*(shape[::-1] for shape in shapes), fillvalue=1):
        wide = [size for size in column if size != 1]
        if any(size != wide[0] for size in wide):
            raise ValueError(
                f"{' and '.join(format_shape(tuple(x)) for x in shapes)} do not broadcast"
            )
        result.append(wide[0] if wide else 1)
    return tuple(result[::-1])


def span(part: slice, size: int) -> tuple[int, int, int]:
    """Where a slice of an axis starts, how many items it takes, and its step."""
    step = 1 if part.step is None else int(part.step)
    if step == 0:
        raise ValueError("slice step cannot be zero")
    low, high = (0, size) if step > 0 else (-1, size - 1)

    def bound(given: int | None, default: int) -> int:
        if given is None:
            return default
        return max(given + size, low) if given < 0 else min(given, high)

    start, stop = (bound(part.start, low), bound(part.stop, high))
    if step < 0:
        start, stop = bound(part.start, high), bound(part.stop, low)
    distance = stop - start if step > 0 else start - stop
    return start, max((distance + abs(step) - 1) // abs(step), 0), step


def subscripted(shape: Shape, key: Sequence[Any]) -> Shape:
    """The shape of `x[key]`, where a tuple in `key` is the shape of an array of indices."""
    items = _without_ellipsis(list(key), len(shape))
    arrays = [item for item in items if type(item) is tuple]
    result, sizes, advanced = [], iter(enumerate(shape)), list[int]()
    for item in items:
        if item is None:
            result.append(1)
            continue
        axis, size = next(sizes)
        if type(item) is slice:
            result.append(span(item, size)[1])
            continue
        if type(item) is not tuple and not -size <= item < size:
            raise IndexError(f"index {item} is out of bounds for axis {axis} with size {size}")
        advanced.append(len(result))
    # The arrays' axes stay in their place if all the arrays and integers are neighbours.
    places = [i for i, x in enumerate(key) if not (x is None or x is ... or type(x) is slice)]
    at = advanced[0] if arrays and places[-1] - places[0] < len(places) else 0
    return (*result[:at], *broadcast_shapes(*arrays), *result[at:])


def _without_ellipsis(items: list[Any], ndim: int) -> list[Any]:
    used = sum(item is not None and item is not ... for item in items)
    if used > ndim:
        raise IndexError(f"too many indices: the array has {ndim} axes, but {used} were indexed")
    at, *others = [i for i, item in enumerate(items) if item is ...] or [len(items)]
    if others:
        raise IndexError("an index can have only one ellipsis")
    return [*items[:at], *[slice(None)] * (ndim - used), *items[at + 1 :]]
