"""Padding and upsampling, as copies whose source repeats itself or runs backwards."""

from ...library.expand import Pad
from ...library.upsampling import UpSampling
from ..layouts import Ref, Strided, as_image, whole
from ..recipe import NoKernel, Recipe, implements


@implements("Pad")
def pad(recipe: Recipe, op: Pad, data: Ref, out: Ref) -> None:
    def inside(first_axis: int) -> Strided:
        """`out` without its borders along the axes from this one on."""
        part = whole(out)
        for axis in range(first_axis, len(data.shape)):
            before = op.pad_width[2 * axis]
            part = part.part(axis, before, before + data.shape[axis])
        return part

    if op.mode == "constant":
        recipe.fill(out, float(op.constant_value))
    recipe.copy(whole(data), inside(0))
    for axis, size in enumerate(data.shape if op.mode != "constant" else ()):
        region, (before, after) = inside(axis + 1), op.pad_width[2 * axis : 2 * axis + 2]
        end, reflects = before + size, op.mode == "reflect"
        # For each border: where it starts, its width, and what its first item is a copy of.
        borders = (0, before, before + before * reflects), (end, after, end - 1 - reflects)
        for start, width, origin in borders:
            if width:
                target, strides = region.part(axis, start, start + width), list(region.strides)
                strides[axis] *= -reflects
                first = region.part(axis, origin, origin + 1).start
                recipe.copy(Strided(first, target.shape, strides), target)


@implements("UpSampling")
def upsample(recipe: Recipe, op: UpSampling, data: Ref, *others: Ref) -> None:
    if op.sample_type != "nearest" or len(others) > 1:
        raise NoKernel
    x, y = (as_image(ref, op._channels_last) for ref in (data, others[0]))
    (*leading, height, width), n = x.shape, op.scale
    shape, (down, across) = (*leading, height, n, width, n), y.strides[2:]
    source = Strided(data, shape, (*x.strides[:3], 0, x.strides[3], 0))
    recipe.copy(
        source, Strided(y.start, shape, (*y.strides[:2], n * down, down, n * across, across))
    )
