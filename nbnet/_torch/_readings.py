"""The Listings of one module: one for each kind of call, read when it first comes."""

import threading
from collections import deque
from collections.abc import Sequence
from typing import Any, NamedTuple

from .._core import BoundedCache, Spec
from ._forms import Form
from ._listing import Listing
from ._masks import Masks

_KEPT = 128
_one_at_a_time = threading.RLock()  # PyTorch's tracing changes its globals


class Reading(NamedTuple):
    listing: Listing
    masks: Masks
    specs: list[Spec]  # of the call that it was read for


class Readings:
    """`outline` is the module without its weights."""

    def __init__(self, outline: Any) -> None:
        self.outline = outline
        self.forms: dict[str, Form] = {}  # of calls that have more than arrays, by their text
        self._known: BoundedCache[tuple, deque[Reading]] = BoundedCache(_KEPT)

    def __reduce__(self) -> tuple[Any, ...]:
        return Readings, (self.outline,)

    def __deepcopy__(self, memo: Any) -> "Readings":
        return self  # it holds no weights, and what it knows stays true

    def find(self, form: Form, specs: Sequence[Spec], training: bool) -> Reading:
        key = (repr(form), training, *((len(shape), dtype) for shape, dtype in specs))
        sizes = [size for spec in specs for size in spec.shape]
        with _one_at_a_time:
            known = self._known.get(key) or self._known.keep(key, deque(maxlen=_KEPT))
            if found := next((each for each in known if each.listing.serves(sizes)), None):
                return found
            from .reading.export import read

            plain = [Spec(tuple(map(int, shape)), dtype) for shape, dtype in specs]
            free = list(map(_free_axes, plain, known[0].specs if known else plain))
            listing = read(self.outline, form, plain, free, training)
            known.append(Reading(listing, Masks(listing), plain))
            return known[-1]


def _free_axes(spec: Spec, first: Spec) -> range:
    """Free heights and widths are slow to read, so they wait until they are seen to change."""
    is_usual_image = len(spec.shape) > 3 and spec.shape[1:] == first.shape[1:]
    return range(1 if is_usual_image else len(spec.shape))
