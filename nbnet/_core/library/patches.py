"""Operators on the patches of images: laying them out as columns, and comparing them."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ..ir.dim import Dim, Extent, product
from ..ir.equations import Equations, Operand
from ..ir.op import Op, register
from ..ir.spec import Shape
from ..primitives.floats import OnFloats
from ..primitives.terms import Builder, Term
from ..primitives.window import Window, split_axes
from .derived import HandDerived


class _Columns(Op):
    @property
    def window(self: Any) -> Window:
        return Window.of(
            self, self.kernel, None, stride=self.stride, dilate=self.dilate, pad=self.pad
        )

    def check(self) -> None:
        self.require(bool(self.window), "it needs a window")

    def _positions(self, sizes: Shape) -> list[int]:
        return [int(size) for size in self.window.output_sizes(None, list(map(Dim.of, sizes)))]

    def _geometry(self) -> dict[str, Shape]:
        return {name: getattr(self, name) for name in ("kernel", "stride", "dilate", "pad")}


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

    def numpy(self, data: np.ndarray) -> np.ndarray:
        positions = self._positions(data.shape[2:])
        padded = self.window.padded(data, positions)
        return np.stack([padded[met] for _, met in self.window.taps(positions)], 2)

    def grad(self, F: Builder, g: Term, data: Term) -> Term:
        return F.col2im(g, output_size=data.shape[2:], **self._geometry())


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

    def numpy(self, data: np.ndarray) -> np.ndarray:
        window, positions = self.window, self._positions(self.output_size)
        taps = math.prod(self.kernel)
        columns = data.reshape(len(data), data.shape[1] // taps, taps, *positions)
        sizes = window.padded_sizes(self.output_size, positions)
        total = np.zeros(columns.shape[:2] + sizes, data.dtype)
        for tap, (_, met) in enumerate(window.taps(positions)):
            total[met] += columns[:, :, tap]
        return total[window.interior(self.output_size)]

    def grad(self, F: Builder, g: Term, data: Term) -> Term:
        return F.im2col(g, **self._geometry())


@register("Correlation")
class Correlation(HandDerived, OnFloats):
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
    differentiable = ("data1", "data2")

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

    def _pairs(self, sizes: Sequence[int]) -> Iterator[tuple[int, Any, Any]]:
        """The output channel, and the pixels of each padded image, for each shift and tap."""
        reach, counts = self.max_displacement // self.stride2, list(map(self._positions, sizes))

        def pixels(corner: np.ndarray) -> Any:
            spans = zip(corner + self.max_displacement, counts, strict=True)
            return (
                ...,
                *(slice(a, a + (n - 1) * self.stride1 + 1, self.stride1) for a, n in spans),
            )

        for channel, shift in enumerate(np.ndindex(2 * reach + 1, 2 * reach + 1)):
            for tap in map(np.array, np.ndindex(self.kernel_size, self.kernel_size)):
                yield channel, pixels(tap), pixels(tap + (np.array(shift) - reach) * self.stride2)

    def _padded(self, data: np.ndarray) -> np.ndarray:
        return np.pad(data, [(0, 0), (0, 0), *[(self.pad_size, self.pad_size)] * 2])

    def numpy(self, data1: np.ndarray, data2: np.ndarray) -> np.ndarray:
        a, b = self._padded(data1), self._padded(data2)
        totals: dict[int, Any] = {}
        for channel, here, there in self._pairs(data1.shape[2:]):
            terms = a[here] * b[there] if self.is_multiply else abs(a[here] - b[there])
            totals[channel] = totals.get(channel, 0) + terms.mean(1)
        return np.stack(list(totals.values()), 1) / self.kernel_size**2

    def numpy_grad(self, g: np.ndarray, data1: np.ndarray, data2: np.ndarray) -> tuple:
        a, b = self._padded(data1), self._padded(data2)
        g_a, g_b = np.zeros_like(a), np.zeros_like(b)
        for channel, here, there in self._pairs(data1.shape[2:]):
            head = g[:, channel, None] / (a.shape[1] * self.kernel_size**2)
            sign = np.where(a[here] >= b[there], 1, -1)
            g_a[here] += head * (b[there] if self.is_multiply else sign)
            g_b[there] += head * (a[here] if self.is_multiply else -sign)
        inside: Any = (..., *(slice(self.pad_size, self.pad_size + n) for n in data1.shape[2:]))
        return g_a[inside], g_b[inside]
