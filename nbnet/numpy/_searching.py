"""Functions that look for elements, and that take arrays as sets."""

from typing import Any

from .._core import ArgumentError
from ._call import Tensor, apply, exact, positions, tensors
from ._counting import argwhere, flatnonzero, sort, unique
from ._creation import ones_like, tri
from ._joining import concatenate, take
from ._shapes import ravel, tril, triu


def searchsorted(a: Tensor, v: Tensor, side: str = "left", sorter: Tensor = None) -> Tensor:
    """Where each of `v` would go in the sorted vector `a`: before its equals, or after them.

    `sorter` holds the indices that sort `a`, if it is not in order.
    """
    a, v = tensors(exact(a), exact(v))
    return apply("_npx_searchsorted", a if sorter is None else take(a, sorter), v, side=side)


def digitize(x: Tensor, bins: Tensor, right: bool = False) -> Tensor:
    """The number of the bin of each element. A bin has its left edge, or with `right` the other."""
    return apply("_npx_digitize", exact(x), exact(bins), right=right)


def interp(
    x: Tensor,
    xp: Tensor,
    fp: Tensor,
    left: float | None = None,
    right: float | None = None,
    period: float | None = None,
) -> Tensor:
    """At `x`, the straight lines through the points (`xp`, `fp`), in which `xp` rises.

    Beyond the ends it is `left` and `right`, or the nearest value. With `period`, `x` is an angle.
    """
    arrays = map(exact, (x, xp, fp))
    return apply("_npx_interp", *arrays, left=left, right=right, period=period)


def compress(condition: Tensor, a: Tensor, axis: int | None = None, out: Any = None) -> Tensor:
    """The slices along `axis`, or the elements, for which the vector `condition` is true."""
    condition, a = tensors(condition, a)
    return take(a, flatnonzero(condition), axis, out=out)


def extract(condition: Tensor, arr: Tensor) -> Tensor:
    """The elements where `condition` is true, both being flattened."""
    return compress(condition, arr)


def choose(a: Tensor, choices: Any, out: Any = None, mode: str = "raise") -> Tensor:
    """Each element from the one of `choices` that `a` names. `mode` is as in `take`."""
    options = [choices[index] for index in range(len(choices))]
    return apply("_npx_choose", positions(a), *options, mode=mode, out=out)


# ---- Indices


def ix_(*args: Tensor) -> tuple[Tensor, ...]:
    """Vectors of indices, or masks, shaped so that as a key they take every combination."""
    given = tensors(*map(positions, args))
    lines = [flatnonzero(x) if getattr(x, "dtype", None) == "bool" else x for x in given]
    axes = range(len(lines))
    return tuple(lines[i].reshape([-1 if axis == i else 1 for axis in axes]) for i in axes)


def _rows_and_columns(mask: Tensor) -> tuple[Tensor, Tensor]:
    if getattr(mask, "ndim", 2) != 2:
        raise ArgumentError(f"The indices of a triangle need a matrix, not shape {mask.shape}.")
    found = argwhere(mask)
    return found[:, 0], found[:, 1]


def tril_indices(n: int, k: int = 0, m: int | None = None) -> tuple[Tensor, Tensor]:
    """The rows and columns of what `tril` keeps of an `n` by `m` matrix."""
    return _rows_and_columns(tri(n, m, k, bool))


def triu_indices(n: int, k: int = 0, m: int | None = None) -> tuple[Tensor, Tensor]:
    """The rows and columns of what `triu` keeps of an `n` by `m` matrix."""
    return _rows_and_columns(~tri(n, m, k - 1, bool))


def tril_indices_from(arr: Tensor, k: int = 0) -> tuple[Tensor, Tensor]:
    """`tril_indices` for the shape of a matrix."""
    return _rows_and_columns(tril(ones_like(arr, bool), k))


def triu_indices_from(arr: Tensor, k: int = 0) -> tuple[Tensor, Tensor]:
    """`triu_indices` for the shape of a matrix."""
    return _rows_and_columns(triu(ones_like(arr, bool), k))


# ---- Sets. With `assume_unique`, the caller knows that no element repeats.


def isin(
    element: Tensor, test_elements: Tensor, assume_unique: bool = False, invert: bool = False
) -> Tensor:
    """True where an element is among `test_elements`, whatever `assume_unique` says of repeats."""
    found = apply("_npx_isin", exact(element), exact(test_elements))
    return ~found if invert else found


def in1d(ar1: Tensor, ar2: Tensor, assume_unique: bool = False, invert: bool = False) -> Tensor:
    """`isin`, flattened."""
    return ravel(isin(ar1, ar2, assume_unique, invert))


def union1d(ar1: Tensor, ar2: Tensor) -> Tensor:
    """The distinct elements of either, in order."""
    return unique(concatenate((exact(ar1), exact(ar2)), None))


def intersect1d(
    ar1: Tensor, ar2: Tensor, assume_unique: bool = False, return_indices: bool = False
) -> Tensor:
    """The distinct elements of both, in order. `return_indices` adds where each first is."""
    (a, in_a), (b, in_b) = (unique(each, True) for each in tensors(exact(ar1), exact(ar2)))
    shared = flatnonzero(isin(a, b, assume_unique))
    if return_indices:
        return take(a, shared), take(in_a, shared), extract(isin(b, a), in_b)
    return take(a, shared)


def setdiff1d(ar1: Tensor, ar2: Tensor, assume_unique: bool = False) -> Tensor:
    """The distinct elements of `ar1` that `ar2` lacks. They are sorted, unless `assume_unique`."""
    ar1, ar2 = tensors(exact(ar1), exact(ar2))
    own = ar1 if assume_unique else unique(ar1)
    return extract(isin(own, ar2, invert=True), own)


def setxor1d(ar1: Tensor, ar2: Tensor, assume_unique: bool = False) -> Tensor:
    """The distinct elements of just one of the two, in order."""
    parts = setdiff1d(ar1, ar2, assume_unique), setdiff1d(ar2, ar1, assume_unique)
    return sort(concatenate(parts))
