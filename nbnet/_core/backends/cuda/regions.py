"""`ROIPooling` and `ROIAlign`. A region is `(image, left, top, right, bottom)`."""

import math
from typing import Any

from ...library.regions import MOST_SAMPLES, ROIAlign
from ..layouts import Ref
from ..recipe import NoKernel
from .calls import stands_for
from .language import F, atomic_add, cuda, helper
from .recipe import Judge, Recipe, implements


def _check_regions(count: int, rois: Any, images: int, longest: Any, flag: Any) -> None:
    for i in range(cuda.grid(1), count, cuda.gridsize(1)):
        x, is_real = rois[i], rois[i - i % 5] >= F(0)
        is_wrong = x >= F(images) or x != F(math.floor(x)) if i % 5 == 0 else abs(x) > longest
        if not abs(x) < F(math.inf) or (is_real and is_wrong):
            flag[0] = 1


def _require_regions(recipe: Recipe, rois: Ref, images: int, longest: float, judge: Judge) -> None:
    """`judge` also gets to see a coordinate beyond `longest`, which may be right after all."""
    recipe.require_floats(rois)
    recipe.check(
        _check_regions, rois.size, rois.size, rois, images, longest, given=rois, judge=judge
    )


@helper
def _rounded(x: Any) -> Any:
    whole = F(math.floor(abs(x) + F(0.5)))
    return whole if x >= F(0) else -whole


@helper
def _bin(start: Any, end: Any, number: int, count: int, size: int) -> tuple[int, int]:
    """In float32 as on the CPU, since which pixel an edge falls in depends on the rounding."""
    first = _rounded(start)
    step = max(_rounded(end) - first + F(1), F(1)) / F(count)
    low, high = F(math.floor(F(number) * step)) + first, F(math.ceil(F(number + 1) * step)) + first
    return int(min(max(low, F(0)), F(size))), int(min(max(high, F(0)), F(size)))


def _find_maxima(
    count: int, channels: int, height: int, width: int, rows: int, columns: int,
    data: Any, rois: Any, scale: Any, places: Any,
) -> None:  # fmt: skip
    for i in range(cuda.grid(1), count, cuda.gridsize(1)):
        at, found = i // (channels * rows * columns) * 5, -1
        if rois[at] >= F(0):
            plane = int(rois[at]) * channels + i // (rows * columns) % channels
            left, right = _bin(
                rois[at + 1] * scale, rois[at + 3] * scale, i % columns, columns, width
            )
            top, bottom = _bin(
                rois[at + 2] * scale, rois[at + 4] * scale, i // columns % rows, rows, height
            )
            for y in range(plane * height + top, plane * height + bottom):
                for k in range(y * width + left, y * width + right):
                    if found < 0 or (data[found] == data[found] and not data[k] <= data[found]):
                        found = k
        places[i] = found


@stands_for("regions.ROIPooling._places")
def find_maxima(recipe: Recipe, op: Any, data: Ref, rois: Ref, out: Ref) -> None:
    images = data.shape[0]
    _require_regions(recipe, rois, images, math.inf, lambda values: op.images(values, images))
    sizes = (*data.shape[1:], *op.pooled_size)
    recipe.launch(
        _find_maxima, out.size, out.size, *sizes, data, rois, float(op.spatial_scale), out
    )


@helper
def _side(start: Any, end: Any, bins: int, ratio: int, aligned: int) -> tuple[Any, int]:
    """The length of a bin, and its number of samples."""
    step = (end - start if aligned else max(end - start, F(1))) / F(bins)
    return step, ratio if ratio > 0 else max(int(math.ceil(step)), 0)


@helper
def _neighbour(position: Any, which: int, size: int) -> tuple[int, Any]:
    """The pixel before or after a sample, and its share."""
    below = F(math.floor(position))
    share = position - below if which else F(1) - (position - below)
    is_near = F(-1) <= position <= F(size)
    return min(max(int(below) + which, 0), size - 1), share if is_near else F(0)


def _align(
    count: int, channels: int, groups: int, height: int, width: int, rows: int, columns: int,
    rois: Any, scale: Any, ratio: int, aligned: int, transposed: int, pixels: Any, bins: Any,
) -> None:  # fmt: skip
    """Both arrays have their channels last. If `transposed`, it adds `bins` to `pixels`."""
    for i in range(cuda.grid(1), count, cuda.gridsize(1)):
        own, at, total = (
            i // channels % (rows * columns),
            i // (channels * rows * columns) * 5,
            F(0),
        )
        shift, plane = F(0.5) if aligned else F(0), int(rois[at]) * groups + own % groups
        left, top = rois[at + 1] * scale - shift, rois[at + 2] * scale - shift
        wide, across = _side(left, rois[at + 3] * scale - shift, columns, ratio, aligned)
        tall, down = _side(top, rois[at + 4] * scale - shift, rows, ratio, aligned)
        for a in range(2 * down if rois[at] >= F(0) else 0):
            steps = F(own // columns) + (F(a // 2) + F(0.5)) / F(down)
            y, first = _neighbour(top + steps * tall, a % 2, height)
            for b in range(2 * across if first else 0):
                steps = F(own % columns) + (F(b // 2) + F(0.5)) / F(across)
                x, second = _neighbour(left + steps * wide, b % 2, width)
                place = ((plane * height + y) * width + x) * channels + i % channels
                share = first * second / F(down * across)
                if second and transposed:
                    atomic_add(pixels, place, share * bins[i])
                elif second:
                    total += share * pixels[place]
        if not transposed:
            bins[i] = total


@implements("_csr_product")
def align(recipe: Recipe, op: Any, dense: Ref, *refs: Ref) -> None:
    """The product with ROIAlign's matrix, which is never made."""
    if not isinstance(owner := op.owner, ROIAlign):
        raise NoKernel
    if owner.sample_ratio * max(owner.pooled_size) > MOST_SAMPLES:
        raise NoKernel  # the host refuses it
    (rois, out), (images, *plane) = refs, op.sizes
    longest = MOST_SAMPLES / 4 / (abs(owner.spatial_scale) or 1)
    _require_regions(recipe, rois, images, longest, lambda values: owner.matrix(op.sizes, values))
    pixels, bins = (out, dense) if op.transposed else (dense, out)
    if op.transposed:
        recipe.fill(out, 0.0)
    sizes = (dense.shape[1], *plane, *owner.pooled_size)
    settings = (float(owner.spatial_scale), owner.sample_ratio, owner.aligned, op.transposed)
    recipe.launch(_align, bins.size, bins.size, *sizes, rois, *settings, pixels, bins)
