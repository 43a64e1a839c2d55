"""Convolutions whose taps are moved by learnt offsets."""

import math
from collections.abc import Iterator
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np

from ..ir.dim import Extent
from ..ir.equations import Equations, Operand
from ..ir.op import register
from ..ir.spec import Shape
from ..primitives.floats import OnFloats
from ..primitives.window import Window, split_axes
from .derived import HandDerived


class _Side(NamedTuple):
    """One of the two pixels that a position lies between, along one axis."""

    pixel: np.ndarray
    share: np.ndarray
    slope: np.ndarray  # of the share, as the position moves


@register("_contrib_DeformableConvolution")
class DeformableConvolution(HandDerived, OnFloats):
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
    differentiable = ("data", "offset", "mask", "weight", "bias")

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

    def _sides(self, position: np.ndarray, size: int) -> list[_Side]:
        """Beyond the last pixel's centre, that pixel's value holds until the image ends."""
        inside = (position >= 0) & (position < size)
        low = np.where(inside, np.floor(position), 0).astype(np.int64)
        part, slope = np.where(inside, position - low, 0), inside.astype(position.dtype)
        return [_Side(low, slope - part, -slope), _Side(np.minimum(low + 1, size - 1), part, slope)]

    def _corners(self, shape: Shape, offset: np.ndarray) -> Iterator[tuple[Any, _Side, _Side]]:
        """Each of the four pixels around every tap, as an index into the grouped data.

        What it selects has the axes (batch, group, channel, tap, position).
        """
        window, (batch, _, *sizes), groups = self.window, offset.shape, self.num_deformable_group
        moves = offset.reshape(batch, groups, 1, math.prod(self.kernel), 2, math.prod(sizes))
        taps, places = np.indices(self.kernel).reshape(2, -1, 1), np.indices(sizes).reshape(2, -1)
        sides = []
        for axis in range(2):
            start = taps[axis] * window.dilate[axis] + places[axis] * window.stride[axis]
            position = (start - window.pad[axis]).astype(offset.dtype) + moves[..., axis, :]
            sides.append(self._sides(position, shape[2 + axis]))
        planes = np.arange(batch * shape[1]).reshape(batch, groups, shape[1] // groups, 1, 1)
        for row in sides[0]:
            for column in sides[1]:
                yield (planes * shape[2] + row.pixel) * shape[3] + column.pixel, row, column

    def _sampled(self, data: np.ndarray, offset: np.ndarray) -> Any:
        corners = self._corners(data.shape, offset)
        return sum(data.take(index) * (row.share * column.share) for index, row, column in corners)

    def _matrices(self, columns: np.ndarray, weight: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        filters = weight.reshape(self.num_group, len(weight) // self.num_group, -1)
        shape = (len(columns), self.num_group, filters.shape[2], columns.shape[-1])
        return columns.reshape(shape), filters

    def _convolve(self, columns: np.ndarray, weight: np.ndarray, bias: Any) -> np.ndarray:
        columns, filters = self._matrices(columns, weight)
        result = filters @ columns
        return result if bias is None else result + bias.reshape(self.num_group, -1, 1)

    def numpy(self, data: Any, offset: Any, weight: Any, bias: Any = None) -> np.ndarray:
        return self._convolve(self._sampled(data, offset), weight, bias)

    def numpy_grad(self, g: Any, data: Any, offset: Any, weight: Any, mask: Any = None) -> tuple:
        sampled = self._sampled(data, offset)
        factor = 1 if mask is None else mask.reshape(*sampled.shape[:2], 1, *sampled.shape[3:])
        columns, filters = self._matrices(sampled * factor, weight)
        grouped = g.reshape(len(g), *filters.shape[:2], columns.shape[-1])
        g_columns = (filters.mT @ grouped).reshape(sampled.shape)
        g_sampled = g_columns * factor
        g_data, g_offset = np.zeros(data.size), 0
        for index, row, column in self._corners(data.shape, offset):
            shares = g_sampled * (row.share * column.share)
            g_data += np.bincount(index.ravel(), shares.ravel(), data.size)
            pull = (g_sampled * data.take(index)).sum(2, keepdims=True)
            g_offset += (
                np.stack([row.slope * column.share, row.share * column.slope], -2)
                * (pull[..., None, :])
            )
        g_mask = [] if mask is None else [(g_columns * sampled).sum(2)]
        g_bias = [] if self.no_bias else [g.sum((0, 2, 3))]
        return g_data, g_offset, *g_mask, (grouped @ columns.mT).sum(0), *g_bias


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

    def _sides(self, position: np.ndarray, size: int) -> list[_Side]:
        near = (position > -1) & (position < size)
        low = np.where(near, np.floor(position), 0).astype(np.int64)
        part = np.where(near, position - low, 0).astype(position.dtype)
        has_low, has_high = near & (low >= 0), near & (low + 1 < size)
        return [
            _Side(np.maximum(low, 0), (1 - part) * has_low, -1.0 * has_low),
            _Side(np.minimum(low + 1, size - 1), part * has_high, 1.0 * has_high),
        ]

    def numpy(  # type: ignore[override]
        self, data: Any, offset: Any, mask: Any, weight: Any, bias: Any = None
    ) -> np.ndarray:
        sampled = self._sampled(data, offset)
        factor = mask.reshape(*sampled.shape[:2], 1, *sampled.shape[3:])
        return self._convolve(sampled * factor, weight, bias)
