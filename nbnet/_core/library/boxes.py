"""Bounding boxes: `corner` is (left, top, right, bottom) and `center` is (x, y, width, height)."""

import math
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from ..ir.dim import Extent
from ..ir.dtype import INT64
from ..ir.equations import Equations, Operand
from ..ir.op import no_gradient, register
from ..ir.spec import Shape, Spec
from ..primitives.checks import indices
from ..primitives.floats import OnFloats
from ..primitives.order import sorted_order
from ..primitives.scalar import primitives as p
from ..primitives.scalar.formula import Expr
from ..primitives.terms import Builder, Term

Format = Literal["corner", "center"]


def to_corners(boxes: np.ndarray, given: Format = "center") -> np.ndarray:
    centre, half = boxes[..., :2], boxes[..., 2:] / 2
    return boxes if given == "corner" else np.concatenate([centre - half, centre + half], -1)


def to_centres(boxes: np.ndarray, given: Format = "corner") -> np.ndarray:
    low, high = boxes[..., :2], boxes[..., 2:]
    return boxes if given == "center" else np.concatenate([(low + high) / 2, high - low], -1)


def overlap(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Intersection over union, for corner boxes that broadcast."""

    def area(low: np.ndarray, high: np.ndarray) -> np.ndarray:
        return np.maximum(high - low, 0).prod(-1)

    shared = area(np.maximum(a[..., :2], b[..., :2]), np.minimum(a[..., 2:], b[..., 2:]))
    union = area(a[..., :2], a[..., 2:]) + area(b[..., :2], b[..., 2:]) - shared
    return np.where(shared > 0, shared / union, 0)


def survivors(boxes: np.ndarray, limit: float, classes: np.ndarray | None = None) -> np.ndarray:
    """The boxes, best first, that no better survivor of their class overlaps by over `limit`."""
    kept, rest = [], np.arange(len(boxes))
    while rest.size:
        best, rest = rest[0], rest[1:]
        kept.append(best)
        beaten = overlap(boxes[best], boxes[rest]) > limit
        rest = rest[~(beaten if classes is None else beaten & (classes[rest] == classes[best]))]
    return np.array(kept, int)


def offsets_between(anchors: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """What a detector should predict for each corner anchor, to mean each corner box."""
    start, end = to_centres(anchors), to_centres(boxes)
    moves = (end[..., :2] - start[..., :2]) / start[..., 2:]
    return np.concatenate([moves, np.log(end[..., 2:] / start[..., 2:])], -1)


def moved_by(anchors: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """The corner boxes that `offsets` mean, for centre anchors."""
    centres = anchors[..., :2] + offsets[..., :2] * anchors[..., 2:]
    return to_corners(np.concatenate([centres, np.exp(offsets[..., 2:]) * anchors[..., 2:]], -1))


def greedy_pairs(scores: np.ndarray, allowed: np.ndarray, most: int) -> list[tuple[int, int]]:
    """Up to `most` (row, column) pairs, highest score first, with no row or column used twice."""
    left, pairs = np.where(allowed, scores, -np.inf), list[tuple[int, int]]()
    while len(pairs) < most and left.size and left.max() > -np.inf:
        row, column = divmod(int(left.argmax()), left.shape[1])
        pairs.append((row, column))
        left[row], left[:, column] = -np.inf, -np.inf
    return pairs


def _in_format(F: Builder, boxes: Term, given: Format, wanted: Format) -> Term:
    first, second = boxes[..., :2], boxes[..., 2:]
    if given == wanted:
        return boxes
    if wanted == "corner":
        return F.Concat(first - second / 2, first + second / 2, dim=boxes.ndim - 1)
    return F.Concat((first + second) / 2, second - first, dim=boxes.ndim - 1)


def _overlap(*corners: Expr) -> Expr:
    def area(left: Expr, top: Expr, right: Expr, bottom: Expr) -> Expr:
        return p.maximum(right - left, 0) * p.maximum(bottom - top, 0)

    a, b = corners[:4], corners[4:]
    shared = area(*map(p.maximum, a[:2], b[:2]), *map(p.minimum, a[2:], b[2:]))
    return p.where(shared > 0, shared / (area(*a) + area(*b) - shared), 0)


def _batches(data: np.ndarray) -> np.ndarray:
    return data.reshape(math.prod(data.shape[:-2]), *data.shape[-2:])


@register("_contrib_box_iou")
class BoxIou(OnFloats):
    """Intersection over union, for every box of `lhs` with every box of `rhs`."""

    format: Format = "corner"

    def infer(self, s: Equations, lhs: Operand, rhs: Operand) -> tuple[Extent, ...]:
        for x in (lhs, rhs):
            s.equal(x[s.axis(x, -1)], 4, f"needs 4 numbers for each box of {x}")
        return (*lhs[:-1], *rhs[:-1]) or (1,)

    def define(self, F: Builder, lhs: Term, rhs: Term) -> Term:
        a, b = (
            _in_format(F, x.widened().reshape((-1, 4)), self.format, "corner") for x in (lhs, rhs)
        )
        return F.pointwise(
            _overlap, *(a[:, i, None] for i in range(4)), *(b[:, i] for i in range(4))
        )


@register("_contrib_box_nms", "_contrib_box_non_maximum_suppression")
class BoxNms(OnFloats):
    """Rows of detections, best first, without those that a better one overlaps. -1 fills the rest.

    A row has its box at `coord_start`, its score at `score_index` and perhaps its class at
    `id_index`. It takes part if its score is above `valid_thresh`, its class is not
    `background_id`, and it is among the `topk` best. Classes are kept apart unless
    `force_suppress`.
    """

    overlap_thresh: float = 0.5
    valid_thresh: float = 0
    topk: int = -1
    coord_start: int = 2
    score_index: int = 1
    id_index: int = -1
    background_id: int = -1
    force_suppress: bool = False
    in_format: Format = "corner"
    out_format: Format = "corner"

    def check(self) -> None:
        self.require(min(self.coord_start, self.score_index) >= 0, "an index cannot be negative")

    def output_names(self) -> tuple[str, ...]:
        return ("output0", "sources")

    def visible_outputs(self) -> int:
        return 1

    def infer(self, s: Equations, data: Operand) -> list[Any]:
        s.require(data.ndim >= 2, "needs an input with a row for each box")
        least = max(self.coord_start + 4, self.score_index + 1, self.id_index + 1)
        s.require(data[-1] >= least, f"needs {least} numbers in each row", data[-1])
        return [data.shape, data[:-1]]

    def infer_type(self, s: Equations, *inputs: Operand) -> None:
        s.set_type(s.outs[1], np.int64)
        s.same_type(*inputs, s.out)
        s.floating(inputs[0])

    def _choose(self, rows: np.ndarray, box: slice) -> np.ndarray:
        if self.topk == 0:
            return np.arange(len(rows))
        order = sorted_order(rows[:, self.score_index], 0, ascending=False)
        order = order[rows[order, self.score_index] > self.valid_thresh]
        if self.id_index >= 0:
            order = order[rows[order, self.id_index] != self.background_id]
        order = order[: self.topk] if self.topk > 0 else order
        by_class = self.id_index >= 0 and not self.force_suppress
        classes = np.trunc(rows[order, self.id_index]) if by_class else None
        boxes = to_corners(rows[order, box], self.in_format)
        return order[survivors(boxes, self.overlap_thresh, classes)]

    def _sources(self, data: np.ndarray) -> np.ndarray:
        data, box = _batches(data), slice(self.coord_start, self.coord_start + 4)
        sources = np.full(data.shape[:2], -1)
        for index, rows in enumerate(data):
            chosen = self._choose(rows, box)
            sources[index, : len(chosen)] = chosen
        return sources

    def define(self, F: Builder, data: Term) -> list[Term]:
        sources = F.call(self._sources, [data], F.results[1])
        rows = data.reshape((math.prod(data.shape[:-2]), *data.shape[-2:]))
        chosen = sources.reshape(rows.shape[:2])
        is_kept = F._greater_equal_scalar(chosen, scalar=0).astype(data.dtype)[..., None]
        rows = rows[F.iota(rows.shape[0])[:, None], chosen]
        if self.in_format != self.out_format:
            start, end = self.coord_start, self.coord_start + 4
            boxes = _in_format(F, rows[..., start:end], self.in_format, self.out_format)
            rows = F.Concat(rows[..., :start], boxes, rows[..., end:], dim=2)
        return [F.pointwise(lambda x, is_kept: p.where(is_kept, x, -1), rows, is_kept), sources]


@register("_contrib_bipartite_matching")
class BipartiteMatching(OnFloats):
    """Pairs rows with columns, best score first: each row's column, and each column's row, or -1.

    Scores must be above `threshold`, or below it if `is_ascend`. A positive `topk` is the most
    pairs to make.
    """

    is_ascend: bool = False
    threshold: float
    topk: int = -1
    grad = no_gradient

    def output_names(self) -> tuple[str, ...]:
        return ("output0", "output1")

    def infer(self, s: Equations, data: Operand) -> list[Any]:
        s.require(data.ndim >= 2, "needs an input with rows and columns")
        return [data[:-1], (*data[:-2], data[-1])]

    def define(self, F: Builder, data: Term) -> list[Term]:
        partners = F.call(self._matches, [data], *(Spec(x.shape, INT64) for x in F.results))
        return [each.exactly_as(data.dtype, self.name) for each in partners]

    def most_pairs(self, rows: int) -> int:
        return min(self.topk, rows) if self.topk > 0 else rows

    def _matches(self, data: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        data, sign = _batches(data), -1 if self.is_ascend else 1
        of_rows, of_columns = (np.full((len(data), size), -1) for size in data.shape[1:])
        most = self.most_pairs(data.shape[1])
        for index, scores in enumerate(sign * data):
            for row, column in greedy_pairs(scores, scores > sign * self.threshold, most):
                of_rows[index, row], of_columns[index, column] = column, row
        return of_rows, of_columns


@register("_contrib_box_encode")
class BoxEncode(OnFloats):
    """The offsets from corner anchors to the `refs` that they match, and a mask of those that do.

    An anchor has a match where `samples` is 1. Offsets are standardized by `means` and `stds`.
    """

    grad = no_gradient

    def output_names(self) -> tuple[str, ...]:
        return ("output0", "output1")

    def infer(
        self,
        s: Equations,
        samples: Operand,
        matches: Operand,
        anchors: Operand,
        refs: Operand,
        means: Operand,
        stds: Operand,
    ) -> list[Any]:
        batch, count, _ = s.match(anchors, images=None, anchors=None, numbers=4)
        s.match(refs, images=batch, boxes=None, numbers=4)
        for x in (samples, matches):
            s.match(x, images=batch, anchors=count)
        for x in (means, stds):
            s.match(x, numbers=4)
        return [anchors.shape] * 2

    def define(self, F: Builder, *inputs: Term) -> list[Term]:
        samples, matches, anchors, refs, means, stds = (x.widened() for x in inputs)
        is_matched = F._greater_scalar(samples, scalar=0.5)
        if not refs.size:
            refs = F.full(Spec((refs.shape[0], 1, 4), refs.dtype), math.nan)
        chosen = F.pointwise(_if_matched, matches, is_matched)
        boxes = refs[F.iota(refs.shape[0])[:, None], indices(self, chosen, refs.shape[1])]
        start, end = (_in_format(F, x, "corner", "center") for x in (anchors, boxes))
        moves = (end[..., :2] - start[..., :2]) / start[..., 2:]
        offsets = F.Concat(moves, F.log(end[..., 2:] / start[..., 2:]), dim=2)
        mask = is_matched[..., None]
        return [F.pointwise(_if_matched, (offsets - means) / stds, mask), mask]


def _if_matched(x: Expr, is_matched: Expr) -> Expr:
    return p.where(is_matched, x, 0)


@register("_contrib_box_decode")
class BoxDecode(OnFloats):
    """The corner boxes that standardized offsets mean. A positive `clip` caps the log of growth."""

    std0: float = 1
    std1: float = 1
    std2: float = 1
    std3: float = 1
    clip: float = -1
    format: Format = "center"

    def infer(self, s: Equations, data: Operand, anchors: Operand) -> Sequence[Extent] | Shape:
        count = s.match(data, images=None, anchors=None, numbers=4)[1]
        s.match(anchors, 1, anchors=count, numbers=4)
        return data.shape

    def define(self, F: Builder, data: Term, anchors: Term) -> Term:
        data, anchors = data.widened(), _in_format(F, anchors.widened(), self.format, "center")
        offsets = data * F.constant(
            np.array([self.std0, self.std1, self.std2, self.std3], data.dtype)
        )
        moves, growth, sizes = offsets[..., :2], offsets[..., 2:], anchors[..., 2:]
        if self.clip > 0:
            growth = F._minimum_scalar(growth, scalar=self.clip)
        centres, halves = anchors[..., :2] + moves * sizes, F.exp(growth) * sizes / 2
        return F.Concat(centres - halves, centres + halves, dim=2)
