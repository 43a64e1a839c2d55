"""A Formula on vectors, by itself or as the epilogue of a layer."""

import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from ....primitives.scalar.formula import LEAVES, Formula
from .code import Code, Numbers, Word
from .functions import FUNCTIONS
from .lanes import Lanes

_OPERATORS = ("add", "sub", "mul", "neg", "eq", "ne", "lt", "le", "gt", "ge")
_STEPS: dict[str, Callable[..., Any]] = {name: getattr(operator, name) for name in _OPERATORS}
_STEPS |= {"div": operator.truediv, "where": lambda mask, a, b: a.choose(mask, a, b), **FUNCTIONS}
_LOGICAL = {"and": "and_", "or": "or_", "not": "not_"}
TOGETHER = 4  # vectors at a time for a long formula, each of whose steps waits for the last
COSTLY = frozenset({"exp", "expm1", "tanh", "sigmoid", "log", "log1p", "erf", "pow"})


def can_print(formula: Formula) -> bool:
    return all(kind in LEAVES or kind in _STEPS or kind in _LOGICAL for kind, *_ in formula.steps)


def vectors_together(formula: Formula) -> int:
    steps = [kind for kind, *_ in formula.steps if kind not in LEAVES]
    return TOGETHER if len(steps) > 8 or not COSTLY.isdisjoint(steps) else 1


def evaluate(
    code: Code, formula: Formula, read: Callable[[int], Lanes], scalars: Sequence[Lanes]
) -> list[Lanes]:
    """The results, where `read` gives each input."""
    values: list[Any] = []
    for kind, *arguments in formula.steps:
        if kind == "input":
            values.append(code.fitted(read(arguments[0])))
        elif kind == "scalar":
            values.append(code.fitted(scalars[arguments[0]]))
        elif kind == "const":
            values.append(code.fill(float(arguments[0])))
        else:
            step = _STEPS.get(kind) or getattr(code.builder, _LOGICAL[kind])
            values.append(step(*(values[i] for i in arguments)))
    return [values[i] for i in formula.results]


class Epilogue(NamedTuple):
    """A formula whose first input is a layer's result."""

    formula: Formula
    others: tuple[str, ...]  # whether each has "all" the result's elements, a "row" or "one"
    scalars: int


class Finisher:
    """Applies an epilogue, if there is one: a short one in the registers, a long one in the cache.

    Its `table` has the addresses of the result and of the other inputs, and then the scalars.
    """

    def __init__(self, code: Code, epilogue: Epilogue | None, table: Word) -> None:
        self.code, self.epilogue = code, epilogue
        self.together = vectors_together(epilogue.formula) if epilogue else 0
        if epilogue is not None:
            self.result, *self.others = (table[i] for i in range(1 + len(epilogue.others)))
            scalars = table + 8 * (1 + len(self.others))
            self.scalars = [scalars[i].scalar() for i in range(epilogue.scalars)]

    def store(self, sums: Lanes, place: Numbers, column: Word, count: Word | None) -> None:
        """`place` is in that `column` of the result."""
        value = self._applied(sums, place, column, count) if self.together == 1 else sums
        place.store(value, count)

    def complete(self, row: Numbers, column: Word, length: Word) -> None:
        """To be called for each run of a row, once it has been stored."""
        if self.together > 1:
            for lane, count in self.code.vectors(0, length, self.together):
                place = row + lane
                place.store(self._applied(place.load(count), place, column + lane, count), count)

    def _applied(self, sums: Lanes, place: Numbers, column: Word, count: Word | None) -> Lanes:
        assert self.epilogue is not None
        inputs = [sums]
        for address, kind in zip(self.others, self.epilogue.others, strict=True):
            if kind == "all":
                inputs.append((place.address + (address - self.result)).numbers().load(count))
            elif kind == "row":
                inputs.append((address.numbers() + column).load(count))
            else:
                inputs.append(address.numbers().repeated())
        return evaluate(self.code, self.epilogue.formula, inputs.__getitem__, self.scalars)[0]
