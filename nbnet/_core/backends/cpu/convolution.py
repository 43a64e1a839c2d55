"""Convolution and its gradients: in general, each is one matrix product read in place."""

import math
from collections.abc import Sequence
from typing import Any

from ...primitives.convolution import Filters
from ...primitives.window import Window
from ..composed.convolution import register_convolutions
from ..composed.images import (
    channels_last,
    groups_of,
    has_channels_last,
    interior,
    padded,
    positions_of,
    scratch_image,
    taps_of,
)
from ..kernel import WEIGHT
from ..layouts import Axis, Left, Ref, Result, Right, Strided, as_image, whole
from ..recipe import NoKernel
from . import depthwise, grouped, joined_groups, winograd
from .gemm import Overlap
from .native.machine import LANES
from .native.tiles import TILES
from .recipe import Recipe, implements

_TRANSPOSING = 16  # moving an element to another layout costs this many multiply-adds

# Images and weights are Strided, with their axes in the order of NCHW and OIHW whatever the layout.


def _padded_input(recipe: Recipe, x: Strided, y: Strided, window: Window) -> Strided:
    gap = 16 if x.shape[1] % 64 == 0 else 0  # or a window's pixels would evict each other
    return padded(recipe, x, window.pad, window.padded_sizes(x.shape[2:], y.shape[2:]), gap)


def _by_winograd(
    recipe: Recipe, x: Strided, w: Strided, y: Strided, pad: Sequence[int], bias: Ref | None
) -> None:
    out = y if has_channels_last(y) else scratch_image(recipe, y.shape)
    _require_direct(recipe, out is y)
    winograd.convolve(recipe, channels_last(recipe, x), w, out, pad, bias, recipe.accumulate)
    if out is not y:
        recipe.copy(out, y)


def _require_direct(recipe: Recipe, is_direct: bool) -> None:
    """Only a result that is made in its own place can be added to what is there."""
    if recipe.accumulate and not is_direct:
        raise NoKernel


def _channels_first(recipe: Recipe, w: Strided) -> Strided:
    return w if w.strides[-1] == 1 else _copied(recipe, w, whole(recipe.scratch(*w.shape)))


def _turned(w: Strided) -> Strided:
    """With the strides of its filters and its channels swapped."""
    return w._replace(strides=(w.strides[1], w.strides[0], *w.strides[2:]))


def _is_one_by_one(filters: Filters) -> bool:
    window = filters.window
    return filters.groups == 1 and {*window.kernel, *window.stride} == {1} and not any(window.pad)


def _mixes_planes(filters: Filters, source: Strided, target: Strided) -> bool:
    """Whether channels-first images are best multiplied as they are, with pixels in the lanes."""
    if not _is_one_by_one(filters) or has_channels_last(source) or has_channels_last(target):
        return False
    pixels, ins, outs = math.prod(source.shape[2:]), source.shape[1], target.shape[1]
    wasted = -pixels % TILES[0].width * ins * outs
    return wasted < _TRANSPOSING * pixels * (ins + outs)


def _mix_planes(recipe: Recipe, w: Strided, source: Strided, target: Strided) -> None:
    """For each image, rows are the target's channels, and columns are pixels."""
    batch, ins, outs = source.shape[0], source.shape[1], target.shape[1]
    pixels = source.strides[1]
    recipe.multiply(
        Left(w.start, Axis((outs, w.strides[0])), Axis((ins, w.strides[1])), Axis((batch, 0))),
        Right(source.start, source.axis([1]), pixels, 1, source.axis([0])),
        Result(target.start, target.axis([1]), target.axis([0])),
        accumulate=recipe.accumulate,
    )


def _is_depthwise(filters: Filters, w: Strided) -> bool:
    return w.shape[1] == 1 and filters.groups == w.shape[0] > 1


def _filters_last(recipe: Recipe, shape: Sequence[int]) -> Strided:
    """Room for a depthwise weight, as (taps, filters)."""
    start, _, strides = whole(recipe.scratch(1, *shape[2:], shape[0]))
    return Strided(start, shape, (1, *strides[:-1]))


def _copied(recipe: Recipe, source: Strided, target: Strided) -> Strided:
    recipe.copy(source, target)
    return target


