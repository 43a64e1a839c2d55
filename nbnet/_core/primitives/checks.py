"""Checks of values, for definitions. An error speaks of the operator that the user wrote."""

from collections.abc import Callable
from typing import Any, Literal

import numpy as np

from ..ir.dim import Dim
from ..ir.equations import Equations, Operand
from ..ir.errors import ArgumentError
from ..ir.op import Op, no_gradient, register
from .indices import checked_indices, checked_labels, checked_lengths
from .terms import Builder, Term


@register("_checked")
class Checked(Op):
    """`data`, of which `test` has to hold. It takes an array, or a number in a scalar body."""

    test: object
    problem: str  # with `{}` for the first wrong value
    role: Literal["label", "parameter"]

    def to_strings(self) -> dict[str, str]:
        return {"role": self.role}

    def infer(self, s: Equations, data: Operand) -> tuple[Dim, ...]:
        return s.same(data, s.out)

    def numpy(self, data: np.ndarray) -> np.ndarray:
        if not (valid := self.test(data)).all():  # type: ignore[operator]
            raise ArgumentError(self.problem.replace("{}", f"{data[~valid].flat[0]:g}"))
        return data

    def grad(self, F: Builder, g: Term, data: Term) -> Term:
        return g


@register("_indices")
class Indices(Op):
    """`data` as int64. It has to hold whole numbers from `least` up to, but not, `size`."""

    owner: Op
    least: int = 0
    size: int | None = None  # lengths may have no limit
    noun: Literal["index", "label", "length"] = "index"
    advice: str = ""
    grad = no_gradient

    def to_strings(self) -> dict[str, str]:
        return {"least": str(self.least), "size": str(self.size)}

    def infer(self, s: Equations, data: Operand) -> tuple[Dim, ...]:
        return s.same(data, s.out)

    def infer_type(self, s: Equations, *inputs: Operand) -> None:
        s.set_type(s.out, np.int64)

    def numpy(self, data: np.ndarray) -> np.ndarray:
        if self.size is None:
            return checked_lengths(self.owner, data, self.least)
        if self.noun == "length":
            return checked_lengths(self.owner, data, self.least, self.size - 1)
        if self.noun == "label":
            return checked_labels(self.owner, data, self.size, self.advice)
        return checked_indices(self.owner, data, self.size, self.least)


def checked(x: Term, test: Callable[[Any], Any], role: str, problem: str) -> Term:
    return x.F._checked(x, test=test, role=role, problem=problem)


def indices(op: Op, x: Term, size: int, least: int = 0) -> Term:
    return x.F._indices(x, owner=op, least=least, size=size)


def labels(op: Op, x: Term, classes: int, advice: str = "") -> Term:
    return x.F._indices(x, owner=op, size=classes, noun="label", advice=advice)


def lengths(op: Op, x: Term, least: int = 0, most: int | None = None) -> Term:
    size = None if most is None else most + 1
    return x.F._indices(x, owner=op, least=least, size=size, noun="length")
