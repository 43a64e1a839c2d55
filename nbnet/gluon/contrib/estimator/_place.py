"""How far an epoch has got, so that it can go on after a crash."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np


class Place(NamedTuple):
    batches: int = 0  # that are done, and 0 between epochs
    shuffle: list[Any] | None = None  # NumPy's random state, from which the epoch drew its order
    carried: Sequence[int] = ()  # the samples that the epoch before left over for this one


def rolling_sampler(data: Any) -> Any:
    """The loader's sampler, if it carries samples over from epoch to epoch."""
    sampler = data._batch_sampler
    return sampler if getattr(sampler, "_last_batch", None) == "rollover" else None


def new_epoch(data: Any) -> Place:
    shuffle = [x.tolist() if isinstance(x, np.ndarray) else x for x in np.random.get_state()]
    carried = getattr(rolling_sampler(data), "_carried", ())
    return Place(0, shuffle, [int(index) for index in carried])


def batches_after(place: Place, data: Any) -> Iterator[tuple[Place, Any]]:
    """The rest of the epoch, each batch with the place that it leads to."""
    if place.shuffle is not None:
        np.random.set_state(tuple(place.shuffle))
    if place.carried and (sampler := rolling_sampler(data)) is not None:
        sampler._carried = list(place.carried)
    start = new_epoch(data)
    for done, batch in itertools.islice(enumerate(data, 1), place.batches, None):
        yield start._replace(batches=done), batch
