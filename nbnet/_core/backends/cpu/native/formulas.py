"""A Formula on vectors, by itself or as the epilogue of a layer."""

import math
import operator
from collections.abc import Callable, Iterator, Sequence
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
_MOST_PIECES = 6  # of a layer's result, for which there are registers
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


class Piece(NamedTuple):
    """One vector of a layer's result."""

    sums: Lanes
    place: Numbers
    column: Word
    lanes: Word | None = None  # how many exist, if not all do


class Finisher:
    """Applies an epilogue, if there is one, to sums that are still in the registers.

    Its `table` has the addresses of the result and of the other inputs, and then the scalars.
    """

    def __init__(self, code: Code, epilogue: Epilogue | None, table: Word) -> None:
        self.code, self.epilogue = code, epilogue
        if epilogue is not None:
            self.result, *self.others = (table[i] for i in range(1 + len(epilogue.others)))
            scalars = table + 8 * (1 + len(self.others))
            self.scalars = [scalars[i].scalar() for i in range(epilogue.scalars)]

    def store(self, pieces: Sequence[Piece]) -> None:
        is_long = self.epilogue is not None and vectors_together(self.epilogue.formula) > 1
        together = math.ceil(len(pieces) / math.ceil(len(pieces) / _MOST_PIECES)) if is_long else 1
        for start in range(0, len(pieces), together):
            group = pieces[start : start + together]
            for piece, value in zip(group, self._applied(group), strict=True):
                piece.place.store(value, piece.lanes)

    def _applied(self, group: Sequence[Piece]) -> list[Lanes]:
        if self.epilogue is None:
            return [piece.sums for piece in group]
        inputs = [*map(Lanes.joined, zip(*map(self._inputs, group), strict=True))]
        wide = Code(self.code.builder, inputs[0].width)
        [result] = evaluate(wide, self.epilogue.formula, inputs.__getitem__, self.scalars)
        return result.split(self.code.lanes)

    def _inputs(self, piece: Piece) -> Iterator[Lanes]:
        assert self.epilogue is not None
        yield piece.sums
        for address, kind in zip(self.others, self.epilogue.others, strict=True):
            if kind == "all":
                yield (piece.place.address + (address - self.result)).numbers().load(piece.lanes)
            elif kind == "row":
                yield (address.numbers() + piece.column).load(piece.lanes)
            else:
                yield address.numbers().repeated()
