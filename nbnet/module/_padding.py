"""Leaving out the samples that only fill up a last batch."""

import contextlib
import math
from collections.abc import Iterator
from typing import Any

from .._core import ArgumentError
from ..ndarray import NDArray


def first_samples(array: NDArray, axis: int, kept: int, size: int) -> NDArray:
    """The part for `kept` of `size` samples, each of which may have several rows.

    An array with no rows by sample, such as a batch's mean, is left as it is.
    """
    if kept == size or not 0 <= axis < array.ndim or array.shape[axis] % size:
        return array
    rows = slice(array.shape[axis] // size * kept)
    return array[(*[slice(None)] * axis, rows) if axis else rows]


def as_its_label(output: NDArray, label: NDArray, axis: int, kept: int) -> NDArray | None:
    """`first_samples` of an output whose leading axes are the label's, or those joined."""
    size = label.shape[axis]
    if output.shape[: label.ndim] == label.shape:
        return first_samples(output, axis, kept, size)
    if output.shape[:1] != (math.prod(label.shape),):
        return None
    unjoined = output.reshape((*label.shape, *output.shape[1:]))
    return first_samples(unjoined, axis, kept, size).reshape((-1, *output.shape[1:]))


def rolls_over(data: Any) -> bool:
    return getattr(data, "last_batch_handle", None) == "roll_over"


@contextlib.contextmanager
def every_sample_once(data: Any, reset: bool) -> Iterator[None]:
    """Inside, an iterator that would keep its last samples for the next pass pads instead."""
    if not rolls_over(data):
        if reset:
            data.reset()
        yield
        return
    if not reset:
        raise ArgumentError("With roll_over, only reset=True gives each sample exactly once.")
    data.hard_reset()
    data.last_batch_handle = "pad"
    try:
        yield
    finally:
        data.last_batch_handle = "roll_over"
