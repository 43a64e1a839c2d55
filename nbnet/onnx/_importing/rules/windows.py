"""Convolutions and pooling."""

import functools
import itertools
import math
from collections.abc import Sequence
from typing import Any

from .... import numpy as np
from ....numpy._call import apply
from ..registry import chosen, rule
from ..values import Numbers, Tensor, is_float, lowest
from .arranging import on_axis, pad, padded
from .indexing import positions, scattered, summed_at


class Window:
    """How a kernel moves over an image of these `sizes`."""

    def __init__(
        self,
        sizes: Sequence[int],
        kernel_shape: Sequence[int],
        strides: Sequence[int] = (),
        dilations: Sequence[int] = (),
        pads: Sequence[int] = (),
        auto_pad: str = "NOTSET",
        ceil_mode: int = 0,
    ) -> None:
        rank = len(sizes)
        self.sizes, self.kernel, self.rounds_up = sizes, tuple(kernel_shape), bool(ceil_mode)
        self.strides, self.dilations = (tuple(x or [1] * rank) for x in (strides, dilations))
        self.spans = [(k - 1) * d + 1 for k, d in zip(self.kernel, self.dilations, strict=True)]
        self.pads = list(zip(pads[:rank], pads[rank:], strict=True)) if pads else [(0, 0)] * rank
        if chosen({"NOTSET": 0, "": 0, "VALID": 0, "SAME_UPPER": 1, "SAME_LOWER": 1}, auto_pad):
            axes = zip(sizes, self.strides, self.spans, strict=True)
            totals = (max(span - 1 - (size - 1) % step, 0) for size, step, span in axes)
            self.pads = [_halves(total, auto_pad == "SAME_UPPER") for total in totals]
        self.rounds_up &= auto_pad in ("NOTSET", "")

    @property
    def is_even(self) -> bool:
        return all(before == after for before, after in self.pads)

    @property
    def is_plain(self) -> bool:
        """Whether `Pooling` takes it as it is."""
        is_small = all(2 * p <= k for (p, _), k in zip(self.pads, self.kernel, strict=True))
        return self.is_dense and self.is_even and is_small and not self.rounds_up

    @property
    def is_dense(self) -> bool:
        return max(self.dilations) == 1 and len(self.kernel) <= 3

    @property
    def settings(self) -> dict[str, Any]:
        before = tuple(each * self.is_even for each, _ in self.pads)
        return {"kernel": self.kernel, "stride": self.strides, "pad": before}

    @functools.cached_property
    def counts(self) -> list[int]:
        counts = []
        for size, step, span, (before, after) in self._axes():
            count = (size + before + after - span + (step - 1) * self.rounds_up) // step + 1
            starts_outside = self.rounds_up and (count - 1) * step >= size + before
            counts.append(count - starts_outside)
        return counts

    def _axes(self) -> Any:
        return zip(self.sizes, self.strides, self.spans, self.pads, strict=True)

    def framed(self, x: Any, value: float = 0, beyond: float = 0) -> Any:
        """`x` padded with `value`, and with `beyond` for windows that overhang even that."""
        overhangs = [
            (0, max((count - 1) * step + span - size - sum(pads), 0) if self.rounds_up else 0)
            for count, (size, step, span, pads) in zip(self.counts, self._axes(), strict=True)
        ]
        return padded(padded(x, self.pads, value), overhangs, beyond)

    def patches(self, framed: Any) -> Any:
        """With a new last axis for the places in the kernel."""
        views = []
        for place in itertools.product(*map(range, self.kernel)):
            axes = zip(place, self.dilations, self.strides, self.counts, strict=True)
            key = [slice(at * d, at * d + (n - 1) * step + 1, step) for at, d, step, n in axes]
            views.append(framed[(slice(None), slice(None), *key)])
        return np.stack(views, -1)

    def pooled(self, framed: Any, how: str) -> Any:
        if self.is_dense and is_float(framed):
            return apply("Pooling", framed, kernel=self.kernel, stride=self.strides, pool_type=how)
        return getattr(np, how)(self.patches(framed), -1)


def _halves(total: int, is_more_after: bool) -> tuple[int, int]:
    less, more = total // 2, total - total // 2
    return (less, more) if is_more_after else (more, less)


@rule("Conv")
def convolve(x: Tensor, weight: Tensor, bias: Tensor = None, *, group: int = 1, **how: Any) -> Any:
    window = Window(x.shape[2:], **{"kernel_shape": weight.shape[2:], **how})
    x = x if window.is_even else padded(x, window.pads)
    settings: dict[str, Any] = window.settings | {
        "dilate": window.dilations,
        "no_bias": bias is None,
    }
    return apply(
        "Convolution", x, weight, bias, num_filter=weight.shape[0], num_group=group, **settings
    )


