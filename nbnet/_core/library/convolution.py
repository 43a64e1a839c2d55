"""Convolution and its two gradients. Each of the three has the other two as its own gradients."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..ir.dim import Dim
from ..ir.equations import Equations, Operand
from ..ir.op import Op, register
from ..ir.spec import Shape, Spec
from ..primitives.floats import OnFloats
from ..primitives.terms import Builder, Term
from ..primitives.window import (
    SPATIAL_NAMES,
    Layout,
    Window,
    first_shape,
    from_first,
    join_axes,
    split_axes,
    to_first,
)
from .dense import PRODUCT_SPEEDUP


class Filters(NamedTuple):
    """How a weight slides over data. The weight is (filters, channels / groups, *kernel)."""

    window: Window
    groups: int
    weight_channels_last: bool

    def _grouped(self, array: np.ndarray) -> np.ndarray:
        """(batch, channels, *spatial) as (batch, groups, channels / groups, positions)."""
        batch, channels, *spatial = array.shape
        return array.reshape(batch, self.groups, channels // self.groups, math.prod(spatial))

    def _weight(self, weight: np.ndarray) -> np.ndarray:
        weight = to_first(weight, self.weight_channels_last)
        return weight.reshape(self.groups, len(weight) // self.groups, *weight.shape[1:])

    def convolve(self, data: np.ndarray, weight: np.ndarray, sizes: Sequence[int]) -> np.ndarray:
        """`sizes` are the spatial sizes of the result."""
        window, w = self.window, self._weight(weight)
        x = window.padded(to_first(data, window.channels_last), sizes)
        y: Any = sum(w[tap] @ self._grouped(x[met]) for tap, met in window.taps(sizes))
        return from_first(y.reshape(len(x), len(weight), *sizes), window.channels_last)

    def data_gradient(self, g: np.ndarray, weight: np.ndarray, shape: Shape) -> np.ndarray:
        window, w = self.window, self._weight(weight)
        g, shape = to_first(g, window.channels_last), first_shape(shape, window.channels_last)
        total = np.zeros(shape[:2] + window.padded_sizes(shape[2:], g.shape[2:]), g.dtype)
        grouped = self._grouped(g)
        for tap, met in window.taps(g.shape[2:]):
            total[met] += (w[tap].mT @ grouped).reshape(total[met].shape)
        return from_first(total[window.interior(shape[2:])], window.channels_last)

    def weight_gradient(self, g: np.ndarray, data: np.ndarray) -> np.ndarray:
        window = self.window
        g = to_first(g, window.channels_last)
        x = window.padded(to_first(data, window.channels_last), g.shape[2:])
        total = np.empty((g.shape[1], x.shape[1] // self.groups, *window.kernel), g.dtype)
        grouped = self._grouped(g)
        for tap, met in window.taps(g.shape[2:]):
            products = (grouped @ self._grouped(x[met]).mT).sum(0)
            total[tap] = products.reshape(total.shape[:2])
        return from_first(total, self.weight_channels_last)

    def add_bias(self, y: np.ndarray, bias: np.ndarray | None) -> np.ndarray:
        return y if bias is None else y + bias.reshape(self.bias_shape(len(bias)))

    def bias_shape(self, channels: int) -> Shape:
        return join_axes(1, channels, (1,) * len(self.window.kernel), self.window.channels_last)


def _work(convolved: Spec, weight: Spec, *others: Spec) -> int:
    """`convolved` is the side that has one channel for each filter."""
    arithmetic = convolved.size * math.prod(weight.shape[1:]) // PRODUCT_SPEEDUP
    return max(arithmetic, convolved.size, weight.size, *(spec.size for spec in others))


class _Filtering(OnFloats):
    """What Convolution and Deconvolution share."""

    _weight_channels_first: bool = False  # whatever the layout of the data
    hints = ("workspace", "cudnn_tune", "cudnn_off")

    @property
    def filters(self: Any) -> Filters:
        given = {"stride": self.stride, "dilate": self.dilate, "pad": self.pad}
        window = Window.of(self, self.kernel, self.layout, **given)
        weight_channels_last = window.channels_last and not self._weight_channels_first
        return Filters(window, self.num_group, weight_channels_last)

    def check(self: Any) -> None:
        self.require(self.num_filter > 0 and self.filters.groups > 0, "sizes must be positive")
        self.require(self.num_filter % self.num_group == 0, "num_group must divide num_filter")

    def input_names(self: Any) -> tuple[str, ...]:
        return ("data", "weight", "bias")[: 3 - self.no_bias]

    def _match_weight(self, s: Equations, weight: Operand, *leading: tuple[str, Any]) -> tuple:
        filters = self.filters
        kernel = filters.window.kernel
        spatial = list(zip(SPATIAL_NAMES[-len(kernel) :], kernel, strict=True))
        axes = join_axes(leading[0], leading[1], spatial, filters.weight_channels_last)
        return first_shape(s.match(weight, **dict(axes)), filters.weight_channels_last)

    def _bias_gradient(self, g: Term, bias: Term | None) -> Term | None:
        return bias and g.sum_to(self.filters.bias_shape(bias.size)).reshape(bias.shape)


@register("Convolution")
class Convolution(_Filtering):
    """Cross-correlation over 1 to 3 spatial axes, plus `bias`.

    `data` is `(batch, channels, *sizes)` and `weight` is `(num_filter, channels / num_group,
    *kernel)`; under a layout such as NHWC both have their channels last. Each size becomes
    `(size + 2 * pad - dilate * (kernel - 1) - 1) // stride + 1`.
    """

    kernel: Shape
    stride: Shape = ()
    dilate: Shape = ()
    pad: Shape = ()
    num_filter: int
    num_group: int = 1
    no_bias: bool = False
    layout: Layout | None = None

    def infer(
        self, s: Equations, data: Operand, weight: Operand, bias: Operand | None = None
    ) -> tuple[Dim | int, ...]:
        window, groups = self.filters.window, self.num_group
        batch, channels, sizes = split_axes(s, data, len(self.kernel), window.channels_last)
        if channels.value is not None:
            rule = f"cannot divide {channels} channels into {groups} groups"
            s.require(channels % groups == 0, rule, channels)
        name = "channels" if groups == 1 else "channels to a group"
        dims = self._match_weight(
            s, weight, ("filters", self.num_filter), (name, channels // groups)
        )
        s.equal(channels, dims[1] * groups, "has a weight that does not fit its input")
        s.match(bias, filters=self.num_filter)
        window.infer_backwards(s, sizes)
        return join_axes(
            batch, self.num_filter, window.output_sizes(s, sizes), window.channels_last
        )

    def numpy(
        self, data: np.ndarray, weight: np.ndarray, bias: np.ndarray | None = None
    ) -> np.ndarray:
        filters = self.filters
        inputs = map(Dim, first_shape(data.shape, filters.window.channels_last)[2:])
        sizes = [int(size) for size in filters.window.output_sizes(None, list(inputs))]
        return filters.add_bias(filters.convolve(data, weight, sizes), bias)

    def grad(self, F: Builder, g: Term, data: Term, weight: Term, bias: Term | None = None) -> list:
        return [
            F._convolution_data_gradient(g, weight, filters=self.filters, shape=data.shape),
            F._convolution_weight_gradient(g, data, filters=self.filters, shape=weight.shape),
            self._bias_gradient(g, bias),
        ]

    def work(self, inputs: Sequence[Spec], outputs: Sequence[Spec]) -> int:
        return _work(outputs[0], inputs[1], inputs[0])


@register("Deconvolution")
class Deconvolution(_Filtering):
    """Transposed convolution: the data gradient of a Convolution with the same attributes.

    `weight` is `(channels, num_filter / num_group, *kernel)`. Each size becomes
    `(size - 1) * stride - 2 * pad + dilate * (kernel - 1) + 1 + adj`. `target_shape` gives the
    sizes directly, in place of `pad` and `adj`.
    """

    kernel: Shape
    stride: Shape = ()
    dilate: Shape = ()
    pad: Shape = ()
    adj: Shape = ()
    target_shape: Shape = ()
    num_filter: int
    num_group: int = 1
    no_bias: bool = True
    layout: Layout | None = None

    def check(self) -> None:
        super().check()
        for name, sizes in (("adj", self.adj), ("target_shape", self.target_shape)):
            valid = len(sizes) in (0, len(self.kernel)) and min(sizes, default=0) >= 0
            self.require(valid, f"{name} needs one size for each of the kernel's")
        fits = all(a < s for a, s in zip(self.adj, self.filters.window.stride, strict=False))
        self.require(fits or any(self.target_shape), "adj must be smaller than stride")

    def _uncropped(self, sizes: Sequence[Any]) -> list[Any]:
        window = self.filters.window
        steps = zip(sizes, window.stride, window.reach, strict=True)
        return [(size - 1) * stride + reach for size, stride, reach in steps]

    def _output_sizes(self, sizes: Sequence[Any]) -> Sequence[Any]:
        if any(self.target_shape):
            return self.target_shape
        adj = self.adj or (0,) * len(sizes)
        steps = zip(self._uncropped(sizes), self.filters.window.pad, adj, strict=True)
        return [size - 2 * pad + extra for size, pad, extra in steps]

    def as_data_gradient(self, data: Shape) -> tuple[Filters, Shape]:
        """The convolution that this is the gradient of, and the shape of that one's input."""
        filters = self.filters
        window = filters.window
        batch, _, *sizes = first_shape(data, window.channels_last)
        if any(self.target_shape):
            crops = zip(self._uncropped(sizes), self.target_shape, strict=True)
            window = window._replace(pad=tuple((full - size + 1) // 2 for full, size in crops))
        shape = join_axes(batch, self.num_filter, self._output_sizes(sizes), window.channels_last)
        return filters._replace(window=window), shape

    def infer(
        self, s: Equations, data: Operand, weight: Operand, bias: Operand | None = None
    ) -> tuple[Dim | int, ...]:
        last, groups = self.filters.window.channels_last, self.num_group
        batch, channels, sizes = split_axes(s, data, len(self.kernel), last)
        self._match_weight(
            s, weight, ("channels", channels), ("filters", self.num_filter // groups)
        )
        s.match(bias, filters=self.num_filter)
        results = self._output_sizes(sizes)
        s.match(s.out, *join_axes(batch, self.num_filter, [None] * len(sizes), last))
        s.require(channels % groups == 0, f"cannot divide {channels} channels into {groups} groups")
        for size, full, result in zip(sizes, self._uncropped(sizes), results, strict=True):
            too_large = any(self.target_shape) and result > full
            s.require(result > 0 and not too_large, f"cannot make a size of {result}", size)
        return join_axes(batch, self.num_filter, results, last)

    def numpy(
        self, data: np.ndarray, weight: np.ndarray, bias: np.ndarray | None = None
    ) -> np.ndarray:
        filters, shape = self.as_data_gradient(data.shape)
        return filters.add_bias(filters.data_gradient(data, weight, shape), bias)

    def grad(self, F: Builder, g: Term, data: Term, weight: Term, bias: Term | None = None) -> list:
        filters, _ = self.as_data_gradient(data.shape)
        return [
            F._convolve(g, weight, filters=filters, shape=data.shape),
            F._convolution_weight_gradient(data, g, filters=filters, shape=weight.shape),
            self._bias_gradient(g, bias),
        ]

    def work(self, inputs: Sequence[Spec], outputs: Sequence[Spec]) -> int:
        return _work(inputs[0], inputs[1], outputs[0])


class _Adjoint(Op):
    """One side of a convolution, of the given `shape`, from the other two."""

    filters: Filters
    shape: Shape

    def infer(self, s: Equations, first: Operand, second: Operand) -> Shape:
        return self.shape

    def _other(self, F: Builder, name: str, first: Term, second: Term, like: Term) -> Term:
        return getattr(F, name)(first, second, filters=self.filters, shape=like.shape)


@register("_convolve")
class Convolve(_Adjoint):
    """The convolution of data with a weight."""

    def numpy(self, data: np.ndarray, weight: np.ndarray) -> np.ndarray:
        sizes = first_shape(self.shape, self.filters.window.channels_last)[2:]
        return self.filters.convolve(data, weight, sizes)

    def grad(self, F: Builder, g: Term, data: Term, weight: Term) -> list[Term]:
        return [
            self._other(F, "_convolution_data_gradient", g, weight, data),
            self._other(F, "_convolution_weight_gradient", g, data, weight),
        ]

    def work(self, inputs: Sequence[Spec], outputs: Sequence[Spec]) -> int:
        return _work(outputs[0], inputs[1], inputs[0])


@register("_convolution_data_gradient")
class DataGradient(_Adjoint):
    """The gradient of a convolution's data, from that of its output and from the weight."""

    def numpy(self, head: np.ndarray, weight: np.ndarray) -> np.ndarray:
        return self.filters.data_gradient(head, weight, self.shape)

    def grad(self, F: Builder, g: Term, head: Term, weight: Term) -> list[Term]:
        return [
            self._other(F, "_convolve", g, weight, head),
            self._other(F, "_convolution_weight_gradient", head, g, weight),
        ]

    def work(self, inputs: Sequence[Spec], outputs: Sequence[Spec]) -> int:
        return _work(inputs[0], inputs[1], outputs[0])


@register("_convolution_weight_gradient")
class WeightGradient(_Adjoint):
    """The gradient of a convolution's weight, from that of its output and from the data."""

    def numpy(self, head: np.ndarray, data: np.ndarray) -> np.ndarray:
        return self.filters.weight_gradient(head, data)

    def grad(self, F: Builder, g: Term, head: Term, data: Term) -> list[Term]:
        return [
            self._other(F, "_convolve", data, g, head),
            self._other(F, "_convolution_data_gradient", head, g, data),
        ]

    def work(self, inputs: Sequence[Spec], outputs: Sequence[Spec]) -> int:
        return _work(inputs[0], outputs[0], inputs[1])
