"""Functions that sort, search and count."""

from typing import Any

import numpy as np

from .._core import ArgumentError, UnsupportedError
from ._call import Tensor, apply, is_number, makes_symbol, positions
from ._host import hosted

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


def nonzero(a: Tensor) -> tuple[Tensor, ...]:
    """For each axis, the indices of the elements that are not 0."""
    if makes_symbol(a):
        raise UnsupportedError("A Symbol does not know its number of axes. Use F.npx.nonzero.")
    return tuple(apply("_npx_nonzero", a).T)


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
    found = apply(
        "_npx_unravel_index", positions(indices), shape=np.atleast_1d(shape)[::step].tolist()
    )
    return found[::step] if makes_symbol(found) else tuple(found)[::step]
