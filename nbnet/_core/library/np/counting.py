"""`np` operators that count. NumPy finds counts and positions, and primitives take the values."""

import itertools
from typing import Any

import numpy as np

from ...ir.dtype import FLOAT32
from ...ir.errors import ArgumentError
from ...ir.spec import Shape, Spec
from ...primitives.terms import Builder, Term
from ..defined import operator
from .common import FLOAT64, INT64, along, axes_of, require, require_integers


def _histogram(a: np.ndarray, edges: Any = None, *, bins: Any, range: Any) -> Any:
    return np.histogram(a.astype(FLOAT64), bins if edges is None else edges, range)


@operator("_npi_histogram", outputs=lambda op: 2)
def histogram(
    F: Builder,
    a: Term,
    bins: Term | None = None,
    *,
    bin_cnt: int | None = None,
    range: tuple[float, ...] | None = None,
) -> list[Term]:
    count = (bin_cnt or 0) if bins is None else bins.size - 1
    require(count > 0 and (bins is None or bins.ndim == 1), "needs at least one bin")
    edges = a.dtype if a.dtype.kind == "f" else FLOAT32
    specs = Spec((count,), INT64), Spec((count + 1,), bins.dtype if bins else edges)
    return F.call(_histogram, [a, bins] if bins else [a], *specs, bins=bin_cnt, range=range)


@operator("_npi_bincount", dynamic_shape=True, hints=("has_weights",))
def bincount(F: Builder, x: Term, weights: Term | None = None, *, minlength: int = 0) -> Term:
    require_integers(x)
    counts = F.unsized(np.bincount, x, minlength=minlength)
    if weights is None:
        return counts.astype(x.dtype) if x.dtype.itemsize >= 4 else counts
    if weights.shape != x.shape:
        raise ArgumentError(f"bincount needs weights of shape {x.shape}, not {weights.shape}.")
    weights = weights if weights.dtype.kind == "f" else weights.astype(INT64)
    return F._backward_take(weights, x, shape=counts.shape)


def _unique(a: np.ndarray, *, axis: int) -> tuple[np.ndarray, ...]:
    _, first, inverse, counts = np.unique(a, True, True, True, axis if a.ndim > 1 else None)
    return first, inverse.ravel(), counts


@operator(
    "_npi_unique",
    dynamic_shape=True,
    outputs=lambda op: 1 + op.return_index + op.return_inverse + op.return_counts,
)
def unique(
    F: Builder,
    a: Term,
    *,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
) -> list[Term]:
    a, axis = along(a, axis)
    found = F.unsized(_unique, a, count=3, axis=axis)
    wanted = (return_index, return_inverse, return_counts)
    return [F.take(a, found[0], axis=axis), *itertools.compress(found, wanted)]


@operator("_npx_nonzero", "_npi_nonzero", dynamic_shape=True)
def nonzero(F: Builder, a: Term) -> Term:
    return F.unsized(np.argwhere, a if a.ndim else a.reshape((1,)))


@operator("_npx_argwhere", dynamic_shape=True)
def argwhere(F: Builder, a: Term) -> Term:
    return F.unsized(np.argwhere, a)


def _untrimmed(a: np.ndarray, *, axis: int, front: bool, back: bool) -> np.ndarray:
    found = np.flatnonzero(a.any(tuple(each for each in range(a.ndim) if each != axis)))
    if not found.size:
        return found
    return np.arange(found[0] if front else 0, found[-1] + 1 if back else a.shape[axis])


@operator("_npx_trim_zeros", dynamic_shape=True)
def trim_zeros(
    F: Builder, a: Term, *, front: bool = True, back: bool = True, axis: Shape | None = None
) -> Term:
    whole = a
    for each in axes_of(a, axis):
        a = F.take(a, F.unsized(_untrimmed, whole, axis=each, front=front, back=back), axis=each)
    return a
