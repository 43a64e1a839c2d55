"""MXNet's Convolution and Deconvolution."""

from collections.abc import Sequence
from typing import Any

from ..ir.dim import Dim
from ..ir.equations import Equations, Operand
from ..ir.op import register
from ..ir.spec import Shape, Spec
from ..primitives.convolution import Filters, convolution_work
from ..primitives.floats import OnFloats
from ..primitives.terms import Builder, Term
from ..primitives.window import (
    SPATIAL_NAMES,
    Layout,
    Window,
    first_shape,
    join_axes,
    split_axes,
)


class _Filtering(OnFloats):
    """What Convolution and Deconvolution share."""

    _weight_channels_first: bool = False  # whatever the layout of the data
    hints = ("workspace", "cudnn_tune", "cudnn_off")
    has_kernel = True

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

    def _with_bias(self, y: Term, bias: Term | None) -> Term:
        return y if bias is None else y + bias.reshape(self.filters.bias_shape(bias.size))


@register("Convolution")
class Convolution(_Filtering):
    """Cross-correlation over 1 to 3 spatial axes, plus `bias`.

    `data` is `(batch, channels, *sizes)` and `weight` is `(num_filter, channels / num_group,
    *kernel)`; under a layout such as NHWC both have their channels last. Each size becomes
    `(size + 2 * pad - dilate * (kernel - 1) - 1) // stride + 1`.
    """

    has_weight = True

    kernel: Shape
    stride: Shape = ()
    dilate: Shape = ()
    pad: Shape = ()
    num_filter: int
    num_group: int = 1
    no_bias: bool = False
    layout: Layout | None = None
    _more_at_end: Shape = ()  # padding beyond `pad`, for one that has taken a Pad's place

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
        if any(self._more_at_end):
            sizes = tuple(n + more for n, more in zip(sizes, self._more_at_end, strict=True))
        window.infer_backwards(s, sizes)
        return join_axes(
            batch, self.num_filter, window.output_sizes(s, sizes), window.channels_last
        )

    def define(self, F: Builder, data: Term, weight: Term, bias: Term | None = None) -> Term:
        y = F._convolve(data, weight, filters=self.filters, shape=F.results[0].shape)
        return self._with_bias(y, bias)

    def work(self, inputs: Sequence[Spec], outputs: Sequence[Spec]) -> int:
        return convolution_work(outputs[0], inputs[1], inputs[0])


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

    def define(self, F: Builder, data: Term, weight: Term, bias: Term | None = None) -> Term:
        filters, shape = self.as_data_gradient(data.shape)
        y = F._convolution_data_gradient(data, weight, filters=filters, shape=shape)
        return self._with_bias(y, bias)

    def work(self, inputs: Sequence[Spec], outputs: Sequence[Spec]) -> int:
        return convolution_work(inputs[0], inputs[1], outputs[0])
