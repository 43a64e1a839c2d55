"""The anchors, targets and outputs of SSD detectors, and Faster R-CNN's region proposals."""

from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from ..ir.dim import Extent
from ..ir.equations import Equations, Operand
from ..ir.op import no_gradient, register
from ..primitives.floats import OnFloats
from ..primitives.order import sorted_order
from ..primitives.terms import Builder, Term
from .boxes import greedy_pairs, moved_by, offsets_between, overlap, survivors, to_centres
from .softmax import softmax
from .upsampling import axes_with_pixels

Numbers = tuple[float, ...]
_VARIANCES = (0.1, 0.1, 0.2, 0.2)


class _Detection(OnFloats):
    """It goes through boxes one by one, in `_compute`."""

    _compute: ClassVar[Callable[..., Any]]
    grad = no_gradient

    def check(self) -> None:
        self.require(len(getattr(self, "variances", _VARIANCES)) == 4, "it needs 4 variances")

    def define(self, F: Builder, *inputs: Term) -> Any:
        return F.call(self._compute, inputs, *F.results)


@register("_contrib_MultiBoxPrior")
class MultiBoxPrior(_Detection):
    """Corner anchors around each pixel, in fractions of the image, as `(1, anchors, 4)`.

    Each size comes with the first ratio, and then the first size with each other ratio. `steps`
    and `offsets` place the centres, for y and then x; a step that is not positive is one pixel.
    """

    sizes: Numbers = (1.0,)
    ratios: Numbers = (1.0,)
    clip: bool = False
    steps: Numbers = (-1.0, -1.0)
    offsets: Numbers = (0.5, 0.5)

    def check(self) -> None:
        self.require(bool(self.sizes and self.ratios), "it needs a size and a ratio")
        self.require(len(self.steps) == len(self.offsets) == 2, "steps and offsets are (y, x)")

    def infer(self, s: Equations, data: Operand) -> tuple[Extent, ...]:
        height, width = axes_with_pixels(s, data)[2:]
        return 1, height * width * (len(self.sizes) + len(self.ratios) - 1), 4

    def define(self, F: Builder, *inputs: Term) -> Term:
        height, width = inputs[0].shape[2:]
        return F.call(self._compute, [], *F.results, height=height, width=width)

    def _compute(self, *, height: int, width: int) -> np.ndarray:
        steps = np.where(np.array(self.steps) > 0, self.steps, (1 / height, 1 / width))
        y, x = ((np.indices((height, width)).reshape(2, -1).T + self.offsets) * steps).T
        sizes = np.array(self.sizes + self.sizes[:1] * (len(self.ratios) - 1))
        stretch = np.sqrt(self.ratios[:1] * len(self.sizes) + self.ratios[1:])
        half = np.stack([sizes * stretch * height / width, sizes / stretch], 1) / 2
        boxes = np.stack([x, y, x, y], 1)[:, None] + np.hstack([-half, half])
        return boxes.clip(0, 1) if self.clip else boxes


