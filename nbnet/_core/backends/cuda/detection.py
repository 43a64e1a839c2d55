"""The targets and outputs of SSD detectors, and Faster R-CNN's region proposals."""

import math
from typing import Any

import numpy as np

from ...primitives.scalar import primitives as p
from ..layouts import Ref, whole
from .boxes import (
    flags_for,
    greedy_pairs,
    in_order,
    order_by,
    overlap,
    positions_of,
    ranks_of,
    suppress,
)
from .calls import stands_for
from .language import F, cuda
from .loops import columns_of, map_columns
from .recipe import Recipe, table_of


def _overlaps(
    count: int, size: int, boxes: int, width: int, anchors: Any, label: Any, ends: Any, out: Any
) -> None:
    """Of each anchor with each box, and -1 from the end of an image's boxes on."""
    for i in range(cuda.grid(1), count, cuda.gridsize(1)):
        box = i // (size * boxes) * boxes + i % boxes
        shared = overlap(anchors, i // boxes % size * 4, label, box * width + 1)
        out[i] = F(-1) if ends[box] else shared


def _targets(
    count: int, size: int, boxes: int, width: int, kinds: int, anchors: Any, label: Any,
    scores: Any, overlaps: Any, paired: Any, settings: Any, mines: int,
    offsets: Any, mask: Any, classes: Any, positive: Any, ease: Any,
) -> None:  # fmt: skip
    """`ease` is lower the worse the background is predicted, and infinite if that cannot count."""
    threshold, ignored, mining_threshold = settings[4], settings[5], settings[6]
    for i in range(cuda.grid(1), count, cuda.gridsize(1)):
        image, anchor, match = i // size, i % size, 0
        for k in range(1, boxes):
            if overlaps[i * boxes + k] > overlaps[i * boxes + match]:
                match = k
        best = overlaps[i * boxes + match]
        is_positive = paired[i] >= 0 or best > threshold > 0
        box = (image * boxes + (paired[i] if paired[i] >= 0 else match)) * width
        for axis in range(2):
            low, high = anchors[4 * anchor + axis], anchors[4 * anchor + axis + 2]
            start, end = label[box + 1 + axis], label[box + 3 + axis]
            move = ((start + end) - (low + high)) / 2 / (high - low) / settings[axis]
            growth = math.log((end - start) / (high - low)) / settings[axis + 2]
            offsets[4 * i + axis] = move if is_positive else 0
            offsets[4 * i + axis + 2] = growth if is_positive else 0
            mask[4 * i + axis] = mask[4 * i + axis + 2] = 1 if is_positive else 0
        classes[i] = label[box] + 1 if is_positive else ignored if mines or best < 0 else 0
        positive[i], first, odds = is_positive, image * kinds * size + anchor, 0.0
        for k in range(1, kinds if mines else 0):
            odds += math.exp(np.float64(scores[first + k * size] - scores[first]))
        ease[i] = -odds if 0 <= best < mining_threshold and not is_positive else math.inf


def _mine(
    count: int, size: int, order: Any, ease: Any, positives: Any, settings: Any, classes: Any
) -> None:
    for i in range(cuda.grid(1), count, cuda.gridsize(1)):
        first = i - i % size
        wanted = max(int(positives[first + size - 1] * settings[0]), int(settings[1]))
        if i % size < wanted and ease[first + order[i]] != math.inf:
            classes[first + order[i]] = 0


@stands_for("detection.MultiBoxTarget._compute")
def targets(recipe: Recipe, op: Any, anchors: Ref, label: Ref, scores: Ref, *outputs: Ref) -> None:
    recipe.require_floats(anchors)
    (images, boxes, width), (_, kinds, size) = label.shape, scores.shape
    map_columns(
        recipe, lambda x: x == -1, columns_of(label)[:1], [ends := flags_for(recipe, label)]
    )
    overlaps, sizes, count = (
        recipe.scratch(images, size, boxes),
        (size, boxes, width),
        images * size,
    )
    given = (anchors, label, ranks_of(recipe, ends))
    recipe.launch(_overlaps, overlaps.size, overlaps.size, *sizes, *given, overlaps)
    paired, mines = greedy_pairs(recipe, overlaps, 1e-6, boxes)[0], op.negative_mining_ratio > 0
    limits = op.overlap_threshold, op.ignore_label, op.negative_mining_thresh
    settings = table_of([*op.variances, *map(recipe.floats.type, limits)])
    positive, ease = flags_for(recipe, overlaps), recipe.scratch(images, size, 1)
    inputs = (anchors, label, scores, overlaps, paired, settings, mines)
    recipe.launch(_targets, count, count, *sizes, kinds, *inputs, *outputs, positive, ease)
    if mines:
        ranked = (order_by(recipe, whole(ease), ascending=True), ease, ranks_of(recipe, positive))
        settings = table_of([op.negative_mining_ratio, op.minimum_negative_samples])
        recipe.launch(_mine, count, count, size, *ranked, settings, outputs[2])


def _detect(
    count: int, size: int, kinds: int, chances: Any, offsets: Any, anchors: Any, variances: Any,
    clips: int, rows: Any,
) -> None:  # fmt: skip
    for i in range(cuda.grid(1), count, cuda.gridsize(1)):
        first, best = i // size * kinds * size + i % size, 1
        for k in range(2, kinds):
            own, most = chances[first + k * size], chances[first + best * size]
            if own > most or (own != own and most == most):
                best = k
        rows[6 * i], rows[6 * i + 1] = best - 1, chances[first + best * size]
        for corner in range(4):
            axis = corner % 2
            low, high = anchors[i % size * 4 + axis], anchors[i % size * 4 + axis + 2]
            move = offsets[4 * i + axis] * variances[axis]
            half = math.exp(offsets[4 * i + axis + 2] * variances[axis + 2]) / 2
            x = (low + high) / 2 + (move + (half if corner > 1 else -half)) * (high - low)
            rows[6 * i + 2 + corner] = 0.0 if clips and x < 0 else 1.0 if clips and x > 1 else x


@stands_for("detection.MultiBoxDetection._compute")
def detections(recipe: Recipe, op: Any, chances: Ref, offsets: Ref, anchors: Ref, out: Ref) -> None:
    recipe.require_floats(chances)
    (images, kinds, size), rows, alive = (
        chances.shape,
        recipe.scratch(*out.shape),
        flags_for(recipe, out),
    )
    inputs = (chances, offsets, anchors, table_of(op.variances), op.clip)
    recipe.launch(_detect, images * size, images * size, size, kinds, *inputs, rows)

    def flag(column: int, least: float) -> None:
        map_columns(
            recipe, lambda x, least: x >= least, [columns_of(rows)[column]], [alive], [least]
        )

    if suppresses := 0 < op.nms_threshold <= 1:
        rows = in_order(recipe, rows, order_by(recipe, columns_of(rows)[1]))
    flag(1, float(np.float32(op.threshold)))
    rows = in_order(recipe, rows, positions_of(recipe, alive))
    if suppresses:
        flag(0, 0.0)
        real = recipe.floats.type
        limit = float(np.nextafter(real(op.nms_threshold), real(0)))  # reaching it is enough
        suppress(recipe, rows, alive, op.nms_topk, limit, not op.force_suppress)
        kinds_found = columns_of(rows)[:1]
        map_columns(recipe, lambda x, y: p.where(y != 0, x, -1), [*kinds_found, alive], kinds_found)
    recipe.map(lambda x: x, [rows], [out])


def _propose(
    count: int, height: int, width: int, kinds: int, stride: int, chances: Any, offsets: Any,
    info: Any, anchors: Any, least_size: int, moves_corners: int, rows: Any,
) -> None:  # fmt: skip
    """Rows of a score and corners, whose right and bottom are past the last pixel."""
    pixels = height * width
    for i in range(cuda.grid(1), count, cuda.gridsize(1)):
        image, pixel, kind = i // (kinds * pixels), i // kinds % pixels, i % kinds
        score, is_small = chances[((2 * image + 1) * kinds + kind) * pixels + pixel], False
        least = least_size * np.float64(info[3 * image + 2])
        for axis in range(2):
            place, extent = pixel // width if axis else pixel % width, info[3 * image + 1 - axis]
            low, high = (
                anchors[4 * kind + axis] + place * stride,
                anchors[4 * kind + axis + 2] + place * stride,
            )
            at = ((image * kinds + kind) * 4 + axis) * pixels + pixel
            first, second = np.float64(offsets[at]), np.float64(offsets[at + 2 * pixels])
            if moves_corners:
                low, high = low + first, high + second
            else:
                length = high + 1 - low
                centre, half = low + (0.5 + first) * length, math.exp(second) * length / 2
                low, high = centre - half, centre + half - 1
            low, high = min(max(low, 0), extent - 1), min(max(high, 0), extent - 1)
            rows[5 * i + 1 + axis], rows[5 * i + 3 + axis] = low, high + 1
            is_small |= bool(high - low + 1 < least)
            if place >= int(extent / stride):  # it is padding
                score = F(-1)
        rows[5 * i] = F(-1) if is_small else score
        for corner in range(4 if is_small else 0):
            rows[5 * i + 1 + corner] += least / 2 if corner > 1 else -least / 2


def _repeat(count: int, size: int, wanted: int, kept: Any, ranks: Any, rows: Any, out: Any) -> None:
    """Rows of an image, corners and a score."""
    for i in range(cuda.grid(1), count, cuda.gridsize(1)):
        first = i // wanted * size
        row = 5 * (first + kept[first + i % wanted % ranks[first + size - 1]])
        out[6 * i], out[6 * i + 5] = i // wanted, rows[row]
        for corner in range(4):
            out[6 * i + 1 + corner] = rows[row + 1 + corner] - F(corner // 2)


@stands_for("detection.Proposal._compute")
def proposals(
    recipe: Recipe, op: Any, chances: Ref, offsets: Ref, info: Ref, *outputs: Ref
) -> None:
    recipe.require_floats(chances)
    images, kinds, (height, width) = chances.shape[0], chances.shape[1] // 2, chances.shape[2:]
    size = height * width * kinds
    rows, sizes = recipe.scratch(images, size, 5), (height, width, kinds, op.feature_stride)
    inputs = (chances, offsets, info, table_of(op._anchors(1, 1)), op.rpn_min_size, op.iou_loss)
    recipe.launch(_propose, images * size, images * size, *sizes, *inputs, rows)
    rows = in_order(recipe, rows, order_by(recipe, columns_of(rows)[0]))
    recipe.fill(alive := flags_for(recipe, rows), 1)
    suppress(recipe, rows, alive, op.rpn_pre_nms_top_n, float(op.threshold), False)
    count = images * op.rpn_post_nms_top_n
    kept, found = (positions_of(recipe, alive), ranks_of(recipe, alive)), recipe.scratch(count, 6)
    recipe.launch(_repeat, count, count, size, op.rpn_post_nms_top_n, *kept, rows, found)
    for out, span in zip(outputs, ((0, 5), (5, 6)), strict=False):
        recipe.copy(whole(found).part(1, *span), whole(out))
