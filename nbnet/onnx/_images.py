"""Convolution, pooling and resizing."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._core.operators import Window, band, first_shape, is_channels_last
from ._registry import converts
from ._writer import INT64, Size, Tensor, Writer, fixed, where


def _spatial_shape(x: Tensor, channels_last: bool) -> tuple[int | None, ...]:
    return x.shape[1:-1] if channels_last else x.shape[2:]


def _to_first(x: Tensor, channels_last: bool) -> Tensor:
    return x.transpose(first_shape(range(x.ndim), channels_last))


def _from_first(x: Tensor, ndim: int, channels_last: bool) -> Tensor:
    return x.transpose([0, *range(2, ndim), 1]) if channels_last else x


def _filtered(
    kind: str, filters: Any, data: Tensor, weight: Tensor, bias: Sequence[Tensor], **more: Any
) -> Tensor:
    window = filters.window
    y = _to_first(data, window.channels_last).apply(
        kind,
        _to_first(weight, filters.weight_channels_last),
        *bias,
        kernel_shape=window.kernel,
        strides=window.stride,
        dilations=window.dilate,
        group=filters.groups,
        **{"pads": window.pad * 2, **more},
    )
    return _from_first(y, data.ndim, window.channels_last)


@converts("Convolution")
def convolution(w: Writer, op: Any, data: Tensor, weight: Tensor, *bias: Tensor) -> Tensor:
    return _filtered("Conv", op.filters, data, weight, bias)


@converts("Deconvolution")
def deconvolution(w: Writer, op: Any, data: Tensor, weight: Tensor, *bias: Tensor) -> Tensor:
    if not any(op.target_shape):
        adj = op.adj or (0,) * len(op.kernel)
        return _filtered("ConvTranspose", op.filters, data, weight, bias, output_padding=adj)
    sizes = [fixed(size) for size in _spatial_shape(data, is_channels_last(op.layout))]
    crops = [full - size for full, size in zip(op._uncropped(sizes), op.target_shape, strict=True)]
    pads = [*((crop + 1) // 2 for crop in crops), *(crop // 2 for crop in crops)]
    return _filtered("ConvTranspose", op.filters, data, weight, bias, pads=pads)


@converts("Pooling")
def pooling(w: Writer, op: Any, data: Tensor) -> Tensor:
    last, ndim = is_channels_last(op.layout), data.ndim
    x = _to_first(data, last)
    if op.pool_type == "lp":
        x = x**op.p_value
    if not op.global_pool:
        y = _windowed(w, op, x, _spatial_shape(data, last))
    elif op.pool_type == "max":
        y = x.keeping_nan(lambda x: x.apply("GlobalMaxPool"))
    elif op.pool_type == "avg":
        y = x.apply("GlobalAveragePool")
    else:
        y = x.reduce("Sum", range(2, ndim))
    if op.pool_type == "lp":
        y = y.apply("Sign") * y.apply("Abs") ** (1 / op.p_value)
    return _from_first(y, ndim, last)


def _overhang(convention: str, window: Window, sizes: Sequence[int | None]) -> list[int]:
    """The padding at the end, beyond `pad`, that makes rounding down give the right size."""
    found = []
    for size, kernel, stride, pad in zip(sizes, window.kernel, window.stride, window.pad):  # noqa: B905
        enough = {"valid": 0, "full": stride - 1, "same": kernel - 1}[convention]
        unreached = 0 if size is None else (size + 2 * pad + enough - kernel) % stride
        found.append(max(enough - unreached, 0))
    return found


def _windowed(w: Writer, op: Any, x: Tensor, sizes: Sequence[int | None]) -> Tensor:
    window = op._window()
    geometry = {"kernel_shape": window.kernel, "strides": window.stride}
    overhang = _overhang(op.pooling_convention, window, sizes)
    after = [pad + extra for pad, extra in zip(window.pad, overhang, strict=True)]
    pads, counts_padding = [*window.pad, *after], op.count_include_pad is not False

    def padded(x: Tensor, before: Sequence[int], after: Sequence[int], fill: Any) -> Tensor:
        return x.apply("Pad", [0, 0, *before, 0, 0, *after], x.typed(fill))

    def window_means(x: Tensor, before: Sequence[int], after: Sequence[int]) -> Tensor:
        if all(pad < kernel for pad, kernel in zip(after, window.kernel, strict=True)):
            return x.apply("AveragePool", pads=[*before, *after], count_include_pad=1, **geometry)
        # The Max keeps onnxruntime from merging the Pad into a pooling that it then refuses.
        apart = padded(x, before, after, 0).apply("Max", x.typed(-np.inf))
        return apart.apply("AveragePool", **geometry)

    # Runtimes take only padding that is narrower than the window.
    narrow = all(pad < kernel for pad, kernel in zip(after, window.kernel, strict=True))
    if op.pool_type == "max":
        if narrow:
            return x.keeping_nan(lambda x: x.apply("MaxPool", pads=pads, **geometry))
        lowest = (np.finfo(x.dtype) if x.dtype.kind == "f" else np.iinfo(x.dtype)).min
        spacious = padded(x, window.pad, after, lowest)
        return spacious.keeping_nan(lambda x: x.apply("MaxPool", **geometry))
    if op.pool_type == "avg" and narrow and not (counts_padding and any(window.pad)):
        return x.apply("AveragePool", pads=pads, **geometry)
    means = window_means(x, window.pad, after)
    if op.pool_type != "avg":
        return means * math.prod(window.kernel)
    if counts_padding and not any(overhang):
        return means
    # The overhang never counts, so divide by the share of each window that does.
    ones = w.node("Expand", x.typed(1), [1, 1, x.apply("Shape", start=2, dtype=INT64)])
    if counts_padding:
        shares = window_means(padded(ones, window.pad, window.pad, 1), [0] * len(after), overhang)
    else:
        shares = window_means(ones, window.pad, after)
    return means / shares.apply("Max", x.typed(1 / math.prod(window.kernel)))


@converts("_contrib_AdaptiveAvgPooling2D")
def adaptive_pooling(w: Writer, op: Any, data: Tensor) -> Tensor:
    target = op.target(*data.shape[2:])
    if target == (1, 1):
        return data.apply("GlobalAveragePool")
    for axis, size, new in zip((2, 3), map(fixed, data.shape[2:]), target, strict=True):
        places, weights = band("mean", size, new)
        weights = weights.reshape(weights.shape + (1,) * (3 - axis)).astype(data.dtype)
        shares = data.apply("Gather", w.constant(places), axis=axis) * w.constant(weights)
        read = where(w.constant(weights != 0), shares, data.typed(0))
        data = read.reduce("Sum", [axis + 1], keepdims=False)
    return data


@converts("_contrib_BilinearResize2D")
def bilinear_resize(w: Writer, op: Any, data: Tensor, *like: Tensor) -> Tensor:
    def scaled(axis: int, scale: float | None) -> Size:
        if op.mode != "size" or scale is None or data.shape[axis] is not None:
            return fixed(w.results[0].shape[axis])
        return (w.number(data.size(axis), np.dtype("float32")) * scale).cast(INT64).reshape([1])

    target = like[0].sizes()[2:] if like else map(scaled, (2, 3), (op.scale_height, op.scale_width))
    return data.apply(
        "Resize",
        None,
        None,
        [data.size(0), data.size(1), *target],
        mode="linear",
        coordinate_transformation_mode="align_corners"
        if op.align_corners
        else "pytorch_half_pixel",
    )


@converts("UpSampling")
def upsampling(w: Writer, op: Any, *data: Tensor) -> Tensor:
    if op.sample_type == "bilinear":
        return deconvolution(w, op._deconvolution(), *data)
    target = [size * op.scale for size in data[0].sizes()[2:]]
    large = [
        x.apply("Resize", None, None, [x.size(0), x.size(1), *target], mode="nearest") for x in data
    ]
    if len(large) == 1:
        return large[0]
    return (
        w.node("Sum", *large) if op.multi_input_mode == "sum" else w.node("Concat", *large, axis=1)
    )
