"""Each new row of an image as a weighted sum of a few old ones.

A product with the whole matrix of weights would not do: its zeros turn a NaN or an infinity into
NaN in every row.
"""

import functools
import operator
from typing import Literal

import numpy as np

from ..ir.dim import Extent
from ..ir.equations import Equations, Operand
from ..ir.op import register
from ..primitives.floats import OnFloats
from ..primitives.scalar import primitives as p
from ..primitives.terms import Builder, Term

# The mean of a window, or a line through two rows with the ends' centres or edges lined up.
Method = Literal["mean", "centres", "edges"]

_MOST_UNROLLED = 4  # taps, beyond which one gather and a sum are quicker


def _window_means(size: int, new: int) -> tuple[np.ndarray, np.ndarray]:
    window = np.arange(new)[:, None]
    start, end = window * size // new, -(-(window + 1) * size // new)
    places = start + np.arange((end - start).max())
    return places, (places < end) / (end - start)


def _lines(size: int, new: int, by_centres: bool) -> tuple[np.ndarray, np.ndarray]:
    """In whole numbers, so that a row which falls on an old one reads no other."""
    row = np.arange(new)[:, None]
    if by_centres or new == 1:
        parts = max(new - 1, 1)
        position = row * (size - 1)
    else:
        parts = 2 * new
        position = ((2 * row + 1) * size - new).clip(0, (size - 1) * parts)
    below, rest = np.divmod(position, parts)
    return below + np.arange(2), np.hstack([parts - rest, rest]) / parts


def band(method: Method, size: int, new: int, transposed: bool = False) -> tuple[np.ndarray, ...]:
    """For each row of the result, the rows that it reads and their weights, filled up with 0."""
    is_mean = method == "mean"
    places, weights = (
        _window_means(size, new) if is_mean else _lines(size, new, method == "centres")
    )
    rows, taps = weights.nonzero()
    places, weights = places[rows, taps], weights[rows, taps]
    if transposed:
        order = places.argsort(kind="stable")
        rows, places, weights = places[order], rows[order], weights[order]
    taps = np.arange(len(rows)) - rows.searchsorted(rows)
    shape = (size if transposed else new, taps.max() + 1)
    tables = np.zeros(shape, np.int64), np.zeros(shape)
    tables[0][rows, taps], tables[1][rows, taps] = places, weights
    return tables


@register("_mix_rows")
class MixRows(OnFloats):
    """`new` rows from the `size` along the last axis but one; or the transpose of that map."""

    method: Method
    size: int
    new: int
    transposed: bool = False

    def infer(self, s: Equations, data: Operand) -> tuple[Extent, ...]:
        return (*data[:-2], self.size if self.transposed else self.new, data[-1])

    def define(self, F: Builder, data: Term) -> Term:
        def weighted(places: np.ndarray, weights: np.ndarray) -> Term:
            rows = F.take(data, F.constant(places), axis=data.ndim - 2, mode="clip")
            shares = F.constant(weights[..., None].astype(data.dtype))
            return F.pointwise(lambda x, share: p.where(share, x * share, 0), rows, shares)

        places, weights = band(self.method, int(self.size), int(self.new), self.transposed)
        if places.shape[1] > _MOST_UNROLLED:
            return weighted(places, weights).sum(-2)
        return functools.reduce(operator.add, map(weighted, places.T, weights.T))

    def grad(self, F: Builder, g: Term, data: Term) -> Term:
        return F.apply(self.replace(transposed=not self.transposed), g)[0]
