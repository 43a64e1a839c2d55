"""Images as Strided arrays: padding them, and walking over their windows."""

from collections.abc import Sequence

from ...primitives.window import Window
from ..layouts import Axis, Strided, as_image
from ..recipe import Recipe

Levels = list[tuple[int, int]]


def scratch_image(recipe: Recipe, shape: Sequence[int], gap: int = 0) -> Strided:
    """A channels-last image in scratch memory, of a shape given with the channels second.

    Each pixel is followed by `gap` unused floats.
    """
    ref = recipe.scratch(shape[0], *shape[2:], shape[1] + gap)
    return as_image(ref, channels_last=True).part(1, 0, shape[1])


def interior(image: Strided, pad: Sequence[int], sizes: Sequence[int]) -> Strided:
    for axis, (before, size) in enumerate(zip(pad, sizes, strict=True), 2):
        image = image.part(axis, before, before + size)
    return image


def padded(
    recipe: Recipe, image: Strided, pad: Sequence[int], sizes: Sequence[int], gap: int = 0
) -> Strided:
    """`image` channels-last, starting at `pad` among zeros of spatial `sizes`. Itself if it is."""
    if has_channels_last(image) and tuple(sizes) == tuple(image.shape[2:]):
        return image
    inner = result = scratch_image(recipe, (*image.shape[:2], *sizes), gap)
    for axis, (before, size) in enumerate(zip(pad, image.shape[2:], strict=True), 2):
        recipe.copy(None, inner.part(axis, 0, before))
        recipe.copy(None, inner.part(axis, before + size, result.shape[axis]))
        inner = inner.part(axis, before, before + size)
    recipe.copy(image, inner)
    return result


def has_channels_last(image: Strided) -> bool:
    return image.strides[1] == 1 or image.shape[1] == 1


def channels_last(recipe: Recipe, image: Strided) -> Strided:
    return padded(recipe, image, [0] * len(image.shape[2:]), image.shape[2:])


def positions_of(
    image: Strided, sizes: Sequence[int], window: Window | None = None, downwards: bool = False
) -> Axis:
    """The start of each window in each image; without a window, each pixel.

    Going `downwards` keeps overlapping writes apart in time, which the processor is slow at.
    """
    steps = window.stride if window else [1] * len(sizes)
    strides = (stride * step for stride, step in zip(image.strides[2:], steps, strict=True))
    levels = list(zip(sizes, strides, strict=True))
    return Axis((image.shape[0], image.strides[0]), *(levels[::-1] if downwards else levels))


def taps_of(image: Strided, window: Window) -> Levels:
    """The offsets within a window."""
    steps = zip(window.kernel, window.dilate, image.strides[2:], strict=True)
    return [(size, gap * stride) for size, gap, stride in steps]


def groups_of(image: Strided, groups: int) -> Axis:
    return Axis((groups, image.shape[1] // groups * image.strides[1]))
