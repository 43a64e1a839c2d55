"""Operators whose values say how many results there are. The host makes the choice."""

import collections
from typing import Any

import numpy

from .... import numpy as np
from ..registry import chosen, rule
from ..values import Host, Number, Tensor, as_host


@rule("NonZero")
def nonzero(x: Host) -> Any:
    return numpy.argwhere(x).T.astype("int64")


@rule("Compress")
def compress(x: Tensor, condition: Host, *, axis: int | None = None) -> Any:
    return np.take(x, numpy.flatnonzero(condition), axis)


@rule("Unique")
def unique(x: Tensor, *, axis: int | None = None, sorted: int = 1) -> Any:
    _, firsts, inverse, counts = numpy.unique(as_host(x), True, True, True, axis)
    order = numpy.arange(len(firsts)) if sorted else numpy.argsort(firsts)
    inverse = numpy.argsort(order)[inverse.ravel()]
    return np.take(x, firsts[order], axis), firsts[order], inverse, counts[order]


@rule("NonMaxSuppression")
def suppress(
    boxes: Host,
    scores: Host,
    most: Number = 0,
    iou_threshold: Number = 0,
    score_threshold: Number = -numpy.inf,
    *,
    center_point_box: int = 0,
) -> Any:
    a, b = boxes[..., :2], boxes[..., 2:]
    a, b = (a - b / 2, a + b / 2) if center_point_box else (a, b)
    lows, highs = numpy.minimum(a, b), numpy.maximum(a, b)
    kept = []
    for image, label in numpy.ndindex(scores.shape[:2]):
        low, high, own = lows[image], highs[image], scores[image, label]
        areas, left = (high - low).prod(-1), numpy.argsort(-own, kind="stable")
        left = left[own[left] > score_threshold]
        for _ in range(most):
            if not left.size:
                break
            best, left = left[0], left[1:]
            kept.append((image, label, best))
            sides = numpy.minimum(high[best], high[left]) - numpy.maximum(low[best], low[left])
            shared = sides.clip(0).prod(-1)
            left = left[~(shared / (areas[best] + areas[left] - shared) > iou_threshold)]
    return numpy.array(kept, "int64").reshape(-1, 3)


@rule("TfIdfVectorizer")
def count_ngrams(
    tokens: Host,
    *,
    min_gram_length: int,
    max_gram_length: int,
    max_skip_count: int,
    mode: str,
    ngram_counts: list[int],
    ngram_indexes: list[int],
    pool_int64s: list[int],
    weights: list[float] | None = None,
) -> Any:
    spans = zip(ngram_counts, [*ngram_counts[1:], len(pool_int64s)], strict=True)
    pool = [
        tuple(pool_int64s[at : at + length])
        for length, (start, end) in enumerate(spans, 1)
        for at in range(start, end, length)
    ]
    rows = numpy.atleast_2d(tokens).tolist()
    counts = numpy.zeros((len(rows), max(ngram_indexes) + 1), "float32")
    for row, found in zip(rows, counts, strict=True):
        seen = collections.Counter(
            tuple(row[at : at + (length - 1) * step + 1 : step])
            for length in range(min_gram_length, max_gram_length + 1)
            for step in range(1, 2 + max_skip_count * (length > 1))
            for at in range(len(row) - (length - 1) * step)
        )
        numpy.add.at(found, ngram_indexes, [seen[each] for each in pool])
    scales = numpy.array(weights or 1, "float32")
    options = {"TF": counts, "IDF": counts.clip(0, 1) * scales, "TFIDF": counts * scales}
    return chosen(options, mode).reshape(*tokens.shape[:-1], -1)
