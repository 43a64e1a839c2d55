"""Resizing, and reading an image between its pixels."""

import functools
import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy

from .... import numpy as np
from ....numpy._call import apply
from ..registry import chosen, rule
from ..values import Numbers, Tensor, as_tensor, cast, highest, is_float, lowest
from .arranging import along, on_axis
from .indexing import positions
from .windows import Window

_ROUNDINGS = {
    "round_prefer_floor": lambda at: numpy.ceil(at - 0.5),
    "round_prefer_ceil": lambda at: numpy.floor(at + 0.5),
    "floor": numpy.floor,
    "ceil": numpy.ceil,
}
_RADII = {"nearest": 0, "linear": 1, "bilinear": 1, "cubic": 2, "bicubic": 2}


def _weights(xp: Any, distances: Any, radius: int, a: float = -0.75) -> Any:
    """A triangle for the radius 1, and Keys' cubic for 2."""
    d = xp.abs(distances)
    if radius == 1:
        return xp.maximum(1 - d, 0)
    near, far = ((a + 2) * d - (a + 3)) * d * d + 1, a * (((d - 5) * d + 8) * d - 4)
    return xp.where(d <= 1, near, xp.where(d < 2, far, 0))


def _sources(mode: str, size: int, count: int, scale: float, roi: Sequence[float]) -> Any:
    """Where along an axis of `size` each of `count` results lies."""
    steps, (start, end) = numpy.arange(count), roi
    centres, shares = (steps + 0.5) / scale - 0.5, steps * (size - 1) / max(count - 1, 1)
    middle = numpy.full(1, (start + end) * (size - 1) / 2)
    options = {
        "half_pixel": centres,
        "half_pixel_symmetric": centres + (size - count / scale) / 2,
        "pytorch_half_pixel": centres * (count > 1),
        "tf_half_pixel_for_nn": centres + 0.5,
        "align_corners": shares,
        "asymmetric": steps / scale,
        "tf_crop_and_resize": start * (size - 1) + shares * (end - start) if count > 1 else middle,
    }
    return chosen(options, mode)


@rule("Upsample")
def upsample(x: Tensor, scales: Numbers, *, mode: str = "nearest") -> Any:
    how = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
    return resize(x, None, scales, mode=mode, opset=11, **how)  # type: ignore[arg-type]


@rule("Resize")
def resize(
    x: Tensor,
    roi: Numbers = None,
    scales: Numbers = None,
    sizes: Numbers = None,
    *,
    mode: str = "nearest",
    coordinate_transformation_mode: str = "half_pixel",
    nearest_mode: str = "round_prefer_floor",
    keep_aspect_ratio_policy: str = "stretch",
    cubic_coeff_a: float = -0.75,
    exclude_outside: int = 0,
    extrapolation_value: float = 0,
    antialias: int = 0,
    axes: Sequence[int] = (),
    opset: int,
) -> Any:
    if opset < 11:  # where the second input holds the scales
        return upsample(x, roi, mode=mode)
    placing, radius, axes = (
        coordinate_transformation_mode,
        chosen(_RADII, mode),
        axes or range(x.ndim),
    )
    is_crop = placing == "tf_crop_and_resize"
    regions = zip(roi, roi[len(axes) :], strict=False) if is_crop else [(0, 1)] * len(axes)
    targets = _targets([x.shape[axis] for axis in axes], scales, sizes, keep_aspect_ratio_policy)
    y = x if is_float(x) or not radius else x.astype("float32")
    for axis, (count, scale), region in zip(axes, targets, regions, strict=True):
        if scale == 1 and tuple(region) == (0, 1) and placing != "tf_half_pixel_for_nn":
            continue
        if (radius, placing, nearest_mode, scale % 1) == (0, "asymmetric", "floor", 0):
            y = np.repeat(y, int(scale), axis)
            continue
        size = int(x.shape[axis])
        at = _sources(placing, size, int(count), scale, region)
        if not radius:
            y = _taken(y, chosen(_ROUNDINGS, nearest_mode)(at), axis)
        else:
            stretch = max(1 / scale, 1) if antialias else 1
            reach = math.ceil(radius * stretch)
            taps = numpy.floor(at) + numpy.c_[1 - reach : reach + 1]
            weights = _weights(numpy, (taps - at) / stretch, radius, cubic_coeff_a)
            weights *= (taps >= 0) & (taps < size) if exclude_outside else 1
            weights = numpy.nan_to_num(weights / weights.sum(0)).astype(y.dtype)
            terms = [
                _taken(y, tap, axis) * as_tensor(on_axis(weight, axis, y.ndim))
                for tap, weight in zip(taps, weights, strict=True)
            ]
            y = functools.reduce(np.add, terms)
        if is_crop:
            is_outside = as_tensor(on_axis((at < 0) | (at > size - 1), axis, y.ndim))
            y = np.where(is_outside, np.full((), extrapolation_value, y.dtype), y)
    if radius and not is_float(x):
        y = np.clip(np.rint(y), lowest(x), highest(x))
    return cast(y, x.dtype)


def _targets(
    old: Sequence[int], scales: Sequence[float], sizes: Sequence[int], policy: str
) -> list[tuple[int, float]]:
    """The new size and the scale of each axis. One that stays is not read, so it stays free."""
    if not sizes:
        pairs = zip(old, scales, strict=True)
        return [(n * int(s) if s % 1 == 0 else int(numpy.float32(int(n) * s)), s) for n, s in pairs]
    ratios = [1 if new == n else new / n for n, new in zip(old, sizes, strict=True)]
    if pick := chosen({"stretch": None, "not_larger": min, "not_smaller": max}, policy):
        return [(int(pick(ratios) * n + 0.5), pick(ratios)) for n in old]
    return list(zip(sizes, ratios, strict=True))


