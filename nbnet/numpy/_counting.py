"""Functions that sort and count."""

from typing import Any

import numpy as np

from .._core import ArgumentError, UnsupportedError
from ._call import (
    Axes,
    Tensor,
    apply,
    exact,
    is_number,
    is_tensor,
    makes_symbol,
    positions,
    tensors,
)
from ._host import hosted
from ._shapes import ravel

_weighted_histogram = hosted("histogram", np.histogram)


def _check_sorting(kind: str | None, order: Any) -> None:
    """The sort is stable, which satisfies every `kind`."""
    if kind not in (None, "quicksort", "mergesort", "heapsort", "stable") or order is not None:
        raise ArgumentError(f"Cannot sort with kind={kind!r} and order={order!r}.")


def sort(a: Tensor, axis: int | None = -1, kind: str | None = None, order: None = None) -> Tensor:
    """A copy in rising order along `axis`, or flattened for None."""
    _check_sorting(kind, order)
    return apply("_npi_sort", a, axis=axis)


def argsort(
    a: Tensor, axis: int | None = -1, kind: str | None = None, order: None = None
) -> Tensor:
    """The indices that `sort` would take. Equal elements keep their order."""
    _check_sorting(kind, order)
    return apply("_npi_argsort", a, axis=axis, dtype="int64")


def msort(a: Tensor) -> Tensor:
    """`sort` along the first axis."""
    return sort(a, 0)


def partition(a: Tensor, kth: Axes, axis: int | None = -1) -> Tensor:
    """A copy with the element of rank `kth` in its place, and no larger one before it. It sorts."""
    return apply("_npx_partition", a, kth=kth, axis=axis)


def argpartition(a: Tensor, kth: Axes, axis: int | None = -1) -> Tensor:
    """The indices that `partition` would take."""
    return apply("_npx_partition", a, kth=kth, axis=axis, positions=True)


def lexsort(keys: Any, axis: int = -1) -> Tensor:
    """The indices that sort by the last of `keys`, and among equals by those before it."""
    rows = [keys[i] for i in range(len(keys))] if is_tensor(keys) else map(exact, keys)
    return apply("_npx_lexsort", *rows, axis=axis)


def nonzero(a: Tensor) -> tuple[Tensor, ...]:
    """For each axis, the indices of the elements that are not 0."""
    found = apply("_npx_nonzero", a)
    if not makes_symbol(found):
        return tuple(found.T)
    if not hasattr(a, "ndim"):
        raise UnsupportedError("This Symbol does not know its number of axes. Use argwhere.")
    return tuple(found[:, axis] for axis in range(max(a.ndim, 1)))


def argwhere(a: Tensor) -> Tensor:
    """A row of indices for each element that is not 0."""
    return apply("_npx_argwhere", a)


def flatnonzero(a: Tensor) -> Tensor:
    """The indices in the flattened array of the elements that are not 0."""
    return ravel(argwhere(ravel(a)))


def count_nonzero(a: Tensor, axis: Axes = None, *, keepdims: bool = False) -> Tensor:
    """How many elements are not 0."""
    return tensors(a)[0].astype(bool).sum(axis, keepdims=keepdims)


def trim_zeros(filt: Tensor, trim: str = "fb", axis: Axes = None) -> Tensor:
    """Without the zeros at the front (`'f'`), at the back (`'b'`) or at both ends."""
    if (ends := trim.lower()) not in ("f", "b", "fb", "bf"):
        raise ArgumentError(f"trim must be 'f', 'b' or 'fb', not {trim!r}.")
    return apply("_npx_trim_zeros", filt, front="f" in ends, back="b" in ends, axis=axis)


def unique(
    ar: Tensor,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
) -> Tensor:
    """The distinct elements, or slices along `axis`, in order.

    The flags add where each first occurs, which of them each element is, and how often each occurs.
    """
    flags = {"return_index": return_index, "return_inverse": return_inverse}
    found = apply("_npi_unique", ar, return_counts=return_counts, axis=axis, **flags)  # type: ignore[arg-type]
    return tuple(found) if isinstance(found, list) else found


def bincount(x: Tensor, weights: Tensor = None, minlength: int = 0) -> Tensor:
    """How often each integer from 0 up occurs in `x`, or the sum of its weights."""
    has_weights = weights is not None
    return apply(
        "_npi_bincount", positions(x), weights, minlength=minlength, has_weights=has_weights
    )


def histogram(
    a: Tensor,
    bins: Any = 10,
    range: tuple[float, float] | None = None,
    normed: bool | None = None,
    weights: Tensor = None,
    density: bool | None = None,
) -> tuple[Tensor, Tensor]:
    """The counts and the edges, for a number of equal `bins` over `range`, or for given edges.

    With `weights`, `density` (once called `normed`) or a rule's name for `bins`, NumPy computes it.
    """
    if weights is not None or density or normed or isinstance(bins, str):
        return _weighted_histogram(a, bins, range, weights=weights, density=density or normed)
    if is_number(bins):
        return tuple(apply("_npi_histogram", a, bin_cnt=bins, range=range))
    return tuple(apply("_npi_histogram", a, bins))


def unravel_index(indices: Tensor, shape: Any, order: str = "C") -> Tensor:
    """For each axis of `shape`, the index along it of these flat indices. A Symbol stacks them."""
    if order not in ("C", "F"):
        raise ArgumentError(f"order must be 'C' or 'F', not {order!r}.")
    if is_number(indices):
        return np.unravel_index(indices, shape, order)  # type: ignore[call-overload]
    step = 1 if order == "C" else -1
    sizes = (shape,) if is_number(shape) else tuple(shape)
    found = apply("_npx_unravel_index", positions(indices), shape=sizes[::step])
    return found[::step] if makes_symbol(found) else tuple(found)[::step]
