"""Operators on the patches of images: laying them out as columns, and comparing them."""

import functools
import itertools
import math
from typing import Any

from ..ir.dim import Dim, Extent, product
from ..ir.equations import Equations, Operand
from ..ir.op import Op, register
from ..ir.spec import Shape
from ..primitives.floats import OnFloats
from ..primitives.scalar.primitives import where
from ..primitives.terms import Builder, Term
from ..primitives.window import Window, split_axes
from .defined import operator


class _Columns(Op):
    @property
    def window(self: Any) -> Window:
        return Window.of(
            self, self.kernel, None, stride=self.stride, dilate=self.dilate, pad=self.pad
        )

    def check(self) -> None:
        self.require(bool(self.window), "it needs a window")

    def _positions(self, sizes: Shape) -> list[int]:
        return [size.known for size in self.window.output_sizes(None, list(map(Dim.of, sizes)))]


@register("im2col")
class ImageToColumns(_Columns):
    """Each window of `data` as a column: `(batch, channels * taps, positions)`."""

    kernel: Shape
    stride: Shape = ()
    dilate: Shape = ()
    pad: Shape = ()

    def infer(self, s: Equations, data: Operand) -> tuple[Extent, ...]:
        batch, channels, sizes = split_axes(s, data, len(self.kernel), False)
        positions = product(self.window.output_sizes(s, sizes))
        return batch, channels * math.prod(self.kernel), positions

    def define(self, F: Builder, data: Term) -> Term:
        window, sizes = self.window, data.shape[2:]
        positions = self._positions(sizes)
        shape = data.shape[:2] + window.padded_sizes(sizes, positions)
        padded = data.placed(shape, window.interior(sizes))
        return F.stack(*(padded[met] for _, met in window.taps(positions)), axis=2)


@register("col2im")
class ColumnsToImage(_Columns, OnFloats):
    """Images of `output_size`, to which each column of `im2col` is added where it came from."""

    output_size: Shape
    kernel: Shape
    stride: Shape = ()
    dilate: Shape = ()
    pad: Shape = ()

    def check(self) -> None:
        fits = len(self.output_size) == len(self.window.kernel) and min(self.output_size) > 0
        self.require(fits, "output_size needs a positive size for each of kernel's")

    def infer(self, s: Equations, data: Operand) -> tuple[Extent, ...]:
        sizes = self.window.output_sizes(s, list(map(Dim.of, self.output_size)))
        batch, rows, _ = s.match(data, batch=None, rows=None, positions=product(sizes))
        taps = math.prod(self.kernel)
        s.require(rows % taps == 0, f"needs a multiple of {taps} rows", rows)
        return (batch, rows // taps, *self.output_size)

    def define(self, F: Builder, data: Term) -> Term:
        window, positions = self.window, self._positions(self.output_size)
        leading, taps = F.results[0].shape[:2], math.prod(self.kernel)
        columns = data.widened().reshape((*leading, taps, *positions))
        shape = leading + window.padded_sizes(self.output_size, positions)
        places = enumerate(window.taps(positions))
        shares = (columns[:, :, tap].placed(shape, met) for tap, (_, met) in places)
        return functools.reduce(F._accumulate, shares)[window.interior(self.output_size)]


@register("Correlation")
class Correlation(OnFloats):
    """How alike the patches of two images are: one channel for each displacement of the second.

    It is the mean of their products, or of their absolute differences without `is_multiply`.
    Patches are `stride1` apart, and displacements `stride2`.
    """

    kernel_size: int = 1
    max_displacement: int = 1
    stride1: int = 1
    stride2: int = 1
    pad_size: int = 0
    is_multiply: bool = True

    def check(self) -> None:
        self.require(self.kernel_size > 0 and self.kernel_size % 2 == 1, "kernel_size must be odd")
        self.require(min(self.stride1, self.stride2) > 0, "strides must be positive")
        self.require(min(self.max_displacement, self.pad_size) >= 0, "sizes cannot be negative")

    def _positions(self, size: int) -> int:
        room = size + 2 * (self.pad_size - self.max_displacement) - self.kernel_size + 1
        return -(-room // self.stride1)

    def infer(self, s: Equations, data1: Operand, data2: Operand) -> tuple[Extent, ...]:
        s.same(data1, data2)
        batch, _, sizes = split_axes(s, data1, 2, False)
        positions = [self._positions(int(size)) for size in sizes]
        s.require(min(positions) > 0, "has no room for its patches and displacements", *sizes)
        return (batch, (2 * (self.max_displacement // self.stride2) + 1) ** 2, *positions)

    def define(self, F: Builder, data1: Term, data2: Term) -> Term:
        (batch, channels, *sizes), pad, most = data1.shape, self.pad_size, self.max_displacement
        shape = (batch, channels, *(size + 2 * pad for size in sizes))
        inside = (..., *(slice(pad, pad + size) for size in sizes))
        a, b = (x.widened().placed(shape, inside) for x in (data1, data2))
        side, stride = self.kernel_size, self.stride1
        spans = [(count - 1) * stride + side for count in F.results[0].shape[2:]]
        step = stride if side == 1 else 1

        reach = most // self.stride2 * self.stride2
        shifts = itertools.product(range(-reach, reach + 1, self.stride2), repeat=2)
        here = a[..., *(slice(most, most + span, step) for span in spans)]
        settings = {"step": step, "is_multiply": self.is_multiply}
        sums = [F._compare_at(here, b, top=most + i, left=most + j, **settings) for i, j in shifts]
        means = F.Concat(*sums, dim=1) / channels
        if side == 1:
            return means
        return F.Pooling(means, kernel=(side, side), stride=(stride, stride), pool_type="avg")


@operator("_compare_at", has_kernel=True)
def compare_at(
    F: Builder, patch: Term, image: Term, *, top: int, left: int, step: int, is_multiply: bool
) -> Term:
    """One displacement of `Correlation`. It is kept whole, so that no shifted image is saved."""
    height, width = (size * step for size in patch.shape[2:])
    there = image[..., top : top + height : step, left : left + width : step]
    if is_multiply:
        return (patch * there).sum(1)
    return F.pointwise(lambda a, b: where(a >= b, a - b, b - a), patch, there).sum(1)
