"""PyTorch's symbolic sizes as Formulas, and the conditions under which its trace holds."""

from collections.abc import Sequence
from typing import Any

import sympy
import torch

from ..._core import UnsupportedError
from .._sizes import FUNCTIONS, Formula

SYMBOLIC = (torch.SymInt, torch.SymFloat, torch.SymBool)


class UnknownFormulaError(UnsupportedError):
    """The module has to be read for one set of sizes at a time."""


class Formulas:
    def __init__(self, inputs: Sequence[torch.Tensor]) -> None:
        self._sizes = [size for each in inputs for size in each.shape]
        self._world = inputs[0].fake_mode.shape_env
        self._places: dict[Any, Formula] = {}
        for place, size in enumerate(self._sizes):
            if isinstance(size, torch.SymInt) and size.node.expr.is_Symbol:
                self._places.setdefault(size.node.expr, Formula("size", (place,)))

    def follows_values(self, number: Any) -> bool:
        symbols = number.node.expr.free_symbols if isinstance(number, SYMBOLIC) else ()
        return any(self._world.is_unbacked_symint(x) or x.name.startswith("zuf") for x in symbols)

    def of(self, number: Any) -> Any:
        """A Formula or a plain number; None if it depends on the values of a tensor."""
        if self.follows_values(number):
            return None
        return self._converted(number.node.expr) if isinstance(number, SYMBOLIC) else number

    def conditions(self) -> list[Any]:
        """Sizes of 0 and 1 are special to PyTorch, and get Listings of their own."""
        found: list[Any] = []
        for place, size in enumerate(self._sizes):
            actual, traced = Formula("size", (place,)), self.of(size)
            relation = ("GreaterThan", (actual, 2)) if traced == actual else None
            found.append(Formula(*relation or ("Equality", (actual, traced))))
        guards = (self._world.replace(each.expr) for each in self._world.guards)
        return [
            each
            for each in dict.fromkeys([*found, *map(self._converted, guards)])
            if each is not True
        ]

    def _converted(self, expression: Any) -> Any:
        if expression in (sympy.true, sympy.false):
            return bool(expression)
        if expression.is_Number:
            return int(expression) if expression.is_Integer else float(expression)
        if expression in self._places:
            return self._places[expression]
        if (name := type(expression).__name__) not in FUNCTIONS:
            raise UnknownFormulaError(f"from_torch cannot work out the size {expression}.")
        return Formula(name, tuple(map(self._converted, expression.args)))