def _taken(x: Any, places: numpy.ndarray, axis: int) -> Any:
    return apply("take", x, as_tensor(places.astype("int64")), axis=axis, mode="clip")


def _sampled(
    x: Any, places: Sequence[Any], radius: int, padding: str = "zeros", has_corners: int = 0
) -> Any:
    """`(batch, channels, points)` from `x`, at a `(batch, points)` of `places` for each axis."""
    sizes, flat = x.shape[2:], x.reshape((*x.shape[:2], -1))
    pairs = zip(places, sizes, strict=True)
    terms = []
    for corner in itertools.product(*(_taps(*p, radius, padding, has_corners) for p in pairs)):
        index = sum(at * math.prod(sizes[axis + 1 :]) for axis, (at, _) in enumerate(corner))
        index = np.broadcast_to(np.expand_dims(index, 1), (*x.shape[:2], places[0].shape[1]))
        weight = np.expand_dims(math.prod(weight for _, weight in corner), 1)
        terms.append(_weighted(np.take_along_axis(flat, index, 2), weight))
    return functools.reduce(np.add, terms)


def _weighted(pixels: Any, weights: Any) -> Any:
    """Their product, in which a weight of 0 beats a pixel that is infinite or NaN."""
    is_read = np.logical_or(weights != 0, np.isfinite(pixels))
    return np.where(is_read, pixels, np.zeros((), pixels.dtype)) * weights


def _taps(at: Any, size: int, radius: int, padding: str, has_corners: int) -> list[tuple[Any, Any]]:
    """The pixels around `at` on one axis, each with its weight."""
    taps = []
    for tap in [np.floor(at) + n for n in range(1 - radius, radius + 1)] or [np.rint(at)]:
        weight = _weights(np, at - tap, radius) if radius else np.ones_like(at)
        if padding == "zeros":
            weight = np.where((tap >= 0) & (tap < size), weight, 0)
        elif chosen({"border": False, "reflection": True}, padding):
            period = max(2 * (size - has_corners), 1)
            tap = np.minimum(tap % period, period - (1 - has_corners) - tap % period)
        taps.append((np.clip(tap, 0, size - 1).astype("int64"), weight))
    return taps


@rule("GridSample")
def grid_sample(
    x: Tensor,
    grid: Tensor,
    *,
    mode: str = "linear",
    padding_mode: str = "zeros",
    align_corners: int = 0,
) -> Any:
    points, places = grid.reshape((grid.shape[0], -1, grid.shape[-1])), []
    for axis, size in enumerate(x.shape[2:]):
        share = (points[:, :, -1 - axis] + 1) / 2
        places.append(share * (size - 1) if align_corners else share * size - 0.5)
    y = _sampled(x, places, chosen(_RADII, mode), padding_mode, align_corners)
    return cast(y, x.dtype).reshape((*x.shape[:2], *grid.shape[1:-1]))


@rule("DeformConv")
def convolve_deformed(
    x: Tensor,
    weight: Tensor,
    offset: Tensor,
    bias: Tensor = None,
    mask: Tensor = None,
    *,
    group: int = 1,
    offset_group: int = 1,
    **how: Any,
) -> Any:
    window = Window(x.shape[2:], **{"kernel_shape": weight.shape[2:], **how})
    batch, rank, counts = x.shape[0], x.ndim - 2, offset.shape[2:]
    images = batch * offset_group
    shifts, places = offset.reshape((images, *window.kernel, rank, *counts)), []
    for axis in range(rank):
        in_kernel = positions(window.kernel[axis], axis, 2 * rank) * window.dilations[axis]
        start = positions(counts[axis], rank + axis, 2 * rank) * window.strides[axis]
        at = along(shifts, 1 + rank, axis) + (in_kernel + start - window.pads[axis][0])
        places.append(at.reshape((images, -1)))
    columns = _sampled(x.reshape((images, -1, *x.shape[2:])), places, radius=1)
    columns = columns if mask is None else columns * mask.reshape((images, 1, -1))
    filters = weight.reshape((group, weight.shape[0] // group, -1))
    y = filters @ columns.reshape((batch, group, -1, math.prod(counts)))
    y = y.reshape((batch, -1, *counts))
    return y if bias is None else y + on_axis(bias, 1, y.ndim)


@rule("RoiAlign")
def align_regions(
    x: Tensor,
    regions: Tensor,
    images: Tensor,
    *,
    mode: str = "avg",
    output_height: int = 1,
    output_width: int = 1,
    sampling_ratio: int = 0,
    spatial_scale: float = 1,
    coordinate_transformation_mode: str | None = None,
    opset: int,
) -> Any:
    chosen({"avg": None}, mode)
    placing = coordinate_transformation_mode or (
        "half_pixel" if opset >= 16 else "output_half_pixel"
    )
    return apply(
        "_contrib_ROIAlign",
        x,
        np.concatenate([np.expand_dims(images.astype(regions.dtype), 1), regions], 1),
        pooled_size=(output_height, output_width),
        spatial_scale=spatial_scale,
        sample_ratio=sampling_ratio or -1,
        aligned=chosen({"half_pixel": True, "output_half_pixel": False}, placing),
    )
