"""Convolutions that learn where to look."""

import math
from typing import Any, ClassVar

from ...._core import ArgumentError
from ...block import HybridBlock
from ...nn import Activation
from ...nn._layer import count, parameter, per_axis
from ...parameter import ParameterDict

__all__ = ["DeformableConvolution", "ModulatedDeformableConvolution"]


class DeformableConvolution(HybridBlock):
    """A Conv2D whose taps are moved by offsets, which a second convolution finds from the input.

    Each of `num_deformable_group` groups of channels has offsets of its own. They start at zero,
    unless the `offset_` arguments say otherwise.
    """

    _operator: ClassVar[str] = "DeformableConvolution"
    _numbers_per_tap: ClassVar[int] = 2

    def __init__(
        self,
        channels: int,
        kernel_size: Any = (1, 1),
        strides: Any = (1, 1),
        padding: Any = (0, 0),
        dilation: Any = (1, 1),
        groups: int = 1,
        num_deformable_group: int = 1,
        layout: str = "NCHW",
        use_bias: bool = True,
        in_channels: int = 0,
        activation: str | None = None,
        weight_initializer: Any = None,
        bias_initializer: Any = "zeros",
        offset_weight_initializer: Any = "zeros",
        offset_bias_initializer: Any = "zeros",
        offset_use_bias: bool = True,
        op_name: str | None = None,
        adj: None = None,
        prefix: str | None = None,
        params: ParameterDict | None = None,
    ) -> None:
        super().__init__(prefix, params)
        if layout != "NCHW" or adj is not None or op_name not in (None, self._operator):
            raise ArgumentError(f"{self._title} has only the default layout, op_name and adj.")
        kernel = per_axis(self, "kernel_size", kernel_size, 2)
        self._window = {
            "kernel": kernel,
            "stride": per_axis(self, "strides", strides, 2),
            "dilate": per_axis(self, "dilation", dilation, 2),
            "pad": per_axis(self, "padding", padding, 2, least=0),
            "num_group": count(self, "groups", groups),
            "layout": layout,
        }
        self._channels = count(self, "channels", channels)
        self._deformable_groups = count(self, "num_deformable_group", num_deformable_group)
        self._taps = math.prod(kernel) * self._deformable_groups
        offsets = (self._taps * self._numbers_per_tap, "kernel_size", kernel_size)
        inputs = (count(self, "in_channels", in_channels, 0) // groups, "in_channels", in_channels)
        rest = [inputs, *((size, "kernel_size", kernel_size) for size in kernel)]
        for name, filters, weight, bias, has_bias in (
            (
                "offset",
                offsets,
                offset_weight_initializer,
                offset_bias_initializer,
                offset_use_bias,
            ),
            (
                "deformable_conv",
                (self._channels, "channels", channels),
                weight_initializer,
                bias_initializer,
                use_bias,
            ),
        ):
            made = parameter(self, f"{name}_weight", [filters, *rest], init=weight)
            setattr(self, f"{name}_weight", made)
            biases = parameter(self, f"{name}_bias", [filters], init=bias) if has_bias else None
            setattr(self, f"{name}_bias", biases)
        with self.name_scope():
            self.act = Activation(activation, prefix=f"{activation}_") if activation else None

    def _alias(self) -> str:
        return "deformable_conv"

    def _steering(self, F: Any, found: Any) -> list[Any]:
        """The operator's inputs that come between the data and the weight."""
        return [found]

    def hybrid_forward(
        self,
        F: Any,
        x: Any,
        offset_weight: Any,
        deformable_conv_weight: Any,
        offset_bias: Any = None,
        deformable_conv_bias: Any = None,
    ) -> Any:
        def convolve(operator: Any, *inputs: Any, **settings: Any) -> Any:
            given = [each for each in inputs if each is not None]
            return operator(x, *given, no_bias=inputs[-1] is None, **settings, **self._window)

        filters = self._taps * self._numbers_per_tap
        found = convolve(F.Convolution, offset_weight, offset_bias, num_filter=filters)
        y = convolve(
            getattr(F.contrib, self._operator),
            *(*self._steering(F, found), deformable_conv_weight, deformable_conv_bias),
            num_filter=self._channels,
            num_deformable_group=self._deformable_groups,
            name="fwd",
        )
        return y if self.act is None else self.act(y)

    def __repr__(self) -> str:
        return self._title


class ModulatedDeformableConvolution(DeformableConvolution):
    """A DeformableConvolution that also finds a factor for each tap, between 0 and 2."""

    _operator = "ModulatedDeformableConvolution"
    _numbers_per_tap = 3

    def _alias(self) -> str:
        return "modulated_deformable_conv"

    def _steering(self, F: Any, found: Any) -> list[Any]:
        offsets = F.slice_axis(found, axis=1, begin=0, end=2 * self._taps)
        return [offsets, F.sigmoid(F.slice_axis(found, axis=1, begin=2 * self._taps, end=None)) * 2]
