"""How far an epoch has got, so that it can go on after a crash."""

import itertools
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np


class Place(NamedTuple):
    batches: int = 0  # that are done, and 0 between epochs
    shuffle: list[Any] | None = None  # NumPy's random state, from which the epoch drew its order


def new_epoch() -> Place:
    return Place(0, [x.tolist() if isinstance(x, np.ndarray) else x for x in np.random.get_state()])


def batches_after(place: Place, data: Iterable[Any]) -> Iterator[tuple[Place, Any]]:
    """The rest of the epoch, each batch with the place that it leads to."""
    if place.shuffle is not None:
        np.random.set_state(tuple(place.shuffle))
    state = new_epoch().shuffle
    for done, batch in itertools.islice(enumerate(data, 1), place.batches, None):
        yield Place(done, state), batch
