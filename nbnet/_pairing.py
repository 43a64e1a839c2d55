"""Which shapes of labels go with which shapes of predictions, in losses and metrics alike."""

import itertools
import operator
from collections.abc import Sequence


def pairs_up(first: Sequence[int], second: Sequence[int]) -> bool:
    """Whether one is the other with neighbouring axes joined, or axes of size 1 added.

    Equal sizes are not enough: `(2, 3)` read as `(3, 2)` gives samples each other's labels.
    """
    a, b = ([1, *itertools.accumulate(shape, operator.mul)] for shape in (first, second))
    return a[-1] == b[-1] and (set(a) <= set(b) or set(b) <= set(a))
