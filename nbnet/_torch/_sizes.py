"""Numbers and conditions that follow from the inputs' sizes. They work on symbolic sizes too."""

import functools
import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any


def _folded(function: Callable[[Any, Any], Any]) -> Callable[..., Any]:
    return lambda *values: functools.reduce(function, values)


# By the name of SymPy's or PyTorch's class for each.
FUNCTIONS: dict[str, Callable[..., Any]] = {
    "Add": _folded(operator.add),
    "Mul": _folded(operator.mul),
    "And": lambda *truths: all(truths),
    "Or": lambda *truths: any(truths),
    "Not": operator.not_,
    "Max": max,
    "Min": min,
    "Abs": abs,
    "Equality": operator.eq,
    "Unequality": operator.ne,
    "LessThan": operator.le,
    "StrictLessThan": operator.lt,
    "GreaterThan": operator.ge,
    "StrictGreaterThan": operator.gt,
    "ToFloat": float,
    "TruncToInt": math.trunc,
    "RoundToInt": round,
    "OpaqueUnaryFn_sqrt": math.sqrt,
    **dict.fromkeys(("FloorDiv", "CleanDiv"), operator.floordiv),
    **dict.fromkeys(("Mod", "PythonMod"), operator.mod),
    **dict.fromkeys(("IntTrueDiv", "FloatTrueDiv"), operator.truediv),
    **dict.fromkeys(("FloorToInt", "floor"), math.floor),
    **dict.fromkeys(("CeilToInt", "ceiling"), math.ceil),
    **dict.fromkeys(("Pow", "PowByNatural", "FloatPow"), operator.pow),
}


@dataclass(frozen=True)
class Formula:
    """One of FUNCTIONS, of numbers and Formulas. `size` takes a position among all the sizes."""

    function: str
    operands: tuple[Any, ...]


def evaluate(value: Any, sizes: Sequence[Any]) -> Any:
    if not isinstance(value, Formula):
        return value
    if value.function == "size":
        return sizes[value.operands[0]]
    return FUNCTIONS[value.function](*(evaluate(each, sizes) for each in value.operands))
