"""Convolution, pooling and resizing, in one to three dimensions."""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

from ... import numpy as np
from ...numpy._call import Tensor, apply
from ._registry import RULES, along, cast, rule
from .shapes import pad

Ints = Sequence[int]


def _each_axis(values: Ints, rank: int) -> tuple[int, ...]:
    return tuple(values) * (rank if len(values) == 1 else 1)


def _batched(function: Callable[..., Any], rank: int) -> Callable[..., Any]:
    """PyTorch also takes one sample without a batch axis."""

    def call(x: Tensor, *args: Any) -> Any:
        if x.ndim != rank + 1:
            return function(rank, x, *args)
        result = function(rank, np.expand_dims(x, 0), *args)
        is_list = isinstance(result, list)
        return [np.squeeze(y, 0) for y in result] if is_list else np.squeeze(result, 0)

    return call


@rule("convolution")
def convolution(
    x: Tensor,
    weight: Tensor,
    bias: Tensor,
    stride: Ints,
    padding: Ints,
    dilation: Ints,
    transposed: bool,
    extra: Ints,
    groups: int,
) -> Tensor:
    rank, (first, second, *kernel) = weight.ndim - 2, weight.shape
    window = {"kernel": kernel, "stride": stride, "pad": padding, "dilate": dilation}
    window |= {"adj": extra} if transposed else {}
    settings: dict[str, Any] = {name: _each_axis(each, rank) for name, each in window.items()}
    settings |= {"num_filter": second * groups if transposed else first, "num_group": groups}
    name = "Deconvolution" if transposed else "Convolution"
    return apply(name, x, weight, bias, no_bias=bias is None, **settings)