@rule("ConvTranspose")
def convolve_transposed(
    x: Tensor,
    weight: Tensor,
    bias: Tensor = None,
    *,
    group: int = 1,
    output_padding: Sequence[int] = (),
    output_shape: Sequence[int] = (),
    auto_pad: str = "NOTSET",
    **how: Any,
) -> Any:
    sizes = x.shape[2:]
    window = Window(sizes, **{"kernel_shape": weight.shape[2:], **how})
    extra = tuple(output_padding or [0] * len(sizes))
    if auto_pad.startswith("SAME") and not output_shape:
        output_shape = [size * step for size, step in zip(sizes, window.strides, strict=True)]
    if output_shape:
        axes = zip(
            sizes, window.strides, window.spans, extra, output_shape[-len(sizes) :], strict=True
        )
        totals = [
            (size - 1) * step + span + more - wanted for size, step, span, more, wanted in axes
        ]
        window.pads = [_halves(n, auto_pad == "SAME_UPPER") if n > 0 else (0, n) for n in totals]
    settings: dict[str, Any] = {
        "dilate": window.dilations,
        "num_filter": weight.shape[1] * group,
        "num_group": group,
    }
    settings |= window.settings
    if window.is_even and all(
        more < step for more, step in zip(extra, window.strides, strict=True)
    ):
        return apply("Deconvolution", x, weight, bias, adj=extra, no_bias=bias is None, **settings)
    settings["pad"] = (0,) * len(sizes)
    whole = apply("Deconvolution", x, weight, **settings)
    ends = [more - after for more, (_, after) in zip(extra, window.pads, strict=True)]
    y = pad(whole, [0, 0, *(-before for before, _ in window.pads), 0, 0, *ends])
    return y if bias is None else y + on_axis(bias, 1, y.ndim)


@rule("MaxPool")
def max_pool(x: Tensor, *, storage_order: int = 0, outputs: int, **how: Any) -> Any:
    window = Window(sizes := x.shape[2:], **how)
    if outputs == 1 and window.is_plain and is_float(x):
        return apply("Pooling", x, pool_type="max", **window.settings)
    framed = window.framed(x, lowest(x), lowest(x))
    if outputs == 1:
        return window.pooled(framed, "max")
    places = positions(x.size).reshape((*x.shape[:2], *(sizes[::-1] if storage_order else sizes)))
    places = places.transpose(0, 1, *range(x.ndim - 1, 1, -1)) if storage_order else places
    patches, sources = window.patches(framed), window.patches(window.framed(places, -1, -1))
    top = patches.max(-1, keepdims=True)
    is_best = ((patches == top) | (patches != patches)) & (sources >= 0)
    best = np.expand_dims(np.argmax(is_best.astype("uint8"), -1), -1)
    return tuple(np.take_along_axis(each, best, -1).squeeze(-1) for each in (patches, sources))


@rule("AveragePool")
def average_pool(x: Tensor, *, count_include_pad: int = 0, **how: Any) -> Any:
    window = Window(x.shape[2:], **how)
    if window.is_plain:
        counted = bool(count_include_pad)
        return apply("Pooling", x, pool_type="avg", count_include_pad=counted, **window.settings)
    ones = window.framed(np.ones_like(x[:1, :1]), count_include_pad)
    sums = window.pooled(window.framed(x), "sum")
    return sums / window.pooled(ones, "sum")


@rule("LpPool")
def lp_pool(x: Tensor, *, p: int = 2, **how: Any) -> Any:
    window = Window(x.shape[2:], **how)
    return window.pooled(window.framed(np.abs(x) ** p), "sum") ** (1 / p)


@rule("GlobalAveragePool")
def global_average_pool(x: Tensor) -> Any:
    return apply("Pooling", x, pool_type="avg", global_pool=True)


@rule("GlobalMaxPool")
def global_max_pool(x: Tensor) -> Any:
    return apply("Pooling", x, pool_type="max", global_pool=True)


@rule("GlobalLpPool")
def global_lp_pool(x: Tensor, *, p: int = 2) -> Any:
    return lp_pool(x, p=p, kernel_shape=x.shape[2:])


@rule("MaxUnpool")
def max_unpool(x: Tensor, indices: Tensor, output_shape: Numbers = None, **how: Any) -> Any:
    axes = Window(x.shape[2:], **how)._axes()
    sizes = [(size - 1) * step + span - sum(pads) for size, step, span, pads in axes]
    shape = tuple(output_shape or (*x.shape[:2], *sizes))
    zeros = np.zeros(math.prod(shape), x.dtype)
    return scattered(zeros, (indices.reshape(-1),), x.reshape(-1)).reshape(shape)


@rule("Col2Im")
def columns_to_image(x: Tensor, image_shape: Numbers, block_shape: Numbers, **how: Any) -> Any:
    window, size = Window(image_shape, block_shape, **how), math.prod(image_shape)
    # What lies in the padding is added to one more pixel, which is then dropped.
    places = window.patches(window.framed(positions(size).reshape((1, 1, *image_shape)), size))
    columns = x.reshape((x.shape[0], x.shape[1] // math.prod(block_shape), -1))
    sums = summed_at(columns, np.moveaxis(places, -1, 0).reshape(-1), size + 1)
    return sums[:, :, :size].reshape((*columns.shape[:2], *image_shape))
