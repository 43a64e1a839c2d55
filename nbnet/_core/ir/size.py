"""Symbolic sizes, so that a graph is prepared once for many shapes.

A Size acts as an integer. It has an example, which answers every question about it, and each
answer is kept as a condition. What was prepared then serves all sizes that meet the conditions.
So code that knows nothing of this stays right: `range(size)` just makes one of them `size == 7`.
"""

import itertools
import numbers
import operator
import sys
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeVar, Union

import numpy as np

from .site import is_users

T = TypeVar("T")
Whole = Union["Size", int]

_next_number = itertools.count().__next__


class Factor(NamedTuple):
    """A variable, or the quotient of two sizes where that is no polynomial."""

    number: int
    quotient: tuple[Whole, Whole] | None = None


Product = tuple[Factor, ...]  # in order
Terms = dict[Product, int]  # with their coefficients


class Sizes:
    """The symbolic sizes of one preparation, and what has been assumed about them."""

    def __init__(self) -> None:
        self.example = Evaluation({})
        self.is_shown = False  # to the user's code
        self.conditions: list[tuple[Callable[[Any], Any], Any]] = []
        self.answers: dict[tuple, Any] = {}  # of arithmetic and comparisons
        self._asked: set[tuple[Size, Callable[..., bool]]] = set()
        self._made: dict[frozenset[tuple[Product, int]], Size] = {}
        self._quotients: dict[tuple[Whole, Whole], Factor] = {}

    def variable(self, example: int) -> "Size":
        """A size of at least 2, since 0 and 1 are special to most operators."""
        factor = Factor(_next_number())
        self.example.variables[factor] = example
        size = self.of({(factor,): 1})
        assert isinstance(size, Size) and size > 1
        return size

    def assume(self, question: Callable[[Any], T], asked_of: Any = None) -> T:
        """The answer for the example, which every later binding has to give too."""
        answer = question(self.example if asked_of is None else asked_of)
        self.conditions.append((question, answer))
        return answer

    def compare(self, difference: "Size", relation: Callable[..., bool]) -> bool:
        if (difference, relation) not in self._asked:
            self._asked.add((difference, relation))
            self.assume(lambda values: relation(values[difference], 0))
        return relation(difference.example, 0)

    def of(self, terms: Terms) -> Whole:
        """One object for each polynomial, so that equal sizes are seen to be so at once."""
        terms = {product: count for product, count in terms.items() if count}
        if not any(terms):
            return terms.get((), 0)
        if (size := self._made.get(key := frozenset(terms.items()))) is None:
            size = self._made.setdefault(key, Size(self, terms))
        return size

    def quotient(self, above: Whole, below: Whole) -> Whole:
        whole, rest = _divided(_terms_of(above), _terms_of(below))
        remainder = self.of(rest)
        if isinstance(remainder, int) and isinstance(below, int):
            return self.of(whole) + remainder // below
        if not rest:
            return self.of(whole) if below != 0 else above // 0
        key = (remainder, below)
        factor = self._quotients.setdefault(key, Factor(_next_number(), key))
        return self.of(whole) + self.of({(factor,): 1})


class Evaluation(dict[Any, Any]):
    """`evaluation[size]` is its value, given those of the variables."""

    def __init__(self, variables: Mapping[Factor, Whole]) -> None:
        self.variables = dict(variables)

    def __missing__(self, size: Any) -> Any:
        if type(size) is not Size:
            return size
        total = 0
        for product, term in size.terms.items():
            for factor in product:
                parts = factor.quotient
                term *= self[parts[0]] // self[parts[1]] if parts else self.variables[factor]
            total += term
        self[size] = total
        return total


def _terms_of(value: Whole) -> Terms:
    return value.terms if isinstance(value, Size) else {(): value}


def _times(left: Terms, right: Terms) -> Terms:
    terms: Terms = {}
    for (a, m), (b, n) in itertools.product(left.items(), right.items()):
        product = tuple(sorted(a + b, key=operator.itemgetter(0)))
        terms[product] = terms.get(product, 0) + m * n
    return terms


def _plus(left: Terms, right: Terms, sign: int = 1) -> Terms:
    return left | {each: left.get(each, 0) + sign * count for each, count in right.items()}


def _divided(above: Terms, below: Terms) -> tuple[Terms, Terms]:
    """Long division of polynomials: the quotient and the rest."""

    def degree(product: Product) -> tuple[int, list[int]]:
        return len(product), [factor.number for factor in reversed(product)]

    lead, whole, rest = max(below, key=degree), Terms(), Terms()
    while above := {product: count for product, count in above.items() if count}:
        product = max(above, key=degree)
        left = list(product)
        for factor in lead:
            if factor in left:
                left.remove(factor)
        if len(left) + len(lead) == len(product) and above[product] % below[lead] == 0:
            whole[tuple(left)] = count = above[product] // below[lead]
            above = _plus(above, _times({tuple(left): count}, below), -1)
        else:
            rest[product] = above.pop(product)
    return whole, rest