def _plain_convolution(
    rank: int, x: Tensor, weight: Tensor, bias: Tensor, stride: Ints, padding: Any, *rest: Any
) -> Tensor:
    dilation, groups = rest
    if isinstance(padding, str):
        reach = zip(weight.shape[2:], _each_axis(dilation, rank), strict=True)
        totals = [(size - 1) * gap * (padding == "same") for size, gap in reach]
        x = pad(x, [width for total in totals[::-1] for width in (0, total % 2)])
        padding = [total // 2 for total in totals]
    return convolution(x, weight, bias, stride, padding, dilation, False, (), groups)


class _Windows:
    """Where a pooling looks."""

    def __init__(
        self, x: Tensor, kernel: Ints, stride: Ints, padding: Ints, rounds_up: bool
    ) -> None:
        self.x, self.rounds_up, rank = x, rounds_up, x.ndim - 2
        self.kernel, self.stride = _each_axis(kernel, rank), _each_axis(stride or kernel, rank)
        self.padding = _each_axis(padding, rank)

    def counts(self, reach: Ints) -> list[Any]:
        """A window that would start in the padding at the end is left out."""
        found = []
        for size, span, step, edge in zip(
            self.x.shape[2:], reach, self.stride, self.padding, strict=True
        ):
            count = (size + 2 * edge - span + (step - 1) * self.rounds_up) // step + 1
            found.append(count - 1 if (count - 1) * step >= size + edge else count)
        return found

    def pooled(self, kind: str, **settings: Any) -> Tensor:
        kernel = list(self.kernel)
        for axis, count in enumerate(self.counts(self.kernel) if self.rounds_up else ()):
            if count == 1:  # a lone window may be larger than all there is
                kernel[axis] = int(
                    min(kernel[axis], self.x.shape[2 + axis] + 2 * self.padding[axis])
                )
        settings |= {"kernel": kernel, "stride": self.stride, "pad": self.padding}
        convention = "full" if self.rounds_up else "valid"
        y = apply("Pooling", self.x, pool_type=kind, pooling_convention=convention, **settings)
        for axis, count in enumerate(self.counts(self.kernel) if self.rounds_up else (), 2):
            y = y if y.shape[axis] == count else along(y, axis, slice(count))
        return y

    def stacked(self, x: Tensor, dilation: Ints, fill: float) -> Tensor:
        """What each window has of `x`, along a new last axis."""
        reach = [(size - 1) * gap + 1 for size, gap in zip(self.kernel, dilation, strict=True)]
        ends = zip(self.padding[::-1], self.stride[::-1], strict=True)
        x = pad(x, [width for edge, step in ends for width in (edge, edge + step)], value=fill)
        axes = zip(self.kernel, dilation, self.counts(reach), self.stride, strict=True)
        taps = [
            [slice(at * gap, at * gap + (count - 1) * step + 1, step) for at in range(size)]
            for size, gap, count, step in axes
        ]
        return np.stack(
            [x[(slice(None), slice(None), *key)] for key in itertools.product(*taps)], -1
        )


def _max_pool(
    rank: int, x: Tensor, kernel: Ints, stride: Ints, padding: Ints, *rest: Any
) -> Tensor:
    dilation, rounds_up = rest
    if set(dilation) == {1}:
        return _Windows(x, kernel, stride, padding, rounds_up).pooled("max")
    return _max_pool_with_places(rank, x, kernel, stride, padding, *rest)[0]


def _max_pool_with_places(rank: int, x: Tensor, *settings: Any) -> list[Tensor]:
    kernel, stride, padding, dilation, rounds_up = settings
    windows, dilation = _Windows(x, kernel, stride, padding, rounds_up), _each_axis(dilation, rank)
    values = windows.stacked(x, dilation, -math.inf)
    places = np.reshape(np.arange(math.prod(x.shape[2:]), dtype="int64"), (1, 1, *x.shape[2:]))
    places = np.broadcast_to(windows.stacked(places, dilation, 0), values.shape)
    best = np.expand_dims(cast(np.argmax(values, -1), "int64"), -1)
    return [np.squeeze(np.take_along_axis(each, best, -1), -1) for each in (values, places)]


def _average_pool(
    rank: int, x: Tensor, kernel: Ints, stride: Ints, padding: Ints, *rest: Any
) -> Tensor:
    rounds_up, counts_padding, *divisor = rest
    windows = _Windows(x, kernel, stride, padding, rounds_up)
    if divisor and divisor[0]:
        return windows.pooled("sum") / divisor[0]
    return windows.pooled("avg", count_include_pad=counts_padding)


def _adaptive_average(rank: int, x: Tensor, sizes: Ints) -> Tensor:
    if all(size == 1 for size in sizes):
        return apply("Pooling", x, pool_type="avg", global_pool=True)
    if rank == 2:
        return apply("_contrib_AdaptiveAvgPooling2D", x, output_size=tuple(sizes))
    for axis, count in enumerate(sizes, 2):
        parts = (along(x, axis, each) for each in _stretches(x.shape[axis], count))
        x = np.stack([np.mean(each, axis) for each in parts], axis)
    return x


def _adaptive_max(rank: int, x: Tensor, sizes: Ints) -> list[Tensor]:
    places = np.reshape(np.arange(math.prod(x.shape[2:]), dtype="int64"), x.shape[2:])
    places = np.broadcast_to(places, x.shape)
    for axis, count in reversed(list(enumerate(sizes, 2))):
        parts = _stretches(x.shape[axis], count)
        best = [cast(np.argmax(along(x, axis, each), axis), "int64") + each.start for each in parts]
        x, places = (np.take_along_axis(each, np.stack(best, axis), axis) for each in (x, places))
    return [x, places]


def _stretches(size: int, count: int) -> list[slice]:
    return [slice(at * size // count, -(-(at + 1) * size // count)) for at in range(count)]


_BY_RANK: dict[str, Callable[..., Any]] = {
    "conv{}d": _plain_convolution,
    "max_pool{}d": _max_pool,
    "max_pool{}d_with_indices": _max_pool_with_places,
    "avg_pool{}d": _average_pool,
    "adaptive_avg_pool{}d": _adaptive_average,
    "_adaptive_avg_pool{}d": _adaptive_average,
    "adaptive_max_pool{}d": _adaptive_max,
}
RULES.update({k.format(rank): _batched(v, rank) for k, v in _BY_RANK.items() for rank in (1, 2, 3)})


@rule("im2col")
def patches(x: Tensor, kernel: Ints, dilation: Ints, padding: Ints, stride: Ints) -> Tensor:
    window: Any = {"kernel": kernel, "dilate": dilation, "pad": padding, "stride": stride}
    return _batched(lambda _, x: apply("im2col", x, **window), 2)(x)


@rule("col2im")
def from_patches(
    x: Tensor, size: Ints, kernel: Ints, dilation: Ints, padding: Ints, stride: Ints
) -> Tensor:
    window: Any = {"kernel": kernel, "dilate": dilation, "pad": padding, "stride": stride}
    return _batched(lambda _, x: apply("col2im", x, output_size=size, **window), 1)(x)
