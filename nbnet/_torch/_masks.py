"""Attention masks that follow from sizes alone, and hide nothing or just what comes later.

A mask that is causal at one length need not be at another, as with a sliding window. So it is
computed and looked at for each set of sizes.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .._core import CPU, BoundedCache, aside, changed
from .._core.graphs import Size
from ._listing import Listing, Ref, Step, needed_for
from ._running import Values
from ._sizes import evaluate
from .rules import RANDOM

_ATTENTION = "scaled_dot_product_attention"
_LARGEST, _LONGEST = 1 << 27, 1 << 16  # the elements and the axes of a mask that is looked at
_HIDDEN = -1e30  # added to a score, this or less leaves it no weight

Kinds = tuple[str, ...]  # for each mask: "open", "causal" or "other"


class Masks:
    def __init__(self, listing: Listing) -> None:
        self._listing = listing
        fixed: dict[Ref, Step] = {}
        for step in listing.steps:
            if step.operator not in RANDOM and all(each in fixed for each in step.reads):
                fixed[step.result] = step
        used = (step.args[3] for step in listing.steps if step.operator == _ATTENTION)
        self._masks = [fixed[each] for each in dict.fromkeys(used) if each in fixed]
        self._kinds: BoundedCache[tuple[int, ...], Kinds] = BoundedCache(1024)
        self._steps: dict[Kinds, list[Step]] = {}

    def steps_for(self, sizes: Sequence[Any]) -> list[Step]:
        """The Listing's steps, less the masks that are not needed at these sizes."""
        if not self._masks:
            return self._listing.steps
        if symbolic := next((each for each in sizes if type(each) is Size), None):
            kinds = symbolic.sizes.assume(lambda given: self._at([given[x] for x in sizes]))
        else:
            kinds = self._at(sizes)
        if kinds not in self._steps:
            by_mask = {mask.result: kind for mask, kind in zip(self._masks, kinds, strict=True)}
            steps = [_without_mask(step, by_mask) for step in self._listing.steps]
            self._steps[kinds] = needed_for(self._listing.results, steps)
        return self._steps[kinds]

    def _at(self, sizes: Sequence[Any]) -> Kinds:
        key = tuple(map(int, sizes))
        if (kinds := self._kinds.get(key)) is None:
            kinds = self._kinds.keep(key, tuple(self._kind(mask, key) for mask in self._masks))
        return kinds

    def _kind(self, mask: Step, sizes: tuple[int, ...]) -> str:
        shape = [evaluate(each, sizes) for each in mask.shape or ()]
        if len(shape) < 2 or math.prod(shape) > _LARGEST or max(shape) > _LONGEST:
            return "other"
        values = Values(sizes)
        with aside(), changed(tracing=None, np_symbols=False, np_shape=True, devices=(CPU,)):
            for step in needed_for([mask.result], self._listing.steps):
                values.compute(step)
            found = values[mask.result].asnumpy()
        seen, hidden = (found, ~found) if found.dtype == bool else (found == 0, found <= _HIDDEN)
        if seen.all():
            return "open"
        is_causal = shape[-2] == shape[-1] and np.where(np.tri(shape[-1]), seen, hidden).all()
        return "causal" if is_causal else "other"


def _without_mask(step: Step, kinds: dict[Ref, str]) -> Step:
    if step.operator != _ATTENTION or (kind := kinds.get(step.args[3], "other")) == "other":
        return step
    *arrays, _, dropout, is_causal = step.args
    return replace(step, args=(*arrays, None, dropout, is_causal or kind == "causal"))
