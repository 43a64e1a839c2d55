"""Reading images between their pixels, with gradients for the images and for the places."""

import itertools
from collections.abc import Callable

from ..ir.dtype import FLOAT64, INT64
from ..primitives.scalar import primitives as p
from ..primitives.scalar.formula import Expr
from ..primitives.terms import Builder, Term

# Given a position, one of the two pixels around it and the size of the axis: whether it counts.
# One that does and is beyond an edge stands for the pixel at that edge.
Counts = Callable[[Expr, Expr, Expr], Expr]


def is_in_image(position: Expr, pixel: Expr, size: Expr) -> Expr:
    return (pixel >= 0) & (pixel < size)


def _side(F: Builder, position: Term, size: int, step: int, counts: Counts) -> tuple[Term, ...]:
    """The pixel before each position, or a `step` after that; its share; and whether it counts."""

    def pixel(x: Expr, size: Expr) -> Expr:
        return p.where(x == x, p.clip(p.floor(x) + step, 0, size - 1), 0)

    def is_read(x: Expr, size: Expr) -> Expr:
        return counts(x, p.floor(x) + step, size)

    def share(x: Expr, size: Expr) -> Expr:
        part = x - p.floor(x)
        return p.where(is_read(x, size), part if step else 1 - part, 0)

    pixels, *rest = (F.pointwise(body, position, size=size) for body in (pixel, share, is_read))
    return pixels.astype(FLOAT64), *rest


def interpolated(F: Builder, images: Term, y: Term, x: Term, counts: Counts = is_in_image) -> Term:
    """`(batch, channels, height, width)` at `(batch, points)`, as `(batch, points, channels)`."""
    batch, channels, height, width = images.shape
    if not images.size:
        return F.full(images.spec._replace(shape=(*y.shape, channels)), 0)
    pixels = images.transpose(0, 2, 3, 1).reshape((-1, channels))
    starts = F.iota(batch).astype(FLOAT64)[:, None] * height
    rows = [_side(F, y, height, step, counts) for step in (0, 1)]
    columns = [_side(F, x, width, step, counts) for step in (0, 1)]
    total = None
    for (row, down, has_row), (column, across, has_column) in itertools.product(rows, columns):
        places = ((starts + row) * width + column).astype(INT64)
        found = F.Embedding(places, pixels, input_dim=pixels.shape[0], output_dim=channels)
        # The edge pixel that stands in for one outside may be NaN, which a share of 0 would keep.
        factors = (down * across)[..., None], (has_row * has_column)[..., None]
        share = F.pointwise(lambda x, part, is_read: p.where(is_read, x, 0) * part, found, *factors)
        total = share if total is None else total + share
    assert total is not None
    return total