@register("_contrib_MultiBoxTarget")
class MultiBoxTarget(_Detection):
    """What each anchor should predict: its offsets, their mask, and its class (0 is background).

    `label` has rows of (class, left, top, right, bottom), ended by a class of -1. Each box gets
    its best anchor, and those that overlap it by over `overlap_threshold`. With a positive
    `negative_mining_ratio`, only the worst-predicted background anchors count, and the others get
    `ignore_label`.
    """

    overlap_threshold: float = 0.5
    ignore_label: float = -1
    negative_mining_ratio: float = -1
    negative_mining_thresh: float = 0.5
    minimum_negative_samples: int = 0
    variances: Numbers = _VARIANCES

    def output_names(self) -> tuple[str, ...]:
        return ("loc_target", "loc_mask", "cls_target")

    def infer(self, s: Equations, anchor: Operand, label: Operand, cls_pred: Operand) -> list[Any]:
        count = s.match(anchor, 1, anchors=None, numbers=4)[1]
        batch, _, numbers = s.axes(label, "images", "boxes", "numbers")
        s.match(cls_pred, images=batch, classes=None, anchors=count)
        s.require(numbers >= 5, "needs a class and four corners in each label", numbers)
        return [(batch, count * 4), (batch, count * 4), (batch, count)]

    def _compute(self, anchor: np.ndarray, label: np.ndarray, cls_pred: np.ndarray) -> tuple:
        anchors = anchor[0]
        offsets, mask = np.zeros((2, len(label), *anchors.shape))
        classes = np.full(offsets.shape[:2], self.ignore_label)
        for image, rows in enumerate(label):
            truths = rows[: (rows[:, 0] != -1).cumprod().sum()]
            if len(truths) == 0:
                continue
            overlaps = overlap(anchors[:, None], truths[:, 1:5])
            best, match = overlaps.max(1), overlaps.argmax(1)
            positive = (best > self.overlap_threshold) & (self.overlap_threshold > 0)
            for row, column in greedy_pairs(overlaps, overlaps > 1e-6, len(truths)):
                positive[row], match[row] = True, column
            found = truths[match[positive]]
            offsets[image, positive] = offsets_between(anchors[positive], found[:, 1:5])
            mask[image, positive] = 1
            classes[image, self._negatives(positive, best, cls_pred[image])] = 0
            classes[image, positive] = found[:, 0] + 1
        return offsets / self.variances, mask, classes

    def _negatives(self, positive: np.ndarray, best: np.ndarray, scores: np.ndarray) -> np.ndarray:
        if self.negative_mining_ratio <= 0:
            return ~positive
        count = max(int(positive.sum() * self.negative_mining_ratio), self.minimum_negative_samples)
        candidates = np.flatnonzero(~positive & (best < self.negative_mining_thresh))
        return candidates[softmax(scores, 0)[0, candidates].argsort(stable=True)[:count]]


@register("_contrib_MultiBoxDetection")
class MultiBoxDetection(_Detection):
    """Rows of (class, score, left, top, right, bottom), best first. A class of -1 marks no box.

    Classes are counted without the background. A box needs a score of `threshold`, a place among
    the `nms_topk` best, and no better box of its class (of any, if `force_suppress`) that overlaps
    it by `nms_threshold`.
    """

    clip: bool = True
    threshold: float = 0.01
    background_id: int = 0
    nms_threshold: float = 0.5
    force_suppress: bool = False
    variances: Numbers = _VARIANCES
    nms_topk: int = -1

    def check(self) -> None:
        super().check()
        self.require(self.background_id == 0, "the background must be class 0")

    def infer(self, s: Equations, cls_prob: Operand, loc_pred: Operand, anchor: Operand) -> Any:
        batch, classes, count = s.axes(cls_prob, "images", "classes", "anchors")
        s.match(loc_pred, images=batch, offsets=count * 4)
        s.match(anchor, 1, anchors=count, numbers=4)
        s.require(classes > 1, "needs a class besides the background", classes)
        return batch, count, 6

    def _compute(
        self, cls_prob: np.ndarray, loc_pred: np.ndarray, anchor: np.ndarray
    ) -> np.ndarray:
        offsets = loc_pred.reshape(len(loc_pred), *anchor.shape[1:]) * self.variances
        boxes = moved_by(to_centres(anchor), offsets)
        boxes = boxes.clip(0, 1) if self.clip else boxes
        found = np.dstack([cls_prob[:, 1:].argmax(1), cls_prob[:, 1:].max(1), boxes])
        result = np.full(found.shape, -1.0)
        for image, rows in enumerate(found):
            rows = self._suppressed(rows[rows[:, 1] >= np.float32(self.threshold)])
            result[image, : len(rows)] = rows
        return result

    def _suppressed(self, rows: np.ndarray) -> np.ndarray:
        if not 0 < self.nms_threshold <= 1:
            return rows
        rows = rows[sorted_order(rows[:, 1], 0, ascending=False)]
        best = rows[: self.nms_topk] if self.nms_topk > 0 else rows
        limit = np.nextafter(self.nms_threshold, 0)  # reaching the threshold is enough
        kept = survivors(best[:, 2:], limit, None if self.force_suppress else best[:, 0])
        rows[np.setdiff1d(np.arange(len(rows)), kept), 0] = -1
        return rows


