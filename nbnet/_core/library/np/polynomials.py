"""Polynomials in `np`, highest power first, and the sliding products that multiply them."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from ...ir.equations import Equations, Operand
from ...ir.errors import Misfit
from ...ir.op import Op, register
from ...ir.promotion import arithmetic
from ...ir.spec import Spec
from ...primitives.terms import Builder, Term
from ..defined import operator
from .common import INT64, floating, joined, padded, promoted, require, with_rank


@operator("_npi_polyval")
def polyval(F: Builder, p: Term, x: Term) -> Term:
    if p.ndim != 1:
        raise Misfit("needs a vector of coefficients")
    c, x = promoted(p, x)
    total = F.zeros_like(x)
    for index in range(c.size):
        total = total * x + c[index]
    return total


def _vector(a: Term) -> Term:
    require(a.ndim <= 1, "needs vectors")
    return with_rank(a, 1)


@operator("_npx_polyadd")
def polyadd(F: Builder, a: Term, b: Term, *, subtract: bool = False) -> Term:
    size = max(a.size, b.size)
    a, b = (padded(_vector(x), 0, size - x.size, 0) for x in promoted(a, b))
    return a - b if subtract else a + b


@operator("_npx_polyint")
def polyint(F: Builder, a: Term, constant: Term) -> Term:
    a = floating(_vector(a))
    return joined([a / (a.size - F.iota(a.size)), constant.reshape((1,)).astype(a.dtype)], 0)


@operator("_npx_vander")
def vander(F: Builder, x: Term, *, N: int | None = None, increasing: bool = False) -> Term:
    N = x.size if N is None else N
    require(x.ndim == 1 and N >= 0, "needs a vector and a number of columns")
    x = x if x.dtype.kind == "f" else x.astype(INT64)
    powers = F.iota(N) if increasing else (N - 1) - F.iota(N)
    return x[:, None] ** powers.astype(x.dtype)


@register("_npx_sliding_product")
class SlidingProduct(Op):
    """The dot product of `v` with each stretch of `a`. NumPy's version needs no copy of those."""

    promotion = staticmethod(arithmetic)

    def infer(self, s: Equations, a: Operand, v: Operand) -> Any:
        return (a[0] - v[0] + 1,)

    def define(self, F: Builder, a: Term, v: Term) -> Term:
        places = F.iota(a.size - v.size + 1)[:, None] + F.iota(v.size)
        return F.take(a, places) @ v[:, None]

    def numpy(self, a: np.ndarray, v: np.ndarray) -> np.ndarray:
        return np.correlate(a, v)

    def grad(self, F: Builder, g: Term, a: Term, v: Term) -> list[Term]:
        spread = padded(g, 0, v.size - 1, v.size - 1)
        return [F._npx_sliding_product(spread, v[::-1]), F._npx_sliding_product(a, g)]

    def work(self, inputs: Sequence[Spec], outputs: Sequence[Spec]) -> int:
        return outputs[0].size * inputs[1].size


Mode = Literal["valid", "same", "full"]


@operator("_npx_correlate")
def correlate(F: Builder, a: Term, v: Term, *, mode: Mode = "valid") -> Term:
    a, v = map(_vector, promoted(a, v))
    require(a.size and v.size, "needs vectors that are not empty")
    if a.size < v.size:
        return correlate(F, v, a, mode=mode)[::-1]
    extra = v.size - 1
    before = {"valid": 0, "same": v.size // 2, "full": extra}[mode]
    after = extra - before if mode == "same" else before
    return F._npx_sliding_product(padded(a, 0, before, after), v)


@operator("_npx_convolve")
def convolve(F: Builder, a: Term, v: Term, *, mode: Mode = "full") -> Term:
    a, v = (v, a) if a.size < v.size else (a, v)
    return correlate(F, a, _vector(v)[::-1], mode=mode)
