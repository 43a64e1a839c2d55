"""Moving elements between channels and pixels, and on and off diagonals."""

from typing import Any

import numpy as np

from ..ir.dim import Extent
from ..ir.equations import Equations, Operand
from ..ir.op import Op, register
from ..ir.spec import Shape
from ..primitives.terms import Builder, Term


class _Blocks(Op):
    block_size: int

    def check(self) -> None:
        self.require(self.block_size > 0, "block_size must be positive")


@register("depth_to_space")
class DepthToSpace(_Blocks):
    """Spreads channels over blocks of pixels: `(n, b*b*c, h, w)` gives `(n, c, h*b, w*b)`."""

    def infer(self, s: Equations, data: Operand) -> tuple[Extent, ...]:
        batch, channels, height, width = s.axes(data, "batch", "channels", "height", "width")
        block = self.block_size
        rule = f"needs a multiple of {block * block} channels, but has {channels}"
        s.require(channels % (block * block) == 0, rule, channels)
        return batch, channels // (block * block), height * block, width * block

    def numpy(self, data: np.ndarray) -> np.ndarray:
        (batch, channels, height, width), block = data.shape, self.block_size
        blocks = data.reshape(batch, block, block, channels // block**2, height, width)
        return blocks.transpose(0, 3, 4, 1, 5, 2)

    def grad(self, F: Builder, g: Term, data: Term) -> Term:
        return F.space_to_depth(g, block_size=self.block_size)


@register("space_to_depth")
class SpaceToDepth(_Blocks):
    """Gathers blocks of pixels into channels: `(n, c, h*b, w*b)` gives `(n, b*b*c, h, w)`."""

    def infer(self, s: Equations, data: Operand) -> tuple[Extent, ...]:
        batch, channels, height, width = s.axes(data, "batch", "channels", "height", "width")
        block = self.block_size
        for size in (height, width):
            s.require(size % block == 0, f"cannot cut {size} pixels into blocks of {block}", size)
        return batch, channels * (block * block), height // block, width // block

    def numpy(self, data: np.ndarray) -> np.ndarray:
        (batch, channels, height, width), block = data.shape, self.block_size
        blocks = data.reshape(batch, channels, height // block, block, width // block, block)
        return blocks.transpose(0, 3, 5, 1, 2, 4)

    def grad(self, F: Builder, g: Term, data: Term) -> Term:
        return F.depth_to_space(g, block_size=self.block_size)


@register("diag")
class Diag(Op):
    """Diagonal `k` of the planes spanned by `axis1` and `axis2`, as the last axis.

    A vector instead gives a matrix with it on diagonal `k`. Positive `k` is above the main one.
    """

    k: int = 0
    axis1: int = 0
    axis2: int = 1

    def infer(self, s: Equations, data: Operand) -> tuple[Extent, ...]:
        if data.ndim == 1:
            return (data[0] + abs(self.k),) * 2
        axes = s.axis(data, self.axis1), s.axis(data, self.axis2)
        s.require(axes[0] != axes[1], "needs axis1 and axis2 to differ")
        rows, columns = data[axes[0]], data[axes[1]]
        length = min(rows + min(self.k, 0), columns - max(self.k, 0))
        rule = f"finds no diagonal {self.k} in {rows} rows and {columns} columns"
        s.require(length > 0 or self.k == 0, rule, rows, columns)
        return (*(size for axis, size in enumerate(data) if axis not in axes), length)

    def numpy(self, data: np.ndarray) -> np.ndarray:
        if data.ndim == 1:
            return np.diag(data, self.k)
        return data.diagonal(self.k, self.axis1, self.axis2)

    def grad(self, F: Builder, g: Term, data: Term) -> Term:
        if data.ndim == 1:
            return F.diag(g, k=self.k)
        return F._backward_diag(g, shape=data.shape, **self.given())


@register("_backward_diag")
class DiagBackward(Diag):
    """Zeros of `shape`, with `data` on the diagonals that `diag` takes."""

    shape: Shape

    def infer(self, s: Equations, data: Operand) -> Shape:
        return self.shape

    def numpy(self, data: np.ndarray) -> np.ndarray:
        result, along = np.zeros(self.shape, data.dtype), np.arange(data.shape[-1])
        planes = np.moveaxis(result, (self.axis1, self.axis2), (-2, -1))
        planes[..., along - min(self.k, 0), along + max(self.k, 0)] = data
        return result

    def grad(self, F: Builder, g: Term, data: Term) -> Any:
        return F.diag(g, k=self.k, axis1=self.axis1, axis2=self.axis2)
