"""`np` operators that make an array from nothing, or from another's shape alone."""

import math

import numpy as np

from ...ir.attributes import Scalar
from ...ir.dtype import FLOAT32, INT32, DType
from ...ir.op import holds_size
from ...ir.spec import Shape
from ...primitives.scalar import primitives as p
from ...primitives.scalar.formula import Expr
from ...primitives.terms import Builder, Term
from ..creation import evenly_spaced
from ..defined import operator
from .common import FLOAT64, SOURCE, as_asked, filled, line, require, stacked


@operator("_npi_zeros", **SOURCE)
def zeros(F: Builder, *, shape: Shape, dtype: DType = FLOAT32) -> Term:
    return filled(F, shape, dtype, 0)


@operator("_npi_ones", **SOURCE)
def ones(F: Builder, *, shape: Shape, dtype: DType = FLOAT32) -> Term:
    return filled(F, shape, dtype, 1)


@operator("_npi_full", scalar_names=("value",), **SOURCE)
def full(F: Builder, *, shape: Shape, value: Scalar, dtype: DType = FLOAT32) -> Term:
    return filled(F, shape, dtype, value)


@operator("_npi_full_like", broadcasts=True, scalar_names=("fill_value",), **SOURCE)
def full_like(F: Builder, a: Term, *, fill_value: Scalar, dtype: DType | None = None) -> Term:
    # It reads `a`, so that a graph still has it as an input, and its gradient is 0, not an error.
    return F._after(filled(F, a.shape, dtype or a.dtype, fill_value), a)


@operator("_npx_constant", **SOURCE)
def constant(F: Builder, *, values: tuple[Scalar, ...], shape: Shape, dtype: DType) -> Term:
    if holds_size(values):
        return stacked([filled(F, (), dtype, each) for each in values]).reshape(shape)
    return F.constant(np.array(values, dtype).reshape(shape))


@operator("_npi_arange", **SOURCE)
def arange(
    F: Builder,
    *,
    start: Scalar,
    stop: Scalar | None = None,
    step: Scalar = 1,
    dtype: DType = FLOAT32,
) -> Term:
    return F._arange(start=start, stop=stop, step=step, dtype=dtype)


@operator("_npi_linspace", **SOURCE)
def linspace(
    F: Builder,
    *,
    start: Scalar,
    stop: Scalar,
    num: int,
    endpoint: bool = True,
    dtype: DType = FLOAT32,
) -> Term:
    require(num >= 0, f"cannot make {num} values")
    values = evenly_spaced(F, start, stop, num, endpoint)
    return as_asked(values if dtype.kind == "f" else F.floor(values), dtype, "linspace")


@operator("_npi_logspace", **SOURCE)
def logspace(
    F: Builder,
    *,
    start: Scalar,
    stop: Scalar,
    num: int,
    endpoint: bool = True,
    base: float = 10,
    dtype: DType = FLOAT32,
) -> Term:
    powers = linspace(F, start=start, stop=stop, num=num, endpoint=endpoint, dtype=FLOAT64)
    return as_asked(F.pointwise(lambda x, base: base**x, powers, base=base), dtype, "logspace")


@operator("_npi_indices", **SOURCE)
def indices(F: Builder, *, dimensions: Shape, dtype: DType = INT32) -> Term:
    require(all(n >= 0 for n in dimensions), f"cannot make a grid of shape {dimensions}")
    if not dimensions:
        return filled(F, (0,), dtype, 0)
    lines = (line(F.iota(n), axis, len(dimensions)) for axis, n in enumerate(dimensions))
    return stacked([each.exactly_as(dtype, "indices").broadcast_to(dimensions) for each in lines])


def _window(name: str, first: float, second: float, third: float = 0) -> None:
    """A sum of cosines."""

    def height(n: Expr, last: Expr) -> Expr:
        angle = math.pi * (2 * n - last) / last
        return p.where(last == 0, 1, first + second * p.cos(angle) + third * p.cos(2 * angle))

    @operator(f"_npi_{name}", **SOURCE)
    def expand(F: Builder, *, M: int, dtype: DType = FLOAT32) -> Term:
        return F.pointwise(height, F.iota(max(M, 0)).astype(FLOAT64), last=M - 1).astype(dtype)


_window("blackman", 0.42, 0.5, 0.08)
_window("hamming", 0.54, 0.46)
_window("hanning", 0.5, 0.5)
