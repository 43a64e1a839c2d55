"""Moving elements between channels and pixels, and on and off diagonals."""

from ..ir.dim import Extent
from ..ir.equations import Equations, Operand
from ..ir.op import Op, register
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

    def define(self, F: Builder, data: Term) -> Term:
        (batch, channels, height, width), block = data.shape, self.block_size
        blocks = data.reshape((batch, block, block, channels // (block * block), height, width))
        return blocks.transpose(0, 3, 4, 1, 5, 2)


@register("space_to_depth")
class SpaceToDepth(_Blocks):
    """Gathers blocks of pixels into channels: `(n, c, h*b, w*b)` gives `(n, b*b*c, h, w)`."""

    def infer(self, s: Equations, data: Operand) -> tuple[Extent, ...]:
        batch, channels, height, width = s.axes(data, "batch", "channels", "height", "width")
        block = self.block_size
        for size in (height, width):
            s.require(size % block == 0, f"cannot cut {size} pixels into blocks of {block}", size)
        return batch, channels * (block * block), height // block, width // block

    def define(self, F: Builder, data: Term) -> Term:
        (batch, channels, height, width), block = data.shape, self.block_size
        blocks = data.reshape((batch, channels, height // block, block, width // block, block))
        return blocks.transpose(0, 3, 5, 1, 2, 4)


def _diagonal(rows: int, columns: int, k: int) -> slice:
    """Where diagonal `k` is in a flattened matrix."""
    start, length = max(k, -k * columns), min(rows + min(k, 0), columns - max(k, 0))
    return slice(start, start + length * (columns + 1), columns + 1)


def diagonal_of(x: Term, k: int) -> Term:
    """Diagonal `k` of each matrix."""
    *batch, rows, columns = x.shape
    return x.reshape((*batch, rows * columns))[..., _diagonal(rows, columns, k)]


def on_diagonal(x: Term, k: int) -> Term:
    """Square matrices with each vector on diagonal `k`."""
    batch, side = x.shape[:-1], x.shape[-1] + abs(k)
    flat = x.placed((*batch, side * side), (..., _diagonal(side, side, k)))
    return flat.reshape((*batch, side, side))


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

    def define(self, F: Builder, data: Term) -> Term:
        if data.ndim == 1:
            return on_diagonal(data, self.k)
        axes = self.axis1 % data.ndim, self.axis2 % data.ndim
        others = (axis for axis in range(data.ndim) if axis not in axes)
        return diagonal_of(data.transpose(*others, *axes), self.k)
