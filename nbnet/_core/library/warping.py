"""Sampling images on a grid. A grid is `(batch, 2, height, width)`: x then y, from -1 to 1."""

from typing import Literal

import numpy as np

from ..ir.dim import Extent
from ..ir.equations import Equations, Operand
from ..ir.op import register
from ..ir.spec import Shape, Spec
from ..primitives.floats import OnFloats
from ..primitives.terms import Builder, Term
from .interpolation import interpolated
from .upsampling import axes_with_pixels


def sampled(F: Builder, data: Term, grid: Term) -> Term:
    (batch, _, height, width), points = data.shape, grid.shape[2] * grid.shape[3]
    grid = grid.widened().reshape((batch, 2, points))
    y, x = ((grid[:, axis] + 1) * (size - 1) / 2 for axis, size in ((1, height), (0, width)))
    return interpolated(F, data.widened(), y, x).mT


def _points(*, shape: Shape) -> np.ndarray:
    """The x, y and 1 of every pixel, as three rows."""
    x, y = np.meshgrid(np.linspace(-1, 1, shape[1]), np.linspace(-1, 1, shape[0]))
    return np.stack([x, y, np.ones(shape)]).reshape(3, -1)


def affine_grid(F: Builder, transforms: Term, shape: Shape) -> Term:
    rows = transforms.widened().reshape((-1, 3))
    points = F.call(_points, [], Spec((3, shape[0] * shape[1]), rows.dtype), shape=shape)
    return (rows @ points).reshape((transforms.shape[0], 2, *shape))


@register("BilinearSampler")
class BilinearSampler(OnFloats):
    """The images interpolated at the points of `grid`, with zeros outside them."""

    hints = ("cudnn_off",)

    def infer(self, s: Equations, data: Operand, grid: Operand) -> tuple[Extent, ...]:
        batch, channels, _, _ = axes_with_pixels(s, data)
        sizes = s.match(grid, images=batch, coordinates=2, rows=None, columns=None)[2:]
        return batch, channels, *sizes

    def define(self, F: Builder, data: Term, grid: Term) -> Term:
        return sampled(F, data, grid)


def _is_image_size(shape: Shape) -> bool:
    return len(shape) == 2 and min(shape) > 0


@register("GridGenerator")
class GridGenerator(OnFloats):
    """A grid for BilinearSampler.

    `affine` takes six numbers for each image, a 2 by 3 matrix, and makes a grid of `target_shape`.
    `warp` takes how far each pixel moves, in pixels, laid out like a grid.
    """

    transform_type: Literal["affine", "warp"]
    target_shape: Shape = (0, 0)

    def check(self) -> None:
        sized = self.transform_type == "warp" or _is_image_size(self.target_shape)
        self.require(sized, "an affine grid needs target_shape=(height, width)")

    def infer(self, s: Equations, data: Operand) -> tuple[Extent, ...]:
        if self.transform_type == "warp":
            return s.match(data, images=None, coordinates=2, rows=None, columns=None)
        return s.match(data, images=None, numbers=6)[0], 2, *self.target_shape

    def define(self, F: Builder, data: Term) -> Term:
        if self.transform_type == "affine":
            return affine_grid(F, data, self.target_shape)
        moves, (height, width) = data.widened(), data.shape[2:]
        x = (moves[:, :1] + F.iota(width).astype(moves.dtype)) * 2 / (width - 1)
        y = (moves[:, 1:] + F.iota(height).astype(moves.dtype)[:, None]) * 2 / (height - 1)
        return F.Concat(x, y, dim=1) - 1


@register("SpatialTransformer")
class SpatialTransformer(OnFloats):
    """BilinearSampler on the affine grid that GridGenerator makes of `loc`."""

    target_shape: Shape
    transform_type: Literal["affine"]
    sampler_type: Literal["bilinear"]
    hints = ("cudnn_off",)

    def check(self) -> None:
        self.require(_is_image_size(self.target_shape), "target_shape must be (height, width)")

    def infer(self, s: Equations, data: Operand, loc: Operand) -> tuple[Extent, ...]:
        batch, channels, _, _ = axes_with_pixels(s, data)
        s.match(loc, images=batch, numbers=6)
        return batch, channels, *self.target_shape

    def define(self, F: Builder, data: Term, loc: Term) -> Term:
        return sampled(F, data, affine_grid(F, loc, self.target_shape))
