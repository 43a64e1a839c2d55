"""Convolutions whose taps are moved by learnt offsets."""

import math
from typing import Any, ClassVar, Literal

import numpy as np

from ..ir.dim import Extent
from ..ir.equations import Equations, Operand
from ..ir.op import register
from ..ir.spec import Shape, Spec
from ..primitives.floats import OnFloats
from ..primitives.scalar.formula import Expr
from ..primitives.terms import Builder, Term
from ..primitives.window import Window, split_axes
from .interpolation import interpolated, is_in_image


@register("_contrib_DeformableConvolution")
class DeformableConvolution(OnFloats):
    """A 2-d convolution that interpolates `data` at each tap's place plus its `offset`.

    `offset` has the output's height and width, and a (down, across) pair of channels for each tap
    of each of `num_deformable_group` groups of channels.
    """

    kernel: Shape
    stride: Shape = ()
    dilate: Shape = ()
    pad: Shape = ()
    num_filter: int
    num_group: int = 1
    num_deformable_group: int = 1
    no_bias: bool = False
    layout: Literal["NCHW"] | None = None
    hints: ClassVar[tuple[str, ...]] = ("workspace",)
    has_kernel = True  # kept whole, so that backward samples again rather than hold four samples

    @property
    def window(self) -> Window:
        given = {"stride": self.stride, "dilate": self.dilate, "pad": self.pad}
        return Window.of(self, self.kernel, "NCHW", **given)

    def check(self) -> None:
        counts = (self.num_filter, self.num_group, self.num_deformable_group, *self.window.kernel)
        self.require(min(counts) > 0, "sizes must be positive")
        self.require(self.num_filter % self.num_group == 0, "num_group must divide num_filter")

    def input_names(self) -> tuple[str, ...]:
        return self.declared_inputs()[: -1 if self.no_bias else None]

    def infer(
        self, s: Equations, data: Operand, offset: Operand, weight: Operand, bias: Any = None
    ) -> tuple[Extent, ...]:
        batch, channels, sizes = split_axes(s, data, 2, False)
        s.match(bias, filters=self.num_filter)
        for groups in (self.num_group, self.num_deformable_group):
            s.require(channels % groups == 0, f"needs a multiple of {groups} channels", channels)
        s.match(weight, self.num_filter, channels // self.num_group, *self.kernel)
        outputs = self.window.output_sizes(s, sizes)
        s.match(offset, batch, 2 * self.num_deformable_group * math.prod(self.kernel), *outputs)
        return (batch, self.num_filter, *outputs)

    @staticmethod
    def _counts(position: Expr, pixel: Expr, size: Expr) -> Expr:
        """Beyond the last pixel's centre, that pixel's value holds until the image ends."""
        return (position >= 0) & (position < size)

    def _unmoved(self, *, axis: int, outputs: Shape) -> np.ndarray:
        """Where each tap of each window is along one axis of the image."""
        window = self.window
        taps, places = (np.indices(each)[axis].ravel() for each in (self.kernel, outputs))
        return taps[:, None] * window.dilate[axis] + places * window.stride[axis] - window.pad[axis]

    def _sampled(self, F: Builder, data: Term, offset: Term) -> Term:
        """With the axes (batch and group, tap and window, channel)."""
        (batch, channels, *sizes), outputs = data.shape, offset.shape[2:]
        groups, taps, windows = (
            self.num_deformable_group,
            math.prod(self.kernel),
            math.prod(outputs),
        )
        images = data.widened().reshape((batch * groups, channels // groups, *sizes))
        moves = offset.widened().reshape((batch * groups, taps, 2, windows))

        def positions(axis: int) -> Term:
            spec = Spec((taps, windows), moves.dtype)
            starts = F.call(self._unmoved, [], spec, axis=axis, outputs=outputs)
            return (moves[:, :, axis] + starts).reshape((batch * groups, taps * windows))

        return interpolated(F, images, positions(0), positions(1), self._counts)

    def _convolved(self, F: Builder, sampled: Term, weight: Term, bias: Term | None) -> Term:
        batch, _, height, width = F.results[0].shape
        groups, depth = self.num_group, math.prod(weight.shape[1:])
        taps = math.prod(self.kernel)
        axes = (batch, self.num_deformable_group, taps, height * width, sampled.shape[2])
        columns = sampled.reshape(axes).transpose(1, 4, 2, 0, 3)
        columns = columns.reshape((groups, depth, batch * height * width))
        result = weight.widened().reshape((groups, self.num_filter // groups, depth)) @ columns
        result = result.reshape((self.num_filter, batch, height * width)).transpose(1, 0, 2)
        return result if bias is None else result + bias.widened()[:, None]

    def define(
        self, F: Builder, data: Term, offset: Term, weight: Term, bias: Term | None = None
    ) -> Term:
        return self._convolved(F, self._sampled(F, data, offset), weight, bias)


@register("_contrib_ModulatedDeformableConvolution")
class ModulatedDeformableConvolution(DeformableConvolution):
    """`DeformableConvolution` with each tap scaled by `mask`, and zeros all around the image."""

    hints = ("workspace", "im2col_step")

    def infer(  # type: ignore[override]
        self,
        s: Equations,
        data: Operand,
        offset: Operand,
        mask: Operand,
        weight: Operand,
        bias: Any = None,
    ) -> tuple[Extent, ...]:
        batch, filters, *outputs = super().infer(s, data, offset, weight, bias)
        s.match(mask, batch, self.num_deformable_group * math.prod(self.kernel), *outputs)
        return (batch, filters, *outputs)

    @staticmethod
    def _counts(position: Expr, pixel: Expr, size: Expr) -> Expr:
        return (position > -1) & is_in_image(position, pixel, size)

    def define(  # type: ignore[override]
        self, F: Builder, data: Term, offset: Term, mask: Term, weight: Term, bias: Any = None
    ) -> Term:
        sampled = self._sampled(F, data, offset)
        scaled = sampled * mask.widened().reshape((*sampled.shape[:2], 1))
        return self._convolved(F, scaled, weight, bias)
