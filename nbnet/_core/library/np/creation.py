"""`np` operators that make an array from nothing, or from another's shape alone."""

from typing import Any

import numpy as np

from ...ir.attributes import Scalar
from ...ir.spec import FLOAT32, Shape, Spec
from ...primitives.terms import Builder, Term
from ..defined import operator
from .common import SOURCE, filled, require


@operator("_npi_zeros", **SOURCE)
def zeros(F: Builder, *, shape: Shape, dtype: np.dtype = FLOAT32) -> Term:
    return filled(F, shape, dtype, 0)


@operator("_npi_ones", **SOURCE)
def ones(F: Builder, *, shape: Shape, dtype: np.dtype = FLOAT32) -> Term:
    return filled(F, shape, dtype, 1)


@operator("_npi_full", scalar_names=("value",), **SOURCE)
def full(F: Builder, *, shape: Shape, value: Scalar, dtype: np.dtype = FLOAT32) -> Term:
    return filled(F, shape, dtype, value)


@operator("_npi_full_like", broadcasts=True, scalar_names=("fill_value",), **SOURCE)
def full_like(F: Builder, a: Term, *, fill_value: Scalar, dtype: np.dtype | None = None) -> Term:
    # It reads `a`, so that a graph still has it as an input, and its gradient is 0, not an error.
    return F._after(filled(F, a.shape, dtype or a.dtype, fill_value), a)


@operator("_npx_constant", **SOURCE)
def constant(F: Builder, *, values: tuple[Scalar, ...], shape: Shape, dtype: np.dtype) -> Term:
    return F.constant(np.array(values, dtype).reshape(shape))


@operator("_npi_arange", **SOURCE)
def arange(
    F: Builder,
    *,
    start: Scalar,
    stop: Scalar | None = None,
    step: Scalar = 1,
    dtype: np.dtype = FLOAT32,
) -> Term:
    return F._arange(start=start, stop=stop, step=step, dtype=dtype)


@operator("_npi_linspace", **SOURCE)
def linspace(
    F: Builder,
    *,
    start: float,
    stop: float,
    num: int,
    endpoint: bool = True,
    dtype: np.dtype = FLOAT32,
) -> Term:
    return F._linspace(start=start, stop=stop, num=num, endpoint=endpoint, dtype=dtype)


@operator("_npi_logspace", **SOURCE)
def logspace(
    F: Builder,
    *,
    start: float,
    stop: float,
    num: int,
    endpoint: bool = True,
    base: float = 10,
    dtype: np.dtype = FLOAT32,
) -> Term:
    powers = F._linspace(start=start, stop=stop, num=num, endpoint=endpoint, dtype="float64")
    return F._rpower_scalar(powers, scalar=base).astype(dtype)


@operator("_npi_eye", **SOURCE)
def eye(F: Builder, *, N: int, M: int | None = None, k: int = 0, dtype: np.dtype = FLOAT32) -> Term:
    return filled(F, (N, 0), dtype, 0) if M == 0 else F._eye(N=N, M=M, k=k, dtype=dtype)


@operator("_npi_identity", **SOURCE)
def identity(F: Builder, *, shape: Shape, dtype: np.dtype = FLOAT32) -> Term:
    return eye(F, N=shape[0], dtype=dtype)


@operator("_npi_indices", **SOURCE)
def indices(F: Builder, *, dimensions: Shape, dtype: np.dtype = np.dtype("int32")) -> Term:  # noqa: B008
    require(min(dimensions, default=0) >= 0, f"cannot make a grid of shape {dimensions}")
    spec = Spec((len(dimensions), *dimensions), dtype)
    return F.call(np.indices, (), spec, dimensions=dimensions)


def _window(function: Any) -> None:
    @operator(f"_npi_{function.__name__}", **SOURCE)
    def expand(F: Builder, *, M: int, dtype: np.dtype = FLOAT32) -> Term:
        return F.call(function, (), Spec((max(M, 0),), dtype), M=M)


for _function in (np.blackman, np.hamming, np.hanning):
    _window(_function)
