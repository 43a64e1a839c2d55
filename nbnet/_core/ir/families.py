"""Calls whose shapes differ only in some sizes, and what has been prepared for them."""

import threading
from collections.abc import Callable, Sequence
from typing import Generic, NamedTuple, TypeVar

from .binding import Binding
from .size import Factor, Size, Sizes, Whole

T = TypeVar("T")
_MOST_PREPARED = 32


class Member(NamedTuple):
    numbers: Sequence[Whole]
    sizes: Sizes


class Family(Generic[T]):
    """Prepares a thing for a list of numbers, with a symbol for each that has been seen to vary.

    So a model of fixed shapes never meets a Size, and one of many lengths is prepared twice.
    """

    def __init__(self) -> None:
        self._first: Sequence[int] | None = None
        self._varying: set[int] = set()
        self._prepared: list[tuple[Member, T]] = []
        self._lock = threading.RLock()

    def find(
        self, numbers: Sequence[int], prepare: Callable[[Sequence[Whole], Sizes], T]
    ) -> tuple[T, Binding]:
        """What serves these numbers, and the values that they give to its sizes."""
        with self._lock:
            for member, thing in reversed(self._prepared):
                if (binding := _fitted(member, numbers)) is not None:
                    return thing, binding
            self._first = first = numbers if self._first is None else self._first
            self._varying.update(i for i, number in enumerate(numbers) if number != first[i])
            member, thing = self._prepare(numbers, prepare)
            self._prepared = [*self._prepared[1 - _MOST_PREPARED :], (member, thing)]
            return thing, Binding(member.sizes, member.sizes.example.variables)

    def _prepare(
        self, numbers: Sequence[int], prepare: Callable[[Sequence[Whole], Sizes], T]
    ) -> tuple[Member, T]:
        sizes = Sizes()
        # Sizes that are equal now most likely have to be, and share a symbol.
        free = {numbers[i]: None for i in sorted(self._varying) if numbers[i] > 1}
        symbols = {number: sizes.variable(number) for number in free}
        if symbols:
            general = [
                symbols.get(n, n) if i in self._varying else n for i, n in enumerate(numbers)
            ]
            try:
                return Member(general, sizes), prepare(general, sizes)
            except Exception:
                sizes = Sizes()  # with plain numbers it works, or fails in the user's terms
        return Member(numbers, sizes), prepare(numbers, sizes)


def _fitted(member: Member, numbers: Sequence[int]) -> Binding | None:
    values: dict[Factor, int] = {}
    for wanted, number in zip(member.numbers, numbers, strict=True):
        if type(wanted) is Size:
            wanted = values.setdefault(wanted.variable, number)
        if wanted != number:
            return None
    binding = Binding(member.sizes, values)
    return binding if binding.is_allowed() else None
