"""Pooling as a product with a sparse matrix, which has a row for each bin of each region.

A side is such a matrix for one axis of the images: the share of each of its pixels in each bin.
"""

import math
from typing import Any

import numpy as np

from ..ir.op import Op
from ..primitives.terms import Builder, Term

Sparse = Any  # SciPy's csr_array


def sparse(*arguments: Any) -> Sparse:
    import scipy.sparse  # slow to import

    return scipy.sparse.csr_array(*arguments)


def stacked(blocks: list[Sparse], columns: int) -> Sparse:
    import scipy.sparse

    return scipy.sparse.vstack([sparse((0, columns)), *blocks], "csr")


def ragged(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For `counts[i]` items in each row i: the row of each item, and its place in that."""
    rows = np.repeat(np.arange(len(counts)), counts)
    return rows, np.arange(len(rows)) - (counts.cumsum() - counts)[rows]


def side(
    bins: np.ndarray, positions: np.ndarray, shares: tuple[Any, Any], shape: tuple[int, int]
) -> Sparse:
    """Each sample adds `shares` to its bin, for the pixels before and after its position."""
    pixels = (np.floor(positions) + [[0], [1]]).clip(0, shape[1] - 1).astype(np.int64)
    matrix = sparse((np.concatenate(shares), (np.tile(bins, 2), pixels.ravel())), shape)
    matrix.eliminate_zeros()
    return matrix


def crossed(down: Sparse, across: Sparse, planes: np.ndarray, plane_count: int) -> Sparse:
    """The share of each pixel of all the planes, for bins that each lie in one plane."""
    tall, wide = np.diff(down.indptr), np.diff(across.indptr)
    bins, places = ragged(tall * wide)
    i, j = np.divmod(places, wide[bins])
    i, j = i + down.indptr[bins], j + across.indptr[bins]
    (count, height), width = down.shape, across.shape[1]
    pixels = (planes[bins] * height + down.indices[i]) * width + across.indices[j]
    parts = down.data[i] * across.data[j], pixels, np.append(0, (tall * wide).cumsum())
    return sparse(parts, (count, plane_count * height * width))


def pooled(F: Builder, op: Op, planes: Term, rows: int, *tables: Term) -> Term:
    """`op.matrix` times `(images, channels, planes, height, width)`, as `(rows, channels)`."""
    images, channels, *rest = planes.shape
    pixels = planes.transpose(0, 2, 3, 4, 1).reshape((images * math.prod(rest), channels))
    return F._csr_product(pixels, *tables, owner=op, sizes=(images, *rest), rows=rows)
