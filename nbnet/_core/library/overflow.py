"""Telling whether a result in int64 has wrapped around."""

from typing import Any

import numpy as np

from ..ir.dtype import FLOAT64, INT64
from ..ir.equations import Equations, Operand
from ..ir.op import Op, no_gradient, register
from ..primitives.exact import as_type
from ..primitives.scalar import primitives as p
from ..primitives.terms import Builder, Term

_EDGE = 2.0**63


def _doubtful(where: Any, trial: Any, result: Any) -> Any:
    """`trial`, but 0 where it is too coarse to judge by and `result` bears it out."""
    gap = abs(trial - result)
    beyond = where(trial == -_EDGE, -_EDGE - 2048, trial)  # the next float64
    return where(abs(trial) > _EDGE / 2, where(gap < _EDGE / 2, 0.0, beyond), trial)


@register("_unwrapped")
class Unwrapped(Op):
    """`result`, unless `trial`, the same in float64, is no int64. An error speaks of `who`."""

    who: str
    any_type = ("trial",)
    grad = no_gradient

    def infer(self, s: Equations, trial: Operand, result: Operand) -> Any:
        return s.same(trial, result)

    def numpy(self, trial: np.ndarray, result: np.ndarray) -> np.ndarray:
        is_large = trial.size and np.abs(trial).max() > _EDGE / 2
        as_type(self.who, _doubtful(np.where, trial, result) if is_large else trial, INT64)
        return result

    def define(self, F: Builder, trial: Term, result: Term) -> Term:
        both = trial.astype(FLOAT64), result.astype(FLOAT64)
        judged = F.pointwise(lambda a, b: _doubtful(p.where, a, b), *both)
        checked = F._exact_cast(judged, dtype=INT64, who=self.who)
        return F.pointwise(lambda a, b: p.where(a == a, b, a), checked, result)
