"""Sizes as the unknowns of shape equations. A known size remembers how it came about."""

import operator
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, NamedTuple, Union

from .size import Size

if TYPE_CHECKING:
    from .graph import Node

Extent = Union["Dim", int]


class Undecided(Exception):  # noqa: N818
    """A rule needs something that is not known yet. The solver tries it again later."""


class Origin(NamedTuple):
    """The node that first had a size, on which axis, and by what arithmetic."""

    node: "Node"
    axis: int
    formula: str | None = None


_ARITHMETIC = {"+": operator.add, "-": operator.sub, "×": operator.mul, "//": operator.floordiv}
_BINDING = {"+": 1, "-": 1, "×": 2, "//": 2}


class Dim:
    """One size, known or not.

    Arithmetic on an unknown size gives an unknown size. Anything that needs the number itself,
    such as `int` or a comparison, raises `Undecided`.
    """

    __slots__ = ("_same_as", "_value", "origin", "terms")

    def __init__(self, value: int | None = None, origin: Origin | None = None) -> None:
        self._value = value
        self._same_as: Dim | None = None
        self.origin = origin
        self.terms: tuple[Dim, str, Dim] | None = None

    @staticmethod
    def of(size: "Extent | None") -> "Dim":
        if isinstance(size, Dim):
            return size.root
        return Dim(size if size is None or type(size) is Size else int(size))

    @property
    def root(self) -> "Dim":
        """The one Dim that stands for all those found equal to this."""
        root = self
        while root._same_as is not None:
            root = root._same_as
        if root is not self:
            self._same_as = root
        return root

    @property
    def value(self) -> int | None:
        return self.root._value

    def become(self, other: "Dim") -> None:
        """Record that this unknown size equals `other`."""
        if self.root is not other.root:
            self.root._same_as = other.root

    def sources(self) -> list["Dim"]:
        """The sizes of existing arrays that this one was computed from."""
        found, stack = [], [self.root]
        while stack:
            dim = stack.pop()
            if dim.origin is not None:
                found.append(dim)
            elif dim.terms is not None:
                stack += (dim.terms[2], dim.terms[0])
        return found

    def formula(self, binding: int = 0) -> str:
        """The arithmetic that one rule did to get this size, such as `(16 + 2 - 3) // 2 + 1`."""
        if self.terms is None or self.origin is not None:
            return str(self._value)
        left, sign, right = self.terms
        text = f"{left.formula(_BINDING[sign])} {sign} {right.formula(_BINDING[sign] + 1)}"
        return f"({text})" if _BINDING[sign] < binding else text

    @property
    def known(self) -> int:
        """Its value, which stays symbolic where `int` would fix it."""
        if (value := self.value) is None:
            raise Undecided
        return value

    def __index__(self) -> int:
        return int(self.known)

    def __add__(self, other: Extent) -> "Dim":
        return _combine(self, "+", other)

    def __radd__(self, other: Extent) -> "Dim":
        return _combine(other, "+", self)

    def __sub__(self, other: Extent) -> "Dim":
        return _combine(self, "-", other)

    def __rsub__(self, other: Extent) -> "Dim":
        return _combine(other, "-", self)

    def __mul__(self, other: Extent) -> "Dim":
        return _combine(self, "×", other)

    def __rmul__(self, other: Extent) -> "Dim":
        return _combine(other, "×", self)

    def __floordiv__(self, other: Extent) -> "Dim":
        return _combine(self, "//", other)

    def __mod__(self, other: Extent) -> int:
        return self.known % _known(other)

    def __eq__(self, other: object) -> bool:
        return self.known == _known(other)

    def __lt__(self, other: Extent) -> bool:
        return self.known < _known(other)

    def __le__(self, other: Extent) -> bool:
        return self.known <= _known(other)

    def __gt__(self, other: Extent) -> bool:
        return self.known > _known(other)

    def __ge__(self, other: Extent) -> bool:
        return self.known >= _known(other)

    def __bool__(self) -> bool:
        return self.known != 0

    __hash__ = None  # type: ignore[assignment]

    def __repr__(self) -> str:
        return "?" if self.value is None else str(self.value)


def _known(size: Any) -> Any:
    return size.known if isinstance(size, Dim) else size


def _combine(a: Extent, sign: str, b: Extent) -> Dim:
    # Neutral constants are dropped, so that the size keeps its identity even while unknown.
    if not isinstance(b, Dim) and b == (0 if sign in "+-" else 1):
        return Dim.of(a)
    if not isinstance(a, Dim) and (sign, a) in (("+", 0), ("×", 1)):
        return Dim.of(b)
    left, right = Dim.of(a), Dim.of(b)
    if left.value is None or right.value is None:
        return Dim()
    result = Dim(_ARITHMETIC[sign](left.value, right.value))
    result.terms = (left, sign, right)
    return result


def product(sizes: Iterable[Extent]) -> Dim:
    total: Extent = 1
    for size in sizes:
        total = total * size
    return Dim.of(total)
