"""The CTC loss and its gradient, in float64 as on the CPU."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...ir.dtype import FLOAT64, INT64
from ...ir.op import make
from ..composed.softmax import softmax
from ..layouts import Ref, whole
from .calls import stands_for
from .language import THREADS, cuda, helper
from .recipe import Recipe, implements


def _spell(
    batch: int, length: int, steps: int, classes: int, blank: int, end_mark: int,
    has_counts: int, rows: Any, paths: Any, durations: Any, counts: Any, flag: Any,
) -> None:  # fmt: skip
    """Each of `rows` has a label, its duration and, if it `has_counts`, its number of letters."""
    for sample in range(cuda.grid(1), batch, cuda.gridsize(1)):
        row, path = sample * (length + 2), sample * (2 * length + 1)
        duration, given, count = rows[row + length], rows[row + length + 1], 0
        is_right = 0 <= duration <= steps and duration == int(duration)
        paths[path] = blank
        for k in range(length):
            letter = rows[row + k]
            is_letter = k < given if has_counts else letter != end_mark
            if is_letter:
                is_right &= 0 <= letter < classes and letter == int(letter) != blank and count == k
                count += 1
            paths[path + 2 * k + 1] = int(letter) if is_letter else blank
            paths[path + 2 * k + 2] = blank
        durations[sample], counts[sample] = int(duration), count
        if not is_right or (has_counts and count != given):
            flag[0] = 1


def _paths(
    recipe: Recipe, op: Any, steps: int, classes: int, given: Sequence[Ref], *out: Ref
) -> None:
    (label, *lengths), marks = given, (0, 0) if op.blank_label == "first" else (classes - 1, -1)
    batch, length = label.shape
    recipe.fill(rows := recipe.scratch_of(FLOAT64, batch, length + 2), steps)
    recipe.copy(whole(label), whole(rows).part(1, 0, length))
    places = [length] * op.use_data_lengths + [length + 1] * op.use_label_lengths
    for each, place in zip(lengths, places, strict=True):
        recipe.copy(whole(each.reshape(batch, 1)), whole(rows).part(1, place, place + 1))

    def judge(values: np.ndarray) -> None:
        op._paths(values[:, :length], *values.T[places], steps=steps, classes=classes)

    sizes = (batch, length, steps, classes, *marks, op.use_label_lengths)
    recipe.check(_spell, batch, *sizes, rows, *out, given=rows, judge=judge)


@stands_for("ctc.CTCLoss._paths")
def paths(recipe: Recipe, op: Any, *refs: Ref, steps: int, classes: int) -> None:
    _paths(recipe, op, steps, classes, refs[:-3], *refs[-3:])


@helper
def _either(a: Any, b: Any) -> Any:
    most = a if a > b or a != a else b
    return most if most == -math.inf else most + math.log1p(math.exp(-abs(a - b)))


def _arrivals(
    batch: int, steps: int, classes: int, places: int, scores: Any, paths: Any, durations: Any,
    counts: Any, tables: Any,
) -> None:  # fmt: skip
    """The log-probability of reaching each step and place. A block goes one way for one sample."""
    for job in range(cuda.blockIdx.x, 2 * batch, cuda.gridDim.x):
        sample, way = job // 2, 1 - job % 2 * 2
        duration, size = durations[sample], 2 * counts[sample] + 1
        path, table = sample * places, job * steps * places
        for step in range(duration):
            now = step if way > 0 else duration - 1 - step
            for k in range(cuda.threadIdx.x, size, THREADS):
                place = k if way > 0 else size - 1 - k
                total = 0.0 if step == 0 and k < 2 else -math.inf
                for gap in range(min(k, 2) + 1 if step else 0):
                    letter = paths[path + place - way * gap]
                    if gap < 2 or letter != paths[path + place]:  # unlike letters need no blank
                        before = tables[table + (now - way) * places + place - way * gap]
                        score = scores[((now - way) * batch + sample) * classes + letter]
                        total = _either(total, before + score)
                tables[table + now * places + place] = total
            cuda.syncthreads()


def _results(
    batch: int, steps: int, classes: int, places: int, scores: Any, paths: Any, durations: Any,
    counts: Any, tables: Any, losses: Any, gradient: Any,
) -> None:  # fmt: skip
    for i in range(cuda.grid(1), steps * batch, cuda.gridsize(1)):
        now, sample = i // batch, i % batch
        duration, size = durations[sample], 2 * counts[sample] + 1
        path, before, after = sample * places, 2 * sample * steps, (2 * sample + 1) * steps
        total = 0.0 if duration == 0 and size == 1 else -math.inf
        for place in range(min(size, 2) if duration else 0):
            score = scores[sample * classes + paths[path + place]]
            total = _either(total, tables[after * places + place] + score)
        counts_now = now < duration and total != -math.inf
        for c in range(i * classes, (i + 1) * classes):
            gradient[c] = math.exp(scores[c]) if counts_now else 0.0
        for place in range(size if counts_now else 0):
            c = i * classes + paths[path + place]
            ways = tables[(before + now) * places + place] + tables[(after + now) * places + place]
            gradient[c] -= math.exp(ways + scores[c] - total)
        if now == 0:
            losses[sample] = -total


@implements("CTCLoss", any_type=True)
def loss(recipe: Recipe, op: Any, data: Ref, *refs: Ref) -> None:
    (steps, batch, classes), places = data.shape, 2 * refs[0].shape[1] + 1
    spelt = [recipe.scratch_of(INT64, size) for size in (batch * places, batch, batch)]
    _paths(recipe, op, steps, classes, refs[:-2], *spelt)
    recipe.floats = FLOAT64
    scores, tables = recipe.scratch(*data.shape), recipe.scratch(batch, 2, steps, places)
    recipe.map(lambda x: x, [data], [scores])
    softmax(recipe, make("log_softmax", axis=2), scores, scores)  # type: ignore[arg-type]
    found = [recipe.scratch(*each.shape) for each in refs[-2:]]
    arguments = (batch, steps, classes, places, scores, *spelt, tables)
    recipe.launch(_arrivals, 2 * batch * THREADS, *arguments)
    recipe.launch(_results, steps * batch, *arguments, *found)
    for own, out in zip(found, refs[-2:], strict=True):
        recipe.map(lambda x: x, [own], [out])