def depthwise_weight(recipe: Recipe, w: Strided) -> Ref:
    return _copied(recipe, w, _filters_last(recipe, w.shape)).start


def _kept_taps(recipe: Recipe, w: Strided) -> Ref:
    """For `Recipe.keep`."""
    return depthwise_weight(recipe, w._replace(start=recipe.inputs[0]))._replace(operand=WEIGHT)


def _joinable(filters: Filters, w: Strided) -> int:
    """How many groups to treat as one, with zeros between them, so that they fill a tile."""
    groups = filters.groups
    most = 1 if _is_depthwise(filters, w) else LANES // max(w.shape[0] // groups, w.shape[1])
    return max(n for n in range(1, max(most, 1) + 1) if groups % n == 0)


def _joined(recipe: Recipe, filters: Filters, w: Strided) -> tuple[Filters, Strided, Any, Any]:
    """Fewer groups, room for their weight, and the same blocks of the old and the new weight."""
    count, (total, channels, *kernel) = _joinable(filters, w), w.shape
    wide, size = scratch_image(recipe, (total, count * channels, *kernel)), total // filters.groups

    def blocks(weight: Strided, shift: int) -> Strided:
        step = size * weight.strides[0]
        shape = (filters.groups // count, count, size, channels, *kernel)
        return Strided(weight.start, shape, (count * step, step + shift, *weight.strides))

    fewer = Filters(filters.window, filters.groups // count, True)
    return fewer, wide, blocks(w, 0), blocks(wide, channels)


def _with_full_groups(recipe: Recipe, filters: Filters, w: Strided) -> tuple[Filters, Strided]:
    filters, wide, old, new = _joined(recipe, filters, w)
    recipe.fill(wide.start, 0.0)
    recipe.copy(old, new)
    return filters, wide


def forward(
    recipe: Recipe, filters: Filters, x: Strided, w: Strided, y: Strided, bias: Ref | None
) -> None:
    if _joinable(filters, w) > 1:
        fewer, wide = _with_full_groups(recipe, filters, w)
        forward(recipe, fewer, x, wide, y, bias)
        joined_groups.mend_output(recipe, filters, x, w, y, bias)
        return
    window = filters.window
    if _mixes_planes(filters, x, y):
        _mix_planes(recipe, w, x, y)
        if bias is not None:
            terms = bias.reshape(*filters.bias_shape(bias.size))
            recipe.map(lambda a, b: a + b, [y.start, terms], [y.start])
        return
    if winograd.suits(filters, x, y):
        _by_winograd(recipe, x, _channels_first(recipe, w), y, window.pad, bias)
        return
    out = y if has_channels_last(y) else scratch_image(recipe, y.shape)
    if _is_depthwise(filters, w):
        if recipe.is_steady(w.start):
            taps = recipe.keep(_kept_taps, w._replace(shape=(*w.shape,), strides=(*w.strides,)))
        else:
            taps = depthwise_weight(recipe, w)
        depthwise.convolve(recipe, channels_last(recipe, x), window, taps, bias, out)
    elif grouped.suits(filters, x.shape[1], x.shape[2:], w.shape[0]):
        grouped.convolve(recipe, filters, channels_last(recipe, x), w, out, bias)
    else:
        _multiply_windows(recipe, filters, _padded_input(recipe, x, y, window), w, out, bias)
    if out is not y:
        recipe.copy(out, y)


def _multiply_windows(
    recipe: Recipe, filters: Filters, x: Strided, w: Strided, out: Strided, bias: Ref | None
) -> None:
    """Rows are output pixels, the depth is a window, and columns are filters."""
    window, groups, sizes = filters.window, filters.groups, out.shape[2:]
    channels, taps = [(w.shape[1], x.strides[1])], taps_of(x, window)
    depth = Axis(*(taps + channels if filters.weight_channels_last else channels + taps))
    recipe.multiply(
        Left(x.start, positions_of(x, sizes, window), depth, groups_of(x, groups)),
        Right(
            w.start,
            Axis((depth.size, 1)),
            w.shape[0] // groups,
            depth.size,
            Axis((groups, w.shape[0] // groups * depth.size)),
        ),
        Result(out.start, positions_of(out, sizes), groups_of(out, groups)),
        bias,
    )


def data_gradient(recipe: Recipe, filters: Filters, dy: Strided, w: Strided, dx: Strided) -> None:
    if _joinable(filters, w) > 1:
        _require_direct(recipe, False)  # mending would lose what was there
        fewer, wide = _with_full_groups(recipe, filters, w)
        data_gradient(recipe, fewer, dy, wide, dx)
        joined_groups.mend_data_gradient(recipe, filters, dy, w, dx)
        return
    window, sizes = filters.window, dy.shape[2:]
    if _mixes_planes(filters, dy, dx):
        _mix_planes(recipe, _turned(w), dy, dx)
        return
    if winograd.suits(filters, dx, dy):
        turned = _turned(_channels_first(recipe, w))
        _by_winograd(recipe, dy, turned, dx, [2 - pad for pad in window.pad], None)
        return
    if _is_depthwise(filters, w) and set(window.stride) == {1}:
        _convolve_depthwise_reversed(recipe, window, dy, w, dx)
        return
    if not _is_depthwise(filters, w) and _is_reversible(window, dy, dx):
        _multiply_reversed_windows(recipe, filters, dy, channels_last(recipe, w), dx)
        return
    shape = (*dx.shape[:2], *window.padded_sizes(dx.shape[2:], sizes))
    direct = has_channels_last(dx) and shape == tuple(dx.shape)
    total = dx if direct else scratch_image(recipe, shape)
    _require_direct(recipe, direct)
    if not recipe.accumulate:
        recipe.fill(total.start, 0.0)
    dy = channels_last(recipe, dy)
    if _is_depthwise(filters, w):
        windows = (positions_of(total, sizes, window), Axis(*taps_of(total, window)))
        taps = depthwise_weight(recipe, w)
        depthwise.scatter(recipe, total.start, *windows, taps, dy.start, dy.shape[0])
    else:
        _add_to_windows(recipe, filters, dy, channels_last(recipe, w), total)
    if not direct:
        recipe.copy(interior(total, window.pad, dx.shape[2:]), dx)


def _convolve_depthwise_reversed(
    recipe: Recipe, window: Window, dy: Strided, w: Strided, dx: Strided
) -> None:
    _require_direct(recipe, False)
    margins = tuple(reach - 1 - pad for pad, reach in zip(window.pad, window.reach, strict=True))
    for axis in range(2, len(w.shape)):
        w = w.sliced(axis, slice(None, None, -1))
    taps, dy = depthwise_weight(recipe, w), channels_last(recipe, dy)
    out = dx if has_channels_last(dx) else scratch_image(recipe, dx.shape)
    depthwise.convolve(recipe, dy, window._replace(pad=margins), taps, None, out)
    if out is not dx:
        recipe.copy(out, dx)


def _is_reversible(window: Window, dy: Strided, dx: Strided) -> bool:
    """Whether each input pixel can read a window of the output, and few of those are padding."""
    fits = all(pad < reach for pad, reach in zip(window.pad, window.reach, strict=True))
    is_snug = math.prod(dx.shape[2:]) < 1.2 * math.prod(dy.shape[2:])
    return set(window.stride) == {1} and fits and is_snug and dx.shape[1] >= LANES


def _multiply_reversed_windows(
    recipe: Recipe, filters: Filters, dy: Strided, w: Strided, dx: Strided
) -> None:
    """Rows are input pixels, the depth is a window of the output, and columns are channels."""
    window, groups, sizes = filters.window, filters.groups, dx.shape[2:]
    out = dx if has_channels_last(dx) else scratch_image(recipe, dx.shape)
    _require_direct(recipe, out is dx)
    margins = tuple(reach - 1 - pad for pad, reach in zip(window.pad, window.reach, strict=True))
    dy, count = _padded_input(recipe, dy, dx, window._replace(pad=margins)), w.shape[0] // groups
    taps = taps_of(dy, window)
    far_corner = dy.start.at(sum((size - 1) * step for size, step in taps))
    backwards = Axis(*((size, -step) for size, step in taps), (count, dy.strides[1]))
    depth = Axis(*zip(w.shape[2:], w.strides[2:], strict=True), (count, w.strides[0]))
    recipe.multiply(
        Left(far_corner, positions_of(dy, sizes), backwards, groups_of(dy, groups)),
        Right(w.start, depth, w.shape[1], 1, Axis((groups, count * w.strides[0]))),
        Result(out.start, positions_of(out, sizes), groups_of(out, groups)),
        accumulate=recipe.accumulate,
    )
    if out is not dx:
        recipe.copy(out, dx)


def _add_to_windows(
    recipe: Recipe, filters: Filters, dy: Strided, w: Strided, total: Strided
) -> None:
    """Rows are output pixels and the depth is filters. Each tap adds where it was read from."""
    window, groups, sizes = filters.window, filters.groups, dy.shape[2:]
    count, columns = w.shape[0] // groups, w.shape[1]
    weight_taps, data_taps = (
        list(zip(w.shape[2:], w.strides[2:], strict=True)),
        taps_of(total, window),
    )
    # With few channels, a whole row of the kernel is one run of columns.
    joined = groups == 1 and window.dilate[-1] == 1 and columns < TILES[0].width
    if joined:
        columns *= weight_taps.pop()[0]
        data_taps.pop()
    recipe.multiply(
        Left(
            dy.start,
            positions_of(dy, sizes, None, joined),
            Axis((count, dy.strides[1])),
            groups_of(dy, groups),
        ),
        Right(
            w.start, Axis((count, w.strides[0])), columns, 1, Axis((groups, count * w.strides[0]))
        ),
        Result(total.start, positions_of(total, sizes, window, joined), groups_of(total, groups)),
        accumulate=True,
        overlap=Overlap(Axis(*weight_taps), Axis(*data_taps), math.prod(sizes), joined),
    )


def weight_gradient(recipe: Recipe, filters: Filters, dy: Strided, x: Strided, dw: Strided) -> None:
    """Rows are the elements of a window, the depth is output pixels, and columns are filters."""
    window, groups, sizes = filters.window, filters.groups, dy.shape[2:]
    if _joinable(filters, dw) > 1:
        filters, wide, old, new = _joined(recipe, filters, dw)
        weight_gradient(recipe, filters, dy, x, wide)
        recipe.copy(new, old)
        return
    if winograd.suits(filters, x, dy):
        x, dy = channels_last(recipe, x), channels_last(recipe, dy)
        out = dw if dw.strides[-1] == 1 else whole(recipe.scratch(*dw.shape))
        winograd.correlate(recipe, x, dy, out.start, window.pad)
        if out is not dw:
            recipe.copy(out, dw)
        return
    if _is_one_by_one(filters) and not has_channels_last(dy) and x.shape[1] >= LANES:
        x, count, channels = channels_last(recipe, x), *dw.shape[:2]
        recipe.multiply(  # with filters as the rows, `dy` can stay as it is
            Left(dy.start, dy.axis([1]), positions_of(dy, sizes)),
            Right(x.start, positions_of(x, sizes), channels, 1),
            Result(dw.start, Axis((count, channels))),
        )
        return
    x, dy = _padded_input(recipe, x, dy, window), channels_last(recipe, dy)
    if _is_depthwise(filters, dw):
        windows = (positions_of(x, sizes, window), Axis(*taps_of(x, window)))
        total = _filters_last(recipe, dw.shape)
        depthwise.correlate(recipe, x.start, *windows, dy.start, total.start)
        recipe.copy(total, dw)
        return
    count, channels = dw.shape[0] // groups, dw.shape[1]
    rows = Axis(*taps_of(x, window), (channels, x.strides[1]))
    total = as_image(recipe.scratch(groups, *window.kernel, channels, count), channels_last=True)
    recipe.multiply(
        Left(x.start, rows, positions_of(x, sizes, window), groups_of(x, groups)),
        Right(dy.start, positions_of(dy, sizes), count, 1, groups_of(dy, groups)),
        Result(total.start, Axis((rows.size, count)), Axis((groups, rows.size * count))),
    )
    # `total` reads as (groups, filters, *kernel, channels); give `dw` the same axes.
    strides = [count * dw.strides[0], dw.strides[0], *dw.strides[2:], dw.strides[1]]
    recipe.copy(total, Strided(dw.start, total.shape, strides))


register_convolutions(implements, forward, data_gradient, weight_gradient)