def _arithmetic(plain: Callable[..., Any], symbolic: Callable[..., Any] | None = None) -> Any:
    """A method and its reflection. What has no symbolic form is done on the example."""

    def apply(sizes: Sizes, left: Any, right: Any) -> Any:
        if not all(isinstance(each, numbers.Real | np.ndarray) for each in (left, right)):
            return NotImplemented
        if symbolic is None or not all(_belongs(each, sizes) for each in (left, right)):
            return plain(*(int(each) if type(each) is Size else each for each in (left, right)))
        return symbolic(sizes, *(x if type(x) is Size else int(x) for x in (left, right)))

    def method(order: int) -> Any:
        def remembering(self: "Size", other: Any) -> Any:
            sizes, is_size = self.sizes, type(other) is Size
            if symbolic is None or not (other.sizes is sizes if is_size else type(other) is int):
                return apply(sizes, *(self, other)[::order])
            # Layers repeat, and so do their sums. Equal Sizes are one object, which `sizes` keeps.
            key = (remembering, id(self), is_size, id(other) if is_size else other)
            if (answer := sizes.answers.get(key)) is None:
                answer = sizes.answers[key] = symbolic(sizes, *(self, other)[::order])
            return answer

        return remembering

    return method(1), method(-1)


def _belongs(value: Any, sizes: Sizes) -> bool:
    return value.sizes is sizes if type(value) is Size else isinstance(value, numbers.Integral)


def _comparison(relation: Callable[..., bool]) -> Any:
    def compare(sizes: Sizes, left: Whole, right: Whole) -> bool:
        difference = left - right
        if isinstance(difference, Size):
            return sizes.compare(difference, relation)
        return relation(difference, 0)

    return _arithmetic(relation, compare)[0]


class Size:
    """A polynomial in sizes that are known only at each call."""

    __slots__ = ("_hash", "example", "sizes", "terms")
    __array_priority__ = 100  # so that a NumPy integer leaves the arithmetic to it

    def __init__(self, sizes: Sizes, terms: Terms) -> None:
        self.sizes, self.terms, self._hash = sizes, terms, object.__hash__(self)
        self.example: int = sizes.example[self]

    @property
    def variable(self) -> Factor:
        """For a size that is just one variable."""
        [[factor]] = self.terms
        return factor

    __add__, __radd__ = _arithmetic(
        operator.add, lambda sizes, a, b: sizes.of(_plus(_terms_of(a), _terms_of(b)))
    )
    __sub__, __rsub__ = _arithmetic(
        operator.sub, lambda sizes, a, b: sizes.of(_plus(_terms_of(a), _terms_of(b), -1))
    )
    __mul__, __rmul__ = _arithmetic(
        operator.mul, lambda sizes, a, b: sizes.of(_times(_terms_of(a), _terms_of(b)))
    )
    __floordiv__, __rfloordiv__ = _arithmetic(operator.floordiv, Sizes.quotient)
    __mod__, __rmod__ = _arithmetic(operator.mod, lambda _, a, b: a - a // b * b)
    __divmod__, __rdivmod__ = _arithmetic(divmod, lambda _, a, b: (a // b, a % b))
    __truediv__, __rtruediv__ = _arithmetic(operator.truediv)
    __pow__, __rpow__ = _arithmetic(operator.pow)
    __eq__, __ne__ = _comparison(operator.eq), _comparison(operator.ne)
    __lt__, __le__ = _comparison(operator.lt), _comparison(operator.le)
    __gt__, __ge__ = _comparison(operator.gt), _comparison(operator.ge)

    def __hash__(self) -> int:
        # As a key of the user's it has to be the number. nbnet's own caches tell sizes apart.
        if self.sizes.is_shown and is_users(sys._getframe(1).f_code.co_filename):
            return hash(int(self))
        return self._hash

    def __neg__(self) -> Whole:
        return 0 - self

    def __abs__(self) -> Whole:
        return self if self >= 0 else -self

    def __bool__(self) -> bool:
        return bool(self != 0)

    def __index__(self) -> int:
        """The number itself, and so the only one that this size may have from now on."""
        assert self == self.example
        return self.example

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        return np.array(int(self), dtype)

    def __format__(self, style: str) -> str:
        """For messages, which rules write before they know whether anything is wrong."""
        return format(self.example, style)

    def __repr__(self) -> str:
        return str(self.example)


numbers.Integral.register(Size)


def example_of(size: Any) -> int:
    """For a choice that is right for any size, and only best for this one."""
    return size.example if type(size) is Size else size


def as_whole(value: Any) -> Any:
    """As `operator.index`, but a Size stays one."""
    return value if type(value) is Size else operator.index(value)
