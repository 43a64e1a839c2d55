"""Convolutions and padding. The pooling layers are also found here."""

from typing import Any, ClassVar

from ..._core import ArgumentError
from ..block import HybridBlock
from ._layer import call, checked_layout, count, parameter, per_axis
from ._pooling import (  # noqa: F401
    AvgPool1D,
    AvgPool2D,
    AvgPool3D,
    GlobalAvgPool1D,
    GlobalAvgPool2D,
    GlobalAvgPool3D,
    GlobalMaxPool1D,
    GlobalMaxPool2D,
    GlobalMaxPool3D,
    MaxPool1D,
    MaxPool2D,
    MaxPool3D,
)
from .activations import Activation


class _Conv(HybridBlock):
    _axes: ClassVar[int]
    _op_name: ClassVar[str] = "Convolution"

    def __init__(
        self,
        channels: int,
        kernel_size: Any,
        strides: Any = 1,
        padding: Any = 0,
        dilation: Any = 1,
        groups: int = 1,
        layout: str | None = None,
        activation: str | None = None,
        use_bias: bool = True,
        weight_initializer: Any = None,
        bias_initializer: Any = "zeros",
        in_channels: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self._channels = count(self, "channels", channels)
        self._in_channels = count(self, "in_channels", in_channels, 0)
        self._kwargs: dict[str, Any] = {
            "kernel": per_axis(self, "kernel_size", kernel_size, self._axes),
            "stride": per_axis(self, "strides", strides, self._axes),
            "dilate": per_axis(self, "dilation", dilation, self._axes),
            "pad": per_axis(self, "padding", padding, self._axes, least=0),
            "num_filter": self._channels,
            "num_group": count(self, "groups", groups),
            "no_bias": not use_bias,
            "layout": checked_layout(self, layout, self._axes),
        }
        if channels % groups or in_channels % groups:
            raise ArgumentError(f"{self._title}: groups must divide channels and in_channels.")
        outputs = (self._channels, "channels", channels)
        inputs = (self._in_channels, "in_channels", in_channels)
        whole, (size, *cause) = (inputs, outputs) if self._transposed else (outputs, inputs)
        axes = [whole, *((each, "kernel_size", kernel_size) for each in self._kwargs["kernel"])]
        axes.insert(self._kwargs["layout"].index("C"), (size // groups, *cause))  # type: ignore
        self.weight = parameter(self, "weight", axes, init=weight_initializer)
        self.bias = parameter(self, "bias", [outputs], init=bias_initializer) if use_bias else None
        with self.name_scope():
            self.act = (
                None if activation is None else Activation(activation, prefix=f"{activation}_")
            )

    @property
    def _transposed(self) -> bool:
        return self._op_name == "Deconvolution"

    def _alias(self) -> str:
        return "conv"

    def hybrid_forward(self, F: Any, x: Any, weight: Any, bias: Any = None) -> Any:
        y = call(F, self._op_name, self._kwargs, x, weight, bias)
        return y if self.act is None else self.act(y)

    def __repr__(self) -> str:
        settings, shape = self._kwargs, self.weight.shape
        groups = settings["num_group"]
        inputs = shape[0] if self._transposed else shape[settings["layout"].index("C")] * groups
        parts = {
            f"{inputs or None} -> {self._channels}": True,
            "kernel_size={kernel}, stride={stride}".format(**settings): True,
            f"padding={settings['pad']}": any(settings["pad"]),
            f"dilation={settings['dilate']}": max(settings["dilate"]) > 1,
            f"output_padding={settings.get('adj')}": any(settings.get("adj", ())),
            f"groups={groups}": groups > 1,
            "bias=False": self.bias is None,
            repr(self.act): self.act is not None,
        }
        return f"{type(self).__name__}({', '.join(text for text in parts if parts[text])})"


class Conv1D(_Conv):
    """A convolution of a `(batch, in_channels, width)` input. See Conv2D."""

    _axes = 1


class Conv2D(_Conv):
    """A convolution: `(batch, in_channels, height, width)` gives `(batch, channels, ., .)`.

    Each spatial size becomes `(size + 2 * padding - dilation * (kernel_size - 1) - 1) // strides
    + 1`. Those four arguments are one integer, or one for each axis. `weight` is
    `(channels, in_channels / groups, *kernel_size)`. If `in_channels` is left out, the first call
    sets it.
    """

    _axes = 2


class Conv3D(_Conv):
    """A convolution of a `(batch, in_channels, depth, height, width)` input. See Conv2D."""

    _axes = 3


class _ConvTranspose(_Conv):
    _op_name = "Deconvolution"

    def __init__(
        self,
        channels: int,
        kernel_size: Any,
        strides: Any = 1,
        padding: Any = 0,
        output_padding: Any = 0,
        dilation: Any = 1,
        groups: int = 1,
        layout: str | None = None,
        activation: str | None = None,
        use_bias: bool = True,
        weight_initializer: Any = None,
        bias_initializer: Any = "zeros",
        in_channels: int = 0,
        **kwargs: Any,
    ) -> None:
        window = (kernel_size, strides, padding, dilation, groups, layout)
        rest = (activation, use_bias, weight_initializer, bias_initializer, in_channels)
        super().__init__(channels, *window, *rest, **kwargs)
        self._kwargs["adj"] = per_axis(self, "output_padding", output_padding, self._axes, least=0)


class Conv1DTranspose(_ConvTranspose):
    """The transpose of Conv1D. See Conv2DTranspose."""

    _axes = 1


class Conv2DTranspose(_ConvTranspose):
    """The transpose of Conv2D, which enlarges what that shrinks.

    Each spatial size becomes `(size - 1) * strides - 2 * padding + dilation * (kernel_size - 1)
    + 1 + output_padding`. `weight` is `(in_channels, channels / groups, *kernel_size)`.
    """

    _axes = 2


class Conv3DTranspose(_ConvTranspose):
    """The transpose of Conv3D. See Conv2DTranspose."""

    _axes = 3


class ReflectionPad2D(HybridBlock):
    """Pads images with their own mirror image.

    `padding` is one integer for all four sides, or eight: before and after, for each axis.
    """

    def __init__(self, padding: Any = 0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        widths = padding if isinstance(padding, list | tuple) else (0,) * 4 + (padding,) * 4
        self._padding = per_axis(self, "padding", widths, 8, least=0)

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.pad(x, mode="reflect", pad_width=self._padding)