@register("_contrib_MultiProposal", "_contrib_Proposal")
class Proposal(_Detection):
    """`rpn_post_nms_top_n` regions of each image, as rows of (image, left, top, right, bottom).

    `cls_prob` has the background scores of a pixel's anchors, then their object scores. `im_info`
    has each image's height, width and scale. With `iou_loss`, `bbox_pred` moves the corners rather
    than the centre and size. If too few regions survive, they repeat.
    """

    rpn_pre_nms_top_n: int = 6000
    rpn_post_nms_top_n: int = 300
    threshold: float = 0.7
    rpn_min_size: int = 16
    scales: Numbers = (4, 8, 16, 32)
    ratios: Numbers = (0.5, 1, 2)
    feature_stride: int = 16
    output_score: bool = False
    iou_loss: bool = False

    def check(self) -> None:
        self.require(bool(self.scales and self.ratios), "it needs a scale and a ratio")
        least = min(self.rpn_post_nms_top_n, self.feature_stride, *self.ratios)
        self.require(least > 0, "rpn_post_nms_top_n, feature_stride and ratios must be positive")

    def output_names(self) -> tuple[str, ...]:
        return ("output", "score")[: 1 + self.output_score]

    def infer(self, s: Equations, cls_prob: Operand, bbox_pred: Operand, im_info: Operand) -> Any:
        kinds = len(self.scales) * len(self.ratios)
        batch, _, *pixels = s.match(
            cls_prob, images=None, scores=2 * kinds, rows=None, columns=None
        )
        s.match(bbox_pred, batch, 4 * kinds, *pixels)
        s.match(im_info, images=batch, numbers=3)
        s.require(all(n.value != 0 for n in pixels), "needs images that are not empty")
        count = batch * self.rpn_post_nms_top_n
        return [(count, 5), (count, 1)][: len(s.outs)]

    def _anchors(self, height: int, width: int) -> np.ndarray:
        """Corner boxes whose right and bottom are inclusive, by row, column and kind."""
        stride = self.feature_stride
        wide = np.floor(np.sqrt(np.floor(stride**2 / np.array(self.ratios))) + 0.5)
        sizes = np.stack([wide, np.floor(wide * self.ratios + 0.5)], 1)
        half = ((sizes[:, None] * np.array(self.scales)[:, None]).reshape(-1, 2) - 1) / 2
        y, x = np.indices((height, width))[..., None] * stride + (stride - 1) / 2
        return np.stack([x, y, x, y], -1) + np.hstack([-half, half])

    def _compute(self, cls_prob: np.ndarray, bbox_pred: np.ndarray, im_info: np.ndarray) -> tuple:
        anchors = self._anchors(*cls_prob.shape[2:])
        result = np.empty((len(cls_prob), self.rpn_post_nms_top_n, 6))
        for image, (height, width, scale) in enumerate(im_info):
            scores = cls_prob[image, anchors.shape[2] :].transpose(1, 2, 0).copy()
            scores[int(height / self.feature_stride) :] = -1  # these pixels are padding
            scores[:, int(width / self.feature_stride) :] = -1
            offsets = bbox_pred[image].transpose(1, 2, 0).reshape(anchors.shape)
            boxes = self._moved(anchors, offsets).clip(0, [width - 1, height - 1] * 2)
            result[image, :, 0] = image
            result[image, :, 1:] = self._best(boxes.reshape(-1, 4), scores.ravel(), scale)
        return result[..., :5], result[..., 5]

    def _moved(self, anchors: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        if self.iou_loss:
            return anchors + offsets
        return moved_by(to_centres(anchors + _LAST_PIXEL), offsets) - _LAST_PIXEL

    def _best(self, boxes: np.ndarray, scores: np.ndarray, scale: float) -> np.ndarray:
        least = self.rpn_min_size * scale
        small = (boxes[:, 2:] - boxes[:, :2] + 1 < least).any(1)
        boxes[small] += np.array([-1, -1, 1, 1]) * least / 2
        scores[small] = -1
        order = sorted_order(scores, 0, ascending=False)
        order = order[: self.rpn_pre_nms_top_n] if self.rpn_pre_nms_top_n > 0 else order
        kept = order[survivors(boxes[order] + _LAST_PIXEL, self.threshold)]
        kept = np.resize(kept, self.rpn_post_nms_top_n)
        return np.column_stack([boxes[kept], scores[kept]])


_LAST_PIXEL = np.array([0, 0, 1, 1])  # turns inclusive corners into exclusive ones
