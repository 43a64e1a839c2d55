"""Going through boxes best first: suppressing overlaps, and matching. A block takes an image.

Rows are `(images, boxes, numbers)`, and flags and positions are int64 of `(images, boxes, 1)`.
"""

import math
from typing import Any

import numpy as np

from ...primitives.scalar import primitives as p
from ..layouts import Ref, Strided, whole
from .calls import stands_for
from .language import THREADS, F, cuda, helper
from .layers import count_up
from .loops import columns_of, map_columns
from .ordering import sorted_lines
from .recipe import INT64, Recipe
from .scans import scan


@helper
def _area(left: Any, top: Any, right: Any, bottom: Any) -> Any:
    return max(right - left, F(0)) * max(bottom - top, F(0))


@helper
def overlap(a: Any, i: int, b: Any, j: int) -> Any:
    """Intersection over union, of the corner boxes that start at `a[i]` and `b[j]`."""
    left, top = max(a[i], b[j]), max(a[i + 1], b[j + 1])
    shared = _area(left, top, min(a[i + 2], b[j + 2]), min(a[i + 3], b[j + 3]))
    union = _area(a[i], a[i + 1], a[i + 2], a[i + 3]) + _area(b[j], b[j + 1], b[j + 2], b[j + 3])
    return shared / (union - shared) if shared > F(0) and union == union else F(0)


def flags_for(recipe: Recipe, rows: Ref) -> Ref:
    return recipe.scratch_of(INT64, *rows.shape[:2], 1)


def order_by(recipe: Recipe, scores: Strided, ascending: bool = False) -> Ref:
    recipe.copy(scores, whole(keys := recipe.scratch(*scores.shape)))
    return sorted_lines(recipe, keys, ascending, keys.shape[1])[1].start.reshape(*keys.shape)


def _take_rows(count: int, size: int, width: int, rows: Any, order: Any, out: Any) -> None:
    for i in range(cuda.grid(1), count, cuda.gridsize(1)):
        row = i // width
        place = (row - row % size + order[row]) * width + i % width
        out[i] = rows[place] if order[row] >= 0 else -1


def in_order(recipe: Recipe, rows: Ref, order: Ref) -> Ref:
    """A position of -1 gives a row of that."""
    out = recipe.scratch_of(rows.dtype, *rows.shape)
    recipe.launch(_take_rows, out.size, out.size, *rows.shape[1:], rows, order, out)
    return out


def ranks_of(recipe: Recipe, flags: Ref) -> Ref:
    """How many are set, up to and with each."""
    scan(recipe, flags, ranks := flags_for(recipe, flags))
    return ranks


def _close_up(count: int, size: int, flags: Any, ranks: Any, out: Any) -> None:
    for i in range(cuda.grid(1), count, cuda.gridsize(1)):
        if flags[i]:
            out[i - i % size + ranks[i] - 1] = i % size


def positions_of(recipe: Recipe, flags: Ref) -> Ref:
    """Those that are set, and then -1."""
    recipe.fill(out := flags_for(recipe, flags), -1)
    recipe.launch(_close_up, out.size, out.size, out.shape[1], flags, ranks_of(recipe, flags), out)
    return out


def _suppress(
    images: int, size: int, width: int, rows: Any, by_class: int, limit: Any, alive: Any
) -> None:
    for image in range(cuda.blockIdx.x, images, cuda.gridDim.x):
        end = (image + 1) * size
        for i in range(image * size, end):
            if alive[i]:
                for j in range(i + 1 + cuda.threadIdx.x, end, THREADS):
                    is_rival = alive[j] and (not by_class or rows[i * width] == rows[j * width])
                    if (
                        is_rival
                        and overlap(rows, (i + 1) * width - 4, rows, (j + 1) * width - 4) > limit
                    ):
                        alive[j] = 0
                cuda.syncthreads()


def suppress(
    recipe: Recipe, rows: Ref, alive: Ref, most: int, limit: float, by_class: bool
) -> None:
    """Of the first `most` that are `alive`, leave those that no earlier survivor overlaps.

    A row starts with its class and ends with its corners. `most` counts only if it is positive.
    """
    if most > 0:
        ranks = ranks_of(recipe, alive)
        recipe.map(lambda x, rank, most: x * (rank <= most), [alive, ranks], [alive], [most])
    recipe.launch(_suppress, rows.shape[0] * THREADS, *rows.shape, rows, by_class, limit, alive)


