"""Tracing a function of numbers into a flat list of steps."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Union

Number = Union["Expr", int, float]

# ("input", n), ("scalar", n), ("const", repr of a number), or a primitive and the steps it reads.
Step = tuple[Any, ...]
LEAVES = ("input", "scalar", "const")
CONDITIONS = frozenset({"lt", "le", "gt", "ge", "eq", "ne", "and", "or", "not"})

# From integers, the first give integers of no greater size, and the second of any size.
_CHOICES = CONDITIONS | {"where", "maximum", "minimum", "floor", "ceil", "trunc", *LEAVES}
_CHOICES |= {"bit_and", "bit_or", "bit_xor", "shift_right", "gcd"}
_ARITHMETIC = frozenset({"add", "sub", "mul", "mod", "pow", "neg", "abs"})


class Formula(NamedTuple):
    """Results as a function of array elements (inputs) and of run-time numbers (scalars)."""

    steps: tuple[Step, ...]
    results: tuple[int, ...]

    def uses(self, leaf: str) -> list[int]:
        """The numbers of the inputs, or of the scalars, that it reads."""
        return sorted(step[1] for step in self.steps if step[0] == leaf)

    def is_condition(self) -> bool:
        """Whether its result is 1 where something holds, and 0 elsewhere."""
        kind, *arguments = self.steps[self.results[0]]
        choices = [self.steps[i] for i in arguments[1:]] if kind == "where" else []
        return choices == [("const", "1.0"), ("const", "0.0")]

    def only_chooses(self) -> bool:
        return all(step[0] in _CHOICES for step in self.steps)

    def keeps_integers(self) -> bool:
        """Whether its results are whole numbers if its inputs and scalars are."""
        computing = [step for step in self.steps if step[0] not in (*CONDITIONS, *LEAVES)]
        used = (self.steps[index] for step in computing for index in step[1:])
        is_whole = all(float(step[1]).is_integer() for step in used if step[0] == "const")
        return is_whole and all(step[0] in _CHOICES | _ARITHMETIC for step in computing)

    def replay(self, trace: "Trace", inputs: Sequence[Any], scalars: Sequence[Any]) -> list["Expr"]:
        """Trace it again on other arguments. Returns the Expr of every step."""
        values: list[Expr] = []
        for kind, *arguments in self.steps:
            if kind == "const":
                values.append(trace.step(kind, *arguments))
            elif kind in LEAVES:
                values.append((inputs if kind == "input" else scalars)[arguments[0]])
            else:
                values.append(trace.step(kind, *(values[i].index for i in arguments)))
        return values

    def renumbered(self) -> "Formula":
        """The same formula, with the inputs that it reads numbered from 0."""
        used = self.uses("input")
        steps = (("input", used.index(s[1])) if s[0] == "input" else s for s in self.steps)
        return Formula(tuple(steps), self.results)


class Trace:
    """A formula being written. A step that it already has is not added twice."""

    def __init__(self) -> None:
        self._numbers: dict[Step, int] = {}

    def step(self, *step: Any) -> "Expr":
        if step[0] == "where" and step[2] == step[3]:
            step = list(self._numbers)[step[2]]
        return Expr(self, self._numbers.setdefault(step, len(self._numbers)), step[0])

    def leaves(self, kind: str, count: int) -> list["Expr"]:
        return [self.step(kind, i) for i in range(count)]

    def number(self, value: Number) -> "Expr":
        """`value` as a number: a constant gets a step, and a condition becomes 1 or 0."""
        if not isinstance(value, Expr):
            return self.step("const", repr(float(value)))
        return apply("where", value, 1, 0) if value.kind in CONDITIONS else value

    def finish(self, results: Sequence[Number]) -> Formula:
        """The formula for `results`, without the steps that they do not need."""
        wanted = [self.number(result).index for result in results]
        steps, needed = list(self._numbers), set(wanted)
        for index in reversed(range(len(steps))):
            if index in needed and steps[index][0] not in LEAVES:
                needed.update(steps[index][1:])
        new = {old: i for i, old in enumerate(sorted(needed))}
        kept = (steps[old] for old in new)
        moved = (s if s[0] in LEAVES else (s[0], *(new[i] for i in s[1:])) for s in kept)
        return Formula(tuple(moved), tuple(new[i] for i in wanted))


def apply(primitive: str, *arguments: Number) -> "Expr":
    trace = next(each.trace for each in arguments if isinstance(each, Expr))
    conditions = {"where": 1, "and": 2, "or": 2, "not": 1}.get(primitive, 0)
    operands = [
        _condition(trace, each) if i < conditions else trace.number(each)
        for i, each in enumerate(arguments)
    ]
    return trace.step(primitive, *(operand.index for operand in operands))


def _condition(trace: Trace, value: Number) -> "Expr":
    if isinstance(value, Expr) and value.kind in CONDITIONS:
        return value
    return trace.number(value) != 0


def _operator(primitive: str, swapped: bool = False) -> Callable[..., "Expr"]:
    if swapped:
        return lambda self, other: apply(primitive, other, self)
    return lambda self, *other: apply(primitive, self, *other)


class Expr:
    """A number inside a scalar body. Branch with `where`, and join conditions with `&` and `|`."""

    def __init__(self, trace: Trace, index: int, kind: str) -> None:
        self.trace = trace
        self.index = index
        self.kind = kind

    __add__, __radd__ = _operator("add"), _operator("add", swapped=True)
    __sub__, __rsub__ = _operator("sub"), _operator("sub", swapped=True)
    __mul__, __rmul__ = _operator("mul"), _operator("mul", swapped=True)
    __truediv__, __rtruediv__ = _operator("div"), _operator("div", swapped=True)
    __pow__, __rpow__ = _operator("pow"), _operator("pow", swapped=True)
    __mod__, __rmod__ = _operator("mod"), _operator("mod", swapped=True)
    __neg__, __abs__ = _operator("neg"), _operator("abs")
    __lt__, __le__ = _operator("lt"), _operator("le")
    __gt__, __ge__ = _operator("gt"), _operator("ge")
    __eq__: Callable[..., "Expr"] = _operator("eq")  # type: ignore[assignment]
    __ne__: Callable[..., "Expr"] = _operator("ne")  # type: ignore[assignment]
    __and__, __or__, __invert__ = _operator("and"), _operator("or"), _operator("not")

    def __bool__(self) -> bool:
        raise TypeError("a scalar body cannot use `if`; branch with where(condition, a, b)")


def trace_body(body: Callable[..., Any], inputs: int, scalars: Sequence[str] = ()) -> Formula:
    """The formula of `body(*inputs, **scalars)`, which returns a number or a tuple of them."""
    trace = Trace()
    named = dict(zip(scalars, trace.leaves("scalar", len(scalars)), strict=True))
    results = body(*trace.leaves("input", inputs), **named)
    return trace.finish(results if isinstance(results, tuple) else [results])
