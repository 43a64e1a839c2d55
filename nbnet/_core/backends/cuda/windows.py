"""Where windows lie in an image, as kernels see it. A thread makes one element."""

from collections.abc import Sequence
from typing import Any

from ...primitives.window import Window
from ..layouts import Strided
from .language import helper

# `geometry` has these words for each of depth, height and width. An image's `steps` are its
# strides for batch, channels and those three.
SIZE, OUTPUTS, KERNEL, STRIDE, DILATE, PAD, WORDS = range(7)


def geometry_of(window: Window, inputs: Sequence[int], outputs: Sequence[int]) -> tuple[int, ...]:
    axes = list(zip(inputs, outputs, *window[:4], strict=True))
    return tuple(word for axis in [(1, 1, 1, 1, 1, 0)] * (3 - len(axes)) + axes for word in axis)


def steps_of(image: Strided) -> tuple[int, ...]:
    return *image.strides[:2], *[0] * (5 - len(image.shape)), *image.strides[2:]


@helper
def split_item(
    item: int, geometry: Any, side: int, channels: int
) -> tuple[int, int, int, int, int]:
    """The sample, channel and position of an element of the input (SIZE) or the OUTPUTS."""
    rest, w = item // geometry[2 * WORDS + side], item % geometry[2 * WORDS + side]
    rest, h = rest // geometry[WORDS + side], rest % geometry[WORDS + side]
    rest, d = rest // geometry[side], rest % geometry[side]
    return rest // channels, rest % channels, d, h, w


@helper
def place_in(steps: Any, n: int, c: int, d: int, h: int, w: int) -> int:
    return n * steps[0] + c * steps[1] + d * steps[2] + h * steps[3] + w * steps[4]