def _candidate(*values: Any) -> tuple[Any, ...]:
    """Whether it takes part, its class, and its corners."""
    score, kind, a, b, c, d, least, background, is_centred = values
    centred = zip((a - c / 2, b - d / 2, a + c / 2, b + d / 2), (a, b, c, d), strict=True)
    corners = (p.where(is_centred != 0, moved, given) for moved, given in centred)
    return p.where((score > least) & (kind != background), 1, 0), p.trunc(kind), *corners


@stands_for("boxes.BoxNms._sources")
def box_nms(recipe: Recipe, op: Any, data: Ref, out: Ref) -> None:
    recipe.require_floats(data)
    data = data.reshape(math.prod(data.shape[:-2]), *data.shape[-2:])
    if op.topk == 0:
        count_up(recipe, sources := recipe.scratch_of(INT64, data.shape[1], 1))
    else:
        order = order_by(recipe, columns_of(data)[op.score_index])
        given, has_classes = columns_of(in_order(recipe, data, order)), op.id_index >= 0
        alive, rows = flags_for(recipe, data), recipe.scratch(*data.shape[:2], 5)
        inputs = [given[op.score_index], given[op.id_index], *given[op.coord_start :][:4]]
        background = op.background_id if has_classes else math.nan
        scalars = [op.valid_thresh, background, op.in_format == "center"]
        map_columns(recipe, _candidate, inputs, [alive, *columns_of(rows)], scalars)
        by_class = has_classes and not op.force_suppress
        suppress(recipe, rows, alive, op.topk, float(op.overlap_thresh), by_class)
        sources = in_order(recipe, order, positions_of(recipe, alive))
    recipe.map(lambda x: x, [sources], [out.reshape(*data.shape[:2], 1)])


def _pair(
    images: int, rows: int, columns: int, scores: Any, least: Any, most: int,
    of_rows: Any, of_columns: Any,
) -> None:  # fmt: skip
    me, best = cuda.threadIdx.x, cuda.shared.array(THREADS, np.int64)
    for image in range(cuda.blockIdx.x, images, cuda.gridDim.x):
        first = image * rows * columns
        for _ in range(most):
            found = -1
            for k in range(first + me, first + rows * columns, THREADS):
                is_free = (
                    of_rows[k // columns] < 0 and of_columns[image * columns + k % columns] < 0
                )
                if is_free and scores[k] > (least if found < 0 else scores[found]):
                    found = k
            best[me] = found
            cuda.syncthreads()
            if me == 0:
                for other in range(1, THREADS):
                    k = best[other]
                    if k >= 0 and (
                        found < 0
                        or scores[k] > scores[found]
                        or (scores[k] == scores[found] and k < found)
                    ):
                        found = k
                if found >= 0:
                    of_rows[found // columns] = found % columns
                    of_columns[image * columns + found % columns] = found // columns % rows
                best[0] = found
            cuda.syncthreads()
            found = best[0]
            cuda.syncthreads()
            if found < 0:
                break


def greedy_pairs(recipe: Recipe, scores: Ref, least: float, most: int) -> list[Ref]:
    """Each row's column and each column's row, or -1, by the highest scores above `least`."""
    images, *sizes = scores.shape
    partners = [recipe.scratch_of(INT64, images * size) for size in sizes]
    for each in partners:
        recipe.fill(each, -1)
    recipe.launch(_pair, images * THREADS, *scores.shape, scores, least, most, *partners)
    return partners


@stands_for("boxes.BipartiteMatching._matches")
def match(recipe: Recipe, op: Any, data: Ref, *outputs: Ref) -> None:
    recipe.require_floats(data)
    shape, sign = (math.prod(data.shape[:-2]), *data.shape[-2:]), -1.0 if op.is_ascend else 1.0
    scores = recipe.scratch(*shape)
    recipe.map(lambda x, scale: x * scale, [data.reshape(*shape)], [scores], [sign])
    found = greedy_pairs(recipe, scores, sign * op.threshold, op.most_pairs(shape[1]))
    for partners, out in zip(found, outputs, strict=True):
        recipe.map(lambda x: x, [partners], [out.reshape(out.size)])
