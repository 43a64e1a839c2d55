"""Scans: results that each depend on the one before, along an axis."""

from typing import Literal

import numpy as np

from ..ir.dim import Dim
from ..ir.equations import Equations, Operand
from ..ir.op import Op, register
from ..ir.promotion import Promotion, Types, multiplying, summing
from ..ir.spec import Spec
from .reduce import accumulator
from .terms import Builder, Term


class _AlongAxis(Op):
    axis: int
    reverse: bool = False

    def _in_order(self, x: np.ndarray) -> np.ndarray:
        return np.flip(x, self.axis) if self.reverse else x

    def _shifted(self, F: Builder, x: Term, first: float, backwards: bool) -> Term:
        """For each item, the one that comes before it. `first` comes before all."""
        axis = self.axis % x.ndim
        if not x.shape[axis]:
            return x
        edge = F.full(Spec((*x.shape[:axis], 1, *x.shape[axis + 1 :]), x.dtype), first)
        rest = x[*[slice(None)] * axis, slice(1, None) if backwards else slice(-1)]
        return F.Concat(*((rest, edge) if backwards else (edge, rest)), dim=axis)

    def _carried_back(self, F: Builder, g: Term, factors: Term) -> Term:
        """The gradient of each result, with what the later ones pass back through `factors`."""
        later = self._shifted(F, factors, 0, not self.reverse)
        return F._recurrence(later, g, axis=self.axis, reverse=not self.reverse)


@register("_scan")
class Scan(_AlongAxis):
    """Running sums or products."""

    how: Literal["sum", "prod"]

    def promotion(self, types: Types) -> Promotion:
        return summing(types) if self.how == "sum" else multiplying(types)

    def infer(self, s: Equations, data: Operand) -> tuple[Dim, ...]:
        s.axis(data, self.axis)
        return s.same(data, s.out)

    def numpy(self, data: np.ndarray) -> np.ndarray:
        running = np.cumsum if self.how == "sum" else np.cumprod
        return self._in_order(running(self._in_order(data), self.axis, accumulator(data)))

    def grad(self, F: Builder, g: Term, data: Term) -> Term:
        if self.how == "sum":
            return F._scan(g, how="sum", axis=self.axis, reverse=not self.reverse)
        return self._carried_back(F, g, data) * self._shifted(F, F.output, 1, self.reverse)


@register("_recurrence")
class Recurrence(_AlongAxis):
    """`y[i] = factors[i] * y[i - 1] + terms[i]`, starting from `terms[0]`."""

    def infer(self, s: Equations, factors: Operand, terms: Operand) -> tuple[Dim, ...]:
        s.axis(terms, self.axis)
        return s.same(factors, terms, s.out)

    def numpy(self, factors: np.ndarray, terms: np.ndarray) -> np.ndarray:
        a, y = (np.moveaxis(self._in_order(x), self.axis, 0) for x in (factors, terms))
        y = y.astype(accumulator(y))
        for index in range(1, len(y)):
            y[index] += a[index] * y[index - 1]
        return self._in_order(np.moveaxis(y, 0, self.axis))

    def grad(self, F: Builder, g: Term, factors: Term, terms: Term) -> list[Term]:
        carried = self._carried_back(F, g, factors)
        return [carried * self._shifted(F, F.output, 0, self.reverse), carried]
